"""The figure of `explain`: where a step's time goes, and what each change of hardware saves."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, MaxNLocator

from nocsim.base.errors import InputError
from nocsim.io import write_csv
from nocsim.report.folder import write_report
from nocsim.report.saving import save_figure
from nocsim.report.scenarios import scenarios_of
from nocsim.report.style import COLUMN_INCHES, FILLS, INK, drawing_on, new_figure, print_style
from nocsim.report.text import figure_lines
from nocsim.report.web.advice import hardware_advice
from nocsim.study import Comparison, Explanation
from nocsim.study.stored import write_results

_CAUSES = ("compute", "bandwidth", "hop delay")


def plot_what_if(explanation: Explanation, ax: Axes | None = None) -> Axes:
    """Draw the step as it is, and then with each change of hardware, best first.

    A bar is the mean step. It is divided as the first batch's critical path is.
    """
    if not isinstance(explanation, Explanation):
        raise InputError(f"cannot draw a {type(explanation).__name__}; pass what explain gives")
    with drawing_on(ax, *_inches(explanation)) as ax:
        _draw(ax, explanation)
        return ax


def write_explanation(
    explanation: Explanation, folder: str | Path, formats: Sequence[str], command: str = ""
) -> None:
    """Write the run with its report, and the `what_if` figure and numbers beside them."""
    comparison = Comparison((explanation.run,), command=command)

    def draw(into: Path) -> None:
        write_report(comparison, into, formats, [hardware_advice(explanation)])
        write_csv(explanation.table, into / "what_if.csv")
        for suffix in formats:
            with print_style():
                figure = new_figure(*_inches(explanation))
                _draw(figure.add_subplot(), explanation)
            save_figure(figure, into / f"what_if.{suffix}")

    write_results(comparison, folder, draw)


def _inches(explanation: Explanation) -> tuple[float, float]:
    return 1.2 * COLUMN_INCHES, 1.15 + 0.2 * len(explanation.what_if)


def _draw(ax: Axes, explanation: Explanation) -> None:
    runs = [explanation.run, *(each.run for each in explanation.what_if)]
    rows, ends = range(len(runs)), [0.0] * len(runs)
    for cause, (colour, hatch) in zip(_CAUSES, FILLS, strict=False):
        widths = [
            run.step_cycles
            * run.critical_path.by_cause.get(cause, 0)
            / (run.detail.step.cycles or 1)
            for run in runs
        ]
        bars = ax.barh(
            rows, widths, 0.72, ends, label=cause, color=colour, hatch=hatch, edgecolor=INK,
            linewidth=0.3,
        )  # fmt: skip
        ends = [end + width for end, width in zip(ends, widths, strict=True)]
    gains = [
        f"{1 / each.speedup - 1:+.1%}".replace("-", "\N{MINUS SIGN}")
        for each in explanation.what_if
    ]
    backing = {"facecolor": "white", "linewidth": 0, "pad": 0.3}
    labels = [f"{explanation.step_cycles:,.0f}", *gains]
    ax.bar_label(bars, labels, padding=3, fontsize="small", bbox=backing)
    ax.axvline(explanation.step_cycles, color=INK, linewidth=0.6, linestyle=(0, (3, 2)), zorder=0.9)
    ax.set_yticks(rows, ["as it is", *(each.change for each in explanation.what_if)])
    ax.set(xlim=(0, 1.27 * (max(ends) or 1)), ylim=(len(runs) - 0.4, -0.6))
    ax.tick_params(axis="y", length=0)
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    ax.xaxis.set_major_formatter(EngFormatter(sep=""))
    (scenario,) = scenarios_of(Comparison((explanation.run,)))
    case = figure_lines(f"{scenario.entries[0].label}, {scenario.title}", 44)
    ax.set_xlabel(f"Simulated step (cycles)\n{case}")
    ax.legend(
        loc="lower left", bbox_to_anchor=(0, 1), ncols=3, frameon=False, borderaxespad=0,
        handlelength=1.3, columnspacing=1, handletextpad=0.4,
    )  # fmt: skip
