"""A fit's own frequency weights, trials and clusters are the default of a call."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

import pdprof
from tests.plain import close

RNG = np.random.default_rng(0)
DATA = pd.DataFrame(
    {
        "x": RNG.normal(size=60),
        "z": RNG.normal(size=60),
        "won": RNG.integers(1, 30, 60),
        "lost": RNG.integers(1, 30, 60),
        "y": RNG.integers(0, 2, 60),
        "site": np.arange(60) // 6,
    }
)
BINOMIAL = sm.families.Binomial()
TRIALS = DATA.won + DATA.lost
FITS = {
    "a column": (smf.glm("y ~ x + z", DATA, family=BINOMIAL, freq_weights=DATA.won).fit(), DATA.won),
    "values": (smf.glm("y ~ x + z", DATA, family=BINOMIAL, freq_weights=TRIALS).fit(), TRIALS),
    "two responses": (smf.glm("won + lost ~ x + z", DATA, family=BINOMIAL).fit(), TRIALS),
    "a share": (smf.glm("I(won / (won + lost)) ~ x + z", DATA, family=BINOMIAL, var_weights=TRIALS).fit(), TRIALS),
    "arrays": (sm.GLM(DATA.y, DATA[["x", "z"]], BINOMIAL, freq_weights=TRIALS).fit(), TRIALS),
    "precision": (smf.wls("y ~ x + z", DATA, weights=TRIALS).fit(), TRIALS * 0 + 1),
}


def mean_at_one(data, model, **options):
    return pdprof.profile(data, model, "x", grid=[1.0], **options).yhat.values.ravel()


def expected(frame, model, weights):
    return np.average(model.predict(frame[["x", "z"]].assign(x=1.0)), weights=weights)


@pytest.mark.parametrize("kind", FITS)
def test_rows_of_fitting_count_as_their_cases(kind):
    model, cases = FITS[kind]
    some = DATA.iloc[::-2]
    close(mean_at_one(DATA, model), expected(DATA, model, cases))
    close(mean_at_one(dd.from_pandas(DATA, 2), model), expected(DATA, model, cases))
    close(mean_at_one(some, model), expected(some, model, cases[some.index]))
    close(mean_at_one(DATA, model, weights="lost"), expected(DATA, model, DATA.lost))


def test_other_rows_go_by_the_same_columns_or_count_once():
    other = DATA.assign(z=DATA.z / 2, won=DATA.won[::-1].to_numpy())
    for kind, cases in {"a column": other.won, "two responses": other.won + other.lost, "values": None}.items():
        model = FITS[kind][0]
        close(mean_at_one(other, model), expected(other, model, cases))
        close(mean_at_one(other[["x", "z"]], model), expected(other, model, None))


def test_models_that_disagree_are_told_their_weights():
    models = {kind: FITS[kind][0] for kind in ("a column", "values")}
    with pytest.raises(ValueError, match="weights="):
        mean_at_one(DATA, models)
    close(mean_at_one(DATA, models, weights="won"), [expected(DATA, model, DATA.won) for model in models.values()])


@pytest.mark.parametrize("kind", ["robust errors", "refits by a column", "refits by values"])
def test_scores_allow_for_the_clusters_of_the_fit(kind):
    spec, sites = smf.ols("won ~ x + z", DATA), DATA.site.to_numpy()
    if kind == "robust errors":
        model = spec.fit(cov_type="cluster", cov_kwds={"groups": sites})
    else:
        model = DATA.explain.refit(spec.fit(), n=3, cluster="site" if kind == "refits by a column" else -sites)
    sites = -sites if kind == "refits by values" else sites
    pd.testing.assert_frame_equal(
        DATA.explain.validate(model, ci=0.9), DATA.explain.validate(spec.fit(), ci=0.9, cluster=sites)
    )


def test_a_formula_is_refitted_to_no_other_target():
    model = smf.ols("won ~ x", DATA).fit()
    with pytest.raises(ValueError, match="Leave out target="):
        DATA.explain.refit(model, "lost", 3)
    assert len(DATA.explain.refit(model, n=3).draws) == 3


def test_predictions_are_not_changed_by_weights():
    df = DATA.assign(won=DATA.won.mask(DATA.index < 3, 0))
    model = smf.glm("y ~ x + z", df, family=BINOMIAL, freq_weights=df.won).fit()
    close(df.explain.predict(model), model.predict(df))
    gaps = df.assign(z=df.z / 2, won=np.nan)
    close(gaps.explain.predict({"first": model, "second": FITS["values"][0]})["first"], model.predict(gaps))
