"""Rows of anybody's loader, found in their files. Features come from librosa and NumPy."""

import functools
import pickle
import warnings

import librosa
import numpy as np
import pytest
import scipy.fft
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from makers import needs

import dataviz as dv
from dataviz.core.stretches import Stretches

RATE = 16000
HOPS = (160, 200, 256, 320)


@functools.cache
def read(folder):
    with warnings.catch_warnings(action="ignore"):
        corpus = dv.read_corpus(folder)
    return corpus[[r.name for r in corpus if r.frame_labels is not None and r.frame_labels.any()]]


@pytest.fixture
def meetings(real):
    return read(real / "meetings")


@functools.cache
def bank(bands, **options):
    return librosa.filters.mel(sr=RATE, n_fft=400, n_mels=bands, **options)


def power(sound, hop, centred=True):
    sound = np.pad(sound, 200, "reflect") if centred else sound
    frames = np.lib.stride_tricks.sliding_window_view(sound, 400)[::hop]
    return np.abs(scipy.fft.rfft(frames * np.hanning(401)[:-1].astype("f4"))) ** 2


def log_mel(sound, hop=160, bands=80, centred=True, **options):
    return np.log(power(sound, hop, centred) @ bank(bands, **options).T + 1e-10)


def whisper(sound, hop):
    values = log_mel(sound, hop) / np.log(10)
    return (np.maximum(values, values.max() - 8) + 4) / 4


def normalized_htk(sound, hop):
    values = log_mel(sound, hop, 40, htk=True, fmin=20, fmax=7600)
    return (values - values.mean(axis=0)) / values.std(axis=0)


KINDS = {
    "log-mel": log_mel,
    "whisper": whisper,
    "htk": normalized_htk,
    "mfcc": lambda sound, hop: scipy.fft.dct(log_mel(sound, hop, 40), norm="ortho")[:, :20],
    "linear": lambda sound, hop: np.sqrt(power(sound, hop)),
    "samples": lambda sound, hop: sound,
}


def masked(values, rng):
    values = values.copy()
    for axis, share in [(0, 0.1), (0, 0.1), (1, 0.25), (1, 0.25)][: 2 * values.ndim]:
        width = rng.integers(share * values.shape[axis])
        first = rng.integers(values.shape[axis] - width)
        values.swapaxes(0, axis)[first : first + width] = 0
    return values


def noisy(sound, rng):
    return sound + rng.standard_normal(len(sound), "f4") * np.sqrt(np.mean(sound**2) / 10)


