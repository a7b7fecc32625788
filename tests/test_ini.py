import configparser

import numpy as np
import pytest
import records
from makers import write

import dataviz as dv
from dataviz import cli

BEFORE = "; café\n[Model]\nHiddenSize = 32\n\n"
BEFORE += "[normalization]\n# old\nMean_Delay: 9 ; ms\n\n[Other]\nmean_delay=1"
AFTER = BEFORE.replace("9 ; ms", "0.25 ; ms\nstd_delay = 0.5") + "\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_all_else_in_the_file_is_kept(tmp_path, encoding, end):
    path = write(tmp_path / "config.ini", BEFORE.replace("\n", end).encode(encoding))
    dv.write_normalizer(path, dv.Normalizer(0.25, 0.5, "delay"))
    assert path.read_bytes() == AFTER.replace("\n", end).encode(encoding)
    assert (dv.read_normalizer(path).mean, dv.read_normalizer(path).std) == (0.25, 0.5)


@pytest.mark.parametrize("suffix", [".ini", ".npz", ".mat"])
def test_several_fields_round_trip_at_full_precision(tmp_path, suffix):
    normalizer = dv.Normalizer.join(
        [dv.Normalizer(1 / 3, 1e-9, "a"), dv.Normalizer([1, np.pi], [2, 3], "B")]
    )
    dv.write_normalizer(tmp_path / f"n{suffix}", normalizer)
    back = dv.read_normalizer(tmp_path / f"n{suffix}")
    assert (back["a"].mean, back["a"].std, back["B"].mean.tolist()) == (1 / 3, 1e-9, [1, np.pi])


def test_the_stats_command(tmp_path, capsys):
    for folder, delay in (("a", 0.001), ("b", 0.003)):
        write(
            tmp_path / folder / "x.tfrecords",
            records.framed([records.example({"delay": [delay], "n": [1]})]),
        )
    ini = write(tmp_path / "config.ini", "[Other]\nKey = 1")
    arguments = ["stats", "--dir", str(tmp_path / "a"), str(tmp_path / "b"), "--ini", str(ini)]
    assert cli.main(arguments) == 0
    (config := configparser.ConfigParser()).read(ini)
    assert (
        list(config["Normalization"]) == ["mean_delay", "std_delay"]
        and config["Other"]["Key"] == "1"
    )
    assert config.getfloat("Normalization", "std_delay") == pytest.approx(0.001)
    assert "0.002" in capsys.readouterr().out
    before = ini.read_text()
    assert cli.main([*arguments, "--fields", "dealy"]) == 2
    assert (
        "no numeric field 'dealy'. There is delay, n" in capsys.readouterr().err
        and ini.read_text() == before
    )


def test_the_stats_command_on_speech(tmp_path, demo):
    assert (
        cli.main(
            ["stats", "--dir", str(dv.demo.path("speech/train")), "--out", str(tmp_path / "n.mat")]
        )
        == 0
    )
    np.testing.assert_array_equal(
        dv.read_normalizer(tmp_path / "n.mat").std, dv.summarize(demo)["features"].std
    )


def test_wrapped_values_stay_whole(tmp_path):
    path = write(
        tmp_path / "n.ini",
        "[Normalization]\nmean_x = 1 2\n  3\nstd_x = 1 1\n  1\nfields = a\n  b\n",
    )
    assert dv.read_normalizer(path).mean.tolist() == [1, 2, 3]
    dv.write_normalizer(path, dv.Normalizer.join([dv.Normalizer(5, 6, name) for name in "xy"]))
    (config := configparser.ConfigParser()).read(path)
    assert dict(config["Normalization"]) == {
        "mean_x": "5.0",
        "std_x": "6.0",
        "fields": "a\nb",
        "mean_y": "5.0",
        "std_y": "6.0",
    }


def test_commands_never_pool_held_out_data_or_lose_arrays(tmp_path, demo):
    root, out = str(dv.demo.path()), tmp_path / "n.npz"
    assert cli.main(["stats", "--dir", root, "--out", str(out)]) == 0
    np.testing.assert_array_equal(dv.read_normalizer(out).mean, dv.summarize(demo)["features"].mean)
    np.savez(out, precious=[1])
    assert (
        cli.main(["stats", "--dir", root, "--out", str(out)])
        == cli.main(["features", root, str(tmp_path / "f")])
        == 2
    )
