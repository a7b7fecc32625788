"""No file vanishes or is taken for something else, and targets mean what the files say."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import soundfile
from makers import GRID, htk, kaldi, noise, rows, shown, wav, write

import dataviz as dv

TURN = "SPEAKER {} {} {} {} <NA> <NA> {} <NA> <NA>\n"


def roles(corpus):
    return dict(
        zip((Path(path).name for path in corpus.files.path), corpus.files.role, strict=True)
    )


def skipping(path, **options):
    with pytest.warns(dv.DataWarning):
        return dv.read_corpus(path, errors="skip", **options)


def classes_at(recording, *seconds):
    return recording.frame_labels[GRID.seconds_to_frames(seconds)].tolist()


def targets(examples):
    return examples["targets"].values.tolist()


def test_faults_among_many_short_files_cost_only_their_own_recordings(tmp_path):
    random = np.random.default_rng(0)
    ends = dict(enumerate(random.integers(2, 10, 150).tolist()))
    for number, end in ends.items():
        wav(tmp_path / f"{number}.wav", 0.1)
        write(tmp_path / f"{number}.txt", f"0.01\t0.0{end}\tspeech\n")
    faults = {"wav": "no sound", "txt": "0.05\t0.01\tspeech\n"}
    for number in random.choice(150, 8, replace=False).tolist():
        suffix = random.choice(list(faults))
        write(tmp_path / f"{number}.{suffix}", faults[suffix])
        del ends[number]
    corpus = skipping(tmp_path)
    assert {int(r.name): round(100 * r.labels.end) for r in corpus} == ends
    assert sum(note.severity == "error" for note in corpus.notes) == 8


def test_a_column_of_blank_labels_can_be_given_by_number(tmp_path):
    path = write(tmp_path / "a.txt", "0.1\t0.2\t\n\n0.3\t0.4\n")
    tier = dv.read_labels(path, columns={"start": 0, "end": 1, "label": 2}).tier()
    assert (tier.end.tolist(), tier.texts) == ([0.2, 0.4], ("",))


# Roles


def test_content_and_not_a_name_decides_what_an_array_is(tmp_path):
    names = [
        f"{word}_{i:03}" for word in ("norm", "abnorm", "cmvn", "labels", "stats") for i in (0, 1)
    ]
    for name in names:
        np.save(tmp_path / f"{name}.npy", noise(50, 8))
    np.savez(tmp_path / "anything.npz", global_mean=np.arange(8), global_std=np.ones(8), n=500)
    corpus = dv.read_corpus(tmp_path)
    assert sorted(corpus.names) == sorted(names) and corpus.normalizer.mean[7] == 7
    assert roles(corpus) == {f"{n}.npy": "features" for n in names} | {"anything.npz": "normalizer"}


def test_two_rows_of_statistics_are_no_recording(tmp_path):
    np.save(tmp_path / "a.npy", noise(50, 8))
    np.save(tmp_path / "stats.npy", [np.zeros(8), np.ones(8)])
    with pytest.warns(dv.DataWarning, match=r"stats\.npy"):
        assert dv.read_corpus(tmp_path).names == ("a",)


def test_features_beside_a_stray_sound_file(tmp_path):
    for i in range(20):
        np.save(tmp_path / f"u{i}.npy", noise(50, 8))
    wav(tmp_path / "example.wav")
    with pytest.raises(dv.DataError, match=r"example\.wav is not used.*features="):
        dv.read_corpus(tmp_path)
    corpus = skipping(tmp_path)
    assert len(corpus) == 20 and roles(corpus)["example.wav"] == "unused"
    assert any("example.wav" in finding.message for finding in dv.check(corpus))
    assert dv.read_corpus(tmp_path, features="log_mel").names == ("example",)


@pytest.mark.parametrize("suffix", [".m4a", ".WEBM", ".pcm", ".pt", ".eaf", ".tfrecord"])
def test_data_in_a_format_that_is_not_read_is_named(tmp_path, suffix):
    wav(tmp_path / "a.wav")
    names = [write(tmp_path / f"b{i}{suffix}", b"\0\0\0 ftyp").name for i in range(8)]
    with pytest.raises(dv.DataError, match=r"8 problems"):
        dv.read_corpus(tmp_path)
    said = " ".join(finding.message for finding in dv.check(skipping(tmp_path)))
    assert all(name in said for name in names)


def test_every_file_has_a_row(tmp_path):
    wav(tmp_path / "a.wav").rename(tmp_path / "a.sound")
    for name in ("a.txt", "._a.wav", ".git/config", "README.md", "notes.txt", "config.json"):
        write(tmp_path / name, "0\t1\tx" if name == "a.txt" else "Some words.")
    corpus = dv.read_corpus(tmp_path)
    assert set(corpus.files.path) == {str(path) for path in tmp_path.rglob("*") if path.is_file()}
    assert (roles(corpus)["a.sound"], roles(corpus)["a.txt"]) == ("audio", "labels")
    assert corpus.files.role.value_counts()["other"] == 5 and all(corpus.files.reason)


def test_a_damaged_file_in_a_series_with_no_suffix_is_named(tmp_path):
    for i in range(3):
        write(tmp_path / f"utt{i}", htk(noise(30, 4))[: None if i else 100])
    with pytest.raises(dv.DataError, match="utt0 has no HTK header"):
        dv.read_corpus(tmp_path)


def test_labels_with_no_recording_are_an_error_unless_others_are_named(tmp_path):
    wav(tmp_path / "a.wav")
    write(tmp_path / "a.lab", "0 0.5 x")
    write(tmp_path / "b.txt", "0\t0.5\ty")
    write(tmp_path / "a.eaf", "<?xml")
    with pytest.raises(dv.DataError, match=r"(?s)a\.eaf.*ELAN.*b\.txt has no recording.*labels="):
        dv.read_corpus(tmp_path)
    assert dv.read_corpus(tmp_path, labels="*.lab").classes == ("none", "x")


def test_kaldi_folders_with_vectors_and_statistics_of_any_name(tmp_path):
    x = noise(30, 4)
    write(tmp_path / "raw.ark", b"u " + kaldi(x, "FM"))
    write(tmp_path / "feats.scp", "u raw.ark:2")
    write(tmp_path / "xvector.ark", b"u  [ 0.5 -1.25 2 ]\n")
    write(tmp_path / "xvector.scp", "u xvector.ark:2")
    write(tmp_path / "global.mat", kaldi(np.array([[*x.sum(0), 30], [*(x**2).sum(0), 0]]), "DM"))
    corpus = dv.read_corpus(tmp_path)
    assert corpus.names == ("u",) and corpus[0].frame_labels is None
    assert corpus.stored.std == pytest.approx(x.std(axis=0), rel=1e-5)


# Tables of labels


@pytest.mark.parametrize("name", ["operating_room", "ratings", "take_spec", "notes"])
def test_numeric_labels_beside_their_audio_are_labels(tmp_path, name):
    wav(tmp_path / f"{name}.wav", 3)
    path = write(tmp_path / f"{name}.txt", "0\t1\t0\n1\t2\t2\n2\t3\t1\n")
    for opened in (tmp_path, path):
        assert classes_at(dv.explore(opened).data[0], 0.5, 1.5, 2.5) == [0, 2, 1]


@pytest.mark.parametrize("suffix", [".txt", ".lab"])
@pytest.mark.parametrize(
    "text", ["the score was 1 2 at half time", "room 1 2", "Well.\nscores 1 2 today", "Yes, it is."]
)
def test_a_transcript_is_no_interval(tmp_path, text, suffix):
    wav(tmp_path / "a.wav", 3)
    write(tmp_path / f"a{suffix}", text)
    corpus = dv.read_corpus(tmp_path)
    assert corpus[0].labels is None and roles(corpus)[f"a{suffix}"] == "other"


@pytest.mark.parametrize(
    "text",
    [
        "0,0.5,1.2\n1,1.5,2.5\n",
        "1,10,20\n2,30,40\n",
        "1\t10\t20\n2\t30\t40\n",
        "0,0.5,1.2,dog\n",
        "1 200,5\t1 300,25\tspeech\n",
        "0,5\t1\u00a0300,25\n",
        "1 2 and then we left",
    ],
)
def test_rows_with_two_readings_are_refused(tmp_path, text):
    with pytest.raises(dv.DataError, match=r"a\.txt, line 1.*(columns=|grouped)"):
        dv.read_labels(write(tmp_path / "a.txt", text))


def test_columns_settle_it(tmp_path):
    path = write(tmp_path / "a.csv", "0,0.5,1.2,dog\n1,1.5,2.5,cat\n")
    expected = [(0.5, 1.2, "dog"), (1.5, 2.5, "cat")]
    assert rows(dv.read_labels(path, columns={"start": 1, "end": 2, "label": 3})) == expected
    write(path, "Take 2\nwho,T1,what,T0\nann,1.2,dog,0.5\nbob,2.5,cat,1.5\n")
    wav(tmp_path / "a.wav", 3)
    assert "'who', 'what'" in shown(dv.explore(tmp_path))
    assert rows(dv.explore(tmp_path, columns={"label": "What"}).data[0].labels) == expected
    with pytest.raises(dv.DataError, match="columns="):
        _ = dv.explore(tmp_path).batches


RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\t"


def test_raven_and_birdnet(tmp_path):
    def read(head, *tails, **options):
        body = "".join(f"{i}\tSpec 1\t1\t{i}\t{i}.5\t1\t2\t{x}\n" for i, x in enumerate(tails, 1))
        return rows(dv.read_labels(write(tmp_path / "a.txt", f"{RAVEN}{head}\n{body}"), **options))

    assert read("BW 90% (Hz)\tDur 90% (s)", "345\t0.2", "516\t0.1") == [(1, 1.5, ""), (2, 2.5, "")]
    birds = read("Common Name\tSpecies Code\tConfidence", "Wren\twr\t0.9", "Rook\tro\t0.3")
    assert birds == [(1, 1.5, "Wren"), (2, 2.5, "Rook")]
    with pytest.raises(dv.DataError, match="File Offset"):
        read("Begin File\tAnnotation", "a.wav\tx", "b.wav\ty", recording="b")
    both = read(
        "Begin File\tFile Offset (s)\tAnnotation", "a.wav\t1\tx", "b.wav\t0.25\ty", recording="b"
    )
    assert both == [(0.25, 0.75, "y")]


def test_a_column_that_may_name_recordings(tmp_path):
    for name in ("x_0", "y_30"):
        wav(tmp_path / f"{name}.wav")
    table = "{}\tstart_time_seconds\tend_time_seconds\tlabel\nx_0\t0\t0.5\tdog\ny_30\t0.5\t1\tcat\n"
    expected = [[(0, 0.5, "dog")], [(0.5, 1, "cat")]]
    write(tmp_path / "strong.tsv", table.format("segment_id"))
    assert [rows(r.labels) for r in dv.read_corpus(tmp_path)] == expected
    path = write(tmp_path / "strong.tsv", table.format("origin"))
    for read, opened in ((dv.read_corpus, tmp_path), (dv.read_labels, path)):
        with pytest.raises(dv.DataError, match=r"holds the recording.*'origin'"):
            read(opened)
    assert [
        rows(r.labels) for r in dv.read_corpus(tmp_path, columns={"recording": "origin"})
    ] == expected


@pytest.mark.parametrize(("text", "encoding"), [("说话", "gbk"), ("речь", "cp1251")])
def test_text_that_is_not_unicode_is_named_and_settled(tmp_path, text, encoding):
    for name, own in (("a", encoding), ("b", "utf-8")):
        wav(tmp_path / f"{name}.wav")
        write(tmp_path / f"{name}.txt", f"0\t1\t{text}".encode(own))
    with pytest.warns(dv.DataWarning, match=r"a\.txt.*windows-1252.*encoding="):
        dv.read_corpus(tmp_path)
    assert dv.read_corpus(tmp_path, encoding=encoding).classes == ("none", text)
    path = write(tmp_path / "r.csv", f"user,item,rating\n{text},x,1".encode(encoding))
    with pytest.warns(dv.DataWarning, match="encoding="):
        dv.read_ratings(path)
    assert dv.read_ratings(path, encoding=encoding).user_ids.tolist() == [text]


def test_a_stray_byte_in_utf_8(tmp_path):
    path = write(tmp_path / "a.txt", "café good\t1\n".encode() + b"bad \x81\t0\n")
    with pytest.warns(dv.DataWarning, match=r"a\.txt is not Unicode"):
        dv.read_examples(path)
    with pytest.raises(dv.DataError, match="not valid utf-8"):
        dv.read_examples(path, encoding="utf-8")


# Tables of text and ratings


@pytest.mark.parametrize(
    ("text", "columns", "listed"),
    [
        ("0,a good film,pos\n1,bad,neg\n2,a good one,pos", {"text": 1, "label": 2}, "'pos'"),
        (
            "id,comment_text,toxic,threat\n7,a good film,1,0\n8,bad,0,0\n9,a good one,1,1",
            {"text": "comment_text", "label": "toxic"},
            "'toxic'.*'threat'",
        ),
        (
            "text,predicted_label,true_label\na good film,0,1\nbad,1,0\na good one,1,1",
            {"label": "true_label"},
            "'predicted_label', 'true_label'",
        ),
        (
            "comment,toxic\na good film,1\nbad,0\na good one,1",
            {"text": "comment", "label": "toxic"},
            "toxic",
        ),
    ],
)
def test_text_columns_are_asked_for(tmp_path, text, columns, listed):
    path = write(tmp_path / "a.csv", text)
    with pytest.raises(dv.DataError, match=listed) as error:
        dv.read_examples(path)
    assert "columns=" in str(error.value) and str(error.value) in shown(dv.explore(path))
    for examples in (
        dv.read_examples(path, columns=columns),
        dv.explore(path, columns=columns).data,
    ):
        assert targets(examples) == [1, 0, 1]
        assert examples.words(examples["inputs"][0]) == ["a", "good", "film"]


def test_a_row_number_is_no_label(tmp_path):
    with pytest.raises(dv.DataError, match="may be ids"):
        dv.read_examples(
            write(tmp_path / "a.csv", "".join(f"{i},film {i} was fine\n" for i in range(5)))
        )


@pytest.mark.filterwarnings("ignore:.*no label")
@pytest.mark.parametrize(
    ("labels", "numbers", "classes"),
    [
        (["1", "-1", "1"], [1, 0, 1], ("-1", "1")),
        (["10", "-2", "-10", "3"], [3, 1, 0, 2], ("-10", "-2", "3", "10")),
        (["1", "3", "NaN"], [1, 3, -100], ("0", "1", "2", "3")),
        (["+1", "-1", "1"], [1, 0, 1], ("-1", "1")),
        (["0", "1", "NA", "-100"], [0, 1, -100, -100], ("0", "1")),
        (["1", "1.0", "0"], [1, 1, 0], ("0", "1")),
    ],
)
def test_text_labels_that_are_numbers(tmp_path, labels, numbers, classes):
    examples = dv.read_examples(
        write(tmp_path / "a.tsv", "".join(f"some words\t{x}\n" for x in labels))
    )
    assert (targets(examples), examples.classes) == (numbers, classes)
    assert dv.SequenceBatches(examples)[0]["target_mask"].tolist() == [n >= 0 for n in numbers]


@pytest.mark.parametrize("count", [30, 300, 3000])
@pytest.mark.parametrize("row", ["Total,300,900", "TOTAL:,300,900\nAverage,1,3", "Σύνολο,300,900"])
def test_a_total_is_refused_in_a_table_of_any_length(tmp_path, count, row):
    with pytest.raises(dv.DataError, match=f"line {count + 1}.*total"):
        dv.read_ratings(
            write(tmp_path / "r.csv", "".join(f"{i},1,3\n" for i in range(count)) + row)
        )


def test_quotes_as_databases_and_spreadsheets_write_them(tmp_path):
    text = '"User-ID";"ISBN";"Book-Rating"\n"1";"034";"5"\n"48821";"\\"8804501367\\"";"0"\n'
    assert dv.read_ratings(write(tmp_path / "r.csv", text)).item_ids.tolist() == [
        "034",
        '"8804501367"',
    ]
    for separator in ",\t":
        text = 'text|label\n"Slow, dull, long, loud, bad.\n\nBut fine"|1\nno|0\n'.replace(
            "|", separator
        )
        examples = dv.read_examples(write(tmp_path / "a.csv", text))
        assert (examples["inputs"].lengths.tolist(), targets(examples)) == ([7, 1], [1, 0])


def test_rating_columns(tmp_path):
    path = write(tmp_path / "r.csv", "stars,who,what\n4,ann,x\n5,bob,y\n")
    with pytest.raises(dv.DataError, match=r"columns=.*'who'"):
        dv.read_ratings(path, columns={"rating": 0})
    ratings = dv.explore(path, columns={"user": "who", "item": "what"}).data
    assert (ratings.user_ids.tolist(), ratings.values.tolist()) == (["ann", "bob"], [4, 5])
    assert "ratings or labelled intervals" in shown(
        dv.explore(write(tmp_path / "a.txt", "1\t2\t1\n3\t4\t1"))
    )


@pytest.mark.parametrize("row", ["1,2,881251008,4", "5,0,3,1,4"])
def test_ratings_with_no_header_and_other_columns_are_asked_for(tmp_path, row):
    with pytest.raises(dv.DataError, match="columns="):
        dv.read_ratings(write(tmp_path / "r.csv", row))


def test_headers_of_text(tmp_path):
    rows = "".join(f"film {i} is fine,{'pos' if i % 2 else 'neg'}\n" for i in range(30))
    assert len(dv.read_examples(write(tmp_path / "a.csv", "review,sentiment\n" + rows))) == 30
    path = write(tmp_path / "a.csv", "Customer feedback,mood\n" + rows)
    with pytest.raises(dv.DataError, match="looks like a header"):
        dv.read_examples(path)
    assert dv.read_examples(path, columns={"text": 0, "label": 1}).classes == ("neg", "pos")


def test_a_vector_is_not_taken_for_a_matrix_that_cannot_be_read(tmp_path):
    scipy.io.savemat(tmp_path / "a.mat", {"s": {"X": noise(50, 8)}, "t": np.arange(50.0)})
    np.savez(tmp_path / "a.npz", X=noise(50, 8) * 1j, t=np.arange(50.0))
    for path in tmp_path.iterdir():
        with pytest.raises(dv.DataError, match="key='t'"):
            dv.read_features(path)


def test_a_normalizer_is_not_written_over_other_fields(tmp_path):
    dv.write_normalizer(tmp_path / "n.npz", dv.Normalizer(1, 2, "pitch"))
    with pytest.raises(dv.DataError, match=r"pitch_mean.*would be lost"):
        dv.write_normalizer(tmp_path / "n.npz", dv.Normalizer(3, 4))


# Targets


def test_a_reference_beside_a_guess_is_asked_for(tmp_path):
    wav(tmp_path / "a.wav")
    for folder, start in (("hyp", 0), ("ref", 0.5)):
        write(tmp_path / folder / "a.rttm", TURN.format("a", 1, start, 0.5, "ann"))
    with pytest.raises(dv.DataError, match=r"differ on 'speakers'.*labels="):
        dv.read_corpus(tmp_path)
    assert classes_at(dv.read_corpus(tmp_path, labels="ref/*")[0], 0.2, 0.8) == [0, 1]


def test_all_outside_a_uem_is_unlabelled(tmp_path):
    for name in "ab":
        wav(tmp_path / f"{name}.wav", 60, rate=16000)
    write(
        tmp_path / "all.rttm", TURN.format("a", 1, 2, 3, "ann") + TURN.format("a", 1, 9, 9, "ann")
    )
    write(tmp_path / "all.uem", "a 1 0 10\na 1 30 31\nb 1 0 1\n")
    corpus = dv.read_corpus(tmp_path)
    assert classes_at(corpus["a"], 1, 3, 9.5, 12, 30.5, 50) == [0, 1, 1, -100, 0, -100]
    assert classes_at(corpus["b"], 0.5, 2) == [0, -100]  # it was labelled, and nobody spoke
    times = np.concatenate([batch.source.time for batch in dv.ContextBatches(corpus[:1], [0, 5])])
    assert (
        len(times) == pytest.approx(1100, abs=2)
        and ((times <= 10) | (abs(times - 30.5) <= 0.5)).all()
    )
    assert dv.summarize(corpus[:1])["features"].count == len(times)
    dv.write_corpus(tmp_path / ".out", corpus)
    np.testing.assert_array_equal(
        dv.read_corpus(tmp_path / ".out")[0].frame_labels, corpus[0].frame_labels
    )


def test_labels_of_minus_one_and_one_are_two_classes(tmp_path):
    assert dv.Corpus.from_arrays([noise(4, 2)], [[-1, 1, 1, -100]])[0].frame_labels.tolist() == [
        0,
        1,
        1,
        -100,
    ]
    assert dv.Corpus.from_arrays([noise(3, 2)], [[-1, 1, 0]])[0].frame_labels.tolist() == [-1, 1, 0]
    wav(tmp_path / "a.wav")
    scipy.io.savemat(tmp_path / "a.mat", {"y": np.repeat([-1, 1], 8000)})
    recording = dv.read_corpus(tmp_path)[0]
    assert classes_at(recording, 0.2, 0.8) == [0, 1] and "unlabelled" not in recording.labels.at(
        0.2
    )


@pytest.mark.parametrize("texts", [["0", "1", "2"], ["0.0", " 1", "2"], ["3", "0", "7"]])
def test_texts_that_are_numbers_keep_their_value(texts):
    labels = [[(i, i + 1, text) for i, text in enumerate(texts)]]
    train = dv.Corpus.from_arrays([noise(300, 1)], labels, GRID)
    valid = dv.Corpus.from_arrays([noise(300, 1)], labels, GRID, classes=train.classes)
    assert (
        classes_at(train[0], 0.5, 1.5, 2.5)
        == classes_at(valid[0], 0.5, 1.5, 2.5)
        == [*map(float, texts)]
    )


@pytest.mark.parametrize(("long", "short"), [("car", "dog"), ("dog", "car")])
def test_the_shorter_interval_wins_a_tie(long, short):
    corpus = dv.Corpus.from_arrays([noise(300, 1)], [[(0, 3, long), (1, 2, short)]], GRID)
    assert [corpus.classes[k] for k in classes_at(corpus[0], 0.5, 1.5, 2.5)] == [long, short, long]


def test_targets_come_from_one_kind_of_tier(tmp_path):
    for name in "ab":
        wav(tmp_path / f"{name}.wav")
    write(
        tmp_path / "all.rttm", TURN.format("a", 1, 0, 1, "ann") + TURN.format("b", 1, 0, 1, "bob")
    )
    dv.read_corpus(tmp_path)["a"].labels.to_frame().to_csv(tmp_path / "a.csv", index=False)
    corpus = dv.read_corpus(tmp_path)
    assert corpus.classes == ("none", "speech") and corpus.class_counts.tolist() == [0, 196]
    write(tmp_path / "all.rttm", TURN.format("b", 1, 0, 1, "bob"))
    with pytest.raises(dv.DataError, match=r"several kinds.*classes="):
        dv.read_corpus(tmp_path)
    (tmp_path / "all.rttm").unlink()
    np.save(tmp_path / "b.npy", np.ones(98))
    with pytest.raises(dv.DataError, match="b has class numbers"):
        dv.read_corpus(tmp_path)
    assert dv.read_corpus(tmp_path, classes=["none", "ann"]).class_counts.tolist() == [0, 196]


def test_real_meetings_with_one_recordings_labels_saved_again(real, tmp_path):
    folder = shutil.copytree(real / "meetings", tmp_path / "m", copy_function=shutil.copyfile)
    folder.chmod(0o700)
    before = skipping(folder)
    before["dev01"].labels.to_frame().to_csv(folder / "dev01.csv")
    after = skipping(folder)
    assert (after.classes, after.class_counts.tolist()) == (
        before.classes,
        before.class_counts.tolist(),
    )


def test_tiers_of_different_names_are_asked_for(tmp_path):
    for name in "ab":
        wav(tmp_path / f"{name}.wav")
        write(tmp_path / f"{name}.csv", f"start,end,label,tier\n0,1,x,{name} - words")
    with pytest.raises(dv.DataError, match=r"No tier is in all.*tier="):
        dv.read_corpus(tmp_path)
    assert dv.read_corpus(tmp_path, tier="* - words").class_counts.tolist() == [0, 196]


@pytest.mark.parametrize("sides", ["12", "01", "AB", "LR"])
def test_a_channel_has_its_own_turns(tmp_path, sides):
    soundfile.write(tmp_path / "a.wav", 0.1 * noise(16000, 2), 16000)
    write(
        tmp_path / "a.rttm",
        TURN.format("a", sides[0], 0, 0.3, "ann") + TURN.format("a", sides[1], 0.6, 0.4, "bob"),
    )
    for channel, expected in ((0, [1, 0]), (1, [0, 1]), (None, [1, 1])):
        assert classes_at(dv.read_corpus(tmp_path, channel=channel)[0], 0.1, 0.8) == expected
