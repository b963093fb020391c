"""The figure and its panels, new or the user's own."""

import math
import re
import string
from functools import partial

import matplotlib as mpl
import matplotlib.figure
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colorbar import Colorbar
from matplotlib.layout_engine import ConstrainedLayoutEngine

from pdprof._plot.legend_layout import Entries, legend_above_axes, legend_of_figure
from pdprof._plot.options import MARGIN, MM_PER_INCH, PlotOptions
from pdprof._plot.page import Figure
from pdprof._plot.sharing import keep_on_page, side_by_side
from pdprof._plot.text import LITERAL, points, text_inches, wrapped
from pdprof._stats.arrays import Array

MOST_PANELS = 120
_MOST_SQUEEZED = 0.7  # of the width that a row of panels asks for


class Canvas:
    """Given the (width, height) in inches that each panel needs with its tick labels; `sizes` is what it gets."""

    figure: matplotlib.figure.Figure

    def __init__(self, sizes: list[tuple[float, float]], options: PlotOptions, sharey: bool = False) -> None:
        self.options, self.borrowed = options, options.ax is not None
        check_panels(len(sizes))
        if self.borrowed:
            self._borrow(options.axes, len(sizes))
        else:
            self._lay_out(sizes, options, sharey)
        if options.letters:
            bare = [ax for ax in self.axes if not _has_letter(ax)]
            for index, ax in enumerate(bare, sum(map(_has_letter, self.figure.axes))):
                ax.set_title(f"({_letter(index)})", loc="left", fontsize="medium", fontweight="bold")
        if not options.offscreen and "inline" in mpl.get_backend():
            self.figure._ipython_display_ = partial(_show_once, self.figure)  # type: ignore[attr-defined]

    def _borrow(self, axes: list[Axes], count: int) -> None:
        if count > len(axes):
            held = "one panel" if len(axes) == 1 else f"{len(axes)} panels"
            raise ValueError(
                f"ax holds {held}, and this needs {count}. Pass {count} axes, or select with .explain[...] or .sel."
            )
        self.axes = axes[:count]
        self.figure = axes[0].figure.figure  # the second step leaves a subfigure
        self.sizes = [(ax.bbox.width / ax.figure.dpi + 0.3, ax.bbox.height / ax.figure.dpi + 0.3) for ax in self.axes]
        self._leftmost = [
            ax
            for ax in self.axes
            if not any(side_by_side(ax, other) and other.bbox.x1 <= ax.bbox.x0 for other in self.axes)
        ]

    def _lay_out(self, sizes: list[tuple[float, float]], options: PlotOptions, sharey: bool) -> None:
        count, columns = len(sizes), options.columns(len(sizes))
        widths, heights = _columns_and_rows(sizes, columns)
        if options.width is not None:
            room = options.width / MM_PER_INCH - MARGIN
            while columns > 1 and options.col_wrap is None and room < _MOST_SQUEEZED * widths.sum():
                columns -= 1
                widths, heights = _columns_and_rows(sizes, columns)
            widths *= room / widths.sum()
        rows = len(heights)
        pad = 0.1 * min(points("medium") / 10, 1) ** 2  # so that no x label passes for a title
        layout = ConstrainedLayoutEngine(h_pad=pad if rows > 1 else None)
        lettering = rows * 1.5 * points("medium") / 72 if options.letters else 0
        size = (widths.sum() + MARGIN, heights.sum() + 0.12 * (rows - 1) + lettering)
        make = Figure if options.offscreen else partial(plt.figure, FigureClass=Figure)
        self.figure = make(figsize=size, layout=layout)
        grid = self.figure.subplots(rows, columns, squeeze=False, sharey=sharey, width_ratios=widths.tolist())
        for spare in grid.flat[count:]:
            spare.remove()
        self.axes = list(grid.flat[:count])
        self.sizes = [(float(widths[index % columns]), height) for index, (_, height) in enumerate(sizes)]
        self._leftmost = self.axes[::columns]
        if options.width is not None:
            for ax in self.axes:  # ticks are made when the figure is shown, under the user's own settings
                ax.tick_params(labelsize=mpl.rcParams["xtick.labelsize"], pad=mpl.rcParams["xtick.major.pad"])
                ax.tick_params(length=mpl.rcParams["xtick.major.size"], width=mpl.rcParams["xtick.major.width"])

    @property
    def panels_sharing_y(self) -> list[list[Axes]]:
        is_shared = self.options.share_values or self.axes[0].get_shared_y_axes().joined(self.axes[0], self.axes[-1])
        return [self.axes] if is_shared else [[ax] for ax in self.axes]

    def value_label(self, text: str, inches: float) -> str:
        return wrapped(text if self.options.ylabel is None else str(self.options.ylabel), inches)

    def label_rows(self, text: str) -> None:
        inches = min(height for _, height in self.sizes) - 0.45
        for ax in self._leftmost:
            ax.set_ylabel(self.value_label(text, inches), **LITERAL)

    def title(self, ax: Axes, text: str, inches: float | None = None) -> None:
        """Wrapped to `inches`, or else to the panel, and clear of its letter."""
        inches = self.sizes[self.axes.index(ax)][0] - 0.2 if inches is None else inches
        if self.options.letters:
            inches -= 3.5 * text_inches(ax.get_title("left"), "medium")
        if text:
            ax.set_title(wrapped(text, inches), fontsize="medium", **LITERAL)

    def colour_bar(self, colours: ScalarMappable, beside: list[Axes], label: str) -> Colorbar:
        rows = sum(ax in self._leftmost for ax in beside)
        bar = self.figure.colorbar(colours, ax=beside, shrink=0.6 if rows > 1 else 1, pad=0.03)
        bar.set_label(wrapped(label, self.sizes[0][1] * max(0.6 * rows, 1) - 0.3), **LITERAL)
        bar.ax.tick_params(labelsize=points(mpl.rcParams["ytick.labelsize"]))
        return bar

    def legend(self, entries: Entries) -> None:
        """Above the panels, where it covers nothing. It comes last, when every label is in place."""
        keep_on_page(self.axes if self.borrowed else [])
        if entries and self.options.legend:
            entries = [(handle, self._text_of(text, is_note=handle is None)) for handle, text in entries]
            if self.borrowed:
                legend_above_axes(self.axes, entries)
            else:
                legend_of_figure(self.figure, entries, grow=True)

    def _text_of(self, entry: str, is_note: bool) -> str:
        """The user's own text for an entry, as it was typed. Otherwise a note starts with a capital."""
        text = self.options.labels(entry)
        return text[:1].upper() + text[1:] if is_note and text == entry else text


def _has_letter(ax: Axes) -> bool:
    return bool(re.fullmatch(r"\([a-z]+\)", ax.get_title("left")))


def _letter(index: int) -> str:
    """From a to z, and then from aa."""
    return (_letter(index // 26 - 1) if index >= 26 else "") + string.ascii_lowercase[index % 26]


def check_panels(count: int) -> None:
    if count > MOST_PANELS:
        raise ValueError(f"The figure would have {count} panels, and the limit is {MOST_PANELS}. Select fewer.")


def _columns_and_rows(sizes: list[tuple[float, float]], columns: int) -> tuple[Array, Array]:
    rows = math.ceil(len(sizes) / columns)
    table = np.reshape([*sizes, *[(0.0, 0.0)] * (rows * columns - len(sizes))], (rows, columns, 2)).astype(float)
    return table[..., 0].max(axis=0), table[..., 1].max(axis=1)


def _show_once(figure: matplotlib.figure.Figure) -> None:
    """Jupyter would show a returned figure, and then show it again as one of pyplot's open figures."""
    from IPython.display import display

    del figure._ipython_display_  # type: ignore[attr-defined]
    display(figure)
    plt.close(figure)
