"""Moments of chunked arrays, which travel between Dask's tasks packed into one more axis."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from pdprof._stats.arrays import Array
from pdprof._stats.merging import merge_all
from pdprof._stats.moments import Moments


def reduce_blocks(
    arrays: list[Any], count: int, job: Callable[..., Moments], finish: Callable[[Moments], Array]
) -> Any:
    """Summarise each block, and merge along the last `count` axes: no whole axis is ever held."""
    import dask.array

    index = tuple(range(arrays[0].ndim))
    chunks = max(arrays, key=lambda array: array.npartitions).chunks
    arrays = [array.rechunk(chunks) for array in arrays]
    width = _pack(job(*np.ones((3, *[1] * count)))).shape[-1]
    packed = dask.array.map_blocks(
        partial(_pack_block, job, count), *arrays, new_axis=len(index), meta=np.empty((0,) * (len(index) + 1)),
        chunks=(*chunks[:-count], *((1,) * len(axis) for axis in chunks[-count:]), (width,)),
    )  # fmt: skip
    meta = np.empty((0,) * (len(index) - count + 1))
    merged = dask.array.reduction(packed, _merge_packed, _merge_packed, axis=index[-count:], dtype=float, meta=meta)
    return merged.map_blocks(
        lambda block: np.asarray(finish(_unpack(block))), drop_axis=merged.ndim - 1, meta=meta.sum(axis=-1)
    )


def _pack(moments: Moments) -> Array:
    fields = np.stack(list(vars(moments).values()), axis=-3)
    return fields.reshape(*fields.shape[:-3], -1)


def _unpack(packed: Array) -> Moments:
    side = int(np.sqrt(packed.shape[-1] / 6))
    return Moments(*np.moveaxis(packed.reshape(*packed.shape[:-1], 6, side, side), -3, 0))


def _pack_block(job: Callable[..., Moments], count: int, *blocks: Array) -> Array:
    return np.expand_dims(_pack(job(*blocks)), tuple(range(-count - 1, -1)))


def _merge_packed(packed: Array, axis: tuple[int, ...], keepdims: bool) -> Array:
    flat = packed.reshape(*packed.shape[: axis[0]], -1, packed.shape[-1])
    merged = _pack(merge_all(map(_unpack, np.moveaxis(flat, -2, 0))))
    return np.expand_dims(merged, axis) if keepdims else merged
