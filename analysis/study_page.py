"""The tables and the figure of mapper_study.md, from the runs of `mapper_study.py`."""

import itertools
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd
from study_plan import BASELINES, HEADLINE, MAIN, SETUPS, SHAPES, STEPS

from nocsim.report import save_figure
from nocsim.report.style import COLOURS, INK, PAGE_INCHES, new_figure, print_style

PUBLISHED = {"mesh": (2.91, 1.50, 1.84, 1.58), "torus": (3.84, 1.56, 2.05, 1.49)}
CASE = ["graph", "shape", "seed"]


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
    return f"{table}\n\nRun on {named}. Seeds: {usual}{exceptions}.{fallbacks(runs)}"


def fallbacks(runs: pd.DataFrame) -> str:
    ours = runs[runs.mapper == "congestion"]
    graphs = ours.graph[ours.dataflow == "row-column"]
    if graphs.empty:
        return ""
    return (
        f" `congestion` fell back on `row-column` in {len(graphs)} of its {len(ours)} runs, on "
        f"{', '.join(sorted(set(graphs)))}."
    )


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


def setups_table(runs: pd.DataFrame) -> str:
    """Each setup on all the graphs that every main mapper has run, with the first seed."""
    runs = runs[runs.mapper.isin(MAIN) & (runs.seed == runs.seed.min())]
    runs = runs[
        runs.groupby(["setup", "graph"]).mapper.transform("size") == len(MAIN) * len(SHAPES)
    ]
    rows = []
    for name, setup in SETUPS.items():
        own = runs[runs.setup == name]
        if own.empty:
            continue
        lead = ratios(own, "congestion", MAIN[:-1], "step")
        columns = [*(ratios(own, mapper, ["mini-cut"]) for mapper in MAIN[1:]), lead]
        label = f"{setup.size}, {name.partition('-')[0]}, {own.graph.nunique()} graphs"
        cells = [" / ".join(cell(column, shape) for shape in SHAPES) for column in columns]
        rows.append([label, *cells, f"{lead.min():.2f} ({lead.idxmin()[0]})"])
    header = ["Mesh / torus", *(f"`{mapper}`" for mapper in MAIN[1:]), "Lead in the step", "Least"]
    return markdown(header, rows, runs)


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
        "setups": setups_table(runs),
        "costs": costs_table(headline),
        "sampled-16-pair": speedup_table(pair, [("congestion", ["mini-cut"])]),
        **{
            name: over_mini_cut(complete(own[own.graph.isin(HEADLINE)]))
            for name, own in by_setup.items()
            if name != "sampled"
        },
    }
    page = (docs / "mapper_study.md").read_text("utf-8")
    for name, table in tables.items():
        between = rf"(?s)(?<=<!-- table: {name} -->\n).*?(?=<!-- end -->)"
        page = re.sub(between, f"\n{table}\n\n", page, count=1)
    (docs / "mapper_study.md").write_text(page, "utf-8")
    runs.to_csv(docs / "mapper_study.csv", index=False, float_format="%.6g")
    if set(headline["shape"]) == set(SHAPES):
        draw(headline, docs / "mapper_study.png")
