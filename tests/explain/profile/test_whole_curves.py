import numpy as np
import pandas as pd
import pytest
import scipy
import statsmodels.api as sm
import statsmodels.formula.api as smf
import xarray as xr
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.tree import DecisionTreeRegressor

import pdprof
from tests.plain import close
from tests.result.saving import through_netcdf

MODEL = {"ci": 0.95, "uncertainty": "model"}


@pytest.fixture(scope="module")
def df():
    rng = np.random.default_rng(3)
    df = pd.DataFrame({"x": rng.normal(size=120), "z": rng.normal(size=120), "male": rng.integers(2, size=120)})
    df["y"] = 0.3 * df.x + 0.3 * df.x * df.male + df.male + rng.normal(size=120)
    df["event"] = (rng.random(120) < scipy.special.expit(2 * df.x - 2)).astype(int)
    df["count"] = rng.poisson(np.exp(df.x - 2))
    return df


@pytest.fixture(scope="module")
def tree(df):
    return df.explain.refit(DecisionTreeRegressor(max_depth=4, random_state=0).fit(df[["x", "z"]], df.y), "y", n=20)


@pytest.mark.parametrize(("target", "family"), [("event", sm.families.Binomial), ("count", sm.families.Poisson)])
def test_a_glms_band_is_that_of_its_own_predictions(df, target, family):
    fit = smf.glm(f"{target} ~ x", df, family=family()).fit()
    ds = df.explain.profile(fit, "x", "all", **MODEL).sel(variable="x")
    expected = fit.get_prediction(pd.DataFrame({"x": ds.grid.values})).conf_int()
    partial = ds.sel(kind="partial")
    np.testing.assert_allclose(np.column_stack([partial.lower, partial.upper]), expected, rtol=1e-4)
    for pinned in (ds.explain.center("first"), ds.explain.center().explain.center("prediction", at=0)):
        margin = scipy.stats.norm.ppf(0.975) * pinned.se
        above, below = pinned.upper - pinned.yhat, pinned.yhat - pinned.lower
        close(np.minimum(above, below), margin)
        # A skew moves one end, and only where it would double the reach of three errors.
        moved = abs(above - below)
        assert ((moved < 1e-10) | (moved > 1.95**2 / 3 * pinned.se)).all()
        assert (moved < 1e-10).mean() > 0.5


def test_a_band_from_rows_stays_a_probability_until_it_is_centred(df):
    model, few = LogisticRegression().fit(df[["x", "z"]], df.event), df.head(4)
    ds = few.explain.profile(model, "z", ci=0.99, uncertainty="rows")
    margin = scipy.stats.t.ppf(0.995, 3) * ds.se
    assert (ds.yhat - margin).min() < 0
    close(scipy.special.logit(ds.lower), scipy.special.logit(ds.yhat) - margin / (ds.yhat * (1 - ds.yhat)))
    centred = ds.explain.center()
    close([centred.upper - centred.yhat, centred.yhat - centred.lower], [margin, margin])


def test_a_straight_line_is_tested_as_its_slope(df):
    fit = smf.ols("y ~ x + z", df).fit()
    with pytest.warns(pdprof.PdprofWarning, match="does not take 'male'"):
        ds = df.explain.profile(fit, ["x", "z", "male"], band="simultaneous", **MODEL)
    np.testing.assert_allclose(ds.p_flat.sel(variable=["x", "z"]), fit.pvalues[["x", "z"]], rtol=1e-5)
    assert ds.p_flat.sel(variable="male") == 1
    pinned = ds.explain["x"].explain.center(at=0)
    np.testing.assert_allclose((pinned.upper - pinned.yhat) / pinned.se, scipy.stats.t.ppf(0.975, 117), rtol=1e-5)


