"""What is measured exactly, once a loader's rows have their places in a corpus."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import compress
from typing import NamedTuple

import numpy as np

from dataviz.analysis.checks.loader.evidence import Evidence, named
from dataviz.core.corpus import Corpus
from dataviz.core.errors import Finding
from dataviz.core.stretches import Stretches
from dataviz.core.wording import counted, listing, percent
from dataviz.loaders.measures import traced_rows
from dataviz.loaders.record import FedLabels, Record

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
    message = (
        f"{note} The others are from elsewhere, silent, short, mixed, stretched or warped in time, "
        "or fit two places; or their features are of a kind that is not recognized."
    )
    row = seen.example(seen.table[seen.table["recording"] < 0])
    return [seen.finding("not_checked", "info", row, message, traced / total)], [note]


def never_fed(corpus: Corpus, records: Sequence[Record]) -> Iterator[Finding]:
    """Find what comes in no row of the loaders that share a corpus."""
    if not all(len(record.table) for record in records):
        return
    loaders = [Evidence(record) for record in records]
    table = np.concatenate([seen.table for seen in loaders])
    fed = Stretches.of_rows(corpus, table)
    if not len(fed.recording) or not all(map(_whole_epochs, loaders)):
        return
    gaps, step = fed.gaps, _step(traced_rows(table))
    is_settled = np.all([_settled(corpus, seen, gaps.totals > 0) for seen in loaders], axis=0)
    lengths = (gaps.end - gaps.start) * is_settled[gaps.recording]
    # Rows that were not seen, or not traced, can only lie in gaps that have room for one.
    total = lengths.sum()
    has_room = lengths > step * table["length"].min() - fed.slack
    unseen = sum(_unseen(corpus, seen, step) for seen in loaders)
    if lengths[has_room].sum() < 1.05 * unseen + fed.slack:
        lengths[has_room], unseen = 0, 0
    severity, least = "warning", 2.5 * fed.slack
    if not all(map(_would_repeat, loaders)):
        if lengths[~has_room].sum() > least:
            lengths[has_room], unseen = 0, 0
        else:
            severity = "info"
    lost = lengths.sum() - unseen
    if lost <= least:
        return

    amount = f"At least {fed.in_words(lost)}" if lost < total else fed.in_words(lost)
    beyond = f", beyond {fed.in_words(unseen)} that untraced or dropped rows may hold"
    message = (
        f"{amount} of the source ({percent(lost / fed.firsts[-1])}) come in no row"
        f"{beyond if unseen else ''}: {_what_is_lost(fed, lengths, unseen)}"
    )
    if severity == "info":
        message += " Or else they come in another epoch, or to another rank."
    recording = corpus[int(gaps.recording[lengths.argmax()])]
    frame, _ = recording.frames_between(gaps.start[lengths.argmax()], recording.end)
    yield Finding("never_fed", severity, recording.name, message, lost, frame)


def _what_is_lost(fed: Stretches, lengths: np.ndarray, unseen: float) -> str:
    """Name the kinds of gap that unseen rows cannot hold, and their likely causes."""
    gaps, corpus = fed.gaps, fed.corpus
    is_absent = ~np.isin(gaps.recording, fed.recording) & (lengths > 0)
    is_tail = np.isclose(gaps.end, corpus.ends[gaps.recording]) & ~is_absent & (lengths > 0)
    kinds = [
        (
            is_tail,
            f"the tails of {is_tail.sum():,} of {counted(len(corpus), 'recording')}",
            "the remainder after the last whole chunk is dropped, or long files are cut",
        ),
        (
            is_absent,
            f"all of {listing(corpus.names[number] for number in gaps.recording[is_absent])}",
            "a filter drops files, or the source holds another split too",
        ),
        (
            ~is_tail & ~is_absent,
            "stretches before or between rows",
            "chunks are shorter than their stride, or some are filtered out",
        ),
    ]
    totals = [lengths[marked].sum() for marked, _, _ in kinds]
    least = min(1.05 * unseen + fed.slack, max(totals))
    _, parts, causes = zip(*compress(kinds, np.greater_equal(totals, least)), strict=True)
    return f"{'; '.join(parts)}. Likely cause: {'; or '.join(causes)}."


def _whole_epochs(seen: Evidence) -> list[np.ndarray]:
    return [epoch for epoch in seen.epochs if seen.is_whole(epoch)]


def _step(traced: np.ndarray) -> float:
    """Return how long a step of some rows is, on the source's clock."""
    return float(np.median((traced["end"] - traced["start"]) / traced["length"]))


