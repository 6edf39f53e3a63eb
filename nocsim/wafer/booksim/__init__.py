"""BookSim 2's configuration files, read as wafers. The rules are those of its commit 28f43299."""

from nocsim.wafer.booksim.configuration import Configuration, read_configuration, split_list
from nocsim.wafer.booksim.sections import packet_sizes, wafer_sections

__all__ = ["Configuration", "packet_sizes", "read_configuration", "split_list", "wafer_sections"]
