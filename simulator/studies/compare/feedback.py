"""One question answered twice: with fixed submit times, and with users who wait for their results."""

import math
from collections.abc import Sequence
from dataclasses import replace

from simulator.config.loading import with_settings
from simulator.studies.compare.finding import change_in_wait
from simulator.studies.compare.result import Comparison
from simulator.studies.compare.variants import Variant
from simulator.studies.tables import NOT_MODELLED, Row, listed, rows_of

_MAX_NAMED = 3
_DIFFERENT_SIZE = 2.0


def both_ways(variants: Sequence[Variant]) -> list[list[Variant]]:
    """Return the variants without feedback, and with it. Any options that a config gives it are kept."""

    def switched(variant: Variant, on: bool) -> Variant:
        if bool(variant.config.workload.feedback) == on:
            return variant
        return replace(variant, config=with_settings(variant.config, {"workload.feedback": on}))

    return [[switched(variant, on) for variant in variants] for on in (False, True)]


def with_both_answers(fixed: Comparison, reacting: Comparison) -> Comparison:
    """Return the comparison with fixed submit times, extended by the other's answer and whether they agree."""
    waits = (rows_of(one.differences[one.differences["metric"] == "mean_wait"]) for one in (fixed, reacting))
    pairs = [(one, other) for one, other in zip(*waits, strict=True) if one["verdict"] != NOT_MODELLED]
    pairs.sort(key=lambda pair: not disagreement(*pair))
    sentences = [
        f'With users who react, under "{row["variant"]}" {change_in_wait(row, reacting.confidence)}.'
        for _, row in pairs[:_MAX_NAMED]
    ]
    if disputed := [f'the {what} for "{pair[0]["variant"]}"' for pair in pairs if (what := disagreement(*pair))]:
        sentences.append(f"The two answers disagree, on {listed(disputed)}.")
    elif pairs:
        sentences.append("The two answers agree.")
    own = [f"With users who react: {warning}" for warning in reacting.warnings if warning not in fixed.warnings]
    note = "Users who react submit fewer jobs while waits are long, so see also feedback.throughput in feedback.csv."
    return replace(
        fixed,
        finding=" ".join([fixed.finding, *sentences]),
        feedback=reacting.differences,
        assumed=[*fixed.assumed, note],
        warnings=fixed.warnings + own,
    )


def disagreement(one: Row, other: Row) -> str:
    """Return "direction", "verdict" or "size" if two paired differences tell different stories, or else nothing."""
    signs = {_sign(one), _sign(other)}
    if len(signs) > 1:
        return "verdict" if 0 in signs else "direction"
    if signs == {0} or min(row[side] for row in (one, other) for side in ("baseline", "value")) <= 0:
        return ""
    small, large = sorted(abs(math.log(row["value"] / row["baseline"])) for row in (one, other))
    ends = [[(row[end] or row["difference"]) / row["baseline"] for end in ("low", "high")] for row in (one, other)]
    apart = ends[0][1] < ends[1][0] or ends[1][1] < ends[0][0]
    return "size" if apart and large > _DIFFERENT_SIZE * small else ""


def _sign(row: Row) -> float:
    return 0 if row["verdict"] in ("identical", "within noise", NOT_MODELLED) else math.copysign(1, row["difference"])
