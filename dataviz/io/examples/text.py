"""Labelled text: a sentence and its label on each line."""

import re
import unicodedata
from pathlib import Path

import numpy as np

from dataviz.core.column import Column
from dataviz.core.errors import DataError, Note
from dataviz.core.examples import Examples
from dataviz.io.files import read_text
from dataviz.io.table import Row, Table, is_number, read_table

_ROW = "a sentence, a tab and its label"
_TEXTS = {"text", "sentence", "review", "message", "tweet", "comment", "content", "utterance"}
_LABELS = {"label", "labels", "class", "sentiment", "target", "category", "score", "polarity", "y"}


def _is_header(row: Row) -> bool:
    names = {cell.casefold() for cell in row}
    return (
        len(row) < 30
        and not names.isdisjoint(_TEXTS)
        and not names.isdisjoint(_LABELS)
        and max(map(len, row)) < 30
    )


def _fits(row: Row) -> bool:
    return len(row) >= 2 and not all(map(is_number, row))


def _table(path: Path) -> Table:
    """Split a file at tabs if most lines have one, since sentences hold every other separator."""
    text = read_text(path)
    separators = (
        "\t"
        if 2 * len(re.findall(r"\S *\t *\S", text)) > len(re.findall(r"(?m)^.*\w", text))
        else ";,|"
    )
    return read_table(
        path, _fits, _ROW, is_header=_is_header, comment="\0", text=text, separators=separators
    )


def _words(texts: list[str]) -> list[list[str]]:
    """Split at all but letters, their marks, digits and inner apostrophes, in any script."""
    texts = [unicodedata.normalize("NFC", text.casefold()).replace("’", "'") for text in texts]
    others = {
        ord(c): " "
        for c in set().union(*texts)
        if unicodedata.category(c)[0] not in "LMN" and c != "'"
    }
    return [
        [word for part in text.translate(others).split() if (word := part.strip("'"))]
        for text in texts
    ]


def read(path: Path) -> dict[str, Examples]:
    """Read the sentences as ids of lower-case words, ranked by frequency."""
    table = _table(path)
    if table.header:
        names = [cell.casefold() for cell in table.header]
        text, label = (
            next(i for i, n in enumerate(names) if n in known) for known in (_TEXTS, _LABELS)
        )
        table.require(
            [len(row) <= len(names) for row in table.rows], "it has more cells than the header."
        )
        texts, labels = table.column(text), table.column(label)
    elif table.titled:
        raise DataError(
            f"{path}: the text above line {table.lines[0]} has no label. If it is a title, delete "
            "it or add the header text, label."
        )
    else:
        table.require([len(row) >= 2 for row in table.rows], f"expected {_ROW}.")
        firsts, lasts = table.column(0), [row[-1] for row in table.rows]
        label_first = len(set(firsts)) < len(set(lasts)) or all(map(is_number, firsts))
        label_first &= sum(map(len, firsts)) < sum(map(len, lasts))
        labels = firsts if label_first else lasts
        texts = [" ".join(row[1:] if label_first else row[:-1]) for row in table.rows]
    table.require([bool(label) for label in labels], "the label is missing.")
    table.require_rows()
    if table.separator != "\t" and not table.header:  # any prose splits at commas
        short = [len(label) <= 30 and len(label.split()) <= 3 for label in labels]
        table.require(short, f"expected {_ROW}, or a header such as text,label.")

    ids = {"<pad>": 0, "<unk>": 1}
    sentences = [[ids.setdefault(w, len(ids)) for w in words] for words in _words(texts)]
    flat = np.array([number for sentence in sentences for number in sentence], np.int32)
    inputs = Column.ragged(flat, list(map(len, sentences)))
    if all(re.fullmatch(r"\d{1,4}(\.0+)?", label) for label in labels):  # numbers keep their value
        labels = [str(int(float(label))) for label in labels]
        classes = [str(number) for number in range(max(map(int, labels)) + 1)]
    else:
        classes = None
    examples = Examples(
        {"inputs": inputs, "targets": labels}, classes=classes, vocabulary=list(ids)
    )
    examples.located(str(path), table.lines).notes.append(
        Note("words are lower-cased, without punctuation")
    )
    return {"train": examples.with_words_of(examples)}
