"""A report's tables as the text of their cells."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from pdprof._inputs.frame import Label
from pdprof._report import words
from pdprof._report.findings import Findings
from pdprof._result.user_labels import Labels

#: Each metric's name, and what it means.
METRICS = {
    "loss": ("Error", "the average error of the predictions; lower is better"),
    "null_loss": ("Error of a constant", "the same, if every row got one and the same prediction"),
    "d2": ("Share removed", "the share of a constant's error which the model removes (R² or D²)"),
    "miscalibration": ("Miscalibration", "the error that would go if the predictions were adjusted, in the same order"),
    "discrimination": ("Discrimination", "how much of a constant's error those adjusted predictions would remove"),
    "gini": ("Gini", "how well the predictions rank the rows; 0 is no better than chance"),
    "auc": ("AUC", "how often a row with the outcome is ranked above one without; 0.5 is chance, and 1 is perfect"),
    "actual_over_expected": ("Actual / expected", "the actual total over the predicted total; 1 is right"),
    "coverage": ("Coverage", "the share of outcomes at or below the prediction"),
}


class TextTable(NamedTuple):
    header: list[str]
    rows: list[list[str]]  # the first `labels` cells of each name it
    labels: int = 1


@dataclass(frozen=True)
class TextTables:
    findings: Findings
    labels: Labels

    def metrics(self, table: pd.DataFrame) -> TextTable:
        """Metrics down, and models across."""
        models, metrics, versus = table.index.unique("prediction"), list(table.index.unique("metric")), ""
        if "versus" in table.attrs:
            versus = f" − {self.labels(table.attrs['versus_label'])}"
            metrics.remove("null_loss")
        rows = [
            [METRICS[metric][0], *(words.with_interval(table.loc[(model, metric)]) for model in models)]
            for metric in metrics
        ]
        return TextTable(["", *(self.labels(model) + versus for model in models)], rows)

    def groups(self, summary: pd.DataFrame, validation: pd.DataFrame | None) -> TextTable:
        means = {
            name: text
            for name, text in {"expected": "Mean prediction", "actual": "Actual mean"}.items()
            if name in summary
        }
        wanted = ["actual_over_expected", "auc" if "auc" in summary else "gini", "d2", "coverage"]
        scores = {} if validation is None else dict(validation.iterrows())
        metrics = [metric for metric in wanted if (*summary.index[0], metric) in scores]
        rows, texts = [], _aligned(summary, list(means))
        for (group, model), count, cells in zip(summary.index, summary["n"], texts, strict=True):
            names = [words.group_name(self.findings, group, self.labels), *self._model(model)]
            measured = [words.with_interval(scores[group, model, metric]) for metric in metrics]
            rows.append([*names, f"{count:,}", *cells, *measured])
        header = ["Group", *self._model_header]
        return TextTable([*header, "Rows", *means.values(), *(METRICS[name][0] for name in metrics)], rows, len(header))

    def spots(self) -> TextTable | None:
        spots = self.findings.fit.spots
        if spots is None or spots.table.empty:
            return None
        has_classes, rows = "output" in spots.table.reset_index(), []
        means = words.aligned(spots.table["expected"])
        for rule, expected, (_, row) in zip(spots.rules, means, spots.table.reset_index().iterrows(), strict=True):
            whose = "".join(f"{name}: " for name in self._model(row["prediction"]))  # a column would not fit a phone
            names = [whose + words.rule_name(rule, self.labels)]
            if has_classes:
                names.append(words.class_name(self.findings, row["output"], self.labels))
            actual = words.with_interval(row.rename({"actual": "estimate"}))
            rows.append([*names, f"{row['share']:.0%}", expected, actual])
        header = ["Where", *(["Outcome"] if has_classes else [])]
        return TextTable([*header, "Share", "Expected", "Actual, estimated"], rows, len(header))

    def effects(self, table: pd.DataFrame) -> TextTable:
        others: list[Any] = [name for name in table.index.names if name not in ("variable", "contrast")]
        flat = table.reset_index()
        order = flat.groupby(["variable", "contrast"], sort=False).ngroup().argsort(kind="stable")
        rows, flat = [], flat.iloc[order]
        for (_, row), means in zip(flat.iterrows(), _aligned(flat, ["before", "after"]), strict=True):
            change = words.contrast_name(table, row["variable"], row["contrast"], self.labels)
            names = [self.labels(row["variable"]), change, *(self.labels(row[name], of=str(name)) for name in others)]
            rows.append([*names, *means, words.with_interval(row)])
        header = [
            "Input",
            "Change",
            *({"model": "Model", "output": "Outcome"}.get(str(name), "Group") for name in others),
        ]
        return TextTable([*header, "Before", "After", "Effect"], rows, len(header))

    def relativities(self, table: pd.DataFrame) -> TextTable:
        """Levels down, and models across."""
        models = list(table.index.unique("model"))
        sizes = {name: text for name, text in {"n": "Rows", "exposure": "Exposure"}.items() if name in table}
        by_level: dict[tuple[Label, str], dict[Label, pd.Series]] = {}
        for (model, label, level), (_, row) in zip(table.index, table.iterrows(), strict=True):
            by_level.setdefault((label, level), {})[model] = row
        rows = []
        for (label, level), by_model in by_level.items():
            first = next(iter(by_model.values()))
            name = self.labels(level, of=str(label)) + (" (base)" if level == first["base"] else "")
            ratios = [words.with_interval(by_model[model]) if model in by_model else "–" for model in models]
            rows.append([self.labels(label), name, *(words.number(first[size]) for size in sizes), *ratios])
        titles = (
            [f"Relativity in {self.labels(model)}" for model in models] if self.findings.is_dict else ["Relativity"]
        )
        return TextTable(["Input", "Level", *sizes.values(), *titles], rows, labels=2)

    def pairs(self, table: pd.DataFrame) -> TextTable:
        sizes = words.aligned(table["h_pairwise"])
        rows = [
            [f"{self.labels(first)} × {self.labels(second)}", *self._model(model), size, f"{share:.1%}"]
            for (model, first, second), size, share in zip(table.index, sizes, table["h2_pairwise"], strict=True)
        ]
        header = ["Pair", *self._model_header]
        return TextTable([*header, "Size", "Share"], rows, len(header))

    @property
    def _model_header(self) -> list[str]:
        return ["Model"] if self.findings.is_dict else []

    def _model(self, name: Label) -> list[str]:
        return [self.labels(name)] if self.findings.is_dict else []


def _aligned(table: pd.DataFrame, columns: list[str]) -> list[list[str]]:
    """By row: these columns as text, all with the same decimals."""
    texts = iter(words.aligned(table[columns].to_numpy().ravel()))
    return [[next(texts) for _ in columns] for _ in table.index]
