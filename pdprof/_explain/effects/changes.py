"""From the argument `change` and a column's values to its contrasts."""

import datetime
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pdprof._errors import ExtrapolationWarning, LeftOutWarning, check_choice, is_real, listing, suggestion, warn
from pdprof._explain.effects.contrasts import Contrasts, Fixed, Moved, Range
from pdprof._explain.effects.request import Request
from pdprof._explain.effects.slopes import Slope
from pdprof._explain.linked import TakeLinkSample
from pdprof._inputs.dtypes import describe, family, floats, has_levels, integers, is_numeric
from pdprof._inputs.frame import Label, align, column
from pdprof._inputs.grid import LevelGrid, LineGrid
from pdprof._inputs.levels import factorise
from pdprof._inputs.line import Line
from pdprof._inputs.rows import Rows
from pdprof._inputs.unstructured import holds_collections
from pdprof._inputs.variable import GridRule, as_column
from pdprof._partitions import Table
from pdprof._run.bound_inputs import BoundInputs
from pdprof._run.data_summary import DataSummary, summarise_data
from pdprof._run.loop import Chunk, Task
from pdprof._stats.arrays import Array
from pdprof._stats.derivatives import Extent
from pdprof._stats.merging import Fieldwise
from pdprof._stats.weighted_values import WeightedValues

_SKETCHED_VALUES = 2**16
_LANDMARKS = 41
_MOST_ROUNDED = 0.01  # of a change
_DURATIONS = (datetime.timedelta, np.timedelta64, pd.DateOffset)


class Planned(NamedTuple):
    summary: DataSummary
    table: Table  # with the values that any function makes
    contrasts: list[Contrasts]
    link_rows: pd.DataFrame  # for `warn_of_links`


def plan_contrasts(bound: BoundInputs, request: Request) -> Planned:
    changes: dict[Label, Any] = bound.per_variable(request.change, "change")
    for label, change in changes.items():
        _check_change(label, change, _has_levels(bound, label), request)
    references = _references(bound, request, changes)
    given = {label: list(pair) for label, pair in changes.items() if is_pair(pair) and _has_levels(bound, label)}
    lines = {label: _Weigh(label, _line(bound, label)) for label in bound.labels}
    linking = TakeLinkSample()
    summary = summarise_data(
        bound, GridRule(request.levels | given, keeps_named_levels=True), [*lines.values(), linking]
    )
    table, contrasts, constant = summary.results.table, [], []
    for grid in summary.grids:
        weighed, change = summary.results[lines[grid.label]], changes[grid.label]
        made: Contrasts | None
        if callable(change):
            table, made = _by_function(table, summary, grid.label, change, _range(weighed, lines[grid.label].line))
        elif isinstance(grid, LevelGrid):
            made = _of_levels(grid, change, references[grid.label], weighed.by_level, table)
        else:
            made = _of_numbers(grid, change, weighed.on_line)
        if grid.label in bound.categorical and made and change is not None:
            rows = table.rows if table.has_rows else Rows(summary.results[linking].frame)
            _check_codes(
                grid.label, made.moved(rows) if isinstance(made, Moved) else pd.Series(change), weighed.by_level
            )
        if made is None:
            constant.append(grid.label)
        else:
            contrasts.append(made)
    if constant and not (bound.is_every_input and contrasts):
        raise ValueError(f"{listing(constant)} has one value only, so there is nothing to compare. Give change=(a, b).")
    if constant:
        warn(f"{listing(constant)} left out: one value only.", LeftOutWarning)
    return Planned(summary, table, contrasts, summary.results[linking].frame)


def _has_levels(bound: BoundInputs, label: Label) -> bool:
    return label in bound.categorical or has_levels(column(bound.table.frame, label))


def _line(bound: BoundInputs, label: Label) -> Line | None:
    return None if _has_levels(bound, label) else Line.of(column(bound.table.frame, label))


def is_pair(change: object) -> bool:
    return isinstance(change, tuple | list | np.ndarray)


