"""`corr_r` and `corr_test`."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypedDict, Unpack, overload

import numpy as np
import pandas as pd

from pdprof._docstrings import with_shared_parameters
from pdprof._errors import LeftOutWarning, check_choice, check_confidence, listing, warn, warning_once
from pdprof._inputs.dtypes import describe, family, is_numeric, looks_like_numbers, to_numbers
from pdprof._inputs.frame import Label, as_labels, column, is_label, misread_hint
from pdprof._inputs.groups import Groups, Key, by_group, keys_of
from pdprof._inputs.line import Line
from pdprof._inputs.roles import Roles
from pdprof._inputs.rows import check_total_weight
from pdprof._limits import check_result_size
from pdprof._partitions import Table, narrowed, open_table
from pdprof._run.loop import Chunk, Task, run
from pdprof._scores.undefined import Faults, fault
from pdprof._stats.arrays import Array
from pdprof._stats.correlations import Correlations, State, Tile, tiles
from pdprof._stats.merging import Fieldwise
from pdprof._stats.moments import Moments, Numbers
from pdprof._stats.pairwise import pairwise_moments
from pdprof._stats.ranks import Ordered, fisher_interval, p_value, rank_correlations
from pdprof._types import Columns, Data, Grouped, Method, OneLabel, PerRow

_METHODS = ("pearson", "spearman", "kendall")
_CAUSES = {State.TOO_FEW: fault(0, 0), State.INFINITE: fault(2, np.inf), State.CONSTANT: fault(2, 0)}

_Labels = list[Any] | pd.Index


class _Options(TypedDict, total=False):
    """The arguments of `corr_r` that have no say in the type of its result."""

    method: Method
    weights: PerRow | None


@overload
def corr_r(data: Data, x: OneLabel, y: OneLabel, *, by: None = None, **options: Unpack[_Options]) -> float: ...
@overload
def corr_r(data: Data, x: OneLabel, y: OneLabel, *, by: Grouped, **options: Unpack[_Options]) -> pd.Series[float]: ...
@overload
def corr_r(
    data: Data, x: OneLabel, y: OneLabel, *, by: PerRow | None, **options: Unpack[_Options]
) -> float | pd.Series[float]: ...
@overload
def corr_r(
    data: Data, x: OneLabel, y: _Labels | None = None, *, by: PerRow | None = None, **options: Unpack[_Options]
) -> pd.Series[float]: ...
@overload
def corr_r(
    data: Data,
    x: _Labels | None = None,
    y: _Labels | None = None,
    *,
    by: PerRow | None = None,
    **options: Unpack[_Options],
) -> pd.DataFrame: ...
@overload
def corr_r(
    data: Data,
    x: Columns | None = None,
    y: Columns | None = None,
    *,
    by: PerRow | None = None,
    **options: Unpack[_Options],
) -> float | pd.Series[float] | pd.DataFrame: ...
@warning_once
@with_shared_parameters
def corr_r(
    data: Data,
    x: Columns | None = None,
    y: Columns | None = None,
    *,
    method: Method = "pearson",
    weights: PerRow | None = None,
    by: PerRow | None = None,
) -> float | pd.Series[float] | pd.DataFrame:
    """Correlate two columns, one column with the rest, or all with each other.

    Parameters
    ----------
    {data}
    x : column label or list of labels, optional
        The first column, or the rows of a matrix. Default: all numeric and boolean columns.
    y : column label or list of labels, optional
        The second column, or the columns of a matrix. Default: for one column in `x`, all the other numeric and boolean
        columns; for a list, the same list.
    {method}
    {weights_no_model}
    {by}

    Returns
    -------
    float, Series or DataFrame
        A float for two columns, a Series for one column against several, and otherwise a matrix. Groups are the outer
        level of the index, so two columns then give a Series. Where columns were chosen by default,
        ``attrs["left_out"]`` lists those that are not numeric.

    Raises
    ------
    ValueError
        If one float was asked for and it is undefined, as for a constant column. In a table it is NaN, with a warning.

    See Also
    --------
    pdprof.corr_test : A p-value and a confidence interval.
    pdprof.plot_corr : The matrix as a heat map.
    pdprof.r2 : How well predictions fit, which r does not tell.

    Notes
    -----
    Pearson's r is Σ(x − x̄)(y − ȳ) / √(Σ(x − x̄)² Σ(y − ȳ)²), and Spearman's rho is r of the average ranks. Missing
    values are dropped pair by pair.

    Examples
    --------
    >>> import pandas as pd
    >>> import pdprof
    >>> df = pd.DataFrame({"a": [1, 2, 3, 4, 5], "b": [2, 1, 4, 3, 5], "c": [50, 40, 30, 20, 10]})
    >>> round(df.explain.corr_r("a", "b"), 3)
    0.8
    >>> df.explain.corr_r()
         a    b    c
    a  1.0  0.8 -1.0
    b  0.8  1.0 -0.8
    c -1.0 -0.8  1.0
    """
    table = _open(data, method, Roles.given(weights=weights, by=by))
    x, y = (y, None) if x is None else (x, y)
    single = [given is not None and is_label(given, table.frame) for given in (x, y)]
    if single[1] and not single[0]:
        x, y, single = y, x, [True, False]
    down = None if x is None else as_labels(x, table.frame, "x")
    across = down if y is None else as_labels(y, table.frame, "y")
    left_out: list[Label] = []
    if across is None or (single[0] and y is None):
        across, left_out = _numeric_columns(table, besides=down or [])
    down = down or across
    values, groups = _correlate(table, down, across, method, as_error=all(single) and by is None)
    if all(single):
        return float(values[0, 0, 0]) if groups.index is None else pd.Series(values[:, 0, 0], groups.index, name="r")
    down_index, across_index = (_index(labels, table.frame.columns) for labels in (down, across))
    result: pd.Series | pd.DataFrame
    if single[0]:
        result = pd.Series(values.ravel(), groups.nested(across_index), name=down[0])
    else:
        result = pd.DataFrame(values.reshape(-1, len(across)), groups.nested(down_index), across_index, copy=False)
    if left_out:
        result.attrs["left_out"] = left_out
    return result


@warning_once
@with_shared_parameters
def corr_test(data: Data, x: Label, y: Label, *, method: Method = "pearson", ci: float = 0.95) -> pd.Series:
    """Test whether two columns are correlated, and give a confidence interval.

    Parameters
    ----------
    data : DataFrame or other table
        The rows to use: a pandas or polars frame, an Arrow table, a 2-D NumPy array or an xarray Dataset.
    x, y : column label
        The two columns. Rows that lack either are dropped.
    {method}
    ci : float, default 0.95
        The confidence level of the interval.

    Returns
    -------
    Series
        The correlation ``r``, its two-sided ``p``, the interval from ``lower`` to ``upper``, and the number of complete
        rows ``n``.

    See Also
    --------
    pdprof.corr_r : Correlations of many columns, with weights and groups.

    Notes
    -----
    The test is Student's t on n − 2 degrees of freedom. For Kendall's tau it is the normal approximation, or the exact
    distribution under eight rows without ties. The interval is Fisher's: atanh(r) has the variance 1/(n − 3). For ranks
    that is 1.06/(n − 3) for Spearman and 0.437/(n − 4) for Kendall (Fieller et al., 1957).

    References
    ----------
    {fieller}

    Examples
    --------
    >>> import pandas as pd
    >>> import pdprof
    >>> df = pd.DataFrame({"a": [1, 2, 3, 4, 5], "b": [2, 1, 4, 3, 5]})
    >>> df.explain.corr_test("a", "b").round(3).to_dict()
    {'r': 0.8, 'p': 0.104, 'lower': -0.28, 'upper': 0.986, 'n': 5.0}
    """
    check_confidence(ci)
    table = _open(data, method, Roles())
    table = narrowed(table, as_labels([x, y], table.frame, "corr_test"))
    table.check_in_memory(
        TypeError("corr_test does not run on a Dask frame. Use corr_r, or test a sample: ddf.sample(...).compute().")
    )
    r = float(_correlate(table, [x], [y], method, as_error=True)[0][0, 0, 0])
    first, second = (_numbers(column(table.frame, label), label, method) for label in (x, y))
    n = int((first.present & second.present).sum())
    lower, upper = fisher_interval(r, n, method, ci)
    if np.isnan(lower):
        warn(f"{x!r} and {y!r} have {n} complete rows, too few for a confidence interval; it is given as NaN.")
    return pd.Series({"r": r, "p": p_value(r, first, second, method), "lower": lower, "upper": upper, "n": n})


def _open(data: Data, method: str, roles: Roles[object]) -> Table:
    check_choice("method", method, _METHODS)
    table = open_table(data, roles)
    if method == "kendall" and roles.weights is not None:
        raise ValueError('Kendall\'s tau takes no weights. Use method="spearman" or "pearson".')
    if method != "pearson":
        table.check_in_memory(
            ValueError(f'method={method!r} must sort whole columns, which a Dask frame cannot. Use "pearson".')
        )
    return table


def _is_ordered(values: pd.Series) -> bool:
    """Whether it has an order, though it holds no numbers."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        return bool(values.dtype.ordered)
    return family(values) in ("date", "duration")


