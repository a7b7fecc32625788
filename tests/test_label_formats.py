import numpy as np
import pandas as pd
import pytest
from makers import GRID, noise, pixels, rows, wav, write

import dataviz as dv
from dataviz.io import formats
from dataviz.io.files import File

CLEAN = [(0.5, 61.25, "café, noir"), (62.0, 63.0, "b")]
SHORT = """File type = "ooTextFile"\nObject class = "TextGrid"\n\n-0\n64\n<exists>\n1
"IntervalTier"\n"t"\n0\n64\n3
0.5\n61.25\n"café, noir"\n61.2499999\n62\n""\n62\n63\n"b"\n"""
LONG = """File type = "ooTextFile"\nObject class = "TextGrid"\nxmin = 0\nxmax = 64\ntiers? <exists>\nsize = 1
item []:\n item [1]:\n  class = "IntervalTier"\n  name = "t"\n  xmin = 0\n  xmax = 64\n  intervals: size = 2
  intervals [1]:\n   xmin = 0.5\n   xmax = 61.25 ! a 3rd "comment"\n   text = "café, noir"
  intervals [2]:\n   xmin=62\n   xmax=6.3e1\n   text="b"\n"""
FORMS = [
    ("a.txt", "0.5\t61.25\tcafé, noir\n\\\t100\t200\n62\t63\tb\n"),
    ("a.TXT", "My labels\n\n0,5\t61,25\tcafé, noir\t\n\t\t\n62\t63\tb"),
    ("a.lab", "0.5 61.25 café, noir\n# a comment\n62   63 b\n"),
    ("a.lab", '5000000 612500000 "café, noir" -12.5\n620000000 630000000 b -3\n'),
    ("a.csv", 'start,end,label\n0.5,61.25,"café, noir"\n,,\n62,63,b\n'),
    ("a.csv", "sep=;\nTake 3;;\n;;\nLabel;Start Time (s);END\ncafé, noir;0,5;61,25\nb;62;63\n"),
    (
        "a.csv",
        '"onset","duration","event_label"\n"0:00.5","1:00.75","café, noir"\n"01:02","1","b"\n',
    ),
    ("a.csv", ',,\n,start_ms,end_ms,sound\n,500,61250,"café, noir"\n,62000,63000,b'),
    (
        "a.csv",
        'start (mm:ss.ms),end (mm:ss.ms),Name,Description\n00:00.500,01:01.250,"café, noir"\n1:02,1:03,b',
    ),
    ("a.tsv", "a.wav\tstreet\t0.5\t61.25\tcafé, noir\na.wav\tstreet\t62\t63\tb\n"),
    (
        "a.Table.1.selections.txt",
        "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\tBird\n"
        "1\tWaveform 1\t1\t0.5\t61.25\t1\t2\tcafé, noir\n1\tSpectrogram 1\t1\t0.5\t61.25\t1\t2\tcafé, noir\n"
        "2\tSpectrogram 1\t1\t62\t63\t1\t2\tb\n",
    ),
    (
        "a.rttm",
        'SPEAKER\ta  1 0,5 60,75 <NA> <NA> "café, noir" <NA>\nspeaker a 1 62 1 <NA> <NA> b <NA>\n',
    ),
    ("a.ctm", ';; words\na 1 0.5 60.75 "café, noir" 0.9\na 1 * * <ALT>\na 1 62 1 b\n'),
    ("a.PHN", "8000 980000 café, noir\n992000 1008000 b\n"),
    ("a.TextGrid", SHORT),
    ("a.textgrid", LONG),
]


