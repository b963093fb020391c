"""The strategy for `tolerance=`: every row is predicted once as it is, and curves come from growing samples."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pdprof._engines.base import Batch, Engine
from pdprof._explain.profile.adaptive import AdaptiveSampler, Estimand, run_samplers
from pdprof._explain.profile.plan import NEARBY, Plan
from pdprof._explain.profile.strategy import Estimators, MemberCurves, MemberTasks, Strategy, curve_tasks
from pdprof._explain.profile.tasks import ComputeCurves, VariableCurves
from pdprof._explain.shared import Baseline
from pdprof._progress import progress_bar
from pdprof._run.context import Context
from pdprof._run.loop import Results, run
from pdprof._stats.arrays import Array
from pdprof._stats.means import Estimate, Means, Spread

Samplers = dict[tuple[int, str], AdaptiveSampler]  # by variable and kind
_LOCAL = ("local", NEARBY)


class SampledStrategy(Strategy):
    def __init__(
        self, context: Context, plan: Plan, engines: list[Engine], estimators: Estimators, *, tolerance: float
    ) -> None:
        self.context, self.plan, self.engines, self.tolerance = context, plan, engines, tolerance
        # "reach" is a largest value, which has no standard error to stop by.
        self.estimators = [{kind: by_kind[kind] for kind in by_kind if kind != "reach"} for by_kind in estimators]
        local = [{kind: by_kind[kind] for kind in by_kind if kind in _LOCAL} for by_kind in estimators]
        self.members = []
        for engine in engines:
            flat = _FlatEngine(engine.model, engine.sweeps, inner=engine)
            curves = curve_tasks(flat, context.summary.grids, local)
            self.members.append(MemberTasks(Baseline(flat, Spread.VARIANCE), curves))

    def finish(self, results: Results) -> MemberCurves:
        table, count = self.plan.table, len(self.members) * sum(map(len, self.estimators))
        leaders: Samplers = {}  # the first member's, whose rounds the others follow
        by_member = []
        with progress_bar(table.progress, "Sampling", count, table.opened) as advance:
            for engine, member in zip(self.engines, self.members, strict=True):
                flat = [results.pop(task) for task in member.curves]
                samplers = self._samplers(engine, results[member.baseline], flat, leaders)
                run_samplers(list(samplers.values()), table, self.context.summary.groups, advance)
                by_member.append(self._curves(samplers, flat))
                leaders = leaders or samplers
        return MemberCurves(by_member, self._rows_used(leaders))

    def _samplers(self, engine: Engine, baseline: Means, flat: list[VariableCurves], leaders: Samplers) -> Samplers:
        samplers = {}
        for index, by_kind in enumerate(self.estimators):
            for kind, estimator in by_kind.items():
                estimand = Estimand(
                    engine=engine,
                    sweep=index,
                    plan=self.plan.variables[index],
                    kind="local" if kind in _LOCAL else kind,
                    estimator=estimator,
                    baseline=baseline,
                    flat=flat[index].by_kind[kind].value if kind in _LOCAL else None,
                    seed=self.context.bound.options.seed,
                )
                samplers[index, kind] = AdaptiveSampler(estimand, self.tolerance, follows=leaders.get((index, kind)))
        return samplers

    def _curves(self, samplers: Samplers, flat: list[VariableCurves]) -> list[VariableCurves]:
        """One member's, by variable."""
        exact = self._on_all_rows({key: sampler for key, sampler in samplers.items() if sampler.value is None})
        by_variable = []
        for index, curves in enumerate(flat):
            by_kind, is_finite = {}, curves.is_finite
            for kind in self.estimators[index]:
                if (index, kind) in exact:
                    by_kind[kind] = exact[index, kind].by_kind[kind]
                    is_finite &= exact[index, kind].is_finite
                else:
                    by_kind[kind] = Estimate(np.asarray(samplers[index, kind].value))
                    is_finite &= samplers[index, kind].is_finite
            by_variable.append(replace(curves, by_kind=by_kind, is_finite=is_finite))
        return by_variable

    def _on_all_rows(self, given_up: Samplers) -> dict[tuple[int, str], VariableCurves]:
        """The exact curves, for samplers whose samples grew too large to hold."""
        if not given_up:
            return {}
        tasks = {}
        for (index, kind), sampler in given_up.items():
            estimand = sampler.estimand
            tasks[index, kind] = ComputeCurves(estimand.engine, index, estimand.grid, {kind: estimand.estimator})
        results = run(self.plan.table, tasks.values(), "Profiles", self.context.summary.groups)
        return {key: results[task] for key, task in tasks.items()}

    def _rows_used(self, samplers: Samplers) -> list[int]:
        """By variable: the most that any of its kinds took."""
        rows_used = [0] * len(self.estimators)
        for (index, _), sampler in samplers.items():
            rows = self.context.averaged_rows if sampler.value is None else sampler.rows_used
            rows_used[index] = max(rows_used[index], rows)
        return rows_used


@dataclass(frozen=True, kw_only=True)
class _FlatEngine(Engine):
    """Each row's curve is level at its own prediction: all that is asked of every row."""

    inner: Engine

    def load(self, frame: pd.DataFrame) -> Batch:
        return _FlatBatch(self, frame)


class _FlatBatch(Batch):
    def __init__(self, engine: _FlatEngine, frame: pd.DataFrame) -> None:
        super().__init__(engine, frame)
        self.inner = engine.inner.load(frame)

    @property
    def own(self) -> Array:
        return self.inner.own

    def at(self, sweep: int, rows: Array, points: Array) -> Array:
        return np.asarray(self.own[rows])
