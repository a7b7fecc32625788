"""Labels for whole recordings, and the table of a corpus."""

import numpy as np
import pytest

import dataviz as dv
from dataviz.core.recording import Recording

GRID = dv.FrameGrid(16000, 400, 160)


def clips(labels, **options):
    features = dv.Features(np.zeros((20, 2)), GRID)
    recordings = [Recording(f"r{i}", features, label=label) for i, label in enumerate(labels)]
    return dv.Corpus(recordings, **options)


def test_clip_classes_have_no_added_none():
    corpus = clips(["dog", "cat", None, "dog"])
    assert corpus.classes == ("cat", "dog")
    assert corpus.clip_labels.tolist() == [1, 0, -100, 1]
    assert corpus.class_counts.tolist() == [20, 40]
    assert corpus[2].frame_labels is None
    for drawn in (corpus[1].labels, corpus[1].targets):
        assert drawn.at(0) == drawn.at(corpus[1].end - 0.001) == ["cat"]


@pytest.mark.parametrize(
    ("classes", "names", "numbers"),
    [
        (["dog", "cat"], ("dog", "cat"), [0, 1, -100]),
        ({"dog": "pet", "cat": "pet", "owl": "wild"}, ("pet", "wild"), [0, 0, 1]),
        ({"dog": 1, "cat": 0, "owl": 0}, ("cat+owl", "dog"), [1, 0, 0]),
    ],
)
def test_given_clip_classes(classes, names, numbers):
    corpus = clips(["dog", "cat", "owl"], classes=classes)
    assert (corpus.classes, corpus.clip_labels.tolist()) == (names, numbers)


def test_clip_classes_come_from_the_training_part():
    train, valid = clips(["dog", "cat", "ant"]).split("r2")
    assert train.classes == valid.classes == ("cat", "dog")
    assert valid.clip_labels.tolist() == [-100]
    assert [note.kind for note in valid.notes] == ["unknown_class"]
    assert clips(["dog"], like=train).clip_labels.tolist() == [1]


def test_every_corpus_has_a_table():
    corpus = dv.read_corpus(dv.demo.path("speech/valid"))
    table = corpus.table
    assert list(table) == ["name", "path", "start", "duration", "label", "text", "speaker"]
    assert table["path"][0] == str(dv.demo.path("speech/valid/cori_10_clean.flac"))
    assert table["duration"].tolist() == [r.audio.duration for r in corpus]
    assert corpus[table["name"] != "cori_10_clean"].names == corpus.names[1:]
    assert corpus.clip_labels is None
