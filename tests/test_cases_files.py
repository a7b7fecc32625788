"""Odd audio and array files are read in full or refused, and no write destroys anything."""

import configparser
import io
import os
import struct
import subprocess
import sys
import zipfile

import h5py
import numpy as np
import pytest
import scipy.io
import soundfile
from makers import kaldi, noise, write

import dataviz as dv
from dataviz.io import audio
from dataviz.io.files import File
from dataviz.io.matrices.kaldi import is_kaldi
from dataviz.io.writing import atomic

SOUND = 0.1 * noise(48000)
X = noise(50, 8)
NORMALIZER = dv.Normalizer([1, 2], [3, 4], "x")
PAIR = {"x_mean": np.zeros(2), "x_std": np.ones(2)}

pytestmark = pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")


def encoded(samples, form, subtype=None, rate=16000, **options):
    soundfile.write(file := io.BytesIO(), samples, rate, subtype, format=form, **options)
    return file.getvalue()


def decoded(data):
    return soundfile.read(io.BytesIO(data), dtype="float32")[0]


def assert_reads_as(path, expected):
    np.testing.assert_allclose(dv.read_audio(path).samples, expected, atol=1e-6)
    audio = dv.read_corpus(path)[0].audio
    for start in np.linspace(0, len(expected) - 900, 25, dtype=int).tolist():
        part = audio.read(start, start + 900)
        np.testing.assert_allclose(part, expected[start : start + 900], atol=1e-6)


# Audio


def without_xing(data):
    return data[data.index(data[:2], 100) :]


@pytest.mark.parametrize("junk", [b"", bytes(50)])
def test_a_vbr_mp3_that_would_be_read_in_part_is_refused(tmp_path, junk):
    data = without_xing(encoded(np.r_[SOUND, np.zeros(96000)], "MP3", bitrate_mode="VARIABLE"))
    with pytest.raises(dv.DataError, match=r"a\.mp3.*ffmpeg"):
        dv.read_audio(write(tmp_path / "a.mp3", junk + data))


@pytest.mark.parametrize("junk", [b"", bytes(50)])
def test_an_mp3_whose_length_is_overestimated_is_read(tmp_path, junk):
    data = without_xing(encoded(np.r_[np.zeros(16000), SOUND], "MP3", bitrate_mode="VARIABLE"))
    assert 64000 <= len(dv.read_audio(write(tmp_path / "a.mp3", junk + data))) < 67000


@pytest.mark.parametrize(
    ("form", "subtype", "between"),
    [
        ("MP3", None, b""),
        ("MP3", None, b"TAG".ljust(128)),
        ("OGG", "VORBIS", b""),
        ("OGG", "OPUS", b""),
    ],
)
@pytest.mark.parametrize("same", [False, True])
def test_joined_streams_are_refused(tmp_path, form, subtype, between, same):
    first = encoded(SOUND, form, subtype)
    second = first if same else encoded(SOUND[:8000], form, subtype)
    with pytest.raises(dv.DataError, match="ffmpeg"):
        dv.read_audio(write(tmp_path / f"a.{form}", first + between + second))


def test_tags_after_an_mp3_are_not_more_sound(tmp_path):
    data = encoded(SOUND, "MP3")
    tags = b"APETAGEX" + np.random.default_rng(0).bytes(300_000) + b"TAG".ljust(128)
    samples = dv.read_audio(write(tmp_path / "a.mp3", data + tags)).samples
    np.testing.assert_allclose(samples, decoded(data), atol=1e-6)


@pytest.mark.parametrize("far", [50_000, 10**9])
def test_parts_of_a_healthy_mp3_are_read_in_silence(tmp_path, demo, capfd, monkeypatch, far):
    monkeypatch.setattr(audio, "_FAR", far)
    data = encoded(np.tile(demo[0].audio.samples, 3), "MP3")
    assert_reads_as(write(tmp_path / "a.mp3", data), decoded(data))
    os.write(2, b"still open")
    assert capfd.readouterr().err == "still open"


