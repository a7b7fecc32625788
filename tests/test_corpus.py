import pickle
import unicodedata
from functools import partial

import numpy as np
import pandas as pd
import pytest
import scipy.io
import soundfile
from makers import GRID, bdnn, noise, rows, wav, write

import dataviz as dv


def said(corpus):
    return "\n".join(map(str, corpus.notes))


def test_bdnn_layout_pairs_by_name_in_natural_order(tmp_path):
    for number in (10, 2, 1):
        bdnn(tmp_path, number, noise(20 + number, 4, seed=number), np.arange(20 + number) % 2)
    scipy.io.savemat(
        tmp_path / "global_normalize_factor.mat",
        {"global_mean": [1, 2, 3, 4], "global_std": [1] * 4},
    )
    corpus = dv.read_corpus(tmp_path)
    assert corpus.names == ("se_mrcg_001", "se_mrcg_002", "se_mrcg_010")
    np.testing.assert_array_equal(corpus[2].features.values, noise(30, 4, seed=10))
    np.testing.assert_array_equal(corpus[2].features.data[7:9], noise(30, 4, seed=10)[7:9])
    assert corpus["se_mrcg_002"].frame_labels.tolist() == [0, 1] * 11
    assert corpus.normalizer.mean.tolist() == [1, 2, 3, 4]
    assert corpus[0].features.grid is None


def test_labels_may_have_another_prefix_and_folder(tmp_path):
    bdnn(tmp_path / "x", 1, noise(5, 2), prefix="noisy_mrcg")
    write(tmp_path / "y" / "clean_vad_001.bin", np.ones(5, "<f4").tobytes())
    assert dv.read_corpus(tmp_path / "x", labels=tmp_path / "y")[0].frame_labels.tolist() == [1] * 5


def test_all_bad_files_are_named_at_once_and_can_be_skipped(tmp_path):
    for number in range(1, 6):
        bdnn(tmp_path, number, noise(10, 2), np.zeros(30 if number == 4 else 10))
    (tmp_path / "se_mrcg_spec_002.txt").unlink()
    write(tmp_path / "se_mrcg_003.bin", b"1234")
    with pytest.raises(dv.DataError) as error:
        dv.read_corpus(tmp_path)
    for part in (
        "002.bin has no spec",
        "003.bin has 4 bytes",
        "004.bin has 10 frames",
        "004.bin has 30 labels",
    ):
        assert part in str(error.value)
    with pytest.warns(dv.DataWarning, match="002.bin"):
        assert dv.read_corpus(tmp_path, errors="skip").names == ("se_mrcg_001", "se_mrcg_005")


def test_nothing_is_paired_by_position(tmp_path):
    for number in (1, 2, 3):
        bdnn(tmp_path, number, noise(10, 2), np.zeros(10))
    (tmp_path / "Labels/se_label_003.bin").rename(tmp_path / "Labels/se_label_004.bin")
    with pytest.raises(dv.DataError, match=r"se_label_004\.bin has no recording.*se_mrcg_003\.bin"):
        dv.read_corpus(tmp_path)


def test_a_slight_difference_in_length_is_cut_and_reported(tmp_path):
    bdnn(tmp_path, 1, noise(10, 2), np.ones(8))
    with pytest.warns(dv.DataWarning, match="cut to 8"):
        recording = dv.read_corpus(tmp_path)[0]
    np.testing.assert_array_equal(recording.features.values, noise(10, 2)[:8])


@pytest.mark.parametrize("suffix", [".mat", ".npy"])
def test_the_length_tells_labels_per_sample_from_labels_per_frame(tmp_path, suffix):
    per_sample = ((np.arange(16000) >= 4000) & (np.arange(16000) < 9000)).astype(np.uint8)
    per_frame = [int(per_sample[k * 160 : k * 160 + 400].sum() >= 200) for k in range(98)]
    for name, values in (("a", per_sample[:, None]), ("b", np.array([per_frame]))):
        path = wav(tmp_path / f"{name}.wav").with_suffix(suffix)
        np.save(path, values) if suffix == ".npy" else scipy.io.savemat(path, {"y_label": values})
    corpus = dv.read_corpus(tmp_path)
    assert [r.frame_labels.tolist() for r in corpus] == [per_frame] * 2
    assert rows(corpus["a"].labels) == [(0.25, 0.5625, "speech")]
    assert "labels per sample" in said(corpus) and "labels per frame" in said(corpus)


