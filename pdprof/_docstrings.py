"""The text of each parameter that several public calls share, and the decorator that puts it into their docstrings.

A line of a docstring that holds only a name in braces, such as ``{weights}``, stands for that entry.
"""

import inspect
import re
import textwrap
from collections.abc import Callable, Mapping
from typing import TypeVar

F = TypeVar("F", bound=Callable[..., object])

_PLACEHOLDER = re.compile(r"^( *)\{(\w+)\}$", re.MULTILINE)
_HEADING = "Parameters\n----------\n"

# An entry whose name has a suffix is the same parameter in calls where it means something else.
PARAMETERS = {
    "data": """
        data : DataFrame or other table
            The rows to use: a pandas, polars or Dask frame, an Arrow table, a 2-D NumPy array, or an xarray Dataset,
            whose cells are the rows. It is never changed.
        """,
    "model": """
        model : fitted model, function, Refits or Folds, or a dict of those
            A model of scikit-learn, statsmodels, LightGBM, XGBoost or CatBoost, any other object with ``predict`` or
            ``predict_proba``, or a function from a table to its predictions. Its columns are found by name. The keys
            of a dict label the models in the result.
        """,
    "model_single": """
        model : fitted model, function, Refits or Folds
            A model of scikit-learn, statsmodels, LightGBM, XGBoost or CatBoost, any other object with ``predict`` or
            ``predict_proba``, or a function from a table to its predictions. Its columns are found by name. For
            several models, make a call for each.
        """,
    "pred": """
        pred : model, column label, array or Series, or a dict of those
            The predictions, or a fitted model or function that makes them. An array is paired with the rows by
            position, and a Series by its index. `Folds` predict each row by the models that held it out. The keys of
            a dict label the predictions in the result.
        """,
    "var": """
        var : column label or list of labels, optional
            The variables to examine. Default: every input of the model.
        """,
    "target": """
        target : column label, array or Series, optional
            The observed values. Default: the column that the table's ``attrs["target"]`` names; else the response that
            a statsmodels result records; else the one column that nothing else uses, unless a model predicts it worse
            than a constant does.
        """,
    "targets": """
        target : column label, array or Series, or a list of labels, optional
            The observed values. Default: the column that the table's ``attrs["target"]`` names; else the response that
            a statsmodels result records; else the one column that nothing else uses, unless a model predicts it worse
            than a constant does. A list of columns scores a model of several outputs, each against its own column.
        """,
    "weights": """
        weights : column label, array or Series, optional
            How much each row counts. In an estimate, whole-number weights equal repeated rows. In an interval, each
            row is one observation whatever its weight. Default: equal weights, or a statsmodels fit's frequencies.
        """,
    "weights_no_model": """
        weights : column label, array or Series, optional
            How much each row counts. Whole-number weights equal repeated rows. Kendall's tau takes none.
        """,
    "by": """
        by : column label, array or Series, or a list of those, optional
            Give a result for each group of rows. A table gets an index level for each entry, and a Dataset the one
            dimension ``group``. Rows without a value form a group of their own.
        """,
    "exposure": """
        exposure : column label, array or Series, optional
            The time or size behind a count or an amount, such as policy years. Results are then per unit of it, and
            each row weighs exposure × weights. A model that takes this column predicts totals, which are divided by
            it. Any other prediction is read as a rate.
        """,
    "cluster": """
        cluster : column label, array or Series, optional
            The subject, site or block of time of each row, where rows are not independent. Intervals and tests then
            count whole clusters. Default: those that refits or a statsmodels fit record.
        """,
    "features": """
        features : list of column labels, optional
            The columns that the model takes, in order. Default: those that it was fitted on. A function gets all.
        """,
    "categorical": """
        categorical : column label or list of labels, optional
            Numeric columns that are codes for categories. Those that the model itself takes as categories, and text,
            boolean and ``category`` columns, need not be named.
        """,
    "output": """
        output : label or list of labels, optional
            Which of the model's classes, outputs, quantiles or survival times to use. Default: the second class of a
            binary classifier, and otherwise all.
        """,
    "output_scored": """
        output : label, optional
            The one output of the model to score; for a classifier, one class against the rest. A binary classifier
            is scored on its second class by default.
        """,
    "scale": """
        scale : {"response", "link"}, default "response"
            Work on the predictions themselves, such as probabilities, or on the model's link scale, such as log odds.
        """,
    "scale_link_first": """
        scale : {"response", "link"}, optional
            Work on the predictions themselves, such as probabilities, or on the model's link scale, such as log odds.
            Default: the link where the model has one, since a link alone makes every input interact in the response.
        """,
    "loss": """
        loss : str or tuple, default "auto"
            One of "squared", "poisson", "gamma", "log", "brier", ``("tweedie", power)`` and ``("quantile", level)``.
            "auto" is the log loss for a classifier, and otherwise what the model was fitted to minimise, or else the
            squared loss. With `exposure`, the Poisson deviance takes the place of the squared loss.
        """,
    "method": """
        method : {"pearson", "spearman", "kendall"}, default "pearson"
            Pearson's r, Spearman's rho or Kendall's tau-b. The last two use ranks, so they also take ordered
            categories, dates, periods and durations, where you name those columns. They need a table in memory.
        """,
    "grid": """
        grid : int, list of values, or a dict of either by variable, optional
            The number of points, or the points themselves. Default: for a number, 11 to 51 quantiles by the size of
            the table, or all of its values if it has no more; for a category, up to 50 levels.
        """,
    "tolerance": """
        tolerance : float, optional
            For a slow model: use only as many rows as it takes for each value of a curve to lie, with 95% confidence,
            within this share of the predictions' standard deviation of its value on all rows. Try 0.01.
        """,
    "sample": """
        sample : int, optional
            Average over a random sample of this many rows. The values that a variable is set to still come from all
            rows.
        """,
    "sample_in_memory": """
        sample : int, optional
            Work from a random sample of this many rows. Default: all rows, or 50,000 of a Dask frame.
        """,
    "seed": """
        seed : int, default 0
            Seeds every random choice, such as a sample of rows. The same call always gives the same result.
        """,
    "engine": """
        engine : {"auto", "predict", "trees", "linear"}, default "auto"
            How predictions are computed. "predict" calls the model. "trees" and "linear" get the same predictions
            faster from its structure, and raise if they cannot. "auto" takes the fastest that applies.
        """,
    "progress": """
        progress : bool, optional
            Whether to show a progress bar. By default one appears if the call takes about two seconds or more.
        """,
    # Of a Series or a DataArray.
    "series": """
        series : Series
            The observed values.
        """,
    "other_series": """
        other : array or Series
            The values to correlate with. An array is paired by position, and a Series by its index.
        """,
    "pred_series": """
        pred : array or Series, or a dict of those
            The predictions. An array is paired by position, and a Series by its index. The keys of a dict label the
            predictions in the result.
        """,
    "weights_series": """
        weights : array or Series, optional
            How much each row counts. Whole-number weights equal repeated rows.
        """,
    "by_series": """
        by : array or Series, or a list of those, optional
            Give a result for each group of rows.
        """,
    "observed_array": """
        observed : DataArray
            The observed values.
        """,
    "dim": """
        dim : dimension name or list of names, optional
            The dimensions to reduce. Default: all of this array's.
        """,
    "weights_array": """
        weights : DataArray, optional
            How much each cell counts, such as the cosine of its latitude. It is broadcast by dimension.
        """,
}

