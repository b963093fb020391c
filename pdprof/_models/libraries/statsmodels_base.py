"""What all statsmodels results share, from formulas or arrays, with their exposure and offset."""

import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self, cast

import numpy as np
import pandas as pd

from pdprof._inputs.dtypes import floats, is_numeric
from pdprof._inputs.frame import Label, column
from pdprof._inputs.recorded import RecordedValues
from pdprof._models import links
from pdprof._models.adapter import Adapter, ModelRows
from pdprof._models.available_columns import AvailableColumns
from pdprof._models.facts import Fitted, ModelFacts
from pdprof._models.learner import Learner
from pdprof._models.libraries.statsmodels_columns import ArrayDesign, as_fitted, column_holding, names_in, unquoted
from pdprof._models.libraries.statsmodels_covariance import has_converged
from pdprof._models.libraries.statsmodels_identified import blanking, unidentified
from pdprof._models.libraries.statsmodels_identified import lineage_of as lineage_of
from pdprof._models.libraries.statsmodels_refit import DesignLearner, check_can_be_resampled
from pdprof._models.libraries.statsmodels_rows import OTHER_ROWS, design_rows, recorded_cases, recorded_clusters
from pdprof._models.objectives import Objective, quantile, tweedie
from pdprof._models.readings import CATEGORY
from pdprof._models.target import RISK_SCORE, FittedResponse
from pdprof._stats.arrays import Array
from pdprof._stats.null_space import NullSpace

#: By the name of the model's class, or of its family's.
_OBJECTIVES: dict[str, Objective] = {
    "RegressionModel": "squared", "Gaussian": "squared", "MixedLM": "squared", "Poisson": "poisson", "Gamma": "gamma",
    "InverseGaussian": ("tweedie", 3.0), "Binomial": "log", "BinaryModel": "log", "OrderedModel": "log",
}  # fmt: skip


def read_facts(result: Fitted, formula: str | None, design: ArrayDesign | None) -> ModelFacts:
    """The facts of a result, which has either a formula or a design of arrays."""
    spec, lineage = result.model, lineage_of(result)
    right = str(formula).partition("~")[2]
    names = names_in(right, spec.data) if design is None else design.names
    factors = {
        unquoted(factor.strip()) for factor in re.findall(r"(?<![\w.])C\((Q\(.*?\)|\s*[\w.]+\s*|`.*?`)[,)]", right)
    }
    classes = _classes(spec, formula, lineage)
    return ModelFacts(
        title=type(spec).__name__,
        has_formula=bool(formula),
        names=names,
        width=None if design is None else design.varying.shape[1],
        readings={position: CATEGORY for position, name in enumerate(names or []) if name in factors},
        classes=classes,
        is_ordinal="OrderedModel" in lineage,
        objective=_objective(result, lineage),
        fitted_response=RISK_SCORE if "PHReg" in lineage else _fitted_response(spec, formula, classes is not None),
        has_proportional_hazards="PHReg" in lineage,
        has_converged=has_converged(result),
        is_rank_deficient=unidentified(result) is not None,
        inverse_link=_inverse_link(spec, lineage),
        has_raw_score="DiscreteModel" in lineage,
        is_identity=bool(lineage & {"RegressionModel", "RLM", "MixedLM"}),
    )


def _classes(spec: Fitted, formula: str | None, lineage: set[str]) -> list[Hashable] | None:
    data = spec.data
    if "OrderedModel" in lineage:
        return list(pd.Index(spec.labels).tolist())
    if "MultinomialModel" in lineage:
        return [re.sub(r"^.*?\[(.*)\]$", r"\1", name) for name in spec._ynames_map.values()]
    # A formula splits a boolean or text response in two columns, and a binomial model gives the first's chance.
    names = data.ynames if formula is not None and hasattr(spec, "family") else None
    matches = [re.fullmatch(r"(.*?)\[(.*)\]", str(name)) for name in names] if isinstance(names, list) else []
    split = [match for match in matches if match]
    if len(matches) != 2 or len(split) != 2:
        is_binomial = "BinaryModel" in lineage or type(getattr(spec, "family", None)).__name__ == "Binomial"
        return [0, 1] if is_binomial and np.ndim(data.endog) == 1 and np.isin(data.endog, (0, 1)).all() else None
    source = names_in(split[0][1], data)[0]
    levels = {str(level): level for level in pd.Series(data.frame[source]).drop_duplicates().tolist()}
    booleans: dict[str, Hashable] = {"True": True, "False": False}
    return [(booleans | levels).get(match[2], match[2]) for match in reversed(split)]


