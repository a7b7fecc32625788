"""Training with workers, corpora beyond the cache, and clusters."""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
import pytest
from makers import bdnn, corpus_of, needs, noise

import dataviz as dv
from dataviz.batches import store


def batchers():
    corpus, path = dv.read_corpus(dv.demo.path("speech/train")), dv.demo.path
    return [
        dv.ContextBatches(corpus, [-9, 0], 900, shuffle=True, normalizer=dv.Normalizer(-40, 12)),
        dv.SequenceBatches(dv.read_examples(path("gestures.ts")).split(0.1)[0], shuffle=True),
        dv.SequenceBatches(dv.read_examples(path("network")), inputs="traffic", targets="delay"),
        dv.BlockBatches(dv.read_ratings(path("ratings.csv"), valid=0.1), (100, 100)),
    ]


def assert_same(ours, theirs):
    for one, other in zip(ours, theirs, strict=True):
        assert one.keys() == other.keys() and one.source.equals(other.source)
        for name in one:
            np.testing.assert_array_equal(one[name], other[name])


def test_a_batcher_pickles_without_its_data():
    for batches in batchers():
        list(batches)
        packed = pickle.dumps(batches.epoch(1))
        assert len(packed) < 20_000
        assert_same(pickle.loads(packed), batches.epoch(1))


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize(("start", "workers"), [("fork", 2), ("spawn", 1)])
def test_pytorchs_loader_gives_the_same_batches(start, workers):
    torch = needs("torch")
    for batches in batchers():
        shard = batches.epoch(3).shard(1, 2)
        expected = list(shard)
        loaded = list(
            torch.utils.data.DataLoader(
                shard, batch_size=None, num_workers=workers, multiprocessing_context=start
            )
        )
        assert isinstance(loaded[0]["mask"], torch.Tensor)
        assert_same(loaded, expected)


