"""Writing a corpus in the bDNN folder layout, and the description that goes with it."""

import json
import re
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

    Examples
    --------
    >>> import tempfile
    >>> import dataviz as dv
    >>> corpus = dv.read_corpus(dv.demo.path("speech/valid"), features="mfcc")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_corpus(folder, corpus)
    ...     dv.read_corpus(folder).dims
    13
    """
    if not isinstance(corpus, Corpus):
        raise DataError("Give the folder, then the Corpus.")
    if odd := [name for name in corpus.names if name.casefold().startswith("labels/")]:
        raise DataError(f"{listing(odd)} would be read back as labels. Rename them.")
    if odd := [name for name in corpus.names if {"", ".", ".."} & {*re.split(r"[/\\]", name)}]:
        raise DataError(f"A file cannot be named after the recording {odd[0]!r}.")
    features = corpus[0].features
    if len({recording.features.grid for recording in corpus}) > 1:
        raise DataError("These recordings have different grids. Read them at one rate, with rate=.")
    with atomic(folder, folder=True) as draft:
        for recording in corpus:
            _write_spec(draft / f"{recording.name}.bin", len(recording.features), corpus.dims)
            if (labels := recording.frame_labels) is not None:
                path = draft / f"Labels/{recording.name}.bin"
                _write_spec(path, len(labels), 1)
                path.write_bytes(labels.astype("<f4").data)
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


def _write_spec(path: Path, frames: int, dims: int) -> None:
    if not path.parent.exists():
        path.parent.mkdir(parents=True)
    with spec_of(path).open("xb") as file:  # fails for two names that the file system takes as one
        file.write(b"%d,%d,float32" % (frames, dims))


def _write_pieces(folder: Path, pieces: list[Piece]) -> FieldSummary:
    """Write each piece into its place. Doing so twice does no harm, so a task may be retried."""
    parts = [piece.values().astype("<f4", copy=False) for piece in pieces]
    for piece, values in zip(pieces, parts, strict=True):
        path = folder / f"{piece.name}.bin"
        columns = joined([values.T]) if len(values) else values
        if len(values) == piece.frames:
            path.write_bytes(columns.data)
            continue
        path.touch()
        with path.open("r+b") as file:
            for dim, column in enumerate(columns):
                file.seek(4 * (dim * piece.frames + piece.start))
                file.write(column)
    return summarize_pieces((), pieces, joined(parts), "")
