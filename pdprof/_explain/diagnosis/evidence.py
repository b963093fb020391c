"""All that is known of each variable, and the verdict that follows."""

from dataclasses import dataclass
from typing import cast

import numpy as np
import pandas as pd

from pdprof._explain.diagnosis.direction import monotonies
from pdprof._explain.diagnosis.measures import LEAST_GAP, Measures, measure
from pdprof._explain.diagnosis.off_grid import EffectSize
from pdprof._explain.diagnosis.response import on_the_response
from pdprof._explain.diagnosis.sample import sample_of, sampled_curves
from pdprof._explain.linked import among_inputs, inputs_and_coordinates
from pdprof._explain.linked.search import Linked, find_links
from pdprof._explain.profile.neighbours import Neighbours, Partner
from pdprof._explain.profile.run import Profiles
from pdprof._explain.regions.inputs import SplitColumn
from pdprof._inputs.frame import Label
from pdprof._inputs.rows import Rows
from pdprof._result.class_name import single_class
from pdprof._stats.arrays import Array
from pdprof._stats.linked.lookup import follows_from
from pdprof._stats.monotony import Monotony
from pdprof._stats.regions.effects import RowEffects
from pdprof._stats.regions.modifier import Modifiers

_LEAST_ASSOCIATION = 0.3
_CLOSEST = 3  # partners, that are tried for a rule
_RULE_ROWS = 5_000
_LEAST_MISSING = 5  # rows; a model's value for fewer may be one row's own


@dataclass(frozen=True)
class Evidence:
    label: Label
    measures: Measures
    partner: Label
    correlated: bool
    link: Linked | None
    interacts_with: Label
    accounted: float  # the share of its curves' scatter that `interacts_with` accounts for
    response_size: EffectSize  # in the response's units; NaN for a model that has only a margin
    response_sd: float  # of the predictions; likewise
    response_gap: float  # `al_gap` on the response, for a variable that only this can tell from "agree"; else 0
    monotony: Monotony
    output: Label  # the class that is predicted, if it is just one

    @property
    def response_importance(self) -> float:
        return self.response_size.overall

    @property
    def reversal(self) -> float:
        """The largest move against the prevailing direction; NaN for a model that has only a margin."""
        has_only_margin = np.isnan(self.response_sd) and not np.isnan(self.measures.sd)
        return np.nan if has_only_margin else self.monotony.reversal

    @property
    def missing_effect(self) -> float:
        """How far being missing moves the prediction; with its sign, if there is one output."""
        missing = self.response_size.where_missing
        if missing is None or missing.rows < _LEAST_MISSING:
            return np.nan
        return float(missing.mean[0] if len(missing.mean) == 1 else np.sqrt(missing.mean_square.mean()))

    @property
    def verdict(self) -> str:
        if not self.measures.is_known:
            return "unknown"
        if self.measures.is_negligible:
            return "negligible"
        if self.link:
            return "linked"
        if self.measures.interacting:
            return "varies"
        return "differ" if max(self.measures.al_gap, self.response_gap) >= LEAST_GAP else "agree"


def gather_evidence(profiles: Profiles) -> list[Evidence]:
    neighbours = cast(Neighbours, profiles.neighbours)
    labels, rows = [grid.label for grid in profiles.grids], sample_of(profiles)
    measures = measure(profiles, rows)
    response = on_the_response(profiles, measures, rows)
    links = _links(profiles, neighbours, labels)
    varying = [index for index, measured in enumerate(measures) if measured.interacting and measured.is_known]
    modifiers = _modifiers(profiles, rows, varying)
    evidence = []
    for index, (label, monotony) in enumerate(zip(labels, monotonies(profiles), strict=True)):
        partners = neighbours.partners(label)
        modifier, accounted = modifiers.get(index, (None, 0.0))
        evidence.append(
            Evidence(
                label=label,
                measures=measures[index],
                partner=_closest(partners),
                correlated=bool(_tied(partners)),
                link=links.get(label),
                interacts_with=modifier,
                accounted=accounted,
                response_size=response.sizes[index],
                response_sd=response.sd,
                response_gap=response.gaps.get(label, 0.0),
                monotony=monotony,
                output=single_class(profiles.context.models[0]),
            )
        )
    return evidence


def _closest(partners: list[Partner]) -> Label:
    """The label of the most correlated of the tied partners, or else of the first; None if there are none."""
    if tied := _tied(partners):
        # Mutual information would favour an input that matches exactly in some rows over one that follows in all.
        return max(tied, key=lambda partner: round(partner.association.correlation, 9)).label
    return partners[0].label if partners else None


def _tied(partners: list[Partner]) -> list[Partner]:
    return [partner for partner in partners if partner.is_real and partner.association.strength >= _LEAST_ASSOCIATION]


def _links(profiles: Profiles, neighbours: Neighbours, labels: list[Label]) -> dict[Label, Linked]:
    def find(inputs: pd.DataFrame) -> list[Linked]:
        links, known = find_links(inputs, labels), set(inputs.columns)
        unlinked = [label for label in labels if label in known and label not in links]
        return [*links.values(), *filter(None, (_rule(neighbours, label, known) for label in unlinked))]

    rows = profiles.context.table.rows.weighted().frame
    return {link.label: link for link in among_inputs(find, rows, profiles.context.models[0])}


def _rule(neighbours: Neighbours, label: Label, inputs: set[Label]) -> Linked | None:
    """A link of any type and shape to one of its closest partners."""

    def follows(target: Label, source: Label) -> bool:
        ordered = [neighbours.encoded[name].ordered for name in (target, source)]
        return follows_from(_numbers(neighbours, target), _numbers(neighbours, source), *ordered)

    closest = [partner.label for partner in _tied(neighbours.partners(label)) if partner.label in inputs][:_CLOSEST]
    for other in closest:
        if follows(label, other):
            return Linked(label, (other,), "rule", exact=True)
    targets = tuple(other for other in closest if follows(other, label))
    return Linked(label, targets, "key", exact=True) if targets else None


def _numbers(neighbours: Neighbours, label: Label) -> Array:
    encoded = neighbours.encoded[label]
    return np.where(encoded.usable[:_RULE_ROWS], encoded.values[:_RULE_ROWS], np.nan)


def _modifiers(profiles: Profiles, rows: Rows, indices: list[int]) -> dict[int, tuple[Label, float]]:
    """By position: the input that most changes the variable's curves on a sample, and its share of their scatter."""
    if not indices:
        return {}
    bound = profiles.context.bound
    inputs = inputs_and_coordinates(profiles.context, rows.frame)
    bins = int(np.clip(len(rows) // 15, 3, 32))
    modifiers = Modifiers(
        [SplitColumn.of(rows.frame, label, bound.categorical, bins).coded for label in inputs], rows.weights
    )
    by_index = {}
    for index, curves in sampled_curves(profiles, rows, indices):
        variable = profiles.plan.variables[index]
        effects = RowEffects.of_curves(curves[:, : len(variable.grid)], variable.occupancy.weight[0], rows.weights)
        strongest = modifiers.strongest(effects, inputs.index(variable.grid.label))
        if strongest:
            by_index[index] = (inputs[strongest.column], strongest.share)
    return by_index
