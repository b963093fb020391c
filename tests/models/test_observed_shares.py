import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from tests.plain import close


@pytest.mark.parametrize("output", [0, 1])
def test_a_target_of_proportions_gives_the_share_of_the_class_shown(frame, output):
    inputs, share_of_ones = frame[["x", "count"]], frame.w / 10
    model = LogisticRegression().fit(inputs, (frame.z > 0).astype(int))
    ds = inputs.explain.profile(model, "count", target=share_of_ones, output=output)
    means = share_of_ones.groupby(frame["count"]).mean()
    close(ds.observed, np.where(output == 1, means, 1 - means))
