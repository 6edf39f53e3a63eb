"""Where each vertex lives, and where edges between tiles are computed."""

from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from nocsim.base.errors import InputError
from nocsim.base.plugins import Plugin, plugin_name
from nocsim.gnn.dataflows import find_dataflow
from nocsim.wafer import Wafer


@dataclass(frozen=True, eq=False)
class Placement:
    """A home tile for each vertex, and the dataflow that moves rows between the homes."""

    tile_of: np.ndarray
    dataflow: Plugin = "pull"
    cache: sparse.csr_array | None = field(default=None, repr=False)
    """bool[tile, vertex]: the copies of input features that `place` chose for a feature cache.

    Under a feature split, a group's copies are listed once, under its first tile.
    """
    features_off_wafer: bool = field(default=False, repr=False)
    """Whether the memory nodes hold the input features. `place` decides, by the graph's size."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "tile_of", np.asarray(self.tile_of))
        find_dataflow(self.dataflow)

    @property
    def dataflow_name(self) -> str:
        return plugin_name(self.dataflow)

    def is_idealised_on(self, wafer: Wafer) -> bool:
        """Say whether the dataflow is credited with merging that the wafer's routers cannot do."""
        return find_dataflow(self.dataflow).is_idealised_on(wafer)

    def feature_tiles(self, wafer: Wafer) -> np.ndarray:
        """Return the tile that stores each vertex's features. Memory nodes take them in turn."""
        if not self.features_off_wafer:
            return self.tile_of
        if len(wafer.memory_nodes) == 0:
            raise InputError(
                f"the placement keeps features on memory nodes, and {wafer.name} has none; "
                "make the placement for this wafer"
            )
        return np.resize(wafer.memory_nodes.astype(np.int32), len(self.tile_of))

    def homes(self, vertices: np.ndarray, wafer: Wafer) -> np.ndarray:
        """Return the home of each of these vertices, and refuse one that is no working tile."""
        if self.tile_of.ndim != 1 or self.tile_of.dtype.kind not in "iu":
            raise InputError("a placement is one whole number, a tile, for each vertex")
        if vertices.max(initial=-1) >= len(self.tile_of):
            raise InputError(
                f"the placement has {len(self.tile_of)} vertices, but the batch has vertex "
                f"{vertices.max()}; make both from the same graph"
            )
        home = self.tile_of[vertices]
        works = np.isin(home, wafer.live_tiles)
        if not works.all():
            first = works.argmin()
            raise InputError(
                f"the placement puts vertex {vertices[first]} on tile {home[first]}, which is "
                f"not a live tile of {wafer.name}; make the placement for this wafer, with the "
                "same training.tiles and training.feature_split"
            )
        return home.astype(np.int32)
