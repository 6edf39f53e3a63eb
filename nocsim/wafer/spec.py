"""The settings of a wafer, one class for each section of its TOML file."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from nocsim.base.errors import suggest
from nocsim.base.plugins import split_reference
from nocsim.base.settings import Real, Spec, Whole
from nocsim.wafer import limits

# The keys of [topology] that each kind takes. The first is required.
TOPOLOGY_KEYS = {
    "mesh": ("size",),
    "torus": ("size",),
    "ring": ("size",),
    "oneway-torus": ("size",),
    "cmesh": ("size", "concentration"),
    "express": ("size", "span"),
    "flatfly": ("size", "concentration"),
    "hex": ("size",),
    "hypercube": ("size",),
    "round": ("size",),
    "chiplets": ("size", "chiplet"),
    "file": ("file", "directed"),
    "anynet": ("file",),
    "function": ("function", "arguments"),
    "networkx": (),
}
ROUTINGS = (
    "auto", "dimension-order", "xy", "yx", "o1turn", "adaptive", "balanced", "least-latency",
)  # fmt: skip
# What BookSim calls them.
ROUTING_ALIASES = {"dor": "dimension-order", "dim-order": "dimension-order"}


def _read_size(value: Any) -> Any:
    """Accept 8 and "8x4" as well as [8, 4]."""
    if isinstance(value, str):
        parts = re.split(r"\s*[xX\u00d7]\s*", value.strip())
        if not all(re.fullmatch(r"[0-9]{1,18}", part) for part in parts):
            raise ValueError("should be whole numbers above 0 joined by x, such as 8x8")
        return [int(part) for part in parts]
    return [value] if isinstance(value, int) else value


Size = Annotated[
    tuple[Annotated[Whole, Field(ge=1)], ...], BeforeValidator(_read_size), Field(max_length=31)
]
Id = Annotated[Whole, Field(ge=0, lt=2**31)]
Rate = Annotated[Real, Field(ge=0, le=1)]
Speed = Annotated[Real, Field(ge=1e-6, le=1e15)]
Price = Annotated[Real, Field(ge=0, le=1e15)]
MemoryMib = Annotated[Real, Field(gt=0, le=2**32)]
Latency = Annotated[Whole, Field(ge=1, le=limits.MAX_DELAY_CYCLES)]
Delay = Annotated[Whole, Field(ge=0, le=limits.MAX_DELAY_CYCLES)]
CyclesPerFlit = Annotated[Whole, Field(ge=1, le=limits.MAX_CYCLES_PER_FLIT)]


class TopologySpec(Spec):
    kind: str = "mesh"
    size: Size | None = None
    concentration: Annotated[Whole, Field(ge=1, le=64)] | None = None
    span: Annotated[Whole, Field(ge=2, le=limits.MAX_ROUTERS)] | None = None
    chiplet: Size | None = None
    file: str | None = None
    directed: bool | None = None
    function: str | None = None
    arguments: dict[str, Any] | None = None

    @model_validator(mode="before")
    @classmethod
    def _fill_kind(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        kind = next((key for key in ("file", "function") if data.get(key)), "mesh")
        data = {"kind": kind, **data}
        return {"size": (8, 8), **data} if data["kind"] in ("mesh", "torus") else data

    @field_validator("kind")
    @classmethod
    def _check_kind(cls, kind: str) -> str:
        if kind.lower() not in TOPOLOGY_KEYS:
            raise ValueError(f"unknown topology; {suggest(kind, TOPOLOGY_KEYS)}")
        return kind.lower()

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        keys = TOPOLOGY_KEYS[self.kind]
        for key, value in self:
            if value is not None and key not in ("kind", *keys):
                raise ValueError(f"'{key}' does not apply to kind '{self.kind}'; remove it")
        if keys and not getattr(self, keys[0]):
            raise ValueError(f"kind '{self.kind}' needs '{keys[0]}'; add it")
        return self


class NetworksSpec(Spec):
    """Copies of the topology, side by side. Every tile is on all of them."""

    count: Annotated[Whole, Field(ge=1, le=limits.MAX_NETWORKS)] = 1
    opposite: bool = False  # Every second one runs backwards, and takes the axes in reverse.


class RouterSpec(Spec):
    vcs: Annotated[Whole, Field(ge=1, le=limits.MAX_VCS)] = 4
    buffer_flits: Annotated[Whole, Field(ge=1, le=limits.MAX_BUFFER_FLITS)] = 8
    packet_flits: Annotated[Whole, Field(ge=1, le=limits.MAX_PACKET_FLITS)] = 4
    flit_bytes: Annotated[Whole, Field(ge=1, le=limits.MAX_FLIT_BYTES)] = 32
    routing_cycles: Delay = 1
    credit_cycles: Delay = 0
    routing: str = "auto"
    multicast: bool = False
    reduce: bool = False
    allocator: Literal["separable", "islip"] = "separable"
    allocator_iterations: Annotated[Whole, Field(ge=1, le=limits.MAX_ALLOCATOR_ITERATIONS)] = 1
    wait_for_tail_credit: bool = False
    speculative: bool = False
    input_speedup: Annotated[Whole, Field(ge=1, le=limits.MAX_VCS)] = 1
    header_flits: Annotated[Whole, Field(ge=0, lt=limits.MAX_PACKET_FLITS)] = 0
    reserve_multicast: bool = False

    @property
    def packet_bytes(self) -> int:
        """The data that one packet can hold."""
        return (self.packet_flits - self.header_flits) * self.flit_bytes

    @model_validator(mode="after")
    def _check_header(self) -> Self:
        if self.header_flits >= self.packet_flits:
            raise ValueError(
                f"a header of {self.header_flits} flits leaves no room for data in a packet of "
                f"{self.packet_flits}; raise router.packet_flits, which includes the header"
            )
        return self

    @model_validator(mode="after")
    def _check_multicast(self) -> Self:
        if self.multicast and not self.reserve_multicast and self.packet_flits > self.buffer_flits:
            raise ValueError(
                f"multicast can deadlock unless a packet ({self.packet_flits} flits) fits one "
                f"buffer ({self.buffer_flits}); raise router.buffer_flits to {self.packet_flits}, "
                f"or lower router.packet_flits to {self.buffer_flits}"
            )
        return self

    @field_validator("routing")
    @classmethod
    def _check_routing(cls, routing: str) -> str:
        if split_reference(routing) or routing == "function":
            return routing
        name = routing.strip().lower().replace("_", "-")
        name = ROUTING_ALIASES.get(name, name)
        if name not in ROUTINGS:
            raise ValueError(f"unknown routing; {suggest(name, [*ROUTINGS, 'file.py:function'])}")
        return name


class LinkClassSpec(Spec):
    """Links that differ from the rest: those that the topology gives this name, and any listed."""

    between: tuple[tuple[Id, Id], ...] = ()
    latency_cycles: Latency | None = None
    cycles_per_flit: CyclesPerFlit | None = None
    pj_per_bit: Price | None = None


class LinkSpec(Spec):
    latency_cycles: Latency = 1
    cycles_per_flit: CyclesPerFlit = 1
    classes: dict[str, LinkClassSpec] = Field(default_factory=dict)


class TileClassSpec(Spec):
    """Tiles that differ from the rest."""

    tiles: tuple[Id, ...]
    role: Literal["compute", "memory", "idle"] | None = None
    dense_flops_per_cycle: Speed | None = None
    sparse_flops_per_cycle: Speed | None = None
    memory_mib: MemoryMib | None = None
    memory_bytes_per_cycle: Speed | None = None
    port_bytes_per_cycle: Speed | None = None
    reply_bytes_per_cycle: Speed | None = None
    issue_cycles: Delay | None = None
    response_cycles: Delay | None = None


class TileSpec(Spec):
    clock_ghz: Speed = 1.0
    ports: Annotated[Whole, Field(ge=1, le=limits.MAX_TILE_PORTS)] = 1
    dense_flops_per_cycle: Speed = 8192.0
    sparse_flops_per_cycle: Speed = 512.0
    memory_mib: MemoryMib = 64.0
    memory_bytes_per_cycle: Speed | None = None  # None is unlimited, here and for the next two.
    port_bytes_per_cycle: Speed | None = None
    reply_bytes_per_cycle: Speed | None = None
    issue_cycles: Delay = 0
    response_cycles: Delay = 0
    classes: dict[str, TileClassSpec] = Field(default_factory=dict)


class FaultSpec(Spec):
    tiles: tuple[Id, ...] = ()
    routers: tuple[Id, ...] = ()
    links: tuple[tuple[Id, Id], ...] = ()
    tile_rate: Rate = 0.0
    router_rate: Rate = 0.0
    link_rate: Rate = 0.0
    seed: Annotated[Whole, Field(ge=0)] | None = None
    keep_largest: bool = False


class EnergySpec(Spec):
    """The price of each event. docs/wafers.md#energy gives the source of each default."""

    router_pj_per_bit: Price = 0.05
    link_pj_per_bit: Price = 0.15
    memory_pj_per_byte: Price = 1.86
    dense_pj_per_flop: Price = 0.75
    sparse_pj_per_flop: Price = 0.4
    idle_watts_per_tile: Price = 0.0
    idle_watts_per_buffer_bit: Price = 0.0
    idle_watts_per_link_wire: Price = 0.0
    idle_watts_per_crossbar_point: Price = 0.0


class WaferSpec(Spec):
    topology: TopologySpec = TopologySpec()
    networks: NetworksSpec = NetworksSpec()
    router: RouterSpec = RouterSpec()
    link: LinkSpec = LinkSpec()
    tile: TileSpec = TileSpec()
    faults: FaultSpec = FaultSpec()
    energy: EnergySpec = EnergySpec()
