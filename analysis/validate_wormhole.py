"""Fit the wormhole preset to Tenstorrent's microbenchmarks, and check it against their traces.

    python analysis/validate_wormhole.py DATA [--fit] [--out docs/figures/wormhole]

DATA holds `measured/*.csv` from tenstorrent/tt-low-level-documentation (CC-BY-4.0) and
`traces/*.json` from tenstorrent/tt-npe (Apache-2.0). With --fit the script prints the four fitted
constants, and reads no trace. Otherwise it checks the preset as it stands.
"""

import argparse
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.ticker import LogLocator, NullFormatter

import nocsim
from nocsim import Kind
from nocsim.io import write_csv
from nocsim.report import save_figure
from nocsim.report.style import FAINT, MARKERS, PAGE_INCHES, new_figure, print_style
from nocsim.wafer import Wafer

MAX_FLITS = 300_000  # Longer microbenchmarks are left out, to keep the check to a few minutes.
WORKER_X, WORKER_Y = np.array([1, 2, 3, 4, 6, 7, 8, 9]), np.array([1, 2, 3, 4, 5, 7, 8, 9])
FILES = "one_to_one", "one_from_one", "one_to_all", "all_to_all"
COLUMNS = {
    "Transaction Size (bytes)": "bytes",
    "Number of Transactions": "transactions",
    "Mechanism": "mechanism",
    "Pattern": "pattern",
    "Same axis": "same_axis",
    "Stateful": "stateful",
    "Loopback": "loopback",
    "Number of subordinates": "targets",
    "NoC Index": "network",
    "Latency (cycles)": "measured",
}


class Setup(NamedTuple):
    """One microbenchmark: each sender moves `bytes` so many times to or from each target."""

    pattern: str
    mechanism: str
    same_axis: bool
    loopback: bool
    targets: int
    network: int
    bytes: int
    repeats: int


def read_microbenchmarks(data: Path) -> pd.DataFrame:
    tables = [pd.read_csv(data / "measured" / f"{name}.csv") for name in FILES]
    rows = pd.concat(tables, ignore_index=True)[list(COLUMNS)].rename(columns=COLUMNS)
    is_multicast, rows["targets"] = rows.mechanism != "unicast", rows.targets.clip(lower=1)
    rows["repeats"] = rows.transactions // rows.targets.where(~is_multicast, 1)
    return rows


def worker(x: np.ndarray | int, y: np.ndarray | int) -> np.ndarray:
    """Return the tile at a logical place. The chip's disabled rows are taken to be the last two."""
    return WORKER_X[x] + 10 * WORKER_Y[y]


def senders_and_targets(setup: Setup) -> tuple[np.ndarray, np.ndarray]:
    if setup.targets == 1:
        return worker(0, 0), worker(0 if setup.same_axis else 1, 1)
    side = round(setup.targets**0.5)
    block = worker(*np.divmod(np.arange(side**2), side)[::-1])
    if setup.pattern == "all_to_all":
        return block, block
    if setup.loopback or side == len(WORKER_X):
        return block[:1], block[-setup.targets :]
    return worker(side, 0), block