def crops(corpus, count, rng):
    """Return (recording, first sample) of two seconds that are mostly speech."""
    places = []
    while len(places) < count:
        recording = corpus[int(rng.integers(len(corpus)))]
        first = int(rng.integers(len(recording.audio) - 2 * RATE))
        if np.mean(recording.frame_labels[first // 160 :][:200] > 0) > 0.5:
            places.append((recording, first))
    return places


def cut(place, samples=2 * RATE):
    recording, first = place
    return recording.audio.samples[first : first + samples]


def batched(rows, labels=None, size=8):
    name = "audio" if rows[0].ndim == 1 else "features"
    batches = [{name: np.stack(rows[at : at + size])} for at in range(0, len(rows), size)]
    for number, batch in enumerate(batches if labels else []):
        batch["labels"] = np.stack(labels[number * size :][:size])
    return batches


def watched(batches, source, epochs=1, **options):
    loader = dv.watch(batches, source=source, layout="time_first", **options)
    for _ in range(epochs):
        list(loader)
    return loader


def score(loader, places, tolerance, seconds=2):
    """Return the share of rows at their places, and how many are at other places."""
    rows, starts = loader.rows(), np.array([first / RATE for _, first in places])
    is_right = rows.recording == [recording.name for recording, _ in places]
    is_right &= (rows.start - starts).abs() <= tolerance
    is_right &= (rows.end - starts - seconds).abs() <= tolerance
    return is_right.mean(), (rows.recording.notna() & ~is_right).sum()


@pytest.mark.parametrize("kind", KINDS)
def test_rows_are_placed_within_two_frames(meetings, kind):
    rng, shares = np.random.default_rng(0), []
    for hop in HOPS:
        places, make = crops(meetings, 24, rng), functools.partial(KINDS[kind], hop=hop)
        rows = [make(noisy(cut(place), rng)) for place in places[:8]]
        rows += [masked(make(cut(place)), rng) for place in places[8:16]]
        rows += [make(cut(place)) for place in places[16:]]
        loader = watched(batched(rows), meetings)
        share, wrong = score(loader, places, 2 * hop / RATE)
        assert wrong == 0 and loader.rows().recording[8:].notna().all()
        shares.append(share)
    assert np.mean(shares) >= 0.98


@pytest.mark.parametrize(
    "make",
    [
        lambda sound: scipy.fft.dct(log_mel(sound, bands=40))[:, 1:24],
        lambda sound: log_mel(sound, bands=32, htk=True, fmin=125, fmax=3800),
    ],
)
def test_cepstra_without_the_first_and_a_narrow_range_are_recognized(meetings, make):
    places = crops(meetings, 8, np.random.default_rng(0))
    assert score(watched(batched([make(cut(x)) for x in places]), meetings), places, 0.02) == (1, 0)


def test_a_mask_of_one_step_does_no_harm(meetings):
    places = crops(meetings, 48, np.random.default_rng(0))
    rows = [log_mel(cut(place), 320) for place in places]
    for number, row in enumerate(rows):
        row[2 * number + 1] = 0
    assert score(watched(batched(rows), meetings), places, 0.04) == (1, 0)


def test_whole_files_at_another_rate_and_an_odd_hop(demo):
    def features(recording):
        sound = librosa.resample(recording.audio.samples, orig_sr=RATE, target_sr=22050)
        mel = librosa.feature.melspectrogram(y=sound, sr=22050, n_fft=1024, hop_length=301)
        return librosa.power_to_db(mel).T[None]

    rows = watched([{"mel": features(recording)} for recording in demo], demo).rows()
    assert tuple(rows.recording) == demo.names and rows.start.max() < 0.02
    np.testing.assert_allclose(rows.end, [recording.end for recording in demo], atol=0.03)


def test_a_source_of_features_with_no_time_base_gives_frames(demo):
    matrices = {recording.name: recording.features.values for recording in demo}
    rows = [matrix[37:237] for matrix in matrices.values()]
    found = watched(batched(rows, size=3), dv.Corpus.from_arrays(matrices)).rows()
    assert tuple(found.recording) == demo.names
    np.testing.assert_allclose(found[["start", "end"]], [[37, 237]] * len(demo), atol=0.3)


def test_what_has_no_one_place_is_untraced(meetings):
    rng, source = np.random.default_rng(1), meetings[::2]
    inside, outside = crops(source, 16, rng), crops(meetings[1::2], 40, rng)
    sounds = [cut(place) / cut(place).std() for place in inside]
    odd = [cut(place) for place in outside] + [0 * sounds[0], np.full(2 * RATE, np.nan, "f4")]
    odd += [np.interp(np.arange(2 * RATE) * 0.9, np.arange(2 * RATE), x) for x in sounds[:6]]
    halves = np.reshape(sounds, (-1, RATE))
    halves = [x for x in halves if np.ptp(log_mel(x).mean(axis=1)) > 5]  # quiet may be a mask
    joined = [np.r_[one, other] for one, other in zip(halves, halves[3:], strict=False)]
    rows = watched(batched([log_mel(sound) for sound in sounds + odd + joined]), source).rows()
    assert rows.recording[:16].notna().all() and rows.recording[16:64].isna().all()
    assert rows.start[16:64].isna().all()
    assert len(joined) >= 10 and rows.recording[64:].isna().mean() >= 0.9


def test_a_row_that_fits_two_files_is_untraced(demo):
    matrices = [recording.features.values for recording in demo]
    source = dv.Corpus.from_arrays([*matrices, matrices[0] + 3])
    rows = watched(batched([matrix[:200] for matrix in matrices[:3]]), source).rows()
    assert rows.recording.isna().tolist() == [True, False, False]


def chunks(corpus, samples, stride=None):
    return [
        (recording, first)
        for recording in corpus
        for first in range(0, len(recording.audio) - samples + 1, stride or samples)
    ]


def kinds(findings):
    return {f.kind: f for f in findings if f.kind in KINDS_OF_FINDING and f.severity != "info"}


KINDS_OF_FINDING = ("never_fed", "label_lag", "label_mismatch", "duplicate")


def labelled(corpus, hop=160, centred=True, change=lambda times: times, samples=3 * RATE):
    """Return chunks, and the speech labels at the start of each hop, from the files' intervals."""
    rows, labels = [], []
    for recording, first in chunks(corpus, samples):
        rows.append(log_mel(cut((recording, first), samples), hop, centred=centred))
        times = first / RATE + change(np.arange(len(rows[-1])) * hop / RATE)[:, None]
        tier = recording.labels.tiers[0]
        labels.append(((times >= tier.start) & (times < tier.end)).any(axis=1).astype(int))
    return rows, labels


@pytest.mark.parametrize(("hop", "shift"), [(160, 2), (160, -2), (320, 2), (200, -40)])
def test_a_shift_of_labels_is_measured(meetings, hop, shift):
    late = labelled(meetings, hop, change=lambda times: times - shift * hop / RATE)
    found = kinds(dv.check(watched(batched(*late), meetings)))
    assert list(found) == ["label_lag"] and found["label_lag"].value == pytest.approx(
        shift, abs=0.2
    )


@pytest.mark.parametrize(("centred", "offset"), [(True, 0), (True, 0.0125), (False, 0)])
def test_other_centring_and_other_class_numbers_raise_nothing(meetings, centred, offset):
    rows, labels = labelled(meetings, centred=centred, change=lambda times: times + offset)
    findings = dv.check(watched(batched(rows, [7 - 4 * x for x in labels]), meetings))
    assert not [f for f in findings if f.kind in KINDS_OF_FINDING]
    assert "The fed labels were compared with the source's." in findings.notes


def test_the_label_of_a_long_windows_start_is_no_shift(meetings):
    rows, labels = labelled(meetings, 100, centred=False)  # the window is four hops
    assert not kinds(dv.check(watched(batched(rows, labels), meetings)))


def test_a_label_for_each_sample_is_measured_in_frames(meetings):
    places = chunks(meetings, 3 * RATE)
    late = [
        np.repeat(r.frame_labels, 160)[np.arange(3 * RATE) + at - 800 - 120] for r, at in places
    ]
    found = kinds(dv.check(watched(batched([cut(x, 3 * RATE) for x in places], late), meetings)))
    assert list(found) == ["label_lag"] and found["label_lag"].value == pytest.approx(5, abs=0.5)


def test_labels_made_with_another_hop_drift(meetings):
    slow = labelled(meetings, 200, change=lambda times: times * 0.8)
    found = kinds(dv.check(watched(batched(*slow), meetings)))
    assert list(found) == ["label_lag"] and "drift" in found["label_lag"].message
    assert found["label_lag"].value == pytest.approx(48, abs=4)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda labels: labels[1:] + labels[:1],
        lambda labels: [1 - x for x in labels[:10]] + labels[10:],
        lambda labels: [0 * x for x in labels],
    ],
)
def test_labels_of_other_places_mismatch(meetings, spoil):
    rows, labels = labelled(meetings)
    assert list(kinds(dv.check(watched(batched(rows, spoil(labels)), meetings)))) == [
        "label_mismatch"
    ]


