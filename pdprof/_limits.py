"""Sizes past which a request is refused before memory is spent."""

MOST_GRID_POINTS = 100_000
MOST_RESULT_VALUES = 500_000_000
MOST_COVARIANCE_VALUES = 50_000_000
MOST_WALKED_LEVELS = 2_000
MOST_COUNTED_LEVELS = 1_000_000
MOST_BINS = 2_000_000  # over all models, groups and classes


def check_bin_count(bins: int) -> None:
    if bins > MOST_BINS:
        raise ValueError(
            f"There would be {bins:,} bins, and the limit is {MOST_BINS:,}. Ask for fewer bins, levels or groups."
        )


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
