"""Ratings: tables, Matrix Market files and the folder of sparse .npz matrices."""

import io
import zipfile
from pathlib import Path

import numpy as np
import scipy

from dataviz.core.errors import DataError, Finding
from dataviz.core.ratings import SPLITS, Ratings
from dataviz.core.wording import counted, listing
from dataviz.io.files import File, PathLike, only_one, reading, require_small
from dataviz.io.schema import Schema, which_column
from dataviz.io.table import is_number, split_line
from dataviz.io.writing import atomic

TABLES = ".csv .tsv .txt .dat .data .base .test"
_MASKS = ("train_mask.npz", "val_mask.npz", "test_mask.npz")
_USER = "user|customer|reviewer|member|person"
_ITEM = "item|movie|product|book|film|song|artist|anime|business|joke"
_ID = "(id|idx|index|no)?s?"
SCHEMA = Schema(
    "user, item and rating",
    lambda row: len(row) >= 3 and is_number(row[2]),
    {
        "user": (f"({_USER}){_ID}|uid", f"({_USER})name", f".+({_USER}){_ID}", f"row{_ID}"),
        "item": (
            f"({_ITEM}){_ID}|iid",
            f"isbn|asin|({_ITEM})name",
            f".+({_ITEM}){_ID}",
            f"col{_ID}",
        ),
        "rating": ("ratings?", "score|stars|value|overall|weight|rate", ".+(rating|score|stars)s?"),
    },
    (("user",), ("item",), ("rating",)),
    long=True,
)


def is_table(file: File) -> bool:
    """Whether a table names ratings or, with no names, has two ids, a number and maybe a time."""
    separator, headed, share = SCHEMA.survey(file)
    line = file.text.lstrip()[:1000].partition("\n")[0]
    first = split_line(line, "\t" if "\t" in line else separator)
    has_ids = not any(mark in cell for cell in first[:2] for mark in "., ")
    by_place = share >= 0.5 and has_ids and len(first) <= 4 and SCHEMA.fits(first)
    return headed or by_place or bool(file.columns)


def read_table(files: list[File]) -> Ratings:
    """User, item and rating, by header or in that order.

    Ids are text. A repeated pair keeps its last value, with a warning.
    """
    table = SCHEMA.read(only_one(files))
    if not len(table):
        raise DataError(f"{table.file.path} has no rows of data.")
    if not (table.header or table.file.columns) and table.widths[0] > 3:
        is_time = len(table.row(0)[2]) > 6 and table.row(0)[2].isdecimal()
        if table.widths[0] > 4 or is_time or table.counts_rows(0):
            raise which_column(table, "rating")
    at = SCHEMA.columns(table, {"user": 0, "item": 1, "rating": 2})
    table.require(table.widths > max(at.values()), f"expected {SCHEMA.row}.")
    if table.separator in ", ":
        width = len(table.header or ()) or table.widths.min()
        cause = f"it has more than {width} cells. Quote ids with spaces, and decimal commas."
        table.require(table.widths <= width, cause)
    users, items = table.column(at["user"]), table.column(at["item"])
    table.require((users != "") & (items != ""), "an id is missing.")
    values = table.numbers(at["rating"], "the rating")
    is_large = len(table) > 20 and values[-1] > 3 * np.abs(values[:-1]).max()
    if is_large and users[-1] not in users[:-1]:
        cause = "this looks like a spreadsheet's total. Delete the row, or move it up."
        raise table.fail(-1, cause)
    return Ratings(users, items, values)


def read_market(files: list[File]) -> Ratings:
    """Sparse, with ids from 1."""
    path = only_one(files).path
    with reading(path, "a Matrix Market file"):
        _, _, entries, layout, *_ = scipy.io.mminfo(path)
        if layout != "coordinate" or entries > path.stat().st_size:
            raise DataError(f"It must be sparse and hold its {entries:,} entries. Save it again.")
        matrix = scipy.io.mmread(io.BytesIO(File(path).text.encode() + b"\n"), spmatrix=False)
        ratings = Ratings(matrix.row, matrix.col, matrix.data, matrix.shape)
    ratings.user_ids, ratings.item_ids = ratings.user_ids + 1, ratings.item_ids + 1
    return ratings


