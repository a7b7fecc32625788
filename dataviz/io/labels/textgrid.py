"""Praat's TextGrid. Its long and short forms are the same values with and without comments."""

import itertools
import re

import numpy as np

from dataviz.core.classes import NONE
from dataviz.core.errors import DataError
from dataviz.core.labels import Tier
from dataviz.core.wording import shorten
from dataviz.io.files import File
from dataviz.io.labels.base import LabelFile

# Skips words, [indices] and ! comments; takes a text, a number, or a stray quote.
_TOKEN = re.compile(
    r'(?:[\s=]++|\[[^\]\n]*+\]|![^\n]*+|[^\s"=\d.+-][^\s"=\[]*+)*+("(?:[^"]|"")*+"|[^\s"]++|")?'
)


class _Values:
    """The file's values, to be taken in turn."""

    def __init__(self, file: File) -> None:
        self._path, self._text = file.path, file.text
        self._tokens, self.at = [token for token in _TOKEN.findall(self._text) if token], 0

    def __len__(self) -> int:
        return len(self._tokens) - self.at

    def fail(self, place: int, cause: str) -> DataError:
        if place >= len(self._tokens):
            return DataError(f"{self._path} ends before {cause}. It was cut short: save it again.")
        found = next(itertools.islice(_TOKEN.finditer(self._text), place, None))
        line = self._text.count("\n", 0, found.start(1)) + 1
        return DataError(
            f"{self._path}, line {line} ({shorten(found[1])}): expected {cause}. Save it again in "
            "Praat."
        )

    def take(self, form: str, rows: int = 1) -> list[list]:
        """Return a list for each column of so many rows, where "n" is a number and "t" a text."""
        start, self.at = self.at, self.at + rows * len(form)
        if self.at > len(self._tokens):
            raise self.fail(self.at, "all of the values that it announces")
        places = [range(start + column, self.at, len(form)) for column in range(len(form))]
        return [
            [self._value(i, kind) for i in each] for kind, each in zip(form, places, strict=True)
        ]

    def _value(self, place: int, kind: str) -> float | str:
        token = self._tokens[place]
        if kind == "t":
            if len(token) < 2 or token[0] != '"':
                raise self.fail(place, "a text in quotes")
            return token[1:-1].replace('""', '"')
        try:
            if abs(number := float(token.replace(",", "."))) < 1e12:
                return number
        except ValueError:
            pass
        raise self.fail(place, "a number")

    def count(self) -> int:
        if (number := self.take("n")[0][0]) < 0 or number != int(number):
            raise self.fail(self.at - 1, "a count")
        return int(number)


def read(file: File) -> LabelFile:
    """The long or the short text form.

    An interval with no text is a gap. Repeated tier names are numbered.
    """
    if file.head.startswith(b"ooBinaryFile"):
        raise DataError(f"{file.path} is a binary TextGrid. In Praat, choose Save as text file.")
    values, tiers = _Values(file), []
    if not len(values):
        return LabelFile(file, {"": ()})
    (kind,), (name,) = values.take("tt") if len(values) > 1 else ([""], [""])
    if not kind.startswith("ooTextFile") or name != "TextGrid":
        raise values.fail(0, 'the header "ooTextFile", "TextGrid"')
    values.take("nn")
    for _ in range(values.count() if len(values) or "<absent>" not in file.text else 0):
        (kind,), (name,), _, _ = values.take("ttnn")
        if kind not in ("IntervalTier", "TextTier"):
            raise values.fail(values.at - 4, '"IntervalTier" or "TextTier"')
        count, first = values.count(), values.at
        *times, texts = values.take("nnt" if kind == "IntervalTier" else "nt", count)
        start, end = np.array(times[0]) + 0.0, np.array(times[-1]) + 0.0  # turns -0 into 0
        if (end < start).any():
            raise values.fail(first + 3 * int(np.argmax(end < start)) + 1, "an end after the start")
        keep = np.array([bool(text) or kind == "TextTier" for text in texts], bool)
        blank = dict.fromkeys(filter(str.isspace, texts), NONE)
        tiers.append(
            Tier.of(
                name, start[keep], end[keep], list(itertools.compress(texts, keep)), implied=blank
            )
        )
    if len(values):
        raise values.fail(values.at, "the end of the file, by the counts above")
    return LabelFile(file, {"": tuple(tiers)})
