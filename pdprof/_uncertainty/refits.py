"""What `refit` returns."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import Self

from pdprof._inputs.recorded import RecordedValues
from pdprof._uncertainty.fits import Fits
from pdprof._uncertainty.variance import Halves


@dataclass(frozen=True, eq=False)
class Refits(Fits):
    """A model, and refits of it on halves of the rows. `refit` makes it, and it goes wherever a model goes.

    Attributes
    ----------
    model : fitted model
        The model as it was given, which every estimate comes from.
    draws : list
        The refitted models, which give the intervals.
    failures : dict
        Why each refit that is not among the draws was left out, by the number of its sample.
    clusters : int
        How many units the halves were drawn from: clusters, or else rows.

    See Also
    --------
    pdprof.refit : Makes it.
    pdprof.Folds : The same for the models of a cross-validation.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> import pdprof
    >>> from sklearn.linear_model import LinearRegression
    >>> df = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 2)), columns=["x", "y"])
    >>> fits = df.explain.refit(LinearRegression().fit(df[["x"]], df.y), "y", n=20)
    >>> fits
    <Refits: LinearRegression, 20 draws>
    >>> fits.clusters, fits.failures
    (40, {})
    """

    model: object
    draws: list[object] = field(repr=False)
    failures: dict[int, str]
    clusters: int
    _variance: Halves = field(repr=False)
    _target: Hashable = None
    recorded_clusters: RecordedValues | None = field(default=None, repr=False)

    @property
    def members(self) -> list[object]:
        return self.draws

    @property
    def full_model(self) -> object:
        return self.model

    def variance(self) -> Halves:
        return self._variance

    @property
    def is_clustered(self) -> bool:
        return self.recorded_clusters is not None

    @property
    def ignores_clusters(self) -> bool:
        return not self.is_clustered

    @property
    def target_name(self) -> Hashable:
        return self._target

    @property
    def description(self) -> str:
        return self._variance.source

    def map(self, change: Callable[[object], object]) -> Self:
        return replace(self, model=change(self.model), draws=[change(draw) for draw in self.draws], _target=None)

    def __repr__(self) -> str:
        left_out = f", {len(self.failures)} left out" if self.failures else ""
        return f"<Refits: {type(self.model).__name__}, {len(self.draws)} draws{left_out}>"
