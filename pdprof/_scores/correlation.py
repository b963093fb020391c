"""`corr_r` and `corr_test`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pdprof._errors import check_choice, check_confidence, listing, warn
from pdprof._inputs.dtypes import describe, is_numeric, looks_like_numbers, to_numbers
from pdprof._inputs.frame import Label, as_labels, column, is_label, misread_hint
from pdprof._inputs.groups import Groups, Key, by_group, keys_of
from pdprof._inputs.roles import Roles
from pdprof._inputs.rows import check_total_weight
from pdprof._limits import check_result_size
from pdprof._partitions import Table, narrowed, open_table
from pdprof._run.loop import Chunk, Task, run
from pdprof._scores.undefined import Faults, fault
from pdprof._stats.arrays import Array
from pdprof._stats.merging import Fieldwise
from pdprof._stats.moments import Moments, Numbers
from pdprof._stats.pairwise import pairwise_moments
from pdprof._stats.ranks import fisher_interval, p_value, rank_moments
from pdprof._types import Columns, Data, Method, PerRow

_METHODS = ("pearson", "spearman", "kendall")


def corr_r(
    data: Data,
    x: Columns | None = None,
    y: Columns | None = None,
    *,
    method: Method = "pearson",
    weights: PerRow | None = None,
    by: PerRow | None = None,
) -> Any:
    """Correlate columns: r = Σ(x − x̄)(y − ȳ) / √(Σ(x − x̄)² Σ(y − ȳ)²).

    Missing values are dropped pair by pair. An undefined correlation raises ValueError where one float
    was asked for; in a table it is NaN, with a warning.

    Parameters
    ----------
    data : pandas or Dask DataFrame, or xarray Dataset
    x, y : column label or list of labels
    method : {"pearson", "spearman", "kendall"}
    weights : column label, array or Series
    by : column label or Series
        Adds the group as the outer level of the index.

    Returns
    -------
    DataFrame, Series or float
        With no column, the matrix over numeric and boolean columns; ``attrs["left_out"]`` lists the
        others. With lists, the matrix over those. With one column, a Series against the rest. With two,
        a float.

    Examples
    --------
    >>> pd.DataFrame({"y": [1, 2, 3, 4, 5], "z": [10, 20, 30, 40, 50]}).explain.corr_r("y", "z")
    1.0
    """
    table = _open(data, method, Roles.given(weights=weights, by=by))
    x, y = (y, None) if x is None else (x, y)
    single = [given is not None and is_label(given, table.schema) for given in (x, y)]
    if single[1] and not single[0]:
        x, y, single = y, x, [True, False]
    down = None if x is None else as_labels(x, table.schema, "x")
    across = down if y is None else as_labels(y, table.schema, "y")
    left_out: list[Label] = []
    if across is None or (single[0] and y is None):
        across, left_out = _numeric_columns(table, besides=down or [])
    down = down or across
    values, groups = _correlate(table, down, across, method, as_error=all(single) and by is None)
    if all(single):
        return float(values[0, 0, 0]) if groups.index is None else pd.Series(values[:, 0, 0], groups.index, name="r")
    down_index, across_index = (_index(labels, table.schema.columns) for labels in (down, across))
    result: pd.Series | pd.DataFrame
    if single[0]:
        result = pd.Series(values.ravel(), groups.nested(across_index), name=down[0])
    else:
        result = pd.DataFrame(values.reshape(-1, len(across)), groups.nested(down_index), across_index)
    if left_out:
        result.attrs["left_out"] = left_out
    return result


def corr_test(data: Data, x: Label, y: Label, *, method: Method = "pearson", ci: float = 0.95) -> pd.Series:
    """Test whether two columns are correlated.

    Parameters
    ----------
    data : DataFrame
    x, y : column label
    method : {"pearson", "spearman", "kendall"}
    ci : float
        The confidence level of the interval, which comes from Fisher's z.

    Returns
    -------
    Series
        ``r``, the two-sided ``p``, ``lower``, ``upper``, and the number of complete rows ``n``.

    Examples
    --------
    >>> df = pd.DataFrame({"a": [1, 2, 3, 4, 5], "b": [2, 1, 4, 3, 5]})
    >>> df.explain.corr_test("a", "b").round(3).to_dict()
    {'r': 0.8, 'p': 0.104, 'lower': -0.28, 'upper': 0.986, 'n': 5.0}
    """
    check_confidence(ci)
    table = _open(data, method, Roles())
    table = narrowed(table, as_labels([x, y], table.schema, "corr_test"))
    if table.lazy:
        raise TypeError(
            "corr_test does not run on a Dask frame. Use corr_r, or test a sample: ddf.sample(...).compute()."
        )
    first, second = (_numbers(table.schema, label, argument) for label, argument in ((x, "x"), (y, "y")))
    r = float(_correlate(table, [x], [y], method, as_error=True)[0][0, 0, 0])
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
    if method != "pearson" and table.lazy:
        raise ValueError(f'method={method!r} must sort whole columns, which a Dask frame cannot. Use "pearson".')
    return table


def _numbers(frame: pd.DataFrame, label: Label, argument: str = "column") -> Numbers:
    return to_numbers(column(frame, label, argument), f"Column {label!r}")


def _index(labels: list[Label], like: pd.Index) -> pd.Index:
    if isinstance(like, pd.MultiIndex):
        return pd.MultiIndex.from_tuples(labels, names=like.names)
    return pd.Index(labels, name=like.name, tupleize_cols=False)


def _numeric_columns(table: Table, besides: list[Label]) -> tuple[list[Label], list[Label]]:
    """Those to correlate, and those left out for their type."""
    set_aside = [*besides, *table.named, *table.coordinates]
    offered = [(label, values) for label, values in table.schema.items() if label not in set_aside]
    numeric = [label for label, values in offered if is_numeric(values)]
    left_out = [(label, values) for label, values in offered if not is_numeric(values)]
    labels = [label for label, _ in left_out]
    typed = [(label, values) for label, values in left_out if looks_like_numbers(values)]
    cause = f" Column {typed[0][0]!r} looks numeric, but {describe(typed[0][1])}" if typed else ""
    cause += f" The same goes for {listing(label for label, _ in typed[1:])}." * (len(typed) > 1)
    if not numeric:
        others = f" Not numeric: {listing(labels)}." * bool(labels)
        raise ValueError(f"There are no numeric columns to correlate.{others}{cause}{misread_hint(table.schema)}")
    if typed:
        warn(f"Left out of the correlations, as not numeric: {listing(labels, 50)}.{cause}")
    return as_labels(numeric, table.schema, "corr_r"), labels


@dataclass(frozen=True)
class _ByGroup(Fieldwise):
    weight: float
    moments: dict[Key, tuple[Moments, ...]]


@dataclass(frozen=True, eq=False)
class _Correlate(Task[_ByGroup, tuple[Groups, list[tuple[Moments, ...]]]]):
    """For each group, the moments of each block of columns."""

    labels: list[Label]
    blocks: list[list[int]]
    method: str

    def summarise(self, chunk: Chunk) -> _ByGroup:
        rows = chunk.rows
        columns = [_numbers(rows.frame, label) for label in self.labels]

        def moments(members: Array | slice) -> tuple[Moments, ...]:
            chosen, weights = [one.take(members) for one in columns], rows.weights[members]
            return tuple(self._moments([chosen[i] for i in block], weights) for block in self.blocks)

        return _ByGroup(rows.weights.sum(), by_group(rows, moments))

    def finish(self, summary: _ByGroup, table: Table) -> tuple[Groups, list[tuple[Moments, ...]]]:
        check_total_weight(summary.weight)
        groups = Groups.found(summary.moments, table.rows)
        return groups, [summary.moments[group] for group in groups.keys]

    def _moments(self, columns: list[Numbers], weights: Array) -> Moments:
        if self.method != "pearson":
            return rank_moments(columns, weights, self.method)
        return pairwise_moments(columns, weights)


def _correlate(
    table: Table, down: list[Label], across: list[Label], method: str, as_error: bool
) -> tuple[Array, Groups]:
    """By (group, down, across), and the groups."""
    labels = list(dict.fromkeys([*down, *across]))
    for label in labels:
        if not is_numeric(values := column(table.schema, label)):
            raise TypeError(f"Column {label!r} must hold numbers, but {describe(values)}")
    group_count = len(keys_of(table.rows)) or 1
    check_result_size(len(down) * len(across) * group_count, "Name fewer columns.")
    position = {label: index for index, label in enumerate(labels)}
    rows, columns = ([position[label] for label in side] for side in (down, across))
    # One column against many would waste nearly all of the full matrix.
    whole = len(down) * len(across) > 4 * len(labels) or down == across
    blocks = [list(range(len(labels)))] if whole else [[i, j] for i in rows for j in columns]
    table = narrowed(table, labels)
    correlating = _Correlate(labels, blocks, method)
    groups, summaries = run(table, [correlating])[correlating]

    def read(summary: tuple[Moments, ...], name: str, flipped: bool = False) -> Array:
        fields = [getattr(moments, name).T if flipped else getattr(moments, name) for moments in summary]
        return np.asarray(
            fields[0][np.ix_(rows, columns)] if whole else np.reshape([f[0, 1] for f in fields], (len(rows), -1))
        )

    faults = Faults("The correlation")
    for group, summary in zip(groups.labels or [None], summaries, strict=True):
        sds = read(summary, "sd"), read(summary, "sd", flipped=True)
        _blame(faults, group, (down, across), read(summary, "n"), sds)
    faults.report(as_error, groups.labels is not None)
    return np.array([read(summary, "correlation") for summary in summaries]), groups


def _blame(faults: Faults, group: Label, labels: tuple[list[Label], ...], n: Array, sd: tuple[Array, Array]) -> None:
    down, across = labels
    # A column that has no rows at all is named alone, rather than with each of its partners.
    bare: list[Any] = [(n < 2).all(axis=1) & (len(across) > 1), (n < 2).all(axis=0) & (len(down) > 1)]
    for i, j in np.argwhere((n < 2) | ~(sd[0] > 0) | ~(sd[1] > 0)):
        sides = ((down[i], sd[0][i, j], bare[0][i]), (across[j], sd[1][i, j], bare[1][j]))
        if n[i, j] < 2 and not bare[0][i] and not bare[1][j]:
            faults.add(f"the pair {listing(sorted([down[i], across[j]], key=str))}", str(fault(0, 0)), group)
        for label, spread, is_bare in sides:
            cause = fault(n[i, j], spread)
            if cause and (n[i, j] >= 2 or is_bare):
                faults.add(f"column {label!r}", cause, group)
