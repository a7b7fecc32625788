"""What users stored with a release opens in every later one. Never change these files; add more."""

import json
from pathlib import Path

import numpy as np
import pytest

import dataviz as dv

STORED = Path(__file__).parent / "stored"


def batchers():
    corpus = dv.Corpus.from_arrays([np.arange(20.0).reshape(10, 2)], [np.arange(10) % 2])
    examples, cells = dv.Examples({"inputs": [[i] * i for i in range(1, 9)]}), np.arange(12)
    return {
        "context": dv.ContextBatches(
            corpus, [-1, 0], 3, shuffle=True, normalizer=dv.Normalizer([1, 2], [3, 4])
        ),
        "sequence": dv.SequenceBatches(examples, 3, shuffle=True, by_length=True),
        "block": dv.BlockBatches(dv.Ratings(cells // 3, cells % 3, cells), (2, 2)),
    }


@pytest.mark.parametrize("path", sorted(STORED.glob("cursors-*")), ids=lambda path: path.name)
def test_cursor_states_resume_on_the_same_batch(path):
    for kind, saved in json.loads(path.read_text()).items():
        batch = next(batchers()[kind].cursor(saved["state"]))
        np.testing.assert_array_equal(batch["rows" if kind == "block" else "inputs"], saved["next"])


@pytest.mark.parametrize("path", sorted(STORED.glob("corpus-*")), ids=lambda path: path.name)
def test_written_corpora_open_whole(path):
    with pytest.warns(dv.DataWarning, match="u: unlabelled"):
        corpus = dv.read_corpus(path)
    assert (corpus.names, corpus.classes) == (("a", "s/b_001", "u"), ("none", "cat", "dog", "bird"))
    assert [r.frame_labels.tolist() for r in corpus[:2]] == [[0, 2, 1], [1, 0]]
    values = np.vstack([r.features.values for r in corpus])
    assert values.ravel().tolist() == [*range(6), *range(4), 9, 8]
    assert corpus[0].features.grid == dv.FrameGrid(16000, 400, 160)
    assert corpus.stored.mean == pytest.approx(values.mean(axis=0))


@pytest.mark.parametrize("path", sorted(STORED.glob("ratings-*")), ids=lambda path: path.name)
def test_written_ratings_open_whole(path):
    assert dv.read_ratings(path).to_frame().to_numpy().tolist() == [
        ["ann", "07", 4, "valid"],
        ["ann", "9", 0, "test"],
        ["bob", "07", -1.5, "train"],
        ["cy", "9", 2, "train"],
    ]


@pytest.mark.parametrize("path", sorted(STORED.glob("normalizer-*")), ids=lambda path: path.name)
def test_normalizers_open_whole(path):
    normalizer = dv.read_normalizer(path)["features"]
    assert (normalizer.mean.tolist(), normalizer.std.tolist()) == ([1 / 3, 2], [3, 4])
