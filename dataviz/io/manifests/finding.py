"""Which files are manifests, and the one table that they make."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from dataviz.core.errors import DataError
from dataviz.core.wording import listing
from dataviz.io.audio import SUFFIXES
from dataviz.io.files import Columns, File, existing, is_hidden, walk
from dataviz.io.labels import events
from dataviz.io.manifests import records, toolkits
from dataviz.io.manifests.manifest import Finder, Manifest, columns_of, objects
from dataviz.io.manifests.records import JSON, SCHEMA, is_sound
from dataviz.io.options import CorpusOptions
from dataviz.io.splits import kind_of_split, split_names
from dataviz.io.table import split_line

_TABLES = (".csv", ".tsv", ".txt", ".lst", ".list")
_TIMED = (".rttm", ".ctm", ".textgrid")
_TRANSCRIPTS = ".trans.txt"
_MOST = 200  # tables of a folder that are looked into


def manifest_of(options: CorpusOptions) -> Manifest | None:
    """Return the manifest that the user gave or that a folder holds, with each row's file and split."""
    path = options.path
    by_folders = isinstance(options.labels, str) and options.labels == "folders"
    if not isinstance(path, Path):
        manifest = _of_object(path, options)
    elif not (by_folders and path.is_dir()) and (files := _manifests(path, options.paths, options)):
        manifest = _of_files(files, options)
    elif by_folders:
        sounds = [x for x in options.paths if is_sound(x.name) and not is_hidden(x, path)]
        manifest = toolkits.of_class_folders(path, sounds)
        toolkits.split_by_lists(
            manifest, [x for x in options.paths if x.name.endswith("_list.txt")]
        )
        return _with_splits(manifest)
    else:
        return None
    if not len(manifest):
        raise DataError(f"{path if isinstance(path, Path) else 'The manifest'} lists no recording.")
    given = options.columns if isinstance(options.columns, dict) else {}
    if given.get("speaker", "") is None:  # of layouts that are no table, too
        manifest.roles.pop("speaker", None)
        manifest.others.pop("speakers", None)
    if by_folders:
        toolkits.label_by_folders(manifest)
    return _with_splits(manifest)


def _with_splits(manifest: Manifest) -> Manifest:
    """Refuse the rows that lie in no split where others do. They get the split "", as do all of one."""
    splits = manifest["split"]
    names = set(splits) - {None}
    known = set(filter(kind_of_split, names)) or names
    if known:
        odd = np.flatnonzero([split not in known for split in splits])
        mend = "Mend it, or leave the column out with columns={'split': None}."
        others = listing(map(repr, sorted(known)))
        manifest.refuse(
            odd, lambda row: f"its split is {splits[row] or ''!r}, not {others}. {mend}"
        )
        splits[odd] = ""
    if len(known) < 2:
        splits[:] = ""
    return manifest


def is_listing(path: Path, columns: Columns | None) -> bool:
    """Whether a path is a manifest, or a folder that is read by its manifests."""
    return bool(_manifests(path, walk(path), CorpusOptions(path, columns=columns)))


def _manifests(root: Path, paths: list[Path], options: CorpusOptions) -> list[File]:
    """Return the manifests under a path. A Kaldi folder goes by one of its scripts."""
    if root.is_file():
        file = File(root, options.encoding, options.columns)
        is_kaldi = root.name in ("wav.scp", "segments")
        named = is_kaldi or root.name.endswith(_TRANSCRIPTS) or JSON.search(root.name)
        return [file] if named or options.root or _is_table(file, options, named=True) else []
    others = [x for x in paths if x.suffix.lower() not in SUFFIXES and not is_hidden(x, root)]
    stems = {path.stem for path in paths if path.suffix.lower() in SUFFIXES}
    # Labels in time pair with the files of a folder by name, as they do without a manifest.
    if any(x.stem in stems or x.suffix.lower() in _TIMED or _is_alignment(x) for x in others):
        return []
    scripts = {x.parent: x for x in others if x.name == "wav.scp" or _is_features_alone(x)}
    found = [x for x in scripts.values() if scripts.keys().isdisjoint(x.parent.parents)]
    found = found or [path for path in others if path.name.endswith(_TRANSCRIPTS)]
    if found:
        return [File(path, options.encoding) for path in found]
    if options.labels is not None and options.root is None:
        return []
    tables = [x for x in others if x.suffix.lower() in (".csv", ".tsv") or JSON.search(x.name)]
    tables = sorted(tables, key=lambda path: len(path.parts))[:_MOST]
    files = [File(path, options.encoding, options.columns) for path in tables]
    return [
        x for x in files if (_is_json(x) if JSON.search(x.path.name) else _is_table(x, options))
    ]


def _is_alignment(path: Path) -> bool:
    return path.suffix in (".ark", ".scp") and path.name.startswith(("ali", "label", "target"))


def _is_features_alone(path: Path) -> bool:
    return path.name == "feats.scp" and any(path.with_name(x).exists() for x in ("text", "utt2spk"))


