"""Figures, tables, the HTML report and timelines for Perfetto."""

from nocsim.report.saving import check_figure_target, save_figure
from nocsim.report.wafer import plot_wafer

__all__ = ["check_figure_target", "plot_wafer", "save_figure"]
