"""Find rules for the rows whose errors stand out, one after another."""

from dataclasses import dataclass
from functools import cached_property
from math import comb
from typing import NamedTuple

import numpy as np

from pdprof._stats.arrays import Array, divide
from pdprof._stats.spots.pairs import best_box, crossing_strengths
from pdprof._stats.spots.residuals import Residuals
from pdprof._stats.spots.sets import BinnedColumn, Scorer, Sums, chance_score

MOST_PAIRED_COLUMNS = 40
_PAIRS_IN_FULL = 5  # in each round
_MOST_RESCORED = 40  # rules, for their clusters
# A rule on two columns must have this many times the gain of the best on one, and then this much more.
_PAIR_FACTOR, _PAIR_MARGIN = 1.15, 3.0


class Candidate(NamedTuple):
    bins: dict[int, Array]  # by the place of a column: whether each of its bins is in the spot
    sign: int  # 1 if the observed values are above the predicted, else -1

    def rows(self, columns: list[BinnedColumn]) -> Array:
        return _rows(self.bins, columns)


class _Scored(NamedTuple):
    bins: dict[int, Array]
    score: float
    penalty: float

    @property
    def gain(self) -> float:
        return self.score - self.penalty


class Searched(NamedTuple):
    candidates: list[Candidate]
    paired: list[int]  # the places of the columns whose pairs were tried


def search(
    residuals: Residuals, columns: list[BinnedColumn], *, most: int, min_share: float, only_above: bool
) -> Searched:
    """At most so many rules that do better than chance. The error of each is taken out before the next is sought."""
    candidates: list[Candidate] = []
    current = _Round(residuals, columns, min_share, only_above)
    paired = current.worth_pairing()
    while len(candidates) < most and (best := current.best(paired)):
        inside = _rows(best.bins, columns)
        candidates.append(Candidate(best.bins, 1 if current.residuals.errors @ inside > 0 else -1))
        current = _Round(current.residuals.without(inside), columns, min_share, only_above)
    return Searched(candidates, paired)


def _rows(bins: dict[int, Array], columns: list[BinnedColumn]) -> Array:
    return np.asarray(np.logical_and.reduce([chosen[columns[place].bins] for place, chosen in bins.items()]))


@dataclass(frozen=True)
class _Round:
    """The search for one rule."""

    residuals: Residuals
    columns: list[BinnedColumn]
    min_share: float
    only_above: bool

    @cached_property
    def by_row(self) -> Sums:
        residuals, outcomes = self.residuals, self.residuals.outcomes
        # The rows' own squares alone would favour rows without events, and the usual variances noisy rows.
        variances = (residuals.errors**2 + residuals.usual_variances) / 2
        return Sums(residuals.errors, variances, residuals.base, residuals.raw, outcomes.weights, outcomes.shares)

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(Sums(*(values.sum() for values in self.by_row)), self.min_share, self.only_above)

    def _tally(self, cells: Array, size: int) -> Array:
        cells = cells.astype(np.intp, copy=False)
        return np.array([np.bincount(cells, values, size) for values in self.by_row])

    @cached_property
    def singles(self) -> list[_Scored]:
        """The best rule on each column."""
        choices = [
            self.scorer.best(self._tally(column.bins, column.size), column.ordered, prefers_tails=True)
            for column in self.columns
        ]
        penalty = chance_score(len(self.columns))
        return [
            _Scored({place: choice.bins}, choice.score, choice.penalty + penalty)
            for place, choice in enumerate(choices)
        ]

    def worth_pairing(self) -> list[int]:
        """All columns; in a wide table, those along which the errors or the predictions vary most."""
        if len(self.columns) <= MOST_PAIRED_COLUMNS:
            return list(range(len(self.columns)))
        predicted = self.residuals.outcomes.predicted
        centred = predicted - predicted.mean()
        spreads = [
            divide(np.bincount(column.bins, centred) ** 2, np.bincount(column.bins), 0.0).sum()
            for column in self.columns
        ]
        ranks = np.argsort(np.argsort(-np.array([[rule.gain for rule in self.singles], spreads]), kind="stable"))
        return sorted(np.argsort(ranks.min(axis=0), kind="stable")[:MOST_PAIRED_COLUMNS].tolist())

    def best(self, paired: list[int]) -> _Scored | None:
        if not self.scorer.total.variance > 0:
            return None
        single, pair = self._leader(self.singles), self._leader(self._pairs(paired))
        if pair and (single is None or pair.gain > _PAIR_FACTOR * single.gain + _PAIR_MARGIN):
            return pair
        return single

    def _pairs(self, paired: list[int]) -> list[_Scored]:
        """The best rule on each of the pairs that promise most."""
        if len(paired) < 2:
            return []
        strengths = crossing_strengths([self.columns[place] for place in paired], *self.by_row[:2])
        firsts, seconds = np.triu_indices(len(paired), 1)
        strongest = np.argsort(-strengths[firsts, seconds], kind="stable")[:_PAIRS_IN_FULL]
        pairs = [(paired[firsts[index]], paired[seconds[index]]) for index in strongest]
        # A small corner shows little in a coarse table, but it does show along both of its columns.
        leading = sorted(range(len(self.columns)), key=lambda place: -self.singles[place].gain)[:2]
        if set(leading) <= set(paired):
            pairs.append((min(leading), max(leading)))
        rules = (self._on_pair(*pair, chance_score(comb(len(paired), 2))) for pair in dict.fromkeys(pairs))
        return [rule for rule in rules if rule]

    def _on_pair(self, first: int, second: int, penalty: float) -> _Scored | None:
        across, along = self.columns[first], self.columns[second]
        tally = self._tally(across.bins.astype(np.intp) * along.size + along.bins, across.size * along.size)
        tally = tally.reshape(-1, across.size, along.size)
        box = best_box(self.scorer, tally, across, along)
        if box is None or not box.needs_both(tally):
            return None
        return _Scored({first: box.first.bins, second: box.second.bins}, box.score, box.score - box.gain + penalty)

    def _leader(self, rules: list[_Scored]) -> _Scored | None:
        """The rule of the greatest gain, if any has one, once clusters are allowed for."""
        leader = None
        for rule in sorted(rules, key=lambda rule: -rule.gain)[:_MOST_RESCORED]:
            to_beat = leader.gain if leader else 0.0
            if rule.gain <= to_beat:
                break
            inside = _rows(rule.bins, self.columns)
            if self.residuals.outcomes.can_compare(inside):
                rescored = rule._replace(score=rule.score / self.residuals.design_effect(inside))
                leader = rescored if rescored.gain > to_beat else leader
        return leader
