"""Tell a result's curves apart by colour, line style and panel."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

import matplotlib as mpl
import numpy as np
import seaborn as sns
import xarray as xr
from matplotlib.artist import Artist
from matplotlib.lines import Line2D

from pdprof._errors import listing
from pdprof._plot.canvas import Options, foreground, shortened
from pdprof._result.labels import as_text

Where = dict[str, int]  # a position along each of some dimensions

_DASHES = ["-", (0, (4, 1.5)), (0, (1, 1.2)), (0, (5, 1.5, 1, 1.5)), (0, (8, 2)), (0, (3, 1, 1, 1, 1, 1))]
_MARKERS = "osD^vP"


def colours(count: int, palette: Any = None, labels: list[Any] | None = None) -> list[Any]:
    if isinstance(palette, Mapping):
        absent = [label for label in labels or [] if label not in palette]
        if absent or labels is None:
            raise KeyError(f"palette has no colour for {listing(absent) or 'these curves'}.")
        return [palette[label] for label in labels]
    if palette is None:
        is_themed = mpl.rcParams["axes.prop_cycle"] != mpl.rcParamsDefault["axes.prop_cycle"]
        palette = sns.color_palette(None if is_themed else "colorblind")
        palette = palette if count <= len(palette) else "viridis"
    return list(sns.color_palette(palette, count))


def kinds_of(ds: xr.Dataset) -> list[str]:
    return [str(kind) for kind in np.atleast_1d(ds["kind"].values)] if "kind" in ds.coords else []


def labels_along(ds: xr.Dataset, dim: str) -> list[str]:
    values = ds[dim].values
    return shortened([f"{v:.6g}" for v in values] if values.dtype.kind == "f" else list(as_text(values)))


def combinations(ds: xr.Dataset, dims: list[str]) -> Iterator[Where]:
    for positions in itertools.product(*(range(ds.sizes[dim]) for dim in dims)):
        yield dict(zip(dims, positions, strict=True))


def title(ds: xr.Dataset, where: Where) -> str:
    return ", ".join(f"{ds[dim].attrs.get('long_name', dim)}: {labels_along(ds, dim)[i]}" for dim, i in where.items())


@dataclass(frozen=True)
class Looks:
    hue: str | None
    style: str | None
    facets: list[str]
    palette: list[Any]

    @classmethod
    def choose(cls, ds: xr.Dataset, dims: list[str], options: Options, unstyled: tuple[Any, ...] = ()) -> Self:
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
        palette = colours(len(labels or [None]), options.palette, labels)
        return cls(hue, style, [dim for dim in rest if dim != style], palette)

    @property
    def dims(self) -> list[str]:
        return [dim for dim in (self.hue, self.style) if dim]

    def colour(self, where: Where) -> Any:
        return self.palette[where.get(self.hue or "", 0)]

    def _variant(self, where: Where) -> int:
        # With one dimension only, styles repeat the colours, for print and for colour-blind readers.
        if self.style is None and len(self.palette) <= 10:
            return where.get(self.hue or "", 0) % len(_DASHES)
        return where.get(self.style or "", 0)

    def dashes(self, where: Where) -> Any:
        return _DASHES[self._variant(where)]

    def marker(self, where: Where) -> str:
        return _MARKERS[self._variant(where)]

    def entries(self, names: dict[str, list[str]], lines: bool, markers: bool) -> list[tuple[Artist, str]]:
        """For the legend; `names` holds the labels along each dimension."""
        return [
            (self.handle({dim: index}, dim == self.hue, lines, markers), name)
            for dim in self.dims
            for index, name in enumerate(names[dim])
        ]

    def handle(self, where: Where, coloured: bool, lines: bool, markers: bool) -> Line2D:
        return Line2D(
            [], [], color=self.colour(where) if coloured else foreground(), markersize=4.5,
            linestyle=self.dashes(where) if lines else "none", marker=self.marker(where) if markers else "",
        )  # fmt: skip
