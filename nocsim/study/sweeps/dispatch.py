"""Sending a sweep's points to a Dask cluster, and yielding each result as it comes back."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from nocsim.base.errors import NocsimError
from nocsim.base.version import MAPPER_VERSIONS, MODEL_VERSION
from nocsim.graphs import Graph
from nocsim.study.runs import Case, Run
from nocsim.study.sweeps import tasks
from nocsim.study.sweeps.cluster import WorkerWatch
from nocsim.study.sweeps.points import Point
from nocsim.study.sweeps.store import Store
from nocsim.study.training import TimedPlacement, Training
from nocsim.wafer import Wafer

if TYPE_CHECKING:
    from distributed import Client, Future

Outcome = Run | BaseException

_POLL_SECONDS = 0.02


@dataclass(frozen=True, eq=False)
class LoadedPoint:
    """A point, which is one run of a sweep, with its graph loaded and its wafer built."""

    point: Point
    graph: Graph
    wafer: Wafer
    placement_key: str


def dispatch(
    client: "Client", todo: Sequence[LoadedPoint], store: Store, engine: str | None
) -> Iterator[tuple[Point, Outcome]]:
    """Yield each point's run or error, as they finish."""
    from distributed import KilledWorker

    # When a worker keeps dying, Dask fails every task that it held. So those points are tried
    # again one at a time, and only the one that kills workers fails.
    suspects = []
    for loaded, outcome in _Round(client, store, engine).do(todo):
        if isinstance(outcome, KilledWorker) and len(todo) > 1:
            suspects.append(loaded)
        else:
            yield loaded.point, outcome
    deadly_placements: dict[str, Outcome] = {}
    for loaded in suspects:
        key = loaded.placement_key
        if key in deadly_placements:
            yield loaded.point, deadly_placements[key]
            continue
        ((_, outcome),) = _Round(client, store, engine).do([loaded])
        if isinstance(outcome, KilledWorker) and store.find_placement(key) is None:
            deadly_placements[key] = outcome
        yield loaded.point, outcome


class _Round:
    """One attempt at some points. Each input is sent once, and each placement is made once."""

    def __init__(self, client: "Client", store: Store, engine: str | None) -> None:
        self._client, self._store, self._engine = client, store, engine
        self._shared: dict[tuple[str, Any], Future] = {}
        self._placements: dict[Future, LoadedPoint] = {}
        self._points: dict[Future, LoadedPoint] = {}

    def do(self, todo: Sequence[LoadedPoint]) -> Iterator[tuple[LoadedPoint, Outcome]]:
        with self._connected():
            watch = WorkerWatch(self._client)
        groups: dict[str, list[LoadedPoint]] = {}
        for loaded in todo:
            groups.setdefault(loaded.placement_key, []).append(loaded)
        # A placement's points come before the next placement, so results arrive from the start.
        for rank, group in enumerate(groups.values()):
            self._submit(group, priority=-rank)
        self._shared.clear()  # Dask now frees each input after its last use.
        for future in self._as_completed(watch):
            with self._connected():
                outcome = future.exception() or future.result()
            future.release()  # Or Dask would run it again when its worker is lost.
            if future in self._points:
                yield self._points.pop(future), outcome
            elif isinstance(outcome, TimedPlacement):
                first = self._placements[future]
                if not outcome.planned:  # A plan serves one point, which is stored itself.
                    self._store.add_placement(first.placement_key, outcome)
                outcome.warn_of_memory(first.point.entry)

    def _as_completed(self, watch: WorkerWatch) -> Iterator["Future"]:
        from distributed import as_completed

        futures = as_completed([*self._placements, *self._points], loop=self._client.loop)
        while not futures.is_empty():
            if futures.has_ready():
                yield next(futures)
                continue
            with self._connected():
                watch.check()
            time.sleep(_POLL_SECONDS)

    def _submit(self, group: Sequence[LoadedPoint], priority: int) -> None:
        first = group[0]
        if stored := self._store.find_placement(first.placement_key):
            mapped = self._call(tasks.restore, *stored, *self._inputs(first), priority=priority)
        else:
            inputs = first.point.mapper, *self._inputs(first)
            mapped = self._call(tasks.place, *inputs, priority=priority)
            self._placements[mapped] = first
        for loaded in group:
            case = Case(**loaded.point.entry.case())
            arguments = case, *self._inputs(loaded), mapped, self._engine
            self._points[self._call(tasks.simulate, *arguments, priority=priority)] = loaded

    def _inputs(self, loaded: LoadedPoint) -> tuple["Future", "Future"]:
        point = loaded.point
        graph = self._once(("graph", loaded.graph), self._share, loaded.graph)
        made_of = Training, graph, point.workload, point.entry.seed
        training = self._once(("training", point.training_key), self._call, *made_of)
        return training, self._once(("wafer", loaded.wafer), self._share, loaded.wafer)

    def _once(
        self, key: tuple[str, Any], submit: Callable[..., "Future"], *inputs: Any
    ) -> "Future":
        if key not in self._shared:
            self._shared[key] = submit(*inputs)
        return self._shared[key]

    def _share(self, value: Any) -> "Future":
        return self._call(tasks.share, value, (MODEL_VERSION, MAPPER_VERSIONS))

    def _call(self, function: Callable[..., Any], *inputs: Any, priority: int = 1) -> "Future":
        with self._connected():
            return self._client.submit(function, *inputs, priority=priority, pure=False)

    @contextmanager
    def _connected(self) -> Iterator[None]:
        """Turn any sign of a lost scheduler into one clear error."""
        try:
            yield
        except Exception as error:  # What a closed client raises differs from call to call.
            if self._client.status == "running" and not isinstance(error, CancelledError | OSError):
                raise
            raise NocsimError(
                "lost the Dask scheduler; finished points are stored, so run the sweep again"
            ) from error
