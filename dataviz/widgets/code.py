"""Writing an app's state as Python. Users' text only ever appears in it as a literal."""

import inspect
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from dataviz import demo
from dataviz.core.context import Context
from dataviz.core.corpus import Corpus
from dataviz.core.examples import Examples
from dataviz.core.grid import FrameGrid
from dataviz.core.ratings import Ratings
from dataviz.core.recipe import Recipe

_WIDTH = 88
_UNNAMED = ("path", "extractor", "train")  # arguments that read best without their name


class Code(str):
    """Text that is Python already. A notebook shows it without quotes."""

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(self)


def variables() -> list[tuple[str, object]]:
    """Return the notebook's own variables."""
    names = list(vars(sys.modules["__main__"]).items())
    return [(name, value) for name, value in names if name.isidentifier() and name[0] != "_"]


def variable(value: object, default: str) -> Code:
    """Return the name under which the notebook holds an object."""
    return Code(next((name for name, held in variables() if held is value), default))


def literal(value: Any) -> str:
    """Return an expression for a setting."""
    if isinstance(value, Code):
        return value
    if isinstance(value, Path):
        if value.is_relative_to(demo.FOLDER):
            return f"dv.demo.path({value.relative_to(demo.FOLDER).as_posix()!r})"
        return repr(
            str(value.relative_to(Path.cwd()) if value.is_relative_to(Path.cwd()) else value)
        )
    if isinstance(value, Context | FrameGrid):
        return f"dv.{value!r}"
    if isinstance(value, Corpus | Examples | Ratings):
        return of_recipe(value.recipe) if value.recipe else variable(value, "train")
    if isinstance(value, dict) or hasattr(value, "columns"):
        simple = isinstance(value, dict) and all(
            isinstance(x, str | int | None) for x in value.values()
        )
        return repr(value) if simple else variable(value, "labels")
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, partial):
        return (
            call("partial", value.func, *value.args, **value.keywords)
            if value.keywords
            else literal(value.func)
        )
    if callable(value):
        module, name = getattr(value, "__module__", ""), getattr(value, "__name__", "")
        if module.startswith("dataviz.features"):
            return f"dv.features.{name}"
        return variable(value, name if name.isidentifier() else "function")
    if isinstance(value, np.ndarray | np.generic):
        return repr(value.tolist())
    return repr(value)


def call(name: str, /, *args: Any, **options: Any) -> Code:
    """Return a call, with an argument a line if it is long."""
    parts = [*map(literal, args), *(f"{key}={literal(value)}" for key, value in options.items())]
    line = f"{name}({', '.join(parts)})"
    if len(line) <= _WIDTH - 12 and "\n" not in line:
        return Code(line)
    return Code(
        f"{name}(\n"
        + "".join(f"    {p.replace(chr(10), chr(10) + '    ')},\n" for p in parts)
        + ")"
    )


def of_recipe(recipe: Recipe) -> Code:
    """Return the Python that makes some data again."""
    name, options = recipe.function.__name__, changed(recipe.function, dict(recipe.arguments))
    first = [options.pop(key) for key in _UNNAMED if key in options]
    if recipe.parent is None:
        return call(f"dv.{name}", *first, **options)
    owner = of_recipe(recipe.parent)
    if name == "__getitem__":
        return Code(f"{owner}[{literal(options['key'])}]")
    part = "" if recipe.part is None else f"[{recipe.part}]"
    return Code(call(f"{owner}.{name}", *first, **options) + part)


def changed(function: Callable[..., Any], options: dict[str, Any]) -> dict[str, Any]:
    """Return the options that differ from a function's defaults."""
    parameters = inspect.signature(function).parameters
    return {
        key: value for key, value in options.items() if repr(value) != repr(parameters[key].default)
    }


def program(lines: list[str]) -> str:
    """Put the imports that the lines need in front of them."""
    body = "\n".join(lines)
    head = "from functools import partial\n\n" if "partial(" in body else ""
    return Code(f"{head}import dataviz as dv\n\n{body}\n")
