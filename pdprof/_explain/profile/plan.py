"""The second pass: count the rows on each grid, which settles each variable's estimators."""

from dataclasses import dataclass

from pdprof._explain.profile.cases import Cases
from pdprof._explain.profile.request import ProfileRequest
from pdprof._explain.profile.response import ResponseReader
from pdprof._explain.profile.tasks import CountRows, FindQuartiles
from pdprof._inputs.grid import Grid, LevelGrid, LineGrid
from pdprof._inputs.rows import Rows
from pdprof._partitions import Table
from pdprof._run.context import Context
from pdprof._run.drawing import TakeSample
from pdprof._run.loop import run
from pdprof._stats.accumulated import Accumulated
from pdprof._stats.arrays import Array
from pdprof._stats.dependence import BinnedLocal, Heterogeneity, Partial, SmoothLocal
from pdprof._stats.estimator import Estimator, Kernel
from pdprof._stats.means import Spread
from pdprof._stats.monotony import MoveFinder, Reach
from pdprof._stats.placement import Occupancy
from pdprof._stats.sketch import Window
from pdprof._stats.steps import Steps

#: Binned local dependence, which tells an accumulated profile's band its skew. It needs no further predictions.
NEARBY = "nearby"


@dataclass(frozen=True)
class Smoothing:
    """Which kinds are smooth for one variable, and how wide their kernel is."""

    kinds: tuple[str, ...] = ()
    width: float | None = None  # in the grid's keys; None is "auto"
    by_level: bool = False

    @classmethod
    def of(cls, grid: Grid, bandwidth: object, request: ProfileRequest) -> "Smoothing":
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

    def quartile_task(self, grid: Grid) -> FindQuartiles | None:
        is_auto = bool(self.kinds) and self.width is None
        return FindQuartiles(grid) if is_auto and isinstance(grid, LineGrid) and not grid.knows_quartiles else None

    def kernel(self, grid: Grid, windows: tuple[Window, ...] | None) -> Kernel | None:
        """None also where the width comes to 0, as for a constant column: the estimators are then binned."""
        if not self.kinds or isinstance(grid, LevelGrid):
            return None
        width = grid.auto_bandwidth(windows) if self.width is None else self.width
        return Kernel(grid.offsets, width) if width > 0 else None


@dataclass(frozen=True)
class VariablePlan:
    grid: Grid
    occupancy: Occupancy
    smoothing: Smoothing
    kernel: Kernel | None
    move_finder: MoveFinder | None  # for a diagnosis

    def estimators(self, request: ProfileRequest, category_order: Array | None) -> dict[str, Estimator]:
        occupancy, kernel = self.occupancy, self.kernel
        spread = Spread.STANDARD_ERROR if request.has_row_errors else Spread.NONE
        chosen: dict[str, Estimator] = {}
        if "partial" in request.kinds:
            chosen["partial"] = Partial(spread)
        if "local" in request.kinds:
            chosen["local"] = SmoothLocal(kernel, occupancy.covered, spread) if kernel else BinnedLocal(spread)
        if "accumulated" in request.kinds:
            steps = (
                Steps.over_levels(occupancy, category_order)
                if self.smoothing.by_level
                else Steps.over_intervals(occupancy)
            )
            offsets = self.grid.offsets if isinstance(self.grid, LineGrid) else None
            smooth = kernel if "accumulated" in self.smoothing.kinds else None
            chosen["accumulated"] = Accumulated(steps, occupancy.weight, offsets, smooth, request.has_row_errors)
            if request.uncertainty == "model":
                chosen[NEARBY] = BinnedLocal(Spread.NONE)
        if request.heterogeneity:
            chosen["heterogeneity"] = Heterogeneity(occupancy.weight.sum(axis=0))
            chosen["reach"] = Reach(len(self.grid), self.move_finder)
        return chosen


@dataclass(frozen=True)
class Plan:
    table: Table  # the rows to average over
    variables: list[VariablePlan]
    cases: Rows | None  # for individual curves


def make_plan(context: Context, request: ProfileRequest, cases: Cases | None) -> Plan:
    table, grids, groups, length = context.table, context.summary.grids, context.summary.groups, context.summary.length
    bandwidths = context.bound.per_variable(request.bandwidth, "bandwidth")
    smoothings = [Smoothing.of(grid, bandwidths[grid.label], request) for grid in grids]
    quartiles = [smoothing.quartile_task(grid) for grid, smoothing in zip(grids, smoothings, strict=True)]
    counts = [CountRows(grid) for grid in grids]
    sampling = TakeSample.of(context.bound.options, length)
    if sampling is None and cases is not None and cases.rows is None:
        table = table.at_most(length, context.bound.options.seed)  # every row gets a curve, so all must be in memory
    fetching = cases.task(length) if cases else None

    if sampling is None:
        results = counted = run(table, [fetching, *quartiles, *counts], groups=groups)
    else:
        results = run(table, [sampling, fetching, *quartiles], groups=groups)
        table = table.holding(results[sampling])
        counted = run(table, counts, groups=groups)

    reader = ResponseReader.of(context.models[0], context.summary.probe) if request.heterogeneity else None
    variables = []
    for grid, count, smoothing, quartile in zip(grids, counts, smoothings, quartiles, strict=True):
        kernel = smoothing.kernel(grid, results[quartile] if quartile else None)
        variables.append(VariablePlan(grid, counted[count], smoothing, kernel, reader.finder(grid) if reader else None))
    fetched = results[fetching] if fetching else None
    return Plan(table, variables, cases.chosen(table, fetched) if cases else None)