def _objective(result: Fitted, lineage: set[str]) -> Objective:
    family = getattr(result.model, "family", None)
    if "QuantReg" in lineage:
        return quantile(result.q)
    if type(family).__name__ == "Tweedie":
        return tweedie(result.model.family.var_power)
    kinds = lineage if family is None else {type(family).__name__}
    return next((objective for name, objective in _OBJECTIVES.items() if name in kinds), None)


def _fitted_response(spec: Fitted, formula: str | None, has_classes: bool) -> FittedResponse:
    data, left = spec.data, str(formula).partition("~")[0].strip()
    name = getattr(data.orig_endog, "name", None) if formula is None else unquoted(left)
    if has_classes or np.ndim(spec.endog) != 1:
        return FittedResponse(name)
    values = pd.Series(np.asarray(spec.endog, dtype=float), getattr(data.orig_endog, "index", None))
    read = [] if formula is None else [label for label in names_in(left, data) if label != name]
    columns = {label: pd.Series(data.frame[label]) for label in read}
    sources = {label: as_fitted(source, data) for label, source in columns.items() if is_numeric(source)}
    return FittedResponse(name, values, sources)


def _inverse_link(spec: Fitted, lineage: set[str]) -> links.Inverse | None:
    if "MultinomialModel" in lineage:
        return links.softmax
    if lineage & {"GLM", "BetaModel"}:
        link = spec.family.link if "GLM" in lineage else spec.link
        return cast(links.Inverse, link.inverse)
    if "BinaryModel" in lineage:
        return cast(links.Inverse, spec.cdf)
    return np.exp if lineage & {"CountModel", "PHReg"} else None


class ShiftColumn(NamedTuple):
    """The column that `predict` is given as its exposure or its offset."""

    label: Label
    is_logged: bool  # whether it is given the column's log


