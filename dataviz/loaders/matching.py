"""Finding rows in a corpus by their content.

Both sides become a fingerprint: whether each of 32 mel bands is at a crest, every 10 ms. Gain,
normalization, masks and the number of bands leave most of that alone. Patches of a row's
fingerprint are looked up in an index. The best candidate has to agree with the row far beyond
chance, far better than the next, and all along.
"""

import itertools
import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import idct
from scipy.ndimage import correlate1d, uniform_filter1d

from dataviz.core.corpus import Corpus
from dataviz.core.errors import DataError
from dataviz.core.grid import FrameGrid
from dataviz.core.recording import Recording
from dataviz.core.signals import Audio
from dataviz.core.work import run
from dataviz.features.spectral import hz_to_mel, log_mel
from dataviz.loaders.roles import Roles
from dataviz.loaders.rows import UNTRACED, Origin

HOP = 0.01  # seconds
BANDS = 32
TOP = 5000  # Hz: what lies above is the first to drown in noise

# Fingerprints

# It passes 8 to 25 Hz. Slower changes are alike in all speech, and quicker ones depend on the hop.
_RIPPLE = np.convolve(np.eye(9)[4] - np.hanning(11)[1:-1] / 5, [0.25, 0.5, 0.25])
# It takes from each band most of what it shares with its neighbours.
_ALONE = np.eye(BANDS, dtype=np.float32)
_CONTRAST = _ALONE - 0.8 * uniform_filter1d(_ALONE, 9, mode="nearest")


@dataclass(frozen=True)
class Analysis:
    """How a matrix is taken to come from sound.

    Attributes
    ----------
    hop : float
        Seconds from one step to the next.
    scale : {"slaney", "htk", "linear", "samples"}
        How the dimensions are spaced in frequency, from `low` to `top` Hz.
    cepstra : int or None
        If they are the cosine transform of such bands, the number of the first coefficient.
    logarithmic : bool
        Whether the values are logarithms already.
    blocks : int
        How many blocks are stacked, as deltas are. Only the first is used.
    """

    hop: float
    scale: str = "slaney"
    top: float = 8000
    low: float = 0
    cepstra: int | None = None
    logarithmic: bool = True
    blocks: int = 1


