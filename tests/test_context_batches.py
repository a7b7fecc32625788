import json
import pickle
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from makers import GRID, corpus_of, noise

import dataviz as dv

pytestmark = pytest.mark.filterwarnings("ignore:.*no frames")
LENGTHS = st.lists(st.integers(0, 25), min_size=1, max_size=5)
OFFSETS = st.lists(st.integers(-12, 12), min_size=1, max_size=6, unique=True)


def naive_row(recording, frame, offsets, edges):
    x, y = (recording.features.values - 5) / 2, recording.frame_labels
    inputs, targets, mask = [], [], []
    for at in (frame + offset for offset in offsets):
        mask.append(0 <= at < len(x))
        real = mask[-1] or edges == "repeat"
        at = min(max(at, 0), len(x) - 1)
        inputs += list(x[at]) if real else [0] * x.shape[1]
        targets.append(y[at] if real else 0)
    return inputs, targets, mask


@given(
    LENGTHS,
    OFFSETS,
    st.integers(1, 20),
    st.integers(1, 4),
    st.booleans(),
    st.sampled_from(["zero", "repeat", "drop"]),
)
def test_batches_equal_a_naive_loop_with_each_frame_once(
    lengths, offsets, size, world, shuffle, edges
):
    corpus, normalizer = corpus_of(lengths), dv.Normalizer([5] * 3, [2] * 3)
    whole = dv.ContextBatches(
        corpus, offsets, size, normalizer=normalizer, shuffle=shuffle, targets="taps", edges=edges
    )
    shards, seen = [whole.epoch(2).shard(rank, world) for rank in range(world)], Counter()
    assert len({len(shard) for shard in shards}) == 1
    for shard in shards:
        delivered = padded = 0
        for batch in shard:
            assert batch["inputs"].dtype == np.float32 and len(batch["inputs"]) <= size
            for i, (name, frame) in enumerate(
                zip(batch.source.recording, batch.source.frame, strict=True)
            ):
                inputs, targets, mask = naive_row(corpus[name], frame, offsets, edges)
                np.testing.assert_allclose(batch["inputs"][i], inputs, atol=1e-6)
                assert (batch["targets"][i].tolist(), batch["mask"][i].tolist()) == (targets, mask)
                seen[name, frame] += 1
                delivered, padded = delivered + 1, padded + mask.count(False)
        assert (shard.coverage().delivered, shard.coverage().padded) == (delivered, padded)
    frames = [(r.name, k) for r in corpus for k in range(len(r.features))]
    kept = [
        f
        for f in frames
        if edges != "drop" or all(naive_row(corpus[f[0]], f[1], offsets, edges)[2])
    ]
    assert seen == Counter(kept)
    assert whole.coverage().dropped == len(frames) - len(kept)


@given(st.integers(4, 200), st.integers(2, 20), st.integers(1, 4))
def test_no_rank_gets_an_empty_batch_where_that_can_be_helped(frames, size, world):
    batches = dv.ContextBatches(corpus_of([frames]), [0], size)
    assert all(len(b["mask"]) for rank in range(world) for b in batches.shard(rank, world))


def test_rows_are_right_across_the_chunks_of_long_recordings():
    corpus = corpus_of([2500, 1024, 3000])
    batch = dv.ContextBatches(
        corpus, [-19, 0, 19], 3000, shuffle=True, normalizer=dv.Normalizer(5, 2)
    )[1]
    expected = [naive_row(corpus[n], k, [-19, 0, 19], "zero")[0] for n, k, _ in batch.source.values]
    np.testing.assert_allclose(batch["inputs"], expected, atol=1e-6)


def test_bdnn_offsets():
    assert dv.Context.bdnn(19, 9).offsets == (-19, -10, -1, 0, 1, 10, 19)
    assert dv.Context.bdnn(18, 9).offsets == (-18, -1, 0, 1, 10)
    with pytest.raises(dv.DataError, match="distinct"):
        dv.Context([1, 1])


@pytest.mark.parametrize(("size", "sizes"), [(6, [6, 4]), (50, [10])])
def test_the_tail_is_kept(size, sizes):
    assert [len(b["targets"]) for b in dv.ContextBatches(corpus_of([10]), [0], size)] == sizes


