"""The app shows the object that it was given, is never stale, and waits only for what it uses."""

import shutil
import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import pytest
from makers import GRID, control, corpus_of, descendants, event, noise, run, shown, wav, write

import dataviz as dv
from dataviz.widgets import results, session, speech


def assert_same(one, other):
    assert one.keys() == other.keys()
    for name in one:
        np.testing.assert_array_equal(one[name], other[name])


def settled(app):
    app.wait()
    return shown(app)


def hover(page, region, x, y):
    ((reply, _),) = event(page, type="hover", region=region, x=x, y=y)
    return reply["text"]


@pytest.fixture
def held(monkeypatch):
    """Keep one of the app's functions from ending, until the test does or it is released."""
    release = threading.Event()

    def hold(name, module=session):
        function = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *a, **k: (release.wait(60), function(*a, **k))[1])
        return release

    yield hold
    release.set()


def tiered():
    """A corpus with phones, words, a point and a box."""
    phones = [(k / 4, (k + 1) / 4, "ab"[k % 2], "phone", np.nan, np.nan) for k in range(12)]
    words = [(k, k + 1, word, "word", np.nan, np.nan) for k, word in enumerate(["we", "go", "on"])]
    more = [(1.5, 1.5, "peak", "tone", np.nan, np.nan), (2.2, 2.6, "chirp", "bird", 1000, 3000)]
    columns = ["start", "end", "label", "tier", "low_hz", "high_hz"]
    labels = dv.Labels(pd.DataFrame(phones + words + more, columns=columns))
    audio = dv.Audio(0.1 * noise(48000), 16000)
    return dv.Corpus([dv.Recording("a", dv.features.log_mel(audio), labels, audio)], tier="phone")


# Waiting


def test_code_waits_for_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(results, "_HEAD_START", 60)
    first = wav(tmp_path / "0.wav", 0.1)
    for number in range(1, 320):
        shutil.copy(first, tmp_path / f"{number}.wav")
    write(tmp_path / "999.wav", "not audio")
    app = dv.explore(tmp_path)
    code = app.code()
    assert app.figure and "the first 24 recordings" in shown(app)
    with pytest.warns(dv.DataWarning):
        made = run(code)
    assert len(made["corpus"]) == 320
    assert_same(made["batches"][0], app.batches[0])


def test_holding_out_waits_for_no_files(tmp_path, monkeypatch):
    monkeypatch.setattr(results, "_HEAD_START", 60)
    first = wav(tmp_path / "0.wav", 0.1)
    for name in [*range(1, 310), "late1", "late2"]:
        shutil.copy(first, tmp_path / f"{name}.wav")
    app = dv.explore(tmp_path, valid="lost*", normalizer=None)
    assert "the first 24" in shown(app) and "nothing is held out until" in shown(app)
    with pytest.raises(dv.DataError, match="holds out none"):
        _ = app.batches
    assert "holds out none" in settled(app)
    app.valid, app.split = "late*", "valid"
    assert "the first 24" in shown(app) and "holds out none" not in shown(app)
    assert run(app.code())["corpus"].names == app.data.names == ("late1", "late2")
    assert "nothing is held out" not in settled(app)


def test_the_figure_and_the_batches_do_not_wait_for_the_check(held):
    held("check")
    app = dv.explore()
    assert app.figure and len(app.batches) == 14
    assert "Checking" in shown(app)


def test_the_app_answers_while_a_cell_waits(held):
    held("summarize")
    app, raised = dv.explore(), []

    def cell():
        with pytest.raises(dv.DataError, match="Start again") as error:
            _ = app.batches
        raised.append(error)

    waiting = threading.Thread(target=cell)
    waiting.start()
    while "Summarizing" not in " ".join(r.job.name for r in app.session.results.having("pending")):
        waiting.join(0.01)
    control(app, "›").click()
    control(app, "Stop").click()
    waiting.join(30)
    assert app.recording == 1 and raised


def test_a_script_that_ends_while_a_job_runs_exits_cleanly():
    code = "import dataviz as dv; dv.NormalizationViewer(dv.demo.path('network'), field='jitter')"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


