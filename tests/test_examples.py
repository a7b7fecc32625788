import gzip
import os
import pickle
import re
import subprocess
import sys
import zlib
from importlib.util import find_spec
from unittest import mock

import numpy as np
import pytest
import records
from hypothesis import given
from hypothesis import strategies as st
from makers import write

import dataviz as dv
from dataviz.io.examples import sequences, tfrecord
from dataviz.io.files import File

VALUES = {
    "f": st.floats(width=32, allow_nan=False),
    "int": st.integers(-(2**63), 2**63 - 1) | st.integers(0, 200),
    "bytés": st.binary(max_size=5),
}
RECORD = st.fixed_dictionaries({}, optional={k: st.lists(v, max_size=6) for k, v in VALUES.items()})
PACKERS = {"plain": bytes, "gzip": gzip.compress, "zlib": zlib.compress}


def lists(column):
    return [item.tolist() for item in column]


@given(st.lists(RECORD, max_size=8), st.booleans(), st.sampled_from(list(PACKERS)))
def test_records_equal_what_protobuf_wrote(tmp_path, written, packed, packer):
    written = [{"f": [1.0], "int": [1], "bytés": [b"a"]}, *written]
    data = records.framed(records.example(record, packed=packed) for record in written)
    examples = dv.read_examples(write(tmp_path / "part-0", PACKERS[packer](data)))
    assert len(examples) == len(written)
    for part in (examples, examples.only(examples.preview)):  # compiled, and as plain Python
        for name in VALUES:
            assert lists(part[name]) == [record.get(name, []) for record in written]


def test_a_first_look_at_records_needs_no_compiler(tmp_path):
    write(tmp_path / "a", records.framed([records.example({"x": [1.0]})] * 500))
    code = """import sys, dataviz as dv
examples = dv.read_examples("a")
print(len(examples.only(examples.preview)["x"]), "numba" in sys.modules, len(examples))"""
    out = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert out.split() == ["64", "False", "500"]


def test_a_feature_list_may_be_an_hour_of_frames(tmp_path):
    payload = records.example({}, {"x": [[float(step)] for step in range(360_000)]})
    examples = dv.read_examples(write(tmp_path / "a.tfrecord", records.framed([payload])))
    assert examples["x"][0].tolist() == list(range(360_000))


@pytest.mark.parametrize("packer", list(PACKERS))
def test_files_longer_than_a_buffer_and_their_sources(tmp_path, monkeypatch, packer):
    monkeypatch.setattr(tfrecord, "_BLOCK", 200)
    written = [
        {"x": [float(i)] * (i % 90)} | ({"late": [i]} if i > 150 else {}) for i in range(1, 200)
    ]
    for part in (10, 2):
        write(
            tmp_path / f"p{part}.tfrecord",
            PACKERS[packer](records.framed(map(records.example, written))),
        )
    examples = dv.read_examples(tmp_path)
    assert lists(examples["x"]) == [record["x"] for record in written] * 2
    assert lists(examples["late"]) == [record.get("late", []) for record in written] * 2
    assert dv.summarize(examples)["late"].mean == 175
    source = dv.SequenceBatches(examples, 200, inputs="x")[1].source.iloc[0]
    assert (source.file, source.record) == (str(tmp_path / "p10.tfrecord"), 1)


def test_sequence_examples_keep_their_steps(tmp_path):
    steps = [[[1.0, 2.0], [3.0, 4.0]], [[5.0, 6.0]]]
    payloads = [records.example({"x": [7]}, {"x": each}) for each in steps]
    examples = dv.read_examples(write(tmp_path / "a.tfrecord", records.framed(payloads)))
    assert (lists(examples["x"]), lists(examples["list:x"])) == ([[7], [7]], steps)


def test_joined_files_and_merged_records(tmp_path):
    merged = records.example({"x": [1], "y": [2]}) + records.example({"x": [3, -4]}, {"s": []})
    data = gzip.compress(records.framed([merged])) * 2
    examples = dv.read_examples(write(tmp_path / "a.tfrecord", data))
    assert (lists(examples["x"]), lists(examples["y"])) == ([[3, -4]] * 2, [[2]] * 2)


