"""XGBoost's wrappers and Booster."""

import copy
import json
from collections.abc import Collection
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import scipy
import xgboost

from pdprof._errors import listing
from pdprof._inputs.dtypes import to_numbers
from pdprof._inputs.frame import Label, column
from pdprof._inputs.levels import codes_in, factorise, in_order
from pdprof._models.adapter import Adapter, NoProbabilitiesError, not_fitted
from pdprof._stats.arrays import Array

_WITH_LINK = ("binary:", "multi:", "survival:", "count:poisson", "reg:logistic", "reg:gamma", "reg:tweedie")


class XGBoostAdapter(Adapter):
    def __init__(self, model: Any, threads: int | None = None) -> None:
        self.is_wrapper = hasattr(model, "get_booster")
        if self.is_wrapper and not model.__sklearn_is_fitted__():
            raise not_fitted(model)
        super().__init__(copy.deepcopy(model) if threads else model, threads)
        self.booster = self.model.get_booster() if self.is_wrapper else self.model
        if threads:
            self.booster.set_param("nthread", threads)
        self.config = json.loads(self.booster.save_config())["learner"]
        self.objective: str = self.config["objective"]["name"]
        self.levels: dict[int, list[Any]] = {}

    @cached_property
    def dump(self) -> dict[str, Any]:
        learner: dict[str, Any] = json.loads(self.booster.save_raw("json"))["learner"]
        return learner

    @cached_property
    def names(self) -> list[Any] | None:
        names: list[Any] | None = self.booster.feature_names
        return names

    @property
    def width(self) -> int:
        return int(self.booster.num_features())

    @property
    def classes(self) -> list[Any] | None:
        shape = self.config["learner_model_param"]
        if int(shape["num_target"]) > 1:
            return None
        if not self.is_wrapper and self.objective.startswith(("binary:", "multi:")):
            return list(range(max(int(shape["num_class"]), 2)))
        return super().classes

    @property
    def has_link(self) -> bool:  # type: ignore[override]
        return self.objective.startswith(_WITH_LINK)

    @property
    def is_identity(self) -> bool:
        return not self.has_link

    def bind(self, schema: pd.DataFrame, features: Any, set_aside: Collection[Label]) -> list[Label]:
        columns = super().bind(schema, features, set_aside)
        if "c" in (self.booster.feature_types or []):
            booster = self.dump["gradient_booster"]
            stored = booster.get("gbtree", booster)["model"].get("cats", {}).get("enc", [])
            self.levels = {
                index: _fitted_levels(entry, column(schema, columns[index]))
                for index, entry in enumerate(stored)
                if entry["values"]
            }
        return columns

    def prepare(self, frame: pd.DataFrame) -> Any:
        # XGBoost's own re-coding refuses plain text and unused levels, and garbles non-ASCII ones.
        return self.matrix(frame) if self.levels else super().prepare(frame)

    def matrix(self, frame: pd.DataFrame) -> Array:
        columns = []
        for index, (label, values) in enumerate(frame.items()):
            if index not in self.levels:
                columns.append(to_numbers(values, f"Column {label!r}").value)
                continue
            codes = codes_in(values, self.levels[index])
            unseen = values[(codes < 0) & values.notna().to_numpy()]
            if len(unseen):
                raise ValueError(
                    f"Column {label!r} holds {listing(unseen.unique())}, which XGBoost did not see in fitting "
                    "and cannot predict for. Drop those rows, or set the values to missing."
                )
            columns.append(np.where(codes < 0, np.nan, codes))
        return np.stack(columns).T

    def response(self, rows: Any) -> Any:
        if self.objective == "binary:hinge":
            raise NoProbabilitiesError('XGBoost gives no probabilities under hinge loss. Pass scale="link".')
        if self.objective == "binary:logitraw":
            return scipy.special.expit(self.link(rows))
        if self.objective == "multi:softmax":
            return scipy.special.softmax(self.link(rows), axis=1)
        return super().response(rows) if self.is_wrapper else self._boost(rows, "value")

    def link(self, rows: Any) -> Any:
        return self.model.predict(rows, output_margin=True) if self.is_wrapper else self._boost(rows, "margin")

    def _boost(self, rows: Any, wanted: str) -> Any:
        if self.config["gradient_booster"]["name"] == "gblinear":
            return self.booster.predict(xgboost.DMatrix(rows), output_margin=wanted == "margin")
        return self.booster.inplace_predict(rows, predict_type=wanted)


def _fitted_levels(stored: dict[str, Any], values: pd.Series) -> list[Any]:
    if "offsets" not in stored:
        return list(stored["values"])
    text = bytes(byte % 256 for byte in stored["values"])
    if text.isascii():
        return [text[start:end].decode() for start, end in pairwise(stored["offsets"])]
    # Non-ASCII levels are stored cut short, so they can be recognised but not read.
    declared = list(getattr(values.dtype, "categories", []))
    present = in_order(factorise(values)[1], None)
    for levels in (
        declared,
        in_order(declared, None),
        present,
        [level for level in declared if level in present],
    ):
        lengths = [len(str(level)) for level in levels]
        if lengths == np.diff(stored["offsets"]).tolist() and "".join(map(str, levels)).encode().startswith(text):
            return levels
    raise ValueError(
        f"XGBoost does not store the non-ASCII levels of {values.name!r} in full, so they cannot be matched. "
        "Give the column the categorical dtype that it had in fitting, with its levels in the same order."
    )
