"""Individual curves for many classes are large, so few copies of them are held."""

import tracemalloc

import numpy as np
import pandas as pd

import pdprof

ROWS = 1000


def peak_in_curves(function, columns, classes, *arguments):
    """The call's result, and its peak memory over that of one variable's curves."""
    rng = np.random.default_rng(0)
    frame, loadings = pd.DataFrame(rng.normal(size=(ROWS, columns))).add_prefix("x"), rng.normal(size=classes)

    def model(rows):
        return np.outer(rows.sum(axis=1) * np.sign(rows.x1), loadings)

    function(frame.head(100), model, *arguments)  # what it imports is no part of the peak
    size = pdprof.profile(frame, model, "x0").yhat.nbytes * ROWS
    tracemalloc.start()
    try:
        return function(frame, model, *arguments), tracemalloc.get_traced_memory()[1] / size
    finally:
        tracemalloc.stop()


def test_regions_holds_the_curves_and_their_centred_copy():
    regions, peak = peak_in_curves(pdprof.regions, 2, 60, "x0")
    assert regions.sizes["group"] == 2
    assert peak < 3


def test_diagnose_holds_one_variables_curves_at_a_time():
    table, peak = peak_in_curves(pdprof.diagnose, 10, 16)
    assert table.interacting.all()
    assert peak < 8
