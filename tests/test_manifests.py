"""Corpora from manifests: each toolkit's layout, bad rows, splits and very long lists."""

import gzip
import json
import pickle
import re

import numpy as np
import pandas as pd
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from makers import kaldi, noise, run, wav, write

import dataviz as dv
from dataviz.cli import main
from dataviz.core.recording import Recording
from dataviz.io.manifests import opening

pytestmark = pytest.mark.filterwarnings("ignore::dataviz.core.errors.DataWarning")


def sounds(folder, *names, seconds=1.0):
    return [wav(folder / name, seconds, seed=seed) for seed, name in enumerate(names)]


def samples(path, start=0, stop=None):
    return soundfile.read(path, start=start, stop=stop, dtype="float32")[0]


def lines(path, *rows):
    return write(path, "".join(json.dumps(row) + "\n" for row in rows))


def told(corpus, *columns):
    table = corpus.table[list(columns)].astype(object)
    return table.where(table.notna(), None).to_numpy().tolist()


def test_nemo(tmp_path):
    a, b, _ = sounds(tmp_path / "wav", "a.wav", "b.wav", "unlisted.wav")
    manifest = lines(
        tmp_path / "lists/all.json",
        {"audio_filepath": str(b), "duration": None, "text": "two", "label": "y", "lang": "en"},
        {"audio_filepath": "wav/a.wav", "offset": 0.25, "duration": 0.5, "label": "x"},
        {"audio_filepath": "wav/a.wav", "offset": 0.5, "duration": 0.51, "label": "y"},
    )
    corpus = dv.read_corpus(manifest)
    assert told(corpus, "name", "path", "start", "duration", "label", "text", "lang") == [
        ["b", str(b), 0, 1, "y", "two", "en"],
        ["a@0.25", str(a), 0.25, 0.5, "x", None, None],
        ["a@0.5", str(a), 0.5, 0.5, "y", None, None],
    ]
    np.testing.assert_array_equal(corpus[1].audio.samples, samples(a, 4000, 12000))
    assert (corpus[1].start, corpus[1].labels.end) == (0.25, 0.5)
    assert (corpus.classes, corpus.clip_labels.tolist()) == (("x", "y"), [1, 0, 1])
    assert sorted(corpus.files["role"]) == ["audio", "audio", "manifest"]


@pytest.mark.parametrize("form", ["csv", "json", "nested"])
def test_speechbrain_counts_samples(tmp_path, form):
    (a,) = sounds(tmp_path / "data/deep", "a.wav")
    row = {"duration": "0.5", "wav": "$data_folder/deep/a.wav", "start": "800", "stop": "8800"}
    if form == "nested":
        row = {"wav": {"file": "{data_root}/a.wav", "start": 800, "stop": 8800}}
    row |= {"spk_id": "007", "wrd": "HI THERE"}
    text = json.dumps({"u1": row}, indent=2)
    if form == "csv":
        text = pd.DataFrame([{"ID": "u1", **row}]).to_csv(index=False)
    manifest = write(tmp_path / f"save/m.{'csv' if form == 'csv' else 'json'}", text)
    corpus = dv.read_corpus(manifest, root=tmp_path / "data")
    assert told(corpus, "name", "start", "duration", "text", "speaker") == [
        ["u1", 0.05, 0.5, "HI THERE", "007"]
    ]
    np.testing.assert_array_equal(corpus[0].audio.samples, samples(a, 800, 8800))


@pytest.fixture
def voices(tmp_path):
    sounds(tmp_path / "clips", "a.wav", "b.wav", "c.wav", "d.wav")
    head = "client_id\tpath\tsentence\tup_votes\n"
    write(tmp_path / "train.tsv", head + 'ann\ta.wav\t"Well, no\t2\nbob\tb.wav\tit is 5" long\t3\n')
    write(tmp_path / "dev.tsv", head + "ann\tc.wav\tyes\t2\n")
    write(tmp_path / "test.tsv", head + "cy\td.wav\tno\t2\n")
    write(tmp_path / "validated.tsv", head + "cy\td.wav\tno\t2\n")
    return tmp_path


def test_common_voice(voices):
    with pytest.warns(dv.DataWarning, match="training one"):
        train = dv.read_corpus(voices)
    assert told(train, "text", "speaker", "up_votes") == [
        ['"Well, no', "ann", 2],
        ['it is 5" long', "bob", 3],
    ]
    assert dv.read_corpus(voices, split="dev").names == ("c",)
    assert dv.read_corpus(voices / "test.tsv", like=train).training is train
    assert sorted(dv.read_corpus(voices, split="all").names) == ["a", "b", "c", "d"]
    roles = train.files.set_index("path")["role"]
    assert len(roles) == 8 and roles[str(voices / "clips/c.wav")] == "other split"


