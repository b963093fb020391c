"""Datasets whose variables and coordinates span different dimensions."""

import numpy as np
import pytest
import xarray as xr

import pdprof


@pytest.fixture
def ocean():
    rng = np.random.default_rng(0)
    sst = rng.normal(size=(10, 6))
    sst[:, :2] = np.nan
    return xr.Dataset({"sst": (("time", "site"), sst), "enso": ("time", rng.normal(size=10))})


def model(d):
    return d.enso * d.sst.fillna(0) ** 2


@pytest.mark.parametrize("lazy", [False, True])
def test_an_index_of_time_does_not_keep_the_land(ocean, lazy):
    ds = ocean.assign(y=2 * ocean.sst)
    with pytest.warns(pdprof.PdprofWarning, match="20 cells .* were left out"):
        found = (ds.chunk(time=5) if lazy else ds).explain.effects(model, "enso", (0, 1), features=["sst", "enso"])
    assert found.n.item() == 40
    assert found.estimate.item() == pytest.approx(np.nanmean(ocean.sst**2))


def test_the_gaps_of_a_lone_field_stay_with_a_warning(ocean):
    with pytest.warns(pdprof.PdprofWarning, match=r"20 cells lack 'sst'.*ds.where\(ds\['sst'\].notnull\(\)\)"):
        assert ocean.explain.effects(model, "enso", (0, 1)).n.item() == 60
    with pytest.warns(pdprof.PdprofWarning, match="were left out"):
        assert ocean.where(ocean["sst"].notnull()).explain.effects(model, "enso", (0, 1)).n.item() == 40


def test_an_effect_can_change_with_a_coordinate_that_a_function_reads():
    rng = np.random.default_rng(0)
    fields = {
        "a": (("time", "lat", "lon"), rng.normal(size=(24, 4, 6))),
        "height": (("lat", "lon"), rng.random((4, 6))),
    }
    ds = xr.Dataset(fields, {"lat": [60.0, 30, -10, -30]})

    def by_hemisphere(d):
        return d.a * np.sign(d.lat) + d.height

    assert ds.explain.diagnose(by_hemisphere).interacts_with["a"] == "lat"
    assert ds.explain.regions(by_hemisphere, "a").group.values.tolist() == ["lat ≤ 0", "lat > 0"]
