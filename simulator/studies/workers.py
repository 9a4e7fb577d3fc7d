"""Worker processes that may die at any time without losing work.

They are plain subprocesses: pools such as loky and Pebble cannot start within a Dask worker, which is a daemon.
"""

import os
import pickle
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from queue import LifoQueue, SimpleQueue
from typing import IO, Any, Generic, TypeVar

from workloads import InputError
from workloads._common.settings import Count, convert

Task = TypeVar("Task")
Answer = TypeVar("Answer")

_MAX_TRIES = 3


class WorkerLostError(InputError):
    """A task ended the process that ran it, again and again."""


class Worker(Generic[Task, Answer]):
    """Calls one function in a process of its own, which is started when needed and replaced if it dies."""

    def __init__(self, function: Callable[[Task], Answer]) -> None:
        self._function = function
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        self.closed = False

    def call(self, task: Task) -> Answer:
        """Return the function's answer or raise its error. Raise WorkerLostError if the process keeps dying."""
        for _ in range(_MAX_TRIES):
            try:
                answer: Answer | Exception = self._ask(task)
            except (EOFError, BrokenPipeError, pickle.UnpicklingError):
                status = self._stop()
                continue
            if isinstance(answer, Exception):
                raise answer
            return answer
        how = f"was killed by signal {-status}, perhaps for its memory" if status < 0 else f"ended with status {status}"
        raise WorkerLostError(f"The process of this run died {_MAX_TRIES} times. The last time, it {how}.")

    def close(self) -> None:
        """End the process. Another thread may be within `call`."""
        with self._lock:
            self.closed = True
        self._stop()

    def _ask(self, task: Task) -> Any:
        with self._lock:
            if self.closed:
                raise WorkerLostError("The worker was closed.")
            messages: list[object] = [task] if self._process else [self._function, task]
            process = self._process = self._process or _start()
        assert process.stdin
        assert process.stdout
        process.stdin.writelines(map(pickle.dumps, messages))
        process.stdin.flush()
        return pickle.load(process.stdout)

    def _stop(self) -> int:
        with self._lock:
            process, self._process = self._process, None
        if process is None:
            return 0
        with suppress(BrokenPipeError), process:
            process.kill()
        return process.wait()


def worker_count(asked: int | None) -> int:
    """Return `asked`, or else the cores that this process may use: in a batch job, fewer than the node's."""
    if asked is not None:
        return convert(asked, Count, "workers")
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Pool(Generic[Task, Answer]):
    """Workers that call one function. Each is started when first needed, and lasts until `close`."""

    def __init__(self, function: Callable[[Task], Answer], count: int) -> None:
        self._workers = [Worker(function) for _ in range(count)]
        self._idle: LifoQueue[Worker[Task, Answer]] = LifoQueue()
        for worker in self._workers:
            self._idle.put(worker)
        self._threads = ThreadPoolExecutor(count)

    def run(self, tasks: Sequence[Task]) -> Iterator[tuple[Task, Answer | WorkerLostError]]:
        """Yield each task with its answer, as they finish."""
        for future in as_completed([self._threads.submit(self._call, task) for task in tasks]):
            yield future.result()

    def close(self) -> None:
        """End the processes, and drop the tasks that have not finished."""
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.close()

    def _call(self, task: Task) -> tuple[Task, Answer | WorkerLostError]:
        worker = self._idle.get()
        try:
            return task, worker.call(task)
        except WorkerLostError as error:
            return task, error
        finally:
            self._idle.put(worker)


def _start() -> subprocess.Popen[bytes]:
    # Idle BLAS threads would take CPU time from the other workers.
    environment = {"OPENBLAS_NUM_THREADS": "1", **os.environ, "PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    # -P: a folder named `policies` in the working folder must not hide the package. Ctrl-C is the parent's to handle.
    command = [sys.executable, "-P", "-u", "-c", f"from {__name__} import serve; serve()"]
    try:
        return subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment, start_new_session=True
        )
    except OSError as error:
        raise InputError(f"Cannot start a worker: {error.strerror}. Try fewer --workers.") from None


def serve() -> None:
    """Run a worker's main loop. The first message is the function, and each later one a task."""
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # A policy that prints or reads must not touch the messages.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    function = pickle.load(requests)
    tasks: SimpleQueue[object] = SimpleQueue()
    threading.Thread(target=_listen, args=(requests, tasks), daemon=True).start()
    while True:
        answers.write(pickle.dumps(_answer(function, tasks.get())))
        answers.flush()


def _listen(requests: IO[bytes], tasks: SimpleQueue[object]) -> None:
    """Pass the tasks on, and end the process as soon as its parent is gone, even in the middle of a run."""
    try:
        while True:
            tasks.put(pickle.load(requests))
    finally:
        os._exit(0)


def _answer(function: Callable[[object], object], task: object) -> object:
    try:
        return function(task)
    except (InputError, MemoryError) as error:
        return error
    except Exception:
        return RuntimeError(f"A worker failed:\n{traceback.format_exc()}")
