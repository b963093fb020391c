"""Figures. matplotlib and seaborn are slow to import, so the modules that draw are loaded on first use."""

from typing import TYPE_CHECKING, Any, Literal

import xarray as xr

from pdprof._errors import check_choice, check_count
from pdprof._result.reading import opened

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