RERUN = """from IPython.core.interactiveshell import InteractiveShell
from ipywidgets.widgets.widget import _instances
shell, counts = InteractiveShell.instance(), []
shell.run_cell("import dataviz as dv; kept = dv.FeatureViewer()", cell_id="a")
shell.run_cell("other = 1", cell_id="a")
for cell in ["app = dv.explore()"] * 4 + ["dv.explore()"] * 3:
    shell.run_cell(cell, cell_id="b", store_history=True)
    counts.append(len(_instances))
print()
print(len(set(counts[:4])), len(set(counts[4:])), shell.ev("kept.comm is not None"))
"""


def test_running_a_cell_again_frees_its_old_app():
    done = subprocess.run([sys.executable, "-c", RERUN], capture_output=True, text=True)
    assert done.stdout.splitlines()[-1] == "1 1 True", done.stderr


def test_a_closed_app_still_gives_its_batches(demo):
    app = dv.explore(demo, batch_size=50)
    before = app.batches[1]
    app.close()
    assert_same(app.batches[1], before)


# The user's object


class Zeroing(dv.ContextBatches):
    def __getitem__(self, index):
        batch = super().__getitem__(index)
        batch["inputs"][:] = 0
        return batch


class Scaling(dv.ContextBatches):
    def __init__(self, corpus, factor):
        super().__init__(corpus, [0], 16)
        self.factor = factor

    def __getitem__(self, index):
        batch = super().__getitem__(index)
        batch["inputs"] *= self.factor
        return batch


@pytest.mark.parametrize("make", [lambda c: Zeroing(c, [0], 16), lambda c: Scaling(c, 0)])
def test_a_subclass_is_shown_as_it_is(demo, make):
    mine = make(demo)
    app = dv.explore(mine, tab="Batches", index=2)
    assert app.batches is mine
    assert not app["Batches"].batch["inputs"].any()
    assert hover(app["Batches"], "batch", 3.5, 0.5).endswith(("· 0", "· -0"))
    assert app.findings.to_records() == dv.check(mine).to_records()
    assert_same(run(app.code(), batches=mine, Zeroing=Zeroing)["batch"], mine[2])


def test_a_subclass_stays_one_or_refuses_the_setting(demo):
    app = dv.explore(Zeroing(demo, [0], 16))
    app.batch_size = 8
    assert type(app.batches) is Zeroing and app.batches[0]["inputs"].shape == (8, 40)
    app = dv.explore(Scaling(demo, 2), tab="Batches")
    with pytest.raises(dv.DataError, match="no setting 'batch_size'"):
        app.batch_size = 8
    assert "Window" not in app.session.tabs and control(app, "shuffle").layout.display == "none"


# Settings


@pytest.mark.parametrize("name", ["reviews.txt", "ratings.csv"])
def test_the_seed_reaches_the_batcher(name):
    assert dv.explore(dv.demo.path(name), shuffle=True, seed=7).batches.seed == 7


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("edges", "bogus", "edges must be one of"),
        ("batch_size", 0, "batch_size must be"),
        ("shuffle", "False", "shuffle must be"),
        ("tier", "word", "no tier 'word'"),
        ("valid", 2.0, "valid"),
        ("colours", "pink", "colours must be"),
        ("threshold", "high", "must be a number"),
        ("split", "test", "split must be"),
        ("channel", 1, "Open them again with channel="),
        ("batchsize", 8, "no setting 'batchsize'"),
        ("layout", "time_last", "no setting 'layout'"),
    ],
)
def test_a_setting_that_cannot_take_effect_is_refused_and_changes_nothing(name, value, message):
    app = dv.explore()
    before = app.code()
    with pytest.raises(dv.DataError, match=message):
        setattr(app, name, value)
    assert app.code() == before


def test_the_layout_of_sequences_is_a_setting():
    app = dv.explore(dv.Examples.synthetic(9, 5, 3))
    app.layout = "time_last"
    assert app.batches[0]["inputs"].shape == (9, 3, 5)


