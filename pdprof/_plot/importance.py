"""The figure of importances, from shuffling, from a profile or from a diagnosis: a bar for each variable."""

from collections.abc import Hashable, Mapping
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from pdprof._plot.estimates import ValueAxis, draw_estimates
from pdprof._plot.legend_layout import Entries, note
from pdprof._plot.options import PlotOptions
from pdprof._plot.table_rows import TableKeys, read_rows
from pdprof._plot.wording import loss_name
from pdprof._result.user_labels import Labels

_LEVELS = ("variable", "model", "output")
_FIELDS = ("importance", "se", "ratio", "verdict", "advice")
_MOST_LINKS_NAMED = 2


def draw_importance(table: pd.DataFrame, options: PlotOptions) -> Figure:
    options.check_used_by(
        "a table of importances", "hue", "col_wrap", "sharex", "height", "aspect", "order", "xlabel", "ylabel"
    )
    if "importance" not in table:
        raise ValueError("plot() needs the column 'importance' of this table. Keep it when you select.")
    values = pd.DataFrame({"estimate": table["importance"].to_numpy(float)})
    notes: Entries = []
    if "se" in table:
        margin = 2 * table["se"].to_numpy(float)
        values = values.assign(lower=values["estimate"] - margin, upper=values["estimate"] + margin)
        notes.append(note("lines: ±2 standard errors, between shuffles of the same rows"))
    if "verdict" in table:
        values["text"] = [_verdict(row, options.labels) for row in table.to_dict("records")]
        notes.append(note("right: the verdict on each variable's profiles"))
    rows = read_rows(TableKeys.of(table, _LEVELS, _FIELDS), values, options)
    axis = ValueAxis(options.labels("importance", _value_name(table.attrs)))
    return draw_estimates(rows, lambda _: axis, notes, as_bars=True)


def _verdict(row: Mapping[Hashable, Any], labels: Labels) -> str:
    """With the other inputs that it speaks of, such as "varies with hour"."""
    verdict, linked, partner = labels(row["verdict"]), row.get("linked_to"), row.get("interacts_with")
    if row["verdict"] == "linked" and isinstance(linked, tuple) and 0 < len(linked) <= _MOST_LINKS_NAMED:
        return f"{verdict} to {' and '.join(map(labels, linked))}"
    if row["verdict"] == "varies" and pd.isna(partner) is not True:
        return f"{verdict} with {labels(partner)}"
    return verdict


def _value_name(attrs: Mapping[Hashable, Any]) -> str:
    if "loss" in attrs:
        return f"rise in {loss_name(attrs['loss'])} when shuffled"
    if "scale" in attrs:
        return "standard deviation of the accumulated profile" + (" (link scale)" if attrs["scale"] == "link" else "")
    return str(attrs.get("long_name", "importance"))
