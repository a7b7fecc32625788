"""A negative label means no label: no row, no statistic, masked, and shown as unlabelled."""

import json

import numpy as np
import pytest
from matplotlib.colors import to_hex

import dataviz as dv
from dataviz.core.classes import IGNORED
from dataviz.plot.artists import NON_FINITE, Raster, Shapes
from dataviz.plot.captions import Captions
from dataviz.plot.readout import readout
from dataviz.plot.scale import scale_of
from dataviz.plot.style import PALETTE, UNLABELLED
from dataviz.stats import inventory

pytestmark = pytest.mark.filterwarnings("ignore::dataviz.DataWarning")


def padded(fill=np.nan, label=IGNORED):
    """Return two recordings of 60 frames, of which the first 40 and 20 are real."""
    features = np.random.default_rng(0).normal(size=(2, 60, 3)).astype(np.float32)
    labels = np.tile(np.arange(60) // 10 % 2, (2, 1))
    for row, length in enumerate((40, 20)):
        features[row, length:] = fill
        labels[row, length:] = label
    return features, labels


def random_corpus(rng):
    features, labels = [], []
    for number in range(rng.integers(1, 5)):
        length = rng.integers(0 if number else 1, 14)
        y = rng.choice([0, 1, 2, -1, IGNORED], length)
        x = rng.normal(size=(length, 2)).astype(np.float32)
        x[(y < 0) & (rng.random(length) < 0.5), 0] = rng.choice([np.nan, np.inf])
        if number and length and rng.random() < 0.2:
            x, y = np.ones_like(x), None
        features.append(x)
        labels.append(y)
    return dv.Corpus.from_arrays(features, labels, classes=["none", "a", "b"])


def naive_rows(corpus, offsets, edges, normalizer):
    """Return the inputs, mask, tap classes (-1 for none) and padded taps of each centre."""
    rows = {}
    for recording in corpus:
        x, y = normalizer(recording.features.values), recording.frame_labels
        for frame in range(0 if y is None else len(y)):
            inside = [0 <= frame + k < len(y) for k in offsets]
            if y[frame] < 0 or (edges == "drop" and not all(inside)):
                continue
            inputs, mask, classes = [], [], []
            for k, real in zip(offsets, inside, strict=True):
                tap = min(max(frame + k, 0), len(y) - 1)
                read = real or edges == "repeat"
                inputs += [value if read and np.isfinite(value) else 0 for value in x[tap]]
                mask.append(real and y[tap] >= 0)
                classes.append(max(y[tap], -1) if read else -1)
            rows[recording.name, frame] = inputs, mask, np.array(classes), inside.count(False)
    return rows


@pytest.mark.parametrize("seed", range(90))
def test_context_batches_match_a_naive_loop(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    if rng.random() < 0.5:
        monkeypatch.setenv("DATAVIZ_CACHE_MB", "0")
        monkeypatch.setenv("DATAVIZ_DISK_CACHE_GB", str(seed % 2))
    corpus, normalizer = random_corpus(rng), dv.Normalizer([1, 2], [2, 4])
    offsets = sorted({0, *rng.integers(-4, 5, 3).tolist()})
    edges, world = ("zero", "repeat", "drop")[seed % 3], int(rng.integers(1, 4))
    shuffle, one_hot, taps = rng.random(3) < 0.5
    batches = dv.ContextBatches(
        corpus,
        offsets,
        4,
        normalizer=normalizer,
        edges=edges,
        shuffle=shuffle,
        one_hot=one_hot,
        targets="taps" if taps else "centre",
    )
    expected, seen = naive_rows(corpus, offsets, edges, normalizer), []
    for rank in range(world):
        shard, own = batches.shard(rank, world), []
        for batch, shares in zip(shard, shard.class_shares(), strict=True):
            keys = list(zip(batch.source["recording"], batch.source["frame"], strict=True))
            for row, key in enumerate(keys):
                inputs, mask, classes, _ = expected[key]
                classes = classes if taps else classes[offsets.index(0)]
                targets = np.eye(4)[classes, :3] if one_hot else np.maximum(classes, 0)
                np.testing.assert_allclose(batch["inputs"][row], inputs, rtol=1e-6)
                assert batch["mask"][row].tolist() == mask
                assert batch["targets"][row].tolist() == targets.tolist()
            centres = [corpus[name].frame_labels[frame] for name, frame in keys]
            assert (shares * len(keys)).round().tolist() == [centres.count(k) for k in range(3)]
            own += keys
        coverage = shard.coverage()
        assert coverage.delivered == len(own)
        assert coverage.padded == sum(expected[key][3] for key in own)
        seen += own
    assert sorted(seen) == sorted(expected)
    ignored = sum((r.frame_labels < 0).sum() for r in corpus if r.frame_labels is not None)
    assert coverage.reasons["dropped as ignored"] == ignored
    assert sum(coverage.reasons.values()) == coverage.dropped == coverage.total - len(expected)


def test_the_repr_counts_ignored_frames():
    text = repr(dv.ContextBatches(dv.Corpus.from_arrays(*padded()), [-1, 0, 1]))
    assert "60 of 120 frames" in text and "60 dropped as ignored" in text


def test_nan_in_a_labelled_frame_still_stops_the_batches():
    features, labels = padded()
    features[1, 5, 2] = np.nan
    with pytest.raises(dv.DataError, match="1, frame 5, dimension 2"):
        dv.ContextBatches(dv.Corpus.from_arrays(features, labels), [0, 3])[0]


def test_a_state_from_when_ignored_frames_were_fed_is_refused():
    batches = dv.ContextBatches(dv.Corpus.from_arrays(*padded()), [0, 1], 8, shuffle=True)
    cursor = batches.cursor()
    next(cursor)
    state = json.loads(json.dumps(cursor.state()))
    assert np.array_equal(next(batches.cursor(state))["inputs"], next(cursor)["inputs"])
    del state["settings"]["ignored_frames"]
    with pytest.raises(dv.DataError, match="ignored_frames"):
        batches.cursor(state)


@pytest.mark.parametrize("seed", range(20))
def test_summary_matches_that_of_the_frames_that_count(seed):
    corpus = random_corpus(np.random.default_rng(seed))
    kept = [
        r.features.values if r.frame_labels is None else r.features.values[r.frame_labels >= 0]
        for r in corpus
    ]
    found, expected = (dv.summarize(c)["features"] for c in (corpus, dv.Corpus.from_arrays(kept)))
    assert found.count == expected.count and found.first_non_finite is None
    for name in ("mean", "std", "min", "max", "non_finite"):
        np.testing.assert_allclose(getattr(found, name), getattr(expected, name), atol=1e-9)
    assert np.array_equal(found.histograms()[0], expected.histograms()[0])


def test_the_first_non_finite_value_is_in_a_frame_that_counts():
    features, labels = padded()
    features[1, 5, 2] = np.inf
    field = dv.summarize(dv.Corpus.from_arrays(features, labels))["features"]
    assert field.first_non_finite == ("1", 5, 2) and field.non_finite.tolist() == [0, 0, 1]


def test_the_stored_normalizer_and_the_table_leave_ignored_frames_out(tmp_path):
    features, labels = padded(1e4)
    corpus = dv.Corpus.from_arrays(features, labels)
    dv.write_corpus(tmp_path / "out", corpus)
    stored = dv.read_corpus(tmp_path / "out").normalizer
    np.testing.assert_allclose(stored.mean, features[labels >= 0].mean(axis=0), atol=1e-6)
    table = inventory.with_levels(corpus, inventory.table(corpus)[0], inventory.levels(corpus))
    assert table["1: 1"].tolist() == [0.5, 0.5]
    assert table["mean value"][1] == pytest.approx(features[1, :20].mean(), abs=1e-6)


@pytest.mark.parametrize(
    ("targets", "classes", "labelled"),
    [
        ([1, IGNORED, 0], None, [1, 0, 1]),
        ([1, -1, 0], None, [1, 1, 1]),
        ([1, -7, 0], ["a", "b"], [1, 0, 1]),
        ([1.5, -100.0, -1.0], None, [1, 1, 1]),
        ([[0, -1], [1, IGNORED], [-2, 1]], None, [[1, 0], [1, 0], [1, 1]]),
        (np.array([[0, -1], [1, IGNORED], [1, 1]]), None, [[1, 0], [1, 0], [1, 1]]),
        ([[1, -1], [1, 1], [-1, 1]], None, [[1, 1], [1, 1], [1, 1]]),
        ([[0.0, -1.0], [1.0, 1.0], [0.0, 1.0]], None, [[1, 1], [1, 1], [1, 1]]),
    ],
)
def test_which_targets_are_ignored(targets, classes, labelled):
    inputs, labelled = np.arange(6.0).reshape(3, 2, 1), np.array(labelled, bool)
    examples = dv.Examples({"inputs": inputs, "targets": targets}, classes=classes)
    batch = dv.SequenceBatches(examples)[0]
    assert batch["targets"].tolist() == np.array(targets).tolist()
    assert batch["target_mask"].tolist() == labelled.tolist() and batch["mask"].all()
    summary = dv.summarize(examples)
    assert summary["targets"].count == labelled.sum()
    assert summary["targets"].mean == pytest.approx(np.array(targets)[labelled].mean())
    counted = inputs[labelled] if labelled.ndim == 2 else inputs
    for field in (summary["inputs"], dv.summarize(examples, fields="inputs")["inputs"]):
        assert field.count == counted.size and field.mean == pytest.approx(counted.mean())


def test_an_example_with_an_ignored_label_is_under_no_class():
    columns = {"inputs": [[1.0], [2.0], [9.0]], "targets": [0, 1, IGNORED]}
    examples = dv.Examples(columns, classes=["a", "b"])
    field = dv.summarize(examples)["inputs"]
    assert field.count == 3 and [part.count for part in field.by_class.values()] == [1, 1]
    batch = dv.SequenceBatches(examples, one_hot=True, target_length=2)[0]
    assert batch["target_mask"].tolist() == [[False, True], [False, True], [False, False]]
    assert batch["targets"].sum(axis=(1, 2)).tolist() == [1, 1, 0]


@pytest.mark.parametrize("pad", ["end", "front"])
@pytest.mark.parametrize("limit", [None, 2])
def test_ignored_steps_are_cut_and_padded_with_their_sequence(pad, limit):
    targets = [[0, IGNORED, 1], [IGNORED], [1, 1, 0, IGNORED]]
    inputs = [[np.nan if y < 0 else y + 1.0 for y in row] for row in targets]
    examples = dv.Examples({"inputs": inputs, "targets": targets})
    batch = dv.SequenceBatches(examples, 3, limit, pad=pad, one_hot=True)[0]
    assert np.array_equal(batch["target_mask"], batch["inputs"] > 0)
    assert np.array_equal(batch["targets"] @ [1, 2], batch["inputs"])


def test_an_ignored_target_is_not_normalized():
    examples = dv.Examples({"inputs": [[1.0], [2.0], [3.0]], "targets": [2, IGNORED, 4]})
    normalizer = dv.summarize(examples).normalizer()
    batch = dv.SequenceBatches(examples, normalizer=normalizer, normalize_targets=True)[0]
    assert batch["targets"].tolist() == [-1, IGNORED, 1]


def test_inputs_can_be_normalized_when_all_targets_are_ignored():
    examples = dv.Examples({"inputs": [[1.0], [3.0]], "targets": [IGNORED, IGNORED]})
    assert dv.summarize(examples).normalizer().fields == ("inputs",)


def drawn(ax):
    """Return a picture's captions, the colours of its shapes, and its main image's limits."""
    ax.figure.canvas.draw()
    texts = [text for artist in ax.findobj(Captions) for *_, text in artist.captions]
    shapes = [artist for artist in ax.findobj(Shapes) if artist.get_visible()]
    colours = {to_hex(colour).upper() for artist in shapes for colour in artist.get_facecolor()}
    return texts, colours, ax.findobj(Raster)[0].get_clim()


@pytest.mark.parametrize("fill", [1e4, np.nan])
@pytest.mark.parametrize("kind", ["recording", "arrays", "context", "one_hot", "steps", "single"])
def test_pictures_show_unlabelled(kind, fill):
    features, labels = padded(fill)
    corpus = dv.Corpus.from_arrays(features, labels)
    if kind == "recording":
        ax = dv.plot.spectrogram(corpus[1])
    elif kind == "arrays":
        ax = dv.plot.spectrogram(features[1], labels[1])
    elif kind in ("context", "one_hot"):
        options = {"targets": "taps", "one_hot": kind == "one_hot"}
        ax = dv.plot.batch(dv.ContextBatches(corpus, [-5, 0, 5], **options)[0])
    else:
        columns = {"inputs": features, "targets": labels}
        if kind == "single":
            columns = {"inputs": features[:, :20], "targets": [1, IGNORED]}
        ax = dv.plot.batch(dv.SequenceBatches(dv.Examples(columns), one_hot=True)[0])
    texts, colours, (low, high) = drawn(ax)
    assert "unlabelled" in texts and not any("100" in text for text in texts)
    assert UNLABELLED in colours and len(colours & {*PALETTE}) == 1
    assert -5 < low < -1 and 1 < high < 5
    pixels = np.asarray(ax.figure.canvas.buffer_rgba())[..., :3]
    assert not (pixels == list(bytes.fromhex(NON_FINITE[1:]))).all(axis=-1).any()


def test_the_scale_finds_a_short_labelled_stretch():
    features, labels = np.full((9000, 2), 1e4), np.full(9000, IGNORED)
    features[1000:1100], labels[1000:1100] = np.linspace(5, 6, 200).reshape(100, 2), 0
    scale = scale_of(dv.Corpus.from_arrays([features], [labels]))
    assert (scale.low, scale.high) == pytest.approx((5, 6), abs=0.05)


@pytest.mark.parametrize("label", [IGNORED, -1])
def test_the_readout_says_unlabelled(label):
    recording = dv.Corpus.from_arrays(*padded(0, label))[1]
    assert readout(recording, 30, None) == ["frame 30", "unlabelled"]
    assert recording.labels.at(30) == ["unlabelled"]


def test_the_batches_tab_tells_unlabelled_from_padding():
    features, labels = padded(1e4)
    batches = dv.ContextBatches(dv.Corpus.from_arrays(features, labels), [-5, 0, 5])
    browser = dv.BatchBrowser(batches)
    assert browser._point("hover", "batch", 0.5, 0.5)[-1].endswith("(padding)")
    assert browser._point("hover", "batch", 39.5, 2.5)[-1].endswith("(unlabelled)")
    browser = dv.BatchBrowser(
        dv.SequenceBatches(dv.Examples({"inputs": features, "targets": labels}))
    )
    assert browser._point("hover", "targets", 50.5, 0.5)[-2:] == ["step 50", "unlabelled"]
    assert browser._point("hover", "batch", 50.5, 0.5)[-1].endswith("(unlabelled)")
    assert browser.session.feed.scale.high < 5


def test_the_level_of_audio_leaves_ignored_frames_out():
    audio = dv.Audio(np.r_[np.full(8000, 0.1), np.zeros(8000)], 16000)
    features = dv.features.log_mel(audio)
    labels = np.where(np.arange(len(features)) < 45, 0, IGNORED)
    corpus = dv.Corpus([dv.Recording("a", features, labels, audio)])
    assert inventory.levels(corpus) == pytest.approx([-20], abs=0.01)
