"""From what the tasks found to the arrays of a result."""

from collections.abc import Callable

import numpy as np
import xarray as xr

from pdprof._explain.profile.bands import band_skew, level_dof, within_range
from pdprof._explain.profile.compute import ModelProfiles
from pdprof._explain.profile.differences import less_first, with_shared_draws
from pdprof._explain.profile.neighbours import Neighbours
from pdprof._explain.profile.plan import Plan, VariablePlan
from pdprof._explain.profile.request import ProfileRequest
from pdprof._explain.profile.tasks import TargetComparison, VariableCurves
from pdprof._explain.shared import (
    describe_response,
    result_axes,
    warn_of_bad_predictions,
    warn_of_rare_levels,
)
from pdprof._inputs.frame import column
from pdprof._inputs.grid import Grid, LineGrid
from pdprof._inputs.groups import Groups
from pdprof._inputs.rows import Rows
from pdprof._result.band import with_checksum
from pdprof._result.describing import described
from pdprof._result.inference import rounding_of, with_model_band, with_tests
from pdprof._result.labels import as_number
from pdprof._result.layout import Axis, VariableArrays, padded
from pdprof._result.quantity import with_quantity_described
from pdprof._run.context import Context
from pdprof._run.members import Members
from pdprof._stats.arrays import Array
from pdprof._stats.means import Estimate
from pdprof._uncertainty.pairing import fingerprint
from pdprof._uncertainty.variance import are_paired


def to_dataset(
    context: Context,
    request: ProfileRequest,
    plan: Plan,
    computed: list[ModelProfiles],
    orders: list[list[Array | None]],
    neighbours: Neighbours | None,
    fits: list[Members],
    group_labels: list[str] | None = None,
) -> xr.Dataset:
    """The form for a list of variables. `group_labels` name the groups, where those are not the groups of `by`."""
    _check_finite(computed, context)
    if request.versus == "model" and request.uncertainty == "model":
        computed, fits = with_shared_draws(computed, fits)
    any_missing = any(
        variable.grid.missing_value is not None or variable.occupancy.n_missing.any() for variable in plan.variables
    )
    panels = []
    for index, variable in enumerate(plan.variables):
        panel = VariableArrays(variable.grid, _data_fields(variable, [order[index] for order in orders], any_missing))
        panel.fields |= _average_fields([model.curves[index] for model in computed], variable.grid, request)
        panel.fields |= _compared_fields([model.compared[index] for model in computed if model.compared])
        if request.uncertainty == "model":
            if (skew := band_skew(computed, context.models, index, request.kinds)) is not None:
                panel.fields["band_skew"] = skew[..., : len(variable.grid)]
            panel.fields["yhat_error"] = _errors(
                [model.errors[index] for model in computed], fits, request, variable.grid
            )
            if (dof := level_dof(fits, variable.grid)) is not None:
                panel.fields["level_freedom"] = dof
        if request.tolerance and request.kinds:
            panel.fields["rows_used"] = np.asarray(max(model.rows_used[index] for model in computed))
        if neighbours:
            panel.fields["support"] = neighbours.support(variable.grid)
        if plan.cases is not None:
            curves = [np.asarray(model.individual[index].individual) for model in computed]
            panel.fields["ice"] = np.moveaxis(curves[0][None] if len(curves) == 1 else np.stack(curves), -1, 1)
            panel.row_values = column(plan.cases.frame, variable.grid.label)
        panels.append(panel)

    warn_of_rare_levels([panel.grid.label for panel in panels if np.any(panel.fields.get("level_freedom") == 0)])

    shared = {"baseline": np.array([model.baseline for model in computed])}
    axes = result_axes(context) | {"kind": Axis(request.kinds or None, len(request.kinds) > 1)}
    if group_labels is not None:
        axes["group"] = Axis(group_labels)
    settings = context.settings([model.engine for model in computed]) | response_settings(context) | request.settings
    if request.uncertainty == "model":
        shared["freedom"] = np.array([members.variance.dof for members in fits], dtype=float)
        pairing = _shared_samples(fits)
        settings |= {"uncertainty_source": [members.variance.source for members in fits], "pairing": pairing}
    if plan.cases is not None:
        shared["row_prediction"] = np.array([model.own for model in computed]).swapaxes(1, 2)
        axes["row"] = Axis(plan.cases.frame.index)
    dataset = padded(panels, shared, axes, settings)
    if request.kinds:
        dataset = _with_inference(dataset, request, context)
    dataset = described(with_quantity_described(dataset), plan.table.descriptions(context.bound.labels))
    return dataset if plan.cases is None else _with_row_coordinates(dataset, plan.cases, context.summary.groups)


def response_settings(context: Context) -> dict[str, object]:
    """What the predictions are of, with the units of the exposure that they are divided by."""
    table = context.bound.table
    exposure = table.user_named.exposure
    return describe_response(context) | {
        "exposure_units": table.descriptions([exposure]).get(exposure, {}).get("units")
    }


