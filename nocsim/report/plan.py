"""The figure of `plan`: the way from the baseline to the plan, above the compute floor."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, MaxNLocator

from nocsim.base.errors import InputError
from nocsim.io import write_csv
from nocsim.report.folder import write_report
from nocsim.report.saving import save_figure
from nocsim.report.scenarios import scenarios_of
from nocsim.report.style import (
    COLOURS,
    COLUMN_INCHES,
    FAINT,
    GREY,
    INK,
    drawing_on,
    new_figure,
    print_style,
)
from nocsim.report.text import figure_lines
from nocsim.report.web.advice import plan_advice
from nocsim.study import Plan
from nocsim.study.stored import write_results

_LABEL_COLUMNS = 26


def plot_plan(plan: Plan, ax: Axes | None = None) -> Axes:
    """Draw the step after each of a plan's choices, and the compute floor beneath them all."""
    if not isinstance(plan, Plan):
        raise InputError(f"cannot draw a {type(plan).__name__}; pass what plan gives")
    with drawing_on(ax, *_inches(plan)) as ax:
        _draw(ax, plan)
        return ax


def write_plan(plan: Plan, folder: str | Path, formats: Sequence[str], command: str = "") -> None:
    """Write the plan's three runs with their report, and its workload file and figure."""
    comparison = replace(plan.comparison, command=command)

    def draw(into: Path) -> None:
        write_report(comparison, into, formats, [plan_advice(plan)])
        plan.save(into / "plan.toml")
        write_csv(plan.table, into / "plan.csv")
        for suffix in formats:
            with print_style():
                figure = new_figure(*_inches(plan))
                _draw(figure.add_subplot(), plan)
            save_figure(figure, into / f"plan.{suffix}")

    write_results(comparison, folder, draw)


def _inches(plan: Plan) -> tuple[float, float]:
    return COLUMN_INCHES, 0.95 + 0.2 * len(plan.stages)


def _draw(ax: Axes, plan: Plan) -> None:
    cycles, rows = [stage.cycles for stage in plan.stages], range(len(plan.stages))
    ax.barh(rows, [cycles[0], *cycles[:-1]], 0.72, color=FAINT)  # What each choice saved.
    colours = [GREY, *[COLOURS[4]] * (len(cycles) - 2), COLOURS[0]][-len(cycles) :]
    bars = ax.barh(rows, cycles, 0.72, color=colours, edgecolor=INK, linewidth=0.3)
    speedups = [f"{cycles[0] / (each or 1):.2f}\N{MULTIPLICATION SIGN}" for each in cycles]
    ax.bar_label(bars, speedups, padding=2, fontsize="small")
    floor = ax.axvline(plan.compute_floor_cycles, color=INK, linewidth=0.8, linestyle=(0, (3, 2)))
    ax.legend([floor], ["compute floor"], loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0)
    ax.set_yticks(rows, [figure_lines(label, _LABEL_COLUMNS) for label in plan.labels])
    ax.set(xlim=(0, 1.24 * (max(cycles) or 1)), ylim=(len(cycles) - 0.4, -0.6))
    ax.tick_params(axis="y", length=0)
    ax.xaxis.set_major_locator(MaxNLocator(4, integer=True, steps=[1, 2, 5, 10]))
    ax.xaxis.set_major_formatter(EngFormatter(sep=""))
    (scenario,) = scenarios_of(plan.comparison)
    ax.set_xlabel(f"Simulated {plan.objective} (cycles)\n{figure_lines(scenario.title, 32)}")
