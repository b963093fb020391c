"""Which reader serves which model. A subclass may predict in its own way, so only exact classes are listed."""

from collections.abc import Callable
from typing import Any

from pdprof._engines.base import Unsupported
from pdprof._engines.trees import read_lightgbm, read_sklearn, read_xgboost
from pdprof._engines.trees.forest import Forest
from pdprof._models.adapter import Adapter

Reader = Callable[[Any], Forest]

_BY_LIBRARY: dict[str, dict[str, Reader]] = {
    "sklearn": read_sklearn.READERS,
    "lightgbm": read_lightgbm.READERS,
    "xgboost": read_xgboost.READERS,
}


def reader_for(adapter: Adapter) -> Reader:
    kind = type(adapter.model)
    reader = _BY_LIBRARY.get(kind.__module__.partition(".")[0], {}).get(kind.__name__)
    if reader is None:
        raise Unsupported(f"{kind.__name__} is not among the tree models of scikit-learn, LightGBM and XGBoost")
    return reader
