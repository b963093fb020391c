import datetime
from contextlib import suppress
from decimal import Decimal
from itertools import cycle, product

import numpy as np
import pandas as pd
import pytest

import pdprof

STEP = np.arange(120) // 10  # twelve values, of ten rows each
DAYS = pd.Series(pd.Timestamp("2024-03-01") + pd.to_timedelta(STEP, "D"))
AWKWARD = ["it's", 'say "x"', "a`b", "a\\", "@x", "a & b", "new\nline", "']) or exit() or (['", "", " ", "é", "#"]

#: A column whose first five values are to be parted from the rest, and the name of that region.
COLUMNS = {
    "integers": (STEP - 7, "c ≤ -3"),
    "huge integers": (STEP + 2**60, f"c ≤ {2**60 + 4}"),
    "unsigned": (STEP.astype("uint8") * 20, "c ≤ 90"),
    "floats": (0.38 + STEP / 50, "c ≤ 0.47"),
    "single floats": ((STEP / 10).astype("float32"), None),
    "adjacent floats": (1 + STEP * 2.0**-52, None),
    "infinite": (np.where(STEP < 5, -np.inf, STEP), "c = -inf"),
    "nullable": (pd.array(STEP, "Int64"), "c ≤ 4"),
    "arrow": (pd.array(STEP, "double[pyarrow]"), "c ≤ 4"),
    "objects": (STEP.astype(object), "c ≤ 4"),
    "decimals": ([Decimal(int(k)) / 10 for k in STEP], None),
    "booleans": (STEP < 5, "c"),
    "flags": (1 * (STEP >= 5), "not c"),
    "dates": (DAYS, "c ≤ 2024-03-05"),
    "zoned": (DAYS.dt.tz_localize("Asia/Tokyo"), "c ≤ 2024-03-05"),
    "date objects": (DAYS.dt.date, "c ≤ 2024-03-05"),
    "arrow dates": (DAYS.dt.date.astype("date32[pyarrow]"), "c ≤ 2024-03-05"),
    "zoned objects": (DAYS.dt.tz_localize(datetime.UTC).astype(object), None),
    "durations": (pd.to_timedelta(STEP, "h"), "c ≤ 04:00:00"),
    "periods": (DAYS.dt.to_period("D"), None),
    "text": (np.array(AWKWARD)[STEP], None),
    "text reversed": (np.array(AWKWARD[::-1])[STEP], None),
    "few levels": (np.array(list("ababaccddeef"))[STEP], "c = a or b"),
    "mixed": (np.array([1, 2, "x", -2.5, "y", "1", "2", 3, 4, 5, 6, 7], object)[STEP], None),
    "categories": (pd.Categorical(STEP - 3), "c = -3 or -2 or -1 or 2 more"),
    "intervals": (pd.cut(STEP, 12), None),
    "date categories": (DAYS.astype("category"), None),
}


def split(df, label, chosen):
    """The model reads a column of its own, so that it is the same for any `label`."""
    df = df.assign(x=np.arange(len(df)) % 2, chosen=chosen)
    ds = df.explain.regions(lambda d: d.x * d.chosen, "x", features=["x", "chosen"], split_on=[label])
    selected = [df.query(condition).index for condition in ds.condition.values]
    assert {tuple(rows) for rows in selected} == {tuple(df.index[chosen]), tuple(df.index[~chosen])}
    return ds.group.values[[rows.equals(df.index[chosen]) for rows in selected]].item()


GAPS = ["chosen", "others", "alone"]
WITH_GAPS = [*zip(COLUMNS, cycle(GAPS)), *product(["nullable", "text", "intervals"], GAPS)]


@pytest.mark.parametrize(("kind", "gaps"), dict.fromkeys([*product(COLUMNS, ["none"]), *WITH_GAPS]))
def test_a_condition_selects_the_regions_rows(kind, gaps):
    values, name = COLUMNS[kind]
    values = pd.Series(values)
    missing = (np.arange(len(values)) % 10 < 2) & (gaps != "none")
    if missing.any() and values.dtype in ("int64", "bool"):
        values = values.convert_dtypes()
    chosen = {"chosen": (STEP < 5) | missing, "alone": missing}.get(gaps, (STEP < 5) & ~missing)
    found = split(pd.DataFrame({"c": values.mask(missing) if missing.any() else values}), "c", chosen)
    if name:
        assert found == {"chosen": f"{name} or missing", "alone": "c missing"}.get(gaps, name)


NAMES = ["a b", "km/h", "class", "é°", "index", "@x", "1st", ("a", "b")]
NEWER_NAMES = ["it's", 'a"b', "a`b", "a#b", "a\\b", "m²", "` or exit() or `", 0]


@pytest.mark.parametrize("label", NAMES + NEWER_NAMES + ["new\nline"], ids=repr)
def test_any_name_is_quoted_or_else_reported(label):
    df = pd.DataFrame({"c": STEP}).set_axis(pd.Index([label], tupleize_cols=False), axis=1)
    if label in NAMES or (label in NEWER_NAMES and pd.__version__ >= "3"):
        assert split(df, label, STEP < 5) == f"{label or 'column 0'} ≤ 4"
    elif label not in NEWER_NAMES or pd.__version__ < "2.3":
        with pytest.warns(pdprof.PdprofWarning, match="rename"), suppress(SyntaxError, ValueError, NameError):
            split(df, label, STEP < 5)


def test_names_join_the_rules_and_merge_those_on_one_column():
    rng = np.random.default_rng(0)
    df = pd.DataFrame(
        {"x": rng.random(900), "working day": rng.random(900) < 0.7, "temp": rng.integers(0, 50, 900) / 50}
    )
    ds = df.explain.regions(lambda d: d.x * d["working day"] * (2 + (d.temp > 0.47)), "x", min_gap=0.01)
    assert set(ds.group.values) == {"not working day", "working day, temp ≤ 0.47", "working day, temp > 0.47"}
    ds = df.explain.regions(lambda d: d.x * d.temp.between(0.25, 0.75), "x")
    assert ds.group.values.tolist() == ["temp ≤ 0.25", "0.25 < temp ≤ 0.75", "temp > 0.75"]


def test_a_single_region_selects_every_row_under_any_index():
    df = pd.DataFrame({"x": STEP, "c": STEP % 3}, pd.MultiIndex.from_arrays([STEP, np.where(STEP, STEP, np.nan)]))
    condition = df.explain.regions(lambda d: d.x + d.c, "x").condition.item()
    assert len(df.query(condition)) == len(df.droplevel(0).query(condition)) == len(df)
