"""Models that return, or do, unusual things."""

import numpy as np
import pandas as pd
import pytest

from pdprof import PdprofWarning
from tests.plain import close

DF = pd.DataFrame({"x": [1.0, 2, 3, 4], "z": [4.0, 0, 2, 1], "y": [4.0, 0, 6, 4]}, index=[2, 0, 3, 1])


def overwrites(d):
    result = (d.x * d.z).to_numpy()
    d["x"] = 0.0
    d.iloc[:, 1] = -1.0
    del d["y"]
    return result


class HasPredict:
    def predict(self, d):
        return d.x * d.z


class AlsoCallable:
    def __call__(self, d):
        return d.x * d.z

    def predict(self, d):
        return d.x


@pytest.mark.parametrize(
    "model",
    [
        lambda d: (d.x * d.z).tolist(),
        lambda d: (d.x * d.z).to_numpy()[:, None],
        lambda d: (d.x * d.z).to_frame(),
        lambda d: (d.x * d.z).astype("Float64"),
        lambda d: (d.x * d.z).astype(object),
        lambda d: (d.x * d.z).sort_values(),
        lambda d: (d.x * d.z).reset_index(drop=True),
        lambda d: (d.x * d.z).set_axis(np.arange(len(d))[::-1] + 1000),
        lambda d: d.groupby("z")[["x", "z"]].apply(lambda rows: (rows.x * rows.z).to_frame()),
        overwrites,
        HasPredict(),
        AlsoCallable(),
    ],
)
def test_every_form_gives_the_same_numbers(model):
    df = DF.copy()
    close(df.explain.profile(model, "x", "ice").ice, np.outer(DF.z, DF.x))
    assert df.explain.r2(model, "y") == 1
    pd.testing.assert_frame_equal(df, DF)


def test_a_frame_names_its_outputs():
    ds = DF.explain.profile(lambda d: pd.DataFrame({"low": d.x, "high": 2 * d.x}), "x")
    close(ds.yhat.sel(output="high"), 2 * DF.x)


@pytest.mark.parametrize(
    ("model", "error", "message"),
    [
        (lambda d: np.where(d.x > 2, "1", "0"), TypeError, "labels"),
        (lambda d: d.x[1:], ValueError, "length"),
        (lambda d: 1.0, ValueError, "length"),
        (lambda d: None, ValueError, "length"),
        (lambda d: d.x - d.x.mean(), ValueError, "other rows"),
        (lambda d: d.x + d.index, ValueError, "index"),
        ("x", TypeError, "callable"),
        (HasPredict, TypeError, "instance"),
        ({}, ValueError, "empty"),
    ],
)
def test_bad_models(model, error, message):
    with pytest.raises(error, match=message):
        DF.explain.profile(model, "x")


def test_a_random_model_warns():
    rng = np.random.default_rng(0)
    with pytest.warns(PdprofWarning, match="random"):
        DF.explain.profile(lambda d: rng.normal(size=len(d)), "x")


def test_a_models_own_error_comes_through_with_a_note():
    def picky(d):
        if (d.x == 2.5).any():
            raise ZeroDivisionError("no")
        return d.x

    with pytest.raises(ZeroDivisionError) as caught:
        DF.explain.profile(picky, "x", grid=[1, 2.5, 4])
    assert "the profile of 'x'" in caught.value.__notes__[0]
