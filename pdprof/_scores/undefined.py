"""Say why a correlation or a score has no value."""

from collections import defaultdict
from typing import Any

import numpy as np

from pdprof._errors import warn

_MOST_NAMED = 12


def fault(n: float, sd: float) -> str | None:
    if n < 2:
        return "has fewer than two usable rows"
    if not np.isfinite(sd):
        return "holds an infinite value"
    return "is constant" if sd == 0 else None


def _group_name(group: Any) -> str:
    if isinstance(group, tuple):
        return f"({', '.join(map(_group_name, group))})"
    return "(missing)" if group is None else repr(group)


class Faults:
    """Collects the causes over a whole table, to raise or warn once."""

    def __init__(self, statistic: str) -> None:
        self.statistic = statistic
        self.groups_by_fault: dict[tuple[str, str], dict[Any, None]] = defaultdict(dict)

    def add(self, subject: str, cause: str, group: Any = None) -> None:
        self.groups_by_fault[subject, cause][group] = None

    def report(self, as_error: bool, grouped: bool = False) -> None:
        if not self.groups_by_fault:
            return
        causes = [
            f"{subject} {cause}" + (f" in group {', '.join(map(_group_name, list(groups)[:3]))}" if grouped else "")
            + (f" and {len(groups) - 3} more" if len(groups) > 3 else "")
            for (subject, cause), groups in self.groups_by_fault.items()
        ]  # fmt: skip
        text = "; ".join(causes[:_MOST_NAMED]) + (
            f"; and {len(causes) - _MOST_NAMED} more" * (len(causes) > _MOST_NAMED)
        )
        if as_error:
            raise ValueError(f"{self.statistic} is undefined: {text}. It needs finite values that vary.")
        warn(f"{self.statistic} is undefined, and given as NaN, where {text}.")
