"""The settings of a comparison of platforms that belong to no single device."""

from typing import Annotated, Literal

from pydantic import Field

from nocsim.base.settings import Real, Spec, Whole
from nocsim.platforms.devices import MAX_CORES, Attached, Efficiency, NonNegative, Positive
from nocsim.platforms.pipeline import MAX_QUEUE_BATCHES

MAX_GPUS = 64

Share = Annotated[Real, Field(ge=0, le=1)]


class HostSpec(Spec):
    sampling_workers: Annotated[Whole, Field(ge=1, le=MAX_CORES)] | None = None
    """The cores that sample. By default half of them, or fewer if a CPU alone is faster so."""
    queue_batches: Annotated[Whole, Field(ge=1, le=MAX_QUEUE_BATCHES)] = 2


class OffloadSpec(Spec):
    """How a host and its GPUs divide the work."""

    sampling: Literal["host", "device"] = "host"
    cache: Literal["none", "degree", "chance"] = "none"
    """Which vertices' features stay on the GPU: those of most out-edges, or the likeliest."""
    cache_share: Share = 0.25
    """The share of the vertices to cache, as far as the GPU's free memory allows."""
    cpu_share: Annotated[Real, Field(ge=0, lt=1)] | None = None
    """The CPU's share of each batch's targets when both train. By default the best of a few."""
    gpus: Annotated[Whole, Field(ge=1, le=MAX_GPUS)] = 4
    peer_link: Literal["nvlink", "pcie"] = "nvlink"
    """A GPU without NVLink uses PCIe."""


class WaferSystemSpec(Attached):
    """What the network's simulation leaves out: the link to a host, and idle power."""

    link_gb_per_second: Positive = 32
    link_efficiency: Efficiency = 0.8
    link_latency_us: NonNegative = 10
    link_pj_per_byte: NonNegative = 60
    idle_watts_per_tflops: NonNegative = 0.2
    """Idle power for each TFLOP/s of dense peak. It is used if the wafer states no idle power."""


class CarbonSpec(Spec):
    grams_per_kwh: NonNegative = 400


class SystemSpec(Spec):
    host: HostSpec = HostSpec()
    offload: OffloadSpec = OffloadSpec()
    wafer_system: WaferSystemSpec = WaferSystemSpec()
    carbon: CarbonSpec = CarbonSpec()