def _check_type(values: pd.Series, label: Label, method: str) -> None:
    if is_numeric(values) or (method != "pearson" and _is_ordered(values)):
        return
    hint = ' Or correlate its ranks, with method="spearman".' if _is_ordered(values) else ""
    if method != "pearson" and isinstance(values.dtype, pd.CategoricalDtype):
        hint = " If they have an order, declare it with .cat.reorder_categories([...], ordered=True)."
    raise TypeError(f"Column {label!r} must hold numbers, but {describe(values)}{hint}")


def _numbers(values: pd.Series, label: Label, method: str) -> Numbers:
    if method == "pearson" or not _is_ordered(values):
        return to_numbers(values, f"Column {label!r}")
    if isinstance(values.dtype, pd.CategoricalDtype):
        return Numbers.of(values.cat.codes.to_numpy(), values.isna().to_numpy())
    keys, usable = Line.of(values).read(values)
    return Numbers.of(keys, ~usable)


def _index(labels: list[Label], like: pd.Index) -> pd.Index:
    if isinstance(like, pd.MultiIndex):
        return pd.MultiIndex.from_tuples(labels, names=like.names)
    return pd.Index(labels, name=like.name, tupleize_cols=False)


def _numeric_columns(table: Table, besides: list[Label]) -> tuple[list[Label], list[Label]]:
    """Those to correlate, and those left out for their type."""
    set_aside = [*besides, *table.named, *table.coordinates]
    offered = [(label, values) for label, values in table.frame.items() if label not in set_aside]
    numeric = [label for label, values in offered if is_numeric(values)]
    left_out = [(label, values) for label, values in offered if not is_numeric(values)]
    labels = [label for label, _ in left_out]
    typed = [(label, values) for label, values in left_out if looks_like_numbers(values)]
    cause = f" Column {typed[0][0]!r} looks numeric, but {describe(typed[0][1])}" if typed else ""
    cause += f" The same goes for {listing(label for label, _ in typed[1:])}." * (len(typed) > 1)
    if not numeric:
        others = f" Not numeric: {listing(labels)}." * bool(labels)
        raise ValueError(f"There are no numeric columns to correlate.{others}{cause}{misread_hint(table.frame)}")
    if typed:
        warn(f"Left out of the correlations, as not numeric: {listing(labels, 50)}.{cause}", LeftOutWarning)
    return as_labels(numeric, table.frame, "corr_r"), labels


