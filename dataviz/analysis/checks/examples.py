"""The checks of sequences, text and records."""

from collections.abc import Iterator
from concurrent.futures import Executor
from typing import Any

import numpy as np

from dataviz.analysis.checks import classes, duplicates, values
from dataviz.analysis.findings import Findings, grouped
from dataviz.core.classes import IGNORED
from dataviz.core.errors import DataError, Finding
from dataviz.core.examples import Examples
from dataviz.core.normalizer import Normalizer
from dataviz.core.wording import counted, listing, percent
from dataviz.stats.field import FieldSummary
from dataviz.stats.summary import Summary, summarize

_FEW_VALUES = 20

MOST_CUT = 0.25  # of the sequences
MOST_PADDING = 0.7  # of all steps


def check(
    examples: Examples,
    against: Examples | None,
    normalizer: Normalizer | None,
    executor: Executor | None,
    batches: Any,
) -> Findings:
    """Run all checks."""
    try:
        summary = summarize(examples, executor=executor)
    except DataError as error:
        return Findings([Finding("unreadable", "error", "", str(error))])
    if not len(examples):
        return Findings([Finding("empty", "error", "", "There are no examples.", 0)])
    found: list[Finding] = []
    if normalizer is not None and not {*normalizer.fields} & {*summary, "features"}:
        message = (
            f"The normalizer is for {listing(normalizer.fields)}, but the fields are "
            f"{listing(summary)}."
        )
        found.append(Finding("normalizer_mismatch", "error", "", message))
    if (
        examples.classes
        and "targets" in summary
        and (top := np.max(summary["targets"].max)) >= len(examples.classes)
    ):
        message = (
            f"The targets reach {top:g}, but there are only {len(examples.classes)} class names. "
            "Name them all."
        )
        found.append(Finding("labels_out_of_range", "error", "", message, top))
    for name, field in summary.items():
        found += [*values.basics(name, field), *_heavy_tails(examples, name, field)]
        if normalizer is not None and (
            name in normalizer.fields or (name, normalizer.fields) == ("inputs", ("features",))
        ):
            found += values.normalization(name, field, normalizer.of(name))
    found = grouped(found) + grouped(note for note in examples.notes if note.is_problem)
    for name, field in summary.items():
        if field.first_non_finite:
            found += values.non_finite(name, _non_finite(examples, name))
    found += [*classes.spellings(examples.classes), *duplicates.of_examples(examples, against)]
    if "inputs" in summary:
        found += [*_lengths(examples, batches), *_unknown(examples, "")]
    elif batches is not None:
        found += _lengths(examples, batches)
    if counts := _class_counts(examples, summary):
        found += values.balance(np.array(list(counts.values())), list(counts), "example")
    if against is not None:
        other = summarize(against, executor=executor)
        chance = np.sqrt(1 / max(len(examples), 1) + 1 / max(len(against), 1))
        for name in (name for name in summary if name in other and not summary[name].integral):
            found += values.shift(name, summary[name], other[name], chance)
        found += values.class_shift(counts, _class_counts(against, other))
        found += _unknown(against, " in the other split") if "inputs" in other else []
    return Findings.ranked(found)


def _non_finite(examples: Examples, name: str) -> Iterator[values.NonFinite]:
    files = examples.trace(np.arange(len(examples)))["file"]
    for source in examples.sources:
        first = 0
        for count, columns in examples.chunks(source, [name]):
            if name in columns and len((column := columns[name]).values):
                bad = ~np.isfinite(column.values).reshape(len(column.values), -1)
                rows, dims = np.nonzero(bad)
                owners = np.repeat(np.arange(count), column.lengths)[rows]
                _, starts, counts = np.unique(owners, return_index=True, return_counts=True)
                for start, total in zip(starts, counts.tolist(), strict=True):
                    example, step = column.place(int(rows[start]))
                    where = f"{source.name}, record" if source.name else "example"
                    file = source.name or str(files[example])
                    yield values.NonFinite(
                        f"{where} {first + example}", total, int(step), int(dims[start]), file
                    )
            first += count


def _heavy_tails(examples: Examples, name: str, field: FieldSummary) -> list[Finding]:
    """Return the worst tail, leaving out flags and levels, whose rare values are no tail."""
    tails = list(values.heavy_tails(name, field))
    if not tails:
        return []
    distinct = [np.zeros(0) for _ in tails]
    for source in examples.sources:
        for _, columns in examples.chunks(source, [name]):
            if name not in columns:
                continue
            matrix = columns[name].values.reshape(-1, field.dims)
            for i, tail in enumerate(tails):
                if len(distinct[i]) <= _FEW_VALUES:
                    distinct[i] = np.union1d(distinct[i], matrix[:, tail.dimension])
            if len(distinct[0]) > _FEW_VALUES:
                return tails[:1]
    return [tail for tail, seen in zip(tails, distinct, strict=True) if len(seen) > _FEW_VALUES][:1]


def _class_counts(examples: Examples, summary: Summary) -> dict[str, int]:
    if "targets" not in summary or not summary["targets"].integral or not summary["targets"].scalar:
        return {}
    targets = examples["targets"].values
    numbers, counts = np.unique(targets[targets != IGNORED], return_counts=True)
    names = [examples.classes[n] if 0 <= n < len(examples.classes) else str(n) for n in numbers]
    return dict.fromkeys(examples.classes, 0) | dict(zip(names, counts.tolist(), strict=True))


def _lengths(examples: Examples, batches: Any) -> Iterator[Finding]:
    if batches is None:
        lengths = examples["inputs"].lengths
        padding, how = 1 - lengths.mean() / max(lengths.max(), 1), "Padded to the longest, "
    else:
        lengths, coverage, how = batches.lengths, batches.coverage(), "In these batches "
        padding = coverage.padded_share
        if (cut := coverage.cut_share) > MOST_CUT:
            message = (
                f"{percent(cut)} of the examples are cut short. A max_length of "
                f"{np.percentile(lengths, 95):,.0f} would keep 95% whole."
            )
            yield Finding("truncation", "warning", "", message, cut)
    if padding > MOST_PADDING:
        message = (
            f"{how}{percent(padding)} of all steps are padding, which costs time. Lower "
            "max_length, or use by_length=True."
        )
        yield Finding("padding", "info" if batches is None else "warning", "", message, padding)
    if (empty := np.flatnonzero(lengths == 0)).size:
        message = (
            f"{counted(len(empty), 'example')} with no steps, so a mean over the mask divides by "
            "0. Leave such examples out."
        )
        yield Finding("empty", "warning", f"example {empty[0]}", message, len(empty))


def _unknown(examples: Examples, where: str) -> Iterator[Finding]:
    ids = examples["inputs"].values
    if (
        examples.vocabulary_size
        and len(ids)
        and (share := float(np.mean(ids == examples.unknown))) > 0.1
    ):
        message = (
            f"{percent(share)} of the words{where} are unknown. Raise vocabulary_size, or train "
            "on more text."
        )
        yield Finding("unknown_words", "warning" if share > 0.2 else "info", "", message, share)
