"""What each file of a corpus holds, by its content: audio, features, labels or statistics."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from dataviz.core.errors import DataError
from dataviz.io.audio import SUFFIXES
from dataviz.io.files import UNKNOWN, File, is_hidden, walk
from dataviz.io.formats import identified
from dataviz.io.inventory import scan
from dataviz.io.matrices.base import Stored
from dataviz.io.matrices.bdnn import DESCRIPTION
from dataviz.io.normalizers import holds_statistics
from dataviz.io.options import CorpusOptions
from dataviz.io.pairing import Item, Matcher
from dataviz.io.splits import common_start, kind_of_split, split_mark

_ROLES = ("audio", "arrays", "labels", "regions", "description")
Items = dict[str, list[Item]]  # by role
_ARCHIVES = (".ark", ".scp")  # whose keys name recordings


def sort_by_role(
    root: Path, paths: list[Path], options: CorpusOptions, by_key: bool
) -> tuple[list[File], Items]:
    """Return all files, and the items of each role.

    With `by_key`, each array of a named file is a recording's.
    """
    reading = {"encoding": options.encoding, "columns": options.columns}
    files = scan(root, paths, _ROLES, channel=options.inherited("channel"), **reading)
    known = [file for file in files if file.format is not UNKNOWN]
    folder = root if root.is_dir() else root.parent
    written = [path.parent for path in paths if path.name == DESCRIPTION]
    shared = len(common_start([file.path.parts[:-1] for file in known]))
    found: Items = defaultdict(list)
    for file in known:
        item = Item.of_file(file, folder)
        item.kind = kind_of_split(split_mark(file.path.parts[shared:-1]))
        if file.format.role != "arrays":
            found[file.format.role].append(item)
        elif file.path.name == "wav.scp":
            file.mark("other", "Kaldi's list of sound files")
        else:
            try:
                for role, each in _of_arrays(item, written, file.path == root, by_key):
                    found[role].append(each)
            except DataError as error:
                file.reason = str(error)
    for item in found["description"]:
        item.file.mark("description", "describes .bin files")
    for role in ("features", "labels"):
        found[role] = _once_each(found[role], listed_only=role == "features")
    return files, found


def neighbours(path: Path) -> list[Path]:
    """Return a single file, those that are named after it, and those that may serve a whole folder."""
    folder = path.parent
    near = [p for p in sorted(folder.iterdir()) if p.is_file() and not is_hidden(p, folder)]
    below = [p for d in folder.iterdir() if d.name.lower() == "labels" for p in walk(d)]
    items = [Item.of_file(File(p), p.parent) for p in [path, *near, *below]]
    pairs = Matcher(items[:1]).pair(items[1:])
    if identified(items[0].file, "audio", "arrays", "labels").format.role == "labels":
        own = [item.file.path for item in pairs if pairs[item] and item.file.suffix in SUFFIXES]
        return [path, *own[:1]]
    counts = Counter(item.file.suffix for item in pairs)
    found = [path]
    for file, named in ((item.file, named) for item, named in pairs.items()):
        shared = file.suffix in (".rttm", ".ctm", ".uem") or file.path.name == DESCRIPTION
        if named or shared or (counts[file.suffix] <= 5 and _is_normalizer(file)):
            found.append(file.path)
    return list(dict.fromkeys(found))


def _is_normalizer(file: File) -> bool:
    try:
        return holds_statistics(identified(file, "arrays").read())
    except DataError:
        return False


def _of_arrays(
    item: Item, written: list[Path], named: bool, by_key: bool
) -> Iterator[tuple[str, Item]]:
    path = item.file.path
    arrays = item.content = item.file.read()
    if not arrays:
        item.file.mark("other", "holds no numeric array")
    elif item.file.suffix == ".bin" and any(map(path.is_relative_to, written)):
        is_labels = any(path.is_relative_to(folder / "Labels") for folder in written)
        yield "labels" if is_labels else "features", item
    elif not named and (holds_statistics(arrays) or _is_cmvn_by_speaker(item)):
        item.use("normalizer", "means and stds")
        yield "normalizer", item
    elif item.file.suffix in _ARCHIVES and "" not in arrays:
        first = next(iter(arrays.values()))
        if first.is_vector and not _is_whole(first):
            item.file.mark("other", "holds a vector for each key, and no frames or labels")
            return
        for key, array in arrays.items():
            role = "labels" if len(array.data.shape) == 1 else "features"
            yield role, item.entry(key, {"": array})
    else:
        sized = {key: array for key, array in arrays.items() if np.prod(array.data.shape) != 1}
        matrices = {key: array for key, array in sized.items() if not _could_be_labels(array)}
        role, several = ("features", matrices) if matrices else ("labels", sized)
        if named and by_key and len(several) > 1:
            yield from ((role, item.entry(key, {"": array})) for key, array in several.items())
        else:
            yield role, item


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


def _once_each(items: list[Item], listed_only: bool) -> list[Item]:
    """Keep a key that Kaldi's scripts repeat from one of them, and not from its archive.

    With `listed_only`, a ``feats.scp`` says which entries count, as it does for Kaldi.
    """

    def rank(item: Item) -> tuple[bool, bool, bool, int]:
        path = item.file.path
        return path.name != "feats.scp", path.suffix != ".scp", not item.kind, len(path.parts)

    scripts = sorted((item for item in items if item.file.suffix == ".scp"), key=rank, reverse=True)
    best = {item.key: rank(item) for item in scripts}
    listed = listed_only and any(item.file.path.name == "feats.scp" for item in scripts)
    kept = []
    for item in items:
        unlisted = listed and item.file.suffix in _ARCHIVES and item.file.path.name != "feats.scp"
        if unlisted or rank(item) > best.get(item.key, rank(item)):
            item.file.mark("archive", "a Kaldi script says which of its entries are read")
        else:
            kept.append(item)
    return kept