def _would_repeat(seen: Evidence) -> bool:
    """Whether there is evidence of what another epoch brings: a second one, a count, or no shuffling."""
    traced = traced_rows(seen.first)
    is_in_order = (
        np.mean(np.diff(traced["recording"], prepend=0) < 0) < 0.1 if len(traced) else True
    )
    return len(_whole_epochs(seen)) > 1 or seen.promises.dataset is not None or bool(is_in_order)


def _is_near(times: np.ndarray, others: np.ndarray, reach: float) -> np.ndarray:
    """Return whether each time is within reach of one of the others."""
    others = np.r_[np.sort(others), np.inf]
    return others[np.searchsorted(others, times - reach)] <= times + reach


def _settled(corpus: Corpus, seen: Evidence, has_gaps: np.ndarray) -> np.ndarray:
    """Return the recordings of which further epochs would feed no more, as they would by random crops."""
    epochs = _whole_epochs(seen)
    first, last = (Stretches.of_rows(corpus, epoch) for epoch in (epochs[0], epochs[-1]))
    counts = np.bincount(last.recording, minlength=len(corpus))
    if len(epochs) > 1:  # most of its rows come again
        is_regular = _is_near(last.end_to_end[0], first.end_to_end[0], first.slack / 4)
        others = np.setxor1d(first.recording, last.recording)
        takes_same_files = 4 * len(others) < np.count_nonzero(counts == 0)
    else:  # a row starts at its start or where another row ends
        joints = np.r_[last.firsts, last.end_to_end[1]]
        is_regular = _is_near(last.end_to_end[0], joints, last.slack / 2)
        takes_same_files = counts.max() == 1 or counts.sum() > 10 * np.count_nonzero(counts)
    is_fixed = 2 * np.bincount(last.recording, is_regular, len(corpus)) > counts
    judged = is_fixed[has_gaps & (counts > 0)]
    if 2 * judged.sum() < len(judged):  # the few are so by chance
        takes_same_files &= len(epochs[0]) >= (seen.promises.dataset or 0)
        return (counts == 0) & takes_same_files & ~np.isin(np.arange(len(corpus)), first.recording)
    return is_fixed | (counts == 0)


def _unseen(corpus: Corpus, seen: Evidence, step: float) -> float:
    """Return how much of the source may be in rows that are untraced, dropped or another rank's."""
    epochs, traced = _whole_epochs(seen), traced_rows(seen.table)
    # A row that is untraced in only one epoch leaves no gap.
    untraced = min((epoch["length"][epoch["recording"] < 0] for epoch in epochs), key=sum)
    fed = Stretches.of_rows(corpus, traced)
    starts = np.sort(fed.end_to_end[0])
    is_new = np.diff(starts, prepend=-np.inf) > fed.slack / 4
    times = np.diff(np.flatnonzero(is_new), append=len(starts))  # that each place came
    batches = np.unique(epochs[0]["batch"], return_counts=True)[1]
    if seen.promises.dataset is not None:
        missing = max(seen.promises.dataset - len(times) - len(untraced), 0)
    elif len(epochs) > 1:  # thrice Chao's estimate of what has not come yet
        once, twice = np.count_nonzero(times == 1), np.count_nonzero(times == 2)
        missing = round(1.5 * once**2 / (twice + 1) * (1 - 1 / len(epochs)))
        if once > 0.8 * len(times):  # these are random crops, of which there is no end
            missing = 0
    else:  # a short last batch may have been dropped
        missing = batches[-1] - 1 if len(batches) > 1 and batches[-1] == batches[0] else 0
    return step * (untraced.sum(dtype=float) + missing * np.percentile(seen.table["length"], 90))


