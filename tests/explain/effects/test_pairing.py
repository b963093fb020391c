"""Fits are paired by position, which holds only if the rows were in one order."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import cross_validate

import pdprof


@pytest.fixture
def df():
    x, noise = np.random.default_rng(0).normal(size=(2, 200))
    return pd.DataFrame({"x": x, "y": x + noise})


def compared(df, first, second):
    return df.explain.effects({"a": first, "b": second}, "x", (0, 1), versus="model", ci=0.95)


def test_refits_on_renumbered_rows_are_refused(df):
    plain, shrunk = (one.fit(df[["x"]], df.y) for one in (LinearRegression(), Ridge(30)))
    first = df.explain.refit(plain, "y", 8)
    with pytest.raises(ValueError, match="cannot be paired"):
        compared(df, first, df.sample(frac=1, random_state=0, ignore_index=True).explain.refit(shrunk, "y", 8))
    second = df.assign(unused=1.0).explain.refit(shrunk, "y", 8)
    gaps = [b.coef_[0] - a.coef_[0] for a, b in zip(first.draws, second.draws, strict=True)]
    expected = np.sqrt(np.mean((np.array(gaps) - (shrunk.coef_[0] - plain.coef_[0])) ** 2))
    assert compared(df, first, second).se.item() == pytest.approx(expected)


def test_folds_of_shuffled_rows_warn(df):
    def folds(model, rows, **options):
        cv = cross_validate(model, rows[["x"]], rows.y, return_estimator=True, return_indices=True, **options)
        return pdprof.folds(cv)

    first = folds(LinearRegression(), df)
    paired = compared(df, first, folds(Ridge(30), df, scoring="neg_mean_absolute_error"))
    with pytest.warns(pdprof.PdprofWarning, match="not paired"):
        unpaired = compared(df, first, folds(Ridge(30), df.sample(frac=1, random_state=0)))
    assert unpaired.se.item() > 3 * paired.se.item()