def test_repeated_names_pair_by_folder(tmp_path):
    for speaker in ("ann", "bob"):
        wav(tmp_path / "wav" / speaker / "a.WAV")
        write(tmp_path / "text" / speaker / "a.txt", f"0\t0.5\t{speaker}")
    write(tmp_path / "wav/ann/._a.WAV", "junk")
    wav(tmp_path / "wav/.ipynb_checkpoints/a.wav")
    corpus = dv.read_corpus(tmp_path)
    assert [(r.name, rows(r.labels)[0][2]) for r in corpus] == [("ann/a", "ann"), ("bob/a", "bob")]
    write(tmp_path / "text/a.txt", "0\t1\twhose")
    with pytest.raises(dv.DataError, match="could belong to any of ann/a, bob/a"):
        dv.read_corpus(tmp_path)


def test_no_label_file_is_not_silence(tmp_path):
    for name in "abc":
        wav(tmp_path / f"{name}.wav")
    write(tmp_path / "a.txt", "0.1\t0.5\tx")
    write(tmp_path / "b.txt", "")
    write(tmp_path / "README.txt", "Recorded in 2020 by us.\nSee the paper.")
    with pytest.warns(dv.DataWarning, match="c: unlabelled"):
        corpus = dv.read_corpus(tmp_path)
    assert corpus["b"].frame_labels.tolist() == [0] * 98
    assert corpus["c"].frame_labels is None and corpus["c"].labels is None


def test_one_rttm_serves_many_recordings_however_accents_are_stored(tmp_path):
    wav(tmp_path / unicodedata.normalize("NFD", "é.wav"))
    wav(tmp_path / "b.wav")
    turn = "SPEAKER {} 1 0.2 0.3 <NA> <NA> {} <NA> <NA>\n"
    write(
        tmp_path / "all.rttm", ";; a comment\n" + turn.format("é", "ann") + turn.format("b", "bob")
    )
    corpus = dv.read_corpus(tmp_path)
    assert corpus.classes == ("none", "speech")
    assert [rows(r.labels) for r in corpus] == [[(0.2, 0.5, "bob")], [(0.2, 0.5, "ann")]]
    assert dv.read_corpus(tmp_path, classes=["ann", "bob"])["b"].frame_labels.max() == 2


def test_times_in_samples_are_recognized(tmp_path):
    wav(tmp_path / "a.wav", 3)
    write(tmp_path / "a.txt", "16000\t32000\tx")
    with pytest.raises(dv.DataError, match=r"a\.txt.*look like samples.*unit='samples'"):
        dv.read_corpus(tmp_path)
    assert rows(dv.read_corpus(tmp_path, unit="samples")[0].labels) == [(1, 2, "x")]


def test_short_and_empty_recordings_are_reported(tmp_path):
    for name, seconds in (("empty", 0), ("short", 0.01), ("fine", 0.1)):
        wav(tmp_path / f"{name}.wav", seconds)
    with pytest.warns(dv.DataWarning, match=r"(?s)empty: no frames.*short: no frames"):
        corpus = dv.read_corpus(tmp_path)
    assert dv.summarize(corpus)["features"].count == 8
    assert dv.ContextBatches(corpus, [-19, 0])[0]["mask"].tolist() == [[False, True]] * 8


def test_a_corpus_is_lazy_and_notices_a_changed_file(tmp_path):
    wav(tmp_path / "a.wav", 20)
    corpus = dv.read_corpus(tmp_path)
    assert len(pickle.dumps(corpus)) < 5000
    wav(tmp_path / "a.wav", 2)
    with pytest.raises(dv.DataError, match="has changed"):
        _ = corpus[0].features.values


def test_features_on_request(tmp_path):
    wav(tmp_path / "a.wav")
    assert dv.read_corpus(tmp_path, features=partial(dv.features.log_mel, bands=13)).dims == 13
    own = dv.read_corpus(tmp_path, features=lambda a: dv.Features(a.samples.reshape(-1, 160), GRID))
    np.testing.assert_array_equal(own[0].features.values.ravel(), own[0].audio.samples)
    assert len(dv.read_corpus(tmp_path, grid=dv.FrameGrid(16000, 800, 800))[0].features) == 20


def test_features_and_labels_from_elsewhere(tmp_path):
    for name in "ab":
        wav(tmp_path / "sound" / f"{name}.wav")
        np.save(write(tmp_path / "stored" / f"{name}.npy", ""), noise(98, 3))
    np.savez(tmp_path / "stored/n.npz", global_mean=[1, 2, 3], global_std=[1, 1, 1])
    table = pd.DataFrame({"recording": ["a", "b"], "start": 0, "end": 1, "label": ["x", "y"]})
    corpus = dv.read_corpus(tmp_path / "sound", features=tmp_path / "stored", labels=table)
    assert [rows(r.labels) for r in corpus] == [[(0, 1, "x")], [(0, 1, "y")]]
    assert corpus.dims == 3 and corpus.stored.mean.tolist() == [1, 2, 3]
    assert sorted(corpus.files.role) == ["audio", "audio", "features", "features", "normalizer"]
    alone = dv.read_corpus(tmp_path / "sound/a.wav", labels=[(0, 1, "z")])
    assert rows(alone[0].labels) == [(0, 1, "z")]


