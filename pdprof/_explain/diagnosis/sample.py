"""A sample of the rows, for what a diagnosis learns from single curves that the profiles did not keep."""

from collections.abc import Iterator

from pdprof._explain.profile.run import Profiles
from pdprof._explain.regions.curves import ComputeRowCurves
from pdprof._inputs.rows import Rows, sample_positions
from pdprof._run.loop import run
from pdprof._stats.arrays import Array

_SAMPLED_ROWS, _SPARING_ROWS = 2_000, 400  # without a tolerance, and with one
_HELD_CURVES = 16  # of each row, over variables and outputs


def is_sampled(profiles: Profiles) -> bool:
    """Whether a tolerance made the curves from samples of the rows, which have no extremes to give."""
    return "reach" not in profiles.computed.curves[0].by_kind


def sample_of(profiles: Profiles) -> Rows:
    rows = profiles.plan.table.rows.weighted()
    size = _SPARING_ROWS if is_sampled(profiles) else _SAMPLED_ROWS
    return rows.take(sample_positions(len(rows), size, profiles.context.bound.options.seed))


def sampled_curves(profiles: Profiles, rows: Rows, indices: list[int]) -> Iterator[tuple[int, Array]]:
    """Each of these positions, with its curves by (row, point, output). A few are held at a time."""
    at_once = max(_HELD_CURVES // profiles.computed.engine.model.width, 1)
    for start in range(0, len(indices), at_once):
        held = indices[start : start + at_once]
        tasks = {index: ComputeRowCurves(profiles.computed.engine, index) for index in held}
        results = run(profiles.plan.table.holding(rows), tasks.values(), "Individual curves")
        yield from ((index, results.pop(task)) for index, task in tasks.items())