def test_explore_and_the_commands_take_manifests(voices, capsys):
    app = dv.explore(voices / "train.tsv")
    again = run(app.code())
    app.close()
    assert [x.names for x in again.values() if isinstance(x, dv.Corpus)][:1] == [("a", "b")]
    main(["check", str(voices), "--json"])
    found = [x for x in json.loads(capsys.readouterr().out) if x["kind"] == "shared_speaker"]
    assert found and all("ann" in finding["message"] for finding in found)
    assert main(["stats", str(voices / "dev.tsv")]) == 0
    assert "features" in capsys.readouterr().out


@pytest.mark.parametrize("path", ["", "meta/esc50.csv"])
def test_esc50(tmp_path, path):
    sounds(tmp_path / "audio", "1-a.wav", "2-b.wav", "5-c.wav")
    rows = "1-a.wav,1,0,dog\n2-b.wav,2,1,cat\n5-c.wav,5,0,dog\n"
    write(tmp_path / "meta/esc50.csv", "filename,fold,target,category\n" + rows)
    corpus = dv.read_corpus(tmp_path / path)
    assert (corpus.classes, corpus.clip_labels.tolist()) == (("dog", "cat"), [0, 1, 0])
    assert corpus[corpus.table["fold"] != 5].table["fold"].tolist() == [1, 2]


@pytest.mark.parametrize("path", ["", "metadata/UrbanSound8K.csv"])
def test_urbansound_times_do_not_cut(tmp_path, path):
    sounds(tmp_path / "audio", "fold1/7-0.wav", "fold2/8-0.wav")
    rows = "7-0.wav,7,0.5,0.75,1,1,horn\n8-0.wav,8,58.5,59.5,2,0,fan\n"
    head = "slice_file_name,fsID,start,end,fold,classID,class\n"
    write(tmp_path / "metadata/UrbanSound8K.csv", head + rows)
    corpus = dv.read_corpus(tmp_path / path)
    assert told(corpus, "start", "duration", "label", "manifest_start") == [
        [0, 1, "horn", 0.5],
        [0, 1, "fan", 58.5],
    ]
    pd.testing.assert_frame_equal(dv.read_corpus(corpus.table).table, corpus.table)


def test_hugging_face_folders(tmp_path):
    sounds(tmp_path, "train/a.wav", "train/b.wav", "test/a.wav")
    write(tmp_path / "train/metadata.csv", "file_name,label\na.wav,up\nb.wav,down\n")
    lines(tmp_path / "test/metadata.jsonl", {"file_name": "a.wav", "label": "up"})
    test = dv.read_corpus(tmp_path, split="test")
    assert (test.classes, test.clip_labels.tolist()) == (("down", "up"), [1])
    assert test[0].path == tmp_path / "test/a.wav"


def test_kaldi_folder(tmp_path):
    (a,) = sounds(tmp_path, "wav/a.wav")
    folder = tmp_path / "data/train"
    write(folder / "wav.scp", "rec wav/a.wav\n")
    write(folder / "segments", "u1 rec 0 0.5\nu2 rec 0.25 -1\n")
    write(folder / "text", "u1 ONE TWO\nu2\n")
    write(folder / "utt2spk", "u1 ann\nu2 bob\n")
    corpus = dv.read_corpus(folder)
    assert told(corpus, "name", "duration", "text", "speaker") == [
        ["u1", 0.5, "ONE TWO", "ann"],
        ["u2", 0.75, None, "bob"],
    ]
    np.testing.assert_array_equal(corpus[1].audio.samples, samples(a, 4000))


def test_a_kaldi_pipeline_is_never_run(tmp_path):
    write(tmp_path / "wav.scp", f"u1 touch {tmp_path}/ran |\n")
    with pytest.raises(dv.DataError, match=r"wav.scp, line 1: .* never run"):
        dv.read_corpus(tmp_path)
    write(tmp_path / "raw.ark", b"u1 " + kaldi(values := noise(30, 4), "FM"))
    write(tmp_path / "feats.scp", "u1 raw.ark:3\n")
    write(tmp_path / "frame_shift", "0.02\n")
    (recording,) = dv.read_corpus(tmp_path)
    np.testing.assert_array_equal(recording.features.values, values)
    assert recording.audio is None and recording.features.grid.hop == 320
    assert not (tmp_path / "ran").exists()


