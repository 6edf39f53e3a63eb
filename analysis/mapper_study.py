"""The mapper study: runs it, and writes the tables of mapper_study.md, its CSV and its figure.

    NOCSIM_DATA=... python analysis/mapper_study.py --cache ../study-cache

Each finished run is kept in the cache folder, so the script can be stopped and started again, or
started several times with different options. The page shows all that the cache holds.
"""

import functools
import itertools
import json
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import numpy as np
from study_page import publish
from study_plan import MAIN, MORE, SETUPS

from nocsim.base.errors import NotApplicableError
from nocsim.base.seeds import rng_for
from nocsim.base.version import MODEL_VERSION
from nocsim.engine import simulate
from nocsim.gnn import build_step, layer_costs, load_workload, sample_batches, traffic_profile
from nocsim.graphs import Graph, load_graph
from nocsim.mapping import MappingProblem, estimate, partition, place
from nocsim.mapping.expected.model import StepModel, model_step
from nocsim.mapping.expected.sites import Sites
from nocsim.mapping.mappers.first_placement import first_placement
from nocsim.mapping.mappers.weighted_graph import weigh_graph
from nocsim.wafer import build_wafer

DOCS = Path(__file__).parent


def tile_model(problem: MappingProblem) -> StepModel:
    sites = Sites.of(problem.wafer, problem.wafer.live_tiles[:, None], problem.profile.weight_bytes)
    return model_step(problem, sites, "cover")


def weighted_parts(problem: MappingProblem) -> np.ndarray:
    graph = weigh_graph(tile_model(problem))
    seed = int(problem.rng.integers(2**31))
    n_tiles = problem.wafer.n_tiles
    return partition(graph.edges, n_tiles, vertex_weights=graph.vertices, imbalance=0.05, seed=seed)


def assigned_parts(problem: MappingProblem) -> np.ndarray:
    return first_placement(problem, tile_model(problem))


@functools.lru_cache(1)
def inputs(graph_name: str, setup: str, seed: int) -> tuple[Any, ...]:
    settings = {"graph.features": 128, "graph.classes": 16, **SETUPS[setup].workload}
    workload = load_workload(None, settings)
    graph: Graph = load_graph(graph_folder() / f"{graph_name}.npz", workload.graph)
    profile = traffic_profile(graph, workload, rng_for(seed, "profile"))
    return graph, workload, profile, sample_batches(graph, workload, seed)


def measure(setup: str, graph_name: str, seed: int, shape: str, mapper: str) -> dict[str, Any]:
    graph, workload, profile, batches = inputs(graph_name, setup, seed)
    wafer = build_wafer(f"{shape}:{SETUPS[setup].size}", SETUPS[setup].wafer)
    name, _, dataflow = mapper.partition("/")
    if dataflow:
        workload = load_workload(workload, {"training.dataflow": dataflow})
    function = {"parts": weighted_parts, "parts-qap": assigned_parts}.get(name, name)
    started = cpu_seconds()
    placement = place(function, graph, wafer, workload, seed=seed, profile=profile)
    map_seconds = cpu_seconds() - started
    layers = layer_costs(graph, workload)
    steps = [build_step(batch, placement, wafer, layers, workload) for batch in batches]
    problem = MappingProblem.of(graph, wafer, workload, seed=seed, profile=profile)
    found = estimate(placement, problem)
    return {
        "dataflow": placement.dataflow,
        "exchange_cycles": np.mean([simulate(s.exchange_trace, wafer).cycles for s in steps]),
        "step_cycles": np.mean([simulate(s.trace, wafer).cycles for s in steps]),
        "byte_hops": np.mean([s.byte_hops for s in steps]),
        "imbalance": found.imbalance,
        "memory_share": found.memory_share,
        "map_seconds": map_seconds,
    }


def cpu_seconds() -> float:
    """With that of Scotch and Mt-KaHyPar, which run as other processes."""
    return sum(os.times()[:4])


def graph_folder() -> Path:
    if "NOCSIM_DATA" not in os.environ:
        raise click.UsageError("set NOCSIM_DATA to the folder that holds graphs/")
    return Path(os.environ["NOCSIM_DATA"], "graphs")


def run_cases(cache: Path, cases: Iterator[tuple[Any, ...]]) -> None:
    for case in cases:
        path = cache / ("_".join(map(str, case)).replace("/", "+") + ".json")
        if path.exists():
            continue
        started = time.monotonic()
        try:
            numbers = measure(*case)
        except NotApplicableError as error:
            click.echo(f"skipped: {error}", err=True)
            continue
        keys = dict(zip(("setup", "graph", "seed", "shape", "mapper"), case, strict=True))
        path.with_suffix(".partial").write_text(json.dumps(keys | numbers))
        path.with_suffix(".partial").replace(path)
        click.echo(f"{path.stem}: {time.monotonic() - started:.1f} s", err=True)


def listed(_context: Any, _parameter: Any, text: str | None) -> list[str] | None:
    return None if text is None else [item for item in text.split(",") if item]


@click.command()
@click.option("--cache", required=True, type=click.Path(file_okay=False, path_type=Path))
@click.option("--setups", callback=listed, help=f"Some of {', '.join(SETUPS)}.")
@click.option("--graphs", callback=listed, help="Names.  [default: all]")
@click.option("--mappers", callback=listed, help="Names.  [default: all]")
@click.option("--seeds", callback=listed, default="0,1,2", show_default=True)
@click.option("--run/--no-run", default=True, help="Do the runs that the cache lacks.")
@click.option("--write/--no-write", default=True, help="Write the page and the figure.")
@click.option("--docs", default=DOCS, type=click.Path(exists=True, path_type=Path))
def main(
    cache: Path,
    setups: list[str] | None,
    graphs: list[str] | None,
    mappers: list[str] | None,
    seeds: list[str],
    run: bool,
    write: bool,
    docs: Path,
) -> None:
    """Run the mapper study. Lists are separated by commas."""
    cache = cache / f"model-{MODEL_VERSION}"
    cache.mkdir(parents=True, exist_ok=True)
    if unknown := set(setups or ()) - set(SETUPS):
        raise click.UsageError(f"no setup {unknown.pop()}; choose from {', '.join(SETUPS)}")
    if run:
        graphs = graphs or sorted(path.stem for path in graph_folder().glob("*.npz"))
        place(
            "congestion", load_graph("community:vertices=300"), build_wafer("mesh:2x2")
        )  # Compile.
        cases = (
            (setup, graph, int(seed), shape, mapper)
            for setup, seed, graph in itertools.product(setups or SETUPS, seeds, graphs)
            for shape, mapper in itertools.product(SETUPS[setup].shapes, mappers or MAIN + MORE)
        )
        run_cases(cache, cases)
    if write:
        publish(cache, docs)


if __name__ == "__main__":
    main()
