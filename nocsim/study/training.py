"""A graph with its workload and seed: the part of a run that all mappers and wafers share."""

import os
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from nocsim.base.cpu_time import compile_free_seconds
from nocsim.base.errors import warn
from nocsim.base.seeds import rng_for
from nocsim.base.settings import Settings
from nocsim.gnn import (
    LayerCost,
    Minibatch,
    Placement,
    Step,
    TrafficProfile,
    Workload,
    build_step,
    layer_costs,
    load_workload,
    sample_batches,
    traffic_profile,
)
from nocsim.gnn.memory import TileMemory, most_weight_bytes
from nocsim.graphs import Graph
from nocsim.mapping import MappingProblem, SharedWork, place
from nocsim.study.runs import Case
from nocsim.wafer import Wafer


@dataclass(frozen=True, eq=False)
class TimedPlacement:
    """A mapper's placement, how long the mapper took, and what each tile then holds."""

    placement: Placement
    seconds: float
    """CPU time without compiling. It includes the traffic profile, if the mapper used it."""
    memory: TileMemory
    planned: Settings = field(default_factory=dict)
    """The settings that the planner chose with it, if the mapper was `plan`."""

    def warn_of_memory(self, case: Case) -> None:
        """Warn of a full tile or an empty cache. Call it in the main process, not on a worker."""
        if self.placement.cache is not None and self.placement.cache.nnz == 0:
            warn(
                f"training.feature_cache_mib has no effect on {case.graph} with {case.mapper}: no "
                "tile both needs another's features and has room for a copy"
            )
        if overflow := self.memory.describe_overflow():
            warn(
                f"{case.mapper} does not fit {case.graph} on {case.wafer}: {overflow}; "
                "simulated times ignore that, so raise tile.memory_mib or use more tiles"
            )


class Training:
    """The batches to simulate, and the traffic profile: the traffic that mappers should expect.

    Each is worked out once, on first use, and may be shared between threads.
    """

    def __init__(
        self,
        graph: Graph,
        workload: Workload,
        seed: int,
        batches: Sequence[Minibatch] | None = None,
        profile_batches: Sequence[Minibatch] | None = None,
        *,
        shared: SharedWork | None = None,
    ) -> None:
        self.graph = graph
        self.workload = workload
        self.seed = seed
        self.layers = layer_costs(graph, workload)
        self._batches = batches
        self._profile_batches = profile_batches
        self._shared = shared or SharedWork()
        self._profiles: dict[tuple[LayerCost, ...], tuple[TrafficProfile, float]] = {}
        self._lock = threading.Lock()

    @property
    def batches(self) -> Sequence[Minibatch]:
        with self._lock:
            self._batches = self._batches or sample_batches(self.graph, self.workload, self.seed)
        return self._batches

    def with_settings(self, settings: Settings) -> "Training":
        """Return the same training under another strategy. The two share batches and profiles."""
        if not settings:
            return self
        changed = self._on_batches(self.batches)
        changed.workload = load_workload(self.workload, settings)
        changed.layers = layer_costs(self.graph, changed.workload)
        return changed

    def on_profiling_batches(self, wafer: Wafer) -> "Training":
        """Return the same training on the batches that mappers may see, which are never timed."""
        return self._on_batches(self.problem(wafer).profiling_batches)

    def _on_batches(self, batches: Sequence[Minibatch]) -> "Training":
        other = object.__new__(Training)
        vars(other).update(vars(self), _batches=batches)
        return other

    def place(self, mapper: Any, wafer: Wafer) -> TimedPlacement:
        """Run a mapper and time it. It is charged for any shared work that it uses."""
        uncounted_seconds = 0.0

        def shared_profile() -> TrafficProfile:
            nonlocal uncounted_seconds
            watch = _Stopwatch()
            profile, seconds = self._timed_profile()
            uncounted_seconds = seconds - watch.seconds()
            return profile

        watch, saved_before = _Stopwatch(), self._shared.saved_seconds
        placement = place(
            mapper, self.graph, wafer, self.workload, seed=self.seed, profile=shared_profile,
            profile_batches=self._profile_batches, shared=self._shared,
        )  # fmt: skip
        seconds = watch.seconds() + uncounted_seconds + self._shared.saved_seconds - saved_before
        return TimedPlacement(placement, seconds, self.problem(wafer).memory(placement))

    def restore(self, stored: Placement, seconds: float, wafer: Wafer) -> TimedPlacement:
        """Complete a placement from a sweep's store, which keeps no feature cache."""
        problem, dataflow = self.problem(wafer), self.workload.training.dataflow or stored.dataflow
        placement = problem.with_cache(Placement(stored.tile_of, dataflow))
        return TimedPlacement(placement, seconds, problem.memory(placement))

    def problem(self, wafer: Wafer) -> MappingProblem:
        """Return what a mapper would be told, which can fill a cache and count memory."""
        return MappingProblem.of(
            self.graph, wafer, self.workload, seed=self.seed,
            profile=lambda: self._timed_profile()[0], profile_batches=self._profile_batches,
            shared=self._shared,
        )  # fmt: skip

    def step(self, batch: int, placement: Placement, wafer: Wafer, steps: int = 1) -> Step:
        """Return the trace of so many steps, on the timed batches from index `batch` on."""
        batches = [*self.batches[batch:], *self.batches[:batch]]
        workload = load_workload(self.workload, {"training.steps": steps})
        return build_step(batches, placement, wafer, self.layers, workload)

    def _timed_profile(self) -> tuple[TrafficProfile, float]:
        with self._lock:
            if self.layers not in self._profiles:
                watch = _Stopwatch()
                rng = rng_for(self.seed, "profile")
                profile = traffic_profile(
                    self.graph, self.workload, rng, batches=self._profile_batches
                )
                self._profiles[self.layers] = profile, watch.seconds()
        profile, seconds = self._profiles[self.layers]
        return replace(profile, weight_bytes=most_weight_bytes(self.layers, self.workload)), seconds

    def __reduce__(self) -> tuple[Any, ...]:
        own_batches = self._batches, self._profile_batches
        return Training, (self.graph, self.workload, self.seed, *own_batches)


class _Stopwatch:
    """Measures this thread's CPU time, without compiling, and that of the programs it waits for."""

    def __init__(self) -> None:
        self._start = self._read()

    def seconds(self) -> float:
        own, waiting, children = (
            now - then for now, then in zip(self._read(), self._start, strict=True)
        )
        # Child programs may be another thread's, so count at most the time that this one waited.
        return own + max(0.0, min(children, waiting))

    @staticmethod
    def _read() -> tuple[float, float, float]:
        times = os.times()
        waiting = time.perf_counter() - time.thread_time()
        return compile_free_seconds(), waiting, times.children_user + times.children_system
