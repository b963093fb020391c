import numpy as np
import pandas as pd
import pytest
import xarray as xr

from pdprof._engines import base, predict
from pdprof._stats import running
from tests.plain import INPUTS, Counting, additive, close, curves, interacting, smooth_local

SETTINGS = [{}, {"bandwidth": 0}, {"bandwidth": 0.3, "spacing": "uniform"}]


@pytest.fixture(params=range(3))
def drawn(request, frame):
    return frame.sample(60 + 70 * request.param, random_state=request.param)


def run(df, kind="all", model=interacting, **options):
    return df.explain.profile(model, INPUTS, kind, features=INPUTS, **options)


def test_partial_is_the_mean_of_the_individual_curves(drawn):
    ds = run(drawn, ["pd", "ice"], weights="w")
    close(ds.yhat, np.average(ds.ice, axis=0, weights=drawn.w))


@pytest.mark.parametrize("options", SETTINGS)
def test_row_order_and_batch_size_change_nothing(drawn, options, monkeypatch):
    options = {**options, "by": "g", "weights": "w", "ci": 0.9, "support": True, "target": "z"}
    want = run(drawn, **options)
    xr.testing.assert_allclose(run(drawn.sample(frac=1, random_state=9), **options), want, rtol=1e-9, atol=1e-11)
    monkeypatch.setattr(base, "MOST_CHUNK_ROWS", 17)
    monkeypatch.setattr(predict, "BATCH_ROWS", 101)
    xr.testing.assert_allclose(run(drawn, **options), want, rtol=1e-9, atol=1e-11)


@pytest.fixture
def few_groups_to_a_chunk(monkeypatch):
    monkeypatch.setattr(base, "MOST_CHUNK_ROWS", 17)
    monkeypatch.setattr(running, "_MERGED_AT_ONCE", 40)


@pytest.mark.parametrize("options", SETTINGS)
def test_more_groups_than_a_chunk_has_rows_change_nothing(frame, options, request):
    frame = frame.assign(site=np.arange(240) % 30, z=frame.z.mask(frame.index % 11 == 0))

    def model(d):
        return interacting(d.fillna({"z": 1}))

    def both():
        joint = frame.explain.joint_profile(model, ["x", "level"], ["partial", "accumulated"], grid=4, by="site")
        return run(frame, model=model, grid=6, by="site", weights="w", ci=0.9, target="count", **options), joint

    whole = both()
    request.getfixturevalue("few_groups_to_a_chunk")
    for got, want in zip(both(), whole, strict=True):
        xr.testing.assert_allclose(got, want, rtol=1e-9, atol=1e-9)


@pytest.mark.usefixtures("few_groups_to_a_chunk")
def test_each_of_many_groups_has_the_curves_of_its_own_rows(frame):
    frame, points = frame.assign(site=np.arange(240) % 30), np.array([-0.2, 0.2])
    ds = frame.explain.profile(interacting, "x", ["pd", "ld"], grid=points, bandwidth=0.7, by="site", weights="w")
    for site, rows in frame.groupby("site"):
        F, own = curves(interacting, rows, "x", points), ds.sel(group=site)
        close(own.yhat.sel(kind="partial"), np.average(F, axis=0, weights=rows.w))
        if own.weight.all():
            close(own.yhat.sel(kind="local"), smooth_local(F, rows.x, points, rows.w, 0.7))


@pytest.mark.parametrize("bandwidth", [0, 0.5])
def test_whole_weights_equal_repeated_rows(drawn, bandwidth):
    drawn = drawn.assign(w=drawn.w - 1 + (drawn.index % 7 == 0))
    options = {"grid": {"x": np.linspace(-2, 2, 9), "z": np.linspace(-4, 4, 12)}, "bandwidth": bandwidth, "by": "g"}
    weighted, repeated = run(drawn, weights="w", **options), run(drawn.loc[drawn.index.repeat(drawn.w)], **options)
    for name in ("yhat", "weight", "baseline", "walk"):
        close(weighted[name], repeated[name])


@pytest.mark.parametrize("options", SETTINGS)
def test_accumulated_is_parallel_to_partial_for_an_additive_model(drawn, options):
    ds = run(drawn, model=additive, **options)
    gap = ds.yhat.sel(kind="partial") - ds.yhat.sel(kind="accumulated")
    close(gap.max("point") - gap.min("point"), np.zeros(4))
    close((ds.weight * ds.yhat.sel(kind="accumulated")).sum("point"), np.zeros(4))


def test_a_curve_does_not_depend_on_what_else_was_asked(drawn):
    models = {"a": interacting, "b": additive}
    together = drawn.explain.profile(models, INPUTS, ["all", "ice"], features=INPUTS)
    for var in INPUTS:
        for kind in ("partial", "local", "accumulated"):
            alone = drawn.explain.profile(interacting, var, kind, features=INPUTS)
            close(together.explain[var].yhat.sel(kind=kind, model="a"), alone.yhat)


@pytest.mark.parametrize(
    ("kind", "options", "per_row"),
    [("ld", {"bandwidth": 0}, 1), ("al", {}, 2), (["ld", "al"], {"bandwidth": 0}, 2), (["all", "ice"], {}, 11)],
)
def test_kinds_share_bounded_batches(kind, options, per_row):
    df = pd.DataFrame({"x": np.random.default_rng(0).normal(size=50_000)})
    model = Counting(lambda d: d.x)
    df.explain.profile(model, "x", kind, grid=11, **options)
    assert 0 <= sum(model.batches) - len(df) * (per_row + 1) < 20  # one more for the baseline, and a small probe
    assert max(model.batches) <= 2**15
    assert len(model.batches) < 30
