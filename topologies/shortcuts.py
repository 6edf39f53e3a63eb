"""A topology in Python: `nocsim wafer topologies/shortcuts.py:mesh_with_shortcuts`."""

import networkx as nx
import numpy as np


def mesh_with_shortcuts(side: int = 8, shortcuts: int = 8, seed: int = 0) -> nx.Graph:
    """A square mesh, and a few long wires whose latency grows with their length."""
    graph = nx.Graph()
    for router in range(side * side):
        y, x = divmod(router, side)
        graph.add_node(router, x=x, y=y)
        if x > 0:
            graph.add_edge(router - 1, router)
        if y > 0:
            graph.add_edge(router - side, router)
    ends = np.random.default_rng(seed).choice(side * side, (shortcuts, 2), replace=False)
    for a, b in ends.tolist():
        length = abs(a % side - b % side) + abs(a // side - b // side)
        graph.add_edge(a, b, latency_cycles=(length + 1) // 2, link_class="shortcut")
    return graph
