"""From whatever a user passes to an app, to a session."""

import copy
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from dataviz import demo
from dataviz.batches.protocol import Batches
from dataviz.core.corpus import Corpus
from dataviz.core.errors import DataError, Finding
from dataviz.core.examples import Examples
from dataviz.core.labels import Labels
from dataviz.core.ratings import Ratings
from dataviz.core.recipe import defaults
from dataviz.core.recording import Recording
from dataviz.core.signals import Audio
from dataviz.features import log_mel
from dataviz.io.corpus import CorpusReader
from dataviz.io.files import Unrecognized, existing
from dataviz.io.kinds import READERS, kind_of, splits_of
from dataviz.io.recordings import only_labels
from dataviz.io.splits import Splits, numbered_alike, training_first
from dataviz.loaders.kinds import are_splits, is_loader
from dataviz.loaders.roles import OPTIONS
from dataviz.widgets.examples import ExamplesSession, RatingsSession
from dataviz.widgets.loader import LoaderSession
from dataviz.widgets.session import Opened, Session
from dataviz.widgets.speech import SpeechSession

_SESSIONS: dict[type, Callable[[Opened], Session]] = {
    Corpus: SpeechSession,
    Examples: ExamplesSession,
    Ratings: RatingsSession,
}
_OF_THE_APP = ("split", "valid", "test")  # of the readers' options
_AT_ONCE, _PREVIEW = 300, 24  # recordings


class Refused(DataError):
    """The data under a path cannot be read as it is, which `explore` shows in place of an app."""


def open_session(data: Any, settings: dict[str, Any]) -> Session:
    """Open a path or wrap an object. Settings that the reader knows go to the reader."""
    settings, data = dict(settings), demo.path() if data is None else data
    # A Series of paths is read as a list of them.
    if hasattr(data, "iloc") and data.ndim == 1 and _is_manifest(data.tolist()):
        data = data.tolist()
    is_foreign = data.has_own_iteration if isinstance(data, Batches) else is_loader(data)
    if is_foreign and not _is_manifest(data):
        splits = training_first(data) if are_splits(data) else {"": data}
        roles = {name: settings.pop(name) for name in OPTIONS if name in settings}
        session: Session = LoaderSession(splits, roles)
    else:
        opened = _with_first_records(_open(data, settings))
        train = next(iter(opened.splits.values()))
        session = next(make for kind, make in _SESSIONS.items() if isinstance(train, kind))(opened)
    session.change(**settings)
    return session


def _open(data: Any, settings: dict[str, Any]) -> Opened:
    if isinstance(data, Batches):
        return _with_training(replace(_wrapped(data.data, settings), given=data))
    if not isinstance(data, str | PathLike) and not _is_manifest(data):
        return _with_training(_wrapped(data, settings))
    source = copy.copy(data) if _is_manifest(data) else existing(data)
    try:
        return _read(source, settings)
    except Unrecognized:
        raise
    except DataError as error:
        raise Refused(error.finding) from error


def _is_manifest(data: Any) -> bool:
    """Whether something is a list of paths or of rows, or a DataFrame that is not all numbers."""
    if hasattr(data, "columns") and hasattr(data, "dtypes"):
        return any(getattr(dtype, "kind", "O") not in "biuf" for dtype in data.dtypes)
    if not isinstance(data, list | tuple) or not data:
        return False
    cells = data[0].values() if isinstance(data[0], dict) else [data[0]]
    is_plain = all(isinstance(cell, str | PathLike | int | float | None) for cell in cells)
    return is_plain and any(isinstance(cell, str | PathLike) for cell in cells)


def _take(settings: dict[str, Any], reader: Callable[..., object]) -> dict[str, Any]:
    """Move a function's options out of the settings, and fill in its defaults."""
    return {k: settings.pop(k, x) for k, x in defaults(reader).items() if k not in _OF_THE_APP}


def _read(path: Any, settings: dict[str, Any]) -> Opened:
    """Read a path, or a manifest in memory."""
    is_corpus = not isinstance(path, Path) or settings.get("root")
    kind = "corpus" if is_corpus else kind_of(path, settings.get("columns"))
    if kind == "corpus":
        settings.setdefault("errors", "skip")
    options = _take(settings, READERS[kind])
    if "seed" in options:
        settings["seed"] = options["seed"]  # the batcher's too

    is_joined = settings.get("split") == "all"
    if kind == "corpus":
        return _of_corpus(path, options, is_joined)
    return _of_splits(splits_of(path, kind, **options), options, is_joined)


