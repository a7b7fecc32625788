import librosa
import numpy as np
import pytest
import references
from makers import GRID, noise, wav

import dataviz as dv
from dataviz import cli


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
    assert mel.notes[0].message.startswith(f"{len(empty)} empty mel bands ({empty[0]}, {empty[1]}")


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


def test_mfcc_and_deltas_equal_librosas(demo):
    audio = demo[1].audio
    mel = librosa.feature.melspectrogram(
        y=audio.samples, sr=16000, n_fft=400, hop_length=160, n_mels=40, center=False
    )
    parts = [librosa.feature.mfcc(S=librosa.power_to_db(mel, top_db=None), n_mfcc=13)]
    for _ in range(2):
        parts.append(librosa.feature.delta(parts[-1], width=5, mode="nearest"))
    np.testing.assert_allclose(
        dv.features.deltas(dv.features.mfcc(audio)).values, np.vstack(parts).T, atol=2e-3
    )


def test_lazy_deltas_have_no_seams(tmp_path):
    wav(tmp_path / "a.wav", 3)
    lazy = dv.read_corpus(
        tmp_path, features=lambda audio: dv.features.deltas(dv.features.mfcc(audio))
    )[0].features
    np.testing.assert_allclose(lazy.data[100:103], lazy.values[100:103], atol=1e-4)


def test_mrcg_equals_convolution_and_ignores_the_level():
    samples = noise(16000 * 25) * np.linspace(0.01, 1, 16000 * 25, dtype=np.float32)
    ours = dv.features.mrcg(dv.Audio(samples / 1000, 16000))
    np.testing.assert_allclose(ours.values, references.mrcg(samples), atol=2e-3)
    with pytest.raises(dv.DataError, match="rate=16000"):
        dv.features.mrcg(dv.Audio(samples, 8000))


def test_real_mrcg(real):
    audio = dv.read_audio(real / "audio/sense_and_sensibility_01_austen_64kb-0880.wav")
    np.testing.assert_allclose(
        dv.features.mrcg(audio).values, np.load(real / "mrcg/austen-0880.npy"), atol=1e-3, rtol=0
    )


def test_a_written_corpus_reads_back_equal_and_with_plain_numpy(tmp_path, demo):
    corpus = demo[:3].with_features(dv.features.mrcg)
    dv.write_corpus(tmp_path / "out", corpus)
    back = dv.read_corpus(tmp_path / "out")
    assert (back.names, back.classes) == (corpus.names, corpus.classes)
    for ours, theirs in zip(corpus, back, strict=True):
        plain = np.fromfile(tmp_path / f"out/{ours.name}.bin", "<f4").reshape(-1, 768, order="F")
        np.testing.assert_array_equal(plain, ours.features.values)
        np.testing.assert_array_equal(theirs.features.values, plain)
        np.testing.assert_array_equal(theirs.frame_labels, ours.frame_labels)
        assert theirs.features.grid == ours.features.grid
    np.testing.assert_allclose(
        back.normalizer.std, np.concatenate([r.features.values for r in corpus]).std(0, float)
    )


def test_long_recordings_are_written_in_pieces(tmp_path):
    corpus = dv.Corpus.from_arrays(
        {"a/x": noise(6000, 700), "b/x": noise(3, 700)}, [np.arange(6000) % 3, [0, 1, 0]]
    )
    dv.write_corpus(tmp_path, corpus)
    np.testing.assert_array_equal(dv.read_corpus(tmp_path)["a/x"].features.values, noise(6000, 700))
    with pytest.raises(dv.DataError, match="cannot be named"):
        dv.write_corpus(tmp_path / "bad", dv.Corpus.from_arrays({"../x": noise(3, 2)}))


def test_the_features_command_never_overwrites(tmp_path, capsys):
    arguments = [
        "features",
        str(wav(tmp_path / "a.wav")),
        str(tmp_path / "out"),
        "--features",
        "mfcc",
    ]
    assert cli.main(arguments) == 0 and dv.read_corpus(tmp_path / "out").dims == 13
    assert cli.main(arguments) == 2 and "not empty" in capsys.readouterr().err
