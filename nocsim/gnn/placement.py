"""Where each vertex lives, and where edges between tiles are computed."""

from dataclasses import dataclass

import numpy as np

from nocsim.base.errors import InputError, suggest
from nocsim.gnn.workload import DATAFLOWS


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
