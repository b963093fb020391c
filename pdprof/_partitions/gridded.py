"""An xarray Dataset as a table, each cell being a row."""

from typing import Any

import xarray as xr

from pdprof._partitions.table import stand_in


def with_side(data: xr.Dataset, side: dict[str, Any]) -> tuple[xr.Dataset, dict[str, Any]]:
    """The Dataset with each DataArray in `side` as a coordinate, and `side` with those coordinates' names."""
    # The bounds of a coordinate, as climate files have them, would give every cell twice.
    named = {coord.attrs.get("bounds") for coord in data.coords.values()}
    data = data.drop_vars([name for name in data.variables if name in named or str(name).endswith("_bnds")])
    side = dict(side)
    for role, source in side.items():
        if isinstance(source, xr.DataArray):
            if not set(source.dims) <= set(data.dims):
                raise ValueError(f"{role} has dimensions {source.dims}, and the Dataset only {tuple(data.dims)}.")
            side[role] = stand_in(role)
            data = data.assign_coords({side[role]: exactly_aligned(data, source, role).variable})
    return spanned_by(data, [*data.data_vars, *(one for one in side.values() if isinstance(one, str))]), side


def spanned_by(data: xr.Dataset, names: list[Any]) -> xr.Dataset:
    """Without the dimensions that none of `names` has, along which their cells would only repeat."""
    used = {dim for name in names if name in data.variables for dim in data[name].dims}
    return data.drop_dims([dim for dim in data.dims if dim not in used])


def as_frame(data: xr.Dataset) -> Any:
    if not data.dims:
        raise ValueError("The Dataset is empty: it has no data variables with dimensions.")
    columns = [*data.data_vars, *data.coords]
    if any(variable.chunks for variable in data.variables.values()):
        return data.unify_chunks().to_dask_dataframe()[columns]
    return data.to_dataframe().reset_index()[columns]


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
