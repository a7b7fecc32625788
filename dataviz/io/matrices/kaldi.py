"""Kaldi archives and script files. Entries are indexed, and their values read on demand."""

import math
import mmap
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import numpy as np

from dataviz.core.errors import DataError
from dataviz.core.lazy import Array, part
from dataviz.core.wording import shorten
from dataviz.io.files import File, reading
from dataviz.io.matrices.base import Stored, converted, packed, raw

_KEY = re.compile(rb"\s*([^\s\0\[]{1,1000})(?:[ \t]|(?=\r?\n))")
_BINARY = re.compile(rb"\0B(?:([FD][MV]|CM[23]?) |(?=\x04))")
_TYPES = {b"FM": "<f4", b"FV": "<f4", b"DM": "<f8", b"DV": "<f8", b"": "u1,<i4"}
_TYPES |= {b"CM": "u1", b"CM2": "<u2", b"CM3": "u1"}  # compressed
_TEXT = re.compile(rb"[ \t]*\[([^\]\0]*)\]|([-\d \t\r]*)(?:\n|\Z)")
_ENTRY = re.compile(r"(?P<key>\S+)\s+(?P<file>.+?)(?::(?P<at>\d+))?(?:\[(?P<range>[^\[]*)\])?")
_RANGE = re.compile(r"(?:(\d+):(\d+)|:)(?:,(?:(\d+):(\d+)|:))?")
_ROW_TOLERANCE = 3  # Kaldi cuts a range that goes this many rows too far, as segments' ends may


def is_kaldi(file: File) -> bool:
    """Whether a file starts with a Kaldi matrix or vector, with or without a key."""
    start = rb"\s*([^\s\0]+[ \t]+)?(%b|\[\s[-+.\deinfa\s]*(\]|\Z))" % _BINARY.pattern
    return re.match(start, file.head[:300]) is not None


@contextmanager
def _mapped(path: Path) -> Iterator[bytes]:
    with reading(path, "a Kaldi archive"), path.open("rb") as file:
        if not path.stat().st_size:
            raise DataError(f"{path} is empty.")
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            yield data  # type: ignore[misc]


def read_ark(file: File) -> dict[str, Stored]:
    """Binary, text and the three compressed kinds.

    Each key is a recording; integer vectors are its labels.
    """
    path, found = file.path, dict[str, Stored]()
    with _mapped(path) as data:
        if keyless := re.match(rb"(?=\0B)|\s*(?=\[)", data):
            return {"": _object(path, data, keyless.end(), "")[0]}
        at = 0
        while key := _KEY.match(data, at):
            if (name := key[1].decode(errors="replace")) in found:
                raise DataError(f"{path} has the key {name!r} twice. Keep one.")
            found[name], at = _object(path, data, key.end(), name)
        if data[at : at + 1000].strip() or not found:
            raise DataError(
                f"{path}, byte {at:,}: expected a key and a matrix. Is it a Kaldi archive?"
            )
    return found


def _object(path: Path, data: bytes, at: int, key: str) -> tuple[Stored, int]:
    """Return the matrix or vector at a position, and the position after it."""
    where = f"{path}, byte {at:,}"
    if key:
        where += f" (key {shorten(key)!r})"
    if mark := _BINARY.match(data, at):
        return _from_binary(path, data, mark.end(), mark[1] or b"", where)
    if not (text := _TEXT.match(data, at)) or at >= len(data):
        raise DataError(f"{where}: expected a matrix or a vector. The file may be cut short.")
    return _from_text(path, text, where), text.end()


def _from_binary(path: Path, data: bytes, at: int, kind: bytes, where: str) -> tuple[Stored, int]:
    compressed, dtype = kind.startswith(b"CM"), np.dtype(_TYPES[kind])
    form = "<ffii" if compressed else "<xixi" if kind.endswith(b"M") else "<xi"
    size = struct.calcsize(form)
    head = struct.unpack(form, data[at : at + size].ljust(size, b"\xff"))
    shape = head[-2:]
    table = 8 * shape[1] if kind == b"CM" else 0
    end = at + size + table + math.prod(shape) * dtype.itemsize
    if min(shape) < 0 or max(end, *shape) > len(data):
        raise DataError(
            f"{where}: it claims shape {shape}, more than the file holds. Copy it again."
        )
    values = raw(path, at + size + table, shape, dtype, by_column=kind == b"CM")
    if compressed:
        quartiles = raw(path, at + size, (shape[1], 4), np.dtype("<u2"), False) if table else None
        values = converted(values, partial(_expand, head[0], head[1], quartiles))
    elif not kind:
        values = converted(values, _integers)
    return Stored(values), end


