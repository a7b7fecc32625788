"""Tracing rows in ten hours of sound that does not repeat itself."""

import numpy as np
import scipy.fft
import soundfile
from scipy.ndimage import uniform_filter1d

import dataviz as dv
from benchmarks.harness import compare, heading, report, speech, timed
from dataviz.loaders.matching import Index

FILES, SECONDS, ROWS, FRAMES = 120, 300, 64, 200


def babble(sound, rng):
    """Return pieces of a sound, each from a random place and at a random speed, under faint noise."""
    pieces, total = [], 0
    while total < SECONDS * 16000:
        steps = np.arange(rng.integers(2400, 8000)) * rng.uniform(0.75, 1.3)
        first = rng.integers(len(sound) - 11000)
        pieces.append(np.interp(steps, np.arange(11000), sound[first : first + 11000]))
        total += len(steps)
    return 0.8 * np.concatenate(pieces)[: SECONDS * 16000] + rng.normal(0, 1e-3, SECONDS * 16000)


def four_bands(mel):
    bands = mel.reshape(len(mel), 4, -1).mean(axis=2).T
    return np.tanh((bands - uniform_filter1d(bands, 9)) / 3)


def correlator(corpus):
    """Return the peer. The corpus's spectra are made beforehand, and both cores are used."""
    whole = np.hstack([four_bands(recording.features.data[:]) for recording in corpus])
    size = scipy.fft.next_fast_len(whole.shape[1] + FRAMES, real=True)
    spectra = scipy.fft.rfft(whole, size)
    energy = uniform_filter1d((whole**2).sum(axis=0), FRAMES, origin=-FRAMES // 2)
    scale = 1 / np.sqrt(energy + 1e-3)

    def find(row):
        products = scipy.fft.rfft(four_bands(row), size, workers=2).conj() * spectra
        frame = np.argmax(scipy.fft.irfft(products.sum(axis=0), size)[: len(scale)] * scale)
        return divmod(frame, corpus.frames[0])

    return find


def main(folder):
    rng, sound = np.random.default_rng(0), speech(60)
    for number in range(FILES):
        soundfile.write(folder / f"{number}.wav", babble(sound, rng), 16000)
    heading("Tracing in ten hours")
    corpus = dv.read_corpus(folder)
    times = [
        [timed(lambda work=work: work(dv.read_corpus(folder))) for work in (dv.summarize, Index)]
        for _ in range(3)
    ]
    report("The index", "summarize", *np.transpose(times), 0.5)

    def rows():
        for _ in range(ROWS):
            audio = corpus[int(rng.integers(FILES))].audio
            first = int(rng.integers(len(audio) - 32240))
            piece = dv.Audio(audio.read(first, first + 32240), 16000)
            yield dv.features.log_mel(piece, bands=80).values

    find, batch = correlator(corpus), np.stack(list(rows()))
    loader = dv.watch([{"mel": batch}], source=corpus)

    def agree(ours, theirs):
        numbers, frames = np.transpose(theirs)
        assert ours.recording.tolist() == [corpus.names[number] for number in numbers]
        np.testing.assert_allclose(ours.start, frames / 100, atol=0.02)

    compare(
        "A row of 2 s, under watch",
        lambda: list(loader) and loader.rows().tail(ROWS),
        "one FFT cross-correlation in four bands",
        lambda: [find(row) for row in batch],
        agree,
        20,
        rounds=3,
        per=ROWS,
    )
