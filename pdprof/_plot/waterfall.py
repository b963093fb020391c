"""The waterfall: one case's steps from the baseline to its prediction."""

import textwrap
from typing import NamedTuple

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Polygon
from matplotlib.typing import ColorType

from pdprof._plot.aesthetics import colours, combinations
from pdprof._plot.contribution_rows import (
    DARK,
    LIGHT,
    Player,
    RowLayout,
    decimals_for,
    finish,
    label_rows,
    largest,
    listed_value,
    margins,
    number,
    panel_title,
    pooled,
    quantity,
    reference_notes,
)
from pdprof._plot.legend_layout import Entries, note
from pdprof._plot.options import PlotOptions
from pdprof._plot.text import foreground, marker_size
from pdprof._result.case_values import ValueType
from pdprof._result.contributions_reading import is_as_computed
from pdprof._result.kinds import require
from pdprof._result.labels import MISSING

_PITCH = 1.7  # lines of text to a row
_HALF_BAR = 0.5  # lines
_TIP = 0.025  # of the axis
_LONGEST_SET = 70  # letters
_ROUNDING = 1e-12
_DIRECTIONS = ["raises", "lowers"]


class _Steps(NamedTuple):
    """`names` and `numbers` also hold the start and the end."""

    start: float
    sizes: list[float]
    margins: list[float]
    names: list[str]
    numbers: list[str]


def draw_waterfalls(ds: xr.Dataset, options: PlotOptions) -> Figure:
    require(ds, "baseline", "row_prediction")
    places = list(combinations(ds, ["row", *map(str, ds["contribution"].dims[:-2])]))
    cases = [ds.isel(where | {"row": [where["row"]]}) for where in places]
    layout = RowLayout.of(len(cases), options)
    fills = [DARK, LIGHT] if options.palette is None else colours(2, options.palette, _DIRECTIONS)
    waterfalls = [_steps(case, layout) for case in cases]
    canvas = layout.canvas([steps.names for steps in waterfalls], _PITCH)
    spans = [_span(steps) for steps in waterfalls]
    if options.share_values:
        spans = [(min(low for low, _ in spans), max(high for _, high in spans))] * len(spans)
    for ax, steps, span in zip(canvas.axes, waterfalls, spans, strict=True):
        _draw(ax, steps, span, fills)
    titles = [panel_title(ds, where, options.labels) for where in places]
    finish(canvas, titles, [quantity(case, options.labels) for case in cases])
    canvas.legend(_entries(ds, fills, options))
    return canvas.figure


def _has_factors(ds: xr.Dataset) -> bool:
    return ds.attrs.get("link") == "log" and is_as_computed(ds)


def _is_probability(ds: xr.Dataset) -> bool:
    return ds.attrs.get("output_type") == "class" or ds.attrs.get("link") == "logit"


def _steps(case: xr.Dataset, layout: RowLayout) -> _Steps:
    values, labels = case["contribution"].values[0], layout.options.labels
    shown = largest(np.abs(values), layout.options)
    names = [_name_and_value(case, position, layout) for position in shown]
    sizes, errors = values[shown].tolist(), margins(case)[0, shown].tolist()
    if rest := pooled(case, shown):
        names, sizes, errors = [*names, labels(rest[0])], [*sizes, float(rest[1][0])], [*errors, 0.0]
    start, end = float(case["baseline"]), float(case["row_prediction"][0])
    sizes = [0.0 if abs(size) < _ROUNDING * abs(start) else size for size in sizes]
    decimals = decimals_for(np.abs(np.nan_to_num(sizes)).max() or abs(start))
    numbers = []
    for size, error in zip(sizes, errors, strict=True):
        margin = f" ± {number(error, decimals)}" if round(error, decimals) else ""
        factor = f"  ×{number(np.exp(size), max(decimals, 2))}" if _has_factors(case) else ""
        numbers.append(number(size, decimals, "+") + margin + factor)
    first, last = (
        layout.fitted(labels(name) + _in_response_units(case, field))
        for name, field in (("baseline", "baseline_response"), ("prediction", "row_response"))
    )
    numbers = [number(start, decimals), *numbers, number(end, decimals)]
    return _Steps(start, sizes, errors, [first, *names, last], numbers)


