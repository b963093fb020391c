"""The tree engine against the model's own predictions, on seeded random models."""

import importlib.util
import subprocess
import sys
import threading
import time
from dataclasses import replace
from functools import partial

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xarray as xr
import xgboost
from sklearn import ensemble, tree
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_validate
from sklearn.neighbors import KNeighborsRegressor

import pdprof
from pdprof._engines.trees import readers
from pdprof._engines.trees.threads import in_threads
from tests.plain import close, curves

rng = np.random.default_rng(1)
N = 300
PLAIN = pd.DataFrame({"a": rng.normal(size=N), "b": rng.integers(-3, 4, N), "c": rng.exponential(size=N).round(1)})
LEVELS = pd.Categorical.from_codes(rng.integers(-1, 40, N), [f"level {k}" for k in rng.permutation(40)])
GAPS = PLAIN.assign(a=PLAIN.a.mask(rng.random(N) < 0.15), c=PLAIN.c.mask(PLAIN.b == 3))
MIXED = GAPS.assign(d=LEVELS, e=pd.Categorical(rng.choice(list("xyz"), N), list("zxy"), ordered=True))
SIGNAL = PLAIN.a * PLAIN.b + 2 * PLAIN.c + LEVELS.codes % 3 + 3 * GAPS.a.isna() + rng.normal(size=N)
TARGETS = {
    "number": SIGNAL,
    "positive": np.exp(SIGNAL / 4),
    "share": SIGNAL.rank(pct=True),
    "two": (SIGNAL > 2).astype(int),
    "three": np.digitize(SIGNAL, [2, 4]),
    "pair": np.column_stack([SIGNAL, PLAIN.a**2]),
}
TEXT = GAPS.assign(
    d=LEVELS.add_categories('é"').fillna('é"'), e=rng.choice(list("xyz"), N), f=rng.integers(-2, 3, N), g=SIGNAL > 3
)
NAMED = {"cat_features": list("defg"), "iterations": 40, "learning_rate": 0.3, "max_ctr_complexity": 4}
SIDE = {"weights": rng.integers(0, 4, N), "by": rng.choice(["u", "v"], N)}


def light(kind=lightgbm.LGBMRegressor, **options):
    return kind(n_estimators=8, min_child_samples=4, min_data_per_group=3, verbose=-1, n_jobs=1, **options)


def extreme(kind=xgboost.XGBRegressor, **options):
    return kind(**{"n_estimators": 8, "enable_categorical": True, "n_jobs": 1, **options})


def cat(kind=catboost.CatBoostRegressor, **options):
    return kind(
        **{"iterations": 12, "depth": 4, "verbose": 0, "allow_writing_files": False, "thread_count": 1, **options}
    )


def sk(name, **options):
    kind = getattr(ensemble, name, None) or getattr(tree, name)
    size = (
        {"max_iter": 8, "min_samples_leaf": 4} if "Hist" in name else {} if hasattr(tree, name) else {"n_estimators": 6}
    )
    return kind(random_state=0, **size, **options)


