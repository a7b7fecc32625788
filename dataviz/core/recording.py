"""One recording: its sound, features and labels, checked against each other."""

from dataclasses import KW_ONLY, dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from dataviz.core.classes import IGNORED, Classes
from dataviz.core.errors import DataError, Finding, refused
from dataviz.core.framing import frame_classes, frames_within
from dataviz.core.labels import Labels, Tier
from dataviz.core.lazy import part
from dataviz.core.signals import Audio, Features
from dataviz.core.wording import Described, counted, duration

SLACK = 3  # frames by which the usual framing conventions differ


@dataclass(frozen=True, eq=False, repr=False)
class Recording(Described):
    """A member of a corpus. Its sound and features are read when they are asked for.

    Attributes
    ----------
    name : str
        Unique in its corpus.
    features : Features
    annotation : Labels or ndarray or None
        The labels as they came: intervals, or a class number a frame.
    audio : Audio or None
    label : str or None
        A label for the whole clip. It takes the place of any other annotation.
    text, speaker : str or None
        What is said, and by whom.
    path : Path or None
        The file of its sound, or else of its features.
    start : float
        Where it starts in that file, in seconds. Its own times count from there.
    notes : tuple of Finding
        What was assumed or mended in reading it.

    Examples
    --------
    >>> import dataviz as dv
    >>> recording = dv.read_corpus(dv.demo.path("speech/train"))["lj_01_clean"]
    >>> recording.audio.rate
    16000
    >>> recording.features.values.shape == (len(recording.frame_labels), 40)
    True
    """

    name: str
    features: Features
    annotation: Labels | np.ndarray | None = None
    audio: Audio | None = None
    _: KW_ONLY
    label: str | None = None
    text: str | None = None
    speaker: str | None = None
    path: Path | None = None
    start: float = 0.0
    notes: tuple[Finding, ...] = ()
    classes: Classes = field(default_factory=Classes)

    def __post_init__(self) -> None:
        if self.label is not None:
            tier = Tier.of("label", [0], [self.end], [self.label])
            unit = "s" if self.features.grid else "frames"
            object.__setattr__(self, "annotation", Labels((tier,), unit=unit))

    def __getstate__(self) -> dict[str, object]:
        return {
            each.name: getattr(self, each.name) for each in fields(self)
        }  # without what follows from them

    @property
    def end(self) -> float:
        """Length in seconds, or in frames if there is no time base."""
        if self.audio is not None:
            return self.audio.duration
        return self.features.end or (
            self.annotation.end if isinstance(self.annotation, Labels) else 0.0
        )

    @property
    def seconds(self) -> float:
        """Length in seconds, or NaN if there is no time base."""
        return self.end if self.features.grid else np.nan

    @cached_property
    def frame_labels(self) -> np.ndarray | None:
        """A class number a frame, negative where it has no label; or None if none has."""
        if self.annotation is None:
            return None
        if self.label is not None:
            number = self.classes.numbers.get(self.label, IGNORED)
            values = np.full(len(self.features), number, np.int32)
        elif isinstance(self.annotation, Labels):
            tier, clock = self.annotation.tier(self.classes.tier), self.features.clock
            values = frame_classes(tier, self.classes.numbers, clock, len(self.features))
            if self.annotation.regions is not None:
                start, end = self.annotation.regions.T
                values[~frames_within(start, end, clock, len(values))] = IGNORED
        else:
            values = self.classes.of_numbers(self.annotation).view()
        values.flags.writeable = False
        return values

    @cached_property
    def labels(self) -> Labels | None:
        """The labels as intervals, or None if the recording is unlabelled."""
        if not isinstance(self.annotation, Labels):
            return self.targets
        tiers = tuple(
            tier.named(self.classes.names, self.classes.signed) for tier in self.annotation.tiers
        )
        return replace(self.annotation, tiers=tiers, vocabulary=self.classes.vocabulary)

    @cached_property
    def targets(self) -> Labels | None:
        """The runs of `frame_labels` as intervals, for drawing."""
        if self.frame_labels is None:
            return None
        if self.label is None:
            tier = Tier.of_runs("targets", self.frame_labels, self.features.clock)
        else:  # class 0 is a class like any other
            number = self.classes.numbers.get(self.label, IGNORED)
            tier = Tier.of("targets", [0], [self.end], [self.label], implied={self.label: number})
        unit = "s" if self.features.grid else "frames"
        return Labels(
            (tier.named(self.classes.names),), unit=unit, vocabulary=self.classes.vocabulary
        )

    def frames_between(self, start: float, end: float) -> tuple[int, int]:
        """Return the first frame whose centre lies between two times, and the one past the last."""
        clock = self.features.clock
        edges = clock.seconds_to_frames(np.add([start, end], clock.hop / clock.rate / 2 - 1e-6))
        first, stop = edges.clip(0, len(self.features)).tolist()
        return first, stop

    def facts(self) -> list[str]:
        """Return the name, the length and the kind of features."""
        length = [duration(self.end)] if self.features.grid else []
        labels = "unlabelled" if self.labels is None else counted(len(self.labels), "label")
        return [self.name, *length, *self.features.facts(), self.label or labels]


