"""Static plots behave as any matplotlib plot does, and the commands as JupyterLab's do."""

import base64
import io
import itertools
import json
import os
import re
import socket
import subprocess
import sys
import time
import urllib.request
import warnings
from contextlib import contextmanager
from functools import partial
from importlib.metadata import version
from pathlib import Path
from unittest import mock

import matplotlib
import nbformat
import numpy as np
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from makers import GRID, noise, pixels, run, wav, write
from matplotlib import font_manager, pyplot
from matplotlib.colors import to_hex
from matplotlib.text import Text
from PIL import Image

import dataviz as dv
from dataviz import cli
from dataviz.analysis.scores import Roc
from dataviz.core.lazy import LazyArray
from dataviz.plot import fonts
from dataviz.plot.artists import Shapes
from dataviz.plot.captions import Captions
from dataviz.plot.distributions import Histograms
from dataviz.plot.roc import RocPicture
from dataviz.plot.sheet import Sheet
from dataviz.plot.style import colour_of
from dataviz.plot.sweeps import SweepPicture
from dataviz.plot.timeline import Timeline, View

ROOT = Path(__file__).parents[1]
SILENCE = dv.Features(np.zeros((400, 8), np.float32), GRID)


@pytest.fixture(scope="module")
def summary(demo):
    return dv.summarize(demo)


@pytest.fixture(scope="module")
def fields():
    return dv.summarize(dv.read_examples(dv.demo.path("network"), split="all")).floats()


@pytest.fixture(scope="module")
def sweep(demo):
    return dv.sweep_context(demo, [dv.Context.bdnn(w, u) for w in (7, 19, 37) for u in (2, 3, 6)])


@pytest.fixture(scope="module")
def plots(demo, summary, fields, sweep):
    reviews, gestures = (dv.read_examples(dv.demo.path(n)) for n in ("reviews.txt", "gestures.ts"))
    ratings = dv.read_ratings(dv.demo.path("ratings.csv"))
    scores = noise(len(demo[0].features)) / 9 + 0.5
    return {
        "spectrogram": partial(dv.plot.spectrogram, demo[0]),
        "scores": partial(dv.plot.spectrogram, demo[0], scores=scores),
        "histograms": partial(dv.plot.histograms, summary, summary.normalizer(), dim=12),
        "fields": partial(dv.plot.histograms, fields, fields.normalizer()),
        "sweep": partial(dv.plot.sweep, sweep),
        "context": partial(dv.plot.batch, dv.ContextBatches(demo, dv.Context.bdnn(19, 3), 900)[0]),
        "words": partial(dv.plot.batch, dv.SequenceBatches(reviews, 16)[0]),
        "sequence": partial(dv.plot.batch, dv.SequenceBatches(gestures, 8)[0]),
        "block": partial(dv.plot.batch, dv.BlockBatches(ratings)[0]),
    }


@pytest.fixture(
    params="spectrogram scores histograms fields sweep context words sequence block".split()
)
def plot(request, plots):
    return plots[request.param]


def drawn_texts(figure):
    """Return the texts that a drawing of a figure sets."""
    found, draw = {}, Text.draw

    def record(text, renderer):
        if text.get_visible() and text.get_text().strip():
            found[text] = None
        draw(text, renderer)

    def unstamped(captions, renderer):
        for text in captions.get_children() if captions.get_visible() else ():
            text.draw(renderer)

    with mock.patch.object(Text, "draw", record), mock.patch.object(Captions, "draw", unstamped):
        figure.canvas.draw()
    return list(found)


def faults(figure):
    """Return the texts that overlap or leave the figure, and the panels that overlap."""
    boxes = [(t.get_text(), t.get_window_extent().padded(-1.2)) for t in drawn_texts(figure)]
    found = [name for name, box in boxes if figure.bbox.count_contains(box.corners()) < 4]
    panels = [p for ax in figure.axes for p in (ax, *ax.child_axes) if p.get_visible()]
    for group in (boxes, [("panel", p.bbox.padded(-1)) for p in panels if p.bbox.width > 3]):
        pairs = itertools.combinations(group, 2)
        found += [(a, b) for (a, one), (b, other) in pairs if one.overlaps(other)]
    return found


def words(figure):
    return [text.get_text() for text in drawn_texts(figure)]


