import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf
import xarray as xr
import xgboost
from sklearn.linear_model import LinearRegression, LogisticRegression, QuantileRegressor
from sklearn.model_selection import RepeatedKFold, cross_validate
from statsmodels.stats.multitest import multipletests

import pdprof
from pdprof._explain.weak_spots import run
from pdprof._stats.spots.confirm import Halves, holm
from tests import spot_simulations as simulations
from tests.plain import close, r_table

COLUMNS = ["condition", "variables", "share", "n", "actual", "expected", "lower", "upper", "p"]


@pytest.fixture
def df():
    """The young have a mean that is 2 above the prediction."""
    rng, rows = np.random.default_rng(1), 2000
    df = pd.DataFrame({"age": rng.integers(18, 38, rows), "x": rng.normal(size=rows)})
    return df.assign(pred=df.x, y=df.x + 2 * (df.age <= 20) + rng.normal(size=rows))


def unsearched(df, clusters=None):
    return df.iloc[Halves.of(len(df), clusters, seed=0).tested]


def test_the_table_names_the_planted_rows(df):
    spots = df.explain.weak_spots("pred", "y")
    assert list(spots) == COLUMNS
    assert (spots.index.name, spots.index.tolist()) == ("spot", ["age ≤ 20"])
    assert spots.iloc[0, :4].tolist() == ["age <= 20", ("age",), (df.age <= 20).mean(), (df.age <= 20).sum()]
    assert (spots.attrs["searched"], spots.attrs["paired"], spots.attrs["n_measured"]) == (True, ["age", "x"], 1000)


def test_the_ratio_and_its_interval_are_those_of_calibration_on_the_half_not_searched(df):
    rng = np.random.default_rng(2)
    df = df.assign(w=rng.integers(1, 4, len(df)), years=rng.uniform(0.5, 2, len(df)), pred=np.exp(0.2 * df.x))
    df = df.assign(y=rng.poisson(df.pred * df.years * (1 + (df.age <= 20))), site=np.arange(len(df)) % 100)
    roles = {"weights": "w", "exposure": "years", "cluster": "site"}
    spots = df.explain.weak_spots("pred", "y", ci=0.9, **roles)
    spot, half = spots.loc["age ≤ 20"], unsearched(df, df.site.to_numpy())
    assert spots.attrs["paired"] == ["age", "x"]
    assert half.site.nunique() == 50
    young = half[half.age <= 20]
    close(spot.actual / spot.expected, young.w @ young.y / (young.w @ (young.pred * young.years)))
    close(spot.expected, np.average(df.pred, weights=df.w * df.years * (df.age <= 20)))
    close(spot.share, np.average(df.age <= 20, weights=df.w * df.years))
    bins = half.explain.calibration("pred", "y", half.age > 20, ci=0.9, **roles)
    close([spot.lower / spot.expected, spot.upper / spot.expected], [bins.lower[0], bins.upper[0]])


def test_an_error_that_only_the_searched_half_has_is_no_spot(df):
    half = unsearched(df)
    df.loc[half.index, "y"] -= 2 * (half.age <= 20)
    spots = df.explain.weak_spots("pred", "y")
    assert spots.empty
    assert list(spots) == COLUMNS
    assert spots.attrs["searched"]
    assert spots.attrs["tested"] >= 1


def test_loss_is_set_against_that_of_the_other_rows(df):
    spot = df.explain.weak_spots("pred", "y", kind="loss").loc["age ≤ 20"]
    half = unsearched(df)
    close([spot.expected, spot.actual], ((half.y - half.pred) ** 2).groupby(half.age <= 20).mean())


def test_the_interval_covers_the_mean_of_all_the_spots_rows_however_their_predictions_vary(df):
    steep = 1000 * df.x
    spot = df.explain.weak_spots(steep, steep + df.y - df.pred, "age", ci=0.999).loc["age ≤ 20"]
    assert spot.lower < steep[df.age <= 20].mean() + 2 < spot.upper < spot.lower + 1


def test_holms_adjustment():
    p_values = np.array([0.04, 0.001, 0.03, 0.7, 0.012, 0.9])
    close(holm(p_values), multipletests(p_values, method="holm")[1])


