"""Opening examples and ratings, with their splits."""

import copy
import re
from collections import Counter
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

from dataviz.core.errors import DataError, Finding, assumed, check_int, one_of, refused, warn
from dataviz.core.examples import Examples
from dataviz.core.ratings import Ratings
from dataviz.core.seeding import random_state
from dataviz.core.wording import natural
from dataviz.io import formats, inventory, ratings
from dataviz.io.examples import tfrecord
from dataviz.io.files import UNKNOWN, Columns, File, Format, PathLike, Unrecognized, existing, walk
from dataviz.io.splits import Options, Splits, kind_of_split, ordered, split_names


def read_examples(
    path: PathLike,
    *,
    split: str | None = None,
    like: Examples | None = None,
    valid: float = 0.0,
    vocabulary_size: int | None = None,
    sample: int | None = None,
    seed: int = 0,
    columns: Columns | None = None,
    encoding: str | None = None,
    errors: str = "raise",
) -> Examples:
    """Read sequences, labelled text or TFRecords. TFRecords stay in their files until needed.

    Parameters
    ----------
    path : path
        A file or folder in one of the formats of docs/formats.md.
    split : str, optional
        Which split to take where there are several; by default the training one. Any other gets
        its vocabulary and classes. ``"all"`` joins them.
    like : Examples, optional
        A training part that was read apart, whose vocabulary and classes are used.
    valid : float
        Hold out this share of the training part as the split ``"valid"``.
    vocabulary_size : int, optional
        Word ids from this one up become unknown.
    sample : int, optional
        Take only so many of a folder's TFRecord files, chosen by the seed.
    seed : int
        For `valid` and `sample`.
    columns : dict, optional
        The name, or number from 0, of a table's column for "text" and for "label".
    encoding, errors
        As for `read_corpus`. To find the damaged TFRecord files, ``"skip"`` passes over all once.

    Returns
    -------
    examples : Examples

    Examples
    --------
    >>> import dataviz as dv
    >>> len(dv.read_examples(dv.demo.path("reviews.txt"), valid=0.1, split="valid"))
    40
    """
    examples = example_splits(dict(locals())).pick(split, like)
    warn(note for note in examples.notes if note.is_problem)
    return examples


def example_splits(options: Options) -> Splits[Examples]:
    """Return the splits of examples, given the arguments of `read_examples`."""
    path, valid, seed = options["path"], options["valid"], options["seed"]
    format, files, notes = _data_files("examples", options)
    stamps = {file.path: file.stamp for own in files.values() for file in own}
    if options["sample"] is not None:
        if format.read is not tfrecord.read:
            raise DataError(f"{path} holds no TFRecord files to take a sample of.")
        size = check_int("sample", options["sample"])
        notes.append(assumed(f"a sample of at most {size} files of each split (seed {seed})"))
        for name, own in files.items():
            files[name] = [own[i] for i in sorted(random_state(seed).permutation(len(own))[:size])]

    @cache
    def load(name: str) -> dict[str, Examples]:
        if format.read is tfrecord.read and options["errors"] == "skip":
            files[name] = tfrecord.without_damaged(files[name], notes)
        found = format.read(files[name])
        for examples in found.values():
            examples.notes += [note for file in files[name] for note in file.notes]
        return found

    def part(name: str, inner: str = "train") -> Examples:
        return load(name)[inner]

    parts: dict[str, Callable[[], Examples]] = {name: partial(part, name) for name in files}
    if list(files) == [""] and len(load("")) > 1:
        parts = {inner: partial(part, "", inner) for inner in load("")}
    if valid:
        if "valid" in map(kind_of_split, parts):
            raise DataError(f"{path} has a split for validation already. Leave out valid=.")
        training = [parts.pop(name) for name in list(parts) if kind_of_split(name) != "test"]
        train, held = Examples.join([each() for each in training]).split(valid, seed)
        parts |= {"train": lambda: train, "valid": lambda: held}

    def read(names: list[str], like: Examples | None) -> Examples:
        examples = copy.copy(Examples.join([parts[name]() for name in names if name in parts]))
        examples.notes = examples.notes + notes
        if like is not None:
            return examples.numbered_like(like)
        if options["vocabulary_size"] is not None:
            examples.limit_vocabulary(options["vocabulary_size"])
        return examples

    return Splits(read_examples, options, stamps, list(parts), read)


