"""A report's warnings, parted into what any reader must know and what only its maker can act on."""

import re
from collections.abc import Sequence

_SENTENCE_END = re.compile(r"(?<=[.?])\s+(?=[A-Z])")
# A flag, a dotted config key, a name in backticks or a command.
_KEY = r"\b(?:cluster|compare|energy|limits|metrics|policy|slurm|workload|jobs)\.(?!conf|csv)[a-z]"
_TECHNICAL = rf"(?:(?<![\w-])--[a-z]|{_KEY}|`|schedsim )"
_TECHNICAL_ASIDE = re.compile(rf" \([^()]*{_TECHNICAL}[^()]*\)")
_VARIANTS = re.compile(r'^Under ".*?": ')
_NUMBER = re.compile(r"\d[\d,.]*(?: (?:s|min|h|d|days)\b)?")


def merged_cautions(warnings: Sequence[str]) -> list[str]:
    """The warnings without their advice on options. Of those that differ only in their numbers, the first stands."""
    alike: dict[str, list[str]] = {}
    for warning in warnings:
        first, *rest = _SENTENCE_END.split(_TECHNICAL_ASIDE.sub("", warning))
        caution = " ".join([first, *(sentence for sentence in rest if not re.search(_TECHNICAL, sentence))])
        group = alike.setdefault(_NUMBER.sub("#", _VARIANTS.sub("", caution)), [])
        group += [caution] * (caution not in group)
    return [
        first + f" Likewise in {len(rest):,} more case{'s' * (len(rest) > 1)}." * bool(rest)
        for first, *rest in alike.values()
    ]


def in_full(warnings: Sequence[str]) -> list[str]:
    """The warnings that `merged_cautions` shortens or leaves out."""
    shown = set(merged_cautions(warnings))
    return [warning for warning in dict.fromkeys(warnings) if warning not in shown]