def test_a_flac_without_a_length(tmp_path):
    data = encoded(SOUND, "FLAC")
    assert_reads_as(write(tmp_path / "a.flac", data[:22] + bytes(4) + data[26:]), decoded(data))


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "FLOAT"])
@pytest.mark.parametrize("excess", [None, 2, 36, 44, 100])
@pytest.mark.parametrize("riff_size", [None, 0, 36])
def test_a_wav_with_a_wrong_data_size(tmp_path, subtype, excess, riff_size):
    data = bytearray(clean := encoded(SOUND[:4000], "WAV", subtype))
    at = data.index(b"data") + 4
    struct.pack_into("<I", data, at, 0 if excess is None else len(data) - at - 4 + excess)
    if riff_size is not None:
        struct.pack_into("<I", data, 4, riff_size)
    assert_reads_as(path := write(tmp_path / "a.wav", data), decoded(clean))
    assert path.read_bytes() == data


def test_an_rf64_without_sizes(tmp_path):
    data = encoded(SOUND, "RF64")
    assert_reads_as(write(tmp_path / "a.wav", data[:20] + bytes(24) + data[44:]), decoded(data))


def test_the_tags_of_an_empty_wav_are_not_samples(tmp_path):
    data = encoded(SOUND[:0], "WAV") + b"LIST\4\0\0\0INFO"
    assert len(dv.read_audio(write(tmp_path / "a.wav", data))) == 0


@pytest.mark.parametrize("form", ["RF64", "NIST", "WAV", "W64"])
@pytest.mark.parametrize("channels", [1, 2, 4])
@pytest.mark.parametrize("share", [0.5, 0.9])
def test_audio_cut_short_is_refused(tmp_path, form, channels, share):
    data = encoded(0.1 * noise(8000, channels), form)
    assert len(dv.read_audio(write(tmp_path / "a.wav", data))) == 8000
    cut = data[: len(data) - round(16000 * channels * (1 - share))]
    with pytest.raises(dv.DataError, match="cut short"):
        dv.read_audio(write(tmp_path / "a.wav", cut))


def test_an_rf64_of_many_gigabytes_cut_short_is_refused(tmp_path):
    data = bytearray(encoded(SOUND, "RF64"))
    struct.pack_into("<3Q", data, 20, 6 * 10**9 + 96, 6 * 10**9, 3 * 10**9)
    with pytest.raises(dv.DataError, match="cut short"):
        dv.read_audio(write(tmp_path / "a.wav", data))


@pytest.mark.parametrize("coding", ["pcm,embedded-shorten-v2.00", "ulaw,embedded-shorten-v1.09"])
def test_shorten_names_the_tool_that_unpacks_it(tmp_path, coding):
    data = encoded(SOUND, "NIST").replace(b"-s3 pcm", f"-s{len(coding)} {coding}".encode())
    with pytest.raises(dv.DataError, match="sph2pipe"):
        dv.read_audio(write(tmp_path / "a.sph", data))


@pytest.mark.parametrize("rate", [16000, 44100])
@pytest.mark.parametrize("tail", [3000, 48000])
def test_vorbis_after_digital_silence(tmp_path, rate, tail):
    samples = np.r_[SOUND, np.zeros(10 * rate), SOUND[:tail]]
    data = encoded(samples, "OGG", rate=rate)
    assert_reads_as(write(tmp_path / "a.ogg", data), decoded(data))


@pytest.mark.parametrize("form", ["WAV", "FLAC", "MP3", "OGG"])
@pytest.mark.parametrize("gains", [[1, -1], [1, -0.95], [1, -1, 1, -1]])
def test_channels_that_cancel_are_refused(tmp_path, form, gains):
    gains = gains[:2] if form in ("MP3", "OGG") else gains
    data = encoded(np.outer(0.3 * np.sin(np.arange(48000) / 9), gains), form)
    with pytest.raises(dv.DataError, match="channel="):
        dv.read_corpus(path := write(tmp_path / f"a.{form}", data))
    samples = dv.read_audio(path, channel=1).samples
    np.testing.assert_allclose(samples, decoded(data)[:, 1], atol=1e-6)