def test_lhotse_cuts(tmp_path):
    soundfile.write(tmp_path / "a.wav", both := noise(16000, 2) / 10, 16000, "FLOAT")
    source = {"type": "file", "channels": [0, 1], "source": "a.wav"}
    turns = [{"start": -0.1, "duration": 0.3, "text": "HI", "speaker": "ann"}]
    cut = {"id": "c", "type": "MonoCut", "start": 0.5, "duration": 0.4, "channel": 1}
    cut |= {"supervisions": turns, "recording": {"sources": [source]}}
    piped = cut | {"id": "p", "recording": {"sources": [source | {"type": "command"}]}}
    text = "\n".join(map(json.dumps, [cut, {"id": "m", "type": "MixedCut"}, piped]))
    manifest = write(tmp_path / "cuts.jsonl.gz", gzip.compress(text.encode()))
    with pytest.raises(dv.DataError, match=r"(?s)line 2: m is a MixedCut.*line 3: .*never run"):
        dv.read_corpus(manifest)
    (recording,) = corpus = dv.read_corpus(manifest, errors="skip")
    np.testing.assert_array_equal(recording.audio.samples, both[8000:14400, 1])
    assert (recording.text, recording.speaker, corpus.classes) == ("HI", "ann", ("none", "speech"))
    assert (recording.labels.at(0.19), recording.labels.at(0.21)) == (["HI"], [])


def test_librispeech(tmp_path):
    for split, speaker in (("train-clean-100", 19), ("dev-clean", 84)):
        folder = tmp_path / f"{split}/{speaker}/198"
        sounds(folder, f"{speaker}-198-0000.flac")
        write(folder / f"{speaker}-198.trans.txt", f"{speaker}-198-0000 CHAPTER {speaker}\n")
    valid = dv.read_corpus(tmp_path, split="dev-clean")
    assert told(valid, "name", "text", "speaker") == [["84-198-0000", "CHAPTER 84", "84"]]
    assert valid.training.names == ("19-198-0000",)


@pytest.mark.parametrize("layout", ["{}", "train/{}", "audio/{}/ann"])
def test_a_folder_a_class(tmp_path, layout):
    sounds(tmp_path, *(f"{layout.format(label)}/a.wav" for label in ("car", "train")))
    corpus = dv.read_corpus(tmp_path, labels="folders")
    assert (corpus.classes, corpus.clip_labels.tolist()) == (("car", "train"), [0, 1])


def test_class_folders_are_offered_and_may_lie_in_splits(tmp_path):
    sounds(tmp_path, "train/no/a.wav", "train/yes/a.wav", "test/yes/a.wav")
    assert "labels='folders'" in repr(dv.read_corpus(tmp_path))
    assert dv.read_corpus(tmp_path, labels="folders", split="test").clip_labels.tolist() == [1]


def test_dataframes_and_lists(tmp_path):
    paths = sounds(tmp_path, "x/a.wav", "y/a.wav")
    assert dv.read_corpus(paths).names == ("x/a", "y/a")
    frame = pd.DataFrame({"where": paths, "target": [3, None], "split": ["train", "train"]})
    corpus = dv.read_corpus(frame, columns={"path": "where"})
    assert (corpus.classes, corpus.clip_labels.tolist()) == (("0", "1", "2", "3"), [3, -100])
    pd.testing.assert_frame_equal(dv.read_corpus(corpus.table).table, corpus.table)
    assert dv.read_corpus(frame.assign(split=["dev", "train"])).table["path"][0] == str(paths[1])
    timed = dv.read_corpus(paths, labels={"y/a": [(0.1, 0.5, "cough")]})
    assert timed[0].labels is None and timed[1].labels.at(0.2) == ["cough"]
    dv.explore(corpus).close()


def test_columns_that_differ_are_a_question(tmp_path):
    sounds(tmp_path, "a.wav", "b.wav")
    manifest = write(tmp_path / "m.csv", "path,label,category\na.wav,cat,pet\nb.wav,dog,pet\n")
    with pytest.raises(dv.DataError, match=r"columns=\{'label': ...\}.*'label', 'category'"):
        dv.read_corpus(manifest)
    assert dv.read_corpus(manifest, columns={"label": "category"}).classes == ("pet",)


