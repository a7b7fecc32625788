"""Splits cannot leak, and parts are never fed under two numberings."""

import pickle
import warnings
from functools import partial

import numpy as np
import pytest
import records
import scipy.io
from makers import GRID, bdnn, htk, kaldi, noise, run, shown, wav, write

import dataviz as dv
from dataviz import cli


def labelled(folder, *texts, seed=0):
    for i, text in enumerate(texts):
        write(wav(folder / f"u{i}.wav", seed=seed + i).with_suffix(".txt"), f"0\t1\t{text}")
    return folder


def names_of_targets(corpus):
    return [corpus.classes[k] if (k := r.frame_labels[0]) >= 0 else None for r in corpus]


@pytest.mark.parametrize(
    "folders",
    [
        ("train-clean-100", "dev-clean", "test-clean"),
        ("audio/train", "audio/val", "audio/test"),
        ("train_set", "valid_set", "test_set"),
        ("tr", "cv", "tt"),
        ("wav8k/min/tr/mix", "wav8k/min/cv/mix", "wav8k/min/tt/mix"),
        ("TRAIN/DR1", "Dev93/DR1", "TEST/DR1"),
        ("clean_trainset_wav", "ValidationData", "clean_testset_wav"),
        ("speech", "dev", "eval"),
        ("si_tr_s", "si_dt_05", "si_et_05"),
        ("tr_no_dev", "dev", "held_out"),
        ("train", "cv", "testA"),
        ("training_data/train", "training_data/valid", "test_data"),
    ],
)
def test_a_reader_gives_the_training_split_and_says_so(tmp_path, folders):
    for folder, texts in zip(
        folders, (["cat", "dog"], ["dog"], ["dog", "dog", "cat"]), strict=True
    ):
        labelled(tmp_path / folder, *texts)
    with pytest.warns(dv.DataWarning, match=r"training one.*split="):
        train = dv.read_corpus(tmp_path)
    assert train.names == ("u0", "u1") and (train.files.role == "other split").sum() == 8
    valid = dv.read_corpus(tmp_path, split="valid")
    assert valid.classes == train.classes and set(valid[0].frame_labels) == {2}
    assert [len(dv.read_corpus(tmp_path, split=s)) for s in ("train", "test", "all")] == [2, 3, 6]
    assert [len(part) for part in dv.explore(tmp_path).splits.values()] == [2, 1, 3]


def test_several_training_folders_none_and_files_in_no_split(tmp_path):
    for folder in ("dev-clean", "test-other"):
        labelled(tmp_path / folder, "x")
    with pytest.raises(dv.DataError, match=r"no split for training.*'dev-clean', 'test-other'"):
        dv.read_corpus(tmp_path)
    for folder in ("train-100", "train-360"):
        labelled(tmp_path / folder, "x")
    assert dv.read_corpus(tmp_path, split="train").names == ("train-100/u0", "train-360/u0")
    assert dv.read_corpus(tmp_path, split="train-360").names == ("u0",)
    wav(tmp_path / "example.wav")
    with pytest.raises(dv.DataError, match=r"example\.wav lies in no split"):
        dv.read_corpus(tmp_path, split="train")


@pytest.mark.parametrize(
    "names", [("tr/a", "de/a", "cv/a"), ("test_1", "train_1"), ("contest/a", "b/a")]
)
def test_names_that_are_no_splits(tmp_path, names):
    for name in names:
        write(wav(tmp_path / f"{name}.wav").with_suffix(".txt"), "0\t1\tx")
    assert len(dv.read_corpus(tmp_path)) == len(names)


def test_the_code_for_a_held_out_split_skips_what_training_skips(tmp_path):
    write(labelled(tmp_path / "train", "x") / "b.m4a", "junk")
    labelled(tmp_path / "dev", "x")
    with warnings.catch_warnings(action="ignore"):
        assert run(dv.explore(tmp_path, split="dev").code())["corpus"].names == ("u0",)


