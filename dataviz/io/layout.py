"""A folder as a table of recordings, each with the files that belong to it."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn

from dataviz.core.classes import as_annotation
from dataviz.core.errors import DataError, Finding, assumed
from dataviz.core.wording import counted, listing, natural
from dataviz.io import formats
from dataviz.io.attaching import attach_labels
from dataviz.io.files import File, Unrecognized, existing
from dataviz.io.inventory import scan
from dataviz.io.pairing import Entry, Item, Matcher
from dataviz.io.roles import ROLES, Items, neighbours, sort_by_role
from dataviz.io.splits import kind_of_split, split_names, split_word


@dataclass
class Layout:
    """The recordings under a path, and all files that were seen."""

    files: dict[Path, File]
    items: Items
    entries: list[Entry] = field(default_factory=list)
    strays: dict[str, Item] = field(default_factory=dict)  # labels with no recording, by name
    notes: list[Finding] = field(default_factory=list)


def find_recordings(
    root: Path, labels: Any, features: Path | None, compute: bool, by_key: bool, **options: Any
) -> Layout:
    """List and pair the files, without opening audio.

    `labels` and `features` are where the user says that those are. With `compute`, stored features
    give way to the audio. With `by_key`, each array of a single file is a recording.
    """
    layout = _scan(root, by_key, neighbours(root) if root.is_file() else None, options)
    items = layout.items
    for role in ("audio", "features"):
        if own := [item for item in items[role] if item.file.path == root]:
            _choose(layout, role, own, "another recording than the one that was named")
    if features is not None:
        _choose_named(layout, "features", _scan(features, by_key, None, options))
    if compute and items["audio"]:
        _choose(layout, "features", [], "features= computes other features from the audio")
    if labels is not None:
        _choose_labels(layout, labels, options)

    layout.entries = _recordings(items["audio"], items["features"], features is not None)
    if not layout.entries and not items["labels"]:
        _refuse(root, list(layout.files.values()))
    if layout.entries:
        found = items["labels"] + items["regions"]
        layout.strays, layout.notes = attach_labels(
            layout.entries, found, given=labels is not None, shared=root.is_file()
        )
        if not any(entry.split for entry in layout.entries):
            layout.notes += _split_by_labels(layout.entries)
    return layout


def _scan(root: Path, by_key: bool, paths: list[Path] | None, options: dict[str, Any]) -> Layout:
    files = scan(root, ROLES, paths, **options)
    return Layout({file.path: file for file in files}, sort_by_role(files, root, by_key))


def _choose(layout: Layout, role: str, chosen: list[Item], reason: str) -> None:
    """Keep only the items of a role that the user asked for."""
    kept = {item.file for item in chosen}
    for item in layout.items[role]:
        if item.file not in kept:
            item.file.mark("other", reason)
    layout.items[role] = chosen


def _choose_named(layout: Layout, role: str, named: Layout) -> None:
    """Take a role's items from the folder or file that the user named for it."""
    faults = [file for file in named.files.values() if file.role == "unused" and file.reason]
    if not named.items[role]:
        causes = listing((file.reason for file in faults), 3, " ")
        raise DataError(f"{role}= names no {role} of a known kind. {causes}".strip())
    _choose(layout, role, named.items[role], f"{role}= names other files")
    taken = list(named.items[role])
    for other in ("regions",) if role == "labels" else ("normalizer", "description"):
        if named.items[other]:
            _choose(layout, other, named.items[other], f"{role}= names other files")
            taken += named.items[other]
    layout.files |= {file.path: file for file in faults + [item.file for item in taken]}


