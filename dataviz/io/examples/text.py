"""Labelled text: a sentence and its label on each line."""

import re
import unicodedata
from pathlib import Path

import numpy as np

from dataviz.core.column import Column
from dataviz.core.errors import DataError, assumed
from dataviz.core.examples import Examples
from dataviz.io.files import read_text
from dataviz.io.table import Row, Table, is_number, read_table

_ROW = "a sentence, a tab and its label"
_TEXTS = "text sentence review message tweet comment content utterance phrase".split()
_LABELS = "label labels class sentiment target category emotion intent polarity score y".split()


def _columns(header: Row) -> list[int]:
    """Return the places of the text and the label, as far as they are named."""
    names = [re.split(r"[\W_]+", cell.casefold())[-1] for cell in header]
    found = ([names.index(name) for name in known if name in names] for known in (_TEXTS, _LABELS))
    return [places[0] for places in found if places]


def _is_header(row: Row) -> bool:
    return len(_columns(row)) == 2 and all(len(cell.split()) <= 2 for cell in row)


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
        names, (text, label) = table.header, _columns(table.header)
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
        if (
            2 * sum(len(row) > 2 for row in table.rows) > len(table.rows)
            and table.separator == "\t"
        ):
            raise DataError(
                f"{path} has more than two columns. Add a header that names text and label."
            )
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

    if len(labels) > 5 and not is_number(labels[0]) and all(map(is_number, labels[1:])):
        raise table.fail(0, "this looks like a header. Name its columns text and label.")

    ids = {"<pad>": 0, "<unk>": 1}
    sentences = [[ids.setdefault(w, len(ids)) for w in words] for words in _words(texts)]
    flat = np.array([number for sentence in sentences for number in sentence], np.int32)
    inputs = Column.ragged(flat, list(map(len, sentences)))
    if all(re.fullmatch(r"\d{1,4}(\.0+)?", label) for label in labels):  # numbers keep their value
        labels = [str(int(float(label))) for label in labels]
        classes = [str(number) for number in range(max(map(int, labels)) + 1)]
    else:
        classes = None
        if all(map(is_number, labels)) and any(
            re.search(r"[.,]\d*[1-9]", label) for label in labels
        ):
            labels = [float(label.replace(",", ".")) for label in labels]  # type: ignore[misc]
    examples = Examples(
        {"inputs": inputs, "targets": labels}, classes=classes, vocabulary=list(ids)
    )
    examples.located(str(path), table.lines).notes.append(
        assumed("words are lower-cased, without punctuation")
    )
    return {"train": examples.with_words_of(examples)}
