"""The parts of a report that move the inputs: effects, profiles, regions and interactions."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import xarray as xr

from pdprof._explain.diagnosis.measures import LEAST_GAP
from pdprof._explain.effects.request import Request as EffectsRequest
from pdprof._explain.effects.run import run_effects
from pdprof._explain.interactions import run_interactions
from pdprof._explain.profile.request import ProfileRequest
from pdprof._explain.profile.run import run_profile
from pdprof._explain.regions.run import RegionLimits, run_regions
from pdprof._inputs.frame import Label, column
from pdprof._inputs.groups import by_group, keys_of
from pdprof._inputs.line import Line
from pdprof._inputs.rows import Rows
from pdprof._inputs.unstructured import unstructured_content
from pdprof._models.delta import has_covariance, usable_covariance
from pdprof._models.libraries.statsmodels_rows import allows_for_clusters
from pdprof._models.model import BoundModel
from pdprof._report.findings import CONFIDENCE, LEAST_ROWS, ModelFindings, RegionalProfile, Relativities
from pdprof._report.privacy import full_points, has_rare_level, is_category, safe_points, singles_out_rows
from pdprof._report.views import moving, on_scale, ungrouped, with_sample
from pdprof._run.bound_inputs import BoundInputs
from pdprof._stats.weighted_values import WeightedValues

_MOST_CONTRASTS = 5  # of one category
_MOST_PAIRED = 5
_MOST_CURVES = 6  # in a panel
_MOST_SPLIT = 3  # variables that get regions
_INTERACTION_ROWS = 300
_REGION_ROWS = 2_000


@dataclass(frozen=True)
class PlottedVariables:
    """The variables that get a figure, on the rows that are averaged, with points that give no row away."""

    bound: BoundInputs  # on the scale of the diagnosis
    points: dict[Label, pd.Series]
    withheld: list[Label]  # which have too few rows at any two points

    @classmethod
    def of(cls, bound: BoundInputs, ranked: list[Label], top: int) -> Self:
        points: dict[Label, pd.Series] = {}
        withheld = []
        for label in ranked:
            if len(points) == top:
                break
            kept = safe_points(moving(bound, [label]), _groups_drawn(bound))
            if len(kept) < 2:
                withheld.append(label)
            else:
                points[label] = kept
        return cls(bound, points, withheld)

    def _as_drawn(self, is_grouped: bool) -> BoundInputs:
        return on_scale(self.bound if is_grouped else ungrouped(self.bound), self.bound.options.scale or "response")

    def profiles(self, tolerance: float | None) -> list[xr.Dataset]:
        """Those by group, if any, and then the others."""
        grouped = [label for label in self.points if _groups_drawn(self.bound) and self._varies_in_each_group(label)]
        others = [label for label in self.points if label not in grouped]
        parts = [moving(self._as_drawn(is_grouped=True), grouped), moving(self._as_drawn(is_grouped=False), others)]
        return [self._profiles(bound, tolerance) for bound in parts if bound.labels]

    def _varies_in_each_group(self, label: Label) -> bool:
        """If not, as for the column that makes the groups, a group's accumulated profile would be a level 0."""
        rows = self.bound.table.rows
        return min(by_group(rows, lambda members: column(rows.frame, label).iloc[members].nunique()).values()) > 1

    def _profiles(self, bound: BoundInputs, tolerance: float | None) -> xr.Dataset:
        """All three kinds for one model by itself; where curves are compared or have a band, the accumulated one."""
        request = ProfileRequest(("accumulated",), grid=self.points, tolerance=tolerance, warns_of_links=False)
        if any(model.fits for model in bound.models) and all(map(self._has_interval, bound.models)):
            request = replace(request, ci=CONFIDENCE, uncertainty="model")
        elif len(bound.models) == 1 and not bound.table.roles.by:
            request = replace(request, kinds=("partial", "local", "accumulated"), support=True)
        return full_points(run_profile(bound, request).dataset)

    def effects(self, is_grouped: bool) -> pd.DataFrame | None:
        """Of a category's contrasts, those that are largest in any model, group or output."""
        table = self._effects(self._as_drawn(is_grouped), "difference")
        if table is None:
            return None
        contrasts = table["estimate"].abs().groupby(["variable", "contrast"], sort=False)
        by_variable = contrasts.max().groupby("variable", sort=False)
        ranks = by_variable.rank(method="first", ascending=False, na_option="bottom").to_numpy()
        return table[ranks[contrasts.ngroup()] <= _MOST_CONTRASTS]

    def relativities(self, all_rows: Rows) -> Relativities | None:
        """For rates, and for models that multiply their effects. The levels' sizes are those of `all_rows`."""
        models = self.bound.models
        if self.bound.table.roles.exposure is None and not all(map(_has_log_link, models)):
            return None
        ratios = self._effects(on_scale(ungrouped(self.bound), "response"), "ratio")
        if ratios is None or "output" in ratios.index.names or (ratios[["before", "after"]] <= 0).any(axis=None):
            return None
        with_levels = [label for label in self.points if is_category(self.bound, label)]
        return Relativities(ratios, {label: _sizes(all_rows, label, self.points[label]) for label in with_levels})

    def _effects(self, bound: BoundInputs, compare: str) -> pd.DataFrame | None:
        """Each model by itself, since only some may have an interval."""
        tables = {}
        for index, (name, model) in enumerate(zip(bound.names, bound.models, strict=True)):
            if labels := [label for label in self.points if label in model.columns]:
                request = self._effects_request(labels, compare, CONFIDENCE if self._has_interval(model) else None)
                tables[name] = run_effects(moving(bound.only(index), labels), request)
        if not tables:
            return None
        table = pd.concat(tables, names=["model"]) if bound.is_dict else tables[bound.names[0]]
        table.attrs = max((part.attrs for part in tables.values()), key=len)
        if sources := [part.attrs["uncertainty_source"] for part in tables.values() if "ci" in part.attrs]:
            table.attrs["uncertainty_source"] = "; ".join(dict.fromkeys(sources))
        return table[table["n"] >= LEAST_ROWS]  # a group may have few values of an input

    def _effects_request(self, labels: list[Label], compare: str, ci: float | None) -> EffectsRequest:
        """A category compares all the levels that are drawn, and a number its quartiles."""
        rows, changes, levels = self.bound.table.rows, {}, {}
        for label in labels:
            values, points = column(rows.frame, label), self.points[label]
            if is_category(self.bound, label):
                levels[label] = points.tolist()
                continue
            keys, usable = Line.of(values).read(values)
            lower, upper = WeightedValues.of(keys[usable], rows.weights[usable], None).quantiles([0.25, 0.75])
            if lower == upper:  # the default's other end could be one row's own value
                changes[label] = (points.iloc[0], points.iloc[-1])
        return EffectsRequest(changes, compare, ci=ci, levels=levels)

    def _ignores_clusters(self, model: BoundModel) -> bool:
        """Whether the rows have clusters, and the model's interval takes each row as independent."""
        if self.bound.table.roles.cluster is None:
            return False
        if model.fits is not None:
            return model.fits.ignores_clusters
        return has_covariance(model) and not allows_for_clusters(model.inner_adapter.model)

    def _has_interval(self, model: BoundModel) -> bool:
        if self._ignores_clusters(model):
            return False
        if model.fits is not None:
            return model.fits.gives_interval
        return has_covariance(model) and usable_covariance(model.inner_adapter.model) is not None

    @property
    def ignoring_clusters(self) -> list[Label]:
        """The models whose effects get no interval for that reason."""
        models = zip(self.bound.names, self.bound.models, strict=True)
        return [name for name, model in models if self._ignores_clusters(model)]

    def regions(self, models: list[ModelFindings]) -> list[RegionalProfile]:
        """Of the leading inputs whose effect varies, each in the first model in which it does."""
        varying: dict[Label, int] = {}
        for label in self.points:
            for index, model in enumerate(models):
                if label in model.by_input and model.by_input[label]["verdict"] == "varies":
                    varying.setdefault(label, index)
        regions = []
        for label, index in list(varying.items())[:_MOST_SPLIT]:
            diagnosis = models[index].by_input[label]
            kind = "accumulated" if diagnosis["correlated"] and diagnosis["al_gap"] >= LEAST_GAP else "partial"
            curves = self._by_region(self.bound.only(index), label, kind)
            if curves is not None and curves.sizes["group"] > 1 and (curves["n"].sum("grid") >= LEAST_ROWS).all():
                regions.append(RegionalProfile(models[index].name, label, curves))
        return regions

    def _by_region(self, bound: BoundInputs, label: Label, kind: str) -> xr.Dataset | None:
        frame = bound.table.frame
        split_on = [other for other in bound.models[0].inputs if other != label and _may_split(bound, other)]
        rows = min(len(frame), _REGION_ROWS)
        if not split_on or rows < 4 * LEAST_ROWS:
            return None
        request = ProfileRequest((kind,), grid={label: self.points[label]}, warns_of_links=False)
        limits = RegionLimits(min_share=max(0.05, 2 * LEAST_ROWS / rows))
        curves = run_regions(with_sample(moving(ungrouped(bound), [label]), rows), request, split_on, limits)
        return curves.drop_vars("yhat_missing", errors="ignore")


