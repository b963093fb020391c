"""`folds`: the models of a cross-validation as one model."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from pdprof._docstrings import with_shared_parameters
from pdprof._stats.arrays import Array
from pdprof._types import Data
from pdprof._uncertainty.fits import Fits
from pdprof._uncertainty.row_hashes import RowHashes
from pdprof._uncertainty.same_models import check_distinct
from pdprof._uncertainty.split import Split
from pdprof._uncertainty.variance import Jackknife


@dataclass(frozen=True, eq=False)
class Folds(Fits):
    """The models of a cross-validation. `folds` makes it, and it goes wherever a model goes.

    Attributes
    ----------
    models : list
        The fitted model of each fold.
    held_out : list of arrays
        For each model, the positions of the rows that it was not fitted on and is to predict.

    See Also
    --------
    pdprof.folds : Makes it.
    pdprof.Refits : The same for a model that was fitted once.

    Examples
    --------
    >>> import pandas as pd
    >>> import pdprof
    >>> from sklearn.linear_model import LinearRegression
    >>> df = pd.DataFrame({"x": [1, 2, 3, 4], "y": [2, 3, 7, 9]})
    >>> models = [LinearRegression().fit(rows[["x"]], rows.y) for rows in (df[2:], df[:2])]
    >>> crossed = pdprof.folds(models, [[0, 1], [2, 3]], data=df)
    >>> crossed
    <Folds: 2 of LinearRegression>
    >>> df.explain.predict(crossed).round(1).tolist()
    [3.0, 5.0, 4.0, 5.0]
    """

    models: list[object]
    _split: Split

    def __post_init__(self) -> None:
        if len(self.models) != len(self.held_out):
            raise ValueError(f"There are {len(self.models)} models and {len(self.held_out)} sets of held-out rows.")
        if len(self.models) < 2:
            raise ValueError("Folds need at least two models. For a single one, pass the model and its test rows.")

    @property
    def held_out(self) -> list[Array]:
        """For each model, the positions of the rows that it was not fitted on."""
        return self._split.held_out

    @property
    def members(self) -> list[object]:
        return self.models

    @property
    def split(self) -> Split:
        return self._split

    @property
    def gives_interval(self) -> bool:
        return not self.split.is_forecast

    def variance(self) -> Jackknife:
        if not self.gives_interval:
            raise ValueError(
                "These folds were fitted on ever later rows, as by TimeSeriesSplit, so they differ by more than chance "
                "and give no interval. Resample blocks of time instead: df.explain.refit(model, target, cluster=block)."
            )
        return Jackknife(
            dof=len(self.models) - 1,
            source=self.description,
            pairing=self.split.pairing,
            samples=list(range(len(self.models))),
            fitted_per_held_out=self.split.fitted_per_held_out,
        )

    @property
    def description(self) -> str:
        return f"{len(self.models)} folds"

    def map(self, change: Callable[[object], object]) -> Self:
        return replace(self, models=[change(model) for model in self.models])

    def __repr__(self) -> str:
        return f"<Folds: {len(self.models)} of {type(self.models[0]).__name__}>"


@with_shared_parameters
def folds(
    cv: Mapping[str, Any] | Iterable[object], held_out: Iterable[object] | None = None, *, data: Data | None = None
) -> Folds:
    """Use the models of a cross-validation as one model with its own uncertainty.

    Pass the result wherever a model goes. Curves and effects are the mean over the folds, and get confidence intervals.
    `predict` and the scores give each row the prediction of the model that held it out.

    Parameters
    ----------
    cv : dict, or list of fitted models
        What scikit-learn's ``cross_validate(..., return_estimator=True, return_indices=True)`` returns, or models that
        you fitted in a loop.
    held_out : list of arrays, optional
        With a list of models: for each, the positions of the rows that it was not fitted on, or a mask of them.
    data : DataFrame or other table, optional
        The table that was split, in the order it then had, best with its target. Its rows are remembered by hashes of
        their values, and are then found in any order or subset. Without it, `predict`, the scores and
        ``versus="model"`` work only where the score that was recorded for every fold confirms the rows.

    Returns
    -------
    Folds
        With the fitted ``.models``, and the rows that each ``.held_out``.

    See Also
    --------
    pdprof.refit : Intervals for a model that was fitted once.
    pdprof.validate : Out-of-fold scores.

    Notes
    -----
    The variance of a value is the jackknife's for deleted groups of rows (Shao and Wu, 1989): the mean square of the
    folds' values about their mean, times the rows fitted over the other rows. Folds whose training sets grow, as with
    ``TimeSeriesSplit``, give scores but no interval.

    A row that several folds held out is scored once for each, at that share of its weight. AUC and Gini compare only
    rows of one fold.

    References
    ----------
    {shao_wu}

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> import pdprof
    >>> from sklearn.linear_model import LinearRegression
    >>> from sklearn.model_selection import cross_validate
    >>> df = pd.DataFrame({"x": np.arange(20.0), "y": np.arange(20.0) + np.tile([1, -1], 10)})
    >>> cv = cross_validate(LinearRegression(), df[["x"]], df.y, return_estimator=True, return_indices=True)
    >>> round(df.explain.r2(pdprof.folds(cv, data=df), "y"), 2)
    0.97
    """
    if isinstance(cv, Mapping):
        if held_out is not None:
            raise TypeError(
                "held_out goes with a list of models. The result of cross_validate has its own. Pass a frame as data=."
            )
        made = _of_cross_validation(cv)
    elif held_out is None or not isinstance(cv, Iterable) or hasattr(cv, "fit"):
        raise TypeError(
            "folds takes the result of cross_validate(..., return_estimator=True, return_indices=True), or a list of "
            "fitted models and a list of the rows that each held out."
        )
    else:
        made = _of_models(list(cv), list(held_out))
    check_distinct(made.models)
    if data is None:
        return made
    rows, split = RowHashes.of(data), made.split
    if len(rows) < split.length or (len(rows) > split.length and _is_length_exact(split)):
        raise ValueError(
            f"The folds were made on {split.length:,} rows, and data has {len(rows):,}. Pass the very table that was "
            "split as data=."
        )
    return replace(made, _split=replace(split, rows=rows, known_length=len(rows)))


def _is_length_exact(split: Split) -> bool:
    """Random splits may leave the last rows of a table unused."""
    if split.fitted_counts is None:
        return split.known_length is not None or bool(split.times_held_out.all())
    return any(
        fitted + len(rows) == split.length for fitted, rows in zip(split.fitted_counts, split.held_out, strict=True)
    )


def _of_models(models: list[object], held_out: list[object]) -> Folds:
    tests = [_positions(rows) for rows in held_out]
    masked = {len(rows) for rows in map(np.asarray, held_out) if rows.dtype.kind == "b"}
    made = Folds(models, Split(tests, known_length=max(masked, default=None)))
    # Blocks that follow one another after a start that nobody predicts are those of a forecast.
    joined = np.concatenate(sorted(map(np.sort, tests), key=lambda rows: rows[0]))
    is_forecast = bool(joined[0] > 0 and (np.diff(joined) == 1).all())
    return replace(made, _split=replace(made.split, is_forecast=is_forecast))


def check_not_cv(model: object) -> None:
    if isinstance(model, Mapping) and "fit_time" in model and "score_time" in model:
        raise TypeError("This is the result of cross_validate, and no dict of models. Pass pdprof.folds(cv, data=df).")


def _of_cross_validation(cv: Mapping[str, Any]) -> Folds:
    if "estimator" not in cv or "indices" not in cv:
        raise ValueError(
            "The result of cross_validate lacks its models or their rows. Call it with return_estimator=True and "
            "return_indices=True."
        )
    trains, tests = ([_positions(rows) for rows in cv["indices"][part]] for part in ("train", "test"))
    splits = list(zip(trains, tests, strict=True))
    if any(np.intersect1d(train, test).size for train, test in splits):
        raise ValueError("A fold was fitted on rows that it is also tested on. Use a splitter that holds rows out.")
    split = Split(
        tests,
        fitted_counts=[len(train) for train in trains],
        known_length=1 + max(int(rows.max()) for rows in [*trains, *tests]),
        is_forecast=all(train.max() < test.min() for train, test in splits),
        recorded_scores=tuple(np.array(scores, float) for name, scores in cv.items() if name.startswith("test_")),
    )
    return Folds(list(cv["estimator"]), split)


def _positions(given: object) -> Array:
    rows = np.asarray(given)
    if rows.dtype.kind == "b":
        rows = np.flatnonzero(rows)
    if rows.ndim != 1 or not len(rows) or rows.dtype.kind not in "iu" or rows.min() < 0:
        hint = " For index labels, pass df.index.get_indexer(labels)." if isinstance(given, pd.Index) else ""
        raise ValueError(f"Each fold must hold out some rows, given as positions from 0 or as a mask.{hint}")
    return np.unique(rows)
