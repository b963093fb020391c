"""Say which class a result is of. Without that, no reader can tell whether a rise is good news."""

from pdprof._inputs.frame import Label
from pdprof._models.model import Predictor
from pdprof._result.labels import as_plain


def single_class(model: Predictor) -> Label:
    """The one class that a probed model predicts; None if it predicts several, or is no classifier."""
    labels = model.outputs.labels or []
    return as_plain(labels[0]) if model.classes is not None and len(labels) == 1 else None


def class_caption(label: Label) -> str | None:
    """Such as "class 'bad'". None for no class, and for 1 and True, which go without saying."""
    return None if label is None or label == 1 else f"class {label!r}"
