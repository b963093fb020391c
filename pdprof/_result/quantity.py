"""What a result's values are called, and their units: for its own attributes, and for the axis of a figure."""

import re
from collections.abc import Hashable, Mapping
from typing import Any

import xarray as xr

from pdprof._result.transformed import Transform, is_centred
from pdprof._result.user_labels import NO_LABELS, Labels

Attrs = Mapping[Hashable, Any]

_LINKS = {"logit": "log odds", "log": "natural log"}  # "log scale" is kept for a compressed axis
#: An exposure whose name is that of its unit, such as "years" or "person-days".
_UNIT = re.compile(r"((?:(?:person|policy)[ _-])?(?:year|month|week|day|hour|mile))s?", re.IGNORECASE)
#: The long name of each field on the curves' scale, around the name of its quantity.
_LONG_NAMES = {
    "yhat": "{curve}",
    "se": "standard error of {curve}",
    "lower": "{curve}, lower end of the band",
    "upper": "{curve}, upper end of the band",
    "band_margin": "half-width of a symmetric band of {curve}",
    "band_skew": "second-order term of the error of {curve}",
    "yhat_error": "error of {curve} from fitting the model",
    "yhat_missing": "{curve}, where the variable is missing",
    "ice": "{row}",
    "row_prediction": "{row}, at the row's own values",
    "baseline": "{baseline}",
}
_OF_TARGET = ("observed", "predicted")


def response_name(attrs: Attrs, labels: Labels, unknown: str = "response") -> str:
    """Such as "claims per year", or "claims per unit of payroll"."""
    name = labels(known_response(attrs) or unknown)
    exposure = attrs.get("exposure")
    if exposure is None:
        return name
    size = "exposure" if exposure == "given" else labels(exposure)
    unit = _UNIT.fullmatch(size)
    return f"{name} per {unit[1]}" if unit else f"{name} per unit of {size}"


def known_response(attrs: Attrs) -> str:
    name = attrs.get("response") or attrs.get("target") or ""
    return "" if name == "given" else str(name)


def prediction_name(attrs: Attrs, labels: Labels, output: object = None) -> str:
    """Without its units or scale. `output` is the one class, quantile or time that is shown, if there is one."""
    response, kind = known_response(attrs), attrs.get("output_type")
    name = ("predicted " if response else "") + response_name(attrs, labels, "prediction")
    shown = None if output is None else labels(output, of="output")
    is_response = attrs.get("scale") != "link"
    if kind == "class" and is_response:
        event = _event(attrs, labels, output)
        return f"probability of {event}" if event else "probability"
    if kind == "time" and is_response:
        return "probability of surviving" + ("" if shown is None else f" to {shown}")
    if shown is None or output == response:
        return name
    return f"{name}, {shown} quantile" if kind == "quantile" else f"{name} for {shown}"


def _event(attrs: Attrs, labels: Labels, output: object) -> str:
    """Such as "default = yes", or as much of that as is known."""
    shown = None if output is None else labels(output, of="output")
    return " = ".join(text for text in (labels(known_response(attrs)), shown) if text)


def ratio_name(ratio: str, attrs: Attrs, labels: Labels, output: object = None) -> str:
    """Such as "relativity of predicted claims", or just `ratio` if the response is unknown. An exposure cancels."""
    if attrs.get("output_type") == "class" and attrs.get("link") == "logit":
        event = _event(attrs, labels, output)
        return f"{ratio} for {event}" if event else ratio
    subject = prediction_name({**attrs, "exposure": None}, labels, output)
    return ratio if subject == "prediction" else f"{ratio} of {subject}"


def units_note(attrs: Attrs, with_units: bool = True) -> str:
    """The scale or the units, in brackets."""
    if attrs.get("scale") == "link":
        return f" ({_LINKS.get(attrs.get('link', ''), 'link scale')})"
    units = attrs.get("response_units")
    return f" ({units})" if units and with_units and attrs.get("output_type") not in ("class", "time") else ""


def value_name(ds: xr.Dataset, labels: Labels, is_effect: bool, with_units: bool = True) -> str:
    """Such as "centred predicted ozone (ppb)". `is_effect` is for accumulated effects."""
    output = ds["output"].item() if "output" in ds.coords and not ds["output"].ndim else None
    name, is_difference = prediction_name(ds.attrs, labels, output), "versus" in ds.attrs
    start = "centred " if is_centred(ds) else ""
    if is_difference:
        start += "difference in "
    if is_effect and "centered" not in ds.coords:
        start += "effect on "
    transform = Transform.of(ds)
    if transform is None:
        return start + name + units_note(ds.attrs, with_units)
    units, is_odds = ds.attrs.get("response_units"), ds.attrs.get("link") == "logit"
    if transform is Transform.RATIO:
        ratio = "odds ratio" if is_odds else "ratio" if is_difference else "relativity"
        start, name = "", ratio_name(ratio, ds.attrs, labels, output)
    elif transform is Transform.EXP:
        start = "odds of " if is_odds else ""
    elif transform is not Transform.RISING_LINE or not units:
        start = f"transformed {start}"
    return start + name + (f" ({units})" if units and with_units else "")


def holds_only_effects(ds: xr.Dataset) -> bool:
    return "kind" in ds.coords and bool((ds["kind"] == "accumulated").all())


def with_quantity_described(ds: xr.Dataset) -> xr.Dataset:
    """With the `long_name` of all that is on the curves' scale, and the `units` of all that has the response's."""
    ds = ds.copy()
    quantities = {
        "curve": value_name(ds, NO_LABELS, holds_only_effects(ds), with_units=False),
        "row": value_name(ds, NO_LABELS, is_effect=False, with_units=False),
        "baseline": _baseline_name(ds),
    }
    for name, long_name in _LONG_NAMES.items():
        if name in ds:
            ds[name].attrs["long_name"] = long_name.format_map(quantities)
    for name in (*_LONG_NAMES, *_OF_TARGET):
        if name in ds:
            ds[name].attrs.pop("units", None)
            if units := units_of(ds, is_on_link=name not in _OF_TARGET and ds.attrs.get("scale") == "link"):
                ds[name].attrs["units"] = units
    return ds


def are_described_alike(parts: list[xr.Dataset]) -> bool:
    """Whether the results give each field on the curves' scale the same attributes."""
    by_field = ([part[name].attrs for part in parts if name in part] for name in _LONG_NAMES)
    return all(attrs == of_field[0] for of_field in by_field for attrs in of_field)


def _baseline_name(ds: xr.Dataset) -> str:
    """Centring leaves the baseline where it is. After a function that bends, it is no longer a mean."""
    name = value_name(ds.drop_vars("centered", errors="ignore"), NO_LABELS, is_effect=False, with_units=False)
    transform = Transform.of(ds)
    return f"baseline of {name}" if transform and not transform.is_linear else f"mean {name}"


def units_of(ds: xr.Dataset, is_on_link: bool) -> str | None:
    """Those given to `transform`, or else the response's, over any exposure's. A margin or a probability has none."""
    units: str | None = ds.attrs.get("response_units")
    if Transform.of(ds):
        return units
    if not units or is_on_link or ds.attrs.get("output_type") in ("class", "time"):
        return None
    if "exposure" not in ds.attrs:
        return units
    return f"{_as_factor(units)}/{_as_factor(ds.attrs['exposure_units'])}" if ds.attrs.get("exposure_units") else None


def _as_factor(units: str) -> str:
    """In brackets if they are a product or a quotient, such as "kg m-2"."""
    return f"({units})" if set(units) & set(" /*.·") else units
