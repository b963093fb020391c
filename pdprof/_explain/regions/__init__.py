"""`regions`: where a variable's effect differs."""

from __future__ import annotations

import math
from collections.abc import Mapping

import xarray as xr

from pdprof._docstrings import with_shared_parameters
from pdprof._errors import check_count, is_real, warning_once
from pdprof._explain.profile.request import ProfileRequest, long_names
from pdprof._explain.regions.run import RegionLimits, run_regions
from pdprof._inputs.frame import as_labels
from pdprof._inputs.roles import Roles
from pdprof._run.bound_inputs import BoundInputs, CallOptions
from pdprof._types import Columns, Data, EngineName, GridChoice, Output, PerRow, Scale


@warning_once
@with_shared_parameters
def regions(
    data: Data,
    model: object,
    var: Columns,
    kind: str = "partial",
    *,
    split_on: Columns | None = None,
    max_regions: int = 4,
    min_share: float = 0.05,
    min_gap: float = 0.1,
    grid: GridChoice = None,
    weights: PerRow | None = None,
    exposure: PerRow | None = None,
    features: Columns | None = None,
    categorical: Columns | None = None,
    output: Output = None,
    scale: Scale | None = None,
    sample: int | None = None,
    seed: int = 0,
    engine: EngineName = "auto",
    progress: bool | None = None,
) -> xr.Dataset:
    """Split the rows, by rules on the other inputs, into regions within which a variable acts alike.

    Use it where `diagnose` says that a variable's effect varies. A single region, "all rows", means that no split
    matters. Draw the result with ``.explain.plot()``.

    Parameters
    ----------
    {data}
    {model_single}
    var : column label
        The one variable whose effect is examined.
    kind : {"partial", "accumulated"}, default "partial"
        "partial" compares the rows' whole curves. "accumulated" compares their slopes across their own interval of the
        grid, and so makes up no rows: use it where the variable is correlated with other inputs.
    split_on : column label or list of labels, optional
        The columns that the rules may use, which need not be inputs. Default: the model's other inputs.
    max_regions : int, default 4
        The most regions to give.
    min_share : float, default 0.05
        The least share of the rows' weight in a region.
    min_gap : float, default 0.1
        How far a split's two profiles must lie from their parent's: a root mean square over all rows, as a share of
        the predictions' standard deviation. Lower it to split a variable whose whole effect is small.
    {grid}
    {weights}
    {exposure}
    {features}
    {categorical}
    {output}
    {scale_link_first}
    {sample_in_memory}
    {seed}
    {engine}
    {progress}

    Returns
    -------
    xarray.Dataset
        The variable's profile, with a ``group`` for each region, named by its rule. ``attrs["scale"]`` records the
        scale.

        - ``yhat``, ``baseline``, ``n``, ``weight``: each region's curve, mean prediction, and rows along the grid.
        - ``share``: each region's share of the rows' weight.
        - ``condition``: a coordinate that holds each rule exactly, for ``DataFrame.query``.
        - ``explained``: the share of the curves' scatter that the regions remove.

    See Also
    --------
    pdprof.diagnose : Which variables have an effect that varies.
    pdprof.interactions : How strongly each pair interacts.
    pdprof.cluster : Group individual curves by shape, without rules.

    Notes
    -----
    The scatter of a set of rows is the weighted sum of squares of their centred individual curves about their mean, as
    in Herbinger et al. (2022). The split that removes most of it is taken first, so long as it removes 5% of the
    scatter of all rows and passes `min_gap`.

    References
    ----------
    Herbinger, J., Bischl, B. and Casalicchio, G. (2022). REPID: regional effect plots with implicit interaction
    detection. *Proceedings of the 25th International Conference on Artificial Intelligence and Statistics*, PMLR 151.

    Examples
    --------
    >>> import pandas as pd
    >>> import pdprof
    >>> df = pd.DataFrame({"x": [0, 1, 2] * 20, "age": range(60)})
    >>> ds = df.explain.regions(lambda d: d.x.where(d.age > 17, -d.x), "x")
    >>> ds.group.values.tolist()
    ['age ≤ 17', 'age > 17']
    >>> ds.share.values
    array([0.3, 0.7])
    >>> len(df.query(ds.condition.item(0)))
    18
    """
    if isinstance(model, Mapping):
        raise TypeError("regions takes one model, not a dict. Call it once for each.")
    if long_names(kind) not in (["partial"], ["accumulated"]):
        raise ValueError(f'kind={kind!r} has no regions. Choose one of "partial" and "accumulated".')
    check_count("max_regions", max_regions)
    if not (is_real(min_share) and 0 <= min_share <= 0.5):
        raise ValueError(f"min_share={min_share!r} must be a share of the rows from 0 to 0.5, such as 0.05.")
    if not (is_real(min_gap) and 0 <= min_gap < math.inf):
        raise ValueError(f"min_gap={min_gap!r} must be a number of at least 0, such as 0.1.")
    options = CallOptions(features, categorical, output, scale, sample, seed, engine, progress)
    bound = BoundInputs.open(data, model, Roles.given(weights=weights, exposure=exposure), options)
    splitters = [] if split_on is None else as_labels(split_on, bound.table.frame, "split_on")
    bound = bound.with_variables(var, also_read=splitters)
    if var is None or len(bound.labels) > 1:
        raise ValueError("regions takes one variable. Name it, and call regions once for each.")
    if bound.labels[0] in splitters:
        raise ValueError(
            f"split_on holds {bound.labels[0]!r}, the variable itself. Regions are rules on the other columns."
        )
    return run_regions(
        bound,
        ProfileRequest.of(kind, grid=grid),
        splitters,
        RegionLimits(int(max_regions), float(min_share), float(min_gap)),
    )
