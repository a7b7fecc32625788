"""Comparing contexts, or grids, by what a linear probe can tell from them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from dataviz.analysis import folds
from dataviz.analysis.probe import Probe, Result
from dataviz.core.context import Context, as_context
from dataviz.core.corpus import Corpus
from dataviz.core.errors import DataError
from dataviz.core.grid import FrameGrid
from dataviz.core.wording import counted
from dataviz.core.work import progress

if TYPE_CHECKING:
    import pandas as pd

CAVEAT = "A linear probe is a guide, not your model."
SATURATED = 0.99
NEGLIGIBLE = 0.005  # a difference in AUC that another model could well reverse
_SMOOTHING = (5, 11, 21, 41, 81)  # frames


@dataclass(frozen=True, eq=False, repr=False)
class Sweep:
    """The held-out AUC of each setting, and which of them tie with the best.

    Attributes
    ----------
    settings : list of Context or FrameGrid
    baselines : dict
        The AUC with no context, and with no context but smoothed scores.
    notes : list of str
        Which AUC this is, and on what it was measured.
    """

    settings: list[Any]
    taps: list[int]
    results: list[Result]
    baselines: dict[str, float]
    notes: list[str]

    @cached_property
    def auc(self) -> np.ndarray:
        """Each setting's AUC, pooled over all held-out frames."""
        return np.array([result.auc for result in self.results])

    def _quantile(self, level: float) -> float:
        from scipy.special import stdtrit

        return float(stdtrit(len(self.results[0].influence) - 1, level))

    @cached_property
    def intervals(self) -> np.ndarray:
        """Each AUC's 95% interval over recordings, as (low, high)."""
        half = self._quantile(0.975) * np.array([result.error for result in self.results])
        return np.clip([self.auc - half, self.auc + half], 0, 1)

    @property
    def saturated(self) -> bool:
        """Whether the task is too easy to tell settings apart."""
        return bool(self.auc.min() > SATURATED)

    @cached_property
    def blind(self) -> bool:
        """Whether even the best setting cannot be told from chance."""
        best = self.results[self.auc.argmax()]
        margin = self._quantile(1 - 0.025 / len(self.results)) * best.error
        return best.auc - 0.5 <= min(max(margin, 0.03), 0.15)

    @cached_property
    def tied(self) -> np.ndarray:
        """Whether each setting is as good as the best, as far as pairs of recordings can tell."""
        best = self.results[self.auc.argmax()]
        errors = [(best - result).error for result in self.results if result is not best]
        # One margin for all, so that a setting cannot tie by being erratic.
        margin = self._quantile(0.95) * float(np.median(errors or [0]))
        close = self.auc >= best.auc - max(margin, NEGLIGIBLE)
        return close | self.saturated | self.blind

    @cached_property
    def cheapest(self) -> Any:
        """Of the settings that tie, that with the fewest taps and the least reach, or the longest hop."""

        def cost(i: int) -> tuple[float, ...]:
            setting = self.settings[i]
            if isinstance(setting, Context):
                return len(setting), setting.back + setting.ahead
            return -setting.hop, setting.window

        return self.settings[min(np.flatnonzero(self.tied).tolist(), key=cost)]

    @property
    def verdict(self) -> str:
        """What the sweep shows, in words."""
        if self.saturated:
            return f"Cannot tell: every setting scores above {SATURATED}. Add noise, such as snr=0."
        if self.blind:
            return "Cannot tell: no setting scores clearly above chance."
        auc = self.auc[self.settings.index(self.cheapest)]
        if self.tied.sum() == 1:
            found = f"No other setting tried ties with {self.cheapest} (AUC {auc:.3f})."
        else:
            found = (
                f"{self.tied.sum()} of {len(self.settings)} tie with the best (AUC "
                f"{self.auc.max():.3f}). The cheapest of them is {self.cheapest} ({auc:.3f})."
            )
        smoothing = max(self.baselines.values(), default=0) >= auc - NEGLIGIBLE
        return found + " No context, with smoothed scores, does as well." * int(smoothing)

    def to_frame(self) -> pd.DataFrame:
        """Return a row a setting, in order: the setting, taps, auc, low, high and tied."""
        import pandas as pd

        name = "context" if isinstance(self.settings[0], Context) else "grid"
        figures = {
            "auc": self.auc,
            "low": self.intervals[0],
            "high": self.intervals[1],
            "tied": self.tied,
        }
        return pd.DataFrame(
            {name: [repr(setting) for setting in self.settings], "taps": self.taps} | figures
        )

    def __repr__(self) -> str:
        baselines = [f"{name}: {auc:.3f}" for name, auc in self.baselines.items()]
        return "\n  ".join([f"<Sweep: {self.verdict}>", *baselines, " · ".join(self.notes), CAVEAT])


