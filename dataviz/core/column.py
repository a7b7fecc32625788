"""One field of many examples, stored flat."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from dataviz.core.errors import DataError


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Return several ranges of integers, end to end."""
    return np.arange(lengths.sum()) + np.repeat(starts - np.cumsum(lengths) + lengths, lengths)


@dataclass(frozen=True, eq=False, repr=False)
class Column:
    """A row an example or, with `edges`, the steps of all sequences end to end."""

    values: np.ndarray
    edges: np.ndarray | None = None

    @classmethod
    def ragged(cls, values: np.ndarray, lengths: Any) -> Column:
        """Make a column of sequences of these lengths."""
        edges = np.zeros(len(lengths) + 1, np.int64)
        edges[1:] = np.cumsum(lengths)
        return cls(values, edges)

    @classmethod
    def of(cls, data: Any, name: str) -> Column:
        """Make a column of an array, of a list of values, or of a list of sequences."""
        if isinstance(data, Column):
            return data
        if isinstance(data, str | bytes) or not hasattr(data, "__len__"):
            raise DataError(f"{name} must have an entry for each example, not be {data!r}.")
        if hasattr(data, "ndim") and (array := np.asarray(data)).dtype != object:
            if array.ndim < 3:
                return cls(array)
            return cls.ragged(array.reshape(-1, *array.shape[2:]), [array.shape[1]] * len(array))
        data = list(data)
        if any(isinstance(item, str | bytes) for item in data):
            return cls(np.array(data, object))
        try:
            if not any(hasattr(item, "__len__") and np.ndim(item) for item in data[:1]):
                column = cls(np.array(data))
            else:
                parts = [part for item in data if len(part := np.asarray(item))]
                column = cls.ragged(
                    np.concatenate(parts or [np.empty(0)]), [len(item) for item in data]
                )
        except (ValueError, TypeError) as error:
            raise DataError(
                f"{name}: examples may differ in length, but not in the shape of a step ({error})."
            ) from error
        if column.values.dtype.kind not in "biufU" or column.values.ndim > 2:
            raise DataError(f"{name} must hold numbers, at most (steps, dims) for each example.")
        return column

    @classmethod
    def join(cls, columns: Sequence[Column]) -> Column:
        """Put columns end to end."""
        if len(columns) == 1:
            return columns[0]
        values = np.concatenate([c.values for c in columns if len(c.values)] or [columns[0].values])
        if columns[0].edges is None:
            return cls(values)
        return cls.ragged(values, np.concatenate([column.lengths for column in columns]))

    def __len__(self) -> int:
        return len(self.values) if self.edges is None else len(self.edges) - 1

    def __getitem__(self, index: int) -> Any:
        index = range(len(self))[index]
        if self.edges is None:
            return self.values[index]
        return self.values[self.edges[index] : self.edges[index + 1]]

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return np.array(self.values if self.edges is None else list(self), dtype)

    @cached_property
    def lengths(self) -> np.ndarray:
        """The number of steps in each example."""
        return np.ones(len(self), np.int64) if self.edges is None else np.diff(self.edges)

    @property
    def numeric(self) -> bool:
        """Whether it holds numbers, not text."""
        return self.values.dtype.kind in "biuf"

    def take(self, indices: np.ndarray) -> Column:
        """Return the column of some examples."""
        if self.edges is None:
            return replace(self, values=self.values[indices])
        lengths = self.lengths[indices]
        return Column.ragged(self.values[ranges(self.edges[indices], lengths)], lengths)

    def place(self, row: int) -> tuple[int, int]:
        """Return the example and the step of a row of `values`."""
        if self.edges is None:
            return row, 0
        example = int(np.searchsorted(self.edges, row, "right")) - 1
        return example, row - int(self.edges[example])

    def __repr__(self) -> str:
        return f"<Column: {len(self):,} × {self.shape_in_words()}>"

    def shape_in_words(self) -> str:
        """Return, for instance, ``(7–26, 12) float32``."""
        ends = (
            [] if self.edges is None or not len(self) else [self.lengths.min(), self.lengths.max()]
        )
        axes = ["–".join(dict.fromkeys(map(str, ends)))] * bool(ends) + [
            *map(str, self.values.shape[1:])
        ]
        kind = self.values.dtype.name if self.numeric else "text"
        return f"({', '.join(axes)}) {kind}" if axes else kind
