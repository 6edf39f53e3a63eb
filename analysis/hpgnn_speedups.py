"""Our modelled speed-ups of HP-GNN's platform, beside the published ones.

    python analysis/hpgnn_speedups.py

Prints the tables of docs/hp-gnn.md, and writes docs/figures/hpgnn-speedups.csv and the design
space's figure. The graphs are synthetic stand-ins. No model reads the published figures.
"""

from itertools import product
from pathlib import Path

import pandas as pd

from nocsim.base.tables import write_csv
from nocsim.graphs import load_graph
from nocsim.platforms import explore
from nocsim.report import plot_design_space, save_figure
from nocsim.study.platforms import compare_platforms

FIGURES = Path(__file__).parents[1] / "docs" / "figures"
GRAPHS = ("flickr", "reddit-sparse", "yelp")
SAMPLERS = {
    "neighbour": {"sampler.kind": "neighbor", "sampler.batch": 1024, "sampler.fanouts": [10, 25]},
    "subgraph": {"sampler.kind": "saint-node", "sampler.batch": 2750},
}
MODELS = ("gcn", "sage")
COMMON = {"model.hidden": 256, "model.value_bytes": 4, "offload.gpus": 1}
HOST = "threadripper-3990x"
ROWS = {"cpu": f"cpu:{HOST}", "gpu": "gpu:a100", "fpga": "fpga:u250"}

PUBLISHED_OVER = {"cpu": 55.67, "gpu": 2.17}
# Million vertices a second on the CPU, GPU and FPGA, for each of GRAPHS. These are recalled from
# the paper's table and could not be checked against it.
RECALLED = {
    ("neighbour", "gcn"): [(0.266, 2.69, 16.38), (0.086, 7.15, 18.50), (0.276, 9.36, 24.61)],
    ("neighbour", "sage"): [(0.225, 2.74, 11.84), (0.079, 6.90, 13.10), (0.266, 9.19, 18.12)],
    ("subgraph", "gcn"): [(0.215, 0.768, 2.81), (0.119, 0.536, 2.56), (0.159, 0.751, 3.08)],
    ("subgraph", "sage"): [(0.180, 0.627, 2.71), (0.095, 0.505, 2.43), (0.127, 0.710, 2.78)],
}


def model_all() -> pd.DataFrame:
    rows = []
    for index, name in enumerate(GRAPHS):
        graph = load_graph(f"synthetic:{name}")
        for sampler, model in product(SAMPLERS, MODELS):
            settings = {**COMMON, **SAMPLERS[sampler], "model.kind": model}
            comparison = compare_platforms(graph, cpu=HOST, only=list(ROWS), settings=settings)
            row: dict[str, object] = {"graph": name, "sampler": sampler, "model": model}
            row["vertices_per_step"] = comparison.vertices_per_step
            for kind, recalled in zip(ROWS, RECALLED[sampler, model][index], strict=True):
                platform = comparison[ROWS[kind]]
                row[kind] = (platform.vertices_per_second or 0) / 1e6
                row[f"{kind}_limit"] = platform.bottleneck
                row[f"{kind}_recalled"] = recalled
            design = comparison[ROWS["fpga"]].details
            rows.append(row | {"m": design["m"], "n": design["n"]})
    return pd.DataFrame(rows)


def print_means(table: pd.DataFrame) -> None:
    """Speed-ups are ratios of mean throughputs, which is what reproduces the published ones."""
    print("| Sampler, model | Over CPU | Over CPU-GPU | CPU | CPU-GPU | CPU-FPGA |")
    print("|---|---|---|---|---|---|")
    groups = [(", ".join(names), rows) for names, rows in table.groupby(["sampler", "model"])]
    for label, rows in [*groups, ("all", table)]:
        mean = rows.mean(numeric_only=True)
        cells = [
            f"{mean['fpga'] / mean[k]:.2f} ({mean['fpga_recalled'] / mean[f'{k}_recalled']:.3g})"
            for k in PUBLISHED_OVER
        ]
        cells += [f"{mean[kind]:.3g} ({mean[f'{kind}_recalled']:.3g})" for kind in ROWS]
        print(f"| {label} | {' | '.join(cells)} |")
    print(f"| published | {PUBLISHED_OVER['cpu']} | {PUBLISHED_OVER['gpu']} | | | |")
    print("\nModelled, with the recalled figure in brackets; throughput in M vertices a second.")


def main() -> None:
    table = model_all()
    print(table.to_string(float_format="{:.3g}".format), end="\n\n")
    print_means(table)
    write_csv(table.round(3), FIGURES / "hpgnn-speedups.csv")
    space = explore("synthetic:flickr", settings={"model.hidden": 256, **SAMPLERS["neighbour"]})
    print(space.best, dict(space.accesses), sep="\n")
    write_csv(space.table.round(), FIGURES / "design-space.csv")
    save_figure(plot_design_space(space), FIGURES / "design-space.png")


if __name__ == "__main__":
    main()
