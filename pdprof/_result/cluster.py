"""Group individual curves by shape."""

from __future__ import annotations

from functools import partial

import numpy as np
import xarray as xr

from pdprof._errors import check_count
from pdprof._inputs.rows import sample_positions
from pdprof._result.band import MEANING
from pdprof._result.reading import grid_dim, in_order, open_profile
from pdprof._stats.arrays import Array, divide
from pdprof._stats.grouping import Grouping
from pdprof._stats.ward import MOST_LINKED_ROWS, ward_clusters


def cluster(ds: xr.Dataset, k: int, center: bool = True) -> xr.Dataset:
    """Group individual curves by their shape, and average each group.

    Parameters
    ----------
    ds : xarray.Dataset
        A result of `profile` with ``kind="individual"``.
    k : int
        The number of clusters.
    center : bool, default True
        Remove each curve's mean, for the distances only, so that shape counts and level does not.

    Returns
    -------
    xarray.Dataset
        A profile with the dimension ``cluster``, lowest mean first.

        - ``yhat``: each cluster's mean curve.
        - ``cluster_size``: the number of its curves.
        - ``row_cluster``: each row's cluster.

    See Also
    --------
    pdprof.regions : Sets of rows with like curves, each named by a rule.

    Notes
    -----
    Curves are linked by the method of Ward (1963). Each variable, model and output is clustered by itself. Past 4,000
    rows, a seeded sample is clustered and the other rows join the nearest cluster.

    References
    ----------
    Ward, J. H. (1963). Hierarchical grouping to optimize an objective function. *Journal of the American Statistical
    Association* 58(301), 236-244.

    Examples
    --------
    >>> import pandas as pd
    >>> import pdprof
    >>> df = pd.DataFrame({"x": [1, 2, 3, 2], "sign": [1, -1, 1, -1]})
    >>> curves = df.explain.profile(lambda d: d.x * d.sign, "x", kind="individual")
    >>> ds = curves.explain.cluster(2).sel(variable="x")
    >>> ds.yhat.values
    array([[-1., -2., -3.],
           [ 1.,  2.,  3.]])
    >>> ds.row_cluster.values.tolist()
    [1, 0, 1, 0]
    """
    check_count("k", k)
    ds = open_profile(ds, "cluster()")
    if "ice" not in ds or "row" not in ds.dims:
        raise ValueError('cluster() needs the individual curves of several rows. Profile with kind="individual".')
    if k > ds.sizes["row"]:
        raise ValueError(f"k={k} is more than the {ds.sizes['row']} individual curves. Ask for fewer clusters.")
    dim = grid_dim(ds)
    weights = ds["row_weight"].values if "row_weight" in ds.coords else np.ones(ds.sizes["row"])
    real = ds["grid"].notnull().variable if dim == "point" else xr.Variable(dim, np.ones(ds.sizes[dim], bool))
    means, sizes, members = xr.apply_ufunc(
        partial(_cluster, count=k, center=center, weights=weights),
        ds["ice"].variable,
        real,
        input_core_dims=[["row", dim], [dim]],
        output_core_dims=[["cluster", dim], ["cluster"], ["row"]],
        vectorize=True,
        keep_attrs=False,
    )
    kept = ds[[name for name in ("n", "weight", "weight_overlap") if name in ds]]
    kept = kept.sum("group", keep_attrs=True) if "group" in kept.dims else kept
    if "baseline" in ds:
        level = ds["baseline"]
        if "group" in ds.dims:
            level = level.weighted(ds["weight"].sum(["variable", dim])).mean("group")
        kept = kept.assign(baseline=level.variable)
    of_averages = {"kind", "group", "draw", "by", "pairing", *MEANING}
    coords = {name: coord.variable for name, coord in ds.coords.items() if not of_averages & {name, *coord.dims}}
    result = xr.Dataset(
        {
            "yhat": (means.dims, means.values, ds["ice"].attrs),
            "cluster_size": sizes,
            "row_cluster": members,
            **{name: values.variable for name, values in kept.items()},
        },
        {**coords, "cluster": np.arange(k)},
        {name: value for name, value in ds.attrs.items() if name not in of_averages},
    )
    return in_order(result.drop_vars("row_label", errors="ignore"))


def _cluster(curves: Array, real: Array, count: int, center: bool, weights: Array) -> tuple[Array, Array, Array]:
    values = curves[:, real]
    if not np.isfinite(values).all():
        raise ValueError("Some individual curves hold NaN or infinite values. Drop those rows before clustering.")
    shapes = values - values.mean(axis=1, keepdims=True) if center else values
    members = ward_clusters(shapes, count, sample_positions(len(values), max(MOST_LINKED_ROWS, count), seed=0))
    clusters = Grouping(members, count)
    means = divide(clusters.sum(curves * weights[:, None]), clusters.sum(weights)[:, None])
    order = np.argsort(means[:, real].mean(axis=1), kind="stable")
    return means[order], np.bincount(members, minlength=count)[order], np.argsort(order)[members]
