import json

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

import pdprof
from tests.plain import ROOT, close

REFERENCE = json.loads((ROOT / "tests/reference/effects.json").read_text())
DATA = pd.read_csv(ROOT / "tests/reference/data/effects.csv")


@pytest.mark.parametrize("case", REFERENCE["cases"], ids=lambda case: str(case["arguments"]))
@pytest.mark.filterwarnings("ignore:The change takes")
def test_against_marginaleffects(case):
    model = smf.glm(REFERENCE["formula"], DATA, family=sm.families.Binomial()).fit()
    table = DATA.explain.effects(model, ci=0.95, **case["arguments"])
    np.testing.assert_allclose(table.estimate, case["estimate"], rtol=1e-6)
    np.testing.assert_allclose(table.se, case["se"], rtol=1e-4)


@pytest.mark.parametrize(
    "options", [{}, {"cov_type": "HC3"}, {"cov_type": "cluster", "cov_kwds": {"groups": DATA.index % 9}, "use_t": True}]
)
def test_least_squares_gives_its_own_coefficient(options):
    model = smf.ols("yc ~ x + z + g", DATA).fit(**options)
    row = DATA.explain.effects(model, "z", (0, 1), ci=0.9).iloc[0]
    want = [model.params.z, model.bse.z, model.pvalues.z, *model.conf_int(0.1).loc["z"]]
    np.testing.assert_allclose(row[["estimate", "se", "p", "lower", "upper"]], want, rtol=1e-8)


def test_relativities_of_a_log_link():
    model = smf.glm("yc ~ x + g", DATA, family=sm.families.Poisson(), exposure=DATA.w).fit()
    table = DATA.explain.effects(model, "g", compare="ratio", reference="a", exposure="w", ci=0.95)
    terms = ["g[T.b]", "g[T.c]"]
    close(table.estimate, np.exp(model.params[terms]))
    close(table[["lower", "upper"]], np.exp(model.conf_int().loc[terms]), 1e-6)
    close(table.p, model.pvalues[terms], 1e-6)


def jacobian_covariance(model, statistic):
    params = np.ravel(model.params, order="F")
    steps = 1e-6 * np.eye(len(params))
    shaped = lambda values: values.reshape(np.shape(model.params), order="F")  # noqa: E731
    rows = np.array([statistic(shaped(params + step)) - statistic(shaped(params - step)) for step in steps]) / 2e-6
    return rows.T @ np.asarray(model.cov_params()) @ rows


@pytest.mark.parametrize("make", [sm.MNLogit, sm.Probit, sm.NegativeBinomial])
def test_a_band_is_the_jacobian_around_the_covariance(make):
    design = sm.add_constant(DATA[["x", "z"]])
    model = make({sm.MNLogit: DATA.g, sm.Probit: DATA.yb, sm.NegativeBinomial: DATA.yc}[make], design).fit(disp=0)
    ds = DATA.explain.profile(
        model, "x", grid=[1, 4], ci=0.95, uncertainty="model", output="c" if make is sm.MNLogit else None
    )

    def curve(params):
        means = [np.atleast_1d(model.model.predict(params, design.assign(x=z).to_numpy()).mean(axis=0)) for z in (1, 4)]
        return np.array(means)[:, -1]

    errors = ds.yhat_error.squeeze("variable").transpose("draw", "grid").values
    np.testing.assert_allclose(errors.T @ errors, jacobian_covariance(model, curve), rtol=1e-4)
    assert ds.attrs["uncertainty_source"] == "delta method"


def test_through_a_wrapped_log_and_on_dask():
    model = smf.ols("np.log(w) ~ x + z", DATA).fit()
    table = pdprof.effects(
        dd.from_pandas(DATA, 3), pdprof.wrap(model, inverse=np.exp), "x", (2, 3), compare="ratio", ci=0.95
    )
    close(table[["lower", "upper"]], np.exp(model.conf_int().loc["x"]), 1e-6)


def test_each_design_is_built_once():
    built = []

    def counted(x):
        built.append(len(x))
        return x

    model = smf.glm("yb ~ counted(x) * g + bs(z, 6)", DATA, family=sm.families.Binomial()).fit()
    built.clear()
    DATA.explain.effects(model, "x", (1, 2), ci=0.95)
    assert sum(built) < 2 * len(DATA) + 100