def test_dropped_remainders_are_the_tails_that_the_indices_give(demo):
    places = chunks(demo, 2 * RATE)
    loader = watched(batched([log_mel(cut(place)) for place in places]), demo)
    tails = np.array([len(recording.audio) % (2 * RATE) / RATE for recording in demo])
    tails[tails < 0.1] = 0
    finding = kinds(dv.check(loader))["never_fed"]
    assert finding.value == pytest.approx(tails.sum(), abs=0.01 * len(demo))
    assert f"the tails of {np.count_nonzero(tails)} of {len(demo)} recordings" in finding.message
    assert finding.recording == demo.names[tails.argmax()]

    ax = dv.plot.coverage(pickle.loads(pickle.dumps(loader.record)))
    ax.figure.canvas.draw()
    pixels = np.asarray(ax.figure.canvas.buffer_rgba())[::-1]
    ends = np.array([recording.end for recording in demo])
    for line, number in enumerate(np.argsort(-(tails / ends).round(3), kind="stable")):
        for time, is_red in [(1, False), (ends[number] - 0.05, tails[number] > 0)]:
            x, y = ax.transData.transform((time, line + 0.5)).astype(int)
            assert (pixels[y, x, 0] > pixels[y, x, 2]) == is_red


class RandomCrops:
    def __init__(self, corpus, each):
        self.corpus, self.each, self.rng = corpus, each, np.random.default_rng(0)

    def __iter__(self):
        places = [
            (recording, self.rng.integers(len(recording.audio) - 2 * RATE))
            for recording in list(self.corpus) * self.each
        ]
        return iter(batched([log_mel(cut(place)) for place in places]))


