"""`interactions`: Friedman's H statistics."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from pdprof._engines.base import Engine, SharedCurves, Sweep, sweep_size
from pdprof._engines.choose import EngineChooser
from pdprof._errors import check_count, listing
from pdprof._explain.profile.tasks import OwnPredictions
from pdprof._explain.shared import study_axes, warn_of_bad_predictions
from pdprof._inputs.encoding import hashable
from pdprof._inputs.frame import Label, column
from pdprof._inputs.roles import Roles
from pdprof._inputs.rows import Rows
from pdprof._limits import check_grid_size
from pdprof._partitions import Table
from pdprof._progress import Advance, progress_bar
from pdprof._result.joint import interactions_dataset
from pdprof._run.drawing import in_memory
from pdprof._run.loop import Chunk, Task, run
from pdprof._run.setup import Options, Setup
from pdprof._run.study import Size, Study
from pdprof._run.survey import survey, without_unstructured
from pdprof._stats.arrays import Array
from pdprof._stats.friedman import mean_square, non_additive
from pdprof._stats.means import Means, Spread
from pdprof._stats.merging import Fieldwise
from pdprof._types import Columns, Data, EngineName, Output, PerRow, Scale

_MOST_LAZY_ROWS = 2_000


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
    options = Options(features, None, output, scale, sample, seed, engine, progress)
    return run_interactions(
        Setup.of(data, model, var, Roles.given(weights=weights, exposure=exposure), options), leaders
    )


def run_interactions(setup: Setup, leaders: int | None) -> xr.Dataset:
    setup = without_unstructured(in_memory(setup, _MOST_LAZY_ROWS)[0])
    rows, count = setup.table.rows.weighted(), len(setup.labels)
    if len(rows) < 2:
        raise ValueError("Interactions need at least two rows with weight.")
    singles = [_Points.of(rows, [label]) for label in setup.labels]
    sweeps = [one.sweep for one in singles]
    study = Study.of(setup, survey(setup, None), Size(count * count, "Name fewer variables."), sweeps)
    paired = count if leaders is None else min(count, leaders)
    pairs = math.comb(paired, 2)
    choosers = study.choosers(len(rows) * (sum(map(sweep_size, sweeps)) + pairs * len(rows)))
    engines = [chooser.engine(sweeps) for chooser in choosers]
    with progress_bar(setup.table.progress, "Interactions", steps=len(engines) * (count + pairs)) as advance:
        found = [_strengths(*pair, rows, singles, paired, advance) for pair in zip(choosers, engines, strict=True)]
    strengths = {name: np.array([getattr(one, name) for one in found]) for name in _Strengths._fields}
    is_finite = np.isfinite(strengths["h2_overall"]).all(axis=(0, 1))
    if not is_finite.all():
        warn_of_bad_predictions([label for label, finite in zip(setup.labels, is_finite, strict=True) if not finite])
    settings = study.settings(engines) | {"leaders": leaders, "rows": len(rows)}
    return interactions_dataset([str(label) for label in setup.labels], strengths, study_axes(study), settings)


class _Points(NamedTuple):
    """The distinct combinations of values that the rows have in some columns."""

    sweep: Sweep
    own: Array  # each row's position among them

    @classmethod
    def of(cls, rows: Rows, labels: list[Label]) -> "_Points":
        codes = [pd.factorize(hashable(column(rows.frame, label)))[0] for label in labels]
        _, first, own = np.unique(np.column_stack(codes), axis=0, return_index=True, return_inverse=True)
        check_grid_size(len(first), f"{listing(labels)}, which holds every sampled row's value (lower sample=),")
        return cls({label: column(rows.frame, label).iloc[first] for label in labels}, own.ravel())


class _Strengths(NamedTuple):
    """By (output, variable), and by (output, variable, other)."""

    h2_overall: Array
    h2_pairwise: Array
    h_pairwise: Array


def _strengths(
    chooser: EngineChooser, engine: Engine, rows: Rows, singles: list[_Points], paired: int, advance: Advance
) -> _Strengths:
    table, weights = Table(rows.frame, rows.roles), rows.weights
    predicting = OwnPredictions(engine)
    splitting = [_Split(engine, i, np.bincount(one.own, weights) / weights.sum()) for i, one in enumerate(singles)]
    found = run(table, [predicting, *splitting], advance=lambda share: advance(share * len(singles)))
    own = found[predicting]
    alone = [found[task].alone.mean[0][one.own] for task, one in zip(splitting, singles, strict=True)]
    without = [np.concatenate(found[task].without) for task in splitting]
    with np.errstate(invalid="ignore"):
        variance = mean_square(own, weights)
        splits = zip(alone, without, strict=True)
        overall = np.column_stack([non_additive(own, part, rest, weights, variance)[0] for part, rest in splits])
        share, size = np.full((2, *overall.shape, len(singles)), np.nan)
        for i, j in _leading_pairs(overall, paired):
            points = _Points.of(rows, [*singles[i].sweep, *singles[j].sweep])
            averaging = _MeanCurve(chooser.engine([points.sweep], means_only=True))
            joint = run(table, [averaging], advance=advance)[averaging].mean[0][points.own]
            strength = non_additive(joint, alone[i], alone[j], weights, variance)
            share[:, i, j], size[:, i, j] = share[:, j, i], size[:, j, i] = strength
    return _Strengths(overall, share, np.sqrt(size))


def _leading_pairs(overall: Array, count: int) -> Iterator[tuple[int, int]]:
    return itertools.combinations(np.sort(np.argsort(-overall.max(axis=0), kind="stable")[:count]), 2)


@dataclass(frozen=True)
class _Dependences(Fieldwise):
    alone: Means  # on the variable, at each of its values
    without: list[Array]  # on all the others, at each row


@dataclass(frozen=True, eq=False)
class _Split(Task[_Dependences, _Dependences]):
    """Two partial dependences, which are the means of one table of curves: down its rows, and along them."""

    engine: Engine
    sweep: int
    shares: Array  # of the weight, at each point

    @property
    def points_per_row(self) -> int:
        return len(self.shares)

    def summarise(self, chunk: Chunk) -> _Dependences:
        curves = chunk.batch.dense(self.sweep)
        alone = Means.of(curves, chunk.rows.weights[:, None], chunk.grouping)
        return _Dependences(alone, [np.einsum("nko,k->no", curves, self.shares)])


@dataclass(frozen=True, eq=False)
class _MeanCurve(Task[Means, Means]):
    engine: Engine

    @property
    def points_per_row(self) -> int:
        return sweep_size(self.engine.sweeps[0])

    def summarise(self, chunk: Chunk) -> Means:
        return SharedCurves(chunk.batch, 0).means(chunk.rows.weights, chunk.grouping, Spread.NONE)
