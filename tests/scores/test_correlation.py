import tracemalloc
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pdprof import PdprofWarning
from tests.plain import close


def test_a_multiple_correlates_perfectly():
    y = pd.Series([1, 2, 3, 4, 5])
    assert y.explain.corr_r(10 * y) == 1
    assert y.explain.corr_test(-y).to_dict() == {"r": -1, "p": 0, "lower": -1, "upper": -1, "n": 5}
    with pytest.raises(ValueError, match="length"):
        y.explain.corr_r([1, 2])


@pytest.mark.parametrize("method", ["pearson", "spearman", "kendall"])
def test_every_shape_agrees_with_pandas(frame, method):
    frame = frame.assign(flag=frame.x > 0, z=frame.z.mask(frame.index % 5 == 0), x=frame.x.mask(frame.index % 7 == 0))
    want = frame.corr(method, numeric_only=True)
    pd.testing.assert_frame_equal(frame.explain.corr_r(method=method), want)
    pd.testing.assert_series_equal(frame.explain.corr_r("z", method=method), want["z"].drop("z"))
    pd.testing.assert_frame_equal(frame.explain.corr_r(["w", "x"], method=method), want.loc[["w", "x"], ["w", "x"]])
    pd.testing.assert_frame_equal(frame.explain.corr_r(["w"], ["z", "x"], method=method), want.loc[["w"], ["z", "x"]])
    assert frame.explain.corr_r("x", "z", method=method) == pytest.approx(want.x.z)
    grouped = frame.groupby("g").corr(method, numeric_only=True)
    pd.testing.assert_frame_equal(frame.explain.corr_r(method=method, by="g"), grouped)
    close(frame.explain.corr_r("x", "z", method=method, by="g"), grouped.x.xs("z", level=1))


@pytest.mark.parametrize("method", ["pearson", "spearman"])
def test_whole_weights_equal_repeated_rows(frame, method):
    frame = frame.assign(w=frame.w - 1, z=frame.z.mask(frame.index % 5 == 0))
    want = frame.loc[frame.index.repeat(frame.w), ["x", "z", "count"]].corr(method)
    close(frame.explain.corr_r(weights="w", method=method), want)


def test_tests_agree_with_scipy(frame):
    want = stats.pearsonr(frame.x, frame["count"])
    close(frame.explain.corr_test("x", "count", ci=0.9), [*want, *want.confidence_interval(0.9), 240])
    close(frame.explain.corr_test("w", "count", method="spearman")[:2], stats.spearmanr(frame.w, frame["count"]))


@pytest.mark.parametrize("method", ["pearson", "spearman", "kendall"])
@pytest.mark.parametrize(
    ("values", "cause"), [([0.1] * 7, "constant"), ([*range(6), np.inf], "infinite"), ([np.nan] * 7, "fewer than two")]
)
def test_undefined_correlations(values, cause, method):
    df = pd.DataFrame({"a": range(7), "bad": values, "b": np.arange(7) ** 2})
    with pytest.raises(ValueError, match=f"'bad'.*{cause}"):
        df.explain.corr_r("a", "bad", method=method)
    with pytest.warns(PdprofWarning, match=f"'bad'.*{cause}") as caught:
        matrix = df.explain.corr_r(method=method)
    assert len(caught) == 1
    assert "'a'" not in str(caught[0].message)
    assert matrix.isna().to_numpy().tolist() == [[False, True, False], [True] * 3, [False, True, False]]


@pytest.mark.parametrize("method", ["spearman", "kendall"])
def test_ranks_of_ordered_categories_and_times(method):
    rng = np.random.default_rng(0)
    steps = pd.Series(rng.integers(0, 4, 40)).mask(rng.random(40) < 0.1)
    dates = pd.Timestamp("2020-01-01") + pd.to_timedelta(steps * 40, "D")
    ordered = {
        "band": pd.Categorical.from_codes(steps.fillna(-1).astype(int), ["low", "mid", "high", "extreme"], True),
        "date": dates,
        "zoned": dates.dt.tz_localize("Asia/Tokyo"),
        "day": dates.dt.date,
        "month": dates.dt.to_period("M"),
        "nanoseconds": dates[steps.first_valid_index()] + pd.to_timedelta(steps, "ns"),
        "wait": pd.to_timedelta(steps, "h"),
    }
    df = pd.DataFrame({"y": steps.fillna(0) + rng.normal(size=40), **ordered})
    close(df.explain.corr_r("y", list(ordered), method=method), [df.y.corr(steps, method)] * len(ordered))
    close(df.explain.corr_test("band", "y", method=method), steps.explain.corr_test(df.y, method=method))
    with pytest.raises(TypeError, match="spearman"):
        df.explain.corr_r("y", "band")
    with pytest.raises(TypeError, match="ordered=True"):
        df.assign(band=df.band.cat.as_unordered()).explain.corr_r("y", "band", method=method)


def test_kendalls_p_is_exact_for_a_handful_of_rows():
    y = [1, 0, 2, 3, 5, 4]
    taus = np.abs([stats.kendalltau(range(6), order).statistic for order in [y, *permutations(y)]])
    close(pd.Series(range(6)).explain.corr_test(y, method="kendall").p, np.mean(taus[1:] >= taus[0] - 1e-12))


@pytest.mark.parametrize("method", ["pearson", "spearman", "kendall"])
def test_a_matrix_in_tiles(method, monkeypatch):
    monkeypatch.setattr("pdprof._stats.correlations._MOST_SIDE", 3)
    monkeypatch.setattr("pdprof._stats.correlations._LEAST_SIDE", 2)
    monkeypatch.setattr("pdprof._stats.ranks._BLOCK_VALUES", 70)
    rng = np.random.default_rng(0)
    df = pd.DataFrame(rng.integers(0, 9, (30, 8))).mask(rng.random((30, 8)) < [0, 0, 0.2, 0.2, 0, 0.2, 0.2, 0.2])
    df[6] = df[6].where(df[2].isna(), 1.0)
    want = df.corr(method)
    with pytest.warns(PdprofWarning, match=r"where column 6 is constant\.$"):
        pd.testing.assert_frame_equal(df.explain.corr_r(method=method), want)
    close(df.explain.corr_r([7, 3], [0, 5, 3, 2, 1], method=method), want.loc[[7, 3], [0, 5, 3, 2, 1]])


def test_a_few_columns_against_many_take_little_memory():
    df = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 600)))
    tracemalloc.start()
    got = df.explain.corr_r(range(5), range(5, 600))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 600**2
    close(got, np.corrcoef(df.T)[:5, 5:])
