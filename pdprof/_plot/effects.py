"""The figure of a table of effects: a row for each contrast, with its estimate and interval."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pdprof._plot.estimates import ValueAxis, draw_estimates
from pdprof._plot.legend_layout import Entries, note
from pdprof._plot.naming import names_along
from pdprof._plot.options import PlotOptions
from pdprof._plot.table_rows import TableKeys, TableRows, estimates_of, read_rows
from pdprof._plot.wording import band_name, first_compared
from pdprof._result.quantity import prediction_name, ratio_name, units_note

_LEVELS = ("variable", "contrast", "model", "output")
_FIELDS = ("before", "after", "share_up", "share_down", "n", "se", "p", "estimate", "lower", "upper")


def draw_effects(table: pd.DataFrame, options: PlotOptions) -> Figure:
    options.check_used_by(
        "a table of effects", "hue", "col_wrap", "sharex", "height", "aspect", "order", "xlabel", "ylabel"
    )
    if not isinstance(table, pd.DataFrame) or "estimate" not in table:
        raise ValueError("This figure needs a table from effects(), with its column 'estimate'.")
    rows = read_rows(TableKeys.of(table, _LEVELS, _FIELDS), estimates_of(table), options)
    kinds = {text if text in ("slope", "elasticity") else "change" for text in rows.contrasts}
    is_ratio = kinds == {"change"} and _is_ratio(table)
    axis = ValueAxis(_value_name(rows, kinds, is_ratio), reference=float(is_ratio), is_log=is_ratio)
    return draw_estimates(rows, lambda _: axis, interval_notes(rows))


def _value_name(rows: TableRows, kinds: set[str], is_ratio: bool) -> str:
    ds, attrs, labels = rows.ds, rows.ds.attrs, rows.options.labels
    output = ds["output"].item() if ds.sizes.get("output") == 1 else attrs.get("output")
    subject = prediction_name(attrs, labels, output)
    if is_ratio:
        name = ratio_name("relativity" if "exposure" in attrs else "ratio", attrs, labels, output)
        if not all(" vs " in contrast for contrast in rows.contrasts):  # levels have no before and after
            name += ", after / before"
    elif kinds == {"elasticity"}:
        name = f"elasticity of {subject}"
    else:
        start = "slope of " if kinds == {"slope"} else "change in " if kinds == {"change"} else "effect on "
        name = start + subject + units_note(attrs, with_units=kinds == {"change"})
    if not attrs.get("versus"):
        return name
    return f"{name}, {'over' if is_ratio else 'minus'} that for {first_compared(attrs, labels)}"


def interval_notes(rows: TableRows) -> Entries:
    """What the intervals are: said once, or for each model where their errors have different sources."""
    ds, labels = rows.ds, rows.options.labels
    if "lower" not in ds:
        return []

    def meaning(source: str) -> str:
        return labels(band_name(ds.attrs.get("ci"), ds.attrs.get("uncertainty", ""), source))

    sources = {str(model): source for model, source in ds.attrs.get("uncertainty_sources", {}).items()}
    models = [str(model) for model in ds["model"].values] if "model" in ds.coords else []
    if not models or not set(models) <= set(sources):
        return [note(f"lines: {meaning(ds.attrs.get('uncertainty_source', ''))}")]
    named = zip(names_along(ds, "model", labels), models, strict=True)
    return [note(f"lines of {name}: {meaning(sources[model])}") for name, model in named]


def _is_ratio(table: pd.DataFrame) -> bool:
    """A table that was saved as text has lost its attrs, and then its numbers must tell."""
    if "compare" in table.attrs:
        return bool(table.attrs["compare"] == "ratio")
    if {"before", "after"} <= set(table.columns):
        for is_ratio, expected in ((False, table["after"] - table["before"]), (True, table["after"] / table["before"])):
            if np.allclose(table["estimate"], expected, rtol=0.01, atol=0, equal_nan=True):
                return is_ratio
    raise ValueError(
        "The table has lost its attrs, so it is not clear whether it holds differences or ratios. "
        'Set table.attrs["compare"] to "difference" or "ratio".'
    )
