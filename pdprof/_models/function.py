"""Callables, which are taken at their word."""

from collections.abc import Collection
from typing import Any

import pandas as pd

from pdprof._inputs.frame import Label
from pdprof._models.adapter import Adapter


class FunctionAdapter(Adapter):
    names = None
    width = None
    classes = None

    def response(self, rows: Any) -> Any:
        return self.model(rows)


class MethodAdapter(Adapter):
    """A method such as `model.predict`, which is given the columns that its model was fitted on."""

    def __init__(self, method: Any, owner: Adapter) -> None:
        super().__init__(method)
        self.owner = owner

    @property
    def names(self) -> list[Any] | None:
        return self.owner.names

    @property
    def width(self) -> int | None:
        return self.owner.width

    @property
    def classes(self) -> list[Any] | None:
        return self.owner.classes if self.model.__name__ == "predict_proba" else None

    def bind(self, schema: pd.DataFrame, features: Any, set_aside: Collection[Label]) -> list[Label]:
        return self.owner.bind(schema, features, set_aside)

    def prepare(self, frame: pd.DataFrame) -> Any:
        return self.owner.prepare(frame)

    def response(self, rows: Any) -> Any:
        return self.model(rows)