@pytest.mark.parametrize(
    "text",
    [
        "Path;Start (s);End (s);Label;snr\r\nwav\\a.wav;0,25;0,75;dög;1,5\r\n;;;\r\n",
        'My clips,,,\n\n"path","start_ms","end_ms","label"\n"wav/a.wav",250,750, dög \n',
        "file\toffset\tduration\tclass\t\na.wav\t0:00.25\t.5\tdög\t\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_as_spreadsheets_save_them(tmp_path, text, encoding):
    sounds(tmp_path, "wav/a.wav")
    corpus = dv.read_corpus(write(tmp_path / "m.csv", text.encode(encoding)))
    assert told(corpus, "name", "start", "duration", "label") == [["a", 0.25, 0.5, "dög"]]
    assert corpus.table.get("snr", [1.5])[0] == 1.5


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("u2,gone.wav,,", "gone.wav does not exist"),
        ("u2,b.wav,,", "b.wav could be any of"),
        ("u2,a.wav,0.5,1.5", "past the end"),
        ("u2,a.wav,0.5,0.2", "end later"),
        ("u1,a.wav,,", r"u1 is repeated from .*line 2"),
        ("u2,,,", "names no file"),
        ("u2,bad.wav,,", "cannot be read"),
    ],
)
def test_a_bad_row_is_named_by_its_line(tmp_path, row, cause):
    sounds(tmp_path, "a.wav", "x/b.wav", "y/b.wav")
    write(tmp_path / "bad.wav", "no sound")
    manifest = write(tmp_path / "m.csv", f"id,path,start,end\nu1,a.wav,,\n\n{row}\n")
    with pytest.raises(dv.DataError, match=rf"m.csv, line 4: .*{cause}"):
        dv.read_corpus(manifest)
    with pytest.warns(dv.DataWarning, match="line 4"):
        assert dv.read_corpus(manifest, errors="skip").names == ("u1",)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{\n"u": {"wav": "a.wav"},\n"u": {"wav": "a.wav"}\n}', "line 3: u is repeated"),
        ('{"wav": "a.wav"}\n{"wav": "a.wav"\n', "line 2: it is not valid"),
        ('{"wav": "a.wav"}\n{"wav": "a.wav", "offset": "soon"}', "line 2.*must be a number"),
        ("[1]", "line 1: it is not valid"),
        ("", "lists no recording"),
    ],
)
def test_bad_json_is_named_by_its_line(tmp_path, text, cause):
    sounds(tmp_path, "a.wav")
    with pytest.raises(dv.DataError, match=cause):
        dv.read_corpus(write(tmp_path / "m.json", text))


def test_a_long_manifest_opens_few_files_and_still_names_its_faults(tmp_path, monkeypatch):
    monkeypatch.setattr(opening, "SAMPLE", 2)
    paths = sounds(tmp_path, *(f"{i}.wav" for i in range(5)))
    rows = [{"wav": path.name, "label": f"c{i}"} for i, path in enumerate(paths)]
    faulty = [*rows[:2], {"wav": "2.wav", "offset": 0.5, "duration": 2}, {"wav": "x.wav"}, rows[4]]
    with pytest.raises(dv.DataError, match=r"(?s)line 3: .*past the end.*line 4: x.wav"):
        dv.read_corpus(lines(tmp_path / "m.jsonl", *faulty))
    wav(paths[1], 1.0, 8000)
    corpus = dv.read_corpus(manifest := lines(tmp_path / "m.jsonl", *rows))
    assert corpus.clip_labels.tolist() == [0, 1, 2, 3, 4] and not corpus.notes
    copy = pickle.loads(pickle.dumps(corpus[2:4]))
    assert [set(recording.frame_labels) for recording in copy] == [{2}, {3}]
    assert corpus.table["duration"].tolist() == [1] * 5
    assert len(corpus.frames) == 5 and [note.kind for note in corpus.notes] == ["mixed_rates"]
    write(paths[2], "no sound")
    with pytest.raises(dv.DataError, match=r"line 3: .*2.wav"):
        dv.read_corpus(manifest)[2]
    assert len(dv.read_corpus(manifest, errors="skip")) == 4


def test_a_recipe_follows_the_manifest_and_its_files(voices):
    part = dv.read_corpus(voices / "train.tsv")[[1]]
    before = part.recipe.digest()
    assert before and pickle.loads(pickle.dumps(part.recipe)).run().names == ("b",)
    wav(voices / "clips/b.wav", 2.0)
    assert dv.read_corpus(voices / "train.tsv")[[1]].recipe.digest() != before


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 20)), min_size=4), st.integers(0, 9))
def test_a_share_keeps_speakers_and_files_on_one_side(pairs, seed):
    features, audio = dv.Features(np.zeros((2, 1))), dv.Audio(np.zeros(2), 8000)
    corpus = dv.Corpus(
        Recording(f"r{i}", features, None, audio, speaker=f"s{speaker}", path=f"f{file}")
        for i, (speaker, file) in enumerate([*pairs, ("alone", "alone")])
    )
    train, valid = corpus.split(0.3, seed)
    assert sorted(train.names + valid.names) == sorted(corpus.names)
    for column in ("speaker", "path"):
        assert set(train.table[column]).isdisjoint(valid.table[column])


