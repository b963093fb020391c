"""A variable's grid: the values that the model is given, and where rows lie among them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from pdprof._inputs.frame import Label, column
from pdprof._inputs.levels import codes_in
from pdprof._inputs.line import Line
from pdprof._stats.arrays import Array, difference
from pdprof._stats.placement import Placement
from pdprof._stats.sketch import Window
from pdprof._stats.spacing import auto_bandwidth, quartile_ranks


@dataclass(frozen=True)
class _BaseGrid:
    label: Label
    points: pd.Series  # in the dtype that the model is given
    missing_value: pd.Series | None  # one missing value as the column writes it, if it has any
    backed: Array  # whether the column has real values at or near each point

    def __len__(self) -> int:
        return len(self.points)

    def sweep(self, with_missing: bool = False) -> dict[Label, pd.Series]:
        """What an engine is to put in the column: the points, and after them perhaps "missing"."""
        if not with_missing or self.missing_value is None:
            return {self.label: self.points}
        if self.points.dtype == self.missing_value.dtype:
            # Not by way of a list: once FLAML is imported, Arrow drops the zone of each time in one.
            return {self.label: pd.concat([self.points, self.missing_value], ignore_index=True)}
        values = [*self.points, *self.missing_value]
        if self.points.dtype.kind == "f":
            values[-1] = np.nan if self.missing_value.hasnans else values[-1]
        return {self.label: pd.Series(values, dtype=self.points.dtype)}


@dataclass(frozen=True)
class LevelGrid(_BaseGrid):
    levels: list[Label]
    ordered: bool

    def place(self, frame: pd.DataFrame) -> Placement:
        codes = codes_in(column(frame, self.label), [*self.levels, None])
        is_missing = codes == len(self)
        return Placement.on_levels(np.where(is_missing, -1, codes), is_missing, len(self))

    @property
    def needs_ordering(self) -> bool:
        return not self.ordered and len(self) > 2


@dataclass(frozen=True)
class LineGrid(_BaseGrid):
    line: Line
    keys: Array
    discrete: bool
    n: int  # finite values in the column
    sd: float
    quartile_brackets: list[tuple[Array, Array]]

    def place(self, frame: pd.DataFrame) -> Placement:
        return Placement.on_line(*self.line.read(column(frame, self.label)), self.keys)

    @cached_property
    def offsets(self) -> Array:
        return difference(self.keys, self.keys[0])

    @property
    def knows_quartiles(self) -> bool:
        """Whether the quartiles are exact. If the column was sketched, `quartile_windows` must see the rows again."""
        return all(low == high for low, high in self.quartile_brackets)

    def quartile_windows(self, frame: pd.DataFrame) -> tuple[Window, ...]:
        keys, usable = self.line.read(column(frame, self.label))
        return tuple(Window.of(keys[usable], *ends) for ends in self.quartile_brackets)

    def auto_bandwidth(self, windows: tuple[Window, ...] | None) -> float:
        if windows is None:
            values = [high for _, high in self.quartile_brackets]
        else:
            values = [windows[index].at_rank(rank) for index, rank in enumerate(quartile_ranks(self.n))]
        return auto_bandwidth(self.n, self.sd, np.array(values))


Grid = LevelGrid | LineGrid
