"""Which array of a batch is what. Roles come from usual names and from shapes that agree."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dataviz.core.batch import Batch
from dataviz.core.errors import DataError, one_of
from dataviz.core.grid import FrameGrid
from dataviz.core.layout import BlockLayout, ContextLayout, SequenceLayout
from dataviz.core.wording import listing
from dataviz.loaders import shapes
from dataviz.loaders.arrays import Contents

Key = str | int | None  # None leaves it to be found, and False says that there is none
OPTIONS = ("inputs", "targets", "lengths", "mask", "layout", "grid", "rate")
LAYOUTS = ("time_first", "time_last", "time_major", "flat")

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


class Ambiguous(DataError):
    """A batch can be read in several ways. `choices` are the values of `option` that pick one."""

    def __init__(self, option: str, choices: list[Any], contents: Contents) -> None:
        mends = " or ".join(f"{option}={choice!r}" for choice in choices)
        super().__init__(
            f"This batch can be read in several ways. Give {mends}. {_holds(contents)}"
        )
        self.option, self.choices = option, choices

    def __reduce__(self) -> tuple[Any, ...]:
        return DataError, (str(self),)


def _holds(contents: Contents) -> str:
    return f"It holds {listing(contents.structure(), 20, '; ')}."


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


@dataclass(frozen=True)
class Roles:
    """What was taken for what, in the first batch of a loader and so in all.

    Attributes
    ----------
    inputs, targets, lengths, mask : str or None
        Names of arrays.
    layout : str
        Where time lies in the inputs.
    kind : {"features", "samples", "tokens"}
        What the inputs are.
    labels : {"clip", "frame", "token", "value"}
        What the targets are: a class for each row, classes along its time, a sequence of their
        own, or other numbers.
    dims, stride : int
        The values in a step, and the steps for each label in time.
    grid, rate
        The time base of features, and of samples.
    """

    inputs: str
    targets: str | None = None
    lengths: str | None = None
    mask: str | None = None
    layout: str = "time_first"
    kind: str = "features"
    dims: int = 1
    labels: str = "value"
    stride: int = 1
    grid: FrameGrid | None = None
    rate: int | None = None

    def facts(self, contents: Contents) -> list[str]:
        """Say what was taken for what, and list the other arrays with their shape, type and range."""
        axes = {
            "time_first": "time first",
            "time_last": "time last",
            "time_major": "time before rows",
        }
        labels = {"clip": "a class a row", "frame": "classes in time", "token": "sequences"}
        roles = {
            self.inputs: f"inputs ({self.kind}, {axes.get(self.layout, 'no time axis')})",
            self.targets: f"targets ({labels.get(self.labels, 'numbers')})",
            self.lengths: "lengths",
            self.mask: "mask",
        }
        described = dict(
            zip([*contents.arrays, *contents.lists], contents.structure(True), strict=True)
        )
        taken = [
            f"{role}: {f'batch[{name}]' if name.isdigit() else name}"
            for name, role in roles.items()
            if name
        ]
        if not self.lengths and not self.mask and self.layout != "flat":
            taken.append("a constant tail is padding")
        return taken + [
            f"no role for {described[name]}" for name in contents.arrays if name not in roles
        ]


def find_roles(batch: object, given: Mapping[str, Any]) -> Roles:
    """Return the roles in a batch. The user's options settle what they name."""
    contents = Contents.of(batch)
    options = _of_ours(batch, contents) | {k: v for k, v in given.items() if v is not None}
    keys = {role: _key(role, options[role], contents) for role in OPTIONS[:4] if role in options}
    if not isinstance(options.get("grid"), FrameGrid | None):
        raise DataError(f"grid must be a dv.FrameGrid(rate, window, hop), not {options['grid']!r}.")
    free = {name: x for name, x in contents.arrays.items() if x.ndim and name not in keys.values()}
    inputs = keys.get("inputs") or _one("inputs", _inputs(free), contents, needed=True)
    assert inputs is not None
    values = contents.arrays[inputs]
    free.pop(inputs, None)
    layout = one_of("layout", options.get("layout"), (None, *LAYOUTS)) or _rows_axis(
        values, free, contents
    )
    rows = values.shape[1 if layout == "time_major" and values.ndim > 1 else 0]
    free = _with_rows(free, rows, layout == "time_major", contents)
    by_rows = values.swapaxes(0, 1) if layout == "time_major" else values
    for role, find in (("mask", _mask), ("lengths", _lengths), ("targets", _targets)):
        if role not in keys:
            keys[role] = _one(role, find(free, by_rows, inputs), contents)
        free.pop(keys[role] or "", None)

    mask, lengths, targets = (
        contents.arrays.get(keys[x] or "") for x in ("mask", "lengths", "targets")
    )
    if mask is not None and (mask.ndim < 2 or not shapes.lies_along(mask, values)):
        raise DataError(f"The mask does not have the steps of the inputs. {_holds(contents)}")
    is_sound = bool(options.get("rate")) or _named(_SOUND, inputs) or values.dtype == np.int16
    layout = layout or _one(
        "layout", shapes.layouts(values, mask, lengths, targets, is_sound), contents
    )
    roles = Roles(inputs, keys["targets"], keys["lengths"], keys["mask"], str(layout))
    _, steps, dims = shapes.time_first(values, roles.layout).shape
    kind, labels, stride = "features", "value", 1
    if dims == 1 and steps > 1 and values.dtype.kind != "f" and not is_sound:
        kind = "tokens"
    elif (dims == 1 and is_sound) or (
        dims <= (8 if is_sound else 1) and steps >= shapes.FEWEST_SAMPLES
    ):
        kind = "samples"
    if targets is not None:
        labels, stride = shapes.kind_of_labels(
            shapes.rows_first(targets, rows, roles.layout), steps, kind
        )
    grid, rate = options.get("grid"), options.get("rate")
    return replace(roles, kind=kind, dims=dims, labels=labels, stride=stride, grid=grid, rate=rate)


