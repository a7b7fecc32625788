"""Passes, augmentation, and what a batcher says of the batches that it delivers."""

import copy
import json
import pickle
import subprocess
import sys
from functools import partial
from itertools import islice
from operator import itemgetter

import numpy as np
import pytest
from makers import control, corpus_of, needs, noise, run

import dataviz as dv


def context(**options):
    return dv.ContextBatches(corpus_of([30, 25]), [-1, 0], 8, shuffle=True, **options)


def sequence(**options):
    return dv.SequenceBatches(dv.Examples.synthetic(40, (3, 9)), 6, shuffle=True, **options)


def block(**options):
    cells = np.arange(120)
    return dv.BlockBatches(dv.Ratings(cells // 10, cells % 10, cells + 1), (4, 4), **options)


KINDS = pytest.mark.parametrize("kind", [context, sequence, block])


def values(batches):
    return [np.asarray(b["rows" if "rows" in b else "inputs"]).tolist() for b in batches]


def noisy(batch, rng):
    name = "rows" if "rows" in batch else "inputs"
    batch[name] += rng.standard_normal(batch[name].shape)


@KINDS
@pytest.mark.parametrize("prefetch", [0, 2])
def test_each_pass_is_the_next_epoch_and_the_rest_is_pure(kind, prefetch):
    batches = kind(prefetch=prefetch)
    epochs = [values(kind().epoch(n)) for n in range(4)]
    assert [values(batches) for _ in range(3)] == epochs[:3] and epochs[0] != epochs[1]
    assert "epoch 3 is next" in repr(batches)
    assert values(batches[i] for i in range(len(batches))) == epochs[0]
    fixed, later = batches.epoch(2), batches.from_epoch(2)
    assert [values(fixed), values(fixed)] == [epochs[2], epochs[2]]
    assert [values(later), values(later)] == epochs[2:]
    assert values(pickle.loads(pickle.dumps(batches))) == values(batches) == epochs[3]


@KINDS
def test_shards_go_through_the_epochs_together_however_they_are_made(kind):
    batches = kind()
    for epoch in range(3):
        for rank in range(2):
            assert values(batches.shard(rank, 2)) == values(kind().epoch(epoch).shard(rank, 2))


def test_an_apps_batches_go_on_from_the_epoch_on_screen():
    app = dv.BatchBrowser(context(), epoch=1)
    rebuilt = run(app.code(), corpus=app.batches.corpus)["batches"]
    expected = [values(context().epoch(n)) for n in (1, 2)]
    assert [values(app.batches) for _ in range(2)] == expected
    assert [values(rebuilt) for _ in range(2)] == expected
    assert values([app.batch]) == expected[0][:1]


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"shuffle": True},
        {"num_workers": 2},
        {"num_workers": 2, "shuffle": True},
        {"num_workers": 2, "persistent_workers": True},
        {
            "num_workers": 2,
            "persistent_workers": True,
            "batch_size": 1,
            "collate_fn": itemgetter(0),
        },
        {"num_workers": 1, "persistent_workers": True, "multiprocessing_context": "spawn"},
    ],
    ids=str,
)
def test_each_pass_of_a_dataloader_is_the_next_epoch(options):
    batches = context()
    loader = needs("torch").utils.data.DataLoader(batches, **{"batch_size": None} | options)
    for epoch in range(4):
        expected = values(context().epoch(epoch))
        if epoch == 1:  # a pass that is given up
            assert values(islice(loader, 1))[0] in expected
        else:
            assert len(loader) == len(expected) and sorted(values(loader)) == sorted(expected)
    assert values([batches[0]]) == values([context()[0]])
    assert values(copy.deepcopy(batches)) == values(batches) == values(context().epoch(4))


class Doubled(dv.ContextBatches):
    def __init__(self, corpus, prefetch=0):
        super().__init__(corpus, [-1, 0], 8, shuffle=True, prefetch=prefetch)

    def __getitem__(self, index):
        return {"inputs": 2 * super().__getitem__(index)["inputs"]}


def doubled(epoch):
    return [(2 * batch["inputs"]).tolist() for batch in context().epoch(epoch)]


