"""What `.explain` shows on its own: the calls that suit its object, by the question that they answer."""

import html
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd
import xarray as xr

from pdprof._result.kinds import ResultKind, is_result, result_kind


class Call(NamedTuple):
    usage: str  # what follows `.explain`
    purpose: str


@dataclass(frozen=True)
class Overview:
    title: str
    calls_by_question: dict[str, list[Call]]

    @property
    def calls(self) -> list[Call]:
        return [call for calls in self.calls_by_question.values() for call in calls]

    def as_text(self) -> str:
        width = max(len(call.usage) for call in self.calls)
        lines = [self.title]
        for question, calls in self.calls_by_question.items():
            lines += [question, *(f"  {call.usage:{width}}  {call.purpose}" for call in calls)]
        return "\n".join([*lines, _FOOTER])

    def as_html(self) -> str:
        rows = []
        for question, calls in self.calls_by_question.items():
            rows.append(f'<tr><th colspan="2" {_LEFT}>{html.escape(question)}</th></tr>')
            for call in calls:
                cells = f"<code>{html.escape(call.usage)}</code>", html.escape(call.purpose)
                rows.append(f"<tr>{''.join(f'<td {_LEFT}>{cell}</td>' for cell in cells)}</tr>")
        return f"<div><p>{html.escape(self.title)}</p><table>{''.join(rows)}</table><p>{_FOOTER}</p></div>"


_FOOTER = "Pass a method to help() for its options and an example."
_LEFT = 'style="text-align: left"'  # notebooks align tables to the right

_DATA = Overview(
    "pdprof: what .explain can tell about these rows and a fitted model",
    {
        "Which columns go together?": [
            Call(".corr_r(x, y)", "a correlation, or a matrix of them"),
            Call(".corr_test(x, y)", "its p-value and interval"),
            Call(".plot_corr()", "the matrix as a heat map"),
        ],
        "How well does the model fit?": [
            Call(".r2(pred, target)", "R²"),
            Call(".score(pred, target)", "R², and why it falls short"),
            Call(".validate(pred, target)", "deviance, Gini and AUC"),
            Call(".plot_fit(pred, target)", "observed against predicted"),
            Call(".predict(model)", "each row's prediction"),
        ],
        "Where is it wrong?": [
            Call(".calibration(pred, target)", "actual against expected, in bins"),
            Call(".weak_spots(pred, target)", "rules for the rows that it misses"),
        ],
        "What does a variable do?": [
            Call(".profile(model, var)", "its curve: partial dependence, ALE, ICE"),
            Call(".effects(model, var)", "the effect of a change, as a number"),
            Call(".joint_profile(model, var)", "the surface of two or more"),
        ],
        "Which inputs matter, and why this prediction?": [
            Call(".permutation_importance(model, target)", "the fit lost by shuffling each input"),
            Call(".contributions(model)", "each row's Shapley values"),
        ],
        "Can I trust the curve, and where does the effect differ?": [
            Call(".diagnose(model)", "a verdict on each variable"),
            Call(".regions(model, var)", "the sets of rows in which it acts alike"),
            Call(".interactions(model)", "Friedman's H² for variables and pairs"),
        ],
        "How sure is that?": [Call(".refit(model, target)", "refits, for intervals with ci=0.95")],
        "What do I send to a reviewer?": [Call(".report(model)", "one HTML page of checks")],
    },
)

_SERIES = Overview(
    "pdprof: what .explain can tell, with this Series as the observed values",
    {
        "Does it go together with other values?": [
            Call(".corr_r(other)", "the correlation"),
            Call(".corr_test(other)", "its p-value and interval"),
        ],
        "How well do predictions fit it?": [
            Call(".r2(pred)", "R²"),
            Call(".score(pred)", "R², and why it falls short"),
        ],
    },
)

_ARRAY = Overview(
    "pdprof: what .explain can tell, with this array as the observed values",
    {
        "Does it go together with another array?": [Call(".corr_r(other, dim)", "the correlation over dim")],
        "How well do predictions fit it?": [Call(".r2(pred, dim)", "R² over dim")],
    },
)

_PLOT = Call(".plot()", "a figure")
_TABLE = Overview("pdprof: what .explain can do with this result", {"How do I show it?": [_PLOT]})

#: A level of the index and a column that together mark a table as a result.
_MARKS = [
    ("contrast", "estimate"),
    ("metric", "estimate"),
    ("spot", "actual"),
    ("variable", "importance"),
    ("variable", "verdict"),
]


def frame_overview(frame: pd.DataFrame) -> Overview:
    return _TABLE if _is_result_table(frame, frame.columns) else _DATA


def series_overview(series: pd.Series) -> Overview:
    return _TABLE if _is_result_table(series, [series.name]) else _SERIES


def array_overview(array: xr.DataArray) -> Overview:
    return _TABLE if array.name == "importance" and "variable" in array.dims else _ARRAY


def _is_result_table(table: pd.DataFrame | pd.Series, columns: Iterable[Hashable]) -> bool:
    names = set(columns)
    is_of_scores = {"r2", "bias_loss"} <= names or (names == {"r2"} and "target" in table.attrs)
    return is_of_scores or any(level in table.index.names and column in names for level, column in _MARKS)


def dataset_overview(ds: xr.Dataset) -> Overview:
    """What can be done with a result, or else with a Dataset of inputs."""
    if not is_result(ds):
        return _DATA
    kind = result_kind(ds)
    calls = {"How do I show it?": [_PLOT, Call(".to_frame()", "a tidy DataFrame")]}
    if kind.is_profile:
        calls["What does each variable do?"] = [
            Call("[name]", "one variable's curves"),
            Call(".importance()", "the standard deviation of each curve"),
        ]
        calls["How do I compare the curves?"] = [
            Call(".center()", "shift them to a common level"),
            Call(".transform(f)", "change their units"),
        ]
        if "ice" in ds:
            calls["Which rows respond alike?"] = [Call(".cluster(k)", "group the individual curves by shape")]
    elif kind is ResultKind.CONTRIBUTIONS:
        calls["What does each variable do?"] = [
            Call("[name]", "one variable's contributions"),
            Call(".importance()", "the mean absolute contribution of each"),
        ]
    return Overview(f"pdprof: what .explain can do with this result of {kind}()", calls)