def _rows_axis(inputs: np.ndarray, others: dict[str, np.ndarray], contents: Contents) -> str | None:
    """Return "time_major" if the rows lie along the second axis of the inputs."""
    if inputs.ndim < 2 or len(inputs) == inputs.shape[1]:
        return None
    if sizes := {len(array) for array in others.values() if array.ndim == 1}:
        return "time_major" if sizes == {inputs.shape[1]} else None
    along_first, along_second = (shapes.padded_steps(x) for x in (inputs.swapaxes(0, 1), inputs))
    if len(inputs) < inputs.shape[1] or along_first < max(along_second, len(inputs) // 4):
        return None
    if along_first == along_second:  # rows that are sorted by length make a staircase
        raise Ambiguous("layout", ["time_major", "time_first"], contents)
    return "time_major"


def _of_ours(batch: object, contents: Contents) -> dict[str, Any]:
    """Return what is known of a batch from one of our batchers, whatever was done to its values."""
    if not isinstance(batch, Batch):
        return {}
    about = batch.about
    known: dict[str, Any] = {
        "inputs": "inputs",
        "targets": "targets",
        "lengths": "lengths",
        "mask": "mask",
    }
    if isinstance(about, BlockLayout):
        known = {"inputs": "rows", "targets": "targets"}
    elif isinstance(about, ContextLayout) or getattr(about, "axes", "") == "flat":
        known = {"inputs": "inputs", "targets": "targets"}
    if known["inputs"] not in contents.arrays:
        return {}
    options = {role: known.get(role, "") for role in OPTIONS[:4]}
    options = {role: name if name in contents.arrays else False for role, name in options.items()}
    if contents.arrays[known["inputs"]].ndim == 2 and "mask" not in known:
        options["layout"] = "flat"
    elif isinstance(about, SequenceLayout) and not about.changed:
        options["layout"] = about.axes
    return options


def _key(role: str, given: Any, contents: Contents) -> str | None:
    """Return the name of the array that the user means."""
    if given is False and role != "inputs":
        return None
    name = ".".join(map(str, given)) if isinstance(given, tuple) else str(given)
    found = [each for each in contents.arrays if name in (each, each.rpartition(".")[2])]
    if name not in found and len(found) != 1:
        raise DataError(f"{role}={given!r} names no array of this batch. {_holds(contents)}")
    return name if name in found else found[0]


def _one(option: str, fitting: list[Any], contents: Contents, needed: bool = False) -> str | None:
    if len(fitting) > 1:
        raise Ambiguous(option, [int(x) if str(x).isdigit() else x for x in fitting], contents)
    if needed and not fitting:
        raise DataError(f"No array of this batch can be its inputs. {_holds(contents)}")
    return fitting[0] if fitting else None


def _inputs(arrays: dict[str, np.ndarray]) -> list[str]:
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


def _with_rows(
    arrays: dict[str, np.ndarray], rows: int, time_major: bool, contents: Contents
) -> dict[str, np.ndarray]:
    """Return the arrays that have an entry for each row, and refuse those that should."""
    layout = "time_major" if time_major else "time_first"
    turned = {name: shapes.rows_first(array, rows, layout) for name, array in arrays.items()}
    sums = {int(x.sum()) for x in turned.values() if x.shape == (rows,) and x.dtype.kind in "iu"}
    for name, array in turned.items():
        # Nested tables have rows of their own, and the targets of CTC lie end to end.
        is_excused = "." in name or array.size == 1 or (array.ndim == 1 and len(array) in sums)
        if len(array) != rows and not is_excused:
            raise DataError(
                f"The arrays of this batch disagree on the number of rows: {name} has "
                f"{len(array)}, and the inputs {rows}. {_holds(contents)}"
            )
    joined = {len(array) for name, array in turned.items() if "." not in name} - {rows, 1}
    kept = {name: array for name, array in turned.items() if len(array) == rows}
    return {name: x for name, x in kept.items() if x.ndim > 1 or int(x.sum()) not in joined}


def _mask(arrays: dict[str, np.ndarray], inputs: np.ndarray, _: str) -> list[Any]:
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


def _lengths(arrays: dict[str, np.ndarray], inputs: np.ndarray, of: str) -> list[Any]:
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


def _targets(arrays: dict[str, np.ndarray], *_: object) -> list[Any]:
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
