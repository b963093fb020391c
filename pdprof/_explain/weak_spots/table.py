"""The table of weak spots."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

from pdprof._explain.regions.conditions import conditions_of
from pdprof._explain.regions.constraints import Constraint
from pdprof._explain.regions.rules import rules_of
from pdprof._inputs.frame import Label
from pdprof._result.class_name import class_caption
from pdprof._result.labels import as_plain
from pdprof._result.rules import Rule, rules_attr
from pdprof._run.context import role_settings
from pdprof._scores.predictions import Predictions
from pdprof._stats.spots.confirm import Measured

_MEASURES = ["actual", "expected", "lower", "upper", "p"]


@dataclass(frozen=True)
class Spot:
    output: int
    constraints: list[Constraint]
    share: float
    n: int
    measured: Measured

    @property
    def variables(self) -> tuple[Label, ...]:
        return tuple(constraint.column.label for constraint in self.constraints)

    def cost(self, kind: str) -> float:
        """What the spot adds to the mean loss of all rows; for a bias, to their mean squared error."""
        excess = self.measured.actual - self.measured.expected
        return self.share * (excess if kind == "loss" else excess**2)


@dataclass(frozen=True)
class Findings:
    """Of one prediction."""

    spots: list[Spot] = field(default_factory=list)
    tested: int = 0
    paired: list[Label] = field(default_factory=list)
    reason: str | None = None  # why no search could be made


def spots_table(
    predictions: Predictions, findings: list[Findings], classes: list[Label] | None, settings: Mapping[str, object]
) -> pd.DataFrame:
    """`classes` are given where each was set against the rest."""
    spots = [spot for found in findings for spot in found.spots]
    rules = [rule for found in findings for rule in _rules(found.spots)]
    levels: dict[str, list[Label]] = {}
    if predictions.several:
        named = zip(predictions.names, findings, strict=True)
        levels["prediction"] = [name for name, found in named for _ in found.spots]
    if classes:
        levels["output"] = [classes[spot.output] for spot in spots]
    levels["spot"] = [rule.words() for rule in rules]
    indexes = [pd.Index(labels, name=name, tupleize_cols=False) for name, labels in levels.items()]

    conditions = conditions_of([spot.constraints for spot in spots], predictions.table, predictions.bound.models)
    columns = {
        "condition": pd.Series(conditions, dtype=str),
        "variables": pd.Series([spot.variables for spot in spots], dtype=object),
        "share": pd.Series([spot.share for spot in spots], dtype=float),
        "n": pd.Series([spot.n for spot in spots], dtype="int64"),
    }
    columns |= {name: pd.Series([getattr(spot.measured, name) for spot in spots], dtype=float) for name in _MEASURES}
    table = pd.DataFrame(columns).set_axis(pd.MultiIndex.from_arrays(indexes) if len(indexes) > 1 else indexes[0])
    table.attrs = predictions.scored
    table.attrs.update({**role_settings(predictions.table), **settings, **_extent(predictions, findings)})
    table.attrs.update(rules_attr(rules).items())
    table.attrs["of_classes"] = predictions.classes is not None
    if predictions.classes:
        table.columns.name = class_caption(table.attrs.get("output"))
    return table


def _rules(spots: list[Spot]) -> list[Rule]:
    """In the order of the spots. Only those of one class need to differ in their words."""
    by_output = {
        output: iter(rules_of([spot.constraints for spot in spots if spot.output == output]))
        for output in {spot.output for spot in spots}
    }
    return [next(by_output[spot.output]) for spot in spots]


def _extent(predictions: Predictions, findings: list[Findings]) -> dict[str, object]:
    """How far the search went."""

    def by_prediction(values: list[object]) -> object:
        return dict(zip(map(as_plain, predictions.names), values, strict=True)) if predictions.several else values[0]

    reason = next((found.reason for found in findings if found.reason), None)
    extent = {
        "searched": reason is None,
        "tested": by_prediction([found.tested for found in findings]),
        "paired": by_prediction([list(map(as_plain, found.paired)) for found in findings]),
    }
    return extent if reason is None else extent | {"reason": reason}
