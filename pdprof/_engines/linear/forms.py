"""One neutral form for linear models: scikit-learn's after column-wise steps, and statsmodels' with their formulas."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import scipy

from pdprof._engines.base import OtherKind, Sweep, Unsupported, sweep_size
from pdprof._engines.columnwise import ColumnSources, Columnwise
from pdprof._engines.predict import Change, changed_rows
from pdprof._engines.trees.forest import as_floats
from pdprof._inputs.frame import Label
from pdprof._models.delta import coefficient_sets
from pdprof._models.libraries.statsmodels_base import StatsmodelsAdapter, lineage_of
from pdprof._models.libraries.statsmodels_columns import ArrayDesign, names_in
from pdprof._stats.arrays import Array

_OTHER_LINEAR_CLASSES = {"LinearDiscriminantAnalysis", "LinearSVC", "LinearSVR", "PLSRegression"}


@dataclass(frozen=True)
class Form(ABC):
    """The margins are design @ slopes + intercept."""

    parts: Columnwise
    slopes: Array  # by (column, margin)
    intercept: Array
    sources: ColumnSources
    blocks: int = 1  # sets of coefficients, whose margins stand side by side: the delta method has many

    @abstractmethod
    def design(self, frame: pd.DataFrame) -> Array:
        """By (row, column). It may be a sparse array."""

    @abstractmethod
    def along(self, probe: pd.DataFrame, sweeps: list[Sweep]) -> list[Array]:
        """For sweeps without partners: each one's `part`, by (point, margin)."""

    def part(self, design: Array, labels: Iterable[Label]) -> Array:
        """By (row, margin): what these inputs' columns add."""
        columns = self.sources.columns(labels)
        with np.errstate(all="ignore"):
            return np.asarray(design[:, columns] @ self.slopes[columns])


class _EstimatorForm(Form):
    def design(self, frame: pd.DataFrame) -> Array:
        return _by_column(self.parts.transform(frame))

    def along(self, probe: pd.DataFrame, sweeps: list[Sweep]) -> list[Array]:
        design = _by_column(self.parts.transform_points(probe, sweeps))
        return [self.part(design, sweep)[: sweep_size(sweep)] for sweep in sweeps]


def _by_column(rows: Any) -> Array:
    return (
        scipy.sparse.csc_array(rows, dtype=float) if scipy.sparse.issparse(rows) else np.asfortranarray(as_floats(rows))
    )


class _StatsmodelsForm(Form):
    def design(self, frame: pd.DataFrame) -> Array:
        """The exposure's log and the offset are two more columns."""
        exog, extras = self.parts.transform(frame)
        results = self.parts.final.model
        # The step that `predict` itself takes, whichever library reads the formula.
        matrix, _ = results._transform_predict_exog(exog)
        with np.errstate(all="ignore"):
            shifts = [np.log(values) if argument == "exposure" else values for argument, values in extras.items()]
        return np.asfortranarray(np.column_stack([matrix, *shifts]), float)

    def along(self, probe: pd.DataFrame, sweeps: list[Sweep]) -> list[Array]:
        # A gap blanks its whole row of the design, so each point has a row of its own, on a complete row.
        complete = np.flatnonzero(np.isfinite(self.design(probe)).all(axis=1))
        if not len(complete):
            raise Unsupported("no probe row is complete")
        sizes = [sweep_size(sweep) for sweep in sweeps]
        changes = [
            Change(sweep, np.full(size, complete[0]), np.arange(size))
            for sweep, size in zip(sweeps, sizes, strict=True)
        ]
        designs = np.split(self.design(changed_rows(probe, changes)), np.cumsum(sizes)[:-1]) if sweeps else []
        return [self.part(design, sweep) for design, sweep in zip(designs, sweeps, strict=True)]


def read_form(parts: Columnwise) -> Form:
    final = parts.final
    if type(final) is StatsmodelsAdapter and final is parts.model.adapter and not final.facts.is_ordinal:
        return _read_statsmodels(parts, final)
    kind, model = type(final.model), final.model
    is_linear = kind.__module__.startswith("sklearn.linear_model.") or kind.__name__ in _OTHER_LINEAR_CLASSES
    if not (is_linear and kind.__module__.startswith("sklearn.") and hasattr(model, "coef_")):
        raise OtherKind(f"{kind.__name__} is not among the linear models of scikit-learn and statsmodels")
    parts.check_no_rest()
    slopes = np.atleast_2d(model.coef_.toarray() if scipy.sparse.issparse(model.coef_) else model.coef_).T.astype(float)
    intercept = np.broadcast_to(np.ravel(getattr(model, "intercept_", 0.0)), slopes.shape[1]).astype(float)
    if kind.__name__ == "PLSRegression":
        intercept -= model._x_mean @ slopes
    return _EstimatorForm(parts, slopes, intercept, parts.sources)


def _read_statsmodels(parts: Columnwise, adapter: StatsmodelsAdapter) -> Form:
    if adapter.facts.is_rank_deficient:
        raise Unsupported("the design is not of full rank, so the coefficients do not tell every prediction")
    if not (adapter.facts.has_link or adapter.facts.is_identity):
        raise Unsupported(f"the link of {type(adapter.spec).__name__} is not known")
    inputs = _formula_inputs(adapter) if adapter.design is None else _array_inputs(adapter.terms, adapter.design)
    sets = [params[: len(inputs)].reshape(len(inputs), -1) for params in coefficient_sets(adapter.model)]
    if adapter.facts.classes is not None and "MultinomialModel" in lineage_of(adapter.model):
        sets = [np.hstack([np.zeros((len(inputs), 1)), params]) for params in sets]
    params = np.hstack(sets)
    slopes = np.vstack([params, np.ones((len(adapter.shifts), params.shape[1]))])
    inputs += [frozenset([shift.label]) for shift in adapter.shifts.values()]
    return _StatsmodelsForm(parts, slopes, np.zeros(slopes.shape[1]), ColumnSources(inputs), len(sets))


def _formula_inputs(adapter: StatsmodelsAdapter) -> list[frozenset[Label]]:
    label_of = dict(zip(adapter.facts.names or [], adapter.terms, strict=True))
    spec = getattr(adapter.spec.data, "model_spec", None) or adapter.spec.data.design_info
    inputs: list[frozenset[Label]] = []
    for term, columns in spec.term_slices.items():
        codes = [getattr(factor, "code", None) or factor.expr for factor in term.factors]  # patsy's, or formulaic's
        names = [name for code in codes for name in ([code] if code in label_of else names_in(code, adapter.spec.data))]
        inputs += [frozenset(label_of[name] for name in names)] * (columns.stop - columns.start)
    return inputs


def _array_inputs(terms: list[Label], design: ArrayDesign) -> list[frozenset[Label]]:
    inputs = [frozenset([label]) for label in terms]
    if design.constant_at is not None:
        inputs.insert(design.constant_at, frozenset())
    return inputs
