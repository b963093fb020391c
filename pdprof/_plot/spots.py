"""The figure of a table of weak spots: a row for each, with its actual and expected values."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from pdprof._errors import listing
from pdprof._plot.aesthetics import colours
from pdprof._plot.canvas import Canvas
from pdprof._plot.estimates import name_rows
from pdprof._plot.legend_layout import Entries
from pdprof._plot.options import PlotOptions
from pdprof._plot.text import LITERAL, foreground, marker_size, points, text_inches, wrapped
from pdprof._plot.wording import loss_name, weight_name
from pdprof._result.quantity import response_name
from pdprof._result.rules import recorded_rules
from pdprof._result.user_labels import Labels

_NEEDED = ("spot", "share", "actual", "expected", "lower", "upper")
_WIDTH = 6.4  # inches
_NAMES_SHARE = 0.42  # of the width, at most


def draw_spots(table: pd.DataFrame, options: PlotOptions) -> Figure:
    options.check_used_by("a table of weak spots", "height", "xlabel")
    spots = _with_index_as_columns(table)
    width = _WIDTH if options.width is None else options.panel_size(1)[0]
    if spots.empty:
        return _draw_none(table.attrs, width, options)
    names = [wrapped(name, _NAMES_SHARE * width, "small") for name in _names(spots, options.labels)]
    lines = max(name.count("\n") for name in names) + 2
    height = options.height or (len(names) * 1.25 * lines * points("small") + 5.5 * points("medium")) / 72
    canvas = Canvas([(width, height)], options)
    (ax,) = canvas.axes
    entries = _draw_marks(ax, spots, options)
    _name_rows(ax, spots, names)
    inches = canvas.sizes[0][0] - (0.3 if canvas.borrowed else max(map(text_inches, names)))
    ticks = int(np.clip(inches / text_inches("0" * 8, "medium"), 2, 7))
    ax.xaxis.set_major_locator(ticker.MaxNLocator(ticks, steps=[1, 2, 5, 10]))
    value_name = _value_name(table.attrs, options.labels) if options.xlabel is None else str(options.xlabel)
    ax.set_xlabel(wrapped(value_name, inches), **LITERAL)
    canvas.legend(entries)
    return canvas.figure


def _with_index_as_columns(table: pd.DataFrame) -> pd.DataFrame:
    if lacking := [name for name in _NEEDED if name not in [*table.columns, *table.index.names]]:
        raise ValueError(f"plot() needs the columns {listing(lacking)} of this table. Keep them when you select.")
    return table.reset_index() if "spot" in table.index.names else table


def _draw_none(attrs: Mapping[Hashable, Any], width: float, options: PlotOptions) -> Figure:
    canvas = Canvas([(width, options.height or 0.9)], options)
    (ax,) = canvas.axes
    text = "No weak spot was found."
    if "reason" in attrs:
        text = f"No search for weak spots could be made: {attrs['reason']}."
    text = wrapped(options.labels(text), canvas.sizes[0][0] - 0.3)
    ax.text(0.5, 0.5, text, ha="center", va="center", transform=ax.transAxes, **LITERAL)
    ax.set_axis_off()
    return canvas.figure


def _names(spots: pd.DataFrame, labels: Labels) -> list[str]:
    """Each rule, over a line that says whose it is and how large."""
    rules, whole = recorded_rules(spots), weight_name(spots.attrs, labels)
    names = []
    for spot in spots.to_dict("records"):
        words = rules[spot["spot"]].words(labels) if spot["spot"] in rules else str(spot["spot"])
        notes = [labels(spot["prediction"], of="model")] if "prediction" in spot else []
        if "output" in spot:
            notes.append(f"class {labels(spot['output'], of='output')}")
        share = f"{spot['share']:.0%}" if spot["share"] >= 0.01 else "under 1%"
        notes.append(f"{share} of {whole}")
        names.append(f"{labels(spot['spot'], words)}\n({', '.join(notes)})")
    return names


def _draw_marks(ax: Axes, spots: pd.DataFrame, options: PlotOptions) -> Entries:
    is_of_loss, level = spots.attrs.get("kind") == "loss", spots.attrs.get("ci")
    actual, expected = ("in the spot", "in the other rows") if is_of_loss else ("actual", "expected")
    colour, places = colours(1, options.palette, [actual])[0], np.arange(len(spots))
    dot: dict[str, Any] = {"marker": "o", "color": colour, "markersize": marker_size(6)}
    diamond: dict[str, Any] = dot | {"marker": "D", "color": foreground(), "mfc": "none", "linestyle": "none"}
    ax.hlines(places, spots["expected"], spots["actual"], color="0.7", linewidth=0.8, linestyle=":", zorder=1)
    ax.hlines(places, spots["lower"], spots["upper"], color=colour)
    ax.plot(spots["actual"].to_numpy(), places, linestyle="none", **dot)
    ax.plot(spots["expected"].to_numpy(), places, **diamond)
    interval = "its interval" if level is None else f"its {100 * level:g}% interval"
    return [
        (Line2D([], [], **dot), f"{options.labels(actual)}, estimated on the held-out half, with {interval}"),
        (Line2D([], [], **diamond), expected),
    ]


def _name_rows(ax: Axes, spots: pd.DataFrame, names: list[str]) -> None:
    if "prediction" in spots:
        for last in np.flatnonzero(np.diff(spots["prediction"].factorize()[0])):
            ax.axhline(last + 0.5, color="0.85", linewidth=0.5, zorder=0)
    name_rows(ax, names)


def _value_name(attrs: Mapping[Hashable, Any], labels: Labels) -> str:
    if attrs.get("kind") == "loss":
        return f"mean {loss_name(attrs['loss'])}"
    if "exposure" in attrs:
        return response_name({"target": attrs.get("target"), "exposure": attrs["exposure"]}, labels, "target")
    target = "target" if attrs.get("target", "given") == "given" else labels(attrs["target"])
    if not attrs.get("of_classes"):
        return f"mean {target}"
    if "output" in attrs:
        return f"share with {target} = {labels(attrs['output'], of=str(attrs['target']))}"
    return f"share in the class of {target}"
