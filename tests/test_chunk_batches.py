"""SequenceBatches of a corpus, and what it shares with ContextBatches."""

import json
import pickle
from collections import Counter
from dataclasses import replace
from itertools import groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from makers import GRID, bdnn, corpus_of, needs, noise

import dataviz as dv

pytestmark = pytest.mark.filterwarnings("ignore:.*no frames")
LABELS = st.lists(
    st.lists(st.sampled_from([0, 0, 1, 1, 1, 2, -100]), max_size=25), min_size=1, max_size=5
)
SPEECH_BATCHERS = [
    lambda corpus, **options: dv.SequenceBatches(corpus, 3, chunk=40, **options),
    lambda corpus, **options: dv.ContextBatches(corpus, [0], 64, **options),
]


def labelled(labels):
    features = [noise(len(own), 2, seed=seed) for seed, own in enumerate(labels)]
    return dv.Corpus.from_arrays(features, labels, GRID, classes=["none", "a", "b"])


def described(corpus, **columns):
    """Return a corpus whose recordings have, say, a speaker each."""
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return dv.Corpus(replace(r, **row) for r, row in zip(corpus, rows, strict=True))


def naive_chunks(frames, chunk, stride):
    for number, count in enumerate(frames):
        for start in range(0, count, stride or chunk or 10**9):
            stop = min(start + (chunk or count), count)
            yield number, start, stop
            if stop == count:
                break


def naive_labels(labels):
    for number, own in enumerate(labels):
        for label, run in groupby(range(len(own)), own.__getitem__):
            if label > 0:
                frames = list(run)
                yield number, frames[0], frames[-1] + 1


def frames_of(spans):
    return Counter((number, t) for number, start, stop in spans for t in range(start, stop))


def by_recording(batches, name):
    """Return what an epoch feeds under a name, for each recording in the order of its frames."""
    found = {}
    for batch in batches:
        for (recording, frame, _), row, mask in zip(
            batch.source.values, batch[name], batch["mask"], strict=True
        ):
            found.setdefault(recording, {})[frame] = row[mask] if "lengths" in batch else row[None]
    return {k: np.concatenate([rows[t] for t in sorted(rows)]) for k, rows in found.items()}


@given(
    LABELS,
    st.none() | st.tuples(st.integers(1, 12), st.none() | st.integers(1, 14)),
    st.integers(1, 6),
    st.integers(1, 4),
    st.fixed_dictionaries(
        {
            "shuffle": st.booleans(),
            "by_length": st.booleans(),
            "pad": st.sampled_from(["end", "front"]),
        }
    ),
)
def test_chunks_equal_a_naive_loop(labels, cutting, size, world, options):
    corpus, (chunk, stride) = labelled(labels), cutting or (None, None)
    whole = dv.SequenceBatches(
        corpus,
        size,
        chunk=chunk,
        stride=stride,
        normalizer=dv.Normalizer(5, 2),
        pad_value=-9,
        **options,
    )
    expected = list(naive_chunks(corpus.frames, chunk, stride))
    shards, seen = [whole.epoch(2).shard(rank, world) for rank in range(world)], []
    assert len({len(shard) for shard in shards}) == 1
    for shard in shards:
        spans, padded = [], 0
        for batch, shares in zip(shard, shard.class_shares(), strict=True):
            longest = max(batch["lengths"], default=1)
            width = longest if chunk is None or options["by_length"] else chunk
            assert batch["inputs"].shape[1:] == (width, 2) and len(batch["inputs"]) <= size
            fed = []
            for row, (name, start, time) in enumerate(batch.source.values):
                number, length = corpus.index(name), batch["lengths"][row]
                ends = (0, width - length) if options["pad"] == "end" else (width - length, 0)
                x = (corpus[name].features.values[start : start + length] - 5) / 2
                y = np.array(labels[number][start : start + length])
                np.testing.assert_array_equal(
                    batch["inputs"][row], np.pad(x, (ends, (0, 0)), constant_values=-9)
                )
                assert batch["targets"][row].tolist() == np.pad(y, ends).tolist()
                assert batch["target_mask"][row].tolist() == np.pad(y >= 0, ends).tolist()
                assert batch["mask"][row].tolist() == np.pad([True] * length, ends).tolist()
                assert time == pytest.approx((160 * start + 200) / 16000)
                spans.append((number, start, start + length))
                fed += y.tolist()
            assert shares == pytest.approx([fed.count(k) / max(len(fed), 1) for k in range(3)])
            padded += (~batch["mask"]).sum()
        coverage, frames = shard.coverage(), frames_of(spans)
        assert (coverage.delivered, coverage.padded) == (len(frames), padded)
        assert coverage.repeated == frames.total() - len(frames)
        assert coverage.dropped == corpus.frames.sum() - len(frames_of(expected))
        assert list(zip(*shard.fed_spans(), strict=True)) == sorted(spans)
        seen += spans
    assert sorted(seen) == expected
    runs = list(naive_labels(labels)) if chunk else []
    held = [r for r in runs if any(r[0] == n and a <= r[1] and r[2] <= b for n, a, b in expected)]
    assert (coverage.labels, coverage.cut_labels) == (len(runs), len(runs) - len(held))


