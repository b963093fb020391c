"""Figures. matplotlib and seaborn are slow to import, so the modules that draw are loaded on first use."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import pandas as pd
import xarray as xr

from pdprof._errors import warning_once
from pdprof._result.user_labels import Labels
from pdprof._scores.correlation import corr_r
from pdprof._scores.fit import pair_up
from pdprof._types import AxesLike, Columns, Data, Method, Order, Output, PerRow

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Names: TypeAlias = Mapping[Any, str] | None


@warning_once
def plot(
    result: "xr.Dataset | pd.DataFrame | pd.Series[Any] | xr.DataArray",
    *,
    ax: AxesLike = None,
    hue: str | None = None,
    col_wrap: int | None = None,
    sharex: bool = True,
    sharey: bool = True,
    palette: Any = None,
    height: float | None = None,
    aspect: float = 1.35,
    xscale: Literal["auto", "linear", "log"] = "auto",
    limits: Literal["rows", "all"] = "rows",
    ratio: bool = False,
    max_curves: int = 100,
    top: int | None = None,
    order: Order = None,
    labels: Names = None,
    xlabel: str | None = None,
    ylabel: str | None = None,
    legend: bool = True,
    letters: bool = False,
    width: float | None = None,
) -> "Figure":
    """Draw any result: profiles, clusters, regions, a joint profile, interactions, calibration or contributions.

    Profiles get a panel per variable, most important first. An accumulated profile that shares axes
    with predictions is lifted by ``baseline``. A band is drawn only while it belongs to its curve: after
    arithmetic on the result it is left out, with a warning.

    Contributions get a waterfall for each of up to four cases, and a beeswarm for more. One variable's
    contributions to many cases are drawn against its values.

    Parameters
    ----------
    ax : matplotlib Axes, or an array of them
        Where to draw, with one for each panel. What they already show stays in view.
    hue : str
        The dimension told apart by colour. A second one gets line styles, and any more get panels.
        It may also be one of several columns of ``by``.
    col_wrap : int
        The most panels in a row.
    sharey : bool
    palette : seaborn palette, or dict of colours by label
        Default: the theme's colours if one is set, else a palette for colour-blind readers.
    height, aspect : float
        Each panel's height in inches, and its width over its height.
    xscale : {"auto", "linear", "log"}
        "auto" gives a log scale to a variable whose tail would squeeze the rest into a corner. "log" gives one
        to every numeric variable, whose grid must then be positive.
    max_curves : int
        The most individual curves drawn in a panel.
    top : int
        How many contributions get a row of their own, by default 10. The rest are pooled, if they are several.
    order : list, or dict of lists
        The variables, levels, models or groups to draw, in order. To order several of those, use a dict such
        as ``{"variable": [...], "model": [...], "town": [...]}``.
    labels : dict
        Your own text for variables, levels, models, groups, the response or an entry of the legend. A key such as
        ``("sex", 0)`` names a level of one variable only. Keys that the figure does not use are ignored.
    ylabel : str
        Names the y axis, or the colour bar of a surface.
    legend : bool
    width : float
        The figure's width in millimetres, such as 85 or 175 for a journal. It also sets type of 7 points and up,
        and colours that differ in grey.

    Returns
    -------
    matplotlib.figure.Figure
        Unless it is your own, its ``savefig`` keeps text as text in PDF and SVG.

    Examples
    --------
    >>> df = pd.DataFrame({"area": [30, 50, 70, 90]})
    >>> ds = df.explain.profile(lambda d: 10 * d.area, "area")
    >>> figure = ds.explain.plot(width=85, labels={"area": "Area (m²)"}, ylabel="Rent")
    >>> figure.axes[0].get_xlabel()
    'Area (m²)'
    """
    from pdprof._plot.options import PlotOptions
    from pdprof._plot.result import draw_any

    options = PlotOptions(
        ax=ax, hue=hue, col_wrap=col_wrap, sharex=sharex, sharey=sharey, palette=palette, height=height, aspect=aspect,
        xscale=xscale, limits=limits, ratio=ratio, max_curves=max_curves, top=top, order=order, labels=Labels.of(labels),
        xlabel=xlabel, ylabel=ylabel, legend=legend, letters=letters, width=width,
        is_strict=True,
    )  # fmt: skip
    return draw_any(result, options)


@warning_once
def plot_effects(
    table: pd.DataFrame,
    *,
    ax: AxesLike = None,
    hue: str | None = None,
    col_wrap: int | None = None,
    sharex: bool = True,
    palette: Any = None,
    height: float | None = None,
    order: Order = None,
    labels: Names = None,
    xlabel: str | None = None,
    ylabel: str | None = None,
    legend: bool = True,
    letters: bool = False,
    width: float | None = None,
) -> "Figure":
    """Draw a table from `effects`: a row for each contrast, with its estimate and any interval.

    Rows come in the table's order, so filter and sort it first. Ratios get a log axis, with a line at 1.

    Parameters
    ----------
    table : DataFrame
    hue : {"model", "group", "output"}
        What is told apart by colour and marker. The rest get panels, or rows if they are many.
    sharex : bool
        Give all panels the same range.
    xlabel : str
        Names the axis of the estimates.

    The other arguments are those of a result's ``.explain.plot``.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> table = pd.DataFrame({"variable": "area", "contrast": ["+10"], "before": 500, "after": 600, "estimate": 100})
    >>> table.explain.plot_effects().axes[0].get_xlabel()
    'change in prediction'
    """
    from pdprof._plot.effects import draw_effects
    from pdprof._plot.options import PlotOptions
    from pdprof._plot.result import drawing

    options = PlotOptions(
        ax=ax, hue=hue, col_wrap=col_wrap, sharex=sharex, palette=palette, height=height,
        order=order, labels=Labels.of(labels), xlabel=xlabel, ylabel=ylabel, legend=legend, letters=letters, width=width,
    )  # fmt: skip
    with drawing(options):
        return draw_effects(table, options)


@warning_once
def plot_corr(
    data: Data,
    x: Columns | None = None,
    y: Columns | None = None,
    *,
    method: Method = "pearson",
    weights: PerRow | None = None,
    ax: "Axes | None" = None,
    palette: Any = None,
    labels: Names = None,
    width: float | None = None,
) -> "Figure":
    """Draw `corr_r` as a heat map, and return the matplotlib Figure. `labels` and `width` are those of `plot`."""
    from pdprof._plot.matrices import draw_correlations
    from pdprof._plot.options import PlotOptions
    from pdprof._plot.page import print_style

    options = PlotOptions(ax=ax, palette=palette, labels=Labels.of(labels), width=width)
    correlations = corr_r(data, x, y, method=method, weights=weights)
    matrix = (
        pd.DataFrame(correlations)
        if isinstance(correlations, pd.DataFrame | pd.Series)
        else pd.DataFrame([[correlations]], [x], [y])
    )
    with print_style(width):
        return draw_correlations(matrix, method, options)


@warning_once
def plot_fit(
    data: Data,
    pred: Any,
    target: PerRow | None = None,
    *,
    weights: PerRow | None = None,
    by: PerRow | None = None,
    exposure: PerRow | None = None,
    features: Columns | None = None,
    output: Output = None,
    ax: AxesLike = None,
    col_wrap: int | None = None,
    sharey: bool = True,
    palette: Any = None,
    height: float | None = None,
    labels: Names = None,
    ylabel: str | None = None,
    legend: bool = True,
    letters: bool = False,
    width: float | None = None,
) -> "Figure":
    """Draw observed against predicted values, and return the matplotlib Figure.

    r measures how near the points lie to the line of observed on predicted, and R² how near they lie to the
    identity line. The two lines are one exactly when ``bias_loss`` and ``scale_loss`` are 0.

    Each prediction and group gets a panel. Past 3,000 rows, points give way to their density. Classes, counts and
    other targets in which a few values take most rows are shown as the means of bins of rows.
    The other arguments are those of `r2`, and of a result's ``.explain.plot``.

    Examples
    --------
    >>> df = pd.DataFrame({"y": [1, 2, 3, 4, 5]})
    >>> df.explain.plot_fit(10 * df.y, "y").axes[0].get_title()
    'r = 1, R² = -444.5'
    """
    from pdprof._plot.fit import draw_fit
    from pdprof._plot.options import PlotOptions
    from pdprof._plot.result import drawing

    options = PlotOptions(
        ax=ax, col_wrap=col_wrap, sharey=sharey, palette=palette, height=height, labels=Labels.of(labels),
        ylabel=ylabel, legend=legend, letters=letters, width=width,
    )  # fmt: skip
    paired = pair_up(data, pred, target, weights=weights, by=by, exposure=exposure, features=features, output=output)
    with drawing(options):
        return draw_fit(paired, options)
