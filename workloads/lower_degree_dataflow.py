"""A dataflow of your own: set training.dataflow=workloads/lower_degree_dataflow.py:lower_degree

A dataflow returns the tile that computes each edge. nocsim works out what must travel for that.
"""

import numpy as np

from nocsim.gnn import PlacedEdges


def lower_degree(edges: PlacedEdges) -> np.ndarray:
    """Compute each edge at the home of whichever end has fewer edges in this layer.

    The busier end's row or sum then travels, and each trip serves many edges.
    """
    out_degree, in_degree = np.bincount(edges.src), np.bincount(edges.dst)
    source_travels = out_degree[edges.src] >= in_degree[edges.dst]
    return np.where(source_travels, edges.dst_home, edges.src_home)