@pytest.mark.parametrize(("each", "epochs"), [(1, 1), (3, 1), (1, 2)])
def test_random_crops_lose_nothing_but_files_that_are_left_out(demo, each, epochs):
    assert not kinds(dv.check(watched(RandomCrops(demo, each), demo, epochs)))
    if each == 1:
        finding = kinds(dv.check(watched(RandomCrops(demo[1:], each), demo, epochs)))["never_fed"]
        assert (finding.recording, finding.value) == (demo.names[0], pytest.approx(demo[0].end))


class Shuffled:
    """Feeds some of its rows in each epoch, and does not say how many it has."""

    def __init__(self, rows, count):
        self.rows, self.count, self.rng = rows, count, np.random.default_rng(0)

    def __iter__(self):
        chosen = self.rng.permutation(len(self.rows))[: self.count]
        return iter(batched([self.rows[number] for number in chosen]))


@pytest.mark.parametrize("epochs", [1, 3])
def test_rows_that_are_dropped_at_random_neither_hide_tails_nor_count(demo, meetings, epochs):
    torch = needs("torch")
    rows = [cut(place).copy() for place in chunks(demo, 2 * RATE)]
    loader = torch.utils.data.DataLoader(rows, 8, sampler=range(len(rows)), drop_last=True)
    tails = [recording.end % 2 for recording in demo]
    assert len(rows) % 8
    finding = kinds(dv.check(watched(loader, demo, epochs)))["never_fed"]
    assert finding.value == pytest.approx(sum(tails), abs=0.1)
    finding = kinds(dv.check(watched(Shuffled(rows, len(rows) - 5), demo, epochs)))["never_fed"]
    assert "the tails of" in finding.message and finding.value < sum(tails) + 0.1
    rows = [cut(place) for place in chunks(meetings[:3], 2 * RATE)]
    assert not kinds(dv.check(watched(Shuffled(rows, 24), meetings[:3], epochs)))


def test_digital_silence_at_the_end_of_a_file_is_not_taken_for_a_lost_tail(demo, tmp_path):
    sounds = [np.pad(recording.audio.samples[:50000], (0, 8000)) for recording in demo]
    for number, sound in enumerate(sounds):
        soundfile.write(tmp_path / f"{number}.wav", sound, RATE)
    loader = watched(batched([np.pad(x, (0, 9000)) for x in sounds]), dv.read_corpus(tmp_path))
    assert loader.rows().end.max() < 3.2 and not kinds(dv.check(loader))


def test_untraced_rows_may_hold_what_seems_unfed(meetings):
    rows = [log_mel(cut(place)) for place in chunks(meetings, 2 * RATE)]
    assert "never_fed" in kinds(dv.check(watched(batched(rows[:-5]), meetings)))
    assert not kinds(dv.check(watched(batched(rows[:-5] + [0 * rows[0]] * 5), meetings)))


@pytest.mark.parametrize("stride", [2 * RATE, RATE])
def test_splits_that_overlap_in_time_are_duplicates(meetings, stride):
    rows = [log_mel(cut(place)) for place in chunks(meetings[:2], 2 * RATE, stride)]
    train, valid = [row for k, row in enumerate(rows) if k % 4], rows[::4]
    loaders = {"train": batched(train), "valid": batched(valid)}
    found = kinds(dv.check(loaders, source=meetings[:2], epochs=1, layout="time_first"))
    assert list(found) == ["duplicate"] * (stride == RATE)
    assert stride > RATE or found["duplicate"].value == len(valid)


def test_the_records_of_ranks_merge_with_their_places(meetings):
    rows, labels = labelled(meetings, change=lambda times: times - 0.05)
    ranks = [watched(batched(rows[k::2], labels[k::2]), meetings).record for k in range(2)]
    merged = ranks[0].merge(pickle.loads(pickle.dumps(ranks[1])))
    assert merged.rows().recording.notna().all() and list(kinds(dv.check(merged))) == ["label_lag"]


def test_what_cannot_be_traced_is_refused(demo):
    with pytest.raises(dv.DataError, match="must be a Corpus"):
        dv.watch([], source="folder")
    with pytest.raises(dv.DataError, match="these are tokens"):
        list(dv.watch([{"input_ids": np.arange(40).reshape(2, 20)}], source=demo))
    with pytest.raises(dv.DataError, match="source="):
        dv.plot.coverage([{"mel": np.ones((2, 100, 40))}])


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 8), st.integers(1, 9)), max_size=12))
def test_runs_count_what_a_loop_counts(parts):
    corpus = dv.Corpus.from_arrays([np.ones((9, 1))] * 3)
    expected = np.zeros((3, 9), int)
    for number, first, length in parts:
        expected[number, first : first + length] += 1
    number, first, length = np.array(parts, int).reshape(-1, 3).T
    fed = Stretches(corpus, number, first, first + length)
    edges, counts = fed.runs
    assert np.repeat(counts, np.diff(edges).astype(int)).tolist() == expected.ravel().tolist()
    assert fed.gaps.totals.tolist() == (expected == 0).sum(axis=1).tolist()


