"""The metrics of several predictions of one target, under the rows' own weights or resampled ones."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from pdprof._stats.arrays import Array, divide
from pdprof._stats.lorenz import Ranking, paired
from pdprof._stats.losses import Loss, Pinball
from pdprof._stats.merging import Summary

#: Arrays by (prediction, ...), under the names of the metrics.
Metrics = dict[str, Array]

#: Every metric in the order of a table, with the least and the greatest value that it can take.
RANGES = {
    "loss": (0.0, np.inf),
    "null_loss": (0.0, np.inf),
    "d2": (-np.inf, 1.0),
    "miscalibration": (0.0, np.inf),
    "discrimination": (0.0, np.inf),
    "gini": (-1.0, 1.0),
    "auc": (0.0, 1.0),
    "actual_over_expected": (-np.inf, np.inf),
    "coverage": (0.0, 1.0),
}
_ROUNDING = 1e-12


@dataclass(frozen=True)
class MetricTotals(Summary):
    """The weighted means that merge. Resampled weights give each a further axis, after the prediction's."""

    loss: Loss
    weight: Array
    actual: Array  # with a last axis for several classes
    null_loss: Array
    losses: Array  # by prediction, as are the next two
    expected: Array
    covered: Array

    def merge(self, other: Self) -> Self:
        weight = self.weight + other.weight

        def pooled(mine: Array, theirs: Array) -> Array:
            return np.asarray(mine + (theirs - mine) * (other.weight / weight))

        actual = pooled(self.actual, other.actual)
        null_loss = pooled(*(part.null_loss + self.loss.regret(part.actual, actual) for part in (self, other)))
        means = {name: pooled(getattr(self, name), getattr(other, name)) for name in ("losses", "expected", "covered")}
        return replace(self, weight=weight, actual=actual, null_loss=null_loss, **means)  # type: ignore[arg-type]

    def metrics(self) -> Metrics:
        null_loss = np.broadcast_to(self.null_loss, self.losses.shape)
        metrics = {"loss": self.losses, "null_loss": null_loss, "d2": 1 - divide(self.losses, null_loss)}
        if isinstance(self.loss, Pinball):
            metrics["coverage"] = self.covered
        elif self.actual.shape == self.weight.shape:
            metrics["actual_over_expected"] = divide(self.actual, self.expected)
        return metrics


class _Orders(NamedTuple):
    """The two rankings that Gini's index compares."""

    predicted: Ranking
    best: Ranking


