"""The error that bad input raises."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """A log, config or option cannot be used. The message names the file, line or key, and the fix."""


def suggestion(wrong: object, choices: Iterable[str]) -> str:
    """The sentence that follows a complaint about an unknown name."""
    known = sorted(choices)
    close = get_close_matches(str(wrong).lower(), known, n=1)
    if close:
        return f"Did you mean {close[0]!r}?"
    return f"Choose from: {', '.join(known)}." if known else "Remove it."