def _name_and_value(case: xr.Dataset, position: int, layout: RowLayout) -> str:
    """Such as "wind = 7.4 m/s"."""
    labels = layout.options.labels
    player = Player.at(case, position, labels)
    text = str(case["row_label"].values[0, position]) if "row_label" in case.coords else ""
    if not text:
        return layout.fitted(player.shown)
    if player.type is ValueType.SET:
        name, value = f"{player.shown}:", textwrap.shorten(text, _LONGEST_SET, placeholder=" …")
    elif player.type is ValueType.NUMBER and text != MISSING:
        name, value = player.shown, "= " + (labels.of_level(player.name, text) or f"{text} {player.units}".strip())
    else:
        name, value = player.shown, f"= {labels(text, listed_value(text), of=player.name)}"
    whole = layout.fitted(f"{name} {value}")
    return whole if "\n" not in whole else f"{layout.fitted(name)}\n{layout.fitted(value)}"


def _in_response_units(case: xr.Dataset, field: str) -> str:
    if field not in case:
        return ""
    value = case[field].item()
    if _is_probability(case):
        nearest = 100 * min(value, 1 - value)  # so that no probability is rounded to 0 or 1
        return f": {number(100 * value, max(decimals_for(nearest) - 1, 1))}%"
    return f": {number(value, decimals_for(abs(value)))} {case[field].attrs.get('units', '')}".rstrip()


def _span(steps: _Steps) -> tuple[float, float]:
    ends = steps.start + np.cumsum([0, *steps.sizes])
    errors = np.array([0, *steps.margins])
    reached = np.concatenate([ends - errors, ends + errors])
    reached = reached[np.isfinite(reached)]
    low, high = (reached.min(), reached.max()) if len(reached) else (0.0, 0.0)
    room = 0.06 * (high - low) or 0.5
    return float(low - room), float(high + room)


def _draw(ax: Axes, steps: _Steps, span: tuple[float, float], fills: list[ColorType]) -> None:
    ink = foreground()
    places = label_rows(ax, steps.names, steps.numbers, _PITCH)
    ends = steps.start + np.cumsum([0, *steps.sizes])
    ax.axvline(steps.start, color="0.6", linewidth=0.6, linestyle=":", zorder=1)
    ax.vlines(ends, places[:-1], places[1:], color="0.45", linewidth=0.6, zorder=1)
    for start, size, margin, y in zip(ends[:-1], steps.sizes, steps.margins, places[1:-1], strict=True):
        end = start + size
        neck = end - np.sign(size) * min(abs(size), _TIP * (span[1] - span[0]))
        top, bottom = y - _HALF_BAR, y + _HALF_BAR
        if np.isfinite(end):
            corners = [(start, top), (neck, top), (end, y), (neck, bottom), (start, bottom)]
            ax.add_patch(Polygon(corners, facecolor=fills[int(size < 0)], edgecolor=ink, linewidth=0.4, zorder=2))
        if margin:  # under the bar, where a dark fill cannot hide it
            ax.plot([end - margin, end + margin], [bottom + 0.18] * 2, color=ink, linewidth=1, solid_capstyle="butt")
    ax.plot(
        ends[[0, -1]],
        places[[0, -1]],
        linestyle="none",
        marker="D",
        color=ink,
        markersize=marker_size(5),
        clip_on=False,
    )
    for minor in (False, True):
        texts = ax.get_yticklabels(minor=minor)
        for text in (texts[0], texts[-1]):
            text.set_fontweight("bold")
    ax.set_xlim(span)


def _entries(ds: xr.Dataset, fills: list[ColorType], options: PlotOptions) -> Entries:
    ink = foreground()
    entries: Entries = [
        (Patch(facecolor=fill, edgecolor=ink, linewidth=0.4), direction)
        for fill, direction in zip(fills, _DIRECTIONS, strict=True)
    ]
    if margins(ds).any():
        entries.append((Line2D([], [], color=ink, linewidth=1), "sampling error (95%)"))
    if _has_factors(ds):
        entries.append(note("×: factor on the prediction"))
    entries += reference_notes(ds, options.labels)
    if "baseline_response" in ds and is_as_computed(ds):
        response = "probability" if _is_probability(ds) else "prediction"
        entries.append(note(f"on the left, that mean is converted: it is not the mean {response}"))
    return entries
