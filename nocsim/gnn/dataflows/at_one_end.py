"""The dataflows that compute every edge at the home of one of its two ends."""

from nocsim.gnn.dataflows.base import Dataflow

PULL = Dataflow(lambda edges: edges.dst_home)
"""A source's row travels, once to each tile that needs it."""

PUSH = Dataflow(lambda edges: edges.src_home)
"""Each tile adds up its own terms for a destination, and that partial sum travels."""

DATA_PARALLEL = Dataflow(PULL.edge_tiles, is_data_parallel=True)
"""As in DistDGL, a tile pulls the input rows that its targets need, and computes the rest."""
