import numpy as np
import pandas as pd
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import mutual_info_score
from sklearn.svm import LinearSVC

import pdprof
from pdprof import PdprofWarning
from tests.plain import Counting, close, curves, one_hot, r_table
from tests.simulations import DESIGNS, is_diagnosed, wrong_verdicts


@pytest.mark.slow
@pytest.mark.parametrize("interacts", [False, True])
@pytest.mark.parametrize("design", DESIGNS)
def test_verdicts_on_simulated_designs(design, interacts):
    assert sum(is_diagnosed(design, interacts, 300, seed) for seed in range(20)) >= 19
    assert is_diagnosed(design, interacts, 3_000, 0)
    assert is_diagnosed(design, interacts, 30_000, 0)


def test_the_figures_on_the_eight_points():
    x = np.array([-1, -0.71, -0.43, -0.14, 0.14, 0.43, 0.71, 1])
    df = pd.DataFrame({"x1": x, "x2": x})

    def model(d):
        return (d.x1 + 1) * d.x2

    row, sd = df.explain.diagnose(model).loc["x1"], model(df).std(ddof=0)
    F = curves(model, df, "x1", x)
    close(row.importance, np.std(x**2 / 2))
    close([row.ld_gap, row.al_gap], [np.std(x * (x + 1)) / sd, np.std(x**2 / 2) / sd])
    close(row.heterogeneity, np.sqrt((F - F.mean(axis=1, keepdims=True)).var(axis=0).mean()) / sd)


def test_a_plain_logistic_regression_does_not_interact():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(2000, 3)), columns=list("abc"))
    model = LogisticRegression().fit(X, 3 * X.a + 2 * X.b + rng.logistic(size=2000) > 0)
    table = X.explain.diagnose(model)
    assert table.index.tolist() == list("abc")
    assert (table.attrs["scale"], table.interacting.any()) == ("link", False)
    assert X.explain.diagnose(model, scale="response").interacting["a"]


def test_living_area_and_rooms_are_correlated_in_ames():
    ames = r_table("modeldata", "ames").assign(noise=lambda d: np.random.default_rng(0).random(len(d)))
    inputs = ames.drop(columns=["rownames", "Sale_Price"])
    model = one_hot(inputs, RandomForestRegressor(8, max_depth=8, random_state=0)).fit(inputs, ames.Sale_Price)
    table = ames.explain.diagnose(model, ["TotRms_AbvGrd", "Gr_Liv_Area", "noise"])
    assert table.correlated.to_dict() == {"Gr_Liv_Area": True, "TotRms_AbvGrd": True, "noise": False}
    assert table.partner[["TotRms_AbvGrd", "Gr_Liv_Area"]].tolist() == ["Gr_Liv_Area", "TotRms_AbvGrd"]
    assert table.verdict["Gr_Liv_Area"] == "linked"
    assert table.linked_to[["Gr_Liv_Area", "TotRms_AbvGrd"]].tolist() == [("First_Flr_SF", "Second_Flr_SF"), ()]


def test_constants_and_failed_predictions_are_named(frame):
    df = frame[["x", "z"]].assign(one=1)
    assert "constant" in df.explain.diagnose(lambda d: d.x).advice["one"]
    assert not df.explain.diagnose(lambda d: d.x * 0 + 0.1).interacting.any()
    with pytest.warns(pdprof.PdprofWarning, match="NaN"):
        row = df.explain.diagnose(lambda d: d.x.where(d.z < 2)).loc["x"]
    assert (row.verdict, row.advice[:16]) == ("unknown", "Trust no profile")


def test_a_variable_for_each_verdict():
    assert wrong_verdicts(300, seed=0) == {}


def uniform(rows=1000):
    return pd.DataFrame(np.random.default_rng(0).uniform(-1, 1, (rows, 4)), columns=list("xuvz"))


def test_the_verdict_comes_first(frame):
    table = frame.explain.diagnose(lambda d: d.x, ["x", "count"])
    assert table.iloc[:, 0].to_dict() == {"x": "agree", "count": "negligible"}


