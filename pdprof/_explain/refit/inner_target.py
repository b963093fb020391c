"""The target as a model inside `wrap(inverse=...)` was fitted to it."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from pdprof._models.model import BoundModel
from pdprof._stats.arrays import Array

_HALVINGS = 160


def inner_predictions(model: BoundModel, frame: pd.DataFrame) -> Array:
    """Before `inverse`."""
    adapter, offset = model.inner_adapter, model.inner_offset(frame)
    found = np.ravel(np.asarray(adapter.response(adapter.prepare(model.inner_inputs(frame))), dtype=float))
    return found if offset is None else found + offset


def possible_targets(y: Array, usable: Array, inverse: Callable[[Array], object], inner: Array) -> list[Array]:
    """The user may name the target on either side of `inverse`. `inner` are the usable rows' inner predictions."""

    def forward(values: Array) -> Array:
        with np.errstate(all="ignore"):
            return np.asarray(inverse(values), dtype=float).reshape(values.shape)

    solved, is_known = np.full(len(y), np.nan), np.isfinite(y)
    solved[is_known] = _solve(forward, y[is_known], inner)
    if np.allclose(forward(solved[usable]), y[usable], rtol=1e-6, atol=1e-9 * np.abs(y[usable]).max()):
        return [solved, y]
    if np.linalg.norm(y[usable] - forward(inner)) < np.linalg.norm(y[usable] - inner):
        raise ValueError(
            "The target holds values that the wrapped model's inverse= never gives, so it cannot be put on the scale "
            "of fitting. Pass the transformed values as target=."
        )
    return [y]


def _solve(function: Callable[[Array], Array], wanted: Array, inner: Array) -> Array:
    """Walk from the middle prediction toward each root, doubling the step until it is passed, and then halving it.

    The walk keeps to the branch that it starts on, so a square is undone by the positive root.
    """
    at, step = np.full(len(wanted), np.median(inner)), np.full(len(wanted), (np.ptp(inner) or 1.0) / 64)

    def slope(where: Array) -> Array:
        return np.asarray(function(where + step / 1024) - function(where - step / 1024))

    rises, side, is_near = np.sign(slope(at)), np.sign(wanted - function(at)), np.zeros(len(wanted), bool)
    for _ in range(_HALVINGS):
        tried = at + rises * side * step
        with np.errstate(invalid="ignore"):
            missed = wanted - function(tried)
            is_better = (np.sign(missed) != -side) & (np.abs(missed) <= np.abs(wanted - function(at)))
            is_better &= np.sign(slope(tried)) != -rises
        at, is_near = np.where(is_better, tried, at), is_near | ~is_better
        step = np.where(is_near, np.where(is_better, step, step / 2), step * 2)
    return at
