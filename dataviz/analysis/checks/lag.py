"""Whether labels lie where the energy rises and falls.

Each recording's level is centred midway between its labelled and unlabelled frames. Moving a
segment then gains the level that it takes in and loses what it gives up, and the segments of all
recordings are the evidence for any one shift or stretch.
"""

from dataclasses import dataclass

import numpy as np

from dataviz.analysis.checks.survey import Profiles, frame_number
from dataviz.analysis.findings import grouped
from dataviz.core.classes import QUIET
from dataviz.core.corpus import Corpus
from dataviz.core.errors import Finding
from dataviz.core.wording import counted

REACH = 100  # frames searched on each side
TOLERANCE = 4  # frames: careful labelling and the framing conventions differ by up to 3
_LAGS = np.arange(-REACH, REACH + 1)
_MOST_SEGMENTS = 1000
_RATES = np.array([8000, 16000, 22050, 32000, 44100, 48000])
_MIXUPS = np.r_[
    (_RATES[:, None] / _RATES).ravel(),
    0.8,
    1.25,
    0.625,
    1.6,
    220 / 220.5,
    220.5 / 220,
    221 / 220.5,
    220.5 / 221,
]


@dataclass
class _Segments:
    """Labelled segments of many recordings, over one running sum of their levels."""

    names: np.ndarray
    correlations: np.ndarray  # of each recording's level with its labels
    together: float  # the level's share of the variance: high if all dimensions are energies
    sums: np.ndarray
    firsts: np.ndarray  # where each recording starts in `sums`, and where the last ends
    owners: np.ndarray
    edges: np.ndarray  # (2, segments): start and stop in the recording

    def gains(self, lags: np.ndarray | float, stretches: np.ndarray | float = 1.0) -> np.ndarray:
        """Return (segments, trials): the gain if the labels are so late, or so stretched."""
        first, frames = self.firsts[self.owners, None], np.diff(self.firsts)[self.owners, None]
        gains = 0
        for sign, edge in zip((-1, 1), self.edges[..., None], strict=True):
            moved = np.clip(np.rint(edge / stretches - lags), 0, frames).astype(int)
            inner = (edge > 0) & (edge < frames)  # a recording's end is no boundary of speech
            gains = gains + sign * inner * (self.sums[first + moved] - self.sums[first + edge])
        return np.asarray(gains)


def sounding_classes(corpus: Corpus) -> np.ndarray:
    """Return whether each class should be louder than the rest, and last False for label -1."""
    sounding = np.array([name.casefold() not in QUIET for name in corpus.classes] + [False])
    if len(present := np.flatnonzero(corpus.class_counts)) == 2 and sounding[present].all():
        # Two classes with numbers for names are numbered from 1, and the first is the quiet one.
        sounding[present[0]] = not all(corpus.classes[k].isdigit() for k in present)
    sounding[0] = False
    return sounding


