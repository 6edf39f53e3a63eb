"""Running a trace to its end on either engine."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import replace

import numpy as np
from simpy.events import ProcessGenerator

from nocsim.base.cpu_time import compile_free_seconds
from nocsim.base.errors import DeadlockError, InputError, suggest
from nocsim.base.progress import progress
from nocsim.engine.bounds import Bound, bound_of
from nocsim.engine.compiled import start_compiled
from nocsim.engine.expansion import expand
from nocsim.engine.reference import Model
from nocsim.engine.result import Result
from nocsim.engine.shared.channels import Channels, count_flits
from nocsim.engine.shared.groups import GroupPlan, plan_groups
from nocsim.engine.shared.protocol import Deliveries, Engine
from nocsim.trace import Messages, Trace, check_trace
from nocsim.wafer import Wafer, build_wafer

ENGINES = ("compiled", "simpy")
UserProcess = Callable[[Model], ProcessGenerator]
MAX_BINS = 64
_NAMED_PACKETS = 6


def bound(trace: Trace, wafer: Wafer | str = "mesh:8x8") -> Bound:
    """Return a time that no simulation of the trace can beat, without simulating it."""
    wafer = build_wafer(wafer)
    check_trace(trace, wafer.network.tile_is_endpoint)
    expansion = expand(trace, wafer)
    trace, wafer = expansion.trace, expansion.wafer
    return bound_of(trace, wafer, plan_groups(trace.messages, wafer))


def simulate(
    trace: Trace,
    wafer: Wafer | str = "mesh:8x8",
    engine: str | None = None,
    *,
    model: type[Model] | None = None,
    processes: Sequence[UserProcess] | UserProcess = (),
) -> Result:
    """Run a trace until every message is delivered and every task has ended.

    `engine` is "compiled" (the default) or "simpy". Both give the same results. `model` is a
    subclass of `Model` with hardware of your own. `processes` are generator functions that take the
    model and run beside the hardware. Either of those two arguments selects "simpy".
    """
    processes = [processes] if callable(processes) else processes
    if (model or processes) and engine not in (None, "simpy"):
        raise InputError(f"a custom model or process needs the simpy engine, not '{engine}'")
    if model is not None and not (isinstance(model, type) and issubclass(model, Model)):
        raise InputError(f"model is {model!r}; give a subclass of Model that names your parts")
    wafer = build_wafer(wafer)
    check_trace(trace, wafer.network.tile_is_endpoint)
    own_trace, own_wafer, expansion = trace, wafer, expand(trace, wafer)
    trace, wafer = expansion.trace, expansion.wafer
    groups = plan_groups(trace.messages, wafer)
    least = bound_of(trace, wafer, groups)
    start_seconds = compile_free_seconds()
    sent_by_processes: list[Messages] = []
    running: Engine
    if model or processes:
        running = custom = (model or Model)(trace, wafer)
        sent_by_processes = custom.sent_by_processes
        for process in processes:
            custom.attach(_started(process, custom))
    else:
        running = start_engine(engine, trace, wafer, groups)
    bin_cycles, totals = _run_in_bins(running, groups.channels, least.cycles)
    if sent_by_processes:
        trace, own_trace = (
            replace(each, messages=Messages.join([each.messages, *sent_by_processes]))
            for each in (trace, own_trace)
        )
        least = bound_of(trace, wafer, groups)
    deliveries, task_times = (
        _in_trace_order(running.take_deliveries(), groups),
        running.task_times(),
    )
    channel_flits = running.channel_flits()
    _check_conservation(trace, wafer, groups, channel_flits, deliveries)
    cycles = int(max(deliveries.delivered.max(initial=0), task_times.finished.max(initial=0)))
    return Result(
        cycles=cycles,
        bound=least,
        engine_seconds=compile_free_seconds() - start_seconds,
        bin_cycles=bin_cycles,
        link_flits_by_bin=np.diff(totals[: max(1, -(-cycles // bin_cycles))], axis=0, prepend=0),
        trace=own_trace,
        wafer=own_wafer,
        _deliveries=expansion.own_deliveries(deliveries),
        _task_times=expansion.own_task_times(task_times),
        _channels=groups.channels,
        _sums=groups.sums,
        _accumulator_flits=running.accumulator_flits(),
        _channel_flits=channel_flits,
        _stall_cycles=running.stall_cycles(),
    )


def _started(process: UserProcess, model: Model) -> ProcessGenerator:
    generator = process(model) if callable(process) else None
    if not isinstance(generator, Generator):
        raise InputError(f"process {process!r}: give a function that takes the model and yields")
    return generator


def check_engine(name: str | None) -> None:
    if name is not None and str(name) not in ENGINES:
        raise InputError(f"unknown engine '{name}'; {suggest(str(name), ENGINES)}")


def start_engine(name: str | None, trace: Trace, wafer: Wafer, groups: GroupPlan) -> Engine:
    check_engine(name)
    return Model(trace, wafer) if name == "simpy" else start_compiled(trace, wafer, groups)


def _run_in_bins(engine: Engine, channels: Channels, least_cycles: int) -> tuple[int, np.ndarray]:
    """Run to the end in stretches of equal length, called bins.

    Returns the cycles in a bin, and the flits that each link had carried by the end of each bin.
    The run's length is not known beforehand, so bins are merged in pairs whenever they run out.
    """
    bin_cycles = 1 << (least_cycles // MAX_BINS).bit_length()
    totals: list[np.ndarray] = []
    with progress("simulating", MAX_BINS) as advance:
        while not totals or not engine.finished:
            if engine.stuck:
                raise DeadlockError(describe_deadlock(engine, channels))
            if len(totals) == MAX_BINS:
                totals, bin_cycles = totals[1::2], 2 * bin_cycles
                advance(-MAX_BINS / 2)
            engine.advance(engine.now + bin_cycles)
            totals.append(engine.channel_flits()[channels.links])
            advance(1)
    return bin_cycles, np.array(totals)


def describe_deadlock(engine: Engine, channels: Channels) -> str:
    held = engine.held_packets()
    if not held:
        return f"stuck by cycle {engine.now}: a process waits for an event that cannot happen"
    named = [
        f"message {message} in VC {vc} of {channels.describe(channel)}"
        for channel, vc, message in held[:_NAMED_PACKETS]
    ]
    more = f"; and {len(held) - len(named)} more" if len(held) > len(named) else ""
    return f"deadlock by cycle {engine.now}; blocked: {'; '.join(named)}{more}"


def _in_trace_order(deliveries: Deliveries, groups: GroupPlan) -> Deliveries:
    """Sort deliveries by row, and give each copy of a multicast the times of its one sending."""
    if np.any(deliveries.id[1:] < deliveries.id[:-1]):
        order = np.argsort(deliveries.id)
        deliveries = Deliveries(*(column[order] for column in deliveries))
    for column in deliveries.released, deliveries.injected:
        column[groups.copied_rows] = column[groups.original_rows]
    return deliveries


def _check_conservation(
    trace: Trace, wafer: Wafer, groups: GroupPlan, flits: np.ndarray, deliveries: Deliveries
) -> None:
    """Stop if an engine has lost or invented a flit."""
    sizes, channels = count_flits(trace.messages.bytes, wafer), groups.channels
    expected = int(groups.sent_flits(sizes).sum()), int(groups.received_flits(sizes).sum())
    counted = int(flits[channels.injections].sum()), int(flits[channels.ejections].sum())
    if counted != expected or len(deliveries.id) != len(trace.messages):
        raise RuntimeError(f"the flits sent and delivered should be {expected}, but are {counted}")
