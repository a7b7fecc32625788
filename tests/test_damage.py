"""A damaged file gives a result or a DataError: never another exception, or a huge allocation."""

import contextlib
import io
import pickle
import struct
import tracemalloc
import zlib

import numpy as np
import pytest
import records
from hypothesis import given, settings
from hypothesis import strategies as st
from makers import htk, kaldi, noise, write
from test_label_formats import FORMS

import dataviz as dv

pytestmark = pytest.mark.filterwarnings("ignore::dataviz.DataWarning", "ignore::DeprecationWarning")
X = noise(5, 3)
PAYLOAD = records.example({"a": [1.5, 2.0], "n": [-1, 300], "t": [b"x"]}, {"s": [[1, 2], [3, 4]]})


def saved(save, *arrays, **named):
    save(file := io.BytesIO(), *arrays, **named)
    return file.getvalue()


def labels(path):
    dv.read_labels(path).to_frame()


def features(path):
    dv.read_features(path, key="u" if path.suffix in (".ark", ".scp") else None)


def examples(path):
    found = dv.read_examples(path)
    return [found[field] for field in found.fields]


def payload(path):  # framed afterwards, so that the damage gets past the checksums
    examples(write(path, records.framed([PAYLOAD, path.read_bytes()])))


def spec(path):
    features(write(path.with_name("x_001.bin"), X.tobytes()))


def script(path):
    write(path.with_name("x.ark"), b"u " + kaldi(X, "FM"))
    features(path)


QUARTILES = b"u \0BCM " + struct.pack("<ffii", -1, 2, 2, 2) + bytes(range(20))
SAMPLES = [
    *((name, text.encode(), labels) for name, text in FORMS),
    ("a.lab", b"signal a\n#\n0.5 121 a\n2.0 121 b\n", labels),
    ("a.mfc", htk(X), features),
    ("a.mfc", htk(X, compressed=True), features),
    *(("a.ark", b"u " + kaldi(X, form), features) for form in ("FM", "text", "CM2")),
    ("a.ark", QUARTILES + b"v " + kaldi([1, 2], "ints"), features),
    ("a.scp", b"u x.ark:2[1:3]\n", script),
    ("a.npy", saved(np.save, X), features),
    ("a.npz", saved(np.savez, x=X), features),
    ("x_spec_001.txt", b"5,3,float32", spec),
    ("a.tfrecord", PAYLOAD, payload),
    ("a.tfrecord", zlib.compress(records.framed([PAYLOAD])), examples),
    ("a.pkl", pickle.dumps(([[1, 2], np.array([3])], np.array([0, 1])), 2), examples),
    ("a.ts", b"@classLabel true a b\n@data\n1,2:3,4:a\n5:6:b\n", examples),
    ("a.txt", b"good film\t1\nbad, bad\t0\n", examples),
    ("a.csv", b"x,y\n1,2\n3,4\n", examples),
    ("r.csv", b"user,item,rating\n1,2,3.5\n2,2,4\n", dv.read_ratings),
    (
        "r.mtx",
        b"%%MatrixMarket matrix coordinate real general\n3 2 2\n1 1 1\n3 2 4\n",
        dv.read_ratings,
    ),
    ("n.ini", b"[Normalization]\nmean_a = 1.5\nstd_a = 2\n", dv.read_normalizer),
    ("cmvn.ark", kaldi(np.array([[1.0, 5], [9, 0]]), "DM"), dv.read_normalizer),
]
JUNK = st.binary(max_size=3) | st.sampled_from(
    [b"\xff\xff\xff\x7f", b"9" * 12, b"1e999", *(bytes([c]) for c in b'"\n\t,;:-0 ')]
)
EDITS = st.lists(
    st.tuples(st.floats(0, 1), st.sampled_from([0, 1, 4, 10**6]), JUNK), min_size=1, max_size=3
)


@pytest.mark.parametrize(
    ("name", "clean", "read"), SAMPLES, ids=[f"{i}-{s[0]}" for i, s in enumerate(SAMPLES)]
)
def test_damaged_files(tmp_path, name, clean, read):
    read(write(tmp_path / name, clean))

    @settings(max_examples=120)
    @given(EDITS)
    def check(edits):
        data = clean
        for share, removed, junk in edits:
            at = int(share * len(data))
            data = data[:at] + junk + data[at + removed :]
        tracemalloc.start()
        try:
            with contextlib.suppress(dv.DataError):
                read(write(tmp_path / name, data))
            assert tracemalloc.get_traced_memory()[1] < 50e6
        finally:
            tracemalloc.stop()

    check()
