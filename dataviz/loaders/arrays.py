"""The arrays and the lists in a batch, whichever framework and container it comes in."""

import dataclasses
import numbers
from collections.abc import Iterable, Iterator, Mapping, Sized
from dataclasses import dataclass
from typing import Any

import numpy as np

from dataviz.core.errors import DataError
from dataviz.core.wording import between, listing

_DEEPEST = 4


def is_array(value: object) -> bool:
    """Whether something is an array or a tensor."""
    return hasattr(value, "shape") and hasattr(value, "dtype") and hasattr(value, "__array__")


def to_numpy(value: Any) -> np.ndarray:
    """Return an array's values, without a copy if they are NumPy's already or on the CPU."""
    if hasattr(value, "detach"):  # PyTorch
        value = value.detach().cpu()
        if value.is_floating_point() and value.element_size() < 4:
            value = value.float()
    array = np.asarray(value)
    is_narrow_float = array.dtype.name in ("bfloat16", "float16")
    return array.astype(np.float32) if is_narrow_float else array


def members(value: Any, depth: int = 0) -> Iterable[tuple[object, Any]] | None:
    """Return the named parts of a container, or None if it is none."""
    if isinstance(value, Mapping):
        return value.items()
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return zip(value._fields, value, strict=True)
    if dataclasses.is_dataclass(value):
        return [(field.name, getattr(value, field.name)) for field in dataclasses.fields(value)]
    if isinstance(value, tuple | list):
        # Within a batch, a list of like things has one for each row.
        kinds = {(type(item), np.shape(item)[1:] if is_array(item) else ()) for item in value}
        has_rows = depth > 0 and len(kinds) == 1 and (len(value) > 2 or not is_array(value[0]))
        return None if has_rows else enumerate(value)
    if depth == 0 and hasattr(value, "__dict__") and not is_array(value):
        return [(name, part) for name, part in vars(value).items() if name[0] != "_"]
    return None


def leaves(value: Any, name: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    """Yield all that is no container, under names such as ``"supervisions.num_frames"``."""
    parts = members(value, depth) if depth < _DEEPEST else None
    if parts is None:
        yield name or "batch", value
    for key, part in parts or ():
        yield from leaves(part, f"{name}.{key}" if name else str(key), depth + 1)


@dataclass(frozen=True)
class Contents:
    """A batch's numeric arrays, and its lists of ids, texts and the like."""

    arrays: dict[str, np.ndarray]
    lists: dict[str, Any]

    @classmethod
    def of(cls, batch: object) -> Contents:
        """Take a batch apart, or refuse it if it has no arrays."""
        arrays, lists, rest = {}, {}, []
        for name, value in leaves(batch):
            if isinstance(value, list | tuple) and _stacks(value):
                value = np.stack([to_numpy(item) for item in value])
            if is_array(value):
                value = to_numpy(value)
            if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
                arrays[name] = value
            elif isinstance(value, np.ndarray) and value.dtype.kind == "c":
                rest.append(f"{name}: {value.shape} {value.dtype}, of which take the magnitude")
            elif (
                isinstance(value, Sized)
                and not isinstance(value, str | bytes)
                and getattr(value, "shape", None) != ()
            ):
                lists[name] = value
            else:
                rest.append(f"{name}: {type(value).__name__}")
        contents = cls(arrays, lists)
        if not any(array.ndim for array in arrays.values()):
            found = listing([*contents.structure(), *rest], 20, "; ") or "nothing"
            raise DataError(
                f"This batch ({type(batch).__name__}) has no array of numbers with rows. It holds "
                f"{found}. Collate the rows into arrays."
            )
        return contents

    def structure(self, ranges: bool = False) -> list[str]:
        """Describe each part: its shape and type, and on request its range."""
        found = [
            f"{name}: {array.shape} {array.dtype}"
            + (f", {between(array)}" if ranges and array.size else "")
            for name, array in self.arrays.items()
        ]
        return found + [f"{name}: {type(x).__name__} of {len(x)}" for name, x in self.lists.items()]

    def texts(self, rows: int) -> dict[str, list[str]]:
        """Return the lists that have an entry for each row, as text."""
        return {name: list(map(_text, x)) for name, x in self.lists.items() if len(x) == rows}


def _stacks(items: list | tuple) -> bool:
    if all(isinstance(item, numbers.Real) for item in items):
        return len(items) > 0
    return all(map(is_array, items)) and len({tuple(item.shape) for item in items}) == 1


def _text(item: Any) -> str:
    if isinstance(item, bytes):
        return item.decode(errors="replace")
    return str(getattr(item, "id", item))[:300]
