"""Layouts that are no single table: Kaldi's folders, Lhotse's cuts, transcripts, a folder a class."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from dataviz.core.classes import SPEECH
from dataviz.core.errors import DataError
from dataviz.core.grid import FrameGrid
from dataviz.core.labels import Labels, Tier
from dataviz.io.files import File, reading
from dataviz.io.manifests.manifest import Finder, Manifest, objects
from dataviz.io.matrices.kaldi import read_scp
from dataviz.io.splits import common_start, kind_of_split

Rows = list[dict[str, object]]  # the roles of each
KALDI_FILES = ("wav.scp", "segments", "text", "utt2spk", "feats.scp", "frame_shift")


def _by_id(file: File, faults: Rows) -> dict[str, tuple[int, str]]:
    """Return the line, and all after the id, of a file that may be absent. Add repeats to `faults`."""
    found: dict[str, tuple[int, str]] = {}
    for line, text in enumerate(file.text.split("\n") if file.path.exists() else [], 1):
        key, rest = [*text.split(maxsplit=1), "", ""][:2]
        if key in found:
            cause = f"{key} is repeated from line {found[key][0]}. Remove one."
            faults.append({"place": f"{file}, line", "line": line, "fault": cause})
        elif key:
            found[key] = line, rest.strip()
    return found


def of_kaldi(folder: Path, finder: Finder, encoding: str | None, stored: bool) -> Manifest:
    """Read a data folder. With `stored`, it gives its features, and needs no audio."""
    files = {name: File(folder / name, encoding) for name in KALDI_FILES}
    present = [name for name in KALDI_FILES if files[name].path.exists()]
    main = next(name for name in ("segments", "wav.scp", "feats.scp") if name in present)
    rows: Rows = []
    faults: Rows = []  # lines that give no row
    read = {
        x: _by_id(files[x], faults) for x in dict.fromkeys([main, "wav.scp", "text", "utt2spk"])
    }
    sounds = read["wav.scp"]
    found = finder.find(path for _, path in sounds.values() if path)
    for name, (line, rest) in read[main].items():
        row: dict[str, object] = {"place": f"{files[main]}, line", "line": line, "name": name}
        row["text"] = read["text"].get(name, (0, ""))[1] or None
        row["speaker"] = read["utt2spk"].get(name, (0, ""))[1] or None
        recording = name
        if main == "segments":
            try:
                cells = rest.split()
                recording, start, end = cells[0], float(cells[1]), float(cells[2])
            except ValueError, IndexError:
                cause = "expected an utterance, a recording, a start and an end."
                faults.append(row | {"fault": cause})
                continue
            row |= {"recording_id": recording, "start": start, "end": np.nan if end == -1 else end}
        sound_line, written = sounds.get(recording, (0, ""))
        if not sound_line:
            row["fault"] = f"{files['wav.scp']} has no recording {recording}. Add it there."
        elif written in found:
            row["path"] = found[written]
        else:
            row |= {"place": f"{files['wav.scp']}, line", "line": sound_line}
            row["fault"] = finder.fault(written)
        rows.append(row)
    manifest = Manifest.of_rows(rows, [files[name].path for name in present])
    if "feats.scp" in present and (stored or not sounds):
        _add_features(manifest, files["feats.scp"], files["frame_shift"])
    return Manifest.joined([manifest, Manifest.of_rows(faults, [])]) if faults else manifest


def _add_features(manifest: Manifest, script: File, shift: File) -> None:
    features, grid = read_scp(script), None
    if shift.path.exists():
        with reading(shift.path, "a number of seconds"):
            hop = round(16000 * float(shift.text))
            grid = FrameGrid(16000, max(400, hop), hop)
    notes = ["stored features are taken to have Kaldi's usual window of 25 ms"] if grid else []
    if manifest["fault"].any():
        notes.append("wav.scp does not name files that are all there, so there is no audio")
        manifest["path"][:] = None
    for row, name in enumerate(manifest["name"]):
        manifest["fault"][row] = None if name in features else f"{script} has no {name}."
        if name in features:
            manifest["features"][row] = replace(features[name], grid=grid, notes=(*notes,))
    manifest.sources += sorted({x.archive for x in features.values() if x.archive})


def is_cut(record: dict) -> bool:
    """Whether an object in JSON is one of Lhotse's cuts."""
    return str(record.get("type")).endswith("Cut") or "supervisions" in record


def of_cuts(path: Path, cuts: list[dict], lines: list[int]) -> Manifest:
    """Read Lhotse's cuts. Their supervisions are intervals of speech."""
    rows = []
    for cut, line in zip(cuts, lines, strict=True):
        row = {"place": f"{path}, line", "line": line, "name": str(cut.get("id", line))}
        try:
            row |= _of_cut(cut)
        except DataError as error:
            row["fault"] = f"{row['name']} {error}. Give its loader to dv.explore."
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            row["fault"] = f"{row['name']} is not a complete cut ({error!r})."
        rows.append(row)
    return Manifest.of_rows(rows, [path])


