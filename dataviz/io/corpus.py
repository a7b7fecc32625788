"""Opening the recordings of a folder."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from dataviz.core.classes import NONE, ClassSpec
from dataviz.core.corpus import Corpus, Extractor
from dataviz.core.errors import DataError, Finding, assumed, one_of, refused, warn
from dataviz.core.grid import FrameGrid
from dataviz.core.labels import Labels
from dataviz.core.normalizer import Normalizer
from dataviz.core.recording import Recording
from dataviz.core.wording import counted, listing
from dataviz.core.work import progress
from dataviz.features import KINDS
from dataviz.io.files import PathLike, existing, splits
from dataviz.io.labels.base import UNITS
from dataviz.io.layout import Layout, scan
from dataviz.io.matrices import bdnn
from dataviz.io.normalizers import read_normalizer
from dataviz.io.recordings import Opener


def read_corpus(
    path: PathLike,
    *,
    labels: PathLike | Mapping[str, Any] | None = None,
    features: PathLike | Extractor | None = None,
    grid: FrameGrid | None = None,
    tier: str | None = None,
    classes: ClassSpec = None,
    unit: str | None = None,
    channel: int | None = None,
    rate: int | None = None,
    key: str | None = None,
    errors: str = "raise",
) -> Corpus:
    """Open a folder of recordings, or one recording. Only headers and labels are read now.

    Files pair by name, in subfolders too. ``corpus.notes`` says what was assumed.

    Parameters
    ----------
    path : path
        A folder or file of audio or features; see docs/formats.md.
    labels : path, dict or DataFrame, optional
        A folder or file of labels, if they are not under `path`. Or your own: a dict by recording
        of what `Corpus.from_arrays` takes, or a table with recording, start, end and label.
    features : str, callable or path, optional
        The name of a function in `dataviz.features`, a function from Audio to Features, or a
        folder of stored features. By default stored features, or else 40 log-mel bands.
    grid : FrameGrid, optional
        The grid to compute features on (by default 25 ms / 10 ms), or that of stored ones.
    tier : str, optional
        The tier that frame labels come from. By default the first.
    classes : dict or list, optional
        A dict from label texts to class names or numbers, or a list of class names. Other texts
        and unlabelled stretches are class 0, which a list names if it starts with a word such as
        "silence" or "non-speech". Pass ``train.classes`` to number a second corpus alike.
    unit : {"s", "ms", "samples", "100ns"}, optional
        The unit of the label times, where it is not the format's own.
    channel : int, optional
        The channel to take. By default, the mean of all.
    rate : int, optional
        Resample all audio to this rate. By default nothing is resampled.
    key : str, optional
        The array to take from feature files that hold several.
    errors : {"raise", "skip"}
        Whether bad files stop the call, all named in one error, or are left out with a warning.

    Returns
    -------
    Corpus

    Examples
    --------
    >>> import dataviz as dv
    >>> dv.read_corpus(dv.demo.path("speech/train")).classes
    ('none', 'speech')
    """
    reader = CorpusReader(
        existing(path), labels, features, grid, tier, classes, unit, channel, rate, key, errors
    )
    corpus = reader.read(reader.scan())
    warn(corpus.notes)
    return corpus


@dataclass(frozen=True)
class CorpusReader:
    """The two steps of `read_corpus`, which an app takes apart to show its first picture early."""

    path: Path
    labels: Any = None
    features: PathLike | Extractor | None = None
    grid: FrameGrid | None = None
    tier: str | None = None
    classes: ClassSpec = None
    unit: str | None = None
    channel: int | None = None
    rate: int | None = None
    key: str | None = None
    errors: str = "raise"

    @property
    def _extractor(self) -> Extractor | None:
        named = KINDS.get(self.features) if isinstance(self.features, str) else None
        return self.features if callable(self.features) else named

    @cached_property
    def _computer(self) -> Extractor:
        extractor: Any = self._extractor or KINDS["log_mel"]
        return partial(extractor, grid=self.grid) if self.grid else extractor

    @cached_property
    def _description(self) -> tuple[dict[str, Any], list[str]]:
        folder = self.path if self.path.is_dir() else self.path.parent
        folders = (
            [folder] if (folder / bdnn.DESCRIPTION).exists() else [*splits(self.path).values()]
        )
        first, *others = [bdnn.read_description(each) for each in folders or [folder]]
        if any(repr(other) != repr(first) for other in others):
            raise DataError(
                f"The folders in {folder} differ in features or classes. Read each alone."
            )
        return first

    def scan(self) -> Layout:
        """List and pair the files."""
        one_of("errors", self.errors, ("raise", "skip"))
        one_of("unit", self.unit or "s", UNITS)
        if not isinstance(self.grid, FrameGrid | None):
            raise DataError(f"grid must be a dv.FrameGrid(rate, window, hop), not {self.grid!r}.")
        stored = None if self._extractor else self.features
        if isinstance(stored, str) and not Path(stored).expanduser().exists():
            raise DataError(f"features={stored!r} is no folder and none of {listing(KINDS)}.")
        labels = self.labels
        if hasattr(labels, "columns"):
            one_of("A column of the labels", "recording", labels.columns)
            labels = dict(list(labels.groupby("recording", observed=True)))
        elif isinstance(labels, list) and self.path.is_file():
            labels = {self.path.stem: labels}
        elif not isinstance(labels, Mapping | None):
            labels = existing(labels)
        feature_root = None if stored is None else existing(stored)  # type: ignore[arg-type]
        layout = scan(self.path, labels, feature_root, self._extractor is not None, self.key)
        if stored is not None and (bare := [e.name for e in layout.entries if e.features is None]):
            raise DataError(f"{stored} does not hold one feature file for each of {listing(bare)}.")
        if parts := splits(self.path):
            message = f"{' and '.join(parts)} are read as one corpus; to train, read one of them"
            layout.notes.append(Finding("splits_joined", "info", "", message))
        return layout

    def read(self, layout: Layout, first: int | None = None) -> Corpus:
        """Open all recordings, or only so many good ones."""
        recordings, problems, notes = [], list(layout.problems), list(layout.notes)
        options = self.grid, self.key, self.unit, self.channel, self.rate, self._description[0]
        opener = Opener(self._computer, self._extractor is not None, *options)
        for entry in progress(layout.entries, len(layout.entries), "Opening files"):
            try:
                recordings.append(opener(entry))
            except DataError as error:
                problems.append(replace(error.finding, recording=entry.name))
            if len(recordings) == first:
                break
        recordings = _with_tier(_of_one_width(recordings, problems), self.tier, problems)
        failed = {note.recording for note in problems} - {""}
        notes = [note for note in notes if note.recording not in failed]
        normalizer = _stored_normalizer(layout, recordings, notes)
        if problems and (self.errors == "raise" or not recordings):
            messages = list(dict.fromkeys(note.message for note in problems))
            hint = ' errors="skip" opens the rest.' if recordings else ""
            head = f"{self.path}: {counted(len(messages), 'problem')}.{hint}"
            raise DataError(listing([head, *messages], 1001, "\n- "))

        classes = (self._description[1] or None) if self.classes is None else self.classes
        if classes is None and _binary(recordings):
            classes = [NONE, "speech"]
            notes.append(assumed("label 1 is called speech; classes= renames it"))
        corpus = Corpus(
            recordings,
            tier=self.tier,
            classes=classes,
            normalizer=normalizer,
            notes=problems + notes,
        )
        if all(entry.features is None for entry in layout.entries):
            corpus.extractor = self._computer
        corpus.origin = {f.name: getattr(self, f.name) for f in fields(self)} | {
            "errors": "skip" if problems else "raise"
        }
        return corpus


def _binary(recordings: list[Recording]) -> bool:
    """Whether all labels are arrays of 0 and 1, as those of voice activity are."""
    classes: set[object] = set()
    for recording in recordings:
        if isinstance(labels := recording.annotation, Labels):
            tier = labels.tier()
            classes.update(tier.implied.values(), set(tier.texts) - tier.implied.keys())
        elif labels is not None:
            classes.update((int(labels.min(initial=0)), int(labels.max(initial=0))))
    return bool(classes) and classes <= {0, 1}


def _of_one_width(recordings: list[Recording], problems: list[Finding]) -> list[Recording]:
    """Keep the recordings with the usual number of dimensions, and report the others."""
    widths = [recording.features.dims for recording in recordings]
    usual = max(dict.fromkeys(widths), key=widths.count, default=0)
    for recording, width in zip(recordings, widths, strict=True):
        if width != usual:
            message = (
                f"{recording.name} has {width} dims where others have {usual}. "
                "Check its sample rate, and that it is stored as frames × dims."
            )
            problems.append(refused(message, recording.name))
    return [recording for recording in recordings if recording.features.dims == usual]


def _with_tier(
    recordings: list[Recording], tier: str | None, problems: list[Finding]
) -> list[Recording]:
    """Report the recordings that lack a tier. If all do, the name is at fault and not the files."""
    lacking, tiered = {}, 0
    for recording in recordings:
        if isinstance(labels := recording.annotation, Labels) and labels.tiers:
            tiered += 1
            try:
                labels.tier(tier)
            except DataError as error:
                name = recording.name
                lacking[name] = refused(f"{name}: {error}", name)
    if len(lacking) == tiered:
        return recordings
    problems += lacking.values()
    return [recording for recording in recordings if recording.name not in lacking]


def _stored_normalizer(
    layout: Layout, recordings: list[Recording], notes: list[Finding]
) -> Normalizer | None:
    """Read the statistics that are stored for the whole corpus."""
    paths = [path for path in layout.normalizers if not path.stem[-1].isdigit()]
    paths = [path for path in paths if "global" in path.stem.lower()] or paths
    if len(paths) > 1:
        notes.append(assumed(f"several stored normalizers, so none is taken: {listing(paths, 3)}"))
    if len(paths) != 1 or not recordings:
        return None
    try:
        normalizer = read_normalizer(paths[0])
    except DataError as error:
        by_speaker = paths[0].suffix in (".ark", ".scp")  # usual in Kaldi, and no fault
        notes.append(
            assumed(f"{paths[0].name} is not one set of statistics")
            if by_speaker
            else error.finding
        )
        return None
    notes.append(assumed(f"stored normalizer: {paths[0].name}"))
    return normalizer