@given(LABELS, st.integers(1, 4), st.booleans(), st.sampled_from(["zero", "drop"]))
def test_the_spans_of_context_rows_are_their_centres_in_runs(labels, world, shuffle, edges):
    corpus = labelled(labels)
    shard = dv.ContextBatches(corpus, [-1, 2], 4, shuffle=shuffle, edges=edges).shard(0, world)
    spans = list(zip(*shard.fed_spans(), strict=True))
    centres = [(corpus.index(name), t) for batch in shard for name, t, _ in batch.source.values]
    assert frames_of(spans) == Counter(centres)
    assert not {(n, start) for n, start, _ in spans} & {(n, stop) for n, _, stop in spans}


def test_the_account_says_what_a_chunk_and_stride_cost():
    corpus = labelled([[0, 0, 0, 1, 1, 0, 2, 2, 0, 0]])
    plain, overlapping, sparse = (
        repr(dv.SequenceBatches(corpus, chunk=4, stride=s)) for s in (4, 2, 8)
    )
    assert (
        "10 of 10 frames, each once · none dropped · 1 of 2 labels cut in two · 17% padding"
        in plain
    )
    assert "6 repeats · none dropped · 0 of 2 labels cut in two" in overlapping
    assert "4 skipped by the stride" in sparse


@pytest.mark.parametrize(("cut", "first"), [("end", 0), ("front", 3)])
def test_max_length_cuts_whole_recordings_and_is_counted(cut, first):
    corpus = corpus_of([7, 2])
    batches = dv.SequenceBatches(corpus, 2, 4, cut=cut, layout="time_last", one_hot=True)
    batch, kept = batches[0], slice(first, first + 4)
    np.testing.assert_array_equal(batch["inputs"][0], corpus[0].features.values[kept].T)
    np.testing.assert_array_equal(batch["targets"][0], np.eye(3)[corpus[0].frame_labels[kept]].T)
    assert not batch["targets"][1, :, 2:].any() and batch.source.frame.tolist() == [first, 0]
    assert (batches.coverage().dropped, batches.coverage().cut_share) == (3, 0.5)
    assert dv.SequenceBatches(corpus, layout="flat")[0]["inputs"].shape == (2, 21)


