"""Turn findings into HTML."""

import base64
import io
import math
from typing import Any

import jinja2
import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from pdprof._plot.fit import draw_fit
from pdprof._plot.matrices import draw_correlations
from pdprof._plot.options import Options
from pdprof._plot.profiles import draw_profiles
from pdprof._report.findings import Findings
from pdprof._result.reading import one_variable

_DOTS_PER_INCH = 150
_MOST_PAIRS = 6
_MOST_OUTPUTS = 6
_LEAST_PAIR_SHARE = 0.001


def render(findings: Findings, title: str | None) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pdprof._report", "."), autoescape=True, undefined=jinja2.StrictUndefined,
        trim_blocks=True, lstrip_blocks=True,
    )  # fmt: skip
    environment.filters["number"] = _number
    small = Options(offscreen=True, height=3.0, aspect=1.45)
    profiles, outputs = findings.profiles, findings.profiles.sizes.get("output", 1)
    profiles = profiles.isel(output=slice(_MOST_OUTPUTS), missing_dims="ignore")
    variables = [{"name": str(label), **row} for label, row in findings.diagnosis.iterrows()]
    for variable in variables[: profiles.sizes["variable"]]:
        variable["figure"] = _image(draw_profiles(one_variable(profiles, variable["name"]), small))
    correlations = findings.correlations
    return environment.get_template("page.html").render(
        title=title or f"Model report: {findings.model_name}",
        findings=findings,
        variables=variables,
        top_importance=np.nan_to_num(findings.diagnosis["importance"].max()) or 1.0,
        on_link=findings.diagnosis.attrs["scale"] == "link",
        hidden_outputs=max(outputs - _MOST_OUTPUTS, 0),
        fit_figure=findings.paired and _image(draw_fit(findings.paired, Options(offscreen=True, height=3.6), True)),
        correlation_figure=None if correlations is None else _image(draw_correlations(correlations, "pearson", small)),
        pairs=_strongest_pairs(findings.strengths),
    )


def _image(figure: Figure) -> dict[str, Any]:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=_DOTS_PER_INCH, metadata={"Software": None})
    source = "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()
    return {"source": source, "width": round(figure.get_figwidth() * 100)}


def _strongest_pairs(strengths: xr.Dataset) -> list[dict[str, Any]]:
    """By size in the units of the prediction: a large share of a tiny joint effect matters little."""
    names = strengths["variable"].values.tolist()
    size, share = (strengths[name].values.reshape(-1, len(names), len(names)) for name in ("h_pairwise", "h2_pairwise"))
    pairs = []
    for i, j in zip(*np.triu_indices(len(names), 1), strict=True):
        output = np.nan_to_num(size[:, i, j]).argmax()
        if share[output, i, j] >= _LEAST_PAIR_SHARE:
            pairs.append({"names": (names[i], names[j]), "size": size[output, i, j], "share": share[output, i, j]})
    return sorted(pairs, key=lambda pair: -pair["size"])[:_MOST_PAIRS]


def _number(value: float) -> str:
    if not math.isfinite(value):
        return "–"
    return f"{value:,.0f}" if 100 <= abs(value) < 1e12 else f"{value:.3g}"