def test_the_app_opens_a_row_and_a_gap_in_their_files(demo):
    places = chunks(demo, 2 * RATE)
    app = dv.explore(batched([cut(place) for place in places]), source=demo, index=1, row=3)
    (recording, first), sent = places[11], []
    page = app["Batches"]
    page.surface.send = lambda message, buffers=(): sent.append((message, buffers))
    limits = [page.sheet().regions()[name]["x"] for name in ("row", "source")]
    np.testing.assert_allclose(limits, [[first / RATE, first / RATE + 2]] * 2, atol=0.005)
    page._play_row()
    page._play_file()
    assert [message["rate"] for message, _ in sent] == [RATE, RATE]
    assert sent[0][1] == [cut(places[11]).tobytes()]
    assert sent[1][0]["start"] == pytest.approx(first / RATE, abs=0.01)
    page._point("click", "source", first / RATE + 1, 5)
    assert app.tab == "Recordings" and app.data[app.recording] is recording
    assert app.selection == pytest.approx((first / RATE, first / RATE + 2), abs=0.02)

    app.tab = "Coverage"
    worst = max(demo, key=lambda recording: recording.end % 2 / recording.end)
    assert "never fed" in app.page._point("click", "coverage", worst.end - 0.01, 0.5)
    assert app.tab == "Recordings" and app.data[app.recording] is worst
    assert app.selection == pytest.approx((worst.end // 2 * 2, worst.end), abs=0.03)
    app.close()


def test_splits_of_one_source_share_their_coverage_and_a_finding_opens_its_gap(demo):
    loaders = {
        name: [{"audio": recording.audio.samples[None]} for recording in part]
        for name, part in {"train": demo[1:5], "valid": demo[5:]}.items()
    }
    app = dv.explore(loaders, source=demo)
    finding = kinds(app.findings)["never_fed"]
    assert app.session.feed.fed.gaps.totals.sum() == pytest.approx(finding.value)
    app.session.show(finding)
    assert app.data[app.recording] is demo[0]
    assert app.selection == pytest.approx((0, demo[0].end), abs=0.03)
    app.close()


def test_long_windows_that_are_not_centred_leave_no_gaps(meetings):
    options = {"sr": RATE, "n_fft": 2048, "hop_length": 256, "center": False, "n_mels": 80}
    mels = [
        librosa.feature.melspectrogram(y=cut(x, 5 * RATE), **options)
        for x in chunks(meetings[:2], 5 * RATE)
    ]
    loader = watched(batched([np.log(mel.T) for mel in mels]), meetings[:2], 2)
    assert loader.rows().recording.notna().all() and not kinds(dv.check(loader))


def test_the_coverage_of_our_own_chunks_follows_their_stride(demo):
    app = dv.explore(dv.SequenceBatches(demo, chunk=200, stride=100), tab="Coverage")
    assert app.figure and "fed 2 times" in app.page._point("hover", "coverage", 1.5, 0.5)
    app.stride = 200
    assert app.figure and "fed 1 time" in app.page._point("hover", "coverage", 1.5, 0.5)
    assert "dv.plot.coverage(" in app.code()
    app.close()


def test_a_source_that_cannot_be_read_stops_the_first_batch(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.zeros(RATE), RATE)
    source = dv.read_corpus(tmp_path)
    (tmp_path / "a.wav").unlink()
    with pytest.raises(dv.DataError, match=r"a\.wav"):
        watched(batched([np.ones(RATE, "f4")]), source)


@pytest.mark.parametrize("shape", [(0, 99, 40), (2, 9, 40), (2, 11, 2), (2, 99, 1), (2, 1500)])
def test_tiny_rows_and_tiny_sources_are_untraced(shape):
    source = dv.Corpus.from_arrays([np.ones((1, 3)), np.ones((4, 3))])
    rows = np.random.default_rng(0).standard_normal(shape)
    loader = watched([{"inputs": np.ones((2, *shape[1:]))}, {"inputs": rows}], source)
    assert len(loader.rows()) == 2 + len(rows) and loader.rows().recording.isna().all()
    assert not loader.record.faults and "not_checked" in [each.kind for each in dv.check(loader)]
