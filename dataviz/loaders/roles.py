"""Which array of a batch is what. Roles come from usual names and from shapes that agree."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from dataviz.core.batch import Batch
from dataviz.core.errors import DataError, one_of
from dataviz.core.grid import FrameGrid
from dataviz.core.layout import BlockLayout, ContextLayout, SequenceLayout
from dataviz.core.wording import listing
from dataviz.loaders import candidates, shapes
from dataviz.loaders.arrays import Contents

Key = str | int | None  # None leaves it to be found, and False says that there is none
OPTIONS = ("inputs", "targets", "lengths", "mask", "layout", "grid", "rate", "source")
LAYOUTS = ("time_first", "time_last", "time_major", "flat")


class Ambiguous(DataError):
    """A batch can be read in several ways. `choices` are the values of `option` that pick one."""

    def __init__(self, option: str, choices: list[Any], contents: Contents) -> None:
        hints = " or ".join(f"{option}={choice!r}" for choice in choices)
        super().__init__(
            f"This batch can be read in several ways. Give {hints}. {_holds(contents)}"
        )
        self.option, self.choices = option, choices

    def __reduce__(self) -> tuple[Any, ...]:
        return DataError, (str(self),)


def _holds(contents: Contents) -> str:
    return f"It holds {listing(contents.structure(), 20, '; ')}."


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

    def settle(role: str, fitting: Callable[[], list[Any]]) -> np.ndarray | None:
        if role not in keys:
            keys[role] = _one(role, fitting(), contents)
        free.pop(keys[role] or "", None)
        return contents.arrays.get(keys[role] or "")

    inputs = settle("inputs", lambda: candidates.for_inputs(free))
    if inputs is None or not inputs.ndim:
        raise DataError(f"No array of this batch can be its inputs. {_holds(contents)}")
    name = str(keys["inputs"])
    layout = one_of("layout", options.get("layout"), (None, *LAYOUTS))
    layout = layout or _rows_axis(inputs, free, contents)
    by_rows = inputs.swapaxes(0, 1) if layout == "time_major" else inputs
    free = _with_rows(free, len(by_rows), layout == "time_major", contents)
    mask = settle("mask", lambda: candidates.for_mask(free, by_rows))
    lengths = settle("lengths", lambda: candidates.for_lengths(free, by_rows, name))
    targets = settle("targets", lambda: candidates.for_targets(free))
    if mask is not None and (mask.ndim < 2 or not shapes.lies_along(mask, inputs)):
        raise DataError(f"The mask does not have the steps of the inputs. {_holds(contents)}")

    grid, rate = options.get("grid"), options.get("rate")
    is_sound = bool(rate) or candidates.is_sound(name) or inputs.dtype == np.int16
    if layout is None:
        layout = _one("layout", shapes.layouts(inputs, mask, lengths, targets, is_sound), contents)
    _, steps, dims = shapes.time_first(inputs, layout).shape
    kind, labels, stride = _kind_of_inputs(inputs.dtype, steps, dims, is_sound), "value", 1
    if targets is not None:
        targets = shapes.rows_first(targets, len(by_rows), layout)
        labels, stride = shapes.kind_of_labels(targets, steps, kind)
    names = keys["targets"], keys["lengths"], keys["mask"]
    return Roles(name, *names, layout, kind, dims, labels, stride, grid, rate)


def _kind_of_inputs(dtype: np.dtype, steps: int, dims: int, is_sound: bool) -> str:
    is_long = steps >= shapes.FEWEST_SAMPLES
    if is_sound:
        return "samples" if dims == 1 or (dims <= 8 and is_long) else "features"
    if dims == 1 and steps > 1 and dtype.kind != "f":
        return "tokens"
    return "samples" if dims == 1 and is_long else "features"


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


def _one(option: str, fitting: list[Any], contents: Contents) -> str | None:
    if len(fitting) > 1:
        raise Ambiguous(option, [int(x) if str(x).isdigit() else x for x in fitting], contents)
    return fitting[0] if fitting else None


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
