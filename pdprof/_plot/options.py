"""What the user asks of a figure, checked before anything is drawn."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from pdprof._errors import check_choice, check_count, is_real
from pdprof._plot.text import points
from pdprof._result.user_labels import NO_LABELS, Labels
from pdprof._types import AxesLike, Order

MM_PER_INCH = 25.4
MARGIN = 0.4  # inches beside the panels, for the y axis's label
_WIDTHS = (40, 2000)  # mm
_NARROWEST_PANEL = 40  # mm
_FOR_ALL_FIGURES = ("ax", "palette", "labels", "legend", "letters", "width")
_FOR_SOME_FIGURES = (
    "hue", "col_wrap", "sharex", "sharey", "height", "aspect", "xscale", "limits", "ratio", "max_curves", "top",
    "order", "xlabel", "ylabel",
)  # fmt: skip
#: What every figure takes whose panels have the values on their y axes.
PANEL_OPTIONS = ("col_wrap", "sharey", "height", "aspect", "order", "ylabel")


@dataclass(frozen=True, kw_only=True)
class PlotOptions:
    ax: AxesLike = None
    hue: str | None = None
    col_wrap: int | None = None
    sharex: bool = True
    sharey: bool = True
    palette: Any = None
    height: float | None = None
    aspect: float = 1.35
    xscale: str = "auto"
    limits: str = "rows"
    ratio: bool = False
    max_curves: int = 100
    top: int | None = None  # how many contributions get a row
    offscreen: bool = False  # keep the figure away from pyplot
    order: Order = None
    labels: Labels = NO_LABELS
    xlabel: str | None = None
    ylabel: str | None = None
    legend: bool = True
    letters: bool = False
    width: float | None = None  # of the whole figure, in mm
    is_strict: bool = False  # refuse the options that the figure has no use for

    def __post_init__(self) -> None:
        check_choice("xscale", self.xscale, ("auto", "linear", "log"))
        check_choice("limits", self.limits, ("rows", "all"))
        check_count("max_curves", self.max_curves)
        if self.top is not None:
            check_count("top", self.top)
        if self.col_wrap is not None:
            check_count("col_wrap", self.col_wrap)
        for name in ("legend", "letters", "ratio"):
            if not isinstance(getattr(self, name), bool | np.bool_):
                raise TypeError(f"{name}={getattr(self, name)!r} must be True or False.")
        if isinstance(self.ax, Iterable):  # it may be one that can be read only once, such as axes.flat
            object.__setattr__(self, "ax", list(self.ax))
        if self.ax is not None and not (self.axes and all(isinstance(ax, Axes) for ax in self.axes)):
            raise TypeError("ax must be a matplotlib Axes, or a list or array of them, as plt.subplots returns.")
        if self.width is not None and not (is_real(self.width) and _WIDTHS[0] <= self.width <= _WIDTHS[1]):
            raise ValueError(
                f"width={self.width!r} must be the figure's width in millimetres, from {_WIDTHS[0]} to "
                f"{_WIDTHS[1]}, such as 85 or 175. An inch is {MM_PER_INCH} mm."
            )
        if self.ax is not None and (sizes := self._given("width", "height", "aspect", "col_wrap")):
            raise ValueError(f"{sizes[0]} lays out a new figure, and ax is part of one that exists. Give only one.")

    def _given(self, *names: str) -> list[str]:
        """Those of these options that are not at their defaults."""
        defaults = {field.name: field.default for field in fields(self)}
        return [
            name
            for name in names
            if getattr(self, name) is not None and (defaults[name] is None or getattr(self, name) != defaults[name])
        ]

    def check_used_by(self, subject: str, *used: str) -> None:
        """Raise if an option was given that the figure of this `subject` would ignore."""
        if self.is_strict and (ignored := self._given(*(name for name in _FOR_SOME_FIGURES if name not in used))):
            raise ValueError(
                f"{ignored[0]}= does not apply to the figure of {subject}. Leave it out. "
                f"This figure takes {', '.join(sorted([*used, *_FOR_ALL_FIGURES]))}."
            )

    @property
    def share_values(self) -> bool:
        """Whether all panels get one range on the axis of the values. Each figure takes the option for that axis."""
        return bool(self.sharex and self.sharey)

    @property
    def axes(self) -> list[Axes]:
        return [] if self.ax is None else list(np.array(self.ax, dtype=object).flat)

    def columns(self, panels: int) -> int:
        usual = 2 if panels == 4 else 3 if panels <= 9 else 4 if panels <= 20 else 5
        if self.width is not None:
            usual = min(usual, int(self.width // _NARROWEST_PANEL))
            usual = 1 if (panels, usual) == (3, 2) else usual  # rather than leave a hole
        return min(self.col_wrap or usual, panels)

    def panel_size(self, panels: int) -> tuple[float, float]:
        """In inches, with the tick labels."""
        if self.width is None:
            height = self.height or (3.8 if panels == 1 else 2.4) * max(points("medium") / 11, 1)
            return height * self.aspect, height
        columns = self.columns(panels)
        width = (self.width / MM_PER_INCH - MARGIN) / columns
        tallest = 3.0 if panels == 1 else 2.2 if panels == columns else 1.75
        return width, self.height or min(max(width / self.aspect + 0.45, 1.6), tallest)