def test_two_errors_come_by_cost_and_top_and_min_share_limit_them(df):
    df = df.assign(town=np.arange(len(df)) % 5, y=lambda d: d.y - 2.5 * (d.town == 3))
    spots = df.explain.weak_spots("pred", "y", categorical="town")
    assert spots.index.tolist() == ["town = 3", "age ≤ 20"]
    assert len(df.explain.weak_spots("pred", "y", top=1)) == 1
    assert df.explain.weak_spots("pred", "y", min_share=0.3).share.min() >= 0.3


def test_errors_of_two_columns_that_add_up_are_not_called_an_interaction(df):
    flags = pd.DataFrame({"old": df.age > 27, "high": df.x > 0})
    y = 1.0 * flags.old + flags.high + np.random.default_rng(0).normal(size=len(df))
    assert sorted(flags.explain.weak_spots(0 * y + 1, y).variables) == [("high",), ("old",)]


@pytest.mark.parametrize("wrong", [lambda true: true + 5, lambda true: true * 1.3, lambda true: true])
@pytest.mark.parametrize("noise", [0, 1])
def test_an_error_in_the_total_is_no_spot(df, wrong, noise):
    true = 20 + 3 * df.x
    y = true + noise * np.random.default_rng(0).normal(size=len(df))
    assert df.explain.weak_spots(wrong(true), y, ["age", "x"]).empty


def test_odds_that_are_all_too_high_are_no_spot(df):
    odds = np.exp(df.x - 2)
    y = np.random.default_rng(0).random(len(df)) < odds / (1 + odds)
    assert df.explain.weak_spots(8 * odds / (1 + 8 * odds), y, ["age", "x"]).empty


def test_the_rows_that_are_wrong_are_named_though_they_are_the_most(df):
    spots = df.explain.weak_spots(df.pred + 2, "y", ["age", "x"])
    assert spots.index.tolist() == ["age > 20"]


def gapped(values):
    return values.where(np.arange(len(values)) % 7 > 0)


CODINGS = {
    "float32": lambda age: (age / 10).astype("float32"),
    "dates": lambda age: pd.Timestamp("2020-01-01", tz="Europe/Oslo") + pd.to_timedelta(age, "D"),
    "text": lambda age: "it's `" + age.astype(str),
    "category with gaps": lambda age: gapped(age.astype("category")),
    "nullable": lambda age: gapped(age.astype("Int64")),
    "infinite": lambda age: age.where(age < 37, np.inf),
    "flag": lambda age: age <= 20,
    "missing": lambda age: age.where(age > 20),
    "low or missing": lambda age: age.where(age != 19),
}


