"""Accounting for every file under a path."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from dataviz.core.errors import DataError, Finding, assumed, refused
from dataviz.core.wording import counted, listing
from dataviz.io import formats
from dataviz.io.files import File, is_hidden, walk
from dataviz.io.formats import Format

Inventory = dict[File, Format | None]  # with a format only if it has one of the wanted roles


def scan(
    root: Path, roles: Collection[str], paths: Iterable[Path] | None = None, **options: Any
) -> Inventory:
    """Identify each file. All that looks like data stays "unused" until a reader takes it."""
    files = [File(path, **options) for path in (walk(root) if paths is None else paths)]
    found: Inventory = {}
    known: dict[tuple[object, ...], Format] = {}
    for file in files:
        if file.path != root and is_hidden(file.path, root):
            file.mark("other", "hidden")
            found[file] = None
        else:
            found[file] = format = known.get(series(file)) or formats.identify(file, roles)
            if format is not None:
                known[series(file)] = format
    for file in (file for file in files if file.role == "unused"):
        format = found[file] or known.get(series(file))  # one damaged shard among sound ones
        found[file] = format if format is not None and format.role in roles else None
        if found[file] is None:
            _set_aside(file, format)
    return found


def series(file: File) -> tuple[object, ...]:
    """Return what files share whose names differ in their numbers alone, and so have one format."""
    return file.path.parts[:-1], re.sub(r"\d+", "#", file.path.name)


def _set_aside(file: File, format: Format | None) -> None:
    """Give the reason for a file that the wanted readers do not take."""
    if seems := formats.seems(file, formats.UNSUPPORTED_DATA):
        file.reason = f"{file.path} cannot be read. {seems.strip()}"
    elif format is None or format.role in ("description", "normalizer"):
        file.mark("other", f"in no format that is read. {formats.seems(file)}".strip())
    else:
        file.reason = f"{file.path} is {format.role} ({format.name}), unlike the rest. Move it."


def account(files: Iterable[File]) -> tuple[list[Finding], list[Finding]]:
    """Return a problem for each file of data that was not used, and a note on the other files."""
    files = list(files)
    problems = [
        refused(file.reason or f"{file.path} was not used.")
        for file in files
        if file.role == "unused"
    ]
    others = [file.path.name for file in files if file.role == "other" and file.reason != "hidden"]
    note = assumed(f"{counted(len(others), 'other file')} not read: {listing(others, 3)}")
    return problems, [note] if others else []


def require_none(path: Path, problems: list[Finding], errors: str, left: bool = True) -> None:
    """Name all problems in one error, unless the user skips them and some data is left."""
    if problems and (errors == "raise" or not left):
        messages = list(dict.fromkeys(problem.message for problem in problems))
        hint = ' errors="skip" opens the rest.' if left else ""
        head = f"{path}: {counted(len(messages), 'problem')}.{hint}"
        raise DataError(listing([head, *messages], 1001, "\n- "))
