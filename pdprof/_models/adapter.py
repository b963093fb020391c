"""How pdprof calls a model. As it stands, an adapter serves any object that has `predict`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from pdprof._errors import listing
from pdprof._inputs.dtypes import floats, is_numeric
from pdprof._inputs.frame import Label, column, positions, select
from pdprof._models.available_columns import AvailableColumns
from pdprof._models.facts import Fitted, ModelFacts, public_method
from pdprof._models.learner import Learner, Template
from pdprof._models.readings import Reading, with_code
from pdprof._models.returned import Returned, read_predictions
from pdprof._models.trials import attempt
from pdprof._stats.arrays import Array

#: The rows in the form that a model takes. Only its adapter knows their type.
ModelRows = Any

_TRIED_ROWS = 8


class NoProbabilitiesError(ValueError):
    """A model has only labels or margins."""


class UnreadableModelError(ValueError):
    """A model is not fitted, or has lost what tells its columns."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Adapter:
    """A model, the facts about it, and the ways to call it."""

    model: Fitted
    facts: ModelFacts
    threads: int | None = None  # caps the model's own, where a Dask worker shares the cores
    outer: Fitted = None  # the user's object, where `response` does not go through it

    def bind(self, available: AvailableColumns) -> "Adapter":
        """A copy that knows which of the frame's columns the model takes, in its order."""
        facts = self.facts
        if facts.takes_text:
            return self.with_columns(available, [available.text_column()])
        if facts.names is not None:
            return self._as_stated(available) or self.with_columns(available, *available.by_name(facts.names))
        if facts.width is not None:
            return self.with_columns(available, available.by_position(facts.width))
        bound = self.with_columns(available, available.labels)
        return replace(bound, facts=replace(bound.facts, inputs=available.free, takes_all=True))

    def _as_stated(self, available: AvailableColumns) -> Self | None:
        """A copy that takes `features` as they are, if the model answers for those and not for the names it records."""
        names = self.facts.names or []
        if available.features is None or not self.facts.may_derive_columns:
            return None
        if not available.lacking(names):
            named = self.with_columns(available, *available.by_name(names))
            if len(names) == len(available.labels) or named.answers(available):
                return None
        nameless = replace(self, facts=replace(self.facts, names=None, width=None, readings={}))
        stated = nameless.with_columns(available, available.labels)
        return stated if stated.answers(available) else None

    def answers(self, available: AvailableColumns) -> bool:
        """Whether the bound model answers for a few real rows."""
        columns = self.facts.columns
        rows = select(available.rows().iloc[:_TRIED_ROWS], columns).reset_index(drop=True)
        return attempt(lambda: self.ask(rows), f"the model on {listing(columns)}") is not None

    def readings(self) -> dict[Label, Reading]:
        """How the bound columns are read, where the fit records that."""
        return {self.facts.columns[position]: reading for position, reading in self.facts.readings.items()}

    def fitted_numbers(self) -> dict[Label, Array]:
        """The values of each numeric input in the rows of fitting, where the model keeps them."""
        return {}

    def with_columns(
        self, available: AvailableColumns, columns: list[Label], renamed: list[Label] | None = None
    ) -> Self:
        """A copy that takes these columns, all of which are variables."""
        positions(available.frame, columns, "features")
        return replace(self, facts=replace(self.facts, columns=columns, inputs=columns, renamed=renamed))

    def with_model(self, model: Fitted) -> Self:
        """A copy that calls another model, of which the same facts hold, under the same layers."""
        return replace(self, model=model)

    def in_wrap(self) -> "Adapter":
        """The adapter to use inside `wrap`, where proportional hazards give the relative hazard."""
        return self

    def held_models(self) -> list[Fitted]:
        """The models among the model's attributes. Of a list, the first stands for all."""
        attributes = getattr(self.model, "__dict__", {}).values()
        held = [value[0] if isinstance(value, list | tuple) and value else value for value in attributes]
        return [value for value in held if hasattr(value, "predict") and not isinstance(value, type)]

    def prepare(self, frame: pd.DataFrame) -> ModelRows:
        """The bound columns, in the form that the model takes."""
        facts = self.facts
        if facts.takes_text:
            return frame.iloc[:, 0].astype(object)
        frame = self._with_missing_codes(frame)
        if facts.renamed is not None:
            return frame.set_axis(facts.renamed, axis=1)
        return _as_matrix(frame) if facts.names is None and facts.width is not None else frame

    def _with_missing_codes(self, frame: pd.DataFrame) -> pd.DataFrame:
        """An imputer of a code refuses any other gap."""
        for label, reading in (self.readings() if self.facts.columns else {}).items():
            if reading.missing_code is not None and column(frame, label).hasnans:
                frame = frame.copy(deep=False)
                frame[label] = with_code(column(frame, label), reading.missing_code)
        return frame

    def ask(self, frame: pd.DataFrame, scale: str | None = None) -> Returned:
        """All outputs for the bound columns, numbered from 0. By default on the link scale, if there is one."""
        scale = scale or ("link" if self.facts.has_link else "response")
        return read_predictions(self.answer(self.prepare(frame.copy()), scale), len(frame))

    def answer(self, rows: ModelRows, scale: str) -> object:
        return self.link(rows) if scale == "link" else self.response(rows)

    def response(self, rows: ModelRows) -> object:
        if public_method(self.model) == "predict_proba":
            try:
                return self.model.predict_proba(rows)
            except NotImplementedError:  # from a class for both tasks, which does not say which it serves
                if self.facts.classes is not None:
                    raise
        if not hasattr(self.model, "predict"):
            raise TypeError(f"{self.facts.title} has no predict(). Pass a callable that gives a number for each row.")
        if self.facts.label_kind is not None:
            raise no_probabilities(f"{self.facts.title} gives {self.facts.label_kind} and no probabilities")
        return self.model.predict(rows)

    def link(self, rows: ModelRows) -> object:
        return self.model.decision_function(rows) if self.facts.has_link else self.response(rows)

    # Fitting it again

    def template(self) -> Template | None:
        """For scikit-learn's interface: an unfitted copy, where a clone would not learn as this model did."""
        return None

    def prepare_to_fit(self, frame: pd.DataFrame) -> ModelRows:
        """The bound columns, in the form that the template's `fit` takes."""
        return self.prepare(frame)

    def learner(self, frame: pd.DataFrame, inputs: Callable[[pd.DataFrame], pd.DataFrame]) -> Learner | None:
        """For another interface: what fits the model to some of these rows. `inputs` makes its columns of them."""
        return None

    def adopt(self, refit: Fitted) -> Fitted:
        """What the learner returned, as a model that takes new rows as this one does."""
        return refit

    def clusters(self, frame: pd.DataFrame) -> pd.Series | None:
        """The cluster that the fit recorded for each of its rows; None if it took them as independent."""
        return None

    def weights(self, frame: pd.DataFrame) -> pd.Series | None:
        """How many cases the fit took each row for, if it records that and these are the rows of fitting."""
        return None

    # What only some libraries have

    def displaced_intercept(self) -> Array:
        """The part of the margin that an offset replaces, by output."""
        return np.zeros(1)

    def survival(self, rows: ModelRows, times: Array) -> Array:
        """The probability of surviving, by (row, time)."""
        raise TypeError(
            f"times= needs a survival model of lifelines or scikit-survival, or statsmodels' PHReg, and "
            f"{self.facts.title} is none. Pass a callable that returns a DataFrame with a column for each time."
        )


def _as_matrix(frame: pd.DataFrame) -> Array:
    if all(isinstance(dtype, np.dtype) for dtype in frame.dtypes):
        kinds = {dtype.kind for dtype in frame.dtypes}
        has_booleans_among_numbers = "b" in kinds and kinds <= set("biuf")
        return frame.to_numpy(dtype=float if has_booleans_among_numbers else None, copy=True)
    if all(is_numeric(values) for _, values in frame.items()):
        return np.column_stack([floats(values) for _, values in frame.items()])
    return frame.to_numpy(dtype=object, copy=True)


def not_fitted(model: object) -> UnreadableModelError:
    return UnreadableModelError(
        f"The {type(model).__name__} is not fitted. Call its fit() first, and pass the fitted result."
    )


def no_probabilities(problem: str) -> NoProbabilitiesError:
    return NoProbabilitiesError(
        f"{problem}, and labels cannot be averaged. Fit a model that has predict_proba, or for the share of one "
        "label, pass lambda d: model.predict(d[inputs]) == that label."
    )