def aligned(recording: Recording, features_from: str, labels_from: str) -> Recording:
    """Check a recording's labels against its features, and cut a slight difference."""
    features, labels, name = recording.features, recording.annotation, recording.name
    notes = list(recording.notes)
    if isinstance(labels, np.ndarray) and (extra := len(labels) - len(features)):
        counts = (
            f"{features_from} has {counted(len(features), 'frame')} "
            f"but {labels_from} has {counted(len(labels), 'label')}"
        )
        if abs(extra) > SLACK:
            message = f"{counts}. Check that they belong together and share one hop."
            raise DataError(refused(message, name, "length_mismatch"))
        shorter = min(len(labels), len(features))
        features, labels = replace(features, data=part(features.data, 0, shorter)), labels[:shorter]
        message = f"{counts}; cut to {shorter:,}. That much is usual between framing conventions."
        notes.append(Finding("length_mismatch", "info", name, message, extra))
    elif isinstance(labels, Labels):
        notes += _check_times(recording, labels, labels_from)
    if not len(features):
        message = "no frames: it is empty or shorter than one window. Remove it."
        notes.append(Finding("empty", "warning", name, message))
    if len(notes) == len(recording.notes):  # each change has its note
        return recording
    return replace(recording, features=features, annotation=labels, notes=tuple(notes))


def require_spanning(features: Features, audio: Audio, source: str) -> None:
    """Refuse features whose frames, on their grid, are not as long as the audio."""
    grid = features.clock
    expected = grid.count(round(len(audio) * grid.rate / audio.rate))
    if abs(len(features) - expected) > SLACK:
        turned = abs(features.dims - expected) <= SLACK + grid.window / grid.hop
        hint = (
            "They look transposed: give (frames, dims)."
            if turned
            else "Check the grid's hop, and whether its frames are centred."
        )
        message = (
            f"{source} has {counted(len(features), 'frame')}, but {duration(audio.duration)} of "
            f"audio give {expected:,} at {grid}. {hint}"
        )
        raise DataError(refused(message, kind="length_mismatch"))


def _check_times(recording: Recording, labels: Labels, source: str) -> list[Finding]:
    grid, end, last = recording.features.grid, recording.end, labels.end
    if labels.unit == "frames" and grid is None:
        return []
    if grid is None or labels.unit == "frames":
        raise DataError(
            f"Of {source} and the features of {recording.name}, one has no time base. "
            "Give one, such as grid=dv.FrameGrid(rate=16000, window=400, hop=160)."
        )
    room = end + (SLACK * grid.hop + grid.window) / grid.rate
    overrun = f"runs to {last:.10g}, but the recording ends at {end:.4g} s"
    if last > 20 * max(room, 0.5):  # far more than an excerpt with the whole file's labels
        units = {"ms": 1e3, "samples": grid.rate, "100ns": 1e7}
        unit = next((unit for unit, factor in units.items() if last / factor <= room), None)
        hint = "Check that they belong together."
        if unit is not None:
            words = {"ms": "milliseconds", "100ns": "units of 100 ns"}.get(unit, unit)
            hint = f"The times look like {words}: say unit={unit!r}."
        raise DataError(refused(f"{source} {overrun}. {hint}", kind="labels_out_of_range"))
    first = min((tier.start.min() for tier in labels.tiers if len(tier)), default=0)
    if last > room:
        fault, seconds, frame = overrun, last - end, len(recording.features)
    elif first < end - room:
        fault, seconds, frame = f"starts at {first:.4g} s", first, 0
    else:
        return []
    message = f"{source} {fault}. It may be for a longer version: check the pairing and the unit."
    return [Finding("labels_out_of_range", "warning", recording.name, message, seconds, frame)]