@pytest.mark.parametrize("layout", ["constrained", "tight"])
def test_a_plot_fits_a_papers_column(plot, layout):
    figure, ax = pyplot.subplots(figsize=(3.4, 2.8), layout=layout)
    plot(ax=ax).set_title("Mine")
    assert not faults(figure)
    assert len([text for text in drawn_texts(figure) if text in ax.get_xticklabels()]) >= 2


def test_a_resized_plot_is_the_one_made_at_that_size(plot):
    images = []
    for first in ((12, 7), (4.5, 3.5)):
        figure, ax = pyplot.subplots(figsize=first)
        pixels(plot(ax=ax))
        figure.set_size_inches(4.5, 3.5)
        images.append(pixels(ax))
    np.testing.assert_array_equal(*images)


def test_a_plots_own_figure_can_be_resized(plot):
    figure = plot().figure
    figure.axes[0].set_title("Mine")
    figure.suptitle("Over it")
    assert not faults(figure)
    figure = plot().figure
    assert not faults(figure)
    figure.set_size_inches(3.4, 3)
    assert not faults(figure)


@pytest.mark.parametrize("layout", ["constrained", "tight_layout", "subfigures"])
def test_a_grid_of_plots_has_no_overlap(plots, layout):
    figure = pyplot.figure(
        figsize=(8, 6), layout=None if layout == "tight_layout" else "constrained"
    )
    if layout == "subfigures":
        axes = [part.subplots() for part in figure.subfigures(2, 2).flat]
    else:
        axes = figure.subplots(2, 2).flat
    figure.suptitle("All four")
    for ax, name in zip(axes, ("scores", "context", "histograms", "sweep"), strict=True):
        plots[name](ax=ax).set_title(name)
    if layout == "tight_layout":
        figure.tight_layout()
    assert not faults(figure)
    assert {"All four", "scores", "sweep", "time (s)", "dB"} <= set(words(figure))


def test_a_title_is_over_all_panels_and_replaces_none_of_theirs(plot):
    ax = plot()
    before = words(ax.figure)
    title = ax.set_title("Mine")
    assert {*filter(re.compile("Raw|AUC|targets").match, before), "Mine"} <= set(words(ax.figure))
    top = max(panel.bbox.y1 for panel in (ax, *ax.child_axes) if panel.get_visible())
    assert title.get_window_extent().y0 >= top and not faults(ax.figure)


def test_what_the_user_sets_outlasts_a_new_layout(plot):
    ax = plot()
    ax.set(xlabel=r"$\tau$", ylabel="mine", ylim=(0, 2))
    ax.set_xticks([1], ["one"])
    for size in ((7, 5), (8, 6)):
        ax.figure.set_size_inches(size)
        assert {r"$\tau$", "mine", "one"} <= set(words(ax.figure)) and ax.get_ylim() == (0, 2)
    assert ax.xaxis.label.get_parse_math()


def test_the_users_own_ticks_get_true_labels(demo):
    ax = dv.plot.spectrogram(demo[0])
    ax.set(xticks=[0.25, 3], yticks=[10.5])
    hertz = f"{demo[0].features.frequencies[10]:.0f}"
    assert {"0.25", "3.00", hertz} <= set(words(ax.figure))


def test_panels_and_neighbours_share_the_time_axis(demo):
    figure, (ax, below) = pyplot.subplots(2, sharex=True, figsize=(8, 6), layout="constrained")
    twin = dv.plot.spectrogram(demo[0], ax=ax).twinx()
    below.set_xlim(2, 3)
    pixels(ax)
    assert [panel.get_xlim() for panel in ax.child_axes[1:]] == [(2, 3)] * 2
    assert ax.bbox.intervalx == pytest.approx(below.bbox.intervalx)
    assert twin.bbox.bounds == ax.bbox.bounds and ax.bbox.height < below.bbox.height
    ax.clear()
    assert "time (s)" not in words(figure)


def test_a_batchs_targets_follow_the_limits_of_its_inputs(plots):
    context, words = plots["context"](), plots["words"]()
    context.set_xlim(10, 20)
    words.set_ylim(4, 0)
    assert not faults(context.figure) and not faults(words.figure)
    assert context.child_axes[-1].get_xlim() == (10, 20) and words.child_axes[0].get_ylim() == (
        4,
        0,
    )


