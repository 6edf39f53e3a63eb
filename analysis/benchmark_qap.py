"""The QAP solver's gap to QAPLIB's best known costs, and its hops per edge on shuffled grids.

NOCSIM_DATA=... python analysis/benchmark_qap.py
"""

import csv
from pathlib import Path

import click
import networkx as nx
import numpy as np

from nocsim.cli.output import print_table
from nocsim.mapping import read_qaplib, solve_qap


@click.command()
@click.option("--data", envvar="NOCSIM_DATA", required=True, type=click.Path(path_type=Path))
@click.option("--seconds", default=5.0, show_default=True)
@click.option("--seed", default=0, show_default=True)
def main(data: Path, seconds: float, seed: int) -> None:
    with (data / "qaplib" / "best_known.csv").open() as file:
        best_known = {row["name"]: int(row["best_known"]) for row in csv.DictReader(file)}
    rows = []
    for name, best in best_known.items():
        found = solve_qap(*read_qaplib(data / "qaplib" / f"{name}.dat"), seconds=seconds, seed=seed)
        rows.append((name, best, found.cost, 100 * (found.cost / best - 1)))
    print_table(["instance", "best known", "found", "gap, %"], rows)
    click.echo(f"mean gap: {np.mean([row[-1] for row in rows]):.3f}%")
    for side in (8, 32, 64):
        click.echo(f"shuffled {side}x{side} grid: {hops_per_edge(side, seed):.3f} hops per edge")


def hops_per_edge(side: int, seed: int) -> float:
    order = np.random.default_rng(seed).permutation(side * side)
    edges = nx.to_numpy_array(nx.grid_2d_graph(side, side), dtype=np.int8)[np.ix_(order, order)]
    y, x = np.divmod(np.arange(side * side), side)
    hops = np.abs(x[:, None] - x) + np.abs(y[:, None] - y)
    return float(solve_qap(edges, hops, seed=seed).cost / edges.sum())


if __name__ == "__main__":
    main()