def _of_cut(cut: dict) -> dict[str, Any]:
    if cut.get("type", "Cut") not in ("Cut", "MonoCut", "MultiCut") or not cut.get("recording"):
        raise DataError(f"is a {cut.get('type')} with no sound file of its own")
    recording, channels = cut["recording"], np.ravel(cut.get("channel", 0)).tolist()
    sources = [x for x in recording["sources"] if {*channels} <= {*x["channels"]}]
    if not sources or (len(channels) > 1 and channels != sources[0]["channels"]):
        raise DataError("is not one channel of a file, or all of them")
    if sources[0]["type"] != "file":
        raise DataError(
            f"takes its sound from a {sources[0]['type']}, which is never run or fetched"
        )
    if recording.get("transforms"):
        raise DataError("has transforms, which are not applied")
    turns = sorted(cut.get("supervisions") or [], key=lambda turn: turn["start"])
    start = np.array([turn["start"] for turn in turns], float)
    end = start + [turn["duration"] for turn in turns]
    texts = [str(turn.get("text") or turn.get("speaker") or SPEECH) for turn in turns]
    start, end = np.clip([start, end], 0, cut["duration"])  # they may reach beyond the cut
    tier = Tier.of("supervisions", start, end, texts, implied=dict.fromkeys(texts, SPEECH))
    speakers = sorted({str(turn["speaker"]) for turn in turns if turn.get("speaker")})
    return {
        "path": str(sources[0]["source"]),
        "channel": sources[0]["channels"].index(channels[0]) if len(channels) == 1 else None,
        "start": float(cut["start"]),
        "duration": float(cut["duration"]),
        "text": " ".join(turn["text"] for turn in turns if turn.get("text")) or None,
        "speaker": speakers[0] if len(speakers) == 1 else None,
        **({"speakers": tuple(speakers)} if len(speakers) > 1 else {}),
        "intervals": Labels((tier,)),
    }


def of_transcripts(file: File) -> Manifest:
    """Read LibriSpeech's ``speaker-chapter.trans.txt``, whose ids name the files beside it."""
    rows: Rows = []
    faults: Rows = []
    for name, (line, text) in _by_id(file, faults).items():
        speaker = name.partition("-")[0] if name.count("-") == 2 else None
        row = {"name": name, "path": name, "text": text or None, "speaker": speaker}
        rows.append({"place": f"{file}, line", "line": line, **row})
    return Manifest.of_rows(rows + faults, [file.path])


def of_class_folders(root: Path, paths: list[Path]) -> Manifest:
    """Label each sound file with its topmost folder that is neither a split nor above all files."""
    above = [path.parts[len(root.parts) : -1] for path in paths]
    if not any(above):
        raise DataError(f"labels='folders' needs folders of sound files, and {root} has none.")
    shared = min(len(common_start(above)), max(map(len, above)) - 1)
    below = [list(folders[shared:]) for folders in above]
    names = ["/".join((*folders, path.stem)) for folders, path in zip(below, paths, strict=True)]
    roles = {"name": objects(names), "path": objects(map(str, paths))}
    for level in (0, 1):  # a class may be called "train", so all of a level must be splits
        if all(len(folders) > 1 and kind_of_split(folders[level]) for folders in below):
            roles["split"] = objects([folders.pop(level) for folders in below])
            break
    roles["label"] = objects(folders[0] if folders else None for folders in below)
    roles["place"] = np.full(len(paths), f"{root}, file", object)
    return Manifest(roles | {"line": np.arange(1, len(paths) + 1)})


def split_by_lists(manifest: Manifest, paths: list[Path]) -> None:
    """Hold out the files that lists such as Speech Commands' ``testing_list.txt`` name."""
    splits: dict[str, str] = {}
    for path in paths:
        if kind_of_split(split := path.name.removesuffix("_list.txt")):
            manifest.sources.append(path)
            lines = File(path).text.replace("\\", "/").splitlines()
            splits |= {str(path.parent / line.strip()): split for line in lines}
    if not splits.keys().isdisjoint(manifest["path"]):
        manifest.roles["split"] = objects(splits.get(path, "train") for path in manifest["path"])


def label_by_folders(manifest: Manifest) -> None:
    """Give the rows of a manifest the labels that their files have as a folder a class."""
    if not len(rows := np.flatnonzero(manifest["path"])):
        return
    folders = of_class_folders(Path(), list(map(Path, manifest["path"][rows])))
    manifest.set_labels_aside()
    manifest["label"][rows] = folders["label"]
    if not manifest["split"].any():
        manifest["split"][rows] = folders["split"]