def test_check_names_a_file_on_both_sides(tmp_path):
    (a,) = sounds(tmp_path, "a.wav")
    corpus = dv.read_corpus([{"path": a, "start": t, "end": t + 0.5} for t in (0, 0.5)])
    (found,) = (x for x in dv.check(corpus[:1], against=corpus[1:]) if x.kind == "shared_file")
    assert re.search(r"shares 1 file .*a\.wav", found.message)
    with pytest.raises(dv.DataError, match="hang together"):
        corpus.split(0.5)


def write_cuts(folder, speakers):
    """Write a cut of a file of its own for each list of speakers."""
    cuts = []
    for path, own in zip(
        sounds(folder, *(f"{i}.wav" for i in range(len(speakers)))), speakers, strict=True
    ):
        source = {"type": "file", "channels": [0], "source": path.name}
        turns = [{"start": i / 4, "duration": 0.2, "speaker": x} for i, x in enumerate(own)]
        cut = {"id": path.stem, "type": "MonoCut", "start": 0, "duration": 1}
        cuts.append(cut | {"supervisions": turns, "recording": {"sources": [source]}})
    return lines(folder / "cuts.jsonl", *cuts)


@pytest.mark.parametrize("sample", [1, 200])
def test_every_kind_travels_to_workers(tmp_path, monkeypatch, sample):
    monkeypatch.setattr(opening, "SAMPLE", sample)
    paths = sounds(tmp_path / "sound", "x/a.wav", "y/b.wav")
    manifest = lines(tmp_path / "m.jsonl", *({"wav": str(x), "label": x.stem} for x in paths))
    for name in "ab":
        write(tmp_path / f"lab/{name}.txt", "0.1\t0.5\tx\n")
        np.save(tmp_path / f"{name}.npy", noise(30, 4))
    turns = "".join(f"SPEAKER {x} 1 0.1 0.4 <NA> <NA> s <NA> <NA>\n" for x in "ab")
    events = write(tmp_path / "e.csv", "recording,start,end,label\na,0,1,x\nb,0,1,y\n")
    write(tmp_path / "kaldi/wav.scp", f"a {paths[0]}\nb {paths[1]}\n")
    write(tmp_path / "stored/raw.ark", b"a " + kaldi(noise(30, 4), "FM"))
    write(tmp_path / "stored/feats.scp", "a raw.ark:2\nb raw.ark:2\n")
    write(tmp_path / "stored/utt2spk", "a ann\nb bob\n")
    for source, labels in [
        (manifest, None),
        (manifest, tmp_path / "lab"),
        (manifest, write(tmp_path / "x.rttm", turns)),
        (manifest, events),
        (paths, {"a": [(0.1, 0.5, "x")], "b": []}),
        (pd.DataFrame({"path": paths, "start": 0.5}), None),
        ([tmp_path / "a.npy", tmp_path / "b.npy"], None),
        (tmp_path / "sound", "folders"),
        (tmp_path / "kaldi", None),
        (tmp_path / "stored", None),
        (write(tmp_path / "sound/1-2.trans.txt", "a ONE\nb TWO\n"), None),
        (write_cuts(tmp_path / "cuts", ["p", "pq"]), None),
    ]:
        corpus = dv.read_corpus(source, labels=labels)
        copy = pickle.loads(pickle.dumps(corpus))
        sent = pickle.loads(pickle.dumps(dv.SequenceBatches(corpus, chunk=20)))
        np.testing.assert_equal(dict(sent[0]), dict(dv.SequenceBatches(copy, chunk=20)[0]))


@pytest.mark.parametrize(
    ("folder", "written", "present"),
    [
        ("", "clips/{}.wav", ["clips/a.wav", "noisy/clips/b.wav"]),
        ("", "{}.wav", ["a.wav", "noisy/b.wav"]),
        ("test", "wavs/{}.wav", ["test/wavs/a.wav", "wavs/a.wav", "wavs/b.wav"]),
        ("", "ann/{}.wav", ["clean/ann/a.wav", "noisy/ann/b.wav"]),
    ],
)
def test_no_other_file_stands_in_for_a_missing_one(tmp_path, folder, written, present):
    first, *_ = sounds(tmp_path, *present)
    manifest = lines(tmp_path / folder / "m.jsonl", *({"wav": written.format(x)} for x in "ab"))
    with pytest.raises(dv.DataError, match=r"line 2: \S*b.wav does not exist under"):
        dv.read_corpus(manifest)
    assert told(dv.read_corpus(manifest, errors="skip"), "path") == [[str(first)]]


