"""Read a table of estimates for drawing, however it has been filtered, sorted or reindexed."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import xarray as xr

from pdprof._errors import listing
from pdprof._plot.naming import names_along
from pdprof._plot.options import PlotOptions
from pdprof._plot.ordering import chosen_positions
from pdprof._result.band import with_checksum, with_own_bands
from pdprof._result.contrasts import ContrastEnds
from pdprof._result.layout import Axis, coordinates
from pdprof._result.user_labels import Labels

_VALUES = ("estimate", "lower", "upper")
_ROW = ("variable", "contrast")
_SERIES = ("model", "prediction", "group", "output")
_ROW_NUMBERS = ("index", "Unnamed: 0")  # left by reset_index and read_csv
_MOST_ROWS = 200
_MOST_DODGED = 6


@dataclass(frozen=True)
class TableKeys:
    """What tells a table's rows apart, from its index or from the columns that the index became."""

    labels: pd.DataFrame
    by: list[str]  # the labels that make up the groups

    @classmethod
    def of(cls, table: pd.DataFrame, levels: Collection[str], fields: Collection[str]) -> Self:
        """`levels` and `fields` are what this kind of table has in its index, apart from `by`, and as its columns."""
        if table.empty:
            raise ValueError("The table has no rows. Check the filter that made it.")
        in_index = [
            pd.Series(table.index.get_level_values(level))
            for level, name in enumerate(table.index.names)
            if name is not None
        ]
        columns = list(table.columns)
        last_level = max((columns.index(name) for name in levels if name in columns), default=-1)
        first_field = min((columns.index(name) for name in fields if name in columns), default=0)
        named = [name for name in columns[: max(last_level + 1, first_field)] if name not in (*fields, *_ROW_NUMBERS)]
        labels = pd.concat([*in_index, table[named].reset_index(drop=True)], axis=1).rename(columns=str)
        if not labels.columns.is_unique:
            raise ValueError(f"The table's labels have the same name twice: {listing(labels.columns)}. Rename one.")
        if labels.duplicated().any() or (labels.empty and len(table) > 1):
            raise ValueError(
                "Several rows of the table have the same labels. Keep its index, or name the tables that you join, as "
                'in pd.concat({"old": a, "new": b}, names=["model"]).'
            )
        return cls(labels, [name for name in labels.columns if name not in levels])


@dataclass(frozen=True)
class TableRows:
    ds: xr.Dataset  # `estimate`, and any `lower`, `upper` and `text`: by `row`, and by whatever gets colours or panels
    options: PlotOptions
    names: list[str]
    heading: str  # the one contrast, if the rows are groups
    boundaries: list[int]  # the rows that get a line above them
    shared: str  # the one model or group that is left after filtering
    contrasts: set[str]


def read_rows(keys: TableKeys, values: pd.DataFrame, options: PlotOptions) -> TableRows:
    """Variables and contrasts get rows, and metrics get panels. Models and groups get what is left."""
    attrs = {name: value for name, value in values.attrs.items() if value is not None}
    codes, axes = _factorised(keys.labels, keys.by)
    ds = xr.Dataset(coords=coordinates(axes), attrs=attrs | {"by": ", ".join(keys.by) or "given"})
    codes, ds, hue = _in_order(codes, ds, options, keys.by)
    dims = [dim for dim in _SERIES if dim in codes and ds.sizes[dim] > 1]
    in_rows = [dim for dim in _ROW if dim in codes]
    if hue is None and (in_rows or len(dims) > 1):
        hue = next((dim for dim in dims if ds.sizes[dim] <= _MOST_DODGED), None)
    is_one_contrast = not in_rows or len(codes[in_rows].drop_duplicates()) == 1
    listed = [dim for dim in dims if dim != hue and (is_one_contrast or ds.sizes[dim] > _MOST_DODGED)]
    row, firsts = _numbered(codes[in_rows + listed])
    if len(firsts) > _MOST_ROWS:
        raise ValueError(
            f"The figure would have {len(firsts):,} rows, and the limit is {_MOST_ROWS}. Filter the table, or draw "
            "one of its columns as a map, with .to_xarray().plot()."
        )
    apart = [dim for dim in dims if dim not in listed] + (["metric"] if "metric" in codes else [])
    for name, column in values.iloc[codes.index].items():
        cells = np.full((len(firsts), *(ds.sizes[dim] for dim in apart)), np.nan, object if name == "text" else float)
        cells[(np.array(row), *codes[apart].to_numpy(int).T)] = column
        ds[name] = (("row", *apart), cells)
    headed = in_rows if is_one_contrast and listed else []
    single = [dim for dim in ("model", "prediction", "group") if dim in codes and dim not in dims]
    # Lines part the contrasts of different variables, and the groups whose models stand side by side.
    parted = ["variable"] if in_rows and ("contrast" in codes or listed) else listed if hue and not in_rows else []
    starts = codes.iloc[firsts].filter(parted).diff().fillna(0).any(axis=1)
    return TableRows(
        ds=ds,
        options=replace(options, hue=hue if hue in apart else None),
        names=_row_names(ds, codes.iloc[firsts], listed if headed else in_rows + listed, options.labels),
        heading=_row_names(ds, codes.iloc[:1], headed, options.labels)[0],
        boundaries=np.flatnonzero(starts).tolist(),
        shared=", ".join(names_along(ds, dim, options.labels)[0] for dim in single),
        contrasts=set(map(str, ds["contrast"].values[codes["contrast"]])) if "contrast" in codes else {""},
    )


