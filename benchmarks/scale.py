"""Waits and memory as the corpus grows, each in a new process with at most 256 open files."""

import json
import os
import resource
import shutil
import subprocess
import sys
from functools import partial

import numpy as np
from makers import noise

from benchmarks.harness import heading, row, spell, timed, write_audio, write_bins

TRIAL = """import json, subprocess, sys, time
from benchmarks.memory import PeakMemory
memory, times = PeakMemory(), []
def step(work):
    start = time.perf_counter()
    result = work()
    times.append(time.perf_counter() - start)
    return result
import dataviz as dv
step(lambda: dv.explore(sys.argv[1]).close())
dv.summarize(dv.Corpus.from_arrays([[[1.0]], [[2.0]]]))
corpus = step(lambda: dv.read_corpus(sys.argv[1]))
normalizer = step(lambda: dv.summarize(corpus)).normalizer()
batches = dv.ContextBatches(corpus, dv.Context.bdnn(19, 9), 512, normalizer=normalizer, shuffle=True)
# A virtual machine is slow to hand out memory that has lain idle, which only large corpora need.
subprocess.run([sys.executable, "-c", "b'x' * 6_000_000_000"])
for epoch in range(2):
    step(lambda: all(len(batch) for batch in batches.epoch(epoch)))
print(json.dumps([times, memory.peak]))"""


def trial(path, **environment):
    shutil.rmtree(os.environ["DATAVIZ_CACHE_DIR"], ignore_errors=True)
    limit = partial(resource.setrlimit, resource.RLIMIT_NOFILE, (256, 256))
    command = [sys.executable, "-c", TRIAL, path]
    return json.loads(
        subprocess.check_output(command, preexec_fn=limit, env=os.environ | environment)
    )


def measure(folder, what, write, *size, **environment):
    """Take each step's best of three."""
    path = write(folder / "data", *size)
    os.sync()
    times, peaks = zip(*(trial(path, **environment) for _ in range(3)), strict=True)
    shutil.rmtree(path)
    row(what, *map(spell, best := np.min(times, axis=0)), f"{max(peaks)} MB")
    return best


def growth(small, large):
    row("*growth to 10 h*", *(f"*{ratio:.1f}×*" for ratio in large / small), "")


def bare_epoch(frames):
    """Time nothing but a shuffle and the copies, to show how the machine itself scales."""
    table, order = noise(frames, 40), np.arange(frames, dtype=np.int32)

    def epoch():
        np.random.default_rng(0).shuffle(order)
        for at in range(0, frames, 512):
            table.take(order[at : at + 512, None] + [-19, -10, -1, 0, 1, 10, 19], 0, mode="clip")

    return min(timed(epoch) for _ in range(4))


def main(folder):
    columns = ("first picture", "read_corpus", "summarize", "first shuffled epoch", "next epoch")
    heading("Growing corpora", ("corpus", *columns, "peak memory"))
    cases = (
        ("{hours} h of 40 dims, {files} .bin files", write_bins, 60, 6000, 40),
        ("{hours} h of 257 dims, {files} .bin files", write_bins, 6, 60_000, 257),
        ("{hours} h of audio, {files:,} files", write_audio, 1000, 3.6),
    )
    for what, write, files, *size in cases:
        small, large = (
            measure(folder, what.format(hours=n, files=n * files), write, n * files, *size)
            for n in (1, 10)
        )
        growth(small, large)
        if "257" in what:  # ten hours do not fit the memory cache, so compare like with like too
            what = "1 h of 257 dims, made to use the disk cache as 10 h do"
            growth(measure(folder, what, write, files, *size, DATAVIZ_CACHE_MB="100"), large)
    bare = bare_epoch(3_600_000) / bare_epoch(360_000)
    row("*growth of a bare NumPy shuffle and `take`, 40 dims*", *[""] * 4, f"*{bare:.1f}×*", "")

    heading("Starting up", ("command", "time"))
    demo = "dataviz/demo/"
    commands = {
        "import numpy": ["-c", "import numpy"],
        "import dataviz": ["-c", "import dataviz"],
        "dataviz check (demo speech)": ["-m", "dataviz", "check", f"{demo}speech"],
        "dataviz stats (demo records)": ["-m", "dataviz", "stats", "--dir", f"{demo}network"],
        "dataviz features (demo speech, MRCG)": [
            "-m",
            "dataviz",
            "features",
            f"{demo}speech/train",
            folder / "out",
        ],
    }
    for what, arguments in commands.items():
        call = partial(
            subprocess.run, [sys.executable, *arguments], check=True, capture_output=True
        )
        times = [
            (timed(call), shutil.rmtree(folder / "out", ignore_errors=True))[0] for _ in range(3)
        ]
        row(f"`{what}`", spell(np.median(times)))
