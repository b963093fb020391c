"""Predict each row's effect once, search it for regions, and average it within them."""

from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from pdprof._explain.linked import inputs_and_coordinates, warn_of_links
from pdprof._explain.profile.category_order import CategoryOrders
from pdprof._explain.profile.compute import ModelProfiles
from pdprof._explain.profile.labelling import to_dataset
from pdprof._explain.profile.plan import VariablePlan, make_plan
from pdprof._explain.profile.request import ProfileRequest
from pdprof._explain.profile.tasks import VariableCurves
from pdprof._explain.regions.conditions import conditions_of
from pdprof._explain.regions.constraints import constraints_of
from pdprof._explain.regions.curves import KeptCurves
from pdprof._explain.regions.inputs import SplitColumn
from pdprof._explain.regions.rules import rules_of
from pdprof._explain.shared import nan_advice
from pdprof._inputs.frame import Label
from pdprof._inputs.grid import LineGrid
from pdprof._inputs.variable import GridRule
from pdprof._limits import MOST_PROFILED_ROWS
from pdprof._result.kinds import KIND_ATTR, ResultKind
from pdprof._result.layout import FIELDS
from pdprof._result.reading import one_variable
from pdprof._result.rules import rules_attr
from pdprof._run.bound_inputs import BoundInputs
from pdprof._run.context import Context, ResultSize
from pdprof._run.data_summary import summarise_data
from pdprof._run.members import members_of
from pdprof._stats.accumulated import Accumulated
from pdprof._stats.arrays import Array, pooled_sd
from pdprof._stats.estimator import Estimator, PlacedRows
from pdprof._stats.grouping import Grouping
from pdprof._stats.means import Means
from pdprof._stats.placement import Occupancy
from pdprof._stats.regions.effects import Accumulation, RowEffects
from pdprof._stats.regions.tree import Fork, RegionSearch, paths, regions_of

_COPIES = 4  # of the curves, that the search holds at once
_ROUNDING = 1e-6  # of the predictions' spread: no gap is smaller than this


@dataclass(frozen=True)
class RegionLimits:
    max_regions: int = 4
    min_share: float = 0.05
    min_gap: float = 0.1


def run_regions(bound: BoundInputs, request: ProfileRequest, split_on: list[Label], limits: RegionLimits) -> xr.Dataset:
    (label,), (kind,) = bound.labels, request.kinds
    bound = bound.in_memory(MOST_PROFILED_ROWS)
    ordering = CategoryOrders(bound, is_wanted=kind == "accumulated")
    summary = summarise_data(bound, GridRule(request.grid, request.spacing), ordering.tasks)
    grid, length = summary.grids[0], min(summary.length, bound.options.sample or summary.length)
    predictions = length * (len(grid) if kind == "partial" else 4)
    context = Context.of(
        bound, summary, ResultSize(_COPIES * predictions, "Use fewer rows (sample=) or grid points (grid=).")
    )
    if request.warns_of_links:
        warn_of_links(context, context.table.rows.weighted().frame)

    plan, orders = make_plan(context, request, None), ordering.orders(summary)
    rows, variable, walk = plan.table.rows.weighted(), plan.variables[0], orders[0][0]
    engine = context.choosers(predictions)[0].engine([grid.sweep(with_missing=kind == "partial")])
    curves, placement = KeptCurves(engine, plan.table.holding(rows)), grid.place(rows.frame)
    placed = PlacedRows(rows.weights, Grouping.single(len(rows)), lambda: placement)
    effects, accumulation = _effects(curves, placed, variable, variable.estimators(request, walk)[kind])

    splitters = split_on or [splitter for splitter in inputs_and_coordinates(context, rows.frame) if splitter != label]
    inputs = [SplitColumn.of(rows.frame, splitter, bound.categorical) for splitter in splitters]
    tree = _grow(effects, accumulation, inputs, curves.own, limits)
    if not np.isfinite(effects.risk):
        raise ValueError(
            f"No regions can be searched for, since the curves of {label!r} hold NaN or infinite predictions. "
            + nan_advice(bound)
        )
    constraints = [constraints_of(path, inputs) for path in paths(tree)]
    rules = rules_of(constraints)
    groups = Grouping(regions_of(tree, [splitter.coded for splitter in inputs], np.arange(len(rows))), len(rules))

    variable = replace(variable, occupancy=Occupancy.of(placement, rows.weights, groups))
    computed = _region_profiles(curves, replace(placed, groups=groups), variable.estimators(request, walk))
    plan, fits = replace(plan, variables=[variable]), members_of(context, with_errors=False)
    names = [rule.words() for rule in rules]
    dataset = to_dataset(context, request, plan, [computed], orders, None, fits, group_labels=names)
    explained = effects.share_between(groups.codes, groups.count) if tree else 0.0
    conditions = conditions_of(constraints, bound.table, bound.models)
    dataset = _with_regions(dataset, groups.sum(rows.weights), conditions, explained)
    attrs = {KIND_ATTR: ResultKind.REGIONS.value} | vars(limits) | rules_attr(rules)
    return one_variable(dataset.assign_attrs(attrs), label)


