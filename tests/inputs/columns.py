"""Columns of every dtype, each with five distinct values or fewer."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa

NUMBERS = [3, 1, 4, 1, 5, 9, 3, 4]
WORDS = ["b", "nan", "żółć", "b", "", "a $x$", "nan", "b"]
DAYS = pd.Timestamp("2021-03-27") + pd.to_timedelta(NUMBERS, unit="D")
FLAGS = [n > 3 for n in NUMBERS]


def gapped(values, dtype):
    return pd.Series([*values[:-1], None], dtype=dtype)


COLUMNS = {
    **{name: pd.Series(NUMBERS, dtype=name) for name in ("int8", "int64", "uint8", "uint64", "float16", "object")},
    **{f"{name} with gaps": gapped(NUMBERS, name) for name in ("float64", "Int64", "UInt8", "Float64", "object")},
    **{f"{name} with gaps": gapped(NUMBERS, name) for name in ("int32[pyarrow]", "double[pyarrow]")},
    "float32": pd.Series(NUMBERS, dtype="float32") / 10,
    "near 2**60": pd.Series(NUMBERS) + 2**60,
    "1e9 plus noise": pd.Series(NUMBERS) * 1e-6 + 1e9,
    "sparse": pd.Series(NUMBERS, dtype=pd.SparseDtype(float, 1.0)),
    "decimal": pd.Series([Decimal(n) / 10 for n in NUMBERS]),
    "constant": pd.Series([0.1] * 8),
    "bool": pd.Series(FLAGS),
    **{f"flags {name}": gapped(FLAGS, name) for name in ("boolean", "bool[pyarrow]", "object")},
    "default text": pd.Series(WORDS),
    **{f"text {name}": gapped(WORDS, name) for name in ("object", "string", "string[pyarrow]", "category")},
    "arrow text": gapped(WORDS, pd.ArrowDtype(pa.string())),
    "arrow dictionary": gapped(WORDS, pd.ArrowDtype(pa.dictionary(pa.int32(), pa.string()))),
    "unused levels": pd.Series(WORDS, dtype=pd.CategoricalDtype(["unused", *sorted(set(WORDS))[::-1]], ordered=True)),
    "integer levels": gapped(NUMBERS, "Int64").astype("category"),
    "intervals": pd.cut(pd.Series(NUMBERS), [0, 2, 4, 10]),
    "mixed objects": pd.Series([1, "1", "a", "b", 1, "c", "a", 1], dtype=object),
    "periods": pd.Series(DAYS.to_period("D")),
    "dates": gapped(list(DAYS), "datetime64[s]"),
    "nanoseconds": pd.Series(pd.Timestamp("2021-01-01") + pd.to_timedelta(NUMBERS, unit="ns")),
    "zoned dates": gapped(list(DAYS.tz_localize("Europe/Warsaw")), "datetime64[us, Europe/Warsaw]"),
    "arrow dates": gapped(list(DAYS), "timestamp[ms][pyarrow]"),
    "arrow zoned dates": gapped(list(DAYS.tz_localize("UTC")), pd.ArrowDtype(pa.timestamp("us", "Asia/Tokyo"))),
    "arrow days": gapped(list(DAYS.date), "date32[pyarrow]"),
    "date objects": gapped(list(DAYS.date), object),
    "durations": gapped([datetime.timedelta(minutes=n) for n in NUMBERS], "timedelta64[ns]"),
    "arrow durations": gapped([np.timedelta64(n, "s").item() for n in NUMBERS], "duration[s][pyarrow]"),
}


def case(name):
    """A frame, a model that insists on its dtypes, and the worth that it gives to each value of `v`."""
    values = COLUMNS[name]
    df = pd.DataFrame({"v": values, "z": np.arange(8.0), "kind": list("pqrpqrpq")})
    worth = {value: float(rank) ** 2 for rank, value in enumerate(dict.fromkeys(values.dropna().tolist()), 1)}

    def model(d):
        assert d.dtypes.tolist() == df.dtypes.tolist()
        return np.array([-7.0 if pd.isna(value) else worth[value] for value in d["v"].tolist()]) + d["z"]

    return df, model, worth
