"""The time of a collective against its size, for each algorithm."""

import pandas as pd
from matplotlib.axes import Axes

from nocsim.base.errors import InputError
from nocsim.collectives import ALGORITHM_NAMES
from nocsim.report.style import GREY, drawing_on, series_style
from nocsim.report.text import figure_text

_COLUMNS = {"wafer", "kind", "algorithm", "bytes", "cycles", "floor_cycles"}
_UNITS = (("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10), ("B", 1))


def plot_collective(table: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Draw a table from `sweep_collective`: a line for each algorithm, above the ports' floor."""
    if not isinstance(table, pd.DataFrame) or table.empty or not _COLUMNS.issubset(table):
        raise InputError("there are no collectives to draw; give what sweep_collective returns")
    table = table.sort_values("bytes", kind="stable")
    # A built-in algorithm keeps its colour from figure to figure.
    names = list(dict.fromkeys([*ALGORITHM_NAMES[:-1], *table.algorithm]))
    with drawing_on(ax, height_inches=2.6) as ax:
        for index, name in enumerate(names):
            if len(rows := table[table.algorithm == name]):
                ax.loglog(rows.bytes, rows.cycles, label=figure_text(name), **series_style(index))
        floor = table[table.floor_cycles > 0].drop_duplicates("bytes")
        if len(floor):
            ax.loglog(floor.bytes, floor.floor_cycles, color=GREY, lw=0.7, label="floor", zorder=1)
        sizes = table.bytes.unique()
        ticks = sizes[:: -(-len(sizes) // 6)]
        ax.set_xticks(ticks, [_size_text(size) for size in ticks])
        ax.set_xticks([], minor=True)
        ax.set_title(figure_text(f"{table.kind.iloc[0]} on {table.wafer.iloc[0]}"))
        ax.set_xlabel("Buffer on each tile")
        ax.set_ylabel("Simulated time (cycles)")
        ax.grid(True, axis="y")
        ax.legend(loc="upper left")
    return ax


def _size_text(size_bytes: int) -> str:
    unit, unit_bytes = next(entry for entry in _UNITS if size_bytes >= entry[1])
    return f"{round(size_bytes / unit_bytes, 1):g} {unit}"