def read_ratings(
    path: PathLike,
    *,
    split: str | None = None,
    like: Ratings | None = None,
    valid: float = 0.0,
    test: float = 0.0,
    seed: int = 0,
    columns: Columns | None = None,
    encoding: str | None = None,
    errors: str = "raise",
) -> Ratings:
    """Read a table of user, item and rating, a Matrix Market file, or a folder of .npz matrices.

    Parameters
    ----------
    path : path
        A file or folder in one of the formats of docs/formats.md.
    split : str, optional
        Which split to take where the path has several; by default the training one. Any other
        gets its users and items. ``"all"`` joins them.
    like : Ratings, optional
        A training part that was read apart, whose users and items are used.
    valid, test : float
        Shares of the training ratings to hold out.
    seed : int
        For `valid` and `test`.
    columns : dict, optional
        The name, or number from 0, of a table's column for "user", "item" and "rating".
    encoding, errors
        As for `read_corpus`.

    Returns
    -------
    Ratings

    Examples
    --------
    >>> import dataviz as dv
    >>> list(dv.read_ratings(dv.demo.path("ratings.csv"), valid=0.1).splits)
    ['train', 'valid']
    """
    found = rating_splits(dict(locals())).pick(split, like)
    warn(note for note in found.notes if note.is_problem)
    return found


def rating_splits(options: Options) -> Splits[Ratings]:
    """Return the splits of ratings. The training one keeps those that lie inside its matrix."""
    format, files, notes = _data_files("ratings", options)
    stamps = {file.path: file.stamp for own in files.values() for file in own}
    shares = options["valid"], options["test"]

    @cache
    def load(name: str) -> Ratings:
        found = format.read(files[name])
        found.notes += [*notes, *(note for file in files[name] for note in file.notes)]
        if any(shares) and kind_of_split(name) in ("train", ""):
            return found.split(*shares, options["seed"])
        return found

    parts = {name: partial(load, name) for name in files}
    first = ordered(files)[0]
    if inside := [name for name in ("valid", "test") if name in load(first).splits]:
        parts = {name or "train": part for name, part in parts.items()}
        parts = {name: partial(load(first).only, name) for name in inside} | parts

    def read(names: list[str], like: Ratings | None) -> Ratings:
        found = Ratings.join([parts[name]() for name in names if name in parts])
        if like is not None:
            held_as = "test" if kind_of_split(names[0]) == "test" else "valid"
            found = found.numbered_like(like, held_as)
        found = copy.copy(found)
        found.notes = list(found.notes)
        return found

    return Splits(read_ratings, options, stamps, list(parts), read)


def _missing_shards(files: list[File]) -> list[Finding]:
    """Report each series such as train-00000-of-00003 that has fewer files than it says."""
    counts = Counter(re.sub(r"\d+(?=-of-\d+)", "*", str(file.path)) for file in files)
    return [
        refused(f"{name} has only {count} of its shards. Copy the others.")
        for name, count in counts.items()
        if (total := re.search(r"\*-of-(\d+)", name)) and 1 < count < int(total[1])
    ]


def is_documentation(file: File) -> bool:
    """Whether a text file has one of the names that are kept for that."""
    return bool(re.match(r"(?i)(readme|licen[cs]e|changelog|copying)\b", file.path.name))


def _data_files(role: str, options: Options) -> tuple[Format, dict[str, list[File]], list[Finding]]:
    """Return the format of the data under a path, each split's files, and notes on the others."""
    path = options["path"] = existing(options["path"])
    columns, recipe = options["columns"], getattr(options["like"], "recipe", None)
    theirs = recipe.reading if recipe else {}
    if columns is None and all(isinstance(x, str) for x in (theirs.get("columns") or {}).values()):
        columns = theirs.get("columns")
    found = inventory.scan(path, walk(path), [role], columns=columns, encoding=options["encoding"])
    if path.is_file():
        return formats.identified(found[0], role).format, {"": found}, []

    main, files = _in_main_format(path, role, found)
    by_file = main.read is not ratings.read_matrices
    names = split_names([file.path for file in files], by_file)
    splits: dict[str, list[File]] = {}
    for file, name in zip(files, names, strict=True):
        if name or not any(names):
            splits.setdefault(name, []).append(file)
            file.mark(role, main.name)
        else:
            file.reason = f"{file.path} lies in no split. Move it into one, or name one file."
    errors = one_of("errors", options["errors"], ("raise", "skip"))
    return main, splits, inventory.account(path, found, _missing_shards(files), errors)


def _in_main_format(path: Path, role: str, found: list[File]) -> tuple[Format, list[File]]:
    """Return the format that a folder's data is in, and its files. The others get a reason."""
    known = [file for file in found if file.format is not UNKNOWN]
    candidates = [file for file in known if not is_documentation(file)]
    groups = inventory.in_series(candidates)
    data = [file for own in groups if formats.passes(own[0].format.test, own[0]) for file in own]
    data = data or candidates
    if not data:
        raise Unrecognized(f"{path} holds no {role} in a known format. See docs/formats.md.")
    # A table may be anything, so other formats go first, and then the largest file decides.
    main = max(data, key=lambda f: (f.suffix not in ratings.TABLES.split(), f.size)).format
    for file in known:
        file.mark("other", f"it holds no {role}")
    for file in data:
        file.mark("unused", f"{file} is not {main.name}, as the rest is. Read it apart.")
    return main, sorted((f for f in data if f.format is main), key=lambda f: natural(str(f)))
