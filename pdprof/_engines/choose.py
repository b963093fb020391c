"""Pick the engine for a job: the first candidate that applies and gives the model's own predictions."""

from dataclasses import replace

from pdprof._engines.base import Candidate, Engine, Sweep, Unsupported, Workload
from pdprof._engines.layered import LayeredCandidate
from pdprof._engines.pipeline import PipelineCandidate
from pdprof._engines.predict import PredictEngine
from pdprof._engines.probe import check_shortcut
from pdprof._engines.trees.candidate import TreeCandidate
from pdprof._errors import warn
from pdprof._models.layers import Layer

ENGINES = ("auto", "predict", "trees")

#: Fastest first. Plain prediction, which always applies, comes after them all.
CANDIDATES: tuple[type[Candidate], ...] = (TreeCandidate, PipelineCandidate)


class EngineChooser:
    """For one model. Candidates keep what they have read from it, so that a second engine comes cheaply."""

    def __init__(self, workload: Workload) -> None:
        self.workload = workload
        allowed = [one for one in CANDIDATES if workload.asked in ("auto", one.name)]
        if isinstance(workload.model.adapter, Layer) and workload.asked != "predict":
            allowed = [LayeredCandidate]  # which asks the others for the model inside
        self.candidates = [candidate(workload) for candidate in allowed]

    def engine(self, sweeps: list[Sweep], means_only: bool = False) -> Engine:
        """The sweeps must not share a column. `means_only` promises that no single curve is needed."""
        reasons: list[str] = []
        for candidate in self.candidates:
            try:
                engine = candidate.build(sweeps, means_only)
                check_shortcut(engine, self.workload.probe, candidate.tolerance)
            except Exception as error:
                reasons.append(self._reason(error))
            else:
                return replace(engine, reason=_joined(reasons))
        return PredictEngine(self.workload.model, sweeps, _joined(reasons))

    def _reason(self, error: Exception) -> str:
        is_expected = isinstance(error, Unsupported)
        reason = str(error) if is_expected else f"{type(error).__name__}: {error}"
        if self.workload.asked == "trees":
            raise ValueError(f'engine="trees" cannot serve: {reason}. Use engine="auto".') from error
        if not is_expected:
            warn(f"A shortcut for this model failed ({reason}). The result does not depend on it, but takes longer.")
        return reason


def _joined(reasons: list[str]) -> str:
    return "; ".join(dict.fromkeys(reasons))
