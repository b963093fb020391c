"""Finish the merged summaries into the arrays of a result."""

from typing import Any

import numpy as np

from pdprof._errors import listing, warn
from pdprof._explain.profile.averaging import Averaging
from pdprof._explain.profile.request import Request
from pdprof._stats.arrays import Array
from pdprof._stats.means import Estimate


def by_model(job: Averaging, summary: dict[Any, Any], index: int | None, name: str) -> list[Any]:
    return [summary[model, index, name] for model in range(len(job.engines))]


def finished(job: Averaging, summary: dict[Any, Any], index: int, kind: str) -> list[Estimate]:
    """One for each model."""
    parts = by_model(job, summary, index, kind)
    return [chosen[index][kind].finish(part) for chosen, part in zip(job.estimators, parts, strict=True)]


def average_fields(job: Averaging, summary: dict[Any, Any], index: int, request: Request) -> dict[str, Array]:
    size, fields = len(job.grids[index]), {}
    estimates = [finished(job, summary, index, kind) for kind in request.kinds]

    def table(read: Any) -> Array:
        """By (kind, model, group, output, point)."""
        return np.array([[read(one)[:, :size] for one in of_kind] for of_kind in estimates]).swapaxes(-1, -2)

    if estimates:
        fields["yhat"] = table(lambda one: one.value)
    if request.ci:
        margin = table(lambda one: one.margin(request.ci))
        fields |= {
            "se": table(lambda one: one.se),
            "lower": fields["yhat"] - margin,
            "upper": fields["yhat"] + margin,
        }
    if estimates and job.grids[index].gap is not None:
        fields["yhat_missing"] = np.full(fields["yhat"].shape[:-1], np.nan)
        for values, kind, of_kind in zip(fields["yhat_missing"], request.kinds, estimates, strict=True):
            if kind == "partial":
                values[:] = [one.value[:, size] for one in of_kind]
            elif kind == "local":
                values[:] = [one.estimate().value[:, 0] for one in by_model(job, summary, index, "missing")]
    if (0, index, "observed") in summary:
        fields["observed"] = summary[0, index, "observed"].estimate().value.swapaxes(-1, -2)
        predicted = [one.estimate().value for one in by_model(job, summary, index, "predicted")]
        fields["predicted"] = np.array(predicted).swapaxes(-1, -2)
    return fields


def gathered(job: Averaging, summary: dict[Any, Any], index: int | None, name: str, length: int) -> Array:
    """Blocks of rows, put in order by (model, output, row) and then any points. The blocks are let go."""
    whole = None
    for model in range(len(job.engines)):
        for positions, block in summary.pop((model, index, name)):
            if whole is None:
                whole = np.empty((len(job.engines), block.shape[-1], length, *block.shape[1:-1]))
            whole[model][:, positions] = np.moveaxis(block, -1, 0)
    return np.asarray(whole)


def warn_of_bad_predictions(job: Averaging, summaries: list[dict[Any, Any]]) -> None:
    spoiled: dict[Any, None] = {}
    for (_, index, name), part in (entry for summary in summaries for entry in summary.items()):
        is_finite = all(np.isfinite(block).all() for _, block in part) if isinstance(part, list) else part.finite
        if not is_finite and name != "observed":
            spoiled[index] = None
    if not spoiled:
        return
    labels = [grid.label for index, grid in enumerate(job.grids) if index in spoiled]
    warn_of_gaps(labels or [grid.label for grid in job.grids], "" if labels else " for the rows' own values")


def warn_of_gaps(labels: list[Any], where: str = "") -> None:
    warn(
        f"The model gave NaN or infinite predictions{where} in the profile of {listing(labels)}. They are not "
        "skipped: every value that they enter is NaN or infinite. Drop or fill the rows that the model cannot "
        "predict, or narrow the grid."
    )
