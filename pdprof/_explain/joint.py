"""`joint_profile`: check the request, run it, label it."""

import math
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import xarray as xr

from pdprof._engines.base import Engine, SharedCurves, Sweep
from pdprof._errors import check_choice, listing
from pdprof._explain.profile.fields import warn_of_gaps
from pdprof._explain.profile.request import long_names
from pdprof._explain.profile.walk import Walks, walk_jobs
from pdprof._inputs.grid import Grid, LineGrid
from pdprof._inputs.levels import Groups
from pdprof._inputs.rows import Rows
from pdprof._limits import check_grid_size
from pdprof._result.joint import joint_dataset
from pdprof._result.layout import Axis
from pdprof._run.study import Study
from pdprof._stats.merging import merge
from pdprof._stats.second_order import SecondOrder, Side, cell_totals
from pdprof._types import Columns, Data, EngineName, PerRow, Scale

_CORNERS_PER_ROW = 16  # four for each of up to four cells


def joint_profile(
    data: Data,
    model: Any,
    var: Iterable[Hashable],
    kind: str | Iterable[str] = "partial",
    *,
    grid: int | Iterable[Any] | Mapping[Any, Any] | None = None,
    spacing: Literal["quantile", "uniform"] = "quantile",
    by: PerRow | None = None,
    weights: PerRow | None = None,
    features: Columns | None = None,
    categorical: Columns | None = None,
    output: Hashable | list[Any] | None = None,
    scale: Scale = "response",
    sample: int | None = None,
    seed: int = 0,
    engine: EngineName = "auto",
    progress: bool | None = None,
) -> xr.Dataset:
    """Show what two or more variables do to the predictions together.

    Parameters
    ----------
    var : list of two or more column labels
    kind : {"partial", "accumulated"}
        "partial" is the mean prediction at each combination of values. "accumulated", for two variables,
        is the second-order effect: only what the pair does beyond the sum of its own effects.
        Its numbers are always binned; name a column of a few whole values in `categorical` instead.
    grid : int, list of values, or dict of either by variable
        By default up to 21 points each for two variables, and 11 for more.

    The other arguments are those of `profile`.

    Returns
    -------
    xarray.Dataset
        ``yhat`` and ``n``, the rows nearest to each point, over ``grid_1``, ``grid_2``, ...

    Examples
    --------
    >>> import pandas as pd
    >>> df = pd.DataFrame({"a": [1, 2], "b": [10, 20]})
    >>> ds = df.explain.joint_profile(lambda d: d.a * d.b, ["a", "b"])
    >>> ds.yhat.values.tolist(), ds.n.values.tolist()
    ([[10.0, 20.0], [20.0, 40.0]], [[1, 0], [0, 1]])
    """
    kinds = long_names(kind)
    for name in kinds:
        check_choice("kind", name, ("partial", "accumulated"))
    check_choice("spacing", spacing, ("quantile", "uniform"))
    study = Study.open(
        data, model, var, features=features, categorical=categorical, output=output, scale=scale, sample=sample,
        seed=seed, engine=engine, progress=progress, weights=weights, by=by,
    )  # fmt: skip
    if var is None or len(study.labels) < 2:
        raise ValueError("var must list two or more different columns. For one variable, use profile().")
    if "accumulated" in kinds and len(study.labels) > 2:
        raise ValueError('kind="accumulated" takes exactly two variables. For more, use kind="partial".')
    variables = study.variables(grid)
    walking = walk_jobs(study, variables) if "accumulated" in kinds else {}
    survey = study.survey(variables, spacing, walking, most_intervals=20 if len(variables) == 2 else 10)
    grids, shape = survey.grids, tuple(map(len, survey.grids))
    check_grid_size(math.prod(shape), listing(study.labels))
    size, remedy = math.prod(shape) * survey.groups.count * len(kinds), "Ask for fewer grid points or groups."
    study.check_size(size, remedy)
    axes = study.try_models(survey.probe, [one.sweep() for one in grids])
    study.check_size(size, remedy)

    walks = Walks(study, survey)
    second_order = [
        SecondOrder(*(_side(one, walks.of(model, one)) for one in grids)) if "accumulated" in kinds else None
        for model in study.models
    ]
    sampling = study.sampling(survey.length)
    table = study.table_of(study.table.reduce(sampling)) if sampling else study.table
    per_row = math.prod(shape) if "partial" in kinds else 4
    choosers = study.choosers(survey.probe, per_row * min(survey.length, sample or survey.length))
    engines = [chooser.engine([_product(grids)], means_only=kinds == ["partial"]) for chooser in choosers]
    summary = table.reduce(_Joint(engines, grids, survey.groups, "partial" in kinds, second_order), "Joint profile")

    means = [part["means"] if isinstance(part, dict) else part for key, part in summary.items() if key != "n"]
    if not all(part.finite for part in means):
        warn_of_gaps(study.labels)

    def finished(index: int, name: str) -> Any:
        part, estimator = summary[index, name], second_order[index]
        return estimator.finish(part) if estimator and name == "accumulated" else part.estimate().value

    yhat, baseline = (
        np.array([[finished(index, name) for index in range(len(engines))] for name in names]).swapaxes(-1, -2)
        for names in (kinds, ["baseline"])
    )
    axes |= {"kind": Axis(kinds, len(kinds) > 1), "group": Axis(survey.groups.labels)}
    settings = study.settings(engines) | {"spacing": spacing}
    return joint_dataset(
        grids, yhat.reshape(*yhat.shape[:-1], *shape), summary["n"], baseline[0, ..., 0], axes, settings
    )


