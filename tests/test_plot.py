import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from makers import GRID, noise, pixels, write
from matplotlib import pyplot, rcParams
from matplotlib.colors import to_rgb
from matplotlib.text import Text
from sklearn import metrics

import dataviz as dv
from dataviz.analysis.scores import GivenScores, Roc
from dataviz.core.lazy import LazyArray
from dataviz.plot import pooling
from dataviz.plot.style import colour_of


def times_of(ax, colour, tolerance=12):
    """Return the x values of the pixel columns of the Axes that hold a colour."""
    image, (left, bottom, right, top) = pixels(ax), ax.bbox.extents.round().astype(int)
    inside = image[len(image) - top + 1 : len(image) - bottom - 1, left:right]
    hit = np.abs(inside - np.multiply(to_rgb(colour), 255)).max(axis=2) < tolerance
    columns = np.flatnonzero(hit.any(axis=0)) + left + 0.5
    return ax.transData.inverted().transform(np.c_[columns, columns])[:, 0]


def texts(ax):
    return {text.get_text() for text in ax.figure.findobj(Text)}


@pytest.mark.parametrize("frame", [0, 123_457, 359_001])
def test_one_frame_stays_visible_with_an_hour_on_screen(frame):
    values, labels = np.zeros((360_000, 8), np.float32), np.zeros(360_000, int)
    values[frame, 3], labels[200_001] = 1, 1
    ax = dv.plot.spectrogram(dv.Features(values, GRID), labels, scale=(0, 1), colours="gray")
    assert times_of(ax, "white", 3) == pytest.approx(frame / 100, abs=8)
    assert times_of(ax, colour_of("1")) == pytest.approx(2000, abs=8)
    assert len(times_of(ax, "white", 3)) and len(times_of(ax, colour_of("1")))


def test_a_frame_is_drawn_about_its_centre():
    values = np.zeros((17, 2))
    values[8] = 1
    ax = dv.plot.spectrogram(dv.Features(values, dv.FrameGrid(1000, 200, 50)), colours="gray")
    assert times_of(ax, "white", 3)[[0, -1]] == pytest.approx([0.475, 0.525], abs=0.003)


def test_frequency_ticks_are_true():
    tone = np.sin(2 * np.pi * 2000 * np.arange(8000) / 16000)
    mel = dv.features.log_mel(dv.Audio(tone, 16000), bands=80)
    ax = dv.plot.spectrogram(mel)
    ticks = dict(zip((t.get_text() for t in ax.get_yticklabels()), ax.get_yticks(), strict=True))
    assert ticks["2000"] == pytest.approx(mel.values[10].argmax() + 0.5, abs=0.5)


def test_users_text_is_shown_as_typed_and_keeps_its_colour(tmp_path):
    text, mel = "$5 <b>_x^ $", dv.Features(np.zeros((300, 4)), GRID)
    for content in (f"0\t1\t{text}\n2\t3\ta", f"2\t3\tb\n0\t1\t{text}"):
        ax = dv.plot.spectrogram(mel, dv.read_labels(write(tmp_path / "a.txt", content)))
        assert times_of(ax, colour_of(text)).max() == pytest.approx(1, abs=0.02)
        assert [t.get_parse_math() for t in ax.figure.findobj(Text) if t.get_text() == text] == [
            False
        ] * 2


def test_pictures_stay_within_the_axes_they_are_given(demo):
    before, summary = dict(rcParams), dv.summarize(demo)
    _, axes = pyplot.subplots(3, figsize=(9, 12))
    rooms = [ax.get_position().frozen() for ax in axes]
    assert dv.plot.spectrogram(demo[0], span=(2, 6), ax=axes[0]) is axes[0]
    assert dv.plot.histograms(summary, summary.normalizer(), ax=axes[1]) is axes[1]
    assert dv.plot.batch(dv.ContextBatches(demo, [-3, 0])[1], ax=axes[2]) is axes[2]
    pixels(axes[0])
    assert axes[0].get_xlim() == (2, 6) and dict(rcParams) == before
    for ax, room in zip(axes, rooms, strict=True):
        for part in (ax, *ax.child_axes):
            assert (
                not part.get_visible()
                or room.padded(1e-6).count_contains(part.get_position().corners()) == 4
            )
    assert {"cori_02_fan_20dB", "cori_05_pink_-5dB", "time (s)", "dB"} <= texts(axes[0])


@pytest.mark.parametrize("suffix", ["pdf", "svg"])
def test_pictures_save_as_vector_files(demo, tmp_path, suffix):
    dv.plot.spectrogram(demo[0]).figure.savefig(tmp_path / f"a.{suffix}")
    assert (tmp_path / f"a.{suffix}").stat().st_size > 50_000  # the image is in it


def test_odd_data_is_drawn():
    x = np.c_[noise(50), np.full(50, 14.62), noise(50)]
    x[3, 0] = np.nan
    summary = dv.summarize(dv.Corpus.from_arrays([x]))
    assert len(times_of(dv.plot.spectrogram(x), "#00E676"))
    ax = dv.plot.histograms(summary, summary.normalizer(), dim=1, log=True)
    pixels(ax)
    assert "Normalized, dimension 1: mean 0, std 0" in texts(ax)
    assert "no frames here" in texts(dv.plot.spectrogram(np.zeros((0, 3))))
    with pytest.raises(dv.DataError, match="outside"):
        dv.plot.spectrogram(dv.Features(x, GRID), span=(16000, 32000))


@given(st.integers(0, 60_000), st.integers(1, 60_000), st.integers(5, 900), st.booleans())
def test_pooled_columns_hold_the_peak_of_their_rows(start, length, width, prepared):
    x = noise(120_000, 2)
    data = LazyArray(x.shape, lambda a, b: x[a:b])
    if prepared:
        pooling.prepare(data)
    pooled = pooling.pool(data, start, start + length, width)
    edges = pooled.edges
    assert edges[0] <= start and edges[-1] >= start + length and len(pooled.values) <= 4 * width + 2
    for i in range(0, len(pooled.values) - 1, 37):
        np.testing.assert_array_equal(pooled.values[i], x[edges[i] : edges[i + 1]].max(axis=0))


@given(st.integers(0, 99))
def test_roc_equals_scikit_learns(seed):
    labels = noise(300, seed=seed) > 0.3
    scores = np.round(noise(300, seed=seed + 1) + labels, 1)
    roc = Roc.of(scores, labels)
    alarms, hits, _ = metrics.roc_curve(labels, scores, drop_intermediate=False)
    assert roc.auc == pytest.approx(metrics.roc_auc_score(labels, scores))
    assert np.interp(roc.eer, alarms, 1 - hits) == pytest.approx(roc.eer, abs=0.05)
    assert roc.at(0.5) == pytest.approx(
        ((scores[~labels] >= 0.5).mean(), (scores[labels] < 0.5).mean())
    )


def test_the_worst_disagreement_comes_first(demo):
    scores = {r.name: r.frame_labels.astype(float) for r in demo}
    scores[demo.names[4]][:] = demo[4].frame_labels
    first = np.flatnonzero(demo[4].frame_labels)[0]
    scores[demo.names[4]][first : first + 30] = 0
    scores[demo.names[0]][-5:] = 1
    kinds = [(demo.names[4], first, first + 30, "miss"), (demo.names[0], 693, 698, "false alarm")]
    assert GivenScores(scores, demo).of(demo).worst(0.5) == kinds
    with pytest.raises(dv.DataError, match="698 frames"):
        GivenScores({demo.names[0]: np.zeros((698, 2))}, demo)
