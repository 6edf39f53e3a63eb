"""The folders that `nocsim platforms` and `nocsim explore` write."""

import json
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes

from nocsim.io import check_folder_target, write_csv, writing_folder
from nocsim.platforms import Exploration, PlatformComparison
from nocsim.report.platforms import plot_design_space, plot_platforms, plot_stages
from nocsim.report.saving import save_figure

_VERSION = 1
_FORMATS = ("png", "pdf")
_COMPARISON = "comparison of platforms"
_EXPLORATION = "design search"
_PLOTS: dict[str, Callable[..., Axes]] = {
    "step-time": partial(plot_platforms, measure="step_seconds"),
    "throughput": partial(plot_platforms, measure="vertices_per_second"),
    "energy": partial(plot_platforms, measure="joules"),
    "carbon": partial(plot_platforms, measure="carbon_grams_per_epoch"),
    "stages": plot_stages,
}


def check_platforms_target(folder: str | Path) -> None:
    figures = [f"{name}.{suffix}" for name in _PLOTS for suffix in _FORMATS]
    names = ["platforms.csv", "platforms.json", "stages.csv", *figures]
    check_folder_target(folder, _COMPARISON, names)


def write_platforms(comparison: PlatformComparison, folder: str | Path) -> None:
    """Write the tables as CSV, everything as JSON, and the figures as PNG and PDF."""
    with writing_folder(folder, _COMPARISON, _VERSION) as scratch:
        write_csv(comparison.table, scratch / "platforms.csv")
        write_csv(comparison.stages, scratch / "stages.csv")
        _write_json(comparison.to_dict(), scratch / "platforms.json")
        for name, plot in _PLOTS.items():
            _write_figure(plot(comparison), scratch / name)


def check_exploration_target(folder: str | Path) -> None:
    figures = [f"design-space.{suffix}" for suffix in _FORMATS]
    names = ["design.toml", "design-space.csv", "exploration.json", *figures]
    check_folder_target(folder, _EXPLORATION, names)


def write_exploration(exploration: Exploration, folder: str | Path) -> None:
    """Write the chosen design as TOML, and the design space as a table and a figure."""
    with writing_folder(folder, _EXPLORATION, _VERSION) as scratch:
        exploration.save(scratch / "design.toml")
        write_csv(exploration.table, scratch / "design-space.csv")
        _write_json(exploration.to_dict(), scratch / "exploration.json")
        _write_figure(plot_design_space(exploration), scratch / "design-space")


def _write_json(document: Mapping[str, Any], path: Path) -> None:
    path.write_text(json.dumps(document, indent=1) + "\n", "utf-8")


def _write_figure(ax: Axes, stem: Path) -> None:
    for suffix in _FORMATS:
        save_figure(ax, stem.with_suffix(f".{suffix}"))
    if ax.figure.canvas.manager is not None:  # Else a notebook would show it, unasked.
        from matplotlib import pyplot

        pyplot.close(ax.figure.canvas.figure)
