import gc
import shutil
import sys
import threading
import tracemalloc

import numpy as np
import pytest
import records
from IPython.lib.pretty import pretty
from ipywidgets.widgets.widget import _instances as live_widgets
from makers import (
    GRID,
    bdnn,
    control,
    corpus_of,
    descendants,
    event,
    noise,
    pixels,
    run,
    shown,
    wav,
    write,
)
from matplotlib import pyplot
from matplotlib.figure import Figure

import dataviz as dv
from dataviz import commands
from dataviz.widgets import results, session


def screen(app):
    app.wait()
    return app.page.sheet().pixels.copy()


def test_the_demo_opens_as_splits_with_the_training_normalizer(demo):
    app = dv.explore()
    assert "9 recordings" in shown(app) and "57% speech" in shown(app)
    app.split = "valid"
    assert "3 recordings" in shown(app)
    np.testing.assert_array_equal(app.normalizer.mean, dv.summarize(demo)["features"].mean)


def test_splits_share_class_numbers_and_may_keep_labels_apart(tmp_path):
    for split, text in (("train", "0\t0.5\tcat\n0.5\t1\tdog"), ("valid", "0\t1\tdog")):
        wav(tmp_path / split / "1.wav")
        write(tmp_path / "labels" / split / "1.txt", text)
    app = dv.explore(tmp_path, split="valid")
    assert app.data.classes == ("none", "cat", "dog")
    assert set(run(app.code())["batches"][0]["targets"]) == {2}


def test_tabs_share_one_state():
    app = dv.explore(tab="Window")
    control(app, "w").value, control(app, "hop (ms)").value = 28, 20
    assert app["Batches"].batch.about.offsets == (-28, -19, -10, -1, 0, 1, 10, 19, 28)
    assert app.batches.corpus[0].features.grid.hop == 320 and "25 ms / 20 ms" in shown(app)


@pytest.mark.parametrize("tab", ["Recordings", "Batches", "Normalization", "Window"])
def test_code_gives_the_same_batches(tab):
    app = dv.explore(
        tab="Window", split="valid", shuffle=True, batch_size=100, epoch=2, targets="taps"
    )
    control(app, "window (ms)").value = 40
    app.tab = tab
    ours, theirs = app.batches[3], run(app.code())["batches"][3]
    for name in ours:
        np.testing.assert_array_equal(ours[name], theirs[name])


def test_a_users_batcher_is_shown_as_it_is():
    corpus, normalizer = corpus_of([40, 30]), dv.Normalizer([1, 2, 3], [2, 2, 2])
    mine = dv.ContextBatches(
        corpus, [-2, 0], 8, normalizer=normalizer, shuffle=True, seed=4, one_hot=True
    )
    browser = dv.BatchBrowser(mine.epoch(1).shard(1, 2), index=2)
    for batch in (browser.batch, run(browser.code(), corpus=corpus)["batch"]):
        for name, values in mine.epoch(1).shard(1, 2)[2].items():
            np.testing.assert_array_equal(batch[name], values)


@pytest.mark.parametrize("normalized", [False, True])
def test_code_draws_the_same_picture(normalized):
    viewer = dv.FeatureViewer(recording=3, span=(1.5, 4), normalized=normalized, colours="viridis")
    run(viewer.code())
    ours, theirs = viewer.figure.axes[1], pyplot.gcf().axes[0]
    assert ours.get_xlim() == theirs.get_xlim() == (1.5, 4)
    assert ours.images[0].get_clim() == theirs.images[0].get_clim()
    assert theirs.images[0].get_cmap().name == "viridis"
    np.testing.assert_array_equal(ours.images[0].get_array(), theirs.images[0].get_array())


@pytest.mark.parametrize(
    ("kind", "first", "second"),
    [
        (
            "FeatureViewer",
            {"span": (0, 0.05), "normalized": True},
            {"recording": 4, "span": (1, 3), "normalized": False},
        ),
        ("FeatureViewer", {"span": (0, 2)}, {"span": (3, 6)}),
        ("BatchBrowser", {"batch_size": 7, "row": 3}, {"batch_size": 300, "index": 2, "row": 99}),
        ("NormalizationViewer", {"log_density": True}, {"dim": 7, "log_density": False}),
        ("WindowTuner", {"context": [0]}, {"context": dv.Context.bdnn(40, 13)}),
    ],
)
def test_going_from_one_state_to_another_equals_drawing_it_fresh(demo, kind, first, second):
    driven = getattr(dv, kind)(demo, **first)
    before = screen(driven)
    driven.session.change(**second)
    np.testing.assert_array_equal(screen(driven), screen(getattr(dv, kind)(demo, **second)))
    assert not np.array_equal(before, screen(driven))
    assert np.mean(np.abs(pixels(driven.figure.axes[0]) - screen(driven)[..., :3]) > 40) < 0.01


