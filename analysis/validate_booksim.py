"""Check nocsim against BookSim 2's own results, and draw its curves over BookSim's.

    NOCSIM_DATA=reference/data python analysis/validate_booksim.py [--jobs N]

Writes docs/figures/booksim_curves.png and .csv, and exits with 1 if any check fails.
"""

import argparse
import os
import sys
from pathlib import Path

import pandas as pd

import nocsim
from nocsim.io import write_csv
from nocsim.report import save_figure
from nocsim.report.style import COLOURS, INK, PAGE_INCHES, legend_above, new_figure, print_style

FIGURES = Path(__file__).parents[1] / "docs" / "figures"
CYCLES = 100_000
LATENCY_TOLERANCE, THROUGHPUT_TOLERANCE = 0.025, 0.04


def check_packets(folder: Path) -> pd.DataFrame:
    """Count, for each reference trace and engine, the packets that have BookSim's two cycles."""
    rows = []
    for settings in pd.read_csv(folder / "index.csv").to_dict("records"):
        row = {key: settings.pop(key) for key in ("file", "wafer", "packets")}
        wafer = nocsim.build_wafer(row["wafer"], settings)
        expected = pd.read_csv(folder / row["file"])[["expected_injected", "expected_delivered"]]
        for engine in "simpy", "compiled":
            messages = nocsim.simulate(
                nocsim.read_trace(folder / row["file"]), wafer, engine
            ).messages
            same = messages[["injected", "delivered"]].to_numpy() == expected.to_numpy()
            row[engine] = same.all(axis=1).sum()
        rows.append(row)
    return pd.DataFrame(rows)


def simulate_case(reference: pd.DataFrame, jobs: int) -> pd.DataFrame:
    first = reference.iloc[0]
    settings = {f"router.{key}": first[key] for key in ("vcs", "buffer_flits", "packet_flits")}
    ours = nocsim.sweep_load(
        f"{first.topology}:{'x'.join([str(first.k)] * first.n)}",
        reference.offered_flits_per_node_cycle,
        first.traffic,
        cycles=CYCLES,
        settings=settings | {"link.latency_cycles": first.link_cycles},
        jobs=jobs,
    ).table
    stable = (reference.state == "stable").to_numpy()
    booksim = reference.packet_latency.where(stable, reference.accepted_flits_per_node_cycle)
    table = pd.DataFrame(
        {
            "case": first.case,
            "offered": ours.offered,
            "quantity": pd.Series(stable).map({True: "latency_cycles", False: "accepted"}),
            "booksim": booksim.to_numpy(),
            "nocsim": ours.latency_cycles.where(stable, ours.accepted),
        }
    )
    return table.assign(error=table.nocsim / table.booksim - 1)


def draw(table: pd.DataFrame) -> None:
    with print_style():
        figure = new_figure(PAGE_INCHES, 5.6)
        *panels, last = figure.subplots(4, 4).flat
        latencies = table.query("quantity == 'latency_cycles'").groupby("case", sort=False)
        for ax, (case, rows) in zip(panels, latencies, strict=True):
            ax.plot(rows.offered, rows.nocsim, ".-", color=COLOURS[0], label="nocsim")
            ax.plot(rows.offered, rows.booksim, "o", mfc="none", mec=INK, ms=5, label="BookSim 2")
            ax.set(title=case, xlim=(0, None))
            ax.margins(y=0.15)
        overload = table.query("quantity == 'accepted'")
        last.plot([0, 1], [0, 1], color=INK, linewidth=0.5)
        last.plot(overload.booksim, overload.nocsim, ".", color=COLOURS[0])
        last.set(title="accepted at load 1", xlabel="BookSim 2", ylabel="nocsim")
        figure.supxlabel("Offered load (flits per tile per cycle)")
        figure.supylabel("Simulated packet latency (cycles)")
        legend_above(figure)
    save_figure(figure, FIGURES / "booksim_curves.png")
    write_csv(table.round(4), FIGURES / "booksim_curves.csv")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--jobs", type=int, default=1)
    jobs = parser.parse_args().jobs
    if "NOCSIM_DATA" not in os.environ:
        parser.error("set NOCSIM_DATA to the folder of reference data")
    folder = Path(os.environ["NOCSIM_DATA"]) / "booksim"
    packets = check_packets(folder / "traces")
    print(packets.to_string(index=False))
    cases = pd.read_csv(folder / "curves.csv").groupby("case", sort=False)
    table = pd.concat([simulate_case(rows, jobs) for _, rows in cases], ignore_index=True)
    draw(table)
    errors = table.error.abs()
    print(errors.groupby(table.quantity).agg(["count", "mean", "max"]).round(4))
    limits = table.quantity.map(
        {"latency_cycles": LATENCY_TOLERANCE, "accepted": THROUGHPUT_TOLERANCE}
    )
    exact = packets[["simpy", "compiled"]].eq(packets.packets, axis=0).all(axis=None)
    return 0 if exact and (errors <= limits).all() else 1


if __name__ == "__main__":
    sys.exit(main())