def _from_text(path: Path, match: re.Match[bytes], where: str) -> Stored:
    group = match.lastindex or 1
    widths = [len(row.split()) for row in match[group].strip().splitlines()] or [0]
    if len(set(widths)) > 1:
        raise DataError(f"{where}: the rows of this matrix differ in length.")
    shape = (len(widths), widths[0]) if b"\n" in match[group] else (widths[0],)
    text = raw(path, match.start(group), (len(match[group]),), np.dtype("u1"), False)
    return Stored(packed(path, shape, partial(_parse, text)).data)


def _parse(text: Array) -> np.ndarray:
    return np.array(text[:].tobytes().split(), float)


def _integers(pairs: np.ndarray) -> np.ndarray:
    return pairs["f1"].copy()  # each comes after a byte that gives its size


def _expand(least: float, extent: float, quartiles: Array | None, codes: np.ndarray) -> np.ndarray:
    """Undo the compression: linear, or in three pieces between each column's quartiles."""
    values = codes.astype(np.float32)
    with np.errstate(over="ignore", invalid="ignore"):
        if quartiles is None:
            return least + values * np.float32(extent / np.iinfo(codes.dtype).max)
        p0, p25, p75, p100 = least + quartiles[:].T.astype(np.float32) * np.float32(extent / 65535)
        lower = p0 + (p25 - p0) * values / 64
        middle = p25 + (p75 - p25) * (values - 64) / 128
        upper = p75 + (p100 - p75) * (values - 192) / 63
        return np.where(values <= 64, lower, np.where(values <= 192, middle, upper))


def read_scp(file: File) -> dict[str, Stored]:
    """Lines of `key file:offset[rows,columns]`.

    Relative paths start from the working folder or a folder above the script. A pipeline is
    refused, never run. `feats.scp` says which entries count, and `wav.scp` is not read.
    """
    entries: dict[str, tuple[Path, re.Match[str], str]] = {}
    archives: dict[str, Path] = {}
    for number, line in enumerate(map(str.strip, file.text.split("\n")), 1):
        where = f"{file}, line {number} ({shorten(line, 60)!r})"
        if not line:
            continue
        if "|" in line:
            raise DataError(
                f"{where} is a shell pipeline, which is never run. Write its output to an .ark file."
            )
        if not (entry := _ENTRY.fullmatch(line)) or entry["key"] in entries:
            raise DataError(f"{where}: expected a new key and file:offset.")
        if entry["file"] not in archives:
            archives[entry["file"]] = _located(file.path, entry["file"], where)
        entries[entry["key"]] = archives[entry["file"]], entry, where
    found = {}
    for archive, run in groupby(entries.values(), itemgetter(0)):
        with _mapped(archive) as data:
            for _, entry, where in run:
                values = _object(archive, data, int(entry["at"] or 0), entry["key"])[0].data
                if entry["range"] is not None:
                    values = _ranged(values, entry["range"], where)
                found[entry["key"]] = Stored(values, archive=archive)
    return found


def _ranged(values: Array, text: str, where: str) -> Array:
    """Apply ``first:last`` to the rows, and maybe another to the columns. Both ends are included."""
    if match := _RANGE.fullmatch(text):
        rows, columns = len(values), math.prod(values.shape[1:])
        top, bottom = int(match[1] or 0), int(match[2] or rows - 1)
        left, right = int(match[3] or 0), int(match[4] or columns - 1)
        if top < rows and top <= bottom < rows + _ROW_TOLERANCE and left <= right < columns:
            values = part(values, top, min(bottom + 1, rows))
            if right + 1 - left == columns:
                return values
            shape = (len(values), right + 1 - left)
            return converted(values, itemgetter(np.s_[:, left : right + 1]), shape)
    raise DataError(
        f"{where}: [{text}] is no range in shape {values.shape}. Give [first:last] for rows, or "
        "[first:last,first:last] for rows and columns, counted from 0."
    )


def _located(script: Path, name: str, where: str) -> Path:
    """Kaldi's paths start from the recipe's folder, which lies above the script or is the current one."""
    places = [folder / name for folder in (Path.cwd(), *script.parents)]
    with reading(script, "a Kaldi script"):
        for place in (*places, script.with_name(Path(name).name)):
            if place.is_file():
                return place
    raise DataError(f"{where}: {name} does not exist. Mend the path, or put it beside the script.")