@pytest.mark.parametrize("coding", CODINGS)
def test_a_condition_selects_just_the_spots_rows(df, coding):
    coded = CODINGS[coding](df.age)
    is_wrong = (df.age <= 20) & (coded.notna() | ("missing" in coding))
    frame = pd.DataFrame({"the age": coded, "x": df.x}).set_axis(np.arange(len(df)) // 2)
    y = (df.y + 4 * is_wrong - 2 * (df.age <= 20)).to_numpy()
    spot = frame.explain.weak_spots(df.pred.to_numpy(), y).iloc[0]
    assert frame.reset_index(drop=True).query(spot.condition).index.equals(df.index[is_wrong])
    assert spot.n == is_wrong.sum()


def test_a_condition_knows_the_models_code_for_a_gap(df):
    df["age"] = df.age.where(df.age < 36, -99)
    model = xgboost.XGBRegressor(n_estimators=20, max_depth=2, missing=-99).fit(df[["age", "x"]], df.pred)
    for is_wrong in (df.age.between(18, 20), df.age == -99):
        spot = df.explain.weak_spots(model, df.pred + 3 * is_wrong + np.sin(np.arange(len(df)))).iloc[0]
        assert df.query(spot.condition).index.equals(df.index[is_wrong])


def test_a_model_is_searched_by_its_inputs_and_predicts_once(df):
    seen = []

    def model(frame):
        seen.append(len(frame))
        return frame.x

    assert df.explain.weak_spots(model, "y", features=["x"]).empty
    seen.clear()
    assert df.explain.weak_spots(model, "y", ["x", "age"], features=["x"]).variables.tolist() == [("age",)]
    assert len(df) <= sum(seen) < 1.5 * len(df)


def test_each_prediction_of_a_dict_gets_what_it_would_alone(df):
    given = {"right": df.pred + 2 * (df.age <= 20), "wrong": df.pred}
    spots = df.explain.weak_spots(given, "y", ["age", "x"])
    assert spots.index.names == ["prediction", "spot"]
    assert list(spots.attrs["tested"]) == list(given)
    assert spots.index.tolist() == [("wrong", "age ≤ 20")]
    pd.testing.assert_frame_equal(spots.loc["wrong"], df.explain.weak_spots(df.pred, "y", ["age", "x"]))


def test_several_classes_are_each_set_against_the_rest(df):
    chance = np.random.default_rng(0).random(len(df))
    df["kind"] = np.where(chance < 0.3, "a", np.where(chance < np.where(df.age <= 20, 0.95, 0.6), "b", "c"))
    model = LogisticRegression().fit(df[["x"]], df.kind)
    spots = df.explain.weak_spots(model, "kind", ["age", "x"])
    assert sorted(spots.index) == [("b", "age ≤ 20"), ("c", "age ≤ 20")]
    young = unsearched(df).query("age <= 20")
    error = (young.kind == "b") - model.predict_proba(young[["x"]])[:, 1]
    close((spots.actual - spots.expected)["b", "age ≤ 20"], error.mean())
    assert df.explain.weak_spots(model, "kind", "age", output="c").index.tolist() == ["age ≤ 20"]
    assert df.explain.weak_spots(model, "kind", "age", kind="loss").index.names == ["spot"]


def test_repeated_folds_count_a_row_once(df):
    splits = RepeatedKFold(n_splits=3, n_repeats=3, random_state=0)
    cv = cross_validate(LinearRegression(), df[["x"]], df.y, cv=splits, return_estimator=True, return_indices=True)
    spots = df.explain.weak_spots(pdprof.folds(cv, data=df), "y", ["age", "x"])
    spot, young = spots.loc["age ≤ 20"], unsearched(df).query("age <= 20")
    assert (spot.n, spots.attrs["n_measured"]) == ((df.age <= 20).sum(), 1000)
    assert (spot.upper - spot.lower) / 2 == pytest.approx(1.97 * (young.y - young.pred).sem(), rel=0.05)


def test_other_tables_give_the_same(df):
    want = df.explain.weak_spots("pred", "y")
    for table in (
        dd.from_pandas(df, npartitions=3),
        pl.from_pandas(df),
        xr.Dataset.from_dataframe(df).drop_vars("index"),
    ):
        pd.testing.assert_frame_equal(pdprof.weak_spots(table, "pred", "y"), want)


def test_a_map_is_searched_by_its_coordinates():
    ds = xr.Dataset(coords={"lat": np.arange(20.0), "lon": np.arange(20.0)})
    noise = np.random.default_rng(0).normal(size=(20, 20))
    ds = ds.assign(pred=0 * ds.lat * ds.lon, y=4 * ((ds.lat > 11) & (ds.lon < 8)) + noise)
    spot = ds.explain.weak_spots("pred", "y").iloc[0]
    assert (spot.variables, spot.n) == (("lat", "lon"), 64)


def test_a_large_dask_frame_is_sampled_and_says_so(df, monkeypatch):
    monkeypatch.setattr(run, "MOST_FITTED_ROWS", 800)
    with pytest.warns(pdprof.LeftOutWarning, match="sample of 800 of the Dask frame's 2,000 rows"):
        spots = pdprof.weak_spots(dd.from_pandas(df, npartitions=3), "pred", "y")
    assert (spots.index[0], spots.attrs["n_measured"]) == ("age ≤ 20", 400)


def test_rows_without_weight_or_target_play_no_part(df):
    more = pd.concat([df[:50].assign(y=np.nan, w=1), df[:50].assign(y=99, w=0), df.assign(w=1e-9)])
    pd.testing.assert_frame_equal(more.explain.weak_spots("pred", "y", weights="w"), df.explain.weak_spots("pred", "y"))


@pytest.mark.filterwarnings("ignore:DataFrame.query in pandas 2")  # which cannot spell these names
def test_a_wide_table_says_which_columns_were_paired(df):
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(len(df), 80)))
    crossing = (wide[70] > 0) == (wide[75] > 0)
    spots = wide.explain.weak_spots(wide[70] + wide[75], wide[70] + wide[75] + 2 * crossing - 1 + df.x)
    assert len(spots.attrs["paired"]) == 40
    assert spots.variables.iloc[0] == (70, 75)


