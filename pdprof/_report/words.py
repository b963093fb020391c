"""A report's findings in plain words, and its numbers as text."""

import math
from collections.abc import Iterable

import numpy as np
import pandas as pd
import scipy
import xarray as xr

from pdprof._inputs.frame import Label
from pdprof._models.outputs import Outputs
from pdprof._report.findings import Findings, moving
from pdprof._report.fit import CONFIDENCE

_LEADING = 3
_MOST_NAMED = 5
_LOSSES = {
    "squared": "mean squared error", "poisson": "Poisson deviance", "gamma": "gamma deviance", "log": "log loss",
    "brier": "Brier score",
}  # fmt: skip


def number(value: float, digits: int = 3) -> str:
    if not math.isfinite(value):
        return "–"
    text = f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e12 else f"{value:.{digits}g}"
    return text.replace("-", "−") if "e" not in text else text


def with_interval(row: pd.Series) -> str:
    """To the second digit of the interval's width."""
    values = [row.get(name, math.nan) for name in ("estimate", "lower", "upper")]
    width = values[2] - values[1]
    if not math.isfinite(width):
        return number(values[0])
    texts = [number(value) for value in values]
    if width > 1e-6 and max(map(abs, values)) < 1e12:
        decimals = max(1 - math.floor(math.log10(width)), 0)
        texts = [f"{value:z,.{decimals}f}".replace("-", "−") for value in values]
    return "{} ({} to {})".format(*texts)


def loss_name(loss: object) -> str:
    if isinstance(loss, tuple):
        return f"Tweedie deviance of power {loss[1]:g}" if loss[0] == "tweedie" else f"pinball loss at {loss[1]:g}"
    return _LOSSES.get(str(loss), str(loss))


def joined(names: Iterable[object]) -> str:
    texts = [str(name) for name in names]
    if len(texts) > _MOST_NAMED:
        return f"{', '.join(texts[:_MOST_NAMED])} and {len(texts) - _MOST_NAMED} more"
    return " and ".join(filter(None, [", ".join(texts[:-1]), texts[-1]]))


def summary(findings: Findings) -> list[str]:
    return [
        *_predicted(findings),
        *_fit(findings),
        *_comparison(findings),
        *_calibration(findings),
        *_groups(findings),
        *_effects(findings),
        *_verdicts(findings),
    ]


def _subject(findings: Findings, name: Label) -> str:
    return "the model" if findings.setup.model_names is None else str(name)


def _sentence(findings: Findings, text: str) -> str:
    """A user's name for a model keeps its case."""
    return text[0].upper() + text[1:] if findings.setup.model_names is None else text


def _predicted(findings: Findings) -> list[str]:
    """Without the class, no reader can tell whether a rise is good news."""
    model, target = findings.setup.models[0], findings.setup.table.named.target
    if model.classes is None:
        return []
    shown = Outputs.choose(model.output, model.classes, are_classes=True).labels or []
    subject = "the class" if target is None or str(target).startswith("<") else target
    which = f"is {shown[0]}" if len(shown) == 1 else f"is each of {joined(shown)}"
    return [f"Predictions are the probability that {subject} {which}."]


def _groups(findings: Findings) -> list[str]:
    table = findings.fit.by_group
    if table is None or "actual_over_expected" not in table.index.unique("metric"):
        return []
    ratios = pd.DataFrame(table.xs("actual_over_expected", level="metric"))
    off = ratios[(ratios["lower"] > 1) | (ratios["upper"] < 1)].reset_index()
    if off.empty:
        return ["In no group does the actual total clearly differ from the expected one."]
    cells = [f"{row.iloc[0]} under {row['prediction']}, {with_interval(row)}" for _, row in off.iterrows()]
    rest = f"; and {len(cells) - _MOST_NAMED} more" if len(cells) > _MOST_NAMED else ""
    return [
        f"Actual over expected differs from 1 in {len(off)} of {len(ratios)} checks by group, where chance gives one "
        f"in twenty: {'; '.join(cells[:_MOST_NAMED])}{rest}."
    ]