@pytest.mark.parametrize("odd", ["", "tset"])
@pytest.mark.parametrize("columns", [None, {"split": "split"}])
def test_a_row_in_no_split_is_named(tmp_path, odd, columns):
    sounds(tmp_path, "a.wav", "b.wav", "c.wav")
    manifest = write(tmp_path / "m.csv", f"path,split\na.wav,train\nb.wav,{odd}\nc.wav,test\n")
    with pytest.raises(dv.DataError, match=f"line 3: its split is '{odd}'"):
        dv.read_corpus(manifest, columns=columns)
    for split, names in {None: ("a",), "test": ("c",), "all": ("a", "c")}.items():
        with pytest.warns(dv.DataWarning, match="line 3"):
            corpus = dv.read_corpus(manifest, columns=columns, split=split, errors="skip")
        assert corpus.names == names
    assert len(dv.read_corpus(manifest, columns={"split": None})) == 3


def labelled(folder, labels, **options):
    (path,) = sounds(folder, "a.wav", seconds=0.1)
    rows = [{"id": i, "wav": str(path), "label": label} for i, label in enumerate(labels)]
    return dv.read_corpus(lines(folder / "m.jsonl", *rows), **options)


@pytest.mark.parametrize(
    ("labels", "classes", "numbers", "count"),
    [
        ([0, 2, 5], None, [0, 2, 5], 6),
        ([0, 1, -1, -100], None, [0, 1, -100, -100], 2),
        ([-1, 1, -100], None, [0, 1, -100], 2),
        (["0.0", "1", "1.0"], None, [0, 1, 1], 2),
        ([-1, 1], ["no", "yes"], [0, 1], 2),
        (["2.0", 5, 1], ["0", "2", "5"], [1, 2, -100], 3),
        ([-1, 1], {-1: 1, 1: 0}, [1, 0], 2),
        ([["b"], "a", [], "['a']", "[noise]"], None, [2, 1, -100, 1, 0], 3),
    ],
)
def test_the_classes_of_clips(tmp_path, labels, classes, numbers, count):
    corpus = labelled(tmp_path, labels, classes=classes)
    assert (corpus.clip_labels.tolist(), len(corpus.classes)) == (numbers, count)
    batch = dv.SequenceBatches(corpus, shuffle=False)[0]
    assert sorted(batch["targets"][batch["target_mask"]]) == sorted(x for x in numbers if x >= 0)


def test_numbers_match_the_training_part_however_they_are_spelled(tmp_path):
    train = labelled(tmp_path / "train", [0, 2])
    with pytest.warns(dv.DataWarning, match="no class '3'"):
        valid = labelled(tmp_path / "valid", ["0.0", "2.0", 1, -1, 3], like=train)
    assert valid.clip_labels.tolist() == [0, 2, 1, -100, -100]


@pytest.mark.parametrize("several", [["a", "b"], "['a', 'b']"])
def test_several_labels_for_a_clip_are_refused(tmp_path, several):
    with pytest.raises(dv.DataError, match=r"line 2: .*several labels .*\{'label': None\}"):
        labelled(tmp_path, [["a"], several])
    assert labelled(tmp_path, [["a"], several], columns={"label": None}).classes == ()


@pytest.mark.parametrize("form", ["cuts", "table", "lists"])
def test_all_speakers_of_a_recording_stay_on_one_side(tmp_path, form):
    speakers = ["ab", "bc", "c", "de", "e", "fg"]
    corpus = dv.read_corpus(write_cuts(tmp_path, speakers))
    if form == "table":
        corpus = dv.read_corpus(corpus.table)
    elif form == "lists":
        corpus = dv.read_corpus(corpus.table[["path"]].assign(speaker=[*map(list, speakers)]))
    for seed in range(5):
        train, valid = ("".join(speakers[int(x)] for x in y.names) for y in corpus.split(0.5, seed))
        assert set(train).isdisjoint(valid)
    (found,) = (x for x in dv.check(corpus[:1], against=corpus[1:]) if x.kind == "shared_speaker")
    assert "1 speaker with this one: b." in found.message
    nameless = dv.read_corpus(tmp_path / "cuts.jsonl", columns={"speaker": None})
    assert not any(nameless.origins["speaker"])


