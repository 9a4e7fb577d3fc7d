"""Runs points on a Dask cluster, whose workers need no shared file system.

A Dask worker hands each point to a process of its own, as a local sweep does. So its threads really run in parallel,
a point that crashes takes no Dask worker with it, and every sweep starts from freshly imported code.
"""

import logging
import tempfile
import threading
import uuid
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from simulator.studies.sweep.point import Outcome, Task, run_point
from simulator.studies.workers import Worker, WorkerLostError
from workloads import InputError

_CONNECT_SECONDS = 10
_WATCH_SECONDS = 0.5

# On a Dask worker: the processes that wait for another point, by sweep.
_idle: dict[str, list[Worker[Task, Outcome]]] = {}
_idle_lock = threading.Lock()


class DaskPool:
    """Like `Pool`, on a Dask cluster. `cluster` is a scheduler's address, a cluster or a client."""

    def __init__(self, cluster: Any) -> None:
        self._stack = ExitStack()
        self._client = self._stack.enter_context(_connected(cluster))
        self._sweep_id = uuid.uuid4().hex
        self._files: dict[str, Any] = {}
        self._futures: dict[Any, Task] = {}
        if not self._client.nthreads():
            logging.getLogger("schedsim").warning("The Dask cluster has no workers yet. Waiting for one.")

    def run(self, tasks: Sequence[Task]) -> Iterator[tuple[Task, Outcome | WorkerLostError]]:
        """Yield each task with its outcome, as they finish."""
        from distributed import as_completed

        client, files = self._client, self._files
        files |= {path: _ship(client, path) for path in {path for task in tasks for path in task.files} - files.keys()}
        self._futures = {
            client.submit(_run, task, self._sweep_id, *map(files.get, task.files), pure=False, priority=-rank): task
            for rank, task in enumerate(tasks)
        }
        for future in as_completed(self._futures, loop=client.loop):  # type: ignore[no-untyped-call]
            yield self._futures[future], _answer(future)

    def close(self) -> None:
        """Cancel the tasks that have not finished, and end the workers' processes."""
        with self._stack, suppress(Exception):  # the cluster may be gone, and that must not hide why
            self._client.cancel(list(self._futures))
            self._client.run(_release, self._sweep_id, on_error="ignore")


@contextmanager
def _connected(cluster: Any) -> Iterator[Any]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--dask needs Dask. Install it with: pip install 'schedsim[dask]'") from None
    if isinstance(cluster, Client):
        yield cluster
        return
    if cluster == "":  # to Dask, that means a new cluster
        raise InputError("--dask needs the scheduler's address, such as tcp://HOST:8786.")
    try:
        client = Client(cluster, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {cluster}: {error}. Check the address.") from None
    with client:
        yield client


def _ship(client: Any, path: str) -> Any:
    """Send a file as a task, which the scheduler can repeat. Scattered data would die with its worker."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return client.submit(bytes, Path(path).read_bytes(), key=f"schedsim-file-{uuid.uuid4().hex}")


def _answer(future: Any) -> Outcome | WorkerLostError:
    from distributed import KilledWorker

    try:
        outcome: Outcome = future.result()
    except WorkerLostError as error:
        return error
    except KilledWorker:
        return WorkerLostError("Several Dask workers died while they held this point.")
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"The Dask cluster failed ({type(error).__name__}: {error}). Check that its scheduler runs, and that it "
            "and its workers have this schedsim. Then run the sweep again to resume it."
        ) from None
    return outcome


def _run(task: Task, sweep_id: str, *contents: bytes) -> Outcome:
    from distributed import get_worker

    host = get_worker()
    with (
        tempfile.TemporaryDirectory(dir=host.local_directory) as folder,
        _process(sweep_id) as process,
        _closed_if_cancelled(process, host.state.tasks[host.get_current_task()]),
    ):
        copies = _unpack(dict(zip(task.files, contents, strict=True)), Path(folder).resolve())
        return process.call(replace(task, copies=copies))


@contextmanager
def _closed_if_cancelled(process: Worker[Task, Outcome], dask_task: Any) -> Iterator[None]:
    """Dask cannot stop a task that has begun, so a killed sweep's points would hold up the sweep that resumes it."""
    finished = threading.Event()

    def watch() -> None:
        while not finished.wait(_WATCH_SECONDS):
            if dask_task.state == "cancelled":
                process.close()

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        finished.set()
        watcher.join()


def _unpack(contents: Mapping[str, bytes], folder: Path) -> dict[str, str]:
    """Files keep their names, which results show, and their places relative to each other."""
    copies = {path: folder.joinpath(*Path(path).parts[1:]) for path in contents}
    for path, copy in copies.items():
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(contents[path])
    return {path: str(copy) for path, copy in copies.items()}


@contextmanager
def _process(sweep_id: str) -> Iterator[Worker[Task, Outcome]]:
    for other in set(_idle) - {sweep_id}:  # a sweep that was killed could not release its own
        _release(other)
    with _idle_lock:
        process = _idle[sweep_id].pop() if _idle.get(sweep_id) else Worker(run_point)
    try:
        yield process
    finally:
        if not process.closed:
            with _idle_lock:
                _idle.setdefault(sweep_id, []).append(process)


def _release(sweep_id: str) -> None:
    with _idle_lock:
        processes = _idle.pop(sweep_id, [])
    for process in processes:
        process.close()
