"""Readers and writers beside the plain pandas, NumPy or Python way. BENCHMARK_SEED draws the sizes."""

import itertools
import os
import re
import struct
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile

import dataviz as dv
from benchmarks.harness import close, compare, heading, speech, spell, timed
from dataviz.io.files import File
from dataviz.io.labels.textgrid import _TOKEN
from dataviz.io.matrices.kaldi import read_ark

random = np.random.default_rng(int(os.environ.get("BENCHMARK_SEED", "0")))


def about(size):
    return int(size * random.uniform(0.8, 1.25))


def equal(ours, theirs):
    for a, b in zip(ours, theirs, strict=True):
        np.testing.assert_array_equal(a, b)


def ratings(path, quoted, timestamps):
    count, items = about(3_000_000), about(20_000)
    user, item = np.divmod(random.choice(about(100_000) * items, count, replace=False), items)
    table = pd.DataFrame({"user": user, "item": item, "rating": random.integers(1, 11, count) / 2})
    if timestamps:
        table["timestamp"] = random.integers(10**9, 15 * 10**8, count)
    header = [f'"{name}"' if quoted else name for name in table]
    path.write_text(",".join(header) + "\n" + table.to_csv(index=False, header=False))

    def theirs():
        frame = pd.read_csv(path)
        users, items = (len(pd.factorize(frame[name])[1]) for name in ("user", "item"))
        return users, items, frame.rating[~frame.duplicated(["user", "item"], keep="last")].sum()

    def ours():
        found = dv.read_ratings(path)
        return *found.shape, found.values.sum()

    floor = timed(lambda: pd.read_csv(path, dtype=object, na_filter=False))
    what = f"{count:,} ratings{' with timestamps' * timestamps}{', a quoted header' * quoted}"
    what += f" (pandas, only reading them as text: {spell(floor)})"
    compare(what, ours, "pandas, ids as numbers", theirs, equal, 1, rounds=3)


def labelled_text(path):
    words = np.array(["".join(random.choice([*"etaoinshrdlu"], 2 + n % 8)) for n in range(30_000)])
    with path.open("w") as file:
        for length in random.integers(3, about(60), count := about(50_000)):
            sentence = " ".join(words[random.zipf(1.2, length) % len(words)]).capitalize()
            file.write(f"{sentence}, it's so.\t{random.integers(2)}\n")

    def theirs():
        frame = pd.read_csv(path, sep="\t", names=["text", "label"], quoting=3)
        sentences = [re.findall(r"[\w']+", text.lower()) for text in frame.text.tolist()]
        counts = Counter(itertools.chain.from_iterable(sentences))
        ranked = sorted(counts, key=lambda word: (-counts[word], word))
        ids = {word: number for number, word in enumerate(ranked, 2)}
        flat = map(ids.__getitem__, itertools.chain.from_iterable(sentences))
        return np.fromiter(flat, np.int32), list(map(len, sentences)), frame.label

    def ours():
        found = dv.read_examples(path)
        return found["inputs"].values, found["inputs"].lengths, found["targets"].values

    compare(f"{count:,} labelled sentences", ours, "pandas, Counter", theirs, equal, 1, rounds=3)


def sequence_files(folder, count, steps):
    for name in ("features", "labels"):
        (folder / name).mkdir(parents=True)
    count, dims = about(count), about(10)
    for number in range(count):
        values = random.normal(size=(about(steps), dims))
        np.savetxt(folder / f"features/{number}.csv", values, "%.6f", ",")
        (folder / f"labels/{number}.csv").write_text(f"{number % 5}\n")

    def theirs():
        inputs = [np.loadtxt(folder / f"features/{n}.csv", delimiter=",") for n in range(count)]
        labels = [int((folder / f"labels/{n}.csv").read_text()) for n in range(count)]
        return np.concatenate(inputs), labels

    def ours():
        found = dv.read_examples(folder)
        return found["inputs"].values, found["targets"].values

    what = f"{count:,} CSV files of about {steps} × {dims}, with labels"
    compare(what, ours, "np.loadtxt", theirs, equal, 1, rounds=3)


