"""The look of every figure: sized for a two-column paper, and legible without colour."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.text import Text

COLUMN_INCHES = 3.4
PAGE_INCHES = 7.0
PNG_DPI = 300

INK = "#1b1f24"
GREY = "#8a9099"
FAINT = "#e2e5e9"

# Okabe and Ito's eight colours, ordered so that neighbours also differ in lightness. The built-in
# mappers use up the first nine, so more follow for users' own.
COLOURS = (
    "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#444444", "#c9b900",
    "#8a9099", "#882255", "#44aa99", "#332288", "#999933", "#aa4499", "#663300",
)  # fmt: skip
HATCHES = ("", "//////", "", "......", "", "xxxxxx")
# Parts of a stacked bar: dark and light in turn, and hatched where two would print alike.
FILLS = (
    ("#0072b2", ""), ("#f0e442", ""), ("#56b4e9", "/////"), ("#e69f00", ""), ("#005a41", ""),
    ("#cc79a7", "....."), ("#ffffff", "xxxxx"),
)  # fmt: skip
GREY_FILLS = (
    ("#3a3f47", ""),
    ("#ffffff", "xxxxx"),
    ("#e2e5e9", ""),
    ("#8a9099", ""),
    ("#ffffff", ""),
)
MARKERS = ("o", "s", "^", "D", "v", "P", "X")
DASHES: tuple[Any, ...] = (
    "-", (0, (4, 1.5)), (0, (1, 1)), (0, (5, 1.2, 1, 1.2)), (0, (2.2, 1.2)),
    (0, (4, 1, 1, 1, 1, 1)), (0, (8, 1.5)),
)  # fmt: skip

_SETTINGS: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.labelsize": 8,
    "figure.titlesize": 8,
    "figure.labelsize": 8,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "legend.fontsize": 7,
    "legend.title_fontsize": 7,
    "legend.frameon": False,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.prop_cycle": mpl.rcsetup.cycler(color=COLOURS),
    "grid.color": FAINT,
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.2,
    "lines.markersize": 3.5,
    "hatch.linewidth": 0.5,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "xtick.major.size": 2.5,
    "ytick.major.size": 2.5,
    "xtick.minor.width": 0.4,
    "ytick.minor.width": 0.4,
    "xtick.minor.size": 1.5,
    "ytick.minor.size": 1.5,
    "savefig.dpi": PNG_DPI,
    "pdf.fonttype": 42,  # Publishers refuse Matplotlib's default, Type 3.
    "svg.fonttype": "path",
    "svg.hashsalt": "nocsim",  # Without a salt, element ids are random.
}
# Matplotlib's own defaults go underneath, so that a matplotlibrc cannot change our files.
_LOOK = ("agg", "axes", "errorbar", "font", "grid", "hatch", "image", "legend", "lines", "mathtext",
         "patch", "path", "pdf", "savefig", "scatter", "svg", "text", "xtick", "ytick",
         "figure.constrained_layout", "figure.facecolor", "figure.dpi")  # fmt: skip
_STYLE = {key: value for key, value in mpl.rcParamsDefault.items() if key.startswith(_LOOK)}
_STYLE |= _SETTINGS

_lock = threading.RLock()  # Matplotlib has one set of settings for the whole process.


@contextmanager
def print_style() -> Iterator[None]:
    """Apply the style within a block, and put the user's own settings back after it."""
    with _lock, mpl.rc_context(_STYLE):
        yield


def new_figure(width_inches: float = COLUMN_INCHES, height_inches: float = 2.3) -> Figure:
    """Make a figure that pyplot knows nothing of. Call it within `print_style`."""
    return Figure(figsize=(width_inches, height_inches), layout="constrained")


class _PrintAxes(Axes):
    """Axes that nocsim made. What is added to them later keeps to the print style."""

    def set_title(self, *arguments: Any, **options: Any) -> Text:
        with print_style():
            return super().set_title(*arguments, **options)

    def legend(self, *arguments: Any, **options: Any) -> Legend:
        with print_style():
            legend: Legend = super().legend(*arguments, **options)
        return legend


@contextmanager
def drawing_on(
    ax: Axes | None, width_inches: float = COLUMN_INCHES, height_inches: float = 2.3
) -> Iterator[Axes]:
    """Yield the Axes to draw on: the user's, in the user's style, or a new one in nocsim's."""
    if ax is not None:
        with print_style() if isinstance(ax, _PrintAxes) else nullcontext():
            yield ax
        return
    # Outside the style: pyplot's first figure starts the backend, whose settings must last.
    shown = _pyplot_figure(width_inches, height_inches)
    with print_style():
        ax = (shown or new_figure(width_inches, height_inches)).add_subplot(axes_class=_PrintAxes)
        # Ticks are made when the figure is drawn, which may be after the style is gone.
        ax.tick_params(which="both", labelsize=_SETTINGS["xtick.labelsize"])
        yield ax


def series_style(index: int) -> dict[str, Any]:
    """Return the colour, dashes and marker of a line, as keywords for `Axes.plot`."""
    return {
        "color": COLOURS[index % len(COLOURS)],
        "linestyle": DASHES[index % len(DASHES)],
        "marker": MARKERS[index % len(MARKERS)],
    }


def bar_style(index: int) -> dict[str, Any]:
    """Return the colour and hatching of a bar, as keywords for `Axes.bar`."""
    fill = {"color": COLOURS[index % len(COLOURS)], "hatch": HATCHES[index % len(HATCHES)]}
    return fill | {"edgecolor": "white", "linewidth": 0.2}


def legend_above(figure: Figure) -> None:
    """Give a figure one legend for the lines of all its panels."""
    key: dict[str, Any] = {}
    for ax in figure.axes:
        handles, labels = ax.get_legend_handles_labels()
        key |= dict(zip(labels, handles, strict=True))
    if key:
        entry_inches = 0.55 + 0.058 * max(map(len, key))
        columns = max(1, int(figure.get_figwidth() / entry_inches))
        rows = -(-len(key) // columns)
        figure.set_figheight(figure.get_figheight() + 0.15 * (rows - 1))
        figure.legend(
            key.values(), key, loc="outside upper center", ncols=-(-len(key) // rows),
            handlelength=3, columnspacing=1.2, handletextpad=0.5, borderpad=0,
        )  # fmt: skip


def _pyplot_figure(width_inches: float, height_inches: float) -> Figure | None:
    """Make a figure that `plt.show()` or a notebook shows, if the user works with either."""
    if threading.current_thread() is not threading.main_thread():
        return None
    get_shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)
    if "matplotlib.pyplot" not in sys.modules and get_shell() is None:
        return None
    from matplotlib import pyplot

    return pyplot.figure(figsize=(width_inches, height_inches), dpi=150, layout="constrained")