@dataclass(frozen=True)
class _ByGroup(Fieldwise):
    weight: float
    #: Where other partitions will follow, each tile's moments.
    correlations: dict[Key, Correlations | tuple[Moments, ...]]


@dataclass(frozen=True, eq=False)
class _Correlate(Task[_ByGroup, tuple[Groups, list[Correlations]]]):
    labels: list[Label]
    down: Array  # positions among the labels
    across: Array
    method: str

    @cached_property
    def tiles(self) -> list[Tile]:
        return tiles(self.down, self.across)

    def summarise(self, chunk: Chunk) -> _ByGroup:
        rows = chunk.rows
        columns = [_numbers(column(rows.frame, label), label, self.method) for label in self.labels]

        def of_group(members: Array | slice) -> Correlations | tuple[Moments, ...]:
            if not rows.weights[members].all():
                members = np.arange(len(rows))[members][rows.weights[members] > 0]
            return self._correlate(
                [values.take(members) for values in columns], rows.weights[members], chunk.is_partition
            )

        return _ByGroup(rows.weights.sum(), by_group(rows, of_group))

    def _correlate(
        self, columns: list[Numbers], weights: Array, is_partition: bool
    ) -> Correlations | tuple[Moments, ...]:
        if self.method != "pearson":
            ordered = [Ordered(values) for values in columns]
            return self._joined(rank_correlations(ordered, weights, tile, self.method) for tile in self.tiles)
        moments = (pairwise_moments([columns[index] for index in tile.columns], weights) for tile in self.tiles)
        return tuple(moments) if is_partition else self._joined(map(Correlations.of, moments, self.tiles))

    def _joined(self, parts: Iterable[Correlations]) -> Correlations:
        return Correlations.joined(parts, self.tiles, self.down, self.across)

    def finish(self, summary: _ByGroup, table: Table) -> tuple[Groups, list[Correlations]]:
        check_total_weight(summary.weight)
        groups = Groups.from_keys(summary.correlations, table.rows)
        in_order = (summary.correlations[group] for group in groups.keys)
        return groups, [
            self._joined(map(Correlations.of, parts, self.tiles)) if isinstance(parts, tuple) else parts
            for parts in in_order
        ]