@pytest.mark.parametrize(
    ("change", "options", "reason"),
    [
        (lambda df: df[:1], {}, "fewer than 20 rows"),
        (lambda df: df[:19], {}, "fewer than 20 rows"),
        (lambda df: df.assign(site=df.index % 12), {"cluster": "site"}, "fewer than 20 clusters"),
        (lambda df: df.assign(y=df.index < 6, pred=0.01), {}, "fewer than 5 rows with an event"),
        (lambda df: df.assign(age=1), {"var": "age"}, "no column"),
    ],
)
def test_too_little_data_is_no_finding(df, change, options, reason):
    with pytest.warns(pdprof.PdprofWarning, match=f"No search .* {reason}"):
        spots = change(df).explain.weak_spots("pred", "y", **options)
    assert spots.empty
    assert not spots.attrs["searched"]
    assert reason in spots.attrs["reason"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "noise"}, "kind='noise' is not known"),
        ({"loss": "squared"}, "no part in a search for bias"),
        ({"top": 0}, "too small"),
        ({"min_share": 2}, "share of the rows"),
        ({"ci": None}, "confidence level"),
        ({"var": ["y", "age"]}, "holds the target"),
        ({"features": ["x"]}, "holds no model"),
        ({"output": 1}, "holds no model"),
        ({"var": "x", "categorical": "age"}, "no rule may use"),
    ],
)
def test_bad_or_idle_arguments_raise(df, options, message):
    with pytest.raises(ValueError, match=message):
        df.explain.weak_spots("pred", "y", **options)


def test_a_quantile_has_a_loss_but_no_bias(df):
    model = QuantileRegressor(quantile=0.8, alpha=0).fit(df[["x"]][:200], df.y[:200])
    with pytest.raises(ValueError, match='kind="loss"'):
        df.explain.weak_spots(model, "y")
    assert df.explain.weak_spots(model, "y", "age", kind="loss").attrs["loss"] == ("quantile", 0.8)


def test_wages_are_not_straight_in_age():
    wages = r_table("ISLR", "Wage")
    fit = smf.ols("wage ~ age + year + education + jobclass + health + maritl + race", wages).fit()
    for seed in range(5):
        assert wages.explain.weak_spots(fit, seed=seed).variables.iloc[0] == ("age",)


@pytest.mark.slow
@pytest.mark.parametrize("target", simulations.TARGETS)
def test_a_right_model_seldom_gets_a_spot(target):
    assert simulations.false_alarms(target, runs=50) <= 0.06


@pytest.mark.parametrize("error", simulations.ERRORS)
def test_a_planted_error_is_named_by_its_columns(error):
    assert simulations.planted(error, runs=5).named >= 0.8


def test_noise_that_grows_is_found_by_loss():
    assert simulations.growing_noise(runs=5)[0] >= 0.8


@pytest.mark.slow
def test_the_interval_of_a_spot_covers_its_true_mean():
    assert simulations.planted("a crossing", runs=60).covered >= 0.9


def test_an_error_in_a_tail_is_not_hidden_by_the_slope_that_it_gives_a_fit():
    rng, rows = np.random.default_rng(0), 15_000
    df = pd.DataFrame({"age": rng.integers(18, 80, rows)})
    df["claims"] = rng.poisson(0.15 * np.exp(df.age < 25))
    glm = smf.poisson("claims ~ age", df).fit(disp=False)
    for seed in range(6):
        first = df.explain.weak_spots(glm, "claims", seed=seed).iloc[0]
        assert df.query(first.condition).age.max() < 28
        assert first.actual > first.expected
