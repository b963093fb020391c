"""Reductions over the rows of each group."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from pdprof._stats.arrays import Array


@dataclass(frozen=True)
class Grouping:
    codes: Array
    count: int

    @classmethod
    def single(cls, length: int) -> "Grouping":
        return cls(np.zeros(length, np.intp), 1)

    def take(self, rows: Array | slice) -> "Grouping":
        return Grouping(self.codes[rows], self.count)

    @cached_property
    def without_empty(self) -> tuple[Array | None, "Grouping"]:
        """Where there are more groups than rows: those that have any, and the rows grouped among these alone."""
        if not 0 < len(self.codes) < self.count:
            return None, self
        present, codes = np.unique(self.codes, return_inverse=True)
        return present, Grouping(codes, len(present))

    def sum(self, values: Array) -> Array:
        if self.count == 1:
            return np.asarray(values.sum(axis=0))[None]
        return self._sum_times(values, np.ones(len(values)))

    def _sum_times(self, values: Array, by_row: Array) -> Array:
        size, width = len(values), int(np.prod(values.shape[1:]))
        if width == 1:
            sums = np.bincount(self.codes, values.reshape(size) * by_row, self.count).astype(float)
        else:
            # A sparse product, unlike a dense one, keeps one group's NaN out of the others.
            layout = (by_row, self.codes, np.arange(size + 1))
            sums = scipy.sparse.csc_array(layout, shape=(self.count, size)) @ values.reshape(size, width)
        return sums.reshape(self.count, *values.shape[1:])

    def weighted_sum(self, values: Array, weights: Array) -> Array:
        """For values (row, point, output) and weights (row, point or 1)."""
        if self.count == 1:
            return np.asarray(np.einsum("nko,nk->ko", values, weights))[None]
        if weights.shape[1] == 1:
            return self._sum_times(values, weights[:, 0].astype(float))
        return self.sum(values * weights[..., None])

    def min(self, values: Array) -> Array:
        least = np.full((self.count, *values.shape[1:]), np.inf)
        if self.count == 1:
            least[0] = values.min(axis=0, initial=np.inf)
        elif len(values):
            order, present, starts = self._sorted
            least[present] = np.minimum.reduceat(values[order], starts)
        return least

    def per_row(self, by_group: Array) -> Array:
        """Each row's entry of `by_group`, or something that broadcasts to that."""
        return by_group if self.count == 1 else by_group[self.codes]

    def members(self) -> Iterator[tuple[int, Array]]:
        order, present, starts = self._sorted
        return zip(present.tolist(), np.split(order, starts[1:]), strict=False)

    @cached_property
    def _sorted(self) -> tuple[Array, Array, Array]:
        order = np.argsort(self.codes, kind="stable")
        present, starts = np.unique(self.codes[order], return_index=True)
        return order, present, starts
