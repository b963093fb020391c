"""`report`: everything about one model on one page."""

import html
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from pdprof._errors import check_count
from pdprof._inputs.roles import Roles
from pdprof._report.findings import gather
from pdprof._run.setup import Options
from pdprof._types import Columns, Data, EngineName, Output, PerRow, Scale


@dataclass(frozen=True)
class Report:
    """One self-contained page, which a notebook shows inline.

    Attributes
    ----------
    html : str
    diagnosis : DataFrame
        The table of `diagnose` that the page puts into words.
    """

    html: str = field(repr=False)
    diagnosis: pd.DataFrame = field(repr=False, compare=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        Path(path).expanduser().write_text(self.html, encoding="utf-8")

    def _repr_html_(self) -> str:
        # In a frame, the page's styles and the notebook's cannot reach each other.
        style = "width:100%;height:80vh;min-height:600px;border:1px solid #ccc"
        return f'<iframe sandbox title="Model report" style="{style}" srcdoc="{html.escape(self.html)}"></iframe>'


def report(
    data: Data,
    model: object,
    path: str | os.PathLike[str] | None = None,
    *,
    target: PerRow | None = None,
    title: str | None = None,
    top: int = 9,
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
    """Write one page on a model: its fit, the inputs' correlations, a diagnosis, profiles and interactions.

    The page needs no network and holds no rows of the data.

    Parameters
    ----------
    path : str or path
        Where to save the page. A file that is there is replaced.
    target : column label, array or Series
        Default: ``data.attrs["target"]``, or the response that the model records. Without one, the page
        has no section on fit.
    title : str
    top : int
        How many of the most important variables get a figure.
    scale : {"response", "link"}
        By default profiles show the response, and interaction is judged on the link where there is one.
    sample : int or None
        The rows that profiles average over. Fit and correlations use all rows; on a Dask frame, everything
        uses the sample (50,000 for None).

    The other arguments are those of `profile`, for one model.

    Returns
    -------
    Report
    """
    from pdprof._report.page import render

    check_count("top", top)
    if isinstance(model, Mapping):
        raise TypeError("report takes one model, not a dict. Call it once for each.")
    if path is not None and (Path(path).expanduser().is_dir() or not Path(path).expanduser().parent.is_dir()):
        raise ValueError(f"path={os.fspath(path)!r} must name a file in a folder that exists.")
    options = Options(features, categorical, output, scale, sample, seed, engine, progress)
    findings = gather(data, model, Roles.given(weights=weights, exposure=exposure, target=target), options, top)
    page = Report(render(findings, title), findings.diagnosis)
    if path is not None:
        page.save(path)
    return page
