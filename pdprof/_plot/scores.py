"""The figure of a table from `validate` or `score`: a panel for each metric, and a row for each model or group."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pdprof._plot.aesthetics import Where
from pdprof._plot.contribution_rows import decimals_for, number
from pdprof._plot.effects import interval_notes
from pdprof._plot.estimates import ValueAxis, draw_estimates
from pdprof._plot.legend_layout import note
from pdprof._plot.options import PlotOptions
from pdprof._plot.table_rows import TableKeys, TableRows, estimates_of, read_rows
from pdprof._plot.wording import first_compared, loss_name

SCORES = ("r", "r2", "fvu", "rmse", "bias_loss", "scale_loss")
_LEVELS = ("model", "prediction", "metric")
_PARTS_OF_LOSS = ("miscalibration", "discrimination")  # which have no intervals, and grow as the rows get fewer
_NAMES = {
    "null_loss": "loss of a constant", "d2": "D²", "gini": "Gini", "auc": "AUC", "r2": "R²", "rmse": "RMSE",
    "actual_over_expected": "actual / expected", "fvu": "1 − R²", "bias_loss": "R² lost to bias",
    "scale_loss": "R² lost to scale",
}  # fmt: skip


def draw_scores(table: pd.DataFrame, options: PlotOptions) -> Figure:
    options.check_used_by("a table of scores", "hue", "col_wrap", "height", "aspect", "order", "xlabel", "ylabel")
    if "estimate" not in table:
        table = _with_a_row_for_each_metric(table)
    keys, values = TableKeys.of(table, _LEVELS, ("estimate", "se", "lower", "upper", "p")), estimates_of(table)
    if not keys.by:  # groups would crowd the figure with numbers
        values["text"] = [number(value, decimals_for(abs(value))) for value in values["estimate"].round(10)]
    rows = _with_comparable_metrics(read_rows(keys, values, options))
    notes = interval_notes(rows)
    if "versus" in table.attrs:
        notes.insert(0, note(f"values are differences from {first_compared(table.attrs, options.labels)}"))
    return draw_estimates(rows, lambda panel: _axis(rows, panel), notes)


def _with_comparable_metrics(rows: TableRows) -> TableRows:
    """Without the metrics whose panels would mislead or say nothing, unless the user has chosen among the metrics."""
    ds, order = rows.ds, rows.options.order
    metrics = ds["metric"].values.tolist() if "metric" in ds.dims else []
    listed = order.get("metric") if isinstance(order, Mapping) else order
    is_ordered = isinstance(listed, Iterable) and any(name in metrics for name in listed)
    if is_ordered or not {"loss", "null_loss", "d2"} <= set(metrics):
        return rows
    left_out = set(_PARTS_OF_LOSS)
    if ds.attrs.get("versus") not in (None, "group"):  # on the same rows, the constant is the same
        left_out.add("null_loss")
    return replace(rows, ds=ds.isel(metric=[name not in left_out for name in metrics]))


def _with_a_row_for_each_metric(table: pd.DataFrame) -> pd.DataFrame:
    """A table from `score`, in the form of one from `validate`."""
    if table.index.names == [None] and not pd.api.types.is_integer_dtype(table.index) and len(table) > 1:
        table = table.rename_axis("prediction")
    labels = TableKeys.of(table, _LEVELS, ("n", *SCORES)).labels
    metrics = [name for name in table if name in SCORES and not (name == "fvu" and "r2" in table)]
    long = pd.concat(
        [labels.assign(metric=name, estimate=table[name].to_numpy(float)) for name in metrics], ignore_index=True
    )
    long.attrs = table.attrs
    return long


def _axis(rows: TableRows, panel: Where) -> ValueAxis:
    ds = rows.ds
    metric = str(ds["metric"].values[panel["metric"]]) if "metric" in panel else "estimate"
    loss = ds.attrs.get("loss")
    name = rows.options.labels(metric, loss_name(loss) if metric == "loss" and loss else _NAMES.get(metric))
    ideals = {"actual_over_expected": 1.0} | ({"coverage": loss[1]} if isinstance(loss, tuple | list) else {})
    if "versus" in ds.attrs or metric in _PARTS_OF_LOSS:
        return ValueAxis(name)
    if metric in ideals:
        return ValueAxis(name, ideals[metric], least_reach=0.05)
    # A value that stands alone needs something to be seen against.
    is_alone = np.size(ds["estimate"].isel(panel)) == 1
    return ValueAxis(name, (0.5 if metric == "auc" else 0.0) if is_alone else None)
