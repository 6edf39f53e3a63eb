"""The figure of docs/platforms.md: pubmed on every platform, with the default settings.

NOCSIM_DATA=... python analysis/platforms_figure.py
"""

import os
import sys
from pathlib import Path

from nocsim.io import write_csv
from nocsim.report import plot_platforms, plot_stages, save_figure
from nocsim.report.style import PAGE_INCHES, new_figure, print_style
from nocsim.study.platforms import compare_platforms

FIGURES = Path(__file__).parents[1] / "docs" / "figures"


def main() -> None:
    if "NOCSIM_DATA" not in os.environ:
        sys.exit("set NOCSIM_DATA to the folder that holds graphs/")
    comparison = compare_platforms(Path(os.environ["NOCSIM_DATA"]) / "graphs" / "pubmed.npz")
    print(comparison)
    with print_style():
        figure = new_figure(PAGE_INCHES, 3.0)
        times, stages = figure.subplots(1, 2, sharey=True)
        plot_platforms(comparison, ax=times)
        plot_stages(comparison, ax=stages)
    write_csv(comparison.table, FIGURES / "platforms.csv")
    save_figure(figure, FIGURES / "platforms.png")


if __name__ == "__main__":
    main()
