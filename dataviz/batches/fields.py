"""The fields of examples as they are fed: converted, normalized and numbered, but not yet padded."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from dataviz.core.classes import IGNORED, class_numbers, renumbered
from dataviz.core.column import Column
from dataviz.core.errors import DataError, one_of
from dataviz.core.examples import Examples, numbered
from dataviz.core.normalizer import Normalizer
from dataviz.core.pieces import as_steps, ignored_targets
from dataviz.core.storage import blocks, stored
from dataviz.core.wording import listing


@dataclass(frozen=True)
class Fields:
    """Examples, and the options of `SequenceBatches` that decide their values."""

    examples: Examples
    inputs: list[str]
    targets: str | None
    one_hot: bool
    normalizer: Normalizer | None
    normalize_targets: bool

    def _converter(self, field: str, normalize: bool) -> Callable[[np.ndarray], np.ndarray]:
        """Return what turns some values of a field into those that are fed."""
        if not self.examples[field].numeric:
            raise DataError(
                f"{field} holds text. Pick numeric inputs: {listing(self.examples.fields, 20)}."
            )
        if not normalize or self.normalizer is None:
            return _single_precision
        if field == "inputs" and self.examples.vocabulary_size:
            raise DataError(
                "The inputs are word ids, which cannot be normalized. Leave out normalizer=."
            )
        return self.normalizer.of(field)

    def input_lengths(self) -> np.ndarray:
        """Return the steps of each input."""
        columns = [self.examples[field] for field in self.inputs]
        if any(not np.array_equal(column.lengths, columns[0].lengths) for column in columns):
            raise DataError(
                f"The fields {listing(self.inputs)} differ in length, so they cannot be joined."
            )
        if columns[0].edges is not None:
            return columns[0].lengths
        # Fixed-size rows pass as sequences that need no padding.
        return np.full(len(columns[0]), sum(math.prod(c.values.shape[1:]) for c in columns))

    def input_parts(self, ignored: np.ndarray | None) -> Iterator[np.ndarray]:
        """Yield the steps of all inputs as they are fed, a part at a time, finite where ignored."""
        columns = [self.examples[field] for field in self.inputs]
        converters = [self._converter(field, True) for field in self.inputs]
        at = 0
        for rows in blocks(columns[0].values):
            parts = [f(column.values[rows]) for f, column in zip(converters, columns, strict=True)]
            values = parts[0] if len(parts) == 1 else np.column_stack(parts).astype(np.float32)
            if columns[0].edges is None:
                values = values.ravel()
            if ignored is not None:
                values, own = values.copy(), ignored[at : at + len(values)]
                values[own] = np.nan_to_num(values[own], posinf=0, neginf=0)
            at += len(values)
            yield values

    def class_numbers(self) -> tuple[Column, tuple[str, ...], list[str]]:
        """Return the targets as numbers, the names of any classes, and those that training lacks."""
        field = one_of("targets", self.targets, self.examples.fields)
        column = self.examples[field]
        if not column.numeric:
            classes, (column, own) = self.examples.classes_of(field), numbered(column)
            labels, lacking = renumbered(column.values, own, {x: i for i, x in enumerate(classes)})
            return replace(column, values=labels), classes, lacking
        classes = self.examples.classes if field == "targets" else ()
        if classes or not self.one_hot or self.examples.training is None:
            return column, classes, []
        unseen = column.values >= len(self.examples.classes_of(field))
        lacking = list(map(str, np.unique(column.values[unseen])))
        return replace(column, values=np.where(unseen, IGNORED, column.values)), (), lacking

    def ignored(self) -> Column | None:
        """Return which targets stand for no label, or None if none do."""
        return ignored_targets(*self.class_numbers()[:2])

    def target_column(self) -> tuple[Column, tuple[str, ...]]:
        """Return the targets as they are fed, and the names of any classes."""
        field = one_of("targets", self.targets, self.examples.fields)
        column, classes, _ = self.class_numbers()
        if self.examples[field].numeric and not self.one_hot:
            convert, values = self._converter(field, self.normalize_targets), column.values
            column = replace(
                column, values=stored(convert(values[rows]) for rows in blocks(values))
            )
        labels = column.values
        if (ignored := self.ignored()) is not None:
            column = as_steps(column)
            labels = column.values[~ignored.values]
            if self.normalize_targets:
                values = as_steps(self.examples[field]).values.astype(column.values.dtype)
                values[~ignored.values] = labels
                column = replace(column, values=values)
        if self.one_hot and (lowest := class_numbers(labels, field).min(initial=0)) < 0:
            raise DataError(f"{field} has the label {lowest}, but one-hot needs classes from 0.")
        training = self.examples if self.examples.training is None else self.examples.training
        if self.examples.from_records and field in training:
            single = (training[field].lengths == 1).all() and (column.lengths == 1).all()
            # A record keeps even a single label in a list.
            column = Column(column.values) if single else column
        if self.one_hot or (column.values.dtype.kind != "f" and column.values.ndim == 1):
            column = replace(column, values=column.values.astype(np.int64, copy=False).ravel())
            highest = column.values.max(initial=0)
            if classes and highest >= len(classes):
                raise DataError(
                    f"{field} has the label {highest}, but there are {len(classes)} classes."
                )
            classes = classes or self.examples.classes_of(field)
            if not self.one_hot and not highest < len(classes) <= 1000:
                classes = ()  # they are counts or ids
        elif self.examples[field].numeric:
            classes = ()
        return column, classes


def _single_precision(values: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):  # reported when a batch meets it
        return values.astype(np.float32, copy=False) if values.dtype.kind == "f" else values
