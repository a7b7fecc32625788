"""What kind of data a path holds."""

import inspect
from pathlib import Path
from typing import Any

from dataviz.core.errors import DataError
from dataviz.core.wording import listing
from dataviz.io import audio, labels, matrices, ratings
from dataviz.io.corpus import read_corpus
from dataviz.io.examples import imdb, read_examples, read_splits, sequences, tfrecord
from dataviz.io.files import is_prose, walk
from dataviz.io.labels import events
from dataviz.io.splits import read_scanned, split_readers
from dataviz.io.table import first_lines, rows_pass


def kind_of(path: Path) -> str:
    """Return "corpus", "examples" or "ratings". Whatever is unclear is left to the corpus reader."""
    if path.is_file():
        return _of_file(path)
    files = [file for file in walk(path, until=audio.SUFFIXES) if not is_prose(file)]
    if any(file.suffix.lower() in audio.SUFFIXES for file in files[-1:]):
        return "corpus"
    if ratings.main_file(path, named_only=True):
        return "ratings"
    if any(
        file.suffix.lower() in matrices.READERS.keys() - {".npz"}
        or file.suffix.lower() in labels.READERS.keys() - {*labels.AMBIGUOUS}
        for file in files
    ):
        return "corpus"
    if len(files) > 1 and any(len(group) > 1 for group in sequences.series(files).values()):
        return "examples" if _of_file(files[0]) != "corpus" else "corpus"
    return next((kind for file in files[:20] if (kind := _of_file(file)) != "corpus"), "corpus")


def _of_file(path: Path) -> str:
    suffix = path.suffix.lower()
    if suffix == ".npz":
        if path.name.lower() == "rating.npz" or path.stem.endswith("_mask"):
            return "ratings"
        return "examples" if imdb.holds_examples(path) else "corpus"
    if suffix in (".pkl", ".pickle", ".ts"):
        return "examples"
    if suffix in sequences.SUFFIXES:
        return _of_table(path)
    if suffix in ratings.SUFFIXES:
        return "ratings"
    known = suffix in audio.SUFFIXES or suffix in matrices.READERS or suffix in labels.READERS
    return "examples" if not known and tfrecord.is_tfrecord(path) else "corpus"


def _of_table(path: Path) -> str:
    lines = first_lines(path)
    if rows_pass(lines, ratings.is_header) or "rating" in path.name.lower():
        return "ratings"
    if rows_pass(lines, events.is_header) or not path.stat().st_size:
        return "corpus"
    if any(
        p.stem == path.stem and p.suffix.lower() in audio.SUFFIXES for p in path.parent.iterdir()
    ):
        return "corpus"
    if any(
        path in group.values() and len(group) > 1
        for group in sequences.series([*path.parent.iterdir()]).values()
    ):
        return "examples" if rows_pass(lines, sequences.is_numbers, at_least=0.5) else "corpus"
    if rows_pass(lines, lambda row: len(row) == 2 and " " in max(row, key=len), at_least=0.5):
        return "examples"
    if rows_pass(lines, _is_rating, at_least=0.5):
        return "ratings"
    if rows_pass(lines, lambda row: len(row) > 3 and sequences.is_numbers(row), at_least=0.5):
        return "examples"
    return "corpus" if rows_pass(lines, events.fits, at_least=0.5) else "examples"


def _is_rating(row: list[str]) -> bool:
    return (
        ratings.fits(row) and len(row) <= 4 and not any(mark in row[0] + row[1] for mark in "., ")
    )


def read_any(path: Path, **options: Any) -> Any:
    """Read a path with the reader of its kind, passing on the options that the reader knows."""
    kind = kind_of(path)
    reader: Any = {
        "corpus": read_corpus,
        "examples": read_examples,
        "ratings": ratings.read_ratings,
    }[kind]
    given = {name: value for name, value in options.items() if value is not None}
    if strays := given.keys() - inspect.signature(reader).parameters.keys() - {"errors"}:
        raise DataError(f"{path} holds {kind}, to which {listing(strays)} does not apply.")
    return reader(
        path, **{k: v for k, v in given.items() if k != "errors" or reader is read_corpus}
    )


def read_splits_of(path: Path, labels: str | None) -> dict[str, Any]:
    """Read each split under a path, leaving out bad recordings."""
    if (kind := kind_of(path)) == "corpus":
        readers, failures = split_readers(path, labels=labels, errors="skip"), list[DataError]()
        found = read_scanned(
            {name: (reader, reader.scan()) for name, reader in readers.items()}, None, failures
        )
        if failures:
            raise failures[0]
        return found
    return (
        read_splits(path)
        if kind == "examples" and labels is None
        else {"": read_any(path, labels=labels)}
    )
