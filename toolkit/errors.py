"""The one expected error, and help in wording it."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

_MOST_CHOICES = 12


class TkError(Exception):
    """A fault that the user can fix. The message names the file, the value and the fix."""


class located:
    """A context manager that puts `where` before the message of any TkError: `with located(path): ...`."""

    def __init__(self, where: str) -> None:
        self._where = where

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, TkError):
            raise TkError(f"{self._where}: {error}") from None


def nearest(word: str, choices: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The choice that `word` is most likely a misspelling of, if any."""
    import difflib

    by_lower = {choice.lower(): choice for choice in choices}
    close = difflib.get_close_matches(word.lower()[:200], by_lower, n=1, cutoff=cutoff)
    return by_lower[close[0]] if close else None


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """The end of an error about an unknown `word`: the nearest choice, and all of them if they are few."""
    valid = sorted(set(choices))
    close = nearest(word, valid)
    hint = f"did you mean {close!r}?" if close else ""
    if 0 < len(valid) <= _MOST_CHOICES:
        return f"expected one of {', '.join(valid)}" + (f" ({hint})" if hint else "")
    return hint or (f"expected one such as {', '.join(valid[:5])}" if valid else "there are none")
