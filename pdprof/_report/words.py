"""Numbers and names as text, and the sentences of a report that belong to no check."""

import math
from collections.abc import Iterable

import pandas as pd

from pdprof._inputs.frame import Label
from pdprof._report.findings import LEAST_ROWS, MUCH_EXTRAPOLATION, Findings, influential
from pdprof._result.contrasts import ContrastEnds
from pdprof._result.rules import Rule
from pdprof._result.user_labels import Labels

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


def aligned(values: Iterable[float], error: float = 0.0) -> list[str]:
    """A column's numbers with the same decimals: three digits of the largest, less any that `error` hides."""
    values = list(values)
    largest = max((abs(value) for value in values if math.isfinite(value)), default=0.0)
    if not 1e-6 < largest < 1e12:
        return [number(value) for value in values]
    decimals = max(2 - math.floor(math.log10(largest)), 0)
    if error > 0:
        decimals = min(decimals, round(-math.log10(error)))

    def text(value: float) -> str:
        would_vanish = not error and 0 < abs(value) < 10**-decimals
        if would_vanish or not math.isfinite(value):
            return number(value, 1)
        return f"{round(value, decimals):z,.{max(decimals, 0)}f}".replace("-", "−")

    return [text(value) for value in values]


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


def joined(names: Iterable[object], most: int = _MOST_NAMED) -> str:
    texts = [str(name) for name in names]
    if len(texts) > most + 1:
        return f"{', '.join(texts[:most])} and {len(texts) - most} more"
    return " and ".join(filter(None, [", ".join(texts[:-1]), texts[-1]]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def contrast_name(effects: pd.DataFrame, variable: Label, contrast: str, labels: Labels) -> str:
    ends = ContrastEnds.in_table(effects.attrs, str(variable), contrast)
    return contrast if ends is None else ends.words(str(variable), labels)


def rule_name(rule: Rule, labels: Labels) -> str:
    """Such as "(income ≤ 99 or missing) and age > 30", where the rule's own comma could be misread."""
    if len(rule.clauses) < 2:
        return rule.words(labels)
    texts = [clause.words(labels) for clause in rule.clauses]
    text = " and ".join(f"({text})" if " or " in text or " nor " in text else text for text in texts)
    return text if rule.number == 1 else f"{text} ({rule.number})"


def group_name(findings: Findings, group: Label, labels: Labels) -> str:
    return labels(group, of=", ".join(map(str, findings.settings.roles["by"])))


def class_name(findings: Findings, label: Label, labels: Labels) -> str:
    (target,) = findings.settings.roles.get("target", [None])
    return labels.of_level(str(target), label) or labels(label, of="output")


def predicted(findings: Findings, labels: Labels) -> str:
    """What the predictions are of. Without the class, no reader can tell whether a rise is good news."""
    roles = findings.settings.roles
    (target,) = roles.get("target", [None])
    if findings.classes is not None:
        classes = [class_name(findings, label, labels) for label in findings.classes]
        which = f"is {classes[0]}" if len(classes) == 1 else f"is each of {joined(classes)}"
        return f"the probability that {'the class' if target is None else labels(target)} {which}"
    outcome = "the outcome" if target is None else labels(target)
    if "exposure" not in roles:
        return outcome
    (exposure,) = roles["exposure"]
    return f"{outcome} per unit of exposure{'' if exposure is None else f' ({labels(exposure)})'}"


def cautions(findings: Findings, labels: Labels) -> list[str]:
    """What bears on the whole page. A warning's own text is never repeated, since it may quote a rare value."""
    fit, facts = findings.fit, findings.cautions
    on_names = [
        (findings.unexamined, "Not examined: {}."),
        (findings.withheld.inputs, "Not examined, since too few rows differ from the rest: {}."),
        (facts.unseen_levels, "Some categories of {} were not in the data that a model was built on."),
        (
            facts.numbers_as_text,
            "The values of {} look like numbers, but are stored as text and treated as categories.",
        ),
        (facts.split_clusters, "Related rows were used both to build and to test {}, so the fit may look too good."),
        (
            facts.ignored_clusters,
            "The effects of {} get no interval, since its own treats related rows as independent.",
        ),
    ]
    said = [sentence.format(joined(map(labels, names))) for names, sentence in on_names if names]
    if fit.validation is not None:
        if fit.scored_rows < findings.settings.rows:
            said.append(f"The fit is judged on {fit.scored_rows:,} of the {findings.settings.rows:,} rows.")
        if fit.has_stand_in_loss:
            loss = loss_name(fit.validation.attrs["loss"])
            said.append(f"The {loss} stands in for the usual measure of error, which some rows' values do not allow.")
    if facts.warnings:
        said.append(
            f"The author of this page got {counted(facts.warnings, 'technical warning')} while making it. "
            "Warnings can quote the data, so ask the author for them."
        )
    return said


def privacy(findings: Findings, labels: Labels) -> list[str]:
    """What was pooled or left out for having too few rows."""
    withheld = findings.withheld
    said = [f"Categories, groups and bands of fewer than {LEAST_ROWS} rows are pooled as “(other)” or left out."]
    if withheld.levels:
        said.append(f"Rare categories of {joined(map(labels, withheld.levels))} are not shown.")
    if withheld.curves:
        names = joined(map(labels, withheld.curves))
        said.append(f"No curve or effect is shown for {names}: too few rows share any two values.")
    if withheld.rows:
        said.append(f"Curves and effects leave out {counted(withheld.rows, 'row')} with a rare category or a rare gap.")
    if withheld.has_classes:
        said.append("Rare outcomes are not named, and their rows are not scored.")
    return said


def drivers(findings: Findings, labels: Labels) -> list[str]:
    """Which inputs the predictions depend on most, and how."""
    unknown = findings.having("unknown")
    leading = [label for label in influential(findings.ranked, findings.models) if label not in unknown][:_LEADING]
    is_partial = bool(findings.unexamined or findings.withheld.inputs)
    if not leading:
        return [] if unknown else [f"The predictions depend on no input{' examined' if is_partial else ''}."]
    start = "Of the inputs examined, the" if is_partial else "The"
    said = [f"{start} predictions depend most on {_leading_by_model(findings, leading, labels)}."]
    for label in leading:
        said += filter(None, [_largest_effect(findings, label, labels), _where_missing(findings, label, labels)])
    count = len(findings.ranked)
    if idle := count - len(influential(findings.ranked, findings.models)):
        said.append(f"{idle} of the {count} inputs {'has' if idle == 1 else 'have'} almost no effect.")
    return said


def _leading_by_model(findings: Findings, overall: list[Label], labels: Labels) -> str:
    leading = {}
    for model in findings.models:
        is_measured = ~model.diagnosis["verdict"].isin(["negligible", "unknown"])
        leading[model.name] = [labels(label) for label in model.importance[is_measured].nlargest(_LEADING).index]
    if all(names == leading[findings.names[0]] for names in leading.values()):
        return joined(map(labels, overall))
    return "; ".join(f"{joined(names or ['none'])} in {labels(model)}" for model, names in leading.items())


def _largest_effect(findings: Findings, label: Label, labels: Labels) -> str | None:
    table = findings.effects if findings.relativities is None else findings.relativities.ratios
    if table is None or "output" in table.index.names or label in findings.having("linked"):
        return None
    rows = table.reset_index()
    effects = rows[(rows["variable"] == label) & rows["estimate"].notna()]
    if effects.empty:
        return None
    contrast = str(effects.loc[(effects["after"] - effects["before"]).abs().idxmax(), "contrast"])
    amounts = joined(
        with_interval(row) + (f" in {labels(row['model'])}" if "model" in row else "")
        for _, row in effects[effects["contrast"] == contrast].iterrows()
    )
    subject = "the average prediction"
    if table.attrs["scale"] == "link":
        subject = "the model's average internal score"
    verb = "changes by" if findings.relativities is None else "is multiplied by"
    text = f"{labels(label)}, {contrast_name(table, label, contrast, labels)}: {subject} {verb} {amounts}."
    if max(findings.by_model(label, "extrapolation").values()) >= MUCH_EXTRAPOLATION:
        text += " This leans on combinations of inputs that are unlike any real row."
    return text


def _where_missing(findings: Findings, label: Label, labels: Labels) -> str | None:
    shifts = {name: shift for name, shift in findings.by_model(label, "missing_effect").items() if math.isfinite(shift)}
    if not any(shifts.values()):
        return None
    is_pooled = any(model.pools_outputs for model in findings.models)
    amounts = joined(
        number(abs(shift) if is_pooled else shift, 2) + (f" in {labels(name)}" if findings.is_dict else "")
        for name, shift in shifts.items()
    )
    if is_pooled:
        each = "output" if findings.classes is None else "class's probability"
        return f"{labels(label)}, known → missing: a typical {each} rises or falls by about {amounts}."
    return f"{labels(label)}, known → missing: the average prediction changes by about {amounts}."
