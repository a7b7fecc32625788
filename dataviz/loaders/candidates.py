"""Which arrays could have a role, by their names and by their values."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from dataviz.loaders import shapes

_SOUND = r"input_values|audios?|wavs?|wave(form)?s?|sig(nal)?s?|samples"
_INPUTS = (
    rf"{_SOUND}|inputs?|input_(features|ids)|xs?|feat(ure)?s?|(log_?)?mels?(_?spec(trogram)?s?)?"
    r"|spec(trogram)?s?|fbanks?|mfccs?|speech|tokens|source|src"
)
_TARGETS = r"targets?|labels?|ys?|is_voice|class(es)?|(label|class|target)_ids?|tgt"
_OF_TARGETS = (
    r"(.*[._])?(target|label|text|token|tgt|output|decoder|transcript|y|olen)s?([._].*|lens?)?"
)
_LENGTHS = r"(.*[._]|[ix])?(len(gth)?s?|(n|num)_(frames|samples))"
_IDS = r"(.*[._])?(ids?|idx|index|indices|keys?|weights?|rate|sr)"
_MASKS = (
    r"masks?|(.*[._])?(attention|attn|pad|padding|input|src|x|feat|mel|frame|audio|seq)s?_?masks?"
)


def _named(pattern: str, name: str) -> bool:
    """Whether a name, its last part, or the part before ``.data`` fits a pattern."""
    name = re.sub(r"\.(data|0)$", "", name.casefold())
    return any(re.fullmatch(pattern, part) for part in (name, name.rpartition(".")[2]))


def has_usual_names(batch: Mapping[Any, Any]) -> bool:
    """Whether the keys of a dict are those of a batch, and not the names of recordings."""
    names = [str(key) for key in batch]
    others = [name for name in names if _named(f"{_TARGETS}|{_LENGTHS}|.*mask", name)]
    is_plain = any(re.fullmatch("inputs|input_(features|ids|values)", name) for name in names)
    return is_plain or (bool(others) and any(_named(_INPUTS, name) for name in names))


def is_sound(name: str) -> bool:
    """Whether a name is one for samples."""
    return _named(_SOUND, name)


def for_inputs(arrays: dict[str, np.ndarray]) -> list[str]:
    """Return the arrays that could be the inputs."""
    tables = {name: array for name, array in arrays.items() if array.ndim > 1}
    if named := [name for name in tables if _named(_INPUTS, name)]:
        return [name for name in named if not _named("tokens", name)] or named
    plain = [
        name
        for name, array in tables.items()
        if not _named(f"{_TARGETS}|.*mask", name)
        and not shapes.are_shares(array)
        and not (array == -100).any()
    ]
    floats = [
        name for name in plain if tables[name].dtype.kind == "f" or tables[name].dtype == np.int16
    ]
    fitting = floats or plain or list(tables)
    # A few numbers a row beside a long sequence describe it.
    largest = max((tables[name].size for name in fitting), default=0)
    return [name for name in fitting if 20 * tables[name].size > largest]


def for_mask(arrays: dict[str, np.ndarray], inputs: np.ndarray) -> list[Any]:
    """Return the arrays that could be the mask, and False if none may be."""
    tables = {name: x for name, x in arrays.items() if x.ndim > 1 and not _named(_OF_TARGETS, name)}
    named = [name for name in tables if _named(_MASKS, name)]
    if named := [
        x for x in named if shapes.lies_along(tables[x], inputs) and shapes.is_binary(tables[x])
    ]:
        return named
    fitting = [x for x in tables if not _named(_TARGETS, x) and shapes.is_mask(tables[x], inputs)]
    if len(fitting) == 2 and np.array_equal(tables[fitting[0]], tables[fitting[1]]):
        return fitting[:1]
    if (
        len(fitting) == len(arrays) == 1
        and inputs.ndim > 2
        and tables[fitting[0]].dtype.kind == "i"
    ):
        return fitting if "mask" in fitting[0] else [*fitting, False]  # or speech in all frames
    return fitting


def for_lengths(arrays: dict[str, np.ndarray], inputs: np.ndarray, of: str) -> list[Any]:
    """Return the arrays that could be the lengths of some named inputs, and False if none may be."""
    vectors = {
        name: x.ravel()
        for name, x in arrays.items()
        if x.size == len(x) and not _named(_OF_TARGETS, name)
    }
    named = [name for name in vectors if _named(_LENGTHS, name)]
    agreeing = [
        name
        for name, x in vectors.items()
        if not _named(f"{_TARGETS}|{_IDS}", name) and shapes.are_lengths(x, inputs)
    ]
    beside = [name for name in named if name.rpartition(".")[0] == of.rpartition(".")[0]]
    if not named and len(agreeing) == 1 and (vectors[agreeing[0]] == 1).all():
        return [*agreeing, False]  # shares of the width, or one class
    for fitting in (
        [name for name in beside if name in agreeing],
        beside,
        [name for name in named if name in agreeing],
        agreeing,
    ):
        if fitting:
            are_same = all(np.array_equal(vectors[name], vectors[fitting[0]]) for name in fitting)
            return fitting[:1] if are_same else fitting
    return []


def for_targets(arrays: dict[str, np.ndarray]) -> list[str]:
    """Return the arrays that could be the targets, once the other roles are taken."""
    if named := [name for name in arrays if _named(_TARGETS, name)]:
        return named
    rest = {
        name: x
        for name, x in arrays.items()
        if not _named(f"{_IDS}|{_LENGTHS}|.*mask.*|supervisions.*", name)
    }
    tables = [array for array in rest.values() if array.ndim > 1]
    describing = [
        name
        for name, array in rest.items()
        for table in tables
        if table is not array and (shapes.are_lengths(array, table) or shapes.is_mask(array, table))
    ]
    return [name for name in rest if name not in describing] or list(rest)
