"""Graphs: read from files, fetched by name, generated, or taken from other libraries."""

from nocsim.graphs.datasets import numbering_warning as numbering_warning
from nocsim.graphs.generators import DEFAULT_GRAPH as DEFAULT_GRAPH
from nocsim.graphs.graph import Graph
from nocsim.graphs.load import input_files as input_files
from nocsim.graphs.load import load_graph
from nocsim.graphs.load import split_widths as split_widths
from nocsim.graphs.load import widths_under as widths_under
from nocsim.graphs.spec import GraphSpec

__all__ = ["Graph", "GraphSpec", "load_graph"]
