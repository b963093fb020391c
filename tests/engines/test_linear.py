"""The linear engine against the model's own predictions."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
import xarray as xr
from lightgbm import LGBMRegressor
from sklearn import linear_model as lm
from sklearn.cross_decomposition import PLSRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, SplineTransformer
from sklearn.svm import LinearSVC

import pdprof
from tests.plain import close, curves

rng = np.random.default_rng(3)
N = 80
X = pd.DataFrame({"a": rng.normal(size=N), "b": rng.integers(0, 4, N), "c": rng.uniform(1, 3, N)})
Y = X.a + X.b * X.c / 2 + rng.normal(size=N)
DF = X.assign(
    f=rng.choice(list("pqr"), N),
    years=rng.uniform(0.5, 2, N),
    y=Y,
    n=rng.poisson(np.exp(Y / 3)),
    two=(Y > 1) * 1,
    three=np.digitize(Y, [1, 2]),
    **{"per hour": rng.normal(size=N)},
)
SIDE = {"weights": rng.integers(0, 4, N), "by": rng.choice(["u", "v"], N)}

MODELS = {
    "ridge": lambda: lm.Ridge().fit(X, Y),
    "two targets": lambda: lm.LinearRegression(fit_intercept=False).fit(X, DF[["y", "n"]]),
    "sparse": lambda: lm.Lasso(0.1).fit(X, Y),
    "partial least squares": lambda: PLSRegression(2).fit(X, Y),
    "splines": lambda: make_pipeline(SplineTransformer(), lm.PoissonRegressor()).fit(X, DF.n),
    "logistic": lambda: lm.LogisticRegression().fit(X, DF.two),
    "multinomial": lambda: lm.LogisticRegression().fit(X, DF.three),
    "arrays": lambda: sm.OLS(Y, X.assign(const=1.0)[["a", "const", "b", "c"]]).fit(),
    "formula": lambda: smf.ols("y ~ bs(a, df=4) + C(b) + f + np.log(c) + I(c**2) + Q('per hour')", DF).fit(),
    "products": lambda: smf.ols("y ~ a * f + I((a + c)**2) + b", DF).fit(),
    "exposure": lambda: smf.glm("n ~ a + f", DF, family=sm.families.Poisson(), exposure=DF.years, offset=DF.c).fit(),
    "probit": lambda: smf.probit("two ~ a + f", DF).fit(disp=0),
    "negative binomial": lambda: smf.negativebinomial("n ~ a + f", DF).fit(disp=0),
    "several classes": lambda: smf.mnlogit("three ~ a + f", DF).fit(disp=0),
}


def assert_same(df, model, kind, **options):
    options["grid"] = {"a": 4, "c": 4, "years": 4, "per hour": 4}
    fast, plain = (df.explain.profile(model, None, kind, engine=name, **options) for name in ("linear", "predict"))
    assert (fast.attrs["engine"], plain.attrs["engine"]) == ("linear", "predict")
    xr.testing.assert_allclose(fast, plain, atol=1e-10, rtol=1e-10)


@pytest.mark.parametrize("name", MODELS)
def test_every_kind_on_both_scales(name):
    model = MODELS[name]()
    assert_same(DF, model, ["al", "ice"] if name in ("logistic", "products") else "ice")
    assert_same(DF, model, "pd", scale="link", **SIDE)


@pytest.mark.filterwarnings("ignore::pdprof.PdprofWarning")
@pytest.mark.parametrize("name", ["formula", "products"])
def test_gaps_in_a_formula(name):
    assert_same(DF.assign(c=DF.c.mask(DF.index % 9 == 0)), MODELS[name](), ["pd", "ice"])


def test_a_huge_value_does_not_swallow_its_rows_curve():
    model, df = MODELS["ridge"](), X.assign(a=X.a.mask(X.index == 7, 1e18))
    ds = df.explain.profile(model, "a", "ice", grid=[0.0, 1.0], engine="linear")
    close(ds.ice.squeeze(), curves(model.predict, df, "a", [0.0, 1.0]))
    with pytest.raises(ValueError, match="Input X contains NaN"):
        X.assign(c=X.c.mask(X.index == 7)).explain.profile(model, "a", engine="linear")


class Squared(lm.Ridge):
    def predict(self, X):
        return super().predict(X) ** 2


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (Squared(), "Squared is not among"),
        (make_pipeline(PolynomialFeatures(), lm.Ridge()), "PolynomialFeatures"),
        (lm.SGDClassifier("modified_huber", random_state=0), "margin to its response"),
    ],
)
def test_other_models_are_refused_with_the_reason(model, reason):
    with pytest.raises(ValueError, match=f'engine="linear" cannot serve.*{reason}'):
        X.explain.profile(model.fit(X, DF.two), "a", engine="linear")


def test_h_statistics_use_all_rows_where_the_margin_is_a_plain_sum():
    many = pd.concat([DF] * 5)
    ds = many.explain.interactions(LinearSVC().fit(X, DF.two), ["a", "b"])
    assert (ds.attrs["engine"], ds.attrs["rows"]) == ("linear", 400)
    assert ds.h2_total == ds.h2_overall.max() == ds.h_pairwise.max() == 0
    joined = many.explain.interactions(MODELS["products"](), ["b", "f"])
    assert joined.attrs["rows"] == 300
    assert joined.h2_overall.sel(variable="f") > 0
    outlying = many.assign(a=np.where(np.arange(400) == 3, 1e18, many.a))
    assert outlying.explain.interactions(MODELS["ridge"](), "b").attrs["rows"] == 300


@pytest.mark.parametrize("options", [{}, {"inverse": np.exp}, {"exposure": "years"}])
def test_h_statistics_of_wrapped_trees(options):
    def prepare(df):
        return pd.get_dummies(df[["a", "b", "f"]]).assign(wave=np.sin(df.a))

    objective = "poisson" if "exposure" in options else "l2"
    trees = LGBMRegressor(n_estimators=5, min_child_samples=3, objective=objective, verbose=-1, n_jobs=1)
    model = pdprof.wrap(trees.fit(prepare(DF), DF.n * (1 + (DF.f == "q"))), prepare=prepare, **options)
    fast, plain = (DF[:30].explain.interactions(model, ["a", "f"], engine=name) for name in ("trees", "predict"))
    assert "engine_reason" not in fast.attrs
    assert plain.h2_total > 0
    xr.testing.assert_allclose(fast, plain, atol=1e-10)
