"""Labelled text: a sentence and its label in each row."""

import re
import unicodedata
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import count

import numpy as np

from dataviz.core.classes import IGNORED, whole_number
from dataviz.core.column import Column
from dataviz.core.errors import DataError, Finding, assumed
from dataviz.core.examples import Examples, class_order
from dataviz.core.wording import counted
from dataviz.io.files import File, only_one
from dataviz.io.schema import Schema, which_column
from dataviz.io.table import Table, is_number

SCHEMA = Schema(
    "a sentence, a tab and its label",
    lambda row: len(row) >= 2 and not all(map(is_number, row)),
    {
        "text": (
            "text",
            "[a-z]{0,12}(text|sentence|review|message|tweet|comment|content|utterance|phrase|question)",
        ),
        "label": (
            "[a-z]{0,12}labels?",
            "[a-z]{0,12}(class|sentiment|target|category|emotion|intent|polarity)",
            "score|y",
        ),
    },
    (("text",), ("label",)),
    separators=("\t", ";", ",", "|"),
    comment="",
)
_OUTER_APOSTROPHES = re.compile("'(?:(?<= ')'*|'*+(?= ))")
_MISSING = ("nan", "<na>", "n/a", "#n/a", "null", "")


def read(files: list[File]) -> dict[str, Examples]:
    """A sentence and a label, in either order, or columns named like `text` and `label`.

    Words are lower-cased and lose their punctuation. A label that is blank or NaN is ignored.
    """
    file = only_one(files)
    table = SCHEMA.read(file)
    if not len(table):
        raise DataError(f"{file.path} has no rows of data.")
    if table.header or file.columns:
        at = SCHEMA.columns(table)
        cause = "it has more cells than the header."
        table.require(table.widths <= len(table.header or table.cells[0]), cause)
        texts, place = table.column(at["text"]).tolist(), at.get("label")
        name = table.header[place] if table.header and place is not None else ""
        if name.casefold().startswith("pred") and not file.columns:
            raise which_column(table, "label")
        labels = None if place is None else table.column(place).tolist()
    else:
        texts, labels = _by_place(table)
    if not table.header and labels is not None and _starts_with_names(texts, labels):
        if not file.columns:
            raise table.fail(0, f"this looks like a header. {_ASK}")
        note = f"line {table.lines[0]} of {file.path.name} is taken as a header"
        file.notes.append(assumed(note))
        table, texts, labels = table.where(slice(1, None)), texts[1:], labels[1:]

    inputs, words = _tokenized(texts)
    columns, classes = {"inputs": inputs}, tuple[str, ...]()
    if labels is not None:
        targets, classes = _targets(table, labels)
        columns["targets"] = Column(targets)
    examples = Examples(columns, classes=classes, vocabulary=["<pad>", "<unk>", *words])
    examples.fits_classes = bool(classes)
    examples.notes.append(assumed("words are lower-cased, without punctuation"))
    return {"train": examples.located(str(file.path), table.lines).fitted()}


_ASK = "Name the columns with columns={'text': ..., 'label': ...}, or in a header text,label."


def _by_place(table: Table) -> tuple[list[str], list[str]]:
    """Return the texts and labels of two columns. Further cells are pieces of a sentence."""
    if 2 * np.count_nonzero(table.widths > 2) > len(table):
        raise which_column(table, "label")
    lines = table.file.text.split("\n", table.lines[0] - 1)[:-1]
    if any(line.strip(" \t,;") for line in lines):
        cause = "the text above it has no label. Delete that, or add a header text,label."
        raise table.fail(0, cause)
    table.require(table.widths >= 2, f"expected {SCHEMA.row}.")
    firsts = table.column(0).tolist()
    lasts = table.cells[np.arange(len(table)), table.widths - 1].tolist()
    repeats = len(set(firsts)) < len(set(lasts)) or all(map(is_number, firsts))
    label_first = repeats and sum(map(len, firsts)) < sum(map(len, lasts))
    texts, labels = (lasts, firsts) if label_first else (firsts, lasts)
    for row in np.flatnonzero(table.widths > 2).tolist():
        texts[row] = " ".join(table.row(row)[1:] if label_first else table.row(row)[:-1])
    if table.separator != "\t":  # any prose splits at commas
        table.require([len(label.split()) <= 3 for label in labels], f"this is no label. {_ASK}")
    unique = len(set(labels)) == len(labels) and not any("." in x and is_number(x) for x in labels)
    if unique and (len(labels) > 10 or (len(labels) > 2 and table.counts_rows(0))):
        raise table.fail(0, f"no two rows share a label, so these may be ids. {_ASK}")
    return texts, labels


def _starts_with_names(texts: list[str], labels: list[str]) -> bool:
    """Whether the first row has a short text, and a label that is unlike all others."""
    first, counts = labels[0], Counter(labels)
    if len(labels) < 3 or is_number(first) or first.casefold() in (*_MISSING, "na"):
        return False
    short = len(texts[0].split()) <= (3 if len(labels) > 20 else 1)
    return all(map(is_number, labels[1:])) or (short and counts[first] == 1 < max(counts.values()))


def _targets(table: Table, labels: list[str]) -> tuple[np.ndarray, tuple[str, ...]]:
    """Return class numbers and names or, if some labels are fractions, their values."""
    present = {label for label in set(labels) if label.casefold() not in _MISSING}
    numeric = set(filter(is_number, present))
    if numeric and {label.casefold() for label in present - numeric} <= {"na", "none", "?"}:
        present = numeric - {str(IGNORED)}
    if missing := sum(label not in present for label in labels):
        message = f"{table.file.path}: {counted(missing, 'row')} with no label, which is ignored."
        table.file.notes.append(Finding("unlabelled", "warning", "", message, missing))
    wholes = {label: whole_number(label) for label in present}
    if all(map(is_number, present)) and any(re.search(r"[.,]\d*[1-9]|[eE]", x) for x in present):
        column = replace(table, cells=np.array(labels, object)[:, None])
        return column.numbers(0, "a label among fractions"), ()
    names = {label: unicodedata.normalize("NFC", label) for label in present}
    if None not in wholes.values():
        names = {label: str(number) for label, number in wholes.items()}
    classes = class_order(names.values())
    if None not in wholes.values() and classes and int(classes[0]) >= 0:  # they keep their value
        classes = tuple(map(str, range(int(classes[-1]) + 1)))
    numbers = {name: number for number, name in enumerate(classes)}
    return np.array([numbers[names[x]] if x in present else IGNORED for x in labels]), classes


def _tokenized(texts: list[str]) -> tuple[Column, list[str]]:
    """Return the ids of the texts' words, from 2, and the words.

    A word is made of letters, their marks, digits and inner apostrophes, in any script.
    """
    text = " \0 ".join(["", *texts, ""])  # no file holds this mark
    text = unicodedata.normalize("NFC", text.casefold()).replace("’", "'")
    signs = (c for c in set(text) - {"'", "\0"} if unicodedata.category(c)[0] not in "LMN")
    text = _OUTER_APOSTROPHES.sub("", text.translate({ord(c): " " for c in signs}))
    ids = defaultdict[str, int](count(1).__next__)
    tokens = np.fromiter(map(ids.__getitem__, text.split()), np.int32)
    lengths = np.diff(np.flatnonzero(tokens == 1)) - 1
    return Column.ragged(tokens[tokens > 1], lengths), list(ids)[1:]
