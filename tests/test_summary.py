from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.io
from hypothesis import given
from hypothesis import strategies as st
from makers import corpus_of, noise, write

import dataviz as dv


def summary_of(*matrices):
    return dv.summarize(dv.Corpus.from_arrays(matrices))


@given(st.lists(st.integers(1, 60), min_size=1, max_size=5), st.integers(1, 40), st.integers(0, 99))
def test_statistics_equal_numpys_overall_and_by_class(lengths, dims, seed):
    corpus = corpus_of(lengths, dims, seed=seed)
    values = np.concatenate([r.features.values for r in corpus]).astype(float)
    labels = np.concatenate([r.frame_labels for r in corpus])
    field = dv.summarize(corpus)["features"]
    parts = [(part, values[labels == int(name)]) for name, part in field.by_class.items()]
    assert sum(len(x) for _, x in parts) == len(values)
    for part, x in [(field, values), *parts]:
        assert part.count == len(x)
        expected = [x.mean(axis=0), x.std(axis=0), x.min(axis=0), x.max(axis=0)]
        np.testing.assert_allclose([part.mean, part.std, part.min, part.max], expected, atol=1e-12)
        counts, edges = part.histogram(dims - 1)
        assert counts.tolist() == np.histogram(x[:, -1], edges)[0].tolist()
        assert counts.sum() == len(x)


@given(st.integers(1, 199), st.floats(-1e6, 1e6), st.floats(1e-6, 1e6))
def test_merging_equals_summarizing_together(cut, shift, scale):
    x = noise(200, 2).astype(float)
    x[cut:] = x[cut:] * scale + shift
    merged, whole = (
        summary_of(x[:cut]).merge(summary_of(x[cut:]))["features"],
        summary_of(x)["features"],
    )
    np.testing.assert_allclose(
        [merged.mean, merged.std], [x.mean(axis=0), x.std(axis=0)], rtol=1e-9
    )
    np.testing.assert_array_equal(merged.histograms()[0], whole.histograms()[0])


def test_long_recordings_give_the_same_on_any_executor():
    corpus = corpus_of([9000, 10, 4000], dims=700)
    with ThreadPoolExecutor(5) as pool:
        one, other = (
            dv.summarize(corpus)["features"],
            dv.summarize(corpus, executor=pool)["features"],
        )
    np.testing.assert_array_equal(one.std, other.std)
    np.testing.assert_allclose(
        one.std, np.concatenate([r.features.values for r in corpus]).std(0, float)
    )


def test_a_small_spread_on_a_large_mean():
    x = np.array([[1000], [1000.001], [1000], [1000.001]], np.float32)
    assert summary_of(x)["features"].std[0] ** 2 == pytest.approx(2.4e-7, rel=0.01)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_constant_is_reported_and_normalized_to_zero(dtype):
    x = np.full((1000, 1), 14.62, dtype)
    summary = summary_of(x[:333], x[333:])
    assert summary["features"].constant.tolist() == [0] and "constant" in repr(summary)
    assert not summary.normalizer()(x).any()


def test_a_nan_is_counted_and_located():
    x = noise(50, 3)
    x[17, 2] = np.nan
    field = summary_of(noise(5, 3), x)["features"]
    assert field.non_finite.tolist() == [0, 0, 1] and field.first_non_finite == ("1", 17, 2)
    np.testing.assert_allclose(field.mean, np.nanmean(np.r_[noise(5, 3), x], axis=0), rtol=1e-5)


@pytest.mark.parametrize("name", ["n.mat", "n.npz", "N.MAT"])
def test_normalizers_round_trip_exactly(tmp_path, name):
    normalizer = summary_of(noise(30, 4)).normalizer()
    dv.write_normalizer(tmp_path / name, normalizer)
    back = dv.read_normalizer(tmp_path / name)
    np.testing.assert_array_equal([back.mean, back.std], [normalizer.mean, normalizer.std])
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_matlab_finds_its_usual_variables(tmp_path):
    dv.write_normalizer(tmp_path / "n.mat", dv.Normalizer([1, 2], [3, 4]))
    stored = scipy.io.loadmat(tmp_path / "n.mat")
    assert (stored["global_mean"].tolist(), stored["global_std"].tolist()) == ([[1, 2]], [[3, 4]])
    scipy.io.savemat(tmp_path / "t.mat", {"train_mean": [[1, 2]], "train_std": [[0, 4]]})
    assert dv.read_normalizer(tmp_path / "t.mat")([[2, 6]]).tolist() == [[1, 1]]


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def fail(path, *_, **__):
        write(path, "half")
        raise OSError(28, "No space left on device")

    dv.write_normalizer(path := tmp_path / "n.mat", dv.Normalizer(5, 2))
    old = path.read_bytes()
    monkeypatch.setattr(scipy.io, "savemat", fail)
    with pytest.raises(dv.DataError, match="No space"):
        dv.write_normalizer(path, dv.Normalizer(0, 1))
    assert [p.read_bytes() for p in tmp_path.iterdir()] == [old]


def test_a_normalizer_replaces_a_normalizer_but_not_other_arrays(tmp_path):
    for mean in (1, 2):
        dv.write_normalizer(tmp_path / "a.npz", dv.Normalizer([mean, 0], [1, 1]))
    assert dv.read_normalizer(tmp_path / "a.npz").mean[0] == 2
    np.savez(tmp_path / "b.npz", weights=np.ones(3))
    with pytest.raises(dv.DataError, match="weights, which would be lost"):
        dv.write_normalizer(tmp_path / "b.npz", dv.Normalizer(0, 1))
    assert list(np.load(tmp_path / "b.npz")) == ["weights"]
