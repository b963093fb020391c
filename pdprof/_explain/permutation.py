"""`permutation_importance`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import pandas as pd

from pdprof._docstrings import with_shared_parameters
from pdprof._errors import check_count, listing, warn, warning_once
from pdprof._explain.permutation_shuffles import Shuffler
from pdprof._explain.shared import nan_advice
from pdprof._inputs.frame import Label, as_labels
from pdprof._inputs.roles import Roles
from pdprof._inputs.rows import check_sample_weight, sample_positions
from pdprof._limits import MOST_PREDICTED_ROWS, check_repeats
from pdprof._models.model import BoundModel
from pdprof._partitions import Table
from pdprof._progress import progress_bar
from pdprof._run.bound_inputs import CallOptions
from pdprof._run.drawing import sampled
from pdprof._run.loop import Chunk, Task, run
from pdprof._scores.predictions import Predictions
from pdprof._scores.validate_loss import ChosenLoss, constant_target
from pdprof._scores.validate_rows import RowCounts, RowReader, Usable
from pdprof._types import Columns, Data, EngineName, LossName, Output, PerRow, Scale


@warning_once
@with_shared_parameters
def permutation_importance(
    data: Data,
    model: object,
    target: PerRow | None = None,
    var: Columns | Mapping[Label, Columns] | None = None,
    *,
    loss: LossName = "auto",
    repeats: int = 5,
    by: PerRow | None = None,
    weights: PerRow | None = None,
    exposure: PerRow | None = None,
    features: Columns | None = None,
    categorical: Columns | None = None,
    output: Output = None,
    scale: Scale = "response",
    sample: int | None = None,
    seed: int = 0,
    engine: EngineName = "auto",
    progress: bool | None = None,
) -> pd.DataFrame:
    """Measure how much worse the model fits when a variable's values are shuffled between the rows.

    Pass rows that the model was not fitted on, or folds: on its training rows a flexible model also depends on noise.
    Draw the table with ``.explain.plot()``.

    Parameters
    ----------
    {data}
    {model}
    {target}
    var : column label, list of labels, or dict, optional
        The columns to shuffle, one at a time. A dict gives a name to each set of columns to shuffle together. Default:
        each of the model's inputs.
    {loss}
    repeats : int, default 5
        How many shuffles to average, at most 10,000.
    by : column label, array or Series, or a list of those, optional
        Shuffle and score the rows within each group. The table gets an index level for each entry.
    {weights}
    {exposure}
    {features}
    categorical : column label or list of labels, optional
        Has no effect, since codes are shuffled like any other values. It lets one dict of options serve several calls.
    {output_scored}
    scale : {"response"}, default "response"
        A loss is on the scale of the target, so "link" is refused.
    sample : int, optional
        Work from a random sample of this many rows. Default: all rows, or 100,000 of a Dask frame.
    seed : int, default 0
        Seeds the shuffles, and any sample of rows.
    {engine}
    {progress}

    Returns
    -------
    DataFrame
        Indexed by ``variable``, largest first, after the groups and ``model`` for a dict. ``attrs`` name the ``loss``,
        the ``target``, and the class as ``output``.

        - ``importance``: the mean rise in loss.
        - ``se``: its standard error between shuffles. It says whether to repeat more, and not how the result would vary
          with other rows.
        - ``ratio``: the shuffled loss over the model's own.

    See Also
    --------
    pdprof.importance : How much a variable moves the predictions, which needs no target.
    pdprof.validate : The model's own loss.

    Notes
    -----
    The measure is that of Breiman (2001), for any model and loss. With weights, a row gives its value to others in
    proportion to its weight. Like partial dependence, shuffling makes up rows that may not exist when inputs are
    correlated. Shuffle such inputs together, with a dict in `var`.

    References
    ----------
    Breiman, L. (2001). Random forests. *Machine Learning* 45(1), 5-32.

    Examples
    --------
    >>> import pandas as pd
    >>> import pdprof
    >>> df = pd.DataFrame({"a": range(50), "b": [0, 1] * 25})
    >>> df["y"] = df.a + df.b + 1
    >>> table = df.explain.permutation_importance(lambda d: d.a + d.b, "y")
    >>> table.index.tolist(), table.columns.tolist()
    (['a', 'b'], ['importance', 'se', 'ratio'])
    """
    check_count("repeats", repeats)
    check_repeats(repeats)
    if scale != "response":
        raise ValueError(f"scale={scale!r} cannot be scored: a loss is on the scale of the target. Leave it out.")
    options = CallOptions(features, categorical, output, scale, sample, seed, engine, progress)
    roles = Roles.given(weights=weights, exposure=exposure, by=by, target=target)
    return run_permutation(Predictions.open(data, model, roles, options), var=var, loss=loss, repeats=repeats)


def run_permutation(
    predictions: Predictions,
    *,
    var: Columns | Mapping[Label, Columns] | None = None,
    loss: object = "auto",
    repeats: int = 5,
) -> pd.DataFrame:
    if not all(predictions.models):
        raise TypeError("Shuffling needs a fitted model or a function. Predictions cannot respond to it.")
    bound = predictions.bound.in_memory(MOST_PREDICTED_ROWS)
    sets = _sets(var, bound.table, bound.models)
    chosen = ChosenLoss.of(loss, bound.models, bound.table.roles.exposure is not None)
    reader = RowReader.of(predictions.on(_sampled(bound.table, bound.options)), chosen)
    reading = _ReadUsable(reader)
    rows = run(reader.table, [reading])[reading]
    bound = replace(bound, table=reader.table.holding(reader.table.rows.take(rows.positions)))

    count, shuffles = len(bound.models), len(sets) * repeats
    shufflers = [Shuffler.of(bound, reader, chosen, rows, index, shuffles) for index in range(count)]
    with progress_bar(bound.options.progress, "Shuffling", count * shuffles) as advance:
        blocks = np.array([shuffler.importances(sets, repeats, advance) for shuffler in shufflers])
    has_rows = np.bincount(rows.groups, minlength=reader.groups.count) > 0
    if unknown := list(compress(sets, np.isnan(blocks[:, has_rows, :, 0]).any(axis=(0, 1)))):
        warn(
            f"The importance of {listing(unknown)} is NaN, since shuffling makes rows that have no prediction. Shuffle "
            f"columns that depend on each other together, with a dict in var=. {nan_advice(bound, '')}".rstrip()
        )

    variables = pd.Index(list(sets), name="variable", tupleize_cols=False)
    inner = [predictions.index.rename("model"), variables] if predictions.several else [variables]
    by_variable = blocks.swapaxes(0, 1).reshape(-1, len(sets), 3)
    columns = ["importance", "se", "ratio"]
    result = pd.DataFrame(by_variable.reshape(-1, 3), reader.groups.named_apart(columns).nested(*inner), columns)
    order = np.argsort(-by_variable[..., 0], kind="stable") + len(sets) * np.arange(len(by_variable))[:, None]
    result = result.iloc[order.ravel()]
    engines = dict.fromkeys(shuffler.engine_name for shuffler in shufflers)
    result.attrs = predictions.scored | {"loss": chosen.name, "repeats": repeats, "engine": "; ".join(engines)}
    return result


def _sampled(table: Table, options: CallOptions) -> Table:
    """The rows that `sample` asks for, each with all of its copies."""
    if table.roles.original is None or options.sample is None:
        return sampled(table, options, len(table.frame))
    numbers = table.rows.is_first_copy.cumsum() - 1
    drawn = sample_positions(numbers[-1] + 1, options.sample, options.seed)
    rows = table.rows.take(np.flatnonzero(np.isin(numbers, drawn)))
    check_sample_weight(rows)
    return table.holding(rows)


def _sets(
    var: Columns | Mapping[Label, Columns] | None, table: Table, models: list[BoundModel]
) -> dict[Label, list[Label]]:
    """The columns to shuffle together, by the name of their row in the result."""
    if isinstance(var, Mapping):
        if not var:
            raise ValueError("var is empty. Name some columns to shuffle, or leave it out for all inputs.")
        sets = {name: as_labels(labels, table.frame, f"var[{name!r}]") for name, labels in var.items()}
    else:
        inputs = [label for model in models for label in model.inputs if label != table.named.target]
        sets = {label: [label] for label in as_labels(inputs if var is None else var, table.frame, "var")}
    named = dict.fromkeys(label for labels in sets.values() for label in labels)
    if table.named.exposure is not None and table.named.exposure in named:
        raise ValueError(f"{table.named.exposure!r} is the exposure, which is no variable. Leave it out of var.")
    if ignored := [label for label in named if not any(label in model.columns for model in models)]:
        warn(f"The model does not take {listing(ignored)} as input, so shuffling it changes nothing.")
    return sets


@dataclass(frozen=True, eq=False)
class _ReadUsable(Task[tuple[Usable, RowCounts], Usable]):
    reader: RowReader

    def summarise(self, chunk: Chunk) -> tuple[Usable, RowCounts]:
        return self.reader.read(chunk)

    def finish(self, summary: tuple[Usable, RowCounts], table: Table) -> Usable:
        usable, counts = summary
        self.reader.check(counts, usable)
        if cause := constant_target(usable.observed):
            warn(f"These importances say nothing of the fit: {self.reader.target} {cause}.")
        empty = np.bincount(usable.groups, minlength=self.reader.groups.count) == 0
        if empty.any():
            warn(f"Group {listing(compress(self.reader.groups.labels or [], empty))} has no usable row, and gets NaN.")
        return usable
