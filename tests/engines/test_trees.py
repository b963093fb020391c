"""The tree engine against the model's own predictions, on seeded random models."""

import importlib.util
import subprocess
import sys
from dataclasses import replace

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn import ensemble, tree
from sklearn.linear_model import Ridge

from pdprof._engines.trees import readers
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
SIDE = {"weights": rng.integers(0, 4, N), "by": rng.choice(["u", "v"], N)}


def light(kind=lightgbm.LGBMRegressor, **options):
    return kind(n_estimators=8, min_child_samples=4, min_data_per_group=3, verbose=-1, n_jobs=1, **options)


def extreme(kind=xgboost.XGBRegressor, **options):
    return kind(**{"n_estimators": 8, "enable_categorical": True, "n_jobs": 1, **options})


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
}


def assert_same(df, model, kind, **options):
    fast, plain = (df.explain.profile(model, None, kind, engine=name, **options) for name in ("trees", "predict"))
    assert (fast.attrs["engine"], plain.attrs["engine"]) == ("trees", "predict")
    assert list(fast) == list(plain)
    for name in fast:
        close(fast[name], plain[name], 1e-5 if type(model).__module__.startswith("xgboost") else 1e-11)


@pytest.mark.parametrize("name", MODELS)
def test_every_kind_and_option(name):
    model, df, target = MODELS[name]
    model.fit(df, TARGETS[target])
    assert_same(df, model, ["all", "ice"], grid={"a": 70}, ci=0.9, **SIDE)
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
        (Ridge(), "Ridge"),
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
    assert "numba" in PLAIN.explain.profile(model, "a").attrs["engine_reason"]
    with pytest.raises(ValueError, match=r"pip install .*\[fast\]"):
        PLAIN.explain.profile(model, "a", engine="trees")


def test_a_small_job_does_not_load_numba():
    script = (
        "import sys, pandas as pd, pdprof; from sklearn.ensemble import RandomForestRegressor as Forest\n"
        "df = pd.DataFrame({'a': range(500)}); ds = df.explain.profile(Forest().fit(df, df.a), 'a')\n"
        "assert 'small' in ds.attrs['engine_reason'] and 'numba' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
