"""How much each curve varies over the data."""

from __future__ import annotations

import numpy as np
import xarray as xr

from pdprof._errors import LeftOutWarning, listing, warn
from pdprof._result.contributions_reading import mean_size, open_contributions
from pdprof._result.curvewise import along_grid, for_curves
from pdprof._result.kinds import ResultKind, result_kind
from pdprof._result.reading import BY_VARIABLE, check_own_grid, open_profile
from pdprof._stats.placement import interpolated_sd


def importance(ds: xr.Dataset) -> xr.DataArray:
    """Measure how much each variable moves the predictions, from its curve or its contributions.

    Parameters
    ----------
    ds : xarray.Dataset
        A result of `profile`, `regions` or `contributions`.

    Returns
    -------
    xarray.DataArray
        Named ``importance``, by ``variable`` and any leading dimensions, in the units of the prediction. For a profile
        it is the standard deviation of ``yhat``, or of each individual curve in a result that has only those. For
        contributions it is their mean absolute value over the cases, by ``row_weight`` if there is one.

    See Also
    --------
    pdprof.permutation_importance : How much the fit to a target rests on a variable.
    pdprof.diagnose : Importance beside a verdict on each curve.

    Notes
    -----
    Greenwell et al. (2018) take the standard deviation of partial dependence over its grid. Here the curve is
    interpolated at the rows' own values, so a linear model gives abs(slope) × sd(x) on any grid that spans them. Rows
    where the variable is missing do not count.

    References
    ----------
    Greenwell, B. M., Boehmke, B. C. and McCarthy, A. J. (2018). A simple and effective model-based variable importance
    measure. arXiv:1805.04755.

    Examples
    --------
    >>> import pandas as pd
    >>> import pdprof
    >>> df = pd.DataFrame({"a": [-1, -1, 1, 1], "b": [-1, 1, -1, 1]})
    >>> df.explain.profile(lambda d: 3 * d.a - d.b).explain.importance().to_series().to_dict()
    {'a': 3.0, 'b': 1.0}
    """
    if result_kind(ds) is ResultKind.CONTRIBUTIONS:
        return mean_size(open_contributions(ds, "importance()"))
    ds = open_profile(ds, "importance()")
    check_own_grid(ds, "importance()")
    warn_of_mostly_missing(ds)
    curves = ds["yhat" if "yhat" in ds else "ice"]
    sums = (for_curves(curves, ds[name]) for name in ("weight", "weight_overlap"))
    spread = along_grid(interpolated_sd, ds, curves, *sums)
    spread = spread.drop_vars(BY_VARIABLE, errors="ignore")
    spread = spread.rename("importance").drop_attrs(deep=False)
    units = {"units": curves.attrs["units"]} if "units" in curves.attrs else {}
    return spread.assign_attrs(units, long_name="standard deviation of the curve")


def warn_of_mostly_missing(ds: xr.Dataset) -> None:
    """A curve's standard deviation is over the rows that have a value, which may be a handful."""
    if "n_missing" not in ds or "n" not in ds:
        return
    known, missing = (counts.sum(set(counts.dims) - {"variable"}) for counts in (ds["n"], ds["n_missing"]))
    if labels := np.ravel(ds["variable"])[np.ravel(missing > known)].tolist():
        warn(
            f"Most rows have no value of {listing(labels)}, and its importance is that among the others alone. Over "
            "all rows, see the response_importance that diagnose gives.",
            LeftOutWarning,
        )
