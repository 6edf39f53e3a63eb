"""Where each vertex lives, and where edges between tiles are computed."""

from dataclasses import dataclass

import numpy as np

from nocsim.base.errors import InputError, suggest
from nocsim.gnn.workload import DATAFLOWS
from nocsim.wafer import Wafer


@dataclass(frozen=True, eq=False)
class Placement:
    tile_of: np.ndarray
    """Each vertex's home tile."""
    dataflow: str = "pull"

    def __post_init__(self) -> None:
        object.__setattr__(self, "tile_of", np.asarray(self.tile_of))
        if self.dataflow not in DATAFLOWS:
            mend = suggest(str(self.dataflow), DATAFLOWS)
            raise InputError(f"no dataflow '{self.dataflow}'; {mend}")


def held_bytes(placement: Placement, wafer: Wafer, vertex_bytes: np.ndarray) -> np.ndarray:
    """Return what each live tile holds of its vertices, without the weights."""
    return np.bincount(placement.tile_of, vertex_bytes, wafer.n_tiles)[wafer.live_tiles]
