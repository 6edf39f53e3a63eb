"""The mapper study: runs it, and writes the tables of docs/study.md and docs/figures/study*.

    NOCSIM_DATA=... python analysis/mapper_study.py --cache ../study-cache

Each finished run is kept in the cache folder, so the script can be stopped and started again, or
started several times with different options. The page shows all that the cache holds.
"""

import functools
import itertools
import json
import os
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd

from nocsim.base.errors import NotApplicableError
from nocsim.base.seeds import rng_for
from nocsim.base.version import MODEL_VERSION
from nocsim.engine import simulate
from nocsim.gnn import build_step, layer_costs, load_workload, sample_batches, traffic_profile
from nocsim.graphs import Graph, load_graph
from nocsim.mapping import DEFAULT_MAPPERS, MappingProblem, estimate, partition, place
from nocsim.mapping.aster import partition_and_assign
from nocsim.mapping.layout import Capacity
from nocsim.mapping.nets import build_nets
from nocsim.mapping.weights import weigh_graph
from nocsim.report import save_figure
from nocsim.report.style import COLOURS, INK, PAGE_INCHES, new_figure, print_style
from nocsim.wafer import build_wafer

DOCS = Path(__file__).parents[1] / "docs"
HEADLINE = ("cora", "pubmed", "facebook", "github", "squirrel")
BASELINES = DEFAULT_MAPPERS[:4]
SHAPES = ("mesh", "torus")
PUBLISHED = {"mesh": (2.91, 1.50, 1.84, 1.58), "torus": (3.84, 1.56, 2.05, 1.49)}
CASE = ["graph", "shape", "seed"]


@dataclass(frozen=True)
class Setup:
    size: str = "8x8"
    workload: dict[str, Any] = field(default_factory=dict)
    wafer: dict[str, Any] = field(default_factory=dict)
    shapes: tuple[str, ...] = SHAPES


SETUPS = {
    "sampled": Setup(),
    "sampled-16": Setup("16x16", {"sampler.batch": 4096}),
    "full": Setup(workload={"sampler.kind": "full"}),
    "full-16": Setup("16x16", {"sampler.kind": "full"}),
    "long-links": Setup(wafer={"link.latency_cycles": 2}, shapes=("torus",)),
}
# After a slash comes a dataflow in place of the mapper's own.
STEPS = (
    ("mini-cut", "METIS on the plain graph, part i on tile i"),
    ("parts", "Partitioning: weigh edges and vertices by expected traffic and work"),
    ("parts-qap", "Placing: assign those parts to tiles by QAP"),
    ("aster", "Placing: move clusters and vertices to shorten routes"),
    ("congestion/pull", "Placing: move them by the loads on links, ports and tiles instead"),
    ("congestion", "Dataflow: `cover` in place of `pull`"),
)
MAIN = (*BASELINES, "scotch", "aster", "congestion")
MORE = ("random", "mt-kahypar", "congestion/pull", "parts", "parts-qap", "mini-cut/cover")


def weighted_parts(problem: MappingProblem) -> np.ndarray:
    graph = weigh_graph(build_nets(problem), Capacity.of(problem))
    seed = int(problem.rng.integers(2**31))
    n_tiles = problem.wafer.n_tiles
    return partition(graph.edges, n_tiles, vertex_weights=graph.vertices, imbalance=0.05, seed=seed)


def assigned_parts(problem: MappingProblem) -> np.ndarray:
    nets, capacity = build_nets(problem), Capacity.of(problem)
    return partition_and_assign(problem, nets, capacity, weigh_graph(nets, capacity))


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


def geometric_mean(values: pd.Series) -> float:
    return float(np.exp(np.log(values).mean())) if len(values) else np.nan


def ratios(runs: pd.DataFrame, of: str, over: Sequence[str], what: str = "exchange") -> pd.Series:
    """The speed-up of a mapper over the best of others, in each case that has them all."""
    column = what if what in runs else f"{what}_cycles"
    wide = runs.pivot(index=CASE, columns="mapper", values=column)
    wide = wide.reindex(columns=list(dict.fromkeys([of, *over]))).dropna()
    return wide[list(over)].min(axis=1) / wide[of]


def cell(speedups: pd.Series, shape: str, spread: bool = False) -> str:
    chosen = speedups[speedups.index.get_level_values("shape") == shape]
    if chosen.empty:
        return ""
    by_seed = chosen.groupby("seed").agg(geometric_mean)
    seeds = f" ({by_seed.min():.2f} to {by_seed.max():.2f})" if spread and len(by_seed) > 1 else ""
    return f"{geometric_mean(chosen):.2f}{seeds}"