@cache
def predict(wafer: Wafer, setup: Setup) -> float:
    """Return the median over the senders of the time until their last answer is back."""
    grid = np.meshgrid(*senders_and_targets(setup), np.arange(setup.repeats), indexing="ij")
    src, dst, turn = (column.ravel() for column in grid)
    kind = Kind.READ if setup.pattern == "one_from_one" else Kind.WRITE
    multicast, start = -1 if setup.mechanism == "unicast" else turn, 0
    if setup.mechanism == "multicast_linked":  # One round trip reserves the tree for all repeats.
        hops = (dst % 10 - src % 10) % 10 + (dst // 10 - src // 10) % 12
        wafer, start = without_reservation(wafer), 2 * wafer.timing.hop_cycles(5) * hops.max()
    rows = nocsim.Messages.of(
        src, dst, setup.bytes, start, multicast=multicast, kind=kind, network=setup.network
    )
    times = nocsim.simulate(nocsim.Trace(rows), wafer).messages
    return times.groupby("src").delivered.max().median()


@cache
def without_reservation(wafer: Wafer) -> Wafer:
    settings = {"router.reserve_multicast": False, "router.buffer_flits": wafer.router.packet_flits}
    return nocsim.build_wafer(wafer, settings)


def predictions(rows: pd.DataFrame, wafer: Wafer) -> np.ndarray:
    setups = map(Setup._make, rows[list(Setup._fields)].itertuples(index=False))
    return np.array([predict(wafer, setup) for setup in setups])


def fit(rows: pd.DataFrame) -> dict[str, float]:
    """Return the four constants, from transfers between one pair of cores."""
    router = nocsim.build_wafer("wormhole").router
    rows = rows[(rows.targets == 1) & ~rows.stateful]
    by_repeats = rows.pivot(index=["pattern", "same_axis", "bytes"], columns="repeats").measured
    each = ((by_repeats[256] - by_repeats[64]) / 192).rename("cycles").reset_index()
    n_headers = np.ceil(each.bytes / router.packet_bytes) * router.header_flits
    each["rate"] = (each.bytes + n_headers * router.flit_bytes) / each.cycles
    rates = each[each.bytes >= 2048].groupby("pattern").rate.median()
    short_writes = each[(each.bytes <= 256) & (each.pattern == "one_to_one")]
    constants = {
        "tile.issue_cycles": round(short_writes.cycles.median()),
        "tile.port_bytes_per_cycle": round(float(rates["one_to_one"]), 1),
        "tile.reply_bytes_per_cycle": round(float(rates["one_from_one"]), 1),
        "tile.response_cycles": 0,
    }
    lone = rows[(rows.repeats == 1) & (rows.bytes <= 2048)]
    unexplained = lone.measured - predictions(lone, nocsim.build_wafer("wormhole", constants))
    return constants | {"tile.response_cycles": round(unexplained.median())}


def check_microbenchmarks(rows: pd.DataFrame, wafer: Wafer) -> pd.DataFrame:
    n_senders = rows.targets.where(rows.pattern == "all_to_all", 1)
    flits = n_senders * rows.targets * rows.repeats * (rows.bytes // 32 + 1)
    rows = rows[flits <= MAX_FLITS]
    names = rows.pattern.where(rows.mechanism == "unicast", rows.mechanism).str.replace("_", "-")
    case = rows[["targets", "repeats", "bytes"]].astype(str).agg(" x ".join, axis=1)
    table = {"set": names, "case": case, "measured": rows.measured}
    return pd.DataFrame(table).assign(predicted=predictions(rows, wafer))


def check_traces(data: Path, wafer: Wafer) -> pd.DataFrame:
    rows = []
    for path in sorted((data / "traces").glob("*.json")):
        loaded = nocsim.load_trace(path, wafer)
        name = "DRAM traces" if path.name.startswith("DRAM") else "core-to-core traces"
        cycles = nocsim.simulate(loaded.trace, wafer).cycles
        rows.append((name, path.stem, loaded.measured_cycles, cycles))
    return pd.DataFrame(rows, columns=["set", "case", "measured", "predicted"])


def summarise(table: pd.DataFrame) -> pd.DataFrame:
    error = 100 * (table.predicted / table.measured - 1)
    summary = error.abs().groupby(table["set"]).agg(["count", "mean", "median", "max"])
    return summary.assign(signed_mean=error.groupby(table["set"]).mean()).round(1)


def plot(tables: dict[str, pd.DataFrame], path: Path) -> None:
    with print_style():
        figure = new_figure(PAGE_INCHES, 3.4)
        for axes, (title, table) in zip(figure.subplots(1, 2), tables.items(), strict=True):
            ends = np.array([0.8 * table.measured.min(), 1.25 * table.measured.max()])
            axes.fill_between(ends, 0.9 * ends, 1.1 * ends, color=FAINT, label="within 10%")
            for (name, rows), marker in zip(table.groupby("set"), MARKERS, strict=False):
                axes.plot(rows.measured, rows.predicted, marker, mfc="none", mew=0.6, label=name)
            axes.set(xscale="log", yscale="log", title=title, xlim=ends, ylim=ends)
            axes.set(xlabel="Measured on the chip, cycles", ylabel="Simulated, cycles")
            for axis in axes.xaxis, axes.yaxis:
                ticks = LogLocator(subs=(1, 3) if ends[1] < 100 * ends[0] else (1,))
                axis.set(major_locator=ticks, minor_formatter=NullFormatter())
                axis.set_major_formatter("{x:,.0f}")
            axes.legend()
        save_figure(figure, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--fit", action="store_true", help="print the constants, and stop")
    parser.add_argument("--out", type=Path, help="write OUT.png and OUT.csv")
    arguments = parser.parse_args()
    rows = read_microbenchmarks(arguments.data)
    if arguments.fit:
        print(*(f"{key} = {value}" for key, value in fit(rows).items()), sep="\n")
        return
    wafer = nocsim.build_wafer("wormhole")
    tables = {
        "Microbenchmarks": check_microbenchmarks(rows, wafer),
        "Traces, to which nothing is fitted": check_traces(arguments.data, wafer),
    }
    everything = pd.concat(tables.values(), ignore_index=True)
    print("Error in percent", summarise(everything), sep="\n")
    # That benchmark keeps to one VC. Two are the fewest that a torus can have, for its dateline.
    one_vc = nocsim.build_wafer(wafer, {"router.vcs": 2})
    all_to_all = check_microbenchmarks(rows[rows.pattern == "all_to_all"], one_vc)
    print("With one VC for each packet", summarise(all_to_all), sep="\n")
    if arguments.out:
        write_csv(everything, arguments.out.with_suffix(".csv"))
        plot(tables, arguments.out.with_suffix(".png"))


if __name__ == "__main__":
    main()
