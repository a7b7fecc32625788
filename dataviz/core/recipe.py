"""Where data came from: the call that made it, and the state of the files that it read."""

import copy
import hashlib
import inspect
from collections import UserDict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from types import FunctionType
from typing import Any, Self

from dataviz.core.errors import DataError
from dataviz.core.grid import FrameGrid

Stamp = tuple[int, int]


def stamp(path: Path) -> Stamp:
    """Return what changes when a file does."""
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def require_unchanged(path: Path, before: Stamp) -> None:
    """Refuse to read on in a file that is no longer the one that was opened."""
    try:
        now = stamp(path)
    except OSError as error:
        raise DataError(f"{path} cannot be read: {error.strerror}. Read the data again.") from error
    if now != before:
        raise DataError(f"{path} has changed since it was opened. Read the data again.")


def defaults(function: Callable[..., object]) -> dict[str, Any]:
    """Return a function's optional arguments, with their defaults."""
    parameters = inspect.signature(function).parameters.values()
    return {each.name: each.default for each in parameters if each.default is not each.empty}


class Stamps(UserDict[Path, Stamp]):
    """The state of some files now, and of very many others when it is first needed."""

    def __init__(self, now: Iterable[Path], later: Iterable[str]) -> None:
        self._now = {path: stamp(path) for path in now}
        self._later = later

    @cached_property
    def data(self) -> dict[Path, Stamp]:  # type: ignore[override]
        """All stamps."""
        return self._now | {path: stamp(path) for path in map(Path, self._later) if path.exists()}

    def __reduce__(self) -> tuple[type, tuple[dict[Path, Stamp]]]:
        return dict, (self.data,)


class _Unrepeatable(Exception):
    pass


@dataclass(frozen=True, eq=False)
class Recipe:
    """A call of a reader or, with a `parent`, of a method of what that makes.

    The apps print it as code, worker processes run it, and the disk cache is keyed by it.
    """

    function: Callable[..., Any]
    arguments: Mapping[str, Any]
    parent: Recipe | None = None
    stamps: Mapping[Path, Stamp] = field(default_factory=dict)
    part: int | None = None  # which of several results it stands for

    @property
    def reading(self) -> Mapping[str, Any]:
        """The arguments of the reader that it starts from."""
        return self.arguments if self.parent is None else self.parent.reading

    def run(self) -> Any:
        """Make the data again, provided that its files are still the same."""
        for path, before in self.stamps.items():
            require_unchanged(path, before)
        owner = [] if self.parent is None else [self.parent.run()]
        made = self.function(*owner, **self.arguments)
        return made if self.part is None else made[self.part]

    def digest(self) -> str | None:
        """Return a name for the result, or None if it rests on the user's code or data in memory."""
        try:
            return hashlib.sha256(repr(_plain(self)).encode()).hexdigest()
        except _Unrepeatable:
            return None


def _plain(value: Any) -> Any:
    """Return a value in a form whose repr says all about it."""
    if isinstance(value, str | int | float | Path | FrameGrid | None):
        return value
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, Mapping):
        return _plain(list(value.items()))
    if isinstance(value, partial):
        return _plain([value.func, value.args, value.keywords])
    if isinstance(value, Recipe):
        return _plain(vars(value))
    if isinstance(value, Traced) and value.recipe is not None:
        return _plain(value.recipe)
    # functools.wraps copies __module__, so only the function's own globals tell whose it is.
    if isinstance(value, FunctionType) and value.__globals__["__name__"].startswith("dataviz."):
        return value.__module__, value.__qualname__
    raise _Unrepeatable


class Traced:
    """Data that knows its recipe, if it came from files. A copy has none, since it will differ."""

    recipe: Recipe | None = None

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), recipe=None)
        return twin

    def _then(
        self, method: Callable[..., Any], part: int | None = None, **arguments: Any
    ) -> Recipe | None:
        """Return the recipe of what one of its methods makes."""
        return self.recipe and Recipe(method, arguments, self.recipe, part=part)


def in_memory[D: Traced](data: D) -> D:
    """Stand in a recipe for the reader of data that the user made."""
    return data


def with_recipe[D: Traced](data: D) -> D:
    """Return data such that what is made of it has a recipe, though it came from no file."""
    if data.recipe is not None:
        return data
    twin = copy.copy(data)
    twin.recipe = Recipe(in_memory, {"data": data})
    return twin
