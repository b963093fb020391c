"""Summarise a column, and choose its grid."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from pdprof._errors import (
    ExtrapolationWarning,
    LeftOutWarning,
    check_choice,
    check_count,
    is_whole,
    listing,
    suggestion,
    warn,
)
from pdprof._inputs.dtypes import describe, has_levels, looks_like_numbers
from pdprof._inputs.frame import Label, column
from pdprof._inputs.grid import Grid, LevelGrid, LineGrid
from pdprof._inputs.levels import LevelCounts, factorise, in_order, warn_of_stray_spaces
from pdprof._inputs.line import Line
from pdprof._inputs.rows import Rows
from pdprof._inputs.unstructured import COLLECTIONS, FREE_TEXT, holds_collections, is_free_text
from pdprof._limits import check_compared_levels, check_grid_size
from pdprof._stats.arrays import Array, difference, nearest_index
from pdprof._stats.merging import Fieldwise
from pdprof._stats.moments import Moments, Numbers
from pdprof._stats.sketch import Sketch
from pdprof._stats.spacing import default_intervals, filled_points, quantile_points, quartile_ranks, uniform_points
from pdprof._types import GridChoice

_MOST_LEVELS = 50
_SKETCH_CAPACITY = 2**15
_NEAR = 0.5  # standard deviations from a real value, within which a grid point is backed by data


@dataclass(frozen=True)
class GridRule:
    grid: GridChoice = None
    spacing: str = "quantile"
    most_intervals: int = 50  # by default
    keeps_named_levels: bool = False  # all of them, for a variable that is asked for by name

    def __post_init__(self) -> None:
        check_choice("spacing", self.spacing, ("quantile", "uniform", "filled"))


class NoGrid(NamedTuple):
    label: Label
    content: str = "only missing or infinite values"


@dataclass(frozen=True)
class ColumnSummary(Fieldwise):
    missing: list[pd.Series]  # an example from each partition that has any
    infinite: list[pd.Series] = field(default_factory=list)  # likewise
    levels: LevelCounts | None = None  # for categories
    level_weights: dict[Label, float] = field(default_factory=dict)  # likewise
    sketch: Sketch | None = None  # for numbers
    moments: Moments | None = None

    @property
    def missing_value(self) -> pd.Series | None:
        """The value that stands for "missing" in this column, if it has one."""
        return next(iter(self.missing or sorted(self.infinite, key=lambda example: -example.iloc[0])), None)


@dataclass(frozen=True)
class Variable:
    label: Label
    line: Line | None  # None for categories
    declared: bool  # named in `categorical=`
    rule: GridRule
    size: int | None = None
    given: pd.Series | None = None
    is_named: bool = True  # asked for by name, rather than as one of all the inputs

    @classmethod
    def of(cls, frame: pd.DataFrame, label: Label, declared: bool, grid: Any, rule: GridRule) -> Self:
        """`grid` is this variable's part of the rule's."""
        values = column(frame, label)
        if values.dtype.kind == "c":
            raise TypeError(f"Column {label!r} holds complex numbers, which have no order. Use its real part.")
        line = None if declared or has_levels(values) else Line.of(values)
        if grid is None:
            return cls(label, line, declared, rule)
        if is_whole(grid):
            check_count("grid", grid, least=2)
            check_grid_size(grid, repr(label))
            return cls(label, line, declared, rule, size=int(grid))
        return cls(label, line, declared, rule, given=_given_values(grid, label))

    def summarise(self, rows: Rows, bounded: bool) -> ColumnSummary:
        values, counted = column(rows.frame, self.label), rows.weights > 0
        absent = np.flatnonzero(values.isna().to_numpy() & counted)
        missing = [values.iloc[absent[:1]].copy()] if len(absent) else []
        if self.line is None:
            if not self.is_named and holds_collections(values):
                return ColumnSummary(missing)
            codes, levels = factorise(values)
            weights = dict(zip(levels, np.bincount(codes + 1, rows.weights)[1:].tolist(), strict=True))
            return ColumnSummary(missing, levels=LevelCounts.of(values), level_weights=weights)
        keys, usable = self.line.read(values)
        unusable = np.flatnonzero(~usable & counted)
        infinite = [values.iloc[unusable[[keys[unusable].argmax()]]].copy()] if len(unusable) else []
        sketch = Sketch.of(keys[usable])
        capacity = max(_SKETCH_CAPACITY, self.size or 0, 0 if self.given is None else len(self.given))
        moments = Moments.of([Numbers.of(sketch.values)], sketch.counts)
        return ColumnSummary(missing, infinite, sketch=sketch.bounded(capacity if bounded else None), moments=moments)

    def grid(self, summary: ColumnSummary, dtype: object) -> Grid | NoGrid:
        if self.line and summary.sketch and summary.moments:
            return self._line_grid(self.line, summary.sketch, float(summary.moments.sd[0, 0]), summary.missing_value)
        if summary.levels is None:
            return NoGrid(self.label, COLLECTIONS)
        if not (self.is_named or self.declared or self.given is not None) and is_free_text(summary.levels, dtype):
            return NoGrid(self.label, FREE_TEXT)
        return self._level_grid(summary.levels.counts, summary.level_weights, dtype, summary.missing_value)

    def _line_grid(self, line: Line, sketch: Sketch, sd: float, missing_value: pd.Series | None) -> LineGrid | NoGrid:
        intervals = self.size - 1 if self.size else default_intervals(sketch.n, self.rule.most_intervals)
        if self.given is not None:
            line, keys = line.parse(self.given, f"grid for {self.label!r}")
        elif not sketch.n:
            return NoGrid(self.label)
        elif self.rule.spacing == "uniform":
            keys = line.rounded(uniform_points(sketch, intervals))
        else:
            keys = quantile_points(sketch, intervals)
            keys = filled_points(sketch, keys) if self.rule.spacing == "filled" else keys
        keys, real = np.unique(keys), sketch.values.astype(line.key_dtype, copy=False)
        backed, brackets = np.zeros(len(keys), bool), []
        if sketch.n:
            backed = np.abs(difference(keys, real[nearest_index(real, keys)])) <= _NEAR * sd
            brackets = sketch.brackets(quartile_ranks(sketch.n))
        discrete = not sketch.slack and len(real) <= len(keys) and bool(np.isin(real, keys).all())
        return LineGrid(
            self.label, line.write(keys), missing_value, backed, line, keys, discrete, sketch.n, sd, brackets
        )

    def _level_grid(
        self, counts: dict[Label, int], weights: dict[Label, float], dtype: object, missing_value: pd.Series | None
    ) -> LevelGrid | NoGrid:
        present = [level for level in in_order(counts, dtype) if level is not None]
        warn_of_stray_spaces(present, self.label)
        if not self.declared and not isinstance(dtype, pd.CategoricalDtype):
            as_text = pd.Series(present, dtype=object)
            if looks_like_numbers(as_text):
                warn(
                    f"Column {self.label!r} is profiled as categories, because {describe(as_text)} "
                    f"If they are categories, pass categorical={self.label!r}."
                )
        if self.given is not None:
            levels = self._given_levels(self.given, present, dtype)
        elif not present:
            return NoGrid(self.label)
        else:
            levels = self._heaviest(present, weights)
        ordered = self.given is not None or bool(getattr(dtype, "ordered", False))
        backed: Array = np.array([level in counts for level in levels])
        return LevelGrid(self.label, as_column(levels, dtype), missing_value, backed, levels, ordered)

    def _heaviest(self, present: list[Label], weights: dict[Label, float]) -> list[Label]:
        most = self.size or _MOST_LEVELS
        if len(present) <= max(most, _MOST_LEVELS):
            return present
        if self.rule.keeps_named_levels and self.is_named:
            check_compared_levels(len(present), self.label)
            return present
        remedy = "In profile(), raise the number with grid=, or list the levels there."
        if self.rule.keeps_named_levels:
            remedy = "Name it in var= for all of them."
        warn(
            f"Column {self.label!r} has {len(present):,} levels, and only the {most} most frequent (by weight and "
            f"exposure, if given) are profiled. {remedy}",
            LeftOutWarning,
        )
        kept = np.argsort([-round(weights[level], 9) for level in present], kind="stable")[:most]
        return [present[index] for index in np.sort(kept)]

    def _given_levels(self, given: pd.Series, present: list[Label], dtype: object) -> list[Label]:
        declared = dtype.categories.tolist() if isinstance(dtype, pd.CategoricalDtype) else present
        # Results store some levels, such as intervals, as text; their grid can be given back as it is.
        known = {str(level): level for level in declared} | {level: level for level in declared}
        unknown = [level for level in given.tolist() if level not in known]
        if unknown:
            problem = f"grid for {self.label!r} holds {listing(unknown)}, which the column does not. "
            problem += suggestion(unknown[0], declared)
            is_text = [{isinstance(level, str) for level in levels} for levels in (unknown, present)]
            if isinstance(dtype, pd.CategoricalDtype) or (present and is_text[0] - is_text[1]):
                raise ValueError(problem)
            warn(problem, ExtrapolationWarning)
        return list(dict.fromkeys(known.get(level, level) for level in given.tolist()))


def _given_values(grid: Any, label: Label) -> pd.Series:
    if not pd.api.types.is_list_like(grid) or not hasattr(grid, "__len__"):
        raise TypeError(f"grid={grid!r} must be a whole number of points, or a list of values such as [{grid!r}].")
    check_grid_size(len(grid), repr(label))
    if np.ndim(grid) != 1 or not len(grid):
        raise ValueError(f"grid for {label!r} must be a flat list of at least one value.")
    given = pd.Series(grid if isinstance(grid, list | pd.Series | pd.Index) else np.asarray(grid))
    if given.hasnans:
        raise ValueError(
            f"grid for {label!r} holds a missing value. Leave it out: yhat_missing gives the profile there."
        )
    return given.astype(object) if isinstance(given.dtype, pd.CategoricalDtype) else given


def as_column(levels: list[Label], dtype: Any) -> pd.Series:
    try:
        points = pd.Series(levels, dtype=dtype)
    except (TypeError, ValueError, OverflowError):
        points = None
    # Only a given grid for numeric codes can fail to fit.
    return points if points is not None and points.tolist() == levels else pd.Series(levels, dtype=float)
