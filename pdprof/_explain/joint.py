"""`joint_profile`: check the request, run it, label it."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import xarray as xr

from pdprof._docstrings import with_shared_parameters
from pdprof._engines.base import Engine, SharedCurves, Sweep
from pdprof._errors import check_choice, is_whole, listing, warning_once
from pdprof._explain.linked import TakeLinkSample, warn_of_links
from pdprof._explain.profile.category_order import CategoryOrders
from pdprof._explain.profile.labelling import response_settings
from pdprof._explain.profile.request import long_names
from pdprof._explain.shared import Baseline, result_axes, warn_of_bad_predictions
from pdprof._inputs.grid import Grid, LineGrid
from pdprof._inputs.roles import Roles
from pdprof._inputs.variable import GridRule
from pdprof._limits import check_grid_size
from pdprof._partitions import Table
from pdprof._result.describing import described
from pdprof._result.joint import joint_dataset
from pdprof._result.layout import Axis
from pdprof._run.bound_inputs import BoundInputs, CallOptions
from pdprof._run.context import Context, ResultSize
from pdprof._run.data_summary import summarise_data
from pdprof._run.drawing import sampled
from pdprof._run.loop import Chunk, Task, run
from pdprof._stats.arrays import Array
from pdprof._stats.means import Spread
from pdprof._stats.merging import Fieldwise
from pdprof._stats.running import RunningMeans
from pdprof._stats.second_order import CellSummary, SecondOrder, Side, cell_totals
from pdprof._types import Columns, Data, EngineName, GridChoice, Output, PerRow, Scale, Spacing

_CORNERS_PER_ROW = 16  # four for each of up to four cells
_MOST_FILLED = 3  # variables


@warning_once
@with_shared_parameters
def joint_profile(
    data: Data,
    model: object,
    var: Iterable[Hashable],
    kind: str | Iterable[str] = "partial",
    *,
    grid: GridChoice = None,
    spacing: Spacing | None = None,
    by: PerRow | None = None,
    weights: PerRow | None = None,
    exposure: PerRow | None = None,
    features: Columns | None = None,
    categorical: Columns | None = None,
    output: Output = None,
    scale: Scale = "response",
    sample: int | None = None,
    seed: int = 0,
    engine: EngineName = "auto",
    progress: bool | None = None,
) -> xr.Dataset:
    """Show what two or more variables do to the predictions together.

    Draw the result with ``.explain.plot()``.

    Parameters
    ----------
    {data}
    {model}
    var : list of column labels
        Two or more variables, which are set together.
    kind : {"partial", "accumulated"}, or a list of both, default "partial"
        "partial" is the mean prediction at each combination of values. "accumulated", for two variables, is the
        second-order effect: only what the pair does beyond the sum of its own effects. Its numbers are always binned,
        so name a column of a few whole values in `categorical`.
    grid : int, list of values, or a dict of either by variable, optional
        The number of points, or the points themselves. Default: up to 21 each for two variables and 11 for more, and
        those that `spacing` adds.
    spacing : {"filled", "quantile", "uniform"}, optional
        Where the points go: at quantiles, or at even steps. "filled" adds points to the quantiles in a long tail. It is
        the default, but "quantile" is if `grid` gives numbers of points, or there are over three variables.
    {by}
    {weights}
    {exposure}
    {features}
    {categorical}
    {output}
    {scale}
    {sample}
    {seed}
    {engine}
    {progress}

    Returns
    -------
    xarray.Dataset
        Over ``grid_1``, ``grid_2`` and so on, whose variables are named by ``variable_1``, ``variable_2`` and so on.
        ``kind``, ``model``, ``group`` and ``output`` come first, where the call has them.

        - ``yhat``: the surface, with the response's ``long_name`` and ``units``.
        - ``n``: the rows nearest to each point.
        - ``baseline``: the mean prediction.

    See Also
    --------
    pdprof.interactions : Which pairs are worth a look.
    pdprof.profile : One variable at a time.

    Notes
    -----
    "partial" is partial dependence (Friedman, 2001). "accumulated" averages the rows' mixed differences in each cell,
    sums them along both axes, and subtracts each variable's own accumulated effect (Apley and Zhu, 2020). It is 0 for
    an additive model. An empty cell takes the differences of the nearest cell with rows.

    References
    ----------
    {friedman}

    {apley_zhu}

    Examples
    --------
    >>> import pandas as pd
    >>> import pdprof
    >>> df = pd.DataFrame({"a": [1, 2], "b": [10, 20]})
    >>> ds = df.explain.joint_profile(lambda d: d.a * d.b, ["a", "b"])
    >>> ds.yhat.to_pandas()  # doctest: +NORMALIZE_WHITESPACE
    grid_2    10    20
    grid_1
    1       10.0  20.0
    2       20.0  40.0
    """
    kinds = long_names(kind)
    for name in kinds:
        check_choice("kind", name, ("partial", "accumulated"))
    options = CallOptions(features, categorical, output, scale, sample, seed, engine, progress)
    bound = BoundInputs.open(
        data, model, Roles.given(weights=weights, exposure=exposure, by=by), options
    ).with_variables(var)
    if var is None or len(bound.labels) < 2:
        raise ValueError("var must list two or more different columns. For one variable, use profile().")
    if "accumulated" in kinds and len(bound.labels) > 2:
        raise ValueError('kind="accumulated" takes exactly two variables. For more, use kind="partial".')
    ordering = CategoryOrders(bound, is_wanted="accumulated" in kinds)
    if spacing is None:
        is_counted = any(map(is_whole, grid.values() if isinstance(grid, Mapping) else [grid]))
        spacing = "quantile" if is_counted or len(bound.labels) > _MOST_FILLED else "filled"
    rule = GridRule(grid, spacing, most_intervals=20 if len(bound.labels) == 2 else 10)
    linking = TakeLinkSample()
    summary = summarise_data(bound, rule, [*ordering.tasks, linking])
    points = math.prod(map(len, summary.grids))
    check_grid_size(points, listing(bound.labels))
    size = ResultSize(points * summary.groups.count * (len(kinds) + 1), "Ask for fewer grid points or groups.")
    context = Context.of(bound, summary, size)
    warn_of_links(context, summary.results[linking].frame)
    return _run_joint(context, kinds, ordering.orders(summary), spacing)


def _run_joint(context: Context, kinds: list[str], orders: list[list[Array | None]], spacing: str) -> xr.Dataset:
    grids, shape = context.summary.grids, tuple(map(len, context.summary.grids))
    estimators = [SecondOrder(*map(_side, grids, order)) if "accumulated" in kinds else None for order in orders]
    table = sampled(context.table, context.bound.options, context.summary.length)
    choosers = context.choosers(context.averaged_rows * (math.prod(shape) if "partial" in kinds else 4))
    engines = [chooser.engine([_product(grids)], means_only=kinds == ["partial"]) for chooser in choosers]

    counting = _CountCells(grids)
    baselines = [Baseline(engine) for engine in engines]
    surfaces = [
        _ComputeSurfaces(engine, grids, "partial" in kinds, second_order)
        for engine, second_order in zip(engines, estimators, strict=True)
    ]
    tasks = [task for pair in zip(baselines, surfaces, strict=True) for task in pair]
    results = run(table, [counting, *tasks], "Joint profile", context.summary.groups)
    if not all(results[task].finite for task in baselines) or not all(results[task].finite for task in surfaces):
        warn_of_bad_predictions(context.bound, context.bound.labels)

    yhat = np.array([[results[task].by_kind[kind] for task in surfaces] for kind in kinds]).swapaxes(-1, -2)
    baseline = np.array([results[task].estimate().value[:, 0] for task in baselines])
    axes = result_axes(context) | {"kind": Axis(kinds, len(kinds) > 1)}
    settings = context.settings(engines) | response_settings(context) | {"spacing": spacing}
    surface = joint_dataset(grids, yhat.reshape(*yhat.shape[:-1], *shape), results[counting], baseline, axes, settings)
    return described(surface, table.descriptions(context.bound.labels))


def _side(grid: Grid, category_order: Array | None) -> Side:
    if len(grid) < 2:
        raise ValueError(f"{grid.label!r} is constant, or its grid has one point, so there is no step to accumulate.")
    return (
        Side(np.arange(len(grid)), grid.offsets)
        if isinstance(grid, LineGrid)
        else Side(np.asarray(category_order), None)
    )


def _product(grids: list[Grid]) -> Sweep:
    indices = np.indices([len(grid) for grid in grids]).reshape(len(grids), -1)
    return {grid.label: grid.points.take(index) for grid, index in zip(grids, indices, strict=True)}


@dataclass(frozen=True, eq=False)
class _CountCells(Task[Array, Array]):
    grids: list[Grid]

    def summarise(self, chunk: Chunk) -> Array:
        nearest = [grid.place(chunk.rows.frame).nearest for grid in self.grids]
        return cell_totals(nearest, tuple(map(len, self.grids)), chunk.grouping)


@dataclass(frozen=True)
class _SurfaceSummary(Fieldwise):
    partial: RunningMeans | None
    accumulated: CellSummary | None


class _Surfaces(NamedTuple):
    by_kind: dict[str, Array]  # by (group, point, output)
    finite: bool


@dataclass(frozen=True, eq=False)
class _ComputeSurfaces(Task[_SurfaceSummary, _Surfaces]):
    engine: Engine
    grids: list[Grid]
    is_partial: bool
    second_order: SecondOrder | None

    @property
    def points_per_row(self) -> int:
        return math.prod(map(len, self.grids)) if self.is_partial else 4 * _CORNERS_PER_ROW

    def summarise(self, chunk: Chunk) -> _SurfaceSummary:
        weights, groups, estimator = chunk.rows.weights, chunk.grouping, self.second_order
        placements = [grid.place(chunk.rows.frame) for grid in self.grids] if estimator else []
        needs = estimator.needs(placements) if estimator and not self.is_partial else None
        curves = SharedCurves(chunk.batch, 0, needs)
        means = None
        if self.is_partial:
            means = RunningMeans.by_group(groups, partial(curves.means, weights, spread=Spread.NONE))
        cells = estimator.summarise(placements, weights, groups, curves) if estimator else None
        return _SurfaceSummary(partial=means, accumulated=cells)

    def finish(self, summary: _SurfaceSummary, table: Table) -> _Surfaces:
        by_kind, finite = {}, True
        if summary.partial:
            by_kind["partial"], finite = summary.partial.whole().estimate().value, summary.partial.finite
        if summary.accumulated and self.second_order:
            by_kind["accumulated"] = self.second_order.finish(summary.accumulated)
            finite &= summary.accumulated.means.finite
        return _Surfaces(by_kind, finite)
