import numpy as np
import pytest
import xarray as xr

import pdprof
from tests.result.saving import through_netcdf, through_zarr


@pytest.fixture
def data():
    x = np.linspace(1, 2, 20)
    heat = ("time", 280 + x, {"long_name": "heat", "units": "K"})
    return xr.Dataset({"x": ("time", x), "z": ("time", x[::-1] ** 2 % 1), "y": heat})


def test_the_curves_say_what_they_are_after_each_step(data):
    ds = data.explain.profile(lambda d: 280 + d.x + d.z, "x", ["pd", "ice"], target="y", ci=0.9)
    assert ds.yhat.attrs == ds.ice.attrs == {"long_name": "predicted heat", "units": "K"}
    assert ds.explain.center().yhat.attrs == {"long_name": "centred predicted heat", "units": "K"}
    celsius = ds.explain.transform(lambda kelvins: kelvins - 273.15, "°C")
    assert {celsius[name].units for name in ("yhat", "se", "upper", "observed", "baseline")} == {"°C"}
    assert ds.explain.transform(np.log).yhat.attrs == {"long_name": "transformed predicted heat"}
    assert {ds[name].units for name in ("yhat", "se", "upper", "observed", "baseline")} == {"K"}


def test_a_margin_is_not_in_the_responses_units(data):
    model = pdprof.wrap(lambda d: np.log(280 + d.x), inverse=np.exp)
    ds = data.explain.profile(model, "x", target="y", scale="link")
    assert ds.yhat.attrs == {"long_name": "predicted heat (natural log)"}
    assert ds.observed.units == "K"


def names(ds, *fields):
    return [ds[field].long_name for field in fields]


def heat(d):
    return 280 + d.x + d.z


def test_the_band_and_the_baseline_name_the_response(data):
    ds = data.explain.profile(heat, "x", target="y", ci=0.9)
    assert names(ds, "lower", "se", "baseline") == [
        "predicted heat, lower end of the band",
        "standard error of predicted heat",
        "mean predicted heat",
    ]
    centred = ds.explain.center()
    assert names(centred, "upper", "baseline") == [
        "centred predicted heat, upper end of the band",
        "mean predicted heat",
    ]
    assert ds.explain.transform(np.log).baseline.attrs == {"long_name": "baseline of transformed predicted heat"}
    assert ds.explain.importance().units == "K"


def test_differences_effects_surfaces_and_regions_are_labelled(data):
    data = data.assign_attrs(target="y")
    gap = data.explain.profile(heat, "x", by=data.z > 0.5, versus="group", ci=0.9)
    assert gap.yhat.attrs == {"long_name": "difference in predicted heat", "units": "K"}
    assert gap.baseline.attrs == {"long_name": "mean difference in predicted heat", "units": "K"}
    effect = data.explain.profile(heat, "x", "ale")
    assert names(effect, "yhat", "baseline") == ["effect on predicted heat", "mean predicted heat"]
    for ds in (data.explain.joint_profile(heat, ["x", "z"]), data.explain.regions(heat, "x")):
        assert ds.yhat.attrs == {"long_name": "predicted heat", "units": "K"}
        assert ds.baseline.attrs == {"long_name": "mean predicted heat", "units": "K"}


@pytest.mark.parametrize(
    ("of_response", "of_exposure", "of_rate"),
    [("mm", "day", "mm/day"), ("kg m-2", "s", "(kg m-2)/s"), ("J", "m/s", "J/(m/s)"), ("mm", None, None)],
)
def test_a_rate_has_the_responses_units_over_the_exposures(data, of_response, of_exposure, of_rate):
    data = data.assign(span=("time", [1.0, 3.0] * 10, {"units": of_exposure} if of_exposure else {}))
    data = data.assign_attrs(target="y")
    data.y.attrs["units"] = of_response
    options = {"exposure": "span", "features": ["x", "z"]}
    for ds in (data.explain.profile(heat, "x", **options), data.explain.joint_profile(heat, ["x", "z"], **options)):
        assert ds.yhat.long_name == "predicted heat per unit of span"
        assert ds.yhat.attrs.get("units") == ds.baseline.attrs.get("units") == of_rate


@pytest.mark.parametrize(("kind", "field"), [("partial", "yhat"), ("individual", "ice")])
def test_joined_results_keep_only_what_they_share(data, kind, field):
    named = data.assign_attrs(target="y").explain.profile(heat, "x", kind)
    unnamed = data.drop_vars("y").explain.profile(heat, "x", kind)
    assert pdprof.compare({"a": named, "b": named})[field].attrs == {"long_name": "predicted heat", "units": "K"}
    mixed = pdprof.compare({"a": named, "b": unnamed})
    assert (mixed[field].attrs, mixed.baseline.attrs) == ({"long_name": "prediction"}, {"long_name": "mean prediction"})


@pytest.mark.parametrize("saved", [through_netcdf, through_zarr])
def test_xarray_labels_its_own_figure_of_a_saved_result(data, saved, tmp_path):
    data.y.attrs["long_name"] = "heat {at noon}"
    ds = saved(data.explain.profile(heat, "x", target="y"), tmp_path / "result")
    (line,) = ds.yhat.plot()
    assert " ".join(line.axes.get_ylabel().split()) == "predicted heat {at noon} [K]"
