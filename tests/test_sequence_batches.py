import json
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from makers import corpus_of, noise

import dataviz as dv

END = st.sampled_from(["end", "front"])


def first(inputs, **options):
    return dv.SequenceBatches(dv.Examples({"inputs": inputs}), **options)[0]


def naive(steps, limit, width, pad, cut, filler):
    steps = steps[:limit] if cut == "end" or not limit else steps[-limit:]
    padding = [filler] * (width - len(steps))
    return padding + steps if pad == "front" else steps + padding


@given(
    st.lists(st.lists(st.integers(-9, 9), max_size=9), min_size=1, max_size=30),
    st.integers(1, 7),
    st.none() | st.integers(1, 10),
    END,
    END,
    st.integers(1, 4),
    st.tuples(st.booleans(), st.booleans(), st.sampled_from([0, -1])),
)
def test_batches_equal_a_naive_loop_with_each_example_once(
    rows, size, limit, pad, cut, world, flags
):
    (shuffle, by_length, value), seen = flags, []
    examples = dv.Examples({"inputs": rows, "targets": [[abs(x) for x in row] for row in rows]})
    whole = dv.SequenceBatches(
        examples,
        size,
        limit,
        pad=pad,
        cut=cut,
        shuffle=shuffle,
        by_length=by_length,
        pad_value=value,
    )
    shards = [whole.epoch(1).shard(rank, world) for rank in range(world)]
    assert len({len(shard) for shard in shards}) == 1
    for shard in shards:
        for batch in shard:
            fit = partial(naive, limit=limit, width=batch["mask"].shape[1], pad=pad, cut=cut)
            own = [rows[i] for i in batch.source.example]
            assert batch["inputs"].tolist() == [fit(row, filler=value) for row in own]
            assert batch["targets"].tolist() == [
                fit([abs(x) for x in row], filler=0) for row in own
            ]
            assert batch["mask"].tolist() == [fit([True] * len(row), filler=False) for row in own]
            assert batch["target_mask"].tolist() == batch["mask"].tolist()
            assert batch["lengths"].tolist() == batch["mask"].sum(axis=1).tolist()
            seen += batch.source.example.tolist()
        assert shard.coverage().padded == sum((~batch["mask"]).sum() for batch in shard)
    assert sorted(seen) == list(range(len(rows)))


def test_the_padding_cases():
    rows = [[1, 2, 3, 4], [5]]
    assert first(rows, max_length=3)["inputs"].tolist() == [[1, 2, 3], [5, 0, 0]]
    assert first(rows, max_length=3, pad="front")["inputs"].tolist() == [[2, 3, 4], [0, 0, 5]]
    np.testing.assert_array_equal(
        first([[0.1, 0.2, 0.3]], max_length=4)["inputs"], np.float32([[0.1, 0.2, 0.3, 0]])
    )
    with pytest.raises(dv.DataError, match="pad_value"):
        first(rows, pad_value=0.5)


def test_the_shapes_of_a_masked_iterator_come_from_one_call():
    examples = dv.Examples.synthetic(100, 128, 4, 200)
    batches = dv.SequenceBatches(examples, 50, layout="flat", target_length=35, one_hot=True)
    batch = batches[1]
    assert (batch["inputs"].shape, batch["targets"].shape) == ((50, 512), (50, 200, 35))
    assert batch["target_mask"].tolist() == [[False] * 34 + [True]] * 50
    assert batch["targets"].sum() == 50 and not np.array_equal(
        batch["inputs"], batches[0]["inputs"]
    )
    np.testing.assert_array_equal(
        batch["targets"][:, :, -1].argmax(axis=1), examples["targets"].values[50:]
    )
    np.testing.assert_array_equal(batch["inputs"][3], examples["inputs"][53].ravel())


@pytest.mark.parametrize(
    ("pad", "expected"), [("end", [[0, 0, 2], [1, 0, 0]]), ("front", [[0, 0, 2], [0, 0, 1]])]
)
def test_a_label_on_the_last_real_step(pad, expected):
    examples = dv.Examples({"inputs": [noise(3, 2), noise(1, 2)], "targets": [2, 1]})
    batch = dv.SequenceBatches(examples, target_length="inputs", pad=pad, layout="time_last")[0]
    assert batch["targets"].tolist() == expected and batch["inputs"].shape == (2, 2, 3)
    np.testing.assert_array_equal(batch["target_mask"], np.array(expected) > 0)


