"""What the calls that use a model have in common."""

from dataclasses import dataclass

import numpy as np

from pdprof._engines.base import Engine
from pdprof._errors import listing, warn
from pdprof._inputs.frame import Label, select
from pdprof._models.fits import Refits
from pdprof._models.layers import AtTimes
from pdprof._models.links import logistic
from pdprof._models.model import Predictor
from pdprof._result.layout import Axis
from pdprof._run.loop import Chunk, Task
from pdprof._run.study import Study
from pdprof._stats.means import Means, Spread


@dataclass(frozen=True, eq=False)
class Baseline(Task[Means, Means]):
    """The mean of the rows' own predictions."""

    engine: Engine
    spread: Spread = Spread.NONE

    def summarise(self, chunk: Chunk) -> Means:
        return chunk.batch.own_means(chunk.rows.weights, chunk.grouping, self.spread)


def study_axes(study: Study) -> dict[str, Axis]:
    groups = study.survey.groups
    return {
        "model": Axis(study.setup.model_names),
        "output": Axis(study.outputs.labels, study.outputs.is_dimension),
        "group": Axis(groups.index if len(groups.names) > 1 else groups.labels),
    }


def describe_response(study: Study) -> dict[str, object]:
    """What the predictions are of, as far as that is known, for the axis of a figure."""
    table, model = study.setup.table, study.models[0]
    target = table.named.target if table.roles.target is not None else table.declared_target
    # A model made from arrays keeps the name "price" for np.log(df.price), and only a formula tells what it was.
    stated = {one.adapter.response_name for one in study.models if getattr(one.adapter, "formula", None)}
    stated |= {one.fits._target for one in study.models if isinstance(one.fits, Refits) and one.fits._target}
    if target is None or str(target).startswith("<"):
        target = stated.pop() if len(stated) == 1 and not str(next(iter(stated))).startswith("<") else None
    own = table.descriptions([target]).get(target, {})
    kinds = {"class": model.classes, "quantile": model.adapter.quantiles, "time": isinstance(model.adapter, AtTimes)}
    return {
        "response": own.get("long_name", None if target is None else str(target)),
        "response_units": own.get("units"),
        "output_type": next((kind for kind, applies in kinds.items() if applies), None),
        "link": _link_name(study.models) if model.scale == "link" else None,
    }


def _link_name(models: list[Predictor]) -> str | None:
    inverses, margins = [model.adapter.inverse_link for model in models], np.array([[-1.0], [2.0]])
    for name, known in (("log", np.exp), ("logit", logistic)):
        if all(inverse is not None and np.allclose(inverse(margins), known(margins)) for inverse in inverses):
            return name if len(models[0].classes or []) <= 2 else None
    return None


def gaps_hint(study: Study) -> str:
    """A sentence on the usual cause of NaN predictions, if these rows have it."""
    rows = select(study.table.schema, study.setup.columns).isna()
    if not rows.any(axis=None):
        return ""
    return (
        f" {rows.any(axis=1).sum():,} rows have gaps in {listing(rows.columns[rows.any()])}, for which some models, "
        "such as formulas, predict NaN: .dropna(subset=...) leaves them out."
    )


def warn_of_bad_predictions(labels: list[Label], where: str = "", hint: str = "") -> None:
    warn(
        f"The model gave NaN or infinite predictions{where} in the profile of {listing(labels)}. They are not "
        "skipped: every value that they enter is NaN or infinite. Drop or fill the rows that the model cannot "
        f"predict, or narrow the grid.{hint}"
    )