def test_a_batch_is_drawn_as_it_was_at_the_call(demo):
    batch = dv.ContextBatches(demo, [0])[0]
    axes = [dv.plot.batch(dv.ContextBatches(demo, [0])[0]), dv.plot.batch(batch)]
    batch["inputs"][:] = 0
    for ax in axes:
        ax.figure.set_size_inches(5, 3)
    np.testing.assert_array_equal(*map(pixels, axes))


def test_type_follows_rcparams(plot):
    with matplotlib.rc_context({"font.size": 14, "font.family": "serif"}):
        figure, ax = pyplot.subplots(figsize=(9, 6), layout="constrained")
        plot(ax=ax)
        found = {(text.get_fontsize(), text.get_fontname()) for text in drawn_texts(figure)}
        assert found == {(14, "DejaVu Serif")} and not faults(figure)


def sheet_of(features, labels):
    recording = dv.Recording("", features, dv.Labels(labels))
    sheet = Sheet(700, 300)
    sheet.add(Timeline, 20, 230).update(View(recording, (0, 4), (0, 1)), "a title")
    sheet.render()
    return sheet


def test_an_apps_type_does_not_follow_rcparams():
    usual = sheet_of(SILENCE, [(1, 3, "dog")]).pixels
    with matplotlib.rc_context({"font.size": 20, "font.family": "serif"}):
        np.testing.assert_array_equal(sheet_of(SILENCE, [(1, 3, "dog")]).pixels, usual)


def saved(figure, **options):
    figure.savefig(file := io.BytesIO(), **options)
    return file.getvalue()


@pytest.mark.parametrize("box", [None, "tight"])
@pytest.mark.parametrize(("suffix", "dpi"), [("pdf", None), ("svg", None), ("svg", 2400)])
def test_the_raster_of_a_vector_file_has_the_resolution_of_print(suffix, dpi, box):
    figure, ax = pyplot.subplots(figsize=(3.4, 2), layout="constrained")
    dv.plot.spectrogram(noise(60_000, 4), ax=ax)
    content = saved(figure, format=suffix, dpi=dpi, bbox_inches=box)
    wanted = ax.get_position().width * 3.4 * (dpi or 300)
    if suffix == "pdf":
        assert max(map(int, re.findall(rb"/Width (\d+)", content))) == pytest.approx(wanted, 0.03)
        return
    image = Image.open(io.BytesIO(base64.b64decode(re.search(rb'base64,([^"]+)', content)[1])))
    assert image.width == pytest.approx(wanted, 0.03)
    assert np.diff(np.asarray(image), axis=1).any(axis=(0, 2)).mean() > 0.95  # none is repeated


def test_the_raster_of_a_png_follows_its_dpi():
    figure, ax = pyplot.subplots(figsize=(10, 1))
    dv.plot.spectrogram(noise(60_000, 4), ax=ax)
    image = np.asarray(Image.open(io.BytesIO(saved(figure, dpi=800))))
    left, bottom, right, top = (ax.bbox.extents * 8).astype(int)
    inside = image[800 - top + 20 : 800 - bottom - 20, left:right]
    assert np.diff(inside, axis=1).any(axis=(0, 2)).mean() > 0.95


def test_long_data_is_read_once_however_often_it_is_laid_out():
    x, rows = noise(100_000, 4), []
    data = LazyArray(x.shape, lambda a, b: rows.append(b - a) or x[a:b])
    figure, ax = pyplot.subplots(layout="constrained")
    dv.plot.spectrogram(dv.Features(data, GRID), scale=(0, 1), ax=ax)
    saved(figure, format="pdf")
    assert sum(rows) == len(x)


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Leave only matplotlib's own fonts. Return a function that installs one of solid blocks."""
    manager, files = font_manager.fontManager, []
    own = [font for font in manager.ttflist if font.fname.startswith(matplotlib.get_data_path())]
    monkeypatch.setattr(manager, "ttflist", own)
    monkeypatch.setattr(fonts, "findSystemFonts", lambda: files)

    def install(characters):
        pen = TTGlyphPen(None)
        pen.moveTo((50, 0))
        for corner in ((50, 700), (650, 700), (650, 0)):
            pen.lineTo(corner)
        pen.closePath()
        builder = FontBuilder(1000)
        builder.setupGlyphOrder([".notdef", "block"])
        builder.setupCharacterMap(dict.fromkeys(map(ord, characters), "block"))
        builder.setupGlyf({".notdef": TTGlyphPen(None).glyph(), "block": pen.glyph()})
        builder.setupHorizontalMetrics({".notdef": (700, 0), "block": (700, 50)})
        builder.setupHorizontalHeader(ascent=800, descent=-200)
        builder.setupNameTable(
            {"familyName": f"Blocks {ord(characters[0])}", "styleName": "Regular"}
        )
        builder.setupOS2(usWeightClass=400)
        builder.setupPost()
        builder.save(tmp_path / "blocks.ttf")
        files.append(str(tmp_path / "blocks.ttf"))

    fonts._installed.cache_clear()
    fonts._search.cache_clear()
    yield install
    fonts._installed.cache_clear()
    fonts._search.cache_clear()


