"""Make sure that refitting on all the rows gives the model that the user gave."""

import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from pdprof._errors import warn
from pdprof._explain.refit.learners import ByFunction, Learner
from pdprof._explain.refit.samples import Trial
from pdprof._inputs.rows import sample_positions
from pdprof._stats.arrays import Array

_COMPARED_ROWS = 5_000
_ROUNDING = 1e-4  # of the predictions' standard deviation; about what a solver's tolerance leaves
_MOST_RERUNS = 4
_TIMES_THE_NOISE = 2.5
_FAR = 0.3  # of the predictions' standard deviation
_COMPARED_DRAWS = 5

SHOW_FIT = "say how it is fitted, as in fit=lambda d: clone(model).fit(d[inputs], np.log(d[target]))"


def nearest(trial: Trial, learners: Sequence[Learner]) -> Trial:
    """With the learner whose fit to all the rows is most like the given model."""
    if len(learners) == 1:
        return trial
    frame = _compared_rows(trial)
    given, gaps = trial.predictions(trial.given.given, frame), []
    for learner in learners:
        try:
            with warnings.catch_warnings(action="ignore"):
                model = learner.fit(np.arange(len(trial.rows)), trial.options.seed)
                gaps.append(np.nan_to_num(_distance(trial.predictions(model, frame), given), nan=np.inf))
        except Exception:  # then it was not fitted in this way; if no way works, the first says why
            gaps.append(np.inf)
        if gaps[-1] <= _rounding(given):
            break
    return replace(trial, learner=learners[int(np.argmin(gaps))])


def _compared_rows(trial: Trial) -> pd.DataFrame:
    usable = np.flatnonzero(trial.learner.usable & (trial.rows.case_weights > 0))
    return trial.rows.frame.iloc[usable[sample_positions(len(usable), _COMPARED_ROWS, 0)]]


def _rounding(given: Array) -> float:
    return float(_ROUNDING * _distance(given, np.nanmean(given, axis=0)) + 1e-9 * np.nanmax(np.abs(given)))


def check_same_fit(trial: Trial) -> None:
    """Refits of another model than the given one would scatter about the wrong value, and by the wrong amount."""
    learner, every = trial.learner, np.arange(len(trial.rows))
    frame = _compared_rows(trial)
    given = trial.predictions(trial.given.given, frame)
    try:
        model = learner.fit(every, trial.options.seed)
    except Exception as error:
        error.add_note(f"pdprof was refitting the model on all the rows. If it needs more than that, {SHOW_FIT}.")
        raise
    if model is trial.given.given or model is trial.given.inner_model:
        raise ValueError(
            "fit returned the given model itself, and has now changed it. Return a new one: clone it first."
        )
    first = trial.predictions(model, frame)
    if first.shape != given.shape:
        raise ValueError(f"Refitted on this target, the model has other outputs. Check target=, or {SHOW_FIT}.")
    if isinstance(learner, ByFunction):
        _check_needs_no_index(trial, learner, frame, first)
    gap, spread = _distance(first, given), _distance(given, np.nanmean(given, axis=0))
    allowed = _rounding(given)
    generator = np.random.default_rng(trial.options.seed)
    for _ in range(_MOST_RERUNS):
        if gap <= allowed:
            return
        # The same rows in another order, from another seed, show the learner's own randomness.
        again = learner.fit(generator.permutation(every), int(generator.integers(2**31 - 1)), reseeds=True)
        allowed = max(allowed, _TIMES_THE_NOISE * _distance(trial.predictions(again, frame), first))
    if not gap <= allowed:
        raise ValueError(
            f"Refitted on all these rows, the model predicts otherwise than the one given: by {gap:.3g}, where the "
            f"predictions vary by {spread:.3g}. So these are not the rows, target or weights that it was fitted on, "
            f"or its fit had options that it does not record. Its intervals would be wrong. Pass those rows, or "
            f"{SHOW_FIT}."
        )


def _check_needs_no_index(trial: Trial, learner: ByFunction, frame: pd.DataFrame, first: Array) -> None:
    """A function that finds its target by the index is right on all the rows, and wrong on each renumbered sample."""
    order = np.random.default_rng(trial.options.seed).permutation(np.flatnonzero(learner.usable))
    shuffled = trial.rows.frame.iloc[order]
    try:
        renumbered = _distance(trial.predictions(learner.fit_to(shuffled.reset_index(drop=True)), frame), first)
        if renumbered < _FAR * _distance(first, np.nanmean(first, axis=0)):
            return
        with_index = _distance(trial.predictions(learner.fit_to(shuffled), frame), first)
    except Exception:  # it may need the rows in their order, as samples are
        return
    if renumbered > _TIMES_THE_NOISE * with_index:
        raise ValueError(
            "fit looks something up by the frame's index, and each sample is numbered from 0, so it would get other "
            "rows' values. Put the target and all else that it needs in columns of the frame."
        )


def check_draws_differ(trial: Trial, draws: list[object]) -> None:
    first, *others = (trial.predictions(draw, trial.examples) for draw in draws[:_COMPARED_DRAWS])
    if isinstance(trial.learner, ByFunction) and others and all(np.array_equal(one, first) for one in others):
        warn(
            "The refits all predict the same, so every interval will have no width. Check that fit uses the frame "
            "that it is given, and not the original data."
        )


def _distance(first: Array, second: Array) -> float:
    return float(np.sqrt(np.nanmean((first - second) ** 2)))
