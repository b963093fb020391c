"""The same measures, with a Series as the observed values."""

from __future__ import annotations

import pandas as pd

from pdprof._docstrings import with_shared_parameters
from pdprof._inputs.frame import align
from pdprof._scores import correlation, fit
from pdprof._types import Method, PerRow


@with_shared_parameters
def corr_r(
    series: pd.Series,
    other: PerRow,
    *,
    method: Method = "pearson",
    weights: PerRow | None = None,
    by: PerRow | None = None,
) -> float | pd.Series:
    """Correlate this Series with other values.

    Parameters
    ----------
    {series}
    {other_series}
    {method}
    {weights_series}
    {by_series}

    Returns
    -------
    float or Series
        The correlation; with `by`, a Series named ``r`` with one for each group.

    See Also
    --------
    pdprof.corr_r : The same for the columns of a table.

    Notes
    -----
    Pearson's r is Σ(x − x̄)(y − ȳ) / √(Σ(x − x̄)² Σ(y − ȳ)²). Rows that lack either value are dropped. An undefined
    correlation raises ValueError, or for a group is NaN with a warning. Kendall's tau takes no weights.

    Examples
    --------
    >>> import pandas as pd
    >>> import pdprof
    >>> round(pd.Series([1, 2, 3, 4, 5]).explain.corr_r([2, 1, 4, 3, 5]), 3)
    0.8
    """
    frame = _pair(series, other)
    return correlation.corr_r(frame, frame.columns[0], frame.columns[1], method=method, weights=weights, by=by)


@with_shared_parameters
def corr_test(series: pd.Series, other: PerRow, *, method: Method = "pearson", ci: float = 0.95) -> pd.Series:
    """Test whether this Series is correlated with other values, and give a confidence interval.

    Parameters
    ----------
    {series}
    {other_series}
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
    pdprof.corr_test : The same for two columns of a table.

    Notes
    -----
    The test is Student's t, or for Kendall's tau its normal approximation or exact distribution. The interval comes
    from Fisher's z, with the variances of Fieller et al. (1957) for ranks.

    References
    ----------
    {fieller}

    Examples
    --------
    >>> import pandas as pd
    >>> import pdprof
    >>> pd.Series([1, 2, 3, 4, 5]).explain.corr_test([2, 1, 4, 3, 5]).round(3).to_dict()
    {'r': 0.8, 'p': 0.104, 'lower': -0.28, 'upper': 0.986, 'n': 5.0}
    """
    frame = _pair(series, other)
    return correlation.corr_test(frame, frame.columns[0], frame.columns[1], method=method, ci=ci)


@with_shared_parameters
def r2(
    series: pd.Series, pred: object, *, weights: PerRow | None = None, by: PerRow | None = None
) -> float | pd.Series | pd.DataFrame:
    """Measure how well predictions fit the observed values in this Series, as R².

    Parameters
    ----------
    {series}
    {pred_series}
    {weights_series}
    {by_series}

    Returns
    -------
    float, Series or DataFrame
        A float for one prediction, a Series for a dict of them or for groups, and a DataFrame for both.

    See Also
    --------
    pdprof.r2 : The same for a table, which also takes a model.

    Notes
    -----
    R² = 1 − Σ(y − ŷ)² / Σ(y − ȳ)², never clipped. Rows without an observed value are dropped. So are rows without a
    prediction, with a warning. An undefined value raises ValueError, or in a table is NaN with a warning.

    Examples
    --------
    >>> import pandas as pd
    >>> import pdprof
    >>> round(pd.Series([1, 2, 3, 4, 5]).explain.r2([1.4, 2.3, 2.9, 4, 5]), 3)
    0.974
    """
    return fit.r2(_observed(series, pred), pred, series, weights=weights, by=by)


@with_shared_parameters
def score(series: pd.Series, pred: object, *, weights: PerRow | None = None, by: PerRow | None = None) -> pd.DataFrame:
    """Measure the fit to the observed values in this Series, and say why R² falls short of the squared correlation.

    Parameters
    ----------
    {series}
    {pred_series}
    {weights_series}
    {by_series}

    Returns
    -------
    DataFrame
        A row for each prediction and group.

        - ``n``: the rows scored.
        - ``r``: the correlation of predictions and observed values.
        - ``r2``: R². ``fvu``: the fraction of variance unexplained, 1 − R².
        - ``rmse``: the root mean squared error.
        - ``bias_loss``, ``scale_loss``: the R² lost by a wrong mean, and by a wrong spread.

    See Also
    --------
    pdprof.score : The same for a table, which also takes a model.

    Notes
    -----
    R² = r² − scale_loss − bias_loss (Murphy, 1988).

    References
    ----------
    {murphy}

    Examples
    --------
    >>> import pandas as pd
    >>> import pdprof
    >>> y = pd.Series([1, 2, 3, 4, 5])
    >>> y.explain.score(y + 1).round(1)
                n    r   r2  fvu  rmse  bias_loss  scale_loss
    prediction  5  1.0  0.5  0.5   1.0        0.5         0.0
    """
    return fit.score(_observed(series, pred), pred, series, weights=weights, by=by)


def _observed(series: pd.Series, pred: object) -> pd.DataFrame:
    for one in pred.values() if isinstance(pred, dict) else [pred]:
        if not pd.api.types.is_list_like(one):
            raise TypeError(
                f"pred must hold one prediction for each row, not {type(one).__name__}: a Series has no other "
                "columns. For a model or a column's name, use df.explain."
            )
    return series.to_frame("observed")


def _pair(series: pd.Series, other: PerRow) -> pd.DataFrame:
    if not pd.api.types.is_list_like(other):
        raise TypeError(f"other must be an array or a Series, not {type(other).__name__}.")
    values = align(other, series.index, "other")
    first = "series" if series.name is None else str(series.name)
    second = "other" if values.name is None or str(values.name) == first else str(values.name)
    pair = pd.concat([side.reset_index(drop=True) for side in (series, values)], axis=1)
    return pair.set_axis([first, second + "'" * (second == first)], axis=1).set_axis(series.index)
