"""The readers of graph files and folders. A file's content decides which one reads it."""

from nocsim.graphs.formats.detect import files_to_read, read_graph
from nocsim.graphs.formats.edge_list import without_size_line
from nocsim.graphs.formats.metis import try_metis

__all__ = ["files_to_read", "read_graph", "try_metis", "without_size_line"]
