"""The framework model's error: fitted on two graphs, then held against real PyG steps on others.

    NOCSIM_DATA=... python analysis/benchmark_framework.py

Writes the figure and table of docs/validation.md, and the preset that hpgnn_speedups.py reads.
Exits with status 1 if the median error is 25% or more.
"""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from benchmark_cpu_model import CALIBRATED_ON, TARGET, load

from nocsim.gnn import load_workload
from nocsim.io import write_csv
from nocsim.platforms import Calibration, calibrate
from nocsim.platforms.devices import Cpu
from nocsim.platforms.measured.framework_fit import fit_framework, modelled_seconds, time_framework
from nocsim.platforms.work import TrainingJob
from nocsim.report import save_figure
from nocsim.report.style import FAINT, GREY, drawing_on, series_style

FIGURES = Path(__file__).parents[1] / "docs" / "figures"
PRESET = Path(__file__).with_name("measured_core.toml")
PREDICTED = ("pubmed", "github", "squirrel", "dblp", "amazon_photo", "twitch_de", "tolokers")
REPEATS = 5
FITTED = "fitted"

# The figures are fitted once, to the first workload, and then predict them all.
WORKLOADS = {
    "GraphSAGE": {},
    "GCN": {"model.kind": "gcn"},
    "GAT": {"model.kind": "gat"},
    "GIN, 3 layers": {"model.kind": "gin", "sampler.fanouts": [5, 5, 5], "sampler.batch": 256},
    "GCN, full batch": {"model.kind": "gcn", "sampler.kind": "full", "model.hidden": 16},
}


def measure(folder: Path) -> tuple[Cpu, pd.DataFrame]:
    """Time all steps in the same rounds, so that a busy spell of the machine meets them alike."""
    fitted_graphs = [load(folder, name) for name in CALIBRATED_ON]
    cpu = calibrate(fitted_graphs, repeats=REPEATS).cpu
    cases = [("GraphSAGE, own widths", load(folder, n, own_widths=True), {}) for n in PREDICTED]
    graphs = [load(folder, name) for name in PREDICTED]
    cases += [(label, graph, each) for label, each in WORKLOADS.items() for graph in graphs]
    times = time_framework(
        [TrainingJob.load(graph, load_workload()) for graph in fitted_graphs],
        [TrainingJob.load(graph, load_workload(None, each)) for _, graph, each in cases],
        REPEATS,
    )
    framework = fit_framework(cpu, times)
    labels = [FITTED] * len(times.fitted) + [label for label, _, _ in cases]
    table = pd.DataFrame(
        {
            "workload": label,
            "graph": step.job.graph.name,
            "features": step.job.features,
            "measured_ms": 1e3 * step.seconds,
            "modelled_ms": 1e3 * modelled_seconds(cpu, framework, step.job),
        }
        for label, step in zip(labels, [*times.fitted, *times.checked], strict=True)
    )
    table["error"] = table["modelled_ms"] / table["measured_ms"] - 1
    return cpu.model_copy(update={"framework": framework}), table


def draw(table: pd.DataFrame) -> None:
    with drawing_on(None, height_inches=3.3) as ax:
        ends = np.array([table["measured_ms"].min() / 1.5, table["measured_ms"].max() * 1.5])
        ax.fill_between(ends, ends * (1 - TARGET), ends * (1 + TARGET), color=FAINT, linewidth=0)
        ax.plot(ends, ends, color=GREY, linewidth=0.6)
        for index, (label, rows) in enumerate(table.groupby("workload", sort=False)):
            style = series_style(index - 1) | {"linestyle": ""}
            if label == FITTED:
                style |= {"color": GREY, "marker": "+"}
            ax.plot(rows["measured_ms"], rows["modelled_ms"], label=label, **style)
        ax.set(xscale="log", yscale="log", xlim=ends, ylim=ends)
        ax.set(xlabel="Measured PyG step, ms", ylabel="Modelled step, ms")
        ax.legend(loc="upper left", handletextpad=0.1)
    save_figure(ax, FIGURES / "framework.png")


def main() -> int:
    if "NOCSIM_DATA" not in os.environ:
        sys.exit("set NOCSIM_DATA to the folder that holds graphs/")
    cpu, table = measure(Path(os.environ["NOCSIM_DATA"]) / "graphs")
    Calibration(cpu, (), ()).save(PRESET)
    write_csv(table.round(3), FIGURES / "framework.csv")
    draw(table)
    print(cpu.framework, table.round(2).to_string(), sep="\n\n", end="\n\n")
    errors = table["error"].abs().groupby(table["workload"], sort=False).agg(["median", "max"])
    print(errors.to_string(float_format="{:.0%}".format))
    median = table.loc[table["workload"] != FITTED, "error"].abs().median()
    print(f"\nmedian error {median:.1%} on steps that were not fitted, target under {TARGET:.0%}")
    return 0 if median < TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
