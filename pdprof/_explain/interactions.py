"""`interactions`: Friedman's H statistics."""

from __future__ import annotations

import math
from dataclasses import replace
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np
import xarray as xr

from pdprof._docstrings import with_shared_parameters
from pdprof._engines.base import Unsupported, sweep_size
from pdprof._engines.choose import EngineChooser
from pdprof._engines.dependences import Dependences
from pdprof._engines.queries import DependencesQuery
from pdprof._errors import check_count, warning_once
from pdprof._explain.shared import result_axes, warn_of_bad_predictions
from pdprof._explain.swept import DistinctValues, SweptDependences
from pdprof._inputs.frame import column
from pdprof._inputs.roles import Roles
from pdprof._inputs.rows import Rows
from pdprof._limits import MOST_PAIRED_ROWS, MOST_PREDICTED_ROWS
from pdprof._progress import Advance, progress_bar
from pdprof._result.joint import interactions_dataset
from pdprof._run.bound_inputs import BoundInputs, CallOptions
from pdprof._run.context import Context, ResultSize
from pdprof._run.data_summary import summarise_data, without_unstructured
from pdprof._run.drawing import sampled
from pdprof._stats.arrays import Array
from pdprof._stats.friedman import mean_square, non_additive
from pdprof._types import Columns, Data, EngineName, Output, PerRow, Scale

_FEW_ROWS = 300


@warning_once
@with_shared_parameters
def interactions(
    data: Data,
    model: object,
    var: Columns | None = None,
    *,
    leaders: int | None = 8,
    features: Columns | None = None,
    weights: PerRow | None = None,
    exposure: PerRow | None = None,
    output: Output = None,
    scale: Scale | None = None,
    sample: int | Literal["auto"] | None = "auto",
    seed: int = 0,
    engine: EngineName = "auto",
    progress: bool | None = None,
) -> xr.Dataset:
    """Measure how far each variable, and each pair, is from acting additively (Friedman's H²).

    Draw the result with ``.explain.plot()``.

    Parameters
    ----------
    {data}
    {model}
    {var}
    leaders : int or None, default 8
        Pairs are computed among this many variables, those with the largest overall H². None is all.
    {features}
    {weights}
    {exposure}
    {output}
    {scale_link_first}
    sample : "auto", int or None, default "auto"
        How many rows to use. "auto" is all where that is cheap, as for boosted trees and linear models on the link
        scale, and at most 100,000 of a Dask frame. Otherwise it is 300, since the cost grows with their square. None is
        all rows, or 2,000 of a Dask frame.
    {seed}
    {engine}
    {progress}

    Returns
    -------
    xarray.Dataset
        Any ``model`` and ``output`` come first. ``attrs`` record the ``scale``, and how many ``rows`` were used.

        - ``h2_overall``, by ``variable``: the share of the predictions' variance that is due to its interactions.
        - ``h2_pairwise``, by (variable, other): the share of a pair's joint effect that is due to its interaction.
          Pairs that were not computed are NaN.
        - ``h_pairwise``: the root mean square of that interaction, in the units of the prediction. Rank pairs by this.
        - ``h2_total``: the share of the predictions' variance that one-variable curves cannot show. Inputs that `var`
          leaves out count as one variable there, so interactions among them alone add nothing.

    See Also
    --------
    pdprof.joint_profile : The shape of a pair's interaction.
    pdprof.regions : The rows in which a variable acts differently.

    Notes
    -----
    Let P be centred partial dependence at each row's own values. For a pair, H² is the mean of (P_jk − P_j − P_k)² over
    the mean of P_jk² (Friedman and Popescu, 2008). Since the statistics rest on partial dependence, they extrapolate
    where inputs are correlated, and can exceed 1. On 300 rows they vary widely from sample to sample.

    References
    ----------
    Friedman, J. H. and Popescu, B. E. (2008). Predictive learning via rule ensembles. *The Annals of Applied
    Statistics* 2(3), 916-954.

    Examples
    --------
    >>> import pandas as pd
    >>> import pdprof
    >>> df = pd.DataFrame({"a": [-1, -1, 1, 1], "b": [-1, 1, -1, 1], "c": [1, -1, -1, 1]})
    >>> ds = df.explain.interactions(lambda d: d.a * d.b + d.c)
    >>> ds.h2_overall.to_series().to_dict()
    {'a': 0.25, 'b': 0.25, 'c': 0.0}
    >>> float(ds.h2_pairwise.sel(variable="a", other="b"))
    1.0
    """
    if leaders is not None:
        check_count("leaders", leaders, least=0)
    if isinstance(sample, str) and sample != "auto":
        raise TypeError(f'sample={sample!r} must be "auto", a whole number of rows, or None for all.')
    options = CallOptions(
        features, None, output, scale, _FEW_ROWS if sample == "auto" else sample, seed, engine, progress
    )
    bound = BoundInputs.open(data, model, Roles.given(weights=weights, exposure=exposure), options).with_variables(var)
    return run_interactions(bound, leaders, all_if_cheap=sample == "auto")


