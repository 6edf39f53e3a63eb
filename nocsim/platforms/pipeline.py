"""A pipeline simulated in SimPy: batches pass through stages, with bounded queues between them."""

import itertools
import math
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass

import simpy
from simpy.events import ProcessGenerator

from nocsim.base.errors import InputError

MAX_WORKERS = 4096
MAX_QUEUE_BATCHES = 1024
_MEASURED_BATCHES = 240
_MEASURED_ROUNDS = 8


@dataclass(frozen=True)
class Stage:
    """One stage of a pipeline, such as sampling. Each worker handles one batch at a time."""

    name: str
    seconds: Sequence[float]
    """What one worker needs for each batch. The batches repeat."""
    workers: int = 1
    unit: str | None = None
    """Stages that name the same unit take turns on it, one batch at a time."""

    @property
    def mean_seconds(self) -> float:
        return math.fsum(self.seconds) / len(self.seconds)


@dataclass(frozen=True)
class Pipeline:
    """How a pipeline performs once it has filled and its rate is steady."""

    step_seconds: float
    use: dict[str, float]
    """By stage, the share of the time that its workers are busy."""
    bottleneck: str
    """The busiest stage of the busiest unit."""


def run_pipeline(stages: Sequence[Stage], queue_batches: int = 2) -> Pipeline:
    """Run batches through the stages until they settle, and measure the time between them.

    A worker that finds the next queue full keeps its batch, and waits.
    """
    _check(stages, queue_batches)
    if not any(stage.mean_seconds for stage in stages):
        return Pipeline(0.0, {stage.name: 0.0 for stage in stages}, stages[-1].name)
    busiest = max(_groups(stages), key=_demand_seconds)
    workers = _capacity(busiest)
    # Workers that start together finish in bursts, so the measurement takes whole rounds.
    period = math.lcm(workers, len(busiest[0].seconds))
    wanted = max(_MEASURED_BATCHES, _MEASURED_ROUNDS * workers)
    warm_up = wanted // 4 + 2 * sum(stage.workers + queue_batches for stage in stages)

    line = _RunningPipeline(stages, queue_batches)
    start = line.run_until(warm_up)
    end = line.run_until(warm_up + period * math.ceil(wanted / period))
    # Counting finished batches would err by those in flight at either end; busy time does not.
    busy_seconds = math.fsum(line.busy_seconds(stage, start, end) for stage in busiest)
    busy_share = min(1.0, round(busy_seconds / (workers * (end - start)), 9))
    step_seconds = _demand_seconds(busiest) / busy_share
    use = {stage.name: stage.mean_seconds / stage.workers / step_seconds for stage in stages}
    return Pipeline(step_seconds, use, max(busiest, key=lambda stage: stage.mean_seconds).name)


def _groups(stages: Sequence[Stage]) -> list[list[Stage]]:
    """Put together the stages that share a unit."""
    groups: dict[tuple[str, str], list[Stage]] = {}
    for stage in stages:
        key = ("unit", stage.unit) if stage.unit else ("stage", stage.name)
        groups.setdefault(key, []).append(stage)
    return list(groups.values())


def _capacity(group: Sequence[Stage]) -> int:
    return 1 if group[0].unit else group[0].workers


def _demand_seconds(group: Sequence[Stage]) -> float:
    """Return the time between batches if this group of stages never had to wait."""
    return math.fsum(stage.mean_seconds for stage in group) / _capacity(group)


class _RunningPipeline:
    """The SimPy processes of a pipeline, one for each worker, and a log of when each is busy."""

    def __init__(self, stages: Sequence[Stage], queue_batches: int) -> None:
        self._env = env = simpy.Environment()
        self._numbers: Iterator[int] = itertools.count()
        self._finished = 0
        self._busy: dict[str, list[tuple[float, float]]] = {stage.name: [] for stage in stages}
        self._units = {stage.unit: simpy.Resource(env) for stage in stages if stage.unit}
        queues = [None, *(simpy.Store(env, queue_batches) for _ in stages[1:]), None]
        for stage, inbox, outbox in zip(stages, queues, queues[1:], strict=False):
            for _ in range(stage.workers):
                env.process(self._work(stage, inbox, outbox))

    def run_until(self, finished_batches: int) -> float:
        while self._finished < finished_batches:
            self._env.step()
        return self._env.now

    def busy_seconds(self, stage: Stage, start: float, end: float) -> float:
        spans = (min(until, end) - max(since, start) for since, until in self._busy[stage.name])
        return math.fsum(span for span in spans if span > 0)

    def _work(
        self, stage: Stage, inbox: simpy.Store | None, outbox: simpy.Store | None
    ) -> ProcessGenerator:
        while True:
            batch = next(self._numbers) if inbox is None else (yield inbox.get())
            seconds = stage.seconds[batch % len(stage.seconds)]
            with self._units[stage.unit].request() if stage.unit else nullcontext() as turn:
                if turn is not None:
                    yield turn
                self._busy[stage.name].append((self._env.now, self._env.now + seconds))
                yield self._env.timeout(seconds)
            if outbox is None:
                self._finished += 1
            else:
                yield outbox.put(batch)


def _check(stages: Sequence[Stage], queue_batches: int) -> None:
    if not stages or len({stage.name for stage in stages}) < len(stages):
        raise InputError("a pipeline needs one stage or more, each with a name of its own")
    if not 1 <= queue_batches <= MAX_QUEUE_BATCHES:
        raise InputError(f"a queue holds 1 to {MAX_QUEUE_BATCHES} batches, not {queue_batches}")
    for stage in stages:
        if not 1 <= stage.workers <= MAX_WORKERS:
            raise InputError(f"stage {stage.name}: give it 1 to {MAX_WORKERS} workers")
        if not len(stage.seconds) or not all(0 <= time < math.inf for time in stage.seconds):
            raise InputError(f"stage {stage.name}: give it one time or more, none negative")
