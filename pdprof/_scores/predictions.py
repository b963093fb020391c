"""Find the predictions to score, and the observed values to score them against."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import chain
from typing import Self

import numpy as np
import pandas as pd

from pdprof._errors import listing
from pdprof._inputs.dtypes import to_numbers
from pdprof._inputs.frame import Label, select
from pdprof._inputs.roles import Roles
from pdprof._inputs.rows import Rows
from pdprof._models.function import FunctionAdapter
from pdprof._models.model import OWN_ROWS, BoundModel, explaining
from pdprof._models.observed import observed_values
from pdprof._models.registry import is_model
from pdprof._models.returned import Returned, read_predictions
from pdprof._partitions import Table, narrowed, open_table
from pdprof._run.loop import run
from pdprof._run.target import not_inputs, with_target
from pdprof._stats.arrays import Array
from pdprof._stats.moments import Numbers
from pdprof._types import Columns


@dataclass(frozen=True)
class Predictions:
    names: list[Label]
    models: list[BoundModel | None]  # None where the values are one of the table's roles
    several: bool
    guessed_target: Label

    @classmethod
    def open(cls, data: object, pred: object, roles: Roles[object], features: Columns | None) -> tuple[Table, Self]:
        given = dict(pred) if isinstance(pred, Mapping) else {pred if np.isscalar(pred) else "prediction": pred}
        if not given or any(one is None for one in given.values()):
            raise ValueError("pred is empty. Pass predictions, a column's name, a model, or a dict of those.")
        table = open_table(data, replace(roles, pred=tuple(None if _is_model(one) else one for one in given.values())))

        def bind(model: object) -> BoundModel:
            aside = not_inputs(table)
            return BoundModel.bind(model, table.schema, features=features, set_aside=aside, threads=table.threads)

        models = [bind(one) if _is_model(one) else None for one in given.values()]
        table, guess = with_target(table, [model for model in models if model])
        table = narrowed(table, (label for model in models if model for label in model.columns))
        if any(models) and not table.knows_categories:
            table = run(table, []).table
        return table, cls(list(given), models, isinstance(pred, Mapping), guess)

    @property
    def index(self) -> pd.Index:
        index: pd.Index = pd.Index(self.names, name="prediction" if self.several else None, tupleize_cols=False)
        return index

    def read(self, rows: Rows) -> tuple[Numbers, list[Numbers]]:
        """The observed values, and each prediction."""
        classes = {tuple(model.classes): None for model in self.models if model and model.classes is not None}
        if len(classes) > 1 or any(len(known) != 2 for known in classes):
            names = listing(dict.fromkeys(chain(*classes)))
            raise ValueError(
                f"r and R² need one number per row, and the model has the classes {names}. "
                "Score one class's probability against target=(df[...] == that class)."
            )
        known = list(next(iter(classes))) if classes else None
        observed = observed_values(rows.target, known, known and known[1:])[0]
        wanted = observed.present & (rows.weights > 0)
        predicted = []
        for index, (model, values) in enumerate(zip(self.models, rows.roles.pred, strict=True)):
            if values is not None:
                predicted.append(to_numbers(values, self.describe(index)))
            elif model is not None:
                predicted.append(Numbers(_predict(model, rows.frame, wanted)))
        return observed, predicted

    def describe(self, index: int) -> str:
        return "pred" if self.names[index] == "prediction" else f"pred {self.names[index]!r}"


def _is_model(pred: object) -> bool:
    # A Series with a row labelled "predict" has that attribute too.
    return not isinstance(pred, pd.Series | pd.DataFrame) and is_model(pred)


def _predict(model: BoundModel, frame: pd.DataFrame, wanted: Array) -> Array:
    """In one call, as the user would make it: a score, unlike a profile, may use neighbouring rows."""
    if isinstance(model.adapter, FunctionAdapter):
        wanted = np.ones(len(frame), bool)
    result = np.full(len(frame), np.nan)
    if wanted.any():
        returned = _ask(model, select(frame if wanted.all() else frame[wanted], model.columns))
        values = model.probed(returned).select(returned.values)
        if values.shape[1] != 1:
            raise ValueError(
                f"r and R² need one number per row, and the model gives {values.shape[1]}. "
                "Pass a callable that picks one, such as lambda d: model.predict(d)[:, 0]."
            )
        result[wanted] = values[:, 0]
    return result


def _ask(model: BoundModel, inputs: pd.DataFrame) -> Returned:
    """A function gets the rows under their own index."""
    if isinstance(model.adapter, FunctionAdapter):
        with explaining(inputs, "a score"):
            returned = model.adapter.response(inputs.copy())
        if not isinstance(returned, pd.Series | pd.DataFrame):
            return read_predictions(returned, len(inputs))
        if returned.index.equals(inputs.index) and inputs.index.is_unique:
            return read_predictions(returned.reset_index(drop=True), len(inputs))
        # The rows were renumbered or reordered; asking again with labels 0..n-1 tells which.
    return model.ask(inputs.copy(), OWN_ROWS)
