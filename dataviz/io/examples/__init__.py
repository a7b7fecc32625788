"""Examples: the table from a file's kind to its reader."""

import re
from collections.abc import Callable
from pathlib import Path

from dataviz.core.errors import DataError, assumed, one_of, warn, whole
from dataviz.core.examples import Examples
from dataviz.core.seeding import random_state
from dataviz.core.wording import listing, natural
from dataviz.io.examples import imdb, sequences, text, tfrecord
from dataviz.io.files import PathLike, existing, is_prose, reopener, splits, walk
from dataviz.io.table import first_lines, rows_pass


def _read_table(path: Path) -> dict[str, Examples]:
    numeric = rows_pass(first_lines(path), sequences.is_numbers, at_least=0.5)
    return {"train": sequences.read_files([path])} if numeric else text.read(path)


READERS: dict[str, Callable[[Path], dict[str, Examples]]] = {
    ".pkl": imdb.read_pickle,
    ".pickle": imdb.read_pickle,
    ".npz": imdb.read_npz,
    ".ts": sequences.read_ts,
    **dict.fromkeys(sequences.SUFFIXES, _read_table),
}


def read_examples(
    path: PathLike,
    *,
    split: str | None = None,
    valid: float = 0.0,
    vocabulary_size: int | None = None,
    sample: int | None = None,
    seed: int = 0,
) -> Examples:
    """Read sequences, labelled text or TFRecords. TFRecords stay in their files until needed.

    Parameters
    ----------
    path : path
        A file or folder in one of the formats of docs/formats.md.
    split : str, optional
        Which part to take where there are several, such as ``"test"``. By default the training part.
    valid : float
        Hold out this share of the training part as the split ``"valid"``.
    vocabulary_size : int, optional
        Word ids from this one up become 1, for unknown.
    sample : int, optional
        Take only so many of a folder's TFRecord files, chosen by the seed.
    seed : int
        For `valid` and `sample`.

    Returns
    -------
    examples : Examples
    """
    parts = read_splits(
        existing(path), valid=valid, vocabulary_size=vocabulary_size, sample=sample, seed=seed
    )
    name = next(iter(parts)) if split is None else one_of("split", split, parts)
    if split is None and len(parts) > 1:
        parts[name].notes.append(
            assumed(f"this is the split {name!r}; split= picks one of {listing(parts)}")
        )
    warn(parts[name].notes)
    return parts[name]


def read_splits(
    path: Path,
    *,
    valid: float = 0.0,
    vocabulary_size: int | None = None,
    sample: int | None = None,
    seed: int = 0,
) -> dict[str, Examples]:
    """Read all splits under a path, the training part first."""
    if folders := splits(path):
        parts = {
            name: next(iter(_read(folder, sample, seed).values()))
            for name, folder in folders.items()
        }
    else:
        parts = _read(path, sample, seed)
    first = next(iter(parts))
    if valid:
        if "valid" in parts:
            raise DataError(f"{path} has a split 'valid' already. Leave out valid=.")
        train, held = parts.pop(first).split(valid, seed)
        parts = {first: train, "valid": held, **parts}
    train = parts[first]
    if vocabulary_size is not None:
        if train.vocabulary_size is None:
            raise DataError(f"{path} holds no word ids, so vocabulary_size does not apply.")
        size = whole("vocabulary_size", vocabulary_size, 2)
        train.vocabulary_size = min(size, len(train.vocabulary)) if train.vocabulary else size
    options = {"valid": valid, "vocabulary_size": vocabulary_size, "sample": sample, "seed": seed}
    for name, part in parts.items():
        if train.vocabulary and part.vocabulary and part is not train:
            part = parts[name] = part.with_words_of(train)
        part.vocabulary_size = train.vocabulary_size
        part.notes = list(part.notes)
        part.origin = {"path": path, "split": name if len(parts) > 1 else None, **options}
    _share_classes(parts)
    for name, part in parts.items():
        part.kin = tuple(parts.values())
        part.reopen = (
            None if part.in_files else reopener(read_examples, path, split=name, **options)
        )
    return parts


def _share_classes(parts: dict[str, Examples]) -> None:
    """Number the classes of all splits alike."""
    classes = tuple(dict.fromkeys(name for part in parts.values() for name in part.classes))
    for name, part in parts.items():
        if part.classes and part.classes != classes:
            parts[name] = part.with_classes(classes)


def _read(path: Path, sample: int | None, seed: int) -> dict[str, Examples]:
    files = sorted(
        (p for p in walk(path) if p == path or not is_prose(p)), key=lambda p: natural(str(p))
    )
    if records := [p for p in files if p.suffix.lower() not in READERS and tfrecord.is_tfrecord(p)]:
        chosen = records
        if sample is not None:
            chosen = [
                records[i]
                for i in sorted(
                    random_state(seed).permutation(len(records))[: whole("sample", sample)]
                )
            ]
        examples = tfrecord.read(chosen)
        if len(chosen) < len(records):
            examples.notes.append(
                assumed(f"a sample of {len(chosen)} of {len(records)} files (seed {seed})")
            )
        if others := [p.name for p in sorted(set(files) - set(records))]:
            examples.notes.append(assumed(f"not TFRecords, so not read: {listing(others, 3)}"))
        return {"train": examples}
    if sample is not None:
        raise DataError(f"{path} holds no TFRecord files to take a sample of.")
    files = [p for p in files if p.suffix.lower() in READERS]
    if len(files) == 1:
        return READERS[files[0].suffix.lower()](files[0])
    if files and sum(map(len, sequences.series(files).values())) == len(files):
        return {"train": sequences.read_files(files)}
    named = {
        m[1].lower(): p for p in files if (m := re.search("(train|valid|dev|test)$", p.stem, re.I))
    }
    if len(named) == len(files) and "train" in named:
        order = sorted(named, key=["train", "valid", "dev", "test"].index)
        return {name: READERS[named[name].suffix.lower()](named[name])["train"] for name in order}
    found = f"several data sets ({listing(p.name for p in files)}). Name one" if files else ""
    raise DataError(
        f"{path} holds {found or 'no examples in a known format. See docs/formats.md'}."
    )
