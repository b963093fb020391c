"""Turn findings into HTML."""

import base64
import io
from dataclasses import replace
from typing import NamedTuple, Self

import jinja2
import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from pdprof._inputs.frame import Label
from pdprof._plot.effects import draw_effects
from pdprof._plot.matrices import draw_correlations
from pdprof._plot.options import PlotOptions
from pdprof._plot.result import draw_result
from pdprof._report import words
from pdprof._report.checks import Check, Status
from pdprof._report.findings import Findings, ModelFindings
from pdprof._report.text_tables import METRICS, TextTables
from pdprof._result.band import with_checksum
from pdprof._result.reading import one_variable
from pdprof._result.user_labels import Labels

_DOTS_PER_INCH = 150
_MOST_OUTPUTS = 6
_MOST_LISTED = 20  # inputs; the rest are folded away
_MOST_EFFECTS_DRAWN = 60
_FEW_CORRELATED = 6
_DIRECTIONS = {"rising": "only rises", "falling": "only falls", "no": "rises and falls"}
_LEGEND = {
    "actual (95%, rows only, model fixed)": "actual, with 95% interval",
    "actual (95%, clusters only, model fixed)": "actual, with 95% interval",
    "95%, delta method": "95% interval",
    "hairline: no grid points": "Thin line: few data",
}
#: For each verdict of `diagnose`: its badge, and what it means. None says whether the model is right.
_VERDICTS = {
    "agree": ("one curve describes it", "Its curve shows what the model does, whether or not the model is right."),
    "differ": ("curves differ", "The ways of drawing it disagree. Trust the accumulated local effect."),
    "varies": ("differs by case", "Its effect depends on other inputs, so a curve is only an average."),
    "linked": ("tied to other inputs", "Other inputs determine it, so a curve of it alone means little."),
    "negligible": ("almost no effect", "The predictions hardly depend on it."),
    "unknown": ("not measured", "The model gives no prediction for some rows."),
}


class Image(NamedTuple):
    source: str
    width: int


class Judgement(NamedTuple):
    """Of one input, by one model."""

    model: str
    importance: float
    importance_text: str
    shuffled: str
    direction: str
    verdict: str
    has_spot: bool
    meaning: str


class InputCard(NamedTuple):
    name: str
    judgements: list[Judgement]
    figure: Image | None


class CheckLine(NamedTuple):
    """The result of a check for the models that share it."""

    models: list[Label]
    status: Status
    text: str


def render(
    findings: Findings,
    checks: list[Check],
    tables: dict[str, pd.DataFrame],
    title: str | None,
    notes: list[str],
    labels: Labels,
) -> str:
    """The page's HTML."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pdprof._report", "."), autoescape=True, undefined=jinja2.StrictUndefined,
        trim_blocks=True, lstrip_blocks=True,
    )  # fmt: skip
    environment.filters |= {
        "counted": words.counted,
        "label": lambda name: labels(name),
        "names": lambda names: words.joined(map(labels, names)),
    }
    fit, figures = findings.fit, _Figures(findings, labels)
    sizes = _Sizes.of(findings)
    inputs = [_input_card(findings, label, figures, sizes) for label in findings.ranked]
    with_effects = [] if findings.effects is None else list(findings.effects.index.unique("variable"))
    with_regions = [region.variable for region in findings.regions]
    verdicts = {judged.verdict for card in inputs for judged in card.judgements}
    return environment.get_template("page.html").render(
        title=title or f"Model report: {words.joined(map(labels, findings.names))}",
        findings=findings,
        settings=findings.settings,
        fit=fit,
        tables=tables,
        text=TextTables(findings, labels),
        figures=figures,
        notes=notes,
        checks=[(check, _lines(check)) for check in checks],
        tally=_tally(checks),
        predicted=words.predicted(findings, labels),
        cautions=words.cautions(findings, labels),
        drivers=words.drivers(findings, labels),
        privacy=words.privacy(findings, labels),
        loss=None if fit.validation is None else words.loss_name(fit.validation.attrs["loss"]),
        metrics=METRICS,
        inputs=inputs,
        input_count=len(inputs) + len(findings.unexamined) + len(findings.withheld.inputs),
        most_listed=_MOST_LISTED,
        top_importance=np.nanmax([0, *(judged.importance for card in inputs for judged in card.judgements)]) or 1.0,
        verdicts={verdict: wording for verdict, wording in _VERDICTS.items() if verdict in verdicts},
        on_link=findings.models[0].diagnosis.attrs["scale"] == "link",
        unsplit=[label for label in findings.having("varies") if label not in with_regions],
        linked=[label for label in findings.having("linked") if label in with_effects],
        hidden_outputs=max([0, *(profiles.sizes.get("output", 1) - _MOST_OUTPUTS for profiles in findings.profiles)]),
        has_all_kinds=any("kind" in profiles.dims for profiles in findings.profiles),
    )


def _lines(check: Check) -> list[CheckLine]:
    models: dict[tuple[Status, str], list[Label]] = {}
    for result in check.results:
        models.setdefault((result.status, result.text), []).append(result.model)
    return [CheckLine(names, status, text) for (status, text), names in models.items()]


def _tally(checks: list[Check]) -> str:
    statuses = [{result.status for result in check.results} for check in checks]
    flagged = sum(Status.ATTENTION in among for among in statuses)
    unchecked = sum(Status.UNCHECKED in among and Status.ATTENTION not in among for among in statuses)
    text = f"{flagged or 'None'} of {len(checks)} checks {'need' if flagged > 1 else 'needs'} attention"
    return f"{text}, and {unchecked} could not be made" if unchecked else text


class _Figures:
    """Draws what the template asks for."""

    def __init__(self, findings: Findings, labels: Labels) -> None:
        self.findings, self.labels = findings, labels
        self._large = PlotOptions(offscreen=True, labels=_for_figures(findings, labels))
        self._small = replace(self._large, height=3.0, aspect=1.45)

    def curves(self, ds: xr.Dataset) -> Image:
        return _image(draw_result(_first_outputs(ds), self._small))

    def calibration(self, ds: xr.Dataset, is_small: bool = False) -> Image:
        if not self.findings.is_dict:
            ds = ds.isel(model=0, drop=True)
        return _image(draw_result(_first_outputs(ds), self._small if is_small else self._large))

    def effects(self, table: pd.DataFrame) -> Image | None:
        return _image(draw_effects(table, self._large)) if 0 < len(table) <= _MOST_EFFECTS_DRAWN else None

    def correlations(self, matrix: pd.DataFrame) -> Image:
        return _image(
            draw_correlations(matrix, "pearson", self._large if len(matrix) > _FEW_CORRELATED else self._small)
        )


def _for_figures(findings: Findings, labels: Labels) -> Labels:
    """The user's labels, over plain words for the legends."""
    classes = {("output", label): words.class_name(findings, label, labels) for label in findings.classes or []}
    return Labels({**_LEGEND, **classes, **labels.given})