@pytest.mark.parametrize(
    "use", [dv.SequenceBatches, dv.summarize, lambda corpus: dv.ContextBatches(corpus, [0])]
)
def test_a_long_manifest_warns_before_it_is_used(tmp_path, monkeypatch, use):
    monkeypatch.setattr(opening, "SAMPLE", 2)
    paths = sounds(tmp_path, *(f"{i}.wav" for i in range(5)), seconds=0.5)
    wav(paths[1], 0.5, 8000)
    rows = [{"wav": path.name, "duration": 0.2 if path.stem == "2" else 0.5} for path in paths]
    corpus = dv.read_corpus(lines(tmp_path / "m.jsonl", *rows))
    with pytest.warns(dv.DataWarning, match="mixed sample rates"):
        use(corpus[[1]])
    with pytest.warns(dv.DataWarning, match=r"(?s)line 3 says 0.2 s.*mixed sample rates"):
        use(corpus)
    assert corpus.table["duration"].tolist() == [0.5] * 5


def test_folders_label_a_list_and_a_manifest_too(tmp_path):
    paths = sounds(tmp_path, "yes/a.wav", "no/b.wav")
    manifest = lines(tmp_path / "m.jsonl", *({"wav": str(x), "label": "old"} for x in paths))
    for source in (paths, manifest):
        assert told(dv.read_corpus(source, labels="folders"), "label") == [["yes"], ["no"]]


def test_the_app_takes_folders_as_labels_beside_a_list_of_files(tmp_path):
    sounds(tmp_path, "yes/other.wav", "yes/a.wav", "no/b.wav")
    write(tmp_path / "validation_list.txt", "yes/a.wav\n")
    app = dv.explore(tmp_path)
    app.labels = "folders"
    assert app.batches.classes == ("no", "yes")
    app.close()


def test_a_condition_goes_by_its_index(tmp_path):
    corpus = labelled(tmp_path, "abc")
    table = corpus.table.sort_values("label", ascending=False)
    for rows in (table, table.set_index("name")):
        assert told(corpus[rows["label"] == "a"], "label") == [["a"]]
    with pytest.raises(IndexError, match="to_numpy"):
        corpus[pd.Series([True, False, False], [4, 5, 6])]


def test_a_column_of_channels(tmp_path):
    soundfile.write(tmp_path / "a.wav", both := noise(1600, 2) / 10, 16000, "FLOAT")
    manifest = write(tmp_path / "m.csv", "path,channel\na.wav,1\na.wav,A\na.wav,left\n")
    with pytest.raises(dv.DataError, match="line 4: its channel is 'left'"):
        dv.read_corpus(manifest)
    first = dv.read_corpus(manifest, errors="skip")
    for corpus in (first, dv.read_corpus(first.table)):
        assert corpus.names == ("a#1", "a#0")
        np.testing.assert_array_equal([x.audio.samples for x in corpus], both.T[::-1])
    radio = write(tmp_path / "m.csv", "path,channel\na.wav,news\n")
    assert told(dv.read_corpus(radio), "channel") == [["news"]]


@pytest.mark.parametrize(
    ("name", "added", "cause"),
    [
        ("text", "u1 AGAIN", "text, line 2: u1 is repeated from line 1"),
        ("wav.scp", "r1 b.wav", "wav.scp, line 3: r1 is repeated"),
        ("segments", "u2 r2 0 1", "wav.scp, line 2: .*never run"),
        ("segments", "u2 r3 0 1", "segments, line 2: .*wav.scp has no recording r3"),
        ("segments", "u2 r1 0", "segments, line 2: expected"),
    ],
)
def test_a_bad_line_of_kaldi_is_named_and_can_be_skipped(tmp_path, name, added, cause):
    sounds(tmp_path, "a.wav")
    texts = {"wav.scp": "r1 a.wav\nr2 cat a.wav |\n", "segments": "u1 r1 0 1\n", "text": "u1 HI\n"}
    for file, text in (texts | {name: texts[name] + added}).items():
        write(tmp_path / file, text)
    with pytest.raises(dv.DataError, match=cause):
        dv.read_corpus(tmp_path)
    assert told(dv.read_corpus(tmp_path, errors="skip"), "name", "text") == [["u1", "HI"]]


def test_whole_seconds_in_speechbrains_columns_are_a_question(tmp_path):
    sounds(tmp_path, "a.wav", seconds=3)
    manifest = write(tmp_path / "m.csv", "ID,wav,start,stop\nu,a.wav,1,3\n")
    with pytest.raises(dv.DataError, match=r"line 2: .*unit='s'"):
        dv.read_corpus(manifest)
    assert dv.read_corpus(manifest, unit="s")[0].seconds == 2


