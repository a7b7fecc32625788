"""How many rows of real speech are traced. It needs the meetings under DATAVIZ_REAL_DATA."""

import os
from pathlib import Path

import numpy as np
import test_tracing as cases

from benchmarks.harness import heading, row

ROWS = 96  # for each hop
KINDS = cases.KINDS | {"13 MFCCs": lambda sound, hop: cases.KINDS["mfcc"](sound, hop)[:, :13]}


def main(_):
    if "DATAVIZ_REAL_DATA" not in os.environ:
        return
    corpus = cases.read(Path(os.environ["DATAVIZ_REAL_DATA"], "meetings"))
    source, others, rng = corpus[:5], corpus[5:], np.random.default_rng(7)
    conditions = {
        "clean": lambda make, sound, hop: make(sound, hop),
        "masks": lambda make, sound, hop: cases.masked(make(sound, hop), rng),
        "noise at 10 dB": lambda make, sound, hop: make(cases.noisy(sound, rng), hop),
    }
    heading("Rows of 2 s placed within two frames", ("rows", *conditions, "placed wrongly"))
    for kind, make in KINDS.items():
        cells, wrong, total = [], 0, 0
        for condition in conditions.values():
            shares = []
            for hop in cases.HOPS:
                places = cases.crops(source, ROWS, rng) + cases.crops(others, ROWS // 3, rng)
                rows = [condition(make, cases.cut(place), hop) for place in places]
                loader = cases.watched(cases.batched(rows, size=16), source)
                share, misplaced = cases.score(loader, places, 2 * hop / cases.RATE)
                shares.append(share * len(places) / ROWS)
                wrong, total = wrong + misplaced, total + len(places)
            cells.append(f"{100 * np.mean(shares):.1f}%")
        row(kind, *cells, f"{wrong} of {total:,}")
