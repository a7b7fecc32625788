"""Sorting files by their role: audio, features, labels or statistics. Opens few files."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from dataviz.core.errors import DataError, Finding
from dataviz.core.labels import Labels
from dataviz.io import audio, labels, matrices
from dataviz.io.files import walk
from dataviz.io.labels.base import LabelFile
from dataviz.io.matrices import htk
from dataviz.io.matrices.base import Stored
from dataviz.io.matrices.bdnn import DESCRIPTION, is_spec
from dataviz.io.normalizers import is_normalizer
from dataviz.io.pairing import Place, named_as_labels


@dataclass(frozen=True)
class Part:
    """A file or, in a file for many recordings, the entry under one key."""

    path: Path
    key: str | None = None
    content: LabelFile | Stored | Labels | np.ndarray | None = None  # if it is open already

    def __str__(self) -> str:
        return f"{self.path} ({self.key})" if self.key else str(self.path)


@dataclass
class Files:
    """The files under one root, by their role."""

    audio: list[tuple[Place, Part]] = field(default_factory=list)
    features: list[tuple[Place, Part]] = field(default_factory=list)
    labels: list[tuple[Place, Part]] = field(default_factory=list)
    normalizers: list[Path] = field(default_factory=list)
    others: list[Path] = field(default_factory=list)
    problems: list[Finding] = field(default_factory=list)


def sort_given(root: Path, labels: bool) -> Files:
    """Sort the files that the user gave as labels, or as features."""
    files = sort_files(
        root if root.is_dir() else root.parent,
        walk(root),
        labels,
        named=root if root.suffix in (".npz", ".mat") else None,
    )
    if not (files.problems or (files.labels if labels else files.features)):
        raise DataError(
            f"{root} holds no {'label' if labels else 'feature'} files of a known kind."
        )
    return files


def sort_files(
    root: Path,
    paths: list[Path],
    labels_given: bool = False,
    named: Path | None = None,
    by_key: bool = True,
) -> Files:
    """Sort files by role. The one that the user `named` is data, whatever it is called."""
    files = Files()
    vectors: dict[tuple[object, ...], bool] = {}
    written = any(
        path.name == DESCRIPTION for path in paths
    )  # by write_corpus, so only Labels has labels
    scripted = any(
        path.name == "feats.scp" for path in paths
    )  # then it says what the archives hold
    for path in paths:
        suffix, member = path.suffix.lower(), (Place.of_file(path, root), Part(path))
        if suffix in audio.SUFFIXES:
            files.audio.append(member)
        elif suffix in labels.READERS:
            files.labels += [] if is_spec(path) else [member]
        elif suffix in (".uem", ".md", ".ipynb") or path.name == DESCRIPTION:
            continue
        elif path.name == "wav.scp" or not (suffix in matrices.READERS or htk.is_htk(path)):
            files.others.append(path)
        elif is_normalizer(path) and path != named:
            files.normalizers.append(path)
        elif suffix in matrices.ARCHIVES or (
            path == named and by_key and suffix in (".npz", ".mat")
        ):
            _add_archive(
                files, *member, labels_given, skip_matrices=scripted and path.name != "feats.scp"
            )
        elif path != named and (
            named_as_labels(path)
            or path.is_relative_to(root / "Labels")
            or (not written and _holds_labels(path, vectors, labels_given))
        ):
            files.labels.append(member)
        else:
            files.features.append(member)
    files.features, files.labels = _once_each(files.features), _once_each(files.labels)
    return files


def _once_each(members: list[tuple[Place, Part]]) -> list[tuple[Place, Part]]:
    """Keep a key that a Kaldi script lists from the topmost script only, and not from its archive."""

    def rank(part: Part) -> tuple[bool, int]:
        return part.path.suffix != ".scp", len(part.path.parts)

    best: dict[str | None, tuple[bool, int]] = {}
    for _, part in members:
        if part.path.suffix == ".scp":
            best[part.key] = min(best.get(part.key, rank(part)), rank(part))
    return [
        (place, part) for place, part in members if rank(part) <= best.get(part.key, rank(part))
    ]


def _add_archive(files: Files, place: Place, part: Part, labels: bool, skip_matrices: bool) -> None:
    """Add each entry of a file for many recordings: vectors are labels, and matrices features."""
    try:
        arrays = matrices.read_arrays(part.path)
    except DataError as error:
        files.problems.append(error.finding)
        return
    if part.path.suffix.lower() not in matrices.ARCHIVES:
        arrays = {
            key: array
            for key, array in arrays.items()
            if array.is_vector == labels and array.data.shape != (1, 1)
        }
        if len(arrays) < 2:
            return (files.labels if labels else files.features).append((place, part))
    for key, array in arrays.items():
        member = (Place.of_id(key) if key else place, Part(part.path, key, array))
        if len(array.data.shape) == 1 or (labels and array.is_vector):
            files.labels.append(member)
        elif not skip_matrices:
            files.features.append(member)


def _holds_labels(path: Path, known: dict[tuple[object, ...], bool], given: bool) -> bool:
    """Tell labels from features by shape, opening one of each series of files."""
    series = (path.parts[:-1], re.sub(r"\d+", "", path.name))
    if series not in known:
        try:
            arrays = matrices.read_arrays(path).values()
            shapes = [array.data.shape for array in arrays]
        except DataError:
            return given  # the fault is reported when the recording is opened
        if any(0 in shape or set(shape) == {1} for shape in shapes) and len(shapes) == 1:
            return len(shapes[0]) == 1 or shapes[0][1] <= 1  # too short to speak for its series
        known[series] = all(array.is_vector and array.grid is None for array in arrays)
    return known[series]
