"""Build the Dataset of a profile."""

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from pdprof._inputs.grid import Grid, LevelGrid, LineGrid
from pdprof._inputs.levels import codes_in, factorise
from pdprof._result.band import CHECK_NAME, MEANING
from pdprof._result.kinds import KIND_ATTR, ResultKind
from pdprof._result.labels import as_number, as_text, joined_labels, level_values, storable, zone_name
from pdprof._stats.arrays import Array

FORMAT = 1
LEADING = ("kind", "model", "group", "output", "row", "cluster", "draw")


class Field(NamedTuple):
    dims: tuple[str, ...]  # all that it can have; a call has only some of the leading ones
    long_name: str
    padding: Any = np.nan


_CURVE = ("kind", "model", "group", "output", "variable", "point")
_DATA = ("group", "variable", "point")
FIELDS = {
    "yhat": Field(_CURVE, "prediction"),
    "se": Field(_CURVE, "standard error"),
    "lower": Field(_CURVE, "lower end of the confidence band"),
    "upper": Field(_CURVE, "upper end of the confidence band"),
    "band_margin": Field(_CURVE, "half the width that the band would have if it were symmetric"),
    "band_skew": Field(_CURVE, "second-order term of the error, which skews the band of the centred curve"),
    "band_check": Field(_CURVE, CHECK_NAME),
    "yhat_error": Field((*_CURVE[:4], "draw", *_CURVE[4:]), "error from fitting the model"),
    "freedom": Field(("model",), "degrees of freedom"),
    "level_freedom": Field(("model", "variable", "point"), "degrees of freedom at a rare level"),
    "p_flat": Field(_CURVE[:-1], "p-value of the test that the curve is flat"),
    "p_zero": Field(_CURVE[:-1], "p-value of the test that the difference is 0 at every point"),
    "tested_points": Field(_CURVE[:-1], "points of the curve that was tested"),
    "yhat_missing": Field(_CURVE[:-1], "prediction where the variable is missing"),
    "ice": Field(("model", "output", "row", "variable", "point"), "prediction"),
    "row_value": Field(("row", "variable"), "the row's own value"),
    "row_prediction": Field(("model", "output", "row"), "the row's own prediction"),
    "n": Field(_DATA, "rows nearest to the point", 0),
    "weight": Field(_DATA, "row weight at the point", 0.0),
    "weight_overlap": Field(_DATA, "sum of weight * t * (1 - t) over the interval above the point", 0.0),
    "n_missing": Field(_DATA[:-1], "rows where the variable is missing"),
    "baseline": Field(("model", "group", "output"), "mean prediction"),
    "observed": Field(("group", "output", "variable", "point"), "mean observed response"),
    "observed_weight": Field(_DATA, "weight of the rows behind observed and predicted", 0.0),
    "predicted": Field(_CURVE[1:], "mean prediction of the nearest rows"),
    "support": Field(_DATA, "share of rows near real data"),
    "walk": Field(("model", "variable", "point"), "position in the order of accumulation"),
    "bandwidth": Field(("variable",), "kernel bandwidth"),
    "rows_used": Field(("variable",), "rows that were averaged over", 0),
    "share": Field(("group",), "the region's share of the rows"),
    "explained": Field((), "share of the curves' scatter that the regions remove"),
}
# Names that a column of `by` cannot take for its coordinate, in any kind of result.
_TAKEN = {
    *FIELDS, *LEADING, *MEANING, "variable", "point", "grid", "label", "timezone", "centered", "condition", "other",
    "cluster_size", "importance", "prediction", "bin", "left", "right", "actual", "expected", "ratio",
}  # fmt: skip


@dataclass(frozen=True)
class Axis:
    """A leading dimension; or a scalar coordinate; or, without labels, nothing at all."""

    labels: Any = None
    is_dimension: bool = True

    def coordinate(self, name: str) -> xr.Variable:
        values, zone = storable(self.labels)
        attrs = {"timezone": zone} if zone else {}
        return xr.Variable(name, values, attrs) if self.is_dimension else xr.Variable((), values[0], attrs)


