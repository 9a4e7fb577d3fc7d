"""What `schedsim forecast` prints."""

from datetime import datetime
from itertools import groupby
from math import inf
from typing import Any

from simulator.display.metrics import format_range
from simulator.display.terminal import print_line, print_table
from workloads._common.dates import find_zone
from workloads._common.units import counted, format_duration

Document = dict[str, Any]

_MOST_ROWS = 60


def print_forecast(document: Document, timezone: str | None, pending: int) -> None:
    """Print the document's pending jobs, soonest first, and those asked about. The whole queue has `pending`."""
    now, zone, jobs = document["now"], find_zone(timezone), document["jobs"]

    def cells(job: Document) -> list[str]:
        if job["median"] is None:
            return ["-", "-", "-"]
        start, low = f"{datetime.fromtimestamp(job['median'], zone):%m-%d %H:%M}", job["low"] - now
        if job["high"] is None:
            return [start, format_duration(job["median"] - now), f"{format_duration(low)} to never"]
        return [start, format_duration(job["median"] - now), format_range(low, job["high"] - now, "seconds")]

    header = ["Start", "From now", "80% interval"]
    source = f"{document['history_jobs']:,} past jobs" if document["basis"] == "history" else "limits"
    print_line(
        f"At {datetime.fromtimestamp(now, zone):%Y-%m-%d %H:%M:%S}: {document['running']:,} running and "
        f"{pending:,} pending. {counted(document['futures'], 'future')} under {document['policy']}, from {source}."
    )
    if jobs:
        shown = sorted(_ends_of_arrays(jobs) if len(jobs) > _MOST_ROWS else jobs, key=_median)[:_MOST_ROWS]
        part = f" ({len(shown)} of {len(jobs):,}; choose with --user, or see all with --json)" * (
            len(shown) < len(jobs)
        )
        rows = [[job["job_id"], job["user"], job["waits_for"], *cells(job)] for job in shown]
        print_line()
        print_table(f"Pending jobs{part}", ["Job", "User", "Waits for", *header], rows, text_columns=3)
    if document["new_jobs"]:
        rows = [
            [
                job["options"],
                job["waits_for"],
                *cells(job),
                "-" if job["median"] is None else format_duration(job["median"] + job["limit"] - now),
            ]
            for job in document["new_jobs"]
        ]
        print_table(
            "If submitted now, each alone", ["Options", "Waits for", *header, "Done within"], rows, text_columns=2
        )
    for note in document["notes"]:
        print_line(note)


def _median(job: Document) -> float:
    return inf if job["median"] is None else float(job["median"])


def _ends_of_arrays(jobs: list[Document]) -> list[Document]:
    """An array's first task to start, and its last, stand for it."""
    kept = []
    for _, group in groupby(jobs, key=lambda job: job["job_id"].partition("_")[0]):
        tasks = sorted(group, key=_median)
        kept += tasks[:1] + tasks[1:][-1:]
    return kept
