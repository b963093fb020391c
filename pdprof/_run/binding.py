"""Bind a call's models to a table's columns."""

from collections.abc import Callable
from typing import cast

from pdprof._models.function import FunctionAdapter
from pdprof._models.model import BoundModel
from pdprof._models.registry import adapt
from pdprof._partitions import Table
from pdprof._run.target import not_inputs
from pdprof._types import Columns, Output


def bind(model: object, table: Table, features: Columns | None, scale: str | None, output: Output) -> BoundModel:
    if table.restore is not None and isinstance(adapt(model), FunctionAdapter):
        model = table.for_user(cast(Callable[[object], object], model))
    return BoundModel.bind(
        model, table.schema, features=features, set_aside=not_inputs(table), scale=scale, output=output,
        threads=table.threads,
    )  # fmt: skip
