"""The first pass: read the table once for its length, groups, grids and a few probe rows."""

from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from pdprof._engines.probe import probe_positions
from pdprof._errors import listing, warn
from pdprof._inputs.frame import Label, column, select
from pdprof._inputs.grid import Grid
from pdprof._inputs.groups import Groups, by_group
from pdprof._inputs.rows import Rows, check_total_weight
from pdprof._inputs.variable import ColumnSurvey, GridRule, Variable
from pdprof._partitions import Table
from pdprof._run.loop import AnyTask, Chunk, Results, Task, run
from pdprof._run.setup import Setup
from pdprof._stats.merging import Fieldwise


@dataclass(frozen=True)
class Census:
    length: int
    probe: pd.DataFrame
    groups: Groups


@dataclass(frozen=True)
class Survey(Census):
    grids: list[Grid]
    results: Results  # of the tasks that came along


def survey(setup: Setup, rule: GridRule | None, also: Iterable[AnyTask | None] = ()) -> Survey:
    """Without a `rule`, no grids are made."""
    counting = TakeCensus(setup.columns)
    gridding = [] if rule is None else _grid_tasks(setup, rule)
    results = run(setup.table, [counting, *gridding, *also])
    grids = [grid for grid in (results[task] for task in gridding) if grid is not None]
    empty = [task.variable.label for task in gridding if results[task] is None]
    if empty and not (setup.is_every_input and grids):
        raise ValueError(f"Column {empty[0]!r} has only missing or infinite values, so it has no grid.")
    if empty:
        warn(f"{listing(empty)} left out: only missing or infinite values.")
    census = results[counting]
    return Survey(census.length, census.probe, census.groups, grids, results)


@dataclass(frozen=True)
class _Tally(Fieldwise):
    length: int
    weight: float
    probe: Rows
    groups: dict[Label, int]


@dataclass(frozen=True, eq=False)
class TakeCensus(Task[_Tally, Census]):
    columns: list[Label]  # of the probe rows

    def summarise(self, chunk: Chunk) -> _Tally:
        rows = chunk.rows
        probe = Rows(select(rows.frame.iloc[probe_positions(len(rows))], self.columns))
        return _Tally(len(rows), rows.weights.sum(), probe, by_group(rows, lambda _: 1))

    def finish(self, summary: _Tally, table: Table) -> Census:
        check_total_weight(summary.weight)
        probe = summary.probe.frame.iloc[probe_positions(len(summary.probe))]
        return Census(summary.length, table.conform(probe), Groups.found(summary.groups, table.rows))


@dataclass(frozen=True, eq=False)
class _MakeGrid(Task[ColumnSurvey, Grid | None]):
    variable: Variable
    is_sketched: bool

    def summarise(self, chunk: Chunk) -> ColumnSurvey:
        return self.variable.survey(chunk.rows.frame, self.is_sketched)

    def finish(self, summary: ColumnSurvey, table: Table) -> Grid | None:
        return self.variable.grid(summary, column(table.schema, self.variable.label).dtype)


def _grid_tasks(setup: Setup, rule: GridRule) -> list[_MakeGrid]:
    table, grids = setup.table, setup.per_variable(rule.grid, "grid")
    return [
        _MakeGrid(Variable.of(table.schema, label, label in setup.categorical, grids[label], rule), table.lazy)
        for label in setup.labels
    ]
