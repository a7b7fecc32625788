import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from makers import control, corpus_of, noise, run, shown, write

import dataviz as dv
from dataviz import cli

pytestmark = pytest.mark.filterwarnings("ignore::dataviz.DataWarning")


@pytest.fixture(scope="module")
def valid():
    return dv.read_corpus(dv.demo.path("speech/valid"))


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(dv.demo.path("speech/train"), tmp_path / "train")


def rebuilt(corpus, features=lambda x: x, labels=lambda y: y, only=None):
    """Return the corpus with its arrays changed: in all recordings, or in one."""
    changed = {r.name: r for r in corpus if r.frame_labels is not None}
    xs = {
        n: replace(r.features, data=features(r.features.values.copy()))
        if only in (None, n)
        else r.features
        for n, r in changed.items()
    }
    ys = [
        labels(r.frame_labels) if only in (None, n) else r.frame_labels for n, r in changed.items()
    ]
    return dv.Corpus.from_arrays(xs, ys, classes=corpus.classes)


def late(frames, stretch=1):
    return lambda y: y[
        np.clip(np.rint(np.arange(len(y)) / stretch - frames).astype(int), 0, len(y) - 1)
    ]


def only(kind, data, **options):
    (finding,) = [finding for finding in dv.check(data, **options) if finding.kind == kind]
    return finding


def test_the_healthy_demo_has_no_findings(demo, valid):
    normalizer = dv.summarize(demo).normalizer()
    for one, other in ((demo, valid), (valid, demo), (rebuilt(demo), None)):
        assert not dv.check(one, against=other, normalizer=normalizer)
    for kind in dv.features.KINDS.values():
        assert not dv.check(rebuilt(demo.with_features(kind)))
    assert list(dv.check(demo).to_frame())[:5] == [
        "kind",
        "severity",
        "recording",
        "message",
        "value",
    ]


@pytest.mark.parametrize("seed", range(20))
def test_labels_that_have_nothing_to_do_with_the_features_raise_nothing(seed):
    labels = np.repeat(noise(6, 12, seed=seed) > 0, 50, axis=1)
    features = noise(6, 600, 8, seed=seed) + np.repeat(noise(6, 30, 1, seed=seed + 50), 20, axis=1)
    assert not dv.check(dv.Corpus.from_arrays(features, labels))


@pytest.mark.parametrize("frames", [-25, -10, -5, 5, 10, 25])
def test_a_lag_is_recovered(demo, frames):
    assert only("label_lag", rebuilt(demo, labels=late(frames))).value == pytest.approx(
        frames, abs=2
    )


def test_a_lag_is_recovered_on_real_meetings(real):
    corpus = dv.read_corpus(real / "meetings")
    for frames in (-25, -15, 15, 25):
        assert only("label_lag", rebuilt(corpus, labels=late(frames))).value == pytest.approx(
            frames, abs=4
        )


def test_real_folders(real):
    expected = {
        "meetings": ["unlabelled"],
        "conversation": [],
        "birds": ["overlapping_labels"],
        "bdnn": ["normalizer_mismatch"],
    }
    for name, kinds in expected.items():
        assert [finding.kind for finding in dv.check(dv.read_corpus(real / name))] == kinds
    assert "mean of per-file stds" in dv.check(dv.read_corpus(real / "bdnn"))[0].message


def test_drift_inversion_and_a_single_late_file(demo):
    assert (
        "Divide their times by 1.088"
        in only("label_lag", rebuilt(demo, labels=late(0, 48000 / 44100))).message
    )
    assert "inverted" in only("label_lag", rebuilt(demo, labels=lambda y: 1 - y)).message
    for change in (late(30), lambda y: 1 - y):
        assert (
            only("label_lag", rebuilt(demo, labels=change, only="lj_01_clean")).recording
            == "lj_01_clean"
        )


def put(where, value):
    def change(x):
        x[where] = value
        return x

    return change


@pytest.mark.parametrize(
    ("kind", "change", "place"),
    [
        ("non_finite", put((123, 7), np.nan), (123, 7)),
        ("digital_silence", put(slice(200, 260), -100), (200, None)),
        ("outlier_recording", lambda x: x + 90, (None, None)),
        ("scrambled", lambda x: x.ravel().reshape(x.shape, order="F"), (None, None)),
        ("scrambled", lambda x: x.ravel("F").reshape(x.shape), (None, None)),
    ],
)
def test_a_fault_in_one_recording_is_found_at_its_place(demo, kind, change, place):
    finding = only(kind, rebuilt(demo, change, only="lj_01_clean"))
    assert (finding.recording, finding.frame, finding.dimension) == ("lj_01_clean", *place)


