"""The observed response, on the scale of a model's predictions."""

from typing import Any

import numpy as np
import pandas as pd

from pdprof._errors import listing
from pdprof._inputs.dtypes import is_numeric, looks_like_numbers, to_numbers
from pdprof._inputs.levels import factorise, in_order
from pdprof._models.outputs import as_offered
from pdprof._stats.moments import Numbers


def observed_values(target: pd.Series, classes: list[Any] | None, shown: list[Any] | None) -> list[Numbers]:
    """The target itself; or for a classifier, whether each row is of each class in `shown`."""
    name = "target" if target.name is None else f"target {target.name!r}"
    if classes is None or shown is None:
        if not is_numeric(target) and not looks_like_numbers(target) and len(levels := factorise(target)[1]) == 2:
            raise TypeError(
                f"{name} holds {listing(levels)}, and nothing says which of them the predictions are the probability "
                f"of. Say so, as in target=df[{target.name or 'y'!r}] == {in_order(levels, None)[1]!r}, or "
                "with the other."
            )
        return [to_numbers(target, name)]
    codes, levels = factorise(target)
    known = [as_offered(level, classes) for level in levels]
    codes = np.array([*(classes.index(level) if level in classes else -1 for level in known), -1])[codes]
    missing = target.isna().to_numpy()
    unknown = (codes < 0) & ~missing
    if not unknown.any():
        return [Numbers.of((codes == classes.index(label)).astype(float), missing) for label in shown]
    if classes == [0, 1] and is_numeric(target):
        shares = to_numbers(target, name).value
        if np.nanmin(shares) >= 0 and np.nanmax(shares) <= 1:
            return [Numbers(shares if label == 1 else 1 - shares) for label in shown]
    raise ValueError(
        f"{name} holds {listing(target[unknown].unique(), 3)}, but the model's classes are {listing(classes)}. "
        "Code the target as it was in fitting."
    )
