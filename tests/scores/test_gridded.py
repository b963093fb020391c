import dask
import numpy as np
import pytest
import xarray as xr

import pdprof
from tests.plain import close


@pytest.fixture
def maps():
    rng = np.random.default_rng(0)
    coords = {"time": np.arange(30), "lat": [-60.0, 0, 30, 45], "lon": [10, 20, 30]}
    observed = xr.DataArray(rng.normal(size=(30, 4, 3)), coords)
    predicted = observed + rng.normal(size=observed.shape)
    return observed.where(rng.random(observed.shape) > 0.1), predicted, np.cos(np.radians(observed.lat))


def never(*args, **kwargs):
    raise AssertionError("computed too early")


@pytest.mark.parametrize("dim", ["time", ["lat", "lon"], ["time", "lat"], None])
@pytest.mark.parametrize("chunks", [None, {"time": 7, "lat": 3}])
def test_skill_over_named_dimensions(maps, dim, chunks):
    y, predicted, weights = maps
    weighted_errors, deviations = (y - predicted) ** 2, (y - y.weighted(weights).mean(dim)) ** 2
    want = 1 - weighted_errors.weighted(weights).sum(dim) / deviations.weighted(weights).sum(dim)
    with dask.config.set(scheduler=never):
        given = y.chunk(chunks) if chunks else y
        r2 = given.explain.r2(predicted.transpose(), dim, weights)
        r = given.explain.corr_r(predicted, dim, weights)
    assert (r2.chunks is None) == (r.chunks is None) == (chunks is None)
    xr.testing.assert_allclose(r2, want)
    xr.testing.assert_allclose(r, xr.corr(y, predicted, dim, weights))


def test_a_chunked_array_without_weights_against_one_number(maps):
    y = maps[0]
    close(y.chunk(time=7).explain.r2(y.mean()), 0)


def test_labels_are_aligned_and_never_dropped(maps):
    y, predicted, _ = maps
    close(y.explain.r2(predicted.sortby("lat", ascending=False), "time"), y.explain.r2(predicted.values, "time"))
    with pytest.raises(ValueError, match="index"):
        y.explain.r2(predicted[1:], "time")
    with pytest.raises(KeyError, match="Did you mean 'time'"):
        y.explain.r2(predicted, "tme")


def test_members_of_an_ensemble_are_scored_apart(maps):
    y, predicted, _ = maps
    close(y.explain.r2(xr.concat([y, predicted], "member")).values[0], 1)


def test_constant_cells_warn_and_masked_cells_do_not(maps):
    y, predicted, _ = maps
    assert y.where(y.lon > 10).explain.r2(predicted, "time").isnull().sum() == 4
    with pytest.warns(pdprof.PdprofWarning, match="constant in 4 cells"):
        assert y.where(y.lon > 10, 0.1).explain.r2(predicted, "time").isnull().sum() == 4
    with pytest.raises(ValueError, match="constant"):
        xr.full_like(y, 0.1).explain.corr_r(predicted)


@pytest.mark.parametrize("chunks", [None, {"time": 7}])
def test_each_cell_of_a_dataset_is_a_row(maps, chunks):
    _, heat, weights = maps
    data = xr.Dataset({"heat": heat, "height": ("lon", [1.0, 2.0, 6.0])})
    ds = pdprof.profile(data.chunk(chunks) if chunks else data, lambda d: d.heat * d.height, weights=weights)
    assert ds["variable"].values.tolist() == ["heat", "height"]
    height = ds.explain["height"]
    close(height.yhat, [(heat * value).weighted(weights).mean() for value in (1, 2, 6)])
    close(height.n, [120] * 3)


@pytest.mark.parametrize("chunks", [None, {"time": 7}])
def test_unused_dimensions_do_not_repeat_the_rows(maps, chunks):
    heat = maps[1]
    data = xr.Dataset({"a": heat[:, 0, 0].drop_vars(["lat", "lon"]), "b": heat.mean(["lat", "lon"]), "map": heat})
    data["time_bnds"] = (("time", "ends"), np.zeros((30, 2)))
    assert pdprof.corr_test(data, "a", "b")["n"] == 30
    data = data.chunk(chunks) if chunks else data
    assert pdprof.score(data, "a", "b").n.item() == 30
    ds = pdprof.profile(data, lambda d: d.a + d.b, "a", features=["a", "b"], ci=0.9)
    close(ds.se[0, 0], data.b.std(ddof=1) / np.sqrt(30))
    assert pdprof.profile(data, lambda d: d.a, "a").n.sum() == heat.size
