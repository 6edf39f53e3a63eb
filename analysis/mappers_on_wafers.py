"""The mappers on every topology, and on a mesh with more and more defects, on pubmed.

    NOCSIM_DATA=... python analysis/mappers_on_wafers.py

It prints both tables of mappers_on_wafers.md, and writes pubmed-topologies.csv and
pubmed-defects.{png,csv} beside it.
"""

import argparse
import os
from pathlib import Path

import pandas as pd
from draw_topologies import LISTED

import nocsim
from nocsim.io import write_csv
from nocsim.report.style import PAGE_INCHES, legend_above, new_figure, print_style, series_style

HERE = Path(__file__).parent
MAPPERS = ["mini-cut", "aster", "congestion"]
SHORTCUTS = f"{Path(__file__).parents[1] / 'topologies' / 'shortcuts.py'}:mesh_with_shortcuts"
TIMES = {"step_cycles": "step", "exchange_cycles": "exchange"}
DEFECT_RATES = (0.0, 0.02, 0.05, 0.1, 0.15)
DEFECT_SEEDS = 5


def compare_topologies(graph: dict[str, Path], jobs: int) -> None:
    wafers = {name: name for name in LISTED} | {"shortcuts.py": SHORTCUTS}
    table = nocsim.compare(graph, wafers, MAPPERS, jobs=jobs, keep_results=False).table
    write_csv(table[["wafer", "mapper", *TIMES]].round(1), HERE / "pubmed-topologies.csv")
    for wafer, runs in table.groupby("wafer", sort=False):
        by_mapper = runs.set_index("mapper").loc[MAPPERS]
        cells = [
            f"{run[f'{time}_cycles']:,.0f}"
            + (f" ({run[f'{time}_speedup']:.2f}x)" if mapper != MAPPERS[0] else "")
            for time in ("exchange", "step")
            for mapper, run in by_mapper.iterrows()
        ]
        print(f"| `{wafer}` | {' | '.join(cells)} |")


def compare_defects(graph: dict[str, Path], jobs: int) -> None:
    """Each seed draws its own defects, batches and placements."""
    tables = []
    for rate in DEFECT_RATES:
        faults = {"faults.tile_rate": rate, "faults.link_rate": rate, "faults.keep_largest": True}
        comparison = nocsim.compare(
            graph, "mesh:8x8", MAPPERS, settings=faults, repeats=DEFECT_SEEDS, jobs=jobs,
            keep_results=False,
        )  # fmt: skip
        tables.append(comparison.table.assign(defect_rate=rate))
    table = pd.concat(tables)[["defect_rate", "mapper", "seed", *TIMES]]
    write_csv(table.round(2), HERE / "pubmed-defects.csv")
    plot_defects(table)
    print(table.pivot_table(list(TIMES), "defect_rate", "mapper").round().to_string())


def plot_defects(table: pd.DataFrame) -> None:
    with print_style():
        figure = new_figure(PAGE_INCHES, 2.6)
        for ax, (column, name) in zip(figure.subplots(1, 2), TIMES.items(), strict=True):
            for index, mapper in enumerate(MAPPERS):
                cycles = table[table.mapper == mapper].groupby("defect_rate")[column]
                percent, style = 100 * cycles.mean().index, series_style(index)
                ax.plot(percent, cycles.mean(), label=mapper, **style)
                ax.fill_between(
                    percent, cycles.min(), cycles.max(), color=style["color"], alpha=0.15, lw=0
                )
            ax.set_xticks([100 * rate for rate in DEFECT_RATES])
            ax.set(xlabel="Dead tiles and dead links (% of each)", ylim=0)
            ax.set_ylabel(f"Simulated {name} (cycles)")
            ax.grid(True, axis="y")
        legend_above(figure)
        figure.savefig(HERE / "pubmed-defects.png", dpi=150)


def main() -> None:
    parts = {"topologies": compare_topologies, "defects": compare_defects}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", choices=list(parts), help="make just this part")
    parser.add_argument("--jobs", type=int, default=1, help="runs to do side by side")
    arguments = parser.parse_args()
    if "NOCSIM_DATA" not in os.environ:
        parser.error("set NOCSIM_DATA to the folder that holds graphs/pubmed.npz")
    graph = {"pubmed": Path(os.environ["NOCSIM_DATA"], "graphs", "pubmed.npz")}
    for name in [arguments.only] if arguments.only else parts:
        parts[name](graph, arguments.jobs)


if __name__ == "__main__":
    main()
