"""Centred curves of probabilities and rates, whose errors shrink with their values."""

import numpy as np
import pandas as pd
import pytest
import scipy
import statsmodels.api as sm
import statsmodels.formula.api as smf
from sklearn.linear_model import LinearRegression, LogisticRegression

import pdprof
from tests.plain import close
from tests.result.saving import through_netcdf

GRID = np.linspace(-1.5, 1.5, 7)
Z = scipy.stats.norm.ppf(0.975)


def rare_events(seed):
    rng = np.random.default_rng(seed)
    df = pd.DataFrame({"x": rng.normal(size=300), "noise": rng.normal(size=300)})
    return df.assign(event=(rng.random(300) < scipy.special.expit(0.6 * df.x - 3.2)).astype(int))


@pytest.fixture(scope="module")
def df():
    return rare_events(0)


@pytest.fixture(scope="module")
def fits(df):
    return df.explain.refit(LogisticRegression().fit(df[["x", "noise"]], df.event), "event", n=20)


def margins(ds):
    return np.array([ds.yhat - ds.lower, ds.upper - ds.yhat]).squeeze()


@pytest.mark.parametrize("family", [sm.families.Binomial, sm.families.Poisson])
def test_a_centred_band_is_widened_by_the_bend_of_its_link(df, family):
    fit = smf.glm("event ~ x", df, family=family()).fit()
    ds = df.explain.profile(fit, "x", ["partial", "accumulated"], grid=GRID, ci=0.95)
    share = ds.weight.values.ravel() / ds.weight.values.sum()

    def with_gradient(x):
        mean = fit.predict(pd.DataFrame({"x": x})).to_numpy()
        return np.column_stack([mean, np.vander(x, 2, increasing=True) * fit.family.variance(mean)[:, None]])

    def se(curve):
        return np.sqrt(np.diag(curve[:, 1:] @ fit.cov_params().to_numpy() @ curve[:, 1:].T))

    partial = with_gradient(GRID)
    centred = partial - share @ partial
    for kind in ("partial", "accumulated"):  # with one input, the nearby rows' mean is partial dependence too
        curve, p = partial, partial[:, 0]
        curvature = 1 / p if family is sm.families.Poisson else (1 - 2 * p) / (p * (1 - p))
        beyond_three_errors = (np.exp(3 * se(curve) * curvature) - 1) / curvature - 3 * se(curve)
        skew = np.minimum(beyond_three_errors, 4.5 * se(curve) + 4 * abs(p - fit.predict().mean())) / 9
        skew -= share @ skew
        expected = Z * se(centred) + Z**2 * np.maximum([-skew, skew], 0)
        results = [ds.explain.center(), ds.explain.center("prediction"), ds.explain.center(at=1).explain.center()]
        for result in results + [ds] * (kind == "accumulated"):
            np.testing.assert_allclose(margins(result.sel(kind=kind)), expected, rtol=1e-5)


@pytest.mark.parametrize("variable", ["x", "noise"])
def test_the_skewed_band_touches_zero_at_the_level_of_p_flat(df, fits, variable):
    for model in (fits, smf.logit("event ~ x + noise", df).fit(disp=0)):
        p = df.explain.profile(model, variable, uncertainty="model").p_flat.item()
        ds = df.explain.profile(model, variable, ci=1 - p, band="simultaneous").explain.center()
        close(np.maximum(ds.lower, -ds.upper).max(), 0, 1e-8)


def test_the_skew_survives_saving_joining_and_a_falling_line(df, fits, tmp_path):
    ds = df.explain.profile(fits, "x", grid=GRID, ci=0.95)
    below, above = margins(ds.explain.center())
    assert above[-1] > 1.1 * below[-1]
    straight = df.explain.refit(LinearRegression().fit(df[["x", "noise"]], df.event), "event", n=20)
    symmetric = df.explain.profile(straight, "x", grid=GRID, ci=0.95)
    joined = through_netcdf(pdprof.compare({"logit": ds, "line": symmetric}), tmp_path / "result").explain.center()
    close(margins(joined.sel(model="logit")), [below, above])
    close(margins(joined.sel(model="line")), [margins(symmetric.explain.center())[0]] * 2)
    close(margins(ds.explain.transform(lambda p: 100 - 100 * p).explain.center()), [100 * above, 100 * below])
    close(margins(ds.explain.center().drop_vars("freedom").explain.center()), [below, above])
    assert "band_skew" not in {*ds.explain.to_frame(), *ds.explain.transform(np.sqrt)}


def test_the_link_scale_has_no_skew(df, fits):
    below, above = margins(df.explain.profile(fits, "x", "accumulated", ci=0.95, scale="link"))
    close(below, above)


def wild_spline(seed):
    """Noise with a long tail, in which the spline's last coefficient rests on a row or two."""
    rng = np.random.default_rng(seed)
    df = pd.DataFrame({"z": rng.lognormal(size=600), "g": rng.choice(["a", "b"], 600)})
    df["event"] = (rng.random(600) < 0.12).astype(int)
    return df, smf.logit("event ~ bs(z, 4) * g", df).fit(disp=0, maxiter=200)


@pytest.mark.parametrize("seed", [2, 3, 4])
def test_a_probability_that_vanishes_with_its_error_is_no_evidence(seed):
    df, fit = wild_spline(seed)
    assert fit.llr_pvalue > 0.1
    options = {"by": "g", "grid": 10, "ci": 0.95, "band": "simultaneous"}
    ds = df.explain.profile(fit, "z", ["partial", "accumulated"], **options)
    assert ds.yhat.sel(kind="partial").min() < 1e-6
    gap = df.explain.profile(fit, "z", versus="group", **options)
    assert min(ds.p_flat.min(), gap.p_flat.min(), gap.p_zero.min()) > 0.05
    for contrast in (ds.explain.center(), ds.explain.center("first"), gap):
        assert ((contrast.lower <= 0) & (contrast.upper >= 0)).all()


@pytest.mark.slow
def test_with_few_events_whole_curves_cover_and_noise_is_flat():
    """With symmetric bands, 85% of these curves are covered, and noise is significant in 14% of the runs."""
    rows, covered, p_flat = rare_events(0)[:60], [], []
    options = {"grid": GRID, "ci": 0.95, "band": "simultaneous", "progress": False}
    for seed in range(1, 151):
        fit = smf.logit("event ~ x + noise", rare_events(seed)).fit(disp=0)
        ds = rows.explain.profile(fit, ["x", "noise"], **options)
        curve = ds.explain["x"].explain.center()
        truth = scipy.special.expit(0.6 * GRID - 3.2)
        truth -= np.average(truth, weights=curve.weight.values.ravel())
        covered.append(((curve.lower <= truth) & (truth <= curve.upper)).all())
        p_flat.append(ds.p_flat.sel(variable="noise"))
    assert np.mean(covered) >= 0.9
    assert np.mean(np.less(p_flat, 0.05)) <= 0.08