MODELS = {
    "tree": (sk("DecisionTreeRegressor"), GAPS, "number"),
    "stump": (sk("DecisionTreeRegressor", min_samples_split=999), PLAIN, "number"),
    "tree classifier": (sk("ExtraTreeClassifier"), PLAIN, "three"),
    "forest": (sk("RandomForestRegressor"), GAPS, "pair"),
    "forest classifier": (sk("RandomForestClassifier", class_weight="balanced"), GAPS, "two"),
    "extra trees": (sk("ExtraTreesRegressor"), PLAIN, "number"),
    "boosting": (sk("GradientBoostingRegressor", loss="huber", n_iter_no_change=1), PLAIN, "number"),
    "boosting exponential": (sk("GradientBoostingClassifier", loss="exponential"), PLAIN, "two"),
    "boosting multiclass": (sk("GradientBoostingClassifier"), PLAIN, "three"),
    "histogram": (sk("HistGradientBoostingRegressor", early_stopping=True), MIXED, "number"),
    "histogram poisson": (sk("HistGradientBoostingRegressor", loss="poisson"), GAPS, "positive"),
    "histogram binary": (sk("HistGradientBoostingClassifier"), MIXED, "two"),
    "histogram multiclass": (sk("HistGradientBoostingClassifier"), MIXED, "three"),
    "lightgbm": (light(), MIXED, "number"),
    "lightgbm constant": (light(min_split_gain=1e9), PLAIN, "number"),
    "lightgbm zero as missing": (light(zero_as_missing=True), GAPS, "number"),
    "lightgbm never missing": (light(use_missing=False), GAPS, "number"),
    "lightgbm square root": (light(reg_sqrt=True), PLAIN, "number"),
    "lightgbm dart": (light(boosting_type="dart", objective="tweedie"), GAPS, "positive"),
    "lightgbm forest": (light(lightgbm.LGBMClassifier, boosting_type="rf", colsample_bytree=0.7), MIXED, "three"),
    "lightgbm binary": (light(lightgbm.LGBMClassifier, sigmoid=0.6), MIXED, "two"),
    "lightgbm one against all": (light(lightgbm.LGBMClassifier, objective="multiclassova"), GAPS, "three"),
    "lightgbm softplus": (light(objective="cross_entropy_lambda"), GAPS, "share"),
    "xgboost": (extreme(), MIXED, "number"),
    "xgboost zero as missing": (extreme(missing=0), PLAIN, "number"),
    "xgboost pruned": (extreme(tree_method="exact", gamma=20, enable_categorical=False), GAPS, "number"),
    "xgboost dart": (extreme(booster="dart", rate_drop=0.4, objective="reg:gamma"), MIXED, "positive"),
    "xgboost forest": (extreme(xgboost.XGBRFRegressor), GAPS, "pair"),
    "xgboost binary": (extreme(xgboost.XGBClassifier), MIXED, "two"),
    "xgboost raw logit": (extreme(xgboost.XGBClassifier, objective="binary:logitraw"), GAPS, "two"),
    "xgboost multiclass": (extreme(xgboost.XGBClassifier, num_parallel_tree=2), MIXED, "three"),
    "catboost": (cat(), GAPS, "number"),
    "catboost gaps highest": (cat(nan_mode="Max", loss_function="Poisson"), GAPS, "positive"),
    "catboost pair": (cat(loss_function="MultiRMSE"), PLAIN, "pair"),
    "catboost by loss": (cat(grow_policy="Lossguide"), GAPS, "number"),
    "catboost binary": (cat(catboost.CatBoostClassifier), GAPS, "two"),
    "catboost one against all": (cat(catboost.CatBoostClassifier, loss_function="MultiClassOneVsAll"), PLAIN, "three"),
    "catboost categories": (cat(**NAMED), TEXT, "number"),
    "catboost one-hot": (cat(cat_features=list("defg"), one_hot_max_size=5), TEXT, "number"),
    "catboost categories multiclass": (cat(catboost.CatBoostClassifier, **NAMED), TEXT, "three"),
    "catboost categories by depth": (cat(catboost.CatBoostClassifier, **NAMED, grow_policy="Depthwise"), TEXT, "three"),
    "catboost other statistics": (
        cat(
            **NAMED,
            simple_ctr=["Buckets:TargetBorderCount=3", "Counter:Prior=9"],
            combinations_ctr=["BinarizedTargetMeanValue"],
        ),
        TEXT,
        "number",
    ),
}


def assert_same(df, model, kind, **options):
    fast, plain = (df.explain.profile(model, None, kind, engine=name, **options) for name in ("trees", "predict"))
    assert (fast.attrs["engine"], plain.attrs["engine"]) == ("trees", "predict")
    assert list(fast) == list(plain)
    for name in set(fast) - {"band_check"}:  # a fingerprint, which any rounding changes
        close(fast[name], plain[name], 1e-5 if type(model).__module__.startswith("xgboost") else 1e-11)


@pytest.mark.parametrize("name", MODELS)
def test_every_kind_and_option(name):
    model, df, target = MODELS[name]
    model.fit(df, TARGETS[target])
    if "catboost" in name:  # only the reader is its own
        assert_same(df[:60], model, "ice", grid={"a": 9, "c": 9})
        assert_same(df[:60], model, "pd", grid={"a": 9, "c": 9}, scale="link")
        return
    assert_same(df, model, ["all", "ice"], grid={"a": 70}, ci=0.9, uncertainty="rows", **SIDE)
    assert_same(df, model, "pd", grid={"a": 130})
    assert_same(df, model, "pd", target="b" if target in ("number", "pair") else None, **SIDE)
    assert_same(df, model, ["ld", "al"], bandwidth=0)
    if "tree" not in name and "forest classifier" not in name:
        assert_same(df, model, "pd", scale="link", output=0 if target in ("two", "three") else None)


