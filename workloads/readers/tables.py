"""Logs that are tables of text: sacct's output in its several layouts, and CSV."""

from collections.abc import Mapping

from workloads.readers.cells import Cells
from workloads.readers.fields import choose_columns, is_sacct, require_fields, with_units
from workloads.readers.layout import find_layout
from workloads.readers.log import Log, Options, naming
from workloads.readers.records import build_log, check_units
from workloads.readers.source import Source
from workloads.readers.spelling import Spelling


def read(source: Source, options: Options) -> Log:
    layout = find_layout(source, options.columns)
    slurm = is_sacct(layout.header)
    mapping = options.columns if isinstance(options.columns, Mapping) else None
    with naming(source):
        chosen = with_units(choose_columns(layout.header, mapping), layout.units)
        require_fields(chosen, layout.header)
    exact = layout.exact and not mapping
    cells = Cells(slurm=slurm, exact=exact, spelling=Spelling(point_is_sure=layout.delimiter != ";"))
    fields = cells.collect(f"{source}, line", chosen, layout.rows())
    if cells.spelling.needs_second_pass():
        fields = cells.collect(f"{source}, line", chosen, layout.rows())
    with naming(source):
        log = build_log("sacct" if slurm else "csv", fields, options, slurm=slurm, exact=exact)
        if not exact:
            check_units(log, chosen)
    log.notes.update(layout.notes)
    if "start" in layout.header and chosen.get("recorded_start", chosen["submit"]).header == "recorded_start":
        log.notes["starts taken from recorded_start: for a run's simulated starts, name its folder"] = len(log)
    return log
