import io
import struct
import zipfile

import h5py
import numpy as np
import pytest
import scipy.io
import scipy.signal
import soundfile
from makers import GRID, htk, kaldi, noise, wav, write

import dataviz as dv

X = noise(30, 4)


def mat73(path, values):
    with h5py.File(path, "w", userblock_size=512) as file:
        file.create_dataset("x", data=values.T).attrs["MATLAB_class"] = np.bytes_("single")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


WRITERS = {
    "a.npy": np.save,
    "f.npy": lambda path, x: np.save(path, np.asfortranarray(x).astype(">f8")),
    "a.npz": lambda path, x: np.savez_compressed(path, x=x, rate=16000),
    "v4.mat": lambda path, x: scipy.io.savemat(path, {"x": x}, format="4"),
    "v5.mat": lambda path, x: scipy.io.savemat(path, {"x": x, "note": "text"}, do_compression=True),
    "v73.mat": mat73,
}


@pytest.mark.parametrize("name", list(WRITERS))
def test_the_labels_settle_the_orientation(tmp_path, name):
    WRITERS[name](tmp_path / name, X)
    np.testing.assert_array_equal(dv.read_features(tmp_path / name).values, X)
    WRITERS[name](tmp_path / name, X.T)
    np.save(tmp_path / f"{name.split('.')[0]}_labels.npy", np.zeros(30))
    corpus = dv.read_corpus(tmp_path)
    np.testing.assert_array_equal(corpus[0].features.data[5:9], X[5:9])
    assert "transposed" in repr(corpus)


def test_a_file_with_several_arrays_needs_a_key(tmp_path):
    np.savez(tmp_path / "a.npz", one=X, two=2 * X)
    with pytest.raises(dv.DataError, match="key='one'"):
        dv.read_features(tmp_path / "a.npz")
    np.testing.assert_array_equal(dv.read_corpus(tmp_path, key="two")[0].features.values, 2 * X)
    assert dv.read_corpus(tmp_path / "a.npz").names == ("one", "two")


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("name", ["a.mfc", "a", "a.bin"])
def test_htk(tmp_path, name, compressed):
    path = write(tmp_path / name, htk(X, compressed))
    write(tmp_path / "a.lab", "0 1000000 sil\n1000000 3000000 ah")
    np.testing.assert_allclose(dv.read_features(path).values, X, atol=1e-3 * compressed)
    assert dv.read_corpus(tmp_path)[0].frame_labels.tolist() == [2] * 10 + [1] * 20


@pytest.mark.parametrize("form", ["FM", "DM", "text", "CM2", "CM3"])
def test_kaldi_archives_scripts_and_alignments(tmp_path, form):
    first = b"u1 " + kaldi(X[:7], form)
    write(tmp_path / "raw.ark", first + b"u2 " + kaldi(X, form))
    write(tmp_path / "feats.scp", f"u2 raw.ark:{len(first) + 3}\nu1 {tmp_path}/raw.ark:3[2:4]\n")
    write(tmp_path / "ali.ark", b"u1 5 5 7\nu2 " + kaldi(np.arange(30), "ints"))
    corpus = dv.read_corpus(tmp_path)
    tolerance = {"CM2": 1e-3, "CM3": 0.03}.get(form, 1e-6)
    np.testing.assert_allclose(
        dv.read_features(tmp_path / "raw.ark", key="u2").values, X, atol=tolerance
    )
    np.testing.assert_allclose(corpus["u1"].features.values, X[2:5], atol=tolerance)
    assert [r.frame_labels.tolist() for r in corpus] == [[5, 5, 7], list(range(30))]


def test_a_pipeline_in_a_script_is_never_run(tmp_path):
    with pytest.raises(dv.DataError, match=r"line 1.*pipeline"):
        dv.read_features(write(tmp_path / "a.scp", f"u1 touch {tmp_path}/ran |"))
    assert not (tmp_path / "ran").exists()


def test_cmvn_statistics(tmp_path):
    stats = np.array([[*X.sum(axis=0), 30], [*np.square(X).sum(axis=0), 0]])
    normalizer = dv.read_normalizer(write(tmp_path / "cmvn.ark", kaldi(stats, "DM")))
    np.testing.assert_allclose(
        [normalizer.mean, normalizer.std], [X.mean(axis=0), X.std(axis=0)], atol=1e-6
    )


def test_stored_features_take_their_time_base_from_the_audio_or_ask(tmp_path):
    wav(tmp_path / "a.wav")
    np.save(tmp_path / "a.npy", noise(13, 101))
    assert dv.read_corpus(tmp_path)[0].features.grid == dv.FrameGrid(16000, 400, 160, -200)
    np.save(tmp_path / "a.npy", noise(50, 13))
    with pytest.raises(dv.DataError, match="grid="):
        dv.read_corpus(tmp_path)
    assert dv.read_corpus(tmp_path, features="mfcc")[0].features.grid == GRID


def npy_claiming(shape):
    np.lib.format.write_array_header_1_0(
        file := io.BytesIO(), {"descr": "<f4", "fortran_order": False, "shape": shape}
    )
    return file.getvalue()


