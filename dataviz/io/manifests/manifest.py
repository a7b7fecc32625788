"""A manifest as columns, and the files that its paths stand for."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import chain, repeat
from pathlib import Path

import numpy as np

from dataviz.core.errors import Finding
from dataviz.core.wording import listing
from dataviz.io.audio import SUFFIXES
from dataviz.io.files import is_hidden, walk

_PLACEHOLDER = re.compile(r"(\$?\{\w+\}|\$\w+|<\w+>)/?")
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
        others = {name: roles.pop(name) for name in ["recording_id"] if name in roles}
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

    def locate(self, finder: Finder) -> None:
        """Make the paths absolute, and give a fault to each row whose file cannot be told."""
        written = self["path"]
        found = {path: finder.find(path) for path in dict.fromkeys(written) if path}
        self.roles["path"] = objects(map(found.get, written))
        for row in np.flatnonzero(~self["path"].astype(bool) & ~self["fault"].astype(bool)):
            self["fault"][row] = finder.fault(written[row])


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
        self._listings = cache(self._list)
        self._index = cache(self._make_index)

    def find(self, written: str) -> str | None:
        """Return the one file that a path stands for, if there is one."""
        above, slash, name = written.replace("\\", "/").rpartition("/")
        for folder, names in self._listings(above + slash):
            if name in names:
                return folder + name
        matches = self._matches(written)
        return matches[0] if len(matches) == 1 else None

    def fault(self, written: str | None) -> str:
        """Return why a path stands for no file."""
        if not written:
            return "it names no file."
        if written.endswith("|"):
            return f"{written!r} is a command, which is never run. Save its output, and name that."
        if matches := self._matches(written):
            return f"{written} could be any of {listing(matches)}. Give its folder, or root=."
        return f"{written} does not exist. Mend the path, or say where it starts with root=."

    def _list(self, above: str) -> list[tuple[str, set[str]]]:
        """Return each folder that the start of a path may mean, with the names in it."""
        found = []
        above = os.path.expanduser(_PLACEHOLDER.sub("", above))  # noqa: PTH111 (it never raises)
        for folder in dict.fromkeys(os.path.normpath(start / above) for start in self._starts):
            try:
                found.append((folder.rstrip(os.sep) + os.sep, set(os.listdir(folder))))  # noqa: PTH208
            except OSError, ValueError:
                continue
        return found

    def _matches(self, written: str) -> list[str]:
        """Return the files under the data folder whose paths end as this one does."""
        *above, name = _PLACEHOLDER.sub("", written.replace("\\", "/")).split("/")
        if above and (not above[0] or above[0].endswith(":")):  # absolute, and moved since
            if self._root is None:
                return []
            above = []
        tail = tuple(part for part in above if part != ".")
        paths = self._index().get(name, ())
        return [str(path) for path in paths if path.parts[-len(tail) - 1 : -1] == tail]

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
