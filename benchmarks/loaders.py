"""What watching and checking somebody's DataLoader cost, beside the bare loader."""

import collections
import tracemalloc

import librosa
import numpy as np
import soundfile
import torch
from makers import noise

import dataviz as dv
from benchmarks.harness import heading, row, speech, spell, timed

FILES, SECONDS, CHUNK = 120, 30, 32_000


class Chunks(torch.utils.data.Dataset):
    def __init__(self, folder):
        self.paths = sorted(folder.glob("*.flac"))
        self.each = SECONDS * 16000 // CHUNK

    def __len__(self):
        return len(self.paths) * self.each

    def __getitem__(self, index):
        file, chunk = divmod(index, self.each)
        samples, _ = soundfile.read(self.paths[file], CHUNK, chunk * CHUNK, dtype="float32")
        return torch.from_numpy(samples)


BANK = torch.from_numpy(librosa.filters.mel(sr=16000, n_fft=400, n_mels=80))


def log_mel(sounds):
    spectra = torch.stft(
        torch.stack(sounds), 400, 160, window=torch.hann_window(400), return_complex=True
    )
    mel = (BANK @ spectra.abs().square()).clamp(min=1e-10).log().transpose(1, 2).contiguous()
    level = mel.mean(dim=2)
    return mel, (level > level.median()).long()


def drain(loader, epochs=1):
    for _ in range(epochs):
        collections.deque(loader, 0)


def cost(what, bare, ours, goal):
    bare(), ours()
    times = np.array([[timed(bare), timed(ours)] for _ in range(7)])
    ratios = times[:, 1] / times[:, 0]
    ratio, (low, high) = np.median(ratios), np.percentile(ratios, [10, 90])
    verdict = "" if goal is None else f"{goal}×" + ("" if ratio <= goal else " **missed**")
    row(
        what, *map(spell, np.median(times, axis=0)), f"{ratio:.2f}× ({low:.2f}–{high:.2f})", verdict
    )


def main(folder):
    sound, rng = speech(SECONDS * 4), np.random.default_rng(0)
    for number in range(FILES):
        piece = np.roll(sound, rng.integers(len(sound)))[: SECONDS * 16000]
        soundfile.write(
            folder / f"{number}.flac", 0.9 * piece + 1e-3 * noise(len(piece), seed=number), 16000
        )

    def loader(workers, collate=log_mel):
        context = "fork" if workers else None  # other workers would import PyTorch for every epoch
        return torch.utils.data.DataLoader(
            Chunks(folder),
            32,
            True,
            num_workers=workers,
            collate_fn=collate,
            multiprocessing_context=context,
        )

    best = min(
        range(3), key=lambda workers: min(timed(lambda: drain(loader(workers))) for _ in range(3))
    )
    mel, raw = loader(best), loader(best, torch.stack)
    heading(
        f"An hour of FLAC in 2 s chunks, with {best} workers",
        ("work", "bare", "ours", "cost (range)", "at most"),
    )
    cost("An epoch of 80 bands under watch", lambda: drain(mel), lambda: drain(dv.watch(mel)), 1.1)
    cost("check of two epochs", lambda: drain(mel, 2), lambda: dv.check(mel), 1.5)
    cost(
        "An epoch of raw samples under watch",
        lambda: drain(raw),
        lambda: drain(dv.watch(raw)),
        None,
    )
    cost("check of two epochs of raw samples", lambda: drain(raw, 2), lambda: dv.check(raw), None)

    heading(
        "Rows of 20 steps × 40 dims under watch, then check", ("rows", "time", "record", "peak")
    )
    base = noise(250, 20, 40)
    for count in (100_000, 1_000_000, 4_000_000):
        tracemalloc.start()
        watched = dv.watch((base + k * 1e-4 for k in range(count // 250)), layout="time_first")
        seconds = timed(lambda watched=watched: drain(watched))
        held = tracemalloc.get_traced_memory()[0]
        seconds += timed(lambda watched=watched: dv.check(watched))
        row(
            f"{count:,}",
            spell(seconds),
            *(f"{x / 1e6:.0f} MB" for x in (held, tracemalloc.get_traced_memory()[1])),
        )
        tracemalloc.stop()
