"""A manifest as columns, and the files that its paths stand for."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import chain, repeat
from pathlib import Path
from statistics import mode

import numpy as np

from dataviz.core.errors import Finding
from dataviz.core.wording import listing
from dataviz.io.audio import SUFFIXES
from dataviz.io.files import is_hidden, walk

_PLACEHOLDER = re.compile(r"(\$?\{\w+\}|\$\w+|<\w+>)/?")
_ABSOLUTE = re.compile(r"(~\w*|\w+:)?[/\\]")
Folders = dict[str, dict[str, str]]  # the name in each written path, by what comes before it
TIMES = ("start", "end", "duration")  # NaN where a row has none


@dataclass
class Manifest:
    """A row a recording. ``manifest[role]`` is a column, with None where a row has no value.

    Attributes
    ----------
    roles : dict
        Those of ``columns=``; and "place" and "line", where the row is written; "fault", why it
        cannot be used; "start in samples" and the like, True where a time is; "channel"; "number", of its
        class; "features", stored ones; and "intervals", its labels in time.
    others : dict
        The columns that have no role.
    sources : list of Path
        The files that it was read from.
    notes : list of Finding
    """

    roles: dict[str, np.ndarray]
    others: dict[str, np.ndarray] = field(default_factory=dict)
    sources: list[Path] = field(default_factory=list)
    notes: list[Finding] = field(default_factory=list)

    @classmethod
    def of_rows(cls, rows: list[dict[str, object]], sources: list[Path]) -> Manifest:
        """Make one of a dict of roles for each row."""
        roles = columns_of(rows)
        roles |= {role: roles[role].astype(float) for role in TIMES if role in roles}
        others = {name: roles.pop(name) for name in ["recording_id", "speakers"] if name in roles}
        return cls(roles, others, sources)

    @classmethod
    def joined(cls, parts: list[Manifest]) -> Manifest:
        """Put manifests end to end."""
        if len(parts) == 1:
            return parts[0]
        names = {role for part in parts for role in part.roles}
        roles = {role: np.concatenate([part[role] for part in parts]) for role in names}
        others = {}
        for name in dict.fromkeys(name for part in parts for name in part.others):
            columns = [part.others.get(name, np.full(len(part), None)) for part in parts]
            others[name] = np.concatenate(columns)
        sources = [path for part in parts for path in part.sources]
        return cls(roles, others, sources, [note for part in parts for note in part.notes])

    def __len__(self) -> int:
        return len(self.roles.get("line", ()))

    def __getitem__(self, role: str) -> np.ndarray:
        if role not in self.roles:
            blank = np.nan if role in TIMES else False if role.endswith("in samples") else None
            self.roles[role] = np.full(len(self), blank)
        return self.roles[role]

    def take(self, rows: np.ndarray) -> Manifest:
        """Return some of the rows."""
        roles = {role: column[rows] for role, column in self.roles.items()}
        return replace(self, roles=roles, others={k: x[rows] for k, x in self.others.items()})

    def where(self, row: int) -> str:
        """Return the place of a row in words."""
        return f"{self['place'][row]} {self['line'][row]}"

    def set_labels_aside(self) -> None:
        """Make the labels a column like any other, since ``labels=`` gives new ones."""
        self.roles.pop("number", None)
        if self["label"].any():
            self.others["label"] = self.roles.pop("label")

    def refuse(self, rows: Iterable[int], cause: Callable[[int], str]) -> None:
        """Give a fault to those of some rows that have none yet."""
        for row in rows:
            self["fault"][row] = self["fault"][row] or cause(row)

    def locate(self, finder: Finder) -> None:
        """Make the paths absolute, and give a fault to each row whose file cannot be told."""
        written = self["path"]
        found = finder.find(filter(None, dict.fromkeys(written)))
        self.roles["path"] = objects(map(found.get, written))
        missing = np.flatnonzero(~self["path"].astype(bool))
        self.refuse(missing, lambda row: finder.fault(written[row]))


def objects(values: Iterable[object]) -> np.ndarray:
    """Return a column of any values, lists included."""
    return np.fromiter(values, object)


def columns_of(records: list[dict]) -> dict[str, np.ndarray]:
    """Turn a dict for each row into a column for each key."""
    keys = dict.fromkeys(chain.from_iterable(records))
    return {str(key): objects(map(dict.get, records, repeat(key))) for key in keys}


class Finder:
    """Finds the files that a manifest in some folder names. Folders are listed, and no file is opened."""

    def __init__(self, folder: Path, root: Path | None) -> None:
        self._folder, self._root = folder, root
        self._starts = [root] if root else [folder, *folder.parents, Path.cwd()]
        self._start: Path | None = None  # where the relative paths were found to start
        self._index = cache(self._make_index)

    def find(self, written: Iterable[str]) -> dict[str, str]:
        """Return the file of each path that has one.

        The paths are taken together, so that no file of the same name stands in for a missing one.
        """
        folders: Folders = defaultdict(dict)
        for path in written:
            above, slash, name = path.replace("\\", "/").rpartition("/")
            folders[above + slash][path] = name
        absolute = {above: folders.pop(above) for above in list(folders) if _is_absolute(above)}
        found = _listed(Path(), absolute) or self._looked_up(absolute)
        for start in self._starts:
            if relative := _listed(start, folders):
                self._start = start
                return found | relative
        return found | self._looked_up(folders)

    def fault(self, written: str | None) -> str:
        """Return why a path stands for no file."""
        if not written:
            return "it names no file."
        if written.endswith("|"):
            return f"{written!r} is a command, which is never run. Save its output, and name that."
        if len(matches := self._matches(written)) > 1:
            return f"{written} could be any of {listing(matches)}. Give its folder, or root=."
        is_placed = self._start is not None and not _is_absolute(written)
        place = f" under {self._start}, where other rows do" if is_placed else ""
        return f"{written} does not exist{place}. Mend the path, or say where it starts with root=."

    def _looked_up(self, folders: Folders) -> dict[str, str]:
        """Find paths by their ends. A bare name may lie anywhere, but the others share their start."""
        found, starts = {}, {}
        for path in chain.from_iterable(folders.values()):
            if len(matches := self._matches(path)) == 1:
                found[path] = str(matches[0])
                if depth := len(_tail(path)) - 1:
                    starts[path] = matches[0].parents[depth]
        if starts:
            self._start = mode(starts.values())
        return {x: file for x, file in found.items() if starts.get(x, self._start) == self._start}

    def _matches(self, written: str) -> list[Path]:
        """Return the files under the data folder whose paths end as this one does."""
        if self._root is None and _is_absolute(written):
            return []
        tail = _tail(written)
        paths = self._index().get(tail[-1], ())
        return [path for path in paths if path.parts[-len(tail) : -1] == tail[:-1]]

    def _make_index(self) -> Mapping[str, list[Path]]:
        folder = self._root or self._folder
        paths = walk(folder)
        if self._root is None and SUFFIXES.isdisjoint(path.suffix.lower() for path in paths):
            folder = folder.parent if len(folder.parts) > 2 else folder  # as with meta/ and audio/
            paths = walk(folder)
        index = defaultdict(list)
        for path in paths:
            if not is_hidden(path, folder):
                index[path.name].append(path)
                if path.suffix.lower() in SUFFIXES:
                    index[path.stem].append(path)
        return index


def _is_absolute(written: str) -> bool:
    return _ABSOLUTE.match(written) is not None


def _tail(written: str) -> tuple[str, ...]:
    """Return the parts that a path ends in, wherever it lies. An absolute one has moved since."""
    *above, name = _PLACEHOLDER.sub("", written.replace("\\", "/")).split("/")
    return (name,) if _is_absolute(written) else (*(x for x in above if x != "."), name)


def _listed(start: Path, folders: Folders) -> dict[str, str]:
    """Return the file of each path that exists, if they start from some folder."""
    found: dict[str, str] = {}
    for above, names in folders.items():
        below = os.path.expanduser(_PLACEHOLDER.sub("", above))  # noqa: PTH111 (it never raises)
        folder = os.path.normpath(start / below).rstrip(os.sep) + os.sep
        with suppress(OSError, ValueError):
            present = set(os.listdir(folder))  # noqa: PTH208
            found |= {path: folder + name for path, name in names.items() if name in present}
    return found
