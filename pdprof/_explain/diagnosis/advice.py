"""A verdict in words: what was found, how large it is, and what to do next."""

import math
from typing import cast

from pdprof._errors import listing
from pdprof._explain.diagnosis.evidence import Evidence
from pdprof._explain.diagnosis.measures import LEAST_GAP, LEAST_IMPORTANCE
from pdprof._explain.linked.search import Linked
from pdprof._result.class_name import class_caption

_BORROWED = 0.2  # the `ld_gap` from which local dependence is worth a word
_FAR_SHARE = 0.05  # the `extrapolation` from which it is worth a word
_MOSTLY = 0.4  # of the scatter
_CLEAR = 0.12  # of the predictions' spread: about what one input must account for, if a split is to pass


def advise(evidence: Evidence) -> str:
    """The sentences of the column `advice`."""
    if evidence.verdict == "unknown":
        return "Trust no profile of it: moving it gives predictions that are NaN or infinite. The warning says why."
    if evidence.measures.is_constant and evidence.verdict == "negligible":
        return "It is constant in these rows, so no profile can show what it does."
    wording = {"negligible": _negligible, "linked": _linked, "varies": _varies, "differ": _differ, "agree": _agree}
    text = wording[evidence.verdict](evidence)
    return text if evidence.verdict == "negligible" else text + _off_the_curve(evidence)


def _off_the_curve(evidence: Evidence) -> str:
    """Sentences on missing values and rare levels, where they matter."""
    measures, text = evidence.measures, ""
    missing, rare = measures.size.where_missing, measures.size.rare
    if missing and measures.matters(missing) and not math.isnan(evidence.missing_effect):
        way = "different" if len(missing.mean) > 1 else "higher" if evidence.missing_effect > 0 else "lower"
        text += f" That includes its gaps, where the prediction is about {_amount(abs(evidence.missing_effect))} {way}."
    if rare and measures.matters(rare):
        text += " That includes rare levels, which its curve leaves out unless profile() is given them in grid=."
    return text


def _negligible(evidence: Evidence) -> str:
    if evidence.measures.largest_change < 1e-9:
        text = "Nothing to read: the predictions do not respond to it."
    else:
        text = f"Nothing to read: {_size(evidence)}, under {LEAST_IMPORTANCE:.0%} of the predictions' spread."
    if evidence.link:
        return f"{text} It {evidence.link.relation}, so its effect may show there."
    if evidence.correlated and evidence.measures.ld_gap >= _BORROWED:
        return f"{text} Any slope in local dependence is borrowed from inputs such as {_named(evidence.partner)}."
    return text


def _linked(evidence: Evidence) -> str:
    link = cast(Linked, evidence.link)
    if link.exact:
        remedy = "Derive one from the rest with wrap(prepare=...), so that they move together"
    else:
        remedy = "Move them together with wrap(prepare=...), or refit without the near copies"
    also = "" if evidence.interacts_with is None else f", and that changes with {_named(evidence.interacts_with)}"
    return (
        f"It {link.relation}, so no curve of it alone means much. {remedy}. "
        f"Taken alone, {_size(evidence, with_largest_change=False)}{also}."
    )


def _varies(evidence: Evidence) -> str:
    measures = evidence.measures
    size = (
        f"on average {_size(evidence, with_largest_change=False)}, "
        f"and its effect varies between rows with a standard deviation of {_share(evidence, measures.heterogeneity)}"
    )
    # Rows that partial dependence makes up would also decide where the regions lie.
    is_tied = evidence.correlated and measures.al_gap >= LEAST_GAP
    call = f"regions(model, {_named(evidence.label)}" + (", 'accumulated')" if is_tied else ")")
    if is_tied:
        prefer = f" Prefer the accumulated profile, since it moves with {_named(evidence.partner)}."
    else:
        prefer = _mixed_in(evidence)
    if evidence.interacts_with is None:
        return f"Its effect differs from row to row, with no one input: {size}. Try {call}.{prefer}"
    if evidence.accounted >= _MOSTLY or measures.heterogeneity**2 * evidence.accounted >= _CLEAR**2:
        modifier = _named(evidence.interacts_with)
        return f"Its effect changes with {modifier}: {size}. Look for where with {call}.{prefer}"
    return (
        f"Its effect changes with several inputs, most with {_named(evidence.interacts_with)} "
        f"({evidence.accounted:.0%} of the scatter): {size}. "
        f"Try {call}, though no one split may matter.{prefer}"
    )


def _differ(evidence: Evidence) -> str:
    gap = max(evidence.measures.al_gap, evidence.response_gap)
    text = (
        f"Prefer the accumulated profile, in which {_size(evidence)}. "
        f"Partial dependence differs from it by {_share(evidence, gap)}"
    )
    if evidence.response_gap:
        text += " in the response, though not on the link scale"
    if not evidence.correlated:
        return f"{text}. No one input moves with it, so few rows for each step may be the cause: check with ci=0.95."
    text += f": it ignores the tie to {_named(evidence.partner)}"
    if evidence.measures.extrapolation >= _FAR_SHARE:
        text += f", and {evidence.measures.extrapolation:.0%} of its rows lie far from real data"
    return f"{text}."


def _agree(evidence: Evidence) -> str:
    return f"Read partial dependence or the accumulated profile, which agree: {_size(evidence)}.{_mixed_in(evidence)}"


def _mixed_in(evidence: Evidence) -> str:
    if not evidence.correlated or evidence.measures.ld_gap < _BORROWED:
        return ""
    return f" Since it moves with {_named(evidence.partner)}, local dependence mixes in other inputs' effects."


def _size(evidence: Evidence, with_largest_change: bool = True) -> str:
    measures = evidence.measures
    is_margin = math.isnan(evidence.response_importance)
    amount = (
        _share(evidence, measures.size.overall / measures.sd) if is_margin else _amount(evidence.response_importance)
    )
    whose = f" for {caption}" if (caption := class_caption(evidence.output)) else ""
    text = f"it moves the prediction{whose} by about {amount}"
    if with_largest_change and measures.is_small and not measures.is_negligible:
        return f"{text}, but for a few rows or values by as much as {_share(evidence, measures.largest_change)}"
    return text


def _share(evidence: Evidence, share: float) -> str:
    """A share of the predictions' standard deviation, in the response's units where the model has those."""
    if math.isnan(evidence.response_sd):
        return f"{_amount(share * evidence.measures.sd)} on the link scale"
    return _amount(share * evidence.response_sd)


def _amount(value: float) -> str:
    """The value as text, to two significant digits."""
    rounded = float(f"{value:.2g}")
    return f"{rounded:,.0f}" if 10 <= rounded < 1e12 else f"{rounded:g}"


def _named(label: object) -> str:
    return listing([label])
