"""The checks of sequences, text and records."""

from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Executor
from typing import Any

import numpy as np

from dataviz.analysis.checks import values
from dataviz.analysis.findings import Findings, grouped
from dataviz.core.errors import DataError, Finding
from dataviz.core.examples import UNKNOWN, Examples
from dataviz.core.normalizer import Normalizer
from dataviz.core.wording import counted, listing, percent
from dataviz.stats.summary import Summary, summarize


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
        found += [*values.basics(name, field), *values.heavy_tails(name, field)]
        if normalizer is not None and (
            name in normalizer.fields or (name, normalizer.fields) == ("inputs", ("features",))
        ):
            found += values.normalization(name, field, normalizer.of(name))
    found = grouped(found)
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
        found += [
            *values.class_shift(counts, _class_counts(against, other)),
            *_duplicates(examples, against),
        ]
        found += _unknown(against, " in the other split") if "inputs" in other else []
    return Findings.ranked(found)


def _class_counts(examples: Examples, summary: Summary) -> dict[str, int]:
    if "targets" not in summary or not summary["targets"].integral or not summary["targets"].scalar:
        return {}
    numbers, counts = np.unique(examples["targets"].values, return_counts=True)
    names = [examples.classes[n] if 0 <= n < len(examples.classes) else str(n) for n in numbers]
    return dict.fromkeys(examples.classes, 0) | dict(zip(names, counts.tolist(), strict=True))


def _lengths(examples: Examples, batches: Any) -> Iterator[Finding]:
    if batches is None:
        lengths = examples["inputs"].lengths
        padding, how = 1 - lengths.mean() / max(lengths.max(), 1), "Padded to the longest, "
    else:
        lengths, coverage, how = batches.lengths, batches.coverage(), "In these batches "
        padding = coverage.padded_share
        if (cut := coverage.cut_share) > 0.25:
            message = (
                f"{percent(cut)} of the examples are cut short. A max_length of "
                f"{np.percentile(lengths, 95):,.0f} would keep 95% whole."
            )
            yield Finding("truncation", "warning", "", message, cut)
    if padding > 0.7:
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
    if examples.vocabulary_size and len(ids) and (share := float(np.mean(ids == UNKNOWN))) > 0.1:
        message = (
            f"{percent(share)} of the words{where} are unknown. Raise vocabulary_size, or train "
            "on more text."
        )
        yield Finding("unknown_words", "warning" if share > 0.2 else "info", "", message, share)


def _fingerprints(examples: Examples, fields: list[str]) -> Iterator[int]:
    for source in examples.sources:
        for count, columns in examples.chunks(source, fields):
            for i in range(count):
                if examples.vocabulary and "inputs" in columns:  # each file may have its own ids
                    yield hash(tuple(examples.words(columns["inputs"][i])))
                    continue
                parts = (np.asarray(columns[name][i]) for name in fields if name in columns)
                yield hash(
                    tuple(
                        x.astype(float).tobytes() if x.dtype.kind in "biuf" else repr(x.tolist())
                        for x in parts
                    )
                )


def _duplicates(examples: Examples, against: Examples) -> Iterator[Finding]:
    fields = ["inputs"] if "inputs" in examples else list(examples.fields)
    theirs = Counter(_fingerprints(against, fields))
    ours = {
        mark: i
        for i, mark in reversed(list(enumerate(_fingerprints(examples, fields))))
        if mark in theirs
    }
    if ours:
        count = sum(theirs[mark] for mark in ours)
        message = (
            f"{count:,} of the other split's {counted(len(against), 'example')} are in this one "
            "too, so held-out scores will be too good. Remove duplicates before splitting."
        )
        severity = (
            "error" if count > 0.02 * len(against) else "warning"
        )  # short texts recur by chance
        yield Finding("duplicate", severity, f"example {min(ours.values())}", message, count)
