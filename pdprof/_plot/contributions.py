"""Choose the figure for contributions."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from pdprof._plot.beeswarm import draw_beeswarms
from pdprof._plot.dependence import draw_dependence
from pdprof._plot.options import PlotOptions
from pdprof._plot.waterfall import draw_waterfalls
from pdprof._result.contributions_reading import open_contributions

_MOST_WATERFALLS = 4


def draw_contributions(ds: xr.Dataset, options: PlotOptions) -> Figure:
    ds = open_contributions(ds, "plot()")
    has_many_cases = ds.sizes["row"] > _MOST_WATERFALLS
    has_values = "row_value" in ds.coords and ds.sizes["variable"] == 1 and np.isfinite(ds["row_value"].values).any()
    if has_many_cases and has_values:
        return draw_dependence(ds, options)
    options.check_used_by("contributions", "col_wrap", "sharex", "height", "top", "order", "ylabel")
    return draw_beeswarms(ds, options) if has_many_cases else draw_waterfalls(ds, options)
