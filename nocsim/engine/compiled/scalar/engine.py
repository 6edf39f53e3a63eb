"""The Python side of the scalar form."""

import numpy as np

from nocsim.engine.compiled.engine import CompiledEngine
from nocsim.engine.compiled.scalar import build_state
from nocsim.engine.compiled.scalar.cycle import run_cycles
from nocsim.engine.shared.features import ALL_FEATURES
from nocsim.engine.shared.groups import GroupPlan
from nocsim.engine.shared.protocol import HeldPacket
from nocsim.trace import Trace
from nocsim.wafer import Wafer


class ScalarEngine(CompiledEngine):
    """The compiled engine for any router."""

    FEATURES = ALL_FEATURES

    def __init__(self, trace: Trace, wafer: Wafer, groups: GroupPlan) -> None:
        super().__init__(trace, wafer, groups)
        channels = groups.channels
        self._sizes = build_state.measure(wafer, channels)
        self._fabric = build_state.new_fabric(wafer, groups)
        self._work = build_state.new_worklists(self._sizes, channels, len(self._fabric.branches))
        self._sources = build_state.new_sources(channels)
        self._trees = build_state.new_trees(groups, len(trace.messages))
        self._accumulators = build_state.new_accumulators(groups, wafer.network.n_routers)
        self._counts["free_packets"] = len(self._fabric.free_packets)

    def _run_towards(self, until: int) -> None:
        run_cycles(
            self._fabric,
            self._routes,
            self._trees,
            self._sizes,
            self._work,
            self._sources,
            self._accumulators,
            self._traffic,
            self._compute,
            self._counts_array,
            until,
        )

    def channel_flits(self) -> np.ndarray:
        return self._fabric.outputs["flits"].copy()

    def stall_cycles(self) -> np.ndarray:
        return self._fabric.stall_cycles.copy()

    def accumulator_flits(self) -> np.ndarray:
        return self._accumulators.most_flits.copy()

    def held_packets(self) -> list[HeldPacket]:
        held = self._fabric.vcs[self._fabric.vcs["flits"] > 0]
        ids = self._traffic.messages["id"][self._fabric.packets["message"][held["front"]]]
        return list(
            map(HeldPacket, held["channel"].tolist(), held["number"].tolist(), ids.tolist())
        )
