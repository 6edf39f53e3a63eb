"""What a run needs an engine to model, so that an engine can refuse what it lacks.

A feature has the name of its setting. Any router setting that is not at its default is a feature,
so a new setting is refused by every engine until that engine lists it in its `FEATURES`.
"""

from nocsim.base.errors import InputError
from nocsim.engine.shared.groups import GroupPlan
from nocsim.wafer import Wafer

UNEVEN_TILE_LINKS = "tiles whose links to their routers differ in latency"
BASIC_FEATURES = frozenset(
    {
        "router.vcs",
        "router.buffer_flits",
        "router.packet_flits",
        "router.flit_bytes",
        "router.routing_cycles",
        "router.credit_cycles",
        "router.routing",
        "router.header_flits",  # These two are dealt with before an engine starts.
        "router.reserve_multicast",
    }
)
"""The settings of the default router, which every engine models."""
ALL_FEATURES = BASIC_FEATURES | {
    "router.allocator",
    "router.allocator_iterations",
    "router.input_speedup",
    "router.multicast",
    "router.reduce",
    "router.speculative",
    "router.wait_for_tail_credit",
    "tile.port_bytes_per_cycle",
    "tile.ports",
    UNEVEN_TILE_LINKS,
}
"""What both the SimPy engine and the scalar form of the compiled engine model."""


def features_needed(wafer: Wafer, groups: GroupPlan) -> set[str]:
    latencies = wafer.tile_latency_cycles
    is_needed = {f"router.{key}": True for key in wafer.router.model_dump(exclude_defaults=True)}
    is_needed |= {
        "router.multicast": len(groups.multicasts.rows) > 0,
        "router.reduce": len(groups.sums.rows) > 0,
        "tile.port_bytes_per_cycle": bool(groups.channels.pause_ticks.any()),
        "tile.ports": wafer.spec.tile.ports > 1,
        UNEVEN_TILE_LINKS: bool(latencies.min() < latencies.max()),
    }
    return {name for name, needed in is_needed.items() if needed}


def check_features(engine: str, supported: frozenset[str], needed: set[str]) -> None:
    """Refuse a run that needs features which the named engine does not support."""
    if lacking := sorted(needed - supported):
        raise InputError(
            f"the {engine} engine does not model {', '.join(lacking)}; "
            "use the other engine, or leave that at its default"
        )
