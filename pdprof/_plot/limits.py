"""Limits that follow the rows, so that a few far ones do not flatten the rest; and the marks for what lies beyond."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from matplotlib import ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.path import Path
from matplotlib.typing import ColorType
from numpy.typing import ArrayLike

from pdprof._plot.legend_layout import Entries, note
from pdprof._plot.scales import AxisScale
from pdprof._plot.text import marker_size
from pdprof._stats.arrays import Array

_TAIL = 0.03  # of the rows, at each end: the rest are the bulk
_FAR = 0.75  # of the bulk's range: a point that is further from the bulk is left out of view
_FEWEST_POINTS = 5  # a bulk on fewer is a set of levels, and has no range to speak of
_ONWARD = 0.12  # of the range in view: room to show which way a curve goes on
_ROOMY = 0.12  # of a linear axis: what the middle half of the rows must take, where a compressed one is at hand
_VAST = 0.75  # of the curves' range: a mark that reaches further past them runs off the panel
_ROOM = 0.07  # of that range, above and below
_WILD_TAIL = 0.02  # of a scatter's distinct values, at each end
_WILD = 3  # times the range of the rest: a dot that is further from them is left out
_ROUND_RATIOS = ((1,), (1, 3), (1, 2, 5), (1, 1.5, 2, 3, 5, 7))


def following_rows(scale: AxisScale, weights: Array, cases: Array, has_all_rows: bool) -> AxisScale:
    """The scale with a view of the rows and of these `cases`. `weights` are by group and grid point.

    If the weights are those of all rows, an end of the grid that has none was asked for, and stays in view.
    """
    if scale.categorical:
        return scale
    total, ends = weights.sum(axis=0), [0, -1]
    kept = np.append(cases, scale.positions[ends][total[ends] == 0] if has_all_rows else [])
    if scale.linear_within is not None:  # the far rows may have been all that called for a compressed axis
        linear = _narrowed(replace(scale, linear_within=None), weights, kept)
        if linear.view and np.ptp(linear.positions[_bulk(total, 0.25)]) >= _ROOMY * np.ptp(linear.span):
            return linear
    return _narrowed(scale, weights, kept)


def _narrowed(scale: AxisScale, weights: Array, kept: Array) -> AxisScale:
    places = scale.flat(scale.positions)
    bulks = [_bulk(of_group, _TAIL) for of_group in weights if of_group.sum() > 0]
    if not bulks or np.ptp(bulks) + 1 < _FEWEST_POINTS:
        return scale
    first, last = places[np.min(bulks)], places[np.max(bulks)]
    near = places[(places >= first - _FAR * (last - first)) & (places <= last + _FAR * (last - first))]
    near = np.append(near, scale.flat(kept))
    room = _ONWARD * np.ptp(near)
    low, high = near.min() - room, near.max() + room
    if low <= places[0] and places[-1] <= high:
        return scale
    view = np.clip(scale.unflat(np.array([low, high])), scale.positions[0], scale.positions[-1])
    return replace(scale, view=(float(view[0]), float(view[1])))


def _bulk(weight: Array, tail: float) -> Array:
    """The first and last grid point of all but the tails. A heap, such as one of zeros, counts as a plain point."""
    if (weight > 0).sum() > 1:
        weight = np.minimum(weight, np.sort(weight)[-2])
    return np.asarray(np.searchsorted(np.cumsum(weight) / weight.sum(), [tail, 1 - tail]))


def is_wild(values: Array) -> Array:
    """For each value of a scatter, whether it lies so far out that it would flatten the rest."""
    distinct = np.unique(values[np.isfinite(values)])  # so that a heap of zeros does not stand for the rest
    if not distinct.size:
        return np.zeros(values.shape, bool)
    low, high = np.quantile(distinct, [_WILD_TAIL, 1 - _WILD_TAIL], method="nearest")
    reach = _WILD * (high - low)
    return np.asarray(np.isfinite(values) & ((values < low - reach) | (values > high + reach)))


def notes_on_wild_points(count: int) -> Entries:
    return notes_on_limits(False, [f"{count:,} far point{'s' if count > 1 else ''}"] if count else [])


def tick_ratios(axis: Axis, most: int) -> None:
    """Give a log axis about `most` round ticks, written as plain numbers."""
    low, high = sorted(axis.get_view_interval())
    locator: ticker.Locator = ticker.MaxNLocator(most, steps=[1, 2, 5, 10])
    if high > 2.5 * low:
        fitting = [subs for subs in _ROUND_RATIOS if len(subs) * np.log10(high / low) <= most + 1]
        decades = int(np.ceil(np.log10(high / low) / most))  # between ticks, of which one is at 1
        locator = ticker.LogLocator(subs=fitting[-1]) if fitting else ticker.LogLocator(10.0**decades, numticks=99)
    axis.set_major_locator(locator)
    axis.set_minor_locator(ticker.NullLocator())
    axis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))


def _as_drawn(ax: Axes, y: ArrayLike) -> Array:
    """Values of y on a scale where equal steps look equal."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(np.log(y) if ax.get_yscale() == "log" else y)