def test_holding_out_takes_effect_on_each_kind(demo):
    ratings, text = dv.read_ratings(dv.demo.path("ratings.csv")), dv.demo.path("reviews.txt")
    for data in (demo, dv.read_examples(text), corpus_of([9] * 10)):
        app = dv.explore(data)
        app.valid = 0.2
        assert [len(x) for x in app.splits.values()] == [len(x) for x in data.split(0.2)]
        app.split = "valid"
        assert_same(run(app.code(), data=data)["batches"][0], app.batches[0])
        app.valid = None
        assert app.data is data
    app = dv.explore(ratings)
    control(app, "hold out").value = 0.2
    app.split = "valid"
    assert_same(app.batches[0], dv.BlockBatches(ratings.split(0.2), split="valid", shuffle=True)[0])
    assert dv.explore(ratings, valid=0.1).data.splits == ratings.split(0.1).splits


def test_the_target_tier_has_a_control():
    corpus = tiered()
    app = dv.explore(corpus)
    control(app, "targets").value = "word"
    assert app.tier == "word" and app.batches.corpus.classes == ("none", "go", "on", "we")
    assert_same(run(app.code(), data=corpus)["batches"][0], app.batches[0])


def test_a_given_normalizer_goes_and_returns_with_its_features(demo):
    given = dv.Normalizer(np.full(40, -50), np.full(40, 9))
    app = dv.explore(demo, normalizer=given)
    for features, choice in (("log_mel", "given"), ("mfcc", "recomputed"), (None, "given")):
        app.features = features
        assert (app.normalization, app.batches.normalizer is given) == (choice, choice == "given")
    with pytest.raises(dv.DataError, match="3 dimensions"):
        app.normalizer = dv.Normalizer(np.zeros(3), np.ones(3))
    assert app.normalizer is given


def test_a_refused_normalizer_does_not_tie_the_given_one_to_other_features(demo):
    given = dv.Normalizer(np.full(40, -50), np.full(40, 9))
    app = dv.explore(demo, normalizer=given)
    app.features = "mfcc"
    with pytest.raises(dv.DataError, match="3 dimensions"):
        app.normalizer = dv.Normalizer(np.zeros(3), np.ones(3))
    assert app.normalization == "recomputed"
    app.features = None
    assert app.normalizer is given


def test_ratings_are_not_held_out_twice():
    app = dv.explore(dv.read_ratings(dv.demo.path("ratings.csv"), valid=0.1))
    for valid, message in ((0.1, "a valid split already"), ("a*", "must be a number")):
        with pytest.raises(dv.DataError, match=message):
            app.valid = valid


def test_a_batcher_of_one_epoch_stays_so(demo):
    app = dv.explore(dv.ContextBatches(demo, [0], 64, shuffle=True).epoch(3))
    app.batch_size = 32
    for batches in (app.batches, run(app.code())["batches"]):
        assert_same(next(iter(batches)), next(iter(batches)))


# Scores


def scores_of(corpus):
    return {r.name: r.frame_labels * 0.5 + 0.1 for r in corpus}


def test_a_threshold_is_kept_exactly_and_logits_get_0(demo):
    viewer = dv.FeatureViewer(demo, scores=scores_of(demo), threshold=0.004)
    viewer.recording = 1
    assert viewer.threshold == control(viewer, "threshold").value == 0.004
    logits = {name: scores - 0.3 for name, scores in scores_of(demo).items()}
    assert dv.FeatureViewer(demo, scores=logits).threshold == 0


def test_scores_are_kept_by_recording():
    app = dv.explore()
    train, valid = app.splits.values()
    app.scores = scores_of(train) | scores_of(valid)
    for settings in ({"split": "valid"}, {"features": "mfcc"}, {"split": "train"}):
        app.session.change(**settings)
        assert "score 0.6" in hover(
            app.page, "features", app.data[0].labels.tier().start[0] + 0.1, 1
        )
    app.features = lambda audio: dv.features.log_mel(audio, dv.FrameGrid(16000, 400, 320))
    assert "for other recordings or other frames" in shown(app)
    app.features = None
    assert len(app.scores) == 9 and "other frames" not in shown(app)


