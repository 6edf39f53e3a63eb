"""Time and memory of the working tree, back to back with the release and with BookSim.

    python analysis/benchmark.py                  # lists the rows
    python analysis/benchmark.py ROW... [--rounds N]

A round measures the release and the working tree in turn, each in new processes. The figures are
medians over the rounds, and ratios are taken within a round. Less is better in every figure, so a
ratio above 1 is a gain. Kernels are compiled beforehand, except in `first-run`. Needs Linux.

NOCSIM_RELEASE names a checkout of the release; without it, one is taken from git's history.
NOCSIM_DATA names the reference data. BOOKSIM and CNSIM name those programs, if you have them.
"""

import argparse
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import fmean, median
from typing import Any, NamedTuple

from peers import booksim_rate, cnsim_rate

RELEASE_COMMIT = "5bbc471"
TREE = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("NOCSIM_DATA", TREE.parent / "shared")).resolve()
PROGRAMS = Path(__file__).resolve().with_name("benchmark_programs.py")
SIX_MAPPERS = "mini-cut,scalagraph,chunk-v,chunk-e,aster,congestion"
LARGE_CASE = (
    "--graph", DATA / "large/cnr_2000.npz", "--wafer", "mesh:32x32",
    "--set=graph.features=256", "--set=sampler.batch=8192",
)  # fmt: skip
# The release uses the cores only if it is given no mappers, so both are told to.
DEMO = "compare", "--mappers", SIX_MAPPERS, "--jobs", min(len(os.sched_getaffinity(0)), 4)
# Faster simulators run longer than BookSim, so that every run lasts long enough to time.
COMPILED_LONGER, CNSIM_LONGER, SIMPY_SHORTER = 20, 3, 5

Figures = dict[str, float]


class Measured(NamedTuple):
    output: str
    wall_seconds: float
    cpu_seconds: float
    peak_mib: float

    def printed(self, key: str) -> Any:
        """Return an entry of the JSON that the process printed."""
        return json.loads(self.output)[key]

    def figures(self, name: str) -> Figures:
        return {f"{name}, CPU s": self.cpu_seconds, f"{name}, MiB": self.peak_mib}


def start(tree: Path, arguments: tuple, folder: str, **variables: str) -> subprocess.Popen[str]:
    """Start Python in a folder, with the copy of nocsim in `tree`."""
    return subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(tree), "OMP_NUM_THREADS": "1"} | variables,
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def measure(tree: Path, *arguments: object, **variables: str) -> Measured:
    """Run Python to its end. The CPU time includes that of the processes that it starts."""
    started = time.perf_counter()
    with (
        tempfile.TemporaryDirectory() as folder,
        start(tree, arguments, folder, **variables) as run,
    ):
        output = run.stdout.read()
        _, status, usage = os.wait4(run.pid, 0)
    if status:
        sys.exit(f"failed in {tree}: {arguments}")
    cpu_seconds = usage.ru_utime + usage.ru_stime
    return Measured(output, time.perf_counter() - started, cpu_seconds, usage.ru_maxrss / 1024)


def command(tree: Path, *arguments: object, **variables: str) -> Measured:
    return measure(tree, "-m", "nocsim", *arguments, **variables)


def program(tree: Path, *arguments: object) -> Measured:
    return measure(tree, PROGRAMS, *arguments)


# The rows. Each function measures one copy of nocsim once.


def large_compare(tree: Path) -> Figures:
    arguments = "--mappers", SIX_MAPPERS, "--jobs", 1, "--set=training.batches=1", "--json"
    done = command(tree, "compare", *LARGE_CASE, *arguments)
    figures = done.figures("the whole command")
    for run in done.printed("runs")[-2:]:
        figures[f"{run['mapper']}, CPU s"] = run["map_seconds"]
        figures[f"{run['mapper']}, exchange cycles"] = run["exchange_cycles"]
    return figures


def million_vertices(mapper: str, tree: Path) -> Figures:
    done = program(tree, "map_million", mapper)
    return {
        f"{mapper}, CPU s": done.printed("seconds"),
        f"{mapper}, MiB": done.peak_mib,
        f"{mapper}, exchange cycles": done.printed("cycles"),
    }


