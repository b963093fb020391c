"""Choose the estimator for each variable and kind."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pdprof._explain.profile.request import Request
from pdprof._inputs.grid import Grid, LevelGrid, LineGrid
from pdprof._limits import MOST_COVARIANCE_VALUES
from pdprof._result.labels import as_number
from pdprof._stats.accumulated import Accumulated
from pdprof._stats.arrays import Array
from pdprof._stats.dependence import BinnedLocal, Heterogeneity, Partial, SmoothLocal
from pdprof._stats.estimator import Estimator, Kernel
from pdprof._stats.means import SAMPLING_ERROR
from pdprof._stats.placement import Occupancy
from pdprof._stats.sketch import Window
from pdprof._stats.steps import Steps


@dataclass(frozen=True)
class Smoothing:
    """Which kinds are smooth for one variable, and how wide their kernel is."""

    kinds: tuple[str, ...] = ()
    width: float | None = None  # in the grid's keys; None is "auto"
    by_level: bool = False

    @classmethod
    def of(cls, grid: Grid, bandwidth: Any, request: Request) -> "Smoothing":
        if isinstance(grid, LevelGrid) or (bandwidth is None and request.span is None and grid.discrete):
            return cls(by_level=True)
        both = tuple(kind for kind in request.kinds if kind != "partial")
        if request.span is not None:
            return cls(both, request.span * grid.offsets[-1])
        if bandwidth is None:
            return cls(tuple(kind for kind in both if kind == "local"))
        if isinstance(bandwidth, str):
            return cls(both)
        return cls(both, grid.line.length(bandwidth, f"bandwidth for {grid.label!r}")) if bandwidth else cls()

    @property
    def is_auto(self) -> bool:
        return bool(self.kinds) and self.width is None

    def kernel(self, grid: Grid, windows: dict[int, Window] | None) -> Kernel | None:
        """None also where the width comes to 0, as for a constant column: the estimators are then binned."""
        if not self.kinds or isinstance(grid, LevelGrid):
            return None
        width = grid.auto_bandwidth(windows) if self.width is None else self.width
        return Kernel(grid.offsets, width) if width > 0 else None


def reported_bandwidth(grid: LineGrid, kernel: Kernel) -> Array:
    """In the units of the padded form's `grid`."""
    unit = as_number(np.array([1]).astype(grid.line.storage))[0] if grid.line.is_time else 1.0
    return np.asarray(kernel.bandwidth * unit)


def estimators(
    request: Request, grid: Grid, smoothing: Smoothing, kernel: Kernel | None, occupancy: Occupancy, walk: Array | None
) -> dict[str, Estimator]:
    power = SAMPLING_ERROR if request.ci else 0
    chosen: dict[str, Estimator] = {}
    if "partial" in request.kinds:
        chosen["partial"] = Partial(power)
    if "local" in request.kinds:
        chosen["local"] = SmoothLocal(kernel, occupancy.covered, power) if kernel else BinnedLocal(power)
    if "accumulated" in request.kinds:
        steps = Steps.over_levels(occupancy, walk) if smoothing.by_level else Steps.over_intervals(occupancy)
        offsets = grid.offsets if isinstance(grid, LineGrid) else None
        smooth = kernel if "accumulated" in smoothing.kinds else None
        chosen["accumulated"] = Accumulated(steps, occupancy.weight, offsets, smooth, bool(request.ci))
    if request.heterogeneity:
        chosen["heterogeneity"] = Heterogeneity(occupancy.weight.sum(axis=0))
    return chosen


def check_covariance_size(grids: list[Grid], request: Request, curves: int) -> None:
    """`curves` is the number of groups times models times outputs."""
    values = curves * sum((3 * len(grid)) ** 2 for grid in grids)
    if request.ci and "accumulated" in request.kinds and values > MOST_COVARIANCE_VALUES:
        raise ValueError(
            f"Bands for accumulated profiles would need {values:,} covariances, and the limit is "
            f"{MOST_COVARIANCE_VALUES:,}. Ask for fewer grid points, groups or variables, or leave out ci."
        )
