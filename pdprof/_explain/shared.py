"""What the calls that use a model have in common."""

from dataclasses import dataclass

from pdprof._engines.base import Engine
from pdprof._errors import listing, warn
from pdprof._inputs.frame import Label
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


def warn_of_bad_predictions(labels: list[Label], where: str = "") -> None:
    warn(
        f"The model gave NaN or infinite predictions{where} in the profile of {listing(labels)}. They are not "
        "skipped: every value that they enter is NaN or infinite. Drop or fill the rows that the model cannot "
        "predict, or narrow the grid."
    )
