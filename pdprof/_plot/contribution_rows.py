"""What the figures of contributions share: which variables get a row, what they are called, and the panels."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import seaborn as sns
import xarray as xr
from matplotlib import ticker
from matplotlib.axes import Axes
from scipy.special import ndtri

from pdprof._plot.canvas import Canvas
from pdprof._plot.legend_layout import Entries, note
from pdprof._plot.naming import title
from pdprof._plot.options import MM_PER_INCH, PlotOptions
from pdprof._plot.ordering import given_order
from pdprof._plot.text import LITERAL, points, shortened, text_inches, wrapped
from pdprof._plot.wording import weight_name
from pdprof._result.case_values import ValueType
from pdprof._result.contributions_reading import is_as_computed
from pdprof._result.describing import DESCRIPTIONS
from pdprof._result.labels import as_text
from pdprof._result.quantity import prediction_name, units_note
from pdprof._result.user_labels import Labels
from pdprof._stats.arrays import Array

Z_95 = float(ndtri(0.975))
_ON_LINK = {"logit": "log odds", "log": "log prediction"}
DARK, LIGHT = "#12355b", "#f0b64a"  # far apart in grey
_USUAL_TOP = 10
_MOST_DOTS = 2000
_NAMES_SHARE = 0.42  # of a panel's width
_NARROWEST_PANEL = 80  # mm, with the text on both sides
_ROUNDING = 1e-9


class Player(NamedTuple):
    name: str
    shown: str
    units: str
    type: ValueType

    @classmethod
    def at(cls, ds: xr.Dataset, position: int, labels: Labels) -> Self:
        def held(coordinate: str) -> str:
            return str(ds[coordinate].values[..., position].flat[0]) if coordinate in ds.coords else ""

        name, units = held("variable"), held(DESCRIPTIONS["units"])
        value_type = ValueType(held("value_type") or ValueType.SET)
        has_units = value_type is ValueType.NUMBER and units != "1"  # which is CF's "none"
        return cls(name, labels(name, held(DESCRIPTIONS["long_name"]) or name), units if has_units else "", value_type)


def largest(sizes: Array, options: PlotOptions) -> list[int]:
    """The positions of the variables that get a row. A single one is not worth pooling."""
    is_ordered = given_order(options, "variable") is not None
    ranked: list[int] = list(range(len(sizes))) if is_ordered else np.argsort(-sizes, kind="stable").tolist()
    top = options.top or (len(ranked) if is_ordered else _USUAL_TOP)
    return ranked if len(ranked) <= top + 1 else ranked[:top]


def pooled(panel: xr.Dataset, shown: list[int]) -> tuple[str, Array] | None:
    """The name and, by case, the sum of all that has no row. That includes variables that were selected away."""
    hidden = np.delete(panel["contribution"].values, shown, axis=-1)
    if "row_prediction" in panel and "baseline" in panel:
        prediction, values = panel["row_prediction"].values, panel["contribution"].values
        absent = prediction - panel["baseline"].values - values.sum(axis=-1)
        if (np.abs(absent) > _ROUNDING * (np.abs(prediction) + np.abs(values).sum(axis=-1))).any():
            return "all others", absent + hidden.sum(axis=-1)
    return (f"{hidden.shape[-1]} others", hidden.sum(axis=-1)) if hidden.shape[-1] else None


def thinned(ds: xr.Dataset) -> tuple[xr.Dataset, Entries]:
    """The cases that get a dot, in a seeded order so that none are always on top; and a note that says how many."""
    count = ds.sizes["row"]
    chosen = np.random.default_rng(0).permutation(count)[:_MOST_DOTS]
    cases = f"{count:,} cases" if count == len(chosen) else f"a random {len(chosen):,} of {count:,} cases"
    return ds.isel(row=chosen), [note(f"dots: {cases}")]


def reference_notes(ds: xr.Dataset, labels: Labels) -> Entries:
    """What the contributions are measured from."""
    count, whole = ds.attrs.get("reference_rows"), ds.attrs.get("reference_sampled_from")
    rows = "the reference rows" if count is None else f"{count:,} reference row{'s' if count > 1 else ''}"
    averaged = "prediction"
    if ds.attrs.get("scale") == "link":  # whose mean is not that of the responses
        averaged = _ON_LINK.get(ds.attrs.get("link", ""), "link-scale prediction")
    text = f"baseline: mean {averaged} of {rows}"
    if whole:
        text += f", sampled from {whole:,}"
    if (weight := weight_name(ds.attrs, labels)) != "rows":
        text += f", weighted by {weight}"
    return [note(text)] if is_as_computed(ds) else [note("derived from contributions by arithmetic")]


def margins(ds: xr.Dataset) -> Array:
    """Half the width of each value's 95% interval from sampling; 0 where it is exact or no longer known."""
    is_known = "se" in ds and is_as_computed(ds)
    return Z_95 * np.nan_to_num(ds["se"].values) if is_known else np.zeros(ds["contribution"].shape)


def error_notes(ds: xr.Dataset) -> Entries:
    widest = margins(ds).max()
    return [note(f"sampling error (95%): up to ±{widest:.2g}")] if widest else []


def quantity(panel: xr.Dataset, labels: Labels) -> str:
    """Such as "predicted ozone (ppb)"."""
    output = panel["output"].item() if "output" in panel.coords else None
    return prediction_name(panel.attrs, labels, output) + units_note(panel.attrs)


