"""Run the analyses that a report shows."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

import pandas as pd
import xarray as xr

from pdprof._engines.predict import predict_rows
from pdprof._engines.probe import probe_model, probe_positions
from pdprof._errors import PdprofWarning
from pdprof._explain.diagnose import EVIDENCE, MOST_LAZY_ROWS, diagnose_profiles
from pdprof._explain.interactions import run_interactions
from pdprof._explain.profile.run import Profiles, run_profile
from pdprof._inputs.dtypes import is_numeric
from pdprof._inputs.frame import Label, column
from pdprof._inputs.roles import Roles
from pdprof._inputs.rows import Rows
from pdprof._models.adapter import NoProbabilitiesError
from pdprof._models.model import Predictor
from pdprof._models.observed import observed_values
from pdprof._progress import progress_bar
from pdprof._run.drawing import in_memory
from pdprof._run.setup import Options, Setup
from pdprof._run.target import with_known_target
from pdprof._scores.correlation import corr_r
from pdprof._scores.fit import Paired, pair_up, score

_MOST_CORRELATED = 14
_MOST_SCREENED = 12
_PAIRED = 5
_INTERACTION_ROWS = 300


@dataclass(frozen=True)
class Findings:
    model_name: str
    rows: int
    sampled_rows: int
    is_all_sampled: bool  # as for a Dask frame
    diagnosis: pd.DataFrame
    profiles: xr.Dataset
    strengths: xr.Dataset
    correlations: pd.DataFrame | None
    scores: pd.DataFrame | None
    paired: Paired | None
    cautions: list[str]


def gather(data: object, model: object, roles: Roles[object], options: Options, top: int) -> Findings:
    setup = Setup.of(data, model, None, roles, options)
    setup = replace(setup, table=with_known_target(setup.table, setup.models))
    is_lazy, total = setup.table.lazy, len(setup.table.schema)
    if is_lazy:
        setup, total = in_memory(setup, MOST_LAZY_ROWS)
    bound, rows, weights = setup.models[0], setup.table.rows, setup.table.roles.weights
    probe = rows.frame.iloc[probe_positions(len(rows))]
    quiet = replace(setup, table=replace(setup.table, roles=replace(rows.roles, target=None), progress=False))
    with _recording() as cautions, progress_bar(options.progress, "Report") as advance:
        evidence = run_profile(quiet, EVIDENCE)
        diagnosis = diagnose_profiles(evidence)
        advance(0.4)
        profiles = _shown(quiet, evidence, list(diagnosis.index[:top]), options.scale or "response")
        advance(0.2)
        screened = list(diagnosis.sort_values("heterogeneity", ascending=False, kind="stable").index[:_MOST_SCREENED])
        few = min(_INTERACTION_ROWS, setup.options.sample or _INTERACTION_ROWS)
        strengths = run_interactions(
            replace(quiet, labels=screened, options=replace(setup.options, sample=few)), _PAIRED
        )
        advance(0.3)
        columns = {label: column(rows.frame, label) for label in diagnosis.index}
        varying = [label for label, values in columns.items() if is_numeric(values) and values.nunique() > 1]
        correlations = corr_r(rows.frame, varying[:_MOST_CORRELATED], weights=weights) if len(varying) > 1 else None
        scores, paired = (
            (None, None) if rows.roles.target is None else _fit(probe_model(bound, probe, []), rows, cautions)
        )
        advance(0.1)
    estimator = getattr(bound.adapter, "final", bound.adapter).model
    if rows.roles.target is None:
        cautions.append("No column of observed values was named with target=, so the model's fit is not shown.")
    name = getattr(estimator, "__name__", type(estimator).__name__).strip("<>")
    used = min(len(rows), setup.options.sample or total)
    return Findings(name, total, used, is_lazy, diagnosis, profiles, strengths, correlations, scores, paired, cautions)


def _shown(setup: Setup, evidence: Profiles, labels: list[Label], scale: str) -> xr.Dataset:
    """The diagnosis already has these profiles, unless it was made on another scale."""
    bound = setup.models[0]
    if bound.scale == scale:
        known = [grid.label for grid in evidence.grids]
        return evidence.dataset.isel(variable=[known.index(label) for label in labels])
    rescaled = replace(setup, labels=labels, models=[bound.on_scale(scale)])
    return run_profile(rescaled, replace(EVIDENCE, heterogeneity=False)).dataset


def _fit(bound: Predictor, rows: Rows, cautions: list[str]) -> tuple[pd.DataFrame | None, Paired | None]:
    """Each output that has an observed counterpart is scored by itself."""
    if bound.classes is None and bound.width > 1:
        cautions.append("The model has several outputs and one target, so its fit is not shown.")
        return None, None
    try:
        predicted = predict_rows(bound.on_scale("response"), rows.frame).T
    except NoProbabilitiesError:
        cautions.append("The model gives no probabilities, so its fit is not shown.")
        return None, None
    target, weights, labels = rows.target, rows.weights, bound.outputs.labels or []
    observed = [pd.Series(one.value, name=target.name) for one in observed_values(target, bound.classes, labels)]
    frame = pd.DataFrame({"row": range(len(rows))})
    scores = pd.concat([score(frame, p, y, weights=weights) for p, y in zip(predicted, observed, strict=True)])
    if bound.classes is not None:
        return scores.set_axis([f"probability of {label}" for label in labels]), None
    return scores, pair_up(frame, predicted[0], observed[0], weights=weights) if scores["r2"].notna().all() else None


@contextmanager
def _recording() -> Iterator[list[str]]:
    """The page's reader needs the warnings as much as its author does. Each is also issued, once."""
    cautions: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", PdprofWarning)
        yield cautions
    for one in {str(one.message): one for one in caught}.values():
        if one.category is PdprofWarning:
            cautions.append(str(one.message))
        warnings.warn_explicit(one.message, one.category, one.filename, one.lineno)
