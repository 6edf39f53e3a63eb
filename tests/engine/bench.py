"""Checking either engine against a timing diagram.

A row such as `r0>r1` shows which flit wins the switch towards that link in each cycle (`A0` is
flit 0 of message A), `r1>t1` the same for a tile's port, and `r0>r1.vc` the VC that it takes.
`release` drives messages in, and `arrive` shows when each is delivered. `r1>sum` shows the flits
that go to an accumulator. The flits of a multicast or of a finished sum have its first letter.
"""

from collections import Counter, defaultdict
from string import ascii_uppercase

import numpy as np

from nocsim.engine import Model, Router
from nocsim.engine.compiled.scalar import ScalarEngine
from nocsim.engine.compiled.vector import VectorEngine
from nocsim.engine.shared.features import features_needed
from nocsim.engine.shared.groups import plan_groups
from nocsim.trace import NO_GROUP, Messages, Trace
from nocsim.wafer import build_wafer


class WatchedRouter(Router):
    def traverse_switch(self, input_vc, output_vc):
        message = input_vc.flits[0].packet.message
        self.grants.append((output_vc.port.channel.index, output_vc.vc, message.id))
        super().traverse_switch(input_vc, output_vc)


class WatchedModel(Model):
    router_class = WatchedRouter

    def step(self):
        """Run one cycle and return its (channel, VC, message) grants."""
        grants = []
        for router in self.routers:
            router.grants = grants
        self.advance(self.now + 1)
        return grants


class WatchedVector(VectorEngine):
    def step(self):
        input_vcs, sent = self._fabric.input_vcs, self._switch.sent.copy()
        at_front = self._fabric.packets["message"][input_vcs["front"]]
        self.advance(self.now + 1)
        by_channel_and_vc = self._ports.invcs(self._sizes.vcs)
        return [
            (*np.argwhere(by_channel_and_vc == input_vcs["next_invc"][invc])[0], at_front[invc])
            for invc in np.flatnonzero(self._switch.sent != sent)
        ]


class WatchedScalar(ScalarEngine):
    def step(self):
        fabric = self._fabric
        before, vcs, packets = fabric.branches.copy(), fabric.vcs.copy(), fabric.packets.copy()
        self.advance(self.now + 1)
        senders = before[fabric.branches["position"] == before["position"] + 1]
        outvcs, at_front = vcs[senders["outvc"]], packets[vcs["front"][senders["invc"]]]
        return list(zip(outvcs["channel"], outvcs["number"], at_front["message"], strict=True))


class Bench:
    def __init__(self, engine, wafer, link=None, ports=1, **router):
        self.engine = engine
        self.wafer = build_wafer(wafer, {"router": router, "link": link or {}, "tile.ports": ports})

    def check(self, diagram, multicast="", sum="", **messages):
        """Each message is (src, dst, flits). `multicast` and `sum` name the rows of one group.

        Returns the engine, at the diagram's end.
        """
        expected = {name: cells for name, *cells in map(str.split, diagram.strip().splitlines())}
        n_cycles, releases = len(expected.pop("cycle")), expected.pop("release")
        assert list(messages) == list(ascii_uppercase[: len(messages)])
        cycles = [next(t for t, cell in enumerate(releases) if name in cell) for name in messages]
        src, dst, flits = zip(*messages.values(), strict=True)
        ids = [
            [0 if name in group else NO_GROUP for name in messages] for group in (multicast, sum)
        ]
        rows = Messages.of(src, dst, np.multiply(32, flits), cycles, multicast=ids[0], sum=ids[1])
        groups = plan_groups(rows, self.wafer)
        letters = [multicast[0] if name in multicast else name for name in messages]
        for engine in self._engines(Trace(rows), groups):
            seen = _watch(engine, groups.channels, letters, n_cycles)
            actual = {row: [seen.get((row, t), ".") for t in range(n_cycles)] for row in expected}
            assert actual == expected
        return engine

    def _engines(self, trace, groups):
        if self.engine == "simpy":
            return [WatchedModel(trace, self.wafer)]
        needed, forms = features_needed(self.wafer, groups), (WatchedScalar, WatchedVector)
        return [
            form(trace, self.wafer, groups) for form in forms if form.models(self.wafer, needed)
        ]


def _watch(engine, channels, letters, n_cycles):
    seen, sent = defaultdict(str), Counter()
    for cycle in range(n_cycles):
        for channel, vc, message in sorted(engine.step(), key=lambda grant: grant[2]):
            src, dst, letter = (
                channels.src_router[channel],
                channels.dst_router[channel],
                letters[message],
            )
            row = f"r{src}>r{dst}" if channel < channels.n_links else f"r{src}>t{src}"
            row = f"r{src}>sum" if channel >= channels.accumulator_inputs.start else row
            seen[row, cycle] += f"{letter}{sent[row, letter]}"
            seen[f"{row}.vc", cycle] += str(vc)
            sent[row, letter] += 1
        if arrived := sorted(engine.take_deliveries().id):
            seen["arrive", cycle] = "".join(ascii_uppercase[message] for message in arrived)
    return seen
