"""Put a variable's grid on an axis: numbers and dates at their true places, categories by name."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import matplotlib.dates as mdates
import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from pdprof._plot.text import LITERAL, points, shortened, text_inches, wrapped
from pdprof._result.labels import as_number, as_text
from pdprof._result.user_labels import Labels
from pdprof._stats.arrays import Array

LONG_STRETCH = 0.15  # of the grid
_LONG_IN_VIEW = 0.25  # of the part of it that is shown
_SQUEEZED = 0.15  # of the axis, for the middle 80% of the rows
_SMALLEST_TYPE = 4  # points
_SLANT = 35  # degrees
_DURATIONS = (("days", 86400.0), ("hours", 3600.0), ("minutes", 60.0), ("seconds", 1.0), ("milliseconds", 1e-3))


@dataclass(frozen=True)
class AxisScale:
    name: str
    values: Array
    positions: Array
    categorical: bool
    unit: tuple[str, float] | None = None  # of a duration, in seconds
    linear_within: float | None = None  # on a log scale: the distance from 0 at which it turns linear
    is_log: bool = False  # a true log scale, which never turns linear
    units: str = ""
    level_names: tuple[str, ...] = ()  # by position; other results on the same axes may add to them
    reach: tuple[float, ...] = ()  # further positions to show: those of cases, and of other results on the same axes
    view: tuple[float, float] | None = None  # the positions to show, if not all of the grid

    DIVIDER: ClassVar[str] = "_before missing"

    @classmethod
    def of(cls, name: str, values: Array, categorical: bool, xscale: str, weight: Array | None = None) -> Self:
        if categorical:
            names = tuple(shortened(list(as_text(values))))
            return cls(name, values, np.arange(len(values), dtype=float), True, level_names=names)
        numbers = as_number(values)
        if values.dtype.kind == "M":
            return cls(name, values, numbers + mdates.date2num(np.datetime64("1970-01-01")), False)
        unit = None
        if values.dtype.kind == "m":
            long = np.quantile(np.abs(numbers), 0.9, method="higher")  # not the longest, which may be out of view
            unit = next((duration for duration in _DURATIONS if long >= 3 * duration[1]), _DURATIONS[-1])
            numbers = numbers / unit[1]
        if xscale == "log":
            _check_positive(name, numbers)
            return cls(name, values, numbers, False, unit, is_log=True)
        return cls(name, values, numbers, False, unit, _log_threshold(numbers, weight) if xscale == "auto" else None)

    def named(self, attrs: Mapping[Hashable, str], labels: Labels, is_zoned: bool = False) -> Self:
        """By the user's labels, or else by the grid's `long_name` and `units`."""
        described = attrs.get("long_name", self.name)
        name = labels(self.name, described)
        units = "UTC" if is_zoned else attrs.get("units", "") if name == described else ""
        levels = zip(self.values.tolist(), self.level_names, strict=False)
        names = tuple(labels(value, text, of=self.name) for value, text in levels)
        return replace(self, name=name, units="" if units == "1" else units, level_names=names)  # "1" is CF's "none"

    def beside(self, earlier: "AxisScale") -> Self:
        """On an axis that already shows another result."""
        if self.categorical or earlier.categorical:
            return self.after_levels(list(earlier.level_names)) if self.categorical else self
        unit = self.unit and (earlier.unit or self.unit)
        positions = as_number(self.values) / unit[1] if unit else self.positions
        factor = self.unit[1] / unit[1] if self.unit and unit else 1.0
        view = self.view and (factor * self.view[0], factor * self.view[1])
        reach = (*earlier.reach, *(earlier.view or earlier.positions[[0, -1]]), *np.multiply(self.reach, factor))
        if self.is_log:
            _check_positive(earlier.name, np.array(reach))
        return replace(
            self, positions=positions, unit=unit, linear_within=earlier.linear_within, reach=reach, view=view
        )

    def after_levels(self, earlier: list[str]) -> Self:
        """Levels that are on the axis keep their places, and new ones follow."""
        if not earlier:
            return self
        names = tuple(dict.fromkeys([*earlier, *self.level_names]))
        positions = np.array([names.index(name) for name in self.level_names], dtype=float)
        return replace(self, positions=positions, level_names=names, reach=(0, len(names) - 1))

    def locate(self, values: Array) -> Array:
        """Where any values of the variable lie; NaN for levels that the grid lacks."""
        if self.categorical:
            # Booleans with gaps are stored as floats.
            levels = self.values.astype(float) if values.dtype.kind == "f" else self.values
            indices = pd.Index(levels).get_indexer(pd.Index(values))
            return np.where(indices < 0, np.nan, self.positions[indices])
        shift = self.positions[0] - as_number(self.values[:1])[0] if self.values.dtype.kind == "M" else 0.0
        return np.asarray(as_number(values) / (self.unit[1] if self.unit else 1) + shift)

    def flat(self, positions: Any) -> Array:
        """Positions on a scale where equal steps look equal."""
        if self.is_log:
            return np.asarray(np.log(positions))
        return np.asarray(positions if self.linear_within is None else np.arcsinh(positions / self.linear_within))

    def unflat(self, flat: Any) -> Array:
        if self.is_log:
            return np.asarray(np.exp(flat))
        return np.asarray(flat if self.linear_within is None else np.sinh(flat) * self.linear_within)

    @property
    def span(self) -> tuple[float, float]:
        """The ends of what is shown, in flat units, pulled apart if they are one."""
        ends = np.append(self.view or self.positions, self.reach)
        low, high = self.flat(np.array([ends.min(), ends.max()]))
        room = 0.5 if self.categorical else 0.0 if high > low else max(abs(low) * 0.01, 0.5)
        return low - room, high + room

    @property
    def in_view(self) -> Array:
        """For each point, whether it is shown."""
        (low, high), places = self.span, self.flat(self.positions)
        return np.ones(len(places), bool) if self.view is None else np.asarray((places >= low) & (places <= high))

    @property
    def edges(self) -> Array:
        """Of the cells around the points, in flat units."""
        flat = self.flat(self.positions)
        low, high = replace(self, reach=(), view=None).span
        return np.concatenate([[low], (flat[1:] + flat[:-1]) / 2, [high]])

    @property
    def missing_at(self) -> float:
        """The position set apart for "missing"."""
        low, high = self.span
        return float(self.unflat(high + (0.75 if self.categorical else 0.2 * (high - low))))

    @cached_property
    def stretches(self) -> Array:
        """For each interval, whether it is so long, and so unlike the rest, that a line over it would mislead."""
        steps = np.diff(self.flat(self.positions))
        if self.categorical or not len(steps):
            return np.zeros(len(steps), bool)
        usual = np.quantile(steps, 0.25, method="lower")
        long = min(LONG_STRETCH * steps.sum(), _LONG_IN_VIEW * np.ptp(replace(self, reach=()).span))
        return np.asarray((steps > long) & (steps > 3.5 * usual))

    @property
    def stretch_ends(self) -> Array:
        """For each point, whether it ends a long stretch that is wholly in view."""
        shown = self.stretches & self.in_view[1:] & self.in_view[:-1]
        return np.asarray(np.append(shown, False) | np.append(False, shown))

    def size(self, width: float, height: float, with_missing: bool = False) -> tuple[float, float]:
        """The inches that a panel needs for its level names."""
        if not self.categorical:
            return width, height
        width = max(width, (len(self.values) + with_missing) * 1.25 * points("small") / 72 + 0.3)
        rise = max(map(text_inches, self.level_names)) * np.sin(np.radians(self._rotation(width, with_missing)))
        return width, height + max(rise - 0.12, 0)

    def _rotation(self, width: float, with_missing: bool) -> int:
        names = [*self.level_names, "missing"] if with_missing else self.level_names
        lengths, slot = np.array([text_inches(name) for name in names]), (width - 0.4) / len(names)
        if max(lengths[0], lengths[-1], *(lengths[1:] + lengths[:-1]) / 2) + 0.1 < slot:
            return 0
        # A slanted name must neither touch its neighbours nor reach far past the panel's left edge.
        reach = lengths * np.cos(np.radians(_SLANT)) - (np.arange(len(names)) + 0.5) * slot
        return _SLANT if slot > 2.2 * points("small") / 72 and reach.max() < 0.35 else 90

    def apply(
        self, ax: Axes, inches: float, which: str = "x", with_missing: bool = False, margin: float = 0.03
    ) -> float:
        """Set the axis up, and return the position set apart for "missing"."""
        axis: Axis = ax.xaxis if which == "x" else ax.yaxis
        low, high = self.span
        # A curve that goes on runs to the panel's edge.
        before, after = self.in_view[[0, -1]] * (0.0 if self.categorical else margin * (high - low))
        missing_at = float(self.flat(self.missing_at))
        end = high + after if not with_missing else missing_at + (0.5 if self.categorical else 0.09 * (high - low))
        if self.is_log:
            getattr(ax, f"set_{which}scale")("log")
        elif self.linear_within is not None:
            getattr(ax, f"set_{which}scale")("asinh", linear_width=self.linear_within)
        is_users_scale = not self._is_compressed and getattr(ax, f"get_{which}scale")() != "linear"
        if is_users_scale:
            getattr(ax, f"set_autoscale{which}_on")(True)
        else:
            start, first, stop = self.unflat(np.array([low - before, low, end]))
            # A positive grid keeps positive limits, so that the user can still switch to a log scale.
            getattr(ax, f"set_{which}lim")(max(start, first / 2) if first > 0 else start, stop)
        rotation = self._rotation(inches, with_missing) if self.categorical and which == "x" else 0
        slot = 72 * (inches - 0.3) / (len(self.level_names) + 1)  # in points; a figure of a given width may be tight
        size = min(points("small"), max(slot / 1.1, _SMALLEST_TYPE)) if rotation else points("small")
        style: dict[str, Any] = {"rotation": rotation, "fontsize": size}
        style |= {"ha": "right", "rotation_mode": "anchor"} if rotation == _SLANT else {}
        if self.categorical:
            axis.set_ticks(np.arange(len(self.level_names)), self.level_names, **style, **LITERAL)
        elif not is_users_scale:
            self._number_ticks(axis, inches * (high - low) / (end - low))
            if with_missing:
                clear = (text_inches("missing") + text_inches("0000")) / 2 / max(inches - 0.3, 0.3) * (end - low)
                self._end_ticks(axis, min(high, missing_at - clear))
        if with_missing:
            axis.set_ticks([float(self.unflat(missing_at))], ["missing"], minor=True, style="italic", **style)
            divider = float(self.unflat(high + 0.3 * (missing_at - high)))
            ax.axvline(divider, color="0.6", linewidth=0.6, linestyle=":", label=self.DIVIDER)
        axis.set_label_text(wrapped(self.label, inches - 0.3), **LITERAL)
        return self.missing_at

    @property
    def _is_compressed(self) -> bool:
        return self.is_log or self.linear_within is not None

    @property
    def label(self) -> str:
        notes = [self.unit[0] if self.unit else self.units]
        if self.is_log:
            notes.append("log scale")
        elif self.linear_within is not None:  # it is linear near 0, which a log scale cannot show
            notes.append("log scale" if self.unflat(self.span[0]) > self.linear_within else "asinh scale")
        return self.name + (f" ({', '.join(filter(None, notes))})" if any(notes) else "")

    def _number_ticks(self, axis: Axis, inches: float) -> None:
        if self.values.dtype.kind == "M":
            most = max(int(inches / text_inches("2020-01", "medium")), 4)
            locator = mdates.AutoDateLocator(minticks=2, maxticks=most)
            axis.set_major_locator(locator)
            axis.set_major_formatter(mdates.ConciseDateFormatter(locator))
            return
        widest = max(len(f"{value:.0f}") for value in self.view or self.positions[[0, -1]])
        most = int(np.clip(inches / text_inches("0" * (min(widest, 7) + 3), "medium"), 2, 7))
        if not self._is_compressed:
            whole = self.values.dtype.kind in "iu"
            fewest = 1 if whole and len(self.values) == 1 else 2
            axis.set_major_locator(ticker.MaxNLocator(most, integer=whole, steps=[1, 2, 5, 10], min_n_ticks=fewest))
            return
        ticks = self._round_values(most + 1)  # a short range may hold too few of those
        axis.set_major_locator(ticker.FixedLocator(ticks) if len(ticks) > 1 else ticker.MaxNLocator(most))
        axis.set_minor_locator(ticker.NullLocator())
        axis.set_major_formatter(
            ticker.FuncFormatter(lambda value, _: f"{value:,.0f}" if 1000 <= abs(value) < 1e7 else f"{value:g}")
        )

    def _end_ticks(self, axis: Axis, last: float) -> None:
        """Leave no tick past `last`, in flat units. One tick alone gives no scale, so closer ones then take over."""
        ticks, low = np.asarray(axis.get_majorticklocs()), self.span[0]
        is_plain = not self._is_compressed and self.values.dtype.kind != "M" and len(self.values) > 1
        if is_plain and low < last and ((ticks >= low) & (ticks <= last)).sum() < 2:
            closer = ticker.MaxNLocator(2, integer=self.values.dtype.kind in "iu", steps=[1, 2, 5, 10])
            ticks = np.asarray(closer.tick_values(low, last))
        axis.set_major_locator(ticker.FixedLocator(ticks[self.flat(ticks) <= last].tolist()))

    def _round_values(self, most: int) -> list[float]:
        """Ticks for a log scale: the roundest values that keep their distance."""
        low, high = self.span
        top = int(np.log10(np.abs(self.unflat(np.array(self.span))).max())) + 1
        wanted = [0.0] + [s * m * 10.0**e for m in (1, 3, 2, 5) for e in range(top, top - 30, -1) for s in (1, -1)]
        ticks: list[float] = []
        for value in (value for value in wanted if value > 0 or not self.is_log):
            place = self.flat(value)
            is_resolved = value == 0 or abs(value) >= (self.linear_within or 0)
            has_room = (np.abs(self.flat(np.array(ticks)) - place) >= (high - low) / most).all()
            if is_resolved and has_room and low <= place <= high:
                ticks.append(value)
        return sorted(ticks)


def _check_positive(name: str, numbers: Array) -> None:
    if numbers.min() <= 0:
        raise ValueError(
            f'xscale="log" needs positive values, and the grid of {name!r} reaches {numbers.min():g}. Select the '
            'variables or points that are positive, or use xscale="auto".'
        )


def check_log_is_used(xscale: str, scales: Iterable[AxisScale]) -> None:
    if xscale == "log" and not any(scale.is_log for scale in scales):
        raise ValueError('xscale="log" is for numbers, and this figure has only levels or dates. Leave it out.')


def _log_threshold(numbers: Array, weight: Array | None) -> float | None:
    """Where a compressed axis should turn linear; None if a linear one does not squeeze the rows."""
    weight = np.ones(len(numbers)) if weight is None else weight.astype(float)
    weight[weight.argmax()] = 0  # a heap of zeros needs no room
    if len(numbers) < 8 or not weight.sum() > 0:
        return None
    middle = np.searchsorted(np.cumsum(weight) / weight.sum(), [0.1, 0.9])
    sizes = np.abs(numbers[numbers != 0])
    threshold = float(sizes.min() / 10 if numbers[0] > 0 else np.quantile(sizes, 0.1))
    before, after = (np.ptp(flat[middle]) / np.ptp(flat) for flat in (numbers, np.arcsinh(numbers / threshold)))
    return threshold if before < _SQUEEZED and after > 2 * before else None
