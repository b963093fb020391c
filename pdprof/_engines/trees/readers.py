"""Which reader serves which model. A subclass may predict in its own way, so only exact classes are listed."""

from collections.abc import Callable
from typing import Any, NamedTuple

from pdprof._engines.base import OtherKind
from pdprof._engines.trees import read_catboost, read_lightgbm, read_sklearn, read_xgboost
from pdprof._engines.trees.forest import Forest
from pdprof._models.adapter import Adapter


class Library(NamedTuple):
    readers: dict[str, Callable[[Any], Forest]]  # by class
    level_seconds: float  # for its own `predict` to take one row down one level of a tree, on one core
    reading: float  # how long its trees take to read, against other shortcuts' setting up

    def read(self, adapter: Adapter) -> Forest:
        return self.readers[type(adapter.model).__name__](adapter)


_LIBRARIES = {
    "sklearn": Library(read_sklearn.READERS, 5e-9, 1),
    "lightgbm": Library(read_lightgbm.READERS, 6e-9, 1),
    "xgboost": Library(read_xgboost.READERS, 2e-9, 4),
    "catboost": Library(read_catboost.READERS, 3e-10, 8),
}


def predicting_threads(model: object) -> int | None:
    """How many threads the model's own `predict` uses; None for all the cores."""
    jobs, kind = getattr(model, "n_jobs", None), type(model)
    if jobs is None and kind.__module__.startswith("sklearn.") and not kind.__name__.startswith("Hist"):
        return 1
    return jobs if isinstance(jobs, int) and jobs > 0 else None


def library_of(adapter: Adapter) -> Library:
    kind = type(adapter.model)
    library = _LIBRARIES.get(kind.__module__.partition(".")[0])
    if library is None or kind.__name__ not in library.readers:
        raise OtherKind(f"{kind.__name__} is not among the tree models of scikit-learn, LightGBM, XGBoost and CatBoost")
    return library
