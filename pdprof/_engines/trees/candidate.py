"""When the tree engines apply, and when they repay their cost."""

import importlib
from functools import cached_property

import numpy as np
import pandas as pd

from pdprof._engines.base import Engine, Sweep, Unsupported
from pdprof._engines.candidate import Candidate
from pdprof._engines.columnwise import Columnwise
from pdprof._engines.dependences import Dependences
from pdprof._engines.shapley import Game, Shapley
from pdprof._engines.split import SplitEngine
from pdprof._engines.trees.averages import BoxEngine
from pdprof._engines.trees.compiling import has_numba, seconds_until_ready
from pdprof._engines.trees.curves import TraversalEngine
from pdprof._engines.trees.dependences import TreeDependences
from pdprof._engines.trees.engine import TreeModel
from pdprof._engines.trees.readers import Library, library_of, predicting_threads
from pdprof._engines.trees.shapley import TreeShapley
from pdprof._engines.trees.splits import variable_by_feature
from pdprof._engines.trees.threads import thread_count
from pdprof._errors import install_hint, listing
from pdprof._inputs.frame import Label
from pdprof._stats.arrays import Array

# Rough costs in seconds on one core. They are fixed, and not measured, so that the same call takes the same way.
_VALUE_SECONDS = 1e-8  # to build one value of one row for the model
_CATEGORY_SECONDS = 1e-9  # more for each level of a tree, where the library must hash categories
_TRAVERSAL_SECONDS = 3.5e-9  # to take one row down one level
_NODE_SECONDS = 1e-6  # to prepare and check an engine, for each node
_NEGLIGIBLE_SECONDS = 20  # exact Shapley values are worth so long a wait
_SAMPLED_PER_PLAYER = 600  # at the default tolerance: predictions that sampling one case's Shapley values takes
_MOST_DEPENDENCE_NODES = 1_000_000
_NO_NUMBA = f"numba is not installed. {install_hint('fast')[:-1]}"


class TreeCandidate(Candidate):
    name = "trees"

    def curves(self, sweeps: list[Sweep], means_only: bool) -> Engine:
        self._check_size()
        served = [index for index, sweep in enumerate(sweeps) if self._trees.can_move(sweep)]
        if len(served) == len(sweeps):
            return self._engine(sweeps, means_only)
        reasons = tuple(_in_combination(list(sweep)) for sweep in sweeps if not self._trees.can_move(sweep))
        if not served:
            raise Unsupported(*reasons)
        shortcut = self._engine([sweeps[index] for index in served], means_only)
        positions = {index: position for position, index in enumerate(served)}
        return SplitEngine(self.workload.model, sweeps, shortcut=shortcut, positions=positions, reasons=reasons)

    def _engine(self, sweeps: list[Sweep], means_only: bool) -> Engine:
        trees, workload = self._trees, self.workload
        if sweeps and means_only and trees.forest.link is None and trees.forest.is_shallow:
            self._check_gain(traversals=0)
            return BoxEngine.build(trees, sweeps, workload.probe)
        if not has_numba():
            raise Unsupported(_NO_NUMBA)
        self._check_gain(workload.rows * (1 + min(len(sweeps), self._depth) / 2) if sweeps else workload.predictions)
        # Here an interrupt reaches it; in a thread it would not.
        importlib.import_module("pdprof._engines.trees.traversal")
        return TraversalEngine.build(trees, sweeps, workload.probe)

    def dependences(self, frame: pd.DataFrame, weights: Array, variables: list[list[Label]]) -> Dependences:
        trees = self._adding_up(variables)
        forest, (matrix,) = trees.forest.encoded(trees.parts.transform(frame))
        features = [trees.features(labels) for labels in variables]
        return TreeDependences(forest, matrix, weights, features, trees.predictions, trees.threads)

    def shapley(self, game: Game) -> Shapley:
        trees = self._adding_up(game.players)
        frames = [game.reference] if game.cases is game.reference else [game.reference, game.cases]
        forest, matrices = trees.forest.encoded(*map(trees.parts.transform, frames))
        matrix = np.hstack(matrices)
        solver = TreeShapley(
            forest=forest,
            matrix=matrix,
            weights=game.weights,
            cases=slice(matrix.shape[1] - len(game.cases), None),
            player_of=variable_by_feature([trees.features(labels) for labels in game.players], len(matrix), 0),
            players=len(game.players),
            outputs=trees.predictions,
        )
        sampling = _SAMPLED_PER_PLAYER * len(game.players) * len(game.cases) * self._prediction_seconds
        if solver.seconds > max(sampling, _NEGLIGIBLE_SECONDS) and not self.workload.insists:
            raise Unsupported("the trees are too deep to repay counting the rows in each leaf")
        return solver

    def _adding_up(self, variables: list[list[Label]]) -> TreeModel:
        """The trees, if rows can be counted in each leaf by the conditions of these variables."""
        trees = self._trees
        if trees.forest.link is not None:
            raise Unsupported("the trees add up on the link scale only")
        if len(trees.forest.value) > _MOST_DEPENDENCE_NODES:
            raise Unsupported("the forest has too many leaves to count the rows in each")
        stuck = [label for labels in variables if not trees.can_move(labels) for label in labels]
        if stuck:
            raise Unsupported(_in_combination(stuck))
        return trees

    @property
    def tolerance(self) -> float:
        return self._trees.forest.tolerance

    def _check_size(self) -> None:
        """Before the trees are read. A trial on a few rows should already tell what a large job would lack."""
        reading = self._library.reading
        try:
            self.workload.check_worthwhile(reading)
        except Unsupported as small:
            raise small if has_numba() else Unsupported(_NO_NUMBA, *small.reasons) from None

    def _check_gain(self, traversals: float) -> None:
        """`traversals` is how many times a row would be taken through all the trees."""
        workload, forest = self.workload, self._trees.forest
        if workload.insists:
            return
        plain = workload.predictions * self._prediction_seconds
        traversing = traversals * self._levels * _TRAVERSAL_SECONDS / thread_count(self._trees.threads)
        ours = len(forest.value) * _NODE_SECONDS + traversing
        if plain <= ours:
            raise Unsupported("the job is too small to repay a shortcut")
        if traversals and (plain - ours) * workload.models <= seconds_until_ready("traversal"):
            raise Unsupported("the job is too small to repay loading compiled code")

    @property
    def _levels(self) -> float:
        """How many levels a row goes down, in all the trees."""
        return len(self._trees.forest.roots) * self._depth

    @property
    def _prediction_seconds(self) -> float:
        """For the library itself to predict one row."""
        level_seconds = self._library.level_seconds + (0 if self._trees.forest.is_settled else _CATEGORY_SECONDS)
        threads = thread_count(self._trees.threads or predicting_threads(self._parts.final.model))
        return self._levels * level_seconds / threads + len(self.workload.model.columns) * _VALUE_SECONDS

    @property
    def _depth(self) -> float:
        forest = self._trees.forest
        return float(np.log2(len(forest.value) / len(forest.roots) + 1))

    @cached_property
    def _parts(self) -> Columnwise:
        return Columnwise.of(self.workload.model)

    @cached_property
    def _library(self) -> Library:
        library = library_of(self._parts.final)
        self._parts.check_no_rest()
        return library

    @cached_property
    def _trees(self) -> TreeModel:
        return TreeModel.of(self._parts, self._library.read(self._parts.final))


def _in_combination(labels: list[Label]) -> str:
    return f"the trees split on {listing(labels)} in combination with other categories, which takes plain prediction"