def test_a_clip_has_one_target_and_an_unknown_class_is_masked():
    arrays = dv.Corpus.from_arrays([noise(n, 2) for n in (5, 2, 3)], grid=GRID)
    train = described(arrays, label=["dog", "cat", "dog"])
    batches = dv.SequenceBatches(train, chunk=4)
    assert batches[0]["targets"].tolist() == [1, 1, 0, 1] and batches[0]["target_mask"].all()
    assert batches.class_shares().tolist() == [[0.25, 0.75]]
    with pytest.warns(dv.DataWarning, match="(?s)no class 'owl'.*1 unlabelled recording"):
        valid = described(arrays, label=["owl", "dog", None])
        batch = dv.SequenceBatches(valid, like=train, multi_hot=True)[0]
    assert batch["targets"].tolist() == [[0, 0], [0, 1]]
    assert batch["target_mask"].tolist() == [False, True]


def test_unlabelled_recordings_are_fed_unless_others_have_labels():
    corpus = dv.Corpus.from_arrays([noise(3, 2), noise(4, 2)], [[0, 1, 1], None])
    with pytest.warns(dv.DataWarning, match="1 unlabelled recording left out"):
        assert "4 dropped as unlabelled" in repr(dv.SequenceBatches(corpus))
    assert dv.SequenceBatches(corpus, targets=None)[0]["lengths"].tolist() == [3, 4]
    for bare in (corpus[1:], dv.Corpus.from_arrays([noise(4, 2)])):
        batches = dv.SequenceBatches(bare)
        assert list(batches[0]) == ["inputs", "mask", "lengths"]
        assert batches.class_shares().shape == (1, 0)


@pytest.mark.parametrize("batcher", SPEECH_BATCHERS)
@given(
    st.lists(
        st.tuples(st.integers(0, 90), st.integers(1, 40), st.sampled_from("abc")),
        min_size=1,
        max_size=6,
    )
)
def test_multi_hot_keeps_each_class_that_covers_a_frame(batcher, events):
    rows = [(start / 100, min(start + size, 100) / 100, text) for start, size, text in events]
    corpus = dv.Corpus.from_arrays([noise(100, 2)], [rows], dv.FrameGrid(100, 1, 1))
    expected = np.zeros((100, len(corpus.classes)), np.float32)
    for start, size, text in events:
        expected[start : start + size, corpus.classes.index(text)] = 1
    expected[:, 0] = ~expected.any(axis=1)
    fed = by_recording(batcher(corpus, multi_hot=True, shuffle=True), "targets")["0"]
    np.testing.assert_array_equal(fed, expected, strict=True)


@pytest.mark.parametrize("batcher", SPEECH_BATCHERS)
@pytest.mark.parametrize("by", ["recording", "speaker"])
def test_each_group_is_normalized_by_its_own_labelled_frames(batcher, by):
    arrays = [noise(n, 3, seed=n) * n + n for n in (50, 9000, 1, 30)]
    labels = [np.zeros(len(x), int) for x in arrays]
    for x in arrays:
        x[:, 2] = 0.1
    arrays[0][:5], labels[0][:5] = np.nan, -100
    corpus = described(dv.Corpus.from_arrays(arrays, labels), speaker=["ann", "bo", "cy", "ann"])
    fed = by_recording(batcher(corpus, normalizer=by, shuffle=True), "inputs")
    arrays[0] = arrays[0][5:]
    for group in [[0], [1], [2], [3]] if by == "recording" else [[0, 3], [1], [2]]:
        x = np.concatenate([arrays[k] for k in group]).astype(float)
        ours = np.concatenate([fed[str(k)][-len(arrays[k]) :] for k in group])
        std = np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), 1)
        np.testing.assert_allclose(ours, (x - x.mean(axis=0)) / std, atol=1e-5)