def test_the_band_of_a_long_line_is_that_of_working_and_hotelling(df):
    grid = np.tan(np.linspace(-1.55, 1.55, 60))
    ds = df.explain.profile(smf.ols("y ~ x", df).fit(), "x", grid=grid, band="simultaneous", ci=0.95)
    np.testing.assert_allclose((ds.upper - ds.yhat) / ds.se, np.sqrt(2 * scipy.stats.f.ppf(0.95, 2, 118)), rtol=1e-3)


def test_the_centred_band_touches_zero_at_the_level_of_p_flat(df, tree):
    p = df.explain.profile(tree, "z", uncertainty="model").p_flat.item()
    ds = df.explain.profile(tree, "z", ci=1 - p, band="simultaneous").explain.center()
    np.testing.assert_allclose((abs(ds.yhat) / (ds.upper - ds.yhat)).max(), 1, rtol=1e-6)


def test_each_band_keeps_its_kind_when_joined_saved_and_centred(df, tree, tmp_path):
    parts = {band: df.explain.profile(tree, ["x", "z"], ci=0.9, band=band) for band in ("pointwise", "simultaneous")}
    joined = through_netcdf(pdprof.compare(parts), tmp_path / "result").explain.center()
    for band, part in parts.items():
        close(joined.upper.sel(model=band), part.explain.center().upper)
        close(joined.p_flat.sel(model=band), part.p_flat)
    assert (joined.upper.diff("model") > 0).all()
    xr.testing.assert_allclose(part.explain["z"], df.explain.profile(tree, "z", ci=0.9, band="simultaneous"))
    assert part.explain.to_frame().groupby("variable").p_flat.first().tolist() == part.p_flat.values.tolist()


def test_a_difference_of_groups_is_statsmodels_contrast(df):
    fit = smf.ols("y ~ x * male", df).fit()
    ds = df.explain.profile(fit, "x", by="male", versus="group", ci=0.95)
    assert fit.params.index.tolist() == ["Intercept", "x", "male", "x:male"]
    test = fit.t_test([[0, 0, 1, x] for x in ds.grid.values])
    for name, expected in zip(
        ("yhat", "se", "lower", "upper"), (test.effect, test.sd, *test.conf_int().T), strict=True
    ):
        np.testing.assert_allclose(ds[name].squeeze(), expected, rtol=1e-6)
    np.testing.assert_allclose(ds.p_flat, fit.pvalues["x:male"], rtol=1e-5)
    assert (ds.group.values.tolist(), ds.attrs["versus_label"], ds.n.sum()) == ([1], "0", df.male.sum())


def test_a_constant_gap_is_flat_and_not_zero(df):
    fit = smf.ols("y ~ x + male", df).fit()
    ds = df.explain.profile(fit, "x", ["partial", "accumulated"], by="male", versus="group", ci=0.95)
    assert ds.p_flat.sel(kind="partial") == 1
    np.testing.assert_allclose(ds.p_zero.sel(kind="partial"), fit.pvalues["male"], rtol=1e-4)
    close(ds.p_zero.sel(kind="accumulated"), ds.p_flat.sel(kind="accumulated"))


def test_a_difference_of_groups_from_rows_adds_their_variances(df):
    ds = df.explain.profile(lambda d: d.x + d.z, "x", by="male", versus="group", ci=0.9, uncertainty="rows")
    se = np.hypot(*df.groupby("male").z.sem())
    np.testing.assert_allclose(ds.upper - ds.yhat, se * scipy.stats.t.ppf(0.95, df.male.value_counts().min() - 1))


def test_a_local_difference_is_centred_where_both_groups_have_rows(df):
    apart = df[(df.male == 1) | (df.x < 0.5)]
    fit = smf.ols("y ~ x * male", apart).fit()
    ds = apart.explain.profile(fit, "x", "local", bandwidth=0, grid=8, by="male", versus="group", ci=0.95)
    assert ds.yhat.isnull().any()
    np.testing.assert_array_equal(ds.explain.center().upper.isnull(), ds.yhat.isnull())
    assert 0 < ds.p_flat < 1