def _is_json(file: File) -> bool:
    """Whether a file's first object is a cut or names a sound. One that is damaged passes by its start."""
    is_packed = file.suffix == ".gz"
    try:
        start = [] if is_packed else file.text[:20_000].split('"')
        if not (is_packed or "supervisions" in start or any(map(is_sound, start))):
            return False
    except DataError:
        return False
    try:
        first = records.read_json(file)[0][:1]
    except DataError:
        return not is_packed
    return any(toolkits.is_cut(x) or any(map(is_sound, x.values())) for x in first)


def _is_table(file: File, options: CorpusOptions, named: bool = False) -> bool:
    """Whether a table lists files, and not text or the events in some files."""
    given = options.columns if isinstance(options.columns, dict) else {}
    if file.suffix not in _TABLES or not given.keys() <= SCHEMA.names.keys():
        return False
    plain = File(file.path, file.encoding)  # any row with the user's names passes for a header
    try:
        separator = SCHEMA.survey(file)[0]
        rows = [split_line(line, separator) for line in file.text[:50_000].split("\n")[:30]]
        _, has_times, share = events.SCHEMA.survey(file if "start" in given else plain)
    except DataError:
        return False
    header = next((row for row in rows if SCHEMA.is_header(row)), [])
    if "path" in given:
        return named or any(SCHEMA.is_header(row, given) for row in rows)
    are_events = has_times or (not header and share >= 0.5)
    is_sidecar = any(file.path.with_suffix(suffix).exists() for suffix in SUFFIXES)
    if (are_events and is_sidecar) or not (header or named):
        return False
    paths = [cell for row in rows for cell in row if is_sound(cell)]
    roles = {role for role in SCHEMA.names if SCHEMA.named(header, role)}
    if are_events and not roles & {"name", "text", "speaker", "recording_id"}:
        # Excerpts and events look alike. Only a table that the user named can be the former.
        if not (named and "start" in roles) or "onset" in "".join(header).lower():
            return False
    elif paths:
        return bool(header) or 2 * len(paths) >= sum(map(bool, rows))
    if not header:
        return False
    place, finder = SCHEMA.named(header, "path")[0], _finder(file.path.parent, options)
    cells = [row[place] for row in rows[rows.index(header) + 1 :] if len(row) > place]
    return any(map(is_sound, finder.find(cells).values()))


def _finder(folder: Path, options: CorpusOptions) -> Finder:
    return Finder(folder, None if options.root is None else existing(options.root))


def _of_files(files: list[File], options: CorpusOptions) -> Manifest:
    """Join manifests that are splits, or that each serve a folder."""
    paths = [file.path for file in files]
    splits = split_names(paths, by_file=True)
    if not any(splits) and len({path.parent for path in paths}) < len(paths):
        names = listing(str(path.relative_to(options.path)) for path in paths)
        raise DataError(f"{options.path} holds several manifests ({names}). Name one.")
    parts = []
    for file, split in zip(files, splits, strict=True):
        if split or not any(splits):
            parts.append(_of_file(file, options))
            if split:
                parts[-1]["split"][:] = split
    return Manifest.joined(parts)


def _of_file(file: File, options: CorpusOptions) -> Manifest:
    path, finder = file.path, _finder(file.path.parent, options)
    if path.name in toolkits.KALDI_FILES:
        return toolkits.of_kaldi(path.parent, finder, file.encoding, not options.chosen_extractor)
    place, given = f"{path}, line", options.columns
    if path.name.endswith(_TRANSCRIPTS):
        manifest = toolkits.of_transcripts(file)
    elif not JSON.search(path.name):
        cells, table = records.read_table(file)
        manifest = records.with_roles(
            cells, place, table.lines, given, options.unit, table.separator
        )
    else:
        rows, lines = records.read_json(file)
        if not rows or toolkits.is_cut(rows[0]):
            manifest = toolkits.of_cuts(path, rows, lines)
        else:
            manifest = records.with_roles(columns_of(rows), place, lines, given, options.unit)
    manifest.sources, manifest.notes = [path], file.notes
    manifest.locate(finder)
    return manifest


def _of_object(data: Any, options: CorpusOptions) -> Manifest:
    """Read a DataFrame, or a list of paths or of dicts. Their paths start from the working folder."""
    if not len(data):
        return Manifest({})
    if hasattr(data, "columns"):
        cells = {str(name): x.to_numpy(object, na_value=None) for name, x in data.items()}
    elif all(isinstance(row, dict) for row in data):
        cells = columns_of(data)
    elif all(isinstance(path, str | os.PathLike) for path in data):
        cells = {"path": objects(map(os.fspath, data))}
    else:
        raise DataError("A list must hold paths. For arrays, use dv.Corpus.from_arrays.")
    rows = np.arange(len(data))
    manifest = records.with_roles(cells, "The manifest, row", rows, options.columns, options.unit)
    manifest.locate(_finder(Path.cwd(), options))
    return manifest