def thresholds(model):
    if isinstance(model, lightgbm.LGBMModel):
        return model.booster_.trees_to_dataframe().query("split_feature == 'a'").threshold
    if isinstance(model, xgboost.XGBModel):
        return model.get_booster().trees_to_dataframe().query("Feature == 'a'").Split.astype("float32")
    if hasattr(model, "tree_"):
        return model.tree_.threshold[model.tree_.feature == 0]
    nodes = np.concatenate([stage[0].nodes for stage in model._predictors])
    return nodes["num_threshold"][(nodes["feature_idx"] == 0) & (nodes["is_leaf"] == 0)]


@pytest.mark.parametrize("name", ["tree", "histogram", "lightgbm", "xgboost"])
def test_values_on_and_beside_thresholds_and_unseen_gaps(name):
    model = MODELS[name][0].fit(PLAIN, SIGNAL)
    on = np.unique(np.asarray(thresholds(model), float))[::2]
    beside = [np.nextafter(on.astype(dtype), dtype(side)) for dtype in (np.float32, float) for side in (-99, 99)]
    points = np.unique(np.concatenate([on, *beside, [0, 1e-36, -1e-35]]))
    df = GAPS[:60].assign(a=rng.choice(points, 60))
    ds = df.explain.profile(model, ["a", "b"], "ice", grid={"a": points}, engine="trees")
    for var in ("a", "b"):
        one = ds.explain[var]
        close(one.ice, curves(model.predict, df, var, one.grid.values), 1e-6 if name == "xgboost" else 1e-12)


def test_early_stopping_and_bare_boosters():
    fit = {"X": GAPS[:200], "y": SIGNAL[:200], "eval_set": [(GAPS[200:], SIGNAL[200:])]}
    stopped = extreme(n_estimators=60, learning_rate=0.9, early_stopping_rounds=5).fit(**fit, verbose=False)
    assert stopped.best_iteration + 1 < stopped.get_booster().num_boosted_rounds()
    train, valid = (lightgbm.Dataset(GAPS[part], SIGNAL[part]) for part in (slice(200), slice(200, None)))
    settings = {"learning_rate": 0.9, "min_data": 2, "verbose": -1, "early_stopping_round": 5}
    booster = lightgbm.train(settings, train, 60, [valid], keep_training_booster=True)
    assert booster.best_iteration < booster.current_iteration()
    for model in (stopped, stopped.get_booster(), booster):
        assert_same(GAPS, model, "all")


@pytest.mark.parametrize("name", ["histogram", "lightgbm"])
def test_unseen_levels(name):
    model = MODELS[name][0].fit(MIXED, SIGNAL)
    with pytest.warns(pdprof.ExtrapolationWarning, match="never saw 'new'"):
        assert_same(MIXED.assign(d=MIXED.d.cat.rename_categories({"level 3": "new"})), model, ["all", "ice"])


def test_many_rows_in_several_blocks_and_chunks():
    model = MODELS["lightgbm"][0].fit(MIXED, SIGNAL)
    many = MIXED.sample(20_000, replace=True, random_state=0)
    for kind, options in (("pd", {}), ("pd", {"weights": many.b + 3}), (["pd", "al"], {})):
        assert_same(many, model, kind, grid={"a": 5, "c": 5, "d": ["level 1", "level 2"]}, **options)


class Doubled(tree.DecisionTreeRegressor):
    def predict(self, X):
        return 2 * super().predict(X)


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (KNeighborsRegressor(), "KNeighborsRegressor"),
        (Doubled(), "Doubled"),
        (light(linear_tree=True), "linear_tree"),
        (xgboost.XGBRegressor(booster="gblinear", n_estimators=2), "gblinear"),
        (sk("GradientBoostingRegressor", init=Ridge()), "init"),
    ],
)
def test_other_models_are_refused_with_the_reason(model, reason, monkeypatch):
    model.fit(PLAIN, SIGNAL)
    with pytest.raises(ValueError, match=reason):
        PLAIN.explain.profile(model, "a", engine="trees")
    monkeypatch.setattr("pdprof._engines.base._LEAST_PREDICTIONS", 0)
    ds = PLAIN.explain.profile(model, "a")
    assert ds.attrs["engine"] == "predict"
    assert reason in ds.attrs["engine_reason"]


