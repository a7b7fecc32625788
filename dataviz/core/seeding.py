"""Randomness that stays the same from release to release."""

import numpy as np

from dataviz.core.errors import DataError, check_int


def random_state(*key: int) -> np.random.RandomState:
    """Return the generator for a key. NumPy never changes RandomState's stream."""
    entropy = [check_int("seed", part, 0) for part in key]
    return np.random.RandomState(np.random.MT19937(np.random.SeedSequence(entropy)))


def random_split(count: int, seed: int, **shares: float) -> np.ndarray:
    """Return 0 for each item that stays, and 1, 2, ... for those dealt to each share."""
    if not all(0 <= share < 1 for share in shares.values()) or sum(shares.values()) >= 1:
        raise DataError(f"Shares to hold out must be from 0 to below 1 together, not {shares}.")
    sizes = [round(share * count) for share in shares.values()]
    parts = np.repeat(
        np.arange(len(sizes) + 1, dtype=np.int8), [max(count - sum(sizes), 0), *sizes]
    )
    return parts[:count][random_state(seed).permutation(count)]


def linked(columns: list[list[tuple[str, ...]]]) -> np.ndarray:
    """Number the groups of rows that hang together through a value that they share in any column."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    count = len(columns[0])
    pairs = [(row, row) for row in range(count)]
    for column in columns:
        first: dict[str, int] = {}
        for row, values in enumerate(column):
            pairs += [(row, first.setdefault(value, row)) for value in values]
    graph = coo_array((np.ones(len(pairs)), np.transpose(pairs)), (count, count))
    return connected_components(graph, directed=False)[1]
