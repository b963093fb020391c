import numpy as np
import pytest

from pdprof._stats.merging import merge_all
from pdprof._stats.sketch import Sketch, Window


@pytest.mark.parametrize("seed", range(6))
def test_a_bounded_sketch_brackets_every_order_statistic(seed):
    rng = np.random.default_rng(seed)
    values = rng.lognormal(size=5000).round(seed + 1) * (rng.random(5000) > 0.15 * seed)
    parts = np.array_split(np.sort(values) if seed % 2 else values, 7)
    sketch = merge_all(Sketch.of(part).bounded(64) for part in parts)
    assert len(sketch.values) < 80
    assert np.isin(sketch.values, values).all()
    ranks = np.array([1, 700, 2500, 4321, 5000])
    for rank, ends in zip(ranks, sketch.brackets(ranks), strict=True):
        assert merge_all(Window.of(part, *ends) for part in parts).at_rank(rank) == np.sort(values)[rank - 1]
