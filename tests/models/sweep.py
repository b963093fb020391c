"""Every estimator of scikit-learn, bare and inside each wrapper: its own answer, or a clear refusal."""

import warnings
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, softmax
from sklearn import ensemble, multioutput
from sklearn.base import clone, is_classifier, is_outlier_detector, is_regressor
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.feature_selection import RFE
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier, OutputCodeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler
from sklearn.semi_supervised import SelfTrainingClassifier
from sklearn.utils import all_estimators

import pdprof

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.uniform(0.1, 3, (60, 3)), columns=list("abc"))
SIGNAL = X.a - 0.5 * X.b + 0.3 * rng.normal(size=60)
AMOUNT = np.exp(SIGNAL / 2)
TARGETS = {
    "amount": AMOUNT,
    "amounts": np.column_stack([AMOUNT, X.c + 1]),
    "two classes": np.where(SIGNAL.median() < SIGNAL, 7, 3),
    "three classes": np.array([5, 1, 9])[pd.qcut(SIGNAL, 3, labels=False)],
    "two labels": np.column_stack([SIGNAL.median() < SIGNAL, X.c > 1.5]).astype(int),
    "none": None,
}
MESSY = X.assign(id=np.arange(60)).iloc[:, ::-1]
GRID = [0.5, 2.5]
SMALL = {"n_estimators": 3, "max_iter": 15, "cv": 2, "random_state": 0, "n_init": 1, "hidden_layer_sizes": (4,)}
LOG_LINKS = ("PoissonRegressor", "GammaRegressor")

FOR_ALL = {
    "bare": lambda one: one,
    "pipeline": lambda one: make_pipeline(MaxAbsScaler(), one),
    "search": lambda one: GridSearchCV(one, {}, cv=2, scoring=lambda *_: 0),
}
FOR_REGRESSORS = {
    "voting": lambda one: ensemble.VotingRegressor([("one", one), ("ridge", Ridge())]),
    "bagging": lambda one: ensemble.BaggingRegressor(one, 2, random_state=0),
    "stacking": lambda one: ensemble.StackingRegressor([("one", one)], Ridge(), cv=2),
    "stacked last": lambda one: ensemble.StackingRegressor([("ridge", Ridge())], one, cv=2),
    "boosting": lambda one: ensemble.AdaBoostRegressor(one, n_estimators=2, random_state=0),
    "elimination": lambda one: RFE(one, n_features_to_select=2),
    "transformed target": lambda one: TransformedTargetRegressor(one, func=np.log1p, inverse_func=np.expm1),
}
FOR_CLASSIFIERS = {
    "calibration": lambda one: CalibratedClassifierCV(one, cv=2),
    "soft voting": lambda one: ensemble.VotingClassifier([("one", one), ("two", LogisticRegression())], voting="soft"),
    "hard voting": lambda one: ensemble.VotingClassifier([("one", one)]),
    "bagging": lambda one: ensemble.BaggingClassifier(one, 2, random_state=0),
    "stacking": lambda one: ensemble.StackingClassifier([("one", one)], cv=2),
    "one against the rest": OneVsRestClassifier,
    "threshold": FixedThresholdClassifier,
    "self-training": SelfTrainingClassifier,
    "output codes": OutputCodeClassifier,
    "one against one": OneVsOneClassifier,
}


class Case(NamedTuple):
    name: str
    wrapper: str
    target: str
    make: object
    model: object = None


def _made(wrap, one):
    return wrap(clone(one))


def cases():
    for name, kind in all_estimators():
        try:
            one = kind()
        except TypeError:  # a wrapper, which needs an estimator
            continue
        if not hasattr(one, "predict"):
            continue
        one.set_params(**{key: value for key, value in SMALL.items() if key in one.get_params()})
        if is_regressor(one):
            plans = [(FOR_ALL | FOR_REGRESSORS, ["amount"]), ({"bare": clone}, ["amounts"])]
            plans += [({"chain": multioutput.RegressorChain, "each": multioutput.MultiOutputRegressor}, ["amounts"])]
        elif is_classifier(one):
            plans = [(FOR_ALL | FOR_CLASSIFIERS, ["two classes", "three classes"])]
            several = {"chain": multioutput.ClassifierChain, "each": multioutput.MultiOutputClassifier}
            plans += [({"bare": clone, "one against the rest": OneVsRestClassifier, **several}, ["two labels"])]
        else:
            plans = [(FOR_ALL, ["none"])]
        for wrappers, targets in plans:
            for wrapper, make in wrappers.items():
                yield from (Case(name, wrapper, target, partial(_made, make, one)) for target in targets)


def looped(predict, case):
    def values(z):
        returned = predict(X.assign(a=z))
        if isinstance(returned, list):  # the two classes of each label
            return np.column_stack([one[:, 1] for one in returned])
        return np.reshape(returned, (len(X), -1))

    by_point = np.stack([values(z) for z in GRID])
    return by_point[..., 1:] if case.target == "two classes" and by_point.shape[2] == 2 else by_point


def own_response(case):
    """By (point, row, output); None where the model has only labels."""
    if hasattr(case.model, "predict_proba"):
        return looped(case.model.predict_proba, case)
    return looped(case.model.predict, case) if case.target.startswith("amount") else None


def own_margin(case):
    """None where the model has no link."""
    model = case.model
    if not case.target.startswith("amount"):
        return looped(model.decision_function, case) if hasattr(model, "decision_function") else None
    if case.wrapper == "transformed target":
        return looped(model.regressor_.predict, case)
    if case.name not in LOG_LINKS:
        return own_response(case)
    return None if case.wrapper in ("voting", "bagging", "stacking", "boosting") else np.log(own_response(case))


def is_log_odds(margin, response):
    scores = [expit(margin), softmax(margin, axis=2), expit(margin) / expit(margin).sum(axis=2, keepdims=True)]
    return any(one.shape == response.shape and np.allclose(one, response, atol=1e-6) for one in scores)


def outcome(case, scale):
    """ "right", "refused" or "warned"; an AssertionError for a wrong number, or for a refusal without cause."""
    want = own_response(case) if scale == "response" else own_margin(case)
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        try:
            got = MESSY.explain.profile(case.model, "a", grid=GRID, scale=scale).yhat.squeeze("variable")
        except ValueError as error:
            got = str(error)
    if isinstance(got, str):
        assert want is None, f"it has an answer, and was refused: {got}"
        assert "pass " in got.lower(), f"no remedy: {got}"
        return "refused"
    cautions = [str(one.message) for one in seen if one.category is pdprof.PdprofWarning]
    if want is None:
        assert cautions, "it has no such answer, and gave one"
        return "warned"
    np.testing.assert_allclose(got.transpose("grid", ...).values.reshape(2, -1), want.mean(axis=1), 1e-6, 1e-8)
    assert scale == "link" or not cautions or not np.isfinite(want).all(), f"a needless warning: {cautions}"
    response = own_response(case)
    if scale == "link" and response is not None and not is_outlier_detector(case.model):
        assert not (cautions and is_log_odds(want, response)), f"a needless warning: {cautions}"
    return "warned" if cautions else "right"


def run(case):
    """The outcome on each scale; nothing if scikit-learn itself cannot fit or predict so."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            case = case._replace(model=case.make().fit(X, TARGETS[case.target]))
            own_response(case), own_margin(case)
        except Exception:
            return {}
        return {scale: outcome(case, scale) for scale in ("response", "link")}
