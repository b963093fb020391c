"""The kinds of result. Each Dataset records its own."""

from enum import StrEnum

import xarray as xr

KIND_ATTR = "pdprof_result"


class ResultKind(StrEnum):
    """The values are saved in users' files, and so never change."""

    PROFILE = "profile"
    REGIONS = "regions"
    JOINT_PROFILE = "joint_profile"
    INTERACTIONS = "interactions"
    CALIBRATION = "calibration"
    CONTRIBUTIONS = "contributions"

    @property
    def is_profile(self) -> bool:
        """Whether it holds curves of one variable at a time."""
        return self in (ResultKind.PROFILE, ResultKind.REGIONS)


def is_result(ds: xr.Dataset) -> bool:
    """Whether it comes from pdprof, and so holds no inputs. Arithmetic may have dropped its attributes."""
    has_curves = "variable" in ds.coords and ("yhat" in ds or "ice" in ds)
    return "pdprof_format" in ds.attrs or has_curves or ("contribution" in ds and "baseline_check" in ds.coords)


def result_kind(ds: xr.Dataset) -> ResultKind:
    """The recorded kind, or else the one that the contents show."""
    if not isinstance(ds, xr.Dataset):
        raise TypeError(f"This takes a Dataset, such as a result of profile(), and not a {type(ds).__name__}.")
    if KIND_ATTR not in ds.attrs:
        return _by_contents(ds)
    if ds.attrs[KIND_ATTR] not in list(ResultKind):
        raise ValueError(f"This is a result of the unknown kind {ds.attrs[KIND_ATTR]!r}. Upgrade pdprof to read it.")
    return ResultKind(ds.attrs[KIND_ATTR])


def _by_contents(ds: xr.Dataset) -> ResultKind:
    """Releases 0.1 and 0.2 recorded no kind, and some of xarray's operations drop the attributes."""
    if "actual" in ds and "expected" in ds:
        return ResultKind.CALIBRATION
    if "contribution" in ds:
        return ResultKind.CONTRIBUTIONS
    if "h2_overall" in ds:
        return ResultKind.INTERACTIONS
    if "variable_1" in ds.coords:
        return ResultKind.JOINT_PROFILE
    return ResultKind.REGIONS if "share" in ds else ResultKind.PROFILE


def require(ds: xr.Dataset, *names: str) -> None:
    """Raise if the user has dropped any of these variables, which a figure needs."""
    for name in names:
        if name not in ds:
            raise ValueError(f"plot() needs the variable {name!r} of this result. Keep it when you select.")