def test_bad_files_are_named_as_text_and_the_rest_opens(tmp_path):
    wav(tmp_path / "<img src=x>.wav")
    write(tmp_path / "<img src=x>.txt", "0\t1\t$5 <b>_x^")
    write(tmp_path / "<script>'.wav", "not audio")
    app = dv.explore(tmp_path)
    for tab in ("Batches", "Normalization", "Window", "Recordings"):
        app.tab = tab
        assert screen(app).any() and not app.page._error.value
    assert "&lt;script&gt;" in shown(app) and "&lt;img src=x&gt;" in shown(app)
    assert not any(tag in shown(app) for tag in ("<script", "<img", "<b>_x"))
    with pytest.warns(dv.DataWarning):
        assert run(app.code())["corpus"].names == ("<img src=x>",)


def test_errors_show_inside_the_app_and_pass(tmp_path):
    for number in (1, 2):
        bdnn(tmp_path, number, noise(50, 4), np.zeros(50))
    viewer = dv.FeatureViewer(tmp_path)
    (tmp_path / "se_mrcg_002.bin").unlink()
    control(viewer, "›").click()
    assert "se_mrcg_002.bin cannot be read" in shown(viewer)
    control(viewer, "‹").click()
    assert "cannot be read" not in shown(viewer)
    with pytest.raises(dv.DataError, match="no setting 'spam'"):
        dv.explore(spam=1)


def test_the_readout_gives_the_value_under_the_pointer(demo):
    ((reply, _),) = event(dv.FeatureViewer(demo), type="hover", region="features", x=1.0125, y=5.5)
    value = f"{demo[0].features.values[100, 5]:.4g}".replace("-", "−")
    assert reply["text"] == f"1.012 s · frame 100 · dim 5 (441 Hz) · {value} dB · target: speech"


def buffers(state):
    """Yield all bytes in a widget's state, which is what a notebook may save."""
    if isinstance(state, bytes | memoryview):
        yield bytes(state)
    elif isinstance(state, dict | list | tuple):
        for part in state.values() if isinstance(state, dict) else state:
            yield from buffers(part)


def test_only_the_selection_is_sent_and_at_its_true_level():
    sine = (1e-6 * np.sin(np.arange(32000) / 5)).astype(np.float32)
    viewer = dv.FeatureViewer(dv.Audio(sine, 16000), selection=(0.4, 0.9))
    (message, (sound,)), _ = event(viewer, type="key", key=" ")
    np.testing.assert_array_equal(np.frombuffer(sound, np.float32), sine[6400:14400])
    assert message == {"type": "audio", "rate": 16000, "start": 0.4}
    assert not any(
        sound[:400] in kept for w in descendants(viewer) for kept in buffers(w.get_state())
    )


def test_keys_walk_through_the_labels(demo):
    viewer, visited = dv.FeatureViewer(demo, span=(0, 2)), []
    for key in "nnnp":
        event(viewer, type="key", key=key)
        visited.append(viewer.selection)
        assert viewer.span[0] <= viewer.selection[0] < viewer.selection[1] <= viewer.span[1]
    labels = list(demo[0].labels.to_frame()[["start", "end"]].itertuples(index=False, name=None))
    assert visited == [labels[0], labels[1], labels[2], labels[1]]


def test_the_jump_goes_to_the_worst_disagreement(demo):
    scores = [r.frame_labels.astype(float) for r in demo]
    scores[5][300:360] = 1 - scores[5][300]
    viewer = dv.FeatureViewer(demo, scores=scores)
    control(viewer, "Worst disagreements ›").click()
    assert viewer.recording == 5 and viewer.selection[0] == pytest.approx(3.0075)
    run(viewer.code(), scores=scores)