def _may_split(bound: BoundInputs, label: Label) -> bool:
    """Whether a rule on this column could name nothing rare."""
    values = column(bound.table.frame, label)
    return not (unstructured_content(values) or singles_out_rows(values) or has_rare_level(bound, label).any())


def _has_log_link(model: BoundModel) -> bool:
    inverse, margins = model.facts.inverse_link, np.array([[-1.0], [2.0]])
    return inverse is not None and model.classes is None and np.allclose(inverse(margins), np.exp(margins))


def _sizes(rows: Rows, label: Label, levels: pd.Series) -> pd.DataFrame:
    """The rows and any exposure of each of these levels."""
    values = column(rows.frame, label)
    members = {str(level): values.isin([level]).to_numpy() for level in levels.tolist()}
    sizes = pd.DataFrame({"n": {level: int(mask.sum()) for level, mask in members.items()}})
    if rows.exposure is not None:
        sizes["exposure"] = [rows.weights[mask].sum() for mask in members.values()]
    return sizes


def _groups_drawn(bound: BoundInputs) -> int:
    """How many groups get a curve each: none, if that would be too many curves."""
    count = len(keys_of(bound.table.rows)) if bound.table.roles.by else 0
    return count if count * len(bound.models) <= _MOST_CURVES else 0


def strongest_interactions(bound: BoundInputs, labels: list[Label]) -> xr.Dataset | None:
    """On the report's sample where an engine makes that cheap, and otherwise on a few rows of it."""
    if len(labels) < 2:
        return None
    bound = with_sample(moving(ungrouped(bound), labels), _INTERACTION_ROWS)
    return run_interactions(bound, _MOST_PAIRED, all_if_cheap=True)
