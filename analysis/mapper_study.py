"""The mapper study: runs it, and writes the tables of mapper_study.md, its CSV and its figures.

    NOCSIM_DATA=... python analysis/mapper_study.py --cache ../study-cache

Each finished run is kept in the cache folder, so the script can be stopped and started again. The
most important runs come first, and the page shows all that the cache holds. Delete the cache after
changing nocsim.
"""

import itertools
import json
import multiprocessing
import re
import time
import warnings
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import click
import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import nocsim

SMALL = {"cora": 1433, "pubmed": 500, "facebook": 128, "github": 128, "squirrel": 2089}
"""Each graph's own number of features."""
LARGE = {"cnr_2000": "cnr_2000.npz", "mdual": "mdual.graph.gz"}
# The large graphs come without features, so their width is an assumption.
LARGE_SETTINGS = {"graph.features": 256, "sampler.batch": 8192, "training.batches": 1}
CLASSES = 16
MORE_HARDWARE = {"tile.ports": 4, "router.multicast": True, "router.reduce": True}
SHAPES, SIDES, SEEDS = ("mesh", "torus"), (8, 16, 32), (0, 1, 2)

BASELINES = ("mini-cut", "scalagraph", "chunk-v", "chunk-e")
DATA_PARALLEL = "data-parallel"
PLAN = "plan"
METHODS = (*BASELINES, DATA_PARALLEL, "aster", "congestion")
MEASURES = ("dataflow", "step_cycles", "exchange_cycles", "byte_hops", "memory_share")

PAGE = Path(__file__).with_suffix(".md")
ALL_SMALL, MEAN = "five small graphs", "**Geometric mean**"
GROUPS = (ALL_SMALL, "mdual", "cnr_2000")
SETTING = ["shuffled", "graphs", "shape", "side"]
# Aster's speed-ups over each of BASELINES, from the abstract of Ye, Yin and Zheng (HPCA 2026).
PUBLISHED = {"mesh": (2.91, 1.50, 1.84, 1.58), "torus": (3.84, 1.56, 2.05, 1.49)}
# Rows of `Plan.comparison`, and whether the wafer has more hardware.
BASELINE = ("mini-cut", False)
GAINS = {
    "Strategy": ("mini-cut, tuned", False),
    "+ placement": (PLAN, False),
    "+ hardware": (PLAN, True),
}