def _first_outputs(ds: xr.Dataset) -> xr.Dataset:
    return ds.isel(output=slice(_MOST_OUTPUTS), missing_dims="ignore")


def _image(figure: Figure) -> Image:
    buffer = io.BytesIO()
    figure.set_dpi(_DOTS_PER_INCH)
    FigureCanvasAgg(figure).print_png(buffer, metadata={"Software": None})  # savefig would draw it twice
    source = "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()
    return Image(source, round(figure.get_figwidth() * 100))


class _Sizes(NamedTuple):
    """The two columns of importances as text, by model and input."""

    importance: dict[object, str]
    shuffled: dict[object, str]

    @classmethod
    def of(cls, findings: Findings) -> Self:
        sizes = {(model.name, label): size for model in findings.models for label, size in model.importance.items()}
        table, shuffled = findings.fit.importance, {}
        if table is not None:
            shuffled = dict(zip(table.index, words.aligned(table["importance"], error=table["se"].max()), strict=True))
        return cls(dict(zip(sizes, words.aligned(sizes.values()), strict=True)), shuffled)


def _input_card(findings: Findings, label: Label, figures: _Figures, sizes: _Sizes) -> InputCard:
    spots = findings.fit.spots
    judgements = [
        Judgement(
            model=figures.labels(model.name),
            importance=model.importance.loc[label],
            importance_text=sizes.importance[model.name, label],
            shuffled=sizes.shuffled.get((model.name, label), "–"),
            direction=_DIRECTIONS.get(model.directions.get(label) or "", "–"),
            verdict=model.verdicts.loc[label],
            has_spot=spots is not None and label in spots.inputs_of(model.name),
            meaning=_meaning(model, label, figures.labels),
        )
        for model in findings.models
        if label in model.by_input
    ]
    drawn = [profiles for profiles in findings.profiles if str(label) in profiles["variable"].values]
    figure = figures.curves(with_checksum(one_variable(drawn[0], label))) if drawn else None
    return InputCard(figures.labels(label), judgements, figure)


def _meaning(model: ModelFindings, label: Label, labels: Labels) -> str:
    """What to bear in mind about this input's curve, if its badge does not say it all."""
    row = model.by_input[label]
    if row["verdict"] == "linked":
        return f"It cannot change without {words.joined(map(labels, row['linked_to']))}."
    if row["verdict"] == "varies" and row["interacts_with"] is not None:
        return f"Its effect changes most with {labels(row['interacts_with'])}."
    if row["verdict"] == "differ":
        tie = f"It goes together with {labels(row['partner'])}. " if row["correlated"] else ""
        return f"{tie}Trust the accumulated local effect."
    return ""
