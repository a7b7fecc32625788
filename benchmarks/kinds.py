"""Sequences, rating blocks and TFRecord statistics. Their peers need TensorFlow."""

import itertools
import os
from pathlib import Path

import numpy as np

import dataviz as dv
from benchmarks.batches import last
from benchmarks.harness import close, compare, heading, spell, timed
from dataviz.io.examples.tfrecord import _records

os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
import records
import tensorflow as tf

random = np.random.default_rng(0)


def skewed(count, typical):
    return random.lognormal(np.log(typical), 0.7, count).astype(int) + 1


def sequences(lengths, size, width, goal=None):
    count = len(lengths)
    rows = [random.integers(2, 30_000, n, np.int32) for n in lengths]
    labels = random.integers(0, 2, count)
    batches = dv.SequenceBatches(dv.Examples({"inputs": rows, "targets": labels}), size, width)

    def keras():
        for at in range(0, count, size):
            part = rows[at : at + size]
            yield (
                tf.keras.utils.pad_sequences(part, width, padding="post", truncating="post"),
                labels[at : at + size],
            )

    what = (
        f"{count:,} sequences of up to {lengths.max():,} steps, {size} a batch, padded to {width}"
    )
    compare(
        what,
        lambda: last(batches)["inputs"],
        "Keras pad_sequences",
        lambda: last(keras())[0],
        close(0),
        goal,
    )


def bare_block(shape, rounds=500):
    sizes = shape[0] * 3706, shape[1] * 6040
    places = [np.flatnonzero(random.random(n) < 1e6 / (6040 * 3706)) for n in sizes]
    values = [np.ones(len(each), "f4") for each in places]

    def fill():
        for _ in range(rounds):
            for size, at, ratings in zip(sizes, places, values, strict=True):
                np.zeros(size, "f4")[at] = ratings

    return timed(fill) / rounds


def blocks(shape, goal):
    cells = random.choice(6040 * 3706, 1_000_000, replace=False)
    ratings = dv.Ratings(*np.divmod(cells, 3706), random.integers(1, 6, len(cells)), (6040, 3706))
    by_row, by_column = ratings.matrix(), ratings.matrix().T.tocsr()
    batches, epochs = dv.BlockBatches(ratings, shape), itertools.count()
    members = [batches.members(index) for index in range(len(batches))]

    def scipy():
        for users, items in members:
            rows, columns = by_row[users].toarray(), by_column[items].toarray()
            mask = (block := rows[:, items]) != 0
            yield {
                "rows": rows,
                "columns": columns,
                "targets": (block - 3) / 2 * mask,
                "mask": mask,
            }

    def ours():  # a new epoch each time, so that its preparation counts
        return last(batches.epoch(next(epochs)))

    def agree(a, b):
        for name in a:
            close(0)(a[name], b[name])

    what = f"Rating block {shape[0]} × {shape[1]}, a million ratings"
    if shape[0] < 100:
        what += f" (only zeroing and filling rows and columns: {spell(bare_block(shape))})"
    compare(
        what, ours, "SciPy slicing", lambda: last(scipy()), agree, goal, rounds=3, per=len(batches)
    )


def statistics(folder, files, count, paths, goal=None):
    def record():
        floats = {name: random.random(paths).tolist() for name in ("delay", "traffic", "jitter")}
        ints = {
            name: random.integers(0, 182, 2 * paths).tolist()
            for name in ("links", "paths", "steps")
        }
        return records.example(floats | ints | {"n_paths": [paths], "n_links": [42]})

    folder.mkdir()
    data = records.framed(record() for _ in range(100)) * (count // 100)
    names = [str(folder / f"{number}.tfrecords") for number in range(files)]
    for name in names:
        Path(name).write_bytes(data)
    fields = ("delay", "traffic")
    spec = dict.fromkeys(fields, tf.io.RaggedFeature(tf.float32))
    dataset = tf.data.TFRecordDataset(names, buffer_size=1 << 20).batch(
        max(min(200_000 // paths, 8192), 8)
    )
    dataset = dataset.map(
        lambda x: [tf.io.parse_example(x, spec)[f].values for f in fields], tf.data.AUTOTUNE
    )

    def theirs():
        columns = map(np.concatenate, zip(*dataset.prefetch(2).as_numpy_iterator(), strict=True))
        return [(x.mean(), x.std()) for x in columns]

    def ours():
        return [
            (f.mean, f.std) for f in dv.summarize(dv.read_examples(folder), fields=fields).values()
        ]

    what = f"Two fields of {files * len(data) / 1e6:.0f} MB of TFRecords, {len(data) // count:,} bytes each"
    floor = min(
        timed(lambda: [len(last(_records(Path(name)))) for name in names]) for _ in range(3)
    )
    what += f" (only reading and checksums: {spell(floor)})"
    compare(what, ours, "batched tf.data", theirs, close(1e-4), goal)


def main(folder):
    heading("Other kinds of data")
    sequences(skewed(25_000, 180), 64, 250, goal=3)
    sequences(random.integers(20, 601, 25_000), 64, 250, goal=3)
    sequences(skewed(100_000, 15), 512, 32)
    sequences(skewed(2000, 2500), 32, 4000)
    blocks((64, 64), 3)
    blocks((1000, 1000), 1)
    statistics(folder / "a", 45, 500, 182, goal=2)
    statistics(folder / "b", 2, 100_000, 1)
    statistics(folder / "c", 1, 200, 20_000)
