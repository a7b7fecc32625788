"""Numeric sequences in text: a CSV file each, or all in one .ts file."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from dataviz.core.errors import DataError, assumed
from dataviz.core.examples import Examples, class_order
from dataviz.core.wording import counted, listing, natural, shorten
from dataviz.io.files import File, only_one, reading
from dataviz.io.schema import Schema
from dataviz.io.table import is_number

SCHEMA = Schema("a row of numbers for each step", lambda row: all(map(is_number, row)))
_TAG = re.compile(r"(?m)^[ \t]*@(\S+)(.*)")


def is_sequence(file: File) -> bool:
    """Whether most of a file's rows are numbers alone, or it has no rows."""
    return not file.columns and (not file.text.strip() or SCHEMA.test(file))


def _by_number(files: list[File]) -> dict[str, dict[int, File]]:
    """Group numbered files by the rest of their name, such as features/# or labels_#."""
    found: dict[str, dict[int, File]] = {}
    for file in files:
        numbered = re.fullmatch(r"(.*?)([0-9]{1,9})", file.path.stem)
        if numbered is None:
            return {"": {0: only_one(files)}}
        group = found.setdefault(str(file.path.with_name(numbered[1] + "#")), {})
        if (twin := group.setdefault(int(numbered[2]), file)) is not file:
            raise DataError(f"{twin.path} and {file.path} have the same number. Rename one.")
    return {name: dict(sorted(group.items())) for name, group in found.items()}


def read(files: list[File]) -> dict[str, Examples]:
    """Numbered files of numbers, a row a step.

    Other series with the same numbers are labels, if they are whole numbers in one column or else
    have `label` or `target` in their name.

    A first line of text is skipped.
    """
    groups = _by_number(files)
    series = {name: _matrices([*group.values()]) for name, group in groups.items()}
    whole = {name: all((x == np.rint(x)).all() for x in own) for name, own in series.items()}
    inputs = [name for name, own in series.items() if own[0].shape[1] > 1 or not whole[name]]
    short = {name: "/".join(Path(name).parts[-2:]) for name in series}
    if len(series) == 1:
        inputs = list(series)
    elif len(inputs) != 1:
        inputs = [n for n in inputs or series if not re.search("(?i)label|target", short[n])]
    if len(inputs) != 1:
        raise DataError(
            f"Any of {listing(groups)} could hold the inputs. Put 'label' in the names of the "
            "others, or read them from separate folders."
        )
    own = groups[inputs[0]]
    columns: dict[str, Any] = {"inputs": series.pop(inputs[0])}
    notes = []
    for name in sorted(series, key=lambda name: (len(name), natural(name))):
        if lone := sorted(groups[name].keys() ^ own.keys()):
            names = listing((own | groups[name])[number].path for number in lone)
            raise DataError(f"{names}: no partner with that number in {inputs[0]} or {name}.")
        labels = [x.astype(np.int64) if whole[name] else x for x in series[name]]
        labels = [x[:, 0] if x.shape[1] == 1 else x for x in labels]
        field = Path(name).name.rstrip("_#") if "targets" in columns else "targets"
        columns[field] = np.concatenate(labels) if all(len(x) == 1 for x in labels) else labels
        notes.append(assumed(f"{field}: {short[name]}"))
    examples = Examples(columns).located([str(f.path) for f in own.values()], [0] * len(own))
    examples.notes += notes
    return {"train": examples}


def _matrix(file: File) -> np.ndarray:
    """Read a file's rows. NumPy takes plain numbers, and the schema all else, with the same result."""
    if file.text.strip() and not file.columns:
        separator = next((mark for mark in "\t," if mark in file.text), None)
        with suppress(ValueError):
            values = np.loadtxt(file.text.split("\n"), comments=None, delimiter=separator, ndmin=2)
            if np.isfinite(values).all():
                return values
    table = SCHEMA.read(file)
    width = table.widths[0] if len(table) else 0
    table.require(table.widths == width, f"the first row has {counted(width, 'value')}.")
    return np.array([table.numbers(i, "each value") for i in range(width)]).T


def _matrices(files: list[File]) -> list[np.ndarray]:
    """Read a series of files, which must have as many columns as the first that has rows."""
    matrices = list(map(_matrix, files))
    width = next((matrix.shape[1] for matrix in matrices if len(matrix)), 0)
    if not width:
        raise DataError(f"{files[0]} has no rows of data.")
    for file, matrix in zip(files, matrices, strict=True):
        if len(matrix) and matrix.shape[1] != width:
            raise DataError(f"{file} has rows of {matrix.shape[1]}, where others have {width}.")
    return [matrix.reshape(-1, width) for matrix in matrices]


def read_ts(files: list[File]) -> dict[str, Examples]:
    """A case a line, with unequal lengths and `?` for missing values. No time stamps."""
    file = only_one(files)
    tags = {tag.lower(): values.split() for tag, values in _TAG.findall(file.text)}
    flags = {tag for tag, values in tags.items() if "".join(values[:1]).lower() == "true"}
    if "timestamps" in flags or "data" not in tags:
        raise DataError(f"{file} must have its cases after @data, and no time stamps in them.")
    cases, labels = dict[int, np.ndarray](), []
    for number, line in enumerate(map(str.strip, file.text.split("\n")), 1):
        if not line or line.startswith(("#", "%", "@")):
            continue
        parts = line.split(":")
        if flags & {"classlabel", "targetlabel"}:
            labels.append(parts.pop().strip())
        try:
            series = [np.array(part.replace("?", "nan").split(","), float) for part in parts]
            case = np.column_stack(series)
            cases[number] = case.reshape(len(case), next(iter(cases.values()), case).shape[1])
        except ValueError as error:
            raise DataError(
                f"{file}, line {number} ({shorten(line)!r}): expected as many dimensions as in "
                "the first case, and the same count of numbers in each."
            ) from error
    if not cases:
        raise DataError(f"{file} has no cases after @data.")
    classes = tags.get("classlabel", [])[1:]
    if all(map(is_number, classes)):
        classes = list(class_order(classes))
    with reading(file.path, "time series"):
        targets = np.array(labels, float) if "targetlabel" in flags else labels
        columns = {"inputs": list(cases.values())} | ({"targets": targets} if labels else {})
        return {"train": Examples(columns, classes=classes).located(str(file), list(cases))}