@dataclass
class VariableArrays:
    """One variable's arrays, each with all of its field's dimensions but `variable`."""

    grid: Grid
    fields: dict[str, Array] = field(default_factory=dict)
    row_values: pd.Series | None = None


def grid_values(grid: Grid) -> tuple[Array, str, str]:
    """The points as a result holds them, the name of their type, and their time zone."""
    if isinstance(grid, LineGrid):
        values = grid.line.shown(grid.keys)
        return values, values.dtype.name, zone_name(grid.line)
    values, zone = storable(grid.levels)
    return values, f"category[{'str' if values.dtype.kind == 'U' else values.dtype.name}]", zone


def labelled(values: Array, dims: tuple[str, ...], axes: dict[str, Axis], long_name: str) -> xr.Variable:
    """Drop the leading dimensions that the call does not have."""
    absent = [dim for dim in dims if dim in LEADING and not _is_dimension(axes.get(dim))]
    return xr.Variable(dims, values, {"long_name": long_name}).isel(dict.fromkeys(absent, 0))


def _is_dimension(axis: Axis | None) -> bool:
    return axis is not None and axis.labels is not None and axis.is_dimension


def coordinates(axes: dict[str, Axis]) -> dict[str, Any]:
    coords = {name: axis.coordinate(name) for name, axis in axes.items() if axis.labels is not None}
    if "group" in coords and isinstance(groups := axes["group"].labels, pd.MultiIndex):
        coords["group"] = xr.Variable("group", joined_labels(groups))
        for level, column in enumerate(groups.names):
            name = re.sub(r"[/\\\x00-\x1f]|^\W|\s$", "_", str(column))  # what netCDF and Zarr refuse
            while not name or name in _TAKEN or name in coords or name.startswith(("grid_", "variable_", "row_")):
                name = f"group_{name}"
            coords[name] = Axis(level_values(groups, level)).coordinate("group")
            coords[name].attrs |= by_column_attrs(str(column), level, groups.nlevels)
    return coords


def by_column_attrs(column: str, position: int, count: int) -> dict[str, Any]:
    """The attributes that mark a coordinate as one of several columns of `by`."""
    return {"long_name": column, "by_position": position, "by_count": count}


def by_columns(ds: xr.Dataset) -> list[str]:
    """The coordinates that the groups' labels were joined from, in order; none unless all are still there."""
    names = [str(name) for name, coord in ds.coords.items() if "by_position" in coord.attrs]
    if "group" not in ds.coords or any(ds[name].attrs["by_count"] != len(names) for name in names):
        return []
    return sorted(names, key=lambda name: ds[name].attrs["by_position"])


def as_attrs(kind: ResultKind, settings: dict[str, Any]) -> dict[str, Any]:
    """The attributes of a result. netCDF holds text and numbers, and neither booleans nor None."""
    kept = {name: value for name, value in settings.items() if value is not None}
    plain = {name: v if type(v) in (int, float) else str(v) for name, v in kept.items()}
    return {"pdprof_format": FORMAT, KIND_ATTR: kind.value, **plain}


