import librosa
import numpy as np
import pytest
from makers import GRID, noise, wav

import dataviz as dv


@pytest.mark.parametrize("shape", ["hann", "hamming", "blackman", "boxcar"])
@pytest.mark.parametrize("centred", [False, True])
def test_spectra_equal_librosas(demo, shape, centred):
    audio, grid = demo[0].audio, dv.FrameGrid.from_seconds(16000, centred=centred)
    power = (
        np.abs(librosa.stft(audio.samples, n_fft=400, hop_length=160, window=shape, center=centred))
        ** 2
    )
    mel = librosa.feature.melspectrogram(S=power, sr=16000, n_mels=64)
    ours = dv.features.spectrogram(audio, grid, shape=shape).values
    np.testing.assert_allclose(ours, librosa.power_to_db(power, top_db=None).T, atol=0.1)
    ours = dv.features.log_mel(audio, grid, 64, shape=shape).values
    np.testing.assert_allclose(ours, librosa.power_to_db(mel, top_db=None).T, atol=2e-3)


def test_empty_bands_are_finite_and_named():
    mel = dv.features.log_mel(dv.Audio(noise(4000), 16000), GRID, 256)
    empty = np.flatnonzero((mel.values < -99.99).all(axis=0))
    assert np.isfinite(mel.values).all()
    assert mel.notes[0].startswith(f"{len(empty)} empty mel bands ({empty[0]}, {empty[1]}")


@pytest.mark.parametrize("kind", list(dv.features.KINDS))
def test_a_part_computed_from_a_file_equals_that_part_of_the_whole(tmp_path, kind):
    path = wav(tmp_path / "a.wav", 45)
    whole = dv.features.KINDS[kind](dv.read_audio(path)).values
    lazy = dv.read_corpus(path, features=kind)[0].features
    for start, stop in [(0, 3), (2040, 2060), (len(whole) - 5, len(whole))]:
        np.testing.assert_allclose(lazy.data[start:stop], whole[start:stop], atol=1e-3)


@pytest.mark.parametrize("kind", list(dv.features.KINDS))
def test_short_and_silent_audio(kind):
    extract = dv.features.KINDS[kind]
    assert len(extract(dv.Audio(noise(100), 16000)).values) == 0
    assert np.isfinite(extract(dv.Audio(np.zeros(2000), 16000)).values).all()
