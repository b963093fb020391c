import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.stats
import statsmodels.api as sm
import statsmodels.formula.api as smf
import xarray as xr
from catboost import CatBoostRegressor
from lightgbm import LGBMRegressor
from sklearn.base import clone
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, PoissonRegressor, Ridge, RidgeCV
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from statsmodels.miscmodels.ordinal_model import OrderedModel
from xgboost import XGBRegressor

import pdprof
from pdprof import PdprofWarning
from tests.plain import close, curves, halves_errors

XZ = ["x", "z"]


@pytest.fixture
def data(frame):
    rng = np.random.default_rng(1)
    return frame.assign(
        y=frame.x + rng.normal(size=240), site=np.arange(240) // 20, claims=rng.poisson(frame.w * np.exp(frame.x / 2))
    )


def line(data, **options):
    return LinearRegression().fit(data[XZ], data.y, **options)


@pytest.mark.parametrize(("cluster", "freedom"), [(None, 19), ("site", 11)])
def test_the_variance_follows_the_formula_for_halves(data, cluster, freedom):
    model = line(data)
    fits = data.explain.refit(model, "y", 20, cluster=cluster)
    se = np.linalg.norm(halves_errors(model.coef_[0], [draw.coef_[0] for draw in fits.draws]))
    row = data.explain.effects(fits, "x", (0, 1), ci=0.95).iloc[0]
    t = scipy.stats.t(freedom)
    close(row[["estimate", "se", "upper"]], [model.coef_[0], se, model.coef_[0] + t.ppf(0.975) * se])
    assert row.p == pytest.approx(2 * t.sf(model.coef_[0] / se))
    assert fits.model is model


@pytest.mark.parametrize("cluster", [None, "site"])
def test_a_sample_is_half_of_the_rows_or_clusters_in_their_order(data, cluster):
    data, seen = data.assign(row=data.index), []
    data.explain.refit(line(data), n=5, cluster=cluster, fit=lambda d: seen.append(d) or line(d))
    for sample in seen[-5:]:
        assert len(sample) == 120
        assert (sample.row.diff().dropna() > 0).all()
        assert (sample.site.value_counts() == 20).all() == (cluster is not None)
    assert len({tuple(sample.row) for sample in seen[-5:]}) == 5


def test_a_smaller_share_than_half_is_allowed_for(data):
    data = data[:140]  # seven clusters, of which three are drawn
    model = line(data)
    fits = data.explain.refit(model, "y", 20, cluster="site")
    errors = halves_errors(model.coef_[0], [draw.coef_[0] for draw in fits.draws], share=3 / 7)
    close(data.explain.effects(fits, "x", (0, 1), ci=0.95).se, np.linalg.norm(errors))


def test_a_heavy_penalty_neither_widens_nor_narrows_the_interval(data):
    """On half of the rows it halves the slope, and the slope's scatter too."""
    model = Ridge(1e5).fit(data[XZ], data.y)
    fits = data.explain.refit(model, "y", 20)
    slopes = [draw.coef_[0] for draw in fits.draws]
    shrinkage = np.mean([draw.predict(data[XZ]).std() for draw in fits.draws]) / model.predict(data[XZ]).std()
    assert shrinkage == pytest.approx(0.5, abs=0.03)
    se = np.linalg.norm(halves_errors(model.coef_[0], slopes, stretch=min(0.9 / shrinkage, 1.8)))
    close(data.explain.effects(fits, "x", (0, 1), ci=0.95).se / se, 1)
    centred = data.explain.profile(fits, "x", grid=[0, 1], ci=0.95).explain.center(at=0)
    close(centred.se.values[0, 1] / se, 1)


def test_an_effect_that_no_half_can_learn_is_not_significant(data):
    """A leaf needs 20 rows, which the flag has in all of the rows and in no half."""
    data = data.assign(flag=data.index % 11 == 0, y=data.y + 1.5 * (data.index % 11 == 0))
    model = LGBMRegressor(n_estimators=30, verbose=-1).fit(data[["x", "flag"]], data.y)
    row = data.explain.effects(data.explain.refit(model, "y", 10), "flag", ci=0.95).iloc[0]
    assert abs(row.estimate) > 0.3
    close(row.se, abs(row.estimate))


def test_a_learner_that_learns_nothing_from_half_is_refused(data):
    data = data[:60]
    with pytest.raises(ValueError, match="one value for all"):
        data.explain.refit(LGBMRegressor(n_estimators=5, verbose=-1).fit(data[XZ], data.y), "y", 3)


