"""Normalizers in an INI file's [Normalization] section. All other lines are left as they are."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from dataviz.core.errors import DataError
from dataviz.core.normalizer import Normalizer
from dataviz.io.files import decoded, first_bytes, read_text
from dataviz.io.writing import atomic

_SECTION = re.compile(r'\s*"?\[(.*?)\]')
_ENTRY = re.compile(
    r"(?P<front>\s*(?P<key>[^=:;#\s][^=:]*?)\s*[=:]\s*)(?P<value>.*?)(?P<back>(\s+[;#].*)?\s*)",
    re.S,
)
_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def _entries(text: str) -> list[str]:
    """Split at line ends, but keep the further-indented lines of a wrapped value with its first."""
    parts, depth = list[str](), None
    for line in re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text):
        indent = len(line) - len(line.lstrip())
        if (
            depth is not None
            and indent > depth
            and line.strip()
            and not re.match(r"\s*[#;\[]|.*=", line)
        ):
            parts[-1] += line
        else:
            parts.append(line)
            depth = indent if _ENTRY.fullmatch(line) else None
    return parts


def _section(lines: list[str]) -> Iterator[tuple[int, re.Match[str] | None]]:
    """Yield the place of the heading, and each entry with its place."""
    inside = False
    for number, line in enumerate(lines):
        if heading := _SECTION.match(line):
            if inside := heading[1].strip().casefold() == "normalization":
                yield number, None
        elif inside and (entry := _ENTRY.fullmatch(line)):
            yield number, entry


def read(path: Path) -> Normalizer:
    """Read each pair ``mean_X`` and ``std_X``."""
    fields: dict[str, dict[str, np.ndarray]] = {}
    for number, entry in _section(lines := _entries(read_text(path))):
        if entry and (key := re.fullmatch("(mean|std)_(.+)", entry["key"], re.IGNORECASE)):
            where = f"{path}, line {''.join(lines[:number]).count(chr(10)) + 1}"
            try:
                values = np.array(
                    [x.replace(",", ".") for x in re.split(r",?\s+", entry["value"].strip("\"'"))],
                    float,
                )
            except ValueError as error:
                raise DataError(
                    f"{where}: {entry['key']} must be numbers, not {entry['value']!r}."
                ) from error
            lone = (
                n
                for n, pair in fields.items()
                if len(pair) < 2 and n.casefold() == key[2].casefold()
            )
            name = key[2] if key[2] in fields else next(lone, key[2])  # INI keys have any case
            if key[1].lower() in (pair := fields.setdefault(name, {})):
                raise DataError(f"{where}: {entry['key']} is given twice. Keep one.")
            pair[key[1].lower()] = values.squeeze()
    if half := [name for name, pair in fields.items() if len(pair) < 2]:
        raise DataError(f"{path} needs both mean_{half[0]} and std_{half[0]}.")
    if not fields:
        raise DataError(f"{path} has no mean_X and std_X under [Normalization].")
    try:
        return Normalizer.join(
            Normalizer(pair["mean"], pair["std"], name) for name, pair in fields.items()
        )
    except DataError as error:
        raise DataError(f"{path}: {error}") from error


def write(path: Path, normalizer: Normalizer) -> None:
    """Set the entries, keeping the file's comments, key case, encoding and line ends."""
    entries = {}
    for field in normalizer.fields:
        if re.search(r"[=:\r\n]", field) or field != field.strip():
            raise DataError(f"{path}: an INI key cannot be named after {field!r}. Use .npz.")
        for name in ("mean", "std"):
            values = np.atleast_1d(getattr(normalizer[field], name)).tolist()
            entries[f"{name}_{field}"] = " ".join(map(repr, values))
    text, encoding = decoded(path) if path.exists() else ("", "utf-8")
    start = first_bytes(path, 3) if path.exists() else b""
    mark = next(filter(start.startswith, _MARKS), b"")
    end = "\r\n" if "\r\n" in text else "\r" if "\r" in text else "\n"
    lines = _entries(text)
    if lines and not lines[-1].endswith(("\r", "\n")):
        lines[-1] += end
    if not any(_section(lines)):
        lines += [end] * bool(lines and lines[-1].strip()) + [f"[Normalization]{end}"]
    spelled, written, last = {key.casefold(): key for key in entries}, set(), 0
    for last, entry in list(_section(lines)):
        if entry and (
            key := entry["key"] if entry["key"] in entries else spelled.get(entry["key"].casefold())
        ):
            front = entry["front"].rstrip("\r\n")
            lines[last] = front + entries[key] + (entry["back"] or end)
            written.add(key)
    lines[last + 1 : last + 1] = [
        f"{key} = {value}{end}" for key, value in entries.items() if key not in written
    ]
    with atomic(path) as draft:
        try:
            draft.write_bytes(mark + "".join(lines).encode(encoding))
        except UnicodeEncodeError as error:
            raise DataError(
                f"{path} is in {encoding}, which lacks a field's letters. Save it as UTF-8."
            ) from error
