"""Writing recipes and settings as Python. Users' text only ever appears in it as a literal."""

import ast
import sys
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from dataviz import demo
from dataviz.core.context import Context
from dataviz.core.grid import FrameGrid
from dataviz.core.normalizer import Normalizer
from dataviz.core.recipe import Recipe, Traced, defaults, in_memory

_WIDTH = 76
_UNNAMED = ("path", "extractor", "train", "tier_name")  # these read best without their name


class Code(str):
    """Text that is Python already. A notebook shows it without quotes."""

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(self)


def changed(function: Callable[..., object], options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options that differ from a function's defaults."""
    usual = defaults(function)
    return {
        name: value
        for name, value in options.items()
        if name not in usual or type(value) is not type(usual[name]) or value != usual[name]
    }


def dict_of(expressions: Mapping[str, str]) -> Code:
    """Return a dict of expressions by name."""
    pairs = ", ".join(f"{name!r}: {expression}" for name, expression in expressions.items())
    return Code(f"{{{pairs}}}")


def variables() -> dict[str, object]:
    """Return the notebook's own variables."""
    names = dict(vars(sys.modules["__main__"]))
    return {name: value for name, value in names.items() if name.isidentifier() and name[0] != "_"}


class Program:
    """Lines of Python.

    Parameters
    ----------
    inputs : list
        The objects that it may have to read from the notebook's variables.
    places : dict
        Expressions that give some objects which have no variable.
    """

    def __init__(self, inputs: list[object], places: Mapping[str, object]) -> None:
        self._names = {id(value): name for name, value in reversed(variables().items())}
        self._read = {self._names.get(id(each)) for each in inputs}
        self._places = {id(value): place for place, value in places.items()}
        self._lines: list[str] = []

    def add(self, line: str) -> None:
        """Add a line, unless it is there."""
        if line not in self._lines:
            self._lines.append(line)

    def define(self, name: str, expression: str) -> Code:
        """Add an assignment and return its variable. One that the script reads is not overwritten."""
        if name in self._read and expression != name:
            name = f"shown_{name}"
        if expression != name:
            self.add(f"{name} = {expression}")
        return Code(name)

    def text(self) -> Code:
        """Return the lines, after the imports that they need."""
        body = "\n".join(self._lines)
        head = "from functools import partial\n\n" if "partial(" in body else ""
        return Code(f"{head}import dataviz as dv\n\n{body}\n")

    def borrow(self, value: object, name: str) -> Code:
        """Return the notebook's name for an object that cannot be written, or a line to fill in."""
        if not self.knows(value):
            own = getattr(value, "__name__", "")
            name = own if own.isidentifier() else name
            while any(line.startswith(f"{name} = ") for line in self._lines):
                name = f"other_{name}"
            place = self._places.get(id(value), "...")
            self.add(f"{name} = {place}  # Fill in: the {type(value).__name__} that the app has")
            self._names[id(value)] = name
        return Code(self._names[id(value)])

    def knows(self, value: object) -> bool:
        """Whether a variable holds an object."""
        return id(value) in self._names

    def literal(self, value: Any, name: str) -> str:
        """Return an expression for the argument of some name."""
        value = getattr(value, "mapping", None) or value  # class names stand for their dict
        if isinstance(value, Code):
            return value
        if isinstance(value, Path):
            if value.is_relative_to(demo.FOLDER):
                return f"dv.demo.path({value.relative_to(demo.FOLDER).as_posix()!r})"
            here = Path.cwd()
            return repr(str(value.relative_to(here) if value.is_relative_to(here) else value))
        if isinstance(value, Context | FrameGrid):
            return f"dv.{value!r}"
        if isinstance(value, Traced) and value.recipe:
            return self._of_recipe(value.recipe)
        if isinstance(value, Normalizer) and not self.knows(value):
            moments = [(value[f].mean.tolist(), value[f].std.tolist(), f) for f in value.fields]
            parts = [self.call("dv.Normalizer", *each) for each in moments]
            return parts[0] if len(parts) == 1 else f"dv.Normalizer.join([{', '.join(parts)}])"
        if isinstance(value, list):
            return f"[{', '.join(self.literal(item, name) for item in value)}]"
        if isinstance(value, partial):
            return self.call(
                "partial", Code(self.literal(value.func, name)), *value.args, **value.keywords
            )
        if callable(value) and getattr(value, "__module__", "").startswith("dataviz.features"):
            return f"dv.features.{value.__name__}"
        text = repr(value.tolist() if isinstance(value, np.generic) else value)
        try:
            ast.literal_eval(text)
        except ValueError, SyntaxError:
            return f"float({text!r})" if isinstance(value, float) else self.borrow(value, name)
        return text

    def call(self, function: str, /, *args: object, **options: object) -> Code:
        """Return a call, with an argument a line if it is long."""
        parts = [self.literal(value, "features" if callable(value) else "data") for value in args]
        parts += [f"{name}={self.literal(value, name)}" for name, value in options.items()]
        line = f"{function}({', '.join(parts)})"
        if len(line) <= _WIDTH and "\n" not in line:
            return Code(line)
        indented = "".join(f"\n{part}," for part in parts).replace("\n", "\n    ")
        return Code(f"{function}({indented}\n)")

    def _of_recipe(self, recipe: Recipe) -> Code:
        if recipe.function is in_memory:
            return self.borrow(recipe.arguments["data"], "data")
        method, options = recipe.function.__name__, changed(recipe.function, recipe.arguments)
        first = [options.pop(key) for key in _UNNAMED if key in options]
        if recipe.parent is None:
            return self.call(f"dv.{method}", *first, **options)
        owner = self._of_recipe(recipe.parent)
        if method == "__getitem__":
            return Code(f"{owner}[{options['key']!r}]")
        part = "" if recipe.part is None else f"[{recipe.part}]"
        return Code(self.call(f"{owner}.{method}", *first, **options) + part)