def test_each_split_gets_its_own_labels(tmp_path):
    for split, start in (("train", 0), ("test", 0.5)):
        wav(tmp_path / "audio" / split / "a.wav")
        write(tmp_path / f"{split}.rttm", f"SPEAKER a 1 {start} 0.5 <NA> <NA> s <NA> <NA>")
    assert [dv.read_corpus(tmp_path, split=s)[0].frame_labels[5] for s in ("train", "test")] == [
        1,
        0,
    ]


@pytest.mark.parametrize("form", ["{}.csv", "fold1_{}.csv", "labels/{}/all.csv"])
def test_label_files_make_splits(tmp_path, form):
    for split, name, text in (("train", "a", "dog"), ("test", "b", "cat")):
        wav(tmp_path / "audio" / f"{name}.wav")
        write(tmp_path / form.format(split), f"file,start,end,label\n{name}.wav,0,1,{text}")
    with pytest.warns(dv.DataWarning, match="training one"):
        train = dv.read_corpus(tmp_path)
    assert (train.names, train.classes) == (("a",), ("none", "dog"))
    write(tmp_path / "fold2_test.csv", "file,start,end,label\na.wav,0,1,dog")
    with pytest.raises(dv.DataError, match=r"several splits.*labels="):
        dv.read_corpus(tmp_path)


def test_a_column_of_splits_is_not_joined_unasked(tmp_path):
    path = write(tmp_path / "a.csv", "text,label,split\ngood,1,train\nbad,0,test")
    with pytest.raises(dv.DataError, match=r"splits test, train.*columns="):
        dv.read_examples(path)
    assert len(dv.read_examples(path, columns={"split": None})) == 2


def test_a_missing_shard_is_named(tmp_path):
    for number in (0, 2):
        write(tmp_path / f"x-{number:05}-of-00003", records.framed([records.example({"x": [1]})]))
    with pytest.raises(dv.DataError, match="only 2 of its shards"):
        dv.read_examples(tmp_path)


def test_a_normalizer_is_not_handed_on_to_other_features(demo):
    settings = dv.ContextBatches(demo, [0], normalizer=dv.Normalizer([0] * 40, [1] * 40)).settings()
    with pytest.raises(dv.DataError, match=r"40 MFCCs.*like=train"):
        dv.ContextBatches(
            demo.with_features(partial(dv.features.mfcc, coefficients=40)), **settings
        )


def test_a_class_that_training_lacks_is_ignored_and_reported(tmp_path):
    labelled(tmp_path / "train", "dog")
    labelled(tmp_path / "test", "cat", "dog")
    with pytest.warns(dv.DataWarning, match="no class 'cat'"):
        assert names_of_targets(dv.read_corpus(tmp_path, split="test")) == [None, "dog"]
    train, rest = dv.read_corpus(tmp_path, split="all").split("test/*")
    assert train.classes == rest.classes == ("none", "dog") and names_of_targets(rest) == [
        None,
        "dog",
    ]


@pytest.mark.parametrize(
    "form", ["{}.tfrecords", "name-{}.tfrecord-00000-of-00002", "{}-00001-of-00002", "v1/{}/part-0"]
)
def test_records_in_splits(tmp_path, form, capsys):
    for split, value in (("train", 1.0), ("test", 9.0)):
        write(tmp_path / form.format(split), records.framed([records.example({"x": [value]})]))
    train = dv.read_examples(tmp_path)
    assert dv.summarize(train)["x"].mean == 1 and "training one" in repr(train)
    assert [
        dv.summarize(dv.read_examples(tmp_path, split=s))["x"].mean for s in ("test", "all")
    ] == [9, 5]
    assert cli.main(["stats", str(tmp_path), "--out", str(tmp_path / ".n.npz")]) == 0
    assert (
        dv.read_normalizer(tmp_path / ".n.npz").mean == 1
        and "training one" in capsys.readouterr().err
    )