@pytest.mark.parametrize("prefetch", [0, 2])
def test_a_subclass_is_iterated_through_its_own_indexing(prefetch):
    batches = Doubled(context().corpus, prefetch)
    assert [values(batches), values(batches)] == [doubled(0), doubled(1)]
    assert batches.settings() == {"prefetch": prefetch}


def test_a_loaders_passes_are_seen_through_a_subclass_and_a_data_set():
    batches = Doubled(context().corpus)

    class Own:
        def __len__(self):
            return len(batches)

        def __getitem__(self, index):
            return batches[index]

    loader = needs("torch").utils.data.DataLoader(Own(), batch_size=None)
    assert [values(loader), values(loader)] == [doubled(0), doubled(1)]


def test_a_loader_whose_passes_cannot_be_seen_is_refused():
    data = needs("torch").utils.data
    with pytest.raises(dv.DataError, match=r"batches\.epoch\(n\)"):
        list(data.DataLoader(data.Subset(context(), [0, 1]), batch_size=None))
    assert len(list(data.DataLoader(data.Subset(context().epoch(1), [0, 1]), batch_size=None))) == 2


RANK = """import json, sys, datetime, torch, torch.distributed as dist, dataviz as dv
rank, folder = int(sys.argv[1]), sys.argv[2]
dist.init_process_group("gloo", init_method=f"file://{folder}/store", rank=rank, world_size=2,
                        timeout=datetime.timedelta(seconds=90))
corpus = dv.read_corpus(dv.demo.path("speech/train"))
shard = dv.ContextBatches(corpus, [-1, 0, 1], 994, normalizer=dv.Normalizer(-40, 12), shuffle=True)
shard = shard.shard(rank, 2)
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(120, 2))
optimizer, epochs = torch.optim.SGD(model.parameters(), 0.01), []
for epoch in range(3):
    epochs.append({"rows": [], "losses": []})
    for batch in torch.utils.data.DataLoader(shard, batch_size=None):
        loss = torch.nn.functional.cross_entropy(model(batch["inputs"]), batch["targets"])
        optimizer.zero_grad(), loss.backward(), optimizer.step()
        epochs[-1]["rows"] += batch.source[["recording", "frame"]].values.tolist()
        epochs[-1]["losses"].append(loss.item())
print(json.dumps({"epochs": epochs, "weights": model.module.weight.tolist()}))
dist.destroy_process_group()
"""


def test_two_ranks_train_on_shards_and_neither_waits(demo, tmp_path, monkeypatch):
    needs("torch")
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    monkeypatch.setenv("DATAVIZ_CACHE_MB", "1")  # so they share a table on disk
    ranks = [
        subprocess.Popen([sys.executable, "-c", RANK, str(rank), tmp_path], stdout=subprocess.PIPE)
        for rank in range(2)
    ]
    one, other = (json.loads(rank.communicate(timeout=180)[0]) for rank in ranks)
    assert one["weights"] == other["weights"]
    frames = sorted([r.name, frame] for r in demo for frame in range(len(r.features)))
    for ours, theirs in zip(one["epochs"], other["epochs"], strict=True):
        assert len(ours["losses"]) == len(theirs["losses"])
        assert sorted(ours["rows"] + theirs["rows"]) == frames
    first, _, last = one["epochs"]
    assert first["rows"] != last["rows"] and np.mean(last["losses"]) < np.mean(first["losses"])


@KINDS
def test_augment_is_new_for_each_batch_and_resumes_exactly(kind):
    draws = []
    batches = kind(augment=lambda batch, rng: draws.append(rng.random()), seed=3)
    for rank in (0, 1, 0, 1):
        list(batches.shard(rank, 2))
    list(kind(augment=batches.augment, seed=4))
    assert len(set(draws)) == len(draws) > 3 * len(batches) - 1

    batches = kind(augment=noisy)
    cursor = batches.cursor()
    list(islice(cursor, len(batches) + 2))
    resumed = kind(augment=noisy, prefetch=2).cursor(json.loads(json.dumps(cursor.state())))
    assert values(islice(resumed, 20)) == values(islice(cursor, 20))
    plain = type(batches)(batches.data, **batches.settings())
    assert values(plain) == values(batches.unaugmented()) == values(kind()) != values(batches)


