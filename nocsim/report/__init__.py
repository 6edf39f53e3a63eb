"""Figures, tables, the HTML report and timelines for Perfetto."""

from nocsim.report.breakdown import plot_energy, plot_step_time
from nocsim.report.folder import REPORT_FILES, check_formats, write_report
from nocsim.report.heat import plot_link_load, plot_links
from nocsim.report.latency import plot_latency
from nocsim.report.perfetto import check_perfetto_target, write_perfetto
from nocsim.report.platforms import plot_design_space, plot_platforms, plot_stages
from nocsim.report.platforms_files import write_exploration, write_platforms
from nocsim.report.saving import check_figure_target, save_figure
from nocsim.report.speedup import plot_speedup
from nocsim.report.tables import format_table
from nocsim.report.timeline import plot_timeline
from nocsim.report.traffic import plot_load_curve
from nocsim.report.trends import plot_sweep
from nocsim.report.wafer import plot_wafer

__all__ = [
    "REPORT_FILES",
    "check_figure_target",
    "check_formats",
    "check_perfetto_target",
    "format_table",
    "plot_design_space",
    "plot_energy",
    "plot_latency",
    "plot_link_load",
    "plot_links",
    "plot_load_curve",
    "plot_platforms",
    "plot_speedup",
    "plot_stages",
    "plot_step_time",
    "plot_sweep",
    "plot_timeline",
    "plot_wafer",
    "save_figure",
    "write_exploration",
    "write_perfetto",
    "write_platforms",
    "write_report",
]
