"""The values that come beside a profile or in a diagnosis, each against a formula or a plain loop."""

import numpy as np
import pandas as pd
import pytest
import scipy
from sklearn.linear_model import LogisticRegression, PoissonRegressor

from tests.plain import close, curves


@pytest.mark.parametrize("weighted", [False, True])
def test_extrapolation_is_the_share_of_made_up_rows_that_never_occur(weighted):
    cells = [(a, (a + step) % 6, free) for a in range(6) for step in (0, 1) for free in range(2)]
    df = pd.DataFrame(cells * 20, columns=["a", "b", "free"])
    w = np.where(weighted & (df.a == 0), 3.0, 1.0)
    real = set(zip(df.a, df.b, strict=True))
    unseen = np.mean([np.average([(level, b) not in real for b in df.b], weights=w) for level in df.a.unique()])
    table = df.explain.diagnose(lambda d: d.sum(axis=1), categorical=list(df), weights=w)
    close(table.extrapolation[["a", "free"]], [unseen, 0])
    close(unseen, 2 / 3)


@pytest.mark.parametrize("scale", ["link", "response"])
@pytest.mark.parametrize(
    ("estimator", "inverse_link"), [(LogisticRegression, scipy.special.expit), (PoissonRegressor, np.exp)]
)
def test_observed_and_predicted_are_on_the_response_scale(frame, estimator, inverse_link, scale):
    inputs, y = frame[["x", "count"]], (frame.z > 0).astype(int)
    model = estimator().fit(inputs, y)
    response = inverse_link(inputs.to_numpy() @ model.coef_.ravel() + model.intercept_)
    ds = inputs.explain.profile(model, "count", scale=scale, target=y, weights=frame.w)
    at_points = [frame["count"] == point for point in range(5)]
    close(ds.predicted, [np.average(response[rows], weights=frame.w[rows]) for rows in at_points])
    close(ds.observed, [np.average(y[rows], weights=frame.w[rows]) for rows in at_points])


@pytest.mark.parametrize("var", ["x", "level"])
def test_dependence_at_missing_weighs_the_rows_of_each_group(frame, var):
    def model(d):
        return d.z * (1 + 2 * d[var].isna())

    df = frame.assign(**{var: frame[var].mask(frame["count"] == 0)})
    ds = df.explain.profile(model, var, ["partial", "local"], weights="w", by="g")
    for group, rows in df.groupby("g"):
        gaps = rows[rows[var].isna()]
        want = [np.average(3 * rows.z, weights=rows.w), np.average(3 * gaps.z, weights=gaps.w)]
        close(ds.yhat_missing.sel(group=group, kind=["partial", "local"]), want)


def binned_accumulated_errors(F, x, points):
    """From each row's influence on the centred curve. A step with one row borrows the others' variance of slopes."""
    widths, step_of = np.diff(points), np.searchsorted(points, x) - 1
    rises = [np.diff(F)[step_of == step, step] for step in range(len(widths))]
    passed = np.clip((x[:, None] - points[:-1]) / widths, 0, 1)  # by (row, step)
    at_rows = passed @ [rise.mean() for rise in rises]
    borrowed = np.mean([np.var(rise / w, ddof=1) for rise, w in zip(rises, widths, strict=True) if len(rise) > 1])
    errors = []
    for point in range(len(points)):
        influence, variance = -(at_rows - at_rows.mean()) / len(x), 0.0
        for step, rise in enumerate(rises):
            effect, n = (step < point) - passed[:, step].mean(), len(rise)
            if n == 1:
                variance += borrowed * (effect * widths[step]) ** 2
            else:
                influence[step_of == step] += effect * (rise - rise.mean()) / np.sqrt(n * (n - 1))
        errors.append(np.sqrt(variance + (influence**2).sum()))
    return errors


@pytest.mark.parametrize("counts", [(4, 3, 6, 2, 5), (4, 1, 6, 3, 5), (1, 5, 4, 7, 1)])
def test_the_error_of_an_accumulated_profile_row_by_row(counts):
    def model(d):
        return d.x * d.z + np.sqrt(d.x)

    rng, points = np.random.default_rng(0), np.array([0, 0.5, 3, 4, 6, 10])
    x = np.concatenate([rng.uniform(*points[step : step + 2], count) for step, count in enumerate(counts)])
    df = pd.DataFrame({"x": x, "z": rng.normal(size=len(x))})
    ds = df.explain.profile(model, "x", "accumulated", grid=points, bandwidth=0, ci=0.9)
    errors = binned_accumulated_errors(curves(model, df, "x", points), x, points)
    close(ds.se, errors)
    close(ds.upper - ds.yhat, scipy.stats.t.ppf(0.95, len(x) - 1) * np.array(errors))
