"""Telling a batch, a loader, a dict of splits and a data set apart."""

import re
from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any

import numpy as np

from dataviz.core.corpus import Corpus
from dataviz.core.errors import DataError
from dataviz.core.examples import Examples
from dataviz.core.labels import Labels
from dataviz.core.ratings import Ratings
from dataviz.core.recording import Recording
from dataviz.core.signals import Audio, Features
from dataviz.loaders.arrays import Contents, is_array, leaves, members
from dataviz.loaders.candidates import has_usual_names
from dataviz.loaders.record import Record

_OURS = (str, PathLike, Corpus, Examples, Ratings, Labels, Recording, Audio, Features)


def is_batch(thing: object) -> bool:
    """Whether something is one batch, and not an iterable of batches."""
    if is_array(thing) or isinstance(thing, Record):
        return is_array(thing)
    if isinstance(thing, list) and len(thing) != 2 and all(map(is_array, thing)):
        return len({(x.dtype, len(x.shape)) for x in thing}) > 1  # or else each is a batch
    if isinstance(thing, list):
        has_unlike_parts = len(thing) <= 4 and len({type(x) for x in thing} - {type(None)}) > 1
        return has_unlike_parts or any(map(is_array, thing))
    if isinstance(thing, Mapping | tuple) or not isinstance(thing, Iterable):
        return members(thing) is not None and any(is_array(x) for _, x in leaves(thing))
    return hasattr(thing, "batch_keys")  # SpeechBrain's, which iterates over its parts


def are_splits(thing: object) -> bool:
    """Whether something is a dict of data sets, loaders or batches, and not itself one batch."""
    if not isinstance(thing, Mapping) or not thing:
        return False
    if has_usual_names(thing) or any(map(is_array, thing.values())):
        return False
    has_parts = any(isinstance(part, tuple | Mapping) for part in thing.values())
    names_a_split = any(re.search("train|val|dev|test", str(key).casefold()) for key in thing)
    return names_a_split or not has_parts


def is_loader(data: Any) -> bool:
    """Whether something is a loader, a batch or a dict of them, and no data set or recording."""
    if isinstance(data, _OURS) or (hasattr(data, "columns") and hasattr(data, "dtypes")):
        return False
    if isinstance(data, np.ndarray):
        return data.ndim > 2
    if not isinstance(data, list | tuple | dict) or (
        isinstance(data, dict) and has_usual_names(data)
    ):
        return True
    parts = list(data.values() if isinstance(data, dict) else data)
    if not all(map(_is_matrix, parts)):
        return not all(isinstance(part, _OURS) for part in parts)
    # Recordings share their dims, and the arrays of a batch their rows.
    rows, dims = ({np.shape(part)[axis] for part in parts if is_array(part)} for axis in (0, 1))
    return len(rows) == 1 and len(dims) > 1


def _is_matrix(part: Any) -> bool:
    """Whether something is the features of one recording, in whichever form."""
    if isinstance(part, list) and part and isinstance(part[0], list):
        return all(isinstance(value, int | float) for value in part[0])
    return (
        isinstance(part, Features)
        or hasattr(part, "columns")
        or (is_array(part) and len(part.shape) == 2)
    )


def as_loader(thing: Any) -> Iterable[Any]:
    """Return an iterable of batches, or refuse what is neither that nor a batch."""
    if is_batch(thing):
        return [thing]
    if isinstance(thing, Mapping | tuple):
        Contents.of(thing)  # says what it holds
    is_text = isinstance(thing, str | bytes | Mapping)
    if is_text or not isinstance(thing, Iterable):
        hint = "Give an iterable of batches, or what dv.read_corpus or another reader returns."
        if hasattr(thing, "__getitem__") and not is_text:
            hint = "Put it in a DataLoader."
        raise DataError(
            f"{type(thing).__name__} is not a data set of dataviz, a loader or a batch. {hint}"
        )
    return thing
