import tracemalloc

import numpy as np
import pandas as pd

from tests.plain import additive, close


def test_to_frame_is_tidy_and_unpadded(frame):
    ds = frame.explain.profile(additive, ["count", "level"], "all")
    table = ds.explain.to_frame()
    assert list(table)[:5] == ["kind", "variable", "grid", "label", "yhat"]
    assert len(table) == 3 * (5 + 4)
    close(table.query("kind == 'local' and variable == 'level'").yhat, additive(frame).groupby(frame.level).mean())
    assert ds.explain["level"].explain.to_frame().grid.tolist() == list("abcd") * 3


def test_individual_curves_stay_with_their_own_group(frame):
    df = frame.assign(g=frame.g.where(frame.index < 200, "w"))
    ds = df.explain.profile(lambda d: 5.0 * (d.g == "u"), "count", ["pd", "ice"], by="g", rows=list(range(30)))
    table = ds.explain.to_frame()
    close(table.groupby("group").ice.mean(), [5, 0, np.nan])
    assert table.groupby("group").size().tolist() == [*(5 * df.g[:30].value_counts().sort_index()), 5]
    drawn = ds.sel(group="u").explain.plot().axes[0].collections[0].get_segments()
    close([line[:, 1] for line in drawn], np.full(((df.g[:30] == "u").sum(), 5), 5))
    assert not ds.sel(group="w").explain.plot().axes[0].collections


def test_a_calibrations_table_has_no_padding(frame):
    table = frame.explain.calibration({"fine": "x", "coarse": frame.x > 0}, "z", bins=4).explain.to_frame()
    assert list(table)[:3] == ["model", "bin", "label"]
    assert table.groupby("model").size().to_dict() == {"coarse": 2, "fine": 4}


def test_memory_follows_the_table_and_not_groups_times_curves():
    df = pd.DataFrame({"x": np.arange(1000) % 10, "g": np.arange(1000) // 10})
    ds = df.explain.profile(lambda d: d.x + d.g, "x", ["pd", "ld", "ice"], by="g", rows=list(range(1000)))
    tracemalloc.start()
    try:
        table, peak = ds.explain.to_frame(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert table.kind.tolist() == ["partial"] * 10_000 + ["local"] * 10_000
    close(table.ice, np.tile((df.g.to_numpy()[:, None] + np.arange(10)).ravel(), 2))
    assert peak < 8 * 2 * 100 * 1000 * 10  # one number for each kind, group, curve and point
