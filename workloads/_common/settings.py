"""Turns the plain data of a config into typed settings, with errors that name the key and the fix.

A section of a config is a `Settings` class. A plug-in (policy, transform, generator, slowdown model) needs no such
class: its options are the annotated parameters of its function or constructor.
"""

import inspect
import math
import typing
from collections.abc import Callable, Collection, Mapping
from functools import lru_cache
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import inspect as types

from workloads._common.units import parse_duration, parse_memory
from workloads.errors import InputError, suggestion

T = TypeVar("T")

Duration = Annotated[float, msgspec.Meta(extra={"parse": parse_duration})]
"""Seconds. A config may also say 90m, 12h or 1-00:00:00."""
Memory = Annotated[float, msgspec.Meta(extra={"parse": parse_memory})]
"""Megabytes. A config may also say 2GB."""
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
Positive = Annotated[float, msgspec.Meta(gt=0)]
Count = Annotated[int, msgspec.Meta(ge=1)]

# A study converts a config for each run, and a config each value of its listed jobs.
_cached_type_info = lru_cache(maxsize=256)(types.type_info)


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """Base of every config section. `__post_init__` may raise InputError; the key is added to its message."""


def convert(data: object, kind: type[T] | Any, key: str) -> T:
    """Convert plain data to type `kind`. `key` is its place in the config, for errors."""
    prepared = _prepare(data, _type_info(kind), key)
    try:
        converted: T = msgspec.convert(prepared, kind, strict=False)
    except msgspec.ValidationError as error:
        problem, _, path = str(error).partition(" - at `$")
        where = (key + path.rstrip("`")).lstrip(".") or "config"
        raise InputError(f"{where}: {problem.rstrip('.')}.") from None
    return converted


def bind_options(
    function: Callable[..., object],
    options: Mapping[str, object],
    key: str,
    *,
    supplied: Collection[str] = (),
    builders: Mapping[type, Callable[[Any, str], object]] | None = None,
) -> dict[str, Any]:
    """Keyword arguments for `function`, checked against its signature.

    `supplied` names the parameters that the caller passes itself. `builders` makes the values of parameters whose
    type is a plug-in of its own, such as the base of a composed policy.
    """
    parameters = option_parameters(function, supplied)
    for name, parameter in parameters.items():
        if parameter.default is parameter.empty and name not in options and options.keys() <= parameters.keys():
            raise InputError(f"{key}: the option {name!r} is required.")
    try:
        hints = typing.get_type_hints(function.__init__ if inspect.isclass(function) else function, include_extras=True)
    except NameError:  # a user's annotation that exists only for type checkers
        hints = {}
    bound = {}
    for name, value in options.items():
        if name not in parameters:
            raise InputError(f"{key}.{name}: unknown key. {suggestion(name, parameters)}")
        hint = hints.get(name, Any)
        build = next((b for kind, b in (builders or {}).items() if kind in (hint, *typing.get_args(hint))), None)
        if value is None and parameters[name].default is None:
            continue
        bound[name] = build(value, f"{key}.{name}") if build else convert(value, hint, f"{key}.{name}")
    return bound


def option_parameters(function: Callable[..., object], supplied: Collection[str] = ()) -> dict[str, inspect.Parameter]:
    """Return the parameters of a plug-in that a config can set."""
    return {
        name: parameter
        for name, parameter in inspect.signature(function).parameters.items()
        if name not in supplied and parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    }


def _type_info(kind: Any) -> types.Type:
    try:
        return _cached_type_info(kind)
    except TypeError:  # a user's annotation that has no hash
        return types.type_info(kind)


def _prepare(data: object, kind: types.Type, key: str) -> object:
    """Parse units and refuse unknown keys and choices: msgspec would do so without a suggestion."""
    if isinstance(data, float) and math.isnan(data):
        raise InputError(f"{key}: expected a number, got NaN.")
    if isinstance(kind, types.Metadata):
        parse = (kind.extra or {}).get("parse")
        if parse is None:
            return _prepare(data, kind.type, key)
        try:
            return parse(data)
        except InputError as error:
            raise InputError(f"{key}: {error}") from None
    if isinstance(kind, types.UnionType) and data is not None:
        members = [member for member in kind.types if not isinstance(member, types.NoneType)]
        if any(isinstance(member, types.LiteralType) and data in member.values for member in members):
            return data
        if len(members) > 1:
            members = [member for member in members if _has_shape(data, member)]
        return _prepare(data, members[0], key) if members else data
    if isinstance(kind, types.LiteralType) and isinstance(data, str) and data not in kind.values:
        raise InputError(f"{key}: unknown choice {data!r}. {suggestion(data, map(str, kind.values))}")
    if isinstance(kind, types.StructType) and isinstance(data, Mapping):
        fields = {field.encode_name: field.type for field in kind.fields}
        prefix = f"{key}." if key else ""
        for name in data:
            if name not in fields:
                raise InputError(f"{prefix}{name}: unknown key. {suggestion(name, fields)}")
        return {name: _prepare(value, fields[name], f"{prefix}{name}") for name, value in data.items()}
    if isinstance(kind, types.DictType) and isinstance(data, Mapping):
        return {
            _prepare(name, kind.key_type, key): _prepare(value, kind.value_type, f"{key}.{name}")
            for name, value in data.items()
        }
    if isinstance(kind, types.CollectionType) and isinstance(data, list | tuple):
        return [_prepare(item, kind.item_type, f"{key}[{index}]") for index, item in enumerate(data)]
    if isinstance(kind, types.StrType) and type(data) is int:  # SWF's users and queues are numbers
        return str(data)
    return data


def _has_shape(data: object, kind: types.Type) -> bool:
    if isinstance(data, Mapping):
        return isinstance(kind, types.StructType | types.DictType)
    if isinstance(data, list | tuple):
        return isinstance(kind, types.CollectionType)
    return isinstance(kind, types.Metadata) or (isinstance(data, str) and isinstance(kind, types.LiteralType))
