from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from makers import write

import dataviz as dv
from dataviz.core.wording import natural
from dataviz.io.files import File
from dataviz.io.table import split_table

CELLS = st.dictionaries(
    st.tuples(st.integers(0, 12), st.integers(0, 9)), st.integers(-2, 5), min_size=6
)
CLEAN = [("007", "10", 0.0), ("007", "9x", -1.5), ("7", "10", 4.0)]


def triples(ratings):
    return sorted(ratings.to_frame()[["user", "item", "rating"]].itertuples(index=False, name=None))


@given(
    CELLS,
    st.integers(1, 14),
    st.integers(1, 11),
    st.integers(1, 3),
    st.sampled_from(["train", "valid"]),
)
def test_blocks_tile_the_split_and_hold_out_the_rest(cells, height, width, world, split):
    users, items = np.array(list(cells)).T
    ratings = dv.Ratings(users, items, list(cells.values()), (13, 10)).split(0.3, seed=1)
    frame, train, seen = ratings.to_frame(), np.zeros((13, 10)), []
    known = frame[frame.split == "train"]
    train[known.user, known.item] = known.rating
    low, high = known.rating.min(), known.rating.max()
    shards = [
        dv.BlockBatches(ratings, (height, width), split).epoch(2).shard(r, world)
        for r in range(world)
    ]
    assert len({len(shard) for shard in shards}) == 1
    for shard in shards:
        for index, batch in enumerate(shard):
            rows, columns = shard.members(index)
            np.testing.assert_array_equal(batch["rows"], train[rows])
            np.testing.assert_array_equal(batch["columns"], train[:, columns].T)
            found = [(rows[r], columns[c]) for r, c in np.argwhere(batch["mask"])]
            expected = [
                (cells[cell] - (low + high) / 2) / ((high - low) / 2 or 1) for cell in found
            ]
            np.testing.assert_allclose(batch["targets"][batch["mask"]], expected, atol=1e-6)
            assert not batch["targets"][~batch["mask"]].any()
            assert found == list(zip(batch.source.user, batch.source.item, strict=True))
            seen += found
        counts = [batch["mask"].sum() for batch in shard]
        assert shard.target_counts().tolist() == counts and shard.coverage().empty == counts.count(
            0
        )
        assert shard.coverage().slots == sum(batch["mask"].size for batch in shard)
    wanted = frame[frame.split == split]
    assert sorted(seen) == sorted(zip(wanted.user, wanted.item, strict=True))
    assert dv.summarize(ratings)["ratings"].mean == pytest.approx(known.rating.mean())


def test_a_huge_matrix_is_never_made_dense():
    ratings = dv.Ratings([0, 5, 999_999], [3, 999_999, 1], [1, 3, 5], (10**6, 10**6)).split(0.34)
    batches = dv.BlockBatches(ratings, (2, 2), "valid", rating_range=(1, 5))
    assert batches[-1]["rows"].shape == (2, 10**6) and batches.coverage().delivered == 1
    whole = batches.whole()
    assert (whole["rows"].nnz, whole["mask"].nnz) == (2, 1)
    assert whole["targets"].data.tolist() == [(whole.source.rating[0] - 3) / 2]


@pytest.mark.parametrize("padding", [0, 300])
@pytest.mark.parametrize(
    ("head", "form"),
    [
        ("", "{0}\t{1}\t{2}\t99\n"),
        ("", "{0}::{1}::{2}::99\r\n"),
        ("", "  {0}   {1} {2}\n\n"),
        ("userId,movieId,rating\n", "{0},{1},{2}\n"),
        ("My ratings;;\n\nRating;Item ID;User ID\n", "{3};{1};{0}\n"),
        ("user, item, stars\n", '"{0}" , {1},"{3}"\n'.replace('" ,', '",')),
    ],
)
def test_tables_as_users_have_them(tmp_path, head, form, padding):
    rows = sorted(CLEAN + [(f"{i:04}", "10", 1.0) for i in range(padding)])
    text = head + "".join(form.format(*row, str(row[2]).replace(".", ",")) for row in rows)
    assert triples(dv.read_ratings(write(tmp_path / "r.csv", text))) == rows


def test_a_repeated_pair_keeps_its_last_value(tmp_path):
    with pytest.warns(dv.DataWarning, match="1 repeated pair, such as user a, item x"):
        ratings = dv.read_ratings(write(tmp_path / "r.csv", "a,x,1\nb,x,2\na,x,5"))
    assert triples(ratings) == [("a", "x", 5), ("b", "x", 2)]


