"""What is measured exactly, once a loader's rows have their places in a corpus."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from dataviz.analysis.checks.loader.evidence import Evidence, named
from dataviz.core.corpus import Corpus
from dataviz.core.errors import Finding
from dataviz.core.stretches import Stretches
from dataviz.core.wording import counted, listing, percent
from dataviz.loaders.record import Record

# In steps of the labels. Half a window of 25 ms is 1.25 steps of 10 ms, and of 32 ms it is 1.6.
_FRAMING, _SHIFT = 1.4, 1.75
_REACH = 300  # the greatest lag that is looked for
_NEAR = 1.5  # two changes of label that are so close are the same one
_MOST_CHANGES = 1000  # that the lag is fitted to


def account(seen: Evidence) -> tuple[list[Finding], list[str]]:
    """Say how many rows have a place."""
    traced, total = np.count_nonzero(seen.table["recording"] >= 0), len(seen.table)
    note = f"{traced:,} of {counted(total, 'row')} were traced to the source."
    if 2 * traced >= total:
        return [], [note]
    message = f"{note} The others are from elsewhere, silent, short, mixed or stretched, or fit two places."
    row = seen.example(seen.table[seen.table["recording"] < 0])
    return [seen.finding("not_checked", "info", row, message, traced / total)], [note]


def never_fed(corpus: Corpus, records: Sequence[Record]) -> Iterator[Finding]:
    """Find what comes in no row of the loaders that share a corpus."""
    if not all(len(record.table) for record in records):
        return
    loaders = [Evidence(record) for record in records]
    epochs = [[epoch for epoch in seen.epochs if seen.is_whole(epoch)] for seen in loaders]
    if not all(epochs):
        return
    fed = Stretches.of_rows(corpus, np.concatenate([seen.table for seen in loaders]))
    if not len(fed.recording):
        return
    gaps, is_fed = fed.gaps, np.isin(np.arange(len(corpus)), fed.recording)
    is_settled = np.ones(len(corpus), bool)
    for own in epochs:
        is_settled &= _settled(corpus, own, gaps.totals > 0)
    missed = gaps.totals * is_settled
    unplaced = sum(_unplaced(seen, own) for seen, own in zip(loaders, epochs, strict=True))
    sure = missed.sum() - unplaced
    if sure <= 2.5 * fed.slack + 0.05 * unplaced:
        return

    is_tail = gaps.end > gaps.lengths[gaps.recording] - gaps.lengths.max() * 1e-9
    is_tail &= (is_fed & is_settled)[gaps.recording]
    tails, absent = (gaps.end - gaps.start)[is_tail].sum(), np.flatnonzero(missed * ~is_fed)
    parts, causes = [], []
    if is_tail.any():
        parts.append(f"the tails of {is_tail.sum():,} of {counted(len(corpus), 'recording')}")
        causes.append("the remainder after the last whole chunk is dropped, or long files are cut")
    if len(absent):
        parts.append(f"all of {listing(corpus.names[number] for number in absent)}")
        causes.append("a filter drops files, or the source holds another split too")
    if missed[is_fed].sum() - tails > unplaced + fed.slack:
        parts.append("stretches before or between rows")
        causes.append("chunks are shorter than their stride, or some are filtered out")
    beyond = f", beyond {fed.in_words(unplaced)} that untraced rows may hold" if unplaced else ""
    message = (
        f"{fed.in_words(sure)} of the source ({percent(sure / fed.firsts[-1])}) come in no row"
        f"{beyond}: {'; '.join(parts)}. Likely cause: {'; or '.join(causes)}."
    )
    worst = np.argmax((gaps.end - gaps.start) * is_settled[gaps.recording])
    recording = corpus[int(gaps.recording[worst])]
    frame = max(int(recording.features.clock.seconds_to_frames(gaps.start[worst])), 0)
    yield Finding("never_fed", "warning", recording.name, message, sure, frame)


def _settled(corpus: Corpus, epochs: list[np.ndarray], has_gaps: np.ndarray) -> np.ndarray:
    """Return the recordings of which further epochs would feed no more, as they would by random crops."""
    first, last = (Stretches.of_rows(corpus, epoch) for epoch in (epochs[0], epochs[-1]))
    counts = np.bincount(last.recording, minlength=len(corpus))
    if len(epochs) > 1:  # most of its rows come again
        starts = np.r_[np.sort(first.end_to_end[0]), np.inf]
        nearest = starts[np.searchsorted(starts, last.end_to_end[0] - first.slack / 4)]
        comes_again = nearest <= last.end_to_end[0] + first.slack / 4
        is_fixed = 2 * np.bincount(last.recording, comes_again, len(corpus)) > counts
        others = np.setxor1d(first.recording, last.recording)
        takes_same_files = 4 * len(others) < np.count_nonzero(counts == 0)
    else:  # a row starts at its start or where another row ends
        joints = np.r_[np.sort(np.r_[last.firsts, last.end_to_end[1]]), np.inf]
        nearest = joints[np.searchsorted(joints, last.end_to_end[0] - last.slack / 2)]
        is_joined = nearest <= last.end_to_end[0] + last.slack / 2
        is_fixed = 2 * np.bincount(last.recording, is_joined, len(corpus)) > counts
        takes_same_files = counts.max() == 1 or counts.sum() > 10 * np.count_nonzero(counts)
    judged = is_fixed[has_gaps & (counts > 0)]
    if 2 * judged.sum() < len(judged):  # the few are so by chance
        return (counts == 0) & takes_same_files & ~np.isin(np.arange(len(corpus)), first.recording)
    return is_fixed | (counts == 0)


def _unplaced(seen: Evidence, epochs: list[np.ndarray]) -> float:
    """Return how much of the source may be in rows that are untraced, dropped or another rank's."""
    traced = seen.table[seen.table["recording"] >= 0]
    if not len(traced):
        return np.inf
    step = np.median((traced["end"] - traced["start"]) / traced["length"])
    # A row that is untraced or dropped in only one epoch leaves no gap.
    untraced = min(epoch["length"][epoch["recording"] < 0].sum(dtype=float) for epoch in epochs)
    dropped = max((seen.promises.dataset or 0) - len(epochs[0]), 0)
    if seen.promises.with_replacement:
        dropped = seen.promises.dataset or len(epochs[0])
    return float(step * (untraced + dropped * np.percentile(traced["length"], 90)))