def _check_change(label: Label, change: Any, is_category: bool, request: Request) -> None:
    if change is None or callable(change):
        return
    if is_pair(change):
        is_nested = not is_category and any(map(is_pair, change))
        if len(change) != 2 or is_nested or any(pd.isna(value) for value in change):
            raise ValueError(
                f"change={change!r} must be two values, (from, to), and neither may be missing. For more values, or "
                "a missing one, use profile(grid=...) and center(at=...)."
            )
        return
    if isinstance(change, str):
        check_choice("change", change, ("slope", "elasticity"))
        if request.is_ratio:
            raise ValueError(f'change={change!r} is a rate of change already. Leave out compare="ratio".')
    elif not isinstance(change, _DURATIONS) and not (is_real(change) and np.isfinite(change)):
        raise TypeError(f'change={change!r} must be a number, a pair (from, to), a function, "slope" or "elasticity".')
    if is_category:
        raise ValueError(
            f"change={change!r} needs a number, and {label!r} is a category. Name the numeric columns in var=, or "
            "give change as a dict by variable. To compare two of its levels, give change=(from, to)."
        )


def _check_codes(label: Label, values: pd.Series, levels: Collection[Label]) -> None:
    """Arithmetic on the codes of categories makes numbers that stand for nothing."""
    if not is_numeric(values):
        return
    new = [value for value in values.dropna().unique().tolist() if value not in levels]
    if any(value % 1 for value in new):
        raise ValueError(
            f"{label!r} holds codes of categories, and the change makes {listing(new, 3)}, which stand for none. "
            "Compare two codes with change=(from, to)."
        )
    if new:
        warn(f"The change sets {label!r} to {listing(new, 3)}, a code that no row has.", ExtrapolationWarning)


def _references(bound: BoundInputs, request: Request, changes: dict[Label, object]) -> dict[Label, object]:
    references = bound.per_variable(request.reference, "reference")
    compared = [label for label in bound.labels if changes[label] is None and _has_levels(bound, label)]
    is_dict = isinstance(request.reference, Mapping)
    idle = [label for label, level in references.items() if level is not None and label not in compared]
    if idle and (is_dict or not compared):
        raise ValueError(
            f"reference is the level that a category's others are compared with, and does not apply to "
            f"{listing(idle)}. Name a column of codes in categorical=, or give change=(from, to)."
        )
    return references


@dataclass(frozen=True)
class _Weighed(Fieldwise):
    on_line: WeightedValues | None
    by_level: dict[Label, float]


class _Landmarks(NamedTuple):
    """What is kept of a column of numbers or times."""

    low_and_high: Array  # what the default contrast compares
    spaced: Array  # distinct values, evenly spaced in rank from the least to the greatest
    least_size: float  # of the values other than 0

    @classmethod
    def of(cls, weighed: WeightedValues) -> "_Landmarks":
        values = weighed.values
        spaced = values[np.unique(np.linspace(0, len(values) - 1, _LANDMARKS).astype(np.intp))]
        least_size = np.abs(values[values != 0].astype(float)).min(initial=np.inf)
        return cls(_low_and_high(weighed), spaced, least_size)


def _low_and_high(weighed: WeightedValues) -> Array:
    """The first and third quartiles, by weight. If they tie, that value and the median of the heavier side of it."""
    quartiles = weighed.quantiles([0.25, 0.75])
    if quartiles[0] < quartiles[1] or len(weighed.values) == 1:
        return quartiles
    above, below = weighed.values > quartiles[0], weighed.values < quartiles[0]
    side = above if weighed.weights[above].sum() >= weighed.weights[below].sum() else below
    (median,) = WeightedValues(weighed.values[side], weighed.weights[side], None).quantiles([0.5])
    return np.sort([quartiles[0], median])


class _Distribution(NamedTuple):
    on_line: _Landmarks | None
    by_level: dict[Label, float]


