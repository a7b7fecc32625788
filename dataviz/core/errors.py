"""The one type for a problem, and the two ways to raise it: an error or a warning."""

import math
import numbers
import sys
import warnings
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from dataviz.core.wording import listing

SEVERITIES = ("error", "warning", "info")
_PACKAGE = Path(__file__).parents[1]


@dataclass(frozen=True)
class Finding:
    """Something that is wrong with the data, or that a reader assumed.

    Attributes
    ----------
    kind, severity : str
        See docs/findings.md.
    recording : str
        The worst or first recording that has it, if it is not about all.
    message : str
        The evidence, the likely cause and the mend.
    value : float
        Its size, in a unit that depends on the kind.
    frame, dimension, field
        The place, as far as it has one.
    example : str
        A recording that shows it well, if it is about all.
    split : str
        The split that it was found in, if several were checked.
    epoch, batch, row : int or None
        The place in a loader, which `recording` then gives in words.
    """

    kind: str
    severity: str
    recording: str
    message: str
    value: float = math.nan
    frame: int | None = None
    dimension: int | None = None
    field: str | None = None
    example: str = ""
    split: str = ""
    epoch: int | None = None
    batch: int | None = None
    row: int | None = None

    @property
    def text(self) -> str:
        """The message, after the split and the recording that it concerns."""
        return ": ".join(filter(None, (self.split, self.recording, self.message)))

    @property
    def is_problem(self) -> bool:
        """Whether it says that something is wrong, and not just how the data was read."""
        return self.kind not in ("assumed", "other_splits")

    def __str__(self) -> str:
        return f"{self.severity}: {self.kind}: {self.text}" if self.is_problem else self.text

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))


def refused(message: str, recording: str = "", kind: str = "unreadable") -> Finding:
    """Return the finding for something that cannot be used."""
    return Finding(kind, "error", recording, message)


@lru_cache(256)  # thousands of recordings have the same notes
def assumed(message: str) -> Finding:
    """Return the note of something that a reader took for granted."""
    return Finding("assumed", "info", "", message)


class DataError(ValueError):
    """Bad input. The message gives the file, the place, the cause and the mend.

    Attributes
    ----------
    finding : Finding
        What it amounts to if the file is skipped.

    Examples
    --------
    >>> import dataviz as dv
    >>> try:
    ...     dv.FrameGrid(rate=16000, window=400, hop=0)
    ... except dv.DataError as error:
    ...     print(error)
    hop must be a whole number of at least 1, not 0.
    """

    def __init__(self, problem: str | Finding) -> None:
        if isinstance(problem, str):
            problem = refused(problem)
        super().__init__(problem.message)
        self.finding = problem


class DataWarning(UserWarning):
    """Something was left out or cut, and the call went on.

    The ``notes`` of what the call returned say the same.

    Examples
    --------
    Five frames with six labels are cut to five. A filter makes that an error:

    >>> import dataviz as dv
    >>> with warnings.catch_warnings(action="error", category=dv.DataWarning):
    ...     dv.Corpus.from_arrays([[[0.5]] * 5], [[0, 0, 1, 1, 0, 0]])  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    dataviz.core.errors.DataWarning: ...
    """


def warn(notes: Iterable[Finding]) -> None:
    """Warn once of all that is more than an assumption. A public function calls this last.

    Only a user's own call warns. Where the package calls itself, the caller reports the notes.
    """
    caller = Path(sys._getframe(2).f_code.co_filename)
    problems = [note.text for note in notes if note.kind != "assumed"]
    if problems and not caller.is_relative_to(_PACKAGE):
        warnings.warn(listing(problems, separator="\n"), DataWarning, stacklevel=3)


def check_int(name: str, value: Any, least: float = 1) -> int:
    """Return an argument as an int, or refuse it."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        bound = f" of at least {least}" if math.isfinite(least) else ""
        raise DataError(f"{name} must be a whole number{bound}, not {value!r}.")
    return int(value)


def check_bool(name: str, value: Any) -> bool:
    """Return an argument as a bool, or refuse it. The text "False" would otherwise be true."""
    return bool(one_of(name, value, (False, True)))


def one_of(name: str, value: Any, choices: Collection[Any]) -> Any:
    """Return an argument that is among its choices, or refuse it."""
    if value not in list(choices):
        raise DataError(f"{name} must be one of {listing(map(repr, choices), 20)}, not {value!r}.")
    return value
