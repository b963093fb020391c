"""The order in which each model's accumulated profile visits a variable's categories."""

from functools import partial
from typing import Any

import numpy as np

from pdprof._inputs.distinct import DistinctRows
from pdprof._inputs.encoding import encode
from pdprof._inputs.frame import Label
from pdprof._inputs.grid import Grid, LevelGrid
from pdprof._inputs.variable import Variable
from pdprof._limits import MOST_WALKED_LEVELS
from pdprof._models.model import Model
from pdprof._partitions import Job
from pdprof._run.study import Study, Survey
from pdprof._stats.arrays import Array
from pdprof._stats.walk import Binned, similarity_order


def _key(model: Model, label: Label) -> tuple[Any, ...]:
    return tuple(dict.fromkeys([*model.columns, label]))


def walk_jobs(study: Study, variables: list[Variable]) -> dict[Any, Job]:
    """The samples that the first pass must draw for `Walks`."""
    unordered = [one.label for one in variables if one.line is None and one.given is None]
    keys = {_key(model, label): None for model in study.models for label in unordered}
    return {key: partial(DistinctRows.of, labels=list(key)) for key in keys}


class Walks:
    def __init__(self, study: Study, survey: Survey) -> None:
        self.study, self.survey = study, survey
        self.binned: dict[Any, dict[Label, Binned]] = {}

    def of(self, model: Model, grid: Grid) -> Array | None:
        """Grid positions in the order walked; None for numbers."""
        if not isinstance(grid, LevelGrid):
            return None
        if not grid.needs_walk:
            return np.arange(len(grid))
        if len(grid) > MOST_WALKED_LEVELS:
            raise ValueError(
                f"{grid.label!r} has {len(grid):,} levels, and the limit for ordering them by similarity is "
                f"{MOST_WALKED_LEVELS:,}. List them in order with grid=, or ask for fewer."
            )
        key = _key(model, grid.label)
        sample = self.survey.distinct[key]()
        if key not in self.binned:
            self.binned[key] = {label: self._bin(sample, label) for label in sorted(key, key=str)}
        others = [binned for label, binned in self.binned[key].items() if label != grid.label]
        return similarity_order(grid.place(sample.rows.frame).nearest, len(grid), others, sample.weights)

    def _bin(self, sample: DistinctRows, label: Label) -> Binned:
        encoded = encode(self.study.table.conform(sample.rows.frame), label, self.study.categorical)
        if encoded.ordered:
            return Binned.of_numbers(encoded.values, encoded.usable, sample.weights)
        return Binned.of_levels(encoded.values)
