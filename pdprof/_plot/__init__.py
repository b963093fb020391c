"""Figures. matplotlib and seaborn are slow to import, so the modules that draw are loaded on first use."""

from typing import TYPE_CHECKING, Any, Literal

import pandas as pd
import xarray as xr

from pdprof._errors import check_choice, check_count
from pdprof._result.reading import opened
from pdprof._scores.correlation import corr_r
from pdprof._scores.fit import pair_up
from pdprof._types import Columns, Data, Method, PerRow

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def plot(
    ds: xr.Dataset,
    *,
    ax: "Axes | None" = None,
    hue: str | None = None,
    col_wrap: int | None = None,
    sharey: bool = True,
    palette: Any = None,
    height: float | None = None,
    aspect: float = 1.35,
    xscale: Literal["auto", "linear"] = "auto",
    max_curves: int = 100,
) -> "Figure":
    """Draw any result: profiles, clusters, a joint profile or interaction strengths.

    Profiles get a panel per variable, most important first. An accumulated profile that shares axes
    with predictions is lifted by ``baseline``.

    Parameters
    ----------
    ax : matplotlib Axes
        Where to draw a result that needs one panel.
    hue : str
        The dimension told apart by colour. A second one gets line styles, and any more get panels.
    col_wrap : int
        The most panels in a row.
    sharey : bool
    palette : seaborn palette, or dict of colours by label
        Default: the theme's colours if one is set, else a palette for colour-blind readers.
    height, aspect : float
        Each panel's height in inches, and its width over its height.
    xscale : {"auto", "linear"}
        "auto" gives a log scale to a variable whose tail would squeeze the rest into a corner.
    max_curves : int
        The most individual curves drawn in a panel.

    Returns
    -------
    matplotlib.figure.Figure
    """
    from pdprof._plot.canvas import Options
    from pdprof._plot.result import draw_result

    check_choice("xscale", xscale, ("auto", "linear"))
    check_count("max_curves", max_curves)
    return draw_result(opened(ds), Options(ax, hue, col_wrap, sharey, palette, height, aspect, xscale, max_curves))


def plot_corr(
    data: Data,
    x: Columns | None = None,
    y: Columns | None = None,
    *,
    method: Method = "pearson",
    weights: PerRow | None = None,
    ax: "Axes | None" = None,
    palette: Any = None,
) -> "Figure":
    """Draw `corr_r` as a heat map, and return the matplotlib Figure."""
    from pdprof._plot.canvas import Options
    from pdprof._plot.matrices import draw_correlations

    found = corr_r(data, x, y, method=method, weights=weights)
    matrix = pd.DataFrame(found) if isinstance(found, pd.DataFrame | pd.Series) else pd.DataFrame([[found]], [x], [y])
    return draw_correlations(matrix, method, Options(ax, palette=palette))


def plot_fit(
    data: Data,
    pred: Any,
    target: PerRow | None = None,
    *,
    weights: PerRow | None = None,
    features: Columns | None = None,
    ax: "Axes | None" = None,
    col_wrap: int | None = None,
    sharey: bool = True,
    palette: Any = None,
    height: float | None = None,
) -> "Figure":
    """Draw predicted against observed values, and return the matplotlib Figure.

    r measures how near the points lie to the fitted line, and R² how near they lie to the identity line.
    A dict of predictions gets a panel each. Past 3,000 rows, points give way to their density.
    The other arguments are those of `r2`.
    """
    from pdprof._plot.canvas import Options
    from pdprof._plot.fit import draw_fit

    options = Options(ax, col_wrap=col_wrap, sharey=sharey, palette=palette, height=height)
    return draw_fit(pair_up(data, pred, target, weights=weights, features=features), options)
