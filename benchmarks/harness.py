"""Timing two sides in turns, and making the data that several groups use."""

import time

import numpy as np
import soundfile
from makers import noise

import dataviz as dv

RATIOS = ("work", "peer", "peer's time", "ours", "ratio (range)", "goal")


def heading(title, columns=RATIOS):
    print(f"\n### {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def spell(seconds):
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{1e3 * seconds:.3g} ms"


def settle():
    """Wait for BLAS's threads, which spin after a call and would take a core from the next."""
    for _ in range(100):
        others, until = time.process_time() - time.thread_time(), time.perf_counter() + 0.005
        while time.perf_counter() < until:  # a sleeping core would wake up slow
            pass
        if time.process_time() - time.thread_time() - others < 0.001:
            return


def timed(function):
    settle()
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def report(work, peer, theirs, ours, goal=None):
    ratios = np.divide(theirs, ours)
    ratio = np.median(ratios)
    low, high = np.percentile(ratios, [10, 90])
    verdict = "" if goal is None else f"{goal}×" + ("" if ratio >= goal else " **missed**")
    spread = f"{ratio:.3g}× ({low:.3g}–{high:.3g})"
    row(work, peer, spell(np.median(theirs)), spell(np.median(ours)), spread, verdict)


def compare(work, ours, peer, theirs, agree, goal=None, rounds=7, per=1):
    """Check that both sides agree, which also warms them up, then time them in turns."""
    agree(ours(), theirs())
    times = np.array([[timed(theirs), timed(ours)] for _ in range(rounds)]) / per
    report(work, peer, *times.T, goal)


def close(tolerance):
    return lambda a, b: np.testing.assert_allclose(a, b, rtol=tolerance, atol=tolerance)


def speech(seconds):
    """Return the demo's sound, repeated to a length."""
    corpus = dv.read_corpus(dv.demo.path("speech/train"))
    return np.resize(np.concatenate([r.audio.samples for r in corpus]), int(seconds * 16000))


def write_audio(folder, files, seconds):
    folder.mkdir(parents=True)
    piece = speech(min(seconds, 600))
    labels = "".join(f"{t + 0.2}\t{t + 0.8}\tspeech\n" for t in range(0, int(seconds), 2))
    for number in range(files):
        with soundfile.SoundFile(folder / f"r{number}.wav", "w", 16000, 1) as file:
            for _ in range(max(int(seconds / 600), 1)):
                file.write(piece)
        (folder / f"r{number}.txt").write_text(labels)
    return folder


def write_bins(folder, files, frames, dims):
    (folder / "Labels").mkdir(parents=True)
    pool = noise(frames + 4096)
    for number in range(files):
        with (folder / f"x_mrcg_{number:05}.bin").open("wb") as file:
            for dim in range(dims):
                (pool[(7 * number + 5 * dim) % 4096 :][:frames] + dim % 9).tofile(file)
        (folder / f"x_mrcg_spec_{number:05}.txt").write_text(f"{frames},{dims},float32")
        (np.arange(frames) // 150 % 2).astype("<f4").tofile(
            folder / f"Labels/x_label_{number:05}.bin"
        )
    return folder