def test_a_band_saves_centres_and_plots(data, tmp_path):
    fits = data.explain.refit(line(data), "y", 8)
    ds = data.explain.profile(fits, "x", "all", grid=[-1, 0, 2], ci=0.9, by="g", target="y")
    rows = data.loc[data.g == "u", XZ]
    values = np.array([curves(one.predict, rows, "x", [-1, 0, 2]).mean(axis=0) for one in [fits.model, *fits.draws]])
    errors = ds.yhat_error.sel(kind="partial", group="u", variable="x").transpose("draw", "grid")
    close(errors.T, [halves_errors(point[0], point[1:]) for point in values.T])
    ds.to_netcdf(tmp_path / "band.nc")
    centred = xr.load_dataset(tmp_path / "band.nc").explain.center(at=0).sel(kind="partial", group="u")
    slope = halves_errors(fits.model.coef_[0], [draw.coef_[0] for draw in fits.draws])
    close(centred.se, np.linalg.norm(slope) * np.array([1, 0, 2]))
    assert "90% pointwise, 8 refits" in ds.explain.plot().get_supxlabel().replace("\n", " ")


def test_without_a_band_refits_are_their_model(data):
    fits = data.explain.refit(line(data), "y", 3)
    xr.testing.assert_equal(data.explain.profile(fits, "x"), data.explain.profile(fits.model, "x"))
    assert data.explain.profile(fits, "x").attrs["response"] == "y"
    assert data.explain.r2(fits, "y") == pytest.approx(fits.model.score(data[XZ], data.y))
    assert "yhat_error" not in data.explain.profile(fits, "x", ci=0.9, uncertainty="rows")


def test_the_same_seed_pairs_two_models(data):
    first = data.explain.refit(line(data), "y", 10)
    ridge = Ridge(20).fit(data[XZ], data.y)
    second = data.explain.refit(ridge, "y", 10)
    a, b = (halves_errors(fits.model.coef_[0], [d.coef_[0] for d in fits.draws]) for fits in (first, second))
    options = {"var": "x", "change": (0, 1), "versus": "model", "ci": 0.95}
    table = data.explain.effects({"a": first, "b": second}, **options)
    close(table[["estimate", "se"]], [ridge.coef_[0] - first.model.coef_[0], np.linalg.norm(b - a)])
    with pytest.raises(ValueError, match="cannot be paired"):
        data.explain.effects({"a": first, "b": data.explain.refit(ridge, "y", 10, seed=1)}, **options)


@pytest.mark.slow
def test_any_n_jobs_gives_the_same_and_the_model_stays(data):
    forest = RandomForestRegressor(5).fit(data[XZ], data.y)
    before = pickle.dumps(forest)
    one, two = (data.explain.refit(forest, "y", 3, n_jobs=jobs).draws for jobs in (None, 2))
    close([draw.predict(data[XZ]) for draw in one], [draw.predict(data[XZ]) for draw in two])
    assert pickle.dumps(forest) == before


@pytest.mark.parametrize(
    "fitted",
    [lambda d: line(d.assign(y=np.log(d.y + 9))), lambda d: line(d[:200]), lambda d: line(d, sample_weight=d.w)],
)
def test_another_fit_than_the_given_one_is_refused(data, fitted):
    with pytest.raises(ValueError, match="fit="):
        data.explain.refit(fitted(data), "y", 3)


def test_weights_exposure_and_offsets_follow_the_rows(data):
    rate = make_pipeline(StandardScaler(), PoissonRegressor(alpha=0, tol=1e-9))
    rate.fit(data[["x"]], data.claims / data.w, poissonregressor__sample_weight=data.w)
    glm = smf.glm("claims ~ x", data, family=sm.families.Poisson(), exposure=data.w).fit()
    fits = {name: data.explain.refit(model, "claims", 6, exposure="w") for name, model in (("a", rate), ("b", glm))}
    table = data.explain.effects(fits, "x", exposure="w", ci=0.95)
    close(table.iloc[0], table.iloc[1], 1e-7)
    boosted = LGBMRegressor(objective="poisson", n_estimators=5, verbose=-1).fit(
        data[XZ], data.claims, init_score=np.log(data.w)
    )
    assert len(data.explain.refit(pdprof.wrap(boosted, exposure="w"), "claims", 2).draws) == 2


