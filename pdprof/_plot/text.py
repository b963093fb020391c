"""Text that is measured before it is placed, and never read as markup."""

import re
import textwrap
from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
_LONGEST_LABEL = 44


def points(size: str | float) -> float:
    """A font size under the current theme."""
    return float(FontProperties(size=size).get_size_in_points())


def marker_size(usual: float = 4.5) -> float:
    """Marks shrink with small type."""
    return usual * min(points("medium") / 10, 1)


def text_inches(text: str, size: str | float = "small") -> float:
    """The width that the text will have."""
    lines = text.split("\n")
    font = FontProperties(size=size)
    return float(max(text_to_path.get_text_width_height_descent(line, font, False)[0] for line in lines)) / 72


def shortened(labels: Sequence[object]) -> list[str]:
    """Cut the middle from very long labels, unless that would make two of them alike."""
    texts = [str(label) for label in labels]
    half = _LONGEST_LABEL // 2
    short = [text if len(text) <= _LONGEST_LABEL else f"{text[:half]}…{text[1 - half :]}" for text in texts]
    return short if len(set(short)) == len(set(texts)) else texts


def wrapped(text: str, inches: float, size: str | float = "medium") -> str:
    needed = text_inches(text, size)
    if needed <= inches:
        return text
    letters = max(int(0.95 * max(map(len, text.split("\n"))) * inches / needed), 12)
    # A short "name = value" stays on one line.
    text = re.sub(r"\S+ = \S+", lambda pair: pair[0].replace(" ", "\0") if len(pair[0]) <= letters else pair[0], text)
    return "\n".join(textwrap.fill(line, letters) for line in text.split("\n")).replace("\0", " ")


def foreground() -> str:
    return mpl.colors.to_hex(mpl.rcParams["text.color"])
