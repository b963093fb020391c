"""Losses by row, the constant that minimises each, and the values on which each is defined."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
import scipy

from pdprof._stats.arrays import Array
from pdprof._stats.lorenz import weighted_quantiles

#: Rows that a loss cannot score, under words that continue "the target ..." or "the prediction ...".
Outside = dict[str, Array]

_ROUNDING_OF_A_SUM = 1e-4  # of class probabilities, which libraries may add up in single precision


class Loss(ABC):
    """Values are by row; for several classes, by (row, class)."""

    @abstractmethod
    def __call__(self, observed: Array, predicted: Array) -> Array: ...

    def best_constant(self, observed: Array, weights: Array) -> Array:
        # Clipping undoes rounding only: a constant target must come back exactly.
        return np.asarray(np.clip(weights @ observed / weights.sum(), observed.min(axis=0), observed.max(axis=0)))

    def regret(self, mean: Array, constant: Array) -> Array:
        """How much the mean loss rises when rows with this `mean` are predicted by `constant`, not by their mean."""
        return np.asarray(self(mean, constant) - self(mean, mean))

    def outside_target(self, observed: Array) -> Outside:
        return {}

    def outside_prediction(self, observed: Array, predicted: Array) -> Outside:
        return {}


@dataclass(frozen=True)
class Squared(Loss):
    def __call__(self, observed: Array, predicted: Array) -> Array:
        return np.asarray((observed - predicted) ** 2)


@dataclass(frozen=True)
class Deviance(Loss):
    """Tweedie's unit deviance, for a power of at least 1: Poisson's at 1, and the gamma's at 2."""

    power: float

    def __call__(self, observed: Array, predicted: Array) -> Array:
        if self.power == 1:
            return np.asarray(2 * scipy.special.kl_div(observed, predicted))
        with np.errstate(divide="ignore", invalid="ignore"):
            ratio = observed / predicted
            if self.power == 2:
                return np.asarray(2 * (ratio - 1 - np.log(ratio)))
            rest = 2 - self.power
            shape = (ratio**rest - 1 - rest * (ratio - 1)) / (rest * (rest - 1))
            return np.where(observed == predicted, 0.0, 2 * predicted**rest * shape)

    def outside_target(self, observed: Array) -> Outside:
        return {"is negative": observed < 0, "is 0": (observed == 0) & (self.power >= 2)}

    def outside_prediction(self, observed: Array, predicted: Array) -> Outside:
        return {"is negative": predicted < 0, "is 0 where the target is above 0": (predicted == 0) & (observed > 0)}


@dataclass(frozen=True)
class OfProbabilities(Loss):
    """The target is 0 or 1, or the share of a row's trials; with several classes, one such column for each."""

    several_classes: bool = False

    def outside_target(self, observed: Array) -> Outside:
        return {"is below 0": self._in_any_class(observed < 0), "is above 1": self._in_any_class(observed > 1)}

    def outside_prediction(self, observed: Array, predicted: Array) -> Outside:
        outside = self.outside_target(predicted)
        if self.several_classes:
            outside["does not add up to 1 over the classes"] = np.abs(predicted.sum(axis=1) - 1) > _ROUNDING_OF_A_SUM
        return outside

    def _in_any_class(self, flags: Array) -> Array:
        return np.asarray(flags.any(axis=-1)) if self.several_classes else flags


@dataclass(frozen=True)
class Brier(OfProbabilities):
    def __call__(self, observed: Array, predicted: Array) -> Array:
        squares = Squared()(observed, predicted)
        return np.asarray(squares.sum(axis=-1)) if self.several_classes else squares


@dataclass(frozen=True)
class Log(OfProbabilities):
    def __call__(self, observed: Array, predicted: Array) -> Array:
        of_events = -scipy.special.xlogy(observed, predicted)
        if self.several_classes:
            return np.asarray(of_events.sum(axis=-1))
        return np.asarray(of_events - scipy.special.xlog1py(1 - observed, -predicted))

    def outside_prediction(self, observed: Array, predicted: Array) -> Outside:
        impossible = (predicted == 0) & (observed > 0)
        if not self.several_classes:
            impossible |= (predicted == 1) & (observed < 1)
        ruled_out = {"gives a probability of exactly 0 to what happened": self._in_any_class(impossible)}
        return super().outside_prediction(observed, predicted) | ruled_out


@dataclass(frozen=True)
class Pinball(Loss):
    level: float

    def __call__(self, observed: Array, predicted: Array) -> Array:
        error = observed - predicted
        return np.asarray(np.maximum(self.level * error, (self.level - 1) * error))

    def best_constant(self, observed: Array, weights: Array) -> Array:
        return np.asarray(weighted_quantiles(observed, weights, np.array([self.level]))[0])

    def regret(self, mean: Array, constant: Array) -> Array:
        """A mean does not tell it. It is of second order in the constant's error, and is taken as none."""
        return np.zeros_like(mean)
