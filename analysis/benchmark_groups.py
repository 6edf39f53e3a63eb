"""Multicast and sums in routers: the cycles that they take, and the speed of simulating them.

python analysis/benchmark_groups.py
"""

from statistics import median

import numpy as np

import nocsim
from nocsim import Messages, Trace

ROUTERS = {"router.multicast": True, "router.reduce": True}
SIZE_BYTES = 2**16
ROUNDS = 5


def print_cycles(form: str) -> None:
    """Print the time to send 64 KiB from the first tile to all others, and to sum it back."""
    wafer = nocsim.build_wafer(form, ROUTERS)
    first, others = wafer.live_tiles[0], wafer.live_tiles[1:]
    port_cycles = SIZE_BYTES // wafer.router.flit_bytes
    for name, messages in [
        ("multicast", Messages.of(first, others, SIZE_BYTES, multicast=0)),
        ("sum", Messages.of(others, first, SIZE_BYTES, sum=0)),
    ]:
        cycles = nocsim.simulate(Trace(messages), wafer).cycles
        print(f"{form} {name}: {cycles:,} cycles, {cycles / port_cycles:.2f} times one port's")


def print_speeds(side: int, n_groups: int) -> None:
    """Print the compiled engine's speed on the same random rows, in groups of four or not."""
    rng, group = np.random.default_rng(0), np.arange(4 * n_groups) // 4
    one, many = rng.integers(side**2, size=n_groups)[group], rng.integers(side**2, size=len(group))
    for name, settings, messages in [
        ("default router", {}, Messages.of(one, many, 512)),
        ("two ports", {"tile.ports": 2}, Messages.of(one, many, 512)),
        ("multicast", ROUTERS, Messages.of(one, many, 512, multicast=group)),
        ("sums", ROUTERS, Messages.of(many, one, 512, sum=group)),
    ]:
        wafer = nocsim.build_wafer(f"mesh:{side}x{side}", settings)
        results = (nocsim.simulate(Trace(messages), wafer) for _ in range(ROUNDS))
        rate = median(result.flit_traversals / result.engine_seconds for result in results)
        print(f"mesh:{side}x{side}, {name}: {rate / 1e6:.0f} M traversals a CPU second")


if __name__ == "__main__":
    for form in "mesh:8x8", "torus:8x8", "damaged":
        print_cycles(form)
    for side in 8, 16:
        print_speeds(side, 10_000)
