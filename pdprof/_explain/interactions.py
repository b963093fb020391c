"""`interactions`: Friedman's H statistics."""

import itertools
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from pdprof._engines.base import Engine, SharedCurves, Sweep, sweep_size
from pdprof._engines.choose import EngineChooser
from pdprof._engines.probe import probe_positions
from pdprof._errors import check_count, listing
from pdprof._explain.profile.fields import warn_of_gaps
from pdprof._inputs.encoding import hashable
from pdprof._inputs.frame import Label, column
from pdprof._inputs.rows import Rows
from pdprof._limits import check_grid_size
from pdprof._progress import progress_bar
from pdprof._result.joint import interactions_dataset
from pdprof._run.study import Study
from pdprof._stats.arrays import Array
from pdprof._stats.friedman import mean_square, non_additive
from pdprof._stats.grouping import Grouping
from pdprof._stats.means import Means
from pdprof._stats.merging import merge
from pdprof._types import Columns, Data, EngineName, PerRow, Scale

_MOST_LAZY_ROWS = 2_000


def interactions(
    data: Data,
    model: Any,
    var: Columns | None = None,
    *,
    leaders: int | None = 8,
    features: Columns | None = None,
    weights: PerRow | None = None,
    output: Hashable | list[Any] | None = None,
    scale: Scale | None = None,
    sample: int | None = 300,
    seed: int = 0,
    engine: EngineName = "auto",
    progress: bool | None = None,
) -> xr.Dataset:
    """Measure how far each variable, and each pair, is from acting additively (Friedman's H²).

    Parameters
    ----------
    leaders : int or None
        Pairs are computed among this many variables, those with the largest overall H². None is all.
    scale : {"response", "link"}
        Default: the link where the model has one, since a link alone makes every input interact.
    sample : int or None
        The rows to use. The cost grows with its square. None is all rows, or 2,000 of a Dask frame.

    The other arguments are those of `profile`.

    Returns
    -------
    xarray.Dataset
        ``h2_overall`` by ``variable``; ``h2_pairwise``, and ``h_pairwise`` in the units of the
        prediction, by (``variable``, ``other``). Pairs that were not computed are NaN.

    Examples
    --------
    >>> df = pd.DataFrame({"a": [-1, -1, 1, 1], "b": [-1, 1, -1, 1], "c": [1, -1, -1, 1]})
    >>> df.explain.interactions(lambda d: d.a * d.b + d.c).h2_overall.values.tolist()
    [0.25, 0.25, 0.0]
    """
    if leaders is not None:
        check_count("leaders", leaders, least=0)
    study = Study.open(
        data, model, var, features=features, categorical=None, output=output, scale=scale, sample=sample,
        seed=seed, engine=engine, progress=progress, weights=weights,
    )  # fmt: skip
    return interactions_study(study, leaders)


def interactions_study(study: Study, leaders: int | None) -> xr.Dataset:
    rows = study.drawn(_MOST_LAZY_ROWS).weighted()
    if len(rows) < 2:
        raise ValueError("Interactions need at least two rows with weight.")
    count = len(study.labels)
    study.check_size(count * count, "Name fewer variables.")
    singles = [_observed_points(rows, [label]) for label in study.labels]
    probe = rows.frame.iloc[probe_positions(len(rows))]
    axes = study.try_models(probe, [sweep for sweep, _ in singles])
    pairs = (led := min(count, count if leaders is None else leaders)) * (led - 1) // 2
    choosers = study.choosers(probe, len(rows) * (sum(sweep_size(sweep) for sweep, _ in singles) + pairs * len(rows)))
    with progress_bar(study.table.progress, "Interactions") as advance:
        share = 1 / (count + pairs) / len(choosers) / len(rows)
        found = [_strengths(one, rows, singles, led, lambda done: advance(done * share)) for one in choosers]
    strengths = {name: np.array([one[name] for one, _ in found]) for name in found[0][0]}
    if not np.isfinite(strengths["h2_overall"]).all():
        warn_of_gaps([label for i, label in enumerate(study.labels) if np.isnan(strengths["h2_overall"][..., i]).any()])
    settings = study.settings([engine for _, engine in found]) | {"leaders": leaders, "rows": len(rows)}
    return interactions_dataset([str(label) for label in study.labels], strengths, axes, settings)


