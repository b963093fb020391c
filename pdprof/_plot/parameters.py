"""The text of each parameter that the calls which draw share."""

from pdprof._docstrings import PARAMETERS, substituting

_OF_FIGURES = {
    "ax": """
        ax : matplotlib Axes, or a list or array of them, optional
            Where to draw, with one Axes for each panel. What they already show stays in view. Their figure is laid out
            already, so the options that size and arrange panels are refused. Default: a new figure.
        """,
    "col_wrap": """
        col_wrap : int, optional
            The most panels in a row. Default: two to five, by their number and the figure's width.
        """,
    "sharex": """
        sharex : bool, default True
            Give all panels one range where the values run along x: for effects, importances and contributions.
        """,
    "sharey": """
        sharey : bool, default True
            Give all panels one range where the values run along y, and all surfaces one scale of colours.
        """,
    "palette": """
        palette : seaborn palette or dict, optional
            A palette's name, a list of colours, or a dict of colours by model or group. Default: your theme's colours
            if you have set one, and otherwise a palette for colour-blind readers.
        """,
    "height": """
        height : float, optional
            Each panel's height in inches. Default: one that suits the number of panels, or of rows in a table.
        """,
    "order": """
        order : list, or dict of lists, optional
            The variables, levels, models, groups or metrics to draw, in order. To order several of those, use a dict
            such as ``{"variable": [...], "model": [...], "town": [...]}``. Default: a table's own order, and otherwise
            the most important variable first.
        """,
    "labels": """
        labels : dict or Series, optional
            Your own text for variables, levels, models, groups, the response or an entry of the legend. A key such as
            ``("sex", 0)`` names a level of one variable only. Keys that the figure does not use are ignored. Text is
            drawn as typed, and never read as TeX.
        """,
    "xlabel": """
        xlabel : str, optional
            For a table, the name of the axis of its values. The x axis of a curve is renamed through `labels`.
        """,
    "ylabel": """
        ylabel : str, optional
            The name of the y axis, or of a surface's colour bar.
        """,
    "legend": """
        legend : bool, default True
            Whether to draw the legend, and the note in small type that says what the other marks mean.
        """,
    "letters": """
        letters : bool, default False
            Mark the panels (a), (b), (c) and so on, for a caption to refer to.
        """,
    "width": """
        width : float, optional
            The figure's width in millimetres, such as 85 or 175 for a journal. It also sets type of 7 points and up,
            and colours that differ in grey. Default: a size for the screen.
        """,
    "figure": """
        matplotlib.figure.Figure
            The new figure, or that of `ax`. A new figure's ``savefig`` keeps text as text in PDF and SVG.
        """,
}

with_figure_parameters = substituting(PARAMETERS | _OF_FIGURES)
