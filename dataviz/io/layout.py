"""What a folder holds: its recordings, and the files that belong to each. Opens few files."""

import difflib
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dataviz.core.classes import as_annotation
from dataviz.core.errors import DataError, Finding, assumed, refused
from dataviz.core.wording import counted, listing, natural
from dataviz.io import audio, labels, matrices
from dataviz.io.files import is_prose, walk
from dataviz.io.labels import events
from dataviz.io.normalizers import is_normalizer
from dataviz.io.pairing import Matcher, Place, id_stem, named_as_labels
from dataviz.io.roles import Part, sort_files, sort_given
from dataviz.io.table import Unrecognized, first_lines, is_number, rows_pass
from dataviz.io.unknown import refusal


class OnlyLabels(DataError):
    """A path holds label files and nothing that they could belong to."""

    def __init__(self, message: str, files: "list[tuple[Place, Part]] | None" = None) -> None:
        super().__init__(message)
        self.parts = [part for _, part in files or ()]


@dataclass
class Entry:
    """The files of one recording."""

    name: str
    audio: Path | None = None
    features: Part | None = None
    labels: list[Part] = field(default_factory=list)


@dataclass
class Layout:
    """The recordings under a path, in natural name order."""

    entries: list[Entry]
    normalizers: list[Path]
    notes: list[Finding] = field(default_factory=list)
    problems: list[Finding] = field(default_factory=list)


def scan(
    root: Path,
    label_root: Path | Mapping[str, Any] | None,
    feature_root: Path | None,
    compute: bool,
    key: str | None,
) -> Layout:
    """Find the recordings and pair their files. With `compute`, stored features are passed over."""
    folder = root if root.is_dir() else root.parent
    files = sort_files(
        folder,
        walk(root) if root.is_dir() else _with_siblings(root),
        named=root,
        by_key=key is None,
    )
    if isinstance(label_root, Mapping):
        own = {
            str(k): as_annotation(v, f"labels[{k!r}]")
            for k, v in label_root.items()
            if v is not None
        }
        files.labels = [(Place.of_id(k), Part(Path("labels="), k, v)) for k, v in own.items()]
    elif label_root is not None:
        given = sort_given(label_root, labels=True)
        files.labels, files.problems = given.labels, files.problems + given.problems
    if feature_root is not None:
        given = sort_given(feature_root, labels=False)
        files.features, files.normalizers = given.features, given.normalizers + files.normalizers
    if compute and files.audio:
        files.features = []
    members = files.audio or files.features
    if not members and files.problems:
        raise DataError(listing((p.text for p in files.problems), 20, "\n"))
    if not members and files.labels:
        raise OnlyLabels(
            f"{root} has labels but no audio and no features. Name both: labels=.", files.labels
        )
    if not members and root.is_file():
        raise refusal(
            root, "speech data", ["audio", *labels.READERS, *list(matrices.READERS)[:7], "HTK"]
        )
    if not members:
        kinds = Counter(path.suffix.lower() or "no suffix" for path in walk(root))
        found = listing(f"{count} {kind}" for kind, count in kinds.items())
        raise DataError(
            f"{root} holds no audio and no features{f', only {found}' if found else ''}. "
            "docs/formats.md lists what can be read."
        )
    members = sorted(
        members, key=lambda member: natural("/".join((*member[0].folders, member[0].stem)))
    )
    places = [place for place, _ in members]
    entries = [
        Entry(name, part.path) if files.audio else Entry(name, features=part)
        for name, (_, part) in zip(_names(members), members, strict=True)
    ]
    layout = Layout(entries, files.normalizers, problems=files.problems)
    if files.others:
        names = listing((path.name for path in files.others), 3)
        layout.notes.append(
            assumed(f"{counted(len(files.others), 'other file')} not read: {names}")
        )
    matcher = Matcher(
        places, by_number=all(part.path.suffix.lower() == ".bin" for _, part in members)
    )
    if files.audio and files.features:
        _add_features(layout, matcher, files.features)
    _add_labels(layout, matcher, files.labels, strict=root.is_dir(), given=label_root is not None)
    return layout


def _with_siblings(path: Path) -> list[Path]:
    """Return a single file and what may belong to it, but no other recordings."""
    near = [p for p in sorted(path.parent.iterdir()) if p.is_file() and not p.name.startswith(".")]
    near += [p for d in path.parent.iterdir() if d.name.lower() == "labels" for p in walk(d)]
    matcher = Matcher([Place.of_file(path, path.parent)], by_number=path.suffix.lower() == ".bin")
    own = matcher.pair(
        (Place((), Place.of_file(p, path.parent).stem), p) for p in near
    ).matched.get(0, [])
    recordings = [p for p in own if p.suffix.lower() in audio.SUFFIXES]
    if path.suffix.lower() in labels.READERS:
        return [path, *recordings[:1]]
    rest = [p for p in own if p != path and p not in recordings]
    rest = [p for p in rest if p.suffix.lower() != path.suffix.lower() or named_as_labels(p)]
    shared = [
        p
        for p in near
        if p not in own and (p.suffix.lower() in (".rttm", ".ctm") or is_normalizer(p))
    ]
    return [path, *rest, *shared, *([] if path in recordings else recordings[:1])]


