"""Looking through a whole data set, or all that a loader delivers, for what is wrong."""

from collections.abc import Iterator, Mapping
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from dataviz.analysis.checks import examples, ratings, speech
from dataviz.analysis.checks.loader import audit
from dataviz.analysis.checks.loader.source import never_fed
from dataviz.analysis.findings import Findings
from dataviz.batches.encoding import require_normalizer
from dataviz.batches.protocol import Batches
from dataviz.batches.sequence import SequenceBatches
from dataviz.core.corpus import Corpus
from dataviz.core.errors import DataError, Finding, check_int
from dataviz.core.examples import Examples
from dataviz.core.normalizer import Normalizer
from dataviz.core.ratings import Ratings
from dataviz.core.wording import percent
from dataviz.loaders.kinds import are_splits
from dataviz.loaders.reading import record_of
from dataviz.loaders.record import Record

_OWN_LIMIT = 200  # batches of an epoch that show what the user's code does to a batcher of ours


def check(
    data: Any,
    *,
    against: Any = None,
    normalizer: Normalizer | None = None,
    executor: Executor | None = None,
    epochs: int = 2,
    limit: int | None = None,
    **roles: Any,
) -> Findings:
    """Return a short, ranked list of what is wrong with a data set or a loader.

    docs/findings.md and docs/loaders.md have the kinds and thresholds. Reading a loader shows its
    progress, and an interrupt gives the findings so far. The notes say what they cover.

    Parameters
    ----------
    data : Corpus, Examples, Ratings, batcher, loader, batch, or a dict of them as splits
        A batcher brings its normalizer and what it cuts and pads, and what any code of yours does
        to its batches is audited. A loader from `watch` is judged by the epochs that it has run.
        Of a dict, training first, each split is checked and held against the others. To have
        unreadable files listed, read a corpus with ``errors="skip"``.
    against : optional
        Another split of the same kind, to look for shifts and duplicates. A loader is taken to be
        for validation, and is checked too.
    normalizer : Normalizer, optional
        By default the one stored with a corpus.
    executor : concurrent.futures.Executor, optional
        Where the pass over a data set runs; by default on threads. The result does not depend on it.
    epochs : int
        How many to read of a loader. ``set_epoch`` is called before each, where there is one.
    limit : int, optional
        The most batches to read of an epoch: by default all, or 1,000 if the loader has no length.
    **roles
        For a loader, the options of `watch`.

    Returns
    -------
    Findings

    Examples
    --------
    >>> import dataviz as dv
    >>> dv.check(dv.Corpus.from_arrays([[[1.0, 7], [2, 7], [4, 7]]]))[0].kind
    'constant_dimension'
    >>> sound = 1e-5 * np.random.default_rng(0).standard_normal((4, 16000))
    >>> dv.check([{"audio": sound}], epochs=1)[0].kind
    'odd_level'
    """
    splits = data if are_splits(data) and against is None else None
    first = data if splits is None else next(iter(splits.values()))
    if not _is_ours(first):
        if normalizer is not None:
            raise DataError(
                "normalizer= is not for a loader, whose values are judged as they are fed."
            )
        loaders = splits or ({"": data} if against is None else {"": data, "valid": against})
        read = partial(record_of, options=roles, epochs=check_int("epochs", epochs), limit=limit)
        return audit_splits({name: read(loader) for name, loader in loaders.items()})
    if roles:
        raise DataError(f"{min(roles)}= is for loaders, not for {type(first).__name__}.")
    one = partial(_check_ours, executor=executor, epochs=epochs, limit=limit or _OWN_LIMIT)
    return (
        one(data, against, normalizer) if splits is None else _check_splits(splits, normalizer, one)
    )


def _is_ours(data: object) -> bool:
    """Whether something is a data set of ours, or a batcher that is iterated as ours are."""
    is_batcher = isinstance(data, Batches) and not data.has_own_iteration
    return is_batcher or isinstance(data, Corpus | Examples | Ratings)


def audit_splits(records: Mapping[str, Record]) -> Findings:
    """Audit the records of loaders. The first is for training, and the others are held out."""
    (first, train), *others = records.items()
    judged = audit(train, others[0][1] if others else None)
    found = [_in_split(each, first, others[0][0]) if others else each for each in judged]
    for number, (name, record) in enumerate(others):
        own = audit(record, train if number else None, held_out=True)
        found += [_in_split(finding, name, first) for finding in own]
    for name, record in records.items():  # what one split leaves out, another may feed
        sharing = [other for other in records.values() if other.has_source_of(record)]
        if record.source is not None and sharing[0] is record:
            unfed = never_fed(record.source, sharing)
            found += [replace(finding, split=name if others else "") for finding in unfed]
    return Findings.ranked(found, judged.notes)


