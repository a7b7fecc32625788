"""Context batches beside plain NumPy. Times are a batch's share of a whole epoch."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

import dataviz as dv
from benchmarks.harness import close, compare, heading, spell, timed, write_bins
from dataviz.core.pieces import joined

CONTEXT = dv.Context.bdnn(19, 9)
OFFSETS = np.array(CONTEXT.offsets)


def last(batches):
    for batch in batches:  # noqa: B007
        pass
    return batch


def in_order(x, y, mean, std, size):
    for start in range(0, len(x), size):
        centres = np.arange(start, min(start + size, len(x)))
        taps, low = centres[:, None] + OFFSETS, max(start - 19, 0)
        part = x[low : start + size + 19]
        part = (part - mean) / std
        rows = part.take(taps - low, axis=0, mode="clip")
        mask = (taps >= 0) & (taps < len(x))
        if not mask.all():
            rows[~mask] = 0
        yield {"inputs": rows.reshape(len(rows), -1), "targets": y[centres], "mask": mask}


def shuffled(x, y, mean, std, size, frames):
    order = np.arange(len(x))
    np.random.RandomState(np.random.MT19937(np.random.SeedSequence([0, 0]))).shuffle(order)
    for start in range(0, len(x), size):
        centres = order[start : start + size]
        within = centres[:, None] % frames + OFFSETS
        mask = (within >= 0) & (within < frames)
        rows = x.take(centres[:, None] + OFFSETS, axis=0, mode="clip")
        rows -= mean
        rows /= std
        rows[~mask] = 0
        yield {"inputs": rows.reshape(len(rows), -1), "targets": y[centres], "mask": mask}


def bare_epoch(x, size):
    """Transpose and copy out on both cores, with no reading, normalizing, table or hand-over."""

    def half(first):
        for start in range(first, len(x), 2 * size):
            part = joined([x[start : start + size + 38]])
            part.take(np.arange(size)[:, None] + OFFSETS + 19, axis=0, mode="clip")

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(half, (0, size)))


def agree(ours, theirs):
    for name in ours:
        close(1e-5)(ours[name], theirs[name])


def shape(folder, files, frames, dims, size, goals):
    write_bins(folder, files, frames, dims)
    corpus = dv.read_corpus(folder)
    normalizer = dv.summarize(corpus).normalizer()
    stats = normalizer.mean.astype("f4"), normalizer.std.astype("f4")
    y = np.concatenate([r.frame_labels for r in corpus]).astype(int)
    paths = sorted(folder.glob("*.bin"))

    def mapped(path):
        return np.asarray(np.memmap(path, "<f4", "r", shape=(frames, dims), order="F"))

    def load():
        x = np.empty((files * frames, dims), np.float32)
        for i, path in enumerate(paths):
            x[i * frames : (i + 1) * frames] = mapped(path)
        return x

    def ours(corpus, fresh=False, **options):
        own = dv.Normalizer(*stats) if fresh else normalizer  # a new one starts from the files
        corpus = dv.read_corpus(folder) if fresh else corpus
        batches = dv.ContextBatches(corpus, CONTEXT, size, normalizer=own, **options)
        return last(batches if fresh else kept.setdefault(batches.shuffle, batches).epoch(0))

    what, x = f"{size} × 7 × {dims}, {files} file{'s' * (files > 1)}", load()
    notes, kept = {}, {}
    time = partial(compare, agree=agree, per=-(-len(x) // size), rounds=5)
    if files == 1 and goals[0]:
        floor = min(timed(partial(bare_epoch, mapped(paths[0]), size)) for _ in range(5))
        notes["first epoch"] = f" (only transposing and copying: {spell(floor * size / len(x))})"
    if files == 1:
        for name, fresh in (("first epoch", True), ("later epochs", False)):
            time(
                f"{what}, in order, {name}{notes.get(name, '')}",
                partial(ours, corpus, fresh),
                "normalize, take",
                lambda: last(in_order(mapped(paths[0]), y, *stats, size)),
                goal=1 if fresh else goals[0],
            )
        kept.clear()  # each batcher has the memory to itself
        memory = dv.ContextBatches(
            dv.Corpus.from_arrays([x], [y]), CONTEXT, size, normalizer=normalizer
        )
        time(
            f"{what}, in order from memory, later epochs",
            partial(last, memory.epoch(0)),
            "normalize, take",
            lambda: last(in_order(x, y, *stats, size)),
            goal=goals[0] and 1,
        )
        del memory
    for name, fresh in (("first epoch", True), ("later epochs", False)):
        time(
            f"{what}, shuffled, {name}",
            partial(ours, corpus, fresh, shuffle=True),
            "load, " * fresh + "take, normalize",
            lambda fresh=fresh: last(shuffled(load() if fresh else x, y, *stats, size, frames)),
            goal=None if fresh else goals[1],
        )
    shutil.rmtree(folder)


def main(folder):
    heading("Context batches from column-major files, per batch of a whole epoch")
    shape(folder / "a", 1, 120_000, 768, 512, (2, 2.5))
    shape(folder / "a", 1, 300_000, 40, 4096, (None, None))
    shape(folder / "a", 500, 300, 257, 128, (None, None))
    shape(folder / "a", 20, 10_000, 13, 32, (None, 1))
