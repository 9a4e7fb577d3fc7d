"""A check as JUnit XML, which CI services show as tests."""

from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from simulator.studies.check.result import Check, Condition
from workloads._common.files import replacing


def write_junit(path: Path, baseline: Path, outcome: Check | Exception) -> None:
    """Write a test case per condition, or one error, so that CI never shows a stale file after a broken run."""
    if isinstance(outcome, Exception):
        suite = _suite(baseline, [Condition("run", str(outcome))], "error", [])
    else:
        conditions = [Condition("update")] if outcome.updated else outcome.conditions
        suite = _suite(baseline, conditions, "failure", [outcome.finding, *outcome.changes])
    root = ElementTree.Element("testsuites")
    root.append(suite)
    ElementTree.indent(root)
    with replacing(path, [baseline]) as draft:
        ElementTree.ElementTree(root).write(draft, encoding="utf-8", xml_declaration=True)


def _suite(baseline: Path, conditions: Sequence[Condition], kind: str, remarks: Sequence[str]) -> ElementTree.Element:
    counts = {"tests": len(conditions), "failures": 0, "errors": 0}
    counts[f"{kind}s"] = sum(bool(condition.failure) for condition in conditions)
    suite = ElementTree.Element("testsuite", {key: str(n) for key, n in counts.items()}, name=_legal(str(baseline)))
    group = _legal(f"schedsim.check.{baseline.name}")
    for name, failure in conditions:
        case = ElementTree.SubElement(suite, "testcase", classname=group, name=_legal(name))
        if failure:
            ElementTree.SubElement(case, kind, message=_legal(failure)).text = _legal(failure)
    ElementTree.SubElement(suite, "system-out").text = "\n".join(map(_legal, remarks))
    return suite


def _legal(text: str) -> str:
    """XML cannot hold most control characters, even escaped, so they are spelled out."""
    return "".join(char if char.isprintable() or char == "\n" else ascii(char)[1:-1] for char in text)
