"""The checks of ratings."""

from collections.abc import Iterator

import numpy as np

from dataviz.analysis.checks import values
from dataviz.analysis.findings import Findings
from dataviz.core.errors import Finding
from dataviz.core.examples import Examples
from dataviz.core.ratings import Ratings, places_among
from dataviz.core.wording import counted, listing, percent
from dataviz.stats.field import FieldSummary
from dataviz.stats.summary import summarize


def check(ratings: Ratings, against: Ratings | None) -> Findings:
    """Run all checks. Held-out ratings are the other splits of this matrix, or `against`."""
    found = [note for note in ratings.notes if note.is_problem]
    train, field = ratings.among(), summarize(ratings)["ratings"]
    found += values.basics("ratings", field)
    levels, counts = np.unique(ratings.values[train], return_counts=True)
    if len(levels) > 20:
        found += values.heavy_tails("ratings", field)
    elif len(levels) > 1:
        swamping = values.balance(counts, [f"{level:g}" for level in levels], "rating")
        found += [finding for finding in swamping if finding.value > 0.5]  # rare ratings are normal
    held = ratings.among("valid") | ratings.among("test")
    rows, columns, scores = ratings.rows[held], ratings.columns[held], ratings.values[held]
    ids = ratings.user_ids[rows], ratings.item_ids[columns]
    if against is not None:
        ids, scores = (
            (against.user_ids[against.rows], against.item_ids[against.columns]),
            against.values,
        )
        rows, columns = (
            places_among(ratings.user_ids, against.user_ids)[against.rows],
            places_among(ratings.item_ids, against.item_ids)[against.columns],
        )
        found += _duplicates(ratings, rows, columns, ids)
    for noun, counts, places, names, own in zip(
        ("user", "item"),
        ratings.training_counts(),
        (rows, columns),
        ids,
        (ratings.user_ids, ratings.item_ids),
        strict=True,
    ):
        cold = np.r_[counts, 0][places] == 0
        if lacking := list(dict.fromkeys([*names[cold].tolist(), *own[counts == 0].tolist()])):
            share = float(cold.sum() / max(len(cold), 1))
            message = (
                f"{counted(len(lacking), noun)} with no training rating ({listing(lacking, 3)}), "
                f"which {percent(share)} of the held-out ratings concern. A model can only guess "
                "those. Score them apart, or require a few ratings of each."
            )
            found.append(
                Finding(
                    "no_training_rating",
                    "warning" if share > 0.05 else "info",
                    "",
                    message,
                    len(lacking),
                )
            )
    if len(scores) and field.count:
        found += values.shift(
            "ratings", field, _summary(scores), np.sqrt(1 / field.count + 1 / len(scores))
        )
    return Findings.ranked(found)


def _summary(scores: np.ndarray) -> FieldSummary:
    return summarize(Examples({"ratings": scores}))["ratings"]


def _duplicates(
    ratings: Ratings, rows: np.ndarray, columns: np.ndarray, ids: tuple[np.ndarray, np.ndarray]
) -> Iterator[Finding]:
    known, width = ratings.cells[ratings.among("train")], ratings.shape[1]
    if (
        both := np.flatnonzero(
            np.isin(rows * width + columns, known) & (rows >= 0) & (columns >= 0)
        )
    ).size:
        message = (
            f"{counted(len(both), 'rating')} of the other split are training data too, such as "
            f"user {ids[0][both[0]]}, item {ids[1][both[0]]}. Held-out scores will be too good. "
            "Remove them from one."
        )
        yield Finding("duplicate", "error", "", message, len(both))