@pytest.mark.parametrize(
    ("encoding", "end"),
    [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\r")],
)
@pytest.mark.parametrize(("name", "text"), FORMS, ids=range(len(FORMS)))
def test_every_form_gives_the_clean_result(tmp_path, name, text, encoding, end):
    path = write(tmp_path / name, text.replace("\n", end).encode(encoding))
    assert rows(dv.read_labels(path, encoding="cp1252")) == CLEAN


@pytest.mark.parametrize(("name", "text"), FORMS, ids=range(len(FORMS)))
def test_every_form_serves_a_corpus_and_an_app(tmp_path, name, text):
    path = write(tmp_path / "labels" / name, text)
    alone = dv.explore(path)
    assert rows(alone.data[0].labels) == CLEAN and not alone.page._error.value
    wav(tmp_path / "wav/a.wav", 64)
    for corpus in (dv.read_corpus(tmp_path), dv.read_corpus(tmp_path / "wav", labels=path)):
        assert rows(corpus[0].labels) == CLEAN
        assert np.count_nonzero(corpus[0].frame_labels) == pytest.approx(6175, abs=2)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "0,5,1,25,x\n", "more than two numbers"),
        ("a.csv", "start,end,label\n0,5,1,25,x\n", "line 2.*more cells"),
        ("a.csv", "start;end;label\n900;1,500;x\n", "decimals or thousands"),
        ("a.csv", "t_a,t_b,what\n1,2,x\n", "holds the start.*'t_a', 't_b', 'what'"),
        ("a.csv", "start,end,who,what\n1,2,x,y\n", "holds the label.*'who', 'what'"),
        ("a.csv", "start (min),end (min),label\n1,2,x\n", "Use seconds"),
        ("a.csv", 'start,end,label\n1,2,"x\n3,4,y\n', "line 2: a quote is not closed"),
        ("a.txt", "1\toops\tx\n2\t3\ty\n", "line 1"),
        ("a.txt", "1\t2\tx\n5\t3\ty\n", "line 2.*ends before"),
        ("a.csv", "start,end\n#N/A,2\n", "line 2"),
        ("a.csv", "label,start,end\nx,1,2\nTotal,1,2", "total"),
        ("a.txt", "1\tnan\tx\n", "line 1"),
        ("a.lab", "0 16000 a\n16000 32000 b\n", "unit="),
        ("a.phn", "0 0.5 a\n", "unit="),
        (
            "a.rttm",
            "SPEAKER a 1 0 1 x x s NA\nSPEAKER b 1 0 1 x x s NA",
            "2 recordings.*recording='a'",
        ),
        ("a.TextGrid", SHORT[:-8], "cut short"),
        ("a.TextGrid", SHORT.replace("\n3\n", "\n2\n"), "line 19.*end of the file"),
        ("a.TextGrid", SHORT.replace("\n3\n", "\n999999999999\n"), "cut short"),
        ("a.rttm", "SPEAKER rec 2 1 0.5 1.2 <NA> <NA> J <NA>", "no spaces"),
        ("a.ctm", "a 1 0 1 new york", "Quote words"),
        ("a.eaf", "<?xml", "ELAN.*Supported"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(tmp_path, name, text, message):
    with pytest.raises(dv.DataError, match=message):
        dv.read_labels(write(tmp_path / name, text))


def test_esps_gives_end_times_only(tmp_path):
    path = write(
        tmp_path / "a.lab", "signal a\nnfields 1\n#\n 0.5 121 a\n 0.5 121 b\n 2.0 121 c d\n"
    )
    assert rows(dv.read_labels(path)) == [(0, 0.5, "a"), (0.5, 0.5, "b"), (0.5, 2, "c d")]


def test_audacity_boxes_and_points(tmp_path):
    frame = dv.read_labels(write(tmp_path / "a.txt", "1\t1\n2\t3\tx\n\\\t-1\t900\n")).to_frame()
    assert frame.label.tolist() == ["", "x"] and frame.end[0] == 1
    np.testing.assert_array_equal(frame[["low_hz", "high_hz"]], [[np.nan, np.nan], [np.nan, 900]])


def test_timit_files_become_tiers_at_the_audios_rate(tmp_path):
    wav(tmp_path / "SA1.WAV", 2, rate=8000)
    for suffix, text in (
        ("PHN", "0 4000 sh"),
        ("WRD", "0 8000 she"),
        ("TXT", "0 16000 She had 2 suits."),
    ):
        write(tmp_path / f"SA1.{suffix}", text)
    frame = dv.read_corpus(tmp_path, rate=16000)[0].labels.to_frame()
    assert (frame.tier.tolist(), frame.end.tolist()) == (["phn", "wrd", "txt"], [0.5, 1, 2])
    assert dv.read_corpus(tmp_path, tier="wrd").classes == ("none", "she")


def test_a_file_that_lacks_the_tier_can_be_skipped(tmp_path):
    for name, tier in (("a", "t"), ("b", "other")):
        wav(tmp_path / f"{name}.wav", 64, rate=8000)
        write(tmp_path / f"{name}.TextGrid", SHORT.replace('"t"', f'"{tier}"'))
    with pytest.raises(dv.DataError, match="b: There is no tier 't'"):
        dv.read_corpus(tmp_path, tier="t")
    with pytest.warns(dv.DataWarning, match="b: There is no tier 't'"):
        assert dv.read_corpus(tmp_path, tier="t", errors="skip").names == ("a",)
    with pytest.raises(dv.DataError, match=r"^a: There is no tier 'typo'"):
        dv.read_corpus(tmp_path, tier="typo", errors="skip")


def test_one_table_for_all_recordings_tells_quiet_from_unlisted(tmp_path):
    for name in "abc":
        wav(tmp_path / "audio" / f"{name}.wav")
    write(
        tmp_path / "meta.tsv",
        "filename\tonset\toffset\tevent_label\na.wav\t0.1\t0.5\tdog\nb.wav\t\t\t\n",
    )
    with pytest.warns(dv.DataWarning, match="c: unlabelled"):
        corpus = dv.read_corpus(tmp_path)
    assert [r.labels and len(r.labels) for r in corpus[:1]] == [1] and not corpus[
        "b"
    ].frame_labels.any()


def test_users_own_objects(tmp_path):
    own = [(0.1, 0.5, "x")]
    table = pd.DataFrame({"recording": ["a"], "Start": [0.1], "duration": [0.4], "label": ["x"]})
    path = wav(tmp_path / "a.wav")
    corpora = [dv.read_corpus(path, labels=labels) for labels in (own, table, {"a": own})]
    corpora += [dv.Corpus.from_arrays([noise(98, 2)], [labels], GRID) for labels in (own, table)]
    corpora.append(dv.explore(dv.read_audio(path), labels=own).data)
    assert [rows(corpus[0].labels) for corpus in corpora] == [own] * 6
    assert dv.read_corpus(path, labels={"a": np.ones(98)})[0].frame_labels.sum() == 98
    assert pixels(dv.plot.spectrogram(corpora[0][0].features, own)).any()
    with pytest.raises(dv.DataError, match="Label 0 runs from 2"):
        dv.Labels([(2, 1, "x")])


def agrees(frame, answer):
    assert len(frame) == answer["n"]
    if len(frame):
        assert (frame.end - frame.start).sum() == pytest.approx(answer["sum_s"], abs=1e-5)
        assert frame.label.nunique() == answer["n_labels"]
        found = list(zip(frame.start.round(6), frame.end.round(6), frame.label, strict=True))
        assert tuple(answer["first"]) in found and tuple(answer["last"]) in found


def test_real_label_files(real, answers):
    for name, answer in answers.items():
        path = real / name
        format = path.is_file() and formats.identify(File(path), ["labels"])
        if not format or format.role != "labels" or name.startswith(("ratings", "sequences")):
            continue
        frames = {
            key: dv.read_labels(path, recording=key or None).to_frame()
            for key in format.read(File(path)).recordings or [""]
        }
        if "tiers" in answer:
            for tier, expected in zip(dv.read_labels(path).tiers, answer["tiers"], strict=True):
                assert tier.name.startswith(expected["name"])
                frame = dv.Labels((tier,)).to_frame()
                if "points" in expected:
                    points = [
                        [round(t, 6), text]
                        for t, text in zip(frame.start, frame.label, strict=True)
                    ]
                    assert (len(points), points[:1], points[-1:]) == (
                        expected["points"],
                        expected["first"],
                        expected["last"],
                    )
                else:
                    agrees(frame, expected["nonempty"])
        elif "n" in answer:
            agrees(pd.concat(frames.values()), answer)
        else:
            for key, expected in answer.items():
                agrees(frames[key], expected)
