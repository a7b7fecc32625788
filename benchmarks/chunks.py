"""Shuffled chunks of log-mel bands from FLAC files, beside PyTorch, Lhotse and np.stack."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import lhotse
import librosa
import numpy as np
import soundfile
import torch
from makers import noise

import dataviz as dv
from benchmarks.batches import last
from benchmarks.harness import close, compare, heading, speech, spell, timed

RATE, WINDOW, HOP, BANDS = 16000, 400, 160, 80
MEAN, STD = -40.0, 15.0
BANK = torch.from_numpy(librosa.filters.mel(sr=RATE, n_fft=WINDOW, n_mels=BANDS))


def log_mel(sounds):
    spectra = torch.stft(
        sounds, WINDOW, HOP, window=torch.hann_window(WINDOW), center=False, return_complex=True
    )
    decibels = 10 * (BANK @ spectra.abs().square()).clamp(min=1e-10).log10()
    return ((decibels - MEAN) / STD).transpose(1, 2).contiguous()


class Chunks(torch.utils.data.Dataset):
    """The samples under each chunk of frames."""

    def __init__(self, places, chunk):
        self.places, self.samples = places, (chunk - 1) * HOP + WINDOW

    def __len__(self):
        return len(self.places)

    def __getitem__(self, index):
        path, frame = self.places[index]
        return torch.from_numpy(soundfile.read(path, self.samples, frame * HOP, dtype="float32")[0])


class Cuts(torch.utils.data.Dataset):
    """Lhotse loads a batch of cuts. The features are the same as in the other peer."""

    def __getitem__(self, cuts):
        return log_mel(lhotse.dataset.AudioSamples()(cuts)[0])


def collate(sounds):
    return log_mel(torch.stack(sounds))


def loader(dataset, size, workers, **options):
    start = "fork" if workers else None  # any other start would cost the peer seconds an epoch
    return torch.utils.data.DataLoader(
        dataset, size, num_workers=workers, multiprocessing_context=start, **options
    )


def quickest(make):
    """Return an epoch of the loader at its best number of workers, and that number."""
    workers = min(range(3), key=lambda n: min(timed(lambda: last(make(n))) for _ in range(2)))
    return lambda: last(make(workers)), workers


def only_decoding(paths):
    with ThreadPoolExecutor(2) as pool:
        last(pool.map(partial(soundfile.read, dtype="float32"), paths))


def shape(folder, files, chunks, chunk, size, goals):
    folder.mkdir()
    samples = (chunks * chunk - 1) * HOP + WINDOW  # no tail, which the peers would have to pad
    sound, rng = speech(4 * samples / RATE), np.random.default_rng(0)
    paths = [folder / f"{number}.flac" for number in range(files)]
    for number, path in enumerate(paths):
        piece = sound[rng.integers(3 * samples) :][:samples]
        soundfile.write(path, 0.9 * piece + 1e-3 * noise(samples, seed=number), RATE)

    def batcher():
        corpus = dv.read_corpus(folder, features=partial(dv.features.log_mel, bands=BANDS))
        normalizer = dv.Normalizer(MEAN, STD)
        return dv.SequenceBatches(corpus, size, chunk=chunk, normalizer=normalizer, shuffle=True)

    # All sides take the chunks in one order, so that their batches can be compared.
    kept = batcher().epoch(0)
    order = [(name, frame) for batch in kept for name, frame, _ in batch.source.values]
    places = [(folder / f"{name}.flac", frame) for name, frame in order]
    recordings = {path: lhotse.Recording.from_file(path) for path in paths}
    seconds = ((chunk - 1) * HOP + WINDOW) / RATE
    cuts = [
        lhotse.MonoCut(str(k), frame * HOP / RATE, seconds, 0, recording=recordings[path])
        for k, (path, frame) in enumerate(places)
    ]
    cut_sets = [lhotse.CutSet(cuts[at : at + size]) for at in range(0, len(cuts), size)]
    arrays = {r.name: kept.normalizer(r.features.values) for r in kept.corpus}

    def stacked():
        for at in range(0, len(order), size):
            yield np.stack([arrays[name][t : t + chunk] for name, t in order[at : at + size]])

    dataset, workers = quickest(
        lambda n: loader(Chunks(places, chunk), size, n, collate_fn=collate)
    )
    on_the_fly, its_workers = quickest(lambda n: loader(Cuts(), None, n, sampler=cut_sets))
    floor = min(timed(partial(only_decoding, paths)) for _ in range(3))
    what = f"{size} × {chunk} × {BANDS}, {files:,} files of {samples / RATE:.0f} s"
    first = (
        f"{what}, first epoch (only decoding: {spell(floor)})",
        lambda: last(batcher())["inputs"],
    )
    later = f"{what}, later epochs", lambda: last(kept)["inputs"]
    compare(*first, f"PyTorch Dataset, {workers} workers", dataset, close(2e-3), goals[0], 5)
    compare(*first, f"Lhotse, {its_workers} workers", on_the_fly, close(2e-3), goals[1], 3)
    compare(*later, f"PyTorch Dataset, {workers} workers", dataset, close(2e-3), goals[2], 3)
    compare(*later, "np.stack", lambda: last(stacked()), close(0), goals[3], 21)


def main(folder):
    heading("Shuffled chunks of log-mel bands from FLAC, a whole epoch")
    shape(folder / "a", 120, 15, 200, 32, (2, 4, 50, 1))
    shape(folder / "b", 600, 6, 50, 128, (None,) * 4)
