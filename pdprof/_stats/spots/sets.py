"""The sets of a column's bins that a rule can name, and how each is scored."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, Self

import numpy as np
import scipy

from pdprof._stats.arrays import Array, divide
from pdprof._stats.skewed_interval import FEWEST_UNITS

# By chance alone, the best of k overlapping rules scores about this many times log k.
_CHANCE = 1.3
_OR_MISSING = 2.0  # what the gaps must add to the score of a range to be joined to it
_SECOND_END = 0.05  # of its score: what a range must gain by having two ends
_WIDE_MIDDLE = 0.8  # likewise against a tail, times its share of the bins
# Of the difference between a set's error and the other rows', the least part that must be the set's own.
_LEAST_OWN_PART = 0.3


def chance_score(choices: float) -> float:
    return float(_CHANCE * np.log(max(choices, 1)))


@dataclass(frozen=True)
class BinnedColumn:
    """Each row's bin: runs of numbers in order, or levels with the commonest first. The last bin is of gaps."""

    bins: Array
    size: int
    ordered: bool

    def take(self, rows: Array) -> Self:
        return type(self)(self.bins[rows], self.size, self.ordered)


class Sums(NamedTuple):
    """What a score needs of a set of rows. A tally holds these along its first axis."""

    error: Array
    variance: Array
    base: Array
    raw: Array
    weight: Array
    rows: Array


class _Sets(NamedTuple):
    members: Array  # by (set, bin), as 0 or 1
    penalties: Array
    discounts: Array  # the share of its score that each loses for being harder to read


class Choice(NamedTuple):
    bins: Array  # whether each is in the set
    score: float
    penalty: float  # for the sets that it was chosen among


@dataclass(frozen=True)
class Scorer:
    total: Sums
    min_share: float
    only_above: bool  # whether only rows with more than their predicted values are of interest

    def scores(self, tally: Array) -> Array:
        """The chi-square of each set's error against the other rows'; −inf for one that cannot be a spot."""
        sums, total = Sums(*tally), self.total
        part = sums.base / total.base
        variance = sums.variance * (1 - part) ** 2 + (total.variance - sums.variance) * part**2
        is_allowed = (sums.weight >= self.min_share * total.weight) & (variance > 0)
        is_allowed &= (sums.rows >= FEWEST_UNITS) & (total.rows - sums.rows >= FEWEST_UNITS)
        if self.only_above:
            is_allowed &= sums.error > 0
        else:  # rows that are predicted well are no spot, however they differ from the rest
            is_allowed &= sums.raw * (1 - part) * sums.error >= _LEAST_OWN_PART * sums.error**2
        # A set and the rest of the rows score alike, and the smaller says more.
        return np.where(is_allowed, divide(sums.error**2, variance) * (1 - 0.01 * part), -np.inf)

    def best(self, tally: Array, ordered: bool, *, prefers_tails: bool = False) -> Choice:
        """The best set of a column's bins, from a tally by bin.

        A wide middle range is mostly the other side of an error in a tail, and would hide it. With `prefers_tails`,
        a tail that scores nearly as well stands for it.
        """
        sums = Sums(*tally)
        sets, penalties, discounts = _ranges(len(sums.rows), bool(sums.rows[-1])) if ordered else _subsets(sums)
        scores = self.scores(tally @ sets.T) * (1 - discounts)
        best = (scores - penalties).argmax()
        widths = sets.mean(axis=1) * (discounts > 0) * prefers_tails
        named = (scores * (1 - _WIDE_MIDDLE * widths) - penalties).argmax()
        return Choice(sets[named] > 0, float(scores[best]), float(penalties[best]))


@cache
def _ranges(size: int, has_gaps: bool) -> _Sets:
    """The gaps, and every run of neighbouring bins with and without them."""
    count, bins = size - 1, np.arange(size)
    first, last = np.triu_indices(count)
    runs = (first[:, None] <= bins) & (bins <= last[:, None])
    cuts = (first > 0).astype(int) + (last < count - 1)
    penalties = _CHANCE * np.log(np.maximum(scipy.special.comb(count - 1, cuts), 1))
    gaps, discounts = bins == count, _SECOND_END * (cuts == 2)
    if has_gaps:
        runs, penalties = np.vstack([runs, runs | gaps]), np.append(penalties, penalties + _OR_MISSING)
        discounts = np.tile(discounts, 2)
    return _Sets(np.vstack([gaps, runs]).astype(float), np.append(0.0, penalties), np.append(0.0, discounts))


def _subsets(sums: Sums) -> _Sets:
    """The first few levels and the last few, in the order of their errors."""
    held = np.flatnonzero(sums.rows)
    # Shrunk, so that a rare level with a large error by chance does not lead.
    means = divide(sums.error[held], sums.base[held] + sums.base.sum() / max(len(held), 1), 0.0)
    ranks = np.full(len(sums.rows), np.nan)
    ranks[held[np.argsort(means, kind="stable")]] = np.arange(len(held))
    cuts = np.arange(len(held) + 1)[:, None]
    # Once earlier spots are taken out, a level may seem to err on the other side than it does.
    sets = np.vstack([(ranks < cuts) & (sums.raw < 0), (ranks >= cuts) & (sums.raw > 0)]).astype(float)
    return _Sets(sets, _CHANCE * np.log(scipy.special.comb(len(held), sets.sum(axis=1))), np.zeros(len(sets)))
