"""The text of each parameter that several public calls share, and the decorator that puts it into their docstrings.

A line of a docstring that holds only a name in braces, such as ``{weights}``, stands for that entry.
"""

import re
import textwrap
from collections.abc import Callable, Mapping
from typing import TypeVar

F = TypeVar("F", bound=Callable[..., object])

_PLACEHOLDER = re.compile(r"^( *)\{(\w+)\}$", re.MULTILINE)

PARAMETERS = {
    "data": """
        data : DataFrame or other table
            The rows to use: a pandas, polars or Dask frame, an Arrow table, a 2-D array or an xarray Dataset.
        """,
    "weights": """
        weights : column label, array or Series, optional
            How much each row counts.
        """,
    "by": """
        by : column label or Series, or a list of those, optional
            Give a result for each group of rows.
        """,
}


def substituting(texts: Mapping[str, str]) -> Callable[[F], F]:
    """A decorator that replaces each placeholder in a docstring with its entry of `texts`, at the same indentation."""

    def entry(placeholder: re.Match[str]) -> str:
        indentation, name = placeholder.groups()
        return textwrap.indent(textwrap.dedent(texts[name]).strip("\n"), indentation)

    def substitute(function: F) -> F:
        if function.__doc__:  # `python -OO` leaves none
            function.__doc__ = _PLACEHOLDER.sub(entry, function.__doc__)
        return function

    return substitute


with_shared_parameters = substituting(PARAMETERS)
