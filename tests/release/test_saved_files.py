"""Every file that a release saved opens whole. What a file holds is read with netCDF4 and xarray alone."""

import hashlib
import pickle
from pathlib import Path

import netCDF4
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import pdprof
from tests.plain import close

HERE = Path(__file__).parent
CHECKSUMS = {name: checksum for checksum, name in map(str.split, (HERE / "SHA256SUMS").read_text().splitlines())}
JOINT, INTERACTIONS, CALIBRATION = "v0_1_0/joint.nc", "v0_1_0/interactions.nc", "v0_2_0/calibration.nc"
CONTRIBUTIONS, TRANSFORMED = "v0_3_0/contributions.nc", "v0_3_0/transformed.nc"
DATASETS = [name for name in CHECKSUMS if name.endswith(".nc")]
PROFILES = [name for name in DATASETS if name not in (JOINT, INTERACTIONS, CALIBRATION, CONTRIBUTIONS)]
#: What a tidy table leaves out: positions, types, the band's draws, and what only the methods need.
NOT_TIDIED = {"point", "grid_type", "row_label", "draw", "yhat_error", "band_check", "weight_overlap"}
NOT_TIDIED |= {"band_margin", "band_skew", "tested_points", "value_type", "baseline_check"}
#: What describes a curve before it is centred, and no longer holds after.
UNCENTRED = {"band_margin", "p_zero"}


def load(name):
    return xr.load_dataset(HERE / name, decode_timedelta=True)


def curves_in(ds):
    return ds["yhat"] if "yhat" in ds else ds["ice"]


def drawn_numbers(figure):
    """The places and colour values of all lines, points, bars and cells."""
    numbers = []
    for ax in figure.axes:
        numbers += [line.get_xydata() for line in ax.lines]
        numbers += [[bar.get_width()] for bars in ax.containers for bar in bars if hasattr(bar, "get_width")]
        for collection in ax.collections:
            numbers += [collection.get_offsets(), *(path.vertices for path in collection.get_paths())]
            if collection.get_array() is not None:
                numbers.append(collection.get_array())
    return np.concatenate([np.ma.compressed(values) for values in numbers])


def test_every_saved_file_is_listed_and_unchanged():
    assert {path.relative_to(HERE).as_posix() for path in HERE.glob("*/*.nc")} <= set(CHECKSUMS)
    assert {name: hashlib.sha256((HERE / name).read_bytes()).hexdigest() for name in CHECKSUMS} == CHECKSUMS


@pytest.mark.parametrize("name", DATASETS)
def test_joining_keeps_every_variable_coordinate_and_attribute(name):
    ds = load(name)
    with netCDF4.Dataset(HERE / name) as file:
        variables, attributes = set(file.variables), set(file.ncattrs()) - {"coordinates"}
    joined = pdprof.compare({"first": ds, "second": ds}, "run").sel(run="second", drop=True)
    assert variables <= set(joined.variables)
    if "draw" in ds.dims:  # results that are not paired each get draws of their own
        joined = joined.isel(draw=slice(-ds.sizes["draw"], None)).assign_coords(draw=ds["draw"])
    for variable in variables:
        xr.testing.assert_identical(joined[variable].variable.transpose(*ds[variable].dims), ds[variable].variable)
    assert {key: joined.attrs[key] for key in attributes} == ds.attrs


@pytest.mark.parametrize("name", DATASETS)
def test_the_tidy_table_holds_every_value_in_its_place(name):
    ds = load(name)
    tidy = ds.explain.to_frame()
    stored = ds.drop_dims("draw", errors="ignore").to_dataframe().reset_index()
    if "point" in ds.dims:
        stored = stored[stored["grid"].notna()]  # padding
    keys = ["grid" if dim == "point" else dim for dim in ds.dims if dim != "draw"]
    columns = [variable for variable in ds.variables if variable not in NOT_TIDIED]
    got, want = (table[columns].sort_values(keys, ignore_index=True) for table in (tidy, stored))
    pd.testing.assert_frame_equal(got, want, check_exact=True)


@pytest.mark.parametrize("name", [name for name in DATASETS if name != CONTRIBUTIONS])
def test_the_figure_shows_the_saved_values(name):
    ds = load(name)
    shown = {INTERACTIONS: ["h2_overall"], CALIBRATION: ["actual", "expected"]}.get(name)
    if shown is None:
        shown = [curves_in(ds).name, *(["lower", "upper"] if "ci" in ds.attrs else [])]
    drawn = drawn_numbers(ds.explain.plot())
    for variable in shown:
        values = ds[variable]
        if "kind" in values.dims:  # beside other kinds, an accumulated profile is drawn about the mean prediction
            values = values + ds["baseline"].where(ds["kind"] == "accumulated", 0)
        values = values.values[np.isfinite(values.values)]
        assert np.isclose(values[:, None], drawn, rtol=1e-12).any(axis=1).all(), variable
    xr.testing.assert_identical(ds, load(name))


