"""Logs that are tables of text: sacct's output in its several layouts, and CSV."""

import re
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from workloads.readers.cells import Cells, Fields
from workloads.readers.checks import check_units
from workloads.readers.conditions import translate_dependencies
from workloads.readers.fields import Choice, choose_columns, is_sacct, require_fields, unused_columns, with_units
from workloads.readers.layout import find_layout
from workloads.readers.log import Log, Options, naming
from workloads.readers.records import build_log
from workloads.readers.source import Source
from workloads.readers.spelling import Spelling

_RESOURCE_NAMES = {
    "gpus": re.compile(r"(?!.*(?:util|mem|hour|time|type|model)).*gpu.*", re.IGNORECASE),
    "memory": re.compile(r"(?!.*(?:gpu|max|ave|used|member)).*(?:mem|\bram\b).*", re.IGNORECASE),
}


def read(source: Source, options: Options) -> Log:
    """Find the table's header and delimiter, and read its rows."""
    layout = find_layout(source, options.columns)
    slurm = is_sacct(layout.header)
    cells = Cells(
        slurm=slurm,
        exact=layout.exact and not options.renames,
        spelling=Spelling(point_is_sure=layout.delimiter != ";"),
    )
    log = read_table(
        "sacct" if slurm else "csv",
        source,
        layout.header,
        lambda chosen: cells.collect(f"{source}, line", chosen, layout.rows()),
        options,
        cells,
        layout.units,
    )
    log.notes.update(layout.notes)
    if "start" in layout.header and "recorded_start" in layout.header and "start" in log.unused:
        log.notes["starts taken from recorded_start: for a run's simulated starts, name its folder"] = len(log)
    return log


def read_table(
    format: str,
    origin: object,
    header: Sequence[str],
    parse: Callable[[Mapping[str, Choice]], Fields],
    options: Options,
    cells: Cells,
    units: Sequence[str] = (),
) -> Log:
    """Choose a table's columns, have `parse` read them with `cells`, and make jobs of them. Errors name `origin`."""
    with naming(origin):
        chosen = with_units(choose_columns(header, options.mapping), units)
        require_fields(chosen, header)
    fields = parse(chosen)
    if cells.spelling.needs_second_pass():
        fields = parse(chosen)
    with naming(origin):
        log = build_log(format, fields, options, slurm=cells.slurm, exact=cells.exact)
        if not cells.exact and len(log):
            check_units(log, chosen, cells.short_clocks)
    if not cells.slurm:
        translate_dependencies(log)
    log.unused = unused_columns(header, chosen)
    for field, sign in _RESOURCE_NAMES.items():
        if (name := next(filter(sign.fullmatch, log.unused), None)) and not np.any(log[field] > 0):
            log.notes[
                f"the column {name[:40]} is not read: if it has each job's {field}, give --columns {field}=NAME"
            ] = len(log)
    return log
