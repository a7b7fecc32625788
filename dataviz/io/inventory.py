"""The inventory: a role and a reason for every file under a path, by its content."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from dataviz.core.errors import DataError, Finding, assumed, refused
from dataviz.core.wording import counted, listing
from dataviz.io import formats
from dataviz.io.audio import SUFFIXES
from dataviz.io.files import UNKNOWN, File, Format, is_hidden, walk
from dataviz.io.matrices.base import Stored
from dataviz.io.matrices.bdnn import DESCRIPTION
from dataviz.io.normalizers import holds_statistics
from dataviz.io.options import CorpusOptions
from dataviz.io.pairing import Item, Matcher
from dataviz.io.splits import common_start, kind_of_split, split_mark

_ROLES = ("audio", "arrays", "labels", "regions", "description")
_ARCHIVES = (".ark", ".scp")  # whose keys name recordings


def scan(root: Path, paths: list[Path], roles: Collection[str], **options: Any) -> list[File]:
    """Identify each file. All that looks like data stays "unused" until a reader takes it."""
    files = [File(path, **options) for path in paths]
    for file in files:
        if is_hidden(file.path, root):
            file.mark("other", "hidden")
    for series in in_series(file for file in files if file.role == "unused"):
        # Any one tells, so that a damaged shard among sound ones is named.
        found = (formats.identify(file, roles) for file in series)
        format = next((format for format in found if format is not UNKNOWN), UNKNOWN)
        for file in series:
            if format.role in roles:
                file.format = format
            else:
                _set_aside(file, format)
    return files


def in_series(files: Iterable[File]) -> list[list[File]]:
    """Group the files whose names differ in their numbers alone, and so have one format."""
    groups = defaultdict(list)
    for file in files:
        groups[file.path.parts[:-1], re.sub(r"\d+", "#", file.path.name)].append(file)
    return list(groups.values())


def _set_aside(file: File, format: Format) -> None:
    """Give the reason for a file that the wanted readers do not take."""
    if seems := formats.seems(file, formats.UNSUPPORTED_DATA):
        file.reason = f"{file.path} cannot be read. {seems.strip()}"
    elif format is UNKNOWN or format.role in ("description", "normalizer"):
        file.mark("other", f"in no format that is read. {formats.seems(file)}".strip())
    else:
        file.reason = f"{file.path} is {format.role} ({format.name}), unlike the rest. Move it."


def account(
    path: Path | str, files: list[File], problems: list[Finding], errors: str, left: bool = True
) -> list[Finding]:
    """Return some problems, one for each file of data that was not used, and a note on other files.

    They are raised in one error, unless the user skips them and some data is `left`.
    """
    said = {problem.message: problem for problem in problems}
    for file in (file for file in files if file.role == "unused"):
        message = file.reason or f"{file} was not used."
        said.setdefault(message, refused(message))
    if said and (errors == "raise" or not left):
        hint = ' errors="skip" opens the rest.' if left else ""
        head = f"{path}: {counted(len(said), 'problem')}.{hint}"
        raise DataError(listing([head, *said], 1001, "\n- "))
    others = [file.path.name for file in files if file.role == "other" and file.reason != "hidden"]
    note = assumed(f"{counted(len(others), 'other file')} not read: {listing(others, 3)}")
    return [*said.values(), note] if others else list(said.values())


def items_of(root: Path, options: CorpusOptions) -> tuple[list[File], list[Item]]:
    """Return all files under a path, and what they hold.

    The corpus's own path brings its neighbours, if it is a single file.
    """
    is_own = root is options.path
    paths = options.paths if is_own else walk(root)
    if is_own and root.is_file():
        paths = _neighbours(root)
    reading = {"encoding": options.encoding, "columns": options.columns}
    files = scan(root, paths, _ROLES, channel=options.inherited("channel"), **reading)
    known = [file for file in files if file.format is not UNKNOWN]
    folder = root if root.is_dir() else root.parent
    written = [path.parent for path in paths if path.name == DESCRIPTION]
    shared = len(common_start([file.path.parts[:-1] for file in known]))
    by_key = options.inherited("key") is None or not (is_own or root == options.features_path)
    items = []
    for file in known:
        item = Item.of_file(file, folder)
        item.kind = kind_of_split(split_mark(file.path.parts[shared:-1]))
        if item.role == "description":
            file.mark("description", "describes .bin files")
        try:
            items += _of_arrays(item, written, root, by_key) if item.role == "arrays" else [item]
        except DataError as error:
            file.reason = str(error)
    return files, _once_each(items)


def _neighbours(path: Path) -> list[Path]:
    """Return a single file, those that are named after it, and those that may serve a whole folder."""
    folder = path.parent
    near = [p for p in sorted(folder.iterdir()) if p.is_file() and not is_hidden(p, folder)]
    below = [p for d in folder.iterdir() if d.name.lower() == "labels" for p in walk(d)]
    items = [Item.of_file(File(p), p.parent) for p in [path, *near, *below]]
    pairs = Matcher(items[:1]).pair(items[1:])
    if formats.identified(items[0].file, "audio", "arrays", "labels").format.role == "labels":
        own = [item.file.path for item in pairs if pairs[item] and item.file.suffix in SUFFIXES]
        return [path, *own[:1]]
    counts = Counter(item.file.suffix for item in pairs)
    found = [path]
    for file, named in ((item.file, named) for item, named in pairs.items()):
        shared = file.suffix in (".rttm", ".ctm", ".uem") or file.path.name == DESCRIPTION
        if named or shared or (counts[file.suffix] <= 5 and formats.passes(_is_normalizer, file)):
            found.append(file.path)
    return list(dict.fromkeys(found))


def _is_normalizer(file: File) -> bool:
    return holds_statistics(formats.identified(file, "arrays").read())


def _of_arrays(item: Item, written: list[Path], root: Path, by_key: bool) -> list[Item]:
    """Tell features, labels and statistics apart. With `by_key`, each array of `root` is a recording's."""
    path = item.file.path
    if path.name == "wav.scp":
        item.file.mark("other", "Kaldi's list of sound files")
        return []
    arrays = item.read()
    if not arrays:
        item.file.mark("other", "holds no numeric array")
        return []
    if item.file.suffix == ".bin" and any(map(path.is_relative_to, written)):
        is_labels = any(path.is_relative_to(folder / "Labels") for folder in written)
        return [replace(item, role="labels" if is_labels else "features")]
    if path != root and (holds_statistics(arrays) or _is_cmvn_by_speaker(item)):
        item.file.use("normalizer", "means and stds")
        return [replace(item, role="normalizer")]
    if item.file.suffix in _ARCHIVES and "" not in arrays:
        first = next(iter(arrays.values()))
        if first.is_vector and not _is_whole(first):
            item.file.mark("other", "holds a vector for each key, and no frames or labels")
            return []
        is_vector = all(len(array.data.shape) == 1 for array in arrays.values())
        item.role = "labels" if is_vector else "features"
        return [item.entry(key, {"": array}) for key, array in arrays.items()]
    sized = {key: array for key, array in arrays.items() if np.prod(array.data.shape) != 1}
    matrices = {key: array for key, array in sized.items() if not _could_be_labels(array)}
    item.role = "features" if matrices else "labels"
    if path == root and by_key and len(matrices or sized) > 1:
        return [item.entry(key, {"": array}) for key, array in (matrices or sized).items()]
    return [item]


