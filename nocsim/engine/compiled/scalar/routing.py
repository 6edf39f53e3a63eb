"""Route computation, which gives the front packet of an input VC its branches."""

from nocsim.engine.compiled.casts import i64, u32, u64
from nocsim.engine.compiled.containers import push_if, wheel_take
from nocsim.engine.compiled.records import Record
from nocsim.engine.compiled.routes import Routes, look_up_rule
from nocsim.engine.compiled.scalar.state import (
    NO_NODE,
    NO_RULE,
    OWN_ACCUMULATOR,
    Fabric,
    Trees,
    Worklists,
)
from nocsim.jit.kernels import stage


@stage
def _route_by_table(fabric: Fabric, routes: Routes, packet: Record, branch: Record) -> None:
    router = i64(fabric.inputs[branch.input].router)
    index = look_up_rule(routes, u32(packet.dst), u32(packet.state), router)
    rule = routes.rules[index]
    branch.rule = NO_RULE if rule.n_options == 1 else i64(index)
    branch.output = fabric.leaving[u64(router), rule.port]
    branch.vcs, branch.target = rule.vcs, rule.state


@stage
def _route_by_tree(fabric: Fabric, way: Record, branch: Record) -> None:
    branch.rule, branch.vcs, branch.target = NO_RULE, way.vcs, way.target
    if way.channel == OWN_ACCUMULATOR:
        branch.output = fabric.inputs[branch.input].to_accumulator
    else:
        branch.output = way.channel


@stage
def compute_routes(
    fabric: Fabric, routes: Routes, trees: Trees, work: Worklists, counts: Record
) -> None:
    """Route the heads whose routing delay is over, and add their branches to `work.waiting`."""
    start, end = wheel_take(work.routing, counts.now)
    for position in range(start, end):
        invc = work.routing.items[u64(position)]
        vc = fabric.vcs[invc]
        packet = fabric.packets[vc.front]
        vc.packet_flits = packet.flits
        if packet.node == NO_NODE:
            vc.n_branches = 1
            _route_by_table(fabric, routes, packet, fabric.branches[invc])
        else:
            first = trees.first_branch[packet.node]
            vc.n_branches = trees.first_branch[packet.node + 1] - first
            for number in range(vc.n_branches):
                branch = fabric.branches[u64(number * len(fabric.vcs) + invc)]
                _route_by_tree(fabric, trees.branches[u64(first + number)], branch)
        for number in range(vc.n_branches):
            index = u32(number * len(fabric.vcs) + invc)
            fabric.branches[index].position = 0
            counts.waiting = push_if(True, work.waiting, counts.waiting, index)
