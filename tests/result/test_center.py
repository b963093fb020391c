import numpy as np
import pandas as pd
import pytest

from tests.plain import INPUTS, close, interacting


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
    first = ds.explain.center("first")
    close(first.ice, ds.ice - ds.ice.isel(point=0, drop=True))
    close(first.row_prediction, ds.row_prediction - ds.ice.isel(point=0))


def test_center_at_a_value(ds):
    pinned = ds.explain.center(at={"x": 0.1, "z": 0, "count": 2, "level": "b"})
    close(pinned.explain["x"].yhat.interp(grid=0.1), np.zeros((3, 2)))
    close(pinned.explain["level"].ice.sel(grid="b"), np.zeros(240))
    with pytest.raises(ValueError, match="outside the grid"):
        ds.explain["x"].explain.center(at=99)
    with pytest.raises(KeyError, match="not a level"):
        ds.explain["level"].explain.center(at="e")


@pytest.mark.parametrize("how", [{}, {"on": "first"}, {"on": "prediction"}, {"at": 2}])
def test_centring_keeps_the_value_at_missing_as_far_from_the_curve(frame, how):
    df = frame[["z"]].assign(count=frame["count"].mask(frame.index % 5 == 0))
    ds = df.explain.profile(lambda d: d["count"].fillna(10) + d.z, "count").explain.center(**how)
    close(ds.yhat_missing - ds.yhat, 10 - np.arange(5))


def test_a_pin_where_the_curve_bends_between_two_points_is_refused_and_the_remedy_is_exact():
    df = pd.DataFrame({"value": np.exp(np.random.default_rng(0).normal(9, 1, 2000))})
    ds = df.explain.profile(lambda d: np.log(d.value), "value")
    middle, tail = 8100.0, float(ds.grid[-2:].mean())
    assert abs(ds.explain.center(at=middle).yhat - np.log(ds.grid / middle)).max() < 1e-3
    with pytest.raises(ValueError, match=r"where the curve bends.*grid="):
        ds.explain.center(at=tail)
    again = df.explain.profile(lambda d: np.log(d.value), "value", grid=[*ds.grid.values, tail])
    close(again.explain.center(at=tail).yhat, np.log(again.grid / tail))


def test_a_pin_between_near_points_is_interpolated_even_across_a_step():
    ds = pd.DataFrame({"x": np.arange(8.0)}).explain.profile(lambda d: 1.0 * (d.x > 3.2), "x")
    close(ds.explain.center(at=3.5).yhat, (ds.grid > 3.2) - 0.5)