@dataclass(frozen=True, eq=False)
class _Weigh(Task[_Weighed, _Distribution]):
    label: Label
    line: Line | None

    def summarise(self, chunk: Chunk) -> _Weighed:
        values, weights = column(chunk.rows.frame, self.label), chunk.rows.weights
        if self.line is not None:
            keys, usable = self.line.read(values)
            used = usable & (weights > 0)
            return _Weighed(
                WeightedValues.of(keys[used], weights[used], _SKETCHED_VALUES if chunk.is_partition else None), {}
            )
        if holds_collections(values):
            return _Weighed(None, {})
        codes, levels = factorise(values)
        return _Weighed(None, dict(zip(levels, np.bincount(codes + 1, weights)[1:].tolist(), strict=True)))

    def finish(self, summary: _Weighed, table: Table) -> _Distribution:
        on_line = summary.on_line
        return _Distribution(_Landmarks.of(on_line) if on_line and len(on_line.values) else None, summary.by_level)


def _range(weighed: _Distribution, line: Line | None) -> Range | None:
    return Range(line, *weighed.on_line.spaced[[0, -1]]) if line and weighed.on_line else None


def _of_levels(
    grid: LevelGrid, change: Any, reference: object, weights: dict[Label, float], table: Table
) -> Fixed | None:
    if change is not None:
        first, second = grid.levels[0], grid.levels[-1]
        return Fixed(grid.label, [f"{second} vs {first}"], grid.points.iloc[[0, -1]])
    # A level that only rows of zero weight have is one that the model may never have seen.
    levels = [level for level in grid.levels if weights.get(level)]
    if reference is None and levels:
        reference = max(levels, key=lambda level: round(weights[level], 9))
    elif reference is not None and reference not in weights:
        raise KeyError(
            f"reference={reference!r} is no level of {grid.label!r}. {suggestion(reference, weights)} "
            "For several variables, give a dict."
        )
    others = [level for level in levels if level != reference]
    if not others:
        return None
    reference = next(level for level in weights if level == reference)
    points = as_column([reference, *others], column(table.frame, grid.label).dtype)
    return Fixed(grid.label, [f"{level} vs {reference}" for level in others], points)


def _of_numbers(grid: LineGrid, change: Any, weighed: _Landmarks | None) -> Contrasts | None:
    label, line = grid.label, grid.line
    if is_pair(change):
        line, keys = line.parse(pd.Series(list(change)), f"change for {label!r}")
        between = _between(label, line.write(keys))
        return replace(between, observed=Range(line, *weighed.spaced[[0, -1]])) if weighed else between
    if weighed is None:
        return None
    low, high = weighed.spaced[[0, -1]]
    observed = Range(line, low, high)
    if not isinstance(change, str | None):
        if line.is_time != isinstance(change, _DURATIONS) and line.boxed != "period":
            wanted = "a duration, such as pd.Timedelta(days=7)" if line.is_time else "a number"
            raise TypeError(f"change for {label!r} must be {wanted}, not {change!r}.")
        name = f"{change:+g}" if is_real(change) else f"+{change}"
        return Moved(label, [name], partial(_applied, partial(_plus, change)), observed)
    if low == high:
        return None
    if change is None:
        return _between(label, line.write(weighed.low_and_high))
    if line.is_time:
        raise TypeError(f"{label!r} holds times, whose {change} has no unit. Give a step: change=pd.Timedelta(days=1).")
    spaced = weighed.spaced.astype(float)
    return Slope(label, [change], Extent.of(spaced, weighed.least_size), spaced, change == "elasticity")


def _between(label: Label, points: pd.Series) -> Fixed:
    texts = [str(value) for value in points]
    if family(points) == "float":
        rounded = ([f"{float(value):.{digits}g}" for value in points] for digits in range(4, 18))
        texts = next((two for two in rounded if _tells(two, floats(points))), texts)
    return Fixed(label, [" → ".join(text.removesuffix(" 00:00:00") for text in texts)], points)


def _tells(texts: list[str], values: Array) -> bool:
    """Whether rounding has moved neither end by more than a hundredth of the change."""
    is_near = np.abs(np.array(texts, float) - values).max() <= np.ptp(values) / 100
    return bool(is_near) and not any("e+0" in text for text in texts)


def _plus(amount: Any, values: pd.Series) -> object:
    moved = values + amount
    if is_real(amount) and family(moved) == "float":
        steps = floats(moved) - floats(values)
        _check_held(values.name, np.full(len(steps), float(amount)), steps, "Subtract a constant from the column")
    return moved