def test_the_table_sorts_filters_and_opens(demo):
    viewer = dv.FeatureViewer(demo)
    control(viewer, "Table").value = True
    viewer.wait()
    table = viewer._table
    table._view._handle_custom_msg({"sort": 3}, [])
    table._filter.value = "JOHN"
    johns = sorted((r for r in demo if "john" in r.name), key=lambda r: r.frame_labels.mean())
    assert [row[0] for row in table._view.page["rows"]] == [r.name for r in johns]
    level = 10 * np.log10(np.mean(johns[0].audio.samples ** 2))
    assert table._view.page["rows"][0][-1] == f"{level:.1f}"
    table._view._handle_custom_msg({"choose": table._view.page["ids"][0]}, [])
    assert demo[viewer.recording] is johns[0]


def test_class_shares_equal_those_of_the_batches():
    batches = dv.ContextBatches(corpus_of([50, 31]), [0], 8, shuffle=True).shard(1, 2)
    expected = [np.bincount(b["targets"], minlength=3) / len(b["targets"]) for b in batches]
    np.testing.assert_allclose(batches.class_shares(), expected)


def test_a_large_folder_opens_on_its_first_files_and_then_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(results, "_HEAD_START", 60)
    first = wav(tmp_path / "0.wav", 0.1)
    for number in range(1, 400):
        shutil.copy(first, tmp_path / f"{number}.wav")
    app = dv.explore(tmp_path)
    assert "the first 24 recordings" in shown(app) and app.page.surface.frame["image"]
    assert len(app.data) == 400
    app.wait()
    assert "400 recordings" in shown(app) and "the first" not in shown(app)


def test_a_long_recording_is_estimated_and_then_exact(monkeypatch):
    monkeypatch.setattr(results, "_HEAD_START", 60)
    values = np.zeros((200_000, 4), np.float32)
    values[123_457] = 9
    viewer = dv.FeatureViewer(dv.Features(values, GRID), span=(0, 2000))
    assert "estimated" in viewer.surface.frame["hint"]
    assert viewer.sheet().figure.axes[1].images[0].get_array().max() == 0
    assert viewer.figure.axes[1].images[0].get_array().max() == 9
    viewer.wait()
    assert "estimated" not in viewer.surface.frame["hint"]


def test_the_output_holds_a_small_picture():
    picture = dv.explore()._repr_mimebundle_()["image/png"]
    assert picture.startswith(b"\x89PNG") and 5_000 < len(picture) < 150_000


def test_nothing_piles_up():
    def figures():
        gc.collect()
        return sum(type(thing) is Figure for thing in gc.get_objects())

    corpus, before = corpus_of([3000]), figures()
    for _ in range(20):
        dv.FeatureViewer(corpus)
    assert figures() - before <= 8 and not pyplot.get_fignums()

    widgets = len(live_widgets)
    app = dv.explore(corpus, tab="Batches", batch_size=4, normalizer=None)
    opened = len(live_widgets)
    browser = app["Batches"]
    for index in range(400):
        browser.index = index
    tracemalloc.start()
    for index in range(400, 500):
        browser.index = index
        if index == 420:
            figures()
            early = tracemalloc.get_traced_memory()[0]
    figures()
    grown = tracemalloc.get_traced_memory()[0] - early
    tracemalloc.stop()
    assert grown < 2e6 and len(live_widgets) == opened
    app.close()
    assert len(live_widgets) == widgets


@pytest.mark.parametrize("folder", ["bdnn", "meetings", "conversation", "birds"])
def test_real_folders_open_in_every_tab(real, folder):
    app = dv.explore(real / folder)
    for tab in app.session.tabs:
        app.tab = tab
        app.wait()
        assert not app.page._error.value
    assert ("trñ00: unlabelled" in shown(app)) == (folder == "meetings")


def look_everywhere(app):
    """Draw each tab and hover over and click on each region."""
    for tab in app.session.tabs:
        app.tab = tab
        app.wait()
        for name, region in app.page.surface.frame.get("regions", {}).items():
            for kind in ("hover", "click"):
                app.tab = tab
                event(
                    app.page, type=kind, region=name, x=np.mean(region["x"]), y=np.mean(region["y"])
                )
                assert not app[tab]._error.value, (tab, name)
        assert not app[tab]._error.value, tab


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("gestures.ts", {"layout": "flat", "one_hot": True, "target_length": 9, "max_length": 20}),
        ("reviews.txt", {"valid": 0.2, "split": "valid", "vocabulary_size": 20, "pad": "front"}),
        ("ratings.csv", {"valid": 0.2, "split": "valid", "shape": (30, 50)}),
        ("network", {"inputs": "traffic", "targets": "delay", "split": "valid"}),
        ("speech", {}),
    ],
)
def test_each_kind_is_shown_and_its_code_gives_its_batches(name, settings):
    app = dv.explore(dv.demo.path(name), **settings)
    look_everywhere(app)
    for tab in ("Normalization", "Batches"):
        app.tab = tab
        theirs = run(app.code())["batches"][1]
        for key, values in app.batches[1].items():
            np.testing.assert_array_equal(values, theirs[key])


