"""Values that slurm.conf and sacctmgr write alike, as the `slurm` policy takes them."""

import math
import re
from typing import Any

from workloads.slurm.entries import Entries, Entry

FOLLOWED_TRES = re.compile(r"cpu|mem|node|billing|gres/gpu:\S+|gres/[^:\s]+|license/\S+")
"""The resources that a limit or a weight may name. Jobs are known to hold no others."""

_MODES = ("off", "cancel", "requeue", "suspend")
_OTHER_MODES = ("cluster", "gang", "within", "priority")
_WEIGHT = re.compile(r"([+-]?(?:[0-9]{1,12}(?:\.[0-9]*)?|\.[0-9]+))([kmgtp]?)")


def preempt_mode(settings: Entries) -> str | None:
    """What PreemptMode does to a victim; None if that is left to the cluster."""
    words = settings.within("preemptmode")
    modes = [word for word in words if word not in _OTHER_MODES]
    if len(modes) > 1 or (modes and modes[0] not in _MODES):
        raise settings["preemptmode"].error("must have just one of OFF, CANCEL, REQUEUE and SUSPEND.")
    return modes[0] if modes else None


def exempt_time(settings: Entries) -> float | None:
    """PreemptExemptTime in seconds; None if it is not set, which −1 also says."""
    entry = settings.find("preemptexempttime")
    return entry.duration() if entry and entry.duration() < math.inf else None


def seconds(entry: Entry | None) -> float:
    """A GraceTime, which is set in seconds and printed as a time."""
    if entry is None:
        return 0.0
    return entry.duration() if ":" in entry.text else entry.count()


def tres_weights(entry: Entry | None, may_be_negative: bool) -> dict[str, float]:
    """The weights for each unit, and for memory each megabyte, of a list such as `CPU=1.0,Mem=0.25G`."""
    weights = {}
    for item in entry.items() if entry else ():
        name, match = item.name.lower(), _WEIGHT.fullmatch(item.text.lower())
        if match is None or (float(match[1]) < 0 and not may_be_negative):
            raise item.error("is not a weight. Write the like of CPU=1.0,Mem=0.25G.")
        power = "_kmgtp".index(match[2]) - 2 * (name == "mem") if match[2] else 0
        if FOLLOWED_TRES.fullmatch(name) and name != "billing":
            weights[name] = float(match[1]) / 1024.0**power
    return weights


def without_empty(options: dict[str, Any]) -> dict[str, Any]:
    """Leave out what is not set, so that the policy's defaults hold."""
    return {key: value for key, value in options.items() if value not in (None, "", {}, [])}
