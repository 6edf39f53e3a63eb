"""The `nocsim` command."""

from nocsim.cli.app import main

__all__ = ["main"]