def textgrid(path):
    times = np.cumsum(random.uniform(0.03, 0.2, (count := about(100_000)) + 1)).round(6)
    head = 'File type = "ooTextFile"\nObject class = "TextGrid"\n\nxmin = 0\nxmax = {0}\n'
    head += 'tiers? <exists>\nsize = 1\nitem []:\n    item [1]:\n        class = "IntervalTier"\n'
    head += (
        '        name = "a"\n        xmin = 0\n        xmax = {0}\n        intervals: size = {1}\n'
    )
    form = '        intervals [{0}]:\n{1}xmin = {2}\n{1}xmax = {3}\n{1}text = "p{4}"\n'
    rows = (form.format(n + 1, " " * 12, *times[n : n + 2], n % 40) for n in range(count))
    path.write_text(head.format(times[-1], count) + "".join(rows))

    def theirs():
        found = re.findall(r'xmin = (\S+)\s+xmax = (\S+)\s+text = "(.*)"', path.read_text())
        return [(float(start), float(end), text) for start, end, text in found]

    def agree(tier, rows):
        equal((tier.start, tier.end, np.array(tier.texts)[tier.codes]), zip(*rows, strict=True))

    floor = timed(lambda: _TOKEN.findall(path.read_text()))
    what = f"A TextGrid of {count:,} intervals (only finding the values of either form: {spell(floor)})"
    compare(what, lambda: dv.read_labels(path).tier(), "one regex", theirs, agree, 1)


