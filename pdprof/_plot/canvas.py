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
    return len(text) * 0.58 * points(size) / 72


def shortened(labels: Sequence[Any]) -> list[str]:
    """Cut the middle from very long labels, unless that would make two of them alike."""
    texts = [str(label) for label in labels]
    half = _LONGEST_LABEL // 2
    short = [text if len(text) <= _LONGEST_LABEL else f"{text[:half]}…{text[1 - half :]}" for text in texts]
    return short if len(set(short)) == len(set(texts)) else texts


def wrapped(text: str, inches: float, size: Any = "medium") -> str:
    width = max(int(inches / text_inches("x", size)), 12)
    return text if len(text) <= width else textwrap.fill(text, width)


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
        self.columns = min(
            options.col_wrap or (2 if count == 4 else 3 if count <= 9 else 4 if count <= 20 else 5), count
        )
        rows = math.ceil(count / self.columns)
        table = np.zeros((rows * self.columns, 2))
        table[:count] = sizes
        table = table.reshape(rows, self.columns, 2)
        widths, heights = table[..., 0].max(axis=0), table[..., 1].max(axis=1)
        make = Figure if options.offscreen else plt.figure
        self.figure = make(figsize=(widths.sum() + 0.4, heights.sum()), layout="constrained")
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
        labels = tuple(wrapped(label, room - 0.8, "small") for label in labels)
        needs = [max(map(text_inches, label.split("\n"))) + 0.6 for label in labels]
        columns = next(
            count
            for count in range(len(labels), 0, -1)
            if count == 1 or sum(part.max() for part in np.array_split(needs, count)) <= room
        )
        rows = math.ceil(len(labels) / columns)
        style: dict[str, Any] = {
            "ncols": columns,
            "frameon": False,
            "fontsize": "small",
            "handlelength": 2.6,
            "columnspacing": 1.2,
        }
        blank = [" "] * len(labels)  # matplotlib would drop a label that starts with an underscore
        if self.borrowed:
            legend = self.axes[0].legend(handles, blank, loc="lower left", bbox_to_anchor=(0, 1), **style)
        else:
            legend = self.figure.legend(handles, blank, loc="outside upper center", **style)
            self.figure.set_size_inches(width, height + rows * 1.6 * points("small") / 72 + 0.1)
        for text, label in zip(legend.get_texts(), labels, strict=True):
            text.set(text=label, **LITERAL)


def _show_once(figure: Figure) -> None:
    """Jupyter would show a returned figure, and then show it again as one of pyplot's open figures."""
    from IPython.display import display

    del figure._ipython_display_  # type: ignore[attr-defined]
    display(figure)  # type: ignore[no-untyped-call]
    plt.close(figure)