def _product(frames: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Multiply in stacks that are too small for BLAS to take the other threads' cores."""
    height = max(200_000 // weights.size, 1)
    even = len(frames) // height * height
    stacked = frames[:even].reshape(-1, height, len(weights)) @ weights
    return np.concatenate([stacked.reshape(even, BANDS), frames[even:] @ weights])


def _levels(values: np.ndarray, analysis: Analysis, start: float = 0) -> np.ndarray:
    """Return each band's level up to a constant, every HOP from `start` seconds after step 0."""
    values = values[:, : values.shape[1] // analysis.blocks].astype(np.float32, copy=False)
    if analysis.scale == "samples":
        grid = FrameGrid.from_seconds(round(1 / analysis.hop), centred=True)
        samples = values[:, 0] / (np.abs(values[:, 0]).max() or 1)
        values = log_mel(Audio(samples, grid.rate), grid, 64).values
        analysis = Analysis(grid.hop / grid.rate, top=grid.rate / 2)
    if not analysis.logarithmic:
        values = np.log(values + (1e-6 * values.mean() + 1e-30))

    changes = values[1:] - values[:-1]
    # A mask repeats its value, and the jumps into it and out of it are not the sound's.
    is_masked = (changes == 0) | ~np.isfinite(changes)
    is_masked[1:-1] |= is_masked[:-2] | is_masked[2:]
    if values.shape[1] > 1:  # a mask of one step repeats its value only across the bands
        is_flat = (values == values[:, :1]).all(axis=1)
        is_masked[is_flat[1:] | is_flat[:-1]] = True
    changes[is_masked] = 0
    if analysis.cepstra is not None:  # they may have been liftered or normalized
        changes /= np.sqrt(np.einsum("td,td->d", changes, changes)) + 1e-20
    levels = np.zeros((len(values), BANDS), np.float32)
    pooling = _pooling(changes.shape[1], replace(analysis, hop=0))
    np.cumsum(_product(changes, pooling), axis=0, out=levels[1:])
    if (start, analysis.hop) == (0, HOP):
        return levels

    last = len(levels) - 1
    steps = np.arange(start, last * analysis.hop + 1e-9, HOP).clip(0) / analysis.hop
    before = steps.astype(int)
    share = (steps - before).astype(np.float32)[:, None]
    return levels[before] + share * (levels[np.minimum(before + 1, last)] - levels[before])


@lru_cache(256)
def _pooling(dims: int, analysis: Analysis) -> np.ndarray:
    """Return what each dimension adds to each band, shape (dims, BANDS)."""
    first = analysis.cepstra
    count = dims if first is None else max(first + dims, 40)
    if analysis.scale == "linear":
        centres = np.linspace(0, analysis.top, count)
    else:
        hz = np.linspace(analysis.low, analysis.top, 1000)
        mels = np.log1p(hz / 700) if analysis.scale == "htk" else hz_to_mel(hz)
        centres = np.interp(np.linspace(mels[0], mels[-1], count + 2)[1:-1], mels, hz)
    places = BANDS * hz_to_mel(centres) / hz_to_mel(TOP) - 0.5
    widths = np.maximum(np.diff(places, prepend=-1), 1)
    weights = np.maximum(1 - np.abs(places[:, None] - np.arange(BANDS)) / widths[:, None], 0)
    weights /= np.maximum(weights.sum(axis=0), 1e-9)
    if first is not None:
        usual_sizes = (1 + first + np.arange(dims)[:, None]) ** -0.3
        weights = usual_sizes * idct(np.eye(dims, count, first), norm="ortho") @ weights
    return weights.astype(np.float32)


def _packed(flags: np.ndarray) -> np.ndarray:
    """Return a uint32 for each row of BANDS flags."""
    return np.packbits(flags.ravel(), bitorder="little").view("<u4")


def _flags(bits: np.ndarray) -> np.ndarray:
    """Return each bit as 0 or 1, along a new last axis."""
    flags = np.unpackbits(bits.view(np.uint8), bitorder="little")
    return flags.reshape(*bits.shape, BANDS).astype(np.float32)


def _second(recording: Recording) -> float:
    """Return a second on a recording's clock. With no time base, a frame stands for HOP."""
    return 1 if recording.features.grid else 1 / HOP


def _recording_fingerprint(recording: Recording, first: int, stop: int) -> np.ndarray:
    """Return a uint32 for each of some frames, of which frame k is centred on k * HOP."""
    margin = len(_RIPPLE)
    start, end = (first - margin) * HOP, (stop + margin) * HOP
    if (audio := recording.audio) is not None:
        levels = _levels(audio.cut((start, end))[:, None], Analysis(1 / audio.rate, "samples"))
    elif features := recording.features:
        clock, second = features.clock, _second(recording)
        low, high = clock.span_to_frames((start * second, end * second), len(features))
        low = min(low, high - 1)
        analysis = Analysis(clock.hop / clock.rate / second)
        late = start - clock.frames_to_seconds(low) / second
        levels = _levels(features.data[low:high], analysis, late)
    else:
        levels = np.zeros((1, BANDS), np.float32)
    crests = _product(correlate1d(levels, _RIPPLE, axis=0, mode="nearest"), _CONTRAST)
    bits = _packed(crests > 1e-9 * np.abs(levels).max())  # so that rounding sets none in silence
    return bits.take(margin + np.arange(stop - first), mode="clip")


@np.errstate(all="ignore")  # non-finite values are a finding of their own
def _row_fingerprint(values: np.ndarray, analysis: Analysis) -> np.ndarray:
    """Return (frames, BANDS): each bit as a sign, with how far to trust it as its size."""
    levels = _levels(values, analysis)
    ripple = correlate1d(levels, _RIPPLE, axis=0, mode="nearest")
    is_live = np.ones(levels.shape, bool)
    is_live[1:] = levels[1:] != levels[:-1]
    for _ in range(2):  # the edges of a mask ripple too
        is_live[1:-1] &= is_live[:-2] & is_live[2:]
    sizes = np.abs(ripple) * is_live
    usual = sizes.sum(axis=0) / np.maximum(is_live.sum(axis=0, dtype=np.float32), 1) + 1e-30
    # What stands out from its band's floor survives noise.
    smooth = uniform_filter1d(levels, 7, axis=0)
    floor = np.sort(smooth[::4], axis=0)[len(smooth) // 28]
    trust = np.clip((smooth - floor) / (24 * usual), 0.02, 1)
    trust *= np.sqrt(trust) * is_live
    return np.tanh(_product(0.7 * ripple / usual, _CONTRAST)) * trust


# The index

_BLOCK = 6000  # frames of a recording that are fingerprinted at a time
_FEWEST_FRAMES = 30  # of a row that is looked for
_TABLES = BANDS // 4  # a patch is four bands at a few times
_GAP = 2  # frames between those times, and between the patches in the index
_LEAD = 1.4  # of the best place over the next


class _Effort(NamedTuple):
    patches: int  # that are looked up
    flips: bool  # also with each bit wrong
    crowd: int  # one that occurs more often is passed over, as silence must be
    frames: int  # at which all that is found gets a first look
    candidates: int  # that are then compared whole


_QUICK, _THOROUGH = _Effort(300, False, 32, 8, 6), _Effort(500, True, 128, 16, 40)


class Match(NamedTuple):
    """A place for a row."""

    recording: int
    time: float  # where its step 0 is centred, in seconds
    score: float  # its agreement, in σ of chance
    share: float  # and as a share of the most that it could be


class Index:
    """The fingerprints of all recordings end to end, and where each patch of them occurs."""

    def __init__(self, corpus: Corpus) -> None:
        counts = [int(recording.end / _second(recording) / HOP) + 1 for recording in corpus]
        blocks = [
            (recording, first, min(first + _BLOCK, count))
            for recording, count in zip(corpus, counts, strict=True)
            for first in range(0, count, _BLOCK)
        ]
        parts = run(lambda block: _recording_fingerprint(*block), blocks, "Indexing the source")
        self._bits = np.concatenate([*parts, np.zeros(_FEWEST_FRAMES, np.uint32)])
        self._firsts = np.cumsum([0, *counts])
        # In a larger corpus chance reaches further, and patches have to be longer to be rare.
        self.floor = 1.3 * math.sqrt(2 * math.log(max(len(self._bits), 30_000)))
        self._times = int(np.clip(math.log2(len(self._bits)) // 4, 3, 6))
        tables = list(run(self._table, range(_TABLES)))
        self._frames = np.concatenate([frames for frames, _ in tables])
        sizes = np.concatenate([np.zeros(1, np.uint32), *(sizes for _, sizes in tables)])
        self._bounds = np.cumsum(sizes, out=sizes)
        self._across, self._along = _covariances(self._bits)

    def _patches(self, bits: np.ndarray, table: np.ndarray | int, gap: int) -> np.ndarray:
        """Return the patch that starts at each frame, as a number."""
        nibbles = (bits >> 4 * table) & 15
        count = nibbles.shape[-1] - gap * (self._times - 1)
        patches = np.zeros_like(nibbles[..., :count])
        for time in range(self._times):
            patches |= nibbles[..., gap * time : gap * time + count] << 4 * time
        return patches

    def _table(self, table: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the frames in the order of their patches, and how many have each patch."""
        patches = self._patches(self._bits[::_GAP], table, 1)
        both = patches.astype(np.uint64) << 32 | _GAP * np.arange(len(patches), dtype=np.uint64)
        both.sort()
        sizes = np.bincount(patches, minlength=16**self._times)
        return both.astype(np.uint32), sizes.astype(np.uint32)

    def find(
        self, row: np.ndarray, efforts: Sequence[_Effort] = (_QUICK, _THOROUGH)
    ) -> Match | None:
        """Return the one place that fits a row's fingerprint, if there is one."""
        if len(row) < _FEWEST_FRAMES or not np.abs(row).max() > 0:
            return None
        chance = self._chance(row)
        for effort in efforts:
            starts = self._candidates(row, effort)
            scores = self._agreement(row, starts).sum(axis=1) / chance
            # A weak match of a quick look may have a rival that it missed.
            if scores.max(initial=0) >= self.floor * (0.8 if effort is _THOROUGH else 1.5):
                break
        else:
            return None
        best = int(starts[scores.argmax()])
        middle = best + np.abs(row).sum(axis=1).argmax()
        recording = int(np.searchsorted(self._firsts[1:-1], middle, "right"))
        match, agreement = self._peak(row, recording, best - self._firsts[recording], chance)
        if match.score < self.floor or not _agrees_throughout(row, agreement):
            return None
        is_rival = (np.abs(starts - best) > 5) & (scores > min(self.floor, match.score / _LEAD))
        if is_rival.any():
            if _LEAD * scores[is_rival].max() > match.score:
                return None
            # A copy under other noise agrees where the best does. A sound that is mixed in, elsewhere.
            signs = 2 * _flags(self._bits.take(best + np.arange(len(row)), mode="clip")) - 1
            rest = row - np.abs(row) * signs * match.share
            if self._agreement(rest, starts[is_rival]).sum(axis=1).max() > self.floor * chance:
                return None
        return match

    def score(self, row: np.ndarray, recording: int, time: float) -> float:
        """Return how well a row's fingerprint agrees with about some place."""
        return self._peak(row, recording, round(time / HOP), self._chance(row))[0].score

    def silence(self, recording: int, time: float) -> float:
        """Return for how many seconds from a time on a recording is digital silence."""
        first, stop = self._firsts[recording : recording + 2]
        margin = len(_RIPPLE)
        bits = self._bits[min(first + round(time / HOP) + margin, stop) : stop][:_BLOCK]
        changes = np.flatnonzero(bits)
        still = changes[0] if len(changes) else len(bits)
        return float(still + 2 * margin) * HOP if still > 2 or not len(changes) else 0

    def _candidates(self, row: np.ndarray, effort: _Effort) -> np.ndarray:
        """Return the likeliest frames for a row to start at."""
        bits, trust = _packed(row > 0), np.abs(row)
        patches = self._patches(bits, np.arange(_TABLES, dtype=np.uint32)[:, None], _GAP)
        count = patches.shape[1]
        by_table = np.einsum("tnb->nt", np.sqrt(trust).reshape(-1, _TABLES, 4))
        worth = sum(by_table[:, _GAP * time :][:, :count] for time in range(self._times))
        tables, frames = np.divmod(_largest(np.ravel(worth), effort.patches), count)
        flips = (1 << np.arange(1 + 4 * self._times * effort.flips)) >> 1
        slots = np.ravel((tables * 16**self._times + patches[tables, frames])[:, None] ^ flips)
        lows = self._bounds[slots].astype(np.int64)
        sizes = self._bounds[slots + 1] - lows
        sizes[sizes > effort.crowd] = 0
        entries = np.repeat(lows + sizes - np.cumsum(sizes), sizes) + np.arange(sizes.sum())
        starts = self._frames[entries] - np.repeat(np.repeat(frames, len(flips)), sizes)

        probes = 3 * _largest(trust[::3].sum(axis=1), effort.frames)
        is_sure = _packed(trust[probes] > trust[probes].mean())
        wrong = self._bits.take(probes[:, None] + starts, mode="clip") ^ bits[probes, None]
        errors = np.bitwise_count(wrong & is_sure[:, None]).sum(axis=0, dtype=np.int16)
        likely = _largest(-errors, 50 * effort.candidates)  # a true place comes many times
        starts, firsts = np.unique(starts[likely], return_index=True)
        return starts[_largest(-errors[likely[firsts]], effort.candidates)]

    def _agreement(self, row: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """Return how well each frame of a row agrees, for each of some starts."""
        bits = self._bits.take(starts[:, None] + np.arange(len(row)), mode="clip")
        return 2 * np.einsum("stb,tb->st", _flags(bits), row) - np.einsum("tb->t", row)

    def _chance(self, row: np.ndarray) -> float:
        """Return the standard deviation of a row's agreement with a place that is not its own."""
        spread = correlate1d(_product(row, self._across), self._along, axis=0, mode="constant")
        return math.sqrt(max(np.einsum("tb,tb", row, spread), 1e-12))

    def _peak(
        self, row: np.ndarray, recording: int, start: int, chance: float
    ) -> tuple[Match, np.ndarray]:
        """Return the best match about a start, to a fraction of a frame, and each frame's part."""
        first, stop = self._firsts[recording : recording + 2]
        starts = start + np.arange(-2, 3)
        frames = starts[:, None] + np.arange(len(row))
        agreement = self._agreement(row, first + starts) * ((frames >= 0) & (frames < stop - first))
        scores = agreement.sum(axis=1) / chance
        best = 1 + scores[1:-1].argmax()
        before, peak, after = scores[best - 1 : best + 2].tolist()
        curvature = max(2 * peak - before - after, abs(after - before), 1e-9)
        shift = (after - before) / curvature / 2
        score = peak + shift * (after - before) / 4
        share = score * chance / max(np.abs(row).sum(), 1e-9)
        return Match(recording, float(starts[best] + shift) * HOP, score, share), agreement[best]


def _agrees_throughout(row: np.ndarray, agreement: np.ndarray) -> bool:
    """Whether little of a row disagrees. More does if it was joined from parts, or stretched."""
    count = max(len(row) // 40, 2)
    cuts = np.arange(count) * len(row) // count
    agreed = np.add.reduceat(agreement, cuts)
    possible = np.add.reduceat(np.einsum("tb->t", np.abs(row)), cuts) + 1e-9
    shares = agreed / possible
    usual = np.average(shares, weights=np.maximum(agreed, 1e-9))
    has_sound = possible > 0.015 * row.size / count  # and not only noise
    return bool(10 * np.count_nonzero(has_sound & (shares < 0.25 * usual)) <= has_sound.sum())


def _largest(values: np.ndarray, count: int) -> np.ndarray:
    """Return where the largest values are, in no order."""
    if len(values) <= count:
        return np.arange(len(values))
    return np.argpartition(values, -count)[-count:]


def _covariances(bits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return how a corpus's bits go together across the bands, and over a few frames."""
    windows = sliding_window_view(bits, 7)
    windows = windows[windows[:, 0] != 0]  # digital silence has no bit set
    signs = 2 * _flags(windows[:: 1 + len(windows) // 4000].copy()) - 1
    along = np.einsum("nb,nlb->l", signs[:, 0], signs)
    across = np.einsum("na,nb->ab", signs[:, 0], signs[:, 0]) / max(len(signs), 1)
    return across, np.r_[along[:0:-1], along] / max(along[0], 1)


_indexes: WeakKeyDictionary[Corpus, Index] = WeakKeyDictionary()


def _index_of(corpus: Corpus) -> Index:
    if corpus not in _indexes:
        _indexes[corpus] = Index(corpus)
    return _indexes[corpus]


# Finding out how a loader's rows were made

_RATES = (16000, 22050, 24000, 8000, 44100, 48000, 32000)
_USUAL_HOPS = (0.01, 0.0125, 0.016, 0.02, 256 / 22050, 0.008, 0.032, 512 / 22050, 256 / 24000)
_OTHER_HOPS = (0.004 * 1.04 ** np.arange(72)).tolist()  # up to 64 ms
_NARROW_RANGES = [(0.0, 4000.0), (125, 3800), (300, 3400), (125, 7600), (300, 8000)]  # Hz
_FEWEST_STEPS = 10
_EXCERPT = 120  # steps: few enough to be found with a hop that is 2% off
_ENOUGH = 1000  # steps of examples that settle the analysis


class _Example(NamedTuple):
    values: np.ndarray
    step: int  # one that is known to lie at the match
    match: Match


class Tracer:
    """Places the rows of one loader. From the first that it finds, it learns how they were made."""

    def __init__(self, corpus: Corpus, roles: Roles) -> None:
        if roles.kind == "tokens" or roles.layout == "flat":
            raise DataError(
                "source= finds rows of features or samples in time, and these are "
                f"{'tokens' if roles.kind == 'tokens' else 'flat'}. Leave it out."
            )
        _index_of(corpus)  # a source that cannot be read fails now, and not at every batch
        self._corpus, self._roles = corpus, roles
        self._rates = [corpus[0].features.clock.rate, *_RATES] if corpus[0].audio else [*_RATES]
        self._analysis: Analysis | None = None
        self._examples: list[_Example] = []
        self._searches, self._has_placed = 0, False
        self._shares: deque[float] = deque(maxlen=200)  # of the last rows; 0 for no match

    @property
    def _index(self) -> Index:
        return _index_of(self._corpus)  # not kept here, so that a record pickles without it

    def trace(self, rows: Sequence[np.ndarray]) -> list[Origin]:
        """Return where each row lies, or UNTRACED."""
        usable = [row for row in rows if len(row) >= _FEWEST_STEPS]
        if self._analysis is None:
            self._search(usable)
        if self._analysis is not None and self._roles.kind == "features":
            self._learn(usable, self._analysis)
        matches = self._plausible([self._find(row) for row in rows])
        analysis = self._analysis
        self._has_placed |= any(matches)
        if analysis is None or not self._has_placed:  # what the search found was chance
            self._analysis, self._examples = None, []
            return [UNTRACED] * len(rows)
        return [
            self._origin(match, len(row), analysis.hop) if match else UNTRACED
            for row, match in zip(rows, matches, strict=True)
        ]

    def _find(self, row: np.ndarray) -> Match | None:
        if self._analysis is None or len(row) < _FEWEST_STEPS:
            return None
        return self._index.find(_row_fingerprint(row, self._analysis))

    def _plausible(self, matches: list[Match | None]) -> list[Match | None]:
        """Drop weak matches, unless this loader's usually are so, as under noise.

        The same word in the same voice matches weakly too.
        """
        self._shares.extend(match.share if match else 0 for match in matches)
        found = [share for share in self._shares if share]
        is_from_here = 4 * len(found) > len(self._shares)
        least = 0.65 * (np.percentile(found, 10) if is_from_here else 1)
        sure = 2 * self._index.floor
        return [x if x and (x.share >= least or x.score >= sure) else None for x in matches]

    def _origin(self, match: Match, steps: int, hop: float) -> Origin:
        second, start = _second(self._corpus[match.recording]), match.time - hop / 2
        end = start + steps * hop
        silence = self._index.silence(match.recording, end)
        return Origin(match.recording, second * start, second * end, second * silence)

    def _search(self, rows: list[np.ndarray]) -> None:
        """Try analyses until one finds a row. A loader that is not from the corpus soon costs little."""
        if not rows:
            return
        self._searches += 1
        is_due = math.log(self._searches, 4).is_integer()
        if self._searches > 16 and not is_due:
            return
        is_sound = self._roles.kind == "samples"
        some = rows[:: -(-len(rows) // 4)]
        excerpts = [row[:100_000] if is_sound else _excerpt(row)[1] for row in some]
        for analysis, effort in self._guesses(excerpts[0], is_due):
            if any(self._index.find(_row_fingerprint(x, analysis), [effort]) for x in excerpts):
                self._analysis = analysis
                return

    def _guesses(self, row: np.ndarray, unusual_too: bool) -> Iterator[tuple[Analysis, _Effort]]:
        """Yield the ways that a row may have been made, the likeliest first, and how to try each."""
        grid, rate, dims = self._roles.grid, self._roles.rate, row.shape[1]
        if self._roles.kind == "samples":
            rates = filter(None, dict.fromkeys([rate, *self._rates]))
            analyses = [Analysis(1 / each, "samples") for each in rates]
            yield from itertools.product(analyses, [_QUICK])
            yield from itertools.product(analyses[:2], [_THOROUGH])
            return
        logarithmic = not (row.min() >= 0 and row.std() > 0.7 * row.mean())
        hops = [grid.hop / grid.rate, *_USUAL_HOPS] if grid else [*_USUAL_HOPS]
        ranges = [(0.0, top) for top in dict.fromkeys([8000, self._rates[0] / 2, 11025])]
        stacks = [count for count in (3, 2) if dims % count == 0]
        rounds = [(_QUICK, hops, ranges, [1]), (_QUICK, hops[:4], ranges, stacks)]
        if unusual_too:
            rounds.append((_THOROUGH, hops[:4], ranges[:1], [1]))
            rounds.append((_QUICK, hops[:4], _NARROW_RANGES, [1]))
            rounds.append((_QUICK, _OTHER_HOPS, ranges, [1]))
        for effort, some_hops, some_ranges, some_stacks in rounds:
            for hop, (low, top), blocks in itertools.product(some_hops, some_ranges, some_stacks):
                for scale, cepstra in _kinds(dims // blocks):
                    yield Analysis(hop, scale, top, low, cepstra, logarithmic, blocks), effort

    def _learn(self, rows: list[np.ndarray], analysis: Analysis) -> None:
        """Take more examples while they are few, or a row is much longer, and fit them better."""
        known = len(self._examples)
        for row in sorted(rows, key=len, reverse=True):
            lengths = [len(example.values) for example in self._examples]
            if sum(lengths) >= _ENOUGH and len(row) < 2 * max(lengths):
                break
            step, excerpt = _excerpt(row)
            if match := self._index.find(_row_fingerprint(excerpt, analysis)):
                middle = match._replace(time=match.time + len(excerpt) // 2 * analysis.hop)
                self._examples.append(_Example(row.copy(), step + len(excerpt) // 2, middle))
        if len(self._examples) > known:
            self._analysis = self._refined(analysis)

    def _refined(self, best: Analysis) -> Analysis:
        """Return the analysis that fits the examples best, trying one setting at a time."""
        near = [replace(best, hop=best.hop * factor) for factor in np.linspace(0.95, 1.05, 11)]
        hop = max(near, key=partial(self._fit, reach=_EXCERPT)).hop
        hops = {  # it is a whole number of samples
            samples / rate
            for rate in self._rates[:4]
            for samples in range(round(0.993 * hop * rate), round(1.007 * hop * rate) + 1)
        }
        dims = self._examples[0].values.shape[1]
        choices: dict[str, list[Any]] = {
            "hop": sorted(hops),
            "blocks": [count for count in (1, 2, 3) if dims % count == 0],
            "scale": sorted({scale for scale, _ in _kinds(dims)}),
            "cepstra": [None] if best.cepstra is None else [0, 1],
            "top": sorted({3800, 7600, *(rate / 2 for rate in self._rates)}),
            "low": [0, 20, 50, 80, 125, 300],
        }
        for name, values in choices.items():
            if name != "hop":
                values = [getattr(best, name), *(x for x in values if x != getattr(best, name))]
            best = max((replace(best, **{name: x}) for x in values), key=self._fit)
        return best

    def _fit(self, analysis: Analysis, reach: int = 2 * _ENOUGH) -> float:
        """Return how well the examples agree with their places, so many steps to either side."""
        total = 0.0
        for values, step, match in self._examples:
            first = max(step - reach, 0)
            row = _row_fingerprint(values[first : step + reach], analysis)
            start = match.time - (step - first) * analysis.hop
            total += self._index.score(row, match.recording, start)
        # Short rows cannot tell 10 ms from 9.98, so a usual hop and the corpus's rate count more.
        samples = analysis.hop * self._rates[0]
        if math.isclose(samples, round(samples)):
            total *= 1.02
        return 1.02 * total if analysis.hop in _USUAL_HOPS else total


def _kinds(dims: int) -> list[tuple[str, int | None]]:
    """Return the scales that so many dimensions may have, each with `Analysis.cepstra`."""
    firsts = [None, 0, 1] if dims <= 40 else [None, 0] if dims <= 80 else [None]
    kinds = [(scale, first) for first in firsts for scale in ("slaney", "htk")]
    return [("linear", None), *kinds] if dims > 64 else kinds


def _excerpt(row: np.ndarray) -> tuple[int, np.ndarray]:
    """Return the liveliest stretch of a row, after the step at which it starts."""
    if len(row) <= _EXCERPT:
        return 0, row
    level = np.nan_to_num(row.mean(axis=1), posinf=0, neginf=0)
    motion = np.sqrt(np.abs(level[4:] - level[:-4]))
    first = int(sliding_window_view(motion, _EXCERPT - 4).sum(axis=1).argmax())
    return first, row[first : first + _EXCERPT]
