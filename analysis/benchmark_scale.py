"""How time and memory grow, and how quickly the command answers.

    python analysis/benchmark_scale.py

Each figure comes from a fresh process, with kernels already compiled.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

NOCSIM = [sys.executable, "-m", "nocsim"]

OPEN_LOOP = """
import json, sys, numpy as np, nocsim
count, rng = int(sys.argv[1]), np.random.default_rng(0)
cycles = np.sort(rng.integers(count // 4, size=count))  # 0.25 flits per tile per cycle
trace = nocsim.Trace(nocsim.Messages.of(*rng.integers(64, size=(2, count)), 128, cycles))
seconds = min(nocsim.simulate(trace, "mesh:8x8").engine_seconds for _ in range(3))
print(json.dumps({"engine_seconds": seconds}))
"""


class Measured(NamedTuple):
    output: str
    wall_seconds: float
    cpu_seconds: float
    peak_mib: float

    @property
    def document(self) -> dict[str, Any]:
        return json.loads(self.output)


def measure(*command: object) -> Measured:
    start = time.perf_counter()
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"failed: {command}")
    cpu_seconds = usage.ru_utime + usage.ru_stime
    return Measured(output, time.perf_counter() - start, cpu_seconds, usage.ru_maxrss / 1024)


def traffic(wafer: str, load: float, cycles: int) -> Measured:
    return measure(*NOCSIM, "traffic", "--wafer", wafer, "--load", load, "--cycles", cycles)


def seconds_to_stop(arguments: str, after_seconds: float, *, compiling: bool = False) -> float:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as empty_cache:
        process = subprocess.Popen(
            NOCSIM + arguments.split(),
            cwd=folder,
            env=os.environ | ({"NUMBA_CACHE_DIR": empty_cache} if compiling else {}),
            stderr=subprocess.DEVNULL,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        time.sleep(after_seconds)
        start = time.perf_counter()
        process.send_signal(signal.SIGINT)
        if process.wait() == 0 or any(Path(folder).iterdir()):
            raise SystemExit(f"nocsim {arguments}: was not interrupted, or left a file")
        return time.perf_counter() - start


def main() -> None:
    measure(*NOCSIM, "wafer", "torus:4x4")
    traffic("torus:4x4", 0.1, 1000)
    print("64x64 (targets: built and proved in 10 s, runs in 2,048 MiB)")
    for wafer in "mesh:64x64", "torus:64x64":
        built = measure(sys.executable, "-c", f"import nocsim; nocsim.build_wafer('{wafer}')")
        described, run = measure(*NOCSIM, "wafer", wafer), traffic(wafer, 0.03, 2000)
        print(
            f"  {wafer}: built and proved {built.cpu_seconds:.1f} CPU s; nocsim wafer "
            f"{described.cpu_seconds:.1f} CPU s; 2,000 cycles at load 0.03 "
            f"{run.cpu_seconds:.1f} CPU s, {run.peak_mib:.0f} MiB"
        )
    print("Ten times the messages, on mesh:8x8 (target: about ten times the time)")
    for count in 50_000, 500_000, 5_000_000:
        run = measure(sys.executable, "-c", OPEN_LOOP, count)
        print(f"  {count:>9,}: {run.document['engine_seconds']:.3f} CPU s, {run.peak_mib:.0f} MiB")
    print("Ten times the cycles of synthetic traffic, on mesh:8x8 (target: no more memory)")
    for load in 0.28, 1.0:
        short, long = (traffic("mesh:8x8", load, cycles).peak_mib for cycles in (10**5, 10**6))
        print(f"  load {load}: 100,000 cycles {short:.1f} MiB; 1,000,000 cycles {long:.1f} MiB")
    helps = sorted(measure(*NOCSIM, "--help").wall_seconds for _ in range(5))
    print(f"nocsim --help: {helps[2]:.3f} s, the median of 5 (target: 0.3 s)")
    endless = "traffic --wafer mesh:32x32 --load 0.05,0.07 --cycles 100000000 --jobs 2 --out c.csv"
    stops = {
        "simulating": seconds_to_stop(endless, 4),
        "compiling": seconds_to_stop(endless, 5, compiling=True),
        "mapping": seconds_to_stop("compare --graph community:vertices=300000 --mappers aster", 6),
    }
    print("Ctrl-C (target: 1 s):", ", ".join(f"{name} {s:.3f} s" for name, s in stops.items()))


if __name__ == "__main__":
    main()
