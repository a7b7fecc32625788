"""Ratings: tables, Matrix Market files and the folder of sparse .npz matrices."""

import csv
import io
import re
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import scipy

from dataviz.core.errors import DataError, Finding, assumed, warn
from dataviz.core.ratings import MAX_SIDE, SPLITS, Ratings
from dataviz.core.wording import counted, listing
from dataviz.io.files import (
    PathLike,
    existing,
    is_prose,
    read_text,
    reading,
    reopener,
    require_small,
    walk,
)
from dataviz.io.table import Row, Table, is_number, read_table
from dataviz.io.writing import atomic

SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".data", ".base", ".test", ".mtx")
_MASKS = ("train_mask.npz", "val_mask.npz", "test_mask.npz")
_ROW = "user, item and rating"
_NAMES = (
    "user|customer|reviewer|member|person|uid|row",
    "item|movie|product|book|film|song|artist|anime|business|joke|isbn|asin|iid|col",
    "rating|score|stars|value|overall|weight|rate",
)
_QUICK = 200  # lines that settle a table's form


def read_ratings(
    path: PathLike, *, valid: float = 0.0, test: float = 0.0, seed: int = 0
) -> Ratings:
    """Read a table of user, item and rating, a Matrix Market file, or a folder of .npz matrices.

    Parameters
    ----------
    path : path
        A file or folder in one of the formats of docs/formats.md.
    valid, test : float
        Shares of the training ratings to hold out.
    seed : int
        For `valid` and `test`.

    Returns
    -------
    Ratings
    """
    path = existing(path)
    file = main_file(path) if path.is_dir() else path
    if file is None:
        raise DataError(
            f"{path} holds no rating.npz, and no table named like ratings.csv. Name the file."
        )
    ratings = {".npz": _read_folder, ".mtx": _read_market}.get(file.suffix.lower(), _read_table)(
        file
    )
    if file != path and file.suffix.lower() != ".npz":
        ratings.notes.append(assumed(f"read from {file.name}"))
    warn(ratings.notes)
    ratings.reopen = reopener(read_ratings, file)
    ratings.origin = {"path": path, "valid": 0.0, "test": 0.0, "seed": 0}
    return ratings.split(valid, test, seed) if valid or test else ratings


def main_file(folder: Path, named_only: bool = False) -> Path | None:
    """Return the file that holds a folder's ratings."""
    files = [path for path in walk(folder) if path.parent == folder and not is_prose(path)]
    tables = [path for path in files if path.suffix.lower() in SUFFIXES]
    matrices = [path for path in files if path.name.lower() == "rating.npz"]
    named = [
        path for path in tables if re.search(r"ratings?$", path.stem, re.I) or path.name == "u.data"
    ]
    found = matrices or named or ([] if named_only else tables)
    return found[0] if len(found) == 1 else None


def _columns(header: Row) -> list[int] | None:
    keys = [re.sub(r"[\W_]", "", cell).casefold() for cell in header]
    ends = ("(id|idx|index|no|name)?s?",) * 2 + ("s?",)
    found: list[int] = []
    for names, end in zip(_NAMES, ends, strict=True):
        # An exact name wins over one such as avg_rating, and that must be the only one.
        exact = [
            i
            for name in names.split("|")
            for i, key in enumerate(keys)
            if re.fullmatch(name + end, key)
        ]
        loose = [
            i
            for i, key in enumerate(keys)
            if re.fullmatch(f".+({names}){end}", key) and i not in found
        ]
        found += exact[:1] or loose * (len(loose) == 1)
    return found if len(set(found)) == 3 else None


def is_header(row: Row) -> bool:
    """Whether a row names a user, an item and a rating."""
    return not any(map(is_number, row)) and max(map(len, row)) < 40 and _columns(row) is not None


def fits(row: Row) -> bool:
    """Whether a row could be user, item and rating."""
    return len(row) >= 3 and is_number(row[2]) and not re.match(r"#(\s|$)", row[0])


def _read_table(path: Path) -> Ratings:
    text = read_text(path)
    head = "\n".join(text.split("\n", _QUICK)[:_QUICK])
    if text.count("\n") > _QUICK and '"' not in text:
        form = read_table(path, fits, _ROW, is_header=is_header, text=head)
        if form.rows and (quick := _read_plain(text, form)) is not None:
            return quick
    table = read_table(path, fits, _ROW, is_header=is_header, text=text)
    table.require_rows()
    user, item, rating = _columns(table.header or []) or (0, 1, 2)
    width = len(table.header or min(table.rows, key=len))
    table.require([len(row) > max(user, item, rating) for row in table.rows], f"expected {_ROW}.")
    if table.separator in (",", " "):
        cause = f"it has more than {width} cells. Quote ids with spaces, and decimal commas."
        table.require([len(row) <= width for row in table.rows], cause)
    users, items = table.column(user), table.column(item)
    table.require([bool(u and i) for u, i in zip(users, items, strict=True)], "an id is missing.")
    return Ratings(
        np.array(users, object), np.array(items, object), table.numbers(rating, "the rating")
    )


