"""Narrow links, which stay busy for some cycles after each flit.

An input VC that holds a VC of a busy link does not ask for the switch.
"""

from nocsim.engine.compiled.casts import i64, u64
from nocsim.engine.compiled.vector.simd import WIDTH, Vec, load, minimum, store
from nocsim.engine.compiled.vector.state import Fabric, Sizes, Switch, Worklists
from nocsim.engine.compiled.vector.vc_allocation import port_id_of
from nocsim.jit.kernels import stage


@stage
def mark_links_busy(
    switch: Switch, fabric: Fabric, sizes: Sizes, work: Worklists, n_flits: int, now: int
) -> None:
    """Make each narrow link that has just taken a flit busy, for every holder of its VCs."""
    for position in range(n_flits):
        input_vc = fabric.input_vcs[work.senders[u64(position)]]
        output = port_id_of(input_vc, input_vc.choice >> 8)
        rate, first_invc = fabric.link_rates[output], i64(fabric.outputs[output].first_invc)
        link_busy_cycles = rate.cycles_per_flit - 1
        if link_busy_cycles:
            rate.free_from = now + 1 + link_busy_cycles
            for vc in range(sizes.vcs):
                holder = fabric.output_vcs[u64(first_invc + vc * WIDTH)].credits_at
                if holder < sizes.n_invcs:
                    switch.link_busy_cycles[holder] = link_busy_cycles


@stage
def wait_for_busy_links(
    switch: Switch, fabric: Fabric, work: Worklists, n_winners: int, now: int
) -> None:
    """Have each winner of an output VC wait for as long as that VC's link is still busy."""
    for position in range(n_winners):
        invc = work.bidders[u64(position)]
        input_vc = fabric.input_vcs[invc]
        free_from = fabric.link_rates[port_id_of(input_vc, input_vc.choice >> 8)].free_from
        switch.link_busy_cycles[invc] = max(free_from - now - 1, 0)


@stage
def count_down_busy_links(switch: Switch, vc_vec: int) -> Vec:
    """Take a cycle off the waits of 64 input VCs, and return what the waits were."""
    link_busy_cycles = load(switch.link_busy_cycles, vc_vec)
    store(switch.link_busy_cycles, vc_vec, link_busy_cycles - minimum(link_busy_cycles, 1))
    return link_busy_cycles
