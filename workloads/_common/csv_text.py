"""Writes tables as CSV, quickly and so that no spreadsheet takes a user's text for a formula."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import TextIO

import numpy as np

from workloads.table import Column, factorize

_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_NEEDS_QUOTES = re.compile(r'[",\r\n]')
_ROWS_AT_ONCE = 20_000
_MAX_PADDED = 48  # characters of a cell
_PAD, _GAP = b"\xff", b"\xfe"  # no UTF-8 holds either


def guard_text(text: str) -> str:
    """`text`, behind an apostrophe if it would start a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguard_text(text: str) -> str:
    """The inverse of `guard_text`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def write_csv(stream: TextIO, columns: Mapping[str, Column]) -> None:
    """Write a header and the rows. Floats keep every digit, and NaN is an empty cell."""
    stream.write(",".join(map(_text_cell, columns)) + "\n")
    write_rows(stream, list(columns.values()), ",")


def write_rows(stream: TextIO, columns: Sequence[Column], delimiter: str) -> None:
    """Write the rows alone.

    Cells are laid side by side as padded words of four bytes, and the padding is then deleted, all within NumPy.
    A column with long cells leaves gaps, which are filled afterwards.
    """
    ends = _words([delimiter] * (len(columns) - 1) + ["\n"])
    for first in range(0, len(columns[0]), _ROWS_AT_ONCE):
        batch = [values[first : first + _ROWS_AT_ONCE] for values in columns]
        _write_batch(stream, batch, ends)


def _write_batch(stream: TextIO, columns: list[Column], ends: Column) -> None:
    count = len(columns[0])
    words: list[Column] = []
    long_cells: list[Column] = []
    for values, end in zip(columns, ends, strict=True):
        if _is_whole(values):
            words += _digits(values)
        else:
            texts, codes = _distinct_cells(values)
            if max(map(len, texts)) > _MAX_PADDED:
                long_cells.append(np.array(texts, dtype=object)[codes])
                words.append(np.broadcast_to(np.frombuffer(_GAP.ljust(4, _PAD), np.uint32), count))
            else:
                words += [*_words(texts).T[:, codes]]
        words.append(np.broadcast_to(end, count))
    between = np.array(words).T.tobytes().translate(None, _PAD).split(_GAP)
    pieces = [""] * (2 * len(between) - 1)
    pieces[::2] = [piece.decode(errors="surrogatepass") for piece in between]
    pieces[1::2] = np.array(long_cells).T.ravel().tolist()
    stream.write("".join(pieces))


def _words(texts: list[str]) -> Column:
    """A row of words for each text."""
    encoded = [text.encode(errors="surrogatepass") for text in texts]
    width = max(map(len, encoded)) // -4 * -4 or 4
    return np.frombuffer(b"".join([text.ljust(width, _PAD) for text in encoded]), np.uint32).reshape(len(texts), -1)


@cache
def _digit_words() -> Column:
    """The numbers below 10,000 as a number's first digits, with nothing for 0; then as its later digits; then 0."""
    digits = (np.arange(10_000)[:, None] // [1000, 100, 10, 1] % 10).astype(np.uint8)
    first = np.where(digits.cumsum(axis=1) > 0, digits + ord("0"), _PAD[0]).astype(np.uint8)
    return np.concatenate([first.view(np.uint32), (digits + ord("0")).view(np.uint32), _words(["0"])]).ravel()


def _is_whole(values: Column) -> bool:
    """Whether all are whole numbers from 0 up, or NaN."""
    if values.dtype.kind not in "fiu":
        return False
    return not np.any((values < 0) | (values >= 2**53)) and not np.any(values > np.floor(values))


def _digits(values: Column) -> list[Column]:
    known = values == values
    rest = np.where(known, values, 0).astype(np.int64)
    is_zero = known & (rest == 0)
    words: list[Column] = []
    while not words or rest.any():
        higher = rest // 10_000
        places = rest - 10_000 * np.maximum(higher - 1, 0)
        words.insert(0, _digit_words()[places if words else places + 20_000 * is_zero])
        rest = higher
    return words


def _text_cell(value: object) -> str:
    if not isinstance(value, str):
        return "" if value is None or value != value else str(value)
    text = guard_text(value)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _distinct_cells(values: Column) -> tuple[list[str], Column]:
    """The text of each distinct value, and each row's index among them."""
    if values.dtype.kind not in "fiub":
        items, codes = factorize(values)
        return list(map(_text_cell, items)), codes
    # Most columns repeat a few values, and formatting is the cost.
    distinct, codes = np.unique(values, return_inverse=True)
    text = np.full(len(distinct), "", dtype=object)
    rest = distinct == distinct
    if values.dtype.kind == "f":
        whole = (distinct == np.rint(distinct)) & (np.abs(distinct) < 2**53)
        text[whole] = list(map(str, distinct[whole].astype(np.int64).tolist()))
        rest &= ~whole
    text[rest] = list(map(str, distinct[rest].tolist()))
    return text.tolist(), codes