def test_the_length_slider_gives_its_cost_and_words_stay_text():
    examples = dv.Examples(
        {"inputs": [[2, 3, 1, 3], [3]]}, vocabulary=["<pad>", "<unk>", "<img src=x>", "b"]
    )
    browser = dv.BatchBrowser(examples)
    control(browser, "maximum length").value = 2
    assert "1 cut short (40% of all steps) · 25% padding" in shown(browser)
    assert "<b>&lt;img src=x&gt;</b> <b>b</b> <s>" in shown(browser)


def test_real_tables_and_records_open(real, answers):
    refused = ("test_regions", "elwc", "README", "readme")
    for name in answers:
        if name.startswith(("routenet", "tfrecords", "ratings", "sequences")):
            if any(word in name for word in refused):
                with pytest.raises(dv.DataError):
                    dv.explore(real / name)
            elif "per-file" not in name or "_0" in name:
                look_everywhere(dv.explore(real / name))


def test_statistics_are_fitted_on_train_wherever_it_stands():
    splits = {
        name: dv.Corpus.from_arrays([noise(50, 2) + shift])
        for name, shift in (("valid", 9), ("train", 0))
    }
    assert abs(dv.explore(splits).normalizer.mean).max() < 1


def test_code_names_the_app_if_the_data_has_no_name(monkeypatch):
    app = dv.explore(noise(50, 2))
    monkeypatch.setattr(sys.modules["__main__"], "mine", app, raising=False)
    np.testing.assert_array_equal(
        run(app.code(), mine=app)["batches"][0]["inputs"], app.batches[0]["inputs"]
    )


def test_a_transform_that_reshapes_is_shown_from_before():
    browser = dv.BatchBrowser(
        dv.SequenceBatches(dv.Examples.synthetic(9, 5), transform=lambda b: {"x": b["inputs"]})
    )
    assert list(browser.batch) == ["x"] and "before the transform" in browser.surface.frame["hint"]


def test_a_damaged_file_among_many_records_is_named(tmp_path):
    for number in range(6):
        write(
            tmp_path / f"{number}.tfrecord",
            records.framed([records.example({"x": [1.0, 2.0]})])[: -1 if number == 5 else None],
        )
    (app := dv.explore(tmp_path)).wait()
    app.tab = "Normalization"
    assert "5.tfrecord, record 0" in shown(app) and "the first 1 example" in shown(app)
    with pytest.raises(dv.DataError, match=r"5\.tfrecord, record 0"):
        _ = app.batches


def test_no_batcher_is_handed_out_without_the_normalizer_that_was_stopped(demo, monkeypatch):
    go = threading.Event()
    monkeypatch.setattr(session, "summarize", lambda data: go.wait() and dv.summarize(data))
    app = dv.explore(demo, tab="Batches")
    control(app, "Stop").click()
    go.set()
    for ask in (lambda: app.batches, lambda: app.normalizer):
        with pytest.raises(dv.DataError, match="Start again"):
            ask()
    app.normalization = "none"
    assert app.batches.normalizer is None
    app.normalization = "recomputed"
    control(app, "Start again").click()
    np.testing.assert_array_equal(app.batches.normalizer.mean, dv.summarize(demo)["features"].mean)


def listed(app):
    return next(part.text for part in descendants(app) if type(part).__name__ == "_Listing")


def save_as(app, path):
    control(app, "file (.mat, .npz or .ini)").value = str(path)
    control(app, "Save recomputed").click()