def _segments(profiles: Profiles, sounding: np.ndarray) -> _Segments | None:
    counts = np.add.reduceat(sounding[profiles.labels], profiles.starts, dtype=int)
    profiles = profiles.where((counts > 0) & (counts < profiles.frames))
    if not len(profiles.names):
        return None
    starts, frames, mean = profiles.starts, profiles.frames, profiles.mean
    on, level = sounding[profiles.labels], profiles.centred()
    share, spread = mean(on), np.maximum(np.sqrt(mean(level**2)), 1e-20)
    gap = mean(level * on) / (share * (1 - share))
    level -= np.repeat(gap * (0.5 - share), frames)
    level /= np.repeat(spread, frames)
    sums, firsts = (
        np.r_[0, np.cumsum(np.clip(level, -1, 1, out=level), dtype=float)],
        np.r_[starts, len(on)],
    )
    before, after = np.r_[False, on[:-1]], np.r_[on[1:], False]
    before[starts] = after[firsts[1:] - 1] = False
    edges = np.array([np.flatnonzero(on & ~before), np.flatnonzero(on & ~after) + 1])
    edges = edges[:, :: 1 + edges.shape[1] // _MOST_SEGMENTS]
    owners = np.searchsorted(starts, edges[0], "right") - 1
    correlations = gap * np.sqrt(share * (1 - share)) / spread
    together = float(np.median(spread**2 / np.maximum(profiles.variances.mean(axis=1), 1e-30)))
    return _Segments(
        profiles.names, correlations, together, sums, firsts, owners, edges - starts[owners]
    )


def t_statistic(gains: np.ndarray) -> float:
    """Return how many standard errors the mean of some gains lies above 0."""
    spread = gains.std(ddof=1) if len(gains) > 1 else np.inf
    return float(gains.mean() * np.sqrt(len(gains)) / max(spread, 1e-9))


def _peak(curves: np.ndarray) -> np.ndarray:
    """Return the middle of each curve's top, which is steadier than its highest point."""
    from scipy.ndimage import uniform_filter1d

    return _LAGS[uniform_filter1d(curves, 7, mode="nearest").argmax(axis=-1)]


def check(
    corpus: Corpus, profiles: Profiles, sounding: np.ndarray
) -> tuple[list[Finding], list[str]]:
    """Return findings of kind label_lag, and a note on what was measured."""
    if (segments := _segments(profiles, sounding)) is None:
        return [], [
            "Label timing was not checked: no recording has both labelled and unlabelled frames."
        ]
    if inverted := _inverted(corpus, segments):
        return inverted, []
    gains, count = segments.gains(_LAGS), len(segments.owners)
    lag = int(_peak(gains.sum(axis=0)))
    draws = np.random.RandomState(0).multinomial(count, np.full(count, 1 / count), 100)
    low, high = np.percentile(_peak(draws @ gains), [5, 95], method="nearest")
    low, high = min(low, lag), max(high, lag)  # with few segments, the draws may miss it
    if drift := _drift(corpus, segments, gains[:, lag + REACH]):
        return drift, []
    evidence = t_statistic(gains[:, lag + REACH])
    measured = f"90% interval {low:+d} to {high:+d}, from {counted(count, 'segment')}"
    # Labellers pad both ends of a segment, which looks like a lag where only one end shows.
    frames = np.diff(segments.firsts)[segments.owners]
    whole = int(np.sum((segments.edges[0] > 0) & (segments.edges[1] < frames)))
    sure = high - low <= 30 and whole >= (5 if abs(lag) >= 15 else 8)
    if (
        abs(lag) < TOLERANCE
        or (low <= 2 and high >= -2)
        or whole < 5
        or evidence < (2 if sure else 6)
    ):
        verdict = _verdict(lag, low, high, sure)
        note = f"Label timing: {verdict}. The best fit is {lag:+d} frames, where + is late ({measured})."
        return _single_files(corpus, segments, gains), [note]
    grid = corpus[0].features.grid
    ms = f" ({1e3 * abs(lag) * grid.hop / grid.rate:.0f} ms)" if grid else ""
    message = (
        f"The labels are {abs(lag)} frames{ms} {'late' if lag > 0 else 'early'} against the "
        f"features ({measured}). Likely cause: audio trimmed or padded after labelling, or frames "
        f"counted from another origin. Move the labels {'earlier' if lag > 0 else 'later'} by "
        "that much."
    )
    clearest = int(gains[:, lag + REACH].argmax())
    name = segments.names[segments.owners[clearest]]
    frame = frame_number(corpus[name], segments.edges[1, clearest])
    severity = "error" if abs(lag) >= 10 and evidence >= 4 else "warning"
    return [Finding("label_lag", severity, "", message, lag, frame, example=name)], []


def _verdict(lag: int, low: int, high: int, sure: bool) -> str:
    """Put a lag that is not raised into words that agree with it and its interval."""
    could_be_zero = low <= 0 <= high
    if abs(lag) >= TOLERANCE and not could_be_zero:
        return "a lag is possible, but the evidence is too weak to raise it"
    if abs(lag) >= TOLERANCE or not sure:
        return "too little evidence to judge"
    if could_be_zero:
        return "no sign of a lag"
    return "a slight offset, such as framing conventions cause"


def _inverted(corpus: Corpus, segments: _Segments) -> list[Finding]:
    """Speech is louder than pauses. That holds for no other class, and only for energies."""
    features, r = corpus[0].features, segments.correlations
    energy = features.unit == "dB" or features.name.startswith(("MRCG", "MFCC"))
    if corpus.classes[1:] not in (("speech",), ("1",)) or not (energy or segments.together > 0.4):
        return []
    cause = (
        "Likely cause: 0 and 1 are swapped, or the pauses were labelled. Swap them, or use "
        "classes=."
    )
    if np.median(r) < -0.2 and np.mean(r < 0) >= 0.8:
        message = (
            "The labels seem inverted: labelled frames are the quieter ones (r = "
            f"{np.median(r):.2f}). {cause}"
        )
        return [
            Finding(
                "label_lag",
                "error" if energy and len(r) > 2 else "warning",
                "",
                message,
                example=segments.names[r.argmin()],
            )
        ]
    odd = np.flatnonzero((r < -0.6) & (np.median(r) > 0.3))
    template = (
        "Its labels seem inverted: labelled frames are the quieter ones (r = {:.2f}). " + cause
    )
    return grouped(
        [Finding("label_lag", "warning", segments.names[i], template.format(r[i])) for i in odd]
    )


def _drift(corpus: Corpus, segments: _Segments, shifted: np.ndarray) -> list[Finding]:
    """Try stretching the labels from each recording's start, against the best constant shift."""
    longest = segments.edges.max()
    fine = 1 + np.arange(-REACH, REACH + 1, 2) / max(longest, 4 * REACH)
    stretches = np.unique(np.r_[_MIXUPS, fine, np.linspace(0.88, 1.12, 61)])
    gains = segments.gains(0, stretches)
    best = int(gains.sum(axis=0).argmax())
    stretch, gain = stretches[best], gains[:, best]
    at_end = longest * (1 - 1 / stretch)
    if (
        abs(at_end) < 2 * TOLERANCE
        or len(gain) < 8
        or t_statistic(gain) < 4
        or t_statistic(gain - shifted) < 2.5
    ):
        return []
    name = segments.names[segments.owners[segments.edges[1].argmax()]]
    frame = frame_number(corpus[name], longest)
    message = (
        f"The labels drift: they run {abs(stretch - 1):.2%} {'slow' if stretch > 1 else 'fast'}, "
        f"and so are {abs(at_end):,.0f} frames {'late' if at_end > 0 else 'early'} by frame "
        f"{frame:,}. Likely cause: they were made for another sample rate or hop. Divide their "
        f"times by {stretch:.4f}."
    )
    return [Finding("label_lag", "error", "", message, round(at_end), frame, example=name)]


def _single_files(corpus: Corpus, segments: _Segments, gains: np.ndarray) -> list[Finding]:
    """Name a recording only if nearly all of its segments gain nearly all that they could."""
    found, starts = [], np.flatnonzero(np.diff(segments.owners, prepend=-1))
    # A few segments suffice only where the other recordings show that labels follow the level.
    least = 3 if len(segments.names) > 2 and np.median(segments.correlations) > 0.3 else 8
    for first, own in zip(starts, np.split(gains, starts[1:]), strict=True):
        if len(own) < least or abs(lag := int(_peak(own.sum(axis=0)))) < 10:
            continue
        gain, owner = own[:, lag + REACH], segments.owners[first]
        if (
            gain.mean() > 0.9 * abs(lag)
            and gain.min() > 0
            and t_statistic(gain) > (5 if len(own) > 5 else 3)
        ):
            message = (
                f"Its labels are {abs(lag)} frames {'late' if lag > 0 else 'early'} in all of its "
                f"{len(own)} segments, unlike the rest. Was it trimmed after labelling? Move its "
                "labels."
            )
            name = segments.names[owner]
            frame = frame_number(corpus[name], segments.edges[0, first])
            found.append(Finding("label_lag", "warning", name, message, lag, frame))
    return grouped(found)
