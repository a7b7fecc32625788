"""Looking through a whole data set for what is wrong with it."""

from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

import numpy as np

from dataviz.analysis.checks import examples, ratings, speech
from dataviz.analysis.findings import Findings
from dataviz.batches.encoding import require_normalizer
from dataviz.batches.protocol import Batches
from dataviz.core.corpus import Corpus
from dataviz.core.errors import DataError, Finding
from dataviz.core.examples import Examples
from dataviz.core.normalizer import Normalizer
from dataviz.core.ratings import Ratings


def check(
    data: Any,
    *,
    against: Any = None,
    normalizer: Normalizer | None = None,
    executor: Executor | None = None,
) -> Findings:
    """Return a short, ranked list of what is wrong. docs/findings.md has the kinds and thresholds.

    Parameters
    ----------
    data : Corpus, Examples, Ratings, batcher or dict of them
        A batcher brings its normalizer, and what it cuts and pads. To have unreadable files
        listed, read a corpus with ``errors="skip"``. Of a dict of splits, training first, each is
        checked, and held against the others.
    against : Corpus, Examples or Ratings, optional
        Another split, to look for shifts and duplicates. Its own faults need a check of their own.
    normalizer : Normalizer, optional
        By default the one stored with a corpus.
    executor : concurrent.futures.Executor, optional
        Where the pass over the data runs; by default on threads. The result does not depend on it.

    Returns
    -------
    Findings

    Examples
    --------
    >>> import dataviz as dv
    >>> dv.check(dv.Corpus.from_arrays([[[1.0, 7], [2, 7], [4, 7]]]))[0].kind
    'constant_dimension'
    """
    if isinstance(data, Mapping) and data and against is None:
        return _check_splits(data, normalizer, executor)
    batches = data if isinstance(data, Batches) else None
    data, against = (x.data if isinstance(x, Batches) else x for x in (data, against))
    if not isinstance(data, Corpus | Examples | Ratings):
        raise DataError(
            f"Cannot check {type(data).__name__}. Give a batcher, or what dv.read_corpus, "
            "read_examples or read_ratings returns."
        )
    if not isinstance(against, type(data) | None):
        raise DataError(f"against must be {type(data).__name__} too, not {type(against).__name__}.")
    if normalizer is None:
        normalizer = (
            getattr(data, "stored", None)
            if batches is None
            else getattr(batches, "normalizer", None)
        )
    normalizer = normalizer and require_normalizer(normalizer)
    other: Any = against
    if isinstance(data, Corpus):
        findings = speech.check(data, other, normalizer, executor)
    elif isinstance(data, Examples):
        findings = examples.check(data, other, normalizer, executor, batches)
    else:
        findings = ratings.check(data, None if other is data else other)  # it holds its own splits
    more = []
    if batches is not None and batches.own_steps:
        message = (
            f"This check cannot see the effect of your {batches.own_steps}. It describes the data as it goes "
            "in, not the batches that come out. Look at those in dv.BatchBrowser(batches)."
        )
        more.append(Finding("not_checked", "info", "", message))
    if other is not None and (apart := _numbered_apart(data, other)):
        message = (
            f"The splits number their {apart} differently. They were compared by name, but a model "
            "sees the numbers. Read the second with like=train."
        )
        more.append(Finding("split_shift", "error", "", message))
    return Findings.ranked([*findings, *more], findings.notes) if more else findings


def _check_splits(
    splits: Mapping[str, Any], normalizer: Normalizer | None, executor: Executor | None
) -> Findings:
    """Check each split. The normalizer is judged on the training one, and shifts against that."""
    distinct: dict[int, tuple[str, Any]] = {}  # the splits of one Ratings are checked at once
    for name, part in splits.items():
        distinct.setdefault(id(part.data if isinstance(part, Batches) else part), (name, part))
    (first, train), *others = distinct.values()
    if not others:
        return check(train, normalizer=normalizer, executor=executor)
    judged = check(train, against=others[0][1], normalizer=normalizer, executor=executor)
    found = [_in_split(finding, first, others[0][0]) for finding in judged]
    for number, (name, part) in enumerate(others):
        own = check(part, against=train if number else None, executor=executor).items
        found += [_in_split(f, name, first) for f in own if f.kind != "normalizer_mismatch"]
        for other, held in others[:number]:
            shared = check(part, against=held, executor=executor)
            found += [
                _in_split(f, name, other) for f in shared if f.kind == "duplicate" and f not in own
            ]
    return Findings.ranked(found, judged.notes)


def _in_split(finding: Finding, split: str, other: str) -> Finding:
    message = finding.message.replace("he other split", f"he split {other!r}")
    return replace(finding, split=str(split), message=message)


def _numbered_apart(data: Corpus | Examples | Ratings, other: Any) -> str:
    """Return what has other numbers in the other split, if anything does."""
    if isinstance(data, Ratings):
        same = np.array_equal(data.user_ids, other.user_ids) and np.array_equal(
            data.item_ids, other.item_ids
        )
        return "" if same else "users and items"
    if isinstance(data, Examples) and data.vocabulary != other.vocabulary:
        return "words"
    pairs = list(zip(data.classes, other.classes, strict=False))
    if isinstance(data, Corpus):  # class 0 goes by many names, and a bare number by any
        pairs = [pair for k, pair in enumerate(pairs) if k > 0 and str(k) not in pair]
    return "classes" if any(ours != theirs for ours, theirs in pairs) else ""
