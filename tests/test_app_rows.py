"""The app on chunks and whole recordings, clip labels, and normalizers by recording or speaker."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from makers import GRID, control, corpus_of, event, noise, run, shown, wav
from matplotlib import pyplot

import dataviz as dv
from dataviz.plot.batches.parts import class_layers


def clips(count=12):
    """Recordings of growing length by three speakers, who differ in level."""
    recordings = [
        dv.Recording(
            f"c{k}",
            dv.Features(noise(20 + 5 * k, 3, seed=k) + 9 * (k % 3) + k, GRID),
            label=["<b>dog", "cat"][k % 2],
            text=f"<img src=x> word{k}",
            speaker=f"<i>s{k % 3}",
        )
        for k in range(count)
    ]
    return dv.Corpus(recordings)


def overlapping():
    labels = pd.DataFrame({"start": [0.2, 0.5], "end": [0.8, 0.6], "label": ["car", "dog"]})
    return dv.Corpus.from_arrays([noise(100, 3)], [labels], GRID)


def assert_same(one, other):
    assert one.keys() == other.keys()
    for name in one:
        np.testing.assert_array_equal(one[name], other[name])


def hover(page, region, x, y):
    ((reply, _),) = event(page, type="hover", region=region, x=x, y=y)
    return reply["text"]


def test_clips_open_on_whole_recordings_and_their_words_stay_text():
    corpus = clips()
    app = dv.explore(corpus, recording=2, row=2, normalizer=None)
    assert app.rows == "recordings"
    assert_same(app.batches[0], dv.SequenceBatches(corpus)[0])
    for app.tab in ("Recordings", "Batches"):
        text = shown(app.page)
        assert "label: &lt;b&gt;dog · speaker: &lt;i&gt;s2 · “&lt;img src=x&gt; word2”" in text
    spoken = dv.Corpus(replace(r, text="a word") for r in corpus_of([9]))
    assert dv.BatchBrowser(spoken).rows == "recordings"
    app.close()


def test_the_sliders_of_a_chunk_give_its_cost_and_its_code():
    corpus = dv.Corpus.from_arrays([noise(25, 3)], [np.arange(25) // 8 % 2], GRID)  # 8-15 and 24
    app = dv.explore(corpus, tab="Window", normalizer=None, shuffle=True)
    app.rows = "chunks"
    control(app["Window"], "chunk").value = 10
    assert "17% padding · 1 of 2 labels cut in two" in shown(app["Window"])
    app.tab = "Batches"
    control(app["Batches"], "stride").value = 3
    assert "0% padding · 0 of 2 labels cut in two" in shown(app["Batches"])
    expected = dv.SequenceBatches(corpus, chunk=10, stride=3, shuffle=True)[0]
    assert_same(app.batches[0], expected)
    assert_same(run(app.code(), corpus=corpus)["batch"], expected)
    app.context = [0]
    assert (app.rows, app.batch_size, app.batches.shuffle) == ("context", 512, True)
    with pytest.raises(dv.DataError, match="needs chunk="):
        app.session.change(rows="recordings", stride=4)
    assert type(app.batches) is dv.ContextBatches
    app.rows = "chunks"
    assert (app.chunk, app.stride) == (10, 3)
    app.close()


def test_a_users_chunks_are_shown_as_they_are_and_open_in_the_viewer():
    corpus = corpus_of([50, 30])
    mine = dv.SequenceBatches(corpus, 8, chunk=20, normalizer="recording")
    app = dv.explore(mine, tab="Batches", row=4)
    assert app.batches is mine and (app.rows, app.normalizer) == ("chunks", "recording")
    assert "frames 20 to 29 of 30" in shown(app) and "10 frames of padding" in shown(app)
    assert app.page._held().picture_of("source").view.chunk == (20, 30)
    control(app, "Open in viewer").click()
    assert (app.tab, app.recording) == ("Recordings", 1)
    assert app.selection == (20, 30)
    app.rows = "context"
    app.rows = "chunks"
    assert app.batches is mine
    app.close()


def test_a_subclass_does_not_give_way_to_another_batcher():
    class Mine(dv.SequenceBatches):
        pass

    browser = dv.BatchBrowser(Mine(corpus_of([30]), chunk=9))
    browser.chunk = None
    assert type(browser.batches) is Mine and browser.rows == "recordings"
    with pytest.raises(dv.DataError, match="rows must be one of 'chunks', 'recordings'"):
        browser.rows = "context"


@pytest.mark.parametrize("seed", range(3))
def test_each_class_of_a_multi_hot_target_gets_a_layer(seed):
    targets = noise(50, 5, seed=seed) > 1 - seed / 2
    targets[:, 0] = ~targets[:, 1:].any(axis=1)
    about = dv.ContextBatches(overlapping(), [0], multi_hot=True)[0].about
    for layers, target in zip(class_layers(targets, about), targets, strict=True):
        assert set(layers) == set(np.flatnonzero(target))


def test_overlapping_classes_are_both_drawn_and_named():
    browser = dv.BatchBrowser(overlapping(), multi_hot=True, normalizer=None)
    assert hover(browser, "targets", 54.5, 0.5).endswith("class car + dog")
    browser.rows = "recordings"
    assert hover(browser, "batch", 54.5, 0.05).endswith("class car + dog")
    sheet = browser.sheet()

    def colours(frame):
        places = sheet.picture_of("batch").ax.transData.transform([(frame, 0.1), (frame, 0.3)])
        return [tuple(sheet.pixels[-int(y), int(x)]) for x, y in places]

    car, both = colours(35), colours(54)
    assert car[0] == car[1] == both[0] != both[1]


def test_the_findings_follow_multi_hot():
    app = dv.explore(overlapping(), normalizer=None)
    lost = len(app.findings)
    app.multi_hot = True
    assert len(app.findings) == len(dv.check(app.batches)) == lost - 1
    app.close()


@pytest.mark.parametrize("rows", ["context", "recordings"])
def test_the_first_class_of_clips_has_its_colour_in_a_batch(rows):
    browser = dv.BatchBrowser(clips(2), rows=rows, normalizer=None)
    sheet = browser.sheet()

    def colour(ax, *place):
        x, y = ax.transAxes.transform(place)
        return tuple(sheet.pixels[-int(y), int(x)])

    in_batch = colour(sheet.picture_of("targets").regions["targets"], 0.1, 0.9)
    assert in_batch == colour(sheet.picture_of("source").ax, 0.58, 0.98)
    assert np.ptp(in_batch[:3]) > 40  # no grey


@pytest.mark.parametrize("by", ["recording", "speaker"])
def test_the_histograms_and_the_viewer_show_what_a_grouping_feeds(by):
    corpus = clips()
    app = dv.explore(corpus, tab="Normalization", valid=0.3, overlay="splits")
    control(app["Normalization"], "normalizer").value = by
    batch = app.batches[0]
    fed = batch["inputs"][batch["mask"]][:, 0]
    app.wait()
    drawn, _ = app.page._held().picture_of("normalized")._shown["normalized"]
    coded = run(app.code(), data=corpus)["normalized"]["features"]
    for field in (drawn, coded):
        np.testing.assert_allclose([field.min[0], field.max[0]], [fed.min(), fed.max()], rtol=1e-4)
    app.session.change(tab="Recordings", normalized=True, recording=1)
    run(app.code(), data=corpus)
    expected = batch["inputs"][1][batch["mask"][1]].T
    for ax in (app.figure.axes[1], pyplot.gcf().axes[0]):
        assert np.isclose(ax.images[0].get_array().max(), expected.max(), rtol=1e-3)
    app.close()


def test_speakers_are_offered_only_where_all_recordings_have_one():
    browser = dv.BatchBrowser(corpus_of([9]))
    assert control(browser, "normalizer").options == ("recomputed", "recording", "none")
    with pytest.raises(dv.DataError, match="normalization must be one of"):
        browser.normalizer = "speaker"


@pytest.mark.parametrize(
    ("column", "text", "condition"),
    [
        ("any text", "S1 CAT", lambda t: (t.speaker == "<i>s1") & (t.label == "cat")),
        ("text", "word1", lambda t: t.text.str.contains("word1")),
        ("name", "s1", lambda t: t.name == ""),
        ("duration", "> 0.3 <=.6", lambda t: (t.duration > 0.3) & (t.duration <= 0.6)),
        ("duration", "long", lambda t: t.name == ""),
    ],
)
def test_the_table_filters_and_sorts_by_any_column(column, text, condition):
    corpus = clips()
    viewer = dv.FeatureViewer(corpus, show_table=True)
    viewer.wait()
    view = viewer._table._view
    control(viewer, "filter").label = column
    viewer._table._filter.value = text
    for _ in range(2):
        view._handle_custom_msg({"sort": view.page["columns"].index("speaker")}, [])
    table = corpus.table
    expected = table[condition(table)].sort_values("speaker", ascending=False, kind="stable")
    assert [row[0] for row in view.page["rows"]] == expected.name.tolist()
    viewer.close()


@pytest.fixture
def pets(tmp_path):
    """A folder for each of two classes, and a table of its files."""
    paths = [
        wav(tmp_path / kind / f"{kind}{k}.wav", 0.2) for kind in ("cat", "dog") for k in (1, 2)
    ]
    kinds = [path.parent.name for path in paths]
    return pd.DataFrame({"path": list(map(str, paths)), "label": kinds, "fold": [2, 10, 1, 10]})


@pytest.mark.parametrize("form", ["frame", "file", "rows", "paths"])
def test_a_manifest_opens_and_its_code_rebuilds_it(pets, tmp_path, form):
    pets.to_csv(tmp_path / "pets.csv", index=False)
    forms = {"frame": pets, "file": tmp_path / "pets.csv", "rows": pets.to_dict("records")}
    manifest = forms.get(form, pets.path.tolist())
    app = dv.explore(manifest, show_table=True, normalizer=None)
    assert app.data.names == ("cat1", "cat2", "dog1", "dog2")
    assert_same(run(app.code(), data=manifest)["batches"][0], app.batches[0])
    if form != "paths":
        assert app.batches[0]["targets"].tolist() == [0, 0, 1, 1]
        app.wait()
        control(app, "filter").label = "fold"
        app.page._table._filter.value = ">2"
        assert [row[0] for row in app.page._table._view.page["rows"]] == ["cat2", "dog2"]
    app.close()


def test_a_table_of_numbers_is_still_features():
    assert dv.FeatureViewer(pd.DataFrame(noise(9, 2))).splits[""].dims == 2


def test_folders_are_offered_as_labels(pets, tmp_path):
    app = dv.explore(tmp_path, normalizer=None)
    button = control(app, "Folders as labels")
    assert not app.data.classes and button.layout.display is None
    button.click()
    assert (app.labels, app.rows, button.layout.display) == ("folders", "recordings", "none")
    assert run(app.code())["batches"][0]["targets"].tolist() == [0, 0, 1, 1]
    assert_same(app.batches[0], dv.SequenceBatches(dv.read_corpus(tmp_path, labels="folders"))[0])
    app.close()
    assert control(dv.FeatureViewer(tmp_path / "cat"), "Folders as labels").layout.display == "none"