@dataclass(frozen=True, eq=False, kw_only=True)
class StatsmodelsAdapter(Adapter):
    formula: str | None
    design: ArrayDesign | None  # of a model without a formula
    null_space: NullSpace | None = None  # of the design, if predictions that reach into it are arbitrary
    terms: list[Label] = field(default_factory=list)  # the bound columns that make `exog`
    shifts: dict[str, ShiftColumn] = field(default_factory=dict)  # by the argument of `predict`

    @classmethod
    def of(cls, result: Fitted) -> Self:
        formula = getattr(result.model, "formula", None)
        design = ArrayDesign.of(result.model.data) if formula is None else None
        return cls(model=result, facts=read_facts(result, formula, design), formula=formula, design=design)

    @property
    def spec(self) -> Fitted:
        """What statsmodels calls the model: the specification that the result is a fit of."""
        return self.model.model

    @property
    def identified(self) -> Fitted:
        """The result, predicting NaN where the choice of coding would decide the number."""
        return self.model if self.null_space is None else blanking(self.model, [self.null_space])

    def learner(self, frame: pd.DataFrame, inputs: Callable[[pd.DataFrame], pd.DataFrame]) -> Learner:
        check_can_be_resampled(self.model)
        design_row = design_rows(self.spec, frame)
        if self.formula is None:
            # Refits on its own design agree with the model whatever the frame is, so the frame is checked here.
            matrix, _ = self.prepare(inputs(frame[design_row >= 0]))
            if not np.allclose(matrix, self.spec.exog[design_row[design_row >= 0]], rtol=1e-6, atol=0):
                raise ValueError(f"The inputs differ from what the model saw, in values or in order. {OTHER_ROWS}")
        return DesignLearner.of(self.model, design_row)

    def adopt(self, refit: Fitted) -> Fitted:
        """The given model knows the formula and the names, and turns new rows into the same design."""
        result: Fitted = getattr(refit, "_results", refit)
        result.model = self.spec
        return refit

    def clusters(self, frame: pd.DataFrame) -> pd.Series | None:
        clusters = recorded_clusters(self.model)
        if clusters is None:
            return None
        # A row that the model dropped takes no part in a refit, whichever cluster it is put in.
        return replace(self._recorded(clusters, frame), if_dropped=clusters[0]).on(frame)

    def weights(self, frame: pd.DataFrame) -> pd.Series | None:
        cases = recorded_cases(self.spec)
        if cases is None:
            return None
        recorded, data = self._recorded(cases, frame), self.spec.data
        if not recorded.sources and isinstance(data.orig_endog, pd.DataFrame) and data.orig_endog.shape[1] == 2:
            outcomes = data.orig_endog  # successes and failures
            if np.array_equal(outcomes.sum(axis=1), cases):
                recorded = replace(recorded, sources=[unquoted(str(label)) for label in outcomes.columns])
        return recorded.on(frame)

    def fitted_numbers(self) -> dict[Label, Array]:
        if self.design is not None:
            return {}
        data = self.spec.data
        read = {
            label: pd.Series(data.frame[name]) for label, name in zip(self.terms, self.facts.names or [], strict=True)
        }
        return {label: as_fitted(values, data) for label, values in read.items() if is_numeric(values)}

    def _recorded(self, values: Array, frame: pd.DataFrame) -> RecordedValues:
        data = self.spec.data
        dropped = getattr(data, "missing_row_idx", [])
        if self.design is None:
            read = pd.DataFrame({label: data.frame[label] for label in names_in(str(self.formula), data)})
            fitted_rows = read.iloc[np.delete(np.arange(len(read)), dropped)]
        else:
            fitted_rows = pd.DataFrame(self.design.varying, data.row_labels, self.terms, copy=False)
        source = column_holding(values, data, frame)
        sources = [] if source is None else [source]
        return RecordedValues(values=values, fitted_rows=fitted_rows, sources=sources, dropped=dropped)

    def bind(self, available: AvailableColumns) -> Self:
        shifts = self._find_shifts(available)
        terms = super().bind(replace(available, set_aside=[*available.set_aside, "const"])).facts
        logs = [shift.label for argument, shift in shifts.items() if shift.is_logged or argument == "exposure"]
        has_log_link = "CountModel" in lineage_of(self.model) or links.is_logarithmic(terms.inverse_link)
        offset = shifts.get("offset")
        facts = replace(
            terms,
            exposure=logs[0] if logs and has_log_link and not terms.has_proportional_hazards else None,
            offset=None if offset is None or offset.is_logged else offset.label,
        )
        bound = replace(self, facts=facts, terms=terms.columns, shifts=shifts)
        return bound.also_taking(available, [shift.label for shift in shifts.values()])

    def also_taking(self, available: AvailableColumns, labels: list[Label]) -> Self:
        """A copy that is also given these columns, which `predict` takes apart from `exog`."""
        return self.with_columns(available, list(dict.fromkeys([*self.facts.columns, *labels])), self.facts.renamed)

    def _find_shifts(self, available: AvailableColumns) -> dict[str, ShiftColumn]:
        """The columns of the fitted exposure and offset, unless a wrapper supplies them."""
        used = {}
        for argument in ("exposure", "offset"):
            values = getattr(self.spec, argument, None)
            if values is None and getattr(self.spec, f"_has_{argument}", False):
                values = np.ones(1)  # remove_data() wipes them, and leaves a flag
            if values is not None and np.any(values):
                used[argument] = np.asarray(values, float)
        if len(available.supplied) >= len(used):
            return {}
        return {
            argument: self._source_of(argument, values, available.frame)
            for argument, values in used.items()
            if argument not in available.supplied
        }

    def _source_of(self, argument: str, stored: Array, frame: pd.DataFrame) -> ShiftColumn:
        """The one column that reproduces the fitted exposure or offset, which `predict` would omit."""
        # An exposure is stored as its log; an offset may be a column or a column's log.
        for logged in (True,) if argument == "exposure" else (False, True):
            label = column_holding(stored, self.spec.data, frame, logged)
            if label is not None:
                return ShiftColumn(label, is_logged=logged and argument == "offset")
        raise ValueError(
            f"The model was fitted with an {argument}, which statsmodels drops on new rows, and no single column "
            f"of the frame matches it. Name the column with pdprof.wrap(result, {argument}=...), or pass a callable: "
            f"lambda d: result.predict(d, {argument}=...)."
        )

    def prepare(self, frame: pd.DataFrame) -> tuple[ModelRows, dict[str, Array]]:
        extras = {}
        for argument, shift in self.shifts.items():
            values = floats(column(frame, shift.label))
            extras[argument] = np.log(values) if shift.is_logged else values
        terms = frame.iloc[:, : len(self.terms)]
        return (super().prepare(terms) if self.design is None else self.design.matrix(terms)), extras

    def response(self, rows: ModelRows) -> object:
        return self.predict(*rows)

    def link(self, rows: ModelRows) -> object:
        return self.predict(*rows, which="linear") if self.facts.has_link else self.response(rows)

    def predict(self, exog: ModelRows, extras: dict[str, Array], **options: str) -> object:
        return self.call(exog, **extras, **options)

    def call(self, exog: ModelRows, **arguments: object) -> object:
        return self.identified.predict(exog, **arguments)