def markdown(header: Sequence[str], rows: Sequence[Sequence[Any]], runs: pd.DataFrame) -> str:
    """A table, and a line that says which runs it stands on."""
    if runs.empty:
        return "Not run."
    lines = [header, ["---"] + ["---:"] * (len(header) - 1), *rows]
    table = "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)
    graphs = sorted(set(runs.graph))
    named = ", ".join(graphs) if len(graphs) <= 8 else f"{len(graphs)} graphs"
    seeds: dict[str, list[str]] = {}
    for mapper, own in runs.groupby("mapper"):
        seeds.setdefault(", ".join(map(str, sorted(set(own.seed)))), []).append(f"`{mapper}`")
    usual, *others = sorted(seeds, key=lambda listed: -len(seeds[listed]))
    exceptions = "".join(f"; {listed} for {', '.join(seeds[listed])}" for listed in others)
    merging = runs[(runs.mapper == "congestion") & (runs.dataflow == "row-column")]
    cases = ", ".join(sorted(set(merging.graph + " (" + merging["shape"] + ")")))
    fallback = f" `congestion` fell back on `row-column`, for some seed, on {cases}." * bool(cases)
    return f"{table}\n\nRun on {named}. Seeds: {usual}{exceptions}.{fallback}"


def published_table(runs: pd.DataFrame) -> str:
    rows = []
    for index, baseline in enumerate(BASELINES):
        ours, hops = (ratios(runs, "aster", [baseline], what) for what in ("exchange", "byte_hops"))
        step = ratios(runs, "aster", [baseline], "step")
        for shape in SHAPES:
            theirs = f"{PUBLISHED[shape][index]:.2f}"
            ends = cell(step, shape), cell(hops, shape)
            rows.append([f"`{baseline}`, {shape}", theirs, cell(ours, shape, True), *ends])
    header = ["`aster` over", "Published", "Exchange", "Step", "Byte-hops"]
    return markdown(header, rows, runs[runs.mapper.isin([*BASELINES, "aster"])])


def speedup_table(runs: pd.DataFrame, pairs: Sequence[tuple[str, Sequence[str]]]) -> str:
    rows, used = [], set()
    for of, over in pairs:
        exchange, step = (ratios(runs, of, over, what) for what in ("exchange", "step"))
        if len(exchange):
            used |= {of, *over}
            names = " and ".join(f"`{name}`" for name in over)
            label = f"`{of}` over {'the better of ' if len(over) > 1 else ''}{names}"
            cells = [cell(exchange, s, True) for s in SHAPES] + [cell(step, s) for s in SHAPES]
            rows.append([label, *cells])
    header = ["", "Exchange, mesh", "Exchange, torus", "Step, mesh", "Step, torus"]
    if set(runs["shape"]) == {"torus"}:
        header, rows = header[::2], [row[::2] for row in rows]
    return markdown(header, rows, runs[runs.mapper.isin(used)])


def over_mini_cut(runs: pd.DataFrame) -> str:
    mappers = ("random", *MAIN[1:5], "mt-kahypar", *MAIN[5:])
    return speedup_table(runs, [(mapper, ["mini-cut"]) for mapper in mappers])


def gains_table(runs: pd.DataFrame) -> str:
    runs = runs[runs.seed.isin(runs[runs.mapper == "parts"].seed)]
    rows = []
    for (before, _), (mapper, change) in itertools.pairwise(STEPS):
        gains = ratios(runs, mapper, [before]), ratios(runs, mapper, ["mini-cut"])
        rows.append([change, *(cell(gain, shape) for gain in gains for shape in SHAPES)])
    alone = ratios(runs, "mini-cut/cover", ["mini-cut"])
    rows.append(["`cover` alone, on `mini-cut`'s parts", *[cell(alone, s) for s in SHAPES] * 2])
    header = ["Change", "Gain, mesh", "Gain, torus", "In all, mesh", "In all, torus"]
    return markdown(header, rows, runs)


def graphs_table(runs: pd.DataFrame) -> str:
    runs = shared_seeds(complete(runs[runs.mapper.isin(MAIN)]))
    others = [mapper for mapper in MAIN[:-1] if mapper in set(runs.mapper)]
    columns = [
        ratios(runs, "aster", ["mini-cut"]),
        ratios(runs, "congestion", ["mini-cut"]),
        ratios(runs, "congestion", ["mini-cut"], "step"),
        ratios(runs, "congestion", others, "step"),
    ]
    rows = []
    for graph in sorted(set(columns[-1].index.get_level_values("graph"))):
        own = [column[column.index.get_level_values("graph") == graph] for column in columns]
        rows.append([graph, *(" / ".join(cell(c, shape) for shape in SHAPES) for c in own)])
    rows.append(["Geometric mean", *(" / ".join(cell(c, s) for s in SHAPES) for c in columns)])
    header = ["Mesh / torus", "`aster`, exchange", "`congestion`, exchange", "`congestion`, step"]
    return markdown([*header, f"The same, over the best of the other {len(others)}"], rows, runs)


