"""What a finished comparison or sweep has in common: it is stored as one JSON document and a CSV file per table."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import ClassVar, TypeVar

from simulator.config.loading import named_paths
from simulator.runs.folders import reading_document, write_document, write_table, writing_folder
from simulator.studies.tables import FORMAT_VERSION, Row, frame_of, rows_of


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """A study's result. Its files are named after the subclass, as in sweep.json."""

    finding: str
    _tables: ClassVar[Mapping[str, Sequence[str] | None]]
    """The fields that are data frames, with their columns where those are fixed."""
    _optional: ClassVar[Collection[str]] = ()
    """The tables that get no file when they are empty, and that an earlier version did not store."""

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.finding}>"

    def save(self, folder: str | Path) -> None:
        """Write the folder, without a report. Earlier results there stay whole if this fails."""
        with writing_folder(Path(folder), study_inputs(self)) as draft:
            write_study(self, draft)


Kind = TypeVar("Kind", bound=Study)


def study_document(study: Study) -> Row:
    """Return the content of the study's JSON file: all fields but those that are marked `compare=False`."""
    stored = {item.name: getattr(study, item.name) for item in fields(study) if item.compare}
    return {"format_version": FORMAT_VERSION} | stored | {name: rows_of(stored[name]) for name in study._tables}


def study_inputs(study: Study) -> list[str]:
    """Return the paths of the files that the study's configs name."""
    return named_paths({name: getattr(study, name, None) for name in ("config", "configs")})


def write_study(study: Study, folder: Path) -> None:
    """Write the study's files into an empty folder."""
    kind = type(study).__name__.lower()
    write_document(study_document(study), folder / f"{kind}.json")
    for name in study._tables:
        columns = {column: values.to_numpy() for column, values in getattr(study, name).items()}
        if name in study._optional and getattr(study, name).empty:
            continue
        write_table(columns, folder / f"{kind if name == 'table' else name}.csv")


def load_study(kind: type[Kind], folder: str | Path, command: str) -> Kind:
    """Open the study that `command` stored in a folder."""
    with reading_document(Path(folder) / f"{kind.__name__.lower()}.json", command, FORMAT_VERSION) as document:
        stored = {item.name: document[item.name] for item in fields(kind) if item.name in document}
        tables = dict.fromkeys(kind._optional, ()) | stored
        stored |= {name: frame_of(tables[name], columns) for name, columns in kind._tables.items()}
        return kind(**stored)
