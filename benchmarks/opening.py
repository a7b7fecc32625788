"""Opening long manifests, and folders of many short files. The peer for manifests needs Lhotse."""

import json
from pathlib import Path

import numpy as np
import soundfile

import dataviz as dv
from benchmarks.harness import compare, heading, speech

RATE = 16000


def copies(first, paths):
    """Make many files quickly. Each has its own name, and is opened like any other."""
    for number, path in enumerate(paths):
        path.parent.mkdir(parents=True, exist_ok=True)
        if number % 50_000 == 0:  # a file system limits the links to one file
            first = first.copy(path)
        else:
            path.hardlink_to(first)


def manifest(folder, rows, per_file):
    from lhotse import CutSet

    folder.mkdir()
    soundfile.write(folder / "first.wav", speech(per_file), RATE)
    paths = [folder / f"wav/{n // 1000}/{n}.wav" for n in range(rows // per_file)]
    copies(folder / "first.wav", paths)
    with (folder / "ours.jsonl").open("w") as ours, (folder / "cuts.jsonl").open("w") as theirs:
        for row in range(rows):
            path, start = str(paths[row // per_file]), float(row % per_file)
            said = {"duration": 1.0, "text": f"THIS IS SENTENCE {row}", "speaker": f"s{row % 99}"}
            offset = {"offset": start} if per_file > 1 else {}
            print(json.dumps({"audio_filepath": path, **offset, **said}), file=ours)
            recording = {
                "id": path,
                "sources": [{"type": "file", "channels": [0], "source": path}],
                "sampling_rate": RATE,
                "num_samples": per_file * RATE,
                "duration": float(per_file),
            }
            turn = {"id": str(row), "recording_id": path, "start": 0.0, "channel": 0, **said}
            cut = {"id": str(row), "start": start, "duration": 1.0, "channel": 0, "type": "MonoCut"}
            print(json.dumps(cut | {"supervisions": [turn], "recording": recording}), file=theirs)

    def agree(corpus, cuts):
        found = corpus.table[["path", "start", "duration", "text"]].to_numpy().tolist()
        assert found == [
            [cut.recording.sources[0].source, cut.start, cut.duration, cut.supervisions[0].text]
            for cut in cuts
        ]

    compare(
        f"A manifest of {rows:,} rows in {len(paths):,} files, opened",
        lambda: dv.read_corpus(folder / "ours.jsonl"),
        "Lhotse's cuts",
        lambda: CutSet.from_file(folder / "cuts.jsonl").to_eager(),
        agree,
        goal=8,
        rounds=3,
    )
    compare(
        "The same",
        lambda: dv.read_corpus(folder / "ours.jsonl"),
        "json.loads of each line",
        lambda: list(map(json.loads, (folder / "ours.jsonl").read_text().splitlines())),
        lambda ours, rows: np.testing.assert_equal(
            [*ours.table["text"]], [x["text"] for x in rows]
        ),
        rounds=3,
    )


def short_files(folder, what, names):
    folder.mkdir()
    soundfile.write(folder / "first.wav", speech(1), RATE)
    copies(folder / "first.wav", [folder / f"data/{name}.wav" for name in names])
    random = np.random.default_rng(0)
    for name in names:  # each has its own times, so that no cache knows them
        rows = np.sort(random.random((random.integers(1, 4), 2)), axis=None).reshape(-1, 2)
        text = "".join(f"{start:.6f}\t{end:.6f}\tspeech\n" for start, end in rows)
        (folder / f"data/{name}.txt").write_text(text)

    def plain():
        found = {}
        for path in (folder / "data").rglob("*.wav"):
            rows = [line.split("\t") for line in path.with_suffix(".txt").read_text().splitlines()]
            found[path] = soundfile.info(path).frames, [float(row[0]) for row in rows]
        return found

    def agree(corpus, found):
        assert {r.path: (len(r.audio), r.annotation.tier().start.tolist()) for r in corpus} == found

    peer = "soundfile.info and a split of each label file"
    compare(what, lambda: dv.read_corpus(folder / "data"), peer, plain, agree, goal=1, rounds=3)


def main(folder: Path):
    heading("Opening a corpus")
    manifest(folder / "whole", 100_000, 1)
    manifest(folder / "excerpts", 100_000, 100)
    short_files(folder / "flat", "20,000 short files", np.arange(20_000))
    names = [f"{number}/a" for number in range(5000)]
    short_files(folder / "nested", "One name in 5,000 folders", names)
