"""How bad input is refused, and how what was assumed is reported."""

import inspect
import math
import numbers
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dataviz.core.wording import listing


class DataError(ValueError):
    """Bad input. The message gives the file, the place, the cause and the mend."""

    kind = "unreadable"  # the finding that it amounts to, if the file is skipped

    def of_kind(self, kind: str) -> "DataError":
        """Return this error with another kind."""
        self.kind = kind
        return self


class DataWarning(UserWarning):
    """Something was left out or cut, and the call went on."""


@dataclass(frozen=True)
class Note:
    """Something that a reader assumed, skipped or mended.

    Attributes
    ----------
    message : str
        What happened.
    kind : str
        ``"assumed"``, or the kind of finding that it amounts to.
    recording : str
        The recording that it concerns, if any.
    value : float
        Its size, where it has one.
    """

    message: str
    kind: str = "assumed"
    recording: str = ""
    value: float = math.nan

    def __str__(self) -> str:
        return f"{self.recording}: {self.message}" if self.recording else self.message


_quiet = ContextVar("quiet", default=False)


@contextmanager
def quietly() -> Iterator[None]:
    """Hold back this thread's warnings, for an app that shows the same on screen."""
    token = _quiet.set(True)
    try:
        yield
    finally:
        _quiet.reset(token)


def warn(message: str) -> None:
    """Warn at the line of the user's code that called into this package."""
    if _quiet.get():
        return
    package, frame, level = Path(__file__).parents[1], inspect.currentframe(), 1
    while frame and Path(frame.f_code.co_filename).is_relative_to(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, DataWarning, stacklevel=level)


def announce(notes: Iterable[Note]) -> None:
    """Warn once of all notes that are more than an assumption."""
    if faults := [note for note in notes if note.kind != "assumed"]:
        warn(listing(faults, separator="\n"))


def whole(name: str, value: Any, least: float = 1) -> int:
    """Return an argument as an int, or refuse it."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        bound = f" of at least {least}" if math.isfinite(least) else ""
        raise DataError(f"{name} must be a whole number{bound}, not {value!r}.")
    return int(value)


def one_of(name: str, value: Any, choices: Collection[Any]) -> Any:
    """Return an argument that is among its choices, or refuse it."""
    if value not in list(choices):
        raise DataError(f"{name} must be one of {listing(map(repr, choices), 20)}, not {value!r}.")
    return value