def test_an_additive_model_differs_in_no_group():
    table = DATA.explain.effects(smf.ols("yc ~ x + g", DATA).fit(), "x", "slope", by="g", versus="group", ci=0.95)
    assert table.p.tolist() == [1, 1]


def test_two_results_cannot_be_paired():
    models = {formula: smf.ols(formula, DATA).fit() for formula in ("yc ~ x", "yc ~ x + z")}
    with pytest.raises(ValueError, match="refit"):
        DATA.explain.effects(models, "x", versus="model", ci=0.95)


def test_gaps_that_a_formula_cannot_predict_are_named():
    data = DATA.assign(z=DATA.z.mask(DATA.index < 3))
    with pytest.warns(pdprof.PdprofWarning, match="3 rows have gaps in 'z'"):
        assert data.explain.effects(smf.ols("yc ~ x + z", data).fit(), "x").estimate.isna().all()


def test_a_mixed_model_and_a_cox_model_give_their_own_errors():
    mixed = smf.mixedlm("yc ~ x + z", DATA.assign(yc=DATA.yc + DATA.index % 8), groups=DATA.index % 8).fit()
    close(DATA.explain.effects(mixed, "x", (2, 3), ci=0.95).se, mixed.bse.x, 1e-7)
    cox = smf.phreg("w ~ x + z", DATA).fit()
    close(DATA.explain.effects(cox, "x", (2, 3), ci=0.95, scale="link").se, cox.bse[0], 1e-7)


def test_many_levels_get_their_coefficients_errors_without_a_prediction_for_each_row(monkeypatch):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"a": rng.normal(size=1200), "c": [f"L{row % 60:02}" for row in range(1200)]})
    model = smf.ols("y ~ a + c", data.assign(y=data.a + rng.normal(size=1200))).fit()
    predicted, predict = [], sm.OLS.predict
    monkeypatch.setattr(sm.OLS, "predict", lambda *given: predicted.append(len(given[2])) or predict(*given))
    table = data.explain.effects(model, "c", reference="L00", ci=0.95)
    close(table.estimate, model.params.filter(like="c["))
    close(table.se, model.bse.filter(like="c["), 1e-7)
    close(table.share_up, model.params.filter(like="c[") > 0)
    assert 0 < sum(predicted) < 60 * len(data)  # what the estimates alone would take


@pytest.mark.parametrize("chunk_values", [None, 20_000])
@pytest.mark.parametrize(
    ("fit", "options"),
    [
        (lambda: smf.ols("yc ~ x * g + z", DATA).fit(), {"weights": "w"}),
        (lambda: smf.logit("yb ~ bs(x, 4) + g", DATA).fit(disp=0), {"by": "yb"}),
        (lambda: smf.mnlogit("yc.clip(0, 2) ~ x + g", DATA).fit(disp=0), {}),
        (lambda: smf.glm("yc ~ x + g", DATA, family=sm.families.Poisson(), exposure=DATA.w).fit(), {"exposure": "w"}),
        (lambda: pdprof.wrap(smf.ols("np.log(w) ~ x + g", DATA).fit(), inverse=np.exp), {}),
    ],
)
def test_the_linear_engine_gives_plain_predictions_errors(fit, options, chunk_values, monkeypatch):
    if chunk_values:  # too few to hold every point at once
        monkeypatch.setattr("pdprof._engines.base.CHUNK_VALUES", chunk_values)
    model = fit()
    fast, plain = (DATA.explain.effects(model, ci=0.95, engine=engine, **options) for engine in ("linear", "predict"))
    assert fast.attrs["engine"] == "linear"
    pd.testing.assert_frame_equal(fast, plain, rtol=1e-6)
    without = DATA.explain.effects(model, engine="predict", **options)
    pd.testing.assert_frame_equal(fast[without.columns], without, rtol=1e-9)
    fast, plain = (
        DATA.explain.profile(model, "x", grid=6, ci=0.95, engine=engine, **options) for engine in ("linear", "predict")
    )
    close(fast.yhat, plain.yhat)
    close(fast.se, plain.se, 1e-6)