def _side(grid: Grid, walk: Any) -> Side:
    if len(grid) < 2:
        raise ValueError(f"{grid.label!r} is constant, or its grid has one point, so there is no step to accumulate.")
    return Side(np.arange(len(grid)), grid.offsets) if isinstance(grid, LineGrid) else Side(walk, None)


def _product(grids: list[Grid]) -> Sweep:
    indices = np.indices([len(grid) for grid in grids]).reshape(len(grids), -1)
    return {grid.label: grid.points.take(index) for grid, index in zip(grids, indices, strict=True)}


@dataclass(frozen=True)
class _Joint:
    """A job whose summary has "n", and entries by (model, name)."""

    engines: list[Engine]
    grids: list[Grid]
    groups: Groups
    partial: bool
    second_order: list[SecondOrder | None]

    def __call__(self, rows: Rows) -> dict[Any, Any]:
        shape = tuple(map(len, self.grids))
        nearest = [grid.place(rows.frame).nearest for grid in self.grids]
        summary = {"n": cell_totals(nearest, shape, self.groups.of(rows.side.get("by"), len(rows)))}
        counted = rows.weighted()
        for index, engine in enumerate(self.engines):
            for chunk in counted.chunks(engine.chunk_rows(math.prod(shape) if self.partial else 4 * _CORNERS_PER_ROW)):
                summary = merge(summary, self._summarise(index, chunk))
                rows.advance(len(chunk) / len(counted) / len(self.engines))
        return summary

    def _summarise(self, index: int, rows: Rows) -> dict[Any, Any]:
        batch, estimator = self.engines[index].load(rows.frame), self.second_order[index]
        groups = self.groups.of(rows.side.get("by"), len(rows))
        placements = [grid.place(rows.frame) for grid in self.grids] if estimator else []
        curves = SharedCurves(batch, 0, estimator.needs(placements) if estimator and not self.partial else None)
        found: dict[Any, Any] = {(index, "baseline"): batch.own_means(rows.weights, groups)}
        if self.partial:
            found[index, "partial"] = curves.means(rows.weights, groups, 0)
        if estimator:
            found[index, "accumulated"] = estimator.summarise(placements, rows.weights, groups, curves)
        return found