@pytest.mark.parametrize("label", ["こんにちは世界", "नमन"])
def test_labels_are_drawn_in_any_installed_font_that_has_them(install, label):
    install(label)
    with warnings.catch_warnings():
        warnings.filterwarnings("error", category=UserWarning)
        ax = dv.plot.spectrogram(SILENCE, [(1, 3, label)])
        texts = [text for text in drawn_texts(ax.figure) if text.get_text() == label]
        assert [text.get_fontfamily()[-1] for text in texts] == [f"Blocks {ord(label[0])}"] * 2
        saved(ax.figure, format="svg")
        assert (sheet_of(SILENCE, [(1, 3, label)]).pixels[-12:, 500:] == 255).all()  # no note


def test_without_a_font_there_is_one_message(install):
    labels = [(0, 2, "ありがとう"), (2, 4, "धन्यवाद")]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        figure = dv.plot.spectrogram(SILENCE, labels).figure
        for suffix in ("png", "pdf"):
            saved(figure, format=suffix)
        sheet = sheet_of(SILENCE, labels)
    assert [(str(w.message)[:23], w.filename) for w in caught] == [
        ("No installed font has あ", __file__)
    ]
    assert (sheet.pixels[-12:, 500:] < 255).any()


def test_wide_letters_stay_within_their_label():
    assert fonts.fit("世" * 10, 60) == "世" * 6 + "…" and fonts.fit("i" * 10, 60) == "i" * 10


def lane_colours(labels):
    lanes = dv.plot.spectrogram(SILENCE, labels).child_axes[1]
    shapes = [artist for artist in lanes.findobj(Shapes) if artist.get_visible()][-1]
    starts = [round(path.vertices[0, 0]) for path in shapes.get_paths()]
    return [
        to_hex(c).upper()
        for _, c in sorted(zip(starts, shapes.get_facecolor().tolist(), strict=True))
    ]


@pytest.mark.parametrize("others", [0, 30])
def test_speakers_in_one_file_differ_and_otherwise_keep_their_colours(others):
    names = [f"speaker{number}" for number in range(20, 60)]
    vocabulary = (*(f"other{number}" for number in range(others)), *names) if others else ()
    a, b = next(p for p in itertools.combinations(names, 2) if len({*map(colour_of, p)}) == 1)
    c = next(name for name in names if colour_of(name) != colour_of(a))
    turns = [(0, 1, b), (1, 2, a), (2, 3, c)]
    colours = lane_colours(dv.Labels(turns, vocabulary=vocabulary))
    assert len(set(colours)) == 3 and colours[1:] == [colour_of(a), colour_of(c)]
    assert lane_colours(dv.Labels(turns[:1], vocabulary=vocabulary)) == [colour_of(b)]


def test_titles_do_not_collide_at_700_pixels(demo, summary, fields, sweep):
    shifted = dv.summarize(dv.Corpus.from_arrays([noise(500, 40) * 12345.6 - 7777])).normalizer()
    fields = dv.Summary({f"queueing_delay_of_link_{k}": fields["delay"] for k in range(10)})
    view = View(demo[0], (0, 5), demo)
    roc = Roc.of(noise(300), noise(300, seed=1) > 0)
    title = "pinned: 768 multi-resolution cochleagram dims with deltas, 200 ms / 10 ms, and more"
    for pictures in (
        [(Histograms, (0, 1), (summary, next(iter(summary)), shifted, 12))],
        [(Histograms, (0, 1), (fields, next(iter(fields)), fields.normalizer()))],
        [(SweepPicture, (0, 1), (sweep,))],
        [(Timeline, (0, 0.66), (view, title)), (Timeline, (0.64, 1), (view, "the taps, close up"))],
    ):
        sheet = Sheet(700, 500)
        for kind, across, arguments in pictures:
            sheet.add(kind, 20, 436, across).update(*arguments)
        assert not faults(sheet.figure)
    sheet = Sheet(700, 160)
    sheet.add(RocPicture, 8, 110).update(roc, -0.000123)
    assert not faults(sheet.figure)


