"""The ``dataviz`` command."""

import argparse
import itertools
import os
import subprocess
import sys
from pathlib import Path

from dataviz import commands
from dataviz.core.errors import DataError


def main(arguments: list[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        if arguments and arguments[0] in commands.COMMANDS:
            return commands.run(arguments[0], arguments[1:])
        return _open(arguments)
    except DataError as error:
        print(f"dataviz: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


def _open(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="dataviz",
        description="Open data, or the demo, in JupyterLab.",
        epilog="Other options, such as --no-browser or --port=8890, go to JupyterLab. "
        f"Further commands, each with its own --help: {', '.join(commands.COMMANDS)}.",
        allow_abbrev=False,
    )
    parser.add_argument("path", nargs="?", help="a folder or file; by default the demo")
    options, rest = parser.parse_known_args(arguments)
    return _launch(options.path, rest)


def _launch(path: str | None, rest: list[str]) -> int:
    command = [sys.executable, "-m", "jupyterlab", str(notebook_for(path)), *rest]
    if os.name == "posix":
        os.execv(sys.executable, command)  # so that Ctrl-C and kill reach JupyterLab itself
    return subprocess.call(command)


def notebook_for(path: str | None) -> Path:
    """Return a notebook in the working folder that opens the path. None is ever overwritten."""
    import nbformat
    from nbformat import v4

    from dataviz.io.files import existing

    stem = "demo" if path is None else existing(path).stem
    source = f"import dataviz as dv\n\napp = dv.explore({'' if path is None else repr(path)})\napp"
    notebook = v4.new_notebook(
        cells=[
            v4.new_markdown_cell("Choose **Run ▸ Run All Cells**, or press Shift+Enter in each."),
            v4.new_code_cell(source),
            v4.new_code_cell(
                "print(app.code())  # run again after a change: it rebuilds what you see"
            ),
        ],
        metadata={
            "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}
        },
    )
    for number in itertools.count(1):
        target = Path(f"explore-{stem}{f'-{number}' if number > 1 else ''}.ipynb")
        try:
            with target.open("x", encoding="utf-8") as file:
                nbformat.write(notebook, file)
            break
        except FileExistsError:
            if source.split("\n")[2] in _sources(target):
                break  # the user's notebook for this very path, with whatever they added
        except OSError as error:
            raise DataError(
                f"{target} cannot be written here: {error.strerror}. Change folder."
            ) from error
    return target


def _sources(notebook: Path) -> list[str]:
    import nbformat

    try:
        return [
            line for cell in nbformat.read(notebook, 4).cells for line in cell.source.split("\n")
        ]
    except Exception:  # whatever it is, it is not ours to touch
        return []