def overlap(corpus: Corpus, ours: Evidence, theirs: Evidence) -> Iterator[Finding]:
    """Find rows for validation that share time with rows for training."""
    rows = theirs.first[theirs.first["recording"] >= 0]
    trained, held = Stretches.of_rows(corpus, ours.table), Stretches.of_rows(corpus, rows)
    edges, counts = trained.runs
    covered = np.r_[0, np.cumsum(np.diff(edges) * (counts > 0))]
    start, end = held.end_to_end
    shared = np.interp(end, edges, covered) - np.interp(start, edges, covered)
    overlaps = shared > 2 * held.slack
    if not overlaps.any():
        return
    worst, (firsts, lasts) = shared.argmax(), trained.end_to_end
    common = np.minimum(lasts, end[worst]) - np.maximum(firsts, start[worst])
    row = ours.example(ours.table[ours.table["recording"] >= 0][common >= common.max() / 2])
    message = (
        f"{counted(int(overlaps.sum()), 'row')} of the other split ({percent(overlaps.mean())}) "
        f"share {held.in_words(shared[overlaps].sum())} with rows that are trained on; this one "
        f"overlaps its {named(rows[worst])} in {corpus.names[row['recording']]}. Likely cause: chunks "
        "or crops are made before the data is split. Split by recording first."
    )
    yield ours.finding("duplicate", "error", row, message, int(overlaps.sum()))


