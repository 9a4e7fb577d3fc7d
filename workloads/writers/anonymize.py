"""Takes the names out of a log, so that it can be shared."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from workloads._common.hostlist import compress_hostlist, expand_hostlist
from workloads.table import CUSTOM, Column, Workload, factorize
from workloads.transforms.rows import in_submit_order, with_new_names

_NUMBERED = {name: name for name in ("user", "account", "name", "reservation", "array", "cluster", "rejection")}
_NUMBERED["part_of"] = "whole"
_HOST_LISTS = ("recorded_hosts", "required_nodes", "excluded_nodes")
# A site's config refers to these, so they stay unless they hold a user's or an account's name.
_SITE_TERMS = {name: name for name in ("queue", "qos", "features", "gpu_type", "gres", "licenses")}
_SITE_TERMS["recorded_queue"] = "queue"
_STATES = (
    *("completed", "failed", "cancelled", "timeout", "running", "pending", "suspended", "requeued", "preempted"),
    *("killed", "node_fail", "boot_fail", "out_of_memory", "deadline", "resizing", "revoked"),
)
_CONDITIONS = re.compile(r"(?:after(?:any|ok|notok|corr|burstbuffer)?)(?=:)|singleton$")


def anonymize(workload: Workload) -> Workload:
    """Number the jobs and the names in order of first submission.

    A label is no function of the name that it replaces, so trying guesses, as one can with a hash, reveals nothing.
    """
    jobs = in_submit_order(workload)
    labels: dict[str, dict[str, str]] = defaultdict(dict)
    people = {name.lower() for name in {*jobs["user"], *jobs["account"]} if name and not name.isdigit()}

    def label(prefix: str, name: str) -> str:
        return name and labels[prefix].setdefault(name, f"{prefix}{len(labels[prefix]) + 1}")

    def site_terms(prefix: str, text: str) -> str:
        return re.sub("[^,:]+", lambda term: label(prefix, term[0]) if _names_any(term[0], people) else term[0], text)

    def hosts(prefix: str, text: str) -> str:
        return compress_hostlist(label(prefix, host) for host in expand_hostlist(text))

    own = [name for name, values in jobs.columns.items() if name.startswith(CUSTOM) and values.dtype == object]
    rules: list[tuple[dict[str, str], Callable[[str, str], str]]] = [
        (_NUMBERED | {name: name.removeprefix(CUSTOM) + "_" for name in own}, label),
        (_SITE_TERMS, site_terms),
        (dict.fromkeys(_HOST_LISTS, "host"), hosts),
        ({"recorded_state": ""}, _known_state),
        ({"depends": ""}, _known_conditions),
    ]
    columns = {
        name: _rewritten(jobs[name], prefix, rewrite)
        for prefixes, rewrite in rules
        for name, prefix in prefixes.items()
        if name in jobs.columns
    }
    numbers = {str(job): number for number, job in enumerate(jobs["job_id"].tolist(), 1)}
    names: dict[str, object] = {**labels["array"], **numbers}
    jobs = jobs.with_columns(job_id=np.arange(1, len(jobs) + 1), **columns)
    jobs = with_new_names(jobs, [names] * len(jobs), "dependency dropped, as it names no single job of the log")
    return replace(jobs, name="anonymous", sha256="", unused_columns=())


def _rewritten(values: Column, prefix: str, rewrite: Callable[[str, str], str]) -> Column:
    texts, codes = factorize(values)
    column: Column = np.array([rewrite(prefix, text) for text in texts], dtype=object)[codes]
    return column


def _names_any(term: str, people: set[str]) -> bool:
    """Whether a word of the term is one of these names, or the term holds one of four letters or more."""
    text = term.lower()[:200]
    parts = (text[start:stop] for start in range(len(text)) for stop in range(start + 4, len(text) + 1))
    return not people.isdisjoint([text, *re.split(r"[\W_]+", text), *parts])


def _known_state(_: str, state: str) -> str:
    return state and next((known for known in _STATES if state.lower().startswith(known)), "other")


def _known_conditions(_: str, depends: str) -> str:
    return ("?" if "?" in depends else ",").join(filter(_CONDITIONS.match, re.split("[,?]", depends)))