def test_faults_of_the_whole_corpus(demo):
    assert only("constant_dimension", rebuilt(demo, put((slice(None), 5), 14.62))).dimension == 5
    assert only(
        "class_imbalance", rebuilt(demo, labels=lambda y: np.arange(len(y)) < 14)
    ).value == pytest.approx(0.98, abs=0.01)


def test_faults_in_files_are_ranked_and_grouped(folder, demo):
    soundfile.write(
        folder / "lj_01_clean.flac", (30 * demo["lj_01_clean"].audio.samples).clip(-1, 1), 16000
    )
    soundfile.write(folder / "john_06_clean.flac", demo["john_06_clean"].audio.samples[::2], 8000)
    write(folder / "lj_04_street_10dB.txt", "1\t12\tspeech")
    write(folder / "broken.wav", "junk")
    for name in ("cori_02_fan_20dB", "cori_08_street_5dB", "lj_07_fan_0dB"):
        (folder / f"{name}.txt").unlink()
    np.save(folder / "lj_07_fan_0dB.npy", np.zeros(500))
    frame = dv.check(dv.read_corpus(folder, errors="skip")).to_frame().set_index("kind")
    assert frame.severity.tolist() == sorted(frame.severity, key=["error", "warning", "info"].index)
    places = {
        "clipping": "lj_01_clean",
        "mixed_rates": "john_06_clean",
        "labels_out_of_range": "lj_04_street_10dB",
    }
    places |= {
        "unreadable": "broken",
        "length_mismatch": "lj_07_fan_0dB",
        "unlabelled": "cori_02_fan_20dB",
    }
    assert frame.recording[list(places)].to_dict() == places
    assert "1 more: cori_08_street_5dB" in frame.message["unlabelled"]


def test_damage_that_only_reading_shows_is_a_finding(folder):
    path = folder / "lj_01_clean.flac"
    write(path, path.read_bytes()[:50_000])
    assert only("unreadable", dv.read_corpus(folder)).recording == "lj_01_clean"


def test_a_normalizers_mismatch_is_explained(demo):
    field = dv.summarize(demo)["features"]
    louder = demo.with_features(lambda a: dv.features.log_mel(dv.Audio(32768 * a.samples, a.rate)))
    shifted = only("normalizer_mismatch", louder, normalizer=dv.Normalizer(field.mean, field.std))
    assert "uniform shift" in shifted.message and shifted.value == pytest.approx(
        20 * np.log10(32768), abs=0.01
    )
    wrong = {
        "13 dimensions": dv.Normalizer([0] * 13, [1] * 13),
        "mean of per-file stds": dv.Normalizer(
            field.mean, np.mean([r.features.values.std(axis=0) for r in demo], axis=0)
        ),
        "variances": dv.Normalizer(field.mean, field.std**2),
        "uniform scale of 1000": dv.Normalizer(field.mean / 1000, field.std / 1000),
        "dimension 3 is furthest": dv.Normalizer(field.mean + 20 * (np.arange(40) == 3), field.std),
    }
    for cause, normalizer in wrong.items():
        assert (
            cause
            in only(
                "normalizer_mismatch",
                dv.ContextBatches(demo, [0], normalizer=None),
                normalizer=normalizer,
            ).message
        )


def test_splits(demo, valid):
    moved = rebuilt(valid, lambda x: x + 25 * (np.arange(40) == 9))
    assert only("split_shift", demo, against=moved).dimension == 9
    speech = dv.Corpus.from_arrays(
        [r.features for r in valid], [r.frame_labels | 1 for r in valid], classes=demo.classes
    )
    assert "Class 'speech'" in only("split_shift", demo, against=speech).message
    twin = only("duplicate", demo, against=rebuilt(demo[4:6], lambda x: x - 6))
    assert (twin.recording, twin.severity) == (demo.names[4], "error")


def test_examples():
    train, held = (dv.Examples.synthetic(400, (20, 40), 3, 4, seed=seed) for seed in (0, 1))
    assert not dv.check(
        dv.SequenceBatches(train, normalizer=dv.summarize(train).normalizer()), against=held
    )
    assert only("truncation", dv.SequenceBatches(train, max_length=25)).value == pytest.approx(
        0.71, abs=0.06
    )
    assert only("padding", dv.SequenceBatches(train, max_length=200)).value == pytest.approx(
        0.85, abs=0.01
    )
    assert only("duplicate", train, against=train.take([7, 9])).recording == "example 7"
    assert (
        only(
            "split_shift",
            train,
            against=dv.Examples({"inputs": [np.add(x, [0, 2, 0]) for x in held["inputs"]]}),
        ).dimension
        == 1
    )
    assert (
        only("heavy_tails", dv.Examples({"x": np.exp(2 * noise(2000)), "y": noise(2000)})).field
        == "x"
    )
    assert (
        only("non_finite", dv.Examples({"inputs": [[1.0], [2.0, np.inf]]})).recording == "example 1"
    )
    assert (
        only(
            "class_imbalance", dv.Examples({"inputs": noise(100), "targets": [0] * 97 + [1] * 3})
        ).value
        == 0.97
    )
    assert not [
        f for f in dv.check(dv.read_examples(dv.demo.path("reviews.txt"))) if f.severity != "info"
    ]
    assert (
        only(
            "unknown_words", dv.read_examples(dv.demo.path("reviews.txt"), vocabulary_size=6)
        ).value
        > 0.3
    )


