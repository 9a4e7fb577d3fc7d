"""Synthetic workloads. A model is a function of a random stream, whose other parameters are its options."""

from collections.abc import Callable, Mapping
from typing import Any

from workloads._common.seeds import random_stream
from workloads._common.settings import bind_options
from workloads.errors import InputError, suggestion
from workloads.generators.lublin import lublin
from workloads.generators.poisson import poisson
from workloads.table import Workload

__all__ = ["generate"]

MODELS: Mapping[str, Callable[..., Workload]] = {"lublin": lublin, "poisson": poisson}


def generate(spec: Mapping[str, Any], seed: int, *, key: str = "workload.generate") -> Workload:
    """The workload that `spec` describes, such as {"model": "lublin", "jobs": 5000, "nodes": 128, "load": 0.8}.

    `key` is what errors call the spec.
    """
    options = dict(spec)
    model = str(options.pop("model", "lublin"))
    if model not in MODELS:
        raise InputError(f"{key}.model: unknown model {model!r}. {suggestion(model, MODELS)}")
    bound = bind_options(MODELS[model], options, key, supplied=["rng"])
    try:
        return MODELS[model](random_stream(seed, "generate"), **bound)
    except InputError as error:
        raise InputError(f"{key}: {error}") from None
