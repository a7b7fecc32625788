"""Praat's TextGrid. Its long and short forms are the same values with and without comments."""

import itertools
import re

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
        self._tokens, self._at = [token for token in _TOKEN.findall(self._text) if token], 0

    def __len__(self) -> int:
        return len(self._tokens) - self._at

    def fail(self, cause: str, back: int = 1) -> DataError:
        """Return the error for the value that was taken last, or so many back."""
        found = next(itertools.islice(_TOKEN.finditer(self._text), self._at - back, None))
        line = self._text.count("\n", 0, found.start(1)) + 1
        where = f"{self._path}, line {line} ({shorten(found[1])})"
        return DataError(f"{where}: expected {cause}. Save it again in Praat.")

    def take(self) -> str:
        if self._at == len(self._tokens):
            raise DataError(
                f"{self._path} ends before all of the values that it announces. It was cut short: "
                "save it again."
            )
        self._at += 1
        return self._tokens[self._at - 1]

    def text(self) -> str:
        token = self.take()
        if len(token) < 2 or token[0] != '"':
            raise self.fail("a text in quotes")
        return token[1:-1].replace('""', '"')

    def number(self) -> float:
        token = self.take()
        try:
            if abs(number := float(token.replace(",", "."))) < 1e12:
                return number + 0.0  # turns -0 into 0
        except ValueError:
            pass
        raise self.fail("a number")

    def count(self) -> int:
        if (number := self.number()) < 0 or number != int(number):
            raise self.fail("a count")
        return int(number)


def read(file: File) -> LabelFile:
    """The long or the short text form.

    An interval with no text is a gap. Repeated tier names are numbered.
    """
    if file.head.startswith(b"ooBinaryFile"):
        raise DataError(f"{file.path} is a binary TextGrid. In Praat, choose Save as text file.")
    values = _Values(file)
    if not len(values):
        return LabelFile(file, {"": ()})
    if not values.take().startswith('"ooTextFile') or values.take() != '"TextGrid"':
        raise values.fail('the header "ooTextFile", "TextGrid"')
    _start, _end = values.number(), values.number()
    count = values.count() if len(values) or "<absent>" not in file.text else 0
    tiers = tuple(_tier(values) for _ in range(count))
    if len(values):
        raise values.fail("the end of the file, by the counts above", back=0)
    return LabelFile(file, {"": tiers})


def _tier(values: _Values) -> Tier:
    kind = values.text()
    if kind not in ("IntervalTier", "TextTier"):
        raise values.fail('"IntervalTier" or "TextTier"')
    name, _start, _end = values.text(), values.number(), values.number()
    rows = []
    for _ in range(values.count()):
        start = values.number()
        end = values.number() if kind == "IntervalTier" else start
        if end < start:
            raise values.fail("an end after the start")
        if (text := values.text()) or kind == "TextTier":
            rows.append((start, end, text))
    starts, ends, texts = zip(*rows, strict=True) if rows else ((), (), ())
    blank = dict.fromkeys(filter(str.isspace, texts), NONE)
    return Tier.of(name, starts, ends, texts, implied=blank)
