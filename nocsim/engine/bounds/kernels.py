"""The bound's compiled loops, which follow routes and dependencies without simulating them."""

import numpy as np

from nocsim.jit.bits import hash_below
from nocsim.jit.kernels import lean_kernel

NO_ONE_PORT = -1
"""In `only_port`: the rule offers a choice."""
HAS_CHOICE = -1
"""In a walk's `cycles`: the route offers a choice before its end."""

WALK = np.dtype(
    [(name, "i8") for name in ("flits", "cycles")]
    + [(name, "u4") for name in ("router", "state", "dst")],
    align=True,
)
"""The packets of a message that start in one routing state, and how far they have been followed."""


@lean_kernel
def split_by_first_state(
    rows: np.ndarray, flits: np.ndarray, packet_flits: int, flits_by_state: np.ndarray
) -> None:
    """Count the flits of some messages into `flits_by_state`, by [message, first state]."""
    for index in range(len(rows)):
        for number in range(-(-flits[index] // packet_flits)):
            state = hash_below(rows[index], number, flits_by_state.shape[1])
            flits_by_state[index, state] += min(packet_flits, flits[index] - number * packet_flits)


@lean_kernel
def follow_forced_routes(
    walks: np.ndarray,
    rule_of: np.ndarray,
    only_port: np.ndarray,
    only_state: np.ndarray,
    leaving: np.ndarray,
    link_dst: np.ndarray,
    link_cycles: np.ndarray,
    link_flits: np.ndarray,
    going: np.ndarray,
) -> None:
    """Follow each walk until it ends or has a choice, adding to its `cycles` and to `link_flits`.

    `only_port` and `only_state` are by rule. As many walks as fit the scratch array `going` take
    their hops in turn, so that the processor can wait for many entries of the table at once.
    """
    for first in range(0, len(walks), len(going)):
        n_going = min(len(going), len(walks) - first)
        for position in range(n_going):
            going[np.uint64(position)] = first + position
        while n_going:
            n_left = 0
            for position in range(n_going):
                index = going[np.uint64(position)]
                walk = walks[index]
                rule = rule_of[walk.dst, walk.state, walk.router]
                if only_port[rule] == NO_ONE_PORT:
                    walk.cycles = HAS_CHOICE
                    continue
                link = np.uint32(leaving[walk.router, np.uint32(only_port[rule])])
                if link < len(link_flits):  # Otherwise it is the ejection port.
                    link_flits[link] += walk.flits
                    walk.cycles += link_cycles[link]
                    walk.router, walk.state = link_dst[link], only_state[rule]
                    going[np.uint64(n_left)] = index
                    n_left += 1
            n_going = n_left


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