COLUMN_INCHES = 3.4
GAIN_COLOURS = ("#f0e442", "#56b4e9", "#00507d")
LINES = {
    "congestion": {"color": "#d55e00", "marker": "s"},
    "aster": {"color": "#0072b2", "marker": "o"},
    DATA_PARALLEL: {"color": "#8a9099", "marker": "^", "linestyle": ":"},
}
FIGURE_STYLE = {
    "font.size": 7,
    "axes.titlesize": 7,
    "figure.labelsize": 8,
    "legend.frameon": False,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


class Case(NamedTuple):
    """A graph on a wafer. Every method that runs on it is timed on the same batches."""

    graph: str
    shape: str
    side: int
    seed: int = 0
    shuffled: bool = False
    more_hardware: bool = False

    @property
    def wafer(self) -> str:
        return f"{self.shape}:{self.side}x{self.side}"

    @property
    def settings(self) -> dict[str, Any]:
        own = LARGE_SETTINGS if self.graph in LARGE else {"graph.features": SMALL[self.graph]}
        hardware = MORE_HARDWARE if self.more_hardware else {}
        return {"graph.classes": CLASSES, **own, **hardware}

    def load_graph(self, data: Path) -> Any:
        name = f"large/{LARGE[self.graph]}" if self.graph in LARGE else f"graphs/{self.graph}.npz"
        graph = nocsim.load_graph(data / name)
        if not self.shuffled:
            return graph
        order = np.random.default_rng(self.seed).permutation(graph.n_vertices)
        return graph.in_edges[order][:, order].T  # A matrix given to nocsim has sources as rows.

    def cache_file(self, cache: Path, method: str) -> Path:
        return cache / ("-".join(map(str, (*self, method))) + ".json")


def cases(*values_by_field: Sequence[Any], **fixed: bool) -> list[Case]:
    return [Case(*values, **fixed) for values in itertools.product(*values_by_field)]


def schedule() -> Iterator[tuple[Case, Sequence[str]]]:
    """Yield the study's cases with their methods, the most important first."""
    small, large, crawl, mesh, torus = list(SMALL), list(LARGE), ["cnr_2000"], ["mesh"], ["torus"]
    for group, methods in (
        (cases(large, SHAPES, SIDES), METHODS),
        (cases(small, SHAPES, [8], SEEDS), METHODS),
        (cases(small, SHAPES, [8]), [PLAN]),
        (cases(small, SHAPES, [16]), METHODS),
        (cases(crawl, mesh, SIDES, SEEDS[1:]), METHODS),
        (cases(crawl, mesh, [32]), [PLAN]),
        (cases(small, mesh, [8], shuffled=True), METHODS),
        (cases(large, mesh, [32], shuffled=True), METHODS),
        (cases(small, mesh, [32]), METHODS),
        (cases(small, torus, [8], more_hardware=True), [PLAN]),
        (cases(crawl, torus, SIDES, SEEDS[1:]), METHODS),
        (cases(small, torus, [32]), METHODS),
        (cases(["mdual"], SHAPES, SIDES, SEEDS[1:]), METHODS),
    ):
        yield from ((case, methods) for case in group)


def time_methods(case: Case, methods: Sequence[str], data: Path) -> dict[str, list[dict[str, Any]]]:
    """Return each method's rows: one for a mapper, and three for a plan."""
    inputs = case.load_graph(data), case.wafer
    given = {"settings": case.settings, "seed": case.seed}
    rows = {}

    def row(method: str, run: nocsim.Run) -> dict[str, Any]:
        return {**case._asdict(), "method": method, **{m: getattr(run, m) for m in MEASURES}}

    if mappers := [method for method in methods if method not in (PLAN, DATA_PARALLEL)]:
        for run in nocsim.compare(*inputs, mappers, **given, jobs=1, keep_results=False).runs:
            rows[run.mapper] = [row(run.mapper, run) | {"cpu_seconds": run.map_seconds}]
    if DATA_PARALLEL in methods:
        settings = case.settings | {"training.dataflow": DATA_PARALLEL}
        run = nocsim.run(*inputs, "mini-cut", settings=settings, seed=case.seed, jobs=1)
        rows[DATA_PARALLEL] = [row(DATA_PARALLEL, run)]
    if PLAN in methods:
        started = time.process_time()
        plan = nocsim.plan(*inputs, **given)
        *others, best = (row(run.mapper, run) for run in plan.comparison.runs)
        best["cpu_seconds"] = time.process_time() - started
        best["floor_cycles"] = plan.compute_floor_cycles
        best["choices"] = "; ".join(stage.change for stage in plan.stages[1:])
        rows[PLAN] = [*others, best]
    return rows


def run_case(case: Case, methods: Sequence[str], cache: Path, data: Path) -> None:
    """Run the methods that the cache lacks for this case, and add them to it."""
    warnings.simplefilter("ignore", nocsim.NocsimWarning)  # The page names what does not fit.
    if not (missing := [m for m in methods if not case.cache_file(cache, m).exists()]):
        return
    started = time.process_time()
    for method, rows in time_methods(case, missing, data).items():
        path = case.cache_file(cache, method)
        path.with_suffix(".partial").write_text(json.dumps(rows))
        path.with_suffix(".partial").replace(path)
    click.echo(f"{case}, {missing}: {time.process_time() - started:.0f} CPU s", err=True)


def geometric_mean(values: pd.Series) -> float:
    return float(np.exp(np.log(values).mean()))


def by_method(runs: pd.DataFrame, measure: str) -> pd.DataFrame:
    """Return a column for each of `METHODS`, and a row for each case that ran them all.

    A seed that lacks one of the small graphs is left out, because it would skew their mean.
    """
    runs = runs[~runs.planned].assign(graphs=runs.graph.where(runs.graph.isin(LARGE), ALL_SMALL))
    index = [*SETTING, "seed", "graph"]
    wide = runs.pivot(index=index, columns="method", values=measure).reindex(columns=METHODS)
    wide = wide.dropna()
    counts = wide.groupby([*SETTING, "seed"])["mini-cut"].transform("size")
    return wide[(counts == len(SMALL)) | wide.index.isin(LARGE, level="graph")]


def speedups(runs: pd.DataFrame, measure: str = "step_cycles") -> pd.DataFrame:
    """Return each method's speed-up over mini-cut, for each setting and seed."""
    cycles = by_method(runs, measure)
    return cycles.rdiv(cycles["mini-cut"], axis=0).groupby([*SETTING, "seed"]).agg(geometric_mean)


def in_order(by_seed: pd.DataFrame, shuffled: bool = False) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield the label and the rows of each setting that was run, in the order of the tables."""
    settings = dict(iter(by_seed.groupby(SETTING)))
    for shape, graphs, side in itertools.product(SHAPES, GROUPS, SIDES):
        if (rows := settings.get((shuffled, graphs, shape, side))) is not None:
            yield f"{graphs}, `{shape}:{side}x{side}`", rows


def with_range(by_seed: pd.Series) -> str:
    spread = f" ({by_seed.min():.2f} to {by_seed.max():.2f})" if len(by_seed) > 1 else ""
    return f"{geometric_mean(by_seed):.2f}{spread}"


def markdown(header: Sequence[str], rows: Sequence[Sequence[Any]], align: str = "--:") -> str:
    lines = [header, ["---"] + [align] * (len(header) - 1), *rows]
    cells = ([f"{c:.2f}" if isinstance(c, float) else str(c) for c in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells) if rows else "Not run."


def speedup_table(runs: pd.DataFrame, measure: str, shuffled: bool = False) -> str:
    rows = [
        [label, len(own), *own[list(METHODS[1:-2])].agg(geometric_mean)]
        + [with_range(own[method]) for method in METHODS[-2:]]
        for label, own in in_order(speedups(runs, measure), shuffled)
    ]
    return markdown(["Graphs and wafer", "Seeds", *(f"`{m}`" for m in METHODS[1:])], rows)


def published_table(runs: pd.DataFrame) -> str:
    rows: list[list[Any]] = []
    over_mini_cut = speedups(runs)
    for shape, published in PUBLISHED.items():
        rows.append([f"**Published, {shape}**", *(f"**{value:.2f}**" for value in published)])
        for label, own in in_order(over_mini_cut.query("shape == @shape")):
            rows.append([label, *(geometric_mean(own.aster / own[name]) for name in BASELINES)])
    return markdown(["`aster` over", *(f"`{name}`" for name in BASELINES)], rows)


def gains(runs: pd.DataFrame) -> pd.DataFrame:
    """Return the speed-up over mini-cut after each of `GAINS`, for each wafer and graph."""
    runs = runs[runs.planned].assign(wafer=wafer_names)
    cycles = runs.set_index(["method", "more_hardware", "wafer", "graph"]).step_cycles
    wide = cycles.unstack(["method", "more_hardware"]).reindex(columns=[BASELINE, *GAINS.values()])
    found = pd.DataFrame({name: wide[BASELINE] / wide[key] for name, key in GAINS.items()})
    by_wafer = {}
    for wafer in (f"{shape}:8x8" for shape in SHAPES):
        own = found.reindex(pd.MultiIndex.from_product([[wafer], SMALL])).loc[wafer]
        own.loc[MEAN] = np.exp(np.log(own).mean(skipna=False))  # Missing unless all were run.
        by_wafer[wafer] = own
    return pd.concat([pd.concat(by_wafer), found[found.index.isin(LARGE, level="graph")]])


def wafer_names(runs: pd.DataFrame) -> pd.Series:
    return runs["shape"] + ":" + runs.side.astype(str) + "x" + runs.side.astype(str)


def gains_table(runs: pd.DataFrame) -> str:
    rows = [
        [f"{graph}, `{wafer}`", *("" if np.isnan(gain) else gain for gain in own)]
        for (wafer, graph), own in gains(runs).dropna(how="all").iterrows()
    ]
    return markdown(["Graph and wafer", *GAINS], rows)


def plans_table(runs: pd.DataFrame) -> str:
    plans = runs[runs.method == PLAN].assign(wafer=wafer_names)
    rows = [
        [
            f"{plan.graph}, `{plan.wafer}`{', more hardware' * plan.more_hardware}",
            f"{plan.step_cycles:,.0f}",
            f"{plan.floor_cycles:,.0f}",
            f"{plan.cpu_seconds:.0f}",
            plan.choices,
        ]
        for plan in plans.sort_values(["more_hardware", "side", "shape"]).itertuples()
    ]
    return markdown(["Plan", "Step", "Compute floor", "CPU seconds", "Choices"], rows, "---")


def coverage_table(runs: pd.DataFrame) -> str:
    """List the seeds that the tables stand on, for every combination that the study could run."""
    done = speedups(runs).reset_index().groupby(SETTING).seed.agg(lambda s: ", ".join(map(str, s)))
    wafers = list(itertools.product(SHAPES, SIDES))
    rows = [
        [graphs + ", shuffled" * shuffled, *(done.get((shuffled, graphs, *w), "-") for w in wafers)]
        for shuffled, graphs in itertools.product((False, True), GROUPS)
    ]
    table = markdown(["Seeds run", *(f"`{s}:{side}x{side}`" for s, side in wafers)], rows, "---")
    too_full = runs[runs.memory_share > 1]
    names = ", ".join(sorted({f"`{run.method}` on {run.graph}" for run in too_full.itertuples()}))
    fit = f"Some runs overflow a tile's memory: {names}." if names else "Every run fits its tiles."
    return f"{table}\n\n{fit}"


def draw_growth(runs: pd.DataFrame) -> Figure:
    """Draw a row of panels for each shape that was run on more than one size of wafer."""
    by_seed = speedups(runs).query("not shuffled")
    shapes = sorted({SHAPES[0], *by_seed.query("side > 8").index.get_level_values("shape")})
    figure = Figure(figsize=(COLUMN_INCHES, 1.1 + 1.2 * len(shapes)), layout="constrained")
    axes = figure.subplots(len(shapes), len(GROUPS), sharex=True, sharey=True, squeeze=False)
    for (shape, graphs), ax in zip(itertools.product(shapes, GROUPS), axes.flat, strict=True):
        own = by_seed.query("shape == @shape and graphs == @graphs").groupby("side")
        for method, style in LINES.items():
            mean = own[method].agg(geometric_mean)
            spread = np.abs([mean - own[method].min(), own[method].max() - mean])
            ax.errorbar(mean.index, mean, spread, label=method, ms=3, lw=1.1, capsize=1, **style)
        ax.axhline(PUBLISHED[shape][0], color="black", lw=0.7, ls="--", label="Aster, as published")
        ax.axhline(1, color="grey", lw=0.5, zorder=0)
        ax.set_xscale("log")
        ax.set_xticks(SIDES, [str(side**2) for side in SIDES])
        ax.set(xlim=(6.3, 43), title=graphs if shape == shapes[0] else "")
        ax.minorticks_off()
    for shape, row in zip(shapes, axes, strict=True):
        row[0].set(ylabel=f"Step speed-up over\nmini-cut, on a {shape}", ylim=0)
    figure.supxlabel("Tiles")
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return figure


def draw_gains(runs: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(COLUMN_INCHES, 2.2), layout="constrained")
    found = gains(runs).rename(index={MEAN: "mean"})
    for shape, ax in zip(SHAPES, figure.subplots(1, 2, sharex=True, sharey=True), strict=True):
        own = found.loc[f"{shape}:8x8"]
        for index, (name, colour) in enumerate(zip(GAINS, GAIN_COLOURS, strict=True)):
            rows = np.arange(len(own)) + 0.27 * (index - 1)
            ax.barh(rows, own[name], 0.27, color=colour, edgecolor="black", lw=0.3, label=name)
        ax.axvline(1, color="black", lw=0.5)
        ax.set(title=f"{shape}:8x8", ylim=(len(own) - 0.5, -0.5))
        ax.set_yticks(range(len(own)), own.index)
        ax.locator_params(axis="x", integer=True)
    figure.supxlabel("Speed-up of the whole step over mini-cut")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure


def publish(cache: Path) -> None:
    """Write the page's tables, the CSV and the figures from all the runs in the cache."""
    rows = [
        row | {"planned": path.stem.endswith(PLAN)}
        for path in sorted(cache.glob("*.json"))
        for row in json.loads(path.read_text())
    ]
    if not rows:
        raise click.UsageError(f"{cache} holds no runs yet")
    runs = pd.DataFrame(rows)
    runs.to_csv(PAGE.with_suffix(".csv"), index=False, float_format="%.7g")
    tables = {
        "step": speedup_table(runs, "step_cycles"),
        "exchange": speedup_table(runs, "exchange_cycles"),
        "published": published_table(runs),
        "shuffled": speedup_table(runs, "step_cycles", shuffled=True),
        "gains": gains_table(runs),
        "plans": plans_table(runs),
        "coverage": coverage_table(runs),
    }
    text = PAGE.read_text("utf-8")
    for name, table in tables.items():
        between = rf"(?s)(?<=<!-- table: {name} -->\n).*?(?=<!-- end -->)"
        text = re.sub(between, f"\n{table}\n\n", text, count=1)
    PAGE.write_text(text, "utf-8")
    with mpl.rc_context(FIGURE_STYLE):
        for name, draw in ("growth", draw_growth), ("gains", draw_gains):
            draw(runs).savefig(PAGE.with_name(f"{PAGE.stem}_{name}.png"), dpi=300)


@click.command(help=__doc__.splitlines()[0])
@click.option("--cache", required=True, type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--data",
    envvar="NOCSIM_DATA",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The folder that holds graphs/ and large/.  [default: $NOCSIM_DATA]",
)
@click.option("--jobs", default=2, show_default=True, help="How many cases run side by side.")
@click.option("--run/--no-run", default=True, help="Do the runs that the cache lacks.")
def main(cache: Path, data: Path | None, jobs: int, run: bool) -> None:
    if run:
        if data is None:
            raise click.UsageError("set NOCSIM_DATA to the folder that holds graphs/ and large/")
        cache.mkdir(parents=True, exist_ok=True)
        with multiprocessing.Pool(jobs) as pool:
            pool.starmap(partial(run_case, cache=cache, data=data), schedule(), chunksize=1)
    publish(cache)


if __name__ == "__main__":
    main()
