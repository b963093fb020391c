"""Run a profile in three passes: find the grids, count the rows on them, then call the model."""

from dataclasses import dataclass, replace

import xarray as xr

from pdprof._explain.linked import TakeLinkSample, warn_of_links
from pdprof._explain.profile.cases import Cases
from pdprof._explain.profile.labelling import to_dataset
from pdprof._explain.profile.neighbours import Neighbours
from pdprof._explain.profile.plan import Plan, make_plan
from pdprof._explain.profile.request import Request
from pdprof._explain.profile.tracing import Traced, trace
from pdprof._explain.profile.walk import Walks
from pdprof._inputs.grid import Grid
from pdprof._inputs.variable import GridRule
from pdprof._limits import MOST_COVARIANCE_VALUES
from pdprof._run.drawing import TakeDistinct
from pdprof._run.ensemble import check_size, ensembles
from pdprof._run.setup import Setup
from pdprof._run.study import Size, Study
from pdprof._run.survey import Survey, survey

_COUNTS = 3  # n, weight and weight_overlap


@dataclass(frozen=True)
class Profiles:
    """The result, and what a diagnosis needs beyond it."""

    dataset: xr.Dataset
    grids: list[Grid]
    neighbours: Neighbours | None
    study: Study
    plan: Plan
    traced: Traced  # of the first model


def run_profile(setup: Setup, request: Request) -> Profiles:
    request = request.for_models(setup.models)
    cases = Cases(setup, request.rows) if request.individual else None
    walks = Walks(setup, is_wanted="accumulated" in request.kinds)
    distinct = TakeDistinct(setup.inputs, with_groups=True) if request.support else None
    linking = TakeLinkSample(setup.table.lazy) if request.warns_of_links else None
    found = survey(setup, GridRule(request.grid, request.spacing), [*walks.tasks, distinct, linking])
    study = Study.of(setup, found, _size(found, request, cases))
    _check_covariance_size(study, request)
    fits = ensembles(study, with_errors=request.uncertainty == "model")
    check_size(fits, study, _size(found, replace(request, ci=None), None))
    if linking:
        warn_of_links(study, found.results[linking].frame)

    orders = walks.orders(found)
    plan = make_plan(study, request, cases)
    estimators = [
        [variable.estimators(request, walk) for variable, walk in zip(plan.variables, order, strict=True)]
        for order in orders
    ]
    traced = trace(study, request, plan, fits, estimators)

    neighbours = Neighbours(found.results[distinct], found.groups, setup) if distinct else None
    dataset = to_dataset(study, request, plan, traced, orders, neighbours, fits)
    return Profiles(dataset, found.grids, neighbours, study, plan, traced[0])


def _size(found: Survey, request: Request, cases: Cases | None) -> Size:
    curves = found.groups.count * (len(request.kinds) * (5 if request.ci else 1) + _COUNTS)
    if cases:
        curves += cases.count(found.length)
    values = curves * len(found.grids) * max(map(len, found.grids))
    return Size(values, "Ask for fewer rows (rows=), grid points (grid=), variables or groups.")


def _check_covariance_size(study: Study, request: Request) -> None:
    curves = study.survey.groups.count * len(study.models) * study.models[0].width
    values = curves * sum((3 * len(grid)) ** 2 for grid in study.survey.grids)
    if request.has_row_errors and "accumulated" in request.kinds and values > MOST_COVARIANCE_VALUES:
        raise ValueError(
            f"Bands for accumulated profiles would need {values:,} covariances, and the limit is "
            f"{MOST_COVARIANCE_VALUES:,}. Ask for fewer grid points, groups or variables, or leave out ci."
        )
