"""LightGBM's wrappers and Booster. It reads columns by position, so names are matched here."""

from functools import cached_property
from typing import Any

import pandas as pd

from pdprof._inputs.dtypes import family
from pdprof._models.adapter import Adapter, NoProbabilitiesError, not_fitted

_WITH_LINK = {
    "binary", "multiclass", "multiclassova", "cross_entropy", "cross_entropy_lambda", "poisson", "gamma",
    "tweedie",
}  # fmt: skip


class LightGBMAdapter(Adapter):
    def __init__(self, model: Any, threads: int | None = None) -> None:
        super().__init__(model, threads)
        self.is_wrapper = hasattr(model, "fit")
        if self.is_wrapper and not hasattr(model, "booster_"):
            raise not_fitted(model)
        self.booster = model.booster_ if self.is_wrapper else model

    @cached_property
    def header(self) -> dict[str, str]:
        lines = self.booster.model_to_string(num_iteration=1).split("\n\n")[0].splitlines()
        return {key: value for key, _, value in (line.partition("=") for line in lines)}

    @property
    def objective(self) -> list[str]:
        """Its name, then its options."""
        return self.header.get("objective", "custom").split()

    @cached_property
    def names(self) -> list[Any] | None:
        names: list[Any] = self.booster.feature_name()
        return None if names == [f"Column_{index}" for index in range(len(names))] else names

    @property
    def width(self) -> int:
        return int(self.booster.num_feature())

    @property
    def classes(self) -> list[Any] | None:
        if not self.is_wrapper and self.objective[0] in ("binary", "multiclass", "multiclassova"):
            return list(range(max(int(self.header["num_class"]), 2)))
        return super().classes

    @property
    def has_link(self) -> bool:  # type: ignore[override]
        return self.objective[0] in _WITH_LINK or "sqrt" in self.objective or self.classes is not None

    @property
    def is_identity(self) -> bool:
        return not self.has_link

    def prepare(self, frame: pd.DataFrame) -> Any:
        rows = super().prepare(frame)
        if not isinstance(rows, pd.DataFrame) or not self.booster.pandas_categorical:
            return rows
        # LightGBM refuses plain text, but re-codes a category by its labels.
        return rows.astype({label: "category" for label, values in rows.items() if family(values) == "category"})

    def response(self, rows: Any) -> Any:
        if self.classes is not None and self.objective[0] == "custom":
            raise NoProbabilitiesError('LightGBM gives no probabilities under a custom objective. Pass scale="link".')
        return self._predict(rows)

    def link(self, rows: Any) -> Any:
        margin = self._predict(rows, raw_score=True)
        if "average_output" not in self.header:
            return margin
        # In random-forest mode the raw score is the trees' sum, though the link applies to their mean.
        best = self.booster.best_iteration
        return margin / (best if best > 0 else self.booster.current_iteration())

    def _predict(self, rows: Any, **options: Any) -> Any:
        if self.threads:
            options["num_threads"] = self.threads
        if not type(self.model).__module__.startswith("lightgbm."):  # a subclass may predict in its own way
            return getattr(self.model, "predict_proba", self.model.predict)(rows, **options)
        return self.booster.predict(rows, **options)
