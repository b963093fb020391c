"""`wrap`: a model in the terms of the user's own frame. Users' pickles name this module, so it stays here."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import partial
from typing import TypedDict, TypeVar, Unpack, overload

import numpy as np
import pandas as pd

from pdprof._errors import is_real
from pdprof._inputs.frame import select
from pdprof._models.model import OWN_ROWS, BoundModel
from pdprof._models.registry import check_is_model
from pdprof._models.wrappers.preparation import Prepare
from pdprof._models.wrappers.recipe import Recipe
from pdprof._stats.arrays import Array
from pdprof._types import Columns, OneModel
from pdprof._uncertainty.fits import Fits

SomeFits = TypeVar("SomeFits", bound=Fits)


class Wrapped(Recipe):
    """A model in the terms of your own frame. `wrap` makes it, and it goes wherever a model goes.

    It keeps each argument of `wrap` as an attribute of the same name.

    See Also
    --------
    pdprof.wrap : Makes it.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> import pdprof
    >>> model = pdprof.wrap(lambda d: d.x, inverse=np.exp)
    >>> model.predict(pd.DataFrame({"x": [0.0, 1.0]})).round(2).tolist()
    [1.0, 2.72]
    """

    def predict(self, frame: pd.DataFrame) -> pd.Series[float] | pd.DataFrame:
        """Predict each row of a frame.

        Parameters
        ----------
        frame : DataFrame
            A pandas frame with your own columns. For other tables, use `pdprof.predict`.

        Returns
        -------
        Series or DataFrame
            On the frame's index, with a column for each output where there are several. A classifier gives
            probabilities: of the second class if there are two, else of each.
        """
        if not isinstance(frame, pd.DataFrame):
            raise TypeError(
                f"predict takes a pandas DataFrame, not {type(frame).__name__}. Use pdprof.predict(table, model)."
            )
        if frame.empty:
            raise ValueError("The frame is empty, so there is nothing to predict.")
        # Naming every column spares the search for those that `prepare` depends on.
        is_searched = self.prepare is not None and self.features is None
        bound = BoundModel.bind(self, frame, features=list(frame.columns) if is_searched else None)
        returned = bound.ask(select(frame, bound.columns).copy(), OWN_ROWS)
        predictor = bound.probed(returned)
        values = predictor.select(returned.values)
        if predictor.outputs.is_dimension:
            return pd.DataFrame(values, frame.index, predictor.outputs.labels)
        return pd.Series(values[:, 0], frame.index)

    @property
    def classes_(self) -> Array:
        """The classes of the inner model, if that is a classifier."""
        return np.asarray(self.model.classes_)  # type: ignore[attr-defined]


class _Options(TypedDict, total=False):
    """The arguments of `wrap` that have no say in the type of its result."""

    prepare: Prepare | None
    features: Columns | None
    inverse: Callable[[Array], object] | None
    exposure: Hashable | None
    offset: Hashable | None
    times: float | Iterable[float] | None


@overload
def wrap(model: SomeFits, **options: Unpack[_Options]) -> SomeFits: ...
@overload
def wrap(model: OneModel, **options: Unpack[_Options]) -> Wrapped: ...
@overload
def wrap(model: object, **options: Unpack[_Options]) -> Wrapped | Fits: ...
def wrap(
    model: object,
    *,
    prepare: Prepare | None = None,
    features: Columns | None = None,
    inverse: Callable[[Array], object] | None = None,
    exposure: Hashable | None = None,
    offset: Hashable | None = None,
    times: float | Iterable[float] | None = None,
) -> Wrapped | Fits:
    """Join a model to what was done to its inputs and its target, so that results are in your own terms.

    Parameters
    ----------
    model : fitted model, function, Refits or Folds
        The model as it was fitted. Of refits or folds, each model is wrapped.
    prepare : function, optional
        From your frame to the model's inputs: dummies, sin and cos, ratios, logs. It gets a pandas frame, and must work
        row by row. Text reaches it as ``category`` with all levels, so ``pd.get_dummies`` is safe. Its result is
        matched to the columns that the model was fitted on.
    features : list of column labels, optional
        Your columns that count as inputs. Default: those that the model's inputs depend on.
    inverse : function, optional
        From the model's prediction to the response, such as ``np.exp`` for a model of a log. The model's own
        prediction becomes the link scale.
    exposure : column label, optional
        A column whose log is added to the model's raw score. Use it if you gave that log as LightGBM's ``init_score``,
        XGBoost's ``base_margin``, CatBoost's ``baseline`` or glum's ``offset``, which the model does not store.
    offset : column label, optional
        The same for a column that is added as it is.
    times : number or list of numbers, optional
        For a survival model: give the probability of surviving to each time, along ``output``. Without it, a model of
        proportional hazards gives the relative hazard.

    Returns
    -------
    Wrapped, Refits or Folds
        A model that every call takes, with the inner model's classes and link. A `Wrapped` has ``predict(frame)``, and
        pickles if the model and the functions do. Refits and folds keep their type.

    See Also
    --------
    pdprof.diagnose : Finds the inputs that were made from others.
    pdprof.predict : The predictions of any model, for any kind of table.

    Notes
    -----
    The prediction is ``inverse(model(prepare(frame)))``. A variable is changed before `prepare`, so all the inputs that
    are made from it move together. ``np.exp`` of a predicted log is nearer the median than the mean, so such a curve
    lies below the observed means. A model fitted on ``pd.get_dummies(df)`` needs no wrapping.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> import pdprof
    >>> from sklearn.linear_model import LinearRegression
    >>> df = pd.DataFrame({"x": [-2.0, -1, 0, 1, 2], "y": np.exp([4.0, 1, 0, 1, 4])})
    >>> def prepare(d):
    ...     return pd.DataFrame({"x": d.x, "x2": d.x**2})
    >>> fitted = LinearRegression().fit(prepare(df), np.log(df.y))
    >>> model = pdprof.wrap(fitted, prepare=prepare, inverse=np.exp)
    >>> df.explain.profile(model, "x").yhat.values.round(2)
    array([[54.6 ,  2.72,  1.  ,  2.72, 54.6 ]])
    """
    if isinstance(model, Fits):
        return model.map(
            partial(
                wrap, prepare=prepare, features=features, inverse=inverse, exposure=exposure, offset=offset, times=times
            )
        )
    check_is_model(model)
    for argument, function in (("prepare", prepare), ("inverse", inverse)):
        if function is not None and not callable(function):
            raise TypeError(
                f"{argument} must be a function, not {type(function).__name__}. Of a fitted transformer, pass "
                f"the method: .{'transform' if argument == 'prepare' else 'inverse_transform'}."
            )
    for argument, label in (("exposure", exposure), ("offset", offset)):
        if pd.api.types.is_list_like(label) and not isinstance(label, tuple):
            raise TypeError(f"{argument} must be a column's name, so that it follows the rows. Add it as a column.")
    if times is not None and (exposure is not None or offset is not None):
        raise ValueError("times cannot be combined with exposure or offset, which a survival curve has no place for.")
    if isinstance(features, Iterable) and not isinstance(features, str | tuple | Mapping | pd.DataFrame):
        features = list(features)
    return Wrapped(model, prepare, features, inverse, exposure, offset, None if times is None else _checked(times))


def _checked(times: float | Iterable[float]) -> list[float]:
    listed = list(times) if isinstance(times, Iterable) else [times]
    if not listed or not all(is_real(time) and 0 <= time < np.inf for time in listed):
        raise ValueError(f"times={times!r} must be one or more numbers from 0 up, in the units of the durations.")
    return list(dict.fromkeys(np.asarray(listed).tolist()))
