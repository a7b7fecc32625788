"""Which rows come, how often, and in what order."""

import math
from collections.abc import Iterator

import numpy as np

from dataviz.analysis.checks.loader.evidence import Evidence, named, outlines
from dataviz.core.errors import Finding
from dataviz.core.wording import counted, percent

_REPLAY = (
    "Likely cause: every worker replays the whole stream. Give each its share, by "
    "torch.utils.data.get_worker_info()."
)


def _repeats(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return which keys have come before, where each first came, and the count of each distinct one."""
    _, firsts, owners, counts = np.unique(
        keys, return_index=True, return_inverse=True, return_counts=True
    )
    return firsts[owners] < np.arange(len(keys)), firsts[owners], counts


def repeated_rows(seen: Evidence) -> Iterator[Finding]:
    """Find rows that come more than once in an epoch."""
    rows = seen.first[~seen.first["plain"]]
    again, firsts, counts = _repeats(rows["key"])
    if not again.any():
        yield from _replayed_and_augmented(seen)
        return
    row = seen.example(rows[again])
    twin = rows[rows["key"] == row["key"]][0]
    head = (
        f"{int(again.sum()):,} of {counted(len(rows), 'row')} repeat earlier ones of their epoch; "
        f"this one is {named(twin)} again."
    )
    in_one_batch = np.mean(rows["batch"][again] == rows["batch"][firsts[again]])
    if in_one_batch > 0.95 and len(counts) <= len(np.unique(rows["batch"])) <= len(rows) / 2:
        cause = "Likely cause: the data set refills one array for each row. Return a copy."
        message = f"{head} All rows of a batch are the same. {cause}"
        yield seen.finding("reused_buffer", "error", row, message, again.sum())
    else:
        severity, cause = _why_repeated(seen, rows)
        yield seen.finding("repeated_rows", severity, row, f"{head} {cause}", again.sum())


def _why_repeated(seen: Evidence, rows: np.ndarray) -> tuple[str, str]:
    """Return the severity and the likely cause of the repeats among some rows."""
    promises, (again, firsts, counts) = seen.promises, _repeats(rows["key"])
    with_replacement = "info", "That is as meant if rows are sampled with replacement."
    if promises.with_replacement:
        return with_replacement
    if (rows["rank"] != rows["rank"][firsts]).any():
        return "warning", (
            "Likely cause: the ranks do not part the data among them, or are evened out with "
            "repeats. Give each a DistributedSampler with its rank, and score each row once."
        )
    new_until = np.flatnonzero(~again).max() + 1
    starts_over = new_until < 0.6 * len(rows) and not again[:new_until].any()
    if starts_over and promises.batches is None and not promises.workers:
        return "info", "That is as meant if one pass of this stream holds several epochs."
    times = int(np.bincount(counts).argmax())
    if times > 1 and np.mean(counts == times) > 0.8:
        severity = "error" if times == promises.workers else "warning"
        return severity, f"Rows come {times} times. {_REPLAY}"
    if again.mean() > 0.2:
        return with_replacement
    if promises.dataset and len(seen.first) > promises.dataset:
        return "warning", (
            f"The data set has only {promises.dataset:,}. Likely cause: a sampler fills up its "
            "last batch or its ranks with repeats. Leave them out of any score."
        )
    return "info", "The data may hold copies, or a sampler fills up with repeats."


def _replayed_and_augmented(seen: Evidence) -> Iterator[Finding]:
    """Find a stream that each worker replays with its own augmentation."""
    rows, workers = seen.first, seen.promises.workers
    again, _, counts = _repeats(outlines(rows))
    is_multiple = seen.promises.dataset is not None and len(rows) == workers * seen.promises.dataset
    come_in_multiples = len(counts) >= 15 and not (counts % max(workers, 1)).any()
    if workers > 1 and again.any() and (is_multiple or come_in_multiples):
        message = f"Each length and target comes a multiple of {workers} times. {_REPLAY}"
        repeats = len(rows) - len(rows) // workers
        yield seen.finding("repeated_rows", "warning", seen.example(rows[again]), message, repeats)


def _is_same_order(one: np.ndarray, other: np.ndarray) -> bool:
    """Whether two epochs have the same rows in turn, beyond what chance would give."""
    count = min(len(one), len(other))
    for keys in (lambda rows: rows["key"], outlines):
        ours, theirs = keys(one[:count]), keys(other[:count])
        counts = np.unique(ours, return_counts=True)[1]
        alike = sum(math.lgamma(n + 1) for n in counts[counts > 1].tolist())
        log_orders = math.lgamma(count + 1) - alike
        if log_orders > 12 and np.array_equal(ours, theirs):
            return True
    return False


def dropped_rows(seen: Evidence, held_out: bool) -> Iterator[Finding]:
    """Find that an epoch has fewer rows than its data set."""
    rows, expected = seen.first, seen.promises.rows
    if not expected or not seen.is_whole(rows) or len(rows) >= expected:
        return
    lost = expected - len(rows)
    message = f"An epoch has {len(rows):,} of the {counted(expected, 'row')} in the data set, and ends here."
    are_same = len(seen.epochs) > 1 and _is_same_order(rows, seen.epochs[1])
    if len(seen.epochs) > 1 and math.comb(expected, min(lost, 5)) > 10**5:
        are_same |= np.array_equal(np.sort(rows["key"]), np.sort(seen.epochs[1]["key"]))
    if 2 * lost >= 0.9 * expected:
        severity, cause = "info", "That is as meant if this is one rank's share."
    elif held_out:
        severity = "warning"
        cause = "Scores leave the rest out. Use drop_last=False for validation."
    elif are_same:
        severity = "warning"
        cause = (
            "The same ones are lost each epoch. Likely cause: drop_last without shuffling, or a "
            "sampler that loses its remainder. Shuffle, or keep the last batch."
        )
    else:
        severity, cause = "info", "That does no harm if other rows are left out each epoch."
    yield seen.finding("dropped_rows", severity, rows[-1], f"{message} {cause}", lost)


def same_order(seen: Evidence) -> Iterator[Finding]:
    """Find that the second epoch repeats the first."""
    if len(seen.epochs) < 2 or not _is_same_order(*seen.epochs[:2]):
        return
    one, other = (int(epoch["epoch"][0]) for epoch in seen.epochs[:2])
    message = f"Epoch {other} has the rows of epoch {one} in the same order. "
    if seen.promises.shuffles:
        message += (
            "Likely cause: set_epoch is not called, or the generator is seeded anew each epoch. "
            "Call sampler.set_epoch(epoch) before each."
        )
    else:
        message += "That suits validation. For training, shuffle with another seed each epoch."
    severity = "warning" if seen.promises.shuffles else "info"
    yield seen.finding("same_order", severity, seen.example(seen.first), message, len(seen.first))


def poor_mixing(seen: Evidence) -> Iterator[Finding]:
    """Find class shares that vary between batches far more than chance allows."""
    from scipy.sparse import coo_matrix
    from scipy.special import chdtrc

    rows = seen.first[seen.first["label"] >= 0]
    batches, batch = np.unique(rows["batch"], return_inverse=True)
    classes, label = np.unique(rows["label"], return_inverse=True)
    if min(len(batches), len(classes)) < 2 or len(rows) < 2 * len(batches):
        return
    cells = coo_matrix((np.ones(len(rows)), (batch, label))).tocsr().tocoo()
    sizes, totals = np.bincount(batch), np.bincount(label)
    statistic = len(rows) * (np.sum(cells.data**2 / sizes[cells.row] / totals[cells.col]) - 1)
    freedom = (len(batches) - 1) * (len(classes) - 1)
    if statistic < min(3, 0.75 * sizes.mean()) * freedom or chdtrc(freedom, statistic) > 1e-7:
        return
    shares, usual = cells.data / sizes[cells.row], totals[cells.col] / len(rows)
    worst = (shares - usual) * np.sqrt(sizes[cells.row])
    is_kept = np.isin(batches[cells.row], [number for _, number in seen.record.kept])
    at = int((worst + 1e3 * is_kept).argmax())
    number, name = batches[cells.row[at]], classes[cells.col[at]]
    message = (
        f"Class shares vary {statistic / freedom:.0f} times as much between batches as chance would "
        f"have it: class {name} is {percent(shares[at])} of this batch "
        f"and {percent(usual[at])} of all rows. "
    )
    spread = rows["length"] - (np.bincount(batch, rows["length"]) / sizes)[batch]
    is_bucketed = spread.var() < 0.25 * rows["length"].var()
    if is_bucketed:
        message += "Batches are of like lengths, which may explain it."
    else:
        message += "Likely cause: sorted data and a small shuffle buffer, or none. Shuffle it all."
    row = rows[(rows["batch"] == number) & (rows["label"] == name)][0]
    severity = "warning" if seen.labels == "clip" and not is_bucketed else "info"
    yield seen.finding("poor_mixing", severity, row, message, statistic / freedom)
