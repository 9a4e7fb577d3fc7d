"""Decodes a log that is JSON."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import msgspec

from workloads.errors import InputError
from workloads.readers.source import Source

T = TypeVar("T")

_OBJECT_ON_EACH_LINE = re.compile(r"\{.*\}[ \t]*(?:\n\s*\{|\Z)")


class _Records(msgspec.Struct):
    jobs: list[dict[str, Any]]


def decode_json(source: Source, kind: type[T], expected: str) -> T:
    """Only what `kind` declares is built, so the rest of a large document costs no memory."""
    with _clean_errors(source, expected):
        return msgspec.json.decode(_document(source), type=kind, strict=False)


def json_records(source: Source) -> list[dict[str, Any]]:
    """The jobs of a JSON file, each as a plain mapping."""
    with _clean_errors(source, "a list of jobs"):  # unlike msgspec, json reads the NaN that Python writes
        return msgspec.convert(json.loads(_document(source), parse_constant=lambda _: None), _Records).jobs


def _document(source: Source) -> str:
    """The text as an object with the key `jobs`. The file may hold their array alone, or one on each line."""
    text = source.whole().strip()
    if (first := _OBJECT_ON_EACH_LINE.match(text)) and text.find('"jobs"', 0, first.end()) < 0:
        text = "[" + ",".join(line for line in text.split("\n") if line.strip()) + "]"
    return f'{{"jobs":{text}}}' if text[:1] == "[" else text


@contextmanager
def _clean_errors(source: Source, expected: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except msgspec.ValidationError as error:
        raise InputError(f"{source} is JSON, but not {expected}: {str(error)[:200]}.") from None
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise InputError(
            f"{source} is not whole JSON ({str(error)[:200]}). Is it truncated, edited, or several files joined?"
        ) from None