def test_scores_do_not_pass_to_a_namesake_in_another_split():
    app = dv.explore(
        {"train": corpus_of([30]), "valid": corpus_of([30], seed=1)}, scores=[np.ones(30)]
    )
    app.split = "valid"
    assert not app.scores


@pytest.mark.parametrize("change", [{"threshold": 0.9}, {"recording": 2}, {"selection": (0, 1)}])
def test_the_disagreement_line_is_current_or_gone(demo, change):
    scores = scores_of(demo)
    scores[demo.names[5]][300:360] = 0.7 - scores[demo.names[5]][300]
    viewer = dv.FeatureViewer(demo, scores=scores)
    control(viewer, "Worst disagreements ›").click()
    assert "1 of " in shown(viewer)
    viewer.session.change(**change)
    assert "1 of " not in shown(viewer)


# Comparisons


@pytest.mark.parametrize("change", [{"features": "mfcc"}, {"context": [0]}, {"split": "valid"}])
def test_a_map_goes_with_its_settings(change):
    tuner = dv.WindowTuner()
    tuner.compare("grids")
    assert tuner.sweep and "Click a setting" in settled(tuner)
    event(tuner, type="click", region="map", x=1.5, y=2.5)
    assert "Click a setting" in shown(tuner)  # adopting one of its grids leaves it true
    tuner.session.change(**change)
    assert tuner.sweep is None and "Click a setting" not in shown(tuner)
    assert "map" not in tuner.surface.frame["regions"] and "sweep" not in tuner.code()


def test_a_stopped_comparison_does_not_start_again_for_old_settings(held):
    release = held("sweep_grid", speech)
    tuner = dv.WindowTuner()
    tuner.compare("grids")
    control(tuner, "Stop").click()
    tuner.context = [0]
    release.set()
    control(tuner, "Start again").click()
    assert tuner.sweep is None