def test_record_targets_have_one_shape_and_the_classes_of_training(tmp_path):
    written = [
        records.example({"x": [1.0, 2.0], "y": [i % 2], "s": [b"ab"[i % 2 :][:1]]})
        for i in range(8)
    ]
    path = write(tmp_path / "train.tfrecord", records.framed(written))
    for valid in (0, 0.25):
        batch = dv.SequenceBatches(dv.read_examples(path, valid=valid), 4, inputs="x", targets="y")[
            0
        ]
        assert batch["targets"].shape == (4,)
    held = [records.example({"x": [1.0], "y": [y], "s": [s]}) for y, s in ((1, b"b"), (2, b"A"))]
    test = dv.read_examples(write(tmp_path / "test.tfrecord", records.framed(held)))
    for field in "ys":
        train = dv.SequenceBatches(dv.read_examples(path), inputs="x", targets=field, one_hot=True)
        with pytest.warns(dv.DataWarning, match="no class"):
            batch = dv.SequenceBatches(test, **train.settings())[0]
        assert (batch["targets"].tolist(), batch["target_mask"].tolist()) == (
            [[0, 1], [0, 0]],
            [True, False],
        )


def test_text_read_apart(tmp_path):
    train = dv.read_examples(write(tmp_path / "a/x.tsv", "good good film\tyes\nbad\tno"))
    path = write(tmp_path / "b/x.tsv", "bad new film\tyes")
    apart = dv.read_examples(path)
    app = dv.explore({"valid": apart, "train": train}, split="valid")
    alike = pickle.loads(pickle.dumps(dv.read_examples(path, like=train)))
    for batches in (
        dv.SequenceBatches(alike),
        dv.SequenceBatches(apart, **dv.SequenceBatches(train).settings()),
        app.batches,
        run(app.code())["batches"],
    ):
        assert train.words(batches[0]["inputs"][0]) == ["bad", "<unk>", "film"]
        assert train.classes[batches[0]["targets"][0]] == "yes"
    assert "like=" in repr(dv.check(train, against=apart))
    assert "like=" not in repr(dv.check(train, against=alike))


def test_a_held_out_share_adds_no_class(tmp_path):
    path = write(tmp_path / "a.tsv", "".join(f"w{i} x\t{'abcdefghij'[i]}\n" for i in range(10)))
    train, valid = dv.read_examples(path).split(0.2)
    assert len(train.classes) == 8 and valid.classes == train.classes
    assert valid["targets"].values.tolist() == [-100, -100]


def test_corpora_read_apart(tmp_path):
    train = dv.read_corpus(labelled(tmp_path / "a", "cat", "dog"), features="mfcc")
    apart = dv.read_corpus(labelled(tmp_path / "b", "dog", seed=5), features="mfcc")
    dv.write_corpus(tmp_path / "c", apart)
    app = dv.explore({"train": train, "valid": apart}, split="valid")
    alike = dv.read_corpus(tmp_path / "b", like=train)
    settings = dv.ContextBatches(train, [0]).settings()
    assert alike.dims == 13
    for batches in (
        dv.ContextBatches(alike, [0]),
        dv.ContextBatches(apart, **settings),
        dv.ContextBatches(dv.read_corpus(tmp_path / "c"), **settings),
        app.batches,
        run(app.code())["batches"],
    ):
        assert set(batches[0]["targets"]) == {train.classes.index("dog")}
    assert "like=" in repr(dv.check(train, against=apart))
    assert "like=" not in repr(dv.check(train, against=alike))


