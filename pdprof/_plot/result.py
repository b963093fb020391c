"""Choose the figure for a result."""

import xarray as xr
from matplotlib.figure import Figure

from pdprof._plot.canvas import Options
from pdprof._plot.joint import draw_joint
from pdprof._plot.matrices import draw_interactions
from pdprof._plot.profiles import draw_profiles
from pdprof._result.joint import joint_dims
from pdprof._result.reading import open_profile


def draw_result(ds: xr.Dataset, options: Options) -> Figure:
    if "h2_overall" in ds:
        return draw_interactions(ds, options)
    if joint_dims(ds) and "yhat" in ds:
        return draw_joint(ds, options)
    return draw_profiles(open_profile(ds, "plot()"), options)
