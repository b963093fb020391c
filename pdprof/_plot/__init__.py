"""Figures. matplotlib and seaborn are slow to import, so the modules that draw are loaded on first use."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import pandas as pd
import xarray as xr

from pdprof._errors import warning_once
from pdprof._plot.parameters import with_figure_parameters
from pdprof._result.user_labels import Labels
from pdprof._scores.correlation import corr_r
from pdprof._scores.fit import pair_up
from pdprof._types import AxesLike, Columns, Data, Method, Order, Output, PerRow

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Names: TypeAlias = "Mapping[Any, str] | pd.Series[Any] | None"


@warning_once
@with_figure_parameters
def plot(
    result: xr.Dataset | pd.DataFrame | pd.Series[Any] | xr.DataArray,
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
) -> Figure:
    """Draw any result of pdprof, a Dataset or a table.

    The figure follows from the result, also after you have selected from it or sorted it:

    - `profile`, `regions`, `cluster`: a panel of curves for each variable, most important first.
    - `joint_profile`: a surface, or lines where one variable has a few levels.
    - `interactions`: a bar for each variable, and a matrix of the pairs.
    - `calibration`: actual and expected values in each bin.
    - `contributions`: a waterfall for each of up to four cases, and a beeswarm for more. One variable's contributions
      to many cases are drawn against its values.
    - `effects`, `weak_spots`: a row for each contrast or spot, with its interval.
    - `validate`, `score`: a panel for each metric, and a row for each model or group.
    - `permutation_importance`, `importance`, `diagnose`: a bar for each variable, with any verdict.

    An option that the figure has no use for raises an error, which lists those that it takes.

    Parameters
    ----------
    result : Dataset, DataFrame, Series or DataArray
        What a call of pdprof returned, or a part of it that keeps its labels, such as ``table.head()``.
    {ax}
    hue : str, optional
        What is told apart by colour: "model", "group", "output", "kind", or one of several columns of ``by``. For
        curves, a second dimension gets line styles. Any others get panels. Default: chosen from the result.
    {col_wrap}
    {sharex}
    {sharey}
    {palette}
    {height}
    aspect : float, default 1.35
        Each panel's width over its height.
    xscale : {"auto", "linear", "log"}, default "auto"
        The axis of a numeric variable. "auto" compresses it where a heavy tail would squeeze most rows into a corner.
        "log" gives every numeric variable a log axis, and raises an error unless all of its values are positive.
    limits : {"rows", "all"}, default "rows"
        With "rows", the axes of a profile follow the bulk of the rows, and an arrow marks a curve that goes on to a few
        far ones. A vast band or interval may run off the panel. Levels, and cases that you chose, always stay in view.
        A small bin's ratio may lie off the panel, and a scatter of contributions leaves out cases with very far values.
        "all" shows everything that was computed.
    ratio : bool, default False
        For a calibration, draw actual over expected, about a line at 1.
    max_curves : int, default 100
        The most individual curves in a panel. Any more are represented by a seeded sample.
    top : int, optional
        For contributions, how many variables get a row of their own. The rest are pooled. Default: ten.
    {order}
    {labels}
    {xlabel}
    {ylabel}
    {legend}
    {letters}
    {width}

    Returns
    -------
    {figure}

    See Also
    --------
    pdprof.plot_fit : Observed against predicted values.
    pdprof.plot_corr : Correlations as a heat map.
    pdprof.compare : Join results, to draw them together.
    pdprof.to_frame : A result as a tidy table, for a figure of your own.

    Notes
    -----
    An accumulated profile that shares its axes with predictions is lifted by ``baseline``. A band is drawn only while
    it belongs to its curve: after arithmetic on the result it is left out, with a warning.

    Examples
    --------
    >>> import pandas as pd
    >>> import pdprof
    >>> df = pd.DataFrame({"area": [30, 50, 70, 90], "rent": [350, 480, 720, 880]})
    >>> ds = df.explain.profile(lambda d: 10 * d.area, "area")
    >>> figure = ds.explain.plot(width=85, labels={"area": "Area (m²)"}, ylabel="Rent")
    >>> figure.axes[0].get_xlabel()
    'Area (m²)'

    A table is drawn in the same way.

    >>> scores = df.explain.score({"low": 9 * df.area, "high": 11 * df.area}, "rent")
    >>> [ax.get_xlabel() for ax in scores[["r2", "rmse"]].explain.plot().axes]
    ['R²', 'RMSE']
    """
    from pdprof._plot.options import PlotOptions
    from pdprof._plot.result import draw_any

    options = PlotOptions(
        ax=ax, hue=hue, col_wrap=col_wrap, sharex=sharex, sharey=sharey, palette=palette, height=height, aspect=aspect,
        xscale=xscale, limits=limits, ratio=ratio, max_curves=max_curves, top=top, order=order,
        labels=Labels.of(labels), xlabel=xlabel, ylabel=ylabel, legend=legend, letters=letters, width=width,
        is_strict=True,
    )  # fmt: skip
    return draw_any(result, options)


@warning_once
@with_figure_parameters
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
) -> Figure:
    """Draw a table from `effects`: a row for each contrast, with its estimate and any interval.

    Rows come in the table's order, so filter and sort it first. Ratios get a log axis, with a line at 1.

    Parameters
    ----------
    table : DataFrame
        A result of `effects`, or some of its rows. It may have been saved as text and read back.
    {ax}
    hue : {"model", "group", "output"}, optional
        What is told apart by colour and marker. The rest get panels, or rows if they are more than six. Default: the
        first of the three that the table has several of.
    {col_wrap}
    {sharex}
    {palette}
    {height}
    {order}
    {labels}
    {xlabel}
    {ylabel}
    {legend}
    {letters}
    {width}

    Returns
    -------
    {figure}

    See Also
    --------
    pdprof.effects : Makes the table.
    pdprof.plot : Draws any result, and the same figure for this one.

    Examples
    --------
    >>> import pandas as pd
    >>> import pdprof
    >>> df = pd.DataFrame({"area": [30, 50, 70, 90], "lift": [False, True, False, True]})
    >>> table = df.explain.effects(lambda d: 10 * d.area + 80 * d.lift)
    >>> table.sort_values("estimate").explain.plot_effects().axes[0].get_xlabel()
    'change in prediction'
    """
    from pdprof._plot.effects import draw_effects
    from pdprof._plot.options import PlotOptions
    from pdprof._plot.result import drawing

    options = PlotOptions(
        ax=ax, hue=hue, col_wrap=col_wrap, sharex=sharex, palette=palette, height=height,
        order=order, labels=Labels.of(labels), xlabel=xlabel, ylabel=ylabel, legend=legend, letters=letters,
        width=width,
    )  # fmt: skip
    with drawing(options):
        return draw_effects(table, options)


@warning_once
@with_figure_parameters
def plot_corr(
    data: Data,
    x: Columns | None = None,
    y: Columns | None = None,
    *,
    method: Method = "pearson",
    weights: PerRow | None = None,
    ax: Axes | None = None,
    palette: Any = None,
    labels: Names = None,
    width: float | None = None,
) -> Figure:
    """Draw the correlations between columns as a heat map.

    The colours run from −1 to 1. Up to 14 columns, each cell also shows its number. A figure can name 150 columns.

    Parameters
    ----------
    {data}
    x : column label or list of labels, optional
        The rows of the matrix. Default: all numeric and boolean columns.
    y : column label or list of labels, optional
        The columns of the matrix. Default: for one column in `x`, all the other numeric and boolean columns; for a
        list, the same list.
    {method}
    {weights_no_model}
    ax : matplotlib Axes, optional
        Where to draw. Default: a new figure.
    palette : str or matplotlib Colormap, optional
        The colours of the cells. Default: from blue through white to red.
    {labels}
    {width}

    Returns
    -------
    {figure}

    See Also
    --------
    pdprof.corr_r : The same correlations as numbers.
    pdprof.corr_test : With their intervals and p-values.

    Examples
    --------
    >>> import pandas as pd
    >>> import pdprof
    >>> df = pd.DataFrame({"a": [1, 2, 3, 4], "b": [1, 3, 2, 4]})
    >>> [text.get_text() for text in df.explain.plot_corr().axes[0].texts]
    ['1.00', '0.80', '0.80', '1.00']
    """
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
@with_figure_parameters
def plot_fit(
    data: Data,
    pred: object,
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
    limits: Literal["rows", "all"] = "rows",
    labels: Names = None,
    ylabel: str | None = None,
    legend: bool = True,
    letters: bool = False,
    width: float | None = None,
) -> Figure:
    """Draw observed against predicted values, with a panel for each prediction and group.

    r measures how near the points lie to the line of observed on predicted, and R² how near they lie to the
    identity line. The two lines are one exactly when ``bias_loss`` and ``scale_loss`` are 0.

    Past 3,000 rows, points give way to their density. Classes, counts and other targets in which a few values take
    most rows are shown as the means of bins of rows.

    Parameters
    ----------
    {data}
    {pred}
    {target}
    {weights}
    {by}
    {exposure}
    {features}
    {output_scored}
    {ax}
    {col_wrap}
    sharey : bool, default True
        Give all panels of a new figure one range of observed values.
    palette : seaborn palette, optional
        Its first colour is for the points, and its second for the line of observed on predicted.
    {height}
    limits : {"rows", "all"}, default "rows"
        With "rows", points that lie very far from the rest are left out, and the note counts them. They still count in
        r, R² and the line. "all" draws every point.
    {labels}
    ylabel : str, optional
        The name of the axis of observed values.
    {legend}
    {letters}
    {width}

    Returns
    -------
    {figure}

    See Also
    --------
    pdprof.score : The numbers behind the figure, and why R² falls short of r².
    pdprof.calibration : The means of bins of rows, with intervals.

    Examples
    --------
    >>> import pandas as pd
    >>> import pdprof
    >>> df = pd.DataFrame({"y": [1, 2, 3, 4, 5]})
    >>> df.explain.plot_fit(10 * df.y, "y").axes[0].get_title()
    'r = 1, R² = -444.5'
    """
    from pdprof._plot.fit import draw_fit
    from pdprof._plot.options import PlotOptions
    from pdprof._plot.result import drawing

    options = PlotOptions(
        ax=ax, col_wrap=col_wrap, sharey=sharey, palette=palette, height=height, limits=limits,
        labels=Labels.of(labels), ylabel=ylabel, legend=legend, letters=letters, width=width,
    )  # fmt: skip
    paired = pair_up(data, pred, target, weights=weights, by=by, exposure=exposure, features=features, output=output)
    with drawing(options):
        return draw_fit(paired, options)