def mapper_quality(tree: Path) -> Figures:
    figures = {}
    for mapper, dataflow in ("aster", "pull"), ("congestion", "cover"):
        done = program(tree, "mean_exchange", DATA / "graphs", mapper, dataflow)
        figures[f"{mapper} with {dataflow}, mean exchange cycles"] = done.printed("cycles")
    return figures


def large_quality(tree: Path) -> Figures:
    arguments = *LARGE_CASE, "--mapper", "congestion", "--set=training.dataflow=cover", "--json"
    by_seed = {}
    for seed in range(5):
        done = command(tree, "run", *arguments, "--seed", seed)
        by_seed[f"seed {seed}, exchange cycles"] = done.printed("exchange_cycles")
    return by_seed | {"mean exchange cycles": fmean(by_seed.values())}


def demo(tree: Path) -> Figures:
    done = command(tree, *DEMO)
    return done.figures("compare") | {"compare, wall s": done.wall_seconds}


def first_run(tree: Path) -> Figures:
    with tempfile.TemporaryDirectory() as cache:
        first, second = (command(tree, *DEMO, NUMBA_CACHE_DIR=cache) for _ in range(2))
    return {
        "compiling, CPU s": first.cpu_seconds - second.cpu_seconds,
        "compiling, wall s": first.wall_seconds - second.wall_seconds,
        "the first compare, wall s": first.wall_seconds,
    }


def engine(side: int, load: float, cycles: int, tree: Path) -> Figures:
    wafer = f"mesh:{side}x{side}"
    uniform = program(tree, "uniform", wafer, load, cycles * COMPILED_LONGER)
    step = program(tree, "gnn_step", wafer)
    return {
        "uniform, ns a traversal": uniform.printed("ns"),
        "GNN step, ns a traversal": step.printed("ns"),
    }