def test_a_misread_model_fails_the_probe(monkeypatch):
    model, read = sk("RandomForestRegressor").fit(PLAIN, SIGNAL), readers.read_sklearn._read_forest
    many = PLAIN.sample(9_000, replace=True, random_state=0)
    assert many.explain.profile(model, grid=200).attrs["engine"] == "trees"
    wrong = lambda adapter: replace(read(adapter), intercept=np.array([1e-6]))  # noqa: E731
    monkeypatch.setitem(readers.read_sklearn.READERS, "RandomForestRegressor", wrong)
    assert "probe rows differ" in many.explain.profile(model, grid=200).attrs["engine_reason"]
    with pytest.raises(ValueError, match="probe rows differ"):
        many.explain.profile(model, "b", engine="trees")


def test_values_that_the_model_refuses_raise_its_own_error():
    model = sk("GradientBoostingRegressor").fit(PLAIN, SIGNAL)
    with pytest.raises(ValueError, match="Input X contains NaN"):
        PLAIN.assign(c=PLAIN.c.mask(PLAIN.index == 7)).explain.profile(model, "a", engine="trees")


def test_without_numba(monkeypatch):
    model = sk("RandomForestRegressor").fit(PLAIN, SIGNAL)
    find = importlib.util.find_spec
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None if name == "numba" else find(name))
    assert "numba" in PLAIN.explain.profile(model, kind="all", grid=200).attrs["engine_reason"]
    with pytest.raises(ValueError, match=r"pip install .*\[fast\]"):
        PLAIN.explain.profile(model, "a", "all", engine="trees")
    assert_same(PLAIN, model, "pd", **SIDE)