def _read_plain(text: str, form: Table) -> Ratings | None:
    """Read a long, tidy table with pandas. Anything odd goes to the loader that can name its line."""
    import pandas as pd

    user, item, rating = _columns(form.header or []) or (0, 1, 2)
    separator = {" ": r"\s+", "::": "\x1f"}.get(form.separator, form.separator)
    try:
        frame = pd.read_csv(
            io.BytesIO(
                text.replace("::", "\x1f").encode() if form.separator == "::" else text.encode()
            ),
            sep=separator,
            header=None,
            skiprows=form.lines[0] - 1,
            dtype={user: object, item: object, rating: float},
            quoting=csv.QUOTE_NONE,
            na_filter=False,
            skipinitialspace=True,
        )
        ids = [frame[column].unique() for column in (user, item)]
        tidy = all(
            name and name == name.strip() and name[0] != "#" for names in ids for name in names
        )
        even = {len(row) for row in form.rows} == {frame.shape[1], len(form.header or form.rows[0])}
        return Ratings(frame[user], frame[item], frame[rating]) if tidy and even else None
    except (ValueError, KeyError):
        return None


def _read_market(path: Path) -> Ratings:
    with reading(path, "a Matrix Market file"):
        rows, columns, entries, layout, *_ = scipy.io.mminfo(path)
        if layout != "coordinate" or max(rows, columns) > MAX_SIDE or entries > path.stat().st_size:
            raise DataError(
                f"{path} claims {entries:,} entries in a {layout} matrix of {rows:,} × "
                f"{columns:,}. It must be sparse, complete and at most {MAX_SIDE:,} on a side."
            )
        matrix = scipy.io.mmread(io.BytesIO(read_text(path).encode() + b"\n"))
        ratings = Ratings(matrix.row, matrix.col, matrix.data, matrix.shape)
    ratings.user_ids, ratings.item_ids = ratings.user_ids + 1, ratings.item_ids + 1
    return ratings


def _sparse(path: Path) -> Any:
    with reading(path, "a SciPy sparse matrix"):
        with zipfile.ZipFile(path) as archive:
            require_small(path, sum(member.file_size for member in archive.infolist()))
        matrix = scipy.sparse.load_npz(path)
        if max(matrix.shape) > MAX_SIDE:
            raise DataError(
                f"{path} has shape {matrix.shape}, over the limit of {MAX_SIDE:,} a side."
            )
        if hasattr(matrix, "check_format"):
            matrix.check_format()  # SciPy's compiled code trusts the indices
        return matrix.tocoo()


def _cells(matrix: Any, keep: Any = slice(None)) -> np.ndarray:
    return matrix.row[keep].astype(np.int64) * matrix.shape[1] + matrix.col[keep]


def _read_folder(path: Path) -> Ratings:
    path = path.with_name("rating.npz") if path.name in _MASKS else path
    matrix, masks = _sparse(path), dict[int, np.ndarray]()
    for part, file in enumerate(map(path.with_name, _MASKS)):
        if file.exists():
            if (mask := _sparse(file)).shape != matrix.shape:
                raise DataError(
                    f"{file} has shape {mask.shape}, but {path.name} has {matrix.shape}."
                )
            masks[part] = np.unique(_cells(mask, mask.data != 0))
            for other in range(part):
                if len(
                    both := np.intersect1d(masks[part], masks.get(other, []), assume_unique=True)
                ):
                    raise DataError(
                        f"{file} and {_MASKS[other]} share {counted(len(both), 'rating')}, such "
                        f"as row and column {divmod(int(both[0]), matrix.shape[1])}. Each belongs "
                        "in one split."
                    )
    if masks and 0 not in masks:
        raise DataError(
            f"{path.parent} has {listing(_MASKS[k] for k in masks)} but no {_MASKS[0]}."
        )
    zeros = np.setdiff1d(
        np.concatenate([*masks.values(), np.arange(0)]), _cells(matrix)
    )  # not stored
    rows, columns = np.divmod(np.r_[_cells(matrix), zeros], matrix.shape[1])
    with reading(path, "ratings"):
        ratings = Ratings(rows, columns, np.r_[matrix.data, np.zeros(len(zeros))], matrix.shape)
    if masks:
        ratings.parts[:] = SPLITS.index("unused")
        own = ratings.cells
        for part, chosen in masks.items():
            ratings.parts[np.searchsorted(own, chosen)] = part
        if unused := ratings.splits.get("unused"):
            ratings.notes.append(
                Finding(
                    "unlabelled", "warning", "", f"{counted(unused, 'rating')} in no mask.", unused
                )
            )
    if (file := path.with_name("ids.npz")).exists():
        with reading(file, "ids"), np.load(file, allow_pickle=False) as ids:
            if (len(ids["users"]), len(ids["items"])) != ratings.shape:
                raise DataError(
                    f"{file} does not have an id for each row and column of {path.name}."
                )
            ratings.user_ids, ratings.item_ids = ids["users"], ids["items"]
    return ratings


def write_ratings(folder: PathLike, ratings: Ratings) -> None:
    """Write rating.npz, a mask for each split, and the original ids, into a new folder.

    Parameters
    ----------
    folder : path
        It must not exist, or be empty. It appears complete or not at all.
    ratings : Ratings
    """
    with atomic(folder, folder=True) as draft:
        cells = ratings.rows, ratings.columns
        scipy.sparse.save_npz(
            draft / "rating.npz", scipy.sparse.csr_matrix((ratings.values, cells), ratings.shape)
        )
        for split, name in zip(SPLITS, _MASKS[: 2 + ("test" in ratings.splits)], strict=False):
            mask = ratings.matrix(split)
            mask.data[:] = 1
            scipy.sparse.save_npz(draft / name, mask)
        users, items = (
            x.astype(str) if x.dtype == object else x for x in (ratings.user_ids, ratings.item_ids)
        )
        np.savez(draft / "ids.npz", users=users, items=items)
