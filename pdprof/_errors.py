"""The warning classes, and the wording that error messages share."""

import difflib
import inspect
import numbers
import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")
_PACKAGE = os.path.dirname(__file__) + os.sep
_RECORDED: ContextVar[list[str] | None] = ContextVar("recorded", default=None)
_IS_MUTED = ContextVar("is_muted", default=False)


class PdprofWarning(UserWarning):
    """A result was returned, but there is something to know before trusting it.

    Every warning of pdprof is of this class or a subclass, so one filter reaches them all.

    See Also
    --------
    pdprof.LeftOutWarning : Something plays no part in the result.
    pdprof.ExtrapolationWarning : The result rests on rows unlike the data.
    pdprof.LinkedInputsWarning : A variable was moved without those that determine it.

    Examples
    --------
    Make each warning an error, for a script that must not go on:

    >>> import warnings
    >>> import pandas as pd
    >>> import pdprof
    >>> df = pd.DataFrame({"a": [1, 2, 3], "constant": [5, 5, 5]})
    >>> with warnings.catch_warnings(action="error", category=pdprof.PdprofWarning):
    ...     try:
    ...         df.explain.corr_r()
    ...     except pdprof.PdprofWarning as warning:
    ...         print(warning)  # doctest: +ELLIPSIS
    The correlation ...
    """


class LeftOutWarning(PdprofWarning):
    """Some rows, columns, levels or refits play no part in the result.

    The message says which and why: blank rows, rows without a prediction, levels past the 50 commonest, a refit that
    failed, or a Dask frame that was sampled.

    See Also
    --------
    pdprof.PdprofWarning : The class of all of pdprof's warnings.

    Examples
    --------
    Once you know that a prediction is missing, silence the warning:

    >>> import warnings
    >>> import pandas as pd
    >>> import pdprof
    >>> df = pd.DataFrame({"y": [1, 2, 3, 4], "guess": [1, 2, 3, None]})
    >>> with warnings.catch_warnings(action="ignore", category=pdprof.LeftOutWarning):
    ...     df.explain.r2("guess", "y")
    1.0
    """


class ExtrapolationWarning(PdprofWarning):
    """The result rests on rows that are unlike any that the model was fitted on.

    The message names the cause: a level that the model never saw, rows outside the range that a formula was fitted on,
    or a change that takes rows far from real ones.

    See Also
    --------
    pdprof.diagnose : How far each variable's partial dependence extrapolates.
    pdprof.PdprofWarning : The class of all of pdprof's warnings.

    Examples
    --------
    >>> import warnings
    >>> import pandas as pd
    >>> import pdprof
    >>> df = pd.DataFrame({"age": range(20, 60)})
    >>> with warnings.catch_warnings(record=True, action="always") as caught:
    ...     table = df.explain.effects(lambda d: d.age / 100, "age", (40, 150))
    >>> caught[0].category.__name__
    'ExtrapolationWarning'
    """


class LinkedInputsWarning(PdprofWarning):
    """A variable was moved alone, though other inputs determine it.

    Moving a temperature while its square stays put makes rows that cannot exist, and shows half of a formula. The same
    goes for one of a set of dummies. Pass the original columns, and make the others in the `prepare` of `wrap`.

    See Also
    --------
    pdprof.wrap : Makes the model's inputs from your columns.
    pdprof.diagnose : Lists the inputs that each variable is linked to.

    Examples
    --------
    >>> import warnings
    >>> import numpy as np
    >>> import pandas as pd
    >>> import pdprof
    >>> df = pd.DataFrame({"x": np.linspace(1, 5, 100)})
    >>> def with_square(d):
    ...     return d.assign(x2=d.x**2)
    >>> def model(d):
    ...     return d.x - d.x2
    >>> with warnings.catch_warnings(record=True, action="always") as caught:
    ...     half = with_square(df).explain.profile(model, "x")
    >>> caught[0].category.__name__
    'LinkedInputsWarning'
    >>> whole = df.explain.profile(pdprof.wrap(model, prepare=with_square), "x")
    """


def warn(message: str, category: type[PdprofWarning] = PdprofWarning) -> None:
    """Warn at the first line outside this package, however deep the call is."""
    if _IS_MUTED.get():
        return
    recorded = _RECORDED.get()
    if recorded is not None:
        if message in recorded:
            return
        recorded.append(message)
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


@contextmanager
def recording() -> Iterator[list[str]]:
    """Keep this thread's warnings, each of which is still issued, once."""
    outer = _RECORDED.get()
    recorded: list[str] = [] if outer is None else outer
    token = _RECORDED.set(recorded)
    try:
        yield recorded
    finally:
        _RECORDED.reset(token)


def warning_once(call: Callable[P, R]) -> Callable[P, R]:
    """A public call that gives each warning once, however many of its steps find the same thing."""

    @wraps(call)
    def recorded(*arguments: P.args, **options: P.kwargs) -> R:
        with recording():
            return call(*arguments, **options)

    return recorded


@contextmanager
def muted() -> Iterator[None]:
    """For this thread alone, which the filters of `warnings` are not."""
    token = _IS_MUTED.set(True)
    try:
        yield
    finally:
        _IS_MUTED.reset(token)


def listing(names: Iterable[Any], most: int = 12) -> str:
    shown = [repr(name.item() if hasattr(name, "item") else name) for name in names]
    rest = f" and {len(shown) - most} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def suggestion(wanted: Any, choices: Iterable[Any]) -> str:
    """A sentence that offers the nearest of `choices`, or lists them if none is near."""
    choices = list(choices)
    by_spelling = {str(choice).strip().lower(): choice for choice in choices}
    nearest = difflib.get_close_matches(str(wanted).strip().lower(), by_spelling, n=1)
    if nearest:
        return f"Did you mean {listing([by_spelling[nearest[0]]])}?"
    return f"Choose from {listing(choices)}."


def check_choice(argument: str, value: Any, choices: Iterable[str]) -> None:
    choices = list(choices)
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{argument}={value!r} is not known. Choose from {listing(choices, 20)}.")


def is_whole(value: Any) -> bool:
    return isinstance(value, numbers.Integral) and not isinstance(value, bool)


def is_real(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def check_count(argument: str, value: Any, least: int = 1) -> None:
    if not is_whole(value):
        raise TypeError(f"{argument}={value!r} must be a whole number.")
    if value < least:
        raise ValueError(f"{argument}={value} is too small; it must be at least {least}.")


def check_confidence(value: Any) -> None:
    if not is_real(value) or not 0 < value < 1:
        raise ValueError(f"ci={value!r} must be a confidence level between 0 and 1, such as 0.95.")


def install_hint(extra: str) -> str:
    return f"""Install the extra: run `pip install ".[{extra}]"` in a clone of pdprof."""
