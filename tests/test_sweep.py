import itertools

import numpy as np
import pytest
import references
from makers import GRID, control, event, noise, run, shown, write

import dataviz as dv
from dataviz.analysis import folds
from dataviz.analysis.windows import lost_segments

BDNN = dv.Context.bdnn


def planted(recordings=8, frames=600, strength=1.5, classes=2, dims=6, seed=0):
    """Labels that show only in the features 10 frames ahead."""
    labels = np.random.default_rng(seed).integers(0, classes, (recordings, frames))
    features = noise(recordings, frames, dims, seed=seed)
    features[..., :classes] += strength * np.eye(classes)[np.roll(labels, 10, axis=1)]
    return dv.Corpus.from_arrays(features * 7 + 100, labels)


@pytest.mark.parametrize("recordings", [1, 8])
@pytest.mark.parametrize("seed", range(3))
def test_exactly_the_contexts_with_the_planted_tap_win(recordings, seed):
    contexts = [BDNN(19, 9), BDNN(9, 4), [-10, 0], [10], BDNN(13, 3), [9, 11], BDNN(21, 10)]
    sweep = dv.sweep_context(planted(recordings, 4800 // recordings, seed=seed), contexts)
    assert sweep.to_frame().tied.tolist() == [True, False, False, True, True, False, False]
    assert sweep.to_frame().taps.tolist()[:4] == [7, 7, 2, 1] and sweep.cheapest == dv.Context([10])
    assert all(auc == pytest.approx(0.5, abs=0.05) for auc in sweep.baselines.values())


@pytest.mark.parametrize("seed", range(5))
def test_on_noise_nothing_is_learnt_from_padding_or_class_shares(seed):
    edges = np.random.default_rng(seed).integers(40, 140, (10, 2))
    labels = [np.r_[np.zeros(a), np.ones(400 - a - b), np.zeros(b)] for a, b in edges]
    corpus = dv.Corpus.from_arrays(noise(10, 400, 8, seed=seed) + 3, labels)
    frame = (
        sweep := dv.sweep_context(corpus, [[0], BDNN(19, 9), BDNN(73, 18), BDNN(145, 36)])
    ).to_frame()
    assert (
        frame.tied.all() and (abs(frame.auc - 0.5) < 0.07).all() and "Cannot tell" in sweep.verdict
    )


@pytest.mark.parametrize("classes", [2, 4])
def test_scores_equal_scikit_learns_on_the_same_folds(classes):
    corpus, contexts = planted(classes=classes, strength=0.7), [[0], [10, -3], BDNN(19, 9).offsets]
    dealt = [unit.fold for unit in folds.deal_units(corpus, 19, 0)[0]]
    expected = [references.probe_auc(corpus, offsets, dealt) for offsets in contexts]
    np.testing.assert_allclose(dv.sweep_context(corpus, contexts).auc, expected, atol=1e-4)


def test_a_recordings_identity_is_not_learnt():
    shares = [0.05, 0.95] * 10
    labels = [np.random.default_rng(i).random(200) < share for i, share in enumerate(shares)]
    features = noise(20, 200, 40) + 3 * noise(20, 1, 40, seed=5)  # folds by frame would score 0.95
    assert dv.sweep_context(dv.Corpus.from_arrays(features, labels), [[0]]).auc[0] < 0.75


def test_intervals_cover_the_true_auc():
    truth = 0.7602  # two unit Gaussians whose means lie 1 apart
    frames = [
        dv.sweep_context(planted(6, 300, 0.5**0.5, dims=2, seed=s), [[10]]).to_frame()
        for s in range(40)
    ]
    assert sum(f.low[0] <= truth <= f.high[0] for f in frames) >= 35
    assert np.mean([f.high[0] - f.low[0] for f in frames]) < 0.08


def test_blocks_lie_a_reach_apart():
    corpus = planted(1, 3000)
    spans = [unit.frames(corpus[0]) for unit in folds.deal_units(corpus, 45, 0)[0]]
    assert {b.start - a.stop for a, b in itertools.pairwise(spans)} == {45}
    with pytest.raises(dv.DataError, match="too few"):
        dv.sweep_context(planted(1, 200), [BDNN(73, 9)])


def test_clean_audio_cannot_tell_until_noise_is_added(demo):
    clean, contexts = demo[["lj_01_clean", "john_06_clean"]], [BDNN(3, 2), BDNN(7, 3)]
    noisy = dv.sweep_context(clean, contexts, snr=-10)
    assert noisy.auc.max() < 0.95 < dv.sweep_context(clean, contexts).auc.min()
    np.testing.assert_array_equal(noisy.auc, dv.sweep_context(clean, contexts, snr=-10).auc)
    assert "Cannot tell" in dv.sweep_context(planted(strength=9), [[10], [0, 10]]).verdict


def test_wide_features_are_reduced_and_it_says_so():
    assert "768 dims reduced to 128" in repr(dv.sweep_context(planted(5, 100, dims=768), [[0]]))


def test_a_grid_scores_as_it_does_in_a_context_sweep(demo):
    sweep = dv.sweep_grid(demo, [GRID, dv.FrameGrid(16000, 1600, 320)], [-2, 0, 2])
    assert (
        sweep.auc[0] == pytest.approx(dv.sweep_context(demo, [[-2, 0, 2]]).auc[0]) != sweep.auc[1]
    )


def test_real_meetings(real):
    with pytest.warns(dv.DataWarning):
        corpus = dv.read_corpus(
            real / "meetings", features=lambda audio: dv.features.log_mel(audio, bands=24)
        )
    frame = dv.sweep_context(corpus, [[0], BDNN(19, 9)]).to_frame()
    # A plain ridge, whose intercept follows the training folds' class share, gives 0.75 and 0.87.
    assert 0.75 < frame.auc[0] < 0.85 < frame.auc[1] < 0.93 and frame.tied.tolist() == [False, True]


def test_segments_that_a_grid_loses_are_counted(tmp_path):
    labels = dv.read_labels(write(tmp_path / "a.txt", "0.1\t0.108\tx\n0.3\t0.33\tx\n0.5\t0.9\tx"))
    corpus = dv.Corpus.from_arrays([noise(98, 2)], [labels], GRID)
    assert [lost_segments(corpus, dv.FrameGrid(16000, w, 160))[0] for w in (160, 400, 1600)] == [
        0,
        1,
        2,
    ]


def test_the_tuner_leads_to_symmetric_contexts_and_flags_others(demo):
    tuner = dv.WindowTuner(demo)
    assert "reaches 190 ms back and 190 ms ahead · 280 inputs · 0.573 MB" in shown(tuner)
    assert "resolves 25 ms and 60 Hz" in shown(tuner)
    control(tuner, "u").value = 4
    assert tuner.context.wu == (17, 4) and control(tuner, "w").step == 4
    control(tuner, "context").value = "causal"
    assert tuner.context.offsets == (-17, -13, -9, -5, -1, 0)
    control(tuner, "context").value = "dense"
    assert len(tuner.context) == 35 and "lopsided" not in shown(tuner)
    control(tuner, "context").value = "typed"
    control(tuner, "offsets").value = "-18, -1 0 1 10"
    assert tuner.context == BDNN(18, 9) and "lopsided" in shown(tuner)
    control(tuner, "offsets").value = "1 x"
    assert "is not an offset" in shown(tuner)


def test_each_kind_of_features_can_be_chosen_beside_a_pinned_one(demo):
    tuner = dv.WindowTuner(demo)
    control(tuner, "Pin").click()
    control(tuner, "bands").value = 256
    assert "empty mel bands" in shown(tuner)
    for kind, dims in (("mfcc", 13), ("mrcg", 768), ("spectrogram", 201)):
        tuner._grid._parts["kind"].label = kind
        assert run(tuner.code())["corpus"].dims == dims and not tuner._error.value
    assert "pinned: 40 log-mel bands, 25 ms / 10 ms" in [ax.get_title() for ax in tuner.figure.axes]


@pytest.mark.parametrize("what", ["contexts", "grids"])
def test_a_click_on_the_map_adopts_a_setting_in_every_tab(what):
    app = dv.explore(tab="Window")
    app["Window"].compare(what)
    sweep = app["Window"].sweep
    assert "not your model" in shown(app)
    np.testing.assert_array_equal(run(app.code())["sweep"].auc, sweep.auc)
    event(app["Window"], type="click", region="map", x=1.5, y=2.5)
    if what == "contexts":
        assert app.batches.context == BDNN(7, 6)
    else:
        assert app.batches.corpus[0].features.grid == dv.FrameGrid(16000, 400, 320)


def test_a_comparison_goes_when_other_noise_is_chosen(demo):
    tuner = dv.WindowTuner(demo[:2])
    tuner.compare()
    tuner._snr.value = 0
    assert tuner.comparison is None
    tuner.close()
