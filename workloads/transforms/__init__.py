"""Changes to a workload. A transform is a function of a workload; its other parameters are its options.

One that draws at random also takes `rng`.
"""

import inspect
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from workloads._common.seeds import random_stream
from workloads._common.settings import bind_options, convert, option_parameters
from workloads.errors import InputError, suggestion
from workloads.table import Workload
from workloads.transforms.arrivals import resample, scale_load, shake
from workloads.transforms.assign import assign
from workloads.transforms.defaults import defaults
from workloads.transforms.flex import flex, flex_backlog
from workloads.transforms.growth import grow
from workloads.transforms.limits import deadlines, exact_limits, perturb_limits
from workloads.transforms.selection import Selection, filter_jobs, window
from workloads.transforms.split import split
from workloads.transforms.submit_limits import submit_limits

__all__ = ["apply_transforms"]

TRANSFORMS: Mapping[str, Callable[..., Workload]] = {
    "window": window,
    "filter": filter_jobs,
    "scale_load": scale_load,
    "grow": grow,
    "shake": shake,
    "resample": resample,
    "exact_limits": exact_limits,
    "perturb_limits": perturb_limits,
    "deadlines": deadlines,
    "split": split,
    "assign": assign,
    "defaults": defaults,
    "submit_limits": submit_limits,
    "flex": flex,
    "flex_backlog": flex_backlog,
}
_SUPPLIED = ("workload", "rng")


def apply_transforms(workload: Workload, transforms: Sequence[Mapping[str, Any] | str], seed: int) -> Workload:
    """`workload` after each transform in turn.

    An item is a name, {name: options}, or {name: value} to set the first option.
    """
    uses: Counter[str] = Counter()
    for index, item in enumerate(transforms):
        name, given = _name_and_options(item, f"workload.transforms[{index}]")
        key = f"workload.transforms[{index}].{name}"
        transform = TRANSFORMS[name]
        options = _bound(transform, given, key)
        if "rng" in inspect.signature(transform).parameters:
            # Not by position in the list: adding one transform must not change the draws of another.
            options["rng"] = random_stream(seed, f"transform {name} {uses[name]}")
        uses[name] += 1
        if not len(workload):
            raise InputError(f"{key}: the workload has no jobs to transform.")
        try:
            workload = transform(workload, **options)
        except InputError as error:
            raise InputError(f"{key}: {error}") from None
    return workload


def _name_and_options(item: object, key: str) -> tuple[str, object]:
    if isinstance(item, str):
        item = {item: None}
    if not isinstance(item, Mapping) or len(item) != 1:
        raise InputError(f"{key}: expected one transform, such as {{scale_load: 1.1}}. Give each its own list item.")
    [(name, options)] = item.items()
    if name not in TRANSFORMS:
        raise InputError(f"{key}.{name}: unknown transform. {suggestion(name, TRANSFORMS)}")
    return name, options


def _bound(transform: Callable[..., Workload], given: object, key: str) -> dict[str, Any]:
    if given is None or given is True:
        given = {}
    if transform is filter_jobs:  # its options are the keys of a selection, with no `where` around them
        return {"where": convert(given, Selection, key)}
    if not isinstance(given, Mapping):
        first = next(iter(option_parameters(transform, _SUPPLIED)), None)
        if first is None:
            raise InputError(f"{key}: this transform has no options. Write its name alone.")
        given = {first: given}
    return bind_options(transform, given, key, supplied=_SUPPLIED)
