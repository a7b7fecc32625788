"""Kaldi archives and script files. Entries are indexed, and their values read on demand."""

import math
import mmap
import re
import struct
from functools import cache, lru_cache, partial
from operator import itemgetter
from pathlib import Path

import numpy as np

from dataviz.core.errors import DataError
from dataviz.core.lazy import Array, part
from dataviz.core.wording import shorten
from dataviz.io.files import File, reading
from dataviz.io.matrices.base import Stored, converted, raw

_KEY = re.compile(rb"\s*([^\s\0\[]{1,1000})(?:[ \t]|(?=\r?\n))")
_BINARY = re.compile(rb"\0B(?:([FD][MV]|CM[23]?) |(?=\x04))")
_TYPES = {b"FM": "<f4", b"FV": "<f4", b"DM": "<f8", b"DV": "<f8"}
_TYPES |= {b"CM": "u1", b"CM2": "<u2", b"CM3": "u1"}  # compressed
_INTEGERS = np.dtype("u1,<i4")  # each comes after a byte that gives its size
_TEXT = re.compile(rb"[ \t]*\[([^\]\0]*)\]|([-\d \t\r]*)(?:\n|\Z)")
_ENTRY = re.compile(r"(?P<key>\S+)\s+(?P<file>.+?)(?::(?P<at>\d+))?(?:\[(?P<range>[^\[]*)\])?")
_RANGE = re.compile(r"(?:(\d+):(\d+)|:)(?:,(?:(\d+):(\d+)|:))?")
_ROW_TOLERANCE = 3  # Kaldi cuts a range that goes this many rows too far, as segments' ends may


def is_kaldi(file: File) -> bool:
    """Whether a file starts with a Kaldi matrix or vector, with or without a key."""
    start = rb"\s*([^\s\0]+[ \t]+)?(%b|\[\s[-+.\deinfa\s]*(\]|\Z))" % _BINARY.pattern
    return re.match(start, file.head[:300]) is not None


def _mapped(archive: File) -> mmap.mmap:
    with reading(archive.path, "a Kaldi archive"), archive.path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def read_ark(file: File) -> dict[str, Stored]:
    """Binary, text and the three compressed kinds.

    Each key is a recording; integer vectors are its labels.
    """
    found, at = dict[str, Stored](), 0
    with _mapped(file) as data:
        if keyless := re.match(rb"(?=\0B)|\s*(?=\[)", data):
            return {"": Stored(_array(file, data, keyless.end(), "")[0])}
        while key := _KEY.match(data, at):
            if (name := key[1].decode(errors="replace")) in found:
                raise DataError(f"{file} has the key {name!r} twice. Keep one.")
            values, at = _array(file, data, key.end(), name)
            found[name] = Stored(values)
        if data[at : at + 1000].strip() or not found:
            raise DataError(f"{file}, byte {at:,}: expected a key and a matrix, as Kaldi writes.")
    return found


def _array(file: File, data: mmap.mmap, at: int, key: str) -> tuple[Array, int]:
    """Return the matrix or vector at a position, and the position after it."""
    try:
        if mark := _BINARY.match(data, at):
            return _from_binary(file, data, mark.end(), mark[1] or b"")
        if not (text := _TEXT.match(data, at)) or at >= len(data):
            raise ValueError("expected a matrix or a vector")
        numbers = text[text.lastindex or 1]
        rows = np.array([row.split() for row in numbers.strip().splitlines() or [b""]], float)
        return rows if b"\n" in numbers else rows[0], text.end()
    except (ValueError, struct.error) as error:
        where = f"{file}, byte {at:,} (key {shorten(key)!r})"
        raise DataError(f"{where} is damaged or cut short: {error}. Copy it again.") from error


def _from_binary(file: File, data: mmap.mmap, at: int, kind: bytes) -> tuple[Array, int]:
    dtype = np.dtype(_TYPES.get(kind, _INTEGERS))
    form = "<ffii" if kind.startswith(b"CM") else "<xixi" if kind.endswith(b"M") else "<xi"
    header = struct.unpack_from(form, data, at)
    shape, table = header[-2:], at + struct.calcsize(form)
    start = table + (8 * shape[1] if kind == b"CM" else 0)
    end = start + math.prod(shape) * dtype.itemsize
    if min(shape) < 0 or max(end, *shape) > len(data):
        raise ValueError(f"it claims shape {shape}, more than the file holds")
    if not kind:
        return np.frombuffer(data[start:end], dtype)["f1"].copy(), end
    values = raw(file, start, shape, dtype, by_column=kind == b"CM")
    if kind.startswith(b"CM"):
        values = converted(values, partial(_expand, header[0], header[1], data[table:start]))
    return values, end


def _expand(least: float, extent: float, table: bytes, codes: np.ndarray) -> np.ndarray:
    """Undo the compression: linear, or in three pieces between each column's quartiles."""
    values = codes.astype(np.float32)
    with np.errstate(over="ignore", invalid="ignore"):
        if not table:
            return least + values * np.float32(extent / np.iinfo(codes.dtype).max)
        quartiles = np.frombuffer(table, "<u2").reshape(-1, 4).T
        p0, p25, p75, p100 = least + quartiles * np.float32(extent / 65535)
        lower = p0 + (p25 - p0) * values / 64
        middle = p25 + (p75 - p25) * (values - 64) / 128
        upper = p75 + (p100 - p75) * (values - 192) / 63
        return np.where(values <= 64, lower, np.where(values <= 192, middle, upper))


def read_scp(file: File) -> dict[str, Stored]:
    """Lines of `key file:offset[rows,columns]`.

    Relative paths start from the working folder or a folder above the script. A pipeline is
    refused, never run. `feats.scp` says which entries count, and `wav.scp` is not read.
    """
    found = dict[str, Stored]()
    locate = cache(partial(_located, file.path))
    mapped = lru_cache(16)(_mapped)  # each holds a file open
    for number, line in enumerate(map(str.strip, file.text.split("\n")), 1):
        if not line:
            continue
        try:
            if "|" in line:
                raise ValueError("a shell pipeline is never run. Write its output to an .ark file.")
            if not (entry := _ENTRY.fullmatch(line)) or entry["key"] in found:
                raise ValueError("expected a new key and file:offset.")
            archive = locate(entry["file"])
            values, _ = _array(archive, mapped(archive), int(entry["at"] or 0), entry["key"])
            if entry["range"] is not None:
                values = _ranged(values, entry["range"])
        except ValueError as error:
            raise DataError(f"{file}, line {number} ({shorten(line, 60)!r}): {error}") from error
        found[entry["key"]] = Stored(values, archive=archive.path)
    return found


def _ranged(values: Array, text: str) -> Array:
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
    raise ValueError(
        f"[{text}] is no range in shape {values.shape}. Give [first:last] for rows, or "
        "[first:last,first:last] for rows and columns, counted from 0."
    )


def _located(script: Path, name: str) -> File:
    """Kaldi's paths start from the recipe's folder, which lies above the script or is the current one."""
    places = [folder / name for folder in (Path.cwd(), *script.parents)]
    for place in (*places, script.parent / Path(name).name):
        if place.is_file():
            return File(place)
    raise ValueError(f"{name} does not exist. Mend the path, or put it beside the script.")
