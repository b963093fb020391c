"""The correlations of some columns with others, worked out in tiles so that memory follows the size of the result."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np

from pdprof._stats.arrays import Array
from pdprof._stats.moments import Moments

_MOST_SIDE, _LEAST_SIDE = 512, 32


class State(IntEnum):
    """Of a column, on the rows that it shares with another."""

    VARIES = 0
    TOO_FEW = 1
    INFINITE = 2
    CONSTANT = 3


class Tile(NamedTuple):
    """A part of the result, by its lines and columns there, and the table's columns that these stand for."""

    place: tuple[slice, slice]
    down: Array
    across: Array

    @property
    def columns(self) -> Array:
        return np.union1d(self.down, self.across)


def tiles(down: Array, across: Array) -> list[Tile]:
    """Of a symmetric result, only those that reach the diagonal or lie above it."""
    is_symmetric = np.array_equal(down, across)
    if is_symmetric and len(down) <= 2 * _MOST_SIDE:
        return [Tile((slice(None), slice(None)), down, across)]
    side = int(np.clip(min(len(down), len(across)), _LEAST_SIDE, _MOST_SIDE))
    places = (
        (slice(top, top + side), slice(left, left + side))
        for top in range(0, len(down), side)
        for left in range(top if is_symmetric else 0, len(across), side)
    )
    return [Tile(place, down[place[0]], across[place[1]]) for place in places]


@dataclass(frozen=True)
class Correlations:
    r: Array  # by (down, across); NaN where it is undefined
    states: Array  # by (side, down, across): the State of the column down, and of the one across

    @classmethod
    def of(cls, moments: Moments, tile: Tile) -> Self:
        """From the moments of the tile's `columns`."""
        chosen = np.ix_(*(np.searchsorted(tile.columns, side) for side in (tile.down, tile.across)))
        states = states_of(moments.n, moments.sd)
        return cls(moments.correlation[chosen], np.array([states[chosen], states.T[chosen]]))

    @classmethod
    def joined(cls, parts: Iterable["Correlations"], tiles: Sequence[Tile], down: Array, across: Array) -> Self:
        whole = cls(np.empty((len(down), len(across))), np.empty((2, len(down), len(across)), np.int8))
        is_symmetric = np.array_equal(down, across)
        for part, ((lines, columns), _, _) in zip(parts, tiles, strict=True):
            whole.r[lines, columns], whole.states[:, lines, columns] = part.r, part.states
            if is_symmetric:
                whole.r[columns, lines], whole.states[:, columns, lines] = part.r.T, part.states[::-1].swapaxes(1, 2)
        return whole


def states_of(n: Array, sd: Array) -> Array:
    faults = {State.TOO_FEW: n < 2, State.INFINITE: ~np.isfinite(sd), State.CONSTANT: sd == 0}
    return np.select(list(faults.values()), list(map(np.int8, faults)), np.int8(State.VARIES))