def test_ratings():
    users, items = np.divmod(np.arange(600), 20)
    ratings = dv.Ratings(users, items, np.arange(600) % 5)
    assert not dv.check(ratings.split(0.2))
    other = dv.Ratings([3, 3], [5, 99], [1, 2])
    assert "user 3, item 5" in only("duplicate", ratings, against=other).message
    assert (
        "1 item with no training rating (99)"
        in only("no_training_rating", ratings, against=other).message
    )


def test_a_click_opens_the_place(demo):
    corpus = rebuilt(
        rebuilt(demo, put((slice(None), 5), 1)), put(slice(200, 260), -100), only="lj_01_clean"
    )
    app = dv.explore(rebuilt(corpus, put((slice(None), 5), 1)))
    kinds = [finding.kind for finding in app.findings]
    assert app._tabs.titles[-1] == f"Findings ({len(kinds)})"
    app.tab = "Findings"
    assert [f.kind for f in run(app.code(), corpus=app.data)["findings"]] == kinds
    app["Findings"]._table._view._handle_custom_msg({"choose": kinds.index("digital_silence")}, [])
    assert (app.tab, app.data[app.page.recording].name) == ("Recordings", "lj_01_clean")
    assert app.page.span[0] < 2.01 < app.page.span[1]
    app["Findings"]._table._view._handle_custom_msg(
        {"choose": kinds.index("constant_dimension")}, []
    )
    assert (app.tab, app.page.dim) == ("Normalization", 5)


def test_the_viewer_ranks_compares_overlays_and_saves(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    splits = {"train": corpus_of([500]), "valid": corpus_of([300], seed=1)}
    viewer = dv.NormalizationViewer(
        splits, normalizer=dv.Normalizer([5, 9, 6], [2, 2, 2]), overlay="splits", dim=1
    )
    viewer.wait()
    assert [dim for _, dim in control(viewer, "furthest off").options] == [1, 2, 0]
    assert "given normalizer: mean 9, std 2 · this data: mean 5.1596, std 1.913" in shown(viewer)
    assert "against={'valid': valid_summary}" in viewer.code()
    run(viewer.code(), corpus=splits["train"], valid=splits["valid"])
    for _ in range(2):
        control(viewer, "Save recomputed").click()
    assert "normalizer.mat exists" in shown(viewer)
    np.testing.assert_allclose(
        dv.read_normalizer("normalizer.mat").mean, splits["train"][0].features.values.mean(0, float)
    )


def test_the_command(folder, capsys):
    assert cli.main(["check", str(dv.demo.path())]) == 0
    assert "valid: no findings" in capsys.readouterr().out
    write(folder / "broken.wav", "junk")
    assert cli.main(["check", str(folder), "--json"]) == 1
    assert [(f["kind"], f["recording"]) for f in json.loads(capsys.readouterr().out)] == [
        ("unreadable", "broken")
    ]


def test_timing_is_judged_where_silence_has_a_label_too(demo):
    features, moved = [r.features for r in demo], [late(15)(r.frame_labels) for r in demo]
    for labels, classes in (
        ([y + 1 for y in moved], None),
        ([2 - y for y in moved], ["none", "word", "sil"]),
    ):
        assert only(
            "label_lag", dv.Corpus.from_arrays(features, labels, classes=classes)
        ).value == pytest.approx(15, abs=2)


def test_linear_power_is_not_taken_for_scrambled(demo):
    assert "scrambled" not in [
        finding.kind for finding in dv.check(rebuilt(demo, lambda x: 10 ** (x / 10)))
    ]


def test_text_is_compared_by_its_words_among_all_splits(tmp_path, capsys):
    texts = {"train": "a a b\t0\nc\t1", "valid": "b a\t0\nb c\t1", "test": "c c c\t0\nb c\t1"}
    valid, test = [
        dv.read_examples(write(tmp_path / f"{name}.tsv", text)) for name, text in texts.items()
    ][1:]
    assert only("duplicate", valid, against=test).recording == "example 1"
    assert cli.main(["check", str(tmp_path)]) == 1 and "duplicate" in capsys.readouterr().out