def test_channels(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.tile([0.5, 0.25], (800, 1)), 8000)
    assert set(dv.read_audio(tmp_path / "a.wav").samples) == {0.375}
    assert set(dv.read_corpus(tmp_path, channel=1)[0].audio.samples) == {0.25}
    with pytest.raises(dv.DataError, match="2 channels"):
        dv.read_audio(tmp_path / "a.wav", channel=2)


def test_a_part_of_a_corpus_keeps_its_classes(demo):
    part = demo[[3, demo.names[1]]]
    assert (part.names, part.classes) == ((demo.names[1], demo.names[3]), demo.classes)
    assert demo[2:4].frames.tolist() == demo.frames[2:4].tolist()
    with pytest.raises(KeyError, match="lj_01_clean"):
        demo["lj_01_claen"]


def test_real_bdnn(real, answers):
    corpus, answer = dv.read_corpus(real / "bdnn"), answers["bdnn/"]
    summary = dv.summarize(corpus)["features"]
    assert corpus.frames.tolist() == answer["frames"]
    assert [r.frame_labels.sum() for r in corpus] == answer["speech_frames"]
    assert corpus[0].features.values[100, :3].tolist() == answer["first_file_frame_100_head"]
    assert summary.mean[:3] == pytest.approx(answer["pooled_mean_head"], rel=1e-9)
    assert summary.std[:3] == pytest.approx(answer["pooled_std_head"], rel=1e-9)


def test_real_meetings(real, answers):
    with pytest.warns(dv.DataWarning, match=r"trñ00: unlabelled.*'trn00'"):
        corpus = dv.read_corpus(real / "meetings")
    turns = answers["meetings/debug.train.rttm"] | answers["meetings/debug.development.rttm"]
    assert corpus["trñ00"].frame_labels is None
    for recording in corpus[:-1]:
        assert len(recording.labels) == turns[recording.name]["n"]
        assert recording.frame_labels.sum() / 100 == pytest.approx(
            turns[recording.name]["union_s"], abs=0.05
        )


def test_a_word_in_a_name_does_not_decide_what_a_file_is(tmp_path):
    for name in ("a", "ali_02", "b_normalized", "lab_01"):
        np.save(tmp_path / f"{name}.npy", noise(20, 3))
    assert len(dv.read_corpus(tmp_path)) == 4


def test_unlike_names_do_not_pair_and_partial_ones_are_reported(tmp_path):
    wav(tmp_path / "word_1.wav")
    stray = write(tmp_path / "phone_1.txt", "0\t1\tx")
    with pytest.raises(dv.DataError, match=r"phone_1\.txt has no recording"):
        dv.read_corpus(tmp_path)
    stray.rename(tmp_path / "word_1_labels.txt")
    assert "word_1_labels.txt with word_1" in said(dv.read_corpus(tmp_path))


def test_a_recordings_own_file_wins_and_documentation_is_passed_over(tmp_path):
    wav(tmp_path / "b.wav")
    write(tmp_path / "b.lab", "0 1 hello")
    write(tmp_path / "analysis.csv", "file,begin,end,speaker\nb,0,1,s1")
    write(tmp_path / "DOC/SPKRSENT.TXT", "abc0 1 2 3 4 5 6\nabc1 7 2 3 4 5 6")
    assert dv.read_corpus(tmp_path).classes == ("none", "hello")


def test_the_same_tier_serves_in_every_file(tmp_path):
    labels = [
        pd.DataFrame({"start": 0, "end": 1, "label": order, "tier": order})
        for order in (["w", "p"], ["p", "w"])
    ]
    assert dv.Corpus.from_arrays([noise(98, 1)] * 3, [*labels, []], GRID).classes == ("none", "w")


def test_classes_made_by_a_dict_number_a_second_corpus():
    def corpus(text, classes):
        return dv.Corpus.from_arrays([noise(98, 1)], [[(0, 1, text)]], GRID, classes=classes)

    train = corpus("car", {"car": "car", "cat": "animal", "dog": "animal"})
    assert set(corpus("dog", train.classes)[0].frame_labels) == {2}


def test_masks_and_arrays_pick_recordings(demo):
    assert demo[[False] * 8 + [True]].names == demo[np.array([8])].names == demo.names[8:]


def test_labels_inside_feature_files_or_in_one_archive(tmp_path):
    np.savez(write(tmp_path / "own/a.npz", ""), features=noise(5, 3), labels=[0, 1, 1, 0, 2])
    assert dv.read_corpus(tmp_path / "own")[0].frame_labels.tolist() == [0, 1, 1, 0, 2]
    np.savez(tmp_path / "x.npz", a=noise(2, 3), b=noise(4, 3))
    np.savez(tmp_path / "y.npz", b=[1] * 4, a=[0, 2])
    corpus = dv.read_corpus(tmp_path / "x.npz", labels=tmp_path / "y.npz")
    assert [r.frame_labels.tolist() for r in corpus] == [[0, 2], [1] * 4]
    assert dv.read_corpus(tmp_path / "x.npz", key="b").frames.tolist() == [4]


