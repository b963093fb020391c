import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn import inspection
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import ShuffleSplit, cross_validate
from sklearn.tree import DecisionTreeRegressor

import pdprof
from pdprof import PdprofWarning

INPUTS = ["x", "z", "count"]


def formula(d):
    return 3 * d.x - d.z


@pytest.fixture
def df(frame):
    return frame.assign(y=formula(frame) + np.random.default_rng(1).normal(size=len(frame)))


def over_all_pairs(df, predict, columns, weights, loss=lambda y, z: (y - z) ** 2):
    """The rise in loss when every row takes every row's value in turn."""
    own, donor = np.divmod(np.arange(len(df) ** 2), len(df))
    pairs = df.iloc[own].assign(**{name: df[name].to_numpy()[donor] for name in columns})
    shuffled = np.average(loss(pairs.y, predict(pairs)), weights=np.outer(weights, weights).ravel())
    return shuffled - np.average(loss(df.y, predict(df)), weights=weights)


def assert_near(row, want):
    assert abs(row.importance - want) < 4 * row.se < 0.15 * abs(want)


@pytest.mark.parametrize("weighted", [False, True])
def test_it_estimates_the_mean_over_all_pairs_of_rows(df, weighted):
    weights = 1 + 9 * (df.x > 0.8) * weighted  # whole weights that go with the variable
    table = df.explain.permutation_importance(formula, "y", features=INPUTS, weights=weights, repeats=40)
    assert list(table.index) == INPUTS
    assert (table.index.name, list(table.columns), table.attrs["loss"]) == (
        "variable",
        ["importance", "se", "ratio"],
        "squared",
    )
    for name in ("x", "z"):
        assert_near(table.loc[name], over_all_pairs(df, formula, [name], weights))
    assert table.loc["count"].tolist() == [0, 0, 1]
    np.testing.assert_allclose(
        table.ratio, 1 + table.importance / np.average((df.y - formula(df)) ** 2, weights=weights)
    )


def test_it_agrees_with_scikit_learn_for_several_classes(df):
    label = pd.cut(df.y, [-99, -1, 1, 99], labels=["low", "mid", "high"]).astype(str)
    model = HistGradientBoostingClassifier(max_iter=8).fit(df[["x", "z"]], label)
    want = inspection.permutation_importance(
        model, df[["x", "z"]], label, scoring="neg_log_loss", n_repeats=30, random_state=0
    )
    table = df.explain.permutation_importance(model, label, repeats=30)
    assert (abs(table.importance - want.importances_mean) < 5 * table.se).all()
    np.testing.assert_allclose(table.se, want.importances_std / np.sqrt(30), rtol=0.4)


def test_columns_are_shuffled_together(df):
    table = df.explain.permutation_importance(formula, "y", {"both": ["x", "z"], "one": "z"}, repeats=40)
    assert_near(table.loc["both"], over_all_pairs(df, formula, ["x", "z"], np.ones(len(df))))
    alone = df.explain.permutation_importance(formula, "y", "z", repeats=40)
    assert table.loc["one"].tolist() == pytest.approx(alone.loc["z"].tolist(), rel=1e-12)


def test_row_order_changes_nothing_and_the_frame_is_left_alone(df):
    df["level"] = df.level.astype("category")
    before = df.copy()
    options = {"model": lambda d: d.x.round() + d.level.cat.codes, "target": "y", "weights": "w"}
    got = df.sample(frac=1, random_state=0).set_axis([7] * len(df)).explain.permutation_importance(**options)
    pd.testing.assert_frame_equal(got, df.explain.permutation_importance(**options))
    pd.testing.assert_frame_equal(df, before)
    assert not got.equals(df.explain.permutation_importance(**options, seed=1))


def test_groups_and_models_equal_separate_calls(df):
    models = {
        "line": LinearRegression().fit(df[["x"]], df.y),
        "tree": DecisionTreeRegressor(max_depth=4).fit(df[INPUTS], df.y),
    }
    table = df.explain.permutation_importance(models, "y", by="g")
    assert table.index.names == ["g", "model", "variable"]
    alone = df[df.g == "v"].explain.permutation_importance(models["tree"], "y")
    pd.testing.assert_frame_equal(table.xs(("v", "tree"), level=[0, 1]), alone)
    assert table.importance["u", "line", "z"] == 0


def test_exposure_is_no_variable(df):
    df["claims"] = np.random.default_rng(0).poisson(np.exp(df.x) * df.w)
    got = df.explain.permutation_importance(lambda d: np.exp(d.x) * d.w, "claims", exposure="w", features=["x", "w"])
    want = df.explain.permutation_importance(
        lambda d: np.exp(d.x), df.claims / df.w, weights="w", features=["x"], loss="poisson"
    )
    pd.testing.assert_frame_equal(got, want)


