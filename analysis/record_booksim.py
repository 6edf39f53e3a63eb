"""Record when BookSim 2 injects and delivers each packet, as reference traces for the tests.

    BOOKSIM=path/to/booksim python analysis/record_booksim.py [NAME.cfg ...]

Each BookSim configuration gets a CSV file of the same name beside it. By default these are all the
cases in tests/engine/booksim. BookSim is used as it is: the times come from its own watch log.
"""

import argparse
import os
import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import pandas as pd

from nocsim.io import write_csv

CASES = Path(__file__).parents[1] / "tests" / "engine" / "booksim"
FLIT_BYTES = 32  # BookSim's flits have no size. This is nocsim's default.
WATCHED_PACKETS = 10_000
TIMEOUT_SECONDS = 300

# Create packets for one `sample_period` from an empty network, and then let them all arrive.
ONE_PERIOD = ["sim_type=throughput", "warmup_periods=1", "max_samples=1", "sim_count=1"]

FLIT_CREATED = re.compile(r"Enqueuing flit \d+ \(packet (\d+)\)")
PACKET_DELIVERED = re.compile(
    r"^(?P<now>\d+) \| \w+ \| Retiring packet (?P<packet>\d+) \(plat = (?P<since_created>\d+), "
    r"nlat = (?P<since_injected>\d+), .*src = (?P<src>\d+), dest = (?P<dst>\d+)\)",
    re.MULTILINE,
)


def run_booksim(binary: str, configuration: Path) -> str:
    """Return BookSim's log of every event that involves a watched packet."""
    with tempfile.TemporaryDirectory() as folder:
        watch_list, log = Path(folder, "watch-list"), Path(folder, "log")
        watch_list.write_text("".join(f"p{packet}\n" for packet in range(WATCHED_PACKETS)))
        watching = [f"watch_file={watch_list}", f"watch_out={log}"]
        done = subprocess.run(
            [Path(binary).resolve(), configuration.name, *ONE_PERIOD, *watching],
            cwd=configuration.parent,
            capture_output=True,
            text=True,
            timeout=TIMEOUT_SECONDS,
        )
        # BookSim exits with 255 both when it succeeds and when it refuses a configuration.
        if "Time taken is" not in done.stdout:
            raise SystemExit(f"{configuration}: BookSim failed:\n{done.stdout[-500:]}{done.stderr}")
        return log.read_text()


def record(binary: str, configuration: Path) -> pd.DataFrame:
    """Return a trace of BookSim's packets, with the cycles that nocsim must give for each."""
    log = run_booksim(binary, configuration)
    n_flits = Counter(map(int, FLIT_CREATED.findall(log)))
    if not 0 < len(n_flits) < WATCHED_PACKETS:
        raise SystemExit(
            f"{configuration}: choose a sample_period that gives 1 to {WATCHED_PACKETS - 1} packets"
        )
    packets = pd.DataFrame(line.groupdict() for line in PACKET_DELIVERED.finditer(log)).astype(int)
    if len(packets) != len(n_flits):
        raise SystemExit(f"{configuration}: only {len(packets)} of {len(n_flits)} packets arrived")
    trace = {
        "cycle": packets.now - packets.since_created,
        "src": packets.src,
        "dst": packets.dst,
        "bytes": packets.packet.map(n_flits) * FLIT_BYTES,
        "expected_injected": packets.now - packets.since_injected,
        "expected_delivered": packets.now,
    }
    return pd.DataFrame(trace).sort_values(["cycle", "src"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("configurations", nargs="*", type=Path)
    configurations = parser.parse_args().configurations or sorted(CASES.glob("*.cfg"))
    if "BOOKSIM" not in os.environ:
        parser.error("set BOOKSIM to the path of a BookSim 2 program")
    for configuration in configurations:
        trace = record(os.environ["BOOKSIM"], configuration)
        write_csv(trace, configuration.with_suffix(".csv"))
        print(f"{configuration.stem}: {len(trace)} packets")


if __name__ == "__main__":
    main()