def test_channels_that_cancel_in_a_mostly_silent_file_are_refused(tmp_path):
    data = encoded(np.outer(np.r_[SOUND[:500], np.zeros(64000)], [1, -1]), "WAV")
    with pytest.raises(dv.DataError, match="channel="):
        dv.read_corpus(write(tmp_path / "a.wav", data), rate=8000)[0].audio.read(10, 20)


@pytest.mark.parametrize(
    "samples",
    [
        0.1 * noise(9000, 2),
        0.1 * noise(2000, 200),
        np.zeros((9000, 2)),
        np.tile([2.0**-15, -(2.0**-15)], (9000, 1)),
        np.outer(SOUND, [1, 0]),
        np.c_[SOUND, SOUND * np.repeat([1, -1, 1], 16000)],
    ],
)
def test_other_channels_are_averaged(tmp_path, samples):
    data = encoded(samples, "WAV")
    assert_reads_as(write(tmp_path / "a.wav", data), decoded(data).mean(axis=1))


# Arrays


def mat_element(kind, data):
    return struct.pack("<II", kind, len(data)) + data + bytes(-len(data) % 8)


def mat_variables(**variables):
    scipy.io.savemat(file := io.BytesIO(), variables)
    return file.getvalue()[128:]


def mat_with_table(path, **variables):
    """Write as MATLAB does: an opaque variable, and its contents in a nameless one at the end."""
    texts = b"".join(mat_element(1, text) for text in (b"t", b"MCOS", b"table"))
    flags = mat_element(6, struct.pack("<II", 17, 0))
    table = mat_element(14, flags + texts + mat_variables(i=np.ones((6, 1), "u4")))
    contents = mat_variables(w=np.ones((1, 64), "u1")).replace(b"\1\0\1\0w", b"\1\0\0\0\0")
    header = b"MATLAB 5.0 MAT-file".ljust(124) + b"\0\1IM"
    return write(path, header + table + mat_variables(**variables) + contents)


def mat73(path, **variables):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, values in variables.items():
            if isinstance(values, dict):
                file.create_group(name).attrs["MATLAB_class"] = np.bytes_("struct")
            else:
                file[name] = np.atleast_2d(values).T
                file[name].attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    return path


@pytest.mark.parametrize("values", [X, X[:, :1]])
def test_the_matrix_beside_a_table(tmp_path, values):
    path = mat_with_table(tmp_path / "a.mat", x=values)
    np.testing.assert_array_equal(
        dv.read_features(path, key="x" if 1 in values.shape else None).values, values
    )


def test_a_time_vector_is_not_taken_for_the_array_beside_it(tmp_path):
    path = mat73(tmp_path / "a.mat", x=noise(50, 8, 3), t=np.arange(50.0))
    with pytest.raises(dv.DataError, match=r"\(50, 8, 3\)"):
        dv.read_features(path)
    assert dv.read_features(path, key="t").values.ravel().tolist() == list(range(50))
    with pytest.raises(dv.DataError, match="real numbers"):
        dv.read_features(mat73(tmp_path / "b.mat", x=X * 1j, t=np.arange(50.0)))
    path = mat73(tmp_path / "c.mat", x=X[None], t=np.arange(50.0))
    np.testing.assert_array_equal(dv.read_features(path).values, X)


def script(folder, ranges, form="FM"):
    write(folder / "a.ark", b"u " + kaldi(X, form))
    return write(folder / "feats.scp", f"u a.ark:2[{ranges}]\n")


@pytest.mark.parametrize("form", ["FM", "text", "CM2"])
@pytest.mark.parametrize(
    ("ranges", "expected"),
    [
        ("10:51", X[10:]),
        ("10:52", X[10:]),
        ("0:9,0:4", X[:10, :5]),
        (":,7:7", X[:, 7:]),
        ("3:3,:", X[3:4]),
        (":", X),
    ],
)
def test_kaldi_ranges(tmp_path, form, ranges, expected):
    values = dv.read_features(script(tmp_path, ranges, form)).values
    np.testing.assert_allclose(values, expected, atol=1e-3)