def test_augment_runs_before_the_transform_and_must_give_a_batch():
    batch = context(augment=noisy, transform=lambda batch: batch["inputs"])[0]
    np.testing.assert_array_equal(batch, context(augment=noisy)[0]["inputs"])
    with pytest.raises(dv.DataError, match="augment must return a dict"):
        context(augment=lambda batch, rng: batch["inputs"])[0]


@KINDS
def test_the_batches_tab_shows_a_batch_with_and_without_augment(kind):
    batches = kind(augment=noisy)
    app = dv.BatchBrowser(batches)
    for shown in (batches, kind()):
        names = {"noisy": noisy, app.session.NOUN: batches.data}
        assert values([app.batch]) == values([run(app.code(), **names)["batch"]])
        assert values([app.batch]) == values([shown[0]])
        control(app, "augmented").value = False
    assert app.batches is batches  # what is trained on stays augmented


@pytest.mark.parametrize("kind", [context, sequence])
@pytest.mark.parametrize("rows", [slice(None, None, 2), slice(None, None, -1), [2, 0, 0], []])
def test_source_follows_the_rows_that_a_transform_picks(kind, rows):
    batch = kind(transform=lambda batch: {k: v[rows] for k, v in batch.items()})[1]
    expected = kind()[1].source.iloc[rows].values.tolist()
    for each in (batch, pickle.loads(pickle.dumps(batch))):
        assert repr(each.source.values.tolist()) == repr(expected)


@pytest.mark.parametrize("kind", [context, sequence])
def test_source_follows_rows_that_are_moved_in_place_or_as_tensors(kind):
    def in_place(batch):
        batch["inputs"][:] = batch["inputs"][::-1].copy()

    def tensors(batch):
        return {name: needs("torch").as_tensor(x).flip(0).double() for name, x in batch.items()}

    expected = repr(kind()[0].source.values[::-1].tolist())
    for transform in (in_place, tensors):
        assert repr(kind(transform=transform)[0].source.values.tolist()) == expected


def test_rows_that_are_no_longer_an_array_keep_their_source():
    def unpadded(batch):
        return {
            "inputs": [row[mask] for row, mask in zip(batch["inputs"], batch["mask"], strict=True)]
        }

    batch = pickle.loads(pickle.dumps(sequence(transform=unpadded)[0]))
    assert batch.source.length.tolist() == list(map(len, batch["inputs"]))


@KINDS
def test_source_says_when_it_cannot_be_known(kind):
    batch = kind(transform=lambda batch: {k: v[::2] + 1 for k, v in batch.items()})[0]
    for each in (batch, pickle.loads(pickle.dumps(batch))):
        with pytest.raises(dv.DataError, match="untransformed"):
            each.source  # noqa: B018
    with pytest.raises(dv.DataError, match="untransformed"):
        dv.plot.batch(kind(transform=lambda batch: {"x": batch["mask"]})[0])


def test_a_blocks_source_has_only_the_targets_that_are_left():
    def first_row(batch):
        batch["mask"][1:] = False

    assert block(transform=first_row)[0].source.equals(block()[0].source.query("row == 0"))


@KINDS
def test_the_account_comes_before_a_transform_and_the_check_after_it(kind):
    batches = kind(transform=lambda batch: batch | {"targets": batch["targets"] * np.nan})
    assert "before your transform" in repr(batches) and "before your transform" in repr(
        batches.coverage()
    )
    assert "non_finite" in [finding.kind for finding in dv.check(batches)]
    assert "transform" not in repr(kind()) + repr(dv.check(kind()))