def _with_inference(curves: xr.Dataset, request: ProfileRequest, context: Context) -> xr.Dataset:
    """The curves or their differences, with the bands and tests that were asked for."""
    ds = less_first(curves, request.versus) if request.versus else curves
    if request.uncertainty == "model":
        rounding = rounding_of(curves)
        ds = with_tests(ds, rounding.max(request.versus) if request.versus else rounding)
        if request.ci:
            ds = with_model_band(ds)
    if request.ci and not request.versus:
        ds = within_range(ds, context.models)
    return with_checksum(ds)


def _shared_samples(fits: list[Members]) -> str | None:
    """A checksum of the samples behind the draws, if all models have the same."""
    variances = [members.variance for members in fits]
    first = variances[0]
    if first.pairing is None or not are_paired(variances) or any(other.samples != first.samples for other in variances):
        return None
    return f"{first.pairing.samples}-{fingerprint([np.array(first.samples)])}"


def _errors(by_model: list[dict[str, Array]], fits: list[Members], request: ProfileRequest, grid: Grid) -> Array:
    """By (kind, model, group, output, draw, point). Models that are not paired get draws of their own."""
    counts = [len(members.variance.samples) for members in fits]
    starts = np.zeros(len(fits), int) if _shared_samples(fits) else np.cumsum([0, *counts[:-1]])
    _, groups, _, outputs = by_model[0][request.kinds[0]].shape
    whole = np.zeros((len(request.kinds), len(fits), groups, outputs, starts[-1] + counts[-1], len(grid)))
    for model, (errors, start, count) in enumerate(zip(by_model, starts, counts, strict=True)):
        for place, kind in enumerate(request.kinds):
            whole[place, model, :, :, start : start + count] = errors.pop(kind)[:, :, : len(grid)].transpose(1, 3, 0, 2)
    return whole


def _data_fields(variable: VariablePlan, walks: list[Array | None], any_missing: bool) -> dict[str, Array]:
    occupancy, grid = variable.occupancy, variable.grid
    fields = {"n": occupancy.n, "weight": occupancy.weight, "weight_overlap": occupancy.overlap}
    if any_missing:
        fields["n_missing"] = occupancy.n_missing
    if variable.kernel and isinstance(grid, LineGrid):
        # In the units of the padded form's `grid`.
        unit = as_number(np.array([1]).astype(grid.line.storage))[0] if grid.line.is_time else 1.0
        fields["bandwidth"] = np.asarray(variable.kernel.bandwidth * unit)
    if walks[0] is not None:
        fields["walk"] = np.argsort(np.array(walks), axis=-1).astype(float)
    return fields


def _average_fields(by_model: list[VariableCurves], grid: Grid, request: ProfileRequest) -> dict[str, Array]:
    if not request.kinds:
        return {}

    def table(read: Callable[[Estimate], Array | None]) -> Array:
        """By (kind, model, group, output, point)."""
        values = [
            [np.asarray(read(curves.by_kind[kind]))[:, : len(grid)] for curves in by_model] for kind in request.kinds
        ]
        return np.array(values).swapaxes(-1, -2)

    yhat = table(lambda estimate: estimate.value)
    fields = {"yhat": yhat}
    if (confidence := request.ci) and request.has_row_errors:
        margin = table(lambda estimate: estimate.margin(confidence))
        fields |= {"se": table(lambda estimate: estimate.se), "lower": yhat - margin, "upper": yhat + margin}
    if grid.missing_value is not None:
        fields["yhat_missing"] = np.full(yhat.shape[:-1], np.nan)
        for values, kind in zip(fields["yhat_missing"], request.kinds, strict=True):
            if kind == "partial":
                values[:] = [curves.by_kind[kind].value[:, len(grid)] for curves in by_model]
            elif kind == "local":
                values[:] = [curves.where_missing for curves in by_model]
    return fields


def _compared_fields(by_model: list[TargetComparison]) -> dict[str, Array]:
    if not by_model:
        return {}
    return {
        "observed": by_model[0].observed.whole().estimate().value.swapaxes(-1, -2),
        "observed_weight": by_model[0].weight,
        "predicted": np.array([comparison.predicted.whole().estimate().value for comparison in by_model]).swapaxes(
            -1, -2
        ),
    }


def _check_finite(computed: list[ModelProfiles], context: Context) -> None:
    grids = context.summary.grids

    def is_finite(model: ModelProfiles, index: int) -> bool:
        curves = [model.curves[index], *model.individual[index : index + 1]]
        return all(part.is_finite for part in curves) and (not model.compared or model.compared[index].predicted.finite)

    spoiled = [grid.label for index, grid in enumerate(grids) if not all(is_finite(model, index) for model in computed)]
    if spoiled:
        warn_of_bad_predictions(context.bound, spoiled)
    elif not all(
        model.is_baseline_finite and (model.own is None or np.isfinite(model.own).all()) for model in computed
    ):
        warn_of_bad_predictions(context.bound, [grid.label for grid in grids], " for the rows' own values")


def _with_row_coordinates(dataset: xr.Dataset, rows: Rows, groups: Groups) -> xr.Dataset:
    if rows.roles.weights is not None or rows.exposure is not None:
        dataset = dataset.assign_coords(row_weight=("row", rows.weights))
    codes = groups.of(rows).codes
    if rows.by and (codes >= 0).all():
        dataset = dataset.assign_coords(row_group=("row", dataset["group"].values[codes]))
    return dataset