def _is_cmvn_by_speaker(item: Item) -> bool:
    shapes = {array.data.shape for array in item.content.values()}
    return item.file.suffix in _ARCHIVES and all(len(x) == 2 == x[0] for x in shapes)


def _could_be_labels(array: Stored) -> bool:
    """Whether it is a column, or a row that is not just one frame of features."""
    is_row = len(array.data.shape) == 2 and array.data.shape[1] > 1
    return array.is_vector and array.grid is None and (not is_row or _is_whole(array))


def _is_whole(array: Stored) -> bool:
    values = array.data[:100]
    return bool((values == np.rint(values)).all())


def _once_each(items: list[Item]) -> list[Item]:
    """Keep a key that Kaldi's scripts repeat from one of them, and not from its archive.

    A ``feats.scp`` says which features count, as it does for Kaldi.
    """
    scripts = [item for item in items if item.file.suffix == ".scp"]
    best = {(item.role, item.key): _rank(item) for item in sorted(scripts, key=_rank, reverse=True)}
    listed = any(item.file.path.name == "feats.scp" for item in scripts)
    repeated = set()
    for item in (item for item in items if scripts and item.file.suffix in _ARCHIVES):
        unlisted = listed and item.role == "features" and item.file.path.name != "feats.scp"
        if unlisted or _rank(item) > best.get((item.role, item.key), _rank(item)):
            item.file.mark("archive", "a Kaldi script says which of its entries are read")
            repeated.add(item)
    return [item for item in items if item not in repeated]


def _rank(item: Item) -> tuple[bool, bool, bool, int]:
    path = item.file.path
    return path.name != "feats.scp", path.suffix != ".scp", not item.kind, len(path.parts)
