"""Make sure that refitting on all the rows gives the model that the user gave."""

import numpy as np

from pdprof._explain.refit.samples import Trial
from pdprof._inputs.rows import sample_positions
from pdprof._stats.arrays import Array

_COMPARED_ROWS = 5_000
_ROUNDING = 1e-4  # of the predictions' standard deviation; about what a solver's tolerance leaves
_MOST_RERUNS = 4
_TIMES_THE_NOISE = 2.5

SHOW_FIT = "say how it is fitted, as in fit=lambda d: clone(model).fit(d[inputs], np.log(d[target]))"


def check_same_fit(trial: Trial) -> None:
    """Refits of another model than the given one would scatter about the wrong value, and by the wrong amount."""
    learner, every = trial.learner, np.arange(len(trial.rows))
    usable = np.flatnonzero(learner.usable)
    frame = trial.rows.frame.iloc[usable[sample_positions(len(usable), _COMPARED_ROWS, 0)]]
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
    gap, spread = _distance(first, given), _distance(given, np.nanmean(given, axis=0))
    allowed = _ROUNDING * spread + 1e-9 * np.nanmax(np.abs(given))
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
            f"and its intervals would be wrong. Pass those, or {SHOW_FIT}."
        )


def _distance(first: Array, second: Array) -> float:
    return float(np.sqrt(np.nanmean((first - second) ** 2)))
