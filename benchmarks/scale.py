"""Waits and memory as the corpus grows, each in a new process with at most 256 open files."""

import json
import os
import resource
import shutil
import subprocess
import sys
from functools import partial

import numpy as np

from benchmarks.harness import heading, row, spell, timed, write_audio, write_bins

# Pages that map the disk cache are the system's to reclaim, so only anonymous memory counts.
TRIAL = """import json, sys, threading, time
peak, times = [0], []
def watch():
    while True:
        peak[0] = max(peak[0], int(open("/proc/self/status").read().split("RssAnon:")[1].split()[0]))
        time.sleep(0.05)
threading.Thread(target=watch, daemon=True).start()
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
for epoch in range(2):
    step(lambda: all(len(batch) for batch in batches.epoch(epoch)))
print(json.dumps([times, peak[0] // 1000]))"""


def main(folder):
    columns = ("first picture", "read_corpus", "summarize", "first shuffled epoch", "next epoch")
    heading("Growing corpora", ("corpus", *columns, "peak memory"))
    cases = {
        "1 h of 40 dims, 60 .bin files": (write_bins, 60, 6000, 40),
        "10 h of 40 dims, 600 .bin files": (write_bins, 600, 6000, 40),
        "1 h of 257 dims, 6 .bin files": (write_bins, 6, 60_000, 257),
        "10 h of 257 dims, 60 .bin files (disk cache)": (write_bins, 60, 60_000, 257),
        "1,000 audio files of 3.6 s": (write_audio, 1000, 3.6),
        "10,000 audio files of 3.6 s": (write_audio, 10_000, 3.6),
    }
    limit = partial(resource.setrlimit, resource.RLIMIT_NOFILE, (256, 256))
    for what, (write, *size) in cases.items():
        path = write(folder / "data", *size)
        os.sync()
        times, peak = json.loads(
            subprocess.check_output([sys.executable, "-c", TRIAL, path], preexec_fn=limit)
        )
        row(what, *map(spell, times), f"{peak} MB")
        shutil.rmtree(path)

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
