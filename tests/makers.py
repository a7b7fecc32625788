"""Makers of small test data, and helpers that several test files use."""

import os
import re
import struct

import numpy as np
import pytest
import soundfile

import dataviz as dv

GRID = dv.FrameGrid(16000, 400, 160)


def needs(module):
    if os.environ.get("CI"):
        return __import__(module, fromlist=["_"])
    return pytest.importorskip(module)


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(np.float32)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def wav(path, seconds=1.0, rate=16000, seed=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(
        path, 0.1 * noise(round(seconds * rate), seed=seed), rate, "FLOAT", format="WAV"
    )
    return path


def bdnn(folder, number, values, labels=None, prefix="se_mrcg"):
    write(folder / f"{prefix}_{number:03}.bin", values.astype("<f4").tobytes("F"))
    write(folder / f"{prefix}_spec_{number:03}.txt", "{},{},float32".format(*values.shape))
    if labels is not None:
        write(folder / "Labels" / f"se_label_{number:03}.bin", np.asarray(labels, "<f4").tobytes())


def corpus_of(lengths, dims=3, classes=3, grid=None, seed=0):
    rng = np.random.default_rng(seed)
    features = [rng.normal(5, 2, (n, dims)).astype(np.float32) for n in lengths]
    return dv.Corpus.from_arrays(features, [rng.integers(0, classes, n) for n in lengths], grid)


def rows(labels):
    """Return labels as (start, end, text) tuples."""
    frame = labels.to_frame()
    return list(zip(frame.start.round(6), frame.end.round(6), frame.label, strict=True))


def pixels(ax):
    ax.figure.canvas.draw()
    return np.array(ax.figure.canvas.buffer_rgba())[..., :3].astype(int)


def run(code, **names):
    """Run generated code, with its lines to fill in left to the names that are given."""
    for name in names:
        code = re.sub(rf"(?m)^{name} = \.\.\.  # Fill in.*", "", code)
    exec(code, names)
    return names


def descendants(widget):
    return [widget, *(d for child in getattr(widget, "children", ()) for d in descendants(child))]


def shown(app):
    """Return all text that the app holds as HTML."""
    return " ".join(w.value for w in descendants(app) if type(w).__name__ == "HTML")


def control(app, description):
    return next(w for w in descendants(app) if getattr(w, "description", None) == description)


def event(app, **content):
    """Send an event as the browser does, and return the messages that answer it."""
    sent = []
    app.surface.send = lambda message, buffers=None: sent.append((message, buffers))
    app.surface._handle_custom_msg(content, [])
    return sent


def htk(values, compressed=False):
    frames, dims = values.shape
    if not compressed:
        return struct.pack(">iihh", frames, 100_000, 4 * dims, 6) + values.astype(">f4").tobytes()
    low, high = values.min(axis=0), values.max(axis=0)
    scale, shift = 65534 / (high - low), 32767 * (high + low) / (high - low)
    head = (
        struct.pack(">iihh", frames + 4, 100_000, 2 * dims, 0o12006)
        + np.array([scale, shift], ">f4").tobytes()
    )
    return head + np.rint(values * scale - shift).astype(">i2").tobytes() + b"\0\0"


def kaldi(values, form):
    if form == "text":
        return (" [\n" + "\n".join(" ".join(map(str, row)) for row in values) + " ]\n").encode()
    if form == "ints":
        return b"\0B" + b"".join(struct.pack("<bi", 4, n) for n in (len(values), *values))
    head = b"\0B" + form.encode() + b" "
    if form in ("FM", "DM"):
        return (
            head
            + struct.pack("<bibi", 4, len(values), 4, values.shape[1])
            + values.astype(form[0].lower()).tobytes()
        )
    low, extent, kind = values.min(), np.ptp(values), np.dtype("<u2" if form == "CM2" else "u1")
    codes = np.rint((values - low) / extent * np.iinfo(kind).max).astype(kind)
    return head + struct.pack("<ffii", low, extent, *values.shape) + codes.tobytes()