def test_a_wrapped_model_is_refitted_on_its_own_scale(data):
    def prepare(d):
        return pd.get_dummies(d[["x", "g"]], drop_first=True).assign(x2=d.x**2)

    data = data.assign(price=np.exp(3 * data.y))
    model = pdprof.wrap(LinearRegression().fit(prepare(data), 3 * data.y), prepare=prepare, inverse=np.exp)
    want = data.explain.refit(model, n=4, fit=lambda d: LinearRegression().fit(prepare(d), 3 * d.y))
    for target in ("price", 3 * data.y):
        got = data.explain.refit(model, target, 4)
        close([draw.model.coef_ for draw in got.draws], [draw.model.coef_ for draw in want.draws], 1e-7)


def test_a_spline_keeps_its_knots(data):
    data.loc[3, "z"] = np.nan
    model = smf.ols("y ~ bs(x, 5) + z", data).fit()
    seen = []
    with pytest.raises(ValueError, match="refits all predict the same"):
        data.explain.refit(model, n=2, fit=lambda d: seen.append(d) or model.model.fit())
    rows = pd.Series(np.arange(239), data.x.drop(3)).reindex(seen[-1].x).dropna().astype(int)
    want = np.linalg.lstsq(model.model.exog[rows], model.model.endog[rows], rcond=None)[0]
    draw = data.explain.refit(model, n=2).draws[-1]
    close(draw.params, want)
    close(draw.predict(data.drop(3)), model.model.exog @ want)


@pytest.mark.parametrize(
    "fit",
    [
        lambda d: smf.logit("I(1 * (y > 0)) ~ x", d).fit(disp=0),
        lambda d: smf.quantreg("y ~ x", d).fit(0.8),
        lambda d: smf.wls("y ~ x + g", d, weights=d.w).fit(),
        lambda d: smf.phreg("np.exp(y) ~ x", d, status=d.w > 1).fit(),
        lambda d: smf.mnlogit("w ~ x", d).fit(disp=0),
        lambda d: smf.rlm("y ~ x", d, M=sm.robust.norms.TukeyBiweight()).fit(),
        lambda d: OrderedModel(d.w, d[["x"]], distr="logit").fit(method="newton", disp=0),
        lambda d: sm.OLS(d.y.to_numpy(), sm.add_constant(d[["x"]])).fit(),
    ],
)
def test_a_design_is_refitted_as_the_formula_would_be(data, fit):
    by_design, by_formula = (data.explain.refit(fit(data), n=2, fit=how).draws for how in (None, fit))
    close([draw.params for draw in by_design], [draw.params for draw in by_formula], 1e-5)


@pytest.mark.parametrize("library", ["xgboost", "catboost"])
def test_libraries_with_categories(data, library):
    inputs = data[["x", "level"]].astype({"level": "category"})
    if library == "xgboost":
        model = XGBRegressor(n_estimators=3, enable_categorical=True).fit(inputs, data.y)
    else:
        model = CatBoostRegressor(iterations=3, allow_writing_files=False, thread_count=1).fit(
            inputs, data.y, cat_features=["level"], verbose=False
        )
    fits = data.explain.refit(model, "y", 2)
    assert (data.explain.effects(fits, "x", ci=0.9).se > 0).all()


def test_a_learner_keeps_its_own_cross_validation(data):
    splits = KFold(3, shuffle=True)
    search = GridSearchCV(Ridge(), {"alpha": np.geomspace(0.1, 10, 9)}, cv=splits).fit(data[XZ], data.y)
    first, again = (data.explain.refit(search, "y", 3).draws for _ in range(2))
    assert [draw.n_splits_ for draw in first] == [3, 3, 3]
    assert [draw.best_score_ for draw in first] == [draw.best_score_ for draw in again]
    assert splits.random_state is None
    assert data.explain.refit(RidgeCV().fit(data[XZ], data.y), "y", 2).draws[0].cv is None


def test_a_failing_fit_is_counted(data):
    calls = iter(range(100))
    with pytest.warns(PdprofWarning, match="1 of 10 refits were left out: ZeroDivisionError"):
        fits = data.explain.refit(line(data), n=10, fit=lambda d: 1 / (next(calls) - 4) and line(d))
    assert (len(fits.draws), len(fits.failures)) == (9, 1)


@pytest.mark.parametrize(("options", "message"), [({"n": 1}, "no interval"), ({"cluster": "g"}, "2 clusters")])
def test_too_little_for_an_interval(data, options, message):
    with pytest.raises(ValueError, match=message):
        data.explain.refit(line(data), "y", **options)


def test_a_fit_that_looks_up_its_target_by_the_index_is_refused(data):
    with pytest.raises(ValueError, match="numbered from 0"):
        data[XZ].explain.refit(line(data), n=3, fit=lambda d: LinearRegression().fit(d, data.y.loc[d.index]))


