"""Choose the figure for a result."""

import xarray as xr
from matplotlib.figure import Figure

from pdprof._plot.canvas import Options
from pdprof._plot.profiles import draw_profiles
from pdprof._result.reading import open_profile


def draw_result(ds: xr.Dataset, options: Options) -> Figure:
    return draw_profiles(open_profile(ds, "plot()"), options)
