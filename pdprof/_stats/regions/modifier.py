"""Name the input that most changes a variable's effect."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy

from pdprof._stats.arrays import Array, divide
from pdprof._stats.regions.crossing import crossed_cuts
from pdprof._stats.regions.cuts import CodedColumn
from pdprof._stats.regions.effects import RowEffects

_DIRECTIONS = 6
_CLEAR = 0.1  # of the scatter: where one input accounts for less, two together are tried
_FALSE_ALARMS = 0.01


class Modifier(NamedTuple):
    column: int
    share: float  # of the curves' scatter that it accounts for, perhaps together with a second column


@dataclass(frozen=True)
class Modifiers:
    """The inputs on a sample of rows, in coarse bins."""

    columns: list[CodedColumn]
    weights: Array

    @cached_property
    def _starts(self) -> Array:
        return np.cumsum([0, *(column.bin_count for column in self.columns)])

    @cached_property
    def _members(self) -> "scipy.sparse.csc_array":
        """Each row's weight, by (bin of any column, row)."""
        bins = np.column_stack([column.bin_of[column.codes] for column in self.columns]) + self._starts[:-1]
        length, width = bins.shape
        layout = (self.weights.repeat(width), bins.ravel(), np.arange(length + 1) * width)
        return scipy.sparse.csc_array(layout, shape=(self._starts[-1], length))

    @cached_property
    def _bin_weights(self) -> Array:
        return np.asarray(self._members.sum(axis=1))

    def strongest(self, curves: RowEffects, own: int) -> Modifier | None:
        """The column, other than `own`, whose bins account for most of the curves' scatter, if beyond chance."""
        if len(self.columns) < 2 or not curves.risk > 0:
            return None
        curves = curves.compressed(_DIRECTIONS)
        shares = self._shares(curves)
        shares[own] = 0
        if shares.max() < _CLEAR:
            others = [index for index in range(len(self.columns)) if index != own]
            cuts = crossed_cuts(curves, [self.columns[index] for index in others], np.arange(len(self.weights)))
            crossed = [(others[cut.column], cut.left) for cut in cuts]
            if crossed and (share := self._crossed_share(curves, crossed)) > 2 * _CLEAR:
                return Modifier(max((index for index, _ in crossed), key=lambda index: shares[index]), share)
        # A column with many values may tie only because it tells the other's apart.
        best = np.lexsort((np.diff(self._starts), -shares.round(9)))[0]
        return Modifier(int(best), float(shares[best])) if shares[best] > 0 else None

    def _shares(self, curves: RowEffects) -> Array:
        """By column, less what chance gives; 0 where it could all be chance."""
        between = divide(((self._members @ curves.values) ** 2).sum(axis=1), self._bin_weights, 0.0)
        shares = np.minimum(np.add.reduceat(between, self._starts[:-1]) / curves.risk, 1)
        bins = np.add.reduceat(self._bin_weights > 0, self._starts[:-1], dtype=int)
        return _beyond_chance(shares, bins, curves.effective_entries, len(self.columns))

    def _crossed_share(self, curves: RowEffects, cuts: list[tuple[int, Array]]) -> float:
        first, second = (left[self.columns[index].codes] for index, left in cuts)
        share = curves.share_between(2 * first + second, 4)
        return float(
            _beyond_chance(np.array(share), np.array(4), curves.effective_entries, 25 * len(self.columns) ** 2)
        )


def _beyond_chance(shares: Array, bins: Array, rows: float, tried: int) -> Array:
    """Adjusted R², where an F test passes."""
    between, within = np.maximum(bins - 1, 1), np.maximum(rows - bins, 1)
    p = scipy.special.betainc(within / 2, between / 2, 1 - shares)
    return np.where(p < _FALSE_ALARMS / tried, 1 - (1 - shares) * (rows - 1) / within, 0.0)