@pytest.fixture
def home(tmp_path, monkeypatch):
    """Work in an empty folder with some data, and with Jupyter's own files beside it."""
    for name in ("CONFIG_DIR", "DATA_DIR", "RUNTIME_DIR"):
        monkeypatch.setenv(f"JUPYTER_{name}", str(tmp_path / name))
    wav(tmp_path / "work" / "my data" / "a.wav")
    monkeypatch.chdir(tmp_path / "work")
    return tmp_path


@contextmanager
def jupyterlab(home, *arguments):
    """Run the command on a free port. Yield the address that it prints."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "dataviz", "--port", str(port), "--no-browser", *arguments]
    command += ["--allow-root", "--LabApp.extension_manager", "readonly"]
    with (home / "log").open("w") as log:
        server = subprocess.Popen(command, stdout=log, stderr=log)
    try:
        deadline = time.monotonic() + 90
        pattern = rf"http://127.0.0.1:{port}/\S+token=\w+"
        while not (found := re.search(pattern, (home / "log").read_text())):
            assert server.poll() is None and time.monotonic() < deadline, (home / "log").read_text()
            time.sleep(0.1)
        while True:  # the address is printed a moment before the server listens
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            assert time.monotonic() < deadline
            time.sleep(0.1)
        yield found[0]
    finally:
        server.kill()
        server.wait(30)


@pytest.mark.parametrize("configured", [False, True])
def test_the_printed_address_opens_the_notebook(home, configured, monkeypatch):
    folder = home / ("served" if configured else "work")
    if configured:
        folder.mkdir()
        settings = json.dumps({"ServerApp": {"root_dir": str(folder)}})
        write(home / "CONFIG_DIR" / "jupyter_server_config.json", settings)
    with jupyterlab(home, "--ip", "127.0.0.1", "my data") as address:
        assert "/lab/tree/explore-my%20data.ipynb?" in address
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(address.replace("/lab/tree/", "/api/contents/"), timeout=30) as answer:
            cells = json.load(answer)["content"]["cells"]
    assert [path.parent for path in home.rglob("*.ipynb")] == [folder]
    monkeypatch.chdir(folder)  # as its kernel does
    assert run(cells[1]["source"])["app"].data.names == ("a",)


@pytest.mark.parametrize("option", ["--notebook-dir", "--ServerApp.root_dir"])
def test_a_notebook_stays_in_a_working_folder_that_is_served(home, option):
    with mock.patch("os.execv"), mock.patch("subprocess.call", return_value=0) as call:
        assert cli.main([option, str(home), "-y", "my data"]) == 0
    start = "--LabApp.default_url=/lab/tree/work/explore-my%20data.ipynb"
    assert call.call_args.args[0][3:] == [start, f"{option}={home}", "-y"]


def test_the_version_is_ours_and_leaves_no_notebook(home):
    printed = subprocess.check_output([sys.executable, "-m", "dataviz", "--version"], text=True)
    assert printed.split() == ["dataviz", version("dataviz-notebooks")]
    assert not list(home.rglob("*.ipynb"))


def test_the_starter_notebook_waits_for_no_background_work(home):
    cells = nbformat.read(cli.notebook_for("my data", Path()), 4).cells
    code = "\n".join(cell.source for cell in cells if cell.cell_type == "code")
    assert set(re.findall(r"\bapp\.(\w+)", code)) <= {"code"}


def test_findings_are_printed_in_any_code_page(home):
    folder = wav(home / "会議 σ" / "a.wav").parent
    command = [sys.executable, "-m", "dataviz", "check", str(folder)]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run(command, env=environment, capture_output=True)
    assert done.returncode == 0 and rb"\u03c3: " in done.stdout, done.stderr


def test_the_training_notebook_takes_its_folder_as_a_string(home):
    cells = nbformat.read(ROOT / "notebooks" / "04-training.ipynb", 4).cells
    source = f"{cells[1].source}\n{cells[3].source}"
    source = source.replace('dv.demo.path("speech")', repr(str(dv.demo.path("speech"))))
    names = run(source)
    assert isinstance(names["DATA"], str)
    assert names["valid"].names == dv.read_corpus(dv.demo.path("speech/valid")).names
