import numpy as np
import pytest
import xarray as xr

import pdprof
from tests.plain import INPUTS, additive, close, interacting
from tests.plot.looking import legend_of


@pytest.fixture
def ds(frame):
    return frame.explain.profile(interacting, INPUTS, ["all", "ice"], weights="w", by="g", ci=0.9)


def test_center_on_zero_prediction_and_first(frame, ds):
    one = ds.explain.center().explain["x"]
    for group, rows in frame.groupby("g"):
        for curve in (one.yhat.sel(group=group, kind="partial"), one.ice.sel(row=rows.index[0])):
            close(np.average(np.interp(rows.x, one.grid, curve[0]), weights=rows.w), 0)
    close(one.upper - one.yhat, (ds.upper - ds.yhat).sel(variable="x").dropna("point", how="all"))
    lifted = ds.explain.center("prediction")
    close(lifted.yhat - ds.baseline, ds.explain.center().yhat)
    with pytest.warns(pdprof.PdprofWarning, match="contrast"):
        first = ds.explain.center("first")
    close(first.ice, ds.ice - ds.ice.isel(point=0, drop=True))
    close(first.row_prediction, ds.row_prediction - ds.ice.isel(point=0))


def test_center_at_a_value(ds):
    with pytest.warns(pdprof.PdprofWarning, match="contrast"):
        pinned = ds.explain.center(at={"x": 0.1, "z": 0, "count": 2, "level": "b"})
    close(pinned.explain["x"].yhat.interp(grid=0.1), np.zeros((3, 2)))
    close(pinned.explain["level"].ice.sel(grid="b"), np.zeros(240))
    with pytest.raises(ValueError, match="outside the grid"):
        ds.explain["x"].explain.center(at=99)
    with pytest.raises(KeyError, match="not a level"):
        ds.explain["level"].explain.center(at="e")


def test_to_frame_is_tidy_and_unpadded(frame):
    ds = frame.explain.profile(additive, ["count", "level"], "all")
    table = ds.explain.to_frame()
    assert list(table)[:5] == ["kind", "variable", "grid", "label", "yhat"]
    assert len(table) == 3 * (5 + 4)
    close(table.query("kind == 'local' and variable == 'level'").yhat, additive(frame).groupby(frame.level).mean())
    assert ds.explain["level"].explain.to_frame().grid.tolist() == list("abcd") * 3


def test_importance_is_the_spread_at_the_rows_own_values(frame):
    linear = frame.explain.profile(lambda d: -3 * d.x + d["count"], ["x", "count"], ["pd", "al"]).explain.importance()
    close(linear, [[3 * frame.x.std(ddof=0), frame["count"].std(ddof=0)]] * 2)
    ds = frame.explain.profile(interacting, "z", "ld", weights="w")
    at_rows = np.interp(frame.z, ds.grid, ds.yhat[0])
    close(ds.explain.importance(), np.sqrt(np.cov(at_rows, aweights=frame.w, ddof=0)))


@pytest.mark.parametrize("var", ["x", INPUTS])
def test_compare_equals_a_dict_of_models(frame, var):
    models = {"old": additive, "new": interacting}
    joined = pdprof.compare({name: frame.explain.profile(model, var, "all") for name, model in models.items()})
    xr.testing.assert_equal(joined, frame.explain.profile(models, var, "all"))


@pytest.mark.parametrize("var", ["x", ["level", "x"]])
def test_compare_refuses_different_grids(frame, var):
    parts = {"a": frame[:120], "b": frame[120:]}
    with pytest.raises(ValueError, match=r"grid of 'x'.*grid="):
        pdprof.compare({name: rows.explain.profile(additive, var) for name, rows in parts.items()})
    shared = {name: rows.explain.profile(additive, var, grid={"x": [0, 1]}) for name, rows in parts.items()}
    joined = pdprof.compare(shared, dim="half")
    close(joined.n.sel(half="b"), shared["b"].n)
    assert joined.explain.plot().axes


def test_an_interpolated_result_has_no_weights_but_a_reversed_one_does(frame):
    ds = frame.explain.profile(lambda d: d.x, "x")
    finer = ds.interp(grid=np.linspace(-1, 1, 99))
    for method in (finer.explain.importance, finer.explain.center):
        with pytest.raises(ValueError, match="interpolated"):
            method()
    close(finer.explain.center("first").yhat, finer.grid + 1)
    assert not finer.explain.plot().axes[0].patches
    assert ds.explain.plot().axes[0].patches
    close(ds.isel(grid=slice(None, None, -1)).explain.importance(), frame.x.std(ddof=0))


def test_individual_curves_stay_with_their_own_group(frame):
    df = frame.assign(g=frame.g.where(frame.index < 200, "w"))
    ds = df.explain.profile(lambda d: 5.0 * (d.g == "u"), "count", ["pd", "ice"], by="g", rows=list(range(30)))
    table = ds.explain.to_frame()
    close(table.groupby("group").ice.mean(), [5, 0, np.nan])
    assert table.groupby("group").size().tolist() == [*(5 * df.g[:30].value_counts().sort_index()), 5]
    drawn = ds.sel(group="u").explain.plot().axes[0].collections[0].get_segments()
    close([line[:, 1] for line in drawn], np.full(((df.g[:30] == "u").sum(), 5), 5))
    assert not ds.sel(group="w").explain.plot().axes[0].collections


def test_compare_warns_of_unlike_results_and_names_unlike_kinds(frame):
    ds = frame.explain.profile(additive, "x")
    with pytest.warns(pdprof.PdprofWarning, match="scale='link'"):
        pdprof.compare({"a": ds, "b": ds.assign_attrs(scale="link")})
    with pytest.warns(pdprof.PdprofWarning, match="centered='first'"):
        pdprof.compare({"a": ds.explain.center(), "b": ds.explain.center("first")})
    figure = pdprof.compare({"a": ds, "b": frame.explain.profile(additive, "x", "al")}).explain.plot()
    assert legend_of(figure)[:2] == ["a: partial dependence", "b: accumulated local effect + mean prediction"]


def test_a_calibrations_table_has_no_padding(frame):
    table = frame.explain.calibration({"fine": "x", "coarse": frame.x > 0}, "z", bins=4).explain.to_frame()
    assert list(table)[:3] == ["model", "bin", "label"]
    assert table.groupby("model").size().to_dict() == {"coarse": 2, "fine": 4}
