"""Finding, reading and safely writing files."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bs4 import UnicodeDammit

from dataviz.core.errors import DataError

PathLike = str | os.PathLike[str]
MAX_TEXT = 2_000_000_000


def existing(path: PathLike) -> Path:
    """Return the absolute form of a path that must exist, so that it survives a change of folder."""
    if not isinstance(path, str | os.PathLike):
        raise DataError(f"Expected the path of a file or folder, not {type(path).__name__}.")
    full = Path(os.path.abspath(Path(path).expanduser()))  # noqa: PTH100 (links keep their names)
    if not full.exists():
        raise DataError(f"{full} does not exist. Check the spelling and the working folder.")
    return full


def walk(root: Path) -> list[Path]:
    """List the files under a folder, through links, without hidden ones and checkpoints."""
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
        found += [parent / name for name in sorted(names) if not name.startswith((".", "~$"))]
    return found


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


def read_text(path: Path) -> str:
    """Return a file's text with plain line ends."""
    with reading(path, "text"):
        if path.stat().st_size > MAX_TEXT:
            raise DataError(f"{path} is over the limit of {MAX_TEXT:,} bytes for text. Split it.")
        dammit = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "windows-1252"])
    text = dammit.unicode_markup or ""
    if "\0" in text:
        raise DataError(f"{path} is not text: it holds zero bytes. Save it as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` only if the block succeeds."""
    target = Path(path).expanduser().resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}{target.suffix.lower()}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise DataError(f"{target} cannot be written: {error.strerror or error}.") from error
    finally:
        if draft.exists():
            shutil.rmtree(draft) if draft.is_dir() else draft.unlink()
