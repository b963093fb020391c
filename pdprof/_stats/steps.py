"""Which steps an accumulated profile takes in each group, and on whose rows each is evaluated."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pdprof._stats.arrays import Array, nearest_index
from pdprof._stats.placement import Occupancy


@dataclass(frozen=True)
class Steps:
    """A table of (cell, start, end), sorted by cell: rows in that cell count for that step.

    A cell is group * size + the rows' interval or level. A step is known by its end point.
    """

    paths: list[Array]  # for each group, the points in the order walked
    cell: Array
    start: Array
    end: Array
    by_level: bool

    @classmethod
    def over_intervals(cls, occupancy: Occupancy) -> Self:
        """An empty interval borrows the rows of the nearest occupied one, rather than counting as flat."""
        paths = [np.flatnonzero(covered) for covered in occupancy.covered]
        donors = []
        for path, weight in zip(paths, occupancy.interval_weight, strict=True):
            occupied = np.flatnonzero(weight > 0)
            donors.append([occupied[nearest_index(occupied, path[:-1])] if len(path) else path])
        return cls._tabulate(paths, donors, occupancy, by_level=False)

    @classmethod
    def over_levels(cls, occupancy: Occupancy, walk: Array | None) -> Self:
        """Each step pools the rows of the occupied levels on either side.

        Categories follow `walk` and skip the levels that a group lacks. Numbers (`walk=None`) stop at
        those too, which leaves the values at the other levels as they are.
        """
        paths, donors = [], []
        for weight, covered in zip(occupancy.weight, occupancy.covered, strict=True):
            path = np.flatnonzero(covered) if walk is None else walk[weight[walk] > 0]
            occupied = np.flatnonzero(weight[path] > 0)
            ahead = np.searchsorted(occupied, np.arange(1, len(path)))
            paths.append(path)
            donors.append([path[occupied[ahead - 1]], path[occupied[ahead]]])
        return cls._tabulate(paths, donors, occupancy, by_level=True)

    @classmethod
    def _tabulate(cls, paths: list[Array], donors: list[list[Array]], occupancy: Occupancy, by_level: bool) -> Self:
        size = occupancy.weight.shape[1]
        entries = [
            np.stack([group * size + side, path[:-1], path[1:]])
            for group, (path, sides) in enumerate(zip(paths, donors, strict=True))
            for side in sides
        ]
        table = np.concatenate(entries, axis=1)
        cell, start, end = table[:, np.argsort(table[0], kind="stable")]
        return cls(paths, cell, start, end, by_level)

    @property
    def most_per_row(self) -> int:
        return int(np.unique(self.cell, return_counts=True)[1].max(initial=1))

    def taken_by(self, own: Array, groups: Array, size: int) -> tuple[Array, Array, Array]:
        """(row, start, end) for every step of every row, given each row's own interval or level."""
        first_of_cell = np.searchsorted(self.cell, np.arange(len(self.paths) * size + 1))
        cells = groups * size + np.maximum(own, 0)
        first = first_of_cell[cells]
        counts = np.where(own >= 0, first_of_cell[cells + 1] - first, 0)
        rows = np.repeat(np.arange(len(own)), counts)
        entries = np.arange(len(rows)) + (first - np.cumsum(counts) + counts)[rows]
        return rows, self.start[entries], self.end[entries]
