"""Rewrites Slurm's dependencies to name jobs by the ids that they have in the workload."""

import re
from collections import defaultdict
from functools import lru_cache

import numpy as np

from workloads.readers.log import Log
from workloads.table import Column

_LISTED = re.compile(r"[,?]")


def resolve_dependencies(log: Log, written_ids: Column) -> None:
    """Rewrite `depends`, dropping absent jobs. `written_ids` are the ids before repeats were given a suffix."""
    if not len(rows := np.flatnonzero(log["depends"] != "")):
        return
    resolver = _Resolver(log, written_ids)
    began = np.fmax(log["submit"], log["recorded_start"])
    depends = log["depends"].copy()
    for row in rows.tolist():
        depends[row], complete = resolver.rewrite(depends[row], written_ids[row].partition("_")[2], began[row])
        log.notes["dependencies on jobs that are not in the log, dropped"] += not complete
    log.columns["depends"] = depends


class _Resolver:
    def __init__(self, log: Log, written_ids: Column) -> None:
        self.ids = log["job_id"]
        self.submit = log["submit"]
        self.rows: dict[str, list[int]] = defaultdict(list)
        self.tasks: dict[str, dict[str, None]] = defaultdict(dict)
        self.by_raw_id: dict[str, str] = {}
        for row, (name, raw) in enumerate(zip(written_ids.tolist(), log["raw_id"].tolist(), strict=True)):
            self.rows[name].append(row)
            if raw and raw != name:
                self.by_raw_id[raw] = name
            if (whole := re.split(r"[_+]", name)[0]) != name:
                self.tasks[whole][name] = None
        self.ids_repeat = len(self.rows) < len(written_ids)
        # The tasks of an array share a dependency, which may itself name every task of another.
        self._rewrite = lru_cache(maxsize=64)(self._rewrite_once)

    def rewrite(self, depends: str, task: str, began: float) -> tuple[str, bool]:
        """The new text, and whether every job was found."""
        repeats = self.ids_repeat and any(len(self.rows.get(name, ())) > 1 for name in re.findall(r"[\d_]+", depends))
        return self._rewrite(depends, task if "aftercorr" in depends else "", began if repeats else np.inf)

    def _rewrite_once(self, depends: str, task: str, began: float) -> tuple[str, bool]:
        terms, complete = [], True
        for term in _LISTED.split(depends):
            kind, *targets = re.sub(r"\(\w*\)", "", term).split(":")
            if kind[:1].isdigit():  # the old form, a bare id
                kind, targets = "afterany", [kind, *targets]
            if kind == "singleton":
                terms.append(kind)
            for target in targets:
                name, plus, delay = target.partition("+")
                names = self._names(f"{name}_{task}" if kind == "aftercorr" else name.removesuffix("_*"))
                condition = "afterok" if kind == "aftercorr" else kind
                terms += [f"{condition}:{self._latest(found, began)}{plus}{delay}" for found in names]
                complete &= bool(names)
        return ("?" if "?" in depends else ",").join(terms), complete

    def _names(self, target: str) -> list[str]:
        """An array's own id stands for all its tasks."""
        if target in self.tasks:
            return list(self.tasks[target])
        name = target if target in self.rows else self.by_raw_id.get(target)
        return [name] if name else []

    def _latest(self, name: str, began: float) -> str:
        """Of the attempts, or the jobs whose ids wrapped round, the last one submitted before the dependent began."""
        rows = [row for row in self.rows[name] if self.submit[row] <= began] or self.rows[name]
        return str(self.ids[max(rows, key=self.submit.__getitem__)])