def _as_values(ax: Axes, heights: ArrayLike) -> Array:
    return np.asarray(np.exp(heights) if ax.get_yscale() == "log" else heights)


def set_y_limits(axes: list[Axes], firm: Array, soft: Mapping[str, Array] | None) -> list[str]:
    """Show all `firm` values and the usual `soft` ones, and return the names of the soft ones that are cut off.

    With `soft` None, everything that was drawn is shown.
    """
    for ax in axes:
        ax.autoscale(axis="y")
    limits = _as_drawn(axes[0], [limit for ax in axes for limit in ax.get_ylim()])
    low, high = min(limits), max(limits)
    firm = _as_drawn(axes[0], firm)
    firm = firm[np.isfinite(firm)]
    heights = {name: _as_drawn(axes[0], values) for name, values in (soft or {}).items()}
    known = {name: values[np.isfinite(values)] for name, values in heights.items() if np.isfinite(values).any()}
    if soft is not None and firm.size:
        every = np.concatenate([firm, *known.values()])
        usual = np.append(firm, np.quantile(every, [0.05, 0.95], method="nearest"))
        reach = _VAST * np.ptp(usual) or np.inf
        shown = every[(every >= usual.min() - reach) & (every <= usual.max() + reach)]
        room = _ROOM * (np.ptp(shown) or abs(shown[0]) or 1)
        low, high = max(low, shown.min() - room), min(high, shown.max() + room)
    for ax in axes:
        ax.set_ylim(*_as_values(axes[0], [low, high]), auto=None)
    return [name for name, values in known.items() if values.min() < low or values.max() > high]


def mark_onward(ax: Axes, scale: AxisScale, y: Array, colour: ColorType) -> bool:
    """Put an arrowhead where a curve leaves the panel at either end, once its limits are set; say if it does."""
    places, inside = scale.flat(scale.positions), np.flatnonzero(scale.in_view)
    (bottom, top), y = _as_drawn(ax, sorted(ax.get_ylim())), _as_drawn(ax, y)
    is_marked = False
    for last, beyond, edge in zip(inside[[0, -1]], inside[[0, -1]] + [-1, 1], scale.span, strict=True):
        if not 0 <= beyond < len(y) or not np.isfinite(y[[last, beyond]]).all():
            continue
        run, rise = places[beyond] - places[last], y[beyond] - y[last]
        share = (edge - places[last]) / run
        if rise:
            share = min(share, ((top if rise > 0 else bottom) - y[last]) / rise)
        tail, tip = (
            (float(scale.unflat(places[last] + t * run)), float(_as_values(ax, y[last] + t * rise)))
            for t in (share - 1e-6, share)
        )
        style = {"arrowstyle": "-|>", "color": colour, "linewidth": 0, "mutation_scale": marker_size(13)}
        arrow = ax.annotate("", tip, tail, arrowprops=style | {"shrinkA": 0, "shrinkB": 0}, annotation_clip=False)
        arrow.set_in_layout(False)
        is_marked = True
    return is_marked


def stop_at_view(ax: Axes, scale: AxisScale, artists: list[Artist]) -> None:
    """Keep curves that go on from running through the place that is set apart for "missing"."""
    low, high = scale.span
    left, right = scale.unflat(np.array([2 * low - high, high]))
    view = Path([(left, 0), (right, 0), (right, 1), (left, 1), (left, 0)], closed=True)
    for artist in artists:
        artist.set_clip_path(view, ax.get_xaxis_transform())


def notes_on_limits(goes_on: bool, cut_off: list[str], subject: str = "curve") -> Entries:
    """What the limits leave out."""
    notes: Entries = [note(f"arrow: the {subject} goes on to outlying values")] if goes_on else []
    return [*notes, note(f"cut off: {', '.join(dict.fromkeys(cut_off))}")] if cut_off else notes
