"""Batches as other people's loaders give them, and watching a loader without changing it."""

import collections
import dataclasses
import gc
import itertools
import pickle
import random
import threading
import weakref

import numpy as np
import pytest
from makers import control, event, needs, noise, run, shown

import dataviz as dv
from dataviz.loaders import history, record

LENGTHS = np.array([120, 90, 61, 100])
REAL = np.arange(120) < LENGTHS[:, None]
MEL = noise(4, 120, 40) * REAL[..., None]
LABELS = np.where(REAL, np.arange(120) // 25 % 2, -100)
SOUND = 0.1 * noise(4, 38400) * np.repeat(REAL, 320, axis=1)
TOKENS = np.random.default_rng(0).integers(5, 3000, (4, 120)) * REAL
CLASSES = np.array([2, 0, 1, 1])
Pair = collections.namedtuple("Pair", "data lengths")


@dataclasses.dataclass
class Collated:
    feats: np.ndarray
    feat_lens: np.ndarray
    text: list


# Each batch, with what it holds: the lengths, the kinds of inputs and targets, and the dims.
FORMS = {
    "collator": ((MEL, LENGTHS, LABELS), LENGTHS, "features", "frame", 40),
    "time last": ([MEL.transpose(0, 2, 1), LENGTHS, CLASSES], LENGTHS, "features", "clip", 40),
    "time major": ((MEL.swapaxes(0, 1), LENGTHS, LABELS.T), LENGTHS, "features", "frame", 40),
    "time major, bare": ((MEL.swapaxes(0, 1), LABELS.T), LENGTHS, "features", "frame", 40),
    "stereo": ({"audio": np.stack([SOUND, -SOUND / 2], axis=1)}, 320 * LENGTHS, "samples", None, 2),
    "other masks": (
        {
            "mel": MEL,
            "lengths": LENGTHS,
            "ratio_mask": np.abs(MEL),
            "mask_time_indices": REAL[:, :49],
        },
        LENGTHS,
        "features",
        None,
        40,
    ),
    "float classes": ((MEL, np.ones(4)), LENGTHS, "features", "clip", 40),
    "clips": ((noise(4, 1, 64, 101), CLASSES), [101] * 4, "features", "clip", 64),
    "bare": (MEL, LENGTHS, "features", None, 40),
    "whisper": (
        {"input_features": MEL.transpose(0, 2, 1), "labels": TOKENS[:, :9]},
        LENGTHS,
        "features",
        "token",
        40,
    ),
    "wav2vec": (
        {
            "input_values": SOUND,
            "attention_mask": np.repeat(REAL, 320, axis=1).astype(int),
            "labels": LABELS[:, :119],
        },
        320 * LENGTHS,
        "samples",
        "frame",
        1,
    ),
    "lhotse": (
        {
            "inputs": MEL,
            "supervisions": {
                "text": list("abcde"),
                "sequence_idx": np.array([0, 1, 2, 3, 3]),
                "num_frames": np.arange(5),
            },
            "is_voice": (LABELS > 0).astype(np.float32),
        },
        LENGTHS,
        "features",
        "frame",
        40,
    ),
    "speechbrain": (
        {
            "id": list("abcd"),
            "sig": Pair(SOUND, LENGTHS / 120),
            "tokens": Pair(TOKENS[:, :9], np.ones(4)),
        },
        320 * LENGTHS,
        "samples",
        "token",
        1,
    ),
    "text": (
        {"input_ids": TOKENS, "attention_mask": REAL * 1, "labels": CLASSES},
        LENGTHS,
        "tokens",
        "clip",
        1,
    ),
    "padded in front": (
        {"input_ids": TOKENS[:, ::-1], "attention_mask": REAL[:, ::-1] * 1},
        LENGTHS,
        "tokens",
        None,
        1,
    ),
    "true on padding": (
        (MEL + 0.1 * noise(4, 120, 40, seed=1), ~REAL),
        LENGTHS,
        "features",
        None,
        40,
    ),
    "flat": ((noise(4, 5376), np.eye(3)[CLASSES]), [1] * 4, "features", "clip", 5376),
    "masked": (
        (
            MEL.transpose(0, 2, 1),
            np.eye(2)[(LABELS > 0) * 1].transpose(0, 2, 1),
            REAL.astype(np.float32),
        ),
        LENGTHS,
        "features",
        "frame",
        40,
    ),
    "ctc": (
        (MEL, np.arange(1, 15), LENGTHS, np.array([5, 3, 2, 4])),
        LENGTHS,
        "features",
        None,
        40,
    ),
    "dataclass": (Collated(MEL, LENGTHS, list("abcd")), LENGTHS, "features", None, 40),
}


def watched(batch, **roles):
    loader = dv.watch([batch], **roles)
    list(loader)
    return loader


@pytest.mark.parametrize("form", FORMS)
def test_each_usual_batch_opens_with_no_argument(form):
    batch, lengths, inputs, targets, dims = FORMS[form]
    loader = watched(batch)
    roles = loader.record.roles
    assert loader.rows()["length"].tolist() == list(lengths)
    assert (roles.kind, roles.labels if roles.targets else None) == (inputs, targets)
    summary = dv.summarize(batch)["inputs"]
    assert (summary.dims, summary.count) == (dims, sum(lengths))
    assert dv.plot.batch(batch).images and not [f for f in dv.check(batch) if f.severity == "error"]
    app = dv.explore(batch)
    for app.tab in list(app.session.tabs):  # noqa: B020
        app.wait()
        for name, region in app.page.surface.frame.get("regions", {}).items():
            event(
                app.page, type="hover", region=name, x=np.mean(region["x"]), y=np.mean(region["y"])
            )
        assert not app.page._error.value, app.tab
    app.close()


def test_a_summary_equals_that_of_the_real_steps():
    batches = [(MEL + k, LENGTHS, LABELS) for k in range(3)]
    summary, values = dv.summarize(batches)["inputs"], np.concatenate([b[0][REAL] for b in batches])
    np.testing.assert_allclose(summary.mean, values.mean(axis=0), atol=1e-5)
    np.testing.assert_allclose(summary.std, values.std(axis=0), atol=1e-5)
    assert summary.by_class["1"].count == 3 * (LABELS == 1).sum()


@pytest.mark.parametrize(
    ("batch", "option", "value"),
    [
        ((noise(4, 64, 64), CLASSES), "layout", "time_last"),
        ((MEL, MEL + 1), "inputs", 1),
        ((MEL, REAL * 1), "mask", 1),
        ({"x": MEL, "emotion": CLASSES, "accent": CLASSES[::-1]}, "targets", "accent"),
    ],
)
def test_two_readings_are_a_question(batch, option, value):
    for function in (dv.check, dv.summarize, dv.plot.batch):
        with pytest.raises(dv.DataError, match=f"{option}={value!r}"):
            function(batch)
    assert getattr(watched(batch, **{option: value}).record.roles, option) == str(value)
    app = dv.explore(iter([batch]))
    control(app, f"{option}={value!r}").click()
    assert "Row 0" in shown(app) and app.index == 0


@pytest.mark.parametrize(
    ("loader", "message"),
    [
        (3, "int is not a data set of dataviz, a loader or a batch"),
        ([{"path": ["a", "b"], "n": 2}], "no array of numbers.*path: list of 2; n: int"),
        (
            [(MEL, LENGTHS[:3])],
            r"disagree on the number of rows.*0: \(4, 120, 40\) float32; 1: \(3,\)",
        ),
        ([MEL, MEL[..., :13], MEL], "have 13 dims, and those of the first 40"),
        ([{"mel": MEL, "lengths": -LENGTHS}], "holds -120"),
        ([{"stft": MEL * 1j}], "complex64, of which take the magnitude"),
        (iter([]), "gave no batch"),
    ],
)
def test_bad_input_shows_its_structure(loader, message):
    with pytest.raises(dv.DataError, match=message):
        dv.check(loader)


def test_the_loaders_own_error_keeps_its_traceback_and_gains_the_number():
    def breaking():
        yield from [MEL] * 3
        raise KeyError("lost")

    with pytest.raises(KeyError) as error:
        dv.check(breaking())
    assert "batch 3" in error.value.__notes__[0] and error.traceback[-1].name == "breaking"


def test_an_odd_batch_does_not_stop_a_training_and_is_a_finding():
    loader = dv.watch([(MEL, LENGTHS), None, (MEL + 1, LENGTHS)])
    assert len(list(loader)) == 3
    assert (dv.check(loader)[0].kind, dv.check(loader)[0].batch) == ("unreadable", 1)


def endless():
    return ({"mel": noise(2, 30, 13, seed=k)} for k in itertools.count())


def test_an_endless_loader_is_read_to_a_stated_limit():
    notes = " ".join(dv.check(endless()).notes)
    assert "stopped after 1,000 batches" in notes and "only once" in notes and "2,000 rows" in notes
    with pytest.warns(dv.DataWarning, match="stopped after 1,000 batches"):
        assert dv.summarize(endless())["inputs"].count == 60_000


def test_an_interrupt_gives_the_findings_so_far():
    def interrupted():
        yield from itertools.islice(endless(), 7)
        raise KeyboardInterrupt

    notes = " ".join(dv.check(interrupted()).notes)
    assert "interrupted" in notes and "7 batches" in notes


def numpy_state():
    return pickle.dumps(np.random.get_state())  # noqa: NPY002


def test_watching_changes_nothing_and_keeps_no_batch_alive():
    torch = needs("torch")
    loader = torch.utils.data.DataLoader(torch.randn(40, 50, 13), 8, shuffle=True)

    def train(batches):
        torch.manual_seed(0), random.seed(0)
        before = numpy_state()
        seen = [batch.sum().item() for _ in range(2) for batch in batches]
        return seen, torch.rand(1).item(), random.random(), numpy_state() == before

    mine = dv.watch(loader)
    assert train(mine) == train(loader)
    assert (len(mine), mine.sampler, mine.batch_size) == (5, loader.sampler, 8)
    batches = iter(dv.watch(MEL + k for k in range(3)))
    alive = weakref.ref(next(batches))
    gc.collect()
    assert alive() is None
    given = [MEL, MEL + 1, MEL + 2]
    assert all(a is b for a, b in zip(dv.watch(given), given, strict=True))


def test_check_calls_set_epoch_and_says_so():
    torch = needs("torch")
    rows = torch.randn(40, 50, 13)
    loader = torch.utils.data.DataLoader(
        rows, 8, sampler=torch.utils.data.DistributedSampler(rows, 1, 0)
    )
    findings = dv.check(loader)
    assert not findings and "sampler.set_epoch was called" in " ".join(findings.notes)


def test_tensors_with_gradients_and_in_bfloat16():
    torch = needs("torch")
    mel = torch.tensor(MEL, requires_grad=True).bfloat16()
    assert watched((mel, torch.tensor(LENGTHS))).rows()["length"].tolist() == LENGTHS.tolist()


def test_rows_and_coverage_agree_with_a_count_and_records_merge():
    ranks = [dv.watch([(MEL + k, LENGTHS), (MEL + 9, LENGTHS)]) for k in range(2)]
    for loader in ranks * 2:
        list(loader)
    assert ranks[0].rows().values.tolist() == [
        [epoch, batch, row, LENGTHS[row]]
        for epoch in range(2)
        for batch in range(2)
        for row in range(4)
    ]
    assert (ranks[0].coverage().delivered, ranks[0].coverage().padded) == (8, 2 * (~REAL).sum())
    both = ranks[0].record.merge(pickle.loads(pickle.dumps(ranks[1].record)))
    assert (both.coverage().delivered, both.coverage().repeated, len(both.rows())) == (12, 4, 32)


def test_only_a_bounded_sample_of_batches_is_kept_and_it_is_spread(monkeypatch):
    monkeypatch.setattr(record, "SAMPLE_BYTES", 100_000)
    loader = dv.watch(itertools.islice(endless(), 900))
    collections.deque(loader, 0)
    kept = [batch for _, batch in loader.record.kept]
    assert 15 < len(kept) <= 33 and kept[-1] > 850 and len(loader.rows()) == 1800


# The real things


def test_tf_data():
    tf = needs("tensorflow")
    rows = tf.data.Dataset.from_generator(
        lambda: ((noise(30 + k, 13, seed=k), 30 + k, f"id{k}") for k in range(40)),
        output_signature=(
            tf.TensorSpec((None, 13)),
            tf.TensorSpec((), tf.int32),
            tf.TensorSpec((), tf.string),
        ),
    ).shuffle(40, seed=0)
    findings = dv.check(rows.skip(10).padded_batch(5), against=rows.take(10).padded_batch(5))
    assert "duplicate" in [finding.kind for finding in findings]
    assert dv.summarize(rows.padded_batch(8))["inputs"].count == sum(range(30, 70))
    assert "2: id" in shown(dv.explore(rows.padded_batch(8)))


@pytest.mark.filterwarnings("ignore")
def test_lhotses_vad_dataset(demo):
    lhotse, torch = needs("lhotse"), needs("torch")
    cuts = []
    for recording, path in zip(
        demo, sorted(dv.demo.path("speech/train").glob("*.[!t]*")), strict=True
    ):
        cut = lhotse.Recording.from_file(path).to_cut()
        cut.supervisions = [
            lhotse.SupervisionSegment(f"{cut.id}-{start}", cut.recording_id, start, end - start)
            for start, end in recording.labels.to_frame()[["start", "end"]].values.tolist()
        ]
        cuts.append(cut)
    sets = needs("lhotse.dataset")
    dataset = sets.VadDataset(sets.OnTheFlyFeatures(lhotse.Fbank()))
    sampler = sets.SimpleCutSampler(lhotse.CutSet.from_cuts(cuts), max_cuts=3, shuffle=True)
    loader = torch.utils.data.DataLoader(dataset, sampler=sampler, batch_size=None)
    findings = dv.check(loader)
    assert all(finding.severity == "info" for finding in findings)
    assert "no sign of a lag" in " ".join(findings.notes)
    assert dv.summarize(loader)["inputs"].count == sum(round(100 * r.audio.duration) for r in demo)
    assert "cut: " in shown(dv.explore(loader))


def test_the_feature_extractors_of_transformers(demo):
    transformers = needs("transformers")
    sounds, options = (
        [r.audio.samples[: 20_000 + 9000 * k] for k, r in enumerate(demo)],
        {"sampling_rate": 16000, "return_tensors": "pt"},
    )
    for masked in (False, True):
        whisper = transformers.WhisperFeatureExtractor()(
            sounds, return_attention_mask=masked, **options
        )
        frames = watched(whisper).rows()["length"]
        np.testing.assert_allclose(frames, [len(sound) / 160 for sound in sounds], atol=3)
        assert all(finding.severity == "info" for finding in dv.check(whisper))
    extractor = transformers.Wav2Vec2FeatureExtractor(return_attention_mask=True)
    batch = extractor(sounds, padding=True, **options)
    assert watched(batch).rows()["length"].tolist() == list(map(len, sounds))
    assert all(finding.severity == "info" for finding in dv.check(batch))
    # Without a mask, it normalizes each row together with its padding.
    batch = transformers.Wav2Vec2FeatureExtractor()(sounds, padding=True, **options)
    assert "padding_in_statistics" in [finding.kind for finding in dv.check(batch)]


# The app


class Counting:
    def __init__(self, count=30):
        self.count, self.threads = count, []

    def __len__(self):
        return self.count

    def __iter__(self):
        for k in range(self.count):
            self.threads.append(threading.current_thread())
            mel = noise(4, 120, 40, seed=k) * REAL[..., None]
            mel[2, 30, 5] = np.nan if k == 21 else 1
            yield {
                "mel": mel,
                "lengths": LENGTHS,
                "labels": LABELS,
                "id": [f"<b>{k}-{i}" for i in range(4)],
            }


def test_the_app_reads_only_when_asked_and_never_in_the_background():
    loader = Counting()
    app = dv.explore(loader)
    app.wait()
    assert len(loader.threads) == 1 and app.batches is loader
    app.index = 3
    app.index = 1
    assert len(loader.threads) == 4 and "id: &lt;b&gt;1-0" in shown(app)
    assert app.findings.to_records() == dv.check(Counting()).to_records()
    assert set(loader.threads) == {threading.current_thread()} and len(loader.threads) == 60


def test_a_click_on_a_finding_shows_its_row_though_the_history_is_short(monkeypatch):
    monkeypatch.setattr(history, "_BYTES", 200_000)
    monkeypatch.setattr(record, "SAMPLE_BYTES", 200_000)
    app = dv.explore(Counting(), tab="Findings")
    app.wait()
    app["Findings"]._table._view._handle_custom_msg({"choose": 0}, [])
    assert (app.tab, app.index, app.row) == ("Batches", 21, 2)
    assert np.isnan(app["Batches"].batch["inputs"][2, 30, 5])
    app.index = 20
    assert app.index < 20  # the nearest that is kept


def test_a_watched_loader_is_not_read_again():
    loader = dv.watch(Counting())
    list(loader)
    app = dv.explore({"valid": Counting(3), "train": loader})
    assert app.split == "train" and app.findings[0].kind == "non_finite"
    assert len(loader.threads) == 30
    assert dv.explore(pickle.loads(pickle.dumps(loader.record))).findings[0].kind == "non_finite"
    with pytest.raises(dv.DataError, match=r"Give lengths= to dv\.watch"):
        dv.check(loader, lengths=False)


def test_a_row_of_sound_opens_in_the_viewer_and_plays_as_it_is_fed():
    app = dv.explore(FORMS["wav2vec"][0], rate=16000, row=2)
    control(app, "Open in viewer").click()
    (message, (sound,)), _ = event(app.page, type="key", key=" ")
    np.testing.assert_array_equal(np.frombuffer(sound, np.float32), SOUND[2, : 61 * 320])
    assert (app.tab, message["rate"]) == ("Recordings", 16000)


@pytest.mark.parametrize("tab", ["Batches", "Normalization", "Findings"])
def test_the_code_for_a_loader_runs(tab):
    loader = Counting(3)
    code = dv.explore(loader, tab=tab, lengths=False).code()
    assert "lengths=False" in code and run(code, loader=loader)


def test_a_loader_that_is_empty_on_its_second_pass_is_not_asked_again():
    class Once:
        def __init__(self):
            self.batches, self.passes = iter([MEL, MEL + 1]), 0

        def __iter__(self):
            self.passes += 1
            assert self.passes < 5
            return self.batches

    loader = Once()
    assert "2 batches" in dv.explore(loader).findings.notes[0] and loader.passes == 2
