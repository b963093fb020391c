"""How strongly two columns of any type depend on each other, in any shape."""

from dataclasses import dataclass

import numpy as np
import scipy

from pdprof._stats.arrays import Array, cross_table, frequency_ranks, tied_ranks

_LEAST_LEVEL_ROWS = 5
_FALSE_ALARMS = 0.001  # per variable, shared among the inputs that it is compared with


@dataclass(frozen=True)
class Association:
    strength: float  # from 0 to 1; about |r| for a normal pair
    p: float
    correlation: float  # the most that any scoring of the two columns' bins gives

    def is_real(self, comparisons: int) -> bool:
        return self.p < _FALSE_ALARMS / max(comparisons, 1)


def rank_shares(values: Array, counts: Array) -> tuple[Array, Array, Array]:
    """`tied_ranks` on a scale from 0 to 1."""
    distinct, ranks, inverse = tied_ranks(values, counts)
    return distinct, ranks / counts.sum(), inverse


def coarse_codes(values: Array, usable: Array, ordered: bool, counts: Array) -> Array:
    """Few enough bins that a table of two such columns expects about ten rows in a cell."""
    bins = int(np.clip(np.sqrt(counts.sum() / 10), 2, 16))
    if ordered:
        codes = np.full(len(values), bins)
        _, shares, inverse = rank_shares(values[usable], counts[usable])
        codes[usable] = (shares * bins).astype(np.intp)[inverse]
        return codes
    rows = np.bincount(values, counts)
    return np.where(rows >= _LEAST_LEVEL_ROWS, np.minimum(frequency_ranks(rows), 3 * bins), 3 * bins)[values]


def associate(first: Array, second: Array, counts: Array) -> Association:
    """Linfoot's coefficient, sqrt(1 - exp(-2 I)), from the mutual information I of two coded columns."""
    table = cross_table(first, second, (first.max() + 1, second.max() + 1), counts)
    table = table[table.any(axis=1)][:, table.any(axis=0)]
    freedom, n = (table.shape[0] - 1) * (table.shape[1] - 1), table.sum()
    if not freedom:
        return Association(0.0, 1.0, 0.0)
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / n
    residuals = (table - expected) / np.sqrt(expected)
    likelihood_ratio = 2 * scipy.special.rel_entr(table, expected).sum()
    # Each statistic overstates the evidence on some kind of sparse table, so the smaller one decides.
    evidence = max(min(likelihood_ratio, (residuals**2).sum()), 0)
    information = max(likelihood_ratio - freedom, 0) / (2 * n)  # less what chance alone gives
    strength, p = np.sqrt(-np.expm1(-2 * information)), scipy.special.chdtrc(freedom, evidence)
    return Association(float(strength), float(p), float(np.linalg.norm(residuals, 2) / np.sqrt(n)))