@pytest.mark.parametrize("ranges", ["10:53", "50:51", "9:8", "0:9,0:8", "0:9,", "3", "1:", ":,:,:"])
def test_ranges_that_kaldi_refuses(tmp_path, ranges):
    with pytest.raises(dv.DataError, match=r"feats\.scp, line 1.*range"):
        dv.read_features(script(tmp_path, ranges))


def test_kaldi_files_are_known_by_their_start(tmp_path):
    def starts_so(head):
        return is_kaldi(File(write(tmp_path / "a", head)))

    for form in ("FM", "DM", "text", "CM2"):
        assert starts_so(kaldi(X, form)) and starts_so(b"u " + kaldi(X, form))
    assert starts_so(b"u " + kaldi([1, 2], "ints"))
    for head in (b"", b"MATLAB 5.0", b"[Section]", b"[\n 1,\n 2]", b"a [ noise ]", b"\0B\0\0"):
        assert not starts_so(head)


# Writing


def zip_with_notes(path):
    np.savez(path, **PAIR)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("notes.txt", "keep")


def assert_write_is_refused(path, normalizer=NORMALIZER):
    before = path.read_bytes()
    with pytest.raises(dv.DataError, match=path.name):
        dv.write_normalizer(path, normalizer)
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("suffix", [".mat", ".npz"])
@pytest.mark.parametrize(
    "content",
    [
        {"settings": {"rate": 1}},
        PAIR | {"settings": {"rate": 1}},
        PAIR | {"names": np.array(["a", "b"])},
        PAIR | {"cells": np.array([1, "b"], object)},
        PAIR | {"running_mean": np.ones(2)},
        PAIR | {"y_std": np.ones(2)},
        {"y_mean": "text", "y_std": "text"},
        {"y_mean": X, "y_std": abs(X)},
        {"demean": np.ones(2), "destd": np.ones(2)},
    ],
)
def test_a_file_with_more_than_a_normalizer_is_kept(tmp_path, suffix, content):
    path = tmp_path / f"n{suffix}"
    if suffix == ".mat":
        scipy.io.savemat(path, content)
    else:
        np.savez(path, **content)
    assert_write_is_refused(path)


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("n.mat", lambda path: mat_with_table(path, **PAIR)),
        ("n.mat", lambda path: mat73(path, settings={}, **PAIR)),
        ("n.mat", lambda path: write(path, kaldi(X[:2], "DM"))),
        ("n.mat", lambda path: write(path, "# name: x\n" * 30)),
        ("n.npz", lambda path: write(path, "notes")),
        ("n.npz", zip_with_notes),
        ("n.conf", lambda path: write(path, "server {\n  listen 80;\n}\n")),
        ("n.ini", lambda path: write(path, b"\0\1\2")),
    ],
)
def test_other_files_are_kept(tmp_path, name, make):
    make(tmp_path / name)
    assert_write_is_refused(tmp_path / name)


@pytest.mark.parametrize("name", ["n.mat", "n.npz", "N.NPZ", "n.ini", "n" * 250 + ".mat"])
def test_a_normalizer_or_an_empty_file_is_replaced(tmp_path, name):
    path = write(tmp_path / name, "")
    dv.write_normalizer(path, dv.Normalizer(5, 6, "x"))
    dv.write_normalizer(path, NORMALIZER)
    assert dv.read_normalizer(path).std.tolist() == [3, 4] and list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("value", ["10,20", "1,2,3", "0,5 1,5", ""])
def test_an_ini_value_with_two_readings_or_none_is_refused(tmp_path, value):
    path = write(tmp_path / "n.ini", f"[Normalization]\nmean_x = {value}\nstd_x = 1\n")
    with pytest.raises(dv.DataError, match="line 2"):
        dv.read_normalizer(path)


