"""The types of arguments that several public functions share.

A module with a public function postpones its annotations, so that `help` shows these names and not what they expand to.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeAlias

import numpy as np
import numpy.typing as npt
import pandas as pd
import xarray as xr

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class DaskFrame(Protocol):
    """Stands for dask.dataframe.DataFrame, which need not be installed."""

    @property
    def npartitions(self) -> Any: ...


class PolarsFrame(Protocol):
    """Stands for polars' DataFrame and LazyFrame."""

    def lazy(self) -> Any: ...


class ArrowTable(Protocol):
    """Stands for pyarrow's Table and RecordBatch."""

    @property
    def column_names(self) -> Any: ...


class Regressor(Protocol):
    @property
    def predict(self) -> Callable[..., Any]: ...


class Classifier(Protocol):
    @property
    def predict_proba(self) -> Callable[..., Any]: ...


AnyArray = npt.NDArray[np.generic]
Data = pd.DataFrame | xr.Dataset | AnyArray | DaskFrame | PolarsFrame | ArrowTable
Columns = Hashable | Iterable[Hashable]
PerRow = Hashable | Iterable[Any]  # a column's label, or one value for each row
RowChoice = int | Iterable[Hashable] | Data  # a number to sample, index labels, or new cases
Output = Hashable | list[Any] | None
GridChoice = int | Iterable[object] | Mapping[Any, object] | None
LossName = str | tuple[str, float]
Spacing = Literal["quantile", "uniform", "filled"]
Scale = Literal["response", "link"]
EngineName = Literal["auto", "predict", "trees", "linear"]
Method = Literal["pearson", "spearman", "kendall"]
AxesLike: TypeAlias = "Axes | Iterable[Axes] | Iterable[Iterable[Axes]] | None"
Order = Iterable[Hashable] | Mapping[Any, Iterable[Hashable]] | None

# For overloads. Each is narrower than what a call accepts, since it must rule out the arguments that change the type of
# the result: `Hashable` would let in None and tuples, and `object` a dict. A last overload takes all the rest.
OneLabel = str | int
OneModel = Regressor | Classifier | Callable[..., Any]
OneColumn = OneLabel | AnyArray | pd.Series | xr.DataArray
Grouped = int | Iterable[Any]  # a `by` that is not None