def test_a_lab_file_in_samples_is_not_taken_for_htks(tmp_path):
    wav(tmp_path / "a.wav", 20)
    write(tmp_path / "a.lab", "0 80000 sil\n80000 240000 speech\n240000 320000 sil")
    with pytest.raises(dv.DataError, match="unit='samples'"):
        dv.read_corpus(tmp_path)


def test_written_corpora_of_any_shape_read_back_and_unlike_ones_are_not_joined(tmp_path):
    for split, classes in (("train", ["none", "cat"]), ("valid", ["none", "dog"])):
        corpus = dv.Corpus.from_arrays(
            {"a": noise(3, 1), "s/a": noise(2, 1)}, [[0, 1, 0], [1, 1]], classes=classes
        )
        dv.write_corpus(tmp_path / split, corpus)
    assert dv.read_corpus(tmp_path / "valid")["s/a"].frame_labels.tolist() == [1, 1]
    with pytest.raises(dv.DataError, match="differ in features or classes"):
        dv.read_corpus(tmp_path, split="all")


@pytest.mark.parametrize("sides", ["AB", "12", "01", "ab"])
def test_the_targets_are_those_of_the_chosen_channel(tmp_path, sides):
    for name in "xy":
        soundfile.write(tmp_path / f"{name}.wav", 0.1 * noise(16000, 2), 16000)
    left, right = sides
    write(tmp_path / "all.ctm", f"x {left} 0 0.3 one\nx {right} 0.6 0.4 two\ny {left} 0 1 one\n")
    for channel, expected in enumerate([["one", "none", "one"], ["none", "two", "none"]]):
        corpus = dv.read_corpus(tmp_path, channel=channel)
        numbers = [*corpus["x"].frame_labels[[5, 90]], corpus["y"].frame_labels[5]]
        assert [corpus.classes[number] for number in numbers] == expected


@pytest.mark.parametrize(
    ("change", "cause"), [(np.transpose, "transposed"), (lambda x: x[::2], "hop")]
)
def test_features_that_do_not_span_the_audio_are_refused(tmp_path, change, cause):
    def wrong(audio):
        return dv.Features(change(dv.features.log_mel(audio).values), GRID)

    wav(tmp_path / "a.wav")
    with pytest.raises(dv.DataError, match=f"give 98 at 25 ms / 10 ms.*{cause}"):
        dv.read_corpus(tmp_path, features=wrong)
    with pytest.raises(dv.DataError, match=cause):
        dv.read_corpus(tmp_path).with_features(wrong)


def test_stored_features_on_a_wrong_grid_are_refused(tmp_path):
    wav(tmp_path / "a.wav")
    np.save(tmp_path / "a.npy", noise(49, 13))
    assert dv.read_corpus(tmp_path, grid=dv.FrameGrid(16000, 400, 320)).dims == 13
    with pytest.raises(dv.DataError, match=r"a\.npy has 49 frames"):
        dv.read_corpus(tmp_path, grid=GRID)


@pytest.mark.parametrize(("first", "number"), [("non-speech", 1), ("Silence", 1), ("music", 2)])
def test_a_list_of_classes_may_name_class_0(first, number):
    corpus = dv.Corpus.from_arrays(
        [noise(50, 2)], [[(0.3, 0.5, "speech")]], GRID, classes=[first, "speech"]
    )
    assert set(corpus[0].frame_labels) == {0, number} and corpus.classes[number] == "speech"
    assert ("yet it is class 1" in repr(corpus)) == (number == 2)


def test_a_split_holds_out_whole_recordings(demo):
    for seed in range(5):
        train, valid = demo.split(1 / 3, seed)
        assert len(valid) == 3 and sorted(train.names + valid.names) == sorted(demo.names)
    assert len({demo.split(1 / 3, seed)[1].names for seed in range(5)}) > 1
    with pytest.raises(dv.DataError, match="holds out none"):
        demo.split("dev*")


def test_integer_samples_and_milliseconds_are_not_taken_at_face_value():
    for kind, half in (("int16", 2**14), ("int32", 2**30)):
        assert dv.Audio(np.array([half, -half], kind), 8000).samples.tolist() == [0.5, -0.5]
    with pytest.raises(dv.DataError, match="full scale"):
        dv.Audio([300, 2], 8000)
    with pytest.raises(dv.DataError, match="milliseconds"):
        dv.FrameGrid.from_seconds(16000, 25, 10)
