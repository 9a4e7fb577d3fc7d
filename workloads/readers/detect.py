"""Tells a log's format from the start of its content."""

import re

from workloads.readers.source import Source

_NUMBER = r"[-+]?[0-9.]++(?:[eE][-+]?[0-9]+)?"
_SIGNS = {
    "pbs": r"\d\d/\d\d/\d{4} \d\d:\d\d:\d\d(?:\.\d+)?;[A-Za-z];",
    "lsf": r'"[A-Z_0-9]+" "[0-9.]+" \d+ ',
    "jobcomp": r"JobId=\S+ .*\bJobState=",
    "gridengine": r"(?:[^:]*+:){5}\d++:[^:]*+:-?\d++:(?:\d++:){5}",
    "htcondor": r"(?i:ClusterId|QDate|ProcId) = \d+\s*$",
    "swf": rf"(?:{_NUMBER}[ \t]++){{17}}{_NUMBER}|;[ \t]*(?i:Version|MaxProcs|MaxNodes|UnixStartTime)[ \t]*:",
}
_JSON_SIGNS = {
    "batsim": r'"(?:nb_res|profiles)"\s*:|^\{(?s:.*)"subtime"\s*:',
    "htcondor": r'"(?i:QDate)"\s*:',
    "gridengine": r'^\{.*"job_number"\s*:.*"(?:exit_status|usage)"\s*:',
    "sacct-json": r'"(?:time|meta)"\s*:\s*\{',
}
_FIRST_SIGN = re.compile(r"[ \t]*+(?:" + "|".join(f"(?P<{name}>{sign})" for name, sign in _SIGNS.items()) + ")")
_SWF_ROW = re.compile(rf"[ \t]*+(?:{_NUMBER}[ \t]++){{17}}")


def detect_format(source: Source) -> str:
    """The format's name. What is nothing else is taken for a table, whose reader says if it is not one."""
    if source.magic.startswith(b"PAR1"):
        return "parquet"
    head = source.head.lstrip()
    if re.match(r'(?:\[\s*)?\{\s*["}]|\[\s*\]', head):
        return next((name for name, sign in _JSON_SIGNS.items() if re.search(sign, head)), "json")
    first_row = True
    for line in head.split("\n", 1000)[:1000]:
        if sign := _FIRST_SIGN.match(line):
            # A wide table of numbers under a header is no SWF.
            return str(sign.lastgroup) if first_row or not _SWF_ROW.match(line) else "csv"
        first_row = first_row and (line.count("\t") < 3 or line.lstrip().startswith((";", "#")))
    return "csv"