def run_interactions(bound: BoundInputs, leaders: int | None, all_if_cheap: bool = False) -> xr.Dataset:
    """The result of `interactions`. With `all_if_cheap`, the option `sample` is only for models that need one."""
    summary = summarise_data(bound, None)
    bound = replace(bound, table=summary.results.table)
    sweeps = [{label: column(summary.probe, label)} for label in bound.labels]
    context = Context.of(bound, summary, ResultSize(len(sweeps) ** 2, "Name fewer variables."), sweeps)
    choosers = context.choosers(0)
    job = _on_all_rows(context, choosers) if all_if_cheap else None
    if job is None:
        job = _on_a_sample(context, choosers, leaders)

    labels = job.context.bound.labels
    paired = _paired_count(len(labels), leaders)
    work = len(job.dependences) * (len(labels) + math.comb(paired, 2))
    with progress_bar(bound.table.progress, "Interactions", work) as advance:
        by_model = [
            _h_statistics(dependences, job.rows.weights, len(labels), paired, advance)
            for dependences in job.dependences
        ]
    statistics = {name: np.array([model[name] for model in by_model]) for name in by_model[0]}
    is_finite = np.isfinite(statistics["h2_overall"]).all(axis=(0, 1))
    if not is_finite.all():
        warn_of_bad_predictions(
            context.bound, [label for label, finite in zip(labels, is_finite, strict=True) if not finite]
        )
    settings = job.context.settings(job.dependences) | {"leaders": leaders, "rows": len(job.rows)}
    return interactions_dataset([str(label) for label in labels], statistics, result_axes(job.context), settings)


class _InteractionJob(NamedTuple):
    context: Context  # with the rows in memory
    rows: Rows
    dependences: list[Dependences]  # by model


def _on_all_rows(context: Context, choosers: list[EngineChooser]) -> _InteractionJob | None:
    """The job on all rows, or None unless every model has a shortcut that is quick on so many."""
    bound = context.bound
    length = bound.table.most_rows(context.summary.length, MOST_PREDICTED_ROWS)
    try:
        # First on the probe rows, which spares reading a Dask frame in vain.
        trials = [chooser.ask(_query(bound, Rows(context.summary.probe))) for chooser in choosers]
        if any(length > trial.most_cheap_rows for trial in trials):
            return None
        bound, rows = _draw_rows(replace(bound, options=replace(bound.options, sample=None)), length)
        dependences = [chooser.ask(_query(bound, rows)) for chooser in choosers]
    except Unsupported:
        return None
    return _InteractionJob(replace(context, bound=bound), rows, dependences)


def _on_a_sample(context: Context, choosers: list[EngineChooser], leaders: int | None) -> _InteractionJob:
    """The job on the rows that `sample` asks for. Models without a shortcut are predicted at every row's values."""
    bound, rows = _draw_rows(context.bound, MOST_PAIRED_ROWS)
    context = replace(context, bound=bound)
    dependences = []
    for model, chooser in enumerate(choosers):
        try:
            dependences.append(chooser.ask(_query(bound, rows)))
        except Unsupported as refusal:
            dependences.append(_swept(context, model, rows, leaders, refusal.reasons))
    return _InteractionJob(context, rows, dependences)


def _draw_rows(bound: BoundInputs, most_dask_rows: int) -> tuple[BoundInputs, Rows]:
    bound = bound.in_memory(most_dask_rows)
    table = sampled(bound.table, bound.options, len(bound.table.frame))
    bound = without_unstructured(replace(bound, table=table))
    rows = bound.table.rows.weighted()
    if len(rows) < 2:
        raise ValueError("Interactions need at least two rows with weight.")
    return bound, rows


def _query(bound: BoundInputs, rows: Rows) -> DependencesQuery:
    return DependencesQuery(rows.frame, rows.weights, [[label] for label in bound.labels])


def _swept(context: Context, model: int, rows: Rows, leaders: int | None, reasons: tuple[str, ...]) -> Dependences:
    points = [DistinctValues.of(rows, [label]) for label in context.bound.labels]
    pairs = math.comb(_paired_count(len(points), leaders), 2)
    per_row = sum(sweep_size(variable.sweep) for variable in points) + pairs * len(rows)
    chooser = context.choosers(len(rows) * per_row)[model]
    engine = chooser.engine([variable.sweep for variable in points])
    return SweptDependences(chooser, rows, points, engine, reasons=(*reasons, *engine.reasons))


def _paired_count(variables: int, leaders: int | None) -> int:
    return variables if leaders is None else min(variables, leaders)


def _h_statistics(
    dependences: Dependences, weights: Array, count: int, paired: int, advance: Advance
) -> dict[str, Array]:
    """By (output, variable, other) for `count` variables, with the pairs among the `paired` that interact most."""
    singles = dependences.singles(lambda share: advance(share * count))
    own, alone = singles.own, singles.alone
    with np.errstate(invalid="ignore"):
        variance = mean_square(own, weights)
        total, _ = non_additive(own, np.sum(alone, axis=0), singles.others, weights, variance)
        halves = zip(alone, singles.without, strict=True)
        overall = np.column_stack([non_additive(own, part, rest, weights, variance)[0] for part, rest in halves])
        share, size = np.full((2, *overall.shape, count), np.nan)
        leading = sorted(np.argsort(-overall.max(axis=0), kind="stable")[:paired].tolist())
        joints = dependences.joints(leading, singles, lambda share: advance(share * math.comb(paired, 2)))
        for (i, j), joint in zip(combinations(leading, 2), joints, strict=False):
            strength = non_additive(joint, alone[i], alone[j], weights, variance)
            share[:, i, j], size[:, i, j] = share[:, j, i], size[:, j, i] = strength
    return {"h2_overall": overall, "h2_pairwise": share, "h_pairwise": np.sqrt(size), "h2_total": total}
