"""What a model was fitted to minimise, in the terms of `validate`."""

from collections.abc import Iterable

#: "squared", "poisson", "gamma", "log", ("tweedie", power) or ("quantile", level); None for anything else.
Objective = str | tuple[str, float] | None

MEDIAN: Objective = ("quantile", 0.5)


def tweedie(power: float | str) -> Objective:
    named: dict[float, Objective] = {0: "squared", 1: "poisson", 2: "gamma"}
    return named.get(as_typed(power), ("tweedie", as_typed(power)))


def quantile(level: float | str) -> Objective:
    return ("quantile", as_typed(level))


def as_typed(number: float | str) -> float:
    """Libraries store their parameters in single precision, which turns 0.1 into 0.100000001."""
    return float(f"{float(number):.7g}")


def shared(objectives: Iterable[Objective]) -> Objective:
    """That of an ensemble."""
    distinct = set(objectives)
    return distinct.pop() if len(distinct) == 1 else None
