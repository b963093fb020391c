"""Whether one column of any type follows from another by any rule, as a season does from a month."""

import numpy as np

from pdprof._stats.arrays import Array
from pdprof._stats.linked.link import NEARLY

_LEAST_PAIRS = 20
_LEAST_MISMATCHES = 10  # that chance would give


def follows_from(target: Array, source: Array, target_ordered: bool, source_ordered: bool) -> bool:
    """Rows that are alike in the source must differ in the target a hundred times less than any two rows do.

    Both hold numbers, or codes of levels, in no particular order of rows and with NaN for a number's gaps.
    """
    present = ~np.isnan(target) & ~np.isnan(source)
    order = np.argsort(source[present], kind="stable")
    target, source = target[present][order], source[present][order]
    alike = np.diff(source) == 0
    if 2 * alike.sum() < len(alike):
        alike[:] = source_ordered
    if alike.sum() < _LEAST_PAIRS:
        return False
    # Only the rows that have a like one bear witness.
    witnesses = target[np.append(alike, False) | np.append(False, alike)]
    impurity = 1 - ((np.unique(witnesses, return_counts=True)[1] / len(witnesses)) ** 2).sum()
    if impurity * alike.sum() < _LEAST_MISMATCHES:
        return False
    steps = np.diff(target)[alike]
    if target_ordered:
        return bool(np.mean(steps**2) <= NEARLY * 2 * witnesses.var())
    return bool(np.mean(steps != 0) <= NEARLY * impurity)
