"""The Python side of the vector form."""

import numpy as np

from nocsim.engine.compiled.engine import CompiledEngine
from nocsim.engine.compiled.vector import build_state
from nocsim.engine.compiled.vector.cycle import run_cycles
from nocsim.engine.compiled.vector.port_ids import number_ports
from nocsim.engine.compiled.vector.state import OUTPUTS_PER_MASK
from nocsim.engine.shared.features import BASIC_FEATURES
from nocsim.engine.shared.groups import GroupPlan
from nocsim.engine.shared.protocol import HeldPacket
from nocsim.trace import Trace
from nocsim.wafer import Wafer


class VectorEngine(CompiledEngine):
    """The compiled engine for the default router, and the commonest of its options."""

    FEATURES = BASIC_FEATURES | {
        "router.allocator",
        "router.input_speedup",
        "router.wait_for_tail_credit",
    }

    @classmethod
    def models(cls, wafer: Wafer, needed: set[str]) -> bool:
        """Its iSLIP needs routes without choices, and a router's outputs to fit one mask.

        It has input speed-up only with iSLIP.
        """
        if "router.allocator" in needed:
            has_choices = np.diff(wafer.routes.rule_start).max() > 1 or wafer.routes.atomic_vcs
            if has_choices or wafer.network.n_ports > OUTPUTS_PER_MASK:
                return False
        elif "router.input_speedup" in needed:
            return False
        return super().models(wafer, needed)

    def __init__(self, trace: Trace, wafer: Wafer, groups: GroupPlan) -> None:
        super().__init__(trace, wafer, groups)
        channels = groups.channels
        self._ports = ports = number_ports(channels)
        self._sizes = sizes = build_state.measure(wafer, channels, ports)
        self._links = build_state.new_links(sizes, channels, ports)
        self._switch = build_state.new_switch(sizes, ports)
        is_islip = wafer.router.allocator == "islip"
        self._islip = build_state.new_islip(sizes, ports) if is_islip else None
        self._fabric = build_state.new_fabric(sizes, channels, ports, self._switch)
        self._work = build_state.new_worklists(sizes, channels, ports)
        must_drain = wafer.router.wait_for_tail_credit
        self._draining = np.empty(sizes.n_invcs, np.uint32) if must_drain else None
        self._sources = build_state.new_sources(sizes, channels, ports)
        self._counts["free_packets"] = len(self._fabric.free_packets)
        self._output_flits = np.zeros(ports.n_ids, np.int64)

    def _run_towards(self, until: int) -> None:
        run_cycles(
            self._switch,
            self._islip,
            self._fabric,
            self._routes,
            self._sizes,
            self._links,
            self._work,
            self._draining,
            self._sources,
            self._traffic,
            self._compute,
            self._counts_array,
            until,
        )
        self._output_flits += self._switch.output_flits
        self._switch.output_flits[:] = 0

    def channel_flits(self) -> np.ndarray:
        flits, tiles = self._output_flits[self._ports.outputs], self._sources.tiles
        flits[self._channels.injections] = tiles["packed_flits"] - tiles["unsent"]
        return np.asarray(flits)

    def stall_cycles(self) -> np.ndarray:
        return np.add(self._fabric.stall_cycles, self._switch.stalls)[
            : self._wafer.network.n_routers
        ]

    def accumulator_flits(self) -> np.ndarray:
        return np.zeros(self._wafer.network.n_routers, np.int64)

    def held_packets(self) -> list[HeldPacket]:
        fabric = self._fabric
        invcs = self._ports.invcs(self._sizes.vcs)[: self._channels.ejections.start]
        channels, vcs = np.nonzero(self._switch.arrived[invcs] != self._switch.sent[invcs])
        slots = fabric.packets["message"][fabric.input_vcs["front"][invcs[channels, vcs]]]
        ids = self._traffic.messages["id"][slots]
        return list(map(HeldPacket, channels.tolist(), vcs.tolist(), ids.tolist()))
