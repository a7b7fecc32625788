"""Feature functions beside librosa and SciPy, and the sweep beside scikit-learn."""

import librosa
import numpy as np
import references
from makers import noise

import dataviz as dv
from benchmarks.harness import close, compare, heading, report, speech, timed
from dataviz.analysis import folds


def log_mel(seconds, rate, bands, goal=None, grid=None):
    audio = dv.Audio(speech(seconds * rate / 16000), rate)
    grid = grid or dv.FrameGrid.from_seconds(rate)
    settings = {
        "sr": rate,
        "n_fft": grid.window,
        "hop_length": grid.hop,
        "n_mels": bands,
        "center": False,
    }

    def theirs():
        return librosa.power_to_db(
            librosa.feature.melspectrogram(y=audio.samples, **settings), top_db=None
        ).T

    what = f"Log-mel, {seconds} s at {rate} Hz, {bands} bands, window {grid.window}, hop {grid.hop}"
    compare(
        what,
        lambda: dv.features.log_mel(audio, grid, bands).values,
        "librosa",
        theirs,
        close(2e-3),
        goal,
    )


def mrcg(seconds, goal=None):
    samples = speech(seconds)
    ours = lambda: dv.features.mrcg(dv.Audio(samples, 16000)).values  # noqa: E731
    compare(
        f"MRCG, {seconds} s",
        ours,
        "SciPy oaconvolve",
        lambda: references.mrcg(samples),
        close(5e-3),
        goal,
    )


def sweep(recordings, frames, goal=None):
    labels = np.repeat(noise(recordings, frames // 50) > 0, 50, axis=1)
    corpus = dv.Corpus.from_arrays(
        noise(recordings, frames, 40) + np.float32(0.1) * labels[..., None], labels
    )
    contexts = [dv.Context.bdnn(1 + k * u, u) for u in (1, 2, 3, 5, 9, 12) for k in (1, 2, 3, 4, 5)]
    dealt, found = [unit.fold for unit in folds.deal_units(corpus, 61, 0)[0]], []
    theirs = timed(
        lambda: found.append([references.probe_auc(corpus, c.offsets, dealt) for c in contexts])
    )
    ours = [timed(lambda: found.append(dv.sweep_context(corpus, contexts).auc)) for _ in range(3)]
    close(1e-3)(found[0], found[1])
    what = f"30 contexts, 5 folds, {recordings * frames // 6000} min of 40 bands"
    report(what, "stacking, scikit-learn Ridge", [theirs] * 3, ours, goal)


def main(folder):
    heading("Features and the sweep")
    log_mel(600, 16000, 80, goal=3)
    log_mel(400, 16000, 80, goal=3, grid=dv.FrameGrid(16000, 512, 128))
    log_mel(3, 16000, 40, goal=3)
    log_mel(120, 44100, 128)
    mrcg(22, goal=10)
    mrcg(3)
    sweep(8, 3000)
    sweep(60, 6000, goal=10)