#: The works that several calls cite.
REFERENCES = {
    "apley_zhu": """
        Apley, D. W. and Zhu, J. (2020). Visualizing the effects of predictor variables in black box supervised
        learning models. *Journal of the Royal Statistical Society, Series B* 82(4), 1059-1086.
        """,
    "fieller": """
        Fieller, E. C., Hartley, H. O. and Pearson, E. S. (1957). Tests for rank correlation coefficients. I.
        *Biometrika* 44(3-4), 470-481.
        """,
    "friedman": """
        Friedman, J. H. (2001). Greedy function approximation: a gradient boosting machine. *The Annals of Statistics*
        29(5), 1189-1232.
        """,
    "murphy": """
        Murphy, A. H. (1988). Skill scores based on the mean square error and their relationships to the correlation
        coefficient. *Monthly Weather Review* 116(12), 2417-2424.
        """,
    "shao_wu": """
        Shao, J. and Wu, C. F. J. (1989). A general theory for jackknife variance estimation. *The Annals of Statistics*
        17(3), 1176-1197.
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


with_shared_parameters = substituting(PARAMETERS | REFERENCES)


def method_docstring(function: Callable[..., object]) -> str | None:
    """The function's docstring without its first parameter, which a method takes from its object."""
    docstring = inspect.getdoc(function)
    if docstring is None:
        return None
    first = next(iter(inspect.signature(function).parameters))
    without_entry = re.sub(rf"(?<={_HEADING}){first} : .*\n(    .*\n)*", "", docstring)
    return without_entry.replace(f"{_HEADING}\n", "")  # where it was the only one