def usual_contexts() -> list[Context]:
    """Return 25 symmetric contexts that reach from 1 to 73 frames."""
    pairs = [(1 + span, u) for span in (6, 12, 18, 36, 54, 72) for u in (2, 3, 6, 9, 12, 18, 36)]
    return [Context.bdnn(w, u) for w, u in [(1, 2), *pairs] if (w - 1) % u == 0 and w // u <= 9]


def sweep_context(
    corpus: Corpus,
    contexts: Iterable[Context | Iterable[int]] | None = None,
    *,
    snr: float | None = None,
    seed: int = 0,
) -> Sweep:
    """Score contexts by the held-out AUC of a linear probe. docs/probe.md has the method.

    Parameters
    ----------
    corpus : Corpus
        With labels.
    contexts : list of Context, optional
        By default 25 symmetric bDNN contexts.
    snr : float, optional
        First add white noise to the audio, so many dB below each recording's level.
    seed : int
        For the noise, and for the sample that is taken of a large corpus.

    Returns
    -------
    Sweep

    Examples
    --------
    >>> import dataviz as dv
    >>> corpus = dv.read_corpus(dv.demo.path("speech/train"))
    >>> sweep = sweep_context(corpus, [[0], [-8, -4, 0, 4, 8]])
    >>> sweep.cheapest.offsets
    (-8, -4, 0, 4, 8)
    """
    contexts = [contexts] if isinstance(contexts, Context) else contexts
    chosen = usual_contexts() if contexts is None else [as_context(each) for each in contexts]
    units, notes = _units(corpus, chosen, seed)
    probe, more = _probe(corpus, units, chosen, snr, seed)
    results = [
        probe.judge(probe.scores(c.offsets))
        for c in progress(chosen, len(chosen), "Fitting contexts")
    ]
    alone = probe.scores([0])
    auc, width = max((probe.judge(probe.smoothed(alone, width)).auc, width) for width in _SMOOTHING)
    baselines = {
        "no context": probe.judge(alone).auc,
        f"no context, smoothed over {width} frames": auc,
    }
    return Sweep(chosen, [len(context) for context in chosen], results, baselines, more + notes)


def sweep_grid(
    corpus: Corpus,
    grids: Iterable[FrameGrid] | None = None,
    context: Context | Iterable[int] = (0,),
    *,
    snr: float | None = None,
    seed: int = 0,
) -> Sweep:
    """Score grids as `sweep_context` scores contexts, on the same recordings and folds.

    Parameters
    ----------
    corpus : Corpus
        With audio, and labels that are intervals or per sample.
    grids : list of FrameGrid, optional
        By default windows of 10 to 100 ms at hops of 5 to 20 ms.
    context : Context
        Used with every grid. It counts frames, so it reaches further at a longer hop.
    snr, seed
        As for `sweep_context`.

    Returns
    -------
    Sweep

    Examples
    --------
    >>> import dataviz as dv
    >>> corpus = dv.read_corpus(dv.demo.path("speech/train"))
    >>> grids = [dv.FrameGrid(16000, window, hop=160) for window in (400, 800)]
    >>> scores = sweep_grid(corpus, grids).to_frame()["auc"]
    >>> (scores > 0.7).tolist()
    [True, True]
    """
    context = as_context(context)
    extractor: Any = getattr(corpus, "extractor", None)
    if extractor is None:
        raise DataError("Grids can only be compared where the features are computed from audio.")
    grids = [grids] if isinstance(grids, FrameGrid) else grids
    pairs = [(w / 1e3, hop / 1e3) for w in (10, 25, 50, 100) for hop in (5, 10, 20) if hop <= w]
    rate = corpus[0].features.clock.rate
    chosen = (
        [FrameGrid.from_seconds(rate, *pair) for pair in pairs] if grids is None else list(grids)
    )
    if not chosen or not all(isinstance(grid, FrameGrid) for grid in chosen):
        raise DataError("grids must be a list of at least one FrameGrid.")
    widest = max(grid.hop for grid in chosen) / corpus[0].features.clock.hop
    units, notes = _units(corpus, [context], seed, widest)
    results = []
    for grid in progress(chosen, len(chosen), "Fitting grids"):
        regridded = corpus.with_features(partial(extractor, grid=grid))
        probe, more = _probe(regridded, units, [context], snr, seed)
        results.append(probe.judge(probe.scores(context.offsets)))
    if len(context) > 1 and len({grid.hop for grid in chosen}) > 1:
        notes.append(
            "the context counts frames, so part of a longer hop's gain is its longer reach"
        )
    return Sweep(chosen, [len(context)] * len(chosen), results, {}, more + notes)


def _units(
    corpus: Corpus, contexts: Sequence[Context], seed: int, stretch: float = 1
) -> tuple[list[folds.Unit], list[str]]:
    if not isinstance(corpus, Corpus) or not contexts:
        raise DataError("A sweep needs a Corpus and at least one context.")
    reach = max(max(context.back, context.ahead) for context in contexts)
    return folds.deal_units(corpus, int(np.ceil(reach * stretch)), seed)


def _probe(
    corpus: Corpus,
    units: list[folds.Unit],
    contexts: Sequence[Context],
    snr: float | None,
    seed: int,
) -> tuple[Probe, list[str]]:
    if (taps := max(map(len, contexts))) > folds.MAX_WIDTH // 8:
        raise DataError(
            f"A context of {taps:,} taps is over the probe's limit of {folds.MAX_WIDTH // 8}."
        )
    group = folds.group_size(corpus, taps)
    data = folds.load(corpus, units, group, snr, seed)
    probe = Probe(data, [unit.fold for unit in units], [context.offsets for context in contexts])
    if probe.present < 2:
        raise DataError("The frames that the probe can use hold only one class.")
    notes = ["AUC pooled over all held-out frames"]
    if probe.present > 2:
        notes[0] += f", averaged over {counted(len(probe.classes), 'class')} of {probe.present}"
    if group > 1:
        notes.append(f"{corpus.dims} dims reduced to {data[0][0].shape[1]} by averaging neighbours")
    return probe, notes + ([] if snr is None else [f"white noise added at {snr:g} dB SNR"])