def test_ratings_read_apart_or_as_splits(tmp_path):
    train = dv.read_ratings(write(tmp_path / "train.csv", "ann,x,1\nbob,y,5\ncy,x,3"))
    path = write(tmp_path / "test.csv", "cy,y,4")
    apart, settings = dv.read_ratings(path), dv.BlockBatches(train, shuffle=False).settings()
    apps = [
        dv.explore(data, split="test", shuffle=False)
        for data in (tmp_path, {"train": train, "test": apart})
    ]
    for batches in (
        dv.BlockBatches(dv.read_ratings(path, like=train)),
        dv.BlockBatches(pickle.loads(pickle.dumps(dv.read_ratings(tmp_path, split="test")))),
        dv.BlockBatches(apart, **settings),
        *(app.batches for app in apps),
        *(run(app.code())["batches"] for app in apps),
    ):
        assert batches[0]["rows"].tolist() == [[1, 0], [0, 5], [3, 0]]
        assert batches[0]["targets"].tolist() == [[0, 0], [0, 0], [0, 0.5]]
    assert "like=" in repr(dv.check(train, against=apart))
    write(path, "cy,y,4\ndee,x,2")
    assert dv.read_ratings(tmp_path).shape == (3, 2) and "training one" in repr(
        dv.read_ratings(tmp_path)
    )
    with pytest.warns(dv.DataWarning, match=r"1 rating left out.*dee"):
        assert dv.read_ratings(tmp_path, split="test").count == 1
    assert dv.read_ratings(tmp_path, split="all").shape == (4, 2)


def test_a_split_inside_a_matrix_of_ratings_can_be_picked():
    path = dv.demo.path("ratings.csv")
    whole, valid = dv.read_ratings(path, valid=0.1), dv.read_ratings(path, valid=0.1, split="valid")
    assert valid.splits == {"valid": whole.splits["valid"]}
    for name, values in dv.BlockBatches(whole, split="valid")[3].items():
        np.testing.assert_array_equal(dv.BlockBatches(valid)[3][name], values)


def test_a_stored_normalizer_never_brings_in_held_out_data(tmp_path):
    arrays = {"trn0": noise(50, 2), "trn1": noise(50, 2, seed=1), "dev0": noise(50, 2) + 100}
    dv.write_corpus(tmp_path / "c", dv.Corpus.from_arrays(arrays))
    corpus, mean = (
        dv.read_corpus(tmp_path / "c"),
        np.vstack([arrays["trn0"], arrays["trn1"]]).mean(0),
    )
    assert corpus.normalizer.mean[0] > 30
    for part in (
        *corpus.split("dev*"),
        corpus[1:],
        dv.explore(tmp_path / "c", valid="dev*"),
        dv.explore({"train": corpus[1:], "valid": corpus[:1]}),
    ):
        assert part.normalizer.mean == pytest.approx(mean, abs=1e-6)


def test_a_stored_normalizer_is_not_for_other_features(tmp_path):
    labelled(tmp_path, "x")
    dv.write_normalizer(tmp_path / "n.mat", dv.summarize(dv.read_corpus(tmp_path)).normalizer())
    assert dv.explore(tmp_path).normalization == "stored"
    app = dv.explore(tmp_path, features=partial(dv.features.mfcc, coefficients=40))
    for normalizer in (app.normalizer, app.data.normalizer):
        assert normalizer.mean == pytest.approx(app.data[0].features.values.mean(0), abs=1e-3)
    assert "is fitted" in shown(app)


WORDS = ["norm", "rating", "label", "test", "train", "stats", "cmvn", "labels", "take", "spec"]
LAYOUTS = [
    ("",),
    ("train", "test"),
    ("x/tr", "x/cv", "x/tt"),
    ("train-a", "train-b", "dev-a"),
    ("all", "eval"),
]
CLUTTER = {
    "README.md": "Words.",
    "norm_notes.txt": "Recorded in 2020 by us.",
    ".hidden.wav": "junk",
    "rating_9.m4a": "junk",
    "label_99.wav": "junk",
    "test_98.lab": "0 0.1 stray",
    "stats.json": "{}",
}


