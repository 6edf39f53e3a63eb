"""Flit traversals per CPU second, beside BookSim 2 and CNSim, on one thread.

    BOOKSIM=path/to/booksim CNSIM=path/to/ChipletNetworkSim python analysis/benchmark_speed.py

Each round runs every simulator once, back to back, and the ratios are taken within a round.
A peer whose variable is not set is left out.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial

import pandas as pd
from peers import booksim_rate, cnsim_rate

import nocsim
from nocsim.engine import LoadCurve, Result

# Side of the mesh, load, BookSim's cycles, and the least and the hoped-for ratio over BookSim.
CASES = [(8, 0.28, 10_000, 50, 100), (16, 0.14, 4000, 150, 400), (32, 0.07, 2000, 150, 400)]
# Faster simulators run longer, so that every run lasts long enough to time.
COMPILED_LONGER, CNSIM_LONGER = 20, 3
GNN_GRAPH = "community:vertices=30000,degree=30"

COMPILE = """
import time, nocsim
nocsim.sweep_load, nocsim.build_wafer("mesh:2x2")
start = time.process_time()
nocsim.sweep_load("mesh:2x2", 0.1, cycles=1000)
print(time.process_time() - start)
"""


def rate(run: Callable[[], LoadCurve | Result]) -> float:
    outcome = run()
    return outcome.flit_traversals / outcome.engine_seconds


def compile_seconds() -> float:
    with tempfile.TemporaryDirectory() as empty_cache:
        environment = os.environ | {"NUMBA_CACHE_DIR": empty_cache}
        command = [sys.executable, "-c", COMPILE]
        return float(subprocess.check_output(command, env=environment, stderr=subprocess.DEVNULL))


def contenders(side: int, load: float, cycles: int) -> dict[str, Callable[[], float]]:
    wafer = nocsim.build_wafer(f"mesh:{side}x{side}")
    uniform = partial(nocsim.sweep_load, wafer, load)
    step = nocsim.run(GNN_GRAPH, wafer, "mini-cut", settings={"training.batches": 1}).step
    runs = {
        "compiled": partial(rate, partial(uniform, cycles=cycles * COMPILED_LONGER)),
        "compiled, GNN step": partial(rate, partial(nocsim.simulate, step.trace, wafer)),
    }
    if binary := os.environ.get("BOOKSIM"):
        runs["BookSim"] = partial(booksim_rate, binary, side, load, cycles)
    if binary := os.environ.get("CNSIM"):
        runs["CNSim"] = partial(cnsim_rate, binary, side, load, cycles * CNSIM_LONGER)
    if side == 8:
        runs["simpy"] = partial(rate, partial(uniform, cycles=cycles // 5, engine="simpy"))
    return runs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--sides", type=int, nargs="+", default=[case[0] for case in CASES])
    arguments = parser.parse_args()
    print(f"Compiling the engine, once per install: {compile_seconds():.1f} CPU s (not counted)")
    for side, load, cycles, least, aim in CASES:
        if side not in arguments.sides:
            continue
        runs = contenders(side, load, cycles)
        rounds = [{name: run() for name, run in runs.items()} for _ in range(arguments.rounds)]
        rates = pd.DataFrame(rounds)
        table = {"M traversals / CPU s": rates.median() / 1e6}
        if "BookSim" in rates:
            ratios = rates.div(rates["BookSim"], axis=0)
            table |= {"times BookSim": ratios.median(), "least": ratios.min(), "most": ratios.max()}
        print(f"\nmesh:{side}x{side}, load {load}; target {least} times BookSim, aim {aim}")
        print(pd.DataFrame(table).to_string(float_format="{:.3g}".format), flush=True)
    print("\nBookSim cannot run a closed-loop trace: the GNN step is set against its uniform rate.")
    print("CNSim moves whole packets: it has no flit interleaving, credit delay or round-robin")
    print("allocators, so its latencies are not BookSim's.")


if __name__ == "__main__":
    main()