def test_the_reason_for_a_failed_comparison_stays():
    features = [noise(300, 2, seed=k) for k in range(4)]
    features[1][7] = np.nan
    tuner = dv.explore(
        dv.Corpus.from_arrays(features, [np.arange(300) // 50 % 2] * 4), tab="Window"
    )
    control(tuner, "Compare contexts").click()
    tuner.wait()
    event(tuner.page, type="screen", screen=[800, 1, False])
    assert "not finite" in tuner.page._error.value and tuner.page.surface.layout.display is None


def test_a_button_that_cannot_work_is_disabled(demo):
    assert control(dv.WindowTuner(noise(50, 2)), "Compare contexts").disabled
    tuner = dv.WindowTuner(demo[:1], features="mrcg")
    assert (
        control(tuner, "Compare grids").disabled and not control(tuner, "Compare contexts").disabled
    )


# Findings and the normalizer


def choose(app, kind):
    number = [finding.kind for finding in app.findings].index(kind)
    app.tab = "Findings"
    app["Findings"]._table._view._handle_custom_msg({"choose": number}, [])


def test_findings_judge_the_normalizer_in_use(real, tmp_path):
    app = dv.explore(real / "bdnn", tab="Normalization")
    assert "normalizer_mismatch" in [finding.kind for finding in app.findings]
    app.wait()
    assert app.dim == 65 and control(app, "furthest off").label.startswith("65:")
    choose(app, "normalizer_mismatch")
    assert (app.tab, app.normalization) == ("Normalization", "stored")
    app.normalization = "recomputed"
    assert "normalizer_mismatch" not in [finding.kind for finding in app.findings]
    app.wait()
    control(app, "file (.mat, .npz or .ini)").value = str(tmp_path / "new.mat")
    control(app, "Save recomputed").click()
    assert app.batches.normalizer.recipe.reading["path"] == tmp_path / "new.mat"
    assert "new.mat" in app.code() and "normalizer_mismatch" not in [f.kind for f in app.findings]


def test_every_split_is_checked_and_a_click_goes_there():
    bad = noise(200, 3, seed=1)
    bad[70, 1] = np.nan
    splits = {
        "train": dv.Corpus.from_arrays([noise(200, 3)]),
        "valid": dv.Corpus.from_arrays([bad]),
    }
    app = dv.explore(splits)
    assert (app.findings[0].kind, app.findings[0].split) == ("non_finite", "valid")
    choose(app, "non_finite")
    assert app.split == "valid" and app.selection == (70, 71)
    app.tab = "Findings"
    made = run(app.code(), corpus=splits["valid"], train=splits["train"])
    assert made["findings"].to_records() == app.findings.to_records()


def test_a_stopped_check_is_an_error(held):
    release = held("check")
    app = dv.explore(tab="Findings")
    control(app, "Stop").click()
    release.set()
    assert "Checking was stopped" in shown(app) and "No findings" not in shown(app)
    with pytest.raises(dv.DataError, match="Start again"):
        _ = app.findings
    control(app, "Start again").click()
    assert len(app.findings) == 0


def test_a_field_that_the_normalizer_lacks_is_shown_raw():
    examples = dv.Examples({"a": noise(40), "b": noise(40, seed=1) + 9})
    viewer = dv.NormalizationViewer(examples, normalizer=dv.Normalizer(0, 1, "a"), field="a")
    assert "normalized: " in settled(viewer)
    viewer.field = "b"
    assert "normalized: " not in shown(viewer) and "has nothing for" in shown(viewer)


def test_settings_that_give_no_batches_leave_no_old_text():
    browser = dv.BatchBrowser(corpus_of([9]), normalizer=None)
    assert "Row 0" in shown(browser)
    browser.edges = "drop"
    assert "There are no batches" in shown(browser) and "Row 0" not in shown(browser)
    assert browser.surface.layout.display == "none"


def test_an_error_stays_until_the_user_acts(held):
    release = held("check")
    app = dv.explore(tab="Window", context=[-3, 0])
    control(app["Window"], "offsets").value = "1 x"
    release.set()
    assert "is not an offset" in settled(app)
    app.recording = 1
    assert "is not an offset" not in shown(app)


# Code


def test_code_for_labels_alone(tmp_path):
    path = write(tmp_path / "a.txt", "0\t1\tcat\n1\t2\tdog\n")
    app = dv.explore(path, span=(0.5, 1.5))
    np.testing.assert_array_equal(run(app.code())["viewer"].sheet().pixels, app.page.sheet().pixels)


def test_what_cannot_be_written_is_one_line_to_fill_in(demo, monkeypatch):
    scores, features = scores_of(demo), lambda audio: dv.features.mfcc(audio)
    app = dv.explore(demo, scores=scores, features=features)
    blanks = [line for line in app.code().splitlines() if "Fill in" in line]
    assert [line.split("#")[0] for line in blanks] == ["features = ...  ", "scores = ...  "]
    assert_same(run(app.code(), scores=scores, features=features)["batches"][0], app.batches[0])
    monkeypatch.setattr(sys.modules["__main__"], "mine", app, raising=False)
    assert_same(run(app.code(), mine=app)["batches"][0], app.batches[0])


def test_code_keeps_the_dict_behind_some_classes(tmp_path):
    wav(tmp_path / "a.wav")
    write(tmp_path / "a.txt", "0\t0.4\tcat\n0.5\t1\tdog\n")
    train = dv.read_corpus(tmp_path, classes={"cat": "pet", "dog": "pet"})
    app = dv.explore(tmp_path, classes=train.classes)
    assert app.batches[0]["targets"].any()
    assert_same(run(app.code())["batches"][0], app.batches[0])


def test_code_does_not_overwrite_the_data_that_it_reads(monkeypatch):
    corpus = corpus_of([9] * 10)
    monkeypatch.setattr(sys.modules["__main__"], "corpus", corpus, raising=False)
    app = dv.explore(corpus, valid=0.3, split="valid")
    made = run(app.code(), corpus=corpus)
    assert made["corpus"] is corpus
    assert_same(made["batches"][0], app.batches[0])


@pytest.mark.filterwarnings("ignore::dataviz.DataWarning")
def test_code_for_real_stored_features(real):
    apps = [dv.explore(path) for path in (real / "features", *(real / "features").glob("*.ark"))]
    apps = [app for app in apps if type(app).__name__ != "Refusal" and app.data.frames.any()]
    for app in apps:
        assert_same(run(app.code())["batches"][0], app.batches[0])
    assert any("stored normalizer has other dimensions" in shown(app) for app in apps)


# Pointer and keys


def test_keys_step_through_the_tier_that_was_clicked():
    viewer = dv.FeatureViewer(tiered())
    event(viewer, type="click", region="lanes", x=0.5, y=1.5)
    assert "word: we · 0.000 s to 1.000 s · 1.000 s long" in shown(viewer)
    event(viewer, type="key", key="n")
    assert viewer.selection == (1, 2) and "word: go" in shown(viewer)
    event(viewer, type="key", key="Escape")
    assert viewer.selection is None and "Selected" not in shown(viewer)
    event(viewer, type="key", key="n")
    assert viewer.selection == (0, 0.25)


def test_a_point_and_a_box_can_be_selected():
    viewer = dv.FeatureViewer(tiered())
    event(viewer, type="click", region="lanes", x=1.505, y=2.5)
    assert "tone: peak · at 1.500 s" in shown(viewer)
    band = int(np.searchsorted(viewer.session.current.features.frequencies, 2000))
    event(viewer, type="click", region="features", x=2.4, y=band)
    assert "chirp · 2.200 s to 2.600 s · 0.400 s long · 1,000 to 3,000 Hz" in shown(viewer)


def test_a_row_that_is_opened_is_marked_with_its_taps():
    app = dv.explore(tab="Batches", row=100, context=[-30, 0, 30])
    assert control(app["Batches"], "offsets").value == "-30 0 30"
    control(app, "Open in viewer").click()
    paths = [
        patch.get_path().vertices for patch in app.figure.axes[1].patches if patch.get_visible()
    ]
    times = GRID.frames_to_seconds(np.array([70, 100, 130]))
    assert any(len(path) == 6 and np.allclose(path[::2, 0], times) for path in paths)


def test_a_dot_among_many_items_reads_as_its_rating():
    ratings = dv.Ratings([0, 1, 1], [12_345, 0, 19_999], [4, 1, 5], shape=(2, 20_000))
    browser = dv.BatchBrowser(ratings, shuffle=False)
    assert hover(browser, "rows", 12_345 + 3, 0.5) == "user 0 · item 12345 · rating 4"


def test_a_long_text_that_is_cut_at_the_front_shows_the_words_that_are_kept():
    words = ["<pad>", "<unk>", *(f"w{k}" for k in range(620))]
    examples = dv.Examples({"inputs": [np.arange(2, 622)]}, vocabulary=words)
    text = shown(dv.BatchBrowser(examples, max_length=100, pad="front"))
    assert "<s>w519</s> <b>w520</b>" in text and text.count("<b>w") == 100


def test_a_limit_at_the_longest_example_and_the_side_that_is_cut_are_on_screen():
    browser = dv.BatchBrowser(dv.Examples({"inputs": [[1] * 9, [1], [1]]}), batch_size=1)

    def caption():
        return " ".join(t for _, _, t in browser._held().picture_of("lengths")._text.captions)

    assert (
        control(browser, "no limit").value and "to the longest in a batch, never cut" in caption()
    )
    control(browser, "no limit").value = False
    browser.pad = "front"
    assert browser.max_length == 9 and "padded at the front to 9, cut at the front" in caption()


# What is said


def test_stored_features_are_not_said_to_be_computed(demo, tmp_path):
    assert "computed from the audio" in shown(dv.explore())
    dv.write_corpus(tmp_path / "out", demo[:2])
    assert "computed from the audio" not in shown(dv.explore(tmp_path / "out"))


def test_all_of_many_recordings_can_be_reached():
    viewer = dv.FeatureViewer(corpus_of([3] * 1200))
    names = next(w for w in descendants(viewer) if len(getattr(w, "options", ())) > 400)
    names.label = "… 700 more"
    names.label = "… 200 more"
    assert viewer.recording == 1000 and names.options[0][0] == "… 1,000 before these"