def costs_table(runs: pd.DataFrame) -> str:
    runs = runs[runs.mapper.isin([*MAIN, "mt-kahypar"])].set_index(CASE)
    base = runs[runs.mapper == "mini-cut"]
    rows = []
    for mapper in (*MAIN, "mt-kahypar"):
        own = runs[runs.mapper == mapper]
        if own.empty:
            continue
        saved_seconds = (base.step_cycles - own.step_cycles).dropna().mean() * 1e-9  # At 1 GHz.
        extra_seconds = (own.map_seconds - base.map_seconds).dropna().mean()
        steps = extra_seconds / saved_seconds if min(saved_seconds, extra_seconds) > 0 else None
        rows.append(
            [
                f"`{mapper}`",
                f"{own.imbalance.mean():.2f}",
                f"{own.memory_share.max():.1%}",
                f"{own.map_seconds.mean():.2f}",
                f"{float(f'{steps:.2g}'):,.0f}" if steps else "",
            ]
        )
    header = ["", "Compute imbalance", "Fullest memory", "CPU seconds to map", "Steps to earn back"]
    return markdown(header, rows, runs.reset_index())


def draw(runs: pd.DataFrame, path: Path) -> None:
    mappers = [m for m in (*MAIN[1:5], "mt-kahypar", *MAIN[5:]) if m in set(runs.mapper)]
    runs = shared_seeds(runs[runs.mapper.isin([*mappers, "mini-cut"])])
    with print_style():
        figure = new_figure(PAGE_INCHES, 2.3)
        for ax, shape in zip(figure.subplots(1, 2, sharey=True), SHAPES, strict=True):
            for index, mapper in enumerate(mappers):
                speedups = ratios(runs, mapper, ["mini-cut"]).xs(shape, level="shape")
                by_graph = speedups.groupby("graph").agg(geometric_mean).reindex(HEADLINE)
                at = np.arange(len(HEADLINE)) + (index - len(mappers) / 2 + 0.5) * 0.12
                ax.bar(at, by_graph, 0.12, color=COLOURS[index], label=mapper)
            ax.axhline(1, color=INK, linewidth=0.6)
            ax.set(xticks=range(len(HEADLINE)), xticklabels=HEADLINE, title=f"{shape}:8x8")
        figure.axes[0].set_ylabel("Exchange speed-up over mini-cut")
        key = figure.axes[0].get_legend_handles_labels()
        figure.legend(*key, loc="outside upper center", ncols=len(mappers))
    save_figure(figure, path)


def complete(runs: pd.DataFrame) -> pd.DataFrame:
    """Leave out a mapper's seed that lacks some graph or wafer, which would skew its means."""
    cases = runs.groupby(["mapper", "seed"]).graph.transform("size")
    return runs[cases == cases.max()]


def shared_seeds(runs: pd.DataFrame) -> pd.DataFrame:
    """Keep the seeds that every mapper has, for figures that stand side by side."""
    return runs[runs.groupby("seed").mapper.transform("nunique") == runs.mapper.nunique()]


def publish(cache: Path, docs: Path) -> None:
    runs = pd.DataFrame([json.loads(path.read_text()) for path in sorted(cache.glob("*.json"))])
    if runs.empty:
        raise click.UsageError(f"{cache} holds no runs yet")
    by_setup = {name: runs[runs.setup == name] for name in SETUPS}
    headline = complete(by_setup["sampled"][by_setup["sampled"].graph.isin(HEADLINE)])
    pair = complete(by_setup["sampled-16"].query("graph in ('pubmed', 'facebook')"))
    duels = [
        ("aster", ["scotch"]),
        ("aster", ["scotch", "mt-kahypar"]),
        ("congestion/pull", ["aster"]),
        ("congestion", ["aster"]),
    ]
    tables = {
        "headline": over_mini_cut(headline),
        "duels": speedup_table(headline, duels),
        "published": published_table(headline),
        "gains": gains_table(headline),
        "graphs": graphs_table(by_setup["sampled"]),
        "costs": costs_table(headline),
        "sampled-16-pair": speedup_table(pair, [("congestion", ["mini-cut"])]),
        **{
            name: over_mini_cut(complete(own))
            for name, own in by_setup.items()
            if name != "sampled"
        },
    }
    page = (docs / "study.md").read_text("utf-8")
    for name, table in tables.items():
        between = rf"(?s)(?<=<!-- table: {name} -->\n).*?(?=<!-- end -->)"
        page = re.sub(between, f"\n{table}\n\n", page, count=1)
    (docs / "study.md").write_text(page, "utf-8")
    runs.to_csv(docs / "figures" / "study.csv", index=False, float_format="%.6g")
    if set(headline["shape"]) == set(SHAPES):
        draw(headline, docs / "figures" / "study.png")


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
