"""A table as JSON: an array of objects, or an object on each line, whose keys are the columns."""

from collections.abc import Mapping

from workloads.errors import InputError
from workloads.readers.cells import Cells, Fields, cell_text
from workloads.readers.documents import json_records
from workloads.readers.fields import Choice, is_sacct
from workloads.readers.log import Log, Options
from workloads.readers.source import Source
from workloads.readers.tables import read_table

_MAX_KEYS = 2000


def read(source: Source, options: Options) -> Log:
    """Read the objects as a CSV file's rows are read. A key that an object lacks is an empty cell."""
    records = json_records(source)
    header = list({name: None for record in records for name in record})
    if not 0 < len(header) <= _MAX_KEYS:
        raise InputError(f'{source} holds no jobs: expected objects like {{"submit": 0, "run": 60, "nodes": 1}}.')
    cells = Cells(slurm=is_sacct(header), guarded=False)

    def parse(chosen: Mapping[str, Choice]) -> Fields:
        rows = ([cell_text(record.get(name)) for name in header] for record in records)
        return cells.collect(f"{source}, job", chosen, enumerate(rows, 1))

    return read_table("json", source, header, parse, options, cells)