def test_what_a_header_claims_is_checked_before_anything_is_allocated(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        archive.writestr("x.npy", npy_claiming((10**6, 10**6)))
    write(tmp_path / "a.npy", npy_claiming((10**6, 10**6)))
    write(tmp_path / "b.npy", npy_claiming((0, 10**12)))
    write(tmp_path / "a.ark", b"u \0BFM " + struct.pack("<bibi", 4, 2**31 - 1, 4, 2**31 - 1))
    write(tmp_path / "a.htk", struct.pack(">iihh", 2**31 - 1, 100000, 400, 6))
    for path in tmp_path.iterdir():
        with pytest.raises(dv.DataError, match=path.name):
            dv.read_features(path)


FORMATS = [
    ("flac", None),
    ("ogg", None),
    ("ogg", "OPUS"),
    ("mp3", None),
    ("aiff", None),
    ("wav", "GSM610"),
    ("wav", "ULAW"),
]


@pytest.mark.parametrize(("suffix", "subtype"), FORMATS)
def test_any_part_of_any_audio_equals_that_part_of_the_whole(tmp_path, demo, suffix, subtype):
    soundfile.write(path := tmp_path / f"a.{suffix}", demo[0].audio.samples, 16000, subtype)
    whole, lazy = dv.read_audio(path).samples, dv.read_corpus(path)[0].audio
    assert abs(len(whole) - len(demo[0].audio)) < 700
    for start in (5, 30_001, 77_777, len(whole) - 900):
        np.testing.assert_allclose(
            lazy.read(start, start + 900), whole[start : start + 900], atol=1e-4
        )


def test_a_wav_file_cut_short_is_refused(tmp_path):
    path = wav(tmp_path / "a.wav")
    with pytest.raises(dv.DataError, match="cut short"):
        dv.read_audio(write(path, path.read_bytes()[:5000]))


@pytest.mark.parametrize("rate", [8000, 44100, 48000])
def test_mixed_rates_are_named_and_resampled_only_on_request(tmp_path, rate):
    wav(tmp_path / "a.wav"), wav(tmp_path / "b.wav"), wav(tmp_path / "odd.wav", rate=rate)
    with pytest.warns(dv.DataWarning, match=rf"1 recording at {rate} Hz \(odd\)"):
        original = dv.read_corpus(tmp_path)["odd"].audio
    audio = dv.read_corpus(tmp_path, rate=16000)["odd"].audio
    expected = scipy.signal.resample_poly(original.samples, 16000, rate)
    np.testing.assert_allclose(audio.samples, expected, atol=1e-6)
    np.testing.assert_allclose(audio.read(7001, 7100), expected[7001:7100], atol=1e-6)


def test_real_audio(real, answers):
    for name, answer in answers.items():
        if name.endswith((".wav", ".flac", ".sph", ".mp3", ".opus", ".ogg")):
            samples = np.array(
                [dv.read_audio(real / name, channel=c).samples for c in range(answer["channels"])],
                float,
            )
            assert (dv.read_audio(real / name).rate, samples.shape[1]) == (
                answer["rate"],
                answer["frames"],
            )
            found = np.sqrt(np.mean(samples**2)), np.abs(samples).max()
            assert found == pytest.approx((answer["rms"], answer["peak"]), abs=2e-6)


def test_real_features(real, answers):
    for name, answer in answers.items():
        if not name.startswith("features") or "rms" in answer:
            continue
        if "goforward" in name:
            with pytest.raises(dv.DataError, match="Sphinx"):
                dv.read_features(real / name)
            continue
        entries = (
            {None: answer}
            if "shape" in answer
            else answer["first"] | answer["last"]
            if "first" in answer
            else answer
        )
        for key, expected in entries.items():
            values = dv.read_features(real / name, key=key).values
            assert np.squeeze(values).shape == tuple(n for n in expected["shape"] if n > 1)
            assert values.mean(dtype=float) == pytest.approx(expected["mean"], rel=1e-5)
            assert values.ravel()[:3] == pytest.approx(expected["head"], rel=1e-5, abs=1e-5)
        if "std0" in answer:
            normalizer = dv.read_normalizer(real / name)
            assert (normalizer.mean[0], normalizer.std[0]) == pytest.approx(
                (answer["mean0"], answer["std0"])
            )


def test_every_real_speech_file_and_folder_opens_or_says_why_not(real, answers):
    folders = ["audio", "features", "labels", "textgrids", "mrcg"]
    for name in [*folders, *(name for name in answers if name.startswith(tuple(folders)))]:
        if "goforward" in name:
            with pytest.raises(dv.DataError, match="Sphinx"):
                dv.explore(real / name)
            continue
        app = dv.explore(real / name)
        assert app.session.NOUN == "corpus" and not app.page._error.value, name
        app.close()


def test_a_key_that_scripts_and_archives_repeat_is_one_recording(tmp_path):
    write(tmp_path / "raw.1.ark", b"u1 " + kaldi(X, "FM"))
    for script in ("raw.1.scp", "split2/1/all.scp"):
        write(tmp_path / script, "u1 raw.1.ark:3")
    write(tmp_path / "cmvn.ark", b"".join(key + kaldi(X[:2], "DM") for key in (b"s1 ", b"s2 ")))
    assert dv.read_corpus(tmp_path).names == ("u1",)


@pytest.mark.parametrize("form", ["NIST", "AIFF", "AU", "W64", "OGG"])
def test_other_audio_cut_short_is_refused(tmp_path, form):
    soundfile.write(path := tmp_path / "a.wav", 0.1 * noise(64000), 16000, format=form)
    assert len(dv.read_audio(path)) == 64000
    with pytest.raises(dv.DataError, match="cut short"):
        dv.read_audio(write(path, path.read_bytes()[: path.stat().st_size // 2]))
