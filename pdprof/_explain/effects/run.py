"""Average each contrast over the rows, for each model and each of its refits."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pdprof._engines.base import Engine, SharedCurves
from pdprof._engines.combined import CombinedEngine
from pdprof._errors import ExtrapolationWarning, listing, warn
from pdprof._explain.effects.changes import plan_contrasts
from pdprof._explain.effects.contrasts import AFTER, BEFORE, EFFECT, Contrasts, Fixed, PredictionContext
from pdprof._explain.effects.request import Request
from pdprof._explain.effects.slopes import Slope
from pdprof._explain.effects.support import warn_of_made_up_rows
from pdprof._explain.effects.table import ContrastMeans, to_table
from pdprof._explain.linked import warn_of_links
from pdprof._explain.shared import describe_response, nan_advice, warn_of_rare_levels
from pdprof._explain.versus import check_comparable, check_versus, on_shared_draws
from pdprof._inputs.frame import Label
from pdprof._inputs.rows import Rows
from pdprof._models.delta import Linearised
from pdprof._models.model import Predictor
from pdprof._run.bound_inputs import BoundInputs
from pdprof._run.context import Context, ResultSize
from pdprof._run.drawing import sampled
from pdprof._run.loop import Chunk, Results, Task, run
from pdprof._run.members import Members, check_size, members_of
from pdprof._stats.arrays import Array, divide
from pdprof._stats.draws import JointMeans, Uncertain
from pdprof._stats.means import Means, Spread
from pdprof._stats.merging import Fieldwise
from pdprof._uncertainty.variance import FixedModel, VarianceEstimator, shared_draws

_MOST_OUTSIDE = 0.05
_ROUNDING = 1e-12  # of a prediction; a smaller change is arithmetic


def run_effects(bound: BoundInputs, request: Request) -> pd.DataFrame:
    check_versus(bound, request.versus)
    bound = bound.for_versus(request.versus)
    request.check_fits(bound)
    summary, table, contrasts, link_rows = plan_contrasts(bound, request)
    sweeps = [contrast.sweep for contrast in contrasts if contrast.sweep]
    size = ResultSize(
        10 * summary.groups.count * sum(len(contrast.names) for contrast in contrasts),
        "Ask for fewer groups or variables.",
    )
    context = Context.of(bound, summary, size, sweeps)
    fits = members_of(context, with_errors=request.error_source == "model")
    check_size(fits, context, size)
    check_comparable(context, request.versus, fits, with_errors=request.error_source == "model")
    for contrast in contrasts:
        for model in context.models:
            contrast.check_model(model, link_rows)
    linked = warn_of_links(context, link_rows, [contrast.label for contrast in contrasts])

    predictions = context.averaged_rows * sum(len(contrast.names) + 1 for contrast in contrasts if contrast.sweep)
    engines = [context.engines(members.models, sweeps, predictions) for members in fits]
    by_model = [
        [_tasks(engine, contrasts, members.variance.row_by_row) for engine in own]
        for members, own in zip(fits, engines, strict=True)
    ]
    if request.error_source == "rows":
        # Side by side, so that their errors are paired row by row.
        joined = CombinedEngine(context.models[0], sweeps, members=[own[0] for own in engines], is_mean=False)
        by_model = [[_tasks(joined, contrasts, fits[0].variance.row_by_row, context.models)]]
    estimating = {
        index: _tasks(context.engines([model], sweeps, predictions)[0], contrasts, FixedModel().row_by_row)
        for index, model in enumerate(context.models)
        if any(_has_many_derivatives(fits[index].models[0], contrast) for contrast in contrasts)
    }
    tasks = [task for members in [*by_model, estimating.values()] for own in members for task in own]
    results = run(sampled(table, bound.options, summary.length), tasks, "Effects", summary.groups)
    _warn_of_rows(context, results, by_model)
    outside = _warn_of_range(results, by_model[0][0])
    if request.warns_of_support:
        warn_of_made_up_rows(context, table.rows if table.has_rows else Rows(link_rows), contrasts, linked | outside)

    if request.error_source == "rows":
        gathered = _with_row_errors(results, by_model[0][0], len(context.models))
    else:
        gathered = _with_model_errors(
            results, by_model, contrasts, fits, pairs=request.versus == "model" and bool(request.ci)
        )
        for index, own in estimating.items():
            gathered.values[index] = replace(gathered.values[index], value=_means(results, own))
    settings = context.settings([own[0] for own in engines]) | describe_response(context)
    return to_table(context, request, contrasts, gathered, fits, settings)


@dataclass(frozen=True)
class _Averages(Fieldwise):
    means: Means  # by (group, contrast and quantity, output), the shares up and down among the quantities
    joint: tuple[JointMeans, ...]  # by contrast
    n: Array
    outside: int


@dataclass(frozen=True, eq=False)
class _Average(Task[_Averages, _Averages]):
    engine: Engine
    contrasts: Contrasts
    sweep: int
    row_by_row: Callable[[Callable[[Array], Array], Array], Array]
    side_by_side: list[Predictor] | None  # for the errors from rows

    @property
    def points_per_row(self) -> int:
        return 12 * len(self.contrasts.names)

    @property
    def predictions_per_row(self) -> int:
        return 1 + len(self.contrasts.names)

    def summarise(self, chunk: Chunk) -> _Averages:
        models = self.side_by_side or [self.engine.model]
        predictions = PredictionContext(
            chunk.rows, lambda: chunk.batch, models, self.row_by_row, self.engine.calls_model
        )
        used, values, outside = self.contrasts.evaluate(predictions, self.sweep)
        weights, groups = chunk.rows.weights[used], chunk.grouping.take(used)
        length, count, _, width = values.shape
        with np.errstate(invalid="ignore"):
            rise, least = values[:, :, AFTER] - values[:, :, BEFORE], _ROUNDING * np.abs(values[:, :, BEFORE])
            signs = np.sign(values[:, :, EFFECT]) * (np.abs(rise) > least)
        shares = np.where(np.isnan(signs[:, :, None]), np.nan, np.stack([signs > 0, signs < 0], axis=2))
        means = Means.of(
            np.concatenate([values, shares], axis=2).reshape(length, count * 5, width), weights[:, None], groups
        )
        joint: tuple[JointMeans, ...] = ()
        if self.side_by_side:
            # By (row, contrast, output, quantity and model).
            each = values.reshape(length, count, 3 * len(models), width // len(models)).swapaxes(2, 3)
            joint = tuple(JointMeans.of(each[:, contrast], weights, groups) for contrast in range(count))
        return _Averages(means, joint, np.bincount(groups.codes, minlength=groups.count), int(outside.sum()))


class _AverageDerivatives(_Average):
    """For the delta method, whose derivatives are too many to hold for each row and level.

    It leaves the shares up and down at 0, so the estimates must come from the model itself.
    """

    points_per_row = 1

    def summarise(self, chunk: Chunk) -> _Averages:
        groups = chunk.grouping
        curve = SharedCurves(chunk.batch, self.sweep).means(chunk.rows.weights, groups, Spread.NONE)
        before, after = curve.mean[:, :1], curve.mean[:, 1:]
        with np.errstate(invalid="ignore"):
            quantities = np.stack(np.broadcast_arrays(before, after, after - before, 0, 0), axis=2)
        means = replace(curve, mean=quantities.reshape(groups.count, -1, self.engine.model.width))
        return _Averages(means, (), np.bincount(groups.codes, minlength=groups.count), 0)


def _has_many_derivatives(model: Predictor, contrasts: Contrasts) -> bool:
    return isinstance(model, Linearised) and isinstance(contrasts, Fixed) and len(contrasts.names) > 1


def _tasks(
    engine: Engine,
    contrasts: list[Contrasts],
    row_by_row: Callable[[Callable[[Array], Array], Array], Array],
    side_by_side: list[Predictor] | None = None,
) -> list[_Average]:
    places = np.cumsum([contrast.sweep is not None for contrast in contrasts]) - 1
    tasks = []
    for contrast, at in zip(contrasts, places, strict=True):
        task = _AverageDerivatives if _has_many_derivatives(engine.model, contrast) else _Average
        tasks.append(task(engine, contrast, int(at), row_by_row, side_by_side))
    return tasks


def _means(results: Results, tasks: list[_Average]) -> Array:
    """By (group, contrast, quantity, output)."""
    values = np.concatenate([results[task].means.estimate().value for task in tasks], axis=1)
    return values.reshape(len(values), -1, 5, values.shape[-1])


def _counts(results: Results, tasks: list[_Average]) -> Array:
    return np.column_stack([results[task].n for task in tasks for _ in task.contrasts.names])


def _with_model_errors(
    results: Results, by_model: list[list[list[_Average]]], contrasts: list[Contrasts], fits: list[Members], pairs: bool
) -> ContrastMeans:
    variances = [members.variance for members in fits]
    values = [
        variance.combine([_means(results, tasks) for tasks in by_member])
        for variance, by_member in zip(variances, by_model, strict=True)
    ]
    if pairs:
        values, variances = shared_draws(variances, values), on_shared_draws(variances)
    dof = [_dof_by_contrast(variance, contrasts) for variance in variances]
    return ContrastMeans(values, _counts(results, by_model[0][0]), dof, shares_draws=True)


def _dof_by_contrast(variance: VarianceEstimator, contrasts: list[Contrasts]) -> Array:
    """By (contrast, output). A contrast of two levels has those of the rarer."""
    by_variable = {}
    for variable in contrasts:
        dof = np.full(len(variable.names), variance.dof, float)
        if isinstance(variable, Fixed):
            at_points = variance.dof_at(variable.label, variable.points)
            dof = np.minimum(at_points[0], at_points[1:])
        by_variable[variable.label] = dof
    warn_of_rare_levels([label for label, dof in by_variable.items() if np.isnan(dof).any()])
    return np.concatenate(list(by_variable.values()))[:, None]


def _with_row_errors(results: Results, tasks: list[_Average], models: int) -> ContrastMeans:
    means = _means(results, tasks)
    joint = [moments for task in tasks for moments in results[task].joint]
    errors = np.stack([moments.errors for moments in joint], axis=2).swapaxes(-1, -2)
    errors = errors.reshape(*errors.shape[:3], 3, models, -1)
    errors = np.concatenate([errors, np.zeros_like(errors[:, :, :, :2])], axis=3)  # the shares get none
    means = means.reshape(*means.shape[:3], models, -1)
    dof = np.column_stack([moments.effective_rows - 1 for moments in joint])[..., None]
    values = [Uncertain(means[..., model, :], errors[..., model, :]) for model in range(models)]
    return ContrastMeans(values, _counts(results, tasks), [np.maximum(dof, 1)] * models, shares_draws=False)


def _warn_of_rows(context: Context, results: Results, by_model: list[list[list[_Average]]]) -> None:
    every = [task for members in by_model for own in members for task in own]
    spoiled = {task.contrasts.label: None for task in every if not results[task].means.finite}
    if spoiled:
        has_elasticity = any(isinstance(task.contrasts, Slope) and task.contrasts.is_elasticity for task in every)
        advice = nan_advice(context.bound, "Drop or fill those rows, or choose another change.")
        warn(
            f"The effect of {listing(spoiled)} is NaN or infinite, since some rows' predictions are"
            f"{', or are 0, which an elasticity divides by' if has_elasticity else ''}. {advice}"
        )


def _warn_of_range(results: Results, tasks: list[_Average]) -> set[Label]:
    """The variables whose change takes many rows out of the observed range, each of which gets a warning."""
    outside = set()
    for task in tasks:
        share = float(divide(results[task].outside, results[task].n.sum(), 0.0))
        if share > _MOST_OUTSIDE:
            warn(
                f"The change takes {share:.0%} of the rows outside the observed range of {task.contrasts.label!r}, "
                "where the model has no data to go by. Choose a smaller one, or clip it.",
                ExtrapolationWarning,
            )
            outside.add(task.contrasts.label)
    return outside