def test_paths_in_a_series_or_from_a_generator(tmp_path):
    paths = sounds(tmp_path, "a.wav", "b.wav")
    for source in (pd.Series(paths, [7, 3]), np.array([*map(str, paths)]), tmp_path.glob("*.wav")):
        assert sorted(dv.read_corpus(source).names) == ["a", "b"]
    app = dv.explore(pd.Series(paths))
    assert app.batches.data.names == ("a", "b")
    app.close()


def test_the_commands_have_the_options_that_they_advise(tmp_path, capsys):
    wav(tmp_path / "a.wav", 1.0, 8000)
    wav(tmp_path / "b.wav", 1.0)
    manifest = write(tmp_path / "m.csv", "path,label,category\na.wav,cat,pet\nb.wav,dog,pet\n")
    for command in ("check", "stats"):
        arguments = [command, str(manifest), "--column", "label=category"]
        main(arguments)
        assert "mixed sample" in "".join(capsys.readouterr())
        assert main([*arguments, "--rate", "8000"]) != 2
        assert "mixed sample" not in "".join(capsys.readouterr())


def test_scores_in_a_tuple_are_refused_with_the_mend(tmp_path):
    batches = dv.SequenceBatches(labelled(tmp_path, "ab"))
    with pytest.raises(dv.DataError, match=r"not a tuple.*\[0\]"):
        dv.frame_scores(batches, lambda batch: (batch["inputs"], batch["inputs"][:, -1]))


def test_real_manifests(real, answers):
    name = "manifests/lhotse/test/fixtures/ljspeech/cuts.json"
    corpus, answer = dv.read_corpus(real / name), answers[name]
    assert [(len(r.audio), r.audio.rate, r.text) for r in corpus] == [
        (count, answer["rate"], text)
        for count, text in zip(answer["samples"], answer["texts"], strict=True)
    ]
    name = "manifests/speechbrain/ASR_dev.json"
    found = [(r.name, len(r.audio), r.speaker) for r in dv.read_corpus(real / name)]
    wanted = (answers[name][key] for key in ("names", "samples", "speakers"))
    assert found == list(zip(*wanted, strict=True))
    corpus, answer = dv.read_corpus(real / "manifests/kaldi"), answers["manifests/kaldi"]
    assert dict(zip(corpus.names, corpus.frames, strict=True)) == answer["frames"]
    assert [recording.speaker for recording in corpus] == answer["speakers"]
    assert corpus[0].features.grid.hop / corpus[0].features.grid.rate == answer["hop_s"]


def test_the_lists_of_speech_commands_are_splits(tmp_path):
    sounds(tmp_path, *(f"{word}/{n}.wav" for word in ("no", "yes") for n in range(3)))
    write(tmp_path / "validation_list.txt", "no/1.wav\nyes/1.wav\n")
    write(tmp_path / "testing_list.txt", "yes/2.wav\n")
    with pytest.warns(dv.DataWarning, match="testing"):
        assert dv.read_corpus(tmp_path, labels="folders").names == ("no/0", "no/2", "yes/0")
    test = dv.read_corpus(tmp_path, labels="folders", split="test")
    assert test.names == ("yes/2",) and test.clip_labels.tolist() == [1]


@pytest.mark.parametrize("spans", [[(0.5, 1.0)], [(0, 0.5), (0.5, 1.0)]])
def test_excerpts_take_their_part_of_the_labels_of_their_file(tmp_path, spans):
    sounds(tmp_path, "a.wav")
    labels = write(tmp_path / "labels/a.txt", "0.4\t0.7\tspeech\n0.9\t0.95\tspeech\n").parent
    rows = [{"wav": "a.wav", "start": start, "end": end} for start, end in spans]
    corpus = dv.read_corpus(lines(tmp_path / "m.jsonl", *rows), labels=labels)
    found = [np.c_[r.labels.tier().start, r.labels.tier().end].round(6).tolist() for r in corpus]
    assert found == [[[0.4, 0.5]], [[0, 0.2], [0.4, 0.45]]][-len(spans) :]
    assert not [note for note in corpus.notes if note.is_problem]


@pytest.mark.parametrize("pattern", ["*.lab", "labels/*.lab", "{}/*/*.lab"])
def test_a_pattern_picks_the_labels_of_a_manifest(tmp_path, pattern):
    sounds(tmp_path, "a.wav")
    write(tmp_path / "labels/a.txt", "0.4\t0.7\tcat\n")
    write(tmp_path / "labels/a.lab", "0.4\t0.7\tdog\n")
    manifest = lines(tmp_path / "m.jsonl", {"wav": "a.wav"})
    assert dv.read_corpus(manifest, labels=pattern.format(tmp_path)).classes == ("none", "dog")