def test_one_hot_has_a_column_for_each_class_of_the_corpus():
    corpus = dv.Corpus.from_arrays([noise(4, 1)], [[0, 0, 2, 1]])
    assert dv.ContextBatches(corpus, [0], 2, one_hot=True)[0]["targets"].tolist() == [[1, 0, 0]] * 2
    taps = dv.ContextBatches(corpus, [-1, 0], 1, one_hot=True, targets="taps")[0]["targets"]
    assert taps.tolist() == [[[0, 0, 0], [1, 0, 0]]]


def test_a_nan_is_not_passed_on():
    x = noise(40, 2)
    x[25, 1] = np.nan
    batches = dv.ContextBatches(dv.Corpus.from_arrays({"bad": x}), [0, 1], 10)
    assert np.isfinite(batches[0]["inputs"]).all()
    with pytest.raises(dv.DataError, match="bad, frame 25, dimension 1"):
        batches[2]


def test_unlabelled_recordings_are_left_out_openly():
    corpus = dv.Corpus.from_arrays([noise(5, 1), noise(7, 1)], [None, [1] * 7])
    with pytest.warns(dv.DataWarning, match="1 unlabelled"):
        batches = dv.ContextBatches(corpus, [0])
    assert batches[0]["targets"].tolist() == [1] * 7
    assert "5 dropped as unlabelled" in repr(batches.coverage())


def test_a_batch_owns_its_arrays_and_travels_light():
    batches = dv.ContextBatches(corpus_of([5000], grid=GRID), [0], 4)
    first = batches[0]
    kept = first["inputs"].copy()
    first["inputs"][:] = 0
    np.testing.assert_array_equal(batches[0]["inputs"], kept)
    assert len(packed := pickle.dumps(batches[1])) < 2000
    assert pickle.loads(packed).source.time.tolist() == [0.0525, 0.0625, 0.0725, 0.0825]


def order(seed, epoch):
    batches = dv.ContextBatches(corpus_of([4, 6]), [0], shuffle=True, seed=seed).epoch(epoch)
    return [f"{name}{frame}" for name, frame, _ in batches[0].source.values]


def test_the_shuffle_is_pinned_across_releases():
    assert " ".join(order(0, 0)) == "12 01 00 11 03 14 13 15 02 10"
    assert " ".join(order(7, 3)) == "11 10 15 02 13 01 00 14 03 12"
    assert order(0, 1) != order(1, 0)


@given(st.integers(0, 12))
def test_a_cursor_resumes_exactly(steps):
    def batches():
        return dv.ContextBatches(corpus_of([9, 8]), [-1, 0], 5, shuffle=True, seed=3)

    cursor = batches().cursor()
    for _ in range(steps):
        next(cursor)
    assert cursor.epochs_completed == steps // 4
    resumed = batches().cursor(json.loads(json.dumps(cursor.state())))
    for step in range(steps, steps + 6):
        np.testing.assert_array_equal(
            next(resumed)["inputs"], batches().epoch(step // 4)[step % 4]["inputs"]
        )
    resumed.reset()
    np.testing.assert_array_equal(next(resumed)["inputs"], batches()[0]["inputs"])


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"seed": 1}, "seed"),
        ({"context": [1]}, "offsets"),
        ({"normalizer": dv.Normalizer(1, 2)}, "normalizer"),
        ({"corpus": corpus_of([9], seed=1)}, "data"),
    ],
)
def test_a_state_for_other_batches_is_refused(change, named):
    settings = {"corpus": corpus_of([9]), "context": [0], "normalizer": dv.Normalizer(0, 2)}
    state = dv.ContextBatches(**settings).cursor().state()
    with pytest.raises(dv.DataError, match=f"{named} was"):
        dv.ContextBatches(**settings | change).cursor(state)


@pytest.mark.parametrize("shuffle", [False, True])
def test_a_new_batcher_sees_arrays_as_they_are_now(shuffle):
    corpus = dv.Corpus.from_arrays([x := noise(9, 2)])
    assert dv.ContextBatches(corpus, [0], shuffle=shuffle)[0]["inputs"].any()
    x *= 0
    assert not dv.ContextBatches(corpus, [0], shuffle=shuffle)[0]["inputs"].any()
