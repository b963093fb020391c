import numpy as np
import pandas as pd
import pytest
import xarray as xr
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.linear_model import LogisticRegression, PoissonRegressor

import pdprof
from tests.plain import INPUTS, additive, close, interacting, one_hot


def dependence(df, names, w):
    """On `names`, at each row's own values, centred."""
    at_rows = [np.average(interacting(df.assign(**row)), weights=w) for row in df[names].to_dict("records")]
    return at_rows - np.average(at_rows, weights=w)


def test_weighted_statistics_against_a_loop(frame):
    df, w = frame[INPUTS][:30], frame.w[:30]
    ds = df.explain.interactions(interacting, weights=w)
    whole, joint = dependence(df, INPUTS, w), dependence(df, ["z", "level"], w)
    rest = whole - dependence(df, ["z"], w) - dependence(df, ["x", "count", "level"], w)
    close(ds.h2_overall.sel(variable="z"), np.average(rest**2, weights=w) / np.average(whole**2, weights=w))
    excess = np.average((joint - dependence(df, ["z"], w) - dependence(df, ["level"], w)) ** 2, weights=w)
    pair = ds.sel(variable="level", other="z")
    close([pair.h2_pairwise, pair.h_pairwise], [excess / np.average(joint**2, weights=w), np.sqrt(excess)])
    left = whole - sum(dependence(df, [name], w) for name in INPUTS)
    close(ds.h2_total, np.average(left**2, weights=w) / np.average(whole**2, weights=w))
    left = whole - sum(dependence(df, names, w) for names in (["z"], ["level"], ["x", "count"]))
    some = df.explain.interactions(interacting, ["z", "level"], weights=w)
    close(some.h2_total, np.average(left**2, weights=w) / np.average(whole**2, weights=w))
    close(ds.h2_pairwise, ds.h2_pairwise.values.T)
    assert ds.h2_pairwise.sel(variable="count", other="level") == 0


def test_additive_models_score_zero_on_their_own_scale(frame):
    X = frame[["x", "z"]]
    logistic = LogisticRegression().fit(X, X.x + X.z > 1)
    assert not frame[INPUTS].explain.interactions(additive).h2_overall.any()
    assert frame[INPUTS][:30].explain.interactions(additive, "z").h2_total == 0
    on_link = X.explain.interactions(logistic)
    assert on_link.attrs["scale"] == "link"
    assert not on_link.h2_overall.any()
    assert (X.explain.interactions(logistic, scale="response").h2_overall > 0.01).all()


def test_pairs_are_computed_for_the_leaders_on_a_seeded_sample():
    df = pd.DataFrame(np.random.default_rng(0).normal(size=(2000, 12)))

    def run(seed):
        return df.explain.interactions(lambda d: d.sum(axis=1) + d[3] * d[9], leaders=2, sample=60, seed=seed)

    ds = run(0)
    assert np.argwhere(ds.h2_pairwise.notnull().values).tolist() == [[3, 9], [9, 3]]
    xr.testing.assert_identical(ds, run(0))
    assert not ds.equals(run(1))


def test_trees_equal_plain_prediction_and_the_result_is_saved(frame, tmp_path):
    X = frame[INPUTS].assign(z=frame.z.mask(frame.index % 9 == 0))
    model = one_hot(X, GradientBoostingClassifier(n_estimators=5)).fit(X, pd.qcut(interacting(frame), 3, list("pqr")))
    fast, plain = (X.explain.interactions({"m": model}, sample=70, engine=e) for e in ("trees", "predict"))
    assert fast.h2_pairwise.dims == ("model", "output", "variable", "other")
    xr.testing.assert_allclose(fast, plain, atol=1e-9)
    fast.to_netcdf(tmp_path / "h.nc")
    xr.testing.assert_equal(xr.load_dataset(tmp_path / "h.nc"), fast)


def test_a_nan_prediction_is_not_skipped(frame):
    with pytest.warns(pdprof.PdprofWarning, match="NaN"):
        ds = frame[INPUTS].explain.interactions(lambda d: d.x.where(d.z < 2))
    assert ds.h2_overall.isnull().all()


@pytest.mark.parametrize("engine", ["auto", "predict"])
def test_an_exposure_is_no_interaction_on_the_link_scale(frame, engine):
    inner = PoissonRegressor().fit(frame[["x", "z"]], frame.w)
    found = frame.explain.interactions(pdprof.wrap(inner, exposure="w"), engine=engine)
    assert found.h2_total.item() == pytest.approx(0, abs=1e-12)