def _check_ours(
    data: Any,
    against: Any,
    normalizer: Normalizer | None,
    executor: Executor | None,
    epochs: int,
    limit: int,
) -> Findings:
    batches = data if isinstance(data, Batches) else None
    data, other = (x.data if isinstance(x, Batches) else x for x in (data, against))
    if not isinstance(other, type(data) | None):
        raise DataError(f"against must be {type(data).__name__} too, not {type(other).__name__}.")
    if normalizer is not None:
        require_normalizer(normalizer)
    elif batches is None:
        normalizer = getattr(data, "stored", None)
    elif isinstance(own := getattr(batches, "normalizer", None), Normalizer):
        normalizer = own  # one that is fitted on each recording or speaker cannot be a misfit
    if isinstance(data, Corpus):
        findings = speech.check(data, other, normalizer, executor)
    elif isinstance(data, Examples):
        findings = examples.check(data, other, normalizer, executor, batches)
    else:
        findings = ratings.check(data, None if other is data else other)  # it holds its own splits
    more, notes = list[Finding](), list(findings.notes)
    if isinstance(data, Corpus) and isinstance(batches, SequenceBatches):
        more += _cut_and_padded(batches)
    if (
        batches is not None
        and batches.own_steps
        and not any(f.severity == "error" for f in findings)
    ):
        more += _audit_own_steps(batches, epochs, limit, notes)
    if other is not None and (apart := _numbered_apart(data, other)):
        message = (
            f"The splits number their {apart} differently. They were compared by name, but a model "
            "sees the numbers. Read the second with like=train."
        )
        more.append(Finding("split_shift", "error", "", message))
    found = [*findings, *more]
    if getattr(batches, "multi_hot", False):  # no class is lost
        found = [finding for finding in found if finding.kind != "overlapping_labels"]
    return Findings.ranked(found, notes)


def _cut_and_padded(batches: SequenceBatches) -> Iterator[Finding]:
    """Yield what a corpus loses by the length of its rows."""
    coverage = batches.coverage()
    if (cut := coverage.cut_share) > examples.MOST_CUT:
        message = (
            f"max_length cuts {percent(cut)} of the recordings short. chunk={batches.max_length} "
            "would feed all their frames."
        )
        yield Finding("truncation", "warning", "", message, cut)
    if (padding := coverage.padded_share) > examples.MOST_PADDING:
        message = (
            f"In these batches {percent(padding)} of all frames are padding, which costs time. "
            "Use a shorter chunk=, or by_length=True."
        )
        yield Finding("padding", "warning", "", message, padding)


def _audit_own_steps(
    batches: Batches, epochs: int, limit: int, notes: list[str]
) -> Iterator[Finding]:
    """Yield what the audit finds after the user's code, and not before it."""
    if not len(batches):
        return
    try:
        record = record_of(batches, {}, epochs, limit)
    except DataError as error:
        message = f"What your {batches.own_steps} gives could not be audited. {error}"
        yield Finding("not_checked", "info", "", message)
        return
    before = {(f.kind, f.severity) for f in audit(record_of(batches.plain(), {}, epochs, limit))}
    notes.append(f"The audit of your {batches.own_steps} covers {', '.join(record.facts())}.")
    for finding in audit(record):
        if (finding.kind, finding.severity) not in before:
            yield replace(finding, message=f"After your {batches.own_steps}: {finding.message}")


def _check_splits(splits: Mapping[str, Any], normalizer: Normalizer | None, check: Any) -> Findings:
    """Check each split. The normalizer is judged on the training one, and shifts against that."""
    distinct: dict[int, tuple[str, Any]] = {}  # the splits of one Ratings are checked at once
    for name, part in splits.items():
        distinct.setdefault(id(part.data if isinstance(part, Batches) else part), (name, part))
    (first, train), *others = distinct.values()
    judged = check(train, others[0][1] if others else None, normalizer)
    if not others:
        return judged
    found = [_in_split(finding, first, others[0][0]) for finding in judged]
    for number, (name, part) in enumerate(others):
        own = check(part, train if number else None, None)
        found += [_in_split(f, name, first) for f in own if f.kind != "normalizer_mismatch"]
        for other, held in others[:number]:
            kinds = ("duplicate", "shared_speaker", "shared_file")
            shared = [f for f in check(part, held, None) if f.kind in kinds and f not in own]
            found += [_in_split(finding, name, other) for finding in shared]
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
