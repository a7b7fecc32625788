"""Faults that `check` must find, each beside a healthy twin that must raise nothing."""

import itertools
import re
import shutil
import time

import numpy as np
import pytest
from makers import GRID, noise, write
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score

import dataviz as dv
from dataviz.analysis.probe import PENALTY, Probe
from dataviz.core.classes import IGNORED
from dataviz.core.column import Column
from dataviz.core.examples import Source

pytestmark = pytest.mark.filterwarnings("ignore::dataviz.DataWarning")


def found(kind, data, **options):
    return [finding for finding in dv.check(data, **options) if finding.kind == kind]


def arrays(corpus):
    features = {r.name: r.features.values.copy() for r in corpus}
    return features, {r.name: r.frame_labels.copy() for r in corpus}


def talk(count, frames, seed, gains=(3,), turn=50):
    """Return features and labels, where labelled frames are louder by one of the gains."""
    rng = np.random.default_rng(seed)
    labels = np.cumsum(rng.random((count, frames)) < 1 / turn, axis=1)
    labels = (labels + rng.integers(0, 2, (count, 1))) % 2
    wander = np.repeat(rng.normal(0, 0.5, (count, frames // 20)), 20, axis=1)
    level = labels * rng.choice(gains, (count, 1)) + wander + rng.normal(0, 1, (count, 1))
    return noise(count, frames, 6, seed=seed) + level[..., None].astype(np.float32), labels


def test_swapped_labels_of_real_meetings(real, tmp_path):
    folder = shutil.copytree(real / "meetings", tmp_path / "meetings")
    path = folder / "debug.train.rttm"
    other = {b"trn02": b"trn03", b"trn03": b"trn02"}
    swapped = re.sub(rb"trn0[23]", lambda name: other[name[0]], path.read_bytes())
    path.chmod(0o644)
    write(path, swapped)
    (finding,) = found("label_mismatch", dv.read_corpus(folder))
    assert "trn02" in finding.text and "trn03" in finding.text


@pytest.mark.parametrize("pair", [(0, 4), (1, 2), (2, 3), (4, 6), (5, 8)])
def test_swapped_label_files_of_the_demo(demo, tmp_path, pair):
    source = dv.demo.path("speech/train")
    folder = shutil.copytree(source, tmp_path / "train")
    one, other = (demo.names[i] for i in pair)
    shutil.copy(source / f"{one}.txt", folder / f"{other}.txt")
    shutil.copy(source / f"{other}.txt", folder / f"{one}.txt")
    (finding,) = found("label_mismatch", dv.read_corpus(folder))
    assert one in finding.text and other in finding.text


def test_two_swaps_among_many_recordings():
    features, labels = talk(500, 600, 0)
    labels[[3, 400, 77, 78]] = labels[[400, 3, 78, 77]]
    findings = found("label_mismatch", dv.Corpus.from_arrays(features, labels))
    assert {(f.recording, f.example) for f in findings} == {("3", "400"), ("77", "78")}


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("gains", [(0,), (3,), (0, 0.3, 3, 3)])
def test_healthy_recordings_are_neither_swapped_nor_copies(seed, gains):
    for count, frames in ((3, 600), (8, 600), (40, 300), (300, 100)):
        findings = dv.check(dv.Corpus.from_arrays(*talk(count, frames, seed, gains)))
        assert not {"label_mismatch", "duplicate"} & {finding.kind for finding in findings}


def test_copies_of_a_recording_under_any_gain_or_framing(demo):
    features, _ = arrays(demo)
    original = features["lj_01_clean"]
    for i in range(9):
        features[f"take{i}"] = (original - i + 0.01 * noise(*original.shape, seed=i))[: -1 - i % 3]
    (finding,) = found("duplicate", dv.Corpus.from_arrays(features))
    assert (finding.recording, finding.value) == ("lj_01_clean", 9)
    assert "take0" in finding.message


def test_clips_that_share_only_an_onset_are_no_copies():
    clips = 0.1 * noise(50, 100, 4)
    clips[:, 30:] += 80
    assert not found("duplicate", dv.Corpus.from_arrays(clips))
    clips[41] = clips[17]
    assert found("duplicate", dv.Corpus.from_arrays(clips))[0].recording == "17"


@pytest.mark.parametrize("copies", [10, 10_000])
def test_copies_among_many_clips_of_one_length(copies):
    clips = noise(20_000, 98, 2)
    clips[-copies:] = clips[-1]
    corpus = dv.Corpus.from_arrays(clips)
    start = time.process_time()
    (finding,) = found("duplicate", corpus)
    assert finding.value == copies - 1
    assert time.process_time() - start < 20


def texts(tmp_path, seed, more):
    rng = np.random.default_rng(seed)
    lines = [" ".join(f"w{k}" for k in rng.zipf(1.5, rng.integers(1, 12))) for _ in range(500)]
    rows = (f"{line}\t{i % 2}" for i, line in enumerate(lines + more))
    return dv.read_examples(write(tmp_path / "texts.tsv", "\n".join(rows)))


@pytest.mark.parametrize("seed", range(5))
def test_copies_of_an_example_but_not_short_texts(tmp_path, seed):
    assert not found("duplicate", texts(tmp_path, seed, ["ok"] * 20 + ["very good"] * 5))
    assert found("duplicate", texts(tmp_path, seed, ["very good"] * 10))[0].severity == "info"
    (finding,) = found("duplicate", texts(tmp_path, seed, ["it broke on the first day"] * 10))
    assert (finding.recording, finding.value) == ("example 500", 9)
    categories = np.random.default_rng(seed).integers(0, 3, (2000, 5)) + 3 * np.arange(5)
    assert not found("duplicate", dv.Examples({"inputs": categories}))


def test_copies_of_numeric_examples():
    sequences = dv.Examples.synthetic(100, (20, 40), 3, 4)
    assert found("duplicate", sequences.take([*range(100), *[7] * 9]))[0].value == 9
    assert found("duplicate", sequences.take([*range(100)] * 2))[0].value == 100
    rows = dv.Examples({"x": noise(100), "y": noise(100, seed=1)})
    assert found("duplicate", rows.take([*range(100), *[7] * 9]))[0].recording == "example 7"


def with_classes(names):
    labels = [(i, i + 1, name) for i, name in enumerate(names)]
    corpus = dv.Corpus.from_arrays([noise(100 * len(names), 3)], [labels], GRID)
    return corpus, dv.Examples({"inputs": noise(len(names), 3), "targets": names})


@pytest.mark.parametrize(
    "names",
    [
        ["Speech", "speech"],
        ["dog bark", "dog  bark"],
        ["dog bark", "Dog\u00a0bark"],
        ["caf\u00e9", "cafe\u0301"],
        ["\uff43\uff41\uff52", "car"],
        ["No", "no"],
    ],
)
def test_one_class_in_two_spellings(names):
    for data in with_classes([*names, "music"]):
        assert len(found("similar_classes", data)) == 1


def test_surrounding_spaces_make_one_class_or_a_finding():
    for data in with_classes(["speech ", "speech"]):
        assert "speech " not in data.classes or found("similar_classes", data)


@pytest.mark.parametrize(
    "names", [["speech", "speech2"], ["s", "S", "t_s", "t_S", "th", "t\u02b0"]]
)
def test_other_names_and_phonetic_symbols_are_distinct(names):
    for data in with_classes(names):
        assert not found("similar_classes", data)


def frames_with_several_classes(labels, frames):
    covered = {text: np.zeros(frames * GRID.hop + GRID.window, bool) for _, _, text in labels}
    for start, end, text in labels:
        covered[text][round(start * GRID.rate) : round(end * GRID.rate)] = True
    count = 0
    for k in range(frames):
        shares = [each[k * GRID.hop :][: GRID.window].mean() for each in covered.values()]
        count += sum(share > 0.5 for share in shares) > 1
    return count


@pytest.mark.parametrize("seed", range(5))
def test_frames_with_several_classes_are_counted(seed):
    rng = np.random.default_rng(seed)
    starts = rng.integers(0, 1700, 60) / 400
    ends = starts + rng.choice([0, 1, 3, 5, 8, 100], 60) / 400
    random = list(zip(starts, ends, rng.choice(["car", "dog", "rain"], 60), strict=True))
    labels = [[(0, 3, "car"), (1, 2, "dog")], random]
    corpus = dv.Corpus.from_arrays(noise(2, 400, 3), labels, GRID)
    (finding,) = found("overlapping_labels", corpus)
    assert finding.severity == "info"
    assert finding.value == sum(frames_with_several_classes(each, 400) for each in labels)


def test_neighbours_and_speakers_of_one_class_do_not_overlap():
    neighbours = [(0, 1.0025, "car"), (1.0025, 2, "dog")]
    speakers = [(0, 3, "ann"), (1, 2, "bob")]
    for labels, classes in ((neighbours, None), (speakers, {"ann": "speech", "bob": "speech"})):
        corpus = dv.Corpus.from_arrays([noise(400, 3)], [labels], GRID, classes=classes)
        assert not found("overlapping_labels", corpus)


@pytest.mark.parametrize("levels", [[1], [0.5, 1], [1, 2, 3, 50]])
def test_a_few_distinct_values_are_no_tail(levels):
    targets = np.zeros(2000)
    targets[:20] = np.resize(levels, 20)
    assert not found("heavy_tails", dv.Examples({"inputs": noise(2000), "targets": targets}))
    spiked = noise(2000)
    spiked[5] = 1e6
    (finding,) = found("heavy_tails", dv.Examples({"inputs": np.c_[targets, spiked, targets]}))
    assert finding.dimension == 1


def test_the_note_on_timing_agrees_with_its_figures():
    seen = set()
    for seed, lag, gain in itertools.product(range(12), (0, 3, 6), (0.5, 3)):
        features, labels = talk(3, 600, seed, (gain,))
        for note in dv.check(dv.Corpus.from_arrays(features, np.roll(labels, lag, axis=1))).notes:
            best, low, high = map(int, re.findall(r"[+-]\d+", note))
            assert low <= best <= high
            if "no sign of a lag" in note:
                assert low <= 0 <= high and abs(best) < 4
            seen.add(note.split(".")[0])
    assert len(seen) == 4


def test_each_recording_with_nan_has_its_own_count_and_place():
    features = {"a": noise(100, 3), "b": noise(120_000, 3, seed=1), "c": noise(100, 3, seed=2)}
    features["a"][7, 2] = np.nan
    features["b"][[60_000, 110_000], 1:] = np.inf
    findings = found("non_finite", dv.Corpus.from_arrays(features))
    places = {(f.recording, f.value, f.frame, f.dimension) for f in findings}
    assert places == {("a", 1, 7, 2), ("b", 4, 60_000, 1)}


def test_each_example_with_nan_is_named_until_they_are_many():
    inputs = noise(100, 10, 3)
    inputs[4, 2, 1] = inputs[9, 5:, 0] = np.nan
    findings = found("non_finite", dv.Examples({"inputs": inputs}))
    places = {(f.recording, f.value, f.frame, f.dimension) for f in findings}
    assert places == {("example 4", 1, 2, 1), ("example 9", 5, 5, 0)}
    inputs[:, 0, 0] = np.nan
    findings = found("non_finite", dv.Examples({"inputs": inputs}))
    assert len(findings) == 21 and sum(f.value for f in findings) == np.isnan(inputs).sum()


def test_nan_is_counted_by_file_where_examples_stay_in_files():
    def source(name, spoilt):
        values = noise(10, 2)
        values[spoilt, 1] = np.nan
        chunks = [(5, {"x": Column(values[:5])}), (5, {"x": Column(values[5:])})]
        return Source(name, lambda fields: chunks)

    sources = [source("a", [3, 8]), source("b", []), source("c", [6])]
    findings = found("non_finite", dv.Examples.from_sources(sources, sources[0]))
    assert [(f.recording, f.value) for f in findings] == [("a, record 3", 2), ("c, record 6", 1)]


def padded(features, labels, fill, before=0):
    def pad(values, value):
        widths = [(before, 1500 - len(values))] + [(0, 0)] * (values.ndim - 1)
        return np.pad(values, widths, constant_values=value)

    return dv.Corpus.from_arrays(
        {name: pad(x, fill) for name, x in features.items()},
        {name: pad(y, IGNORED) for name, y in labels.items()},
    )


@pytest.mark.parametrize(("fill", "before"), [(0, 0), (-100, 40), (np.nan, 40)])
@pytest.mark.parametrize("fault", ["none", "late", "inverted", "rare", "values"])
def test_padding_changes_no_finding(demo, fault, fill, before):
    features, labels = arrays(demo)
    if fault == "late":
        labels = {name: np.roll(y, 12) for name, y in labels.items()}
    elif fault == "inverted":
        labels = {name: 1 - y for name, y in labels.items()}
    elif fault == "rare":
        labels = {name: (np.arange(len(y)) < 14).astype(int) for name, y in labels.items()}
    elif fault == "values":
        features["lj_01_clean"][200:260] = -100
        features["john_06_clean"][33, 4] = np.nan
        features["lj_07_fan_0dB"] += 90
        features["copy"], labels["copy"] = features["lj_07_fan_0dB"], labels["lj_07_fan_0dB"]
    plain = dv.check(dv.Corpus.from_arrays(features, labels))
    findings = dv.check(padded(features, labels, fill, before))
    assert bool(plain) == (fault != "none") and findings.notes == plain.notes
    for finding, expected in zip(findings, plain, strict=True):
        assert (finding.kind, finding.recording) == (expected.kind, expected.recording)
        assert finding.value == pytest.approx(expected.value, nan_ok=True)
        assert finding.frame == (None if expected.frame is None else expected.frame + before)


def test_recordings_that_are_ignored_throughout():
    features, labels = talk(6, 600, 0)
    features[2], labels[2] = np.nan, IGNORED
    assert not dv.check(dv.Corpus.from_arrays(features, labels))
    labels[:] = IGNORED
    assert not found("non_finite", dv.Corpus.from_arrays(features, labels))


def test_ignored_examples_are_no_class():
    def examples(targets):
        return dv.Examples({"inputs": noise(len(targets), 3), "targets": targets})

    few_labelled = examples([0, 1] * 20 + [IGNORED] * 960)
    assert not found("class_imbalance", few_labelled)
    assert not found("split_shift", examples([0, 1] * 500), against=few_labelled)
    assert found("class_imbalance", examples([0] * 97 + [1] * 3 + [IGNORED] * 100))[0].value == 0.97


@pytest.mark.parametrize("recordings", [2, 9])
def test_padding_changes_no_sweep(demo, recordings):
    features, labels = arrays(demo[:recordings])
    contexts = [[0], [-9, 0, 9]]
    plain = dv.sweep_context(dv.Corpus.from_arrays(features, labels), contexts)
    sweep = dv.sweep_context(padded(features, labels, np.nan, 40), contexts)
    np.testing.assert_allclose(sweep.auc, plain.auc, atol=2e-3)
    assert sweep.notes == plain.notes


def test_the_probe_fits_on_labelled_frames_alone():
    features, labels = talk(5, 400, 0, (0.5,))
    labels[:3][np.random.default_rng(0).random((3, 400)) < 0.4] = IGNORED
    features[labels < 0] += 5
    offsets = [-3, 0, 7]
    probe = Probe(list(zip(features, labels, strict=True)), range(5), [offsets])
    rows = np.concatenate([np.roll(features, -k, axis=1) for k in offsets], axis=2)
    expected = np.empty(labels.shape)
    for held in range(5):
        train = (labels >= 0) & (np.arange(5) != held)[:, None]
        x, y = (rows - rows[train].mean(axis=0)) / rows[train].std(axis=0), labels[train]
        ridge = Ridge(alpha=PENALTY * len(y)).fit(x[train], y)
        fitted = ridge.predict(x[train])
        expected[held] = (
            ridge.predict(x[held]) - (fitted[y == 0].mean() + fitted[y == 1].mean()) / 2
        )
    scores, known = probe.scores(offsets), labels >= 0
    np.testing.assert_allclose(scores[known.ravel(), 0], expected[known], atol=1e-3)
    auc = roc_auc_score(labels[known], expected[known])
    assert probe.judge(scores).auc == pytest.approx(auc, abs=1e-4)


def test_a_sweep_passes_over_a_long_ignored_stretch():
    features, labels = talk(1, 6000, 0)
    features[0, 1000:4000], labels[0, 1000:4000] = np.nan, IGNORED
    assert (
        dv.sweep_context(dv.Corpus.from_arrays(features, labels), [[0], [-2, 2]]).auc.min() > 0.95
    )
