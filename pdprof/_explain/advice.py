"""A diagnosis in one sentence."""

import math
from typing import Any

_NEGLIGIBLE = 0.02  # importance, over the predictions' standard deviation


def advise(row: dict[str, Any], relative_importance: float, is_constant: bool) -> str:
    partner, far = f"'{row['partner']}'", f"{row['extrapolation']:.0%}"
    if is_constant:
        return "It is constant in these rows, so no profile can show what it does."
    if not math.isfinite(row["heterogeneity"] + relative_importance):
        return "Trust no profile until the rows for which the model gives NaN or infinity are dropped or filled."
    if row["interacting"] and row["correlated"]:
        return (
            f"Prefer the accumulated profile, and read it beside a joint profile: it moves with {partner} and its "
            f"effect varies from row to row, so no one curve tells all, and {far} of the rows behind partial "
            "dependence are far from real data."
        )
    if row["interacting"]:
        return (
            "Partial dependence gives a fair average, but its effect varies from row to row, "
            "so look at the individual curves or a joint profile."
        )
    if relative_importance < _NEGLIGIBLE:
        borrowed = f", and any slope in local dependence is borrowed from inputs such as {partner}"
        return f"Trust the flat accumulated profile: it barely moves the predictions{borrowed * row['correlated']}."
    if row["correlated"]:
        return (
            f"Trust the accumulated profile: it moves with {partner}, whose effect local dependence mixes in, "
            f"and {far} of the rows behind partial dependence are far from real data."
        )
    return "Trust partial dependence: it is not tied to any other one input, and acts much alike on every row."
