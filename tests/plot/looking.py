"""Read a figure back."""

import itertools


def curves_of(ax):
    return [line for line in ax.lines if line.get_zorder() == 3]


def ticks_of(axis):
    return [label.get_text().replace("\n", " ") for label in axis.get_ticklabels()]


def label_of(axis):
    return axis.get_label_text().replace("\n", " ")


def legend_of(figure):
    legends = [*figure.legends, *(ax.get_legend() for ax in figure.axes if ax.get_legend())]
    return [text.get_text().replace("\n", " ") for legend in legends for text in legend.get_texts()]


def note_of(figure):
    """The small type that says what the marks mean."""
    texts = [*figure.texts, *(text for ax in figure.axes for text in ax.texts)]
    return " ".join(text.get_text().replace("\n", " ") for text in texts if text.get_label() == "_pdprof")


def arrows_of(ax):
    return [text.xy for text in ax.texts if text.arrow_patch is not None]


def assert_readable(figure):
    """Nothing is cut off, and no panel, legend or upright tick label covers another."""
    figure.canvas.draw()
    boxes = [artist.get_tightbbox() for artist in [*figure.axes, *figure.legends, *figure.texts]]
    page = figure.bbox.padded(1)
    assert all(page.contains(*box.p0) and page.contains(*box.p1) for box in boxes)
    assert not any(a.padded(-1).overlaps(b) for a, b in itertools.combinations(boxes, 2))
    for ax in figure.axes:
        low, high = ax.get_xlim()
        shown = [label for label in ax.get_xticklabels() if low <= label.get_position()[0] <= high]
        extents = [label.get_window_extent() for label in shown if label.get_rotation() in (0, 90)]
        assert not any(a.overlaps(b) for a, b in itertools.pairwise(extents))
