"""Decodes a log that is JSON."""

import re
from typing import Any, TypeVar

import msgspec

from workloads.errors import InputError
from workloads.readers.source import Source

T = TypeVar("T")

_OBJECT_ON_EACH_LINE = re.compile(r"\{.*\}[ \t]*(?:\n\s*\{|\Z)")


class _Records(msgspec.Struct):
    jobs: list[dict[str, Any]]


def decode_json(source: Source, kind: type[T], expected: str) -> T:
    """Decode an object with the key `jobs`, which may also be given as their array alone or as one on each line.

    Only what `kind` declares is built, so the rest of a large document costs no memory.
    """
    text = source.whole().strip()
    if _OBJECT_ON_EACH_LINE.match(text) and '"jobs"' not in source.head.partition("\n")[0]:
        text = "[" + ",".join(line for line in text.split("\n") if line.strip()) + "]"
    try:
        return msgspec.json.decode(f'{{"jobs":{text}}}' if text[:1] == "[" else text, type=kind, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"{source} is JSON, but not {expected}: {str(error)[:200]}.") from None
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{source} is not whole JSON ({error}). Is it truncated, or several files joined?") from None


def json_records(source: Source) -> list[dict[str, Any]]:
    """The jobs of a JSON file, each as a plain mapping."""
    return decode_json(source, _Records, "a list of jobs").jobs