def padded(
    panels: list[VariableArrays], shared: dict[str, Array], axes: dict[str, Axis], settings: dict[str, Any]
) -> xr.Dataset:
    """The form for a list of variables. `shared` holds the fields that have no `variable`."""
    size = max(len(panel.grid) for panel in panels)
    if "yhat_error" in panels[0].fields:
        axes = axes | {"draw": Axis(pd.RangeIndex(panels[0].fields["yhat_error"].shape[-2]))}
    values, types, zones = zip(*(grid_values(panel.grid) for panel in panels), strict=True)
    numbers = [
        np.arange(len(points), dtype=float) if isinstance(panel.grid, LevelGrid) else as_number(points)
        for panel, points in zip(panels, values, strict=True)
    ]
    coords = coordinates(axes) | {
        "variable": np.array([str(panel.grid.label) for panel in panels], dtype=str),
        "point": ("point", np.arange(size), {"long_name": "position in the grid (not a value)"}),
        "grid": (_DATA[1:], _stack(numbers, size, np.nan), {"long_name": "value"}),
        "label": (_DATA[1:], _stack([as_text(points) for points in values], size, "")),
        "grid_type": ("variable", np.array(types, dtype=str)),
    }
    if any(zones):
        coords["timezone"] = ("variable", np.array(zones, dtype=str))
    arrays = dict(shared)
    row_values = [_row_values(panel.grid, panel.row_values) for panel in panels if panel.row_values is not None]
    if row_values:
        arrays["row_value"] = np.stack([number for number, _ in row_values], axis=-1)
        if any(kind.startswith(("category", "datetime", "timedelta")) for kind in types):
            coords["row_label"] = (("row", "variable"), np.stack([text for _, text in row_values], axis=-1))
    variables = {}
    for name, (dims, long_name, padding) in FIELDS.items():
        parts = [panel.fields.pop(name, None) for panel in panels]
        if any(part is not None for part in parts):
            arrays[name] = _stack(parts, size if "point" in dims else None, padding)
        if name in arrays:
            # An observed response is one series, unless it is the share of each of several classes.
            is_one = name == "observed" and arrays[name].shape[1] == 1
            variables[name] = labelled(arrays[name], dims, axes | ({"output": Axis()} if is_one else {}), long_name)
    if isinstance(sources := settings.get("uncertainty_source"), list):
        settings = settings | {"uncertainty_source": "; ".join(dict.fromkeys(sources))}
        if len(set(sources)) > 1:
            coords["uncertainty_source"] = ("model", np.array(sources, dtype=str))
    return xr.Dataset(variables, coords, as_attrs(ResultKind.PROFILE, settings))


def with_fields(ds: xr.Dataset, fields: dict[str, xr.Variable]) -> xr.Dataset:
    """The padded form with these fields added or replaced, each with its long name, and in its usual place."""
    for name, values in fields.items():
        ordered = values.transpose(*FIELDS[name].dims, missing_dims="ignore")
        ds = ds.assign({name: (ordered.dims, ordered.values, {"long_name": FIELDS[name].long_name})})
    return ds[[name for name in FIELDS if name in ds.data_vars]]


def _stack(parts: list[Any], size: int | None, padding: Any) -> Array:
    """Join along `variable`, which comes last, or before the points if there is a `size` to pad them to."""
    present = [part for part in parts if part is not None]
    if size is None:
        return np.stack([np.full(present[0].shape, padding) if part is None else part for part in parts], axis=-1)
    if len(parts) == 1:
        return np.asarray(present[0][..., None, :])  # which spares a copy of what may be most of the memory
    dtype = np.result_type(*(part.dtype for part in present))
    whole = np.full((*present[0].shape[:-1], len(parts), size), padding, dtype)
    for index, part in enumerate(parts):
        if part is not None:
            whole[..., index, : part.shape[-1]] = part
    return whole


def _row_values(grid: Grid, values: pd.Series) -> tuple[Array, Array]:
    """Each row's value on the scale of `grid`, and as text where that number does not tell it."""
    if isinstance(grid, LineGrid):
        shown = grid.line.shown(grid.line.read(values)[0])
        text = as_text(shown) if grid.line.is_time else np.full(len(shown), "")
        return np.where(values.isna(), np.nan, as_number(shown)), text
    points = grid_values(grid)[0]
    codes, levels = factorise(values)
    position = codes_in(values, grid.levels)
    others = storable(levels)[0]
    fits = points.dtype.kind in ("U", others.dtype.kind)
    text = np.append(as_text(others) if fits else [""] * len(levels), "")[codes]
    on_grid = position >= 0
    return np.where(on_grid, position, np.nan), np.where(on_grid, as_text(points)[position], text)
