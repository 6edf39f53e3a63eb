"""Measure the time and memory that loading Netrace and Chakra traces of growing length takes.

    python -m analysis.benchmark_replay

The traces are made here. Memory is the peak of what Python and NumPy allocate.
"""

import tempfile
import time
import tracemalloc
from pathlib import Path

import nocsim
from tests.replay import writing

N_RANKS = 8
SIZES = (20_000, 80_000, 320_000)


def write_netrace(folder: Path, size: int) -> Path:
    """Every other packet is a reply that waits for the one before it."""
    packets = [
        writing.packet(id, id, id % N_RANKS, (id + 1) % N_RANKS, [id + 1][id % 2 :])
        for id in range(size)
    ]
    return writing.write_netrace(folder, packets, nodes=N_RANKS)


def write_chakra(folder: Path, size: int) -> Path:
    """Each rank computes, sends to the next rank, receives and computes, over and over."""
    ranks = [[] for _ in range(N_RANKS)]
    for rank, nodes in enumerate(ranks):
        for id in range(0, size // N_RANKS, 4):
            nodes += [
                writing.node(id, after=[id - 1] if id else [], micros=1),
                writing.send(id + 1, (rank + 1) % N_RANKS, after=[id]),
                writing.receive(id + 2, (rank - 1) % N_RANKS, after=[id + 1]),
                writing.node(id + 3, after=[id + 2], micros=1),
            ]
    return writing.write_chakra(folder, *ranks)


def main() -> None:
    wafer = nocsim.build_wafer(f"ring:{N_RANKS}")
    with tempfile.TemporaryDirectory() as folder:  # Imports and kernels load on first use.
        for write in write_netrace, write_chakra:
            nocsim.load_trace(write(Path(folder), 64), wafer)
    for noun, write in ("packet", write_netrace), ("node", write_chakra):
        for size in SIZES:
            with tempfile.TemporaryDirectory() as folder:
                path = write(Path(folder), size)
                tracemalloc.start()
                nocsim.load_trace(path, wafer)
                peak_bytes = tracemalloc.get_traced_memory()[1]
                tracemalloc.stop()
                start = time.process_time()
                nocsim.load_trace(path, wafer)
                seconds = time.process_time() - start
            print(
                f"{size:,} {noun}s: {peak_bytes / size:.0f} bytes and "
                f"{seconds / size * 1e6:.1f} microseconds a {noun}"
            )


if __name__ == "__main__":
    main()
