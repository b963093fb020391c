"""Predicted against observed."""

import numpy as np
import seaborn as sns
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from pdprof._plot.canvas import Canvas
from pdprof._plot.looks import colours
from pdprof._plot.options import Options
from pdprof._plot.text import LITERAL, foreground, wrapped
from pdprof._scores.fit import Paired
from pdprof._stats.arrays import Array
from pdprof._stats.moments import Moments, Numbers

_MOST_POINTS = 3_000


def draw_fit(paired: Paired, options: Options, as_density: bool = False) -> Figure:
    count = len(paired.predicted)
    height = options.height or (4.0 if count == 1 else 3.2)
    canvas = Canvas([(height * 1.1, height)] * count, options, options.sharey)
    point_colour, line_colour = colours(2, options.palette)
    as_density = as_density or len(paired.observed) > _MOST_POINTS
    entries: list[tuple[Artist, str]] = []
    for index, (ax, predicted) in enumerate(zip(canvas.axes, paired.predicted, strict=True)):
        if as_density:
            bins = int(np.clip(np.sqrt(len(predicted)), 10, 60))
            _density(ax, paired.observed, predicted, paired.weights, bins, point_colour)
        else:
            opacity = float(np.clip(12 / np.sqrt(len(predicted)), 0.25, 1))
            sns.scatterplot(x=paired.observed, y=predicted, ax=ax, s=16, color=point_colour, alpha=opacity, linewidth=0)
        ends = np.array([paired.observed.min(), paired.observed.max()])
        moments = Moments.of([Numbers(paired.observed), Numbers(predicted)], paired.weights)
        (mean_x, mean_y), (sd_x, sd_y) = moments.mean[:, 0], moments.sd[:, 0]
        fitted = mean_y + moments.r[0, 1] * sd_y / sd_x * (ends - mean_x)
        entries = [
            (ax.plot(ends, ends, color=foreground(), linestyle="--", linewidth=1)[0], "identity line (R²)"),
            (ax.plot(ends, fitted, color=line_colour)[0], "fitted line (r)"),
        ]
        r, r2 = paired.r[0, index], paired.r2[0, index]
        summary = ("r undefined" if np.isnan(r) else f"r = {round(r, 3):g}") + f", R² = {round(r2, 3):g}"
        heading = "" if paired.names is None else wrapped(str(paired.names[index]), height) + "\n"
        if canvas.borrowed:  # the legend takes the title's place
            entries.append((Patch(visible=False), heading + summary))
        else:
            ax.set_title(heading + summary, fontsize="medium", **LITERAL)
        ax.set_xlabel(wrapped(f"observed {paired.target}".strip(), height), **LITERAL)
        ax.locator_params(nbins=5)
        sns.despine(ax=ax)
    canvas.label_rows("predicted")
    canvas.legend(entries + [(Patch(color=point_colour), "darker: more rows")] * as_density)
    return canvas.figure


def _density(ax: Axes, observed: Array, predicted: Array, weights: Array, bins: int, colour: object) -> None:
    totals, across, up = np.histogram2d(observed, predicted, bins, weights=weights)
    light, dark = (sns.set_hls_values(colour, l=lightness) for lightness in (0.85, 0.12))
    shades = sns.blend_palette([light, colour, dark], as_cmap=True)
    ax.pcolormesh(across, up, np.ma.masked_equal(totals.T, 0), cmap=shades, norm="log")
    ax.use_sticky_edges = False
