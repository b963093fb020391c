"""An xarray Dataset as a table, each cell being a row."""

from typing import Any

import xarray as xr


def as_rows(data: xr.Dataset, side: dict[str, Any]) -> tuple[Any, dict[str, Any], list[Any]]:
    """The frame, `side` with DataArrays turned into its columns, and the columns that are no inputs."""
    if not data.data_vars or not data.dims:
        raise ValueError("The Dataset is empty: it has no data variables, or no dimensions.")
    side, coordinates = dict(side), list(data.coords)
    for role, source in side.items():
        if isinstance(source, xr.DataArray):
            if not set(source.dims) <= set(data.dims):
                raise ValueError(f"{role} has dimensions {source.dims}, and the Dataset only {tuple(data.dims)}.")
            side[role] = f"<{role}>"
            data = data.assign({side[role]: exactly_aligned(data, source, role).variable})
            coordinates.append(side[role])
    columns = [*data.data_vars, *data.coords]
    if any(variable.chunks for variable in data.variables.values()):
        return data.unify_chunks().to_dask_dataframe()[columns], side, coordinates
    return data.to_dataframe().reset_index()[columns], side, coordinates


def exactly_aligned(data: xr.Dataset | xr.DataArray, other: xr.DataArray, argument: str) -> xr.DataArray:
    """`other` on the labels of `data`. xarray by itself would quietly keep only the cells that both have."""
    for dim in set(data.dims) & set(other.dims):
        if dim in data.indexes and dim in other.indexes:
            wanted, offered = data.indexes[dim], other.indexes[dim]
            if offered.equals(wanted):
                continue
            if offered.is_unique and wanted.isin(offered).all():
                other = other.isel({dim: offered.get_indexer(wanted)})
                continue
        elif data.sizes[dim] == other.sizes[dim]:
            continue
        raise ValueError(
            f"{argument} cannot be aligned: its index or length along {dim!r} does not cover the data's. "
            "Put both on the same cells first, with xr.align or .interp_like."
        )
    return other
