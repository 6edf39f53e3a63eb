"""The `MappingProblem`, which holds all that a mapper is told."""

from collections.abc import Callable, Iterable
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from nocsim.base.errors import InputError
from nocsim.base.plugins import Plugin
from nocsim.base.seeds import rng_for
from nocsim.gnn import (
    Minibatch,
    Placement,
    TrafficProfile,
    Workload,
    load_workload,
    sample_batches,
    traffic_profile,
)
from nocsim.gnn.layers import layer_costs
from nocsim.gnn.memory import TileMemory, tile_memory
from nocsim.gnn.sampling.external import as_minibatches
from nocsim.gnn.strategy.cache import fill_cache
from nocsim.gnn.strategy.groups import working_wafer
from nocsim.graphs import Graph, load_graph
from nocsim.mapping.sharing import SharedWork
from nocsim.wafer import Wafer, build_wafer

_PROFILING_BATCHES = 3

ProfileSource = TrafficProfile | Callable[[], TrafficProfile] | None


@dataclass(frozen=True, eq=False)
class MappingProblem:
    """A graph to place on a wafer. It tells nothing of the batches that will be timed."""

    graph: Graph
    wafer: Wafer
    workload: Workload
    dataflow: Plugin
    """The dataflow that will be used, unless the mapper returns a `Placement` with its own."""
    rng: np.random.Generator
    seed: int = field(default=0, repr=False)
    _profile: ProfileSource = field(default=None, repr=False)
    _profile_batches: Iterable[Any] | None = field(default=None, repr=False)
    shared: SharedWork = field(default_factory=SharedWork, repr=False)

    @classmethod
    def of(
        cls,
        graph: Any,
        wafer: Any,
        workload: Any = None,
        *,
        dataflow: Plugin = "pull",
        seed: int = 0,
        profile: ProfileSource = None,
        profile_batches: Iterable[Any] | None = None,
        shared: SharedWork | None = None,
    ) -> "MappingProblem":
        """Build a problem from objects or names. `training.dataflow` overrides `dataflow`."""
        if not isinstance(workload, Workload):
            workload = load_workload(workload)
        if not isinstance(graph, Graph):
            graph = load_graph(graph, workload.graph, seed=seed)
        wafer = working_wafer(build_wafer(wafer, seed=seed), workload)
        dataflow = Placement(np.zeros(0), workload.training.dataflow or dataflow).dataflow
        rng = rng_for(seed, "mapper")
        return cls(
            graph,
            wafer,
            workload,
            dataflow,
            rng,
            seed,
            profile,
            profile_batches,
            shared or SharedWork(),
        )

    @cached_property
    def profile(self) -> TrafficProfile:
        """Expected traffic and work, worked out on first use."""
        profile = self._profile_on_tiles
        if not self.features_off_wafer:
            return profile
        # A tile then holds a vertex's features only in the steps that fetch them.
        absent_bytes = (1 - profile.layers[0].source_probability) * self._feature_row_bytes
        return replace(profile, memory_bytes=profile.memory_bytes - absent_bytes)

    @cached_property
    def features_off_wafer(self) -> bool:
        """Whether the graph is too large for the tiles, and memory nodes can take its features."""
        nodes, tiles, room = self.wafer.memory_nodes, self.wafer.live_tiles, self.wafer.memory_bytes
        if len(nodes) == 0:
            return False
        rows_on_a_node = -(-self.graph.n_vertices // len(nodes))
        profile = self._profile_on_tiles
        needed_bytes = profile.memory_bytes.sum() + profile.weight_bytes * len(tiles)
        return bool(
            needed_bytes > room[tiles].sum()
            and rows_on_a_node * self._feature_row_bytes <= room[nodes].min()
        )

    @property
    def _feature_row_bytes(self) -> int:
        return layer_costs(self.graph, self.workload)[0].in_width * self.workload.model.value_bytes

    @cached_property
    def _profile_on_tiles(self) -> TrafficProfile:
        """The profile, if the tiles hold the features."""
        if self._profile is None:
            rng = rng_for(self.seed, "profile")
            return traffic_profile(self.graph, self.workload, rng, batches=self._own_batches)
        given = self._profile() if callable(self._profile) else self._profile
        if not _is_profile_of(given, self.graph):
            raise InputError(
                f"profile is not a traffic profile of {self.graph.name}; leave it out, or take it "
                "from a MappingProblem with the same graph"
            )
        return given

    @cached_property
    def profiling_batches(self) -> list[Minibatch]:
        """A few batches to judge placements on: the user's `profile_batches`, or sampled ones."""
        if self._own_batches is not None:
            return self._own_batches[:_PROFILING_BATCHES]
        workload = load_workload(self.workload, {"training.batches": _PROFILING_BATCHES})
        seed = int(rng_for(self.seed, "profiling batches").integers(2**62, 2**63))
        key = self.graph, workload.sampler, workload.n_layers, seed
        return self.shared.batches(key, lambda: sample_batches(self.graph, workload, seed))

    def memory(self, placement: Placement) -> TileMemory:
        """Return what each tile holds under a placement, counted on the profiling batches."""
        placement = replace(placement, features_off_wafer=self.features_off_wafer)
        return tile_memory(self.graph, placement, self.wafer, self.workload, self.profiling_batches)

    def with_cache(self, placement: Placement) -> Placement:
        """Return the placement with its features put where they fit, and any cache filled."""
        if placement.features_off_wafer != self.features_off_wafer:
            placement = replace(placement, features_off_wafer=self.features_off_wafer)
        if not self.workload.training.feature_cache_mib:
            return placement
        return fill_cache(
            placement, self.graph, self.wafer, self.workload, self.profile, self.memory
        )

    @cached_property
    def _own_batches(self) -> list[Minibatch] | None:
        """The user's `profile_batches`. They are read once, since a generator cannot repeat."""
        if self._profile_batches is None:
            return None
        return as_minibatches(self._profile_batches, self.graph, self.workload)


def private_copy(problem: MappingProblem) -> MappingProblem:
    """Return a problem that a user's mapper may change in place, as by shuffling `live_tiles`.

    The other mappers and the simulation share the original's graph, wafer and profile.
    """
    return replace(
        problem,
        graph=deepcopy(problem.graph),
        wafer=problem.wafer.copy(),
        _profile=lambda: deepcopy(problem._profile_on_tiles),
        _profile_batches=deepcopy(problem._own_batches),
    )


def _is_profile_of(profile: Any, graph: Graph) -> bool:
    return (
        isinstance(profile, TrafficProfile)
        and len(profile.memory_bytes) == graph.n_vertices
        and all(len(layer.edge_probability) == graph.n_edges for layer in profile.layers)
    )


Mapper = Callable[..., Any]
"""`function(problem)`, which may also take the keyword `rng`; it returns tiles or a `Placement`."""


def draw_seed(rng: np.random.Generator) -> int:
    """Return a seed for a library that does not take a generator."""
    return int(rng.integers(2**31))
