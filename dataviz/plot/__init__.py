"""Pictures in plain matplotlib. Each function takes ``ax=`` and returns the Axes."""

from dataviz.plot.batches import batch
from dataviz.plot.distributions import histograms
from dataviz.plot.stretches import coverage
from dataviz.plot.sweeps import sweep
from dataviz.plot.timeline import spectrogram

__all__ = ["batch", "coverage", "histograms", "spectrogram", "sweep"]