class _Lag(NamedTuple):
    """How late the fed labels are, in their steps."""

    shift: float
    drift: float = 0  # what it has grown by at the end of the row or the recording
    within: str = ""  # which of the two
    row: int = 0  # one that shows it


def labels(corpus: Corpus, seen: Evidence) -> list[Finding] | None:
    """Compare the fed labels with the corpus's. Return None if there are none to compare."""
    if seen.labels == "clip" and corpus.clip_labels is not None:
        rows = seen.first[seen.first["recording"] >= 0]
        filed, owners = corpus.clip_labels[rows["recording"]], np.arange(len(rows))
        return list(_mismatch(corpus, seen, rows, filed, rows["label"], owners))
    kept = [x for x in seen.record.labels if corpus[int(x[0]["recording"])].annotation is not None]
    if not kept or corpus.clip_labels is not None:
        return None
    rows, lag = np.array([row for row, _ in kept]), _lag(corpus, kept)
    found = list(_lag_finding(seen, rows, lag))
    if lag.drift:
        return found
    filed = np.concatenate([_filed(corpus, row, len(fed), lag.shift) for row, fed in kept])
    fed = np.concatenate([fed for _, fed in kept])
    owners = np.repeat(np.arange(len(kept)), [len(fed) for _, fed in kept])
    return [*found, *_mismatch(corpus, seen, rows, filed, fed, owners)]


def _changes(labels: np.ndarray) -> np.ndarray:
    """Return the steps at which one class follows another."""
    return 1 + np.flatnonzero((labels[1:] != labels[:-1]) & (labels[1:] >= 0) & (labels[:-1] >= 0))


