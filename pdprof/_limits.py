"""Sizes past which a request is refused before memory is spent."""

MOST_GRID_POINTS = 100_000
MOST_RESULT_VALUES = 500_000_000
MOST_COVARIANCE_VALUES = 50_000_000
MOST_WALKED_LEVELS = 2_000
MOST_COMPARED_LEVELS = 2_000
MOST_COUNTED_LEVELS = 1_000_000
MOST_REPEATS = 10_000  # of a shuffle
MOST_BINS = 2_000_000  # over all models, groups and classes

# The most rows of a Dask frame that are brought into memory, by what is done with them.
MOST_PAIRED_ROWS = 2_000  # each is combined with every other
MOST_PROFILED_ROWS = 50_000  # each gets a curve
MOST_PREDICTED_ROWS = 100_000  # each is predicted a few times
MOST_FITTED_ROWS = 1_000_000  # a model is fitted to them
MOST_SCORED_ROWS = 2_000_000  # each is a few numbers


def check_bin_count(bins: int) -> None:
    if bins > MOST_BINS:
        raise ValueError(
            f"There would be {bins:,} bins, and the limit is {MOST_BINS:,}. Ask for fewer bins, levels or groups."
        )


def check_compared_levels(levels: int, label: object) -> None:
    if levels > MOST_COMPARED_LEVELS:
        raise ValueError(
            f"{label!r} has {levels:,} levels, and the limit for comparing them all is {MOST_COMPARED_LEVELS:,}. "
            "Compare two with change=(from, to), or pool the rare ones."
        )


def check_repeats(repeats: int) -> None:
    if repeats > MOST_REPEATS:
        raise ValueError(f"repeats={repeats:,} is too many; the limit is {MOST_REPEATS:,}.")


def check_grid_size(points: int, what: str) -> None:
    if points > MOST_GRID_POINTS:
        raise ValueError(
            f"The grid for {what} has {points:,} points, and the limit is {MOST_GRID_POINTS:,}. "
            "Ask for fewer with grid=."
        )


def check_result_size(values: int, remedy: str) -> None:
    if values > MOST_RESULT_VALUES:
        raise ValueError(
            f"The result would hold {values:,} values, and the limit is {MOST_RESULT_VALUES:,} (500 million). {remedy}"
        )