@pytest.mark.parametrize("row", ["9,9,good", "9,9", "9,9,3,5", ",9,3"])
def test_a_bad_row_deep_in_a_table_is_named(tmp_path, row):
    with pytest.raises(dv.DataError, match="line 401"):
        dv.read_ratings(write(tmp_path / "r.csv", "".join(f"{i},1,3\n" for i in range(400)) + row))


def test_matrix_market_is_one_based(tmp_path):
    text = "%%MatrixMarket matrix coordinate real general\n3 2 2\n1 1 0\n3 2 4"
    ratings = dv.read_ratings(write(tmp_path / "r.mtx", text))
    assert (ratings.shape, triples(ratings)) == ((3, 2), [(1, 1, 0), (3, 2, 4)])


def test_the_folder_round_trips_and_is_never_overwritten(tmp_path):
    ratings = dv.Ratings(*zip(*CLEAN, strict=True)).split(0.33, 0.33)
    dv.write_ratings(tmp_path / "out", ratings)
    assert dv.read_ratings(tmp_path / "out").to_frame().equals(ratings.to_frame())
    assert scipy.sparse.load_npz(tmp_path / "out/rating.npz").sum() == 2.5
    with pytest.raises(dv.DataError, match="not empty"):
        dv.write_ratings(tmp_path / "out", ratings)


def test_masks_make_an_unstored_zero_a_rating_and_must_not_overlap(tmp_path):
    def save(name, rows):
        scipy.sparse.save_npz(tmp_path / name, scipy.sparse.csr_matrix(rows))

    save("rating.npz", [[0, 2], [3, 0]])
    save("train_mask.npz", [[1, 1], [0, 0]])
    save("val_mask.npz", [[0, 0], [1, 0]])
    assert dv.read_ratings(tmp_path).splits == {"train": 2, "valid": 1}
    save("val_mask.npz", [[0, 1], [1, 0]])
    with pytest.raises(dv.DataError, match=r"share 1 rating.*\(0, 1\)"):
        dv.read_ratings(tmp_path)


@pytest.mark.parametrize("name", ["ratings.csv", "binary_matrix.tr.txt", "tiny-train.mtx"])
def test_real_ratings(real, answers, name):
    ratings, answer = dv.read_ratings(real / "ratings" / name), answers[f"ratings/{name}"]
    assert list(ratings.shape) == (answer.get("shape") or [answer["users"], answer["items"]])
    for figure in ("count", "min", "max", "mean", "std"):
        assert getattr(dv.summarize(ratings)["ratings"], figure) == pytest.approx(answer[figure])


def test_exact_column_names_win_and_no_row_is_lost(tmp_path):
    text = "row,user_age,user_id,movie_year,movie_id,avg_rating,rating\n#1,30,a,1999,x,2.5,4"
    assert triples(dv.read_ratings(write(tmp_path / "r.csv", text))) == [("a", "x", 4)]
    with pytest.raises(dv.DataError, match="line 2"):
        dv.read_ratings(write(tmp_path / "r.txt", "bob Up 3\nann Rocky 2 4"))


PIECES = ["7", "007", "é", " ", "\t", "\xa0", '"', '"a,\nb"', "x" * 9, "y" * 60, *",,;\n\n"]


@given(st.lists(st.sampled_from(PIECES), max_size=20), st.sampled_from(",;\t "))
def test_a_table_is_split_alike_as_bytes_and_as_texts(pieces, separator):
    def split(long):
        try:
            table = split_table(File(Path("a")), separator, "".join(pieces), long)
        except dv.DataError:
            return None
        rows = [table.row(row) for row in range(len(table))]
        columns = [list(table.column(place)) for place in range(3)]
        return rows, columns, table.lines.tolist(), table.widths.tolist()

    assert split(long=True) == split(long=False)


IDS = st.text("0129", min_size=1, max_size=3) | st.sampled_from(["a2", "a10", "9" * 25])


@pytest.mark.filterwarnings("ignore:.*repeated pair")
@given(st.lists(st.tuples(IDS, IDS, st.integers(0, 5)), min_size=1))
def test_ids_are_in_natural_order_and_a_pair_keeps_its_last_value(rows):
    ratings = dv.Ratings(*zip(*rows, strict=True))
    assert ratings.user_ids.tolist() == sorted({row[0] for row in rows}, key=natural)
    assert triples(ratings) == sorted({row[:2]: row for row in rows}.values())
