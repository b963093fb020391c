"""A few rows on which a model, and any shortcut for it, is tried before the real work."""

import numpy as np
import pandas as pd

from pdprof._engines.base import Engine, Sweep, Unsupported, sweep_size
from pdprof._engines.predict import predict_rows, substitute
from pdprof._errors import warn
from pdprof._inputs.frame import column, select
from pdprof._models.model import BoundModel, Predictor
from pdprof._stats.arrays import Array

PROBE_ROWS = 16
_PROBE_PAIRS, _MOST_PROBE_PAIRS = 64, 2048  # of a row and a point: for one sweep, and for all
_PURPOSE = "a first check of the model, with grid values in place of some of the rows' own"


def probe_positions(length: int) -> Array:
    return np.unique(np.linspace(0, length - 1, min(length, PROBE_ROWS)).astype(np.intp))


def probe_model(model: BoundModel, probe: pd.DataFrame, sweeps: list[Sweep]) -> Predictor:
    """Call the model for the first time, on rows from both ends of the sweeps."""
    inputs = select(probe, model.columns)
    rows = np.resize(np.arange(len(inputs))[::-5], 8)
    both = substitute(inputs, rows, {}, rows)
    for sweep in sweeps:
        both = substitute(both, np.arange(8), sweep, np.repeat([0, sweep_size(sweep) - 1], 4))
    try:
        returned = model.ask(both.copy(), _PURPOSE)
    except Exception:
        # Setting every variable at once can make rows that the real work never asks for.
        if len(sweeps) < 2:
            raise
        return [probe_model(model, probe, [sweep]) for sweep in sweeps][-1]
    predictor = model.probed(returned)
    _check_row_by_row(predictor, both, predictor.select(returned.values))
    return predictor


def _check_row_by_row(model: Predictor, both: pd.DataFrame, whole: Array) -> None:
    """A term such as x - x.mean() would be recomputed on every batch, and give a wrong curve without a sign."""
    if _agree(model.predict_batch(both.iloc[4:].copy(), _PURPOSE), whole[4:], whole):
        return
    if not _agree(model.predict_batch(both.copy(), _PURPOSE), whole, whole):
        warn("The model gave different predictions for the same rows, so its profiles hold random noise.")
        return
    raise ValueError(
        "The model's prediction for a row depends on the other rows in the batch, or on the row's index, as "
        "with a term like x - x.mean(). Its profile would be wrong. Fix such statistics at their fitted values "
        "(in a formula, use center(x) or standardize(x)), and put whatever is read from the index in a column."
    )


def check_shortcut(engine: Engine, probe: pd.DataFrame, tolerance: float) -> None:
    """Raise Unsupported unless the engine gives the model's own predictions, as they are and along each sweep."""
    pairs = max(min(_PROBE_PAIRS, _MOST_PROBE_PAIRS // max(len(engine.sweeps), 1)), 8)
    rows = np.arange(pairs) % len(probe)
    batch = engine.load(probe)
    got, changed = [batch.own[rows]], {}
    for index, sweep in enumerate(engine.sweeps):
        points = np.linspace(0, sweep_size(sweep) - 1, pairs).round().astype(np.intp)
        got.append(batch.at(index, rows, points))
        for label in sweep.keys() & set(engine.model.columns):
            # One frame holds every sweep's pairs in turn, so that the model is called once.
            source = np.tile(rows, (len(engine.sweeps) + 1, 1))
            source[index + 1] = len(probe) + points
            changed[label] = pd.concat([column(probe, label), sweep[label]]).take(source.ravel())
    every = np.tile(rows, len(got))
    want = predict_rows(engine.model, substitute(probe, every, changed, np.arange(len(every))))
    size = np.abs(want[np.isfinite(want)]).max(initial=0)
    if not np.allclose(np.concatenate(got), want, rtol=0, atol=tolerance * size, equal_nan=True):
        raise Unsupported("its values on some probe rows differ from the model's own predictions")


def _agree(first: Array, second: Array, reference: Array) -> bool:
    # Loose enough for float32 arithmetic, whose rounding can depend on the batch.
    finite = reference[np.isfinite(reference)]
    spread = np.ptp(finite) if finite.size else 0.0
    return bool(np.allclose(first, second, rtol=1e-5, atol=1e-4 * spread, equal_nan=True))
