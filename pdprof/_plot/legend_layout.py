"""Place a legend above the panels, in as few lines as fit, and a note in small type on the other marks."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.transforms import offset_copy

from pdprof._plot.sharing import drawn_on, lower_top, side_by_side
from pdprof._plot.text import LITERAL, points, text_inches, wrapped

Handle = Artist | tuple[Artist, ...]  # several are drawn one over another
Entries = list[tuple[Handle | None, str]]

_SMALLEST_TYPE = 7  # points
_OURS = "_pdprof"  # the label of a legend or note that a later call may replace


def note(text: str) -> tuple[None, str]:
    """An entry without a symbol, which becomes a sentence of the note."""
    return None, text


def legend_of_figure(figure: Figure, entries: Entries, grow: bool) -> None:
    """The legend above all panels, and the note beneath them."""
    width, height = figure.get_size_inches()
    if keyed := _keyed(entries):
        legend, inches = _legend(partial(figure.legend, loc="outside upper center"), keyed, width - 0.1)
        legend.set_label(_OURS)
        height += inches
    if text := _note(entries, width - 0.15):
        figure.supxlabel(text, x=0.01, ha="left", fontsize=_note_size(), label=_OURS, **LITERAL)
        height += _note_inches(text) + 0.08
    if grow:
        figure.set_size_inches(width, height)


def legend_above_axes(axes: list[Axes], entries: Entries) -> None:
    """On the user's own axes, where it also keeps the entries of what was drawn there before."""
    first, figure = axes[0], axes[0].figure.figure
    drawn = drawn_on(first)
    drawn.entries = list({(text, _colour(mark)): (mark, text) for mark, text in drawn.entries + entries}.values())
    engine = figure.get_layout_engine()
    is_whole_figure = len(axes) > 1 and set(axes) == set(figure.axes) and isinstance(engine, ConstrainedLayoutEngine)
    has_users_label = any(
        text.get_text() == figure.get_supxlabel() and text.get_label() != _OURS for text in figure.texts
    )
    for earlier in [artist for artist in (*figure.legends, *first.texts) if artist.get_label() == _OURS]:
        if is_whole_figure or earlier.axes is first:
            earlier.remove()
    if is_whole_figure and not has_users_label:
        legend_of_figure(figure, drawn.entries, grow=False)
        return
    # A layout engine would squeeze the panels to make room for a legend that is wider than its own.
    row, keyed = [ax for ax in axes if side_by_side(ax, first)], _keyed(drawn.entries)
    beneath = row if engine is None else [first]
    room, row_room = ((max(ax.bbox.x1 for ax in panels) - first.bbox.x0) / figure.dpi for panels in (beneath, row))
    # Under a legend, which keeps its height free, the note can stay out of the layout and span the row.
    spans_row = bool(keyed) and len(row) > len(beneath)
    titles = [ax.get_title(side) for ax in row for side in ("center", "left")]
    title = 1.4 * points("medium") * max(len(text.splitlines()) for text in titles) / 72
    inches = 0.0
    if text := _note(drawn.entries, (row_room if spans_row else room) - 0.1):
        first.annotate(
            text, (0, 1), (4, 72 * title + 4), xycoords="axes fraction", textcoords="offset points", va="bottom",
            fontsize=_note_size(), label=_OURS, in_layout=not spans_row, **LITERAL,
        )  # fmt: skip
        inches += _note_inches(text)
    if keyed:
        corner = offset_copy(first.transAxes, figure, y=title + inches)
        place = partial(first.legend, loc="lower left", bbox_to_anchor=(0, 1), bbox_transform=corner)
        inches += _legend(place, keyed, room)[1]
    for ax in beneath:
        lower_top(ax, inches)


def _keyed(entries: Entries) -> Entries:
    return [(handle, text) for handle, text in entries if handle is not None]


def _note(entries: Entries, room: float) -> str:
    sentences = dict.fromkeys(text.removesuffix(".") + "." for handle, text in entries if handle is None and text)
    return wrapped(" ".join(sentences), 0.92 * room, _note_size())  # small type runs wider on a screen


def _note_size() -> float:
    return max(points("x-small"), _SMALLEST_TYPE)


def _note_inches(text: str) -> float:
    return 1.25 * _note_size() * len(text.splitlines()) / 72


def _colour(handle: Handle | None) -> str:
    mark = handle[-1] if isinstance(handle, tuple) else handle
    if isinstance(mark, Line2D):
        return str(mark.get_color())
    return str(mark.get_facecolor()) if isinstance(mark, Patch) else ""


def _legend(place: Callable[..., Legend], entries: Entries, room: float) -> tuple[Legend, float]:
    """The legend, and its height in inches."""
    handles, labels = zip(*entries, strict=True)
    layouts = (_fitted_labels(labels, 0.96 * room, least_columns) for least_columns in (1, 2))
    rows, columns, labels = min(layouts, key=lambda layout: layout[0])
    blank = [" "] * len(labels)  # matplotlib would drop a label that starts with an underscore
    legend = place(handles, blank, ncols=columns, frameon=False, fontsize="small", handlelength=2.6, columnspacing=1.2)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, **LITERAL)
    return legend, rows * 1.6 * points("small") / 72 + 0.1


def _fitted_labels(labels: Sequence[str], room: float, least_columns: int) -> tuple[int, int, tuple[str, ...]]:
    """A legend's lines of text and columns in `room` inches, and its labels, wrapped to allow `least_columns`."""
    handle = 4.6 * points("small") / 72
    fitted = tuple(wrapped(label, room / least_columns - handle, "small") for label in labels)
    needs = [text_inches(label) + handle for label in fitted]
    widths = [sum(part.max() for part in np.array_split(needs, count + 1)) for count in range(len(labels))]
    columns = max((count for count, width in enumerate(widths, 1) if width <= room), default=1)
    lines = max(int(part.sum()) for part in np.array_split([label.count("\n") + 1 for label in fitted], columns))
    return lines, columns, fitted