@pytest.mark.parametrize(
    ("last", "cause"),
    [(({"x": [1.0]}, {}), "changes its type"), (({}, {"s": [[1, 2], [3]]}), "step of 1 values")],
)
def test_a_record_that_is_unlike_the_others_is_named(tmp_path, last, cause):
    payloads = [records.example({"x": [1]}, {"s": [[1, 2], [3, 4]]})] * 70 + [
        records.example(*last)
    ]
    with pytest.raises(dv.DataError, match=f"record 70: .*{cause}"):
        len(dv.read_examples(write(tmp_path / "a.tfrecord", records.framed(payloads))))


def test_a_plain_file_may_start_like_gzip(tmp_path):
    sizes = range(0x8B1F - 30, 0x8B1F)
    payload = next(p for n in sizes if len(p := records.example({"a": [b"x" * n]})) == 0x8B1F)
    assert len(dv.read_examples(write(tmp_path / "a.tfrecord", records.framed([payload])))) == 1


@pytest.mark.parametrize("at", [0, 9, 14, -1])
def test_a_damaged_record_is_named(tmp_path, at):
    one = records.framed([records.example({"x": [1.0, 2.0]})])
    flipped = bytearray(one)
    flipped[at] ^= 4
    for data in (one * 3 + flipped + one, one * 3 + one[: at or 1]):
        with pytest.raises(dv.DataError, match=r"bad\.tfrecord, record 3"):
            dv.read_examples(write(tmp_path / "bad.tfrecord", bytes(data)))


@pytest.mark.parametrize("packer", ["gzip", "zlib"])
def test_a_compressed_file_cut_short_is_refused(tmp_path, packer):
    data = PACKERS[packer](records.framed([records.example({"x": [1.0]})] * 9))
    with pytest.raises(dv.DataError, match=r"record \d.*compressed"):
        dv.summarize(dv.read_examples(write(tmp_path / "a.tfrecord", data[:-3])))


@pytest.mark.parametrize("packer", PACKERS)
@pytest.mark.parametrize("cut", [0, 1])
def test_a_shard_cut_short_can_be_skipped(tmp_path, packer, cut):
    for number in range(3):
        data = PACKERS[packer](records.framed([records.example({"x": [float(number)]})] * 4))
        write(tmp_path / f"p{number}.tfrecord", data[:-3] if number == cut else data)
    with pytest.raises(dv.DataError, match=rf"p{cut}\.tfrecord, record"):
        len(dv.read_examples(tmp_path))
    with pytest.warns(dv.DataWarning, match=rf"p{cut}\.tfrecord, record"):
        examples = dv.read_examples(tmp_path, errors="skip")
    assert examples["x"].values.tolist() == [1 - cut] * 4 + [2] * 4
    assert f"p{cut}.tfrecord" in repr(dv.check(examples))
    with pytest.raises(dv.DataError, match=rf"p{cut}\.tfrecord, record"):
        dv.read_examples(tmp_path / f"p{cut}.tfrecord", errors="skip")


@pytest.mark.parametrize("payload", [b"", b"\x18\x05", b"plain text"])
def test_other_payloads_are_refused(tmp_path, payload):
    with pytest.raises(dv.DataError, match="Example"):
        dv.read_examples(write(tmp_path / "a.tfrecord", records.framed([payload])))


def test_a_sample_of_files_is_seeded_and_may_exceed_them(tmp_path):
    for number in range(9):
        write(tmp_path / f"{number}.tfrecords", records.framed([records.example({"x": [number]})]))
    picks = [lists(dv.read_examples(tmp_path, sample=3, seed=seed)["x"]) for seed in (0, 0, 1)]
    assert picks[0] == picks[1] != picks[2] and len(picks[0]) == 3
    assert len(dv.read_examples(tmp_path, sample=20)) == 9


@pytest.mark.skipif(
    not (find_spec("tensorflow") or os.environ.get("CI")), reason="TensorFlow is not installed"
)
def test_beside_tensorflow(tmp_path):
    code = """import tensorflow as tf, dataviz as dv
feature = tf.train.Feature(int64_list=tf.train.Int64List(value=[-3, 300]))
with tf.io.TFRecordWriter("a", "GZIP") as file:
    file.write(tf.train.Example(features=tf.train.Features(feature={"x": feature})).SerializeToString())
print(dv.summarize(dv.read_examples("a"))["x"].mean)"""
    assert float(subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path)) == 148.5


TRAIN, TEST = ([[2, 50, 7], [9]], [1, 0]), ([[3, 4]], [1])


