"""When the tree engine applies."""

import importlib.util
from functools import cached_property

from pdprof._engines.base import Candidate, Engine, Sweep, Unsupported
from pdprof._engines.columnwise import Columnwise
from pdprof._engines.trees.forest import Forest
from pdprof._engines.trees.readers import reader_for
from pdprof._errors import install_hint

_LEAST_TREE_VISITS = 30_000_000  # below this, plain prediction is over before numba has loaded
_TREES_IN_A_CALL = 20  # building a row for the model costs about as much as this many trees


class TreeCandidate(Candidate):
    name = "trees"

    def build(self, sweeps: list[Sweep], means_only: bool) -> Engine:
        visits = self.workload.predictions * (len(self._forest.roots) + _TREES_IN_A_CALL)
        if self.workload.asked == "auto" and visits < _LEAST_TREE_VISITS:
            raise Unsupported("the job is too small to repay loading compiled code")
        from pdprof._engines.trees.engine import TreeEngine

        return TreeEngine.build(self._parts, self._forest, sweeps, self.workload.probe, means_only)

    @property
    def tolerance(self) -> float:
        return self._forest.tolerance

    @cached_property
    def _parts(self) -> Columnwise:
        return Columnwise.of(self.workload.model)

    @cached_property
    def _forest(self) -> Forest:
        parts = self._parts
        read = reader_for(parts.final)
        if parts.rest:
            raise Unsupported(f"the Pipeline's {type(parts.rest[0]).__name__} is not known to work column by column")
        if importlib.util.find_spec("numba") is None:
            raise Unsupported(f"numba is not installed. {install_hint('fast')[:-1]}")
        self.workload.check_worthwhile()
        return read(parts.final)