@pytest.mark.parametrize("seed", range(60))
def test_padding_of_inputs_and_of_targets_is_what_the_masks_show(seed):
    random = np.random.default_rng(seed)

    def any_of(*choices):
        return choices[random.integers(len(choices))]

    examples = dv.Examples.synthetic(23, (1, 9), target_length=any_of(None, (0, 12)), seed=seed)
    batches = dv.SequenceBatches(
        examples,
        5,
        any_of(None, 6),
        target_length=any_of(None, 4, "inputs"),
        layout=any_of("time_first", "flat"),
        target_layout=any_of(None, "flat"),
        by_length=any_of(False, True),
        shuffle=True,
    ).shard(0, any_of(1, 2))
    account, made = batches.coverage(), list(batches)
    masks = np.concatenate([batch["mask"].ravel() for batch in made])
    assert (account.padded, account.slots) == ((~masks).sum(), masks.size)
    if made[0]["target_mask"].ndim == 1:
        assert "in targets" not in repr(account)
    else:
        masks = np.concatenate([batch["target_mask"].ravel() for batch in made])
        assert (account.padded_targets, account.target_slots) == ((~masks).sum(), masks.size)
        assert "in inputs" in repr(account) and "in targets" in repr(account)


def test_blocks_do_not_depend_on_the_memory_bound(monkeypatch):
    cells = np.flatnonzero(noise(900, 700) > 0)
    ratings = dv.Ratings(cells // 700, cells % 700, cells % 7, (900, 700)).split(0.2)
    expected = list(dv.BlockBatches(ratings, (200, 150)))
    monkeypatch.setenv("DATAVIZ_CACHE_MB", "0")
    for ours, theirs in zip(dv.BlockBatches(ratings, (200, 150)), expected, strict=True):
        np.testing.assert_equal(dict(ours), dict(theirs))


def test_an_app_on_held_out_data_normalizes_it_like_its_training_part(demo):
    path, mean = dv.demo.path("speech/valid"), dv.summarize(demo).normalizer().mean
    for app in (dv.explore(dv.read_corpus(path, like=demo)), dv.explore(path, like=demo)):
        app.tab = "Batches"
        for batches in (app.batches, run(app.code())["batches"]):
            assert batches.corpus.names == dv.read_corpus(path).names
            np.testing.assert_array_equal(batches.normalizer.mean, mean)


def test_a_rating_of_zero_is_told_from_none():
    matrix = np.where(noise(7, 9) > 0, np.round(noise(7, 9, seed=1)).clip(-1, 1), np.nan)
    users, items = np.nonzero(~np.isnan(matrix))
    batches = dv.BlockBatches(dv.Ratings(users, items, matrix[users, items], (7, 9)), (3, 4))
    for index in range(len(batches)):
        batch, (rows, columns) = batches[index], batches.members(index)
        for name, expected in (("row", matrix[rows]), ("column", matrix.T[columns])):
            found = np.where(batch[f"{name}_mask"], batch[f"{name}s"], np.nan)
            np.testing.assert_array_equal(found, expected)
    np.testing.assert_array_equal(batches.whole()["row_mask"].toarray(), ~np.isnan(matrix))
    assert "row_mask" not in block()[0]


def test_a_state_is_refused_for_another_window_shape_but_not_for_random_features(demo):
    def cursor(features, state=None):
        return dv.ContextBatches(demo.with_features(features), [0]).cursor(state)

    def dithered(audio):
        own = dv.features.log_mel(audio)
        return dv.Features(
            own.values + np.random.default_rng().normal(size=own.data.shape), own.grid
        )

    state, other = (
        cursor(dv.features.log_mel).state(),
        partial(dv.features.log_mel, shape="hamming"),
    )
    assert cursor(partial(dv.features.log_mel, bands=40), state).index == 0
    with pytest.raises(dv.DataError, match="features have other values"):
        cursor(other, state)
    assert cursor(dithered, cursor(dithered).state()).index == 0


def test_the_first_loader_of_a_program_starts_its_workers_the_default_way(tmp_path):
    needs("torch")
    (tmp_path / "train.py").write_text("""
import numpy as np, torch
import dataviz as dv

if __name__ == "__main__":
    corpus = dv.Corpus.from_arrays([np.arange(20.0)[:, None]])
    batches = dv.ContextBatches(corpus, [0], 20, shuffle=True)
    loader = torch.utils.data.DataLoader(batches, None, num_workers=1, persistent_workers=True)
    for epoch in range(2):
        assert next(iter(loader))["inputs"].tolist() == batches.epoch(epoch)[0]["inputs"].tolist()
""")
    subprocess.run([sys.executable, tmp_path / "train.py"], check=True)
