"""Normalizers in an INI file's [Normalization] section. All other lines are left as they are."""

import codecs
import configparser
import io
import re
from pathlib import Path

import numpy as np

from dataviz.core.errors import DataError
from dataviz.core.normalizer import Normalizer
from dataviz.io.files import File, decoded, reading
from dataviz.io.writing import atomic

# configparser drops comments and refuses a file for faults in other sections, so it only verifies.
_NEXT_LINE = r"(?:\s*[;\#].*+)*+ \s*\n"  # past comments and blank lines
_SECTION = re.compile(
    rf"""^[ \t]*"?\[(?P<name>[ ]*normalization[ ]*)\].*
    (?:{_NEXT_LINE} (?![ \t]*"?\[) [ \t]*\S.*)*  # each line that is no heading
    (?={_NEXT_LINE} (?P<indent>[ \t]*)\S)?  # the indent of the next heading""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_ENTRY = re.compile(
    rf"""^(?P<indent>[ \t]*) (?P<key>(?P<kind>mean|std)_(?P<field>.*?)) [ \t]*[=:][ \t]*(?![;\#])
    (?P<value>.*  # which goes on in lines that are indented further, unless they are entries
        (?:{_NEXT_LINE} (?P=indent)[ \t]++ (?![^;\#\n]*[=:\[]) .+)*)""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_COMMENT = re.compile(r"\s+[;#][^\r\n]*")
_MARKS = (b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def _entries(text: str) -> list[re.Match[str]]:
    text = text.replace("\r", "\n")  # of the same length, so that places hold in the original
    sections = _SECTION.finditer(text)
    return [entry for section in sections for entry in _ENTRY.finditer(text, *section.span())]


def read(file: File) -> Normalizer:
    """`mean_X` and `std_X` under `[Normalization]`, with a vector's values parted by spaces."""
    fields: dict[str, dict[str, np.ndarray]] = {}
    for entry in _entries(file.text):
        line = entry.string.count("\n", 0, entry.start()) + 1
        where = f"{file}, line {line}: {entry['key']}"
        # Up to a comment or blank line, after which version 0.1 could leave part of an old value.
        value = re.split(r"\s[;#]|\n\s*\n", entry["value"])[0].strip().strip("\"'")
        name, kind = entry["field"], entry["kind"].lower()
        if name not in fields:  # the two keys of a pair may differ in case
            halves = {other.casefold(): other for other in fields if len(fields[other]) < 2}
            name = halves.get(name.casefold(), name)
        if kind in fields.setdefault(name, {}):
            raise DataError(f"{where} is given twice. Keep one.")
        try:
            fields[name][kind] = np.array(re.split(r",?\s+", value), float).squeeze()
        except ValueError as error:
            raise DataError(
                f"{where} must be numbers with decimal points, parted by spaces, not {value!r}."
            ) from error
    if half := [name for name, pair in fields.items() if len(pair) < 2]:
        raise DataError(f"{file} needs both mean_{half[0]} and std_{half[0]}.")
    if not fields:
        raise DataError(f"{file} has no mean_X and std_X under [Normalization].")
    with reading(file.path, "a normalizer"):
        return Normalizer.join(Normalizer(**pair, field=name) for name, pair in fields.items())


def write(path: Path, normalizer: Normalizer) -> None:
    """Set the entries, keeping the file's comments, key case, encoding and line ends."""
    with reading(path, "a normalizer"):
        original = path.read_bytes() if path.is_file() else b""
    text, encoding = decoded(File(path)) if original else ("", "utf-8")
    expected = _parsed(path, text)
    if len({field.lower() for field in normalizer.fields}) < len(normalizer.fields):
        raise DataError(f"{path}: INI keys have no case, so {normalizer.fields} clash. Use .npz.")
    mark = original.removesuffix(text.encode(encoding, "replace"))
    for field in normalizer.fields:
        for kind in ("mean", "std"):
            value = " ".join(map(repr, np.ravel(getattr(normalizer[field], kind)).tolist()))
            text, section = _with_entry(text, f"{kind}_{field}", value)
            expected[section, f"{kind}_{field}".lower()] = value
    if _parsed(path, text) != expected:
        raise DataError(
            f"{path}: configparser would not read {normalizer.fields} back. Check the names of "
            "the fields and the indentation under [Normalization], or use .npz."
        )
    content = text.encode(encoding, "replace")
    if mark not in _MARKS or content.decode(encoding) != text:
        raise DataError(f"{path} would lose letters if written in {encoding}. Save it as UTF-8.")
    with atomic(path) as draft:
        draft.write_bytes(mark + content)


def _with_entry(text: str, key: str, value: str) -> tuple[str, str]:
    """Return the text with one entry set, and the section's name as it is spelled there."""
    end = "\r\n" if "\r\n" in text else "\r" if "\r" in text else "\n"
    if text and not text.endswith(("\r", "\n")):
        text += end
    while not (section := _SECTION.search(text.replace("\r", "\n"))):
        text += f"{end}[Normalization]{end}" if text else f"[Normalization]{end}"
    for entry in _entries(text):
        if entry["key"].lower() == key.lower():
            start, stop = entry.span("value")
            comments = "".join(_COMMENT.findall(text[start:stop]))
            return text[:start] + value + comments + text[stop:], section["name"]
    # Indented less than the next heading, the entry would take that for more of its value.
    line = f"{end}{section['indent'] or ''}{key} = {value}"
    return text[: section.end()] + line + text[section.end() :], section["name"]


def _parsed(path: Path, text: str) -> dict[tuple[str, str], str]:
    """Return each value by section and key, as configparser reads it."""
    # With no default section, [DEFAULT] is compared like any other.
    parser = configparser.RawConfigParser(inline_comment_prefixes=(";", "#"), default_section="")
    try:
        parser.read_file(io.StringIO(text, newline=None), path.name)
    except configparser.Error as error:
        raise DataError(f"{path} is left as it is. Mend it, or use .npz: {error}") from error
    return {(name, key): value for name in parser.sections() for key, value in parser.items(name)}
