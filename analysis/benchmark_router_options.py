"""The compiled engine's speed beside BookSim 2 with iSLIP, when both are given the same file.

BOOKSIM=path/to/booksim python analysis/benchmark_router_options.py
"""

import argparse
import os
import re
import resource
import subprocess
import tempfile
from pathlib import Path
from statistics import median

import nocsim

ROUTERS = {
    "4 VCs, 4-flit packets": {"num_vcs": 4, "packet_size": 4},
    "BookSim's defaults": {},
    "The router of mesh88_lat": {
        "num_vcs": 8, "packet_size": 20, "wait_for_tail_credit": 1, "input_speedup": 2,
        "credit_delay": 2, "routing_delay": 0,
    },
}  # fmt: skip
LOADS = {8: 0.2, 16: 0.1}  # By the side of the mesh, in flits for each tile and cycle.
PERIODS, COMPILED_LONGER = 4, 20
# With these BookSim runs a fixed number of periods.
SAMPLING = [
    "sim_type=throughput", "warmup_periods=1", f"max_samples={PERIODS}",
    "stopping_thres=0.0", "acc_stopping_thres=0.0", "latency_thres=-1.0",
]  # fmt: skip


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def speed_ratio(path: Path, side: int, cycles: int) -> float:
    """Return nocsim's flit traversals per CPU second over BookSim's."""
    command = [os.environ["BOOKSIM"], path, *SAMPLING, f"sample_period={cycles // PERIODS}"]
    before = children_seconds()
    output = subprocess.run(command, capture_output=True, text=True).stdout
    seconds = children_seconds() - before
    routers_visited = float(re.findall(r"Hops average = ([\d.]+)", output)[-1])
    booksim_rate = LOADS[side] * side**2 * cycles * routers_visited / seconds
    curve = nocsim.sweep_load(
        nocsim.build_wafer(path), LOADS[side], cycles=cycles * COMPILED_LONGER
    )
    return curve.flit_traversals / curve.engine_seconds / booksim_rate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--cycles", type=int, default=1000, help="of each run of BookSim")
    arguments = parser.parse_args()
    if "BOOKSIM" not in os.environ:
        parser.error("set BOOKSIM to the path of a BookSim 2 program")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "mesh.cfg")
        for name, router in ROUTERS.items():
            for side, load in LOADS.items():
                settings = router | {
                    "topology": "mesh", "k": side, "n": 2, "routing_function": "dor",
                    "traffic": "uniform", "injection_rate_uses_flits": 1, "injection_rate": load,
                }  # fmt: skip
                path.write_text("".join(f"{key} = {value};\n" for key, value in settings.items()))
                ratios = [
                    speed_ratio(path, side, arguments.cycles) for _ in range(arguments.rounds)
                ]
                spread = f"{min(ratios):.0f} to {max(ratios):.0f}"
                print(f"{name}, {side}x{side}: {median(ratios):.0f} ({spread})", flush=True)


if __name__ == "__main__":
    main()