def put(random, path, kind, values, text):
    """Write a recording of 30 frames and its labels, each in one of several formats."""
    write(path.with_suffix(".tmp"), "").unlink()
    if kind == "audio":
        wav(path.with_suffix(random.choice([".wav", ".WAV"])), 0.315, seed=random.integers(1000))
    elif (form := random.choice([".npy", ".npz", ".mat", ".htk", ".ark", ".bin"])) == ".bin":
        bdnn(path.parent, int(path.name[-3:]), values, prefix=path.name[:-4])
    else:
        {
            ".npy": np.save,
            ".npz": lambda p, x: np.savez(p, x=x),
            ".mat": lambda p, x: scipy.io.savemat(p, {"x": x}),
            ".htk": lambda p, x: write(p, htk(x)),
            ".ark": lambda p, x: write(p, kaldi(x, "FM")),
        }[form](path.with_suffix(form), values)
    forms = {".txt": "0\t0.3\t{}", ".lab": "0 0.3 {}", ".csv": "Start;End;Label\n0;0,3;{}"}
    write(path.with_suffix(form := random.choice(list(forms))), forms[form].format(text))


@pytest.mark.parametrize("seed", range(60))
def test_each_file_is_used_or_reported_and_nothing_held_out_reaches_training(tmp_path, seed):
    random = np.random.default_rng(seed)
    folders, kind = LAYOUTS[seed % len(LAYOUTS)], random.choice(["audio", "features"])
    training = [
        f for f in folders if not any(word in f for word in ("test", "cv", "tt", "dev", "eval"))
    ]
    stems = set()
    for number in range(4 * len(folders)):
        folder, stem = folders[number % len(folders)], f"{random.choice(WORDS)}_{number:03}"
        held = folder not in training
        text = "aardvark" if held else random.choice(["cat", "dog"])
        put(random, tmp_path / folder / stem, kind, noise(30, 5, seed=number) + 1000 * held, text)
        stems |= set() if held else {stem}
    clutter = [
        name for name in CLUTTER if random.random() < 0.3 and (kind == "audio" or "_99" not in name)
    ]
    for name in clutter:
        write(tmp_path / training[0] / name, CLUTTER[name])
    if pooled := len(folders) > 1 and random.random() < 0.5:
        np.savez(tmp_path / "all.npz", global_mean=[500] * 5, global_std=[500] * 5)

    with warnings.catch_warnings(action="ignore"):
        train = dv.read_corpus(tmp_path, grid=GRID, errors="skip")
    files = train.files.set_index("path")
    assert set(files.index) == {str(path) for path in tmp_path.rglob("*") if path.is_file()}
    assert {name.rpartition("/")[2] for name in train.names} == stems and all(files.reason)
    unused = {path.rpartition("/")[2] for path in files.index[files.role == "unused"]}
    assert unused == {name for name in clutter if "_9" in name}
    assert all(name in " ".join(map(str, train.notes)) for name in unused)
    if unused:
        with pytest.raises(dv.DataError, match=f"{len(unused)} problem"):
            dv.read_corpus(tmp_path, grid=GRID)

    assert set(train.classes) <= {"none", "cat", "dog"} and train.class_counts[
        1:
    ].sum() >= 28 * len(stems)
    fed = np.vstack([batch["inputs"] for batch in dv.ContextBatches(train, [0], 50)])
    assert len(fed) == 30 * len(stems) and fed.max() < 100
    assert dv.summarize(train)["features"].mean == pytest.approx(fed.mean(axis=0), abs=1e-3)
    if pooled:
        assert train.normalizer.mean == pytest.approx(fed.mean(axis=0), abs=1e-3)
    if len(folders) > 1:
        with warnings.catch_warnings(action="ignore"):
            held = dv.read_corpus(
                tmp_path, split=folders[-1].removeprefix("x/"), grid=GRID, errors="skip"
            )
        assert len(held) == 4 and held.classes == train.classes and not held.class_counts[1:].any()
