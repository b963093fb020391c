"""Tell a result's curves apart by colour, line style and panel."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import seaborn as sns
import xarray as xr
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.lines import Line2D
from matplotlib.typing import ColorType

from pdprof._errors import listing
from pdprof._plot.canvas import Canvas
from pdprof._plot.legend_layout import Entries
from pdprof._plot.naming import dimension_name, labels_along
from pdprof._plot.options import PlotOptions
from pdprof._plot.page import is_themed
from pdprof._plot.sharing import drawn_on
from pdprof._plot.text import LITERAL, foreground, marker_size
from pdprof._result.layout import by_columns
from pdprof._stats.arrays import Array

Where = dict[str, int]  # a position along each of some dimensions

_DASHES = ["-", (0, (4, 1.5)), (0, (1, 1.2)), (0, (5, 1.5, 1, 1.5)), (0, (8, 2)), (0, (3, 1, 1, 1, 1, 1))]
_MARKERS = "osD^vP"
_MOST_LISTED = 10  # ordered values in a legend; more get a colour bar
_MOST_NAMED_OUTPUTS = 30


def colours(count: int, palette: Any = None, labels: list[Any] | None = None) -> list[Any]:
    if isinstance(palette, Mapping):
        absent = [label for label in labels or [] if label not in palette]
        if absent or labels is None:
            raise KeyError(f"palette has no colour for {listing(absent) or 'these curves'}.")
        return [palette[label] for label in labels]
    if palette is None:
        palette = sns.color_palette(None if is_themed() else "colorblind")
        palette = palette if count <= len(palette) else "viridis"
    return list(sns.color_palette(palette, count))


def kinds_of(ds: xr.Dataset) -> list[str]:
    return [str(kind) for kind in np.atleast_1d(ds["kind"].values)] if "kind" in ds.coords else []


def with_column_as_dimension(ds: xr.Dataset, hue: str | None) -> xr.Dataset:
    """Where `hue` is one of several columns of `by`, each of them becomes a dimension."""
    columns = by_columns(ds)
    if hue not in columns or len(columns) < 2 or "group" not in ds.dims or "ice" in ds:
        return ds
    attrs = {column: ds[column].attrs for column in columns}
    counts = {name: 0 for name in ("n", "weight", "weight_overlap", "observed_weight") if name in ds}
    ds = ds.set_index(group=columns).unstack("group").fillna(counts)
    return ds.assign_coords({column: (column, ds[column].values.tolist(), attrs[column]) for column in columns})


def combinations(ds: xr.Dataset, dims: list[str]) -> Iterator[Where]:
    for positions in itertools.product(*(range(ds.sizes[dim]) for dim in dims)):
        yield dict(zip(dims, positions, strict=True))


class Style(NamedTuple):
    colour: ColorType
    dashes: Any
    marker: str


@dataclass(frozen=True)
class Aesthetics:
    hue: str | None
    style: str | None
    facets: list[str]
    palette: list[Any]
    bar: ScalarMappable | None = None  # for a hue with too many ordered values to list
    skipped: int = 0  # the colours and styles that earlier curves on these axes have taken

    @classmethod
    def choose(cls, ds: xr.Dataset, dims: list[str], options: PlotOptions, unstyled: tuple[Any, ...] = ()) -> Self:
        """Dimensions in `unstyled` have marks that are too thin for a line style to show."""
        if (
            options.hue is not None
            and options.hue not in dims
            and (options.hue not in ds.coords or ds[options.hue].ndim)
        ):
            raise ValueError(f"hue={options.hue!r} cannot be given colours. Choose from: {listing(dims) or 'none'}.")
        by_size = sorted(dims, key=lambda dim: (dim == "kind" and ds.sizes[dim] < 4 and len(dims) > 1, -ds.sizes[dim]))
        hue = options.hue if options.hue in dims else next(iter(by_size), None)
        rest = sorted((dim for dim in dims if dim != hue), key=lambda dim: dim != "kind")
        style = next((dim for dim in rest if ds.sizes[dim] <= len(_DASHES) and dim not in unstyled), None)
        labels = ds[hue].values.tolist() if hue else None
        count, facets = len(labels or [None]), [dim for dim in rest if dim != style]
        if hue and (places := _places_on_bar(ds, hue, options)) is not None:
            shades = sns.blend_palette(colours(64, options.palette or "viridis"), as_cmap=True)
            bar = ScalarMappable(Normalize(places.min(), places.max()), shades)
            return cls(hue, style, facets, [tuple(shade) for shade in bar.to_rgba(places)], bar)
        skipped = drawn_on(options.axes[0]).series if options.axes and options.palette is None else 0
        return cls(hue, style, facets, colours(skipped + count, options.palette, labels)[skipped:], None, skipped)

    @property
    def dims(self) -> list[str]:
        return [dim for dim in (self.hue, self.style) if dim]

    @property
    def listed(self) -> list[str]:
        """The dimensions that the legend explains."""
        return [dim for dim in self.dims if dim != self.hue or self.bar is None]

    def add_colour_bar(self, canvas: Canvas, ds: xr.Dataset) -> None:
        if self.bar is None or self.hue is None or not canvas.options.legend:
            return
        labels = canvas.options.labels
        bar = canvas.colour_bar(self.bar, canvas.axes, dimension_name(ds, self.hue, labels))
        if ds[self.hue].dtype.kind not in "iuf":
            texts = labels_along(ds, self.hue, labels)
            ticks = np.linspace(0, len(texts) - 1, 5).round().astype(int).tolist()
            bar.set_ticks(ticks, labels=[texts[tick] for tick in ticks], **LITERAL)

    def style_of(self, where: Where) -> Style:
        return Style(self.colour(where), self.dashes(where), self.marker(where))

    def colour(self, where: Where) -> Any:
        return self.palette[where.get(self.hue or "", 0)]

    def colour_if_known(self, where: Where) -> Any:
        """The colour at `where`, or that of the text if a mark there stands for curves of several colours."""
        return self.colour(where) if self.hue is None or self.hue in where else foreground()

    def _variant(self, where: Where) -> int:
        # With one dimension only, styles repeat the colours, for print and for colour-blind readers.
        if self.style is None and len(self.palette) <= 10:
            return (self.skipped + where.get(self.hue or "", 0)) % len(_DASHES)
        return where.get(self.style or "", 0)

    def dashes(self, where: Where) -> Any:
        return _DASHES[self._variant(where)]

    def marker(self, where: Where) -> str:
        return _MARKERS[self._variant(where)]

    def entries(self, names: dict[str, list[str]], lines: bool, markers: bool) -> Entries:
        """For the legend; `names` holds the labels along each dimension."""
        return [
            (self.handle({dim: index}, dim == self.hue, lines, markers), name)
            for dim in names
            for index, name in enumerate(names[dim])
        ]

    def handle(self, where: Where, coloured: bool, lines: bool, markers: bool) -> Line2D:
        return Line2D(
            [], [], color=self.colour(where) if coloured else foreground(), markersize=marker_size(),
            linestyle=self.dashes(where) if lines else "none", marker=self.marker(where) if markers else "",
        )  # fmt: skip


def _places_on_bar(ds: xr.Dataset, hue: str, options: PlotOptions) -> Array | None:
    """Numbers stand at their values, and dates or named outputs in their order. None if a legend will do."""
    values = ds[hue].values
    if len(values) <= _MOST_LISTED or hue == "cluster" or isinstance(options.palette, Mapping):
        return None
    if values.dtype.kind in "iuf":
        return values.astype(float) if np.isfinite(values).all() else None
    is_ordered = values.dtype.kind in "Mm" or (hue == "output" and len(values) > _MOST_NAMED_OUTPUTS)
    return np.arange(len(values), dtype=float) if is_ordered else None
