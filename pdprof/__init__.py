"""How well a model fits a DataFrame, and what each variable does to its predictions.

Importing pdprof adds ``.explain`` to pandas' DataFrame and Series, and to xarray's Dataset and DataArray.
``df.explain`` on its own lists the calls by question, and ``help(df.explain.profile)`` describes one.

Each method of a frame or a result is also a function that takes it first, such as ``pdprof.profile(df, model)``. Use
the functions for type checking, and for polars and Dask frames, Arrow tables and NumPy arrays.

Your data and your model are never changed, and the same call gives the same result. Bad input raises ValueError,
KeyError or TypeError. A result that needs care comes with a `PdprofWarning`.

Examples
--------
>>> import pandas as pd
>>> import pdprof
>>> df = pd.DataFrame({"area": [30, 50, 70, 90], "rent": [350, 450, 750, 850]})
>>> def model(d):
...     return 10 * d.area
>>> round(df.explain.corr_r("area", "rent"), 2)
0.98
>>> round(df.explain.r2(model, "rent"), 2)
0.94
>>> df.explain.profile(model, "area").yhat.values
array([[300., 500., 700., 900.]])
"""

from pdprof import _accessors  # noqa: F401
from pdprof._errors import ExtrapolationWarning, LeftOutWarning, LinkedInputsWarning, PdprofWarning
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
from pdprof._models.wrap import Wrapped, wrap
from pdprof._plot import plot, plot_corr, plot_effects, plot_fit
from pdprof._report import Report, report
from pdprof._result.center import center
from pdprof._result.cluster import cluster
from pdprof._result.compare import compare
from pdprof._result.importance import importance
from pdprof._result.tidy import to_frame
from pdprof._result.transform import transform
from pdprof._scores.calibration import calibration
from pdprof._scores.correlation import corr_r, corr_test
from pdprof._scores.fit import r2, score
from pdprof._scores.validate import validate
from pdprof._uncertainty.folds import Folds, folds
from pdprof._uncertainty.refits import Refits

__version__ = "0.3.0"
__all__ = [
    "ExtrapolationWarning",
    "Folds",
    "LeftOutWarning",
    "LinkedInputsWarning",
    "PdprofWarning",
    "Refits",
    "Report",
    "Wrapped",
    "calibration",
    "center",
    "cluster",
    "compare",
    "contributions",
    "corr_r",
    "corr_test",
    "diagnose",
    "effects",
    "folds",
    "importance",
    "interactions",
    "joint_profile",
    "permutation_importance",
    "plot",
    "plot_corr",
    "plot_effects",
    "plot_fit",
    "predict",
    "profile",
    "r2",
    "refit",
    "regions",
    "report",
    "score",
    "to_frame",
    "transform",
    "validate",
    "weak_spots",
    "wrap",
]