def _names(members: list[tuple[Place, Part]]) -> list[str]:
    """Name recordings by their path below the folder that holds them all."""
    first, shared = members[0][0].folders, 0
    while all(p.folders[: shared + 1] == first[: shared + 1] for p, _ in members) and shared < len(
        first
    ):
        shared += 1
    names = ["/".join((*place.folders[shared:], place.stem)) for place, _ in members]
    counts = Counter(names)
    return [
        n
        if counts[n] == 1
        else f"{n} in {'/'.join(part.path.parts[-2:])}"
        if part.key
        else n + part.path.suffix
        for n, (_, part) in zip(names, members, strict=True)
    ]


def _add_features(layout: Layout, matcher: Matcher, files: list[tuple[Place, Part]]) -> None:
    pairing = matcher.pair(files)
    if not pairing.matched:
        names = listing((part.path.name for _, part in files), 3)
        layout.notes.append(assumed(f"features are computed; no audio is named like {names}"))
        return
    if len(pairing.matched) < len(layout.entries) or any(
        len(p) > 1 for p in pairing.matched.values()
    ):
        odd = [e.name for i, e in enumerate(layout.entries) if len(pairing.matched.get(i, ())) != 1]
        message = (
            f"features are computed from the audio, since not every recording has one feature "
            f"file ({listing(odd, 3)}); features= names the files to use"
        )
        layout.notes.append(refused(message))
        return
    for i, (part,) in pairing.matched.items():
        layout.entries[i].features = part
    for part in pairing.orphans + [part for part, _ in pairing.ambiguous]:
        layout.problems.append(refused(f"{part} has no audio of its name."))


def _add_labels(
    layout: Layout, matcher: Matcher, files: list[tuple[Place, Part]], strict: bool, given: bool
) -> None:
    by_name = matcher.pair((place, (place, part)) for place, part in files if not part.key)
    named = {i: [part for _, part in found] for i, found in by_name.matched.items()}
    ambiguous = [(part, found) for (_, part), found in by_name.ambiguous]
    keyed, orphans = _open_unpaired(layout, by_name.orphans, strict, given)
    by_key = matcher.pair(keyed + [(place, part) for place, part in files if part.key])
    if given and len(layout.entries) == len(orphans) == 1 and not named:  # one file for one file
        named, orphans = {0: orphans}, []
    for i, entry in enumerate(layout.entries):
        own = sorted(
            named.get(i, []), key=lambda part: (part.path.suffix.lower() == ".txt", part.path)
        )
        entry.labels = own + by_key.matched.get(i, [])  # its own file gives the first tier
    if inexact := [
        (i, part)
        for i, parts in named.items()
        for part in parts
        if id_stem(layout.entries[i].name) != part.path.stem
    ]:
        i, part = inexact[0]
        layout.notes.append(
            assumed(f"names pair in part, such as {part.path.name} with {layout.entries[i].name}")
        )
    for part, found in ambiguous + by_key.ambiguous:
        names = listing(layout.entries[i].name for i in found)
        message = f"{part} could belong to any of {names}. Put it in a folder named like theirs."
        layout.problems.append(refused(message))

    bare = [entry for entry in layout.entries if not entry.labels]
    strays = {part.key or part.path.stem: part for part in by_key.orphans + orphans}
    if bare and strict:  # a stray file and a bare recording together point to a misnamed pair
        lacking = listing((entry.features or entry.audio for entry in bare), 3)
        for part in orphans:
            message = f"{part} has no recording of its name, and these have no labels: {lacking}."
            layout.problems.append(refused(f"{message} Rename or remove it."))
    if strict and (unused := by_key.orphans + ([] if bare else orphans)):
        names = listing(part.key or part.path.name for part in unused)
        layout.notes.append(assumed(f"labels with no recording here: {names}"))
    if len(bare) < len(layout.entries) or (strays and (strict or given)):
        for count, entry in enumerate(bare):
            near = difflib.get_close_matches(entry.name, strays, 1, 0.7) if count < 20 else []
            hint = (
                f"; the nearest unused name is {near[0]!r} in {strays[near[0]].path.name}"
                if near
                else ""
            )
            layout.notes.append(Finding("unlabelled", "warning", entry.name, f"unlabelled{hint}"))


def _open_unpaired(
    layout: Layout, files: list[tuple[Place, Part]], report: bool, given: bool
) -> tuple[list[tuple[Place, Part]], list[Part]]:
    """Open label files named after no recording. Return their entries by id, and those with none."""
    keyed, orphans, ignored = [], [], []
    for place, part in files:
        if part.path.suffix.lower() not in labels.READERS:
            orphans.append(part)
            continue
        try:
            file = labels.read_label_file(part.path)
        except DataError as error:
            meant = part.path.suffix.lower() not in labels.AMBIGUOUS or named_as_labels(part.path)
            if not meant and (
                isinstance(error, Unrecognized)
                or is_prose(part.path)
                or not (given or _lists_events(part.path))
            ):
                ignored.append(part.path.name)
            elif report or given:
                layout.problems.append(error.finding)
            continue
        if "" in file.recordings:
            orphans.append(part)
        else:
            keyed += [
                (Place.of_id(k, place.folders), Part(part.path, k, file)) for k in file.recordings
            ]
    if ignored:
        layout.notes.append(assumed(f"not labels, so not read: {listing(ignored, 3)}"))
    return keyed, orphans


def _lists_events(path: Path) -> bool:
    """Whether a table that failed to read has a header of times, or sound files with times."""

    def is_event(row: list[str]) -> bool:
        return Path(row[0]).suffix.lower() in audio.SUFFIXES and any(
            "." in cell and is_number(cell) for cell in row
        )

    with suppress(DataError):
        return rows_pass(first_lines(path), lambda row: events.is_header(row) or is_event(row))
    return False
