"""The ``dataviz`` command."""

import argparse
import io
import itertools
import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path
from urllib.parse import quote

from dataviz import commands
from dataviz.core.errors import DataError
from dataviz.io.files import existing

_ROOT_SETTINGS = [  # the first that is set counts
    ("FileContentsManager", "root_dir"),
    ("ContentsManager", "root_dir"),
    ("ServerApp", "root_dir"),
    ("ServerApp", "notebook_dir"),
    ("NotebookApp", "notebook_dir"),
]


def main(arguments: list[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a code page lacks σ and many names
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
        epilog="Other options, such as --no-browser or --port 8890, go to JupyterLab. "
        f"Further commands, each with its own --help: {', '.join(commands.COMMANDS)}.",
        allow_abbrev=False,
    )
    parser.add_argument("path", nargs="?", help="a folder or file; by default the demo")
    parser.add_argument(
        "--version", action="version", version=f"dataviz {version('dataviz-notebooks')}"
    )
    options, rest = parser.parse_known_args(_with_values_joined(arguments))
    if strays := [word for word in rest if not word.startswith("-")]:
        raise DataError(f"Name one folder or file, not also {strays[0]}.")
    return _launch(options.path, rest)


def _with_values_joined(arguments: list[str]) -> list[str]:
    """Write ``--port 8890`` as ``--port=8890``, so that the value is not taken for the path."""
    joined: list[str] = []
    for word in arguments:
        if joined and not word.startswith("-") and _takes_value(joined[-1]):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined


def _takes_value(word: str) -> bool:
    if not word.startswith("-") or "=" in word or word in ("--", "-h", "--help", "--version"):
        return False
    from jupyter_server.serverapp import flags
    from jupyterlab.labapp import LabApp

    return word.lstrip("-") not in {*flags, *LabApp.flags}


def _served_folder(options: list[str]) -> Path:
    """Return the folder that JupyterLab will serve, by its options and its configuration files."""
    from jupyter_core.application import JupyterApp

    given = dict(option.lstrip("-").split("=", 1) for option in options if "=" in option)
    app = JupyterApp(config_file=given.get("config", ""))
    for name in ("jupyter_server_config", "jupyter_lab_config"):
        app.config_file_name = name
        app.load_config_file()
    folders = [given.get("notebook-dir"), *(given.get(".".join(key)) for key in _ROOT_SETTINGS)]
    folders += [app.config[section].get(name) for section, name in _ROOT_SETTINGS]
    return existing(next(filter(None, folders), ".")).resolve()


def _launch(path: str | None, rest: list[str]) -> int:
    root, folder = _served_folder(rest), Path()
    if not Path.cwd().is_relative_to(root):  # JupyterLab opens nothing outside its folder
        folder = root
        path = path and str(existing(path))
    address = notebook_for(path, folder).absolute().relative_to(root).as_posix()
    # Unlike a file given by name, this is also where the address that JupyterLab prints leads.
    start = f"--LabApp.default_url=/lab/tree/{quote(address)}"
    command = [sys.executable, "-m", "jupyterlab", start, *rest]
    if os.name == "posix":
        os.execv(sys.executable, command)  # so that Ctrl-C and kill reach JupyterLab itself
    return subprocess.call(command)


def notebook_for(path: str | None, folder: Path) -> Path:
    """Return a notebook in a folder that opens the path. None is ever overwritten."""
    import nbformat
    from nbformat import v4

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
        target = folder / f"explore-{stem}{f'-{number}' if number > 1 else ''}.ipynb"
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
