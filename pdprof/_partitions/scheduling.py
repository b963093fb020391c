"""Run one task on each partition under whichever Dask scheduler is active."""

import sys
import uuid
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from typing import Any, TypeVar, cast

import cloudpickle
import dask
import pandas as pd
import scipy.linalg  # noqa: F401  # its own BLAS can be limited only once it is loaded
from dask.callbacks import Callback

from pdprof._errors import install_hint
from pdprof._models.shared_setting import SharedSetting
from pdprof._progress import Advance
from pdprof._stats.merging import merge_all

try:
    from threadpoolctl import ThreadpoolController
except ImportError as error:
    raise ImportError(f"A Dask frame needs threadpoolctl. {install_hint('dask')}") from error

_MERGED_AT_ONCE = 8
_BLAS_THREADS = SharedSetting()  # whereas OpenMP has a setting for each thread


S = TypeVar("S")


def map_and_merge(
    task: Callable[[pd.DataFrame, int], S], parts: list[object], starts: list[int], advance: Advance
) -> S:
    client = getattr(dask.base.get_scheduler(), "__self__", None)
    task = with_settings(task)
    name = f"pdprof-task-{uuid.uuid4().hex}"
    # As one node of the graph, the task and its model reach each worker once, and can be sent again if a
    # worker is lost. As bytes, they are never opened by the scheduler.
    if hasattr(client, "submit"):
        shared = dask.delayed(cloudpickle.loads)(cloudpickle.dumps(task), dask_key_name=name)
    else:
        client, shared = None, dask.delayed(task, name=name, traverse=False)
    summaries = [dask.delayed(_summarise)(shared, part, start) for part, start in zip(parts, starts, strict=True)]
    merged = summaries
    while len(merged) > 1:
        merged = [dask.delayed(_merge)(merged[i : i + _MERGED_AT_ONCE]) for i in range(0, len(merged), _MERGED_AT_ONCE)]
    if client is not None:
        return cast(S, _on_cluster(client, merged[0], summaries, advance))
    keys = {summary.key for summary in summaries}
    with Callback(posttask=lambda key, *_: advance((key in keys) / len(keys))):
        return cast(S, merged[0].compute())


def _merge(summaries: list[S]) -> S:
    # Merging uses up its parts, and a task that is run again must find them as they were.
    return cast(S, merge_all(map(deepcopy, summaries)))


def _on_cluster(client: Any, total: object, summaries: list[object], advance: Advance) -> object:
    from distributed import as_completed

    # Watching the summaries themselves would keep them all in the workers' memory.
    result, *ticks = client.compute([total, *(dask.delayed(bool)(summary) for summary in summaries)])
    try:
        for _ in as_completed(ticks, with_results=True):
            advance(1 / len(ticks))
        return result.result()
    finally:
        client.cancel([result, *ticks])


def with_settings(task: Callable[..., S]) -> Callable[..., S]:
    """scikit-learn keeps its settings by thread, so a worker would not have the user's."""
    sklearn = sys.modules.get("sklearn")
    return partial(_under_settings, sklearn.get_config(), task) if sklearn else task


def _under_settings(settings: dict[str, object], task: Callable[..., S], *arguments: object) -> S:
    import sklearn

    with sklearn.config_context(**settings):
        return task(*arguments)


def _summarise(task: Callable[[pd.DataFrame, int], S], part: pd.DataFrame, start: int) -> S:
    with _BLAS_THREADS.lock:  # one thread at a time looks through the loaded libraries
        pools = ThreadpoolController()
    one_for_blas = partial(pools.select(user_api="blas").limit, limits=1)
    with _BLAS_THREADS.changed_by(one_for_blas), pools.select(user_api="openmp").limit(limits=1):
        return task(part, start)
