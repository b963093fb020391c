"""What the calls that use a model have in common."""

from dataclasses import dataclass

import numpy as np

from pdprof._engines.base import Engine
from pdprof._errors import listing, warn
from pdprof._inputs.frame import Label, select
from pdprof._models.links import logistic
from pdprof._models.model import Predictor
from pdprof._result.layout import Axis
from pdprof._run.bound_inputs import BoundInputs
from pdprof._run.context import Context
from pdprof._run.loop import Chunk, Task
from pdprof._stats.means import Means, Spread
from pdprof._uncertainty.variance import FEWEST_PER_LEVEL


@dataclass(frozen=True, eq=False)
class Baseline(Task[Means, Means]):
    """The mean of the rows' own predictions."""

    engine: Engine
    spread: Spread = Spread.NONE

    def summarise(self, chunk: Chunk) -> Means:
        return chunk.batch.own_means(chunk.rows.weights, chunk.grouping, self.spread)


def result_axes(context: Context) -> dict[str, Axis]:
    groups = context.summary.groups
    return {
        "model": Axis(context.bound.model_names),
        "output": Axis(context.outputs.labels, context.outputs.is_dimension),
        "group": Axis(groups.index if len(groups.names) > 1 else groups.labels),
    }


def describe_response(context: Context) -> dict[str, object]:
    """What the predictions are of, as far as that is known, for the axis of a figure."""
    table, model = context.bound.table, context.models[0]
    target = table.user_named.target if table.roles.target is not None else table.declared_target
    # A model made from arrays keeps the name "price" for np.log(df.price), and only a formula tells what it was.
    stated = {member.facts.response_name for member in context.models if member.facts.has_formula}
    stated |= {member.fits.target_name for member in context.models if member.fits and member.fits.target_name}
    if target is None and len(stated) == 1:
        target = stated.pop()
    own = table.descriptions([target]).get(target, {})
    kinds = {"class": model.classes, "quantile": model.facts.quantiles, "time": model.facts.has_times}
    return {
        "response": own.get("long_name", None if target is None else str(target)),
        "response_units": own.get("units"),
        "output_type": next((kind for kind, applies in kinds.items() if applies), None),
        "link": _link_name(context.models) if model.scale == "link" else None,
    }


def _link_name(models: list[Predictor]) -> str | None:
    inverses, margins = [model.facts.inverse_link for model in models], np.array([[-1.0], [2.0]])
    for name, known in (("log", np.exp), ("logit", logistic)):
        if all(inverse is not None and np.allclose(inverse(margins), known(margins)) for inverse in inverses):
            return name if len(models[0].classes or []) <= 2 else None
    return None


def nan_advice(bound: BoundInputs, otherwise: str = "Drop or fill the rows that the model cannot predict.") -> str:
    """The usual causes of NaN predictions that the models or these rows have, with their remedies."""
    sentences = []
    if any(model.inner_adapter.facts.is_rank_deficient for model in bound.models):
        sentences.append(
            "The model's design is not of full rank, as with a combination of levels that has no rows, or columns that "
            "repeat each other. The data cannot identify a prediction that breaks their pattern, so it is NaN. Fit the "
            "model again with such levels pooled or such terms dropped, or use by= to see the groups that have an "
            "answer."
        )
    is_missing = select(bound.table.frame, bound.columns).isna()
    if is_missing.any(axis=None):
        sentences.append(
            f"{is_missing.any(axis=1).sum():,} rows have gaps in {listing(is_missing.columns[is_missing.any()])}, for "
            "which some models, such as formulas, predict NaN: .dropna(subset=...) leaves them out. For just the "
            "rows of fitting, list the response there too."
        )
    return " ".join(sentences) or otherwise


def warn_of_bad_predictions(bound: BoundInputs, labels: list[Label], where: str = "") -> None:
    advice = nan_advice(bound, "Drop or fill the rows that the model cannot predict, or narrow the grid.")
    warn(
        f"There are NaN or infinite predictions{where} in the profile of {listing(labels)}. They are not skipped: "
        f"every value that they enter is NaN or infinite. {advice}"
    )


def warn_of_rare_levels(labels: list[Label]) -> None:
    if labels:
        warn(
            f"Some levels of {listing(labels)} were fitted on fewer than {FEWEST_PER_LEVEL} rows or clusters, or on "
            "rows without events or with nothing else, so their intervals are NaN. Pool them with other levels."
        )
