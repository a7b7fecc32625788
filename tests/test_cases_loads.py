"""How often files are loaded and features computed, what is kept, and what is freed."""

import gc
import os
import pickle
import shutil
import subprocess
import sys
import weakref
from collections import Counter
from functools import partial, wraps
from pathlib import Path

import numpy as np
import pytest
import records
from makers import needs, noise, run, wav
from matplotlib import pyplot

import dataviz as dv
from dataviz.batches.store import Frames
from dataviz.core import cache
from dataviz.io.matrices import base

GRID = dv.FrameGrid(16000, 400, 160)
CACHES = pytest.mark.parametrize("megabytes", [1000, 1])


def python(code, *arguments, **environment):
    command = [sys.executable, "-c", code, *arguments]
    return subprocess.run(
        command, capture_output=True, text=True, timeout=120, env=os.environ | environment
    )


def energies(audio, log=None, frames=GRID.count):
    """Compute at once, as most users' functions do. The log is a file, so that workers add to it."""
    if log:
        with log.open("a") as file:
            file.write(f"{len(audio)}\n")
    padded = np.pad(audio.samples, (0, 999))
    rows = [padded[160 * i :][:400] ** 2 for i in range(frames(len(audio)))]
    return dv.Features(np.reshape(rows, (-1, 400)), GRID)


@pytest.fixture
def sounds(tmp_path):
    for number in range(40):
        wav(tmp_path / f"sounds/{number}.wav", (8000 + 211 * number) / 16000, seed=number)
    return tmp_path / "sounds"


@pytest.mark.parametrize(
    "frames",
    [
        GRID.count,
        lambda n: 1 + n // 160,
        lambda n: (n + 80) // 160,
        lambda n: 1 + (n - 512) // 160,
        lambda n: 1 - (400 - n) // 160,
        lambda n: 1 + (n - 401) // 160,
    ],
)
def test_a_function_that_computes_at_once_runs_once_a_file_when_needed(sounds, frames):
    log = sounds.parent / "log"
    corpus = dv.read_corpus(sounds, features=partial(energies, log=log, frames=frames))
    assert corpus.frames.tolist() == [frames(len(r.audio)) for r in corpus]
    assert len(log.read_text().split()) <= 8
    batches = dv.ContextBatches(corpus, [0], 64, normalizer=dv.summarize(corpus).normalizer())
    assert len([*batches, *batches]) == 2 * len(batches)
    assert sorted(map(int, log.read_text().split())) == [len(r.audio) for r in corpus]


def test_a_function_whose_frames_follow_no_hop_is_refused_when_that_shows(tmp_path):
    for number in range(3):
        wav(tmp_path / f"{number}.wav", 1, seed=number)
    counts = iter([98, 97])
    corpus = dv.read_corpus(tmp_path, features=partial(energies, frames=lambda n: next(counts)))
    with pytest.raises(dv.DataError, match="one frame for each hop"):
        corpus[1].features.values  # noqa: B018


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize(
    ("start", "megabytes", "shuffle"),
    [("fork", 1000, False), ("fork", 1, False), ("fork", 1, True), ("spawn", 1000, True)],
)
def test_workers_compute_each_file_once(sounds, monkeypatch, megabytes, shuffle, start):
    monkeypatch.setenv("DATAVIZ_CACHE_MB", str(megabytes))
    monkeypatch.setenv("DATAVIZ_CACHE_DIR", str(sounds.parent / "cache"))
    log = sounds.parent / "log"
    corpus = dv.read_corpus(sounds, features=partial(energies, log=log))
    batches = dv.ContextBatches(corpus, [0], 64, shuffle=shuffle)
    log.write_text("")
    loader = needs("torch").utils.data.DataLoader(
        batches, batch_size=None, num_workers=2, multiprocessing_context=start
    )
    found = [[batch["inputs"].numpy() for batch in loader] for _ in range(2)]
    assert set(Counter(log.read_text().split()).values()) == {1}
    for ours, batch in zip(found[1], batches.epoch(1), strict=True):
        np.testing.assert_array_equal(ours, batch["inputs"])
    del batches, loader, batch
    gc.collect()
    assert not list((sounds.parent / "cache").iterdir())


@CACHES
@pytest.mark.parametrize("shuffle", [False, True])
def test_an_epoch_loads_each_compressed_file_once(tmp_path, monkeypatch, megabytes, shuffle):
    monkeypatch.setenv("DATAVIZ_CACHE_MB", str(megabytes))
    matrices = [noise(3000, 257, seed=number) for number in range(6)]
    for number, matrix in enumerate(matrices):
        np.savez_compressed(tmp_path / f"{number}.npz", x=matrix)
    loads, unpack = [], base._unpack
    monkeypatch.setattr(
        base, "_unpack", lambda path, *rest: loads.append(path) or unpack(path, *rest)
    )
    for batch in dv.ContextBatches(dv.read_corpus(tmp_path), [0], 128, shuffle=shuffle):
        name, frame, _ = batch.source.values[-1]
        np.testing.assert_array_equal(batch["inputs"][-1], matrices[int(name)][frame])
    assert sorted(loads) == sorted(tmp_path.glob("*.npz"))


