"""Means that cost each chunk no more than its own rows, however many groups and points the table has."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from pdprof._stats.arrays import Array
from pdprof._stats.grouping import Grouping
from pdprof._stats.means import Means, Spread
from pdprof._stats.merging import Summary

_MERGED_AT_ONCE = 500_000  # values


@dataclass(frozen=True)
class RunningMeans(Summary):
    """`Means` by slot, which is a group or one point of a group. Empty slots are left out where they would be most."""

    means: Means
    slots: Array | None  # those that `means` holds; None for all
    count: int  # of all the slots
    groups: int
    is_total: bool = False  # its arrays are its own, and later chunks are merged into them

    @classmethod
    def by_group(cls, groups: Grouping, summarise: Callable[[Grouping], Means]) -> Self:
        slots, renumbered = groups.without_empty
        return cls(summarise(renumbered), slots, groups.count, groups.count)

    @classmethod
    def at_points(
        cls, values: Array, weights: Array, groups: Grouping, points: Array, size: int, spread: Spread = Spread.NONE
    ) -> Self:
        """Summarise values (row, output), each of which counts at one of `size` points only."""
        cells = Grouping(groups.codes * size + points, groups.count * size)
        slots, renumbered = cells.without_empty
        return cls(Means.of(values[:, None], weights[:, None], renumbered, spread), slots, cells.count, groups.count)

    @property
    def finite(self) -> bool:
        return self.means.finite

    def whole(self) -> Means:
        """By (group, point, output)."""
        means = self.means if self.slots is None else self._in_every_slot()
        return means if self.count == self.groups else means.regrouped(self.groups)

    def merge(self, other: Self) -> Self:
        if self.slots is None and other.slots is None and self.means.mean.size <= _MERGED_AT_ONCE:
            return type(self)(self.means.merge(other.means), None, self.count, self.groups)
        total = self.means if self.is_total else self._in_every_slot()
        later = np.arange(self.count) if other.slots is None else other.slots
        step = max(_MERGED_AT_ONCE // total.mean[0].size, 1)
        for part in (slice(start, start + step) for start in range(0, len(later), step)):
            total.put(later[part], total.take(later[part]).merge(other.means.take(part)))
        return type(self)(total, None, self.count, self.groups, is_total=True)

    def _in_every_slot(self) -> Means:
        total = self.means.blank(self.count)
        total.put(slice(None) if self.slots is None else self.slots, self.means)
        return total