def _of_splits(splits: Splits[Any], options: dict[str, Any], is_joined: bool) -> Opened:
    failures, like = list[Finding](), options["like"]
    parts = {"all": splits.pick("all", like)} if is_joined else splits.each(like, failures)
    title = _title(splits.options["path"])
    return _with_training(Opened(title, parts, options=options, failures=failures))


def _of_corpus(path: Any, options: dict[str, Any], is_joined: bool) -> Opened:
    """Open a corpus or, of a large one, its first recordings."""
    reader = CorpusReader(path, **options)
    if not reader.count:
        return Opened(_title(path), {"": reader.labels_alone()}, options={"path": path} | options)
    is_large = reader.count > _AT_ONCE
    opened = _of_splits(reader.splits(_PREVIEW if is_large else None), options, is_joined)
    if reader.manifest is None and reader.folder.may_be_classes and options["labels"] is None:
        by_folders = partial(_of_corpus, path, options | {"labels": "folders"}, is_joined)
        opened = replace(opened, by_folders=by_folders)
    if not is_large:
        return opened
    for part in opened.splits.values():  # its code stands for the rest too, which may have faults
        if part is not options["like"]:
            arguments = {**part.recipe.arguments, "errors": options["errors"]}
            part.recipe = replace(part.recipe, arguments=arguments)
    return replace(opened, rest=lambda: _of_splits(reader.splits(), options, is_joined))


def _wrapped(data: Any, settings: dict[str, Any]) -> Opened:
    if isinstance(data, Labels):
        labels = only_labels({"labels": data}, [])
        return Opened("labels", {"": labels}, options={"path": data})
    splits = data if isinstance(data, dict) and data else {"": data}
    if any(isinstance(part, str | PathLike) for part in splits.values()):
        raise DataError("A dict of splits holds data sets, not paths. Read each, with like=train.")
    if any(all(isinstance(part, kind) for part in splits.values()) for kind in _SESSIONS):
        splits = numbered_alike(training_first(splits))
        recipe = next(iter(splits.values())).recipe
        return Opened(_title(recipe and recipe.reading.get("path")), splits)
    if not isinstance(data, list | tuple | dict) and settings.get("scores") is not None:
        settings["scores"] = [settings["scores"]]  # one recording, one array
    return Opened("in memory", {"": _as_corpus(data, settings)})


def _as_corpus(data: Any, settings: dict[str, Any]) -> Corpus:
    if isinstance(data, Recording):
        return Corpus([data], tier=data.classes.tier, classes=data.classes.names or None)
    options = _take(settings, Corpus.from_arrays)
    if isinstance(data, list | tuple | dict):
        return Corpus.from_arrays(data, **options)
    if isinstance(data, np.ndarray) and data.ndim == 1:
        raise DataError("For sound, give dv.Audio(samples, rate); for features, (frames, dims).")
    grid, labels = options.pop("grid"), options.pop("labels")
    if not isinstance(data, Audio):
        return Corpus.from_arrays([data], [labels], grid, **options)
    extractor = settings.pop("features", None) or partial(log_mel, grid=grid)
    bare = Corpus.from_arrays({"audio": extractor(data)}, [labels])[0]
    corpus = Corpus([Recording(bare.name, bare.features, bare.annotation, data)], **options)
    corpus.extractor = extractor
    return corpus


def _with_training(opened: Opened) -> Opened:
    """Put first the part that held-out data is numbered like, so that statistics come from it."""
    first = next(iter(opened.splits.values()))
    is_held_out = isinstance(first, Corpus) or (isinstance(first, Examples) and first.recipe)
    is_fixed = opened.given is not None and not opened.given.can_be_remade
    if not is_held_out or first.training is None or is_fixed:
        return opened
    own = {("held out" if k in ("", "train") else k): part for k, part in opened.splits.items()}
    return replace(opened, splits={"train": first.training} | own, home=next(iter(own)))


def _with_first_records(opened: Opened) -> Opened:
    """Stand in for examples that lie in files, until these have been counted."""
    parts = opened.splits.values()
    if opened.given is not None or not any(isinstance(x, Examples) and x.in_files for x in parts):
        return opened

    def count() -> Opened:
        for part in parts:
            len(part)
        return opened

    firsts = {name: part.only(part.preview) for name, part in opened.splits.items()}
    for name, first in firsts.items():
        first.recipe = opened.splits[name].recipe
    return replace(opened, splits=firsts, rest=count)


def _title(path: object) -> str:
    if not isinstance(path, Path):
        return "in memory"
    if path.is_relative_to(demo.FOLDER):
        return "synthetic demo"
    return path.name if len(path.name) > 8 else "/".join(path.parts[-2:]).lstrip("/")
