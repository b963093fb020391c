"""The table that a report opens with: each check's result in a line, and whether it needs attention."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy
import xarray as xr

from pdprof._inputs.frame import Label
from pdprof._report.findings import CONFIDENCE, LEAST_ROWS, ROUNDING, Findings, ModelFindings
from pdprof._report.turns import largest_turn
from pdprof._report.words import class_name, counted, group_name, joined, loss_name, number, rule_name, with_interval
from pdprof._result.labels import as_plain
from pdprof._result.user_labels import Labels

_MOST_NAMED = 3


class Status(Enum):
    ATTENTION = "Needs attention"
    CLEAR = "No issue found"
    UNCHECKED = "Not checked"


class Result(NamedTuple):
    model: Label
    status: Status
    text: str


class Check(NamedTuple):
    name: str
    question: str
    section: str  # of the page, where the evidence is
    results: list[Result]


_Outcome = tuple[Status, str]


def checks_of(findings: Findings, labels: Labels) -> list[Check]:
    """Every check, also those that could not be made."""
    checkers = [_Checker(findings, model, labels) for model in findings.models]

    def each(judge: Callable[[_Checker], _Outcome], among: list[_Checker] = checkers) -> list[Result]:
        return [Result(checker.model.name, *judge(checker)) for checker in among]

    challengers = checkers[1:] or checkers
    return [
        Check("Fit", "Is it better than one constant prediction?", "fit", each(_Checker.fit)),
        Check("Benchmark", "Is it better than the benchmark?", "fit", each(_Checker.benchmark, challengers)),
        Check(
            "Calibration", "Are low and high predictions right on average?", "calibration", each(_Checker.calibration)
        ),
        Check("Weak spots", "Is it off for some kind of case?", "spots", each(_Checker.spots)),
        Check("Groups", "Is it right on average in each group?", "groups", each(_Checker.groups)),
        Check("Monotone effects", "Does each input push one way only?", "inputs", each(_Checker.directions)),
        Check("Curves that mislead", "Does one curve describe each input?", "curves", each(_Checker.curves)),
    ]


@dataclass(frozen=True)
class _Checker:
    findings: Findings
    model: ModelFindings
    labels: Labels

    def fit(self) -> _Outcome:
        table = self.findings.fit.validation
        if table is None:
            return self._unchecked()
        d2, loss = self._metric(table, "d2"), table.attrs["loss"]
        if d2["estimate"] <= 0:
            return Status.ATTENTION, "It does no better than a constant."
        share = d2["estimate"] if d2["estimate"] == 1 else min(d2["estimate"], 0.999)
        text = f"It removes {share:.1%} of a constant's error ({loss_name(loss)})."
        if self.findings.fit.is_of_quantile:
            coverage = self._metric(table, "coverage")
            text += f" {coverage['estimate']:.1%} of outcomes are at or below it, and {loss[1]:.1%} should be."
            if coverage["lower"] > loss[1] or coverage["upper"] < loss[1]:
                return Status.ATTENTION, text
        if math.isnan(d2["lower"]):
            return Status.UNCHECKED, "There are too few independent rows to tell its fit from chance."
        if d2["lower"] > 0:
            return Status.CLEAR, text + self._ranking(table)
        return Status.ATTENTION, f"{text} That could be chance.{self._ranking(table)}"

    def _ranking(self, scores: pd.DataFrame) -> str:
        """A sentence with the AUC and the Gini, or with as many of them as the outcome has."""
        metrics = scores.loc[self.model.name]["estimate"].dropna()
        names = {"auc": "AUC", "gini": "Gini"}
        said = [f"{name} {metrics[key]:.3f}".replace("-", "−") for key, name in names.items() if key in metrics]
        return f" {', '.join(said)}." if said else ""

    def benchmark(self) -> _Outcome:
        table, first = self.findings.fit.comparison, self.findings.models[0]
        if self.model is first:
            return Status.UNCHECKED, "No second model was given."
        if table is None:
            return self._unchecked()
        gap, other = self._metric(table, "loss"), self.labels(first.name)
        if math.isnan(gap["lower"]):
            return Status.UNCHECKED, f"There are too few independent rows to compare it with {other}."
        amount = f"its error differs by {with_interval(gap)}."
        if self.model.is_out_of_fold != first.is_out_of_fold:
            amount += " That is fair only if neither was built on the rows that it predicts."
        if gap["upper"] < 0:
            return Status.CLEAR, f"It fits better than {other}: {amount}"
        if gap["lower"] > 0:
            return Status.ATTENTION, f"It fits worse than {other}: {amount}"
        return Status.ATTENTION, f"These rows cannot tell it from {other}: {amount}"

    def calibration(self) -> _Outcome:
        """It is off if it misses more bins than chance would, or one by more than chance would, or the total."""
        fit = self.findings.fit
        if fit.calibration is None or fit.strict_calibration is None or fit.totals is None:
            return self._unchecked(is_of_means=True)
        bins, totals = self._tested(fit.calibration), self._tested(fit.totals)
        if bins.empty:
            return Status.UNCHECKED, "There are too few independent rows for a test."
        missed, said = _missed(bins), []
        # Bins that share clusters miss together, so their number tells nothing.
        are_many = scipy.stats.binom.sf(len(missed) - 1, len(bins), 1 - CONFIDENCE) <= 1 - CONFIDENCE
        if len(_missed(self._tested(fit.strict_calibration))) or (are_many and "cluster" not in fit.calibration.attrs):
            said.append(f"It is off in {len(missed)} of {counted(len(bins), 'band')}. At worst {self._worst(missed)}.")
        if len(_missed(totals)):
            said.append(f"Over all rows {self._worst(_missed(totals))}.")
        if said:
            return Status.ATTENTION, " ".join(said)
        return Status.CLEAR, f"In {counted(len(bins), 'band')} of predictions and in total, any gap could be chance."

    def spots(self) -> _Outcome:
        spots = self.findings.fit.spots
        if spots is None:
            return self._unchecked(is_of_means=True)
        attrs = spots.table.attrs
        if not attrs["searched"]:
            return Status.UNCHECKED, f"No search could be made, since {attrs['reason']}."
        places = np.flatnonzero(spots.table.index.get_level_values("prediction") == self.model.name)
        if not len(places):
            paired = len(attrs["paired"][as_plain(self.model.name)])
            pairs = (
                ""
                if paired < 2
                else " and their pairs"
                if paired == spots.searched_inputs
                else f" and pairs of {paired}"
            )
            caveat = " Outcomes with very few rows are not searched." if "output" in spots.table.index.names else ""
            text = f"A search of {counted(spots.searched_inputs, 'input')}{pairs} found none."
            return Status.CLEAR, f"{text} It uses half the rows, and can easily miss a faint one.{caveat}"
        worst = places[np.argmax((spots.table["actual"] - spots.table["expected"]).abs().to_numpy()[places])]
        gap = self._gap(spots.table.reset_index().iloc[worst], actual_is="an estimated actual")
        rule = rule_name(spots.rules[worst], self.labels)
        return Status.ATTENTION, f"{len(places)} found. Where {rule}, {gap}."

    def groups(self) -> _Outcome:
        fit = self.findings.fit
        if "by" not in self.findings.settings.roles:
            return Status.UNCHECKED, "No groups were named."
        if fit.groups is None and fit.validation is not None:
            return Status.UNCHECKED, f"There are not two groups of at least {LEAST_ROWS} scored rows."
        if fit.groups is None or fit.groups.totals is None:
            return self._unchecked(is_of_means=True)
        tested, count = self._tested(fit.groups.totals), fit.groups.totals.sizes["group"]
        missed = _missed(tested)
        if len(missed):
            name = group_name(self.findings, missed["group"].iloc[0], self.labels)
            text = f"It is off in {missed['group'].nunique()} of {count} groups. In {name}, {self._worst(missed)}."
            return Status.ATTENTION, text
        if untested := count - tested["group"].nunique():
            rest = "" if untested == count else " In the others, any gap could be chance."
            return Status.UNCHECKED, f"Too few independent rows for a test in {untested} of {count} groups.{rest}"
        return Status.CLEAR, f"In each of {count} groups, any gap from the actual mean could be chance."

    def directions(self) -> _Outcome:
        directions = self.model.directions
        if not directions:
            return Status.UNCHECKED, "No input that matters has an order."
        if turning := [label for label, direction in directions.items() if direction == "no"]:
            text = f"Predictions both rise and fall with {self._names(turning)}. Is that intended?"
            return Status.ATTENTION, text + self._turn(turning)
        if untested := [label for label, direction in directions.items() if pd.isna(direction)]:
            return Status.UNCHECKED, f"Not every row could be followed along {self._names(untested)}."
        ways = []
        for direction, verb in {"rising": "rise", "falling": "fall"}.items():
            if inputs := [label for label in directions if directions[label] == direction]:
                ways.append(f"only {verb} with {self._names(inputs)}")
        text = f"At the values tried, predictions {', and '.join(ways)}."
        return Status.CLEAR, f"{text} Whether they should is for you to judge."

    def _turn(self, inputs: list[Label]) -> str:
        """A sentence on how large the reversals are, if any of these inputs has a curve."""
        turn = largest_turn(self.findings, self.model.name, inputs)
        if turn is None:
            return ""
        if not turn.size:
            return " Their average curves, where drawn, go one way."
        overall, back = ("rises", "falls") if turn.is_rising else ("falls", "rises")
        return (
            f" Of the average curves drawn, a curve of {self.labels(turn.variable)} turns most: it {overall} overall, "
            f"but {back} by {number(turn.size, 2)} on the way."
        )

    def curves(self) -> _Outcome:
        verdicts = self.model.verdicts
        doubts = [
            (verdicts == "linked", "Other inputs determine {}, so a curve of one alone means little."),
            (verdicts == "varies", "The effect of {} differs from case to case."),
            (verdicts == "differ", "The usual curve of {} may lean on unrealistic cases."),
        ]
        said = [text.format(self._names(list(verdicts.index[applies]))) for applies, text in doubts if applies.any()]
        status = Status.ATTENTION if said else Status.UNCHECKED
        if unknown := list(verdicts.index[verdicts == "unknown"]):
            said.append(f"The model gives no prediction for some rows, so {self._names(unknown)} could not be judged.")
        if said:
            return status, " ".join(said)
        if (verdicts == "negligible").all():
            return Status.UNCHECKED, "No input examined has an effect to draw."
        return Status.CLEAR, "The curves show what the model does. That does not make it right."

    def _unchecked(self, is_of_means: bool = False) -> _Outcome:
        fit = self.findings.fit
        if is_of_means and fit.is_of_quantile:
            return Status.UNCHECKED, "The model predicts a percentile, which is not meant to match the average."
        return Status.UNCHECKED, fit.why_missing or "These rows are too few, or do not suit this check."

    def _names(self, inputs: list[Label]) -> str:
        return joined(map(self.labels, inputs), _MOST_NAMED)

    def _metric(self, scores: pd.DataFrame, metric: str) -> pd.Series:
        return pd.Series(scores.loc[(self.model.name, metric)])

    def _tested(self, calibration: xr.Dataset) -> pd.DataFrame:
        """This model's bins that have an interval."""
        own = calibration.isel(model=self.findings.names.index(self.model.name))
        return own.to_dataframe().reset_index().dropna(subset="actual_lower")

    def _worst(self, missed: pd.DataFrame) -> str:
        return self._gap(missed.iloc[0])

    def _gap(self, cell: pd.Series, actual_is: str = "an actual") -> str:
        has_classes = "output" in cell and len(self.findings.classes or []) > 1
        whose = f" for {class_name(self.findings, cell['output'], self.labels)}" if has_classes else ""
        expected, actual = cell["expected"], cell["actual"]
        digits = next((digits for digits in range(3, 9) if number(expected, digits) != number(actual, digits)), 3)
        return f"it predicts {number(expected, digits)}{whose} against {actual_is} {number(actual, digits)}"


def _missed(bins: pd.DataFrame) -> pd.DataFrame:
    """The bins whose mean prediction lies outside the actual mean's interval, the widest gap first."""
    expected = bins["expected"]
    slack = ROUNDING * expected.abs()
    missed = bins[(expected < bins["actual_lower"] - slack) | (expected > bins["actual_upper"] + slack)]
    return missed.iloc[np.argsort(-(missed["actual"] - missed["expected"]).abs().to_numpy(), kind="stable")]