@pytest.mark.parametrize(("disk_gb", "shuffle"), [("1", True), ("0.001", False)])
def test_files_beyond_the_memory_bound_give_the_same_chunks(
    tmp_path, monkeypatch, disk_gb, shuffle
):
    arrays = [noise(2500, 300, seed=number) + number for number in range(2)]
    for number, values in enumerate(arrays):
        bdnn(tmp_path / "data", number, values, np.arange(2500) % 2)
    monkeypatch.setenv("DATAVIZ_CACHE_MB", "4")
    monkeypatch.setenv("DATAVIZ_DISK_CACHE_GB", disk_gb)
    monkeypatch.setenv("DATAVIZ_CACHE_DIR", str(tmp_path / "cache"))
    corpus = dv.read_corpus(tmp_path / "data")
    for normalizer in (None, "recording"):
        batches = dv.SequenceBatches(corpus, 2, chunk=333, shuffle=shuffle, normalizer=normalizer)
        fed = by_recording(batches, "inputs")
        for name, x in zip(corpus.names, arrays, strict=True):
            expected = (x - x.mean(axis=0)) / x.std(axis=0) if normalizer else x
            np.testing.assert_allclose(fed[name], expected, atol=1e-4)
    assert len(list(tmp_path.glob("cache/*.frames"))) == (2 if shuffle else 0)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_pickles_and_loader_workers_give_the_same_chunks(demo):
    torch = needs("torch")
    batches = dv.SequenceBatches(
        demo, 8, chunk=99, shuffle=True, multi_hot=True, normalizer="recording"
    )
    shard = batches.epoch(3).shard(1, 2)
    loaded = list(
        torch.utils.data.DataLoader(shard, None, num_workers=2, multiprocessing_context="fork")
    )
    expected, packed = list(shard), pickle.dumps(shard)
    assert len(packed) < 20_000
    for theirs in (loaded, pickle.loads(packed)):
        for one, other in zip(expected, theirs, strict=True):
            assert one.source.equals(other.source)
            for name in one:
                np.testing.assert_array_equal(one[name], other[name])


def test_a_cursor_resumes_only_the_same_chunks():
    corpus = corpus_of([30, 17])
    options = {
        "chunk": 5,
        "stride": 3,
        "shuffle": True,
        "normalizer": "recording",
        "multi_hot": True,
    }
    cursor = dv.SequenceBatches(corpus, 4, **options).cursor()
    for _ in range(6):
        next(cursor)
    state = json.loads(json.dumps(cursor.state()))
    resumed = dv.SequenceBatches(corpus, 4, **options).cursor(state)
    np.testing.assert_array_equal(next(resumed)["inputs"], next(cursor)["inputs"])
    for name, value in {"chunk": 6, "stride": None, "normalizer": None, "multi_hot": False}.items():
        with pytest.raises(dv.DataError, match=f"{name} was"):
            dv.SequenceBatches(corpus, 4, **options | {name: value}).cursor(state)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"stride": 2}, "needs chunk="),
        ({"chunk": 0}, "chunk, in frames, must be a whole number"),
        ({"chunk": 2.0}, "chunk, in frames, must be a whole number"),
        ({"chunk": 2, "max_length": 2}, "max_length= is for whole recordings"),
        ({"chunk": 2, "cut": "end"}, "cut= is for whole recordings"),
        ({"multi_hot": "no"}, "multi_hot must be one of"),
        ({"pad_value": None}, "pad_value must be a number"),
        ({"inputs": "audio"}, "inputs= is for Examples"),
        ({"target_length": 3}, "target_length= is for Examples"),
        ({"targets": "text"}, "no field 'text'"),
        ({"multi_hot": True}, "multi_hot needs labels"),
        ({"multi_hot": True, "one_hot": True}, "not both"),
        ({"normalizer": "speaker"}, "needs speakers, and there is none for 1 recording"),
        ({"normalizer": "utterance"}, "'recording', 'speaker'"),
    ],
)
def test_options_that_make_no_sense_for_a_corpus_are_refused(options, message):
    with pytest.raises(dv.DataError, match=message):
        dv.SequenceBatches(dv.Corpus.from_arrays([noise(4, 2)]), **options)


@pytest.mark.parametrize(
    "options", [{"chunk": 2}, {"multi_hot": True}, {"normalizer": "recording"}]
)
def test_options_for_a_corpus_are_refused_for_examples(options):
    with pytest.raises(dv.DataError, match="is for a Corpus"):
        dv.SequenceBatches(dv.Examples({"inputs": [[1.0, 2.0]]}), **options)