def other_simulators(side: int, load: float, cycles: int) -> Figures:
    """Return their nanoseconds for each traversal of uniform traffic."""
    figures = {}
    if binary := os.environ.get("BOOKSIM"):
        figures["BookSim"] = 1e9 / booksim_rate(binary, side, load, cycles)
    if binary := os.environ.get("CNSIM"):
        figures["CNSim"] = 1e9 / cnsim_rate(binary, side, load, cycles * CNSIM_LONGER)
    if side == 8:
        done = program(TREE, "uniform", "mesh:8x8", load, cycles // SIMPY_SHORTER, "simpy")
        figures["the SimPy engine"] = done.printed("ns")
    return figures


def idle_engine(tree: Path) -> Figures:
    cases = (
        ("mesh:4x4", 0.3, 500_000),
        ("mesh:4x4", 0.02, 2_000_000),
        ("mesh:32x32", 0.002, 200_000),
    )
    return {
        f"{case[0]} at load {case[1]}, ns a traversal": program(tree, "uniform", *case).printed(
            "ns"
        )
        for case in cases
    }


def wafer_64(tree: Path) -> Figures:
    figures = {}
    for wafer in "mesh:64x64", "torus:64x64":
        figures |= command(tree, "wafer", wafer).figures(f"wafer {wafer}")
        done = command(tree, "traffic", "--wafer", wafer, "--load", 0.03, "--cycles", 2000)
        figures |= done.figures(f"traffic on {wafer}")
    return figures


def wafer_128(tree: Path) -> Figures:
    arguments = "--wafer", "mesh:128x128", "--mapper", "chunk-v", "--set=training.all_reduce=auto"
    done = command(tree, "run", *arguments)
    return done.figures("run") | {"run, wall s": done.wall_seconds}


def growth(cases: dict[str, tuple[str, str, str]], tree: Path) -> Figures:
    figures = {}
    for name, case in cases.items():
        done = program(tree, "whole_run", *case)
        figures |= {
            f"{name}, million traversals": done.printed("traversals") / 1e6,
            f"{name}, CPU s": done.printed("seconds"),
            f"{name}, ns a traversal": 1e9 * done.printed("seconds") / done.printed("traversals"),
            f"{name}, MiB": done.peak_mib,
        }
    return figures


def long_traces(tree: Path) -> Figures:
    figures = {}
    for count in 50_000, 500_000, 5_000_000:
        figures[f"{count:,} messages, CPU s"] = program(tree, "open_loop", count).printed("seconds")
    for load in 0.28, 1.0:
        for cycles in 10**5, 10**6:
            done = command(tree, "traffic", "--load", load, "--cycles", cycles)
            figures[f"{cycles:,} cycles at load {load}, MiB"] = done.peak_mib
    return figures


def response(tree: Path) -> Figures:
    endless = "traffic --wafer mesh:32x32 --load 0.05,0.07 --cycles 100000000 --jobs 2 --out c.csv"
    mapping = "compare --graph community:vertices=300000 --mappers aster"
    with tempfile.TemporaryDirectory() as cache:
        return {
            "--help, wall s": command(tree, "--help").wall_seconds,
            "Ctrl-C while simulating, wall s": seconds_to_stop(tree, endless),
            "Ctrl-C while compiling, wall s": seconds_to_stop(tree, endless, NUMBA_CACHE_DIR=cache),
            "Ctrl-C while mapping, wall s": seconds_to_stop(tree, mapping),
        }


def seconds_to_stop(tree: Path, line: str, **variables: str) -> float:
    arguments = "-m", "nocsim", *line.split()
    with (
        tempfile.TemporaryDirectory() as folder,
        start(tree, arguments, folder, **variables) as run,
    ):
        time.sleep(5)
        started = time.perf_counter()
        run.send_signal(signal.SIGINT)
        if run.wait() == 0 or any(Path(folder).iterdir()):
            sys.exit(f"nocsim {line}: was not interrupted, or left a file")
        return time.perf_counter() - started


class Row(NamedTuple):
    what: str
    targets: str
    measure: Callable[[Path], Figures]
    measure_others: Callable[[], Figures] = dict
    on_release: bool = True


def engine_row(side: int, load: float, cycles: int, aim: int) -> Row:
    gain = "a ratio of 1.2, aiming at 2" if side > 8 else "a ratio of 1"
    return Row(
        f"The engine on mesh:{side}x{side}, with uniform traffic at load {load} and a GNN step",
        f"{gain}; the aim is {aim} times BookSim",
        partial(engine, side, load, cycles),
        partial(other_simulators, side, load, cycles),
    )


BY_TILES = {
    f"{side**2:,} tiles": ("community:vertices=16000,degree=10", f"mesh:{side}x{side}", "neighbor")
    for side in (10, 32, 100)
}
BY_EDGES = {
    f"{10 * count:,} edges": (f"community:vertices={count},degree=10", "mesh:8x8", "full")
    for count in (3000, 30_000, 300_000)
}
IN_PROPORTION = "time in proportion to the traversals, and memory to the job"
ROWS = {
    "large-compare": Row(
        "Six mappers on cnr_2000 and mesh:32x32, with 256 features and one batch of 8,192",
        "the command 2, aiming at 4; congestion 2.5, aiming at 5, with an exchange ratio of 0.97",
        large_compare,
    ),
    "large-quality": Row(
        "congestion's exchange on that case, over 5 seeds and 3 batches. One round is enough",
        "a ratio of 0.97",
        large_quality,
    ),
    "million-aster": Row(
        "aster on 1 million vertices, 10 million edges and mesh:32x32",
        "1.5, aiming at 3",
        partial(million_vertices, "aster"),
    ),
    "million-congestion": Row(
        "congestion on the same", "3, aiming at 6", partial(million_vertices, "congestion")
    ),
    "quality": Row(
        "The geometric mean exchange of the reference graphs on mesh:8x8. One round is enough",
        "a ratio of 0.98",
        mapper_quality,
    ),
    "demo": Row("`nocsim compare` with the default graph and wafers", "1.5, aiming at 3", demo),
    "first-run": Row("The same with nothing compiled yet", "1.3, aiming at 2", first_run),
    "engine-8": engine_row(8, 0.28, 10_000, 150),
    "engine-16": engine_row(16, 0.14, 4000, 400),
    "engine-32": engine_row(32, 0.07, 2000, 500),
    "engine-idle": Row("The engine on small or nearly idle wafers", "a ratio of 1", idle_engine),
    "wafer-64": Row("Describing 64x64 wafers, and traffic on them", "2,048 MiB", wafer_64),
    "wafer-128": Row(
        "`nocsim run` on mesh:128x128, with chunk-v and the auto all-reduce",
        "300 s and 4,096 MiB",
        wafer_128,
        on_release=False,
    ),
    "tiles": Row(
        "One batch with chunk-v and the auto all-reduce, on ten times the tiles",
        IN_PROPORTION,
        partial(growth, BY_TILES),
        on_release=False,
    ),
    "edges": Row(
        "The same for a full batch on mesh:8x8, with ten times the edges",
        IN_PROPORTION,
        partial(growth, BY_EDGES),
        on_release=False,
    ),
    "long-traces": Row(
        "Ten times the messages, and the cycles of synthetic traffic, on mesh:8x8",
        "ten times the time, and no more memory",
        long_traces,
    ),
    "response": Row("How soon the command answers", "0.3 s for help, 1 s for Ctrl-C", response),
}


def run_round(row: Row, trees: dict[str, Path], number: int) -> dict[str, Figures]:
    """Return the figures by contender. The two copies take turns to go first."""
    in_turn = list(trees.items())[:: -1 if number % 2 else 1]
    return {name: row.measure(tree) for name, tree in in_turn} | {"others": row.measure_others()}


def summarise(rounds: list[dict[str, Figures]]) -> list[str]:
    """Return the lines of a table of medians."""

    def ratio(slower: str, its_figure: str, figure: str) -> str:
        ratios = [each[slower][its_figure] / each["tree"][figure] for each in rounds]
        return f"{median(ratios):,.3f} ({min(ratios):,.2f} to {max(ratios):,.2f})"

    def middle(contender: str, figure: str) -> str:
        return f"{median(each[contender][figure] for each in rounds):,.2f}"

    lines = [("", "release", "now", "ratio (range)")]
    for name in rounds[0]["tree"]:
        if "release" in rounds[0]:
            compared = middle("release", name), middle("tree", name), ratio("release", name, name)
            lines.append((name, *compared))
        else:
            lines.append((name, "", middle("tree", name), ""))
    for other in rounds[0]["others"]:
        lines.append((f"{other}, ns a traversal", "", middle("others", other), ""))
        for name in rounds[0]["tree"]:
            lines.append((f"  over {name.partition(',')[0]}", "", "", ratio("others", other, name)))
    return ["{:<48}{:>12}{:>12}  {}".format(*line) for line in lines]


def find_release(folder: Path) -> Path:
    if given := os.environ.get("NOCSIM_RELEASE"):
        return Path(given).resolve()
    archive = folder / "release.tar"
    subprocess.run(["git", "-C", TREE, "archive", "-o", archive, RELEASE_COMMIT], check=True)
    shutil.unpack_archive(archive, folder)
    return folder


def compile_kernels(tree: Path) -> None:
    command(tree, "compare", "--graph", "community:vertices=2000", "--wafer", "mesh:4x4")
    command(tree, "traffic", "--wafer", "torus:4x4", "--load", 0.1, "--cycles", 5000)
    command(tree, "wafer", "torus:4x4")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("rows", nargs="*", metavar="ROW", help="a row's name, or all")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--no-release", action="store_true", help="measure the working tree only")
    parser.add_argument("--compiled", action="store_true", help="skip compiling beforehand")
    options = parser.parse_args()
    names = list(ROWS) if options.rows == ["all"] else options.rows
    if not names or not set(names) <= set(ROWS):
        sys.exit("\n".join(["The rows are:", *(f"{n:<20}{row.what}" for n, row in ROWS.items())]))
    with tempfile.TemporaryDirectory() as folder:
        trees = {"tree": TREE}
        if not options.no_release and any(ROWS[name].on_release for name in names):
            trees["release"] = find_release(Path(folder).resolve())
        for tree in () if options.compiled else trees.values():
            compile_kernels(tree)
        for name in names:
            row = ROWS[name]
            print(f"\n{name}: {row.what}.\nTargets: {row.targets}.", flush=True)
            contenders = trees if row.on_release else {"tree": TREE}
            rounds = [run_round(row, contenders, number) for number in range(options.rounds)]
            print(*summarise(rounds), sep="\n", flush=True)


if __name__ == "__main__":
    main()
