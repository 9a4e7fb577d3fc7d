"""A run's summary, for the terminal."""

from collections.abc import Mapping
from typing import Any

from simulator.display.terminal import print_line, print_table, print_warning
from simulator.display.wording import account_of_jobs
from simulator.report.findings import fidelity_sentence, run_finding, run_title, standing_notes
from simulator.report.resource_tables import resource_tables, share_tables
from simulator.report.tables import Table, fidelity_tables, group_tables, headline_rows, section_tables

_MAX_GROUPS = 8
_KINDS = ("size", "queue", "account", "qos")


def print_summary(summary: Mapping[str, Any]) -> None:
    """The finding comes last, where it stays on the screen."""
    print_table(run_title(summary), ("", ""), [row[:2] for row in headline_rows(summary)])
    tables = [*resource_tables(summary, _MAX_GROUPS), *group_tables(summary, _MAX_GROUPS, _KINDS)]
    tables += share_tables(summary, _MAX_GROUPS)
    tables += fidelity_tables(summary, _MAX_GROUPS) if "fidelity" in summary else []
    for table in (*tables, *section_tables(summary)):
        print_report_table(table)
    for line in (*account_of_jobs(summary), "", *run_finding(summary), *standing_notes(summary)):
        print_line(line)
    if "fidelity" in summary:
        print_line(fidelity_sentence(summary["fidelity"]))
    for warning in summary["warnings"]:
        print_warning(warning)


def print_report_table(table: Table) -> None:
    """Print a report's table, with its note."""
    print_table(table.title, table.header, table.rows, text_columns=table.text_columns, note=table.note)
