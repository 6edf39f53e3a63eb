"""The curve of latency against offered load."""

from matplotlib.axes import Axes

from nocsim.base.errors import InputError
from nocsim.engine import LoadCurve
from nocsim.report.style import drawing_on, series_style
from nocsim.report.text import figure_text

# As a share of the height. Each curve's arrows have their own row, so that none hides another.
_ARROW_LENGTH = 0.08
_ARROW_ROWS = 6


def plot_load_curve(curve: LoadCurve, ax: Axes | None = None, label: str | None = None) -> Axes:
    """Draw mean latency with its 95% interval. Call it again with the Axes to add a curve.

    A saturated load has no latency, and is marked by an arrow at the top.
    """
    if not isinstance(curve, LoadCurve):
        raise InputError(
            f"a {type(curve).__name__} has no load curve; give what sweep_load returns"
        )
    table = curve.table.sort_values("offered").astype({"latency_ci95_cycles": float})
    stable, saturated = table[table.latency_cycles.notna()], table[table.saturated]
    with drawing_on(ax) as ax:
        style = series_style(len(ax.containers))
        top = 1 - _ARROW_LENGTH * (len(ax.containers) % _ARROW_ROWS)
        ax.errorbar(
            stable.offered,
            stable.latency_cycles.astype(float),
            stable.latency_ci95_cycles.fillna(0),
            label=figure_text(label or f"{curve.wafer}, {curve.pattern}"),
            elinewidth=0.7,
            **style,
        )
        for load in saturated.offered:
            ax.annotate(
                "",
                (load, top),
                (load, top - _ARROW_LENGTH),
                xycoords=ax.get_xaxis_transform(),
                arrowprops={"arrowstyle": "->", "color": style["color"], "linewidth": 0.8},
            )
        ax.update_datalim([(0, 0), (table.offered.max(), 0)])
        ax.use_sticky_edges = True
        ax.lines[-1].sticky_edges.x[:] = ax.lines[-1].sticky_edges.y[:] = [0]
        ax.autoscale_view()
        if len(saturated):
            ax.set_title("\N{UPWARDS ARROW} saturated", loc="right", fontsize="small")
        ax.set_xlabel("Offered load (flits per tile per cycle)")
        ax.set_ylabel("Simulated packet latency (cycles)")
        ax.grid(True, axis="y")
        ax.legend(loc="best")
    return ax
