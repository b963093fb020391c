"""Find the predictions to score, and the observed values to score them against."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any, Self

import numpy as np
import pandas as pd

from pdprof._errors import listing
from pdprof._inputs.dtypes import is_numeric, to_numbers
from pdprof._inputs.frame import Label, given_target, is_label, select
from pdprof._inputs.rows import Rows
from pdprof._models.function import FunctionAdapter
from pdprof._models.model import Model, explaining
from pdprof._models.observed import observed_values
from pdprof._models.registry import is_model
from pdprof._partitions import Table, narrowed, open_table
from pdprof._stats.arrays import Array
from pdprof._stats.moments import Numbers

_NAME_IT = 'Name it, as in target={!r}, or set df.attrs["target"].'


@dataclass(frozen=True)
class Predictions:
    names: list[Any]
    models: list[Model | None]  # None where the values are attached to the table, as "pred <position>"
    several: bool
    guessed_target: Label | None

    @classmethod
    def open(cls, data: Any, pred: Any, target: Any, features: Any = None, **side: Any) -> tuple[Table, Self]:
        given = dict(pred) if isinstance(pred, Mapping) else {_default_name(pred): pred}
        if not given or any(one is None for one in given.values()):
            raise ValueError("pred is empty. Pass predictions, a column's name, a model, or a dict of those.")
        target = given_target(data, target)
        sources = list(given.values())
        values = {f"pred {i}": one for i, one in enumerate(sources) if not _is_model(one)}
        table = open_table(data, None, target=target, **side, **values)
        set_aside = [
            *table.coordinates,
            *(v for k, v in table.side_labels.items() if k not in ("weights", "by")),
        ]
        options = {"features": features, "set_aside": set_aside, "threads": table.threads}
        models = [Model.bind(one, table.schema, **options) if _is_model(one) else None for one in sources]
        guessed = None
        if target is None:
            target, is_guess = _find_target(table, [model for model in models if model])
            guessed = target if is_guess else None
            table.attach("target", target)
        table = narrowed(table, (label for model in models if model for label in model.columns))
        return table, cls(list(given), models, isinstance(pred, Mapping), guessed)

    def read(self, rows: Rows) -> tuple[Numbers, list[Numbers]]:
        """The observed values, and each prediction."""
        classes = {tuple(m.adapter.classes): None for m in self.models if m and m.adapter.classes is not None}
        if len(classes) > 1 or any(len(known) != 2 for known in classes):
            names = listing(dict.fromkeys(chain(*classes)))
            raise ValueError(
                f"r and R² need one number per row, and the model has the classes {names}. "
                "Score one class's probability against target=(df[...] == that class)."
            )
        known = list(next(iter(classes))) if classes else None
        observed = observed_values(rows.side["target"], known, known and known[1:])[0]
        wanted = observed.present & (rows.weights > 0)
        return observed, [
            Numbers(_predict(model, rows.frame, wanted))
            if model
            else to_numbers(rows.side[f"pred {index}"], self.describe(index))
            for index, model in enumerate(self.models)
        ]

    def describe(self, index: int) -> str:
        return "pred" if self.names[index] == "prediction" else f"pred {self.names[index]!r}"


def _is_model(pred: Any) -> bool:
    # A Series with a row labelled "predict" has that attribute too.
    return not isinstance(pred, pd.Series | pd.DataFrame) and is_model(pred)


def _default_name(pred: Any) -> Any:
    return pred if np.isscalar(pred) else "prediction"


def _predict(model: Model, frame: pd.DataFrame, wanted: Array) -> Array:
    """In one call, as the user would make it: a score, unlike a profile, may use neighbouring rows."""
    if isinstance(model.adapter, FunctionAdapter):
        wanted = np.ones(len(frame), bool)
    result = np.full(len(frame), np.nan)
    if wanted.any():
        values = _predict_indexed(model, frame if wanted.all() else frame[wanted])
        if values.shape[1] != 1:
            raise ValueError(
                f"r and R² need one number per row, and the model gives {values.shape[1]}. "
                "Pass a callable that picks one, such as lambda d: model.predict(d)[:, 0]."
            )
        result[wanted] = values[:, 0]
    return result


def _predict_indexed(model: Model, frame: pd.DataFrame) -> Array:
    if isinstance(model.adapter, FunctionAdapter):
        rows = select(frame, model.columns).copy()
        with explaining(rows, "a score"):
            returned = model.adapter.response(rows)
        if not isinstance(returned, pd.Series | pd.DataFrame):
            return model.read(returned, len(frame))
        if returned.index.equals(frame.index) and frame.index.is_unique:
            return model.read(returned.reset_index(drop=True), len(frame))
        # The rows were renumbered or reordered; asking again with labels 0..n-1 tells which.
    return model.predict(frame)


def _find_target(table: Table, models: list[Model]) -> tuple[Label, bool]:
    """The observed column, and whether it was a guess by elimination."""
    schema = table.schema
    recorded = {model.adapter.response_name: None for model in models if model.adapter.response_name is not None}
    if len(recorded) == 1 and is_label(name := next(iter(recorded)), schema) and name in schema.columns:
        return name, False
    if recorded:
        raise ValueError(
            f"The model's response, {listing(recorded)}, is not one column of the frame. "
            "Pass the observed values, on the scale of the predictions, as target=."
        )
    set_aside = [*table.side_labels.values(), *table.coordinates]
    free = [label for label in schema.columns if label not in set_aside]
    left = [label for label in free if not any(label in model.columns for model in models)]
    if len(left) == 1:
        return left[0], True
    candidates = left or [label for label, values in schema.items() if label in free and is_numeric(values)]
    raise ValueError(
        f"It is not clear which column holds the observed values. Candidates: {listing(candidates) or 'none'}. "
        + _NAME_IT.format(candidates[-1] if candidates else "y")
    )
