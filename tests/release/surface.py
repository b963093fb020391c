"""The public calls and their parameters, and which of them a program uses."""

import inspect
from contextlib import ExitStack, contextmanager
from functools import wraps
from unittest import mock

import pandas as pd
import xarray as xr

import pdprof


def public_calls():
    """Each call's name, with the module or class that holds it and its name there."""
    exported = {name: getattr(pdprof, name) for name in pdprof.__all__}
    holders = {f"{kind.__name__}.explain": kind.explain for kind in (pd.DataFrame, pd.Series, xr.Dataset, xr.DataArray)}
    holders |= {name: value for name, value in exported.items() if inspect.isclass(value)}
    calls = {name: (pdprof, name) for name, value in exported.items() if inspect.isfunction(value)}
    for prefix, holder in holders.items():
        for name, _ in inspect.getmembers(holder, inspect.isfunction):
            if not name.startswith("_") or name == "__getitem__":
                calls[f"{prefix}.{name}"] = (holder, name)
    return calls


def signatures():
    """Each call's parameters. A method's first is left out, since no program can name it."""
    found = {}
    for call, (holder, name) in public_calls().items():
        parameters = list(inspect.signature(getattr(holder, name)).parameters.values())[holder is not pdprof :]
        found[call] = {
            "positional": [one.name for one in parameters if one.kind is one.POSITIONAL_OR_KEYWORD],
            "keyword": [one.name for one in parameters if one.kind is one.KEYWORD_ONLY],
        }
    return found


@contextmanager
def watching(used):
    """Add to the set `used` each public call that is made, with the arguments that it is given."""

    def watched(call, function, positional, is_method):
        @wraps(function)
        def wrapper(*args, **kwargs):
            used.update(_uses(call, positional[: len(args) - is_method], kwargs))
            return function(*args, **kwargs)

        return wrapper

    parameters = signatures()
    with ExitStack() as stack:
        for call, (holder, name) in public_calls().items():
            wrapper = watched(call, getattr(holder, name), parameters[call]["positional"], holder is not pdprof)
            stack.enter_context(mock.patch.object(holder, name, wrapper))
        yield


def unused(parameters, used):
    """What `signatures` listed in `parameters` and `watching` did not see."""
    wanted = set().union(*(_uses(call, one["positional"], one["keyword"]) for call, one in parameters.items()))
    return sorted(wanted - used)


def _uses(call, positional, keywords):
    # A method that passes its data to the function of the same name shares that function's parameters.
    method = call.removeprefix("DataFrame.explain.").removeprefix("Dataset.explain.")
    function = method if method in pdprof.__all__ else call
    by_position = {f"{function}({name} by position)" for name in positional}
    return {call, *by_position, *(f"{function}({name}=)" for name in keywords)}