def _fit(findings: Findings) -> list[str]:
    table = findings.fit.validation
    if table is None:
        return []
    loss, said = table.attrs["loss"], []
    what, symbol = ("variance", "R²") if loss == "squared" else (loss_name(loss), "D²")
    for name, is_out_of_fold in zip(findings.names, findings.is_out_of_fold, strict=True):
        d2 = table.loc[(name, "d2")]
        share = d2["estimate"] if d2["estimate"] == 1 else min(d2["estimate"], 0.999)
        how = f"accounts for {share:.1%} of the {what}" if share > 0 else "does no better than a constant"
        where = "rows that it was not fitted on" if is_out_of_fold else "these rows"
        said.append(
            _sentence(findings, f"{_subject(findings, name)} {how} on {where}: {symbol} is {with_interval(d2)}.")
        )
    if not all(findings.is_out_of_fold):
        said[-1] += " If a model was fitted on these same rows, it will do less well on new ones."
    return said


def _comparison(findings: Findings) -> list[str]:
    table = findings.fit.comparison
    if table is None:
        return []
    first, loss, said = findings.names[0], loss_name(table.attrs["loss"]), []
    for name in findings.names[1:]:
        gap = table.loc[(name, "loss")]
        if gap["upper"] < 0 or gap["lower"] > 0:
            verdict = f"{name} fits these rows {'better' if gap['upper'] < 0 else 'worse'} than {first}"
        else:
            verdict = f"These rows cannot tell {name} from {first}"
        said.append(f"{verdict}: its {loss} differs by {with_interval(gap)}.")
    if len(set(findings.is_out_of_fold)) > 1:
        said[-1] += " Not all are scored out of fold, so this is fair only if the others never saw these rows."
    return said


def _calibration(findings: Findings) -> list[str]:
    found = findings.fit.calibration
    if found is None:
        return []
    return [
        _sentence(findings, _calibrated(_subject(findings, name), found.isel(model=i)))
        for i, name in enumerate(findings.names)
    ]


def _calibrated(subject: str, found: xr.Dataset) -> str:
    actual, expected, lower, upper = (
        found[name].values.ravel() for name in ("actual", "expected", "actual_lower", "actual_upper")
    )
    known = np.isfinite(lower + upper + expected)
    slack = 1e-9 * np.abs(expected)
    off = known & ((expected < lower - slack) | (expected > upper + slack))
    bins = f"{off.sum()} of {known.sum()} bins"
    if scipy.stats.binom.sf(off.sum() - 1, known.sum(), 1 - CONFIDENCE) > 1 - CONFIDENCE:
        return (
            f"{subject} shows no clear miscalibration: it misses the actual mean's interval in {bins}, as chance may."
        )
    worst = np.argmax(np.where(off, np.abs(actual - expected), -1))
    return (
        f"{subject} is miscalibrated: it misses the actual mean's interval in {bins}. At worst it predicts "
        f"{number(expected[worst], 4)} where the actual mean is {number(actual[worst], 4)}."
    )


def _effects(findings: Findings) -> list[str]:
    leading = moving(findings.ranked, findings.diagnoses)[:_LEADING]
    if not leading:
        return ["No input moves the predictions."]
    said = [f"The predictions move most with {joined(leading)}."]
    table = findings.effects
    if table is None or set(table.index.names) - {"model", "variable", "contrast"}:
        return said
    rows = table.reset_index()
    unit = " on the link scale" if table.attrs["scale"] == "link" else ""
    unit += " per unit of exposure" if "exposure" in table.attrs else ""
    what = (
        f"probability of {table.attrs['output']}"
        if table.attrs.get("output_type") == "class" and not unit
        else "prediction"
    )
    for label in leading:
        own = rows[rows["variable"] == label]
        if len(own) and label not in findings.having("linked"):
            contrast = own.loc[own["estimate"].abs().fillna(0).idxmax(), "contrast"]
            amounts = [
                with_interval(row) + (f" in {row['model']}" if "model" in row else "")
                for _, row in own[own["contrast"] == contrast].iterrows()
            ]
            said.append(f"{label}, {contrast}: the mean {what}{unit} changes by {joined(amounts)}.")
    return said


def _verdicts(findings: Findings) -> list[str]:
    meanings = {
        "unknown": "Nothing could be measured for {}: the model predicts NaN or infinity for some rows.",
        "linked": "Other inputs determine {}, so a curve or an effect of one alone means little.",
        "varies": "The effect of {} differs from row to row, so one curve or number is only an average.",
        "differ": "For {}, partial dependence rests on rows that do not occur; read the accumulated profile.",
    }
    said = [
        meaning.format(joined(labels)) for verdict, meaning in meanings.items() if (labels := findings.having(verdict))
    ]
    count = len(findings.ranked)
    idle = count - len(moving(findings.ranked, findings.diagnoses))
    if 0 < idle < count:
        said.append(f"{idle} of the {count} inputs barely {'moves' if idle == 1 else 'move'} the predictions.")
    return said
