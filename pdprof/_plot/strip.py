"""Bars of rows under a panel: outside it, so that nobody reads them against its y axis."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Polygon
from matplotlib.transforms import Bbox, ScaledTranslation, TransformedBbox, blended_transform_factory

from pdprof._plot.scales import AxisScale
from pdprof._plot.text import points
from pdprof._stats.arrays import Array

GREY, _OPACITY = "0.55", 0.5
_BINS = 36


def strip_inches() -> float:
    return 1.9 * points("medium") / 72


def make_room(ax: Axes) -> None:
    """Lower the x axis. That resets its ticks, so it comes first."""
    ax.spines["bottom"].set_position(("outward", 72 * strip_inches()))


def draw_strip(ax: Axes, left: Array, right: Array, heights: Array) -> None:
    corners = np.column_stack([left, left, right, right]).ravel()
    tops = (np.outer(0.8 * heights / heights.max(), [0, 1, 1, 0]).ravel() - 1) * strip_inches()
    from_foot = ax.figure.dpi_scale_trans + ScaledTranslation(0, 0, ax.transAxes)  # type: ignore[arg-type]
    bars = Polygon(np.column_stack([corners, tops]), facecolor=GREY, alpha=_OPACITY, linewidth=0, in_layout=False)
    bars.set_transform(blended_transform_factory(ax.transData, from_foot))
    ax.add_artist(bars)  # unlike add_patch, it leaves the limits alone
    bars.set_clip_path(None)
    bars.set_clip_box(TransformedBbox(Bbox([[0, -2], [1, 0]]), ax.transAxes))


def draw_weights(ax: Axes, scale: AxisScale, weight: Array, is_continuous: bool) -> None:
    """A histogram, or a bar at each point if all rows lie on the points."""
    low, high = scale.span
    if is_continuous:
        edges = np.linspace(low, high, _BINS + 1)
        heights = np.diff(np.interp(edges, scale.edges, np.append(0, np.cumsum(weight))))
        left, right = edges[:-1], edges[1:]
    else:
        centres, heights = scale.flat(scale.positions)[scale.in_view], weight[scale.in_view]
        step = np.diff(centres).min(initial=high - low)
        half = 0.35 if scale.categorical else np.clip(0.4 * step, (high - low) / 200, (high - low) / 40)
        left, right = centres - half, centres + half
    draw_strip(ax, scale.unflat(left), scale.unflat(right), heights)