def _factorised(keys: pd.DataFrame, by: list[str]) -> tuple[pd.DataFrame, dict[str, Axis]]:
    """Labels are numbered as they come, so that a sorted table is drawn in its order."""
    codes, axes = pd.DataFrame(index=keys.index), {}
    for dim, columns in {**{name: [name] for name in keys.columns if name not in by}, "group": by}.items():
        if columns:
            codes[dim], firsts = _numbered(keys[columns])
            labels = keys[columns].iloc[firsts]
            axes[dim] = Axis(pd.MultiIndex.from_frame(labels) if len(columns) > 1 else labels.iloc[:, 0].tolist())
    return codes, axes


def _numbered(keys: pd.DataFrame) -> tuple[list[int], list[int]]:
    """Each row's number among the distinct rows, and where each of those first comes."""
    if keys.columns.empty:
        return [0] * len(keys), [0]
    numbers = keys.groupby(list(keys.columns), sort=False, dropna=False, observed=True).ngroup()
    codes = pd.factorize(numbers)[0]
    return codes.tolist(), np.unique(codes, return_index=True)[1].tolist()


def _in_order(
    codes: pd.DataFrame, ds: xr.Dataset, options: PlotOptions, by: list[str]
) -> tuple[pd.DataFrame, xr.Dataset, str | None]:
    dims = {dim: dim for dim in codes.columns}
    if len(by) == 1:
        dims[by[0]] = "group"
    if options.hue is not None and dims.get(options.hue) not in _SERIES:
        choices = listing(name for name, dim in dims.items() if dim in _SERIES)
        raise ValueError(f"hue={options.hue!r} cannot be given colours. Choose from: {choices or 'none'}.")
    positions = chosen_positions(options.order, {name: ds[dim].values.tolist() for name, dim in dims.items()})
    for name, chosen in positions.items():
        dim = dims[name]
        ds = ds.isel({dim: chosen})
        codes = codes.assign(**{dim: pd.Index(chosen).get_indexer(pd.Index(codes[dim]))})
        codes = codes[codes[dim] >= 0]
    if codes.empty:
        raise ValueError("No row of the table has all that order lists.")
    ordered = [dim for dim in (*_ROW, "group", "model", "prediction", "output") if dim in map(dims.get, positions)]
    if ordered[:1] == ["contrast"] and "variable" in codes:
        ordered.insert(0, "variable")
    if ordered:
        codes = codes.sort_values(ordered, kind="stable")
    return codes, ds, dims.get(options.hue or "")


def estimates_of(table: pd.DataFrame) -> pd.DataFrame:
    """With their intervals, if those can be theirs. A table may be rounded or typed in, and so holds no checksum."""
    names = [*_VALUES, "n"] if {"lower", "upper"} <= set(table.columns) else ["estimate"]
    columns = xr.Dataset({name: ("effect", table[name].astype(float).to_numpy()) for name in names if name in table})
    estimates = with_own_bands(with_checksum(columns)).to_dataframe().filter(_VALUES)
    estimates.attrs = table.attrs
    return estimates


def _row_names(ds: xr.Dataset, rows: pd.DataFrame, dims: list[str], labels: Labels) -> list[str]:
    long_names, units = (
        {str(variable): text for variable, text in ds.attrs.get(name, {}).items()} for name in ("long_names", "units")
    )
    others = {dim: names_along(ds, dim, labels) for dim in dims if dim not in _ROW}
    names = []
    for _, row in rows.iterrows():
        variable, contrast = (str(ds[dim].values[row[dim]]) if dim in dims else "" for dim in _ROW)
        name = labels(variable, long_names.get(variable))
        name += f" ({units[variable]})" if units.get(variable) and name == long_names.get(variable, variable) else ""
        change = ": ".join(filter(None, [name, _contrast_name(ds, contrast, variable, labels)]))
        names.append(", ".join(filter(None, [change, *(texts[row[dim]] for dim, texts in others.items())])))
    if len(set(names)) < len(names):
        raise ValueError("labels gives two rows of the figure the same name. Keep them apart.")
    return names


def _contrast_name(ds: xr.Dataset, contrast: str, variable: str, labels: Labels) -> str:
    """The contrast's label, with the user's text for the levels in it."""
    ends = ContrastEnds.in_table(ds.attrs, variable, contrast)
    return labels(contrast, ends.words(variable, labels)) if ends else labels(contrast, of=variable)