@dataclass(frozen=True)
class Scored:
    """Rows of positive weight, inside the loss's domain. `ranked` asks for Gini's index too."""

    loss: Loss
    observed: Array
    predicted: Array  # by (prediction, row), and class if there are several
    weights: Array
    ranked: bool = False
    #: By prediction, each row's fold or None. Each fold's model has a level of its own, so only its rows are ranked.
    folds: tuple[Array | None, ...] = ()

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, rows: Array) -> Self:
        folds = tuple(None if by_row is None else by_row[rows] for by_row in self.folds)
        return replace(
            self,
            observed=self.observed[rows],
            predicted=self.predicted[:, rows],
            weights=self.weights[rows],
            folds=folds,
        )

    def canonical_order(self) -> Array:
        """An order that depends on the rows' values alone, so that a seeded draw does too."""
        columns = np.moveaxis(self.predicted, 1, -1).reshape(-1, len(self))
        folds = [by_row for by_row in self.folds if by_row is not None]
        return np.lexsort([*folds, *columns[::-1], self.weights, *self.observed.reshape(len(self), -1).T])

    @cached_property
    def shares(self) -> Array:
        return np.asarray(self.weights / self.weights.sum())

    @cached_property
    def _constant(self) -> Array:
        return self.loss.best_constant(self.observed, self.shares)

    @cached_property
    def _null_losses(self) -> Array:
        return self.loss(self.observed, self._constant)

    @cached_property
    def _losses(self) -> Array:
        return self.loss(self.observed, self.predicted)

    @cached_property
    def _covered(self) -> Array:
        return np.asarray(self.observed <= self.predicted, dtype=float)

    @cached_property
    def _rankings(self) -> list[Ranking]:
        return [Ranking.of(values) for values in self.predicted]

    @cached_property
    def _orders(self) -> list[_Orders]:
        best = Ranking.of(self.observed)
        return [
            _Orders(ranking, best) if folds is None else _Orders(ranking.within(folds), best.within(folds))
            for ranking, folds in zip(self._rankings, self.folds or [None] * len(self.predicted), strict=True)
        ]

    @property
    def lacks_pairs(self) -> bool:
        """Whether the target varies, but within none of some prediction's folds."""
        return bool(self.folds) and np.ptp(self.observed) > 0 and not all(best.has_pairs for _, best in self._orders)

    def _of_orders(self, measure: Callable[[Ranking], Array]) -> tuple[Array, Array]:
        """By prediction: a measure of its ranking, and of the best one, which is 0 if that has no pair."""
        distinct = {id(best): best for _, best in self._orders}
        of_best = {key: measure(best) * best.has_pairs for key, best in distinct.items()}
        achieved = np.array([measure(ranking) for ranking, _ in self._orders])
        return achieved, np.array([of_best[id(best)] for _, best in self._orders])

    def totals(self) -> MetricTotals:
        means = self._totals(self.shares)
        actual = means.actual if isinstance(self.loss, Pinball) else self._constant
        return replace(means, weight=np.asarray(self.weights.sum()), actual=actual)

    def _totals(self, weights: Array) -> MetricTotals:
        total, nothing = weights.sum(axis=-1), np.zeros(0)
        shares = weights.T / total
        actual = (self.observed.T @ shares).T
        # The best constant moves with the weights. Its loss follows from the mean, without another logarithm a row.
        of_own_constant = self._null_losses @ shares
        within = np.clip(actual, *self._extremes)
        null_loss = of_own_constant - self.loss.regret(within, self._constant)
        null_loss = np.where(null_loss > _ROUNDING * of_own_constant, null_loss, 0.0)
        expected = self.predicted @ shares if self.observed.ndim == 1 else nothing
        covered = self._covered @ shares if isinstance(self.loss, Pinball) else nothing
        return MetricTotals(self.loss, total, actual, null_loss, self._losses @ shares, expected, covered)

    @cached_property
    def _extremes(self) -> tuple[Array, Array]:
        return self.observed.min(axis=0), self.observed.max(axis=0)

    def estimates(self, decomposed: bool) -> Metrics:
        """Every metric. `decomposed` adds what recalibration gains over a constant, and the loss that it would save."""
        metrics = self._totals(self.shares).metrics()
        if not (self.ranked or decomposed):
            return metrics
        pairs = paired(self.shares, self.observed)
        if self.ranked:
            metrics |= self._gini(pairs, metrics["null_loss"])
        if decomposed:
            gains = [
                weights @ self.loss.regret(np.clip(steps, *self._extremes), self._constant)
                for steps, weights in (ranking.masses(pairs).isotonic() for ranking in self._rankings)
            ]
            metrics["discrimination"] = np.maximum(gains, 0)
            metrics["miscalibration"] = np.maximum(
                metrics["loss"] - metrics["null_loss"] + metrics["discrimination"], 0
            )
        return metrics

    def resampled(self, weights: Array) -> Metrics:
        """The metrics under weights by (draw, row). Nothing is sorted again."""
        metrics = self._totals(weights).metrics()
        if not self.ranked:
            return metrics
        pairs = paired(weights, self.observed)
        return metrics | self._gini(pairs, metrics["null_loss"])

    def _gini(self, pairs: Array, null_loss: Array) -> Metrics:
        achieved, best = self._of_orders(lambda ranking: ranking.masses(pairs).concentration())
        is_defined = null_loss > 0
        if self.folds:  # a resample may leave no pair within a fold, and then only rounding is left
            is_defined &= best > _ROUNDING * pairs.real.sum(axis=-1) * pairs.imag.sum(axis=-1)
        gini = np.where(is_defined, np.clip(divide(achieved, best), -1, 1), np.nan)
        return {"gini": gini, "auc": (gini + 1) / 2}

    def influence(self) -> Metrics:
        """By (prediction, row): how much each metric moves, to first order, if a row counts once more."""
        ones = np.ones_like(self._losses)
        influences = {
            "loss": self._of_ratio(self._losses, ones),
            "null_loss": self._of_ratio(self._null_losses * ones, ones),
            "d2": -self._of_ratio(self._losses, self._null_losses * ones),
        }
        if isinstance(self.loss, Pinball):
            influences["coverage"] = self._of_ratio(self._covered, ones)
        elif self.observed.ndim == 1:
            influences["actual_over_expected"] = self._of_ratio(self.observed * ones, self.predicted)
        if self.ranked:
            pairs = paired(self.shares, self.observed)
            achieved, best = self._of_orders(lambda ranking: ranking.concentration_slopes(self.observed, pairs))
            # Both are sums over pairs, so each row's slope counts every pair twice.
            influences["gini"] = 2 * self._of_ratio(achieved, best)
            influences["auc"] = influences["gini"] / 2
        return influences

    def _of_ratio(self, top: Array, bottom: Array) -> Array:
        """The influence on the ratio of two weighted sums."""
        below = (bottom @ self.shares)[:, None]
        return divide(self.shares * (top - divide((top @ self.shares)[:, None], below) * bottom), below)
