"""Time a mapper on a large generated graph, and report its peak memory.

python analysis/benchmark_mapping.py aster
python analysis/benchmark_mapping.py congestion --graph $NOCSIM_DATA/graphs/facebook.npz \
    --wafer mesh:8x8
"""

import resource
import sys
import time

import click

from nocsim.cli.output import print_fields
from nocsim.graphs import load_graph
from nocsim.mapping import MappingProblem, estimate, place
from nocsim.wafer import build_wafer


@click.command()
@click.argument("mapper")
@click.option("--graph", "graph_source", default="community:vertices=1000000,degree=20")
@click.option("--wafer", "wafer_source", default="mesh:32x32")
def main(mapper: str, graph_source: str, wafer_source: str) -> None:
    """The time includes the traffic profile, but not making the graph or compiling."""
    place(mapper, load_graph("community:vertices=300,degree=6"), build_wafer("mesh:2x2"))
    graph, wafer = load_graph(graph_source), build_wafer(wafer_source)
    started = time.process_time()
    placement = place(mapper, graph, wafer)
    seconds = time.process_time() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    found = estimate(placement, MappingProblem.of(graph, wafer))
    print_fields(
        {
            "vertices": graph.n_vertices,
            "undirected edges": graph.undirected.nnz // 2,
            "CPU seconds": seconds,
            "peak GiB": peak / (2**30 if sys.platform == "darwin" else 2**20),
            "byte-hops": found.byte_hops,
            "busiest link, cycles": found.link_cycles,
            "busiest port, cycles": found.port_cycles,
        }
    )


if __name__ == "__main__":
    main()
