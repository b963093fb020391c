"""Choose the adapter for a model by where its class comes from."""

from typing import Any

from pdprof._models.adapter import Adapter
from pdprof._models.function import FunctionAdapter, MethodAdapter

_PREDICTING_METHODS = ("predict", "predict_proba", "predict_log_proba", "decision_function")


def is_model(value: Any) -> bool:
    return callable(value) or hasattr(value, "predict") or hasattr(value, "predict_proba") or hasattr(value, "fit")


def libraries_of(model: Any) -> set[str]:
    return {base.__module__.partition(".")[0] for base in type(model).__mro__}


def adapt(model: Any, threads: int | None = None) -> Adapter:
    if isinstance(model, type):
        raise TypeError(f"model is the class {model.__name__}. Pass a fitted instance of it.")
    if not is_model(model):
        raise TypeError(
            f"model must be a fitted model with predict(), a callable that takes a DataFrame, or a dict of "
            f"those, not {type(model).__name__}."
        )
    if not callable(model):
        return _library_adapter(model, threads)
    owner, method = getattr(model, "__self__", None), getattr(model, "__name__", "")
    if method not in _PREDICTING_METHODS or owner is None or callable(owner):
        return FunctionAdapter(model)
    adapter = _library_adapter(owner, threads)
    return adapter if "statsmodels" in libraries_of(owner) else MethodAdapter(model, adapter)


def _library_adapter(model: Any, threads: int | None) -> Adapter:
    libraries = libraries_of(model)
    if "lightgbm" in libraries:
        from pdprof._models.lightgbm import LightGBMAdapter

        return LightGBMAdapter(model, threads)
    if "xgboost" in libraries:
        from pdprof._models.xgboost import XGBoostAdapter

        return XGBoostAdapter(model, threads)
    if "catboost" in libraries:
        from pdprof._models.catboost import CatBoostAdapter

        return CatBoostAdapter(model, threads)
    if "statsmodels" in libraries:
        from pdprof._models.statsmodels import StatsmodelsAdapter

        return StatsmodelsAdapter(model, threads)
    if "sklearn" in libraries:
        from sklearn.pipeline import Pipeline

        from pdprof._models.sklearn import PipelineAdapter, SklearnAdapter

        if hasattr(model, "best_estimator_"):
            return _library_adapter(model.best_estimator_, threads)
        if type(model).__name__ == "FrozenEstimator":
            return _library_adapter(model.estimator, threads)
        if isinstance(model, Pipeline):
            return PipelineAdapter(model, threads, lambda last: _library_adapter(last, threads))
        return SklearnAdapter(model, threads)
    return Adapter(model, threads)
