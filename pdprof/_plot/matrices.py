"""Figures of tables by variable: correlations and interaction strengths."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pdprof._plot.aesthetics import colours, combinations
from pdprof._plot.canvas import Canvas
from pdprof._plot.naming import title
from pdprof._plot.options import PlotOptions
from pdprof._plot.ordering import given_order
from pdprof._plot.text import LITERAL, points, shortened, text_inches
from pdprof._result.kinds import require
from pdprof._stats.arrays import Array

_MOST_ANNOTATED = 14
_MOST_BARS = 25
_NARROW = 130  # mm: too little for bars and a matrix side by side
_MOST_CORRELATED = 150


def _cell(down: list[str], across: list[str]) -> float:
    return (3.5 if max(len(down), len(across)) <= _MOST_ANNOTATED else 1.35) * points("small") / 72


def _matrix_size(down: list[str], across: list[str]) -> tuple[float, float]:
    width, height = (max(_cell(down, across) * len(names), 1.6) for names in (across, down))
    return width + max(map(text_inches, down)) + 1.2, height + max(map(text_inches, across)) + 0.3


def _cell_in(canvas: Canvas, ax: Axes, down: list[str], across: list[str]) -> float:
    """In inches. Where the user gave the size, the colour bar takes a fifth of it."""
    if canvas.borrowed:
        return 0.8 * ax.bbox.width / ax.figure.dpi / len(across)
    if canvas.options.width is None:
        return _cell(down, across)
    return 0.8 * (canvas.sizes[canvas.axes.index(ax)][0] - max(map(text_inches, down))) / len(across)


def _names(labels: list[object], options: PlotOptions) -> list[str]:
    return [options.labels(label, text) for label, text in zip(labels, shortened(labels), strict=True)]


def _matrix(
    ax: Axes, values: Array, down: list[str], across: list[str], label: str, cell: float, **options: Any
) -> None:
    fits = max(values.shape) <= _MOST_ANNOTATED and cell > text_inches("-0.00", "x-small")
    text = {"annot": bool(fits), "fmt": ".2f", "annot_kws": {"fontsize": "x-small"}}
    # seaborn would draw the labels to test for overlap, and so read them as markup.
    sns.heatmap(
        values, ax=ax, xticklabels=False, yticklabels=False, cbar_kws={"label": label, "shrink": 0.8}, **text, **options
    )
    rotation = 0 if max(map(text_inches, across)) < 0.9 * cell else 90
    ax.set_xticks(np.arange(len(across)) + 0.5, across, rotation=rotation, fontsize="small", **LITERAL)
    ax.set_yticks(np.arange(len(down)) + 0.5, down, rotation=0, fontsize="small", **LITERAL)
    ax.grid(False)


def draw_correlations(matrix: pd.DataFrame, method: str, options: PlotOptions) -> Figure:
    if max(matrix.shape) > _MOST_CORRELATED:
        raise ValueError(f"A figure can name {_MOST_CORRELATED} columns, not {max(matrix.shape)}. List some with x=.")
    down, across = (_names(list(labels), options) for labels in (matrix.index, matrix.columns))
    canvas = Canvas([_matrix_size(down, across)], options)
    name = {"pearson": "Pearson's r", "spearman": "Spearman's rho", "kendall": "Kendall's tau"}[method]
    ax = canvas.axes[0]
    cell = _cell_in(canvas, ax, down, across)
    _matrix(ax, matrix.to_numpy(), down, across, name, cell, vmin=-1, vmax=1, cmap=options.palette or "RdBu_r")
    return canvas.figure


def draw_interactions(ds: xr.Dataset, options: PlotOptions) -> Figure:
    """Overall strengths, and beside them the pairs. Too few given axes for both get the first alone."""
    options.check_used_by("interaction strengths", "col_wrap", "order")
    require(ds, "h2_overall")
    if "variable" not in ds.dims:
        raise ValueError("plot() needs the dimension `variable`. Select with a list: .sel(variable=[...]).")
    facets = [str(dim) for dim in ds["h2_overall"].dims if dim != "variable"]
    strength = ds["h2_overall"].fillna(0).max(facets).values
    if not given_order(options, "variable"):
        ds = ds.isel(variable=np.argsort(-strength, kind="stable")[:_MOST_BARS])
    names, paired = _names(ds["variable"].values.tolist(), options), []
    panels = list(combinations(ds, facets))
    if (options.ax is None or len(options.axes) >= 2 * len(panels)) and "h2_pairwise" in ds and "other" in ds.dims:
        computed = ds["h2_pairwise"].notnull().any([dim for dim in ds["h2_pairwise"].dims if dim != "variable"])
        paired = [name for name in ds["variable"].values[computed.values] if name in ds["other"].values]
    sizes = [(3.0 + max(map(text_inches, names)), max(len(names) * 1.6 * points("small") / 72 + 0.9, 2.2))]
    labels = _names(list(paired), options)
    sizes += [_matrix_size(labels, labels)] if len(paired) > 1 else []
    columns = 1 if options.width is not None and options.width < _NARROW else len(sizes)
    canvas = Canvas(sizes * len(panels), replace(options, col_wrap=options.col_wrap or columns))
    axes = iter(canvas.axes)
    for where in panels:
        panel, ax = ds.isel(where), next(axes)
        ax.barh(np.arange(len(names)), panel["h2_overall"].values, color=colours(1, options.palette)[0])
        for position in np.flatnonzero(panel["h2_overall"].isnull()).tolist():
            ax.text(0, position, " not measured: NaN predictions", va="center", fontsize="small", style="italic")
        ax.set_yticks(np.arange(len(names)), names, fontsize="small", **LITERAL)
        ax.set(ylim=(len(names) - 0.4, -0.6), xlim=(0, max(strength.max() * 1.05, 0.05)), xlabel="overall H²")
        canvas.title(ax, title(ds, where, options.labels))
        sns.despine(ax=ax)
        if len(sizes) > 1:
            pairs = panel["h2_pairwise"].sel(variable=paired, other=paired).transpose("variable", "other").values
            top = max(float(ds["h2_pairwise"].max()), 0.05)
            lower = np.where(np.tri(len(paired), k=-1, dtype=bool), pairs, np.nan)[1:, :-1]
            down, across = labels[1:], labels[:-1]
            ax = next(axes)
            cell = _cell_in(canvas, ax, down, across)
            _matrix(ax, lower, down, across, "pairwise H²", cell, vmin=0, vmax=top, cmap="Blues")
    return canvas.figure