def _entries(path: Path) -> tuple[np.ndarray, np.ndarray, tuple[int, int]]:
    """Return a sparse matrix's places in the flattened matrix, its values and its shape."""
    with reading(path, "a SciPy sparse matrix"), zipfile.ZipFile(path) as archive:
        require_small(path, sum(member.file_size for member in archive.infolist()))
        matrix = scipy.sparse.load_npz(path)
        if hasattr(matrix, "check_format"):
            matrix.check_format()  # SciPy's compiled code trusts the indices
        matrix = matrix.tocoo()
        return np.ravel_multi_index(matrix.coords, matrix.shape), matrix.data, matrix.shape


def _masks(path: Path, shape: tuple[int, int]) -> dict[str, np.ndarray]:
    """Return the cells of each mask that lies beside a matrix, by the mask's name."""
    masks: dict[str, np.ndarray] = {}
    for file in filter(Path.exists, map(path.with_name, _MASKS)):
        cells, values, own_shape = _entries(file)
        if own_shape != shape:
            raise DataError(f"{file} has shape {own_shape}, but {path.name} has {shape}.")
        for name, others in masks.items():
            if len(both := np.intersect1d(cells[values != 0], others)):
                raise DataError(
                    f"{file} and {name} share {counted(len(both), 'rating')}, such as row and "
                    f"column {divmod(int(both[0]), shape[1])}. Each belongs in one split."
                )
        masks[file.name] = cells[values != 0]
    if masks and _MASKS[0] not in masks:
        raise DataError(f"{path.parent} has {listing(masks)} but no {_MASKS[0]}.")
    return masks


def is_matrix(file: File) -> bool:
    """Whether a file is one of a folder of rating matrices."""
    own = file.path.name in ("rating.npz", "ids.npz", *_MASKS)
    return own and file.path.with_name("rating.npz").exists()


def read_matrices(files: list[File]) -> Ratings:
    """`rating.npz` with `train_mask.npz`, `val_mask.npz` and maybe `test_mask.npz`, which must not overlap.

    A masked cell with no stored value is a rating of 0.
    """
    main = [file for file in files if file.path.name == "rating.npz"] or files
    path = only_one(main).path
    if path.name in _MASKS:
        path = path.with_name("rating.npz")
    stored, values, shape = _entries(path)
    masks = _masks(path, shape)
    zeros = np.setdiff1d(np.concatenate([stored[:0], *masks.values()]), stored)
    rows, columns = np.divmod(np.r_[stored, zeros], shape[1])
    with reading(path, "ratings"):
        ratings = Ratings(rows, columns, np.r_[values, np.zeros(len(zeros))], shape)
    if masks:
        ratings.parts[:] = SPLITS.index("unused")
        for name, cells in masks.items():
            ratings.parts[np.isin(ratings.cells, cells)] = _MASKS.index(name)
        if unused := ratings.splits.get("unused"):
            message = f"{counted(unused, 'rating')} in no mask."
            ratings.notes.append(Finding("unlabelled", "warning", "", message, unused))
    if (file := path.with_name("ids.npz")).exists():
        with reading(file, "ids"), np.load(file, allow_pickle=False) as ids:
            if (len(ids["users"]), len(ids["items"])) != ratings.shape:
                raise DataError(f"It needs an id for each row and each column of {shape}.")
            ratings.user_ids, ratings.item_ids = ids["users"], ids["items"]
    return ratings


def write_ratings(folder: PathLike, ratings: Ratings) -> None:
    """Write rating.npz, a mask for each split, and the original ids, into a new folder.

    Parameters
    ----------
    folder : path
        It must not exist, or be empty. It appears complete or not at all.
    ratings : Ratings

    Examples
    --------
    >>> import tempfile
    >>> import dataviz as dv
    >>> ratings = dv.read_ratings(dv.demo.path("ratings.csv"), valid=0.1)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_ratings(folder, ratings)
    ...     dv.read_ratings(folder).shape == ratings.shape
    True
    """
    with atomic(folder, folder=True) as draft:
        cells = ratings.rows, ratings.columns
        matrix = scipy.sparse.csr_matrix((ratings.values, cells), ratings.shape)
        scipy.sparse.save_npz(draft / "rating.npz", matrix)
        for split, name in zip(SPLITS, _MASKS[: 2 + ("test" in ratings.splits)], strict=False):
            mask = ratings.matrix(split)
            mask.data[:] = 1
            scipy.sparse.save_npz(draft / name, mask)
        ids = ratings.user_ids, ratings.item_ids
        users, items = (x.astype(str) if x.dtype == object else x for x in ids)
        np.savez(draft / "ids.npz", users=users, items=items)
