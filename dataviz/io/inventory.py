"""Accounting for every file under a path."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from dataviz.core.errors import DataError, Finding, assumed, refused
from dataviz.core.wording import counted, listing
from dataviz.io import formats
from dataviz.io.files import UNKNOWN, File, Format, is_hidden


def scan(root: Path, paths: list[Path], roles: Collection[str], **options: Any) -> list[File]:
    """Identify each file. All that looks like data stays "unused" until a reader takes it."""
    files = [File(path, **options) for path in paths]
    for file in files:
        if is_hidden(file.path, root):
            file.mark("other", "hidden")
    for series in in_series(file for file in files if file.role == "unused"):
        # Any one tells, so that a damaged shard among sound ones is named.
        found = (formats.identify(file, roles) for file in series)
        format = next((format for format in found if format is not UNKNOWN), UNKNOWN)
        for file in series:
            if format.role in roles:
                file.format = format
            else:
                _set_aside(file, format)
    return files


def in_series(files: Iterable[File]) -> list[list[File]]:
    """Group the files whose names differ in their numbers alone, and so have one format."""
    groups = defaultdict(list)
    for file in files:
        groups[file.path.parts[:-1], re.sub(r"\d+", "#", file.path.name)].append(file)
    return list(groups.values())


def _set_aside(file: File, format: Format) -> None:
    """Give the reason for a file that the wanted readers do not take."""
    if seems := formats.seems(file, formats.UNSUPPORTED_DATA):
        file.reason = f"{file.path} cannot be read. {seems.strip()}"
    elif format is UNKNOWN or format.role in ("description", "normalizer"):
        file.mark("other", f"in no format that is read. {formats.seems(file)}".strip())
    else:
        file.reason = f"{file.path} is {format.role} ({format.name}), unlike the rest. Move it."


def account(files: Iterable[File]) -> tuple[list[Finding], list[Finding]]:
    """Return a problem for each file of data that was not used, and a note on the other files."""
    files = list(files)
    unused = [file for file in files if file.role == "unused"]
    problems = [refused(file.reason or f"{file} was not used.") for file in unused]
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