def test_targets_have_lengths_of_their_own():
    examples = dv.Examples({"inputs": [[1], [2, 3]], "targets": [[4, 5, 6], [7]]})
    assert dv.SequenceBatches(examples)[0]["targets"].tolist() == [[4, 5, 6], [7, 0, 0]]
    batches = dv.SequenceBatches(examples, target_length=2)
    assert batches[0]["targets"].tolist() == [[4, 5], [7, 0]]
    assert "1 with targets cut short" in repr(batches.coverage())


def test_padding_enters_no_statistic_and_stays_at_its_value():
    rows = [noise(n, 2, seed=n) + 10 for n in (5, 1, 3)]
    examples = dv.Examples({"inputs": rows, "targets": [0.0, 1.0, 1.0]})
    batch = dv.SequenceBatches(
        examples, normalizer=dv.summarize(examples).normalizer(), pad_value=-7
    )[0]
    real, flat = batch["inputs"][batch["mask"]], np.concatenate(rows)
    np.testing.assert_allclose(real, (flat - flat.mean(axis=0)) / flat.std(axis=0), atol=1e-5)
    assert (batch["inputs"][~batch["mask"]] == -7).all() and batch["targets"].tolist() == [0, 1, 1]


def test_fixed_rows_are_normalized_by_column():
    examples = dv.Examples({"inputs": np.array([[0.0, 10], [2, 30]])})
    batches = dv.SequenceBatches(examples, normalizer=dv.summarize(examples).normalizer())
    assert batches[0]["inputs"].tolist() == [[-1, -1], [1, 1]]


def test_bad_values_are_refused():
    with pytest.raises(dv.DataError, match="-1"):
        dv.SequenceBatches(dv.Examples({"inputs": [[1]], "targets": [-1]}), one_hot=True)
    with pytest.raises(dv.DataError, match="Example 1 has nan"):
        first([[1.0], [2.0, np.nan]])
    with pytest.raises(dv.DataError, match="no field 'inputs'"):
        first([[1.0]], normalizer=dv.Normalizer(0, 1, "delay"))


def test_batching_by_length_saves_padding():
    examples = dv.Examples.synthetic(2000, (1, 100), 1, 2)
    plain, alike = (dv.SequenceBatches(examples, shuffle=True, by_length=b) for b in (False, True))
    assert alike.coverage().padded < plain.coverage().padded / 10
    widths = [batch["mask"].shape[1] for batch in alike]
    assert widths[:20] != sorted(widths[:20])


BATCHERS = [
    partial(dv.ContextBatches, corpus_of([30, 21]), [0, 1], 8),
    partial(dv.SequenceBatches, dv.Examples.synthetic(50, (1, 9)), 8),
    partial(
        dv.BlockBatches, dv.Ratings(np.arange(60) % 11, np.arange(60) % 7, np.arange(60)), (4, 4)
    ),
]


@pytest.mark.parametrize("make", BATCHERS)
def test_prefetch_transform_and_resuming_give_the_same_batches(make):
    plain = make(shuffle=True)
    fancy = make(shuffle=True, prefetch=3, transform=lambda batch: {"twice": 2 * batch["targets"]})
    cursor = fancy.cursor()
    for epoch in range(2):
        for expected, iterated in zip(plain.epoch(epoch), fancy.epoch(epoch), strict=True):
            resumed = fancy.cursor(json.loads(json.dumps(cursor.state())))
            for batch in (iterated, next(cursor), next(resumed)):
                np.testing.assert_array_equal(batch["twice"], 2 * expected["targets"])
                assert batch.source.equals(expected.source)


@pytest.mark.parametrize(
    "labels", [[0] + [1] * 9 + [2] * 10, list("a" + "b" * 9 + "c" * 10), [2] + [0] * 19]
)
def test_splits_number_their_classes_alike(labels):
    number = dict(zip("abc", range(3), strict=True))
    for part in dv.Examples({"inputs": np.arange(20), "y": labels}).split(0.2):
        batch = dv.SequenceBatches(part, targets="y", one_hot=True)[0]
        expected = [number.get(labels[i], labels[i]) for i in batch["inputs"][:, 0]]
        np.testing.assert_array_equal(batch["targets"], np.eye(3)[expected])
