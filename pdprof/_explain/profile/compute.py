"""The passes that call the models: each one's curves, and those of its refits."""

from dataclasses import dataclass, replace

import numpy as np

from pdprof._engines.base import Engine
from pdprof._explain.profile.adaptive import FIRST_ROWS
from pdprof._explain.profile.plan import Plan
from pdprof._explain.profile.request import ProfileRequest
from pdprof._explain.profile.sampled import SampledStrategy
from pdprof._explain.profile.strategy import Estimators, ExactStrategy, Strategy, curve_tasks
from pdprof._explain.profile.tasks import (
    CompareWithTarget,
    OwnPredictions,
    TargetComparison,
    VariableCurves,
)
from pdprof._models.delta import Linearised
from pdprof._models.model import Predictor
from pdprof._partitions import Table
from pdprof._run.context import Context
from pdprof._run.loop import AnyTask, Results, run
from pdprof._run.members import Members
from pdprof._stats.arrays import Array


@dataclass(frozen=True)
class ModelProfiles:
    """All that was computed for one model. Lists are by variable."""

    engine: Engine
    baseline: Array  # by (group, output)
    is_baseline_finite: bool
    variance: Array | None  # of its predictions, where a diagnosis needs it
    curves: list[VariableCurves]
    errors: list[dict[str, Array]]  # by kind, and then (draw, group, point, output)
    rows_used: list[int]
    compared: tuple[TargetComparison, ...] | None
    individual: list[VariableCurves]  # empty unless they were asked for
    own: Array | None  # the predictions of those curves' rows


@dataclass(frozen=True)
class _ModelTasks:
    """The tasks for one of the user's models."""

    fits: Members
    strategy: Strategy
    engine: Engine  # of the model itself, which need not be one of its members
    comparing: CompareWithTarget | None
    predicting: OwnPredictions | None  # only where the first member's tasks keep the individual curves

    @property
    def tasks(self) -> list[AnyTask | None]:
        """Those on one engine are neighbours, so that they share its batches."""
        first, *others = self.strategy.members
        tasks: list[AnyTask | None] = [first.baseline, *first.curves, self.comparing, self.predicting]
        for member in others:
            tasks += [member.baseline, *member.curves]
        return tasks


def compute_profiles(
    context: Context, request: ProfileRequest, plan: Plan, fits: list[Members], estimators: list[Estimators]
) -> list[ModelProfiles]:
    """The profiles of each model. `fits` and `estimators` are by model."""
    models = [
        _plan_model(context, request, plan, model, fits[index], estimators[index])
        for index, model in enumerate(context.models)
    ]
    hint = ""
    could_sample = request.kinds and not request.tolerance and not request.has_row_errors
    if could_sample and any(model.engine.calls_model for model in models):
        hint = "tolerance=0.01 would need fewer rows"
    tasks = [task for model in models for task in model.tasks]
    results = run(plan.table, tasks, "Profiles", context.summary.groups, hint=hint)
    return [_finish_model(request, plan, model, results) for model in models]


def _plan_model(
    context: Context, request: ProfileRequest, plan: Plan, model: Predictor, fits: Members, estimators: Estimators
) -> _ModelTasks:
    grids, has_target = context.summary.grids, plan.table.roles.target is not None
    is_member = fits.models[0] is model
    # The individual curves come with the averages if they are those of the very rows averaged.
    keeps_individual = is_member and plan.cases is not None and request.rows is None and bool(plan.cases.weights.all())
    needs_every_row = request.has_row_errors or keeps_individual
    means_only = request.kinds == ("partial",) and not needs_every_row and not request.heterogeneity

    sweeps = [grid.sweep(with_missing="partial" in request.kinds) for grid in grids]
    predictions = _plain_predictions(context, plan, estimators)
    engines = context.engines(fits.models, sweeps, predictions, means_only)
    strategy: Strategy
    if request.tolerance and not needs_every_row and _sampling_pays(context, engines[0]):
        strategy = SampledStrategy(context, plan, engines, estimators, tolerance=request.tolerance)
    else:
        strategy = ExactStrategy(context, request, engines, estimators, keeps_individual=keeps_individual)

    engine = engines[0]
    if not is_member and (plan.cases is not None or has_target):
        (engine,) = context.engines([model], sweeps, predictions if plan.cases is not None else 0)
    comparing = None
    if has_target:
        classifier = next((other for other in context.models if other.classes is not None), context.models[0])
        comparing = CompareWithTarget(strategy.members[0].baseline.engine if is_member else engine, grids, classifier)
    return _ModelTasks(fits, strategy, engine, comparing, OwnPredictions(engine) if keeps_individual else None)


