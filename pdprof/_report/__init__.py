"""`report`: a review of one or more models on one page."""

from __future__ import annotations

import html
import os
import re
import shutil
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from pdprof._docstrings import with_shared_parameters
from pdprof._errors import check_count, recording, warning_once
from pdprof._explain.profile.request import check_tolerance
from pdprof._inputs.roles import Roles
from pdprof._progress import progress_bar
from pdprof._report.checks import checks_of
from pdprof._report.gather import ReportOptions, gather
from pdprof._report.tables import tables_of
from pdprof._result.user_labels import Labels
from pdprof._run.bound_inputs import BoundInputs, CallOptions
from pdprof._scores.validate_loss import ChosenLoss
from pdprof._types import Columns, Data, EngineName, LossName, Output, PerRow, Scale


@dataclass(frozen=True)
class Report:
    """One self-contained page that reviews a model. `report` makes it, and a notebook shows it inline.

    Attributes
    ----------
    html : str
        The whole page, which needs no network.
    diagnosis : DataFrame
        The table of `diagnose` that the page puts into words, without ``monotone`` and ``reversal``. For a dict of
        models, it has an outer level ``model``.
    tables : dict of DataFrames
        Those of "checks", "validation", "comparison", "groups", "validation_by_group", "calibration", "weak_spots",
        "importance", "diagnosis", "monotone", "effects", "relativities", "effects_by_group", "profiles", "regions",
        "interactions" and "correlations" that the page has.

    See Also
    --------
    pdprof.report : Makes the page.

    Examples
    --------
    >>> import pandas as pd
    >>> import pdprof
    >>> page = pd.DataFrame({"x": range(50)}).explain.report(lambda d: 3 * d.x)
    >>> page.tables["checks"].columns.tolist()
    ['status', 'result']
    """

    html: str = field(repr=False)
    diagnosis: pd.DataFrame = field(repr=False, compare=False)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict, repr=False, compare=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page to a file.

        Parameters
        ----------
        path : str or path
            Where to write it, ending in .html or .htm, in a folder that exists. A file that is there is replaced only
            once the new one is whole.
        """
        final = _page_path(path)
        draft = final.with_name(f".{uuid.uuid4().hex}.html")
        try:
            draft.write_text(self.html, encoding="utf-8")
            if final.exists():
                shutil.copymode(final, draft)
            draft.replace(final)
        finally:
            draft.unlink(missing_ok=True)

    def _repr_html_(self) -> str:
        # In a frame, the page's styles and the notebook's cannot reach each other.
        style = "width:100%;height:80vh;min-height:600px;border:1px solid #ccc"
        # Without a base of its own, a link in the table of contents would load the notebook into the frame.
        page = self.html.replace("<head>", '<head><base href="about:srcdoc">', 1)
        return f'<iframe sandbox title="Model report" style="{style}" srcdoc="{html.escape(page)}"></iframe>'


def _page_path(path: str | os.PathLike[str]) -> Path:
    """The file to write, which a link may lead to."""
    final = Path(path).expanduser().resolve()
    if final.is_dir() or not final.parent.is_dir():
        raise ValueError(f"path={os.fspath(path)!r} must name a file in a folder that exists.")
    if final.suffix.lower() not in (".html", ".htm"):
        raise ValueError(
            f"The report is an HTML page, so its path must end in .html or .htm, and {final.name!r} does not. "
            "A target goes in target=."
        )
    return final


def _paragraphs(notes: object) -> list[str]:
    texts = [] if notes is None else [notes] if isinstance(notes, str) else notes
    if not isinstance(texts, Sequence) or not all(isinstance(text, str) for text in texts):
        raise TypeError(f"notes={notes!r} must be text, or a list with the text of each paragraph.")
    return [part.strip() for text in texts for part in re.split(r"\n\s*\n", text) if part.strip()]


@warning_once
@with_shared_parameters
def report(
    data: Data,
    model: object,
    path: str | os.PathLike[str] | None = None,
    *,
    target: PerRow | None = None,
    title: str | None = None,
    notes: str | Sequence[str] | None = None,
    labels: Mapping[Any, str] | None = None,
    top: int = 9,
    var: Columns | None = None,
    by: PerRow | None = None,
    loss: LossName = "auto",
    cluster: PerRow | None = None,
    tolerance: float | None = None,
    features: Columns | None = None,
    categorical: Columns | None = None,
    weights: PerRow | None = None,
    exposure: PerRow | None = None,
    output: Output = None,
    scale: Scale | None = None,
    sample: int | None = 5_000,
    seed: int = 0,
    engine: EngineName = "auto",
    progress: bool | None = None,
) -> Report:
    """Write one page that reviews a model, or compares several.

    It is for a reader who does not know Python. It opens with a table of checks, each with its result and whether it
    needs attention: fit, calibration, weak spots, groups, monotone effects, and curves that mislead. The evidence
    follows in folded sections. Pass rows that the model was not fitted on, or folds.

    Parameters
    ----------
    {data}
    {model}
    path : str or path, optional
        Where to save the page, ending in .html or .htm. A file that is there is replaced. Default: it is not saved.
    target : column label, array or Series, optional
        The observed values. Default: the column that the table's ``attrs["target"]`` names, or the response that the
        model records. Without one, the page has no section on fit.
    title : str, optional
        The page's heading.
    notes : str or list of str, optional
        Your own paragraphs, which follow the checks. They are shown as plain text, and a blank line starts a new one.
    labels : dict, optional
        Your own text for inputs, levels, models, groups and the target, as in figures. Tables keep the data's names.
    top : int, default 9
        How many of the most important variables get a figure and a table of effects.
    {var}
    by : column label, array or Series, or a list of those, optional
        Show fit, effects and profiles for each group of rows as well.
    {loss}
    {cluster}
    {tolerance}
    {features}
    {categorical}
    {weights}
    {exposure}
    {output}
    scale : {"response", "link"}, optional
        The scale of the profiles. By default they show the response, and interaction is judged on the link scale where
        the model has one.
    sample : int or None, default 5000
        How many rows the profiles average over; None is all. Fit and correlations use all rows. On a Dask frame
        everything uses the sample, and None is 50,000.
    {seed}
    {engine}
    {progress}

    Returns
    -------
    Report
        The page as ``.html``, its ``.tables``, the ``.diagnosis``, and ``.save(path)``. A notebook shows it inline.

    See Also
    --------
    pdprof.validate : The scores on the page.
    pdprof.weak_spots : Its search for rows where the model is wrong.
    pdprof.diagnose : Its verdicts on the curves.
    pdprof.folds : Out-of-fold scores, and intervals for every effect.

    Notes
    -----
    The page gathers the results of pdprof's other calls, whose help gives their methods. The first model in a dict is
    the benchmark that the others are compared with.

    The page needs no network, and shows nothing that rests on fewer than five rows. That guards against reading off one
    row, and is no formal guarantee of privacy.

    Examples
    --------
    >>> import numpy as np
    >>> import pandas as pd
    >>> import pdprof
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 200))
    >>> df = pd.DataFrame({"x": x, "y": 3 * x + noise})
    >>> page = df.explain.report(lambda d: 3 * d.x, target="y", title="A straight line")
    >>> page.diagnosis.verdict.to_dict()
    {'x': 'agree'}
    >>> page.save("report.html")  # doctest: +SKIP
    """
    from pdprof._report.page import render  # imports matplotlib, which is slow

    check_count("top", top)
    check_tolerance(tolerance)
    ChosenLoss.of(loss, [], has_exposure=False)
    if title is not None and not isinstance(title, str):
        raise TypeError(f"title={title!r} must be text.")
    paragraphs, names = _paragraphs(notes), Labels.of(labels)
    if path is not None:
        _page_path(path)
    if isinstance(model, Mapping):  # a tuple would be taken for several levels of a table's index
        model = {", ".join(map(str, name)) if isinstance(name, tuple) else name: model[name] for name in model}
    roles = Roles.given(weights=weights, exposure=exposure, target=target, by=by, cluster=cluster)

    def bind(chosen: Output) -> BoundInputs:
        shared = CallOptions(features, categorical, chosen, scale, sample, seed, engine, progress=False)
        return BoundInputs.open(data, model, roles, shared)

    options = ReportOptions(var=var, top=top, tolerance=tolerance, loss=loss, output=output)
    with recording() as warned, progress_bar(progress, "Report") as advance:
        findings = gather(bind, options, warned, advance)
    checks = checks_of(findings, names)
    tables = tables_of(findings, checks)
    page = Report(render(findings, checks, tables, title, paragraphs, names), tables["diagnosis"], tables)
    if path is not None:
        page.save(path)
    return page