@pytest.mark.parametrize(
    "text",
    [
        "[Normalization]\nmean_x = 1, 2\nstd_x = '3 4' ; ms",
        "[Normalization]\nmean_x =\n  1\n  2 ; a=b\n  9\n# note\nSTD_X: 3 4",
        "[Normalization]\nmean_x = 1 2\nstd_x = 3 4\n  [Other]\n  mean_x = 1\n",
        "no section\n[Normalization]\nmean_x = 1 2\n  std_x = 3 4\nmean_X = 0\nstd_X = 0\n",
    ],
)
def test_loosely_written_ini_files_are_read(tmp_path, text):
    found = dv.read_normalizer(write(tmp_path / "n.ini", text))["x"]
    assert (found.mean.tolist(), found.std.tolist()) == ([1, 2], [3, 4])


def parsed(path):
    (config := configparser.ConfigParser(interpolation=None)).read(path)
    return {name: dict(config[name]) for name in config.sections()}


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "text",
    [
        "[Normalization]\n  [Other]\n  k = 1\n",
        "[Normalization]\n\t a = 1\n\n# note\n\t[Other]\n\tk = 1",
        "  [Normalization]\n  mean_x = 9\n  [Other]\n  k = 5%\n",
        "[Normalization]\nmean_x = 9\n# note\n\n  9\nlist = a\n  b = c\n\n  d\n[Other]\n",
        "[Normalization]\nMEAN_X =\nstd_x:\n  9\n",
        "[DEFAULT]\nmean_x = 9\n[Other]\nk = 1\n# note",
        "[Normalization]",
    ],
)
def test_configparser_reads_back_what_was_meant(tmp_path, text, end):
    path = write(tmp_path / "n.ini", text.replace("\n", end))
    expected = parsed(path)
    expected.setdefault("Normalization", {}).update(mean_x="1.0 2.0", std_x="3.0 4.0")
    dv.write_normalizer(path, NORMALIZER)
    assert parsed(path) == expected
    assert path.read_text().count("# note") == text.count("# note")
    assert dv.read_normalizer(path).mean.tolist() == [1, 2]


@pytest.mark.parametrize("text", ["", "[Normalization]\nmean_x = 1\nstd_x = 1\n"])
@pytest.mark.parametrize("fields", [["x", "X"], ["a=b"], ["a:b"], ["a\nb"], ["a "], ["a ;b"]])
def test_fields_that_an_ini_cannot_hold_are_refused(tmp_path, text, fields):
    normalizer = dv.Normalizer.join(dv.Normalizer(1, 1, name) for name in fields)
    assert_write_is_refused(write(tmp_path / "n.ini", text), normalizer)


@pytest.mark.parametrize(
    "comment", ["あ、".encode("shift_jis"), b"\x81\x8d\xff", "Я".encode("cp1251")]
)
def test_the_bytes_of_an_ini_in_another_code_page_are_kept(tmp_path, comment, recwarn):
    path = write(tmp_path / "n.ini", before := b"[Other]\n; " + comment + b"\n")
    try:
        dv.write_normalizer(path, NORMALIZER)
    except dv.DataError as error:
        assert "UTF-8" in str(error)
    assert path.read_bytes().startswith(before)


KILLED = """
import os, sys
from dataviz.io.writing import atomic
folder = sys.argv[2] == "True"
with atomic(sys.argv[1], folder) as draft:
    (draft / "half" if folder else draft).write_text("half")
    os._exit(9)
"""


@pytest.mark.parametrize("folder", [False, True])
def test_the_next_write_removes_the_draft_of_a_killed_one(tmp_path, folder):
    def kill(name):
        assert (
            subprocess.run([sys.executable, "-c", KILLED, tmp_path / name, str(folder)]).returncode
            == 9
        )

    write(tmp_path / ".out[1].draft", "mine")
    kill("out[1].old")
    others = set(tmp_path.iterdir())
    kill("out[1]")
    assert len(list(tmp_path.iterdir())) == 3 and not (tmp_path / "out[1]").exists()
    with atomic(tmp_path / "out[1]", folder) as draft:
        (draft / "all" if folder else draft).write_text("all")
    assert set(tmp_path.iterdir()) == others | {tmp_path / "out[1]"}


def test_the_draft_of_a_running_write_stays(tmp_path):
    with atomic(tmp_path / "out") as slow:
        slow.write_text("slow")
        with atomic(tmp_path / "out") as quick:
            quick.write_text("quick")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["slow"]
