"""Run BookSim 2 and nocsim on the same configuration files, and compare their mean latencies.

    BOOKSIM=path/to/booksim python analysis/validate_booksim_files.py FILE [FILE ...]

Each runs with several seeds, and the spread between them gives its 95% confidence interval.
"""

import argparse
import os
import re
import subprocess
import warnings
from pathlib import Path

import numpy as np
from scipy import stats

import nocsim

TIMEOUT_SECONDS = 600


def booksim_latency(binary: Path, configuration: Path, seed: int, cycles: int) -> float:
    """Measure for `cycles` after a warm-up of a third as many."""
    sampling = [f"seed={seed}", f"sample_period={cycles // 3}", "warmup_periods=1", "max_samples=4"]
    done = subprocess.run(
        [binary.resolve(), configuration.name, *sampling],
        cwd=configuration.parent,
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
    )
    overall = re.search(r"Packet latency average = (\S+) \(\d+ samples\)", done.stdout)
    if overall is None:
        raise SystemExit(f"{configuration}: BookSim gave no latency:\n{done.stdout[-500:]}")
    return float(overall[1])


def nocsim_latency(configuration: Path, seed: int, cycles: int) -> float:
    (point,) = nocsim.sweep_load(configuration, cycles=cycles, seed=seed).points
    return point.latency_cycles or np.nan


def interval(latencies: list[float]) -> tuple[float, float]:
    """Return the mean, and half the width of its 95% confidence interval."""
    return np.mean(latencies), stats.sem(latencies) * stats.t.ppf(0.975, len(latencies) - 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("configurations", nargs="+", type=Path)
    parser.add_argument("--seeds", type=int, default=6)
    parser.add_argument("--cycles", type=int, default=9000)
    arguments = parser.parse_args()
    if "BOOKSIM" not in os.environ:
        parser.error("set BOOKSIM to the path of a BookSim 2 program")
    binary, seeds, cycles = Path(os.environ["BOOKSIM"]), range(arguments.seeds), arguments.cycles
    warnings.simplefilter("ignore", nocsim.NocsimWarning)
    for path in arguments.configurations:
        ours, our_error = interval([nocsim_latency(path, seed, cycles) for seed in seeds])
        theirs, error = interval([booksim_latency(binary, path, seed, cycles) for seed in seeds])
        verdict = "agree" if abs(ours - theirs) <= our_error + error else "DIFFER"
        print(
            f"{path.name}: BookSim {theirs:.2f} +/- {error:.2f}, "
            f"nocsim {ours:.2f} +/- {our_error:.2f}: {verdict}"
        )


if __name__ == "__main__":
    main()
