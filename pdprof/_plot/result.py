"""Choose the figure for a result."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from pdprof._plot.calibration import draw_calibration
from pdprof._plot.contributions import draw_contributions
from pdprof._plot.effects import draw_effects
from pdprof._plot.importance import draw_importance
from pdprof._plot.joint import draw_joint
from pdprof._plot.matrices import draw_interactions
from pdprof._plot.options import PlotOptions
from pdprof._plot.ordering import ordered
from pdprof._plot.page import print_style
from pdprof._plot.profiles import draw_profiles
from pdprof._plot.scores import SCORES, draw_scores
from pdprof._plot.sharing import growing_limits
from pdprof._plot.spots import draw_spots
from pdprof._result.kinds import ResultKind, is_result, result_kind
from pdprof._result.older import with_by_columns_marked
from pdprof._result.reading import opened

_FIGURES: dict[ResultKind, Callable[[xr.Dataset, PlotOptions], Figure]] = {
    ResultKind.PROFILE: draw_profiles,
    ResultKind.REGIONS: draw_profiles,
    ResultKind.JOINT_PROFILE: draw_joint,
    ResultKind.INTERACTIONS: draw_interactions,
    ResultKind.CALIBRATION: draw_calibration,
    ResultKind.CONTRIBUTIONS: draw_contributions,
}
_DRAWABLE = (
    "plot() draws the Datasets of profile, joint_profile, regions, interactions, calibration and contributions, and "
    "the tables of effects, validate, score, permutation_importance, importance, diagnose and weak_spots. To draw the "
    "data, use plot_fit() or plot_corr()."
)


@contextmanager
def drawing(options: PlotOptions) -> Iterator[None]:
    with print_style(options.width), growing_limits(options.axes):
        yield


def draw_result(ds: xr.Dataset, options: PlotOptions) -> Figure:
    ds, options = ordered(with_by_columns_marked(ds), options)
    with drawing(options):
        return _FIGURES[result_kind(ds)](ds, options)


def draw_any(result: object, options: PlotOptions) -> Figure:
    if isinstance(result, xr.Dataset):
        if not is_result(result) and result_kind(result) is ResultKind.PROFILE:
            raise ValueError(f"This Dataset is no result of pdprof, or has lost its values. {_DRAWABLE}")
        return draw_result(opened(result), options)
    table = _as_table(result)
    draw = _figure_of(table)
    with drawing(options):
        return draw(table, options)


def _as_table(result: object) -> pd.DataFrame:
    if isinstance(result, pd.DataFrame):
        return result
    if isinstance(result, pd.Series):
        column = result
    elif isinstance(result, xr.DataArray) and result.name == "importance" and result.ndim:
        if "variable" in result.dims:
            result = result.sortby(-result.fillna(0).max([dim for dim in result.dims if dim != "variable"]))
        column = result.to_series()
    else:
        raise TypeError(f"This {type(result).__name__} cannot be drawn. {_DRAWABLE}")
    table = column.to_frame()
    table.attrs = dict(result.attrs)
    return table


def _figure_of(table: pd.DataFrame) -> Callable[[pd.DataFrame, PlotOptions], Figure]:
    """Told by the table's labels first, since saving it as text, and some of pandas' methods, drop its attrs."""
    columns = set(table.columns)
    names = columns | set(table.index.names)
    if "spot" in names and columns & {"actual", "expected", "share"}:
        return draw_spots
    if "estimate" in columns:
        if "contrast" in names or {"before", "after"} <= columns or "compare" in table.attrs:
            return draw_effects
        if "metric" in names or "loss" in table.attrs:
            return draw_scores
    if columns & {"importance", "verdict"} and ("variable" in names or "repeats" in table.attrs):
        return draw_importance
    if "r2" in columns or (columns & set(SCORES) and "target" in table.attrs):
        return draw_scores
    raise ValueError(f"This table is no result of pdprof, or has lost the column of its estimates. {_DRAWABLE}")
