"""Rewrites dependencies, however they are spelled, as Slurm's terms on the ids that jobs have in the workload."""

import re
from collections import defaultdict
from functools import lru_cache

import numpy as np

from workloads.readers.log import Log
from workloads.table import Column

_STATUS = re.compile(r"\(\w*\)")
_CLAUSE = re.compile(r"(?:\[[\d,-]*+\]|[^,;?&\s])++")
_AS_SLURM = re.compile(r"(?:(?:after[a-z]*+(?::[^\s:,;?&()\[\]*]++)++|singleton)(?:[,?]|$))++")
_TASKS = re.compile(r"(.+)_\[([\d,-]+)\]")
_NOTHING = ("", "(null)", "n/a", "na", "nan", "none", "null", "-", "-1", "[]")


def resolve_dependencies(log: Log, written_ids: Column) -> None:
    """Rewrite `depends`. `written_ids` are the ids before repeats were given a suffix.

    Slurm's own logs lose their terms on jobs that are not there. Other tables keep them.
    """
    if not len(rows := np.flatnonzero(log["depends"] != "")):
        return
    resolver = _Resolver(log, [str(name) for name in written_ids.tolist()])
    depends = log["depends"].copy()
    what = "dropped" if log.from_slurm else "taken as met"
    for row in rows.tolist():
        rewritten, complete = resolver.rewrite(depends[row], row)
        if log.from_slurm or resolver.ids_repeat or not _AS_SLURM.fullmatch(depends[row]):
            depends[row] = rewritten
        log.notes[f"dependencies on jobs that are not in the log, {what}"] += not complete
    log.columns["depends"] = depends


class _Resolver:
    def __init__(self, log: Log, written_ids: list[str]) -> None:
        self.written_ids, self.arrays = written_ids, log["array"]
        self.ids = log.columns.get("job_id", written_ids)
        self.submit, self.clusters = log["submit"], log["cluster"]
        self.began = np.fmax(log["submit"], log["recorded_start"])
        self.drops_unknown = log.from_slurm
        self.rows: dict[str, list[int]] = defaultdict(list)
        self.array_rows: dict[str, dict[str, int]] = defaultdict(dict)  # a row of each array that was written so
        self.components: dict[str, dict[str, None]] = defaultdict(dict)  # of heterogeneous jobs
        self.by_raw_id: dict[str, str] = {}
        for row, (name, raw, array) in enumerate(zip(written_ids, log["raw_id"], self.arrays, strict=True)):
            self.rows[name].append(row)
            if raw and raw != name:
                self.by_raw_id[raw] = name
            if array:
                self.array_rows[array.partition("#")[0] if log.from_slurm else array].setdefault(array, row)
            elif "+" in name:
                self.components[name.partition("+")[0]][name] = None
        self.ids_repeat = len(self.rows) < len(written_ids)
        self._rewrite = lru_cache(maxsize=64)(self._rewrite_once)  # the tasks of an array share a dependency

    def rewrite(self, depends: str, row: int) -> tuple[str, bool]:
        """Return the new text, and whether every job was found."""
        task = self.written_ids[row].partition("_")[2] if "aftercorr" in depends.lower() else ""
        return self._rewrite(depends, task, self.clusters[row], self.began[row] if self.ids_repeat else np.inf)

    def _rewrite_once(self, depends: str, task: str, cluster: str, began: float) -> tuple[str, bool]:
        terms, complete = [], True
        for clause in _clauses(depends):
            kind, *targets = clause.split(":")
            if kind[:1].isdigit() or kind in self.rows:  # the old form, a bare id
                kind, targets = "afterany", [kind, *targets]
            if not targets:
                terms.append(kind.lower() if kind.lower() == "singleton" else kind)
            kind = kind.lower()
            for target in targets:
                name, plus, delay = target.partition("+") if kind == "after" else (target, "", "")
                by_task = kind == "aftercorr" and bool(task)
                found = self._find(f"{name.removesuffix('_*')}_{task}" if by_task else name, cluster, began)
                complete &= bool(found)
                condition = "afterok" if by_task else kind
                terms += [f"{condition}:{job}{plus}{delay}" for job in found or [name] * (not self.drops_unknown)]
        return ("?" if "?" in depends else ",").join(terms), complete

    def _find(self, target: str, cluster: str, began: float) -> list[str]:
        """The ids of the jobs, or the name of the array, that a target means."""
        if target not in self.rows:
            target = target.removesuffix("_*").removesuffix(".0")
        if target not in self.rows and (tasks := _TASKS.fullmatch(target)):
            spans = [
                [int(end[:9]) for end in span.split("-") if end] for span in tasks[2].split(",") if span.strip("-")
            ]
            numbers = (n for span in spans for n in range(span[0], min(span[-1], span[0] + len(self.rows)) + 1))
            return [job for number in numbers for job in self._find(f"{tasks[1]}_{number}", cluster, began)]
        if target in self.components:
            return [job for name in self.components[target] for job in self._find(name, cluster, began)]
        arrays = list(self.array_rows.get(target, {}).values())
        jobs = self.rows.get(target) or ([] if arrays else self.rows.get(self.by_raw_id.get(target, ""), []))
        rows = [row for row in (*jobs, *arrays) if self.clusters[row] == cluster]
        if not rows:
            return []
        # Of the attempts, or the jobs whose ids wrapped round, the last one submitted before the dependent began.
        row = max([row for row in rows if self.submit[row] <= began] or rows, key=self.submit.__getitem__)
        return [str(self.ids[row]) if row in jobs else self.arrays[row]]


def _clauses(depends: str) -> list[str]:
    text = depends.strip()
    if text.lower() in _NOTHING:
        return []
    if text[0] + text[-1] == "[]":  # a list, as pandas writes one
        text = re.sub("[\"']", "", text[1:-1])
    text = ":".join(part.strip() for part in _STATUS.sub("", text).split(":"))
    return _CLAUSE.findall(text)
