"""The bound's compiled loops, which follow routes and dependencies without simulating them."""

import numpy as np

from nocsim.base.bits import hash_below
from nocsim.base.kernels import lean_kernel, stage

NO_ONE_PORT = -1
"""In `only_port`: the rule offers a choice."""


@stage
def _split(row: int, flits: int, packet_flits: int, flits_by_state: np.ndarray) -> None:
    """Add each packet of a message to the count of the routing state in which it starts."""
    first_states = len(flits_by_state)
    if first_states == 1:
        flits_by_state[0] += flits
        return
    for number, sent in enumerate(range(0, flits, packet_flits)):
        flits_by_state[hash_below(row, number, first_states)] += min(packet_flits, flits - sent)


@lean_kernel
def split_by_first_state(
    rows: np.ndarray, flits: np.ndarray, packet_flits: int, flits_by_state: np.ndarray
) -> None:
    """Count the flits of some messages into `flits_by_state`, by [message, first state]."""
    for index, row in enumerate(rows):
        _split(row, flits[index], packet_flits, flits_by_state[index])


@lean_kernel
def add_forced_flits(
    link_flits: np.ndarray,
    first_row: int,
    src_router: np.ndarray,
    dst_tile: np.ndarray,
    flits: np.ndarray,
    packet_flits: int,
    rule_of: np.ndarray,
    only_port: np.ndarray,
    only_state: np.ndarray,
    leaving: np.ndarray,
    link_dst: np.ndarray,
    flits_by_state: np.ndarray,
) -> None:
    """Add each packet's flits to the links that it must cross before its route offers a choice.

    `only_port` and `only_state` are by rule. `flits_by_state` is scratch, and starts as zeros.
    """
    for row in range(len(flits)):
        _split(first_row + row, flits[row], packet_flits, flits_by_state)
        for first_state in range(len(flits_by_state)):
            amount, flits_by_state[first_state] = flits_by_state[first_state], 0
            router, state = np.int64(src_router[row]), first_state
            while amount:
                rule = rule_of[dst_tile[row], state, router]
                if only_port[rule] == NO_ONE_PORT:
                    break
                link = leaving[router, only_port[rule]]
                if link >= len(link_flits):  # The ejection port.
                    break
                link_flits[link] += amount
                router, state = link_dst[link], only_state[rule]


@lean_kernel
def longest_chain(
    task_cycles: np.ndarray,
    inputs: np.ndarray,
    outputs: np.ndarray,
    outputs_start: np.ndarray,
    earliest: np.ndarray,
    latency: np.ndarray,
    feeds: np.ndarray,
    ready: np.ndarray,
    stack: np.ndarray,
) -> int:
    """Return when a trace would end if nothing ever waited for a tile, port or link.

    It overwrites `inputs`. `ready`, which starts as zeros, and `stack` are scratch, with one entry
    for each task.
    """
    depth = 0
    for task in range(len(inputs)):
        stack[depth] = task
        depth += inputs[task] == 0
    last = end = start = 0
    stop = outputs_start[0]  # The messages that wait for no task go first.
    while True:
        for row in outputs[start:stop]:
            delivered = max(end, earliest[row]) + latency[row]
            last = max(last, delivered)
            task = feeds[row]
            if task >= 0:
                ready[task] = max(ready[task], delivered)
                inputs[task] -= 1
                if inputs[task] == 0:
                    stack[depth] = task
                    depth += 1
        if depth == 0:
            return last
        depth -= 1
        task = stack[depth]
        end = ready[task] + task_cycles[task]
        last = max(last, end)
        start, stop = outputs_start[task], outputs_start[task + 1]
