"""A figure of when each tile computes during a step."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.patches import Patch
from matplotlib.ticker import EngFormatter, MaxNLocator

from nocsim.base.errors import InputError
from nocsim.engine import Result
from nocsim.report.measures import tile_activity
from nocsim.report.style import COLUMN_INCHES, drawing_on
from nocsim.report.text import figure_text, shorten
from nocsim.study import Run
from nocsim.study.traces import as_run

PART_COLOURS = ("#0072b2", "#b8a800", "#56b4e9", "#e69f00", "#005a41", "#cc79a7")
_COLUMNS = 600


def plot_timeline(run: Run | Result, ax: Axes | None = None) -> Axes:
    """Draw when each tile computes in the first batch's step. White is waiting."""
    run = as_run(run)
    if not isinstance(run, Run):
        raise InputError("a timeline is of one run; pass one, such as comparison.runs[0]")
    busy, part = tile_activity(run, _COLUMNS)
    colours = np.array([to_rgb(colour) for colour in PART_COLOURS])
    picture = 1 - busy[..., None] * (1 - colours[part])
    extent = (0, max(run.detail.step.cycles, 1), len(busy) - 0.5, -0.5)
    with drawing_on(ax, COLUMN_INCHES, 2.5) as ax:
        smoothing = "nearest" if len(busy) <= _COLUMNS else "antialiased"
        ax.imshow(picture, extent=extent, aspect="auto", interpolation=smoothing)
        ax.set(xlabel="Cycle", ylabel="Tile")
        ax.xaxis.set_major_formatter(EngFormatter(sep=""))
        ax.yaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
        names = [figure_text(shorten(name, 12)) for name in run.critical_path.parts]
        key = [Patch(color=PART_COLOURS[i], label=names[i]) for i in np.unique(part[busy > 0])]
        tight: dict[str, Any] = {"handlelength": 0.8, "columnspacing": 0.8, "handletextpad": 0.3}
        if key:
            ax.legend(
                handles=key, loc="lower right", bbox_to_anchor=(1, 1), ncols=5, frameon=False,
                borderaxespad=0, **tight,
            )  # fmt: skip
        return ax
