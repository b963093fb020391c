"""The engines of a call's models, and what its result records of them."""

from collections.abc import Iterable, Sequence

import pandas as pd

from pdprof._engines.base import Workload
from pdprof._engines.capability import Capability
from pdprof._engines.choose import EngineChooser, chooser_for
from pdprof._models.model import Predictor


def choosers_for(
    models: list[Predictor], *, asked: str, probe: pd.DataFrame, predictions: int, rows: int
) -> list[EngineChooser]:
    """A chooser for each model. The keywords are those of `Workload`."""
    return [chooser_for(Workload(model, asked, probe, predictions, rows, len(models))) for model in models]


def engine_settings(engines: Sequence[Capability]) -> dict[str, object]:
    """The attrs that say which engines served, and why no faster ones did."""
    return {
        "engine": _joined(engine.name for engine in engines),
        "engine_reason": _joined(reason for engine in engines for reason in engine.reasons),
    }


def _joined(texts: Iterable[str]) -> str | None:
    return "; ".join(dict.fromkeys(texts)) or None