def _lag(corpus: Corpus, kept: list[tuple[np.void, np.ndarray]]) -> _Lag:
    """Return the shift, or else the drift, that puts most changes of label on those of the files."""

    @cache
    def times_of(number: int) -> np.ndarray:
        recording = corpus[number]
        changes = _changes(np.asarray(recording.frame_labels))
        return recording.features.clock.frames_to_seconds(changes - 0.5)

    changes = [(number, at) for number, (_, fed) in enumerate(kept) for at in _changes(fed)]
    changes = changes[:: 1 + len(changes) // _MOST_CHANGES]
    pairs = []  # each fed change, with each of the file's that is within reach
    for change, (number, at) in enumerate(changes):
        row, fed = kept[number]
        step = (float(row["end"]) - float(row["start"])) / len(fed)
        place = row["start"] / step + at
        lags = place - times_of(int(row["recording"])) / step
        pairs += [(lag, change, number, at, place) for lag in lags[np.abs(lags) < _REACH]]
    if not pairs:
        return _Lag(0)
    lags, change, number, in_row, in_recording = np.transpose(pairs)

    def fitted(lags: np.ndarray) -> tuple[int, float, int]:
        """Return how many changes share a lag, that lag, and a row that has it."""
        counts = np.convolve(np.bincount(np.rint(lags + 2 * _REACH).astype(int)), [1, 2, 1], "same")
        lag = float(counts.argmax() - 2 * _REACH)
        for _ in range(2):
            is_near = np.abs(lags - lag) <= _NEAR
            lag = lags[is_near].mean()
        return len(np.unique(change[is_near])), lag, int(number[is_near][0])

    agreeing, shift, example = fitted(lags)
    best, most = _Lag(shift, row=example), max(agreeing, 5)
    if agreeing < 0.8 * len(changes):
        for within, places in (("row", in_row), ("recording", in_recording)):
            for drift in range(-_REACH + 1, _REACH, 2):
                count, shift, _ = fitted(lags - drift * places / max(places.max(), 1))
                if count > max(most, 1.25 * agreeing) and abs(drift) > 2:
                    best, most = _Lag(shift, drift, within, int(number[places.argmax()])), count
    agreeing = most if best.drift else agreeing
    return best if agreeing >= max(4, 0.6 * len(changes)) else _Lag(0)


def _lag_finding(seen: Evidence, rows: np.ndarray, lag: _Lag) -> Iterator[Finding]:
    value, severity = round(lag.shift + lag.drift, 1), "warning"
    size = f"{abs(value):g} frames {'late' if value > 0 else 'early'}"
    if lag.drift:
        message = (
            f"The fed labels drift from the source's, until they are {size} at the end of the "
            f"longest {lag.within}. Likely cause: they are made with another hop or rate."
        )
    elif abs(lag.shift) >= _SHIFT:
        message = (
            f"The fed labels are the source's, but {size}. Likely cause: inputs and labels are "
            "cut, padded or trimmed apart."
        )
    elif abs(lag.shift) >= _FRAMING:
        severity = "info"
        message = f"The fed labels are {size}. That is a small shift, or half of a long window."
    else:
        return
    yield seen.finding("label_lag", severity, rows[lag.row], message, value)


def _filed(corpus: Corpus, row: np.void, steps: int, shift: float) -> np.ndarray:
    """Return the file's class for each step of a row; negative near a change, where conventions differ."""
    recording = corpus[int(row["recording"])]
    labels, clock = np.asarray(recording.frame_labels), recording.features.clock
    step = (float(row["end"]) - float(row["start"])) / steps
    places = np.arange(steps) + 0.5 - shift
    room = _NEAR * step + clock.hop / clock.rate / 2
    frames = clock.seconds_to_frames(float(row["start"]) + places * step + [[-room], [0], [room]])
    before, at, after = labels.take(frames, mode="clip")
    is_inside = (places > 0) & (places < steps) & (frames[1] >= 0) & (frames[1] < len(labels))
    return np.where(is_inside & (before == at) & (at == after), at, -1)


def _mismatch(
    corpus: Corpus,
    seen: Evidence,
    rows: np.ndarray,
    filed: np.ndarray,
    fed: np.ndarray,
    owners: np.ndarray,
) -> Iterator[Finding]:
    """Find rows whose labels are not the files', under the numbering that fits most."""
    is_known = (filed >= 0) & (fed >= 0)
    filed, fed, owners = filed[is_known], fed[is_known], owners[is_known]
    if not len(fed):
        return
    numbering = _commonest(filed, fed)
    compared = np.bincount(owners, minlength=len(rows))
    wrong = np.bincount(owners, numbering[filed] != fed, len(rows))
    is_wrong = wrong > 0.1 * compared + 5 * (seen.labels == "frame")
    share, severity = is_wrong.sum() / np.count_nonzero(compared), "error"
    if share > 0.002:  # a row in a thousand may be placed wrongly
        row = seen.example(rows[wrong >= wrong.max() / 2])
        message = (
            f"{percent(share)} of the rows have other labels than the source has for their place, "
            f"under any one numbering; this one is from {corpus.names[row['recording']]}. Likely "
            "cause: inputs and labels are cropped or shuffled apart, or numbered for each file."
        )
        if np.mean(_commonest(fed, filed)[fed] == filed) > 0.99 and len(np.unique(fed)) > 1:
            severity = "info"
            message = "The fed labels divide the source's classes further, as another tier may."
        yield seen.finding("label_mismatch", severity, row, message, share)
    elif len(np.unique(fed)) == 1 and np.bincount(filed).max() < 0.95 * len(filed):
        message = (
            f"Every fed label is {fed[0]}, where the source has "
            f"{listing(corpus.classes[number] for number in np.unique(filed))}."
        )
        yield seen.finding("label_mismatch", severity, seen.example(rows), message, 1)


def _commonest(keys: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return for each key the value that goes with it most often."""
    pairs, counts = np.unique(keys.astype(np.int64) << 32 | values, return_counts=True)
    pairs = pairs[np.argsort(counts, kind="stable")]
    commonest = np.zeros(keys.max() + 1, np.int64)
    commonest[pairs >> 32] = pairs & 0xFFFFFFFF  # the last that is written stays
    return commonest
