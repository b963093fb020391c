"""What must move with a curve, or be pooled with it."""

import numpy as np
import pytest

from tests.plain import INPUTS, close, interacting


@pytest.mark.parametrize("how", [{}, {"on": "first"}, {"on": "prediction"}, {"at": 2}])
def test_centring_keeps_the_value_at_missing_as_far_from_the_curve(frame, how):
    df = frame[["z"]].assign(count=frame["count"].mask(frame.index % 5 == 0))
    ds = df.explain.profile(lambda d: d["count"].fillna(10) + d.z, "count").explain.center(**how)
    close(ds.yhat_missing - ds.yhat, 10 - np.arange(5))


def test_clusters_of_a_grouped_result_have_the_mean_prediction_of_all_rows(frame):
    ds = frame[INPUTS].explain.profile(interacting, "x", "individual", by=frame.z > 1, weights=frame.w)
    close(ds.explain.cluster(2).baseline, np.average(interacting(frame), weights=frame.w))
