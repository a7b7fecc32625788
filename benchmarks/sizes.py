"""Time per batch and memory as the data grows from a tenth of the cache to ten times it."""

import os
import shutil
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
import records
import scipy.fft
import soundfile
from makers import noise

import dataviz as dv
from benchmarks.harness import heading, row, speech, write_bins
from benchmarks.memory import PeakMemory

CACHE_MB = 100
SHARES = (0.1, 0.5, 1, 10)
FRAMES, DIMS = 3000, 257  # of a file, which so comes to 3.1 MB
GRID = dv.FrameGrid(16000, 400, 160)


def copies(first, count):
    for number in range(1, count):
        shutil.copy(first, first.with_stem(str(number)))


def write_npz(folder, files):
    np.savez_compressed(folder / "0.npz", x=noise(FRAMES, DIMS))
    copies(folder / "0.npz", files)


def write_flac(folder, files):
    soundfile.write(folder / "0.flac", speech(FRAMES / 100), 16000)
    copies(folder / "0.flac", files)


def write_records(folder, files):
    examples = [{"inputs": noise(500 + 2 * n, seed=n).tolist()} for n in range(640)]
    (folder / "0.tfrecords").write_bytes(records.framed(map(records.example, examples)))
    copies(folder / "0.tfrecords", files)


def own_features(audio):
    frames = np.lib.stride_tricks.sliding_window_view(audio.samples, 400)[::160]
    return dv.Features(np.log1p(np.abs(scipy.fft.rfft(frames, 512))), GRID)


def corpus(folder, files, features=None):
    return dv.read_corpus(folder, features=features)


def arrays(folder, files):
    steps = np.tile(noise(FRAMES * DIMS // 40, 40), (files, 1))
    return dv.Examples({"inputs": np.array_split(steps, 100 * files)})


def ratings(folder, files):
    """Return one matrix, so full that the batcher's arrays, of 52 bytes a rating, have the size."""
    cells = np.linspace(0, 6000 * 4000 - 1, 59_000 * files).astype(int)
    return dv.Ratings(cells // 4000, cells % 4000, 1 + cells % 5, (6000, 4000))


def context(data, shuffle):
    return dv.ContextBatches(data, dv.Context.bdnn(19, 9), 512, shuffle=shuffle)


def sequence(data, shuffle):
    return dv.SequenceBatches(data, 32, normalizer=dv.Normalizer(1, 2), shuffle=shuffle)


def block(data, shuffle):
    return dv.BlockBatches(data, (64, 64), shuffle=shuffle)


SOURCES = {
    ".bin": (lambda folder, files: write_bins(folder, files, FRAMES, DIMS), corpus, context),
    ".npz": (write_npz, corpus, context),
    "FLAC, built-in features": (write_flac, partial(corpus, features="spectrogram"), context),
    "FLAC, own features": (write_flac, partial(corpus, features=own_features), context),
    "TFRecords": (write_records, lambda folder, files: dv.read_examples(folder), sequence),
    "arrays": (None, arrays, sequence),
    "ratings": (None, ratings, block),
}


def trial(source, folder, files, shuffle):
    """Return the time per batch in two epochs, the batcher's making included, and the memory added."""
    _, read, batcher = SOURCES[source]
    data, times = read(folder, files), []
    if isinstance(data, dv.Corpus):
        data[0].features.data[:9]  # so that loading compiled loops is not timed
    elif isinstance(data, dv.Examples):
        len(data)
    memory, start = PeakMemory(), time.perf_counter()
    batches = batcher(data, shuffle)
    for _ in range(2):
        count = sum(1 for _ in batches)
        times.append((time.perf_counter() - start) / count)
        start = time.perf_counter()
    return times, memory.peak - memory.start


def main(folder):
    os.environ["DATAVIZ_CACHE_MB"] = str(CACHE_MB)
    title = (
        f"Data of 0.1 to 10 times a cache of {CACHE_MB} MB: ms a batch in two epochs, and MB added"
    )
    heading(title, ("batcher", "source", "order", *(f"{share}×" for share in SHARES)))
    for source, (write, _, batcher) in SOURCES.items():
        cells = {False: [], True: []}
        for share in SHARES:
            files = round(share * CACHE_MB * 1e6 / (4 * FRAMES * DIMS))
            (folder / "data").mkdir()
            if write:
                write(folder / "data", files)
            os.sync()
            for shuffle, own in cells.items():
                with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                    times, added = pool.submit(
                        trial, source, folder / "data", files, shuffle
                    ).result()
                own.append(f"{1e3 * times[0]:.2g}, {1e3 * times[1]:.2g}; {added} MB")
                shutil.rmtree(os.environ["DATAVIZ_CACHE_DIR"], ignore_errors=True)
            shutil.rmtree(folder / "data")
        for shuffle, own in cells.items():
            row(batcher.__name__, source, "shuffled" if shuffle else "in order", *own)
