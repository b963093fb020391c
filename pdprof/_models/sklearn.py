"""scikit-learn's estimators and Pipelines."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import cached_property
from typing import Any

import joblib
import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from pdprof._models.adapter import Adapter, not_fitted
from pdprof._stats.arrays import Array


class SklearnAdapter(Adapter):
    def __init__(self, model: Any, threads: int | None = None) -> None:
        super().__init__(model, threads)
        # A user's own subclass need not follow the conventions that this check relies on.
        if type(model).__module__.startswith("sklearn.") and not isinstance(model, Pipeline):
            try:
                check_is_fitted(model)
            except NotFittedError as error:
                raise not_fitted(model) from error

    @property
    def has_link(self) -> bool:  # type: ignore[override]
        return hasattr(self.model, "decision_function") if self.classes is not None else self._has_log_link

    @property
    def is_identity(self) -> bool:
        return self.classes is None and not self._has_log_link

    @property
    def classes(self) -> list[Any] | None:
        per_target = isinstance(getattr(self.model, "classes_", None), list)
        return None if per_target else super().classes

    @property
    def _has_log_link(self) -> bool:
        return type(getattr(self._loss, "link", None)).__name__ == "LogLink"

    @property
    def _loss(self) -> Any:
        return getattr(self.model, "_base_loss", getattr(self.model, "_loss", None))

    def response(self, rows: Any) -> Any:
        with self.limited():
            return super().response(rows)

    def link(self, rows: Any) -> Any:
        if self.classes is not None:
            return self.model.decision_function(rows)
        return np.log(self.response(rows)) if self._has_log_link else self.response(rows)

    def limited(self) -> Any:
        return joblib.parallel_config(backend="sequential") if self.threads == 1 else nullcontext()


class PipelineAdapter(SklearnAdapter):
    """The first step knows the columns; the last, through its own library's adapter, knows the rest."""

    def __init__(self, model: Any, threads: int | None, adapt: Callable[[Any], Adapter]) -> None:
        super().__init__(model, threads)
        *self.head, last = flatten(model)
        self.final = adapt(last)
        self.first = Adapter(self.head[0]) if self.head else self.final

    @cached_property
    def names(self) -> list[Any] | None:
        names, step = self.first.names, self.first.model
        if names is None or not isinstance(step, ColumnTransformer):
            return names
        # The step lists the columns that it drops too, and those are often the target or an identifier.
        used = {index for _, _, indices in used_columns(step) for index in indices}
        return [name for index, name in enumerate(names) if index in used]

    @property
    def width(self) -> int | None:
        return self.first.width

    @property
    def classes(self) -> list[Any] | None:
        return self.final.classes

    @property
    def has_link(self) -> bool:  # type: ignore[override]
        return self.final.has_link

    @property
    def is_identity(self) -> bool:
        return self.final.is_identity

    def prepare(self, frame: pd.DataFrame) -> Any:
        rows, fitted_on = super().prepare(frame), self.first.names
        if fitted_on is not None and len(fitted_on) > rows.shape[1]:
            return rows.reindex(columns=fitted_on)
        return rows

    def transform(self, rows: Any) -> Any:
        with self.limited():
            for step in self.head:
                # A sampler, which has no transform, acts in fitting only.
                rows = step.transform(rows) if hasattr(step, "transform") else rows
        return rows

    def response(self, rows: Any) -> Any:
        if type(self.model) is not Pipeline:
            return super().response(rows)
        return self.final.response(self.transform(rows))

    def link(self, rows: Any) -> Any:
        return self.final.link(self.transform(rows))


def flatten(step: Any, outermost: bool = True) -> list[Any]:
    """The steps that do something, with nested Pipelines opened."""
    if type(step) is Pipeline or (outermost and isinstance(step, Pipeline)):
        return [inner for _, part in step.steps for inner in flatten(part, outermost=False)]
    return [] if step is None or isinstance(step, str) else [step]


def used_columns(step: Any) -> list[tuple[str, Any, Array]]:
    """A fitted ColumnTransformer's (name, transformer, input positions), without what it drops."""
    names = pd.Index(getattr(step, "feature_names_in_", []))
    every = np.arange(step.n_features_in_)
    used = []
    for name, transformer, chosen in step.transformers_:
        if isinstance(chosen, slice):
            by_name = isinstance(chosen.start, str) or isinstance(chosen.stop, str)
            indices = every[names.slice_indexer(chosen.start, chosen.stop) if by_name else chosen]
        else:
            keys = np.array([chosen] if np.isscalar(chosen) else list(chosen))
            indices = (
                every[:0] if not keys.size else every[keys] if keys.dtype.kind in "biu" else names.get_indexer(keys)
            )
        if len(indices) and transformer != "drop":
            used.append((name, transformer, indices))
    return used
