"""Building the state that both forms of the compiled engine keep."""

import numpy as np

from nocsim.base.errors import InputError
from nocsim.engine.compiled import state
from nocsim.engine.compiled.containers import HEAP_ENTRY, Wheel
from nocsim.engine.compiled.records import new_records
from nocsim.engine.compiled.routes import OPTION, RULE, Routes
from nocsim.engine.shared.channels import Channels
from nocsim.engine.shared.dependencies import Dependencies
from nocsim.trace import Tasks
from nocsim.wafer import RouteTable

MAX_WHEEL_ENTRIES = 2**29


def new_routes(table: RouteTable) -> Routes:
    options = new_records(
        OPTION,
        len(table.option_port),
        vcs=table.option_vcs,
        state=table.option_state,
        port=table.option_port,
    )
    n_options = np.diff(table.rule_start)
    first = options[np.minimum(table.rule_start[:-1], len(options) - 1)]
    rules = new_records(
        RULE,
        len(n_options),
        first_option=table.rule_start[:-1],
        n_options=n_options,
        vcs=first["vcs"],
        state=first["state"],
        port=first["port"],
        is_simple=(n_options == 1) & (first["vcs"] & table.atomic_vcs == 0),
    )
    rule_of = table.rule_of.ravel()
    rule_of.flags.writeable = False
    return Routes(rule_of, rules, options, *table.rule_of.shape[1:])


def new_link_wheel(longest_cycles: int, channels: Channels, input_speedup: int = 1) -> Wheel:
    """Return a wheel for the flits, or the credits, that are crossing channels."""
    keys = "link.latency_cycles or link.cycles_per_flit"
    return _new_wheel(longest_cycles, channels, input_speedup, keys)


def new_routing_wheel(longest_cycles: int, channels: Channels, input_speedup: int = 1) -> Wheel:
    """Return a wheel for the heads that are being routed."""
    # In one cycle a channel can bring one head, and each of its switch inputs uncover another.
    return _new_wheel(longest_cycles, channels, 1 + input_speedup, "router.routing_cycles")


def _new_wheel(longest_cycles: int, channels: Channels, per_flit: int, keys: str) -> Wheel:
    n_buckets = 1 << longest_cycles.bit_length()
    bucket_length = per_flit * int(channels.flits_per_cycle.sum()) + 1
    if n_buckets * bucket_length > MAX_WHEEL_ENTRIES:
        raise InputError(
            f"a delay of {longest_cycles:,} cycles is too long for a wafer of "
            f"{channels.n_links:,} links; lower {keys}"
        )
    bucket_start = np.arange(n_buckets, dtype=np.uint32) * np.uint32(bucket_length)
    return Wheel(np.empty(n_buckets * bucket_length, np.uint32), bucket_start, bucket_length)


def settle_cycles(channels: Channels, head_cycles: int) -> int:
    """Return how long after the last movement something in the network may still change."""
    return int((channels.flit_cycles + channels.credit_cycles).max()) + head_cycles + 1


def new_traffic() -> state.Traffic:
    return state.Traffic(
        np.empty(0, state.MESSAGE), np.empty(0, HEAP_ENTRY), np.empty(0, np.uint32)
    )


def widen_traffic(traffic: state.Traffic, counts: np.void, n_slots: int) -> state.Traffic:
    """Return the same traffic, with room for `n_slots` messages."""

    def widened(array: np.ndarray, in_use: int) -> np.ndarray:
        wider = new_records(array.dtype, n_slots)
        wider[:in_use] = array[:in_use]
        return wider

    return state.Traffic(
        messages=widened(traffic.messages, len(traffic.messages)),
        releases=widened(traffic.releases, counts["releases"]),
        done=widened(traffic.done, counts["done"]),
    )


def new_compute(tasks: Tasks, dependencies: Dependencies, n_tiles: int) -> state.Compute:
    # Tasks without inputs are ready in cycle 0, and in order of id they already form a heap.
    unfed = np.flatnonzero(dependencies.inputs == 0)
    ready_tasks = np.zeros(len(tasks), HEAP_ENTRY)
    ready_tasks["order"][: len(unfed)] = ready_tasks["item"][: len(unfed)] = unfed
    processor, n_processors = tasks.number_processors(n_tiles)
    return state.Compute(
        tasks=new_records(
            state.TASK,
            len(tasks),
            cycles=tasks.cycles,
            inputs=dependencies.inputs,
            processor=processor,
        ),
        ready_tasks=ready_tasks,
        outputs=dependencies.outputs,
        outputs_start=dependencies.outputs_start,
        free_from=np.zeros(n_processors, np.int64),
    )
