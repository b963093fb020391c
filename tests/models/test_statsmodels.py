"""The kinds of statsmodels result that predict in a way of their own, and what each is scored against."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from sklearn.metrics import r2_score
from statsmodels.gam.api import BSplines, GLMGam
from statsmodels.miscmodels.ordinal_model import OrderedModel

import pdprof
from tests import plain
from tests.plain import close

rng = np.random.default_rng(0)
DF = pd.DataFrame(rng.normal(size=(240, 3)), columns=list("abc"))
SIGNAL = DF.a + 0.5 * DF.b + 0.5 * rng.normal(size=240)
DF = DF.assign(
    price=np.exp(SIGNAL),
    n=rng.poisson(np.exp(1 + DF.a / 2)) * (DF.c + rng.normal(size=240) < 1),
    grade=pd.cut(SIGNAL, [-9, -0.5, 0.8, 9], labels=["low", "mid", "high"]),
    ward=rng.choice(["east", "west"], 240),
)
POINTS = [-1.0, 1.0]


def check(model, predict, var="a", frame=DF, **options):
    ds = frame.iloc[:, ::-1].explain.profile(model, var, grid=POINTS, **options)
    want = plain.curves(predict, frame, var, POINTS).mean(axis=0)
    assert np.ptp(want, axis=0).max() > 1e-3
    close(ds.yhat, want.T, 1e-8)
    return ds


def const(d):
    return sm.add_constant(d, has_constant="add")


def test_ordinal_levels():
    fit = OrderedModel.from_formula("grade ~ a + b", DF).fit(method="bfgs", disp=0)
    assert check(fit, fit.predict, target="grade").output.values.tolist() == ["low", "mid", "high"]
    check(fit, lambda d: fit.predict(d)[2], output=2)
    fit = OrderedModel(DF.grade.cat.codes + 1, DF[["a", "b"]], offset=DF.c).fit(method="bfgs", disp=0)
    check(fit, lambda d: fit.predict(d[["a", "b"]], offset=d.c.to_numpy())[0], output=1)
    with pytest.raises(ValueError, match="margin"):
        DF.explain.profile(fit, "a", scale="link")


def test_multinomial_levels_are_found_as_numbers_too():
    frame = DF.assign(k=DF.grade.cat.codes + 1)
    fit = smf.mnlogit("k ~ a", frame).fit(disp=0)
    for output in ("1", 1):
        check(fit, lambda d: fit.predict(d)[0], frame=frame, output=output, target="k")
    check(fit, lambda d: fit.predict(d, which="linear"), scale="link")


@pytest.mark.parametrize("form", [pd.DataFrame, np.asarray])
def test_zero_inflation_follows_the_rows(form):
    fit = sm.ZeroInflatedPoisson(DF.n, const(DF[["a"]]), exog_infl=form(const(DF[["c"]]))).fit(disp=0)
    for var in "ac":
        check(fit, lambda d: fit.predict(const(d[["a"]]), exog_infl=const(d[["c"]])), var)
    with pytest.raises(ValueError, match="margin"):
        DF.explain.profile(fit, "a", scale="link")
    with pytest.raises(ValueError, match="exog_infl"):
        DF.drop(columns="c").explain.profile(fit, "a")


def test_constant_zero_inflation_has_a_link():
    fit = sm.ZeroInflatedPoisson.from_formula("n ~ a", DF).fit(disp=0)
    check(fit, lambda d: fit.params["Intercept"] + fit.params["a"] * d.a, scale="link")


@pytest.mark.parametrize("form", [pd.DataFrame, np.asarray])
def test_smooth_terms(form):
    splines = BSplines(form(DF[["a", "c"]]), df=[5, 4], degree=[3, 2])
    fit = GLMGam.from_formula("n ~ b + ward", DF, smoother=splines, family=sm.families.Poisson()).fit()
    check(fit, lambda d: fit.predict(d, exog_smooth=d[["a", "c"]]))
    check(fit, lambda d: np.log(fit.predict(d, exog_smooth=d[["a", "c"]])), "b", scale="link")
    fit = GLMGam(DF.price, const(DF[["b"]]), smoother=splines).fit()
    check(fit, lambda d: fit.predict(const(d[["b"]]), exog_smooth=d[["a", "c"]]))
    fit = GLMGam(DF.price, smoother=splines).fit()
    check(fit, lambda d: fit.predict(exog_smooth=d[["a", "c"]]))


@pytest.mark.parametrize("strata", [None, "ward"])
def test_proportional_hazards(strata):
    frame = DF.assign(ward=(DF.ward == "west").astype(int))
    fit = smf.phreg("price ~ a + b", frame, strata=strata).fit()
    check(fit, lambda d: np.exp(d[["a", "b"]] @ fit.params), frame=frame)
    check(fit, lambda d: d[["a", "b"]] @ fit.params, frame=frame, scale="link")

    def surviving(d):
        options = {"exog": d, "strata": d.ward.to_numpy() * bool(strata), "pred_type": "surv"}
        return np.column_stack([fit.predict(np.full(len(d), t), **options).predicted_values for t in (2, 0.5)])

    assert check(pdprof.wrap(fit, times=[2, 0.5]), surviving, frame=frame).output.values.tolist() == [2, 0.5]
    check(
        pdprof.wrap(fit, times=[2, 0.5]),
        lambda d: np.outer(d[["a", "b"]] @ fit.params, [1, 1]),
        frame=frame,
        scale="link",
    )
    with pytest.raises(ValueError, match="risk"):
        frame.explain.r2(fit, "price")


@pytest.mark.parametrize(("won", "first"), [(SIGNAL > 0, False), (np.where(SIGNAL > 0, "yes", "no"), "no")])
def test_a_response_that_a_formula_splits_is_labelled(won, first):
    frame = DF.assign(won=won)
    fit = smf.glm("won ~ a", frame, family=sm.families.Binomial()).fit()
    assert check(fit, fit.predict).output == first
    check(fit, lambda d: 1 - fit.predict(d), output=max(won))
    close(frame.explain.r2(fit), r2_score(fit.model.endog, fit.fittedvalues))


@pytest.mark.parametrize("named", [False, True])
def test_a_logged_response_is_not_scored_against_the_raw_one(named):
    fit = (sm.OLS(np.log(DF.price), const(DF[["a", "b"]])) if named else smf.ols("np.log(price) ~ a + b", DF)).fit()
    for target in ("price", DF.price):
        with pytest.raises(ValueError, match=r"inverse=np\.exp"):
            DF.explain.r2(fit, target)
    with pytest.raises(ValueError, match="scale"):
        DF.explain.r2(fit)
    others = DF.sample(80, random_state=0).reset_index(drop=True)
    with pytest.raises(ValueError, match="different scales"):
        others.explain.r2(fit, others.price.to_numpy())
    close(DF.explain.r2(fit, np.log(DF.price)), fit.rsquared)
    assert others.explain.r2(fit, np.log(others.price)) > 0.5
    close(DF.explain.r2(pdprof.wrap(fit, inverse=np.exp)), r2_score(DF.price, np.exp(fit.fittedvalues)))
    with pytest.raises(ValueError, match="scale"):
        DF.explain.r2(pdprof.wrap(fit, inverse=np.exp), np.log(DF.price))


def test_other_rows_on_the_fitted_scale_draw_no_warning():
    frame = DF.assign(y=SIGNAL, won=(SIGNAL > 1) * 1)
    linear, chance = smf.ols("y ~ a + b", frame).fit(), smf.logit("won ~ a", frame).fit(disp=0)
    for shift in (0, 1, 1.5, 3):
        later = frame.assign(a=frame.a + shift, y=frame.y + shift)[frame.y > -1].set_axis(
            range(500, 500 + sum(frame.y > -1))
        )
        close(later.explain.r2(linear), r2_score(later.y, linear.predict(later)))
    high = frame[frame.y > 0.8].reset_index(drop=True)
    close(high.explain.r2(chance), r2_score(high.won, chance.predict(high)))


def test_counts_beside_rates():
    frame = DF[["a", "n"]].assign(years=np.linspace(0.1, 1, 240))
    poisson = sm.families.Poisson()
    counts = smf.glm("n ~ a", frame, family=poisson, exposure=frame.years).fit()
    rates = smf.glm("I(n / years) ~ a", frame, family=poisson, var_weights=frame.years).fit()
    with pytest.raises(ValueError, match="'counts' takes the exposure 'years'"):
        frame.explain.profile({"counts": counts, "rates": rates}, "a")
    want = np.exp(counts.params.iloc[0] + counts.params.iloc[1] * np.array(POINTS))
    for exposure in ("years", frame.years.to_numpy()):
        ds = frame.explain.profile({"counts": counts, "rates": rates}, grid=POINTS, exposure=exposure, target="n")
        close(ds.yhat, [want, want], 1e-6)
    close(
        frame.assign(months=12 * frame.years).explain.profile(counts, "a", grid=POINTS, exposure="months").yhat,
        want / 12,
    )
    with pytest.raises(ValueError, match="pass its name"):
        frame.explain.profile(counts, "a", exposure=12 * frame.years)


def test_an_offset_that_is_the_log_of_the_exposure():
    frame = DF[["a", "n"]].assign(years=np.linspace(0.1, 1, 240))
    frame["logs"] = np.log(frame.years)
    fit = smf.glm("n ~ a", frame, family=sm.families.Poisson(), offset=frame.logs).fit()
    want = np.exp(fit.params.iloc[0] + fit.params.iloc[1] * np.array(POINTS))
    for model in (fit, pdprof.wrap(fit, offset="logs")):
        close(frame.explain.profile(model, grid=POINTS, exposure=frame.years).yhat, want)
        with pytest.raises(ValueError, match="exposure='years'"):
            frame.explain.r2({"counts": model, "rates": lambda d: np.exp(d.a)}, "n")


def test_a_model_of_zeros_and_ones_has_those_classes():
    df = DF.assign(won=DF.price > 1, one=1 * (DF.price > 1))
    logit = smf.logit("one ~ a", df).fit(disp=0)
    of_false = smf.glm("won ~ a", df, family=sm.families.Binomial()).fit()
    close(df.explain.predict(logit), logit.predict(df))
    close(df.explain.predict(logit, output=0), 1 - logit.predict(df))
    close(df.explain.validate({"glm": of_false, "logit": logit}, "won", versus="model"), np.zeros(8), 1e-6)
    rise = (logit.predict(df.assign(a=df.a + 1)) - logit.predict(df)).mean()
    close(df.explain.effects({"glm": of_false, "logit": logit}, "a", 1).estimate, [rise, rise], 1e-6)
    with pytest.raises(ValueError, match="'glm' gives the probability of False, and nothing says which class 'column'"):
        df.explain.validate({"glm": of_false, "column": logit.predict(df)}, "won")


def test_an_offset_is_the_exposure_only_if_it_is_that_columns_log():
    df = DF.assign(tariff=np.exp(DF.b / 3), years=np.exp(DF.c / 3), days=365 * np.exp(DF.c / 3))
    poisson = sm.families.Poisson()
    rates = smf.glm("I(n / years) ~ a", df, family=poisson, offset=np.log(df.tariff), var_weights=df.years).fit()
    close(df.explain.predict(rates, exposure="years"), rates.predict())
    counts = smf.glm("n ~ a", df, family=poisson, offset=np.log(df.days)).fit()
    close(df.explain.predict(counts, exposure="years"), counts.predict() / df.years)


def test_models_on_other_scales_are_not_compared_without_a_word():
    plain_fit, logged = smf.ols("price ~ a", DF).fit(), smf.ols("np.log(price) ~ a", DF).fit()
    with pytest.raises(ValueError, match=r"'log' predicts np.log\(price\) and 'plain' price"):
        DF.explain.effects({"log": logged, "plain": plain_fit}, "a", versus="model")
    DF.explain.effects({"log": pdprof.wrap(logged, inverse=np.exp), "plain": plain_fit}, "a", versus="model")
    with pytest.raises(ValueError, match="different links"):
        DF.explain.profile({"counts": smf.poisson("n ~ a", DF).fit(disp=0), "plain": plain_fit}, "a", scale="link")


@pytest.mark.parametrize("terms", ["np.log(miles.fillna(8)) + miles.isna()", "miles"])
def test_a_formula_with_an_exposure_predicts_just_the_gaps_that_its_terms_fill(terms):
    rng = np.random.default_rng(0)
    df = pd.DataFrame({"miles": np.where(rng.random(200) < 0.2, np.nan, rng.gamma(8, 1, 200))})
    df = df.assign(years=rng.uniform(0.2, 1, 200), claims=rng.poisson(1, 200))
    model = smf.glm(f"claims ~ {terms}", df, family=sm.families.Poisson(), exposure=df.years).fit()
    want = model.predict(df) * df.years
    assert want.isna().sum() == (df.miles.isna().sum() if terms == "miles" else 0)
    close(df.explain.predict(model), want)
    gaps = df.miles.isna()
    close(df[gaps].explain.predict(model), want[gaps])


def test_rows_that_a_formula_dropped_for_want_of_a_response_may_lie_outside_its_range():
    df = pd.DataFrame({"age": np.arange(20.0, 100)})
    df["wage"] = np.sqrt(df.age).where(df.age < 70)
    model = smf.ols("wage ~ age + I(age**2)", df).fit()
    with pytest.warns(pdprof.ExtrapolationWarning, match="'age' from 20 to 69, and 30 rows"):
        df.explain.effects(model)
    close(df.dropna().explain.effects(model, "age", (30, 40)).estimate, model.params.to_numpy() @ [0, 10, 700])
