"""`.explain` on pandas and xarray objects. Each method only passes its object to a function."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import wraps
from typing import Any

import pandas as pd
import xarray as xr

from pdprof._docstrings import method_docstring
from pdprof._explain.contributions import contributions
from pdprof._explain.diagnose import diagnose
from pdprof._explain.effects import effects
from pdprof._explain.interactions import interactions
from pdprof._explain.joint import joint_profile
from pdprof._explain.permutation import permutation_importance
from pdprof._explain.predict import predict
from pdprof._explain.profile import profile
from pdprof._explain.refit import refit
from pdprof._explain.regions import regions
from pdprof._explain.weak_spots import weak_spots
from pdprof._overview import Overview, array_overview, dataset_overview, frame_overview, series_overview
from pdprof._plot import plot, plot_corr, plot_effects, plot_fit
from pdprof._report import report
from pdprof._result.center import center
from pdprof._result.cluster import cluster
from pdprof._result.importance import importance
from pdprof._result.selecting import select_variable
from pdprof._result.tidy import to_frame
from pdprof._result.transform import transform
from pdprof._scores import correlation, fit, gridded, series
from pdprof._scores.calibration import calibration
from pdprof._scores.validate import validate


class _Accessor(ABC):
    def __init__(self, data: Any) -> None:
        self._data = data

    @abstractmethod
    def _overview(self) -> Overview:
        """The calls that suit this object."""

    def __repr__(self) -> str:
        return self._overview().as_text()

    def _repr_html_(self) -> str:
        return self._overview().as_html()


def _method(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function as a method, with its signature and help. Type checkers see no accessor, and so need no types."""

    @wraps(function)
    def method(self: _Accessor, /, *args: Any, **kwargs: Any) -> Any:
        return function(self._data, *args, **kwargs)

    method.__doc__ = method_docstring(function)
    return method


class _TableAccessor(_Accessor):
    """The calls that take the data, which a frame and a Dataset share."""

    corr_r = _method(correlation.corr_r)
    corr_test = _method(correlation.corr_test)
    r2 = _method(fit.r2)
    score = _method(fit.score)
    validate = _method(validate)
    calibration = _method(calibration)
    weak_spots = _method(weak_spots)
    permutation_importance = _method(permutation_importance)
    predict = _method(predict)
    refit = _method(refit)
    effects = _method(effects)
    profile = _method(profile)
    contributions = _method(contributions)
    joint_profile = _method(joint_profile)
    interactions = _method(interactions)
    diagnose = _method(diagnose)
    regions = _method(regions)
    plot_corr = _method(plot_corr)
    plot_fit = _method(plot_fit)
    report = _method(report)


@pd.api.extensions.register_dataframe_accessor("explain")
class FrameAccessor(_TableAccessor):
    """How well a model fits this frame, and what each variable does to its predictions. Draws a table of results."""

    plot = _method(plot)
    plot_effects = _method(plot_effects)

    def _overview(self) -> Overview:
        return frame_overview(self._data)


@pd.api.extensions.register_series_accessor("explain")
class SeriesAccessor(_Accessor):
    """Correlation and fit, with this Series as the observed values."""

    corr_r = _method(series.corr_r)
    corr_test = _method(series.corr_test)
    r2 = _method(series.r2)
    score = _method(series.score)
    plot = _method(plot)

    def _overview(self) -> Overview:
        return series_overview(self._data)


@xr.register_dataset_accessor("explain")
class DatasetAccessor(_TableAccessor):
    """For a Dataset of inputs, all that a frame has. For a result of pdprof: select from, reshape and draw it."""

    plot = _method(plot)
    importance = _method(importance)
    center = _method(center)
    transform = _method(transform)
    cluster = _method(cluster)
    to_frame = _method(to_frame)

    def _overview(self) -> Overview:
        return dataset_overview(self._data)

    def __getitem__(self, name: Any) -> xr.Dataset:
        """Take one variable out of the profiles or contributions of several.

        Parameters
        ----------
        name : column label
            One of the result's variables.

        Returns
        -------
        xarray.Dataset
            Its contributions; or its profile along ``grid``, equal to asking for that variable alone.

        Examples
        --------
        >>> import pandas as pd
        >>> import pdprof
        >>> df = pd.DataFrame({"area": [30, 50], "town": ["Lund", "Oslo"]})
        >>> df.explain.profile(lambda d: 10 * d.area).explain["town"].grid.values.tolist()
        ['Lund', 'Oslo']
        """
        return select_variable(self._data, name)


@xr.register_dataarray_accessor("explain")
class ArrayAccessor(_Accessor):
    """Correlation and fit over named dimensions, with this array as the observed values."""

    r2 = _method(gridded.r2)
    corr_r = _method(gridded.corr_r)
    plot = _method(plot)

    def _overview(self) -> Overview:
        return array_overview(self._data)
