"""Run a profile in three passes: find the grids, count the rows on them, then call the model."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from pdprof._explain.profile import cases
from pdprof._explain.profile.averaging import Averaging
from pdprof._explain.profile.fields import average_fields, by_model, finished, gathered, warn_of_bad_predictions
from pdprof._explain.profile.neighbours import Neighbours, neighbour_jobs
from pdprof._explain.profile.plan import Smoothing, check_covariance_size, estimators, reported_bandwidth
from pdprof._explain.profile.request import Request
from pdprof._explain.profile.walk import Walks, walk_jobs
from pdprof._inputs.frame import column
from pdprof._inputs.grid import Grid, LineGrid
from pdprof._inputs.levels import Groups
from pdprof._inputs.rows import Rows
from pdprof._partitions import Job, Table
from pdprof._result.layout import Axis, Panel, coordinates, padded
from pdprof._run.study import Study, Survey
from pdprof._stats.arrays import Array
from pdprof._stats.estimator import Kernel
from pdprof._stats.means import VARIANCE
from pdprof._stats.placement import Occupancy

_REMEDY = "Ask for fewer rows (rows=), grid points (grid=), variables or groups."


@dataclass(frozen=True)
class Profiles:
    """The result, and what a diagnosis needs beyond it."""

    dataset: xr.Dataset
    grids: list[Grid]
    neighbours: Neighbours | None
    heterogeneity: list[Array]  # by variable: variances by (group, point, output), of the first model
    prediction_variance: Array | None


@dataclass(frozen=True)
class _Counted:
    table: Table  # the rows to average over
    occupancy: list[Occupancy]
    kernels: list[Kernel | None]
    cases: Rows | None  # for individual curves, unless those are the rows of `table`


def run_profile(study: Study, request: Request) -> Profiles:
    variables = study.variables(request.grid)
    bandwidths = study.per_variable(request.bandwidth, "bandwidth")
    if request.individual:
        cases.check_rows(study, request.rows)
    samples = walk_jobs(study, variables) if "accumulated" in request.kinds else {}
    survey = study.survey(variables, request.spacing, samples | (neighbour_jobs(study) if request.support else {}))
    grids = survey.grids
    smoothings = [Smoothing.of(grid, bandwidths[grid.label], request) for grid in grids]

    _check_size(study, survey, request)
    axes = study.try_models(survey.probe, [grid.sweep() for grid in grids])
    _check_size(study, survey, request)
    walks = Walks(study, survey)
    orders = [[walks.of(m, g) if "accumulated" in request.kinds else None for g in grids] for m in study.models]

    counted = _count(study, survey, request, smoothings)
    chosen = [
        list(map(partial(estimators, request), grids, smoothings, counted.kernels, counted.occupancy, order))
        for order in orders
    ]
    job = _averaging(study, survey, request, chosen, keep_curves=request.individual and counted.cases is None)
    summary = counted.table.reduce(job, "Profiles")
    curves = summary
    if counted.cases is not None:
        alone = Averaging(job.engines, grids, [[{}] * len(grids)] * len(orders), Groups(), keep_curves=True)
        curves = Table(counted.cases.frame, study.table.progress).reduce(alone, "Individual curves")
    warn_of_bad_predictions(job, [summary, curves] if curves is not summary else [summary])

    neighbours = Neighbours(study, survey) if request.support else None
    panels = [Panel(grid, average_fields(job, summary, index, request)) for index, grid in enumerate(grids)]
    for index, panel in enumerate(panels):
        _describe(panel, counted.occupancy[index], counted.kernels[index], [order[index] for order in orders])
        if any(grid.gap is not None for grid in grids):
            panel.fields["n_missing"] = counted.occupancy[index].n_missing
        if neighbours:
            panel.fields["support"] = neighbours.support(panel.grid)
    baselines = by_model(job, summary, None, "baseline")
    shared = {"baseline": np.array([one.estimate().value[:, 0] for one in baselines])}
    axes |= {"kind": Axis(request.kinds or None, len(request.kinds) > 1), "group": Axis(survey.groups.labels)}
    row_coords = {}
    if request.individual:
        rows = Rows(counted.table.schema, counted.table.side) if counted.cases is None else counted.cases
        axes["row"] = Axis(rows.frame.index)
        shared["row_prediction"] = gathered(job, curves, None, "row_prediction", len(rows))
        for index, panel in enumerate(panels):
            panel.fields["ice"] = gathered(job, curves, index, "ice", len(rows))
            panel.row_values = column(rows.frame, panel.grid.label)
        row_coords = _row_coordinates(rows, survey.groups)
    dataset = padded(panels, shared, axes, study.settings(job.engines) | request.settings)
    if not request.heterogeneity:
        return Profiles(dataset.assign_coords(row_coords), grids, neighbours, [], None)
    scatter = [finished(job, summary, index, "heterogeneity")[0].value for index in range(len(grids))]
    return Profiles(dataset, grids, neighbours, scatter, baselines[0].variance)


def _check_size(study: Study, survey: Survey, request: Request) -> None:
    curves = survey.groups.count * max(len(request.kinds), 1) * (4 if request.ci else 1)
    if request.individual:
        curves += cases.count_rows(study, request.rows, survey.length)
    study.check_size(curves * len(survey.grids) * max(map(len, survey.grids)), _REMEDY)
    outputs = len(study.models[0].outputs.picked) if study.models[0].outputs else 1
    check_covariance_size(survey.grids, request, survey.groups.count * len(study.models) * outputs)


def _count(study: Study, survey: Survey, request: Request, smoothings: list[Smoothing]) -> _Counted:
    """The second pass."""
    occupancy: dict[Any, Job] = {i: partial(_occupancy, grid, survey.groups) for i, grid in enumerate(survey.grids)}
    fetching = {
        "sample": study.sampling(survey.length),
        "cases": cases.gathering(study, request.rows, survey.length),
    }
    if request.individual and request.rows is None and study.table.lazy and not fetching["sample"]:
        fetching["sample"] = partial(Rows.take, rows=slice(None))  # the whole table is within `sample`
    jobs: dict[Any, Job] = {name: job for name, job in fetching.items() if job}
    for index, (grid, smoothing) in enumerate(zip(survey.grids, smoothings, strict=True)):
        if smoothing.is_auto and isinstance(grid, LineGrid) and not grid.knows_quartiles:
            jobs["windows", index] = partial(_quartile_windows, grid)
    results = study.table.reduce_each(jobs if "sample" in jobs else jobs | occupancy)
    table = study.table
    if "sample" in jobs:
        table = study.table_of(results["sample"]())
        results |= table.reduce_each(occupancy)

    def result(key: Any) -> Any:
        return results[key]() if key in results else None

    kernels = [one.kernel(survey.grids[index], result(("windows", index))) for index, one in enumerate(smoothings)]
    rows = None if request.rows is None else cases.chosen_rows(study, request.rows, result("cases"))
    return _Counted(table, [result(index) for index in occupancy], kernels, rows)


def _occupancy(grid: Grid, groups: Groups, rows: Rows) -> Occupancy:
    return Occupancy.of(grid.place(rows.frame), rows.weights, groups.of(rows.side.get("by"), len(rows)))


def _quartile_windows(grid: LineGrid, rows: Rows) -> Any:
    return grid.quartile_windows(rows.frame)


def _averaging(study: Study, survey: Survey, request: Request, chosen: list[Any], keep_curves: bool) -> Averaging:
    sweeps = [grid.sweep(with_gap="partial" in request.kinds) for grid in survey.grids]
    predictions = 0
    for grid, of_grid in zip(survey.grids, chosen[0], strict=True):
        per_row = min(sum(one.points_per_row or len(grid) for one in of_grid.values()), len(grid))
        predictions += per_row * min(survey.length, study.sample or survey.length)
        predictions += request.individual * len(grid) * cases.count_rows(study, request.rows, survey.length)
    means_only = request.kinds == ("partial",) and not (request.ci or keep_curves or request.heterogeneity)
    engines = [chooser.engine(sweeps, means_only) for chooser in study.choosers(survey.probe, predictions)]
    with_bands = bool(request.ci) and "accumulated" in request.kinds
    own_power = VARIANCE if request.heterogeneity else 0
    return Averaging(engines, survey.grids, chosen, survey.groups, keep_curves, with_bands, own_power)


def _describe(panel: Panel, occupancy: Occupancy, kernel: Kernel | None, walks: list[Array | None]) -> None:
    panel.fields |= {"n": occupancy.n, "weight": occupancy.weight, "weight_overlap": occupancy.overlap}
    if kernel and isinstance(panel.grid, LineGrid):
        panel.fields["bandwidth"] = reported_bandwidth(panel.grid, kernel)
    if walks[0] is not None:
        panel.fields["walk"] = np.argsort(np.array(walks), axis=-1).astype(float)


def _row_coordinates(rows: Rows, groups: Groups) -> dict[str, Any]:
    found = {"row_weight": ("row", rows.weights)} if "weights" in rows.side else {}
    if "by" in rows.side:
        codes = groups.of(rows.side["by"], len(rows)).codes
        if (codes >= 0).all():
            found["row_group"] = ("row", coordinates({"group": Axis(groups.labels)})["group"].values[codes])
    return found
