"""`predict`: a model's predictions, labelled like the data."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, TypedDict, Unpack, overload

import numpy as np
import pandas as pd
import xarray as xr

from pdprof._docstrings import with_shared_parameters
from pdprof._errors import warning_once
from pdprof._inputs.frame import Label
from pdprof._inputs.roles import Roles
from pdprof._inputs.rows import Rows
from pdprof._models.model import BoundModel
from pdprof._models.outputs import Outputs
from pdprof._partitions import Table, blank_rule, narrowed, spanning
from pdprof._partitions.blank import BlankRule
from pdprof._progress import progress_bar
from pdprof._result.class_name import single_class
from pdprof._run.bound_inputs import BoundInputs, CallOptions
from pdprof._run.data_summary import TakeCensus
from pdprof._run.held_out import HeldOutRows
from pdprof._run.loop import run
from pdprof._run.own_rows import predict_own_rows
from pdprof._stats.arrays import Array
from pdprof._types import (
    AnyArray,
    ArrowTable,
    Columns,
    DaskFrame,
    Data,
    OneLabel,
    OneModel,
    Output,
    PerRow,
    PolarsFrame,
    Scale,
)
from pdprof._uncertainty.fits import Fits

_InMemory = pd.DataFrame | AnyArray


class _Options(TypedDict, total=False):
    """The arguments of `predict` that have no say in the type of its result."""

    weights: PerRow | None
    exposure: PerRow | None
    features: Columns | None
    scale: Scale
    seed: int
    progress: bool | None


# A Dataset and a Dask frame answer to any attribute, so they must come before the protocols of polars and Arrow.
@overload
def predict(  # type: ignore[overload-overlap]
    data: xr.Dataset, model: object, *, output: Output = None, **options: Unpack[_Options]
) -> xr.DataArray: ...
@overload
def predict(
    data: _InMemory, model: Mapping[Any, object], *, output: Output = None, **options: Unpack[_Options]
) -> pd.DataFrame: ...
@overload
def predict(
    data: _InMemory, model: OneModel | Fits, *, output: OneLabel, **options: Unpack[_Options]
) -> pd.Series[float]: ...
@overload
def predict(
    data: _InMemory, model: object, *, output: Output = None, **options: Unpack[_Options]
) -> pd.Series[float] | pd.DataFrame: ...
@overload
def predict(data: DaskFrame, model: object, *, output: Output = None, **options: Unpack[_Options]) -> Any: ...
@overload
def predict(
    data: PolarsFrame | ArrowTable, model: object, *, output: Output = None, **options: Unpack[_Options]
) -> pd.Series[float] | pd.DataFrame: ...
@warning_once
@with_shared_parameters
def predict(
    data: Data,
    model: object,
    *,
    weights: PerRow | None = None,
    exposure: PerRow | None = None,
    features: Columns | None = None,
    output: Output = None,
    scale: Scale = "response",
    seed: int = 0,
    progress: bool | None = None,
) -> Any:
    """Predict each row, with the columns, class and scale that every other call would use.

    Parameters
    ----------
    {data}
    {model}
    weights : column label, array or Series, optional
        Rows of weight 0 do not reach the model, and get NaN. Other weights make no difference.
    exposure : column label, array or Series, optional
        The time or size behind a count or an amount. Predictions are then per unit of it: those of a model that takes
        this column are divided by it, and any others are read as rates already.
    {features}
    {output}
    {scale}
    seed : int, default 0
        Has no effect, since nothing here is random. It lets one dict of options serve several calls.
    {progress}

    Returns
    -------
    Series, DataFrame or DataArray
        A Series named ``prediction`` on the frame's index, or a DataFrame with a column for each output or model where
        there are several. For a Dask frame it is lazy. For a Dataset it is a DataArray on that Dataset's dimensions.
        A pandas result for one class names it in ``attrs["output"]``. By default that is the second of two classes: for
        "bad" and "good" it is "good", so a risk needs ``output="bad"``.

    See Also
    --------
    pdprof.r2 : How well the predictions fit.
    pdprof.contributions : Why a row got its prediction.

    Notes
    -----
    The values are those of the model's own ``predict``, or for a classifier ``predict_proba``. A blank row does not
    reach the model, and gets NaN.

    Folds predict each row by the model that held it out. A row that several held out gets their mean, which fits better
    than any of them does. To score such folds, pass the folds themselves.

    Examples
    --------
    >>> import pandas as pd
    >>> import pdprof
    >>> df = pd.DataFrame({"a": [1, 2]}, index=["first", "second"])
    >>> df.explain.predict(lambda d: 10 * d.a)
    first     10.0
    second    20.0
    Name: prediction, dtype: float64
    """
    options = CallOptions(features, output=output, scale=scale, seed=seed, progress=progress)
    bound = BoundInputs.open(data, model, Roles.given(weights=weights, exposure=exposure), options, averages=False)
    table = spanning(bound.table, bound.columns)
    held_out = HeldOutRows.of(table, bound.models)
    table = held_out.numbered(table)
    census = TakeCensus(bound.columns)
    first_pass = run(narrowed(table, bound.columns, bound.inputs), [census])
    probed = [model.probed_on(first_pass[census].probe) for model in bound.models]
    outputs = [model.outputs for model in probed]
    columns = _columns(bound.model_names, outputs)
    predicting = _Predict(bound.models, outputs, columns, blank_rule(table, bound.columns, bound.inputs), held_out)
    with progress_bar(table.progress if table.has_rows else False, "Predicting", since=table.opened) as advance:
        predictions = table.map_rows(predicting, columns, like=first_pass.table)
        advance(1)
    if table.cells is not None:
        return _on_cells(predictions if table.has_rows else predictions.compute(), table, table.cells)
    classes = set(map(single_class, probed)) - {None}
    if table.has_rows and len(classes) == 1:
        predictions.attrs = {"output": classes.pop()}
    return predictions if columns.names != [None] else predictions["prediction"]


def _columns(names: list[Label] | None, outputs: list[Outputs]) -> pd.Index:
    has_outputs = any(chosen.is_dimension for chosen in outputs)
    index: pd.Index
    if names is None:
        index = pd.Index(outputs[0].labels or [], name="output") if has_outputs else pd.Index(["prediction"])
    elif not has_outputs:
        index = pd.Index(names, name="model", tupleize_cols=False)
    else:
        pairs = [(name, label) for name, chosen in zip(names, outputs, strict=True) for label in chosen.labels or [0]]
        index = pd.MultiIndex.from_tuples(pairs, names=["model", "output"])
    return index


@dataclass(frozen=True)
class _Predict:
    models: list[BoundModel]
    outputs: list[Outputs]
    columns: pd.Index
    rule: BlankRule | None
    held_out: HeldOutRows

    def __call__(self, rows: Rows) -> pd.DataFrame:
        kept = np.delete(np.arange(len(rows)), self.rule.blank(rows) if self.rule else [])
        # A row without exposure still has a rate.
        real = replace(rows.take(kept), roles=replace(rows.take(kept).roles, exposure=None))
        values = np.full((len(rows), len(self.columns)), np.nan)
        values[kept] = np.hstack([self._predict(index, real) for index in range(len(self.models))])
        return pd.DataFrame(values, rows.frame.index, self.columns)

    def _predict(self, index: int, rows: Rows) -> Array:
        copies = HeldOutRows([self.held_out.by_model[index]]).copies(rows)
        width = len(self.outputs[index].picked)
        values = predict_own_rows(self.models[index], copies, copies.weights > 0, width, copies.folds(0)).values
        if len(copies) == len(rows):
            return values
        return np.add.reduceat(values * copies.shares[:, None], np.flatnonzero(copies.is_first_copy))


def _on_cells(predictions: pd.DataFrame, table: Table, cells: xr.Dataset) -> xr.DataArray:
    coords = cells.drop_vars(table.added_columns, errors="ignore").coords
    values = predictions.to_numpy().reshape(*cells.sizes.values(), -1)
    array = xr.DataArray(values, coords, dims=[*cells.sizes, "<column>"], name="prediction")
    columns = predictions.columns
    if isinstance(columns, pd.MultiIndex):
        labels = {name: columns.unique(name) for name in ("model", "output")}
        stacked = array.assign_coords(xr.Coordinates.from_pandas_multiindex(columns, "<column>"))
        return stacked.unstack("<column>").sel(labels)
    if columns.name is None:
        return array.squeeze("<column>")
    return array.rename({"<column>": columns.name}).assign_coords({columns.name: list(columns)})