def _effects(
    curves: KeptCurves, placed: PlacedRows, variable: VariablePlan, estimator: Estimator
) -> tuple[RowEffects, Accumulation | None]:
    grid = variable.grid
    with np.errstate(invalid="ignore"):
        if not isinstance(estimator, Accumulated):
            weight = variable.occupancy.weight[0]
            # A grid that misses all rows leaves nothing to weigh its points by.
            weight = weight if weight.any() else np.ones(len(grid))
            return RowEffects.of_curves(curves.dense()[:, : len(grid)], weight, placed.weights), None
        rows, points = estimator.needs(placed)
        ends = curves.at(rows, points).reshape(2, -1, curves.engine.model.width)
        rows, cells = rows[: ends.shape[1]], points[ends.shape[1] :]
        widths = np.diff(grid.offsets, prepend=-1.0) if isinstance(grid, LineGrid) else np.ones(len(grid))
        slopes = RowEffects(rows, cells, (ends[1] - ends[0]) / widths[cells, None], placed.weights, len(grid))
        return slopes.centred(), Accumulation(estimator.steps.paths[0], widths, placed.placement)


def _grow(
    effects: RowEffects,
    accumulation: Accumulation | None,
    inputs: list[SplitColumn],
    predictions: Array,
    limits: RegionLimits,
) -> Fork | None:
    if not (0 < effects.risk < np.inf and np.isfinite(predictions).all()):
        return None
    sd = pooled_sd(predictions, effects.row_weights)
    least_gap = max(max(limits.min_gap, _ROUNDING) * sd, 1e-12 * np.abs(predictions).max())
    searched = effects if accumulation else effects.compressed()
    search = RegionSearch(searched, accumulation, [splitter.coded for splitter in inputs], limits.min_share, least_gap)
    return search.grow(limits.max_regions)


def _region_profiles(curves: KeptCurves, placed: PlacedRows, estimators: dict[str, Estimator]) -> ModelProfiles:
    summaries = {kind: estimator.summarise(placed, curves) for kind, estimator in estimators.items()}
    estimates = {kind: estimators[kind].finish(summary) for kind, summary in summaries.items()}
    profile = VariableCurves(estimates, None, None, is_finite=all(summary.finite for summary in summaries.values()))
    baseline = Means.of(curves.own[:, None], placed.weights[:, None], placed.groups)
    return ModelProfiles(
        engine=curves.engine, baseline=baseline.estimate().value[:, 0], is_baseline_finite=baseline.finite,
        variance=None, curves=[profile], errors=[{}], rows_used=[len(placed.weights)], compared=None, individual=[],
        own=None,
    )  # fmt: skip


def _with_regions(dataset: xr.Dataset, weights: Array, conditions: list[str], explained: float) -> xr.Dataset:
    fields = {"share": weights / weights.sum(), "explained": explained}
    added = {name: (FIELDS[name].dims, value, {"long_name": FIELDS[name].long_name}) for name, value in fields.items()}
    return dataset.assign(added).assign_coords(condition=("group", np.array(conditions)))