def _observed_points(rows: Rows, labels: list[Label]) -> tuple[Sweep, Array]:
    """The distinct combinations that the rows have, and each row's own among them."""
    codes = [pd.factorize(hashable(column(rows.frame, label)))[0] for label in labels]
    _, first, own = np.unique(np.column_stack(codes), axis=0, return_index=True, return_inverse=True)
    check_grid_size(len(first), f"{listing(labels)}, which holds every sampled row's value (lower sample=),")
    return {label: column(rows.frame, label).iloc[first] for label in labels}, own.ravel()


def _strengths(
    chooser: EngineChooser, rows: Rows, singles: list[tuple[Sweep, Array]], leaders: int, advance: Callable[[int], None]
) -> tuple[dict[str, Array], Engine]:
    """By (output, variable) and (output, variable, other)."""
    engine, weights = chooser.engine([sweep for sweep, _ in singles]), rows.weights
    own, alone, without = _dependences(engine, rows, [points for _, points in singles], advance)
    with np.errstate(invalid="ignore"):
        variance = mean_square(own, weights)
        splits = zip(alone, without, strict=True)
        overall = np.column_stack([non_additive(own, part, rest, weights, variance)[0] for part, rest in splits])
        share, size = np.full((2, *overall.shape, len(singles)), np.nan)
        leading = np.sort(np.argsort(-overall.max(axis=0), kind="stable")[:leaders])
        for i, j in itertools.combinations(leading, 2):
            sweep, points = _observed_points(rows, [*singles[i][0], *singles[j][0]])
            joint = _mean_curve(chooser.engine([sweep], means_only=True), rows, advance)[points]
            strength = non_additive(joint, alone[i], alone[j], weights, variance)
            share[:, i, j], size[:, i, j] = share[:, j, i], size[:, j, i] = strength
    return {"h2_overall": overall, "h2_pairwise": share, "h_pairwise": np.sqrt(size)}, engine


def _dependences(
    engine: Engine, rows: Rows, points: list[Array], advance: Callable[[int], None]
) -> tuple[Array, list[Array], list[Array]]:
    """At each row: its prediction, and for each sweep the partial dependence on it and on all but it.

    The last two are the means of one table of curves, down its rows and along them.
    """
    shares = [np.bincount(own, rows.weights) / rows.weights.sum() for own in points]
    summary = None
    for chunk in rows.chunks(engine.chunk_rows(max(map(len, shares)))):
        batch = engine.load(chunk.frame)
        part: dict[Any, Any] = {"own": [batch.own]}
        for index, share in enumerate(shares):
            curves = batch.dense(index)
            part["alone", index] = Means.of(curves, chunk.weights[:, None], Grouping.single(len(chunk)))
            part["without", index] = [np.einsum("nko,k->no", curves, share)]
            advance(len(chunk))
        summary = merge(summary, part)
    found: dict[Any, Any] = summary or {}
    alone = [found["alone", index].mean[0][own] for index, own in enumerate(points)]
    return np.concatenate(found["own"]), alone, [np.concatenate(found["without", i]) for i in range(len(points))]


def _mean_curve(engine: Engine, rows: Rows, advance: Callable[[int], None]) -> Array:
    summary: Any = None
    for chunk in rows.chunks(engine.chunk_rows(sweep_size(engine.sweeps[0]))):
        curves = SharedCurves(engine.load(chunk.frame), 0)
        summary = merge(summary, curves.means(chunk.weights, Grouping.single(len(chunk)), 0))
        advance(len(chunk))
    return np.asarray(summary.mean[0])