@CACHES
def test_sequences_are_read_and_normalized_once_at_any_size(tmp_path, monkeypatch, megabytes):
    monkeypatch.setenv("DATAVIZ_CACHE_MB", str(megabytes))
    rows = [noise(3000 + number, seed=number) for number in range(200)]
    payloads = [records.example({"x": row.tolist(), "y": (2 * row).tolist()}) for row in rows]
    (tmp_path / "a.tfrecords").write_bytes(records.framed(payloads))
    examples, before, seen = dv.read_examples(tmp_path), cache.room(), []

    class Counting(dv.Normalizer):
        def __call__(self, values):
            seen.append(values.size)
            return super().__call__(values)

    options = {"inputs": "x", "targets": "y", "normalizer": Counting(1, 2), "shuffle": True}
    batches = dv.SequenceBatches(examples, 16, **options)
    (tmp_path / "a.tfrecords").unlink()
    for batch in [*batches, *batches]:
        row = rows[batch.source.example[0]]
        np.testing.assert_array_equal(batch["inputs"][0, : len(row)], (row - 1) / 2)
        np.testing.assert_array_equal(batch["targets"][0, : len(row)], 2 * row)
    assert sum(seen) == sum(map(len, rows))
    assert (before - cache.room() > 4 * sum(seen)) == (megabytes == 1000)


EDITED = """import sys, dataviz as dv
class Louder:
    def __call__(self, audio):
        own = dv.features.log_mel(audio)
        return dv.Features(0 * own.values + {}, own.grid)
corpus = dv.read_corpus(dv.demo.path("speech/train"), features=Louder())
print({{float(batch["inputs"].max()) for batch in dv.ContextBatches(corpus, [0], shuffle=True)}})
"""


def test_an_edited_callable_object_gives_fresh_features(tmp_path):
    for level in (1.0, 2.0):
        done = python(EDITED.format(level), DATAVIZ_CACHE_MB="1", DATAVIZ_CACHE_DIR=str(tmp_path))
        assert done.stdout.strip() == str({level})
    assert not list(tmp_path.iterdir())


def test_a_normalizer_of_the_users_own_is_not_taken_for_the_plain_one(monkeypatch):
    class Clipping(dv.Normalizer):
        def __call__(self, values):
            return super().__call__(values).clip(-1, 1)

    monkeypatch.setenv("DATAVIZ_CACHE_MB", "0")
    corpus = dv.read_corpus(dv.demo.path("speech/valid"))
    plain, clipped = (
        dv.ContextBatches(corpus, [0], normalizer=kind(0, 1))[0]["inputs"]
        for kind in (dv.Normalizer, Clipping)
    )
    assert plain.min() < -1 == clipped.min()


def test_only_recipes_with_nothing_of_the_users_have_a_name(demo):
    def digest(features):
        return demo.with_features(features).split(0.5)[0].recipe.digest()

    mfcc = dv.features.mfcc
    assert digest(mfcc) == digest(mfcc) != digest(partial(mfcc, shape="hamming")) is not None
    assert digest(wraps(mfcc)(lambda audio: mfcc(audio))) is None
    assert digest(partial(energies)) is None


