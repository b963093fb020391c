"""What depends on the order of the rows by a value: quantiles, the isotonic fit and Gini's index."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import scipy

from pdprof._stats.arrays import Array

_ROUNDING = 1e-12  # of a value, or of a cumulated weight, so that 1/10 and 0.1 fall on the same row


class Masses(NamedTuple):
    """The weight w and the amount w·y of each tie, in rising order along the last axis."""

    weight: Array
    amount: Array
    strata: Array | None = None  # where each stratum's ties begin, if rows are compared only within those

    def isotonic(self) -> tuple[Array, Array]:
        """The value and the weight of each step of the least-squares fit that never falls.

        It is the best such fit under every deviance too.
        """
        fit = scipy.optimize.isotonic_regression(self.amount / self.weight, weights=self.weight)
        return fit.x[fit.blocks[:-1]], fit.weights

    def concentration(self) -> Array:
        """The sum over pairs of rows, of one stratum, of amount_i · weight_j · sign(value_i − value_j).

        Over the product of the two totals, it is 1 less twice the area under the Lorenz curve.
        """
        return np.asarray(np.vecdot(self.amount, _below_less_above(self.weight, self.strata)))


def paired(weights: Array, observed: Array) -> Array:
    """Each row's weight and amount, as the two parts of a complex number, so that one pass fetches or adds both."""
    pairs = np.empty(weights.shape, complex)
    pairs.real = weights
    np.multiply(weights, observed, out=pairs.imag)
    return pairs


@dataclass(frozen=True)
class Ranking:
    """Rows sorted once, with equal values pooled into ties. Any weights can then be cumulated along it."""

    order: Array
    starts: Array | None  # where each tie begins in `order`; None if no two values are equal
    strata: Array | None = None  # as in `Masses`

    @classmethod
    def of(cls, values: Array) -> Self:
        order, ordered = _sorted(values)
        is_new = ordered[1:] != ordered[:-1]
        return cls(order, None if is_new.all() else np.flatnonzero(np.append(True, is_new)))

    def within(self, strata: Array) -> Self:
        """The ranking in which rows are compared only with those that have the same whole number in `strata`."""
        ties = self._by_row(np.arange(len(self.order if self.starts is None else self.starts)))
        order = self.order[np.argsort(strata[self.order], kind="stable")]
        is_new_stratum = np.append(True, np.diff(strata[order]) != 0)
        is_new = is_new_stratum | np.append(True, np.diff(ties[order]) != 0)
        starts = None if is_new.all() else np.flatnonzero(is_new)
        return type(self)(order, starts, np.flatnonzero(is_new_stratum[is_new]))

    @property
    def has_pairs(self) -> bool:
        """Whether any two rows that are compared differ."""
        ties = len(self.order if self.starts is None else self.starts)
        return ties > (1 if self.strata is None else len(self.strata))

    def masses(self, pairs: Array) -> Masses:
        tied = np.take(pairs, self.order, axis=-1)
        if self.starts is not None:
            tied = np.add.reduceat(tied, self.starts, axis=-1)
        return Masses(tied.real, tied.imag, self.strata)

    def concentration_slopes(self, observed: Array, pairs: Array) -> Array:
        """The derivative of the concentration by each row's weight."""
        weight, amount, strata = self.masses(pairs)
        ahead_in_weight, ahead_in_amount = (self._by_row(_below_less_above(tied, strata)) for tied in (weight, amount))
        return np.asarray(observed * ahead_in_weight - ahead_in_amount)

    def _by_row(self, by_tie: Array) -> Array:
        result = np.empty(len(self.order))
        result[self.order] = by_tie if self.starts is None else by_tie.repeat(np.diff(self.starts, append=len(result)))
        return result


def _sorted(values: Array) -> tuple[Array, Array]:
    """The order of some floats, and the floats in it.

    `argsort` slows down once its rows outgrow the processor's cache, and `sort` does not. So each row's number takes
    the place of its value's last bits. That leaves only near neighbours out of order, which a stable sort soon mends.
    """
    last_bits = (1 << len(values).bit_length()) - 1
    keys = values.astype(float).view(np.int64)
    np.bitwise_xor(keys, np.iinfo(np.int64).max, out=keys, where=keys < 0)  # negative floats run backwards
    keys &= ~last_bits
    keys |= np.arange(len(values))
    keys.sort()
    keys &= last_bits
    ordered = values.take(keys)
    if (ordered[1:] >= ordered[:-1]).all():
        return keys, ordered
    mended = np.argsort(ordered, kind="stable")
    return keys.take(mended), ordered.take(mended)


def _below_less_above(tied: Array, strata: Array | None) -> Array:
    result = np.cumsum(tied, axis=-1)
    if strata is None:
        ends = result[..., -1:].copy()
    else:  # the sums before each stratum and at its end
        sizes = np.diff(strata, append=tied.shape[-1])
        ends = (result[..., strata] - tied[..., strata] + result[..., strata + sizes - 1]).repeat(sizes, axis=-1)
    result *= 2
    result -= tied
    result -= ends
    return result


def with_ties_restored(values: Array) -> Array:
    """Values that differ by rounding alone all become the greatest of them."""
    ordered = np.unique(values)
    is_last = np.append(np.diff(ordered) > _ROUNDING * np.abs(ordered[1:]), True)
    if is_last.all() or not np.isfinite(ordered).all():
        return values
    kept = ordered[is_last]
    return np.asarray(kept[np.searchsorted(kept, values)])


def weighted_quantiles(values: Array, weights: Array, levels: Array) -> Array:
    """For each level, the least of the values at or below which that share of the weight lies."""
    order = np.argsort(values)
    up_to = np.cumsum(weights[order])
    return np.asarray(values[order[np.searchsorted(up_to, levels * up_to[-1] * (1 - _ROUNDING))]])
