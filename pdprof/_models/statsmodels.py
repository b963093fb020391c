"""statsmodels results, from formulas or arrays, with their exposure and offset."""

import re
from collections.abc import Collection
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pdprof._inputs.dtypes import floats, is_numeric, to_numbers
from pdprof._inputs.frame import Label, column
from pdprof._models.adapter import Adapter, not_fitted
from pdprof._stats.arrays import Array

# A quoted column, some other string, or a bare name that is no attribute, function or keyword argument.
_FORMULA_NAME = re.compile(
    r"""Q\(\s*(['"])(?P<quoted>.*?)\1\s*\)|`(?P<ticked>[^`]*)`|'[^']*'|"[^"]*"|"""
    r"""(?<![\w.])(?P<bare>[^\W\d]\w*)\b(?!\s*(\(|=(?!=)))"""
)


class StatsmodelsAdapter(Adapter):
    def __init__(self, model: Any, threads: int | None = None) -> None:
        super().__init__(model, threads)
        if not hasattr(model, "params") or not hasattr(model, "model"):
            raise not_fitted(model)
        self.spec, self.data = model.model, model.model.data
        self.formula = getattr(self.spec, "formula", None)
        self.lineage = {base.__name__ for base in type(self.spec).__mro__}
        self.has_link = bool(self.lineage & {"GLM", "DiscreteModel", "BetaModel"})
        self.terms: list[Label] = []
        self.extras: dict[str, tuple[Label, bool]] = {}  # by argument: the column, and whether to take its log

    @property
    def is_identity(self) -> bool:
        return bool(self.lineage & {"RegressionModel", "RLM", "MixedLM"})

    @cached_property
    def names(self) -> list[Any] | None:
        if self.formula is not None:
            matches = _FORMULA_NAME.finditer(str(self.formula).partition("~")[2])
            words = dict.fromkeys(match["quoted"] or match["ticked"] or match["bare"] for match in matches)
            return [word for word in words if word is not None and word in self.data.frame]
        exog = self.data.orig_exog
        if not isinstance(exog, pd.DataFrame | pd.Series):
            return None
        return [name for index, name in enumerate(pd.DataFrame(exog).columns) if index != self.data.const_idx]

    @property
    def width(self) -> int:
        return int(self.spec.exog.shape[1]) - (self.data.const_idx is not None)

    @property
    def classes(self) -> list[Any] | None:
        if "MultinomialModel" not in self.lineage:
            return None
        return [re.sub(r"^.*?\[(.*)\]$", r"\1", name) for name in self.spec._ynames_map.values()]

    @property
    def response_name(self) -> Any:
        if self.formula is not None:
            left = str(self.formula).partition("~")[0].strip()
            match = _FORMULA_NAME.fullmatch(left)
            return (match["quoted"] or match["ticked"] or left) if match else left
        return getattr(self.data.orig_endog, "name", None)

    def bind(self, schema: pd.DataFrame, features: Any, set_aside: Collection[Label]) -> list[Label]:
        for argument in ("exposure", "offset"):
            stored = getattr(self.spec, argument, None)
            if stored is not None and np.any(stored):
                self.extras[argument] = self._source_of(argument, np.asarray(stored, dtype=float), schema)
        self.terms = super().bind(schema, features, [*set_aside, "const"])
        return list(dict.fromkeys([*self.terms, *(label for label, _ in self.extras.values())]))

    def _source_of(self, argument: str, stored: Array, schema: pd.DataFrame) -> tuple[Label, bool]:
        """The one column that reproduces the fitted exposure or offset, which `predict` would omit."""
        fitted_on = getattr(self.data, "frame", None)
        table = fitted_on if isinstance(fitted_on, pd.DataFrame) else schema
        dropped = getattr(self.data, "missing_row_idx", [])
        candidates = {}
        if len(table) == stored.size + len(dropped):
            numeric = ((label, values) for label, values in table.items() if is_numeric(values))
            candidates = {label: np.delete(floats(values), dropped) for label, values in numeric}
        # An exposure is stored as its log; an offset may be a column or a column's log.
        for logged in (True,) if argument == "exposure" else (False, True):
            with np.errstate(all="ignore"):
                matches = [
                    label
                    for label, values in candidates.items()
                    if np.allclose(np.log(values) if logged else values, stored, rtol=1e-9, atol=1e-12)
                ]
            if len(matches) == 1 and matches[0] in schema.columns:
                return matches[0], logged and argument == "offset"
        raise ValueError(
            f"The model was fitted with an {argument}, which statsmodels drops on new rows, and no single column "
            f"of the frame matches it. Pass a callable: lambda d: result.predict(d, {argument}=...)."
        )

    def prepare(self, frame: pd.DataFrame) -> tuple[Any, dict[str, Array]]:
        extras = {}
        for argument, (label, logged) in self.extras.items():
            values = floats(column(frame, label))
            extras[argument] = np.log(values) if logged else values
        terms = frame.iloc[:, : len(self.terms)]
        if self.formula is not None:
            return (terms if self.renamed is None else terms.set_axis(self.renamed, axis=1)), extras
        exog = np.column_stack([to_numbers(values, f"Column {label!r}").value for label, values in terms.items()])
        # add_constant would add nothing to a batch in which the profiled column is constant.
        index = self.data.const_idx
        return (exog if index is None else np.insert(exog, index, self.spec.exog[0, index], axis=1)), extras

    def response(self, rows: Any) -> Any:
        return self._predict(*rows)

    def link(self, rows: Any) -> Any:
        if not self.has_link:
            return self.response(rows)
        return self._predict(*rows, which="linear")

    def _predict(self, exog: Any, extras: dict[str, Array], **options: str) -> Any:
        if self.formula is None or not extras:
            return self.model.predict(exog, **extras, **options)
        # A formula drops incomplete rows from the design, but not from the exposure.
        complete = exog.notna().all(axis=1).to_numpy()
        predictions = np.full(len(exog), np.nan)
        if complete.any():
            kept = {argument: values[complete] for argument, values in extras.items()}
            predictions[complete] = self.model.predict(exog[complete], **kept, **options)
        return predictions
