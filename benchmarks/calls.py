"""The other public calls, and what each action of a widget costs in the kernel."""

import numpy as np
import soundfile
from makers import GRID, noise

import dataviz as dv
from benchmarks.harness import close, compare, heading, row, speech, spell, timed
from benchmarks.pictures import png


def readers(folder):
    heading("Readers")
    soundfile.write(flac := folder / "a.flac", speech(600), 16000)
    compare(
        "read_audio, 10 min of FLAC",
        lambda: dv.read_audio(flac).samples,
        "soundfile",
        lambda: soundfile.read(flac, dtype="float32")[0],
        close(0),
    )
    np.save(npy := folder / "a.npy", noise(360_000, 80))
    compare(
        "read_features, 115 MB of .npy",
        lambda: dv.read_features(npy).values,
        "np.load",
        lambda: np.load(npy),
        close(0),
    )
    (labels := folder / "a.txt").write_text(
        "".join(f"{i * 0.036:.3f}\t{i * 0.036 + 0.03:.3f}\tp{i % 40}\n" for i in range(100_000))
    )
    hour = dv.Features(noise(360_000, 40), GRID)
    return {
        "read and draw 100,000 labels": lambda _: png(
            lambda ax: dv.plot.spectrogram(hour, dv.read_labels(labels), ax=ax)
        )
    }


def main(folder):
    actions = readers(folder)
    many = dv.Corpus.from_arrays(noise(10_000, 50, 13), noise(10_000, 50) > 0, GRID)
    viewer, browser, normalization, tuner = (
        app() for app in (dv.FeatureViewer, dv.BatchBrowser, dv.NormalizationViewer, dv.WindowTuner)
    )
    text, blocks = (dv.BatchBrowser(dv.demo.path(name)) for name in ("reviews.txt", "ratings.csv"))
    chunks = dv.BatchBrowser(chunk=200, batch_size=8)
    listed = dv.FeatureViewer(many)
    listed.show_table = True
    for app in (browser, chunks, normalization, listed):
        app.wait()
    actions |= {
        "viewer: pan": lambda i: viewer.session.change(span=(i / 5, i / 5 + 3)),
        "viewer: next recording": lambda i: viewer.session.change(recording=i % 9),
        "viewer: sort a table of 10,000 by name": lambda _: listed._table._receive({"sort": 0}),
        "batches: next batch": lambda i: browser.session.change(index=i),
        "batches: trace a row": lambda i: browser.session.change(row=40 * i),
        "batches: next batch of chunks": lambda i: chunks.session.change(index=i % 4),
        "batches: length of a chunk": lambda i: chunks.session.change(chunk=100 + i),
        "batches: next text batch": lambda i: text.session.change(index=i),
        "batches: maximum length": lambda i: text.session.change(max_length=10 + i),
        "batches: next rating block": lambda i: blocks.session.change(index=i),
        "normalization: next dimension": lambda i: normalization.session.change(dim=i),
        "window: move w": lambda i: tuner.session.change(context=dv.Context.bdnn(10 + 9 * i, 9)),
        "window: move the window": lambda i: tuner._grid._change("window", 20 + i),
    }
    heading("Actions, from the change to the encoded picture", ("action", "time"))
    for what, action in actions.items():
        row(what, spell(np.median([timed(lambda i=i, action=action: action(i)) for i in range(7)])))
