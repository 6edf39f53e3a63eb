"""nocsim: a cycle-exact network-on-chip simulator for GNN training on wafer-scale chips."""

from nocsim.base.version import __version__

__all__ = ["__version__"]
