"""The CPU model's error: calibrated on two graphs, then held against real steps on five others.

    NOCSIM_DATA=... python analysis/benchmark_cpu_model.py

Exits with status 1 if a median error is 25% or more.
"""

import csv
import dataclasses
import os
import sys
from pathlib import Path

from nocsim.graphs import Graph, load_graph
from nocsim.platforms import calibrate
from nocsim.platforms.measured.calibration import median_error

CALIBRATED_ON = ("cora", "facebook")
PREDICTED = ("pubmed", "github", "squirrel", "dblp", "amazon_photo")
TARGET = 0.25


def load(folder: Path, name: str, *, own_widths: bool = False) -> Graph:
    graph = dataclasses.replace(load_graph(folder / f"{name}.npz"), name=name)
    if not own_widths:
        return graph
    with (folder / "index.csv").open() as file:
        row = next(row for row in csv.DictReader(file) if row["name"] == name)
    return dataclasses.replace(graph, features=int(row["feature_dim"]), classes=int(row["classes"]))


def main() -> int:
    if "NOCSIM_DATA" not in os.environ:
        sys.exit("set NOCSIM_DATA to the folder that holds graphs/")
    folder = Path(os.environ["NOCSIM_DATA"]) / "graphs"
    calibration = calibrate(
        [load(folder, name) for name in CALIBRATED_ON],
        check=[load(folder, name, own_widths=own) for own in (False, True) for name in PREDICTED],
        repeats=9,
    )
    print(calibration.cpu, end="\n\n")
    met = True
    count = len(PREDICTED)
    for title, steps in [
        ("128 features and 16 classes", calibration.steps[:count]),
        ("each graph's own widths", calibration.steps[count:]),
    ]:
        print(f"{title}\n{'graph':14}{'features':>9}{'measured ms':>13}{'modelled ms':>13}  error")
        for step in steps:
            times = f"{1e3 * step.measured_seconds:13.1f}{1e3 * step.modelled_seconds:13.1f}"
            print(f"{step.graph:14}{step.width:9}{times}{step.error:+7.0%}")
        error = median_error(steps) or 0.0
        print(f"median error {error:.1%}, target under {TARGET:.0%}\n")
        met &= error < TARGET
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
