"""Dependencies as LSF and PBS spell them, turned into Slurm's terms: `afterok:12,afterany:13`."""

import re
from collections.abc import Callable

from workloads.readers.log import Log
from workloads.table import factorize

_LSF_KINDS = {"done": "afterok", "ended": "afterany", "exit": "afternotok", "started": "after"}
_LSF_KINDS |= {"post_done": "afterok", "post_err": "afternotok"}
_LSF_KINDS |= {"numdone": "afterok", "numended": "afterany", "numexit": "afternotok", "numstart": "after"}
_LSF_TERM = re.compile(r"""(?:(\w++)\s*\(\s*)?("[^"]*"|'[^']*'|[^\s(),!"']++)\s*(?:,\s*\*\s*)?""")
_LSF_SIGN = re.compile(rf"\b(?:{'|'.join(_LSF_KINDS)})\s*\(", re.IGNORECASE)
_LSF_ID = re.compile(r"(\d+(?:\[\d+\])?)(?:\[\*\])?")
_PBS_SIGN = re.compile(r"after\w*:\d+(?:\[\d*\])?[.@][A-Za-z]|after\w+array:|\d\[\]|^(?:depend=|before\w*:)")
_PBS_KINDS = {"after": "after", "afterstart": "after", **{k: k for k in ("afterok", "afternotok", "afterany")}}

NOT_READ = "dependencies with a negation, a count, an exit code or both 'and' and 'or', not read"


def from_lsf(condition: str, ids_named: Callable[[str], list[str]]) -> str | None:
    """Translate `done(12) && ended("prepare")`. Return None for what Slurm's terms cannot say."""
    if "&&" in condition and "||" in condition:
        return None
    terms = []
    for part in re.split(r"&&|\|\|", condition):
        term = _LSF_TERM.fullmatch(part.lstrip("( ").rstrip(") "))
        kind = _LSF_KINDS.get((term[1] or "done").lower()) if term else None
        if not term or not kind:
            return None
        target = term[2].strip("\"'")
        by_id = _LSF_ID.fullmatch(target)
        terms += [f"{kind}:{job}" for job in ([by_id[1]] if by_id else ids_named(target))]
    return ("?" if "||" in condition else ",").join(terms)


def from_pbs(depend: str) -> str | None:
    """Translate `afterok:12.server:13[].server`, or return None. `before` only mirrors another job's `after`."""
    terms = []
    for clause in depend.removeprefix("depend=").split(","):
        kind, *targets = clause.strip().split(":")
        if kind.startswith("before") or not kind:
            continue
        if (kind := kind.removesuffix("array")) not in _PBS_KINDS:
            return None
        terms += [f"{_PBS_KINDS[kind]}:{re.split('[.@]', job)[0].removesuffix('[]')}" for job in targets]
    return ",".join(terms)


def translate_dependencies(log: Log) -> None:
    """Rewrite the cells of a table that were copied from LSF or PBS."""
    if "depends" not in log.columns:
        return
    texts, codes = factorize(log["depends"])
    translated = {
        code: from_lsf(text, lambda name: [name]) if _LSF_SIGN.search(text) else from_pbs(text)
        for code, text in enumerate(texts)
        if _LSF_SIGN.search(text) or _PBS_SIGN.search(text)
    }
    for row, code in enumerate(codes.tolist() if translated else ()):
        if code in translated:
            log["depends"][row] = translated[code] or ""
            log.notes[NOT_READ] += translated[code] is None
