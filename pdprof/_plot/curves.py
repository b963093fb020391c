"""One curve and its band, drawn solid only where they were measured."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from pdprof._plot.aesthetics import Style
from pdprof._plot.scales import AxisScale
from pdprof._plot.text import marker_size
from pdprof._stats.arrays import Array

FADED, BAND = 0.3, 0.2
HAIRLINE = "hairline: no grid points"
_THIN: dict[str, Any] = {"linewidth": 0.6, "alpha": 0.45}


def parted(values: Array, scale: AxisScale) -> Array:
    """With a NaN in each long stretch, where a line then breaks."""
    return np.insert(values.astype(float), np.flatnonzero(scale.stretches) + 1, np.nan, axis=-1)


def draw_curve(ax: Axes, scale: AxisScale, x: Array, y: Array, trusted: Array, style: Style) -> None:
    """Faded where it is not `trusted`, and a hairline over a long stretch. A point between two gaps is still seen."""
    as_points, is_parted = scale.categorical, scale.stretches.any()

    def draw(values: Array, **properties: Any) -> None:
        values = parted(values, scale)
        marked = (
            np.ones(len(values), bool) if as_points else isolated(values) | (parted(scale.stretch_ends, scale) == 1)
        )
        ax.plot(
            parted(x, scale), values, color=style.colour, linestyle="none" if as_points else style.dashes,
            marker=style.marker if marked.any() else "", markevery=marked.tolist(),
            markersize=marker_size(4.5 if as_points else 3), zorder=3.1 if is_parted else 3, **properties,
        )  # fmt: skip

    if is_parted:
        ax.plot(x, y, color=style.colour, linestyle=style.dashes, zorder=3, **_THIN)
    if not trusted.all():
        draw(y, alpha=FADED)
    draw(np.where(trusted, y, np.nan))


def draw_band(ax: Axes, scale: AxisScale, x: Array, lower: Array, upper: Array, style: Style, outlined: bool) -> None:
    """Pale over a long stretch, and a bar at a point alone. An outline tells overlapping bands apart in grey."""
    for start in np.flatnonzero(scale.stretches).tolist():
        ends = slice(start, start + 2)
        ax.fill_between(x[ends], lower[ends], upper[ends], color=style.colour, alpha=BAND / 3, linewidth=0)
    x, lower, upper = (parted(values, scale) for values in (x, lower, upper))
    as_bar = ~np.isnan(lower) if scale.categorical else isolated(lower)
    if as_bar.any():
        width = marker_size(2.5)
        ax.vlines(x[as_bar], lower[as_bar], upper[as_bar], color=style.colour, linewidth=width, alpha=2 * BAND)
    if not scale.categorical and not np.isnan(lower).all():
        ax.fill_between(
            x, lower, upper, facecolor=to_rgba(style.colour, BAND), edgecolor=to_rgba(style.colour, 0.6),
            linewidth=0.4 if outlined else 0, linestyle=style.dashes if outlined else "-",
        )  # fmt: skip


def isolated(values: Array) -> Array:
    """Which values have only NaN beside them, so that no line shows them."""
    known = np.pad(~np.isnan(values), 1)
    return np.asarray(known[1:-1] & ~known[:-2] & ~known[2:])
