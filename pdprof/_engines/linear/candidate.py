"""When the linear engine applies."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from pdprof._engines.base import Sweep, Unsupported
from pdprof._engines.candidate import Candidate
from pdprof._engines.columnwise import Columnwise
from pdprof._engines.dependences import Dependences, Singles
from pdprof._engines.linear.engine import LinearBatch, LinearEngine
from pdprof._engines.linear.forms import Form, read_form
from pdprof._engines.shapley import Attribution, Game, Shapley
from pdprof._errors import listing
from pdprof._inputs.frame import Label
from pdprof._models.links import Inverse, identity
from pdprof._progress import Advance
from pdprof._stats.arrays import Array


class LinearCandidate(Candidate):
    name = "linear"

    def curves(self, sweeps: list[Sweep], means_only: bool) -> LinearEngine:
        form, link = self._form, self._link
        self.workload.check_worthwhile(1 / form.blocks)
        alone = [index for index, sweep in enumerate(sweeps) if not form.sources.partners(sweep)]
        along = dict(zip(alone, form.along(self.workload.probe, [sweeps[index] for index in alone]), strict=True))
        forms_no_curves = means_only and link is None and len(along) == len(sweeps)
        return LinearEngine(
            self.workload.model, sweeps, form=form, link=link, along=along, forms_no_curves=forms_no_curves
        )

    def dependences(self, frame: pd.DataFrame, weights: Array, variables: list[list[Label]]) -> Dependences:
        return _AdditiveDependences(self._additive_batch(frame, variables), variables)

    def shapley(self, game: Game) -> Shapley:
        reference = self._additive_batch(game.reference, game.players)
        cases = reference if game.cases is game.reference else self._additive_batch(game.cases, game.players)
        return _AdditiveShapley(game, cases, reference)

    def _additive_batch(self, frame: pd.DataFrame, variables: list[list[Label]]) -> LinearBatch:
        """The rows' design, if the prediction is a sum of one term for each variable."""
        form = self._form
        if self._link:
            raise Unsupported("the model is linear on the link scale only")
        joined = [label for labels in variables if form.sources.partners(labels) for label in labels]
        if joined:
            raise Unsupported(f"the model has terms that join {listing(joined)} with other inputs")
        batch = LinearEngine(self.workload.model, [], form=form, link=None, along={}).load(frame)
        if batch.is_odd.any():
            raise Unsupported("some rows' predictions are missing or extreme")
        return batch

    @cached_property
    def _form(self) -> Form:
        return read_form(Columnwise.of(self.workload.model))

    @property
    def _link(self) -> Inverse | None:
        final = self._form.parts.final.facts
        if self.workload.model.scale == "link" or final.is_identity or final.inverse_link is identity:
            return None
        if final.inverse_link is None:
            raise Unsupported("the model's way from its margin to its response is not known")
        return final.inverse_link


@dataclass(frozen=True)
class _AdditiveDependences(Dependences):
    batch: LinearBatch
    variables: list[list[Label]]

    name = "linear"

    def singles(self, advance: Advance) -> Singles:
        batch = self.batch
        alone = [_term(batch, labels) for labels in self.variables]
        without = [batch.own - term for term in alone]
        advance(1)
        return Singles(batch.own, alone, without, batch.own - np.sum(alone, axis=0))

    def joints(self, variables: list[int], singles: Singles, advance: Advance) -> Iterator[Array]:
        advance(1)
        return (singles.alone[first] + singles.alone[second] for first, second in combinations(variables, 2))


@dataclass(frozen=True)
class _AdditiveShapley(Shapley):
    """Each player's term, less its mean."""

    game: Game
    cases: LinearBatch
    reference: LinearBatch

    name = "linear"
    method = "additive"

    def solve(self, advance: Advance) -> Attribution:
        weights, terms = self.game.weights, []
        for labels in self.game.players:
            of_reference = _term(self.reference, labels)
            # From a value of its own, so that a term that does not vary gives exactly 0.
            origin = of_reference[0]
            terms.append(_term(self.cases, labels) - origin - weights @ (of_reference - origin))
        advance(1)
        return Attribution(np.stack(terms, axis=1), weights @ self.reference.own)


def _term(batch: LinearBatch, labels: list[Label]) -> Array:
    """By (row, output): what these inputs add, but for a constant."""
    return batch.engine.predictions(batch.form.part(batch.design, labels))