@pytest.mark.parametrize("protocol", [0, 2, 5])
def test_imdb_pickles(tmp_path, protocol):
    test = ([np.array([3, 4])], np.array([1]))
    path = write(
        tmp_path / "imdb.pkl", pickle.dumps(TRAIN, protocol) + pickle.dumps(test, protocol)
    )
    assert lists(dv.read_examples(path, vocabulary_size=9)["inputs"]) == [[2, 1, 7], [1]]
    test = dv.read_examples(path, split="test")
    assert (lists(test["inputs"]), lists(test["targets"])) == TEST


def test_imdb_npz(tmp_path):
    x_test = np.empty(1, object)
    x_test[0] = TEST[0][0]
    np.savez(
        tmp_path / "imdb.npz",
        x_train=np.array(TRAIN[0], object),
        y_train=TRAIN[1],
        x_test=x_test,
        y_test=TEST[1],
    )
    for split, (ranks, labels) in (("train", TRAIN), ("test", TEST)):
        examples = dv.read_examples(tmp_path / "imdb.npz", split=split, vocabulary_size=11)
        # As Keras's load_data(num_words=11) gives them.
        ids = [[1] + [rank + 3 if rank + 3 < 11 else 2 for rank in row] for row in ranks]
        assert (lists(examples["inputs"]), lists(examples["targets"])) == (ids, labels)


def test_a_pickle_never_runs_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    write(tmp_path / "a.pkl", pickle.dumps(([Trap()], [0])))
    np.savez(tmp_path / "a.npz", x_train=np.array([Trap()], object), y_train=[0])
    for name in ("a.pkl", "a.npz"):
        with pytest.raises(dv.DataError, match="would run"):
            dv.read_examples(tmp_path / name)
    assert not (tmp_path / "ran").exists()


def sentences(examples):
    return [" ".join(examples.words(ids)) for ids in examples["inputs"]]


@pytest.mark.parametrize(
    "text",
    [
        "He said \"no, it's\u2028bad\t0\nFine; fine.\t1\n",
        "label\ttext\r\n0\tHe said \"no, it's\x85bad\r\n\r\n1\tFine; fine.",
        "0\tHe said \"no, it's bad\n1\tFine; fine.",
        'Reviews\nText,Label\n"He said ""no, it\'s\nbad",0\nFine; fine.,1\n',
        '"He said ""no, it\'s bad";0\n"Fine; fine.";1\n',
    ],
)
def test_labelled_text(tmp_path, text):
    examples = dv.read_examples(write(tmp_path / "a.txt", text))
    assert sentences(examples) == ["he said no it's bad", "fine fine"]
    assert lists(examples["targets"]) == [0, 1] and examples.vocabulary[2] == "fine"


@given(st.lists(st.text("ab' ’,.-É1", max_size=12), min_size=1, max_size=5))
def test_words_are_those_of_a_plain_split(tmp_path, texts):
    path = write(tmp_path / "a.tsv", "text\tlabel\n" + "".join(f"{x}\tgood\n" for x in texts))
    words = (re.findall(r"\w+(?:'+\w+)*", x.lower().replace("’", "'")) for x in texts)
    assert sentences(dv.read_examples(path)) == list(map(" ".join, words))


def test_an_accent_is_one_class_however_it_is_stored(tmp_path):
    path = write(tmp_path / "a.tsv", "text\tlabel\nfine\tcafe\u0301\nbad\tcaf\xe9\n")
    assert dv.read_examples(path).classes == ("caf\xe9",)


def test_the_vocabulary_comes_from_the_training_part(tmp_path):
    path = write(tmp_path / "a.txt", "".join(f"the word{i} a a\t{i % 2}\n" for i in range(20)))
    train, valid = (dv.read_examples(path, valid=0.25, split=s) for s in ("train", "valid"))
    assert (len(train), len(train.vocabulary)) == (15, 19) and valid.vocabulary == train.vocabulary
    assert sentences(valid) == ["the <unk> a a"] * 5
    lines = [set(dv.SequenceBatches(part)[0].source.record) for part in (train, valid)]
    assert lines[0] | lines[1] == set(range(1, 21))
    assert sentences(dv.read_examples(path, vocabulary_size=3))[0] == "<unk> <unk> a a"


def test_splits_in_files_share_words_and_classes(tmp_path):
    write(tmp_path / "train.tsv", "good good film\tyes\nbad\tno")
    write(tmp_path / "test.tsv", "new film\tyes")
    test = dv.read_examples(tmp_path, split="test")
    assert (sentences(test), lists(test["targets"]), test.classes) == (
        ["<unk> film"],
        [1],
        ("no", "yes"),
    )