@pytest.fixture
def large(tmp_path, monkeypatch):
    """Files that do not fit the memory cache, and a disk cache of their own."""
    for number in range(3):
        bdnn(tmp_path / "data", number, noise(2500, 600, seed=number), np.arange(2500) % 2)
    monkeypatch.setenv("DATAVIZ_CACHE_MB", "14")
    monkeypatch.setenv("DATAVIZ_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "data"


def epoch_of(data, shuffle=True, shift=1):
    corpus = data if isinstance(data, dv.Corpus) else dv.read_corpus(data)
    return dv.ContextBatches(
        corpus, [-19, 0, 1], 700, shuffle=shuffle, normalizer=dv.Normalizer(shift, 2)
    )


def assert_right(batches, shift=1):
    padded = {
        r.name: np.pad((r.features.values - shift) / 2, ((19, 1), (0, 0))) for r in batches.corpus
    }
    for batch in batches:
        expected = [
            padded[name][[frame, frame + 19, frame + 20]].ravel()
            for name, frame, _ in batch.source.values
        ]
        np.testing.assert_array_equal(batch["inputs"], expected)


def tables(folder):
    return sorted((folder.parent / "cache").glob("*.frames"))


def test_what_does_not_fit_goes_through_the_disk_or_else_streams(large, monkeypatch):
    arrays = corpus_of([2500, 1, 2200], dims=600)
    assert_right(epoch_of(arrays))
    with monkeypatch.context() as patch:
        patch.setenv("DATAVIZ_DISK_CACHE_GB", "0.001")
        assert_right(epoch_of(arrays))
        assert_right(epoch_of(large, shuffle=False))
    assert not tables(large)
    assert_right(epoch_of(large, shuffle=False))
    assert_right(epoch_of(large))
    assert len(tables(large)) == 1


def test_each_chunk_is_read_once_and_the_table_is_used_again(large, monkeypatch):
    reads, read = [], store.Frames._read

    def counted(self, chunk, count=1):
        reads.extend(range(chunk, chunk + count))
        return read(self, chunk, count)

    monkeypatch.setattr(store.Frames, "_read", counted)
    for epoch in range(2):
        list(epoch_of(large).epoch(epoch))
    assert sorted(reads) == list(range(9))


def test_reading_ahead_leaves_a_fault_to_the_batch_that_meets_it(tmp_path):
    for number in range(6):
        bdnn(tmp_path, number, noise(100, 3, seed=number))
    batches = dv.ContextBatches(dv.read_corpus(tmp_path), [0], 100)
    max(tmp_path.glob("*.bin")).write_bytes(b"")
    for index in range(5):
        np.testing.assert_array_equal(batches[index]["inputs"], noise(100, 3, seed=index))
    with pytest.raises(dv.DataError, match="changed"):
        batches[5]


def test_changed_files_and_settings_are_noticed_and_the_cache_is_bounded(large, monkeypatch):
    monkeypatch.setenv("DATAVIZ_DISK_CACHE_GB", "0.04")
    assert_right(epoch_of(large))
    assert_right(epoch_of(large, shift=3), shift=3)
    bdnn(large, 1, noise(2500, 600, seed=99))
    assert_right(epoch_of(large))
    assert len(tables(large)) == 2
    monkeypatch.setenv("DATAVIZ_DISK_CACHE_GB", "0.001")
    with pytest.raises(dv.DataError, match="DATAVIZ_DISK_CACHE_GB"):
        epoch_of(large)[0]


def test_features_from_a_users_function_are_never_taken_from_an_earlier_run(
    large, demo, monkeypatch
):
    def frames(audio):
        samples = audio.samples[: len(audio) // 160 * 160]
        return dv.Features(gain * samples.reshape(-1, 160), demo[0].features.grid)

    monkeypatch.setenv("DATAVIZ_CACHE_MB", "1")
    for gain in (1, 2):  # noqa: B007, since the function reads it
        batches = epoch_of(demo.with_features(frames))
        assert_right(batches)
        assert len(list((large.parent / "cache").rglob("*.frames"))) == 1


WRITER = """import os, sys, dataviz as dv
from dataviz.batches import disk
write, done = disk.DiskTable.write, []
def dying(self, first, values):
    write(self, first, values[:100] if len(done) == 4 else values)
    done.append(first)
    if len(done) > 4:
        os.kill(os.getpid(), 9)
if sys.argv[2] == "die":
    disk.DiskTable.write = dying
batches = dv.ContextBatches(dv.read_corpus(sys.argv[1]), [0], 2, shuffle=True, normalizer=dv.Normalizer(1, 2))
for index in range(100):
    batches[index]
"""


def test_a_killed_writer_and_two_at_once(large):
    def writer(fate):
        return subprocess.Popen(
            [sys.executable, "-c", WRITER, large, fate], env=os.environ | {"DATAVIZ_CACHE_MB": "1"}
        )

    assert writer("die").wait() != 0 and len(tables(large)) == 1
    assert [process.wait() for process in (writer("live"), writer("live"))] == [0, 0]
    assert_right(epoch_of(large))
    assert len(tables(large)) == 1


def test_few_files_stay_open(tmp_path):
    resource = pytest.importorskip("resource")
    for number in range(300):
        bdnn(tmp_path, number, noise(5, 2), np.arange(5) % 2)
    code = "import dataviz as dv; c = dv.read_corpus('.'); dv.check(c)\n"
    code += "print(len(list(dv.ContextBatches(c, [0], shuffle=True))))"
    limit = partial(resource.setrlimit, resource.RLIMIT_NOFILE, (64, 64))
    assert (
        subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, preexec_fn=limit)
        == b"3\n"
    )


def results(corpus, folder, executor):
    field = dv.summarize(corpus, executor=executor)["features"]
    records = dv.summarize(dv.read_examples(dv.demo.path("network")), executor=executor)
    dv.write_corpus(folder, corpus, executor=executor)
    written = [path.read_bytes() for path in sorted(folder.rglob("*.bin"))]
    findings = dv.check(corpus, normalizer=dv.Normalizer(9, 1), executor=executor)
    return (
        field.std.tolist(),
        field.histograms()[0].tolist(),
        records["delay"].std,
        written,
        repr(findings),
    )


def test_processes_give_what_threads_give(demo, tmp_path):
    corpus = demo.with_features(dv.features.mrcg)
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        assert results(corpus, tmp_path / "a", pool) == results(corpus, tmp_path / "b", None)


def test_a_dask_cluster_survives_a_worker_killed_midway(large, tmp_path):
    distributed = needs("dask.distributed")
    started, own = tmp_path / "started", os.getpid()

    def slow(audio):  # the first call in a worker says where it runs, and waits to be killed
        if os.getpid() != own and not started.exists():
            started.write_text(str(os.getpid()))
            time.sleep(60)
        return dv.features.spectrogram(dv.Audio(audio.samples, audio.rate), fft_size=2048)

    def kill():
        deadline = time.time() + 60
        while not (started.exists() and started.read_text()) and time.time() < deadline:
            time.sleep(0.05)
        os.kill(int(started.read_text()), signal.SIGKILL)

    corpus = dv.read_corpus(dv.demo.path("speech/train"), features=slow)
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with (
        distributed.LocalCluster(**options, local_directory=tmp_path) as cluster,
        distributed.Client(cluster) as client,
    ):
        (killer := threading.Thread(target=kill)).start()
        found = results(corpus, tmp_path / "a", client.get_executor())
        killer.join()
        assert int(started.read_text()) not in client.run(os.getpid).values()
    assert found == results(corpus, tmp_path / "b", None)