def test_a_model_of_arrays_needs_its_own_rows_in_their_order(data):
    model = sm.OLS(data.y, sm.add_constant(data[XZ])).fit()
    assert len(data.sort_values("z").explain.refit(model, n=2, cluster="site").draws) == 2
    with pytest.raises(ValueError, match="in values or in order"):
        data.sort_values("z", ignore_index=True).explain.refit(model, n=2, cluster="site")


@pytest.mark.parametrize(
    "fit",
    [
        lambda d: smf.ols("y ~ x", d).fit(cov_type="cluster", cov_kwds={"groups": d.site}),
        lambda d: smf.gee("y ~ x", "site", d).fit(),
        lambda d: smf.mixedlm("I(y + site % 3) ~ x", d, groups="site").fit(),
    ],
)
def test_the_clusters_of_a_fit_are_the_default(data, fit):
    model = fit(data)
    default, named = (data.explain.refit(model, n=3, cluster=cluster) for cluster in (None, "site"))
    assert default.clusters == 12
    close([draw.params for draw in default.draws], [draw.params for draw in named.draws])


def test_a_survival_band_has_each_refits_own_baseline_hazard(data):
    data = data.assign(days=np.ceil(5 * np.exp(-data.y / 2)))

    def fit(d):
        return sm.PHReg(d.days, d[["x"]], ties="efron").fit()

    model = pdprof.wrap(fit(data), times=[4])
    by_design, by_function = (data.explain.refit(model, n=4, fit=how) for how in (None, fit))
    bands = [data.explain.profile(fits, "x", grid=[0.0], ci=0.95) for fits in (by_design, by_function)]
    close(bands[0].se, bands[1].se, 1e-6)
    assert bands[0].se.item() > 0.01


def test_a_gee_keeps_its_own_correlation(data):
    model = smf.gee("y ~ x", "site", data, cov_struct=sm.cov_struct.Exchangeable()).fit()
    before = model.cov_struct.dep_params
    data.explain.refit(model, n=2, cluster="site")
    assert model.cov_struct.dep_params == before
    assert model.cov_struct.model is model.model


def test_errors_that_are_tied_between_rows_are_not_resampled(data):
    model = sm.GLS(data.y, data[XZ], sigma=scipy.linalg.toeplitz(0.5 ** np.arange(240))).fit()
    with pytest.raises(TypeError, match="cannot resample the design of this GLS"):
        data.explain.refit(model, n=2)


@pytest.mark.parametrize(
    ("forward", "inverse"),
    [
        (np.log1p, np.expm1),
        (np.sqrt, np.square),
        (lambda y: y / 1000, lambda v: 1000 * v),
        (lambda y: 1 / (y + 1), lambda v: 1 / v - 1),
    ],
)
@pytest.mark.parametrize("learner", [Ridge(), RandomForestRegressor(5, random_state=0)])
def test_counts_with_many_zeros_are_refitted_on_the_scale_of_fitting(data, forward, inverse, learner):
    data = data.assign(y=np.random.default_rng(0).poisson(np.exp(data.x - 0.5)))

    def fit(d):
        return pdprof.wrap(clone(learner).fit(d[XZ], forward(d.y)), inverse=inverse)

    want = [draw.predict(data) for draw in data.explain.refit(fit(data), n=2, fit=fit).draws]
    for target in ("y", forward(data.y)):
        got = [draw.predict(data) for draw in data.explain.refit(fit(data), target, 2).draws]
        # A forest breaks ties between splits by the last bit of its target.
        close(np.median(np.abs(np.subtract(got, want))), 0, 1e-7)


@pytest.mark.parametrize("keeps_them", [True, False])
def test_a_booster_may_have_been_given_its_rows_of_no_weight(data, keeps_them):
    data = data.assign(w=data.index % 3)
    rows = data if keeps_them else data[data.w > 0]
    model = LGBMRegressor(n_estimators=10, verbose=-1).fit(rows[XZ], rows.y, sample_weight=rows.w)
    assert len(data.explain.refit(model, "y", 2, weights="w").draws) == 2


def test_a_search_by_groups_takes_them_from_the_clusters(data):
    data = data.assign(site=data.index // 10)
    search = GridSearchCV(Ridge(), {"alpha": [0.1, 10]}, cv=GroupKFold(3)).fit(data[XZ], data.y, groups=data.site)
    assert len(data.explain.refit(search, "y", 3, cluster="site").draws) == 3
    with pytest.raises(ValueError, match="groups in cluster="):
        data.explain.refit(search, "y", 3)