def test_a_csv_a_sequence_pairs_by_number(tmp_path):
    for number, rows in ((10, "x;y\n1,5;2\n3;4"), (9, "5,6")):
        write(tmp_path / f"features/{number}.csv", rows)
        write(tmp_path / f"labels/{number}.csv", str(number))
    examples = dv.read_examples(tmp_path)
    assert lists(examples["inputs"]) == [[[5, 6]], [[1.5, 2], [3, 4]]]
    assert lists(examples["targets"]) == [9, 10]
    (tmp_path / "labels/9.csv").unlink()
    with pytest.raises(dv.DataError, match=r"9\.csv: no partner"):
        dv.read_examples(tmp_path)


CELL = st.sampled_from(["1", "-2.5", "1e3", ".5", "500", " 7", "1,5", "nan", "", "1_0", "+3"])
ROWS = st.lists(st.lists(CELL, min_size=2, max_size=2), min_size=1, max_size=3)


@given(ROWS, st.sampled_from([",", "\t", " ", ", ", ";"]))
def test_a_sequence_reads_alike_with_and_without_numpy(tmp_path, rows, separator):
    path = write(tmp_path / "a.csv", "".join(separator.join(row) + "\n" for row in rows))

    def read():
        try:
            return sequences._matrix(File(path)).tolist()
        except dv.DataError:
            return None

    with mock.patch("numpy.loadtxt", side_effect=ValueError):
        expected = read()
    assert read() == expected


def test_ts(tmp_path):
    text = "#c\n@ClassLabel true b a\n@data\n1,2:3,?:a\n5:6:b\n"
    examples = dv.read_examples(write(tmp_path / "a.ts", text))
    np.testing.assert_array_equal(examples["inputs"][0], [[1, 3], [2, np.nan]])
    assert (examples.classes, lists(examples["targets"])) == (("b", "a"), [1, 0])
    with pytest.raises(dv.DataError, match="line 6"):
        dv.read_examples(write(tmp_path / "a.ts", text + "1,2:3:a"))


def test_real_records(real, answers):
    for name in (name for name in answers if name.startswith(("routenet", "tfrecords"))):
        if "features" not in answers[name]:
            with pytest.raises(dv.DataError, match="not an Example"):
                dv.read_examples(real / name)
            continue
        examples = dv.read_examples(real / name)
        summary = dv.summarize(examples)
        assert len(examples) == answers[name]["records"]
        for field, answer in answers[name]["features"].items():
            field = field.removeprefix("list:")
            assert len(examples[field].values) == answer["count"]
            assert np.count_nonzero(examples[field].lengths) == answer["records"]
            for figure in {"min", "max", "mean", "std"} & answer.keys():
                assert getattr(summary[field], figure) == pytest.approx(answer[figure], rel=1e-9)


def test_real_sequences(real, answers):
    vowels = dv.read_examples(real / "sequences/JapaneseVowels_TRAIN.ts")
    answer = answers["sequences/JapaneseVowels_TRAIN.ts"]
    assert (len(vowels), len(vowels.classes)) == (270, 9)
    assert vowels["inputs"].lengths.std() == pytest.approx(answer["length"]["std"])
    assert vowels["inputs"].values.std() == pytest.approx(answer["values"]["std"])
    text = dv.read_examples(real / "sequences/imdb_labelled.txt")
    assert (len(text), text["targets"].values.sum()) == (1000, 500)
    files = dv.read_examples(real / "sequences/per-file")
    stems = {"inputs": "csvsequence", "targets": "csvsequencelabels"}
    for field in files.fields:
        for number, values in enumerate(files[field]):
            answer = answers[f"sequences/per-file/{stems.get(field, field)}_{number}.txt"]
            assert (values.size, values.std()) == pytest.approx((answer["count"], answer["std"]))


def test_text_with_more_columns_needs_a_header(tmp_path):
    body = "101\t0.5\tgood film\n102\t0.25\tbad\n"
    with pytest.raises(dv.DataError, match=r"which column.*columns="):
        dv.read_examples(write(tmp_path / "a.tsv", body))
    examples = dv.read_examples(write(tmp_path / "a.tsv", "id\tscore\treview_text\n" + body))
    assert (sentences(examples), lists(examples["targets"])) == (["good film", "bad"], [0.5, 0.25])
    with pytest.raises(dv.DataError, match="Example 1 has no label"):
        dv.Examples({"targets": ["a", np.nan]})