@pytest.mark.slow
def test_numba_is_not_loaded_for_a_small_job_or_for_partial_dependence():
    script = (
        "import sys, pandas as pd, pdprof; from sklearn.ensemble import GradientBoostingRegressor as Trees\n"
        "df = pd.DataFrame({'a': range(3000)}); model = Trees().fit(df, df.a)\n"
        "assert 'compiled' in df.explain.profile(model, 'a', 'all').attrs['engine_reason']\n"
        "assert df.explain.profile(model, 'a').attrs['engine'] == 'trees' and 'numba' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("is_compiled", [False, True])
def test_counting_with_and_without_compiled_loops(is_compiled, monkeypatch):
    monkeypatch.setattr("pdprof._engines.trees.bitsets.repays_the_wait", lambda module, saved: is_compiled)
    model = MODELS["lightgbm"][0].fit(MIXED, SIGNAL)
    for options in ({"by": SIDE["by"]}, SIDE):
        assert_same(MIXED, model, "pd", grid={"a": 5, "c": 5}, **options)


def test_sweeps_in_several_bands(monkeypatch):
    monkeypatch.setattr("pdprof._engines.trees.lanes.BAND_POINTS", 20)
    assert_same(MIXED, MODELS["lightgbm forest"][0].fit(MIXED, TARGETS["three"]), ["all", "ice"], grid={"c": 70})


def test_catboost_on_levels_that_it_has_not_seen():
    model = MODELS["catboost other statistics"][0].fit(TEXT, SIGNAL)
    unseen = TEXT.assign(d=TEXT.d.cat.rename_categories(lambda level: level.replace("1", "one")), f=TEXT.f * 2)
    assert_same(unseen[:80], model, "ice")
    assert "in combination" in unseen.explain.profile(model, engine="trees").attrs["engine_reason"]
    with pytest.raises(catboost.CatBoostError, match="cat_feature"):
        TEXT.assign(e=TEXT.e.mask(TEXT.index == 7)).explain.profile(model, "a", engine="trees")


def test_an_interrupt_leaves_no_work_running():
    begun = []

    def interrupt(part):
        raise KeyboardInterrupt

    before = threading.active_count()
    with pytest.raises(KeyboardInterrupt):
        in_threads(lambda part: begun.append(part) or time.sleep(0.01), range(1000), 2, interrupt)
    assert len(begun) < 500
    assert threading.active_count() == before


@pytest.mark.parametrize(
    "name", ["forest", "histogram", "lightgbm forest", "xgboost binary", "catboost", "catboost one-hot"]
)
@pytest.mark.parametrize("options", [{}, {"weights": SIDE["weights"][:30], "var": ["c", "a"]}])
def test_h_statistics(name, options, monkeypatch):
    monkeypatch.setattr("pdprof._engines.trees.bitsets.has_numba", lambda: name < "h")
    monkeypatch.setattr("pdprof._engines.trees.bitsets.repays_the_wait", lambda module, saved: True)
    model, df, target = MODELS[name]
    run = partial(df[:30].explain.interactions, model.fit(df, TARGETS[target]), **options)
    fast, plain = run(), run(engine="predict")
    assert (fast.attrs["engine"], fast.attrs.get("engine_reason")) == ("trees", None)
    xr.testing.assert_allclose(fast, plain, atol=1e-5 if "xgboost" in name else 1e-11, rtol=0)


def test_h_statistics_on_many_rows_equal_those_of_weighted_ones(monkeypatch):
    monkeypatch.setattr("pdprof._engines.trees.boxes._MOST_BLOCK_WORDS", 2)
    monkeypatch.setattr("pdprof._stats.corners._STRIP_CELLS", 1)
    model, weights = sk("ExtraTreesRegressor", max_depth=8).fit(PLAIN, SIGNAL), SIDE["weights"]
    ds = PLAIN.loc[PLAIN.index.repeat(weights)].explain.interactions(model)
    assert ds.attrs["rows"] == weights.sum() > 300
    xr.testing.assert_allclose(ds, PLAIN.explain.interactions(model, weights=weights, engine="predict"), atol=1e-11)


def test_h_statistics_come_from_a_sample_where_the_trees_do_not_add_up():
    model, many = light(lightgbm.LGBMClassifier).fit(PLAIN, TARGETS["two"]), pd.concat([PLAIN, PLAIN[:100]])
    assert many.explain.interactions(model).attrs["rows"] == 400
    assert PLAIN[:9].explain.interactions(MODELS["stump"][0].fit(PLAIN, SIGNAL)).h2_total == 0
    assert many.explain.interactions(model, sample=50).attrs["rows"] == 50
    ds = many.explain.interactions(model, "b", scale="response")
    assert (ds.attrs["rows"], ds.attrs["sample"]) == (300, 300)
    assert "link scale" in ds.attrs["engine_reason"]


def test_miscounted_h_statistics_fail_the_probe(monkeypatch):
    monkeypatch.setattr("pdprof._engines.trees.pairs.corner_sums", lambda *given: 0)
    model = light().fit(PLAIN, SIGNAL)
    ds = PLAIN[:20].explain.interactions(model)
    assert "probe rows differ" in ds.attrs["engine_reason"]
    xr.testing.assert_allclose(ds, PLAIN[:20].explain.interactions(model.predict))


def test_h_statistics_of_folds():
    folds = pdprof.folds(cross_validate(light(), PLAIN, SIGNAL, cv=3, return_estimator=True, return_indices=True))
    fast, plain = (PLAIN.explain.interactions(folds, sample=25, engine=name) for name in ("auto", "predict"))
    assert fast.attrs["engine"] == "trees"
    xr.testing.assert_allclose(fast, plain, atol=1e-11)


def test_deep_trees_whose_rows_are_sorted_give_each_row_its_own_curve():
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(900, 3)), columns=list("abc"))
    model = ensemble.RandomForestRegressor(3, random_state=0).fit(rows, rows.a * rows.b + rows.c)
    assert model.estimators_[0].tree_.node_count > 1000
    grid = np.linspace(-2, 2, 70)
    ds = rows.explain.profile(model, "a", "individual", grid=grid, engine="trees")
    close(ds.ice, curves(model.predict, rows, "a", grid))
    close(ds.row_prediction, model.predict(rows))
    fast, plain = (rows.explain.profile(model, kind="accumulated", engine=name) for name in ("trees", "predict"))
    close(fast.yhat, plain.yhat)