def overlap(corpus: Corpus, ours: Evidence, theirs: Evidence) -> Iterator[Finding]:
    """Find rows for validation that share time with rows for training."""
    rows = traced_rows(theirs.first)
    trained, held = Stretches.of_rows(corpus, ours.table), Stretches.of_rows(corpus, rows)
    edges, counts = trained.runs
    covered = np.r_[0, np.cumsum(np.diff(edges) * (counts > 0))]
    start, end = held.end_to_end
    shared = np.interp(end, edges, covered) - np.interp(start, edges, covered)
    overlaps = shared > 2 * held.slack
    if not overlaps.any():
        return
    share = overlaps.sum() / len(theirs.first)
    worst, (firsts, lasts) = shared.argmax(), trained.end_to_end
    common = np.minimum(lasts, end[worst]) - np.maximum(firsts, start[worst])
    row = ours.example(traced_rows(ours.table)[common >= common.max() / 2])
    message = (
        f"{counted(int(overlaps.sum()), 'row')} of the other split ({percent(share)}) "
        f"share {held.in_words(shared[overlaps].sum())} with rows that are trained on. Its "
        f"{named(rows[worst])} overlaps this row, in {corpus.names[row['recording']]}. Likely cause: chunks "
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
        rows = traced_rows(seen.first)
        filed, owners = corpus.clip_labels[rows["recording"]], np.arange(len(rows))
        speakers = corpus.table["speaker"].factorize()[0][rows["recording"]]
        if _are_speakers(speakers, rows["label"]) and not _are_speakers(speakers, filed):
            return None
        return list(_mismatch(corpus, seen, rows, filed, rows["label"], owners))
    kept = [x for x in seen.record.labels if corpus[x.recording].annotation is not None]
    if not kept or corpus.clip_labels is not None:
        return None
    rows, lag = np.array([each.row for each in kept]), _lag(corpus, kept)
    found = list(_lag_finding(seen, rows, lag, _half_window(seen, kept[0])))
    if lag.drift:
        return found
    filed = np.concatenate([_filed(corpus, each, lag.shift) for each in kept])
    fed = np.concatenate([each.classes for each in kept])
    owners = np.repeat(np.arange(len(kept)), [len(each.classes) for each in kept])
    mismatch = list(_mismatch(corpus, seen, rows, filed, fed, owners))
    if any(each.severity == "error" and each.value > 0.5 for each in mismatch):
        return mismatch  # dense labels fit some lag by chance
    return [*found, *mismatch]


def _are_speakers(speakers: np.ndarray, classes: np.ndarray) -> bool:
    """Whether each speaker has one class, and that is not for want of rows."""
    pairs, count = set(zip(speakers, classes, strict=True)), len(set(speakers))
    return 1 < count == len(pairs) < len(speakers) / 2


def _half_window(seen: Evidence, example: FedLabels) -> float:
    """Return how far a row's first frame is centred from where it was cut, in steps of the labels.

    Rows that begin with their recordings show that. It is 0 for centred frames.
    """
    if grid := seen.record.options.get("grid"):
        return float(grid.frames_to_seconds(0) / example.step)
    traced = traced_rows(seen.first)
    centres = traced["start"] / _step(traced) + 0.5
    at_start = centres[centres < 6]
    if 2 * len(at_start) < len(np.unique(traced["recording"])):
        return 0
    return float(np.median(at_start) / example.stride)


def _changes(labels: np.ndarray) -> np.ndarray:
    """Return the steps at which one class follows another."""
    return 1 + np.flatnonzero((labels[1:] != labels[:-1]) & (labels[1:] >= 0) & (labels[:-1] >= 0))


def _lag(corpus: Corpus, kept: list[FedLabels]) -> _Lag:
    """Return the shift, or else the drift, that puts most changes of label on those of the files."""

    @cache
    def times_of(number: int) -> np.ndarray:
        recording = corpus[number]
        changes = _changes(np.asarray(recording.frame_labels))
        return recording.features.clock.frames_to_seconds(changes - 0.5)

    changes = [(number, at) for number, each in enumerate(kept) for at in _changes(each.classes)]
    changes = changes[:: 1 + len(changes) // _MOST_CHANGES]
    pairs = []  # each fed change, with each of the file's that is within reach
    for change, (number, at) in enumerate(changes):
        fed = kept[number]
        place = fed.start / fed.step + at
        lags = place - times_of(fed.recording) / fed.step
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


def _lag_finding(
    seen: Evidence, rows: np.ndarray, lag: _Lag, half_window: float
) -> Iterator[Finding]:
    value, severity = round(lag.shift + lag.drift, 1), "warning"
    size = f"{abs(value):g} frames {'late' if value > 0 else 'early'}"
    if lag.drift:
        message = (
            f"The fed labels drift from the source's, until they are {size} at the end of the "
            f"longest {lag.within}. Likely cause: they are made with another hop or rate."
        )
    elif 0 < lag.shift < half_window + 0.3:  # a frame has the label of its start
        return
    elif abs(lag.shift) >= _SHIFT:
        message = (
            f"The fed labels are the source's, but {size}. Likely cause: inputs and labels are "
            "cut, padded or trimmed apart, or a long window has the label of its edge."
        )
    elif abs(lag.shift) >= _FRAMING:
        severity = "info"
        message = f"The fed labels are {size}. That is a small shift, or half of a long window."
    else:
        return
    yield seen.finding("label_lag", severity, rows[lag.row], message, value)


def _filed(corpus: Corpus, fed: FedLabels, shift: float) -> np.ndarray:
    """Return the file's class for each step of a row; negative near a change, where conventions differ."""
    recording, step, steps = corpus[fed.recording], fed.step, len(fed.classes)
    labels, clock = np.asarray(recording.frame_labels), recording.features.clock
    places = np.arange(steps) + 0.5 - shift
    room = _NEAR * step + clock.hop / clock.rate / 2
    frames = clock.seconds_to_frames(fed.start + places * step + [[-room], [0], [room]])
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
