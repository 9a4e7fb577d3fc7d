"""Turns whatever goes wrong in a run into an error that names the policy, the time and the line at fault."""

import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from simulator.core.errors import PolicyError, StallError
from simulator.core.jobs import Jobs
from workloads import InputError


@contextmanager
def blaming(name: str, plugins: Sequence[object], jobs: Jobs) -> Iterator[None]:
    """Run a part of a simulation under the policy of this name."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except StallError as stall:
        queued = [*jobs.waiting.values(), *jobs.held, *(run.job for run in jobs.suspended.values())]
        first = f", the first being job {min(queued, key=lambda job: job.index).id}" if queued else ""
        raise PolicyError(
            f"Policy {name} has stalled at time {jobs.now:.15g}: {stall}. "
            f"{len(queued)} jobs are still waiting{first}. Its schedule() must start or reject every job."
        ) from None
    except (Exception, SystemExit) as error:
        frame = _frame_at_fault(error, plugins)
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
        if package not in ("simulator", "policies", "workloads", "contextlib")
        and (package in theirs or "site-packages" not in frame.filename)
    ]
    return (suspects or frames)[-1]
