"""Draw on axes that hold something already, without hiding or relabelling it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from weakref import WeakKeyDictionary

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.category import StrCategoryFormatter
from matplotlib.scale import AsinhTransform

from pdprof._plot.scales import AxisScale

_PAD = 4  # pixels
AT_MISSING = "_missing"  # the label of the marks that stand at "missing"


@dataclass
class PanelContents:
    """What earlier calls put on one panel."""

    scale: AxisScale | None = None
    with_missing: bool = False
    series: int = 0
    entries: list[tuple[Artist | tuple[Artist, ...] | None, str]] = field(default_factory=list)
    rows: dict[str, str] = field(default_factory=dict)  # of effects, with their wrapped text
    headroom: float = 0  # the inches given up to a legend


_DRAWN: WeakKeyDictionary[Axes, PanelContents] = WeakKeyDictionary()


def drawn_on(ax: Axes) -> PanelContents:
    return _DRAWN.setdefault(ax, PanelContents())


@contextmanager
def growing_limits(axes: list[Axes]) -> Iterator[None]:
    """Whatever these axes showed, or were set to show, is still in view afterwards."""
    for ax in axes:
        if not ax.has_data():  # it may have been cleared
            _DRAWN[ax] = PanelContents(headroom=drawn_on(ax).headroom)
    held = [
        (ax, which, getattr(ax, f"get_{which}lim")(), getattr(ax, f"get_autoscale{which}_on")())
        for ax in axes
        for which in "xy"
        if is_in_use(ax, which)
    ]
    yield
    for ax, which, before, is_automatic in held:
        ends = [*before, *getattr(ax, f"get_{which}lim")()]
        limits = sorted([min(ends), max(ends)], reverse=bool(before[0] > before[1]))
        getattr(ax, f"set_{which}lim")(limits, auto=None if is_automatic else False)


def _siblings(ax: Axes, which: str) -> list[Axes]:
    return list((ax.get_shared_x_axes() if which == "x" else ax.get_shared_y_axes()).get_siblings(ax))


def is_in_use(ax: Axes, which: str) -> bool:
    return not getattr(ax, f"get_autoscale{which}_on")() or any(sibling.has_data() for sibling in _siblings(ax, which))


def side_by_side(ax: Axes, other: Axes) -> bool:
    return bool(ax.bbox.y0 < other.bbox.y1 and other.bbox.y0 < ax.bbox.y1)


def set_up_x(ax: Axes, scale: AxisScale, inches: float, with_missing: bool) -> AxisScale:
    """Put the variable on the x axis, and return its scale as it is there."""
    siblings = [sibling for sibling in _siblings(ax, "x") if sibling.has_data()]
    earlier = next((drawn_on(sibling) for sibling in siblings if drawn_on(sibling).scale is not None), PanelContents())
    if earlier.scale is not None:
        scale = scale.beside(earlier.scale)
        for line in (line for sibling in siblings for line in sibling.lines if line.get_label() == AT_MISSING):
            line.set_xdata(np.asarray(line.get_xdata()) + scale.missing_at - earlier.scale.missing_at)
    elif scale.categorical and isinstance(ax.xaxis.get_major_formatter(), StrCategoryFormatter):
        scale = scale.after_levels([label.get_text() for label in ax.get_xticklabels()])
    elif is_in_use(ax, "x") or ax.get_xscale() != "linear":
        transform = ax.xaxis.get_transform()
        scale = replace(scale, linear_within=transform.linear_width if isinstance(transform, AsinhTransform) else None)
        scale = replace(scale, view=None)  # the range is the user's affair
    with_missing |= earlier.with_missing
    for line in [line for line in ax.lines if line.get_label() == AxisScale.DIVIDER]:
        line.remove()
    scale.apply(ax, inches, with_missing=with_missing)
    for sibling in [ax, *siblings]:
        drawn_on(sibling).scale, drawn_on(sibling).with_missing = scale, with_missing
    return scale


def lower_top(ax: Axes, inches: float) -> None:
    """Make room for a legend, where no layout engine will."""
    drawn = drawn_on(ax)
    if ax.figure.figure.get_layout_engine() is None and inches > drawn.headroom:
        _shrink(ax, top=(inches - drawn.headroom) * ax.figure.dpi)
        drawn.headroom = inches


def keep_on_page(axes: list[Axes]) -> None:
    """Move edges in until the labels below and beside them fit, where no layout engine will."""
    if not axes or axes[0].figure.figure.get_layout_engine() is not None:
        return
    below = [(ax, _PAD - box.y0) for ax in axes if (box := ax.xaxis.get_tightbbox()) and box.y0 < 0]
    beside = [(ax, _PAD - box.x0) for ax in axes if (box := ax.yaxis.get_tightbbox()) and box.x0 < 0]
    for ax in axes:
        bottom = max((pixels for other, pixels in below if side_by_side(ax, other)), default=0)
        left = max((pixels for other, pixels in beside if other is ax), default=0)
        if bottom or left:
            _shrink(ax, bottom=bottom, left=left)


def _shrink(ax: Axes, top: float = 0, bottom: float = 0, left: float = 0) -> None:
    """By so many pixels, and never by more than half."""
    box, page = ax.get_position(), ax.figure.bbox
    top, bottom = (min(pixels / page.height, box.height / 2) for pixels in (top, bottom))
    left = min(left / page.width, box.width / 2)
    ax.set_position((box.x0 + left, box.y0 + bottom, box.width - left, box.height - top - bottom))
    ax.set_in_layout(True)  # a later tight_layout() may still move it
