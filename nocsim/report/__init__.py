"""Figures, tables, the HTML report, and timelines for the Perfetto trace viewer.

Names imported as `X as X` are for nocsim's other packages. Only those in `__all__` are public.
"""

from nocsim.report.breakdown import plot_energy, plot_step_time
from nocsim.report.collective import plot_collective
from nocsim.report.folder import check_formats as check_formats
from nocsim.report.folder import report_files as report_files
from nocsim.report.folder import write_report as write_report
from nocsim.report.heat import plot_link_load, plot_links
from nocsim.report.latency import plot_latency
from nocsim.report.pareto import plot_pareto
from nocsim.report.perfetto import check_perfetto_target as check_perfetto_target
from nocsim.report.perfetto import write_perfetto
from nocsim.report.plan import plot_plan
from nocsim.report.platforms import plot_design_space, plot_platforms, plot_stages
from nocsim.report.platforms_files import write_exploration as write_exploration
from nocsim.report.platforms_files import write_platforms as write_platforms
from nocsim.report.saving import check_figure_target as check_figure_target
from nocsim.report.saving import save_figure
from nocsim.report.speedup import plot_speedup
from nocsim.report.tables import format_table
from nocsim.report.timeline import plot_timeline
from nocsim.report.traffic import plot_load_curve
from nocsim.report.trends import plot_sweep
from nocsim.report.wafer import plot_wafer
from nocsim.report.what_if import plot_what_if

__all__ = [
    "format_table",
    "plot_collective",
    "plot_design_space",
    "plot_energy",
    "plot_latency",
    "plot_link_load",
    "plot_links",
    "plot_load_curve",
    "plot_pareto",
    "plot_plan",
    "plot_platforms",
    "plot_speedup",
    "plot_stages",
    "plot_step_time",
    "plot_sweep",
    "plot_timeline",
    "plot_wafer",
    "plot_what_if",
    "save_figure",
    "write_perfetto",
]