def kaldi_archive(folder):
    folder.mkdir()
    count, dims = about(20_000), about(40)
    pool = random.normal(size=(1000, dims)).astype("<f4")
    with (folder / "feats.ark").open("wb") as feats, (folder / "ali.ark").open("wb") as ali:
        for number, frames in enumerate(random.integers(50, 400, count).tolist()):
            feats.write(b"u%06d \0BFM " % number + struct.pack("<bibi", 4, frames, 4, dims))
            feats.write(pool[number % 500 :][:frames].tobytes())
            labels = np.zeros(frames + 1, "u1,<i4")
            labels["f0"], labels["f1"] = 4, np.r_[frames, np.arange(frames) // 9]
            ali.write(b"u%06d \0B" % number + labels.tobytes())

    def theirs():
        matrices, labels, pair = [], [], np.dtype("u1,<i4")
        with (folder / "feats.ark").open("rb") as feats, (folder / "ali.ark").open("rb") as ali:
            while header := feats.read(23):
                _, rows, columns = struct.unpack("<8s6xixi", header)
                matrices.append(np.frombuffer(feats.read(4 * rows * columns), "<f4"))
                _, length = struct.unpack("<8s3xi", ali.read(15))
                labels.append(np.frombuffer(ali.read(5 * length), pair)["f1"].copy())
        return len(matrices), matrices[-1], labels[-1]

    def ours():
        corpus = dv.read_corpus(folder)
        return len(corpus), corpus[-1].features.values.ravel(), corpus[-1].frame_labels

    what = f"A Kaldi archive of {count:,} entries with alignments, opened"
    floor = timed(lambda: [read_ark(File(path)) for path in folder.iterdir()])
    what += f" (only indexing the archives: {spell(floor)})"
    compare(what, ours, "NumPy, loading all of it", theirs, equal, 1, rounds=3)


def long_mp3(path, seconds):
    with soundfile.SoundFile(path, "w", 16000, 1) as file:
        minute = speech(60)
        for _ in range(minutes := about(seconds / 60)):
            file.write(minute)

    def theirs():
        values = dv.features.log_mel(dv.Audio(*soundfile.read(path, dtype="float32"))).values
        return values.mean(axis=0, dtype=float), values.std(axis=0, dtype=float)

    def ours():
        found = dv.summarize(dv.read_corpus(path))["features"]
        return found.mean, found.std

    what = f"Summarizing {minutes} min of MP3 in one file"
    compare(what, ours, "decoding it, log_mel, NumPy", theirs, close(1e-3), 1, rounds=3)


def writing(folder, count, frames, dims):
    count, dims, runs = about(count), about(dims), itertools.count()
    features = [random.standard_normal((about(frames), dims), "f4") for _ in range(count)]
    labels = [random.integers(0, 2, len(values)) for values in features]
    corpus = dv.Corpus.from_arrays(features, labels)

    def theirs():
        (out := folder / str(next(runs))).joinpath("Labels").mkdir(parents=True)
        total, squares = np.zeros((2, dims))
        for name, values, classes in zip(corpus.names, features, labels, strict=True):
            (out / f"{name}.bin").write_bytes(values.tobytes("F"))
            (out / f"{name}_spec.txt").write_text(f"{len(values)},{dims},float32")
            (out / f"Labels/{name}.bin").write_bytes(classes.astype("<f4"))
            total += values.sum(axis=0, dtype=float)
            squares += np.einsum("ij,ij->j", values, values, dtype=float)
        mean = total / sum(map(len, features))
        return out, np.sqrt(squares / sum(map(len, features)) - mean**2)

    def ours():
        dv.write_corpus(out := folder / str(next(runs)), corpus)
        return out, dv.read_normalizer(out / "global_normalize_factor.mat").std

    def agree(a, b):
        name = f"{corpus.names[-1]}.bin"
        assert (a[0] / name).read_bytes() == (b[0] / name).read_bytes()
        close(1e-5)(a[1], b[1])

    what = f"write_corpus, {count:,} recordings of about {frames:,} × {dims}"
    compare(what, ours, "NumPy", theirs, agree, 1, rounds=3)


def routenet(folder, real):
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
    import tensorflow as tf

    folder.mkdir()
    originals = sorted(real.glob("routenet/*/*.tfrecords"))
    names = [str(folder / f"{number}.tfrecords") for number in range(about(40))]
    for name, original in zip(names, itertools.cycle(originals)):
        original.copy(name)
    fields = ("delay", "traffic")
    spec = dict.fromkeys(fields, tf.io.RaggedFeature(tf.float32))
    batches = tf.data.TFRecordDataset(names, buffer_size=1 << 20).batch(1024)
    batches = batches.map(
        lambda x: [each.values for each in tf.io.parse_example(x, spec).values()], tf.data.AUTOTUNE
    )

    def theirs():
        columns = map(np.concatenate, zip(*batches.prefetch(2).as_numpy_iterator(), strict=True))
        return [(x.mean(), x.std()) for x in columns]

    def ours():
        summary = dv.summarize(dv.read_examples(folder), fields=fields)
        return [(summary[field].mean, summary[field].std) for field in fields]

    what = f"Two fields of {len(names)} RouteNet files"
    compare(what, ours, "batched tf.data", theirs, close(1e-4), 2)


def main(folder):
    heading("Reading and writing")
    ratings(folder / "r.csv", quoted=False, timestamps=False)
    ratings(folder / "r.csv", quoted=True, timestamps=False)
    ratings(folder / "r.csv", quoted=False, timestamps=True)
    labelled_text(folder / "a.tsv")
    sequence_files(folder / "short", 2000, 60)
    sequence_files(folder / "long", 200, 1000)
    textgrid(folder / "a.TextGrid")
    kaldi_archive(folder / "kaldi")
    long_mp3(folder / "short.mp3", 360)
    long_mp3(folder / "long.mp3", 3600)
    writing(folder / "many", 2000, 300, 40)
    writing(folder / "large", 10, 10_000, 768)
    if real := os.environ.get("DATAVIZ_REAL_DATA"):
        routenet(folder / "routenet", Path(real))