def test_advice_gives_sizes_in_the_units_of_the_response():
    df = uniform(4000)
    table = df.explain.diagnose(lambda d: 1040 * (d.x * (2 + np.sign(d.u)) + 3 * d.z))
    # The sd of x is 0.583; its mean slope is 2080, and every row's is 1040 from that.
    assert all(
        part in table.advice["x"]
        for part in ("with 'u'", "about 1,200", "standard deviation of 610", "regions(model, 'x')")
    )
    assert "about 1,800" in table.advice["z"]
    assert table.advice["v"] == "Nothing to read: the predictions do not respond to it."
    assert table.response_importance.equals(table.importance)

    model = LogisticRegression().fit(df, 3 * df.x + np.random.default_rng(1).logistic(size=len(df)) > 0)
    row = df.explain.diagnose(model, "x").loc["x"]
    assert row.importance == pytest.approx(model.coef_[0, 0] * df.x.std(ddof=0))
    assert row.response_importance == pytest.approx(model.predict_proba(df)[:, 1].std(), rel=0.02)
    assert f"about {row.response_importance:.2g}" in row.advice
    margin = df.explain.diagnose(LinearSVC().fit(df, df.x > 0), "x").loc["x"]
    assert np.isnan(margin.response_importance)
    assert "on the link scale" in margin.advice


def test_an_effect_on_few_rows_or_none_on_average_is_not_negligible():
    df = uniform(4000).assign(rare=lambda d: d.index == 7, gappy=lambda d: d.u.where(d.index % 5 > 0) * 0)
    table = df.explain.diagnose(lambda d: d.z + d.rare / 2 + d.gappy.isna() + d.x * np.sign(d.u) * np.sign(d.v))
    assert table.verdict[["rare", "gappy", "x"]].tolist() == ["agree", "agree", "varies"]
    assert "as much as 0.5" in table.advice["rare"]
    assert table.interacts_with["x"] in ("u", "v")


def test_profiles_differ_under_a_mild_interaction_with_a_close_partner():
    x, noise = np.random.default_rng(0).normal(size=(2, 2000))
    # Over the predictions' sd of 2, AL - PD is about 0.17 x² / 2, of sd 0.06, and the curves scatter by 0.085.
    table = pd.DataFrame({"x": x, "u": x + noise / 4}).explain.diagnose(lambda d: d.x + d.u + 0.17 * d.x * d.u)
    assert (table.verdict["x"], table.interacts_with["x"]) == ("differ", None)
    assert "Prefer the accumulated" in table.advice["x"]


def test_categories_are_linked_by_any_rule():
    shop = np.random.default_rng(0).integers(0, 12, 1000)
    df = uniform().assign(band=lambda d: pd.cut(d.x, [-1, -0.8, 0, 1]), shop=[f"s{k}" for k in shop], rent=shop**2 % 7)
    table = df.assign(id=[f"row{k}" for k in range(1000)]).explain.diagnose(
        lambda d: d.x + d.u + d.band.cat.codes + d.rent + d.shop.str.len() + d.id.str.len(), ["x", "u", "band", "rent"]
    )
    assert table.linked_to.to_dict() == {"x": ("band",), "band": ("x",), "rent": ("shop",), "u": ()}


def test_no_channel_of_a_spectrum_is_vouched_for():
    meats = r_table("modeldata", "meats")
    X = meats.filter(like="x_")
    table = X.explain.diagnose(PLSRegression(10).fit(X, meats.fat), X.columns[::11])
    assert set(table.verdict) <= {"linked", "negligible"}
    assert all(table.linked_to)


def test_a_wide_table_keeps_each_variables_partner():
    df = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 130)))
    df[129] += 2 * df[4]
    wide = df.explain.diagnose(lambda d: d[4] + d[50], [4, 129, 50, 60])
    assert wide.partner[[4, 129]].tolist() == [129, 4]
    assert wide.correlated.to_dict() == {4: True, 129: True, 50: False, 60: False}
    bins = df.rank().sub(0.5).mul(5 / 300).astype(int)
    for label in (50, 60):
        assert wide.partner[label] == max(df.columns.drop(label), key=lambda k: mutual_info_score(bins[label], bins[k]))


def test_embeddings_and_free_text_do_not_stop_it():
    df = uniform(300)
    df = df.assign(vector=list(df.to_numpy()), note=[f"a note of several words on case number {k}" for k in range(300)])
    with pytest.warns(pdprof.PdprofWarning, match="left out"):
        table = df.explain.diagnose(lambda d: d.x * d.u + d.vector.str[2] + d.note.str.len() / 10)
    assert (set(table.index), table.interacts_with["x"]) == (set("xuvz"), "u")


def test_a_tolerance_spares_rows_and_keeps_the_verdicts():
    df, model = uniform(20_000), Counting(lambda d: d.x * (3 + np.sign(d.u)) + 2 * d.z + d.v / 1000)
    with pytest.warns(pdprof.PdprofWarning, match="tolerance= skipped"):
        table = df.explain.diagnose(model, ["x", "z", "v"], tolerance=0.05)
    assert table.verdict.to_dict() == {"x": "varies", "z": "agree", "v": "negligible"}
    assert table.interacts_with["x"] == "u"
    assert table.rows_used.max() < len(df) / 2
    assert sum(model.batches) < 3 * 51 * len(df) / 5


