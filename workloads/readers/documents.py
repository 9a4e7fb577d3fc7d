"""Decodes a log that is one JSON document."""

from typing import TypeVar

import msgspec

from workloads.errors import InputError
from workloads.readers.source import Source

T = TypeVar("T")


def decode_json(source: Source, kind: type[T], expected: str) -> T:
    """Only what `kind` declares is built, so the rest of a large document costs no memory."""
    try:
        return msgspec.json.decode(source.whole(), type=kind, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"{source} is JSON, but not {expected}: {str(error)[:200]}.") from None
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{source} is not whole JSON ({error}). Is it truncated, or several files joined?") from None
