"""Examples as the rows of sequence batches."""

from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from dataviz.batches import encoding
from dataviz.batches.fields import Fields
from dataviz.batches.padding import Padder, Padding, batch_widths, laid_out
from dataviz.batches.workspace import Workspace
from dataviz.core.batch import Batch
from dataviz.core.classes import unknown_classes
from dataviz.core.column import Column
from dataviz.core.coverage import Coverage
from dataviz.core.errors import DataError, Finding
from dataviz.core.layout import SequenceLayout
from dataviz.core.storage import blocks
from dataviz.core.wording import percent


class _Prepared(NamedTuple):
    """All examples, ready to be picked from. Targets that are no sequences are a plain array."""

    inputs: Padder
    targets: Padder | np.ndarray | None = None
    ignored: Padder | np.ndarray | None = None  # a flag for each target, if any is ignored


class ExampleRows:
    """A row for each example, with its inputs and targets cut and padded.

    Attributes
    ----------
    lengths : ndarray
        The steps of each example, before it is cut.
    widest, width : int
        The most steps that a row keeps, and the width of all batches if they have the same.
    notes : list of Finding
        What the batcher warns of.
    """

    def __init__(self, fields: Fields, padding: Padding, target_length: int | str | None) -> None:
        self.examples = fields.examples
        self._fed = fields
        self._padding = padding
        self._work = Workspace()
        self.lengths = fields.input_lengths()
        self.widest = padding.widest(self.lengths)
        self.width = self.widest if padding.fixed else None
        self.classes: tuple[str, ...] = ()
        self.notes: list[Finding] = []
        self._aligned = False  # whether there is a target for each step
        self._target_lengths: np.ndarray | None = None  # if the targets are sequences
        targets = None
        if fields.targets is not None:
            if lacking := fields.class_numbers()[2]:
                self.notes.append(unknown_classes(lacking))
            targets, self.classes = fields.target_column()
            if targets.edges is not None:
                self._target_lengths = targets.lengths
                self._aligned = np.array_equal(targets.lengths, self.lengths)

        # Targets have a width of their own, or that of the inputs, or that of the longest in a batch.
        self._follows_inputs = self._aligned or target_length == "inputs"
        self._target_width = target_length if isinstance(target_length, int) else None
        self._target_widest = self._target_width or self.widest
        if self._target_lengths is not None and self._target_width is None:
            if not self._follows_inputs:
                self._target_widest = int(self._target_lengths.max(initial=1))
            if padding.target_layout == "flat":
                self._target_width = self._target_widest

        # Prepared now, so that forked workers share it.
        prepared = self._work.get("prepared", partial(self._prepare, targets))
        kind = prepared.inputs.windows.dtype
        with np.errstate(invalid="ignore"):
            if kind.kind != "f" and np.array(padding.value).astype(kind) != padding.value:
                raise DataError(f"The inputs are {kind}, so pad_value cannot be {padding.value}.")

    def ignored_steps(self) -> np.ndarray | None:
        """Return which steps of all inputs, end to end, have an ignored target; or None if none."""
        ignored = self._fed.ignored() if self._aligned else None
        return None if ignored is None else ignored.values

    def _prepare(self, targets: Column | None = None) -> _Prepared:
        """Lay out the inputs and the targets. The targets may be at hand already."""
        parts = self._fed.input_parts(self.ignored_steps())
        inputs = Padder.of(self.lengths, parts, self.widest, self._padding)
        if self._fed.targets is None:
            return _Prepared(inputs)
        if targets is None:
            targets, _ = self._fed.target_column()
        ignored = self._fed.ignored()
        flags = None if ignored is None else self._laid(replace(targets, values=ignored.values))
        return _Prepared(inputs, self._laid(targets), flags)

    def _laid(self, targets: Column) -> Padder | np.ndarray:
        if targets.edges is None:
            return targets.values
        parts = (targets.values[rows] for rows in blocks(targets.values))
        return Padder.of(targets.lengths, parts, self._target_widest, self._padding)

    def batch(self, items: np.ndarray) -> Batch:
        """Return the batch of some examples."""
        prepared, about = self._work.get("prepared", self._prepare), self._about
        inputs, mask, lengths = prepared.inputs(items, self.width, self._padding.value)
        if not prepared.inputs.finite:
            self._refuse_non_finite(inputs, mask, items, "inputs")
        arrays = {"inputs": laid_out(inputs, about.axes), "mask": mask, "lengths": lengths}
        if prepared.targets is not None:
            targets, known = self._placed(prepared.targets, items, mask)
            if prepared.ignored is not None:
                ignored, _ = self._placed(prepared.ignored, items, mask)
                about = replace(about, ignored=ignored)  # so that pictures tell it from padding
                known = known & ~ignored
            if targets.dtype.kind == "f":
                self._refuse_non_finite(targets, known, items, "targets")
            if about.one_hot:
                targets = encoding.one_hot(np.where(known, targets, -1), len(self.classes))
            arrays["targets"] = laid_out(targets, about.target_axes)
            arrays["target_mask"] = known
        return Batch(arrays, partial(self._trace, items), about)

    def _placed(
        self, targets: Padder | np.ndarray, items: np.ndarray, steps: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the targets of some examples, padded, and which places are not padding.

        `steps` is the mask of their inputs.
        """
        width = self._target_width
        if isinstance(targets, Padder):
            if width is None and self._follows_inputs:
                width = steps.shape[1]
            values, mask, _ = targets(items, width, 0)
            return values, mask
        if width is not None:
            mask = np.tile(np.arange(width) == width - 1, (len(items), 1))
        elif self._follows_inputs:
            mask = np.diff(steps.astype(np.int8), append=0) < 0  # the last real step
        else:
            return targets[items], np.ones(len(items), bool)
        values = np.zeros((*mask.shape, *targets.shape[1:]), targets.dtype)
        values[mask] = targets[items][mask.any(axis=1)]
        return values, mask

    def _refuse_non_finite(
        self, values: np.ndarray, mask: np.ndarray, items: np.ndarray, what: str
    ) -> None:
        bad = ~np.isfinite(values)
        bad[~mask] = False
        if bad.any():
            row = np.argwhere(bad)[0][0]
            source = {name: column[row] for name, column in self._trace(items).items()}
            where = f" ({source['file']}, record {source['record']})" if source["file"] else ""
            raise DataError(
                f"Example {items[row]}{where} has {values[bad][0]} in its {what}. Mend it or "
                "leave it out."
            )

    @cached_property
    def _about(self) -> SequenceLayout:
        are_words = self._fed.inputs == ["inputs"]
        return SequenceLayout(
            classes=self.classes,
            one_hot=self._fed.one_hot,
            normalized=self._fed.normalizer is not None,
            axes=self._padding.layout,
            target_axes=self._padding.target_layout,
            aligned=self._aligned,
            word_ids=(self.examples.vocabulary_size or 0) if are_words else 0,
            unknown=self.examples.unknown,
            vocabulary=self.examples.vocabulary if are_words else None,
        )

    def _trace(self, items: np.ndarray) -> dict[str, Any]:
        return {"example": items, **self.examples.trace(items), "length": self.lengths[items]}

    def class_shares(self, items: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """Return each class's share of each batch; no columns unless there is one label an example."""
        labels = self._work.get("prepared", self._prepare).targets
        if not isinstance(labels, np.ndarray):
            return np.zeros((len(sizes), 0))
        return encoding.class_shares(labels[items], sizes, len(self.classes))

    def coverage(self, items: np.ndarray, sizes: np.ndarray) -> Coverage:
        """Return the account of batches that have these examples, so many each."""
        lengths = self.lengths[items]
        kept = np.minimum(lengths, self.widest)
        widths = batch_widths(kept, sizes, self.width)
        slots = int(sizes @ widths)
        shortened = int((lengths > kept).sum())
        lost = percent(1 - kept.sum() / max(lengths.sum(), 1))
        reasons = {f"cut short ({lost} of all steps)": shortened}
        filled = target_slots = 0
        if self._target_lengths is not None:
            own = self._target_lengths[items]
            steps = np.minimum(own, self._target_widest)
            if self._target_width is not None or not self._follows_inputs:
                widths = batch_widths(steps, sizes, self._target_width)
            steps = np.minimum(steps, np.repeat(widths, sizes))
            filled = int(steps.sum())
            target_slots = int(sizes @ widths)
            if not self._aligned or self._target_widest != self.widest:
                reasons["with targets cut short"] = int((own > steps).sum())
        elif self._fed.targets is not None and self._target_width is not None:
            filled = len(items)
            target_slots = len(items) * self._target_width
        elif self._fed.targets is not None and self._follows_inputs:
            filled = int(np.count_nonzero(kept))
            target_slots = slots
        return Coverage(
            "example",
            total=len(self.lengths),
            delivered=len(items),
            dropped=0,
            batches=len(sizes),
            empty=int((sizes == 0).sum()),
            padded=slots - int(kept.sum()),
            slots=slots,
            reasons=reasons,
            cut=shortened,
            sequences=len(items),
            padded_targets=target_slots - filled,
            target_slots=target_slots,
        )

    def identity(self) -> dict[str, Any]:
        """Return, as JSON, what tells these rows from others."""
        names = [*self._fed.inputs, *filter(None, [self._fed.targets])]
        values = [self.examples[name].values for name in names]
        probes = [
            x[:: 1 + len(x) // 1000] if x.dtype.kind in "biuf" else x[:1000].tolist()
            for x in values
        ]
        return {
            "inputs": self._fed.inputs,
            "normalizer": encoding.outline(self._fed.normalizer),
            "data": encoding.digest(self.lengths, *probes),
        }