@pytest.mark.parametrize(("share", "slope", "jump"), [(0.3, 0, 5), (0.95, 2, 0)])
@pytest.mark.filterwarnings("ignore:Most rows have no value")
def test_rows_with_gaps_count_in_the_size(share, slope, jump):
    df = pd.DataFrame(np.random.default_rng(0).normal(size=(2, 1000)).T, columns=["a", "b"])
    df["b"] = df.b.mask(df.index < 1000 * share)

    def term(d):
        return slope * d.b.fillna(0) + jump * d.b.isna()

    row = df.explain.diagnose(lambda d: d.a + term(d)).loc["b"]
    assert row.response_importance == pytest.approx(term(df).std(ddof=0))
    assert row.missing_effect == pytest.approx(jump - slope * df.b.mean())
    assert ("its gaps, where the prediction is about 5 higher" in row.advice) == bool(jump)


def test_levels_that_are_not_profiled_count_in_the_size():
    rng = np.random.default_rng(0)
    df = pd.DataFrame({"a": rng.normal(size=1000), "z": pd.Categorical(rng.integers(0, 120, 1000))})
    rare = df.z.value_counts().index[-40:]
    with pytest.warns(PdprofWarning, match="120 levels"):
        row = df.explain.diagnose(lambda d: d.a + 5 * d.z.isin(rare)).loc["z"]
    assert row.response_importance == pytest.approx(5 * df.z.isin(rare).std(ddof=0))
    assert "includes rare levels" in row.advice


def test_gaps_are_sized_on_the_response_under_a_link():
    df = uniform(2000)[["x", "u"]]
    df["u"] = df.u.mask(df.index < 400)
    model = pdprof.wrap(lambda d: d.x - 3 * d.u.isna(), inverse=np.exp)
    row = df.explain.diagnose(model).loc["u"]
    shift = np.exp(df.x).mean() * (np.exp(-3) - 1)
    assert row.missing_effect == pytest.approx(shift)
    assert row.response_importance == pytest.approx(-shift * np.sqrt(0.2 * 0.8))


@pytest.mark.parametrize("weighted", [False, True])
def test_extrapolation_is_the_share_of_made_up_rows_that_never_occur(weighted):
    cells = [(a, (a + step) % 6, free) for a in range(6) for step in (0, 1) for free in range(2)]
    df = pd.DataFrame(cells * 20, columns=["a", "b", "free"])
    w = np.where(weighted & (df.a == 0), 3.0, 1.0)
    real = set(zip(df.a, df.b, strict=True))
    unseen = np.mean([np.average([(level, b) not in real for b in df.b], weights=w) for level in df.a.unique()])
    table = df.explain.diagnose(lambda d: d.sum(axis=1), categorical=list(df), weights=w)
    close(table.extrapolation[["a", "free"]], [unseen, 0])
    close(unseen, 2 / 3)


@pytest.mark.parametrize(("correlation", "verdict"), [(0.0, "agree"), (0.95, "differ")])
def test_profiles_must_also_agree_on_the_scale_that_is_drawn(correlation, verdict):
    x, noise = np.random.default_rng(0).normal(size=(2, 3000))
    df = pd.DataFrame({"x": x, "u": correlation * x + np.sqrt(1 - correlation**2) * noise})
    model = LogisticRegression().fit(df, 3 * (df.x - df.u) + np.random.default_rng(1).logistic(size=3000) > 0)
    row = df.explain.diagnose(model).loc["x"]
    assert row.al_gap < 1e-6
    assert row.verdict == verdict
    assert ("not on the link scale" in row.advice) == (verdict == "differ")
    assert df.explain.diagnose(model, scale="link").verdict["x"] == "agree"


def test_an_importance_that_few_rows_stand_behind_says_so():
    df = pd.DataFrame({"x": np.linspace(0, 1, 100), "pool": [0.0, 10.0] * 3 + [np.nan] * 94})

    def model(d):
        return 5 * d.x + d.pool.fillna(5)

    with pytest.warns(pdprof.LeftOutWarning, match="Most rows have no value of 'pool'"):
        sizes = df.explain.profile(model).explain.importance()
    assert sizes.sel(variable="pool") == pytest.approx(5)
    with pytest.warns(pdprof.LeftOutWarning, match="response_importance"):
        table = df.explain.diagnose(model)
    assert table.response_importance.idxmax() == "x"
    assert table.index.tolist() == ["x", "pool"]
