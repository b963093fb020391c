"""The one loop that asks the candidates, whatever the capability."""

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor

import pdprof
from pdprof._engines.linear.candidate import LinearCandidate
from tests.plain import close, curves

rng = np.random.default_rng(0)
X = pd.DataFrame({"a": rng.normal(size=40), "b": rng.normal(size=40)})
Y = X.a - 2 * X.b


def broken(*arguments):
    raise RuntimeError("first; second")


def test_a_shortcut_for_curves_that_breaks_warns_and_changes_no_value(monkeypatch):
    monkeypatch.setattr(LinearCandidate, "curves", broken)
    model = Ridge().fit(X, Y)
    with pytest.warns(pdprof.PdprofWarning, match="shortcut for this model failed"):
        ds = X.explain.profile(model, "a", grid=[0.0, 1.0])
    close(ds.yhat, curves(model.predict, X, "a", [0.0, 1.0]).mean(axis=0))
    assert ds.attrs["engine_reason"] == "RuntimeError: first; second"


def test_a_shortcut_for_dependences_that_breaks_warns_and_changes_no_value(monkeypatch):
    monkeypatch.setattr(LinearCandidate, "dependences", broken)
    with pytest.warns(pdprof.PdprofWarning, match="shortcut for this model failed"):
        ds = X.explain.interactions(Ridge().fit(X, Y), sample=40)
    close(ds.h2_overall, [0, 0])
    assert ds.attrs["engine_reason"].startswith("RuntimeError: first; second")


@pytest.mark.parametrize("call", ["profile", "interactions"])
def test_a_named_engine_refuses_a_wrapped_model_in_the_words_for_the_bare_one(call):
    model, messages = KNeighborsRegressor().fit(X, Y), []
    for given in (model, pdprof.wrap(model, prepare=lambda df: df[["a", "b"]] * 2)):
        with pytest.raises(ValueError, match='engine="trees" cannot serve') as raised:
            getattr(X.explain, call)(given, engine="trees")
        messages.append(str(raised.value))
    assert messages[0] == messages[1]


def test_a_reason_that_models_share_is_recorded_once():
    models = {"near": KNeighborsRegressor().fit(X, Y), "far": KNeighborsRegressor(9).fit(X, Y)}
    alone = X.explain.interactions(models["near"]).attrs["engine_reason"]
    assert X.explain.interactions(models).attrs["engine_reason"] == alone


def test_variables_that_a_shortcut_cannot_move_are_predicted_and_the_others_are_not():
    levels = np.random.default_rng(1).integers(6, size=(2, 600))
    names = np.array(list("pqrstu"))
    df = pd.DataFrame({"f": names[levels[0]], "x": np.linspace(0, 1, 600), "g": names[levels[1]]})
    quiet = {"logging_level": "Silent", "allow_writing_files": False, "thread_count": 1}
    model = CatBoostRegressor(iterations=20, depth=4, cat_features=["f", "g"], max_ctr_complexity=2, **quiet)
    model.fit(df, (levels[0] + levels[1]) % 2 + df.x)
    fast, plain = (df.explain.profile(model, engine=engine) for engine in ("trees", "predict"))
    assert fast.attrs["engine"] == "trees"
    assert "'f' in combination" in fast.attrs["engine_reason"]
    assert "'x'" not in fast.attrs["engine_reason"]
    close(fast.yhat, plain.yhat)


@pytest.mark.parametrize(("jobs", "engine"), [(None, "trees"), (-1, "predict")])
def test_many_cores_count_only_for_a_forest_that_uses_them(jobs, engine, monkeypatch):
    monkeypatch.setattr("pdprof._engines.trees.candidate.thread_count", lambda most: most or 64)
    monkeypatch.setattr("pdprof._engines.trees.candidate.seconds_until_ready", lambda module: 0.1)
    df = pd.DataFrame(np.random.default_rng(0).normal(size=(2_000, 2)), columns=["a", "b"])
    model = RandomForestRegressor(40, max_depth=6, n_jobs=jobs, random_state=0).fit(df, df.a * df.b)
    assert df.explain.profile(model, kind="all").attrs["engine"] == engine
