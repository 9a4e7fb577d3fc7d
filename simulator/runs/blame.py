"""Turns whatever goes wrong in a run into an error that names the policy, the time and the line at fault."""

import traceback
from collections.abc import Sequence

from simulator.core.errors import PolicyError, StallError
from simulator.core.jobs import Jobs
from workloads import InputError


class Blame:
    """A context for any part of a simulation under the policy of this name."""

    def __init__(self, name: str, plugins: Sequence[object], jobs: Jobs) -> None:
        self._name, self._plugins, self._jobs = name, plugins, jobs

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if error is None or isinstance(error, InputError | MemoryError | KeyboardInterrupt):
            return
        name, jobs = self._name, self._jobs
        if isinstance(error, StallError):
            queued = [*jobs.waiting.values(), *jobs.held, *(run.job for run in jobs.suspended.values())]
            first = f", the first being job {min(queued, key=lambda job: job.index).id}" if queued else ""
            raise PolicyError(
                f"Policy {name} has stalled at time {jobs.now:.15g}: {error}. "
                f"{len(queued)} jobs are still waiting{first}. Its schedule() must start or reject every job."
            ) from None
        frame = _frame_at_fault(error, self._plugins)
        raise PolicyError(
            f"The run under policy {name} failed at time {jobs.now:.15g}: {type(error).__name__}: {error}\n"
            f"  {frame.filename}, line {frame.lineno}, in {frame.name}: {frame.line}"
        ) from error


def _frame_at_fault(error: BaseException, plugins: Sequence[object]) -> traceback.FrameSummary:
    """The last line in a plug-in's package, or else in the user's other files, or else anywhere."""
    frames = traceback.extract_tb(error.__traceback__)
    packages = [
        frame.f_globals.get("__name__", "").partition(".")[0] for frame, _ in traceback.walk_tb(error.__traceback__)
    ]
    theirs = {type(plugin).__module__.partition(".")[0] for plugin in plugins}
    suspects = [
        frame
        for frame, package in zip(frames, packages, strict=True)
        if package not in ("simulator", "policies", "workloads")
        and (package in theirs or "site-packages" not in frame.filename)
    ]
    return (suspects or frames)[-1]
