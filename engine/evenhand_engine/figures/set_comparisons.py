"""Lists the comparisons of two groups within one set, at a cost that follows the rows and not the groups."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import sparse

from evenhand_engine.data.arrays import Floats, Rows, divide, totals
from evenhand_engine.sample.paired_sets import Sets
from evenhand_schemas.errors import InputError

_MOST_COMPARISONS = 200_000_000
_BATCH = 250_000
# Up to this many groups, every pair is measured. Beyond it, full sets have more pairs than their rows can pay for.
_MOST_GROUPS_IN_FULL = 100
_PAIRS_KEPT = 2_500


@dataclass(frozen=True)
class Comparisons:
    """All the comparisons of some pairs of groups."""

    first: Rows
    second: Rows
    pair: Rows
    """For each comparison, the place of its two groups in `first` and `second`."""

    set: Rows
    difference: Floats


def compare_within_sets(sets: Sets, values: Floats) -> tuple[int, Iterator[Comparisons]]:
    """Give the number of pairs that were left out because they cannot decide, and the others' comparisons."""
    cells, of_row = np.unique(sets.of_row.astype(np.int64) * sets.group_count + sets.groups, return_inverse=True)
    means = totals(of_row, len(cells), values[sets.rows]) / totals(of_row, len(cells))
    set_of, group_of = np.divmod(cells, sets.group_count)
    later = np.searchsorted(set_of, set_of, "right") - np.arange(len(cells)) - 1
    if later.sum() > _MOST_GROUPS_IN_FULL / 2 * len(cells) and sets.count * sets.group_count <= 4 * len(cells):
        table = np.full((sets.group_count, sets.count), np.nan)
        table[group_of, set_of] = means
        pair_count, first, second = _deciding_pairs(table, sets)
        return pair_count - len(first), _of_pairs(table, first, second)
    if later.sum() > _MOST_COMPARISONS:
        raise InputError(
            f"The sets hold {later.sum():,} comparisons of two groups, which is past the limit of "
            f"{_MOST_COMPARISONS:,}. Use fewer groups or fewer rows."
        )
    return 0, _of_all_pairs(set_of, group_of, means, later, sets.group_count)


def _of_all_pairs(set_of: Rows, group_of: Rows, means: Floats, later: Rows, groups: int) -> Iterator[Comparisons]:
    """Compare each cell, which is one group in one set, with the `later` cells that follow it in its set."""
    by_group = np.argsort(group_of, kind="stable")
    # A batch holds whole groups, so that no pair is split between two.
    batch_of = (np.cumsum(np.bincount(group_of, later, groups)) // _BATCH)[group_of[by_group]]
    for start, end in pairwise([0, *np.flatnonzero(np.diff(batch_of)) + 1, len(by_group)]):
        counts = later[by_group[start:end]]
        own = np.repeat(by_group[start:end], counts)
        other = own + 1 + np.arange(len(own)) - np.repeat(np.cumsum(counts) - counts, counts)
        pairs, pair = np.unique(group_of[own] * groups + group_of[other], return_inverse=True)
        yield Comparisons(pairs // groups, pairs % groups, pair, set_of[own], means[own] - means[other])


def _of_pairs(table: Floats, first: Rows, second: Rows) -> Iterator[Comparisons]:
    size = max(1, _BATCH // table.shape[1])
    for part in (slice(start, start + size) for start in range(0, len(first), size)):
        differences = table[first[part]] - table[second[part]]
        pair, set_of = np.nonzero(~np.isnan(differences))
        yield Comparisons(first[part], second[part], pair, set_of, differences[pair, set_of])


def _deciding_pairs(table: Floats, sets: Sets) -> tuple[int, Rows, Rows]:
    """Count the pairs that share a set, and keep those with the largest gap and the highest rough bounds.

    `table` is groups × sets. Products of matrices give every pair's mean and standard error at once.
    """
    weights, present = sets.entries.weight / sets.entries.weight.mean(), 1.0 * ~np.isnan(table)
    centred = np.nan_to_num(table - np.nanmean(table, axis=0))
    sizes = present @ weights
    residuals = (centred - divide(centred @ weights, sizes, 0)[:, None]) * present
    clusters = np.arange(sets.count) if sets.entries.cluster is None else sets.entries.cluster
    by_cluster = sparse.csr_array((weights, (np.arange(sets.count), np.unique(clusters, return_inverse=True)[1])))
    sums, in_cluster = residuals @ by_cluster, 1.0 * (present @ by_cluster > 0)
    variances, largest = divide((sums**2).sum(axis=1), sizes, 0), np.abs(residuals).max(axis=1)

    count, kept, ranks = 0, np.zeros((2, 0), np.intp), np.zeros((3, 0))
    size = max(1, _BATCH // len(table))
    for part in (slice(start, start + size) for start in range(0, len(table), size)):
        shared = (present[part] * weights) @ present.T
        at = np.nonzero(np.triu(shared, part.start + 1))
        first, second, shared = at[0] + part.start, at[1], shared[at]
        gap = np.abs(((centred[part] * weights) @ present.T - (present[part] * weights) @ centred.T)[at]) / shared
        squares = (variances[first] + variances[second]) * shared - 2 * (sums[part] @ sums.T)[at]
        error, units = np.sqrt(squares.clip(min=0)) / shared, (in_cluster[part] @ in_cluster.T)[at]
        margin = 2 * error + divide(2 * (largest[first] + largest[second]), units - 1, np.inf)
        kept = np.hstack([kept, [first, second]])
        ranks = np.hstack([ranks, [gap, gap + margin, gap - 2 * margin]])
        most = min(_PAIRS_KEPT, ranks.shape[1])
        best = np.unique(np.argpartition(-ranks, most - 1, axis=1)[:, :most])
        count, kept, ranks = count + len(first), kept[:, best], ranks[:, best]
    return count, kept[0], kept[1]