def _check_held(label: Label, wanted: Array, held: Array, remedy: str) -> None:
    """Raise unless the rows' steps are, after rounding, nearly those that were wanted."""
    known = np.isfinite(wanted) & ~np.isnan(held)
    if np.abs(held - wanted)[known].sum() > _MOST_ROUNDED * np.abs(wanted[known]).sum():
        raise ValueError(
            f"The change is too small for the precision of {label!r}, and rounding would spoil it. {remedy}, or give "
            "a larger change."
        )


def _applied(function: Callable[[pd.Series], object], own: pd.Series) -> pd.Series:
    """The changed column, in the dtype of the original wherever that can hold it."""
    wide = own.copy()
    is_narrow_float = family(own) == "float" and Line.of(own).storage.itemsize < 8
    if family(own) == "integer" and not own.hasnans:
        wide = pd.Series(integers(own).astype(np.int64), own.index, name=own.name)  # a small integer would wrap around
    elif family(own) in ("integer", "float") and (own.dtype.kind != "f" or is_narrow_float):
        wide = pd.Series(floats(own), own.index, name=own.name)
    returned = function(wide)
    if returned is None:
        raise TypeError(f"change for {own.name!r} returned None. It must return the changed column.")
    if not pd.api.types.is_list_like(returned):
        returned = [returned] * len(own)
    moved = align(returned, own.index, f"change for {own.name!r}")
    if is_numeric(own) and not is_numeric(moved):
        raise TypeError(f"change for {own.name!r} must give numbers, but {describe(moved)}")
    if is_narrow_float:
        # The model was fitted in this precision, and may well compute in it.
        with np.errstate(over="ignore"):
            rounded = moved.astype(own.dtype)
        start = floats(own)
        with np.errstate(invalid="ignore"):
            _check_held(own.name, floats(moved) - start, floats(rounded) - start, 'Convert it with astype("float64")')
        return rounded
    if moved.dtype == own.dtype or (
        isinstance(own.dtype, pd.CategoricalDtype) and not moved.dropna().isin(own.dtype.categories).all()
    ):
        return moved
    try:
        with np.errstate(all="ignore"):
            narrow = moved.astype(own.dtype)
    except (TypeError, ValueError, OverflowError):
        return moved
    return narrow if narrow.dropna().tolist() == moved.dropna().tolist() else moved


def _by_function(
    table: Table, summary: DataSummary, label: Label, function: Callable[[pd.Series], object], observed: Range | None
) -> tuple[Table, Moved]:
    """In memory it sees the whole column once, so that it may use the column's own mean or spread."""
    move = partial(_applied, function)
    own = column(table.frame if table.has_rows else summary.probe, label)
    moved = move(own)
    names = [_name_of(function, own, moved)]
    if table.has_rows:
        roles = replace(table.roles, changed=(*table.roles.changed, moved))
        return replace(table, roles=roles), Moved(label, names, len(table.roles.changed), observed)
    half = len(own) // 2
    if half and move(own.iloc[:half]).dropna().tolist() != moved.iloc[:half].dropna().tolist():
        raise ValueError(
            f"change for {label!r} depends on other rows, and on a Dask frame it sees one partition at a time. "
            "Compute such a statistic first, and use its value in the function."
        )
    return table, Moved(label, names, move, observed)


def _name_of(function: object, own: pd.Series, moved: pd.Series) -> str:
    """What it does, if that is simple; else what it is called."""
    if is_numeric(own) and is_numeric(moved) and family(own) != "boolean":
        before, after = floats(own), floats(moved)
        known = np.isfinite(before) & (before != 0)
        for form, amounts in (("×{:.4g}", after[known] / before[known]), ("{:+.4g}", after[known] - before[known])):
            if len(np.unique(before[known])) > 1 and np.allclose(amounts, amounts[0], rtol=1e-5, atol=0):
                return form.format(amounts[0])
    name = getattr(function, "__name__", "")
    return name if name.isidentifier() else "changed"
