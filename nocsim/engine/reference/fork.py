"""A packet that follows a tree, and may leave a router by several branches."""

from dataclasses import dataclass, field, replace

from nocsim.engine.reference.packets import Flit, Packet, TreeBranch
from nocsim.engine.reference.ports import Grant, InputPort, InputVC, RoundRobin


@dataclass(slots=True, eq=False, kw_only=True)
class Branch(InputVC):
    """One way out for a packet. The router treats it as an input VC with its own view of the flits.

    So it wins its output VC alone, and reads the buffer at its own speed.
    """

    fork: "Fork"
    way: TreeBranch
    packet: Packet
    """The copy that goes this way."""
    position: int = 0
    """How many of the packet's flits it has sent."""


@dataclass(eq=False)
class Fork:
    """The branches of the front packet of an input VC, while that packet follows a tree."""

    input_vc: InputVC
    _branches: list[Branch] = field(default_factory=list)
    _arbiters: list[RoundRobin] = field(default_factory=list)
    """The VC arbiter for the first branch of every packet, for the second, and so on."""
    _seen_flits: int = 0
    _freed_flits: int = 0

    def branches_with_flits(self) -> list[Branch]:
        """Show every branch the flits that have arrived, and return those with some to send."""
        flits = self.input_vc.flits
        if not self._branches:
            self._split(flits[0].packet)
        while self._seen_flits < min(flits[0].packet.flits, self._freed_flits + len(flits)):
            flit = flits[self._seen_flits - self._freed_flits]
            self._seen_flits += 1
            for branch in self._branches:
                branch.flits.append(Flit(branch.packet, flit.vc, flit.is_tail))
        return [branch for branch in self._branches if branch.flits]

    def count_read(self, branch: Branch) -> bool:
        """Note that a branch has sent a flit. If all now have, drop the flit and return True."""
        branch.position += 1
        if min(each.position for each in self._branches) == self._freed_flits:
            return False
        self._freed_flits += 1
        if self.input_vc.flits.popleft().is_tail:
            self._branches, self._seen_flits, self._freed_flits = [], 0, 0
        return True

    def _split(self, packet: Packet) -> None:
        assert packet.node is not None
        source, ways = self.input_vc, packet.node.branches
        self._arbiters = self._arbiters or [source.arbiter]
        self._arbiters += [RoundRobin(source.arbiter.size) for _ in ways[len(self._arbiters) :]]
        for way, arbiter in zip(ways, self._arbiters, strict=False):
            copy = replace(packet, node=way.node, message=way.node.message or packet.message)
            self._branches.append(
                Branch(
                    source.port, source.vc, source.number, arbiter, fork=self, way=way, packet=copy
                )
            )


def without_leaders(ready: list[Grant]) -> list[Grant]:
    """Drop the branches that are ahead of another ready branch of their packet.

    An input reads one flit a cycle. Serving the last branch first brings the branches together
    again, and then one read serves them all.
    """
    last: dict[Fork, int] = {}
    for branch, _ in ready:
        if isinstance(branch, Branch):
            last[branch.fork] = min(branch.position, last.get(branch.fork, branch.position))
    return [
        (input_vc, output_vc)
        for input_vc, output_vc in ready
        if not isinstance(input_vc, Branch) or input_vc.position == last[input_vc.fork]
    ]


def with_followers(picks: dict[InputPort, Grant], ready: list[Grant]) -> list[Grant]:
    """Return the picked requests, with those of other branches that want the same flit."""
    requests = []
    for input_vc, output_vc in ready:
        picked, _ = picks[input_vc.port]
        if picked.vc == input_vc.vc:
            input_vc.is_follower = input_vc is not picked
            requests.append((input_vc, output_vc))
    return requests
