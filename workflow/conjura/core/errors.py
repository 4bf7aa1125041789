"""The errors that a user can cause. Each says what is wrong, where, and what to do."""

import inspect
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class ConjuraError(Exception):
    """The base of every error that a user can cause."""


class SettingsError(ConjuraError):
    """A setting, argument or formula is not valid."""


class DataError(ConjuraError):
    """The data cannot be read, or cannot mean what is asked of them."""


class ModelError(ConjuraError):
    """The model has no answer for these data."""


class LimitError(ConjuraError):
    """The job is past a stated limit of size."""


class UnreachableError(ConjuraError):
    """An address gives no answer at all."""


class ConjuraWarning(UserWarning):
    """The result stands, but something was done or found that the user should know of."""


def warn(message: str) -> None:
    """Give a ConjuraWarning at the user's own line, however deep in the package it arose."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith("conjura."):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, ConjuraWarning, stacklevel=level)


@contextmanager
def about(subject: str) -> Iterator[None]:
    """Put a key's path or another subject, unless it is empty, in front of any error."""
    try:
        yield
    except ConjuraError as error:
        raise type(error)(f"{subject}: {error}" if subject else str(error)) from None


def listing(items: Iterable[object], most: int = 12) -> str:
    """Quote and join items for a message: `'a', 'b' and 3 more`."""
    quoted = [repr(str(item)) for item in items]
    if len(quoted) > most:
        quoted[most:] = [f"{len(quoted) - most:,} more"]
    if len(quoted) < 2:
        return "".join(quoted)
    return f"{', '.join(quoted[:-1])} and {quoted[-1]}"


def abridged(text: str) -> str:
    """The start of a user's text, for a message to quote."""
    return text if len(text) <= 200 else f"{text[:200]}…"


def suggest(name: object, known: Iterable[object]) -> str:
    """A sentence that offers the known name nearest to `name`, or else lists them."""
    by_folded = {str(item).casefold(): str(item) for item in known}
    nearest = get_close_matches(str(name).casefold(), by_folded, n=1)
    if nearest:
        return f"Did you mean {by_folded[nearest[0]]!r}?"
    return f"The choices are {listing(by_folded.values())}." if by_folded else "There are none."


def no_column(name: object, known: Iterable[object]) -> str:
    known, parts = list(known), [part.strip() for part in str(name).split(",")]
    if len(parts) > 1 and all(part in known for part in parts):
        return f"There is no column {name!r}. Give {listing(parts)} one by one."
    return f"There is no column {name!r}. {suggest(name, known)}"
