"""What a variable does to each row, in a form whose scatter can be added up over any set of rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import scipy

from pdprof._stats.arrays import Array, divide, weighted_centre
from pdprof._stats.placement import Placement

_SPARED = 1e-4  # of the curves' scatter: the search leaves out the directions that hold no more
_WIDEST_IN_FULL, _MOST_DIRECTIONS = 256, 64


@dataclass(frozen=True)
class EffectSums:
    """Sums over sets of rows."""

    sums: Array  # by (..., cell, direction)
    weights: Array  # by (..., cell)

    def __getitem__(self, sets: Array | slice | int) -> "EffectSums":
        return EffectSums(self.sums[sets], self.weights[sets])

    def __add__(self, other: "EffectSums") -> "EffectSums":
        return EffectSums(self.sums + other.sums, self.weights + other.weights)

    def running(self) -> "EffectSums":
        return EffectSums(self.sums.cumsum(axis=0), self.weights.cumsum(axis=0))

    def combined(self, members: Array) -> "EffectSums":
        """`members` is by (new set, old set)."""
        return EffectSums(np.tensordot(members, self.sums, 1), members @ self.weights)

    @property
    def means(self) -> Array:
        return divide(self.sums, self.weights[..., None], 0.0)

    def gain(self, whole: Array) -> Array:
        """The risk removed by parting these rows from the rest, of centred effects with the cells' weights `whole`."""
        rest = whole - self.weights
        factor = divide(whole, np.where(rest > 1e-12 * whole, self.weights * rest, 0), 0.0)
        return np.asarray(np.einsum("...kd,...kd,...k->...", self.sums, self.sums, factor))


@dataclass(frozen=True)
class RowEffects:
    """Entries, each a vector that belongs to a row and is compared with the others of its cell.

    A centred individual curve is one entry, and all share one cell. A slope is an entry in its interval's cell.
    """

    rows: Array
    cells: Array
    values: Array  # by (entry, direction)
    row_weights: Array
    cell_count: int = 1

    @classmethod
    def of_curves(cls, curves: Array, point_weights: Array, row_weights: Array) -> Self:
        """From (row, point, output). Squared lengths are mean squares over the variable's values and the outputs."""
        shares = point_weights / point_weights.sum()
        values = curves - np.einsum("nko,k->no", curves, shares)[:, None]
        values *= np.sqrt(shares / curves.shape[2])[:, None]
        values = values.reshape(len(curves), -1)
        values -= (row_weights / row_weights.sum()) @ values  # in place, since many classes make it large
        return cls(np.arange(len(values)), np.zeros(len(values), np.intp), values, row_weights)

    @cached_property
    def weights(self) -> Array:
        return np.asarray(self.row_weights[self.rows])

    @cached_property
    def whole(self) -> EffectSums:
        return self.tally(np.zeros(len(self.row_weights), np.intp), 1)[0]

    @cached_property
    def risk(self) -> float:
        """Of centred effects."""
        return float(np.einsum("nd,nd,n->", self.values, self.values, self.weights))

    @cached_property
    def effective_entries(self) -> float:
        return float(divide(self.weights.sum() ** 2, self.weights @ self.weights, 0.0))

    def tally(self, bins: Array, size: int) -> EffectSums:
        """By bin, given each row's."""
        places, count = bins[self.rows] * self.cell_count + self.cells, size * self.cell_count
        layout = (self.weights, places, np.arange(len(places) + 1))
        sums = scipy.sparse.csc_array(layout, shape=(count, len(places))) @ self.values
        weights = np.bincount(places, self.weights, count)
        return EffectSums(sums.reshape(size, self.cell_count, -1), weights.reshape(size, self.cell_count))

    def take(self, chosen: Array) -> "RowEffects":
        """Of the rows where `chosen` is true, which are numbered afresh."""
        kept = chosen[self.rows]
        rows = (np.cumsum(chosen) - 1)[self.rows[kept]]
        return RowEffects(rows, self.cells[kept], self.values[kept], self.row_weights[chosen], self.cell_count)

    def centred(self) -> "RowEffects":
        means = self.whole.means
        return replace(self, values=self.values - (means if self.cell_count == 1 else means[self.cells]))

    def compressed(self, most: int | None = None) -> "RowEffects":
        """Along the leading principal directions. Curves mostly differ in a few ways, however many points they have."""
        values = self._in_leading_space()
        sizes, directions = np.linalg.eigh(values.T @ (values * self.weights[:, None]))
        left_out = max(self.risk - sizes.sum(), 0) + np.cumsum(sizes)
        needed = max(np.count_nonzero(left_out > _SPARED * self.risk), 1)
        return replace(self, values=values @ directions[:, ::-1][:, : min(needed, most or needed)])

    def _in_leading_space(self) -> Array:
        """The values in at most `_MOST_DIRECTIONS`, by subspace iteration, whose cost grows only with their width."""
        if self.values.shape[1] <= _WIDEST_IN_FULL:
            return self.values
        scores = np.random.default_rng(0).normal(size=(len(self.values), _MOST_DIRECTIONS))
        for _ in range(2):
            scores = self.values @ np.linalg.qr(self.values.T @ (scores * self.weights[:, None]))[0]
        return scores

    def share_between(self, regions: Array, count: int) -> float:
        """The share of centred effects' risk that the regions' own means remove."""
        tally = self.tally(regions, count)
        return min(float(divide(np.vdot(tally.sums, tally.means), self.risk, 0.0)), 1.0)

    def risk_within(self, regions: Array, count: int) -> float:
        """About each region's own means."""
        residual = self.values - self.tally(regions, count).means[regions[self.rows], self.cells]
        return replace(self, values=residual).risk


@dataclass(frozen=True)
class Accumulation:
    """How slopes add up to a profile."""

    path: Array  # the grid points in the order walked; a step's cell is its end point
    widths: Array  # by cell
    placement: Placement

    def squared_distance(self, slopes: Array, rows: Array, weights: Array) -> float:
        """The weighted sum of squares, at these rows' own values, of the centred curve with these slopes by cell."""
        curve = np.zeros_like(slopes)
        curve[self.path[1:]] = np.cumsum((slopes * self.widths[:, None])[self.path[1:]], axis=0)
        placement = self.placement.take(rows)
        inside = placement.lower >= 0
        if not inside.any():
            return 0.0
        lower, fraction = placement.lower[inside], placement.fraction[inside, None]
        at_rows = (1 - fraction) * curve[lower] + fraction * curve[np.minimum(lower + 1, len(curve) - 1)]
        return float(weights[inside] @ np.mean(weighted_centre(at_rows, weights[inside]) ** 2, axis=1))
