"""A folder with train and valid folders, as one corpus for each."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from dataviz.core.corpus import Corpus
from dataviz.core.errors import DataError
from dataviz.io import labels
from dataviz.io.corpus import CorpusReader
from dataviz.io.files import splits
from dataviz.io.layout import Layout


def split_readers(path: Path, **options: Any) -> dict[str, CorpusReader]:
    """Return a reader for each split of a folder, or one named "" for all of it."""
    readers = {}
    for name, folder in splits(path).items():
        own: dict[str, Any] = {
            key: part
            for key in ("labels", "features")
            if isinstance(root := options.get(key), str | Path)
            and (part := Path(root, name)).is_dir()
        }
        if options.get("labels") is None and (beside := _labels_beside(folder)):
            own["labels"] = beside
        readers[name] = CorpusReader(folder, **options | own)
    return readers or {"": CorpusReader(path, **options)}


def _labels_beside(split: Path) -> Path | None:
    """Return the labels of root/train if they are root/labels/train, root/labels or root/train.rttm."""
    for path in sorted(split.parent.iterdir()):
        if path.is_dir() and path.name.lower() == "labels":
            return path / split.name if (path / split.name).is_dir() else path
        if path.suffix.lower() in labels.READERS and path.stem.lower() in (
            split.name.lower(),
            "labels",
        ):
            return path
    return None


def read_scanned(
    scanned: dict[str, tuple[CorpusReader, Layout]], first: int | None, failures: list[DataError]
) -> dict[str, Corpus]:
    """Read the splits that can be read, with the class numbers of the first."""
    splits: dict[str, Corpus] = {}
    for name, (reader, layout) in scanned.items():
        try:
            corpus = reader.read(layout, first)
            classes = next(iter(splits.values()), corpus).classes
            if classes and corpus.classes and corpus.classes != classes:
                both = tuple(dict.fromkeys(classes + corpus.classes))
                corpus = replace(reader, classes=both).read(layout, first)
            splits[name] = corpus
        except DataError as error:
            failures.append(error)
    if not splits:
        raise failures[0]
    return splits
