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
