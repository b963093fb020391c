"""The figure, its panels, its legend, and text that is never read as markup."""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.textpath import text_to_path

from pdprof._errors import check_count

LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
MOST_PANELS = 120
_LONGEST_LABEL = 44


@dataclass(frozen=True)
class Options:
    ax: Axes | None = None
    hue: str | None = None
    col_wrap: int | None = None
    sharey: bool = True
    palette: Any = None
    height: float | None = None
    aspect: float = 1.35
    xscale: str = "auto"
    max_curves: int = 100
    offscreen: bool = False  # keep the figure away from pyplot

    def panel_size(self, panels: int) -> tuple[float, float]:
        height = self.height or (3.8 if panels == 1 else 2.4) * max(points("medium") / 11, 1)
        return height * self.aspect, height


def points(size: Any) -> float:
    """A font size under the current theme."""
    return float(FontProperties(size=size).get_size_in_points())


def text_inches(text: str, size: Any = "small") -> float:
    """The width that the text will have."""
    lines = text.split("\n")
    font = FontProperties(size=size)
    return float(max(text_to_path.get_text_width_height_descent(line, font, False)[0] for line in lines)) / 72


def shortened(labels: Sequence[Any]) -> list[str]:
    """Cut the middle from very long labels, unless that would make two of them alike."""
    texts = [str(label) for label in labels]
    half = _LONGEST_LABEL // 2
    short = [text if len(text) <= _LONGEST_LABEL else f"{text[:half]}…{text[1 - half :]}" for text in texts]
    return short if len(set(short)) == len(set(texts)) else texts


def wrapped(text: str, inches: float, size: Any = "medium") -> str:
    needed = text_inches(text, size)
    return text if needed <= inches else textwrap.fill(text, max(int(0.95 * len(text) * inches / needed), 12))


def foreground() -> Any:
    return mpl.rcParams["text.color"]


class Canvas:
    """`sizes` holds each panel's (width, height) in inches, with its tick labels."""

    def __init__(self, sizes: list[tuple[float, float]], options: Options, sharey: bool = False) -> None:
        count = len(sizes)
        self.borrowed = options.ax is not None
        if count > MOST_PANELS:
            raise ValueError(
                f"The figure would have {count} panels, and the limit is {MOST_PANELS}. Select fewer with .sel."
            )
        if options.ax is not None:
            if count > 1:
                raise ValueError(f"ax holds one panel, and this needs {count}. Select one with .explain[...] or .sel.")
            self.figure: Figure = options.ax.figure.figure  # the second step leaves a subfigure
            self.axes, self.columns = [options.ax], 1
        else:
            self._lay_out(sizes, options, sharey)
        if not options.offscreen and "inline" in mpl.get_backend():
            self.figure._ipython_display_ = partial(_show_once, self.figure)  # type: ignore[attr-defined]

    def _lay_out(self, sizes: list[tuple[float, float]], options: Options, sharey: bool) -> None:
        count = len(sizes)
        if options.col_wrap is not None:
            check_count("col_wrap", options.col_wrap)
        usual = 2 if count == 4 else 3 if count <= 9 else 4 if count <= 20 else 5
        self.columns = min(options.col_wrap or usual, count)
        rows = math.ceil(count / self.columns)
        table = np.reshape([*sizes, *[(0.0, 0.0)] * (rows * self.columns - count)], (rows, self.columns, 2))
        widths, heights = table[..., 0].max(axis=0), table[..., 1].max(axis=1)
        make = Figure if options.offscreen else plt.figure
        layout = ConstrainedLayoutEngine(h_pad=0.1 if rows > 1 else None)  # so that no x label passes for a title
        self.figure = make(figsize=(widths.sum() + 0.4, heights.sum() + 0.12 * (rows - 1)), layout=layout)
        grid = self.figure.subplots(rows, self.columns, squeeze=False, sharey=sharey, width_ratios=widths)
        for spare in grid.flat[count:]:
            spare.remove()
        self.axes = list(grid.flat[:count])

    def label_rows(self, text: str) -> None:
        for ax in self.axes[:: self.columns]:
            ax.set_ylabel(wrapped(text, 2.2 if len(self.axes) > 1 else 3.2), **LITERAL)

    def legend(self, entries: list[tuple[Artist, str]]) -> None:
        """Above the panels, where it covers nothing."""
        if not entries:
            return
        handles, labels = zip(*entries, strict=True)
        width, height = self.figure.get_size_inches()
        room = width * (self.axes[0].get_position().width if self.borrowed else 1)
        layouts = (_fitted_labels(labels, room, least_columns) for least_columns in (1, 2))
        rows, columns, labels = min(layouts, key=lambda layout: layout[0])
        style: dict[str, Any] = {"ncols": columns, "frameon": False, "fontsize": "small"}
        style |= {"handlelength": 2.6, "columnspacing": 1.2}
        blank = [" "] * len(labels)  # matplotlib would drop a label that starts with an underscore
        if self.borrowed:
            legend = self.axes[0].legend(handles, blank, loc="lower left", bbox_to_anchor=(0, 1), **style)
        else:
            legend = self.figure.legend(handles, blank, loc="outside upper center", **style)
            self.figure.set_size_inches(width, height + rows * 1.6 * points("small") / 72 + 0.1)
        for text, label in zip(legend.get_texts(), labels, strict=True):
            text.set(text=label, **LITERAL)
        if self.borrowed and self.figure.get_layout_engine() is None:  # nothing else will make room
            box = self.axes[0].get_position()
            needed = min(legend.get_window_extent().height / self.axes[0].figure.bbox.height, box.height / 2)
            self.axes[0].set_position((box.x0, box.y0, box.width, box.height - needed))
            self.axes[0].set_in_layout(True)  # a later tight_layout() may still move it


def _fitted_labels(labels: Sequence[str], room: float, least_columns: int) -> tuple[int, int, tuple[str, ...]]:
    """A legend's lines of text and columns in `room` inches, and its labels, wrapped to allow `least_columns`."""
    handle = 4.6 * points("small") / 72
    fitted = tuple(wrapped(label, room / least_columns - handle, "small") for label in labels)
    needs = [text_inches(label) + handle for label in fitted]
    widths = [sum(part.max() for part in np.array_split(needs, count + 1)) for count in range(len(labels))]
    columns = max((count for count, width in enumerate(widths, 1) if width <= room), default=1)
    lines = max(int(part.sum()) for part in np.array_split([label.count("\n") + 1 for label in fitted], columns))
    return lines, columns, fitted


def _show_once(figure: Figure) -> None:
    """Jupyter would show a returned figure, and then show it again as one of pyplot's open figures."""
    from IPython.display import display

    del figure._ipython_display_  # type: ignore[attr-defined]
    display(figure)
    plt.close(figure)