@pytest.mark.parametrize("name", PROFILES)
def test_each_variable_comes_out_with_its_own_values(name):
    ds = load(name)
    for variable in ds["variable"].values:
        alone, stored = ds.explain[variable], ds.sel(variable=[variable])
        if "point" in ds.dims:
            stored = stored.isel(point=np.isfinite(stored["grid"].values[0]))
        assert alone.attrs == ds.attrs
        for field, values in stored.data_vars.items():
            if field == "row_value":  # it takes the variable's own type
                assert alone[field].shape == values.shape
            elif field in alone:
                np.testing.assert_array_equal(alone[field], values, field)
            else:  # it belongs to other variables, as a bandwidth does to numbers
                assert not values.fillna(0).any(), field


@pytest.mark.parametrize("name", [name for name in PROFILES if name != TRANSFORMED])
def test_centring_shifts_each_curve_to_a_mean_of_zero(name):
    ds = load(name)
    curves, along = curves_in(ds), "point" if "point" in ds.dims else "grid"
    mean = (curves * ds["weight"]).sum(along) / ds["weight"].sum(along)
    centred = ds.explain.center()
    close(curves_in(centred), (curves - mean).transpose(*curves.dims))
    assert set(ds.variables) - UNCENTRED <= set(centred.variables)
    assert ds.attrs.items() <= centred.attrs.items()


def test_importance_is_the_spread_of_a_curve_over_the_levels_rows():
    ds = load("v0_1_0/several.nc")
    town = ds.sel(variable="town")
    close(ds.explain.importance().sel(variable="town"), town["yhat"].weighted(town["weight"]).std("point"))


def test_dates_durations_and_booleans_come_back_in_their_types():
    ds = load("v0_1_0/awkward.nc")
    sold, wait, lift, grade = (ds.explain[name] for name in ("sold", "wait", "lift", "grade"))
    assert (sold["grid"].values[0], sold["timezone"].item()) == (np.datetime64("2020-01-14T23:00"), "Europe/Oslo")
    np.testing.assert_array_equal(wait["grid"], np.arange(3).astype("timedelta64[h]"))
    assert (lift["grid"].dtype, lift["grid"].values.tolist()) == (bool, [False, True])
    assert grade["grid"].values.tolist() == ["low", "mid", "high"]


def test_individual_curves_can_be_clustered():
    ds = load("v0_1_0/individual.nc")
    clusters = ds.explain.cluster(2, center=False)
    for cluster in clusters["cluster"].values:
        members = ds.isel(row=(clusters["row_cluster"] == cluster).values.ravel())
        close(clusters["yhat"].sel(cluster=cluster), members["ice"].weighted(members["row_weight"]).mean("row"))


def test_a_band_from_folds_is_computed_anew_from_its_draws():
    ds = load("v0_2_0/band.nc")
    from_first = ds["yhat_error"] - ds["yhat_error"].isel(grid=0)
    close(ds.explain.center("first")["se"], np.sqrt((from_first**2).sum("draw", skipna=False)))


def test_a_simultaneous_band_stays_one_when_it_is_centred():
    ds = load("v0_3_0/simultaneous.nc")
    pinned = ds.explain.center("first").isel(grid=slice(1, None))
    multiplier = (pinned["upper"] - pinned["yhat"]) / pinned["se"]
    assert ((multiplier > 1.96) & (multiplier < 2.5)).all()  # between one point's and Bonferroni's for four


def test_a_waterfall_runs_from_the_baseline_to_the_prediction():
    ds = load(CONTRIBUTIONS).isel(row=[0])
    (ax,) = ds.explain.plot().axes
    ends = np.concatenate([bar.get_xy()[:, 0] for bar in ax.patches])
    close([ends.min(), ends.max()], [ds["baseline"], ds["row_prediction"].item()])  # all three steps are up
    close(ds.explain.importance(), abs(ds["contribution"]))


def test_a_table_of_weak_spots_selects_its_rows_and_is_drawn():
    table = pd.read_csv(HERE / "v0_3_0" / "weak_spots.csv", index_col="spot")
    assert pd.DataFrame({"age": [46, 47, 66, 67]}).query(table["condition"].item()).age.tolist() == [47, 66]
    assert np.isclose(table["actual"].item(), drawn_numbers(table.explain.plot())).any()


def test_a_pickled_wrap_opens():
    """0.2.0 saved wrap(operator.itemgetter("x"), features=["x"], inverse=np.exp)."""
    model = pickle.loads((HERE / "v0_2_0" / "wrap.pickle").read_bytes())
    close(pd.DataFrame({"x": [0.0, 1.0]}).explain.predict(model), [1, np.e])
