"""Figures that compare platforms, and one of the designs tried for the HP-GNN FPGA accelerator."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.ticker import EngFormatter, NullFormatter

from nocsim.base.errors import InputError, suggest
from nocsim.platforms import PlatformComparison
from nocsim.platforms.hpgnn.search import DesignSpace
from nocsim.platforms.results import FRAMEWORK, IDEAL, why_no_figures
from nocsim.report.style import COLOURS, FAINT, INK, drawing_on
from nocsim.report.text import figure_text, shorten

MEASURES = {
    "step_seconds": ("Step time", "s"),
    "vertices_per_second": ("Vertices per second", ""),
    "joules": ("Energy per step", "J"),
    "carbon_grams_per_epoch": ("Carbon dioxide per epoch", "g"),
}

_STAGES = ("sample", "gather", "transfer", "train on host", "train")
_METHOD_STYLES: dict[str, dict[str, Any]] = {
    "modelled": {"marker": "o", "color": COLOURS[0]},
    IDEAL: {"marker": "o", "color": COLOURS[0]},
    FRAMEWORK: {"marker": "^", "color": COLOURS[2]},
    "simulated": {"marker": "s", "color": COLOURS[5]},
    "simulated, host modelled": {"marker": "D", "color": COLOURS[1]},
}
_SOFTWARE = {IDEAL: " (ideal)", FRAMEWORK: " (framework)"}
_ALONE_STYLE: dict[str, Any] = {"marker": "|", "color": INK, "markersize": 6}
_ROW_INCHES = 0.19
_NAME_CHARACTERS = 30


def plot_platforms(
    comparison: PlatformComparison, ax: Axes | None = None, *, measure: str = "step_seconds"
) -> Axes:
    """Draw one measure of every platform, marked as simulated or modelled."""
    if measure not in MEASURES:
        raise InputError(f"no measure '{measure}'; {suggest(measure, MEASURES)}")
    label, unit = MEASURES[measure]
    is_time = measure in ("step_seconds", "vertices_per_second")
    with drawing_on(ax, height_inches=_height_inches(comparison)) as ax:
        shown: dict[str, dict[str, Any]] = {}
        for row, platform in enumerate(comparison.platforms):
            value, method = getattr(platform, measure), platform.method if is_time else "modelled"
            if not value:
                _write_in_row(ax, row, "0" if platform.fits else why_no_figures(platform))
                continue
            if measure == "step_seconds" and platform.device_seconds:
                ax.plot([platform.device_seconds, value], [row, row], color=INK, linewidth=0.6)
                ax.plot(platform.device_seconds, row, **_ALONE_STYLE)
                shown["training stage alone"] = _ALONE_STYLE
            ax.plot(value, row, markersize=4.5, clip_on=False, **_METHOD_STYLES[method])
            shown[method] = _METHOD_STYLES[method]
        if shown:
            _log_axis(ax, unit)
        ax.set_xlabel(label + _qualifier(comparison, measure, is_time))
        _name_rows(ax, comparison)
        ax.grid(color=FAINT)
        if is_time and shown:
            _legend_above(ax, shown)
    return ax


def plot_stages(comparison: PlatformComparison, ax: Axes | None = None) -> Axes:
    """Draw how busy each stage of each platform's pipeline is, with the bottleneck in bold."""
    platforms = comparison.platforms
    stages = [name for name in _STAGES if any(name in each.stages for each in platforms)]
    use = np.full((len(platforms), max(1, len(stages))), np.nan)
    with drawing_on(ax, height_inches=_height_inches(comparison)) as ax:
        for row, platform in enumerate(platforms):
            if not platform.fits:
                _write_in_row(ax, row, why_no_figures(platform))
            for name, stage in platform.stages.items():
                use[row, stages.index(name)] = stage.use
                weight = "bold" if name == platform.bottleneck else "normal"
                text = f"{stage.use:.0%}"
                _write_in_cell(ax, stages.index(name), row, text, stage.use > 0.6, weight=weight)
        ax.imshow(use, cmap="Blues", vmin=0, vmax=1.15, aspect="auto")
        ax.set_xticks(range(len(stages)), [name.replace(" ", "\n", 1) for name in stages])
        _name_rows(ax, comparison)
        ax.spines[:].set_visible(False)
        ax.tick_params(length=0)
        simulated = any(each.kind == "wafer" for each in platforms)
        ax.set_xlabel("Time busy, modelled" + "\n(a wafer's training is simulated)" * simulated)
    return ax


