"""The readers of graph files and folders. A file's content decides which one reads it."""

from nocsim.graphs.formats.detect import files_to_read, read_graph

__all__ = ["files_to_read", "read_graph"]
