"""Rank correlations, and tests of a correlation."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations_with_replacement

import numpy as np
import scipy

from pdprof._stats.arrays import Array, tied_ranks
from pdprof._stats.moments import Moments, Numbers
from pdprof._stats.pairwise import pairwise_moments

# The variance of atanh(r) is a / (n - b). Fieller, Hartley and Pearson (1957) give the two for ranks.
_FISHER_VARIANCE = {"pearson": (1.0, 3), "spearman": (1.06, 3), "kendall": (0.437, 4)}


def mid_ranks(column: Numbers, weights: Array) -> Numbers:
    """Average ranks, up to a shift."""
    exact = column.value if column.rest is None else column.value + 1j * column.rest
    _, ranks, inverse = tied_ranks(exact, weights)
    # An infinite value leaves the result undefined, as it does for Pearson's r.
    return Numbers(np.where(np.isfinite(column.value), ranks[inverse], column.value))


def ranked_pair(x: Numbers, y: Numbers, weights: Array) -> tuple[list[Numbers], Array]:
    shared = x.present & y.present & (weights > 0)
    return [mid_ranks(column.take(shared), weights[shared]) for column in (x, y)], weights[shared]


def rank_moments(columns: Sequence[Numbers], weights: Array, method: str) -> Moments:
    """Moments whose `r` is Spearman's rho or Kendall's tau-b. Each pair is ranked on its shared rows."""
    complete = [bool(np.isfinite(column.value).all()) for column in columns]
    moments = pairwise_moments([mid_ranks(column, weights) for column in columns], weights)
    moments = Moments(*(np.array(field) for field in vars(moments).values()))  # writable
    for i, j in combinations_with_replacement(range(len(columns)), 2):
        if (method == "spearman" or i == j) and complete[i] and complete[j]:
            continue
        ranks, shared_weights = ranked_pair(columns[i], columns[j], weights)
        pair = Moments.of(ranks, shared_weights)
        if method == "kendall" and i != j and pair.varies.all():
            tau = scipy.stats.kendalltau(ranks[0].value, ranks[1].value).statistic
            pair = replace(pair, r=np.full((2, 2), tau))
        moments.put(i, j, pair)
    return moments


def p_value(r: float, x: Numbers, y: Numbers, method: str) -> float:
    """Two-sided, for no association."""
    n = int((x.present & y.present).sum())
    if n < 3:
        return np.nan
    if method == "kendall":
        ranks, _ = ranked_pair(x, y, np.ones(len(x.value)))
        return float(scipy.stats.kendalltau(ranks[0].value, ranks[1].value, method="asymptotic").pvalue)
    # The t test on n - 2 degrees of freedom, in a form that needs no division at r = ±1.
    return float(scipy.special.betainc((n - 2) / 2, 0.5, (1 - r) * (1 + r)))


def fisher_interval(r: float, n: int, method: str, confidence: float) -> tuple[float, float]:
    scale, lost = _FISHER_VARIANCE[method]
    if n <= lost:
        return np.nan, np.nan
    margin = scipy.special.ndtri((1 + confidence) / 2) * np.sqrt(scale / (n - lost))
    with np.errstate(divide="ignore"):
        return float(np.tanh(np.arctanh(r) - margin)), float(np.tanh(np.arctanh(r) + margin))
