"""Finds where a table begins and how its cells are set apart, and yields its rows."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import dropwhile

from workloads.errors import InputError
from workloads.readers.delimited import DELIMITERS, TOTALS, Row, csv_rows, split_line, without_empty_tail
from workloads.readers.fields import is_known, is_own, is_sacct, plain_name, units_in, without_unit
from workloads.readers.sacct_rows import RowMender, skip_messages
from workloads.readers.source import Source

_SPACES = " "
_RARE_DELIMITERS = "\x1f^~@#!"
_TITLE_LINES = 100
_BETWEEN_NAMES = re.compile(r"(?<=\w)[^\w]{1,8}(?=[A-Za-z])")
_RULE = re.compile(r" *-+(?: +-+)+ *")
_OTHER_FILES = {
    r"(?m)^={20,}\nqname\s": "the output of qacct. Name the file that it reads: $SGE_ROOT/default/common/accounting",
    r"(?m)^\d+:(?:acct|new_job|job_log|host|queue):": "Grid Engine's reporting file. Name its accounting file",
    r"(?m)^\d{3} \(\d+\.\d+\.\d+\) ": "an HTCondor event log. Export the jobs with condor_history -long",
    r"OWNER\s+SUBMITTED\s+RUN_TIME": "HTCondor's short listing. Export the jobs with condor_history -long",
    r"(?m)^Job Id: \d": "the output of qstat. Name the files in server_priv/accounting",
    r"(?mi)^(?:NodeName|PartitionName)\s*=": "a Slurm configuration, not a log. Give it with --slurm-conf",
    r"\A\s*(?:```|//).*\n\s*[\[{]": "JSON with other text before it. Remove the lines that are not JSON",
    r"\Asacct: (?:error|fatal)": "headed by an error message of sacct's. Run the export again, without 2>&1",
}


@dataclass
class Layout:
    source: Source
    header: list[str]
    delimiter: str
    header_line: int = 0
    spans: list[slice] = field(default_factory=list)
    """Of the cells in fixed-width output."""
    units: list[str] = field(default_factory=list)
    """From a row of units under the header."""
    quoted: bool = False
    exact: bool = False
    """Whether this program could have written it."""
    notes: Counter[str] = field(default_factory=Counter)

    def rows(self) -> Iterator[Row]:
        """The rows under the header, each as wide as it."""
        self.notes.clear()
        titles = self.source.head.split("\n", self.header_line)[: self.header_line]
        list(skip_messages(((number, [line]) for number, line in enumerate(titles, 1)), self.notes))
        last_heading = self.header_line
        if self.units:
            last_heading += 1
            self.notes["row of units under the header"] = 1
        pieces = self._without_headers(dropwhile(lambda row: row[0] <= last_heading, self._pieces()))
        if not is_sacct(self.header) or self.delimiter == _SPACES:
            return self._without_totals(self._of_one_width(pieces))
        return self._without_totals(RowMender(self.source, self.header, self.delimiter, self.notes).rows(pieces))

    def _pieces(self) -> Iterator[Row]:
        if self.spans:
            return self._fixed_width_rows()
        if self.delimiter == _SPACES:
            return skip_messages(((number, line.split()) for number, line in self.source.lines()), self.notes)
        if len(self.delimiter) > 1 or (self.delimiter not in ",;\t" and is_sacct(self.header) and not self.quoted):
            blank = f"{self.delimiter} "
            return ((number, line.split(self.delimiter)) for number, line in self.source.lines() if line.strip(blank))
        return csv_rows(self.source, self.delimiter, trim=not self.exact)

    def _fixed_width_rows(self) -> Iterator[Row]:
        for number, (line,) in skip_messages(((number, [line]) for number, line in self.source.lines()), self.notes):
            if _RULE.fullmatch(line):
                continue
            cells = (not line.isascii() and self._cut_by_bytes(line)) or self._cut(line) or line.split()
            if len(cells) != len(self.spans):
                raise self.source.error(number, "the row does not line up with the header. Export with --parsable2.")
            if "+ " in line or line.endswith("+"):
                self.notes["rows with cells that sacct cut short: export with --parsable2"] += 1
            yield number, cells

    def _cut(self, line: str) -> list[str]:
        """The cells, or none if there is text between or after them, or the row is cut short."""
        if line[self.spans[-1].stop :].strip() or any(line[span.stop : span.stop + 1].strip() for span in self.spans):
            return []
        # Editors strip the padding at the end of a line, but what is left stops where a cell does.
        if len(line) not in [span.stop for span in self.spans] and len(line) < self.spans[-1].start:
            return []
        return [line[span].strip(" ") for span in self.spans]

    def _cut_by_bytes(self, line: str) -> list[str]:
        """sacct pads by bytes, so a name with accents moves the cells after it."""
        return [cell.encode("latin-1").decode(errors="replace") for cell in self._cut(line.encode().decode("latin-1"))]

    def _without_headers(self, rows: Iterator[Row]) -> Iterator[Row]:
        """Dumps that were joined with `cat` repeat their header."""
        names = [plain_name(name) for name in without_empty_tail(self.header)]
        place = next((place for place, name in enumerate(names) if name), 0)
        spelled = {self.header[place], self.header[place].lower(), f"\ufeff{self.header[place]}"}
        for row in rows:
            cells = row[1]
            repeated = len(cells) > place and cells[place].strip() in spelled
            if cells == ["```"]:  # the end of a table that was pasted from Markdown
                continue
            if not repeated or [plain_name(cell) for cell in without_empty_tail(cells)] != names:
                yield row

    def _without_totals(self, rows: Iterator[Row]) -> Iterator[Row]:
        """A spreadsheet's last row may be the sums of the others."""
        last = None
        for row in rows:
            if last:
                yield last
            last = row
        if last and TOTALS.fullmatch(next(filter(None, last[1]), "").strip()):
            self.notes["row of totals, ignored"] += 1
        elif last:
            yield last

    def _of_one_width(self, rows: Iterator[Row]) -> Iterator[Row]:
        width = len(without_empty_tail(self.header))
        for number, cells in rows:
            if len(cells) < width and cells[0].startswith("#"):
                continue
            if len(cells) < width:
                raise self.source.error(number, f"{len(cells)} fields, but {width} columns. Is the file truncated?")
            if len(cells) > len(self.header) and "".join(cells[width:]).strip():
                raise self.source.error(
                    number, f"{len(cells)} fields, but {width} columns. Quote any text that holds {self.delimiter!r}."
                )
            yield number, cells


