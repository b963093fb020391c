"""Run a profile in three passes: find the grids, count the rows on them, then call the model."""

from dataclasses import dataclass

import xarray as xr

from pdprof._engines.base import Engine
from pdprof._explain.profile.cases import Cases
from pdprof._explain.profile.labelling import Traced, to_dataset
from pdprof._explain.profile.neighbours import Neighbours
from pdprof._explain.profile.plan import Plan, make_plan
from pdprof._explain.profile.request import Request
from pdprof._explain.profile.tasks import CompareWithTarget, OwnPredictions, TraceCurves
from pdprof._explain.profile.walk import Walks
from pdprof._explain.shared import Baseline
from pdprof._inputs.grid import Grid
from pdprof._inputs.variable import GridRule
from pdprof._limits import MOST_COVARIANCE_VALUES
from pdprof._partitions import Table
from pdprof._run.drawing import TakeDistinct
from pdprof._run.loop import AnyTask, run
from pdprof._run.setup import Setup
from pdprof._run.study import Size, Study
from pdprof._run.survey import Survey, survey
from pdprof._stats.arrays import Array
from pdprof._stats.estimator import Estimator
from pdprof._stats.means import Spread


@dataclass(frozen=True)
class Profiles:
    """The result, and what a diagnosis needs beyond it."""

    dataset: xr.Dataset
    grids: list[Grid]
    neighbours: Neighbours | None
    heterogeneity: list[Array]  # by variable: variances by (group, point, output), of the first model
    prediction_variance: Array | None


def run_profile(setup: Setup, request: Request) -> Profiles:
    cases = Cases(setup, request.rows) if request.individual else None
    walks = Walks(setup, is_wanted="accumulated" in request.kinds)
    distinct = TakeDistinct(setup.inputs, with_groups=True) if request.support else None
    found = survey(setup, GridRule(request.grid, request.spacing), [*walks.tasks, distinct])
    study = Study.of(setup, found, _size(found, request, cases))
    _check_covariance_size(study, request)

    orders = walks.orders(found)
    plan = make_plan(study, request, cases)
    estimators = [
        [variable.estimators(request, walk) for variable, walk in zip(plan.variables, order, strict=True)]
        for order in orders
    ]
    engines = _engines(study, request, plan, estimators[0])
    traced = _trace(study, request, plan, engines, estimators)

    neighbours = Neighbours(found.results[distinct], found.groups, setup) if distinct else None
    scatter = [one.by_kind["heterogeneity"].value for one in traced[0].curves] if request.heterogeneity else []
    variance = traced[0].baseline.variance if request.heterogeneity else None
    dataset = to_dataset(study, request, plan, traced, orders, neighbours, study.settings(engines))
    return Profiles(dataset, found.grids, neighbours, scatter, variance)


def _size(found: Survey, request: Request, cases: Cases | None) -> Size:
    curves = found.groups.count * max(len(request.kinds), 1) * (4 if request.ci else 1)
    if cases:
        curves += cases.count(found.length)
    values = curves * len(found.grids) * max(map(len, found.grids))
    return Size(values, "Ask for fewer rows (rows=), grid points (grid=), variables or groups.")


def _check_covariance_size(study: Study, request: Request) -> None:
    curves = study.survey.groups.count * len(study.models) * study.models[0].width
    values = curves * sum((3 * len(grid)) ** 2 for grid in study.survey.grids)
    if request.ci and "accumulated" in request.kinds and values > MOST_COVARIANCE_VALUES:
        raise ValueError(
            f"Bands for accumulated profiles would need {values:,} covariances, and the limit is "
            f"{MOST_COVARIANCE_VALUES:,}. Ask for fewer grid points, groups or variables, or leave out ci."
        )


def _shares_rows(plan: Plan, request: Request) -> bool:
    """Whether the individual curves are those of the very rows that are averaged."""
    return plan.cases is not None and request.rows is None and bool(plan.cases.weights.all())


def _engines(study: Study, request: Request, plan: Plan, estimators: list[dict[str, Estimator]]) -> list[Engine]:
    grids, predictions = study.survey.grids, 0
    for grid, by_kind in zip(grids, estimators, strict=True):
        per_row = min(sum(one.points_per_row or len(grid) for one in by_kind.values()), len(grid))
        predictions += per_row * study.averaged_rows + len(grid) * len(plan.cases or ())
    sweeps = [grid.sweep(with_gap="partial" in request.kinds) for grid in grids]
    needs_curves = request.ci or request.heterogeneity or _shares_rows(plan, request)
    means_only = request.kinds == ("partial",) and not needs_curves
    return [chooser.engine(sweeps, means_only) for chooser in study.choosers(predictions)]


def _trace(
    study: Study, request: Request, plan: Plan, engines: list[Engine], estimators: list[list[dict[str, Estimator]]]
) -> list[Traced]:
    """The third pass; and a fourth, in memory, for the individual curves of rows that are not averaged."""
    grids, shares_rows = study.survey.grids, _shares_rows(plan, request)
    judge = next((model for model in study.models if model.classes is not None), study.models[0])
    by_model = [
        _ModelTasks(
            baseline=Baseline(engine, Spread.VARIANCE if request.heterogeneity else Spread.NONE),
            curves=[TraceCurves(engine, i, grid, chosen[i], shares_rows) for i, grid in enumerate(grids)],
            compared=None if plan.table.roles.target is None else CompareWithTarget(engine, grids, judge),
            own=OwnPredictions(engine) if shares_rows else None,
        )
        for engine, chosen in zip(engines, estimators, strict=True)
    ]
    found = run(plan.table, [task for tasks in by_model for task in tasks.all], "Profiles", study.survey.groups)
    traced = []
    for engine, tasks in zip(engines, by_model, strict=True):
        curves = [found.pop(task) for task in tasks.curves]
        compared = found[tasks.compared] if tasks.compared else None
        individual, own = (curves, found[tasks.own]) if tasks.own else ([], None)
        if plan.cases is not None and not shares_rows:
            alone = [TraceCurves(engine, i, grid, {}, keeps_individual=True) for i, grid in enumerate(grids)]
            predicting = OwnPredictions(engine)
            apart = run(
                Table(plan.cases.frame, progress=plan.table.progress), [predicting, *alone], "Individual curves"
            )
            individual, own = [apart.pop(task) for task in alone], apart[predicting]
        traced.append(Traced(found[tasks.baseline], curves, compared, individual, own))
    return traced


@dataclass(frozen=True)
class _ModelTasks:
    baseline: Baseline
    curves: list[TraceCurves]
    compared: CompareWithTarget | None
    own: OwnPredictions | None

    @property
    def all(self) -> list[AnyTask | None]:
        return [self.baseline, *self.curves, self.compared, self.own]
