"""CatBoost's classifier, regressor and base class."""

from collections.abc import Collection
from functools import cached_property
from typing import Any

import pandas as pd

from pdprof._inputs.frame import Label
from pdprof._models.adapter import Adapter, not_fitted

# The base class predicts raw scores whatever the loss, so the scale is always named.
_RESPONSE_BY_LOSS = {
    "Logloss": "Probability", "CrossEntropy": "Probability", "MultiClass": "Probability",
    "MultiClassOneVsAll": "Probability", "MultiLogloss": "Probability", "MultiCrossEntropy": "Probability",
    "Focal": "Probability", "Poisson": "Exponent", "Tweedie": "Exponent",
    "RMSEWithUncertainty": "RMSEWithUncertainty",
}  # fmt: skip


class CatBoostAdapter(Adapter):
    def __init__(self, model: Any, threads: int | None = None) -> None:
        super().__init__(model, threads)
        if not model.is_fitted():
            raise not_fitted(model)
        self.loss = str(model.get_all_params().get("loss_function")).partition(":")[0]
        default = "Probability" if hasattr(model, "predict_proba") else "RawFormulaVal"
        self.response_type = _RESPONSE_BY_LOSS.get(self.loss, default)
        self.has_link = self.response_type != "RawFormulaVal"

    @cached_property
    def names(self) -> list[Any] | None:
        return list(self.model.feature_names_)

    @property
    def width(self) -> int:
        return len(self.model.feature_names_)

    @property
    def classes(self) -> list[Any] | None:
        if self.response_type != "Probability" or self.loss in ("MultiLogloss", "MultiCrossEntropy"):
            return None
        return super().classes or [0, 1]

    @property
    def is_identity(self) -> bool:
        return not self.has_link

    def bind(self, schema: pd.DataFrame, features: Any, set_aside: Collection[Label]) -> list[Label]:
        numbered = [str(index) for index in range(self.width)]
        if self.names == numbered and not set(numbered) <= {str(label) for label in schema.columns}:
            self.names, self.renamed = None, numbered  # it was fitted on an array
        return super().bind(schema, features, set_aside)

    def response(self, rows: Any) -> Any:
        return self.model.predict(rows, prediction_type=self.response_type, thread_count=self.threads or -1)

    def link(self, rows: Any) -> Any:
        return self.model.predict(rows, prediction_type="RawFormulaVal", thread_count=self.threads or -1)