def _choose_labels(layout: Layout, labels: Any, options: dict[str, Any]) -> None:
    for file in layout.files.values():
        if formats.seems(file, formats.UNSUPPORTED_LABELS):
            file.mark("other", "labels= names other files")
    if isinstance(labels, Mapping):
        own = Item(File(Path("labels=")), None, (), "")
        given = {str(key): as_annotation(x, f"labels[{key!r}]") for key, x in labels.items()}
        chosen = [own.entry(key, x) for key, x in given.items() if x is not None]
    elif isinstance(labels, str) and "*" in labels:
        chosen = [item for item in layout.items["labels"] if item.file.path.match(labels)]
        if not chosen:
            raise DataError(f"No label file is named like labels={labels!r}.")
    else:
        return _choose_named(layout, "labels", _scan(existing(labels), True, None, options))
    _choose(layout, "labels", chosen, "labels= names other files")


def _recordings(audio: list[Item], features: list[Item], named: bool) -> list[Entry]:
    """Make a row for each sound file or, if there are more of those, for each set of features."""
    of_audio = len(audio) >= len(features) or (named and len(audio) > 0)
    sources, others = (audio, features) if of_audio else (features, audio)
    sources = sorted(sources, key=lambda item: natural("/".join((*item.folders, item.stem))))
    entries = list(map(Entry, sources, _splits(sources)))
    for entry in entries:
        entry.source.kind = kind_of_split(entry.split)
    pairs = Matcher(sources).pair(others)
    partners = {found[0]: item for item, found in pairs.items() if len(found) == 1}
    lacking = [source for place, source in enumerate(sources) if place not in partners]
    if named and of_audio and lacking:
        raise DataError(f"features= has no file for {listing(lacking)}.")
    for item in others:
        item.file.reason = (
            f"{item} is not used: {counted(len(audio), 'sound file')} and {len(features):,} of "
            "features do not pair one to one. Move some away, or say which to use: "
            "features='log_mel' computes features, and features=folder names stored ones."
        )
    for place, entry in enumerate(entries):
        partner = None if lacking else partners[place]
        entry.audio = entry.source if of_audio else partner
        entry.features = partner if of_audio else entry.source
        for role, used in (("audio", entry.audio), ("features", entry.features)):
            if used is not None:
                used.use(role, "a recording")
    return entries


def _splits(sources: list[Item]) -> list[str]:
    """Return each recording's split. A file's name marks one only if the file is all of it."""
    paths = [item.file.path for item in sources]
    words = {split_word(path.name)[0] for path in paths if not any(map(str.isdigit, path.stem))}
    one_each = len(words - {""}) == len(paths)
    return split_names(paths, by_file=one_each or all(item.key for item in sources))


def _split_by_labels(entries: list[Entry]) -> list[Finding]:
    """Put recordings in the splits that their labels lie in, as with train.rttm and test.rttm."""
    kinds = {entry: {item.kind for item in entry.labels} - {""} for entry in entries}
    found = set().union(*kinds.values())
    if "train" not in found or len(found) < 2:
        return []
    marked = {item.file.path for entry in entries for item in entry.labels if item.kind}
    names = listing(sorted(path.name for path in marked), 4)
    if any(len(own) > 1 for own in kinds.values()):
        raise DataError(
            f"{names} put a recording in several splits. Pick some with labels=, such as 'fold1_*'."
        )
    # A word such as "dev" inside a longer name is too weak a sign on its own.
    if "test" not in found and not all(
        split_word(p.stem)[0] == p.stem.lower() or split_word(p.parent.name)[0] for p in marked
    ):
        return [
            assumed(f"the recordings of {names} are one corpus; split() or valid= holds some out")
        ]
    for entry, own in kinds.items():
        entry.split = next(iter(own), "")
    return []


def _refuse(root: Path, files: list[File]) -> NoReturn:
    if root.is_file():
        formats.format_of(File(root), "arrays").read(root)  # for the cause
    if causes := [file.reason for file in files if file.role == "unused" and file.reason]:
        raise DataError(listing(causes, 20, "\n"))
    kinds = Counter(file.suffix or "no suffix" for file in files)
    found = listing(f"{count} {kind}" for kind, count in kinds.items())
    raise Unrecognized(
        f"{root} holds no audio and no features{found and f', only {found}'}. docs/formats.md "
        "lists what can be read."
    )