def test_a_difference_of_models_is_paired_as_in_effects(df):
    learners = {"plain": LinearRegression(), "ridge": Ridge(30)}
    fits = {name: df.explain.refit(model.fit(df[["x", "z"]], df.y), "y", n=20) for name, model in learners.items()}
    ds = df.explain.profile(fits, "x", grid=[0, 1], versus="model", ci=0.95).explain.center("first").sel(grid=1)
    effect = df.explain.effects(fits, "x", change=(0, 1), versus="model", ci=0.95)
    close(np.ravel([ds.yhat, ds.lower, ds.p_flat.values.reshape(1, 1)]), effect[["estimate", "lower", "p"]].iloc[0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"band": "simultaneous"}, "Add ci"),
        ({"band": "whole", "ci": 0.9}, "band"),
        ({"band": "simultaneous", "ci": 0.9, "uncertainty": "rows"}, "leave out band"),
        ({"versus": "group"}, "by="),
        ({"versus": "model"}, "dict of at least two"),
        ({"versus": "group", "by": "male", "kind": "ice"}, "individual"),
        ({"versus": "group", "by": "male", "target": "y"}, "Leave out target"),
        ({"versus": "model", "ci": 0.9, "uncertainty": "rows"}, "cannot pair"),
    ],
)
def test_refusals(df, tree, options, message):
    with pytest.raises(ValueError, match=message):
        df.explain.profile(tree, "x", **options)


def test_unpaired_models_are_refused(df, tree):
    with pytest.raises(ValueError, match="cannot be paired"):
        df.explain.profile({"tree": tree, "line": smf.ols("y ~ x", df).fit()}, "x", versus="model", ci=0.9)


@pytest.fixture(scope="module")
def rare(df):
    table = df.assign(
        town=np.repeat(["a", "b", "c", "d"], [2, 7, 51, 60]),
        flag=np.arange(120) % 40 == 5,
        few=np.arange(120) % 15 == 1,
    ).astype({"flag": int, "few": int})
    return table, table.explain.refit(smf.ols("y ~ x + town + flag + few", table).fit(), n=20)


def test_a_rare_level_has_fewer_degrees_of_freedom_or_no_band(rare):
    table, fits = rare
    with pytest.warns(pdprof.PdprofWarning, match="'town'.*'flag'.*fewer than 5"):
        ds = table.explain.profile(fits, ["x", "town", "flag", "few"], ci=0.95)
    town = ds.explain["town"]
    for shown in (town, town.explain.center(), town.explain.center(at="b").explain.center()):
        close((shown.upper - shown.yhat) / shown.se, scipy.stats.t.ppf(0.975, [np.nan, 6, 19, 19]))
        assert shown.se.isnull().values.tolist() == [[True, False, False, False]]
    pinned = town.explain.center(at="b").sel(grid="d")
    close((pinned.upper - pinned.yhat) / pinned.se, scipy.stats.t.ppf(0.975, 6))
    with pytest.warns(pdprof.PdprofWarning, match="'town' is NaN"):
        assert town.explain.center(at="a").upper.isnull().all()
    assert ds.p_flat.isnull().values.tolist() == [False, False, True, False]
    close(ds.p_flat.sel(variable="few"), table.explain.effects(fits, "few", ci=0.95).p)
    assert "level_freedom" not in ds.explain["x"]


def test_a_rare_level_does_not_spoil_a_simultaneous_band(rare):
    table, fits = rare
    with pytest.warns(pdprof.PdprofWarning, match="fewer than 5"):
        ds = table.explain.profile(fits, "town", ci=0.95, band="simultaneous")
    levels = 2 * scipy.stats.t.sf(((ds.upper - ds.yhat) / ds.se).values[0, 1:], [6, 19, 19])
    close(levels, np.full(3, levels[0]))
    assert 0.05 / 3 <= levels[0] < 0.05
