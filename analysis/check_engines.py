"""Compare the two engines on many random wafers, with unicasts, multicasts and sums mixed.

    python -m analysis.check_engines [--cases 5000] [--first 0]

Run it from the repository's root. Each case is one of the property test in tests/engine, which has
time for only the first 200. A case passes if the engines agree in every table, each copy arrives
once, nothing deadlocks, and the run is no shorter than its bound.
"""

import argparse
from collections import Counter

from tests.engine.random_cases import check_random_case


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cases", type=int, default=5000)
    parser.add_argument("--first", type=int, default=0, help="the seed of the first case")
    arguments = parser.parse_args()
    totals: Counter[str] = Counter()
    for seed in range(arguments.first, arguments.first + arguments.cases):
        try:
            result = check_random_case(seed)
        except Exception as error:
            error.add_note(f"to repeat it: --first {seed} --cases 1")
            raise
        wafer, messages = result.wafer, result.trace.messages
        totals["cases passed"] += 1
        totals["with multicast"] += wafer.router.multicast and messages.multicast.max() >= 0
        totals["with sums in routers"] += result.summed_flits > 0
        totals["with several ports"] += wafer.spec.tile.ports > 1
        totals["with defects"] += (
            len(wafer.network.dead_links) > 0 or not wafer.network.tile_alive.all()
        )
        totals["flit traversals"] += result.flit_traversals
        if totals["cases passed"] % 500 == 0 or totals["cases passed"] == arguments.cases:
            print(", ".join(f"{count:,} {name}" for name, count in totals.items()), flush=True)


if __name__ == "__main__":
    main()