def test_an_archive_that_a_script_points_to_is_part_of_the_recipe(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/feats.scp").write_text(f"a {tmp_path}/raw.ark:2\n")
    digests = set()
    for text in ("a [\n1 2\n3 4\n5 6 ]\n", "a [\n1 2\n3 4\n5 66 ]\n"):
        (tmp_path / "raw.ark").write_text(text)
        digests.add(dv.read_corpus(tmp_path / "data").recipe.digest())
    assert len(digests) == 2


def test_a_recipe_prints_as_code_that_makes_the_same_data(demo):
    valid = dv.read_corpus(dv.demo.path("speech/valid"), classes=["none", "cough", "speech"])
    examples = dv.read_examples(dv.demo.path("reviews.txt"))
    for data in (
        demo[1:].with_features(partial(dv.features.log_mel, bands=20)).split(0.4, seed=3)[1],
        valid.numbered_like(demo),
        examples.split(0.2, seed=1)[1],
        dv.read_ratings(dv.demo.path("ratings.csv"), valid=0.1).split(0, 0.2),
    ):
        app = dv.BatchBrowser(data, normalization="none")
        for batches in (run(app.code())["batches"], pickle.loads(pickle.dumps(app.batches))):
            for name, array in app.batches[1].items():
                np.testing.assert_array_equal(batches[1][name], array)


def test_batchers_that_differ_in_their_window_read_the_files_once_between_them(monkeypatch):
    corpus, reads, read = dv.read_corpus(dv.demo.path("speech/train")), [], Frames._read
    monkeypatch.setattr(Frames, "_read", lambda *given: reads.append(1) or read(*given))
    first = dv.ContextBatches(corpus, [0])
    assert list(first) and reads
    reads.clear()
    assert list(dv.ContextBatches(corpus, [-1, 1], shuffle=True)) and not reads


def test_deleted_data_is_freed():
    gc.collect()
    matrix, room = noise(40_000, 40), cache.room()
    corpus = dv.Corpus.from_arrays([matrix], grid=GRID)
    dv.plot.spectrogram(corpus[0], scale=corpus)
    batches = dv.ContextBatches(corpus, [0], shuffle=True)
    assert len(batches[0]) and cache.room() <= room - matrix.nbytes
    held = weakref.ref(matrix)
    pyplot.close("all")
    del matrix, corpus, batches
    gc.collect()
    assert held() is None and cache.room() >= room


def test_cached_pieces_go_with_their_corpus():
    corpus = dv.read_corpus(dv.demo.path("speech/valid"))
    held = weakref.ref(corpus[0].features.values)
    assert held() is not None
    del corpus
    gc.collect()
    assert held() is None


@pytest.mark.parametrize("name", ["DATAVIZ_CACHE_MB", "DATAVIZ_DISK_CACHE_GB"])
@pytest.mark.parametrize("value", ["2GB", "-1", "nan"])
def test_a_bound_that_is_no_number_gets_a_clear_error(monkeypatch, name, value):
    corpus = dv.read_corpus(dv.demo.path("speech/valid"))
    monkeypatch.setenv("DATAVIZ_CACHE_MB", "0")
    monkeypatch.setenv(name, value)
    with pytest.raises(dv.DataError, match=f"{name} is '{value}'"):
        dv.ContextBatches(corpus, [0], shuffle=True)[0]


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    settings = {"HOME": str(tmp_path), "DATAVIZ_CACHE_DIR": "~/x", "DATAVIZ_CACHE_MB": "0"}
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    dv.ContextBatches(dv.read_corpus(dv.demo.path("speech/valid")), [0], shuffle=True)[0]
    assert list(tmp_path.glob("x/*.frames")) and not Path("~").exists()


def test_a_read_only_install_with_no_writable_home(tmp_path):
    # A file in a folder's place stops root too, whom permissions do not.
    shutil.copytree(
        Path(dv.__file__).parent, tmp_path / "dataviz", ignore=lambda *_: ["__pycache__"]
    )
    for folder in {path.parent for path in tmp_path.rglob("*.py")} - {tmp_path / "dataviz/demo"}:
        (folder / "__pycache__").touch()
    (home := tmp_path / "home").touch()
    code = f"""import sys; sys.path.insert(0, {str(tmp_path)!r}); import dataviz as dv
corpus = dv.read_corpus(dv.demo.path("speech/valid"))
normalizer = dv.summarize(corpus).normalizer()
print(dv.__file__, dv.ContextBatches(corpus, [0], normalizer=normalizer, shuffle=True)[0])"""
    names = ("HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME")
    settings = {"DATAVIZ_CACHE_DIR": "", "DATAVIZ_CACHE_MB": "0", "TMPDIR": str(tmp_path)}
    done = python(code, **dict.fromkeys(names, str(home)), **settings)
    assert done.stdout.startswith(str(tmp_path)) and "inputs (512, 40)" in done.stdout, done.stderr


LEAVING = """import atexit, threading, time, dataviz as dv
from dataviz.core.work import run
from dataviz.widgets.results import Job
corpus = dv.read_corpus(dv.demo.path("speech/train"))
batches = iter(dv.ContextBatches(corpus, [0], 8, prefetch=4, transform=lambda batch: time.sleep(0.1)))
next(batches)
app = dv.BatchBrowser(corpus, normalization="none")
with app.session.lock:
    job = Job("", (), lambda: list(run(time.sleep, [0.1] * 100_000, "Sleeping")))
    app.session.results.wait(app.session.results.start(job), 0.2)
atexit.register(lambda: print(dv.summarize(corpus)["features"].count))
"""


def test_background_work_ends_with_the_interpreter(demo):
    done = python(LEAVING)
    count = dv.summarize(demo)["features"].count
    assert (done.returncode, done.stderr, done.stdout) == (0, "", f"{count}\n")