def panel_title(ds: xr.Dataset, where: dict[str, int], labels: Labels) -> str:
    """The output is named on the axis of the values, and the case comes first."""
    parts = [title(ds, {dim: index for dim, index in where.items() if dim not in ("row", "output")}, labels)]
    if "row" in where and "row" in ds.coords:
        label = ds["row"].values[[where["row"]]]
        zone = ds["row"].attrs.get("timezone")
        text = str(pd.Timestamp(label[0], tz="UTC").tz_convert(zone)) if zone else str(as_text(label)[0])
        parts.insert(0, labels.of_level("row", text) or f"{labels('row')} {text}")
    return ", ".join(filter(None, parts))


def listed_value(text: str) -> str:
    """A case's value on one line, without the middle of a very long text."""
    return shortened([" ".join(text.split())])[0]


def decimals_for(size: float) -> int:
    """Enough to show a number of this size with three digits."""
    return max(2 - int(np.floor(np.log10(size))), 0) if np.isfinite(size) and size > 0 else 0


def number(value: float, decimals: int, sign: str = "") -> str:
    is_plain = decimals <= 6 and not abs(value) >= 1e12
    text = f"{value:{sign},.{decimals}f}" if is_plain else f"{value:{sign}.3g}"
    return "0" if value == 0 else text.replace("-", "\N{MINUS SIGN}")


@dataclass(frozen=True)
class RowLayout:
    """Panels whose rows have a name on the left and a number on the right."""

    options: PlotOptions
    width: float  # of a panel with its text, in inches

    @classmethod
    def of(cls, panels: int, options: PlotOptions) -> Self:
        if options.ax is not None:
            boxes = [ax.get_position(original=True).width * ax.figure.bbox.width / ax.figure.dpi for ax in options.axes]
            return cls(options, min(boxes))
        usual = 2 if panels in (2, 4) else 3
        if options.width is not None:
            usual = min(usual, max(int(options.width // _NARROWEST_PANEL), 1))
            usual = 1 if (panels, usual) == (3, 2) else usual  # rather than leave a hole
        columns = min(options.col_wrap or usual, panels)
        natural = (6.2 if columns == 1 else 5.4) * max(points("medium") / 10, 1)
        width = natural if options.width is None else options.width / MM_PER_INCH / columns
        return cls(replace(options, col_wrap=columns), width)

    def fitted(self, text: str) -> str:
        """Wrapped, and never cut, since long names often differ in a letter or two."""
        return wrapped(text, _NAMES_SHARE * self.width, "small")

    def canvas(self, names: list[list[str]], pitch: float) -> Canvas:
        """For the names of each panel's rows, which are at least `pitch` lines of text high."""
        lines = max(_heights(of_panel, pitch).sum() for of_panel in names)
        height = self.options.height or (1.2 * lines * points("small") + 6 * points("medium")) / 72
        canvas = Canvas([(self.width, height)] * len(names), self.options)
        if not canvas.borrowed:  # so that one panel's numbers do not read as the next one's
            canvas.figure.set_layout_engine("constrained", wspace=0.08, h_pad=0.06)
        first = canvas.axes[0]
        if any(names[0] != other for other in names) and first.get_shared_y_axes().joined(first, canvas.axes[1]):
            raise ValueError("Each panel names its own rows, and ax shares one y axis. Make it with sharey=False.")
        return canvas


def _heights(names: list[str], pitch: float) -> Array:
    return np.array([max(name.count("\n") + 1.55, pitch) for name in names])


def label_rows(ax: Axes, names: list[str], numbers: list[str], pitch: float) -> Array:
    """Write both beside the panel, where they cover nothing, and return the rows' positions, in lines of text."""
    heights = _heights(names, pitch)
    places = np.cumsum(heights) - heights / 2
    style: dict[str, Any] = {"fontsize": "small", **LITERAL}
    ax.yaxis.remove_overlapping_locs = False
    ax.tick_params(axis="y", which="both", length=0, pad=4)
    ax.tick_params(axis="y", which="minor", labelleft=False, labelright=True)
    ax.set_yticks(places, names, **style)
    ax.set_yticks(places, numbers, minor=True, **style)
    ax.set_ylim(heights.sum(), 0)
    ax.grid(False, axis="y", which="both")
    sns.despine(ax=ax, left=True)
    return np.asarray(places)


def finish(canvas: Canvas, titles: list[str], xlabels: list[str]) -> None:
    """Name the panels, and give them one range if that is asked for, with as many ticks as fit."""
    limits = [limit for ax in canvas.axes for limit in ax.get_xlim()]
    for ax, (inches, _), heading, xlabel in zip(canvas.axes, canvas.sizes, titles, xlabels, strict=True):
        if canvas.options.share_values:
            ax.set_xlim(min(limits), max(limits))
        sides = [max(text_inches(text.get_text()) for text in ax.get_yticklabels(minor=side)) for side in (False, True)]
        room = inches - 0.3 if canvas.borrowed else inches - sum(sides)
        digits = len(f"{np.abs(ax.get_xlim()).max():.0f}")
        most = int(np.clip(room / text_inches("0" * min(digits + 5, 10), "medium"), 2, 6))
        ax.xaxis.set_major_locator(ticker.MaxNLocator(most, steps=[1, 2, 5, 10]))
        ax.ticklabel_format(axis="x", useOffset=False)
        ax.set_xlabel(wrapped(xlabel, room + 2 * min(sides)), **LITERAL)
        canvas.title(ax, heading, room if canvas.options.letters else room + min(sides))
    canvas.label_rows("")
