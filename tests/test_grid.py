import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from makers import GRID, noise

import dataviz as dv
from dataviz.core.labels import Tier


def labelled(intervals, frames, grid=GRID, **options):
    start, end, texts = zip(*intervals, strict=True)
    labels = dv.Labels((Tier.of("labels", start, end, texts),))
    return dv.Corpus.from_arrays([np.zeros((frames, 1))], [labels], grid, **options)


@pytest.mark.parametrize("offset", [0, -100, -150])
def test_a_click_is_drawn_at_its_time_under_every_convention(offset):
    samples = np.zeros(1000)
    samples[500] = 1
    features = dv.features.spectrogram(dv.Audio(samples, 1000), dv.FrameGrid(1000, 200, 50, offset))
    assert features.grid.frames_to_seconds(features.values.sum(axis=1).argmax()) == 0.5


@pytest.mark.parametrize(("offset", "frames"), [(0, 98), (-200, 101), (-240, 100)])
@pytest.mark.parametrize("fft_size", [None, 1024])
def test_frame_counts(offset, frames, fft_size):
    grid = dv.FrameGrid(16000, 400, 160, offset)
    assert (
        len(dv.features.log_mel(dv.Audio(noise(16000), 16000), grid, fft_size=fft_size)) == frames
    )


def test_labels_do_not_drift_when_the_hop_is_not_whole():
    grid = dv.FrameGrid.from_seconds(22050, 0.025, 0.010)
    samples = np.zeros(300 * 22050)
    samples[298 * 22050 : 299 * 22050] = noise(22050)
    mel = dv.features.log_mel(dv.Audio(samples, 22050), grid)
    labels = labelled([(298, 299, "x")], len(mel), grid)[0].frame_labels
    loud = np.flatnonzero(mel.values.max(axis=1) > -99)
    assert np.flatnonzero(labels).mean() == pytest.approx(loud.mean(), abs=0.5)


@given(st.floats(0, 1000), st.sampled_from([8000, 22050, 44100]))
def test_equal_spans_have_equal_sample_counts(start, rate):
    first, stop = dv.FrameGrid(rate, 1, 1).span_to_samples((start, start + 0.37))
    assert stop - first == int(0.37 * rate + 0.5)
    assert GRID.seconds_to_samples(0.4) == 6400


def test_a_frame_with_a_little_speech_is_not_speech():
    assert labelled([(0, 20 / 16000, "speech")], 1)[0].frame_labels.tolist() == [0]
    assert labelled([(0, 200 / 16000, "speech")], 1)[0].frame_labels.tolist() == [1]


@pytest.mark.filterwarnings("ignore::dataviz.DataWarning")  # labels may start before 0
@given(
    st.lists(
        st.tuples(st.integers(-5, 60), st.integers(0, 25), st.sampled_from("abc")), min_size=1
    ),
    st.integers(1, 12),
    st.integers(1, 7),
    st.integers(-6, 3),
)
def test_frame_labels_equal_a_count_of_samples(events, window, hop, offset):
    grid = dv.FrameGrid(100, window, hop, offset)
    corpus = labelled([(a / 100, (a + n) / 100, text) for a, n, text in events], 100, grid)
    covered = [{s for a, n, t in events if t == c for s in range(a, a + n)} for c in corpus.classes]
    for k, found in enumerate(corpus[0].frame_labels):
        samples = set(range(offset + k * hop, offset + k * hop + window))
        mostly = 2 * len(samples & set().union(*covered)) >= window
        touching = [(n, t) for a, n, t in events if samples & set(range(a, a + n))]
        ranks = [
            (-len(samples & covered[corpus.classes.index(t)]), n, corpus.classes.index(t))
            for n, t in touching
        ]
        assert found == (min(ranks)[2] if mostly else 0)


@pytest.mark.parametrize(
    ("classes", "names", "numbers"),
    [
        (None, ("none", "a", "b", "sil"), [1, 2, 3]),
        ({"a": "v", "b": "v"}, ("none", "v"), [1, 1, 0]),
        ({"a": 2, "b": 1, "sil": 0}, ("none", "b", "a"), [2, 1, 0]),
        (["b", "z"], ("none", "b", "z"), [0, 1, 0]),
    ],
)
def test_classes_map_texts(classes, names, numbers):
    corpus = labelled(
        [(0, 1, "a"), (1, 2, "b"), (2, 3, "sil")], 3, dv.FrameGrid(1, 1, 1), classes=classes
    )
    assert (corpus.classes, corpus[0].frame_labels.tolist()) == (names, numbers)


def test_bad_arguments_name_the_mend():
    with pytest.raises(dv.DataError, match="from_seconds"):
        dv.FrameGrid(16000, 0.025, 0.01)
    with pytest.raises(dv.DataError, match="none of the labels"):
        labelled([(0, 1, "speech")], 200, classes={"Speech": 1})
    with pytest.raises(dv.DataError, match="8000 Hz"):
        dv.features.log_mel(dv.Audio(noise(9000), 8000), GRID)
    with pytest.raises(dv.DataError, match=r"value 1 is 0\.5"):
        dv.Corpus.from_arrays([noise(2, 2)], [[0, 0.5]])
