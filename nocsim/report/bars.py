"""Drawing horizontal bars, one for each mapper, under a heading for each graph and wafer.

Every bar has its name beside it, so the figure needs no colour and can hold many long names.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Patch

from nocsim.report.scenarios import Entry, Scenario
from nocsim.report.style import COLUMN_INCHES, FILLS, INK
from nocsim.report.text import figure_lines, figure_text, line_count

_ROW_INCHES = 0.135
_HEADING_ROWS = 1.3
_HEADING_CHARACTERS = 34
_THICKNESS = 0.74


@dataclass(frozen=True, eq=False)
class BarRows:
    """The rows of a bar chart: the result in each, its height on the axis, and the headings."""

    scenarios: Sequence[Scenario]
    entries: list[Entry]
    y: np.ndarray
    headings: dict[float, str]

    @classmethod
    def of(cls, scenarios: Sequence[Scenario]) -> "BarRows":
        entries, y, headings = [], [], {}
        top = 0.0
        for scenario in scenarios:
            heading = figure_lines(scenario.label, _HEADING_CHARACTERS)
            top += 0.85 * (line_count([heading]) - 1)
            headings[top + 0.7] = heading
            y += [top + _HEADING_ROWS + row for row in range(len(scenario.entries))]
            entries += scenario.entries
            top = y[-1] + 1
        return cls(scenarios, entries, np.array(y), headings)

    @property
    def height_inches(self) -> float:
        return float(_ROW_INCHES * (self.y[-1] + 1))

    @property
    def width_inches(self) -> float:
        """The width of a paper's column, or more if the names are long."""
        longest = max(len(entry.label) for entry in self.entries)
        return COLUMN_INCHES if longest <= 14 else 1.35 * COLUMN_INCHES

    def column(self, name: str) -> np.ndarray:
        return np.array([entry.figures[name] for entry in self.entries], float)

    def prepare(self, ax: Axes, named: bool = True) -> None:
        """Set up the vertical axis. A panel to the right of another needs no names."""
        ax.set_ylim(self.y[-1] + 0.7, -0.3)
        ax.spines[["left", "top", "right"]].set_visible(False)
        ax.patch.set_visible(False)
        ax.tick_params(axis="y", length=0)
        if not named:
            ax.set_yticks([])
            return
        ax.set_yticks(self.y, [figure_text(entry.label) for entry in self.entries])
        ax.set_zorder(1)  # A long heading runs on over the next panel.
        for y, heading in self.headings.items():
            ax.text(
                0, y, heading, transform=ax.get_yaxis_transform(),
                va="bottom", fontsize="small", fontweight="bold", in_layout=False,
            )  # fmt: skip

    def draw(self, ax: Axes, left: np.ndarray, right: np.ndarray, **style: Any) -> None:
        """Draw a bar from `left` to `right` in each row."""
        top, bottom = self.y - _THICKNESS / 2, self.y + _THICKNESS / 2
        corners = np.array([[left, top], [right, top], [right, bottom], [left, bottom]])
        shown = np.nan_to_num(right - left) > 0
        if isinstance(colours := style.get("facecolors"), list):
            style["facecolors"] = np.array(colours)[shown]
        ax.add_collection(PolyCollection(corners.transpose(2, 0, 1)[shown], **style))

    def annotate(self, ax: Axes, x: np.ndarray, labels: Sequence[str]) -> None:
        """Write a label after each bar, and lengthen the axis to hold them."""
        # The Axes has no final size before the figure is laid out, so estimate it.
        grid = ax.get_gridspec()
        names_inches = _text_inches([entry.label for entry in self.entries])
        figure_inches = ax.figure.bbox.width / ax.figure.dpi
        axis_inches = (figure_inches - names_inches) / (grid.ncols if grid else 1) - 0.1
        room = min(_text_inches(labels) / max(axis_inches, 0.1), 0.5)
        ax.set_xlim(0, (x.max() or 1) / (1 - room))
        for at, y, label in zip(x, self.y, labels, strict=True):
            ax.annotate(
                label, (at, y), (2, 0), textcoords="offset points", va="center_baseline",
                fontsize="small", in_layout=False, annotation_clip=False,
                bbox={"facecolor": "white", "linewidth": 0, "pad": 0.2},
            )  # fmt: skip

    def stack(
        self,
        ax: Axes,
        parts: Sequence[Mapping[str, float]],
        fills: Sequence[tuple[str, str]] = FILLS,
        scale: float = 1,
    ) -> np.ndarray:
        """Draw each row's parts end to end, with a legend above. Returns the totals."""
        names = list(dict.fromkeys(name for row in parts for name in row))
        left, key = np.zeros(len(parts)), []
        for index, name in enumerate(names):
            widths = np.array([row.get(name, 0) for row in parts]) / scale
            if widths.any():
                colour, hatch = fills[index % len(fills)]
                self.draw(
                    ax, left, left + widths,
                    facecolors=colour, hatch=hatch, edgecolors=INK, linewidths=0.3,
                )  # fmt: skip
                label = figure_text(name.replace("_", " "))
                key.append(Patch(facecolor=colour, hatch=hatch, edgecolor=INK, lw=0.3, label=label))
                left = left + widths
        if key:
            ax.legend(
                handles=key, loc="lower left", bbox_to_anchor=(0, 1), frameon=False,
                ncols=3 if len(key) != 4 else 2, borderaxespad=0, borderpad=0.1,
                columnspacing=1, handlelength=1.3, handletextpad=0.4, labelspacing=0.25,
            )  # fmt: skip
        return left


def _text_inches(labels: Sequence[str]) -> float:
    return 0.05 + max(map(len, labels)) * 0.55 * mpl.rcParams["font.size"] / 72
