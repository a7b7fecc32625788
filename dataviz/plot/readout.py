"""What lies under the pointer in a timeline, in words."""

import numpy as np

from dataviz.core.grid import Span
from dataviz.core.labels import Tier
from dataviz.core.normalizer import Normalizer
from dataviz.core.recording import Recording
from dataviz.core.wording import shorten
from dataviz.plot.ticks import clock

_NEAR = 0.006  # the share of the span within which a click hits a point


def _time(seconds: float) -> str:
    return f"{seconds:.3f} s" if seconds < 180 else clock(seconds, 3, seconds >= 3600)


def readout(
    recording: Recording,
    time: float,
    height: float | None = None,
    normalizer: Normalizer | None = None,
) -> list[str]:
    """Describe the place under the pointer: time, frame, frequency, value and labels."""
    features, target = recording.features, ""
    phrases = [_time(time)] if features.grid else []
    frame = int(features.clock.seconds_to_frames(time))
    if 0 <= frame < len(features):
        phrases.append(f"frame {frame:,}")
        if height is not None and 0 <= (dim := int(np.floor(height))) < features.dims:
            values, hertz = features.data[frame : frame + 1][0], features.frequencies
            phrases.append(f"dim {dim}" if hertz is None else f"dim {dim} ({hertz[dim]:,.0f} Hz)")
            phrases.append(f"{values[dim]:.4g} {features.unit}".strip().replace("-", "−"))
            if normalizer is not None:
                phrases.append(f"{normalizer(values)[dim]:+.2f} σ".replace("-", "−"))
        if recording.frame_labels is not None:
            number, names = recording.frame_labels[frame], recording.classes.names
            target = names[number] if number >= 0 else "unlabelled"
            phrases.append(f"target: {shorten(target)}" if number >= 0 else target)
    if recording.labels is None:
        return [*phrases, "unlabelled"]
    texts = recording.labels.at(time) if recording.labels is not recording.targets else []
    return [*phrases, *(shorten(text, 60) for text in texts if text not in ("", target))]


def label_at(
    recording: Recording, span: Span, region: str, time: float, height: float
) -> tuple[str, Span] | None:
    """Return the tier and the span of the label at a place: in a lane, or a box over the features."""
    labels, hertz = recording.labels, recording.features.frequencies
    slack, first_row = _NEAR * (span[1] - span[0]), 0
    for tier in () if labels is None else labels.tiers:
        reach = slack * (tier.start == tier.end)
        hit = (tier.start - reach <= time) & (time < tier.end + reach)
        if region == "lanes":
            hit &= tier.rows + first_row == height // 1
        elif region == "features" and tier.hertz is not None and hertz is not None:
            frequency = np.interp(height - 0.5, np.arange(len(hertz)), hertz)
            hit &= (tier.hertz[:, 0] <= frequency) & (frequency <= tier.hertz[:, 1])
        else:
            continue
        if hit.any():
            shortest = np.flatnonzero(hit)[(tier.end - tier.start)[hit].argmin()]
            return tier.name, (float(tier.start[shortest]), float(tier.end[shortest]))
        first_row += tier.rows.max(initial=0) + 1
    return None


def selected(recording: Recording, span: Span, lane: str | None) -> list[str]:
    """Describe a selection: its start, end and length, and the label of a tier that it is."""
    start, end = span
    if recording.features.grid is None:
        phrases = [f"frames {start:,.0f} to {end:,.0f}", f"{end - start:,.0f} long"]
    elif start == end:
        phrases = [f"at {_time(start)}"]
    else:
        phrases = [f"{_time(start)} to {_time(end)}", f"{_time(end - start)} long"]
    tiers: tuple[Tier, ...] = () if recording.labels is None else recording.labels.tiers
    for tier in (tier for tier in tiers if tier.name == lane):
        for i in np.flatnonzero((tier.start == start) & (tier.end == end))[:1]:
            phrases.insert(0, f"{tier.name}: {shorten(tier.texts[tier.codes[i]], 60)}")
            if tier.hertz is not None and np.isfinite(tier.hertz[i]).all():
                phrases.append("{:,.0f} to {:,.0f} Hz".format(*tier.hertz[i]))
    return phrases


def clip_facts(recording: Recording) -> list[str]:
    """Return a recording's clip label, speaker and transcript, as far as it has them."""
    known = {"label": recording.label, "speaker": recording.speaker}
    phrases = [f"{name}: {shorten(text, 80)}" for name, text in known.items() if text is not None]
    return [*phrases, f"“{shorten(recording.text, 600)}”"] if recording.text else phrases


def frames_in_words(recording: Recording, first: int, stop: int) -> list[str]:
    """Describe a stretch of frames: their numbers and their times."""
    phrases = [f"frames {first:,} to {stop - 1:,} of {len(recording.features):,}"]
    if grid := recording.features.grid:
        start, end = grid.frames_to_seconds([first, stop - 1]).tolist()
        phrases.append(f"{_time(start)} to {_time(end)}")
    return phrases
