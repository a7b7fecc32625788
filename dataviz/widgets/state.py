"""The settings of an app, each declared with the check that a value has to pass."""

import math
import numbers
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from traitlets import HasTraits, TraitType

from dataviz.analysis.scores import GivenScores
from dataviz.core.context import Context
from dataviz.core.errors import DataError, check_bool, check_int, one_of
from dataviz.core.extraction import Extractor
from dataviz.core.grid import Span
from dataviz.core.normalizer import Normalizer
from dataviz.features import KINDS
from dataviz.io.single import read_normalizer
from dataviz.plot.style import COLOURMAPS
from dataviz.plot.timeline import checked_span

ROWS = {"context": "context rows", "chunks": "chunks", "recordings": "whole recordings"}


class Screen(NamedTuple):
    """What the browser reports of the room for a picture."""

    width: int = 900
    density: float = 1.0
    dark: bool = False


class Comparison(NamedTuple):
    """A sweep that the user asked for: of these contexts, or else of the usual grids."""

    contexts: tuple[Context, ...] | None
    snr: float | None


class Setting[T](TraitType[T, object]):
    """A trait that holds what ``check(name, value)`` returns. It takes None if that is its default."""

    def __init__(self, default: T, check: Callable[[str, Any], T] = lambda _, value: value) -> None:
        super().__init__(default, allow_none=default is None)
        self._check = check

    def validate(self, group: HasTraits, value: object) -> T:
        """Return the value to hold, or refuse it."""
        return self._check(str(self.name), value)


def _number(name: str, value: Any) -> float:
    if not isinstance(value, numbers.Real) or not math.isfinite(value):
        raise DataError(f"{name} must be a number, not {value!r}.")
    return float(value)


def _share_or_pattern(name: str, value: Any) -> float | str:
    return value if isinstance(value, str) else _number(name, value)


def _extractor(name: str, value: Any) -> Extractor:
    return value if callable(value) else KINDS[one_of(name, value, KINDS)]


def _normalizer(_: str, value: Any) -> Normalizer:
    return value if isinstance(value, Normalizer) else read_normalizer(value)


def _selection(_: str, value: Any) -> Span:
    is_point = isinstance(value, tuple) and len(value) == 2 and value[0] == value[1]
    return value if is_point else checked_span(value)


_count = partial(check_int, least=0)


class Reading(HasTraits):
    """How the data that was opened is shaped. The data's own methods check these."""

    valid = Setting[float | str | None](None, _number)
    features: Any = None  # only a corpus can have others than it came with


class RatingsReading(Reading):
    """Ratings may have a second part held out."""

    test = Setting[float | None](None, _number)


class SpeechReading(Reading):
    """None stands for what the corpus was read with."""

    valid = Setting[float | str | None](None, _share_or_pattern)
    features = Setting[Extractor | None](None, _extractor)
    rows = Setting("context", partial(one_of, choices=ROWS))
    tier = Setting[str | None](None, lambda _, value: str(value))


class Batching(HasTraits):
    """What goes to the batcher beside its own options, which it declares and checks itself."""

    normalizer = Setting[Normalizer | None](None, _normalizer)  # the one that the user gave
    normalization = Setting[str | None](None)  # None for the first that is on offer
    epoch = Setting(0, _count)


class View(HasTraits):
    """What is on screen. None lets the data decide."""

    split = Setting[str | None](None)
    tab = Setting("")
    screen = Setting(Screen(), lambda _, value: Screen(*value))
    show_code = Setting(False, check_bool)
    index = Setting(0, partial(check_int, least=-math.inf))
    row = Setting(0, _count)
    augmented = Setting(True, check_bool)
    field = Setting[str | None](None)
    dim = Setting[int | None](None, _count)
    log_density = Setting(False, check_bool)
    overlay = Setting("classes", partial(one_of, choices=("classes", "splits")))


class SpeechView(View):
    """What is on screen of a recording."""

    recording = Setting[str | None](None)
    span = Setting[Span | None](None, lambda _, value: checked_span(value))
    selection = Setting[Span | None](None, _selection)
    lane = Setting[str | None](None)  # the tier that the keys step through
    frame = Setting[int | None](None, _count)  # the centre that the taps are drawn about
    normalized = Setting(False, check_bool)
    colours = Setting("", partial(one_of, choices=("", *COLOURMAPS)))
    shade = Setting(False, check_bool)
    show_table = Setting(False, check_bool)
    scores = Setting[GivenScores | None](None)
    threshold = Setting[float | None](None, _number)
    pinned = Setting[Extractor | None](None, _extractor)
    comparison = Setting[Comparison | None](None)