def find_layout(source: Source, columns: Sequence[str] | Mapping[str, str] | None) -> Layout:
    """Find the header among the first lines: the line and delimiter that give the most known column names."""
    lines = source.head.split("\n", _TITLE_LINES + 1)[: _TITLE_LINES + 1]
    if columns and not isinstance(columns, Mapping):
        return _without_header(source, lines, [str(name).strip() for name in columns])
    theirs = columns.values() if isinstance(columns, Mapping) else ()
    mapped = {plain_name(without_unit(str(name))) for name in theirs} - {""}
    best, layout = 1, None
    for number, line in enumerate(lines, 1):
        others = _other_delimiters(line) if not (layout and is_sacct(layout.header)) else []
        for delimiter in (*DELIMITERS, _SPACES, *others):
            header = [name.strip() for name in (line.split() if delimiter == _SPACES else split_line(line, delimiter))]
            known = len({name for name in header[:2000] if is_known(name) or plain_name(name) in mapped})
            # A sentence can hold two column names, but hardly consists of them.
            # A single | cuts a header at || into as many known names.
            is_better = known > best or (known == best and delimiter in others and is_sacct(header))
            if is_better and (delimiter != _SPACES or ("," not in line and known > len(header) / 3)):
                best, layout = known, Layout(source, header, delimiter, number, quoted='"' in line)
    if layout is None:
        raise _unrecognised(source, lines)
    layout.exact = is_own(lines[layout.header_line - 1].split(","))
    following = lines[layout.header_line : layout.header_line + 1]
    if layout.delimiter == _SPACES and following and _RULE.fullmatch(following[0]):
        layout.spans = [slice(*dashes.span()) for dashes in re.finditer("-+", following[0])]
        layout.header = [lines[layout.header_line - 1][span].strip() for span in layout.spans]
    if layout.delimiter != _SPACES and following:
        layout.units = units_in(split_line(following[0], layout.delimiter))
    if layout.header[0] == "#" and layout.delimiter == _SPACES:
        del layout.header[0]
    return layout


def _other_delimiters(line: str) -> list[str]:
    """What stands most often between a line's words: sacct's --delimiter may be any text."""
    between = Counter(_BETWEEN_NAMES.findall(line[:2000])).most_common(1)
    return [text for text, _ in between if text.strip(" \t") not in ("", *DELIMITERS) and '"' not in text]


def _without_header(source: Source, lines: list[str], names: list[str]) -> Layout:
    lines = [line for line in lines if line.strip()]
    for delimiter in (*DELIMITERS, *_RARE_DELIMITERS, _SPACES):
        rows = [line.split(None if delimiter == _SPACES else delimiter) for line in lines]
        if len(names) > 1 and any(len(cells) >= len(names) for cells in rows):
            trailing = sum(len(cells) == len(names) + 1 and not cells[-1] for cells in rows) > len(rows) / 2  # sacct -p
            return Layout(source, [*names, ""] if trailing else names, delimiter)
    found = max(len(line.split(delimiter)) for line in lines[:1] or [""] for delimiter in DELIMITERS)
    raise InputError(f"{source} has {found} fields to a row, but --columns names {len(names)}. Name every column.")


def _unrecognised(source: Source, lines: list[str]) -> InputError:
    first = next((line.strip() for line in lines if line.strip()), "")
    for sign, advice in _OTHER_FILES.items():
        if re.search(sign, source.head[:4000]):
            return InputError(f"{source} is {advice}.")
    if any(len(split_line(first, delimiter)) >= 3 for delimiter in DELIMITERS):
        return InputError(
            f"{source} is a table with no header that names a job's fields. If it has no header, name its columns: "
            f"--columns JobID,Submit,... Else map them: --columns submit=NAME,run=NAME,nodes=NAME. "
            f"It begins: {first[:120]!r}"
        )
    return InputError(
        f"{source} is not a job log in a known format: SWF, sacct, jobcomp, PBS, LSF, Grid Engine, HTCondor, "
        f"Batsim, CSV, JSON or Parquet. It begins: {first[:80]!r}"
    )
