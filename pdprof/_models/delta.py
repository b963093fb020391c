"""For the delta method: a statsmodels result that also predicts how it would change with its coefficients."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from pdprof._models.facts import Fitted, libraries_of
from pdprof._models.libraries.statsmodels_covariance import NoCovarianceError, covariance_of
from pdprof._models.libraries.statsmodels_identified import Predict, intercepting
from pdprof._models.model import BoundModel, Predictor, fields_of
from pdprof._stats.arrays import Array

_STEP = 1e-3  # of a standard error, for central differences


@dataclass(frozen=True, kw_only=True)
class Linearised(Predictor):
    """Its columns are blocks of the outputs: first the prediction, then its change along each direction.

    The directions are the columns of a square root of `cov_params()`. Any weighted sum of predictions therefore
    carries its own derivatives along, and their squares add up to J·cov·Jᵀ.
    """

    directions: int

    @property
    def width(self) -> int:
        return (1 + self.directions) * super().width

    def select(self, values: Array) -> Array:
        length, blocks = len(values), 1 + 2 * self.directions
        chosen = super().select(values.reshape(length * blocks, -1)).reshape(length, blocks, -1)
        changes = (chosen[:, 1::2] - chosen[:, 2::2]) / (2 * _STEP)
        return np.concatenate([chosen[:, :1], changes], axis=1).reshape(length, -1)


class Delta(NamedTuple):
    model: Linearised
    dof: float


def has_covariance(model: BoundModel) -> bool:
    result = model.inner_adapter.model
    if model.inner_adapter.facts.has_proportional_hazards and model.adapter.facts.output_labels:
        return False  # it leaves out the baseline hazard, which a survival curve rests on
    return "statsmodels" in libraries_of(result) and hasattr(result, "cov_params")


def delta_method(model: Predictor) -> Delta | None:
    if not has_covariance(model):
        return None
    result = model.inner_adapter.model
    root = _covariance_root(result)
    steps = np.vstack([np.zeros(len(root)), np.stack([root.T, -root.T], axis=1).reshape(-1, len(root))]) * _STEP
    adapter = model.adapter.with_model(intercepting(result, partial(_PredictEach, steps)))
    linearised = Linearised(**{**fields_of(model, Predictor), "adapter": adapter}, directions=root.shape[1])
    uses_t = getattr(result, "use_t", False)
    return Delta(linearised, float(getattr(result, "df_resid_inference", result.df_resid)) if uses_t else np.inf)


def coefficient_sets(result: Fitted) -> list[Array]:
    """Those that a result predicts with: its own, and in a `Linearised` model also those a step away."""
    params, predict = np.asarray(result.params, float), result.model.predict
    return predict.around(params) if isinstance(predict, _PredictEach) else [params]


def usable_covariance(result: Fitted) -> Array | None:
    """Of the coefficients that predictions depend on; None if the fit gives no interval."""
    try:
        return covariance_of(result)
    except NoCovarianceError:
        return None


def _covariance_root(result: Fitted) -> Array:
    block = covariance_of(result)
    # As correlations, since coefficients may differ in size by many orders.
    sd = np.sqrt(block.diagonal())
    unit = np.where(sd > 0, sd, 1)
    values, vectors = np.linalg.eigh(block / np.outer(unit, unit))
    root = np.zeros((np.size(result.params), len(block)))
    root[: len(block)] = sd[:, None] * vectors * np.sqrt(np.maximum(values, 0))
    return root


@dataclass(frozen=True)
class _PredictEach:
    """Applies each set of coefficients to one design."""

    steps: Array
    predict: Predict

    def around(self, params: Array) -> list[Array]:
        return [params + step.reshape(params.shape, order="F") for step in self.steps]

    def __call__(self, params: Array, *arguments: object, **options: object) -> object:
        answers = [self.predict(moved, *arguments, **options) for moved in self.around(np.asarray(params))]
        if not hasattr(answers[0], "predicted_values"):
            return np.column_stack(answers)
        answers[0].predicted_values = np.column_stack([answer.predicted_values for answer in answers])
        return answers[0]
