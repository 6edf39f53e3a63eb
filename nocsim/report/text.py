"""Formatting numbers, and escaping users' names for figures, Markdown and LaTeX."""

import math
import re
import textwrap
from collections.abc import Iterable

import matplotlib as mpl

TIMES_SIGN = "\N{MULTIPLICATION SIGN}"

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # Would be arguments of `\\`.
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)
_NO_BREAK = "\N{NO-BREAK SPACE}"
_ZERO_WIDTH_SPACE = "\u200b"


def one_line(text: object) -> str:
    """Return the text with a space for each character that cannot be printed."""
    return _CONTROL.sub(" ", str(text))


def shorten(text: str, most: int) -> str:
    """Cut the middle out of a long name; names tend to differ at their ends."""
    if len(text) <= most:
        return text
    return f"{text[: most // 2]}…{text[len(text) - (most - 1) // 2 :]}"


def figure_text(text: object) -> str:
    """Return a label that Matplotlib draws as it stands, not as a formula."""
    if mpl.rcParams["text.usetex"]:
        return latex_text(text)
    label = one_line(text).replace("$", r"\$")
    # Legends leave out labels that start with an underscore.
    return _ZERO_WIDTH_SPACE + label if label.startswith("_") else label


def figure_lines(text: str, width: int) -> str:
    """Return a long label as `figure_text` does, broken into lines of about `width` characters."""
    # Spaces within a part, as in "key = value", are no place to break if it fits a line.
    parts = one_line(text).split(", ")
    parts = [part.replace(" ", _NO_BREAK) if len(part) < width else part for part in parts]
    lines = textwrap.wrap(", ".join(parts), width, break_on_hyphens=False)
    return "\n".join(figure_text(line.replace(_NO_BREAK, " ")) for line in lines)


def line_count(labels: Iterable[str]) -> int:
    """Return how many lines the tallest label has."""
    return max((label.count("\n") + 1 for label in labels), default=1)


def latex_text(text: object) -> str:
    return one_line(text).translate(_LATEX).replace("--", "-{}-")


def markdown_text(text: object) -> str:
    escaped = re.sub(r"([\\`*_\[\]|$~#])", r"\\\1", one_line(text))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def number_text(value: float) -> str:
    """Format a number with three significant digits, or all its whole digits if more."""
    if not math.isfinite(value):
        return "-"
    return f"{value:,.0f}" if abs(value) >= 99.95 or not value else f"{value:#.3g}"


def percent_text(share: float) -> str:
    """Format a share, with a decimal place if it is small."""
    if 0 < share < 0.001:
        return "under 0.1%"
    return f"{share:.{1 if share < 0.1 else 0}%}" if math.isfinite(share) else "-"


def si_unit(largest: float, unit: str) -> tuple[float, str]:
    """Return the multiple of a unit that suits quantities up to `largest`, and its symbol."""
    power = math.floor(math.log10(largest) / 3) if 0 < largest < math.inf else 0
    power = min(max(power, -4), 4)
    return 1000.0**power, ("p", "n", "µ", "m", "", "k", "M", "G", "T")[power + 4] + unit


def si_text(value: float, unit: str) -> str:
    scale, symbol = si_unit(value, unit)
    return f"{number_text(value / scale)} {symbol}".strip()