def plot_design_space(space: DesignSpace, ax: Axes | None = None) -> Axes:
    """Draw every design's modelled throughput, with a frame round the chosen one."""
    ms, ns = (sorted({getattr(point, size) for point in space.points}) for size in "mn")
    rates = np.full((len(ms), len(ns)), np.nan)
    best = space.best
    assert best.vertices_per_second is not None
    with drawing_on(ax, height_inches=0.9 + 0.17 * len(ms)) as ax:
        for point in space.points:
            row, column = ms.index(point.m), ns.index(point.n)
            if point.vertices_per_second is None:
                _write_in_cell(ax, column, row, "no room", dark=False, alpha=0.55)
                continue
            rates[row, column] = share = point.vertices_per_second / best.vertices_per_second
            _write_in_cell(ax, column, row, f"{point.vertices_per_second / 1e6:.3g}", share > 0.6)
        ax.imshow(rates, cmap="Blues", vmin=0, vmax=1.15, aspect="auto", origin="lower")
        corner = ns.index(best.n) - 0.5, ms.index(best.m) - 0.5
        frame = Rectangle(
            corner, 1, 1, fill=False, edgecolor=COLOURS[1], linewidth=2, clip_on=False
        )
        ax.add_patch(frame)
        ax.set_xticks(range(len(ns)), list(map(str, ns)))
        ax.set_yticks(range(len(ms)), list(map(str, ms)))
        ax.set(xlabel="Scatter and gather pairs, n", ylabel="Multiply-accumulate units, m")
        board = figure_text(shorten(space.fpga.name, 16))
        ax.set_title(f"Million vertices per second on {board}, modelled")
        ax.spines[:].set_visible(False)
        ax.tick_params(length=0)
    return ax


def _height_inches(comparison: PlatformComparison) -> float:
    return 0.9 + _ROW_INCHES * len(comparison.platforms)


def _qualifier(comparison: PlatformComparison, measure: str, is_time: bool) -> str:
    if measure == "carbon_grams_per_epoch":
        return f",\nmodelled at {comparison.grams_per_kwh:g} g/kWh"
    return "" if is_time else ", modelled"


def _log_axis(ax: Axes, unit: str) -> None:
    ax.set_xscale("log")
    low, high = np.log10(ax.dataLim.intervalx)
    ax.set_xlim(10 ** np.floor(low - 0.02), 10 ** np.ceil(high + 0.02))
    ax.xaxis.set_major_formatter(EngFormatter(unit))
    ax.xaxis.set_minor_formatter(NullFormatter())


def _name_rows(ax: Axes, comparison: PlatformComparison) -> None:
    names = [
        figure_text(shorten(each.label, _NAME_CHARACTERS)) + _SOFTWARE.get(each.method, "")
        for each in comparison.platforms
    ]
    ax.set_yticks(range(len(names)), names)
    ax.set_ylim(len(names) - 0.5, -0.5)


def _legend_above(ax: Axes, styles: dict[str, dict[str, Any]]) -> None:
    order = sorted(styles, key=lambda name: name not in _METHOD_STYLES)
    handles = [Line2D([], [], linestyle="", label=name, **styles[name]) for name in order]
    ax.legend(
        handles=handles,
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=2,
        borderaxespad=0,
        handletextpad=0.2,
        columnspacing=0.6,
    )


def _write_in_row(ax: Axes, row: int, text: str) -> None:
    label = ax.text(0.02, row, text, transform=ax.get_yaxis_transform(), va="center", fontsize=6.5)
    label.set_bbox({"facecolor": "white", "linewidth": 0, "pad": 1})


def _write_in_cell(ax: Axes, column: int, row: int, text: str, dark: bool, **style: Any) -> None:
    colour = "white" if dark else INK
    ax.text(column, row, text, ha="center", va="center", fontsize=6.5, color=colour, **style)