def _plain_predictions(context: Context, plan: Plan, estimators: Estimators) -> int:
    """How many rows plain prediction would take for one member."""
    predictions = 0
    for grid, by_kind in zip(context.summary.grids, estimators, strict=True):
        per_row = min(sum(estimator.points_per_row or len(grid) for estimator in by_kind.values()), len(grid))
        predictions += per_row * context.averaged_rows + len(grid) * len(plan.cases or ())
    return predictions


def _sampling_pays(context: Context, engine: Engine) -> bool:
    return engine.calls_model and not isinstance(engine.model, Linearised) and context.averaged_rows > 2 * FIRST_ROWS


def _finish_model(request: ProfileRequest, plan: Plan, model: _ModelTasks, results: Results) -> ModelProfiles:
    baselines = [results[member.baseline] for member in model.strategy.members]
    by_member, rows_used = model.strategy.finish(results)
    individual, own = (by_member[0], results[model.predicting]) if model.predicting else _individual(plan, model.engine)
    combined = [
        _combine_members(model.fits, curves, variable.occupancy.weight)
        for variable, *curves in zip(plan.variables, *by_member, strict=True)
    ]
    return ModelProfiles(
        engine=model.engine,
        baseline=model.fits.variance.combine([baseline.estimate().value[:, 0] for baseline in baselines]).value,
        is_baseline_finite=all(baseline.finite for baseline in baselines),
        variance=baselines[0].variance if request.heterogeneity else None,
        curves=[curves for curves, _ in combined],
        errors=[errors for _, errors in combined],
        rows_used=rows_used,
        compared=results[model.comparing] if model.comparing else None,
        individual=individual,
        own=own,
    )


def _combine_members(
    fits: Members, members: list[VariableCurves], weights: Array
) -> tuple[VariableCurves, dict[str, Array]]:
    """The model's curves of one variable, and the draws of their errors by kind."""
    by_kind, errors = {}, {}
    for kind, estimate in members[0].by_kind.items():
        # Partial dependence may have one more point, for missing values.
        padded = np.pad(weights, [(0, 0), (0, estimate.value.shape[1] - weights.shape[1])])
        combined = fits.variance.combine_curves([member.by_kind[kind].value for member in members], padded)
        by_kind[kind], errors[kind] = replace(estimate, value=combined.value), combined.errors
    missing = [member.where_missing for member in members if member.where_missing is not None]
    curves = VariableCurves(
        by_kind=by_kind,
        where_missing=fits.variance.combine(missing).value if missing else None,
        individual=None,
        is_finite=all(member.is_finite for member in members),
    )
    return curves, errors


def _individual(plan: Plan, engine: Engine) -> tuple[list[VariableCurves], Array | None]:
    """The curves and predictions of rows that are not those averaged, from a pass of their own."""
    if plan.cases is None:
        return [], None
    grids = [variable.grid for variable in plan.variables]
    tasks = curve_tasks(engine, grids, [{} for _ in grids], keeps_individual=True)
    predicting = OwnPredictions(engine)
    results = run(Table(plan.cases.frame, progress=plan.table.progress), [predicting, *tasks], "Individual curves")
    return [results.pop(task) for task in tasks], results[predicting]
