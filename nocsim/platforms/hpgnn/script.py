"""The design search as HP-GNN's authors published it, kept as a check on nocsim's model.

Their script (`src/DSE_engine.py` in jasonlin316/HP-GNN) fixes the batch and every width, times only
the forward pass, and multiplies the throughput by four. Do not use it to compare platforms.
"""

from collections.abc import Sequence
from typing import Literal

from nocsim.base.errors import InputError, suggest
from nocsim.platforms.devices import Design, DeviceSource, load_fpga
from nocsim.platforms.hpgnn.search import DesignSpace, search_designs
from nocsim.platforms.hpgnn.timing import (
    BatchShape,
    LayerShape,
    forward_seconds,
    traversed_vertices,
)

_THROUGHPUT_FACTOR = 4
_WIDTHS = (128, 128, 128)
# Vertices of each level and edges of each layer, inputs first.
_BATCHES = {
    "neighbor": ((102483, 9000, 1024), (137420, 8505)),
    "subgraph": ((2750, 2750, 2750), (54510, 54510)),
}


def script_shape(sampler: str, widths: Sequence[int] = _WIDTHS) -> BatchShape:
    if sampler not in _BATCHES:
        raise InputError(f"the script has no sampler '{sampler}'; {suggest(sampler, _BATCHES)}")
    vertices, edges = _BATCHES[sampler]
    return [
        LayerShape(
            sources=vertices[layer],
            destinations=vertices[layer + 1],
            edges=edges[layer],
            in_width=widths[layer],
            update_macs=vertices[layer + 1] * widths[layer] * widths[layer + 1],
        )
        for layer in range(len(edges))
    ]


def script_search(
    sampler: Literal["neighbor", "subgraph"], fpga: DeviceSource = "u250"
) -> DesignSpace:
    """Repeat the search of HP-GNN's published script, on one of its two fixed batches."""
    shape, board = script_shape(sampler), load_fpga(fpga).fpga

    def throughput(design: Design) -> float:
        seconds = forward_seconds(shape, board, design)
        return _THROUGHPUT_FACTOR * traversed_vertices(shape) / seconds

    return search_designs(board, throughput)
