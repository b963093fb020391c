"""The figure of a table of estimates: a row for each, with a dot or a bar, and its interval."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import seaborn as sns
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from pdprof._plot.aesthetics import Aesthetics, Where, combinations
from pdprof._plot.canvas import Canvas
from pdprof._plot.legend_layout import Entries, note
from pdprof._plot.limits import tick_ratios
from pdprof._plot.naming import names_along, title
from pdprof._plot.sharing import drawn_on
from pdprof._plot.table_rows import TableRows
from pdprof._plot.text import LITERAL, foreground, marker_size, points, text_inches, wrapped


class ValueAxis(NamedTuple):
    name: str
    reference: float | None = 0.0  # where a line marks no effect
    is_log: bool = False
    least_reach: float = 0.0  # either side of the reference, so that a trifle does not fill the panel


def draw_estimates(
    rows: TableRows, axis_of: Callable[[Where], ValueAxis], notes: Entries, as_bars: bool = False
) -> Figure:
    """`axis_of` describes the x axis of a panel. Panels of different metrics never share their range."""
    ds, options = rows.ds, rows.options
    dims = [str(dim) for dim in ds["estimate"].dims if dim not in ("row", "metric")]
    aesthetics = Aesthetics.choose(ds, dims, options, unstyled=tuple(dims))
    metrics = ["metric"] if "metric" in ds["estimate"].dims else []
    panels = list(combinations(ds, [*aesthetics.facets, *metrics]))
    names = [wrapped(name, min(0.42 * options.panel_size(1)[0], 2.0), "small") for name in rows.names]
    beside = max(map(text_inches, names)) / options.columns(len(panels))
    texts = [text for text in ds["text"].values.flat if isinstance(text, str)] if "text" in ds else []
    lines = max(
        1.5 * max(name.count("\n") + 1 for name in names), (1.1 if texts else 0.9) * len(aesthetics.palette) + 0.8
    )
    beside += max(map(text_inches, texts), default=0)
    width = options.panel_size(len(panels))[0] * (0.65 if metrics and len(panels) > 1 else 0.8) + beside
    around = 4 + 1.5 * len(wrapped(axis_of(panels[0]).name, width - beside).splitlines())  # in lines of text
    around += 2 if rows.heading or aesthetics.facets else 0
    height = options.height or (len(names) * lines * points("small") + around * points("medium")) / 72
    canvas = Canvas([(width, height)] * len(panels), options, sharey=True)
    if metrics and not canvas.borrowed:  # so that one metric's axis does not run into the next
        canvas.figure.set_layout_engine("constrained", wspace=0.08, h_pad=0.06)
    rooms = [inches - (0.3 if canvas.borrowed else beside) for inches, _ in canvas.sizes]
    for ax, panel, room in zip(canvas.axes, panels, rooms, strict=True):
        axis = axis_of(panel)
        _set_up_values(ax, rows, axis)
        _draw_panel(ax, rows, names, panel, aesthetics, as_bars)
        ax.set_xlabel(wrapped(axis.name if options.xlabel is None else str(options.xlabel), room), **LITERAL)
        facet = {dim: index for dim, index in panel.items() if dim != "metric"}
        canvas.title(
            ax,
            ", ".join(filter(None, [rows.heading, title(ds, facet, options.labels)])),
            room if options.letters else None,
        )
        ax.autoscale(axis="x")
    limits = [limit for ax in canvas.axes for limit in ax.get_xlim()]
    for ax, room in zip(canvas.axes, rooms, strict=True):
        if options.share_values and not metrics:
            ax.set_xlim(min(limits), max(limits), auto=None)
        _ticks(ax, room)
    canvas.label_rows("")
    canvas.legend(_entries(rows, aesthetics, as_bars) + notes)
    return canvas.figure


def _set_up_values(ax: Axes, rows: TableRows, axis: ValueAxis) -> None:
    is_positive = not any((rows.ds[name] <= 0).any() for name in ("estimate", "lower") if name in rows.ds)
    if axis.is_log and is_positive and not ax.has_data():
        ax.set_xscale("log")
    if axis.reference is not None:
        ax.axvline(axis.reference, color="0.5", linewidth=0.7, zorder=1)
        ax.update_datalim([(axis.reference - axis.least_reach, 0), (axis.reference + axis.least_reach, 0)])


def _draw_panel(
    ax: Axes, rows: TableRows, names: list[str], panel: Where, aesthetics: Aesthetics, as_bars: bool
) -> None:
    drawn = drawn_on(ax)
    # Rows that an earlier table put on these axes keep their places.
    drawn.rows |= dict(zip(rows.names, names, strict=True))
    places = np.array([list(drawn.rows).index(row) for row in rows.names], dtype=float)
    series = list(combinations(rows.ds, aesthetics.dims))
    step = 0.75 / len(series) if as_bars else min(0.28, 0.75 / len(series))
    for index, where in enumerate(series):
        selected, style = rows.ds.isel(panel | where), aesthetics.style_of(where)
        x, y = selected["estimate"].values, places + (index - (len(series) - 1) / 2) * step + 0.15 * drawn.series
        if "lower" in selected:
            ends = selected["lower"].values, selected["upper"].values
            ax.hlines(y, *ends, color=foreground() if as_bars else style.colour, linewidth=1 if as_bars else None)
        if as_bars:
            ax.barh(y, x, 0.9 * step, color=style.colour, linewidth=0)
        else:
            ax.plot(x, y, linestyle="", marker=style.marker, color=style.colour, markersize=marker_size(5), zorder=3)
        for place, text in zip(y, selected["text"].values if "text" in selected else [], strict=False):
            if isinstance(text, str):
                ax.annotate(
                    text, (1, place), (4, 0), xycoords=ax.get_yaxis_transform(), textcoords="offset points",
                    va="center", fontsize="small", **LITERAL,
                )  # fmt: skip
    drawn.series += len(series)
    for boundary in rows.boundaries:
        ax.axhline(places[boundary] - 0.5, color="0.85", linewidth=0.5, zorder=0)
    name_rows(ax, list(drawn.rows.values()))


def name_rows(ax: Axes, names: list[str]) -> None:
    """Rows stand at 0, 1, 2 and so on, from the top down."""
    ax.set_yticks(np.arange(len(names)), names, fontsize="small", **LITERAL)
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)
    ax.grid(False, axis="y")
    sns.despine(ax=ax, left=True)


def _ticks(ax: Axes, inches: float) -> None:
    low, high = sorted(ax.get_xlim())
    digits = len(f"{max(-low, high):.0f}") + 4 + max(int(-np.log10(high - low)), 0)
    most = int(np.clip(inches / text_inches("0" * min(digits, 9), "medium"), 2, 7))
    if ax.get_xscale() == "log":
        tick_ratios(ax.xaxis, most)
    else:
        ax.xaxis.set_major_locator(ticker.MaxNLocator(most, steps=[1, 2, 5, 10]))


def _entries(rows: TableRows, aesthetics: Aesthetics, as_bars: bool) -> Entries:
    def entry(where: Where, name: str) -> tuple[Patch | Line2D, str]:
        if as_bars:
            return Patch(color=aesthetics.colour(where), linewidth=0), name
        return aesthetics.handle(where, True, lines=False, markers=True), name

    if aesthetics.hue is None:
        return [entry({}, rows.shared)] if rows.shared else []
    names = names_along(rows.ds, aesthetics.hue, rows.options.labels)
    entries: Entries = [entry({aesthetics.hue: index}, name) for index, name in enumerate(names)]
    return [*entries, note(f"for {rows.shared}")] if rows.shared else entries
