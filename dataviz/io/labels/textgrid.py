"""Praat's TextGrid. Its long and short forms are the same values with and without comments."""

import re
from collections.abc import Callable
from itertools import compress, islice

import numpy as np

from dataviz.core.classes import NONE
from dataviz.core.errors import DataError
from dataviz.core.labels import Tier
from dataviz.core.wording import shorten
from dataviz.io.files import File
from dataviz.io.labels.base import LabelFile

# Skips words, [indices] and ! comments; takes a text, or else what starts like a number or a text.
_TOKEN = re.compile(
    r'[^"\[!0-9.+-]*+(?:(?:\[[^\]\n]*+\]|![^\n]*+)[^"\[!0-9.+-]*+)*+((?:"[^"]*+")++|\S++)?'
)


def _text(token: str) -> str:
    if token[0] != '"' or token.count('"') % 2:
        raise ValueError
    return token[1:-1].replace('""', '"')


def _time(token: str) -> float:
    if not abs(time := float(token.replace(",", "."))) < 1e12:
        raise ValueError
    return time + 0.0  # turns -0 into 0


def read(file: File) -> LabelFile:
    """The long or the short text form.

    An interval with no text is a gap. Repeated tier names are numbered.
    """
    if file.head.startswith(b"ooBinaryFile"):
        raise DataError(f"{file} is a binary TextGrid. In Praat, choose Save as text file.")
    tokens = list(filter(None, _TOKEN.findall(file.text)))
    if not tokens:
        return LabelFile(file, {"": ()})
    if not tokens[0].startswith('"ooTextFile') or tokens[1:2] != ['"TextGrid"']:
        raise _expected(file, 0, 'the header "ooTextFile", "TextGrid"')

    def values[T](
        convert: Callable[[str], T], start: int, count: int = 1, step: int = 1
    ) -> list[T]:
        if start + (count - 1) * step >= len(tokens):
            raise DataError(f"{file} has fewer values than it announces. It was cut short.")
        found = list[T]()
        try:
            found.extend(map(convert, tokens[start : start + count * step : step]))
        except ValueError:
            what = "a text in quotes" if convert is _text else "a number"
            raise _expected(file, start + len(found) * step, what) from None
        return found

    tiers, at = [], 5  # after the header, the start, the end and the count of tiers
    for _ in range(0 if len(tokens) == 4 and "<absent>" in file.text else values(int, 4)[0]):
        kind, name = values(_text, at, 2)
        count = values(int, at + 4)[0]
        if kind not in ("IntervalTier", "TextTier") or count < 0:
            raise _expected(file, at, '"IntervalTier" or "TextTier", and its size')
        step = 3 if kind == "IntervalTier" else 2  # a point's one time is its start and its end
        start = np.array(values(_time, at + 5, count, step))
        end = np.array(values(_time, at + 3 + step, count, step))
        texts = values(_text, at + 4 + step, count, step)
        if (end < start).any():
            place = at + 6 + 3 * int(np.argmax(end < start))
            raise _expected(file, place, "an end after the start")
        keep = np.array(texts, object).astype(bool) | (kind == "TextTier")
        blank = dict.fromkeys(filter(str.isspace, texts), NONE)
        tiers.append(Tier.of(name, start[keep], end[keep], [*compress(texts, keep)], implied=blank))
        at += 5 + count * step
    if at < len(tokens):
        raise _expected(file, at, "the end of the file, by the counts above")
    return LabelFile(file, {"": tuple(tiers)})


def _expected(file: File, place: int, what: str) -> DataError:
    token = next(islice(_TOKEN.finditer(file.text), place, None))
    line = file.text.count("\n", 0, token.start(1)) + 1
    where = f"{file}, line {line} ({shorten(token[1])})"
    return DataError(f"{where}: expected {what}. Save it again in Praat.")
