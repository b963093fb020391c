"""What the axes and the bands are called."""

import numpy as np

from pdprof._result.quantity import Attrs
from pdprof._result.user_labels import Labels

_DEVIANCES = {"poisson": "Poisson", "gamma": "gamma", "tweedie": "Tweedie"}


def band_name(ci: float | None, uncertainty: str, source: str, kind: str = "") -> str:
    """Such as "95%, rows only, model fixed", or for a curve's band "95% simultaneous, 100 refits"."""
    level = f"{ci * 100:g}%" if ci and not np.isnan(ci) else "interval"
    if kind:
        level = f"{kind} {level}" if level == "interval" else f"{level} {kind}"
    if uncertainty in ("rows", "clusters"):
        return f"{level}, {uncertainty} only, model fixed"
    return f"{level}, {source or ('error of the fitted model' if uncertainty else 'source not recorded')}"


def weight_name(attrs: Attrs, labels: Labels) -> str:
    unnamed = {"exposure": "exposure", "weights": "row weight"}
    names = [word if attrs[role] == "given" else labels(attrs[role]) for role, word in unnamed.items() if role in attrs]
    return " × ".join(names) or "rows"


def bars_name(attrs: Attrs, labels: Labels) -> str:
    """The note on the bars under an axis."""
    weight = weight_name(attrs, labels)
    return f"bars: {'number of observations' if weight == 'rows' else weight}"


def first_compared(attrs: Attrs, labels: Labels) -> str:
    """The model or group that a table's estimates are differences from."""
    first = attrs.get("versus_label", f"the first {attrs['versus']}")
    return ", ".join(map(labels, first)) if isinstance(first, tuple) else labels(first)


def loss_name(loss: str | tuple[str, float]) -> str:
    """Such as "log loss" or "Tweedie (1.5) deviance"."""
    family, parameter = (loss, "") if isinstance(loss, str) else (loss[0], f" ({loss[1]:g})")
    if family in _DEVIANCES:
        return f"{_DEVIANCES[family]}{parameter} deviance"
    return f"{family}{parameter} loss"
