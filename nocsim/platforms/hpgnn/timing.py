"""The time that a design of HP-GNN, an FPGA accelerator, takes, and the resources that it needs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from nocsim.platforms.devices import Design, Fpga

VALUE_BYTES = 4  # The kernels' resource costs are those of FP32.


@dataclass(frozen=True)
class LayerShape:
    """All that the accelerator's time depends on, for one layer of one batch."""

    sources: int
    destinations: int
    edges: int
    in_width: int
    update_macs: float
    """Multiply-accumulates of the dense update, forward."""


BatchShape = Sequence[LayerShape]
"""Input layer first."""


class LayerSeconds(NamedTuple):
    """The times of a layer's three parts. They overlap, so the slowest sets the layer's time."""

    load: float
    aggregate: float
    update: float


class Resources(NamedTuple):
    """Counts of an FPGA's DSP blocks and look-up tables."""

    dsps: float
    luts: float


def layer_seconds(shape: BatchShape, fpga: Fpga, design: Design) -> list[LayerSeconds]:
    """Time each layer's forward pass. Input rows are read at random, and hidden rows in order."""
    hertz = 1e6 * fpga.clock_mhz
    times = []
    for index, layer in enumerate(shape):
        efficiency = fpga.sequential_efficiency if index else fpga.random_efficiency
        loaded_bytes = VALUE_BYTES * layer.sources * layer.in_width
        times.append(
            LayerSeconds(
                load=loaded_bytes / (1e9 * fpga.memory_gb_per_second * efficiency),
                aggregate=layer.edges * layer.in_width / (fpga.lanes * design.n * hertz),
                update=layer.update_macs / (design.m * hertz),
            )
        )
    return times


def forward_seconds(shape: BatchShape, fpga: Fpga, design: Design) -> float:
    return sum(map(max, layer_seconds(shape, fpga, design)))


def training_seconds(shape: BatchShape, fpga: Fpga, design: Design) -> float:
    """Time both passes. Backward, the first layer computes only its weights' gradient."""
    first, *later = layer_seconds(shape, fpga, design)
    return max(first) + first.update + 2 * sum(map(max, later))


def traversed_vertices(shape: BatchShape) -> int:
    """Count a batch's inputs plus every layer's outputs: the paper's unit of throughput."""
    return shape[0].sources + sum(layer.destinations for layer in shape)


def resources(fpga: Fpga, design: Design) -> Resources:
    m, n = design.m, design.n
    switches = n * math.log2(n)
    return Resources(
        dsps=fpga.dsps_per_mac * m + fpga.dsps_per_pair * n,
        luts=fpga.luts_per_mac * m + fpga.luts_per_pair * n + fpga.luts_per_switch * switches,
    )


def shortfall(fpga: Fpga, design: Design) -> str:
    """Say in words what the board lacks for a design. The text is empty if the design fits."""
    dsps, luts = resources(fpga, design)
    usable_luts = fpga.usable_lut_share * fpga.luts
    lacks = []
    if dsps >= fpga.dsps:
        lacks.append(f"more than {dsps:,.0f} DSPs (fpga.dsps is {fpga.dsps:,})")
    if luts >= usable_luts:
        lacks.append(f"more than {luts:,.0f} LUTs ({usable_luts:,.0f} of fpga.luts are usable)")
    return " and ".join(lacks)
