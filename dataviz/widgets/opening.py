"""From whatever a user passes to an app, to a session."""

import inspect
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from dataviz import demo
from dataviz.batches.protocol import Batches
from dataviz.core.corpus import Corpus
from dataviz.core.errors import DataError
from dataviz.core.examples import Examples
from dataviz.core.labels import Labels
from dataviz.core.ratings import Ratings
from dataviz.core.recording import Recording
from dataviz.core.signals import Audio, Features
from dataviz.features import log_mel
from dataviz.io.corpus import read_corpus
from dataviz.io.files import Unrecognized, existing
from dataviz.io.kinds import kind_of
from dataviz.io.recordings import bare_recording
from dataviz.io.splits import kind_of_split
from dataviz.widgets.examples import ExamplesSession
from dataviz.widgets.ratings import RatingsSession
from dataviz.widgets.session import Session
from dataviz.widgets.speech import SpeechSession

_KINDS: dict[str, Any] = {
    kind.NOUN: kind for kind in (SpeechSession, ExamplesSession, RatingsSession)
}


_RANKS = {"train": 0, "": 1, "valid": 2, "test": 3}


class Refused(DataError):
    """The data under a path cannot be read as it is, which `explore` shows in place of an app."""


def open_session(data: Any, settings: dict[str, Any]) -> Session:
    """Open a path or wrap an object. Settings that the reader knows go to the reader."""
    settings = dict(settings)
    session = _open(demo.path() if data is None else data, settings)
    session.change(**settings)
    return session


def _take(settings: dict[str, Any], reader: Any) -> dict[str, Any]:
    return {k: settings.pop(k) for k in list(settings) if k in inspect.signature(reader).parameters}


def _open(data: Any, settings: dict[str, Any]) -> Session:
    if isinstance(data, Batches):
        session = _open(data.data, settings)
        session.adopt(data)
        return session
    if isinstance(data, str | PathLike):
        path = existing(data)
        try:
            kind = _KINDS[kind_of(path, settings.get("columns"))]
            options = _take(settings, kind.READER)
            if kind is not SpeechSession or "valid" not in settings:
                split = options.pop("split", None)
                session = kind.open(_title(path), path, split == "all", options)
                settings["split"] = _split_among(session, split)
                return session
            options.setdefault("errors", "skip")
            data = read_corpus(path, **options)
        except Unrecognized:
            raise
        except DataError as error:
            raise Refused(error.finding) from error
    if isinstance(data, Corpus | Examples) and "valid" in settings:
        parts = data.split(settings.pop("valid"), settings.get("seed", 0))
        data = dict(zip(("train", "valid"), parts, strict=True))
    splits = data if isinstance(data, dict) and data else {"": data}
    if any(isinstance(part, str | PathLike) for part in splits.values()):
        raise DataError("A dict of splits holds data sets, not paths. Read each, with like=train.")
    splits = dict(sorted(splits.items(), key=lambda item: _RANKS[kind_of_split(str(item[0]))]))
    if isinstance(data, Labels):
        return SpeechSession.of_labels("labels", [bare_recording("labels", data)], [])
    for kind, noun in zip(_KINDS.values(), (Corpus, Examples, Ratings), strict=True):
        if all(isinstance(part, noun) for part in splits.values()):
            (first, train), *others = splits.items()
            splits = {first: train} | {name: part.numbered_like(train) for name, part in others}
            return kind(_title(train.recipe.reading["path"]) if train.recipe else kind.NOUN, splits)
    if not isinstance(data, list | tuple | dict) and settings.get("scores") is not None:
        settings["scores"] = [settings["scores"]]  # one recording, one array
    return SpeechSession("in memory", {"": _as_corpus(data, _take(settings, Corpus.from_arrays))})


def _split_among(session: Session, split: str | None) -> str:
    """Return the session's name for the split that the user asked for."""
    if split is None or split in session.splits:
        return split or session.split
    alike = (
        name for name in session.splits if kind_of_split(name or "train") == kind_of_split(split)
    )
    return next(alike, split)


def _as_corpus(data: Any, options: dict[str, Any]) -> Corpus:
    if isinstance(data, Recording):
        return Corpus([data], tier=data.classes.tier, classes=data.classes.names or None)
    if isinstance(data, list | tuple | dict):
        return Corpus.from_arrays(data, **options)
    if not isinstance(data, Audio | Features | np.ndarray):
        raise DataError(f"Cannot show {type(data).__name__}. Give a path, a data set or a batcher.")
    if isinstance(data, np.ndarray) and data.ndim == 1:
        raise DataError("For sound, give dv.Audio(samples, rate); for features, (frames, dims).")
    grid, labels = options.pop("grid", None), options.pop("labels", None)
    if not isinstance(data, Audio):
        return Corpus.from_arrays([data], [labels], grid, **options)
    extractor: Any = options.pop("features", None) or partial(log_mel, grid=grid)
    bare = Corpus.from_arrays({"audio": extractor(data)}, [labels])[0]
    corpus = Corpus([Recording(bare.name, bare.features, bare.annotation, data)], **options)
    corpus.extractor = extractor
    return corpus


def _title(path: Path) -> str:
    if path.is_relative_to(demo.FOLDER):
        return "synthetic demo"
    return path.name if len(path.name) > 8 else "/".join(path.parts[-2:]).lstrip("/")
