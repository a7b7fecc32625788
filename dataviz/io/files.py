"""Finding and reading files."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from bs4 import UnicodeDammit

from dataviz.core.errors import DataError, Finding
from dataviz.core.recipe import Stamp, require_unchanged, stamp
from dataviz.core.wording import listing

PathLike = str | os.PathLike[str]
Columns = Mapping[str, str | int | None]  # for each role, a column's name or number
MAX_WHOLE = 4_000_000_000


class Unrecognized(DataError):
    """A file is in none of the formats that were tried, as against damaged or ambiguous."""


@dataclass(frozen=True)
class Format:
    """One entry of the registry.

    Attributes
    ----------
    role : str
        What it holds. "examples" and "ratings" are read from a list of File, the others from one.
    suffixes : str
        Parted by spaces. With ``*``, a file of any other suffix is put to the test too.
    read : callable
        Its docstring is the format's entry in docs/formats.md.
    test : callable, optional
        Whether a file's content is in this format. The last format with a suffix needs none.
    """

    name: str
    role: str
    suffixes: str
    read: Callable[..., Any]
    test: Callable[[File], bool] | None = None


UNKNOWN = Format("", "", "", lambda file: None)


@dataclass(eq=False)
class File:
    """A file, how the user wants it read, and what became of it.

    Attributes
    ----------
    encoding, columns, channel
        The arguments of those names.
    format : Format
        UNKNOWN unless it is in one of the formats that were looked for.
    role, reason : str
        Its row in ``corpus.files``. A file that is still "unused" in the end is a problem.
    notes : list of Finding
        What its reader assumed or has to warn of.
    """

    path: Path
    encoding: str | None = None
    columns: Columns | None = None
    channel: int | None = None
    format: Format = UNKNOWN
    role: str = "unused"
    reason: str = ""
    notes: list[Finding] = field(default_factory=list)

    @cached_property
    def suffix(self) -> str:
        """The suffix in lower case."""
        return self.path.suffix.lower()

    @cached_property
    def stamp(self) -> Stamp:
        """Its size and time of change, when they were first asked for."""
        with reading(self.path, "a file"):
            return stamp(self.path)

    @property
    def size(self) -> int:
        """Its length in bytes."""
        return self.stamp[0]

    @cached_property
    def head(self) -> bytes:
        """The first bytes."""
        with reading(self.path, "a file"), self.path.open("rb") as file:
            return file.read(4096)

    @cached_property
    def text(self) -> str:
        """The text, with plain line ends."""
        text, taken = decoded(self)
        if not taken.startswith("utf") and self.encoding is None:
            message = (
                f"{self.path} is not Unicode, and was read as {taken}. If its letters look "
                "wrong, name its code page, such as encoding='gbk' or encoding='cp1251'."
            )
            self.notes.append(Finding("encoding", "warning", "", message))
        return text.replace("\r\n", "\n").replace("\r", "\n")

    def read(self) -> Any:
        """Return what the reader of its format makes of it."""
        return self.format.read(self)

    def mark(self, role: str, reason: str) -> None:
        """Record what became of it."""
        self.role, self.reason = role, reason

    def use(self, role: str, why: str) -> None:
        """Record that it is read."""
        self.mark(role, f"{self.format.name}; {why}")

    def __str__(self) -> str:
        return str(self.path)


def existing(path: PathLike) -> Path:
    """Return the absolute form of a path that must exist, so that it survives a change of folder."""
    if not isinstance(path, str | os.PathLike):
        raise DataError(f"Expected the path of a file or folder, not {type(path).__name__}.")
    full = Path(os.path.abspath(Path(path).expanduser()))  # noqa: PTH100 (links keep their names)
    if not full.exists():
        raise DataError(f"{full} does not exist. Check the spelling and the working folder.")
    return full


def walk(root: Path) -> list[Path]:
    """List all files under a folder. Of several links to one folder, only the first is followed."""
    if not root.is_dir():
        return [root]

    def refuse(error: OSError) -> None:
        if not is_hidden(Path(error.filename), root):
            raise DataError(f"{error.filename} cannot be listed: {error.strerror}.")

    found, seen = [], set()
    for parent, subfolders, names in root.walk(on_error=refuse, follow_symlinks=True):
        if (real := parent.resolve()) in seen:
            subfolders.clear()
            continue
        if not is_hidden(parent, root):
            seen.add(real)
        else:  # its links lead to data that is met elsewhere, or to none
            subfolders[:] = [name for name in subfolders if not (parent / name).is_symlink()]
        subfolders.sort()
        found += [parent / name for name in sorted(names)]
    return found


def only_one(files: list[File]) -> File:
    """Return the file of a format that holds a whole data set."""
    if len(files) > 1:
        names = listing(file.path.name for file in files)
        raise DataError(f"{files[0].path.parent} holds several data sets ({names}). Name one.")
    return files[0]


def is_hidden(path: Path, root: Path) -> bool:
    """Whether a file, or a folder above it, is one that systems and editors keep for themselves."""
    parts = path.parts[len(root.parts) :]
    return any(part.startswith((".", "~$", "__MACOSX", "__pycache__")) for part in parts)


@contextmanager
def reading(path: Path, what: str) -> Iterator[None]:
    """Turn whatever is raised on a damaged file into a DataError that names the file."""
    try:
        yield
    except DataError as error:
        if str(path) in str(error):
            raise
        raise DataError(f"{path}: {error}") from error
    except Exception as error:
        cause = getattr(error, "error_string", None) or getattr(error, "strerror", None) or error
        raise DataError(
            f"{path} cannot be read as {what}: {str(cause).rstrip('.') or type(error).__name__}. "
            "Check that it is complete, or export it again."
        ) from error


def read_later(file: File, what: str, read: Callable, *arguments: Any) -> Callable:
    """Return ``partial(read, file.path, *arguments)``, but refusing a file that has changed."""
    return partial(_read_unchanged, file.path, file.stamp, what, read, *arguments)


def _read_unchanged(path: Path, before: Stamp, what: str, read: Callable, *arguments: Any) -> Any:
    with reading(path, what):
        require_unchanged(path, before)
        return read(path, *arguments)


def require_small(path: Path, size: int) -> None:
    """Refuse what would have to be held in memory whole, and is too large for that."""
    if size > MAX_WHOLE:
        raise DataError(
            f"{path} comes to {size:,} bytes, over the limit of {MAX_WHOLE:,}. Split it."
        )


def decoded(file: File) -> tuple[str, str]:
    """Return a file's text and its encoding, which is Unicode if it can be, and else the user's."""
    path, encoding = file.path, file.encoding
    wanted = ["utf-8", encoding] if encoding else ["utf-8", "windows-1252", "latin-1"]
    if encoding and encoding.lower().startswith("utf"):
        wanted = [encoding]
    with reading(path, "text"):
        require_small(path, file.size)
        dammit = UnicodeDammit(path.read_bytes() or b"\n", user_encodings=wanted)
    text, taken = dammit.unicode_markup or "", dammit.original_encoding or ""
    if "\0" in text:
        raise DataError(f"{path} is not text: it holds zero bytes. Save it as UTF-8.")
    if encoding and (
        dammit.contains_replacement_characters
        or not taken.startswith(("utf", encoding.lower().replace("_", "-"), encoding.lower()))
    ):
        raise DataError(f"{path} is not valid {encoding}. Check encoding=, or save it as UTF-8.")
    return text, taken
