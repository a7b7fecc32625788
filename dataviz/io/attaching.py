"""Giving label files to recordings: by a file's name, or else by the names inside it."""

import re

from dataviz.core.errors import DataError, Finding, assumed
from dataviz.core.wording import listing
from dataviz.io import formats
from dataviz.io.files import Unrecognized
from dataviz.io.labels import events
from dataviz.io.pairing import Entry, Item, Matcher, id_stem, names_of
from dataviz.io.splits import split_word


def attach_labels(
    entries: list[Entry], items: list[Item], given: bool, shared: bool
) -> tuple[dict[str, Item], list[Finding]]:
    """Give each item to its recording. Return those that have none, by name, and notes.

    Files that the user has `given`, or that are `shared` with neighbours, may serve others too.
    """
    matcher = Matcher([entry.source for entry in entries])
    by_name = matcher.pair(item for item in items if not item.key)
    keyed, unnamed = [item for item in items if item.key], []
    for item in [item for item, found in by_name.items() if not found]:
        del by_name[item]
        inside = _entries_of(item, matcher, asked=given and len(items) == 1)
        if inside is None:
            unnamed.append(item)
        else:
            keyed += inside
    if given and len(entries) == len(unnamed) == 1 and not by_name:  # one file for one file
        by_name[unnamed.pop()] = [0]

    # A recording's own files give the first tiers, and a .txt file the last of those.
    own = sorted(by_name, key=lambda item: (item.file.suffix == ".txt", item.file.path))
    pairs = {item: by_name[item] for item in own} | matcher.pair(keyed)
    notes: list[Finding] = []
    for item, entry in (
        (item, entries[found[0]]) for item, found in pairs.items() if len(found) == 1
    ):
        role = "labels" if item.format is None or item.format.role != "regions" else "regions"
        getattr(entry, role).append(item)
        item.use(role, "it names recordings" if item.key else f"for {entry.source.stem}")
        if not notes and not item.key and id_stem(item.stem) != id_stem(entry.source.stem):
            notes = [
                assumed(
                    f"names pair in part, such as {item.file.path.name} with {entry.source.stem}"
                )
            ]
    lists = {item.file.path.with_suffix(""): item for e in entries for item in e.labels if item.key}
    for entry in (entry for entry in entries if entry.regions and not entry.labels):
        # It was labelled, says all.uem, and had no event to put in all.rttm.
        if twin := lists.get(entry.regions[0].file.path.with_suffix("")):
            entry.labels.append(twin.entry(entry.regions[0].key, twin.content))
    strays = [item for item, found in pairs.items() if not found] + unnamed
    notes += _report(strays, [e.source for e in entries if not e.labels], given, shared)
    for item, found in pairs.items():
        if len(found) > 1 and _is_prose(item):
            item.file.mark("other", "text, not labels")
        elif len(found) > 1:
            names = listing(names_of([entries[i] for i in found], entries))
            mend = "Put it in a folder named like theirs."
            item.file.mark("unused", f"{item} could belong to any of {names}. {mend}")
    return {} if shared and not given else {x.key or x.stem: x for x in strays}, notes


def _entries_of(item: Item, matcher: Matcher, asked: bool) -> list[Item] | None:
    """Open labels that are named after no recording. Return their entries, or None if they name none."""
    if item.format is None or item.format.role == "arrays":
        return None
    try:
        item.content = labels = item.format.read(item.file)
        if labels.doubt is not None:
            raise labels.doubt
    except DataError as error:
        if (
            asked
            or item.file.suffix not in (".txt", ".csv", ".tsv")
            or _is_meant(item, matcher, error)
        ):
            item.file.mark("unused", str(error))
        else:
            item.file.mark("other", f"not labels: {error}")
        return []
    if "" in labels.recordings:
        return None
    if not labels.recordings:
        item.file.mark("other", "it holds no labels, and is named after no recording")
    item.kind = item.kind or split_word(item.file.path.name)[1]
    return [item.entry(key, labels, item.folders) for key in labels.recordings]


def _is_prose(item: Item) -> bool:
    return item.file.suffix in (".txt", ".lab") and not formats.passes(
        events.SCHEMA.test, item.file
    )


def _is_meant(item: Item, matcher: Matcher, error: DataError) -> bool:
    """Whether a table that failed to read has a header of times, or times for these recordings."""
    if isinstance(error, Unrecognized) or b"\0\0" in item.file.head:
        return False
    _, headed, share = events.SCHEMA.survey(item.file)
    cells = re.split(r"[\s,;|\"]+", item.file.text.strip().rpartition("\n")[2])
    named = matcher.pair(item.entry(cell, None) for cell in cells if not cell.isdecimal())
    return headed or (share >= 0.5 and any(named.values()))


def _report(strays: list[Item], bare: list[Item], given: bool, shared: bool) -> list[Finding]:
    """Leave a file of labels with no recording unused, unless it may well serve other recordings."""
    spare = []
    for item in strays:
        if item.file.role != "unused" or item.format is None:
            spare.append(item.key)
        elif (shared and not given) or (given and (item.key or not bare)):
            item.file.mark("other", "it belongs to no recording here")
            spare.append(item.key or item.file.path.name)
        else:
            lacking = f", and these have no labels: {listing(bare, 3)}" if bare else ""
            mend = "Rename or remove it, or name the labels to use with labels=."
            item.file.reason = f"{item.file.path} has no recording of its name{lacking}. {mend}"
    if spare and (given or not shared):
        return [assumed(f"labels with no recording here: {listing(dict.fromkeys(spare))}")]
    return []