def test_the_code_on_screen_follows_the_state_and_reads_a_saved_normalizer(tmp_path):
    app = dv.explore(tab="Normalization")
    control(app, "Code").value = True
    app.wait()
    save_as(app, tmp_path / "a.mat")
    app.tab = "Batches"
    assert listed(app) == app.code() and "read_normalizer" in listed(app)
    np.testing.assert_array_equal(
        run(listed(app))["batches"][1]["inputs"], app.batches[1]["inputs"]
    )
    app.tab = "Window"
    control(app, "bands").value = 24
    app.wait()
    assert "bands=24" in listed(app) and "read_normalizer" not in listed(app)
    app.tab, before = "Normalization", (tmp_path / "a.mat").read_bytes()
    assert "Wrote" not in shown(app)
    save_as(app, tmp_path / "a.mat")
    assert "exists" in shown(app) and (tmp_path / "a.mat").read_bytes() == before


def test_the_app_writes_the_ini_that_the_command_writes(tmp_path):
    folder, paths = (
        dv.demo.path("network"),
        [write(tmp_path / f"{n}.ini", "[A]\nb = 1\n") for n in "ab"],
    )
    app = dv.NormalizationViewer(folder)
    app.wait()
    save_as(app, paths[0])
    commands.run("stats", [str(folder), "--ini", str(paths[1])])
    assert paths[0].read_text() == paths[1].read_text() and "mean_delay" in paths[0].read_text()


def test_a_normalizer_is_not_saved_from_the_first_files_alone(tmp_path):
    for number in range(6):
        data = records.framed([records.example({"x": [float(number)]})])
        write(tmp_path / f"{number}.tfrecord", data[: -3 if number == 5 else None])
    app = dv.NormalizationViewer(tmp_path)
    app.wait()
    save_as(app, tmp_path / "a.ini")
    assert "Only the first files" in shown(app) and not (tmp_path / "a.ini").exists()


@pytest.mark.parametrize("name", ["class", "dv", "corpus", "Train", "held out"])
def test_code_runs_whatever_a_split_is_called(name):
    parts = [dv.read_corpus(dv.demo.path(f"speech/{part}")) for part in ("train", "valid")]
    app = dv.explore({"train": parts[0], name: parts[1]}, tab="Findings")
    made = run(app.code())
    assert len(made["corpus"]) == 9 and len(made["findings"]) == len(app.findings)


def test_a_row_opens_in_the_viewer_whatever_the_transform_returns():
    app = dv.explore(tab="Batches", index=1, row=7, transform=lambda batch: (batch["inputs"],))
    control(app, "Open in viewer").click()
    assert (app.tab, app.frame) == ("Recordings", 519)


def test_the_batcher_does_not_wait_for_the_check(monkeypatch):
    release = threading.Event()
    monkeypatch.setattr(session, "check", lambda *_, **__: release.wait(30) and None)
    app = dv.explore()
    assert len(app.batches) == 14 and "Checking" in shown(app)
    app.close()
    release.set()


def test_public_objects_display_their_content(demo):
    app, batches = dv.explore(), dv.ContextBatches(demo, [-1, 0])
    finding = dv.check(demo, normalizer=dv.Normalizer(0, 1))[0]
    assert pretty(app.code()).startswith("import dataviz as dv\n\ncorpus")
    assert "512 rows of 2 taps × 40 dims" in pretty(batches)
    assert "0 epochs" in pretty(batches.cursor()) and "4 labels" in pretty(demo[0].labels.tier())
    assert pretty(finding).startswith("error: normalizer_mismatch")


def test_any_setting_is_an_attribute_of_the_app():
    app = dv.explore()
    app.batch_size, app.shuffle, app.context = 64, True, [-1, 0]
    assert app.batches[0]["inputs"].shape == (64, 80) and app.batches.shuffle and app.shuffle
    assert not hasattr(app, "batchsize")


@pytest.mark.parametrize("valid", ["cori*", 0.3])
def test_held_out_recordings_stay_out_of_the_normalizer_and_the_code(demo, valid):
    app, (train, _) = dv.explore(dv.demo.path("speech/train"), valid=valid), demo.split(valid)
    np.testing.assert_array_equal(app.normalizer.mean, dv.summarize(train)["features"].mean)
    app.split, app.features = "valid", dv.features.mfcc
    made = run(app.code())
    assert made["train"].names == train.names
    np.testing.assert_array_equal(made["batches"][0]["inputs"], app.batches[0]["inputs"])


def test_the_code_for_some_recordings_needs_no_notebook(demo):
    assert run(dv.explore(demo[2:7][[0, 3]]).code())["corpus"].names == demo.names[2:6:3]
