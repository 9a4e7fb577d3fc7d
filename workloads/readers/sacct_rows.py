"""sacct neither quotes nor escapes, so a job's name or command may hold the delimiter or a line break.

Such a row is put together again by finding where the cells of fixed shape, such as dates and counts, fall.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from workloads.errors import InputError
from workloads.readers.delimited import Row
from workloads.readers.fields import plain_name
from workloads.readers.source import Source

MAX_PIECES = 500
"""Line breaks, and delimiters in free text, in one row."""

_MESSAGE = re.compile(r"\s*(?:sacct|slurm_\w+ error):(?:\s|$)")
_MESSAGES_NAMED = 3
_FREE_TEXT = {"jobname", "submitline", "constraints", "comment", "admincomment", "systemcomment", "workdir"}
_FREE_TEXT |= {"container", "extra", "stdin", "stdout", "stderr", "wckey"}
_COMMA_LISTS = {"reqtres", "alloctres", "nodelist", "flags", "partition", "licenses", "reqgres", "allocgres"}
_TIME = r"\d[\d.,/:T +-]{8,}\w*|Unknown|None"
_DURATION = r"[\d:.-]+:[\d.]+|UNLIMITED|Partition_Limit|INVALID|"
_SHAPES = {
    name: re.compile(shape, re.IGNORECASE)
    for names, shape in {
        "jobid": r"\d[\w.+\[\]%,:-]*",
        "jobidraw": r"(?:\d[\w.+]*)?",
        "submit start end eligible": _TIME,
        "elapsed totalcpu usercpu systemcpu cputime timelimit suspended": _DURATION,
        "elapsedraw cputimeraw nnodes ncpus alloccpus allocnodes": r"\d[\d.]*[KM]?",
        "reqcpus reqnodes ntasks uid gid priority": r"[\d.]*[KM]?",
        "exitcode": r"\d+:\d+|",
        "state": r"[a-z_]{4,}(?: by \d+)?\+?",
        "reqtres alloctres": r"(?:[\w/:.-]+=.*)?",
    }.items()
    for name in names.split()
} | {"": re.compile("")}
# How some free text begins, unless it has been edited.
_BEGINNINGS = {
    "submitline": re.compile(r"(?:\S*(?:sbatch|srun|salloc)\b.*)?", re.DOTALL),
    "workdir": re.compile(r"(?:/.*)?", re.DOTALL),
    "container": re.compile(r"(?:/.*)?", re.DOTALL),
    "flags": re.compile(r"(?:(?:Sched|Start|Altered)\w*)?"),
}


def skip_messages(rows: Iterator[Row], notes: Counter[str]) -> Iterator[Row]:
    """Leave out the errors and warnings that sacct printed among its rows, and name the first few in `notes`."""
    named = 0
    for row in rows:
        if not row[1] or not _MESSAGE.match(row[1][0]):
            yield row
        elif (named := named + 1) <= _MESSAGES_NAMED:
            text = " ".join(" ".join(row[1]).split())[:100]
            notes[f"line {row[0]} is a message of sacct's, so jobs may be missing: {text!r}"] += 1
        else:
            notes["more messages of sacct's"] += 1


class RowMender:
    """Rejoins the rows that free text broke apart, and counts them in `notes`."""

    def __init__(self, source: Source, header: Sequence[str], delimiter: str, notes: Counter[str]) -> None:
        self.source = source
        self.names = [plain_name(name) for name in header]
        self.delimiter = delimiter
        free = _FREE_TEXT | (_COMMA_LISTS if delimiter == "," else set())
        self.free = [place for place, name in enumerate(self.names) if name in free]
        self.notes = notes

    def rows(self, pieces: Iterator[Row]) -> Iterator[Row]:
        """Yield rows as wide as the header."""
        width = len(self.names)
        ends_in_delimiter = self.names[-1] == ""  # sacct -p
        held: Row | None = None  # a whole row, to whose last cell the next line may still belong
        continued = False
        pieces = skip_messages(pieces, self.notes)
        for number, cells in pieces:
            whole = len(cells) == width and not (ends_in_delimiter and cells[-1].strip())
            if held and not whole and self._continues_last_cell(cells):
                self.notes["rows with a line break in free text"] += not continued
                continued = True
                continue
            if held:
                yield held
            held, continued = (number, cells if whole else self._mend(number, cells, pieces)), False
        if held:
            yield held

    def _continues_last_cell(self, cells: list[str]) -> bool:
        last = len(self.names) - 1 - (self.names[-1] == "")
        if last not in self.free:
            return False
        if len(cells) > len(self.names):
            return self._align(cells) is None and not self._fits(cells, 0, self.free[0], 0, _SHAPES)
        # A cut row still begins as a row does.
        fixed = min(len(cells), self.free[0] or len(cells))
        return not self._fits(cells, 0, fixed, 0, _SHAPES) or not any(name in _SHAPES for name in self.names[:fixed])

    def _mend(self, number: int, cells: list[str], pieces: Iterator[Row]) -> list[str]:
        first_width = len(cells)
        for joined in range(MAX_PIECES):
            if (aligned := self._align(cells)) is not None:
                what = "a line break" if joined else f"{self.delimiter!r}"
                self.notes[f"rows with {what} in free text"] += 1
                return aligned
            following = next(pieces, (0, []))[1]
            if not following or not self.free or self._align(following) is not None:
                break
            cells = [*cells[:-1], f"{cells[-1]}\n{following[0]}", *following[1:]]
        raise self._misfit(number, first_width)

    def _misfit(self, number: int, found: int) -> InputError:
        hint = "Is the file truncated?" if found < len(self.names) else "Check the row, and any --columns."
        if self.delimiter in ":-":
            hint = f"Times hold {self.delimiter!r} too: export with another --delimiter."
        return self.source.error(number, f"{found} fields, but {len(self.names)} columns. {hint}")

    def _align(self, cells: list[str]) -> list[str] | None:
        spare = len(cells) - len(self.names)
        if spare == 0:
            return cells if self._fits(cells, 0, len(cells), 0, _SHAPES) else None
        if not 0 < spare <= MAX_PIECES or not self.free:
            return None
        return self._share_out(cells, spare, _SHAPES | _BEGINNINGS) or self._share_out(cells, spare, _SHAPES)

    def _share_out(self, cells: list[str], spare: int, shapes: dict[str, re.Pattern[str]]) -> list[str] | None:
        """Give each free column the fewest spare cells with which the columns after it have their shapes."""
        if not self._fits(cells, 0, self.free[0], 0, shapes):
            return None
        row = cells[: self.free[0]]
        shift = 0
        for place, following in zip(self.free, [*self.free[1:], len(self.names)], strict=True):
            least = shift + _tres_items(cells[place + shift :]) if self.names[place].endswith("tres") else shift
            shifts = range(least, spare + 1) if following < len(self.names) else [spare]
            stop = min(following + 1, len(self.names))
            wider = next((option for option in shifts if self._fits(cells, place + 1, stop, option, shapes)), None)
            if wider is None:
                return None
            row.append(self.delimiter.join(cells[place + shift : place + wider + 1]))
            row += cells[place + wider + 1 : following + wider]
            shift = wider
        return row

    def _fits(self, cells: list[str], start: int, stop: int, shift: int, shapes: dict[str, re.Pattern[str]]) -> bool:
        for place in range(start, stop):
            shape = shapes.get(self.names[place])
            if shape and not shape.fullmatch(cells[place + shift].strip()[:200]):
                return False
        return True


def _tres_items(cells: list[str]) -> int:
    """How many cells after the first go on with its TRES list, in which no name comes twice."""
    names: set[str] = set()
    for cell in cells:
        name, equals, _ = cell.partition("=")
        if not equals or name in names or " " in name:
            break
        names.add(name)
    return max(0, len(names) - 1)
