import numpy as np
import pytest
import xarray as xr

from tests.plain import INPUTS, additive, close, interacting


def test_the_one_variable_form_is_plain_xarray(frame):
    a, b = (frame.explain.profile(additive, "count", kind) for kind in ("pd", "ale"))
    assert a.yhat.dims == ("variable", "grid")
    assert (a.kind.item(), b.kind.item()) == ("partial", "accumulated")
    level = (additive(frame) - np.sqrt(frame["count"])).mean()
    close(a.yhat.sel(variable="count", grid=4), level + 2)
    close(a.yhat.interp(grid=0.5), level + 0.5)
    close((a - b).yhat, [additive(frame).mean()] * 5)
    assert (a - frame.explain.profile(additive, "count", grid=[4, 9])).grid.values.tolist() == [4]
    (line,) = a.yhat.plot()
    assert (line.axes.get_xlabel(), line.axes.get_ylabel()) == ("count", "prediction")
    both = xr.concat([a, b], "kind", data_vars="all")
    assert len(both.yhat.plot(hue="kind")) == 2
    assert len(both.explain.plot().axes) == 1
    assert len(frame.explain.profile(additive, "level").yhat.plot()) == 1


def test_the_padded_form(frame):
    ds = frame.explain.profile(additive, ["count", "level"], "all")
    assert ds.yhat.dims == ("kind", "variable", "point")
    close(ds.grid, [[0, 1, 2, 3, 4], [0, 1, 2, 3, np.nan]])
    assert ds.label.values.tolist() == [list("01234"), [*"abcd", ""]]
    padding = ds.sel(variable="level", point=4)
    assert padding.yhat.isnull().all()
    assert padding.n == padding.weight == 0
    assert "position" in ds.point.long_name
    assert ds.yhat.plot.line(x="grid", col="variable", hue="kind", sharex=False).axs.size == 2
    with pytest.raises(KeyError, match="Did you mean 'level'"):
        ds.explain["levl"]


def test_dimensions_come_in_order_and_only_where_they_apply(frame):
    def two(d):
        return np.column_stack([additive(d), interacting(d)])

    options = {"by": "g", "target": "z", "ci": 0.9, "support": True, "rows": 3}
    ds = frame.explain.profile({"a": two, "b": two}, "x", ["all", "ice"], **options)
    curve = ("variable", "grid")
    assert ds.yhat.dims == ds.se.dims == ("kind", "model", "group", "output", *curve)
    assert ds.ice.dims == ("model", "output", "row", *curve)
    assert ds.predicted.dims == ("model", "group", "output", *curve)
    assert ds.n.dims == ds.weight.dims == ds.observed.dims == ds.support.dims == ("group", *curve)
    assert ds.baseline.dims == ("model", "group", "output")
    assert (ds.attrs["pdprof_format"], ds.attrs["engine"]) == (1, "predict")
    assert all(type(value) in (str, int, float) for value in ds.attrs.values())
    assert not {"kind", "yhat"} & set(frame.explain.profile(additive, "x", "ice").variables)


@pytest.mark.parametrize("var", ["x", INPUTS])
@pytest.mark.parametrize("chosen", [{"kind": "local"}, {"model": "b"}, {"group": "v"}, {"row": 3}, {"variable": "x"}])
def test_methods_work_after_sel(frame, var, chosen):
    ds = frame.explain.profile({"a": additive, "b": interacting}, var, ["all", "ice"], by="g", rows=range(6))
    part = ds.drop_attrs().sel(chosen)
    close(part.explain.center().yhat, ds.explain.center().yhat.sel({k: v for k, v in chosen.items() if k != "row"}))
    assert part.explain["x"].grid.equals(ds.explain["x"].sel({k: v for k, v in chosen.items() if k != "variable"}).grid)
    assert part.explain.importance().notnull().all()
    assert part.explain.to_frame().grid.notna().all()
    assert part.explain.plot().axes
