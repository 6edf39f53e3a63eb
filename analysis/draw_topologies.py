"""Draw the built-in topologies, and list their figures at the size nearest 64 tiles.

python analysis/draw_topologies.py
"""

from pathlib import Path

import pandas as pd

from nocsim.io import write_csv
from nocsim.report import plot_wafer
from nocsim.report.style import new_figure, print_style
from nocsim.wafer import build_wafer, describe_wafer

FIGURES = Path(__file__).parents[1] / "docs" / "figures"
DRAWN = [
    "torus:4x4", "oneway-torus:4x4", "cmesh:3x3", "express:5x5",
    "flatfly:4x4", "hex:5x5", "chiplets:2x2,chiplet=3x3", "damaged",
]  # fmt: skip
LISTED = [
    "mesh:8x8", "torus:8x8", "mesh:4x4x4", "torus:4x4x4", "ring:64", "oneway-torus:8x8",
    "cmesh:4x4", "express:8x8", "flatfly:8x8", "hex:8x8", "hypercube:6", "round:9", "chiplets:2x2",
]  # fmt: skip
COLUMNS = ["wafer", "tiles", "links", "diameter", "mean_hops", "throughput_bound", "distortion"]


def main() -> None:
    with print_style():
        figure = new_figure(9, 5.4)
        for source, ax in zip(DRAWN, figure.subplots(2, 4).flat, strict=True):
            plot_wafer(build_wafer(source), ax).set_title(source)
        figure.savefig(FIGURES / "topologies.png", dpi=120)
    table = pd.DataFrame([describe_wafer(build_wafer(source)) for source in LISTED])[COLUMNS]
    write_csv(table.round(3), FIGURES / "topologies.csv")
    print(table.round(3).to_string(index=False))


if __name__ == "__main__":
    main()