def test_folds_are_scored_out_of_fold(df):
    """A full-grown tree leans on noise in the rows that it was fitted on, and in those alone."""
    df["noise"] = np.random.default_rng(2).normal(size=len(df))
    fitted = cross_validate(
        DecisionTreeRegressor(random_state=0), df[["x", "noise"]], df.y, return_estimator=True, return_indices=True
    )

    def held_out(d):
        fold = np.asarray(d.index) // 48
        return np.choose(fold, [model.predict(d[["x", "noise"]]) for model in fitted["estimator"]])

    table = df.explain.permutation_importance(pdprof.folds(fitted), "y", repeats=30)
    assert_near(table.loc["x"], over_all_pairs(df, held_out, ["x"], np.ones(len(df))))
    assert abs(table.importance["noise"]) < 0.5


@pytest.mark.filterwarnings("ignore:.*held out by no fold")
@pytest.mark.parametrize("as_folds", [False, True])
def test_the_tree_engine_gives_plain_predictions_answer(df, as_folds):
    df = df.assign(level=df.level.astype("category"), z=df.z.mask(df.w == 1))
    model = HistGradientBoostingRegressor(max_iter=20).fit(df[["x", "z", "level"]], df.y)
    if as_folds:  # which hold some rows out twice, and some never
        options = {
            "cv": ShuffleSplit(3, test_size=0.4, random_state=0),
            "return_estimator": True,
            "return_indices": True,
        }
        model = pdprof.folds(cross_validate(model, df[["x", "z", "level"]], df.y, **options))
    fast, plain = (df.explain.permutation_importance(model, "y", engine=engine) for engine in ("trees", "predict"))
    assert (fast.attrs["engine"], plain.attrs["engine"]) == ("trees", "predict")
    pd.testing.assert_frame_equal(fast, plain, rtol=1e-9)


def test_dask(df):
    lazy, options = dd.from_pandas(df, 3), {"model": formula, "target": "y", "features": INPUTS, "by": "g"}
    pd.testing.assert_frame_equal(
        pdprof.permutation_importance(lazy, **options), df.explain.permutation_importance(**options)
    )
    with pytest.warns(PdprofWarning, match="sample of 100 of the Dask frame's 240 rows"):
        got = pdprof.permutation_importance(lazy, **options, sample=100)
    pd.testing.assert_frame_equal(got, df.explain.permutation_importance(**options, sample=100))


def test_rows_without_a_target_or_weight_are_left_out(df):
    gappy = df.assign(y=df.y.mask(df.index < 5), w=df.w.mask(df.index > 229, 0))
    options = {"model": formula, "target": "y", "features": INPUTS, "weights": "w"}
    pd.testing.assert_frame_equal(
        gappy.explain.permutation_importance(**options), df[5:230].explain.permutation_importance(**options)
    )


def test_cells_may_hold_lists(df):
    listed = df.assign(x=[[value] for value in df.x])
    table = listed.explain.permutation_importance(lambda d: 3 * d.x.str[0] - d.z, "y", "x", repeats=30)
    assert_near(table.loc["x"], over_all_pairs(df, formula, ["x"], np.ones(len(df))))


def test_what_cannot_be_measured_is_named(df):
    with pytest.warns(PdprofWarning, match="Group 0 has no usable row"):
        table = df.explain.permutation_importance(formula, "y", "x", by="count", weights="count")
    assert table.importance.isna().tolist() == [True, False, False, False, False]
    with pytest.warns(PdprofWarning, match=r"one class only\) in all 240 rows"):
        df.explain.permutation_importance(formula, df.y * 0, "x")
    with pytest.warns(PdprofWarning, match="does not take 'w' as input"):
        assert df.explain.permutation_importance(formula, "y", "w", features=INPUTS).importance["w"] == 0


def test_made_up_rows_outside_the_domain_are_named(df):
    df = df.assign(z=df.x - 1, y=df["count"])
    with pytest.raises(ValueError, match=r"with 'x' shuffled, is negative in \d+ of 240 rows"):
        df.explain.permutation_importance(lambda d: d.x - d.z, "y", ["x", "z"], loss="poisson")


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"repeats": 0}, ValueError, "at least 1"),
        ({"var": {}}, ValueError, "var is empty"),
        ({"var": {"a": ["x", "zz"]}}, KeyError, "Did you mean 'z'"),
        ({"scale": "link"}, ValueError, "scale of the target"),
        ({"model": "x"}, TypeError, "model"),
    ],
)
def test_bad_options(df, options, error, message):
    with pytest.raises(error, match=message):
        df.explain.permutation_importance(**{"model": formula, "target": "y", **options})
