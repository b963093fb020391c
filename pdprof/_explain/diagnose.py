"""`diagnose`: which profile to trust for each variable."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from pdprof._docstrings import with_shared_parameters
from pdprof._errors import LeftOutWarning, warn, warning_once
from pdprof._explain.diagnosis.advice import advise
from pdprof._explain.diagnosis.evidence import gather_evidence
from pdprof._explain.diagnosis.sample import is_sampled
from pdprof._explain.profile.request import ProfileRequest, check_tolerance
from pdprof._explain.profile.run import Profiles, run_profile
from pdprof._inputs.roles import Roles
from pdprof._limits import MOST_PROFILED_ROWS
from pdprof._result.class_name import class_caption, single_class
from pdprof._result.importance import warn_of_mostly_missing
from pdprof._run.bound_inputs import BoundInputs, CallOptions
from pdprof._types import Columns, Data, EngineName, Output, PerRow, Scale

EVIDENCE = ProfileRequest(("partial", "local", "accumulated"), support=True, heterogeneity=True, warns_of_links=False)
_SETTINGS = ("scale", "engine", "sample", "seed", "exposure", "tolerance")
_FIGURES = ("importance", "ld_gap", "al_gap", "heterogeneity", "extrapolation")


@warning_once
@with_shared_parameters
def diagnose(
    data: Data,
    model: object,
    var: Columns | None = None,
    *,
    features: Columns | None = None,
    categorical: Columns | None = None,
    weights: PerRow | None = None,
    exposure: PerRow | None = None,
    output: Output = None,
    scale: Scale | None = None,
    sample: int | None = None,
    tolerance: float | None = None,
    seed: int = 0,
    engine: EngineName = "auto",
    progress: bool | None = None,
) -> pd.DataFrame:
    """Say for each variable whether its profiles can be trusted, and what to do if not.

    Draw the table with ``.explain.plot()``.

    Parameters
    ----------
    {data}
    {model_single}
    {var}
    {features}
    {categorical}
    {weights}
    {exposure}
    output : label or list of labels, optional
        Which of the model's classes or outputs to judge. Several are pooled. Default: the second class of a binary
        classifier, and otherwise all.
    {scale_link_first}
    {sample_in_memory}
    {tolerance}
    {seed}
    {engine}
    {progress}

    Returns
    -------
    DataFrame
        A row for each variable, most important first. ``attrs["scale"]`` records the scale, and ``attrs["output"]``
        the class, which is also printed above the table unless it is 1 or True.

        - ``verdict``: one of the words under Notes. ``advice`` says it in sentences, with what to do.
        - ``importance``: the standard deviation of its accumulated profile.
        - ``ld_gap``, ``al_gap``, ``heterogeneity``: how far local dependence, accumulated effects and the individual
          curves differ in shape from partial dependence, as shares of the predictions' standard deviation.
        - ``extrapolation``: the share of the rows behind partial dependence that lie far from real data.
        - ``partner``: the other input most associated with it. ``correlated``: whether any association reaches 0.3.
        - ``interacting``: whether ``heterogeneity`` reaches 0.1. ``interacts_with``: if so, the input that most changes
          its effect, or None.
        - ``linked_to``: the inputs that it cannot move without, as a tuple.
        - ``response_importance``: ``importance`` in the response's units, whatever the scale. It also counts the rows
          that the curve leaves out: those where the variable is missing, or has a rare level.
        - ``missing_effect``: how much higher the prediction is where it is missing; NaN for under five such rows.
        - ``monotone``: "rising" or "falling" if every row's own curve of the response is so at the grid's points, and
          otherwise "no". None for flat curves and for levels without an order; also where the model gives NaN, or
          `tolerance` left rows out.
        - ``reversal``: the largest move of any row against the prevailing direction, in the response's units. It is 0
          for monotone and flat curves, and NaN wherever else ``monotone`` is None.
        - ``rows_used``: with `tolerance`, the rows that were averaged over.

    See Also
    --------
    pdprof.profile : The curves that are judged.
    pdprof.regions : Where an effect that varies differs.
    pdprof.wrap : Move linked inputs together.

    Notes
    -----
    The verdict is the first of these that applies:

    - "unknown": the model gives NaN or infinity.
    - "negligible": the variable hardly moves any prediction.
    - "linked": other inputs determine it, so moving it alone makes rows that cannot exist.
    - "varies": its effect differs between rows. Call `regions`.
    - "differ": partial dependence and the accumulated profile differ, on the link scale or on the response. Prefer the
      accumulated profile (Apley and Zhu, 2020).
    - "agree": read either of the two.

    Association is the informational coefficient of Linfoot (1957), which is about the size of r for a normal pair.

    References
    ----------
    {apley_zhu}

    Linfoot, E. H. (1957). An informational measure of correlation. *Information and Control* 1(1), 85-89.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> import pdprof
    >>> a, b, c, noise = np.random.default_rng(0).normal(size=(4, 1000))
    >>> df = pd.DataFrame({"a": a, "near_a": a + noise / 2, "b": b, "c": c, "c2": c**2})
    >>> table = df.explain.diagnose(lambda d: 3 * d.a + 2 * d.near_a + d.b * d.a + d.c2 + d.c / 2)
    >>> columns = ["verdict", "partner", "interacts_with", "linked_to"]
    >>> table.loc[["a", "near_a", "c"], columns]  # doctest: +NORMALIZE_WHITESPACE
             verdict partner interacts_with linked_to
    variable
    a         varies  near_a              b        ()
    near_a     agree       a           None        ()
    c         linked      c2           None     (c2,)
    """
    if isinstance(model, Mapping):
        raise TypeError("diagnose takes one model, not a dict. Call it once for each.")
    check_tolerance(tolerance)
    options = CallOptions(features, categorical, output, scale, sample, seed, engine, progress)
    bound = BoundInputs.open(data, model, Roles.given(weights=weights, exposure=exposure), options).with_variables(var)
    bound = bound.in_memory(MOST_PROFILED_ROWS)
    profiles = run_profile(bound, replace(EVIDENCE, tolerance=tolerance))
    if is_sampled(profiles):
        warn(
            "monotone is None and reversal NaN, since they speak of every row and tolerance= skipped some. For these "
            "two columns, leave tolerance out, or choose the rows with sample=.",
            LeftOutWarning,
        )
    warn_of_mostly_missing(profiles.dataset)
    return diagnose_profiles(profiles)


def diagnose_profiles(profiles: Profiles) -> pd.DataFrame:
    """For the result of `EVIDENCE` on a table in memory."""
    by_variable, output = gather_evidence(profiles), single_class(profiles.context.models[0])
    index = pd.Index([evidence.label for evidence in by_variable], name="variable", tupleize_cols=False)

    def labels(values: list[object]) -> pd.Series:
        return pd.Series(values, index, object)  # so that integer labels stay integers

    table = pd.DataFrame({"verdict": [evidence.verdict for evidence in by_variable]}, index).assign(
        **{name: [getattr(evidence.measures, name) for evidence in by_variable] for name in _FIGURES},
        partner=labels([evidence.partner for evidence in by_variable]),
        correlated=[evidence.correlated for evidence in by_variable],
        interacting=[evidence.measures.interacting for evidence in by_variable],
        advice=[advise(evidence) for evidence in by_variable],
        linked_to=labels([evidence.link.others if evidence.link else () for evidence in by_variable]),
        interacts_with=labels([evidence.interacts_with for evidence in by_variable]),
        response_importance=[evidence.response_importance for evidence in by_variable],
        missing_effect=[evidence.missing_effect for evidence in by_variable],
        monotone=labels([evidence.monotony.direction for evidence in by_variable]),
        reversal=[evidence.reversal for evidence in by_variable],
    )
    if "rows_used" in profiles.dataset:
        table["rows_used"] = profiles.dataset["rows_used"].values
    # Over all rows, since `importance` may rest on the few that have a value.
    sizes = pd.Series([evidence.measures.size.overall for evidence in by_variable], dtype=float)
    table = table.iloc[sizes.sort_values(ascending=False, kind="stable").index]
    settings = profiles.dataset.attrs
    table.attrs = {key: settings[key] for key in _SETTINGS if key in settings}
    if output is not None:
        table.attrs["output"] = output
    table.columns.name = class_caption(output)
    return table