def _correlate(
    table: Table, down: list[Label], across: list[Label], method: str, as_error: bool
) -> tuple[Array, Groups]:
    """By (group, down, across), and the groups."""
    labels = list(dict.fromkeys([*down, *across]))
    for label in labels:
        _check_type(column(table.frame, label), label, method)
    group_count = len(keys_of(table.rows)) or 1
    check_result_size(len(down) * len(across) * group_count, "Name fewer columns.")
    position = {label: index for index, label in enumerate(labels)}
    lines, columns = (np.array([position[label] for label in side]) for side in (down, across))
    correlating = _Correlate(labels, lines, columns, method)
    groups, by_groups = run(narrowed(table, labels), [correlating])[correlating]
    faults = Faults("The correlation")
    for group, matrix in zip(groups.labels or [None], by_groups, strict=True):
        _blame(faults, group, down, across, matrix.states)
    faults.report(as_error, groups.labels is not None)
    mapped = table.with_masked(groups)
    return groups.spread(np.array([matrix.r for matrix in by_groups]), mapped), mapped


def _blame(faults: Faults, group: Label, down: list[Label], across: list[Label], states: Array) -> None:
    # A column that has no rows at all is named alone, rather than with each of its partners.
    too_few = states[0] == State.TOO_FEW
    bare_down, bare_across = too_few.all(axis=1) & (len(across) > 1), too_few.all(axis=0) & (len(down) > 1)
    for labels, by_partner, is_bare in ((down, states[0], bare_down), (across, states[1].T, bare_across)):
        for index in np.flatnonzero(by_partner.any(axis=1)):
            for state, cause in _CAUSES.items():
                if is_bare[index] if state == State.TOO_FEW else (by_partner[index] == state).any():
                    faults.add(f"column {labels[index]!r}", str(cause), group)
    for i, j in np.argwhere(too_few & ~bare_down[:, None] & ~bare_across):
        pair = listing(sorted([down[i], across[j]], key=str))
        faults.add(f"the pair {pair}", str(_CAUSES[State.TOO_FEW]), group)
