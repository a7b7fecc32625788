"""What a grid, a context and a chunk cost, in words."""

import numpy as np

from dataviz.batches.sequence import SequenceBatches
from dataviz.core.context import Context
from dataviz.core.corpus import Corpus
from dataviz.core.framing import frame_classes
from dataviz.core.grid import FrameGrid
from dataviz.core.labels import Labels
from dataviz.core.signals import Features
from dataviz.core.wording import counted, percent
from dataviz.features.spectral import SHAPES

_SAMPLE = 100  # recordings


def lost_segments(corpus: Corpus, grid: FrameGrid) -> tuple[int, int]:
    """Return how many labelled segments are too short to get a frame, and how many there are."""
    lost = total = 0
    for recording in corpus:
        if not isinstance(recording.annotation, Labels) or recording.label is not None:
            continue
        tier, numbers = recording.annotation.tier(recording.classes.tier), recording.classes.numbers
        count = grid.count(int(grid.seconds_to_samples(recording.end)))
        classes = np.array([numbers[text] for text in tier.texts], int)[tier.codes]
        real = (classes > 0) & (tier.end > tier.start)
        short = real & ((tier.end - tier.start) * grid.rate < grid.window + grid.hop)
        total += int(real.sum())
        if short.any():
            frames = np.r_[frame_classes(tier, numbers, grid, count), 0]
            nearest = np.clip(
                grid.seconds_to_frames((tier.start + tier.end)[short] / 2), 0, max(count - 1, 0)
            )
            lost += int((frames[nearest] != classes[short]).sum())
    return lost, total


def grid_facts(corpus: Corpus, features: Features, shape: str | None) -> list[str]:
    """Return the resolution in time and frequency, empty bands, and the segments that are lost."""
    if (grid := features.grid) is None:
        return ["no time base"]
    facts = [f"resolves {1e3 * grid.window / grid.rate:.3g} ms"]
    if shape is not None:
        mean, *others = SHAPES[shape]
        bins = 1 + sum(weight**2 for weight in others) / (2 * mean**2)  # the noise bandwidth
        facts[0] += f" and {bins * grid.rate / grid.window:.0f} Hz"
    facts.append(f"{grid.rate / grid.hop:.4g} frames a second")
    sample = corpus[:: 1 + len(corpus) // _SAMPLE]
    lost, total = lost_segments(sample, grid)
    where = f" in {len(sample)} recordings" * (len(sample) < len(corpus))
    segments = [f"{lost:,} of {counted(total, 'labelled segment')}{where} too short for a frame"]
    return [
        *facts,
        *segments * bool(total),
        *(note.message for note in features.notes if note.dimension is not None),
    ]


def context_facts(
    context: Context, features: Features, frames: np.ndarray, batch_size: int
) -> list[str]:
    """Return the reach, the size of a row and of a batch, and the share of rows at an edge."""
    grid, width = features.grid, len(context) * features.dims

    def length(count: int) -> str:
        return (
            counted(count, "frame")
            if grid is None
            else f"{1e3 * count * grid.hop / grid.rate:,.0f} ms"
        )

    edges = np.minimum(frames, context.back + context.ahead).sum() / max(frames.sum(), 1)
    return [
        counted(len(context), "tap"),
        f"reaches {length(context.back)} back and {length(context.ahead)} ahead",
        f"{width:,} inputs",
        f"{4 * width * batch_size / 1e6:.3g} MB a batch",
        f"{percent(edges)} of rows touch an edge",
    ]


def row_facts(batches: SequenceBatches, features: Features) -> list[str]:
    """Return how many chunks or recordings there are, their length, and the size of a batch."""
    widest = batches.chunk or batches.max_length or int(batches.lengths.max(initial=1))
    length = counted(widest, "frame")
    if grid := features.grid:
        length += f" ({widest * grid.hop / grid.rate:,.2f} s)"
    rows = counted(len(batches.lengths), "chunk" if batches.chunk else "recording")
    facts = [f"{rows} of up to {length}"]
    if batches.chunk and batches.stride and batches.stride != batches.chunk:
        share = 1 - batches.stride / batches.chunk
        facts.append(
            f"{percent(share)} overlap" if share > 0 else "frames between them are skipped"
        )
    size = min(batches.batch_size, len(batches.lengths)) * widest * features.dims
    return [*facts, f"up to {4 * size / 1e6:.3g} MB a batch"]
