"""Numeric sequences in text: a CSV file each, or all in one .ts file."""

import re
from pathlib import Path

import numpy as np

from dataviz.core.errors import DataError, assumed
from dataviz.core.examples import Examples
from dataviz.core.wording import counted, listing, natural, shorten
from dataviz.io.files import read_text
from dataviz.io.table import Row, is_number, read_table

SUFFIXES = (".csv", ".txt", ".tsv")


def is_numbers(row: Row) -> bool:
    """Whether each cell is a number."""
    return all(map(is_number, row))


def _matrix(path: Path) -> np.ndarray:
    table = read_table(
        path,
        is_numbers,
        "a row of numbers for each step",
        is_header=lambda row: not any(map(is_number, row)),
    )
    width = len(table.rows[0]) if table.rows else 0
    table.require([len(row) == width for row in table.rows], f"the first row has {width} values.")
    return np.array([table.numbers(i, "each value") for i in range(width)]).T.reshape(
        len(table.rows), width
    )


def series(paths: list[Path]) -> dict[str, dict[int, Path]]:
    """Group numbered files by the rest of their name, such as features/#.csv or labels_#.txt."""
    found: dict[str, dict[int, Path]] = {}
    for path in paths:
        if path.suffix.lower() in SUFFIXES and (
            match := re.fullmatch(r"(.*?)([0-9]{1,9})", path.stem)
        ):
            name = str(path.with_name(match[1] + "#"))
            if (twin := found.setdefault(name, {}).setdefault(int(match[2]), path)) != path:
                raise DataError(f"{twin} and {path} have the same number. Rename one.")
    return found


def _is_labels(name: str) -> bool:
    return re.search("label|target", "/".join(Path(name).parts[-2:]), re.IGNORECASE) is not None


def read_files(paths: list[Path]) -> Examples:
    """Read a series of inputs, and each series of labels that has the same numbers."""
    groups = series(paths) or {"": {0: paths[0]}}
    inputs = [name for name in groups if not _is_labels(name) or len(groups) == 1]
    if len(inputs) != 1:
        raise DataError(
            f"Expected one series of sequences, and others with 'label' in their name, "
            f"but found {listing(groups)}. Read them from separate folders."
        )
    files = dict(sorted(groups.pop(inputs[0]).items()))
    columns = {"inputs": _stack(list(files.values()))}
    notes = []
    for name in sorted(groups, key=lambda name: (len(name), natural(name))):
        if lone := sorted(groups[name].keys() ^ files.keys()):
            names = listing((files | groups[name])[number] for number in lone)
            raise DataError(f"{names}: no partner with that number in {inputs[0]} or {name}.")
        labels = _stack([groups[name][number] for number in files])
        if all((x == np.rint(x)).all() for x in labels):
            labels = [x.astype(np.int64) for x in labels]
        labels = [x[:, 0] if x.shape[1] == 1 else x for x in labels]
        field = Path(name).name.rstrip("_#") if "targets" in columns else "targets"
        columns[field] = np.concatenate(labels) if all(len(x) == 1 for x in labels) else labels  # type: ignore[assignment]
        notes.append(assumed(f"{field}: {'/'.join(Path(name).parts[-2:])}"))
    examples = Examples(columns).located([str(path) for path in files.values()], [0] * len(files))
    examples.notes += notes
    return examples


def _stack(paths: list[Path]) -> list[np.ndarray]:
    matrices: list[np.ndarray] = [_matrix(path) for path in paths]
    width = next((matrix.shape[1] for matrix in matrices if len(matrix)), 1)
    for path, matrix in zip(paths, matrices, strict=True):
        if len(matrix) and matrix.shape[1] != width:
            raise DataError(
                f"{path} has {counted(matrix.shape[1], 'column')} where others have {width}."
            )
    return [matrix.reshape(-1, width) for matrix in matrices]


def read_ts(path: Path) -> dict[str, Examples]:
    """Read the UEA archive's format: a case a line, its dimensions and label parted by colons."""
    tags, cases, labels, places = dict[str, list[str]](), list[np.ndarray](), [], []
    for number, line in enumerate(map(str.strip, read_text(path).split("\n")), 1):
        where = f"{path}, line {number} ({shorten(line)!r})"
        if not line or line.startswith(("#", "%")):
            continue
        if "@data" not in tags:
            if not line.startswith("@"):
                raise DataError(f"{where}: expected a tag such as @data before the cases.")
            tag, *values = line.split()
            tags[tag.lower()] = values
            if _is_set(tags, "@timestamps"):
                raise DataError(
                    f"{where}: series with time stamps are not read. Save the values alone."
                )
            continue
        parts = line.split(":")
        if _is_set(tags, "@classlabel") or _is_set(tags, "@targetlabel"):
            labels.append(parts.pop().strip())
        try:
            cases.append(np.array([part.replace("?", "nan").split(",") for part in parts], float).T)
        except ValueError as error:
            raise DataError(f"{where}: each dimension needs the same count of numbers.") from error
        if cases[-1].ndim != 2 or cases[-1].shape[1] != cases[0].shape[1]:
            raise DataError(
                f"{where}: it has {counted(len(parts), 'dimension')}, unlike the first case."
            )
        places.append(number)
    if not cases:
        raise DataError(f"{path} has no cases after @data.")
    try:
        targets = np.array(labels, float) if _is_set(tags, "@targetlabel") else labels
        columns = {"inputs": cases} | ({"targets": targets} if labels else {})
        examples = Examples(columns, classes=tags.get("@classlabel", [])[1:])
    except ValueError as error:
        raise DataError(f"{path}: {error}") from error
    return {"train": examples.located(str(path), places)}


def _is_set(tags: dict[str, list[str]], tag: str) -> bool:
    return [value.lower() for value in tags.get(tag, [])[:1]] == ["true"]