def test_chunks_are_checked_and_drawn(demo):
    def spoil(batch, rng):
        batch["inputs"][:, 0] = np.nan

    batches = dv.SequenceBatches(demo, 8, chunk=100, normalizer="recording", multi_hot=True)
    assert [f.kind for f in dv.check(batches)] == [f.kind for f in dv.check(demo)]
    assert dv.plot.batch(batches[0]).get_xlabel() == "frame"
    spoilt = dv.SequenceBatches(demo, **batches.settings(), augment=spoil)
    assert spoilt[0].source.equals(batches[0].source)
    assert any("After your augment" in f.message for f in dv.check(spoilt))


@pytest.mark.parametrize(
    ("options", "kind"), [({"max_length": 99}, "truncation"), ({"chunk": 9000}, "padding")]
)
def test_check_names_costly_lengths(demo, options, kind):
    assert kind in [finding.kind for finding in dv.check(dv.SequenceBatches(demo, **options))]


@given(LABELS, st.integers(1, 9), st.integers(1, 11), st.sampled_from(["end", "front"]))
def test_scores_of_chunks_are_averaged_over_their_frames(labels, chunk, stride, pad):
    corpus = labelled(labels)
    batches = dv.SequenceBatches(corpus, 3, chunk=chunk, stride=stride, pad=pad, shuffle=True)
    scores = dv.frame_scores(
        batches.shard(0, 1),
        lambda batch: batch["inputs"] + batch.source.frame.values[:, None, None],
    )
    assert list(scores) == [r.name for r in corpus if len(r.features)]
    chunks = list(naive_chunks(corpus.frames, chunk, stride))
    for name, values in scores.items():
        for t, x in enumerate(corpus[name].features.values):
            starts = [a for n, a, b in chunks if corpus.names[n] == name and a <= t < b]
            expected = pytest.approx(x + np.mean(starts)) if starts else [None, None]
            assert values[t].tolist() == expected


def test_scores_of_taps_and_of_rows_reach_their_frames():
    corpus = labelled([[0, 1, -100, 1, 0]])
    x = corpus[0].features.values[:, 0]
    batches = dv.ContextBatches(corpus, [-1, 0, 2], 3, augment=lambda batch, rng: 1 / 0)
    for taps in (slice(0, None, 2), 2):
        scores = dv.frame_scores(batches, lambda batch, taps=taps: batch["inputs"][:, taps])
        assert scores["0"].tolist() == [x[0], x[1], None, x[3], x[4]]
    dv.plot.spectrogram(corpus[0], scores=scores["0"]).figure.canvas.draw()
    chunks = dv.SequenceBatches(corpus, chunk=3)
    assert dv.frame_scores(chunks, lambda batch: batch["lengths"])["0"].tolist() == [3, 3, 3, 2, 2]
    with pytest.raises(dv.DataError, match=r"shape \(2, 2\), but the batch's mask has \(2, 3\)"):
        dv.frame_scores(chunks, lambda batch: batch["inputs"][:, :2, 0])
    halved = dv.SequenceBatches(
        corpus, transform=lambda batch: batch | {"mask": batch["mask"][:, ::2]}
    )
    with pytest.raises(dv.DataError, match="cannot be traced"):
        dv.frame_scores(halved, lambda batch: batch["mask"])


def test_overlaps_are_no_finding_where_targets_keep_them():
    corpus = dv.Corpus.from_arrays([noise(100, 2)], [[(0.1, 0.6, "a"), (0.3, 0.9, "b")]], GRID)
    for multi_hot in (False, True):
        kinds = [f.kind for f in dv.check(dv.ContextBatches(corpus, [0], multi_hot=multi_hot))]
        assert ("overlapping_labels" in kinds) != multi_hot
