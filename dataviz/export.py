"""Writing a corpus in the bDNN folder layout, and the description that goes with it."""

import json
from concurrent.futures import Executor
from dataclasses import asdict
from functools import partial, reduce
from pathlib import Path

from dataviz.core.corpus import Corpus
from dataviz.core.errors import DataError
from dataviz.core.pieces import Piece, joined, tasks
from dataviz.core.wording import listing
from dataviz.core.work import run
from dataviz.io.files import PathLike
from dataviz.io.matrices.bdnn import DESCRIPTION, spec_of
from dataviz.io.normalizers import write_normalizer
from dataviz.io.writing import atomic
from dataviz.stats.field import FieldSummary
from dataviz.stats.summary import Summary, summarize_pieces


def write_corpus(folder: PathLike, corpus: Corpus, *, executor: Executor | None = None) -> None:
    """Write features, spec files, frame labels and the pooled normalizer in the bDNN layout.

    Recording ``a`` becomes ``a.bin`` (float32, column-major) with ``a_spec.txt``, and
    ``Labels/a.bin``. ``dataviz.json`` keeps the grid and the class names.

    Parameters
    ----------
    folder : path
        It must not exist, or be empty. It appears complete or not at all.
    corpus : Corpus
    executor : concurrent.futures.Executor, optional
        Where features are computed. Its workers must see the same file system.
    """
    if not isinstance(corpus, Corpus):
        raise DataError("Give the folder, then the Corpus.")
    if odd := [name for name in corpus.names if name.casefold().startswith("labels/")]:
        raise DataError(f"{listing(odd)} would be read back as labels. Rename them.")
    features = corpus[0].features
    if len({recording.features.grid for recording in corpus}) > 1:
        raise DataError("These recordings have different grids. Read them at one rate, with rate=.")
    with atomic(folder, folder=True) as draft:
        for recording in corpus:
            if any(
                part in ("", ".", "..") for part in recording.name.replace("\\", "/").split("/")
            ):
                raise DataError(f"A file cannot be named after the recording {recording.name!r}.")
            _create(draft / f"{recording.name}.bin", len(recording.features), corpus.dims)
            if (labels := recording.frame_labels) is not None:
                labels.astype("<f4").tofile(
                    _create(draft / "Labels" / f"{recording.name}.bin", len(labels), 1)
                )
        parts = run(partial(_write_pieces, draft), tasks(corpus), "Writing features", executor)
        summary = Summary({"features": reduce(FieldSummary.merge, parts)})
        write_normalizer(draft / "global_normalize_factor.mat", summary.normalizer())
        description = {
            "grid": features.grid and asdict(features.grid),
            "classes": corpus.classes,
            "name": features.name,
            "unit": features.unit,
            "blocks": features.blocks,
            "frequencies": None if features.frequencies is None else features.frequencies.tolist(),
        }
        (draft / DESCRIPTION).write_text(json.dumps(description), encoding="utf-8")


def _create(path: Path, frames: int, dims: int) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("xb") as file:
        file.truncate(4 * frames * dims)
    spec_of(path).write_text(f"{frames},{dims},float32", encoding="ascii")
    return path


def _write_pieces(folder: Path, pieces: list[Piece]) -> FieldSummary:
    """Write each piece into its place. Doing so twice does no harm, so a task may be retried."""
    parts = [piece.values().astype("<f4", copy=False) for piece in pieces]
    for piece, values in zip(pieces, parts, strict=True):
        with (folder / f"{piece.name}.bin").open("r+b") as file:
            for dim, column in enumerate(joined([values.T]) if len(values) else ()):
                file.seek(4 * (dim * piece.frames + piece.start))
                file.write(column)
    return summarize_pieces((), pieces, joined(parts), "")
