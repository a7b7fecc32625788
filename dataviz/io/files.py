"""Finding, reading and safely writing files."""

import os
import re
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from bs4 import UnicodeDammit

from dataviz.core.errors import DataError

T = TypeVar("T")
PathLike = str | os.PathLike[str]
MAX_WHOLE = 4_000_000_000
_SPLITS = ("train(ing)?", "val(id(ation)?)?", "dev(elopment)?", "eval(uat(e|ion))?", "test(ing)?")


def existing(path: PathLike) -> Path:
    """Return the absolute form of a path that must exist, so that it survives a change of folder."""
    if not isinstance(path, str | os.PathLike):
        raise DataError(f"Expected the path of a file or folder, not {type(path).__name__}.")
    full = Path(os.path.abspath(Path(path).expanduser()))  # noqa: PTH100 (links keep their names)
    if not full.exists():
        raise DataError(f"{full} does not exist. Check the spelling and the working folder.")
    return full


def walk(root: Path, until: Container[str] = ()) -> list[Path]:
    """List the files under a folder, but no hidden ones. Stop at one with a suffix in `until`."""
    if not root.is_dir():
        return [root]

    def refuse(error: OSError) -> None:
        raise DataError(f"{error.filename} cannot be listed: {error.strerror}.")

    found, seen = [], set()
    for folder, subfolders, names in os.walk(root, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:
            subfolders.clear()
            continue
        seen.add(real)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith((".", "__")))
        parent = Path(folder)
        for name in sorted(name for name in names if not name.startswith((".", "~$"))):
            found.append(parent / name)
            if until and found[-1].suffix.lower() in until:
                return found
    return found


def splits(root: Path) -> dict[str, Path]:
    """Return a folder's train, valid and test folders, training first, if it has several."""
    names = sorted(path.name for path in root.iterdir()) if root.is_dir() else []
    named = (name for form in _SPLITS for name in names if re.fullmatch(form, name, re.IGNORECASE))
    found = {name: root / name for name in named if (root / name).is_dir()}
    return found if len(found) > 1 else {}


def is_prose(path: Path) -> bool:
    """Whether a file is named like a README or a licence."""
    return (
        re.fullmatch(r"readme.*|licen[cs]e.*|notes|changelog|copying", path.stem, re.I) is not None
    )


@contextmanager
def reading(path: Path, what: str) -> Iterator[None]:
    """Turn whatever a library raises on a damaged file into a DataError."""
    try:
        yield
    except DataError:
        raise
    except Exception as error:
        cause = getattr(error, "error_string", None) or getattr(error, "strerror", None) or error
        raise DataError(
            f"{path} cannot be read as {what}: {str(cause).rstrip('.') or type(error).__name__}. "
            "Check that it is complete, or export it again."
        ) from error


def first_bytes(path: Path, count: int) -> bytes:
    """Return the start of a file."""
    with reading(path, "a file"), path.open("rb") as file:
        return file.read(count)


def stamp(path: Path) -> tuple[int, int]:
    """Return what changes when a file does."""
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def require_unchanged(path: Path, before: tuple[int, int]) -> None:
    """Refuse to read on in a file that is no longer the one that was opened."""
    if stamp(path) != before:
        raise DataError(f"{path} has changed since it was opened. Read the data again.")


def require_small(path: Path, size: int) -> None:
    """Refuse what would have to be held in memory whole, and is too large for that."""
    if size > MAX_WHOLE:
        raise DataError(
            f"{path} comes to {size:,} bytes, over the limit of {MAX_WHOLE:,}. Split it."
        )


def decoded(path: Path) -> tuple[str, str]:
    """Return a file's text and its encoding."""
    with reading(path, "text"):
        require_small(path, path.stat().st_size)
        dammit = UnicodeDammit(path.read_bytes() or b"\n", user_encodings=["utf-8", "windows-1252"])
    if "\0" in (text := dammit.unicode_markup or ""):
        raise DataError(f"{path} is not text: it holds zero bytes. Save it as UTF-8.")
    return text, dammit.original_encoding or "utf-8"


def read_text(path: Path) -> str:
    """Return a file's text with plain line ends."""
    return decoded(path)[0].replace("\r\n", "\n").replace("\r", "\n")


def reopener(read: Callable[..., T], path: Path, **options: Any) -> Callable[[], T]:
    """Return a call that reads a path again, provided that its files are still the same."""
    return partial(_reopen, read, path, options, {file: stamp(file) for file in walk(path)})


def _reopen(
    read: Callable[..., T], path: Path, options: dict[str, Any], stamps: dict[Path, tuple[int, int]]
) -> T:
    with reading(path, "it was before"):
        for file, before in stamps.items():
            require_unchanged(file, before)
        return read(path, **options)
