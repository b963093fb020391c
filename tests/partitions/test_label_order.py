"""The order of labels, in tables that are not pandas'."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import pdprof
from tests.plain import close


@pytest.mark.parametrize("offered", [[2, 0, 3, 1], [5, 2, 0, 4, 3, 1]], ids=["shuffled", "shuffled, with more"])
def test_a_counterpart_is_paired_by_label(offered):
    observed, guess = np.array([1.0, 2, 4, 8]), np.array([2.0, 1, 5, 7, 50, 90])
    got = xr.DataArray(observed, {"time": range(4)}).explain.r2(xr.DataArray(guess[offered], {"time": offered}))
    close(got, 1 - np.mean((observed - guess[:4]) ** 2) / observed.var())


def test_ordered_categories_stay_ordered_where_dask_does_not_know_them():
    grade = pd.Categorical.from_codes(np.arange(60) % 3, ["low", "mid", "high"], ordered=True)
    df = pd.DataFrame({"grade": grade, "z": np.tile([1.0, 9, 2], 20) + np.arange(60) % 4})  # low is most like high
    ddf = dd.from_pandas(df, npartitions=3)
    ddf = ddf.assign(grade=ddf.grade.cat.as_unknown())
    ds = pdprof.profile(ddf, lambda d: d.grade.cat.codes * d.z, "grade", "accumulated")
    assert ds.grid.values.tolist() == ["low", "mid", "high"]
    close(np.diff(ds.yhat), [df.z[df.grade != "high"].mean(), df.z[df.grade != "low"].mean()])
