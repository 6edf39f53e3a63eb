"""Checking either engine against a timing diagram.

A row such as `r0>r1` shows which flit wins the switch towards that link in each cycle (`A0` is
flit 0 of message A), `r1>t1` the same for a tile's port, and `r0>r1.vc` the VC that it takes.
`release` drives messages in, and `arrive` shows when each is delivered.
"""

from collections import Counter
from string import ascii_uppercase

import numpy as np

from nocsim.engine import Model, Router
from nocsim.engine.compiled import CompiledEngine
from nocsim.engine.shared.channels import channels_of
from nocsim.trace import Messages, Trace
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


class WatchedCompiled(CompiledEngine):
    def step(self):
        lanes, sent = self._fabric.lanes, self._switch.sent.copy()
        at_front = self._fabric.packets["message"][lanes["front"]]
        self.advance(self.now + 1)
        by_channel_and_vc = self._ports.lanes(self._sizes.vcs)
        return [
            (*np.argwhere(by_channel_and_vc == lanes["out_lane"][lane])[0], at_front[lane])
            for lane in np.flatnonzero(self._switch.sent != sent)
        ]


class Bench:
    def __init__(self, engine, wafer, link=None, **router):
        self.engine_class = {"simpy": WatchedModel, "compiled": WatchedCompiled}[engine]
        self.wafer = build_wafer(wafer, {"router": router, "link": link or {}})

    def check(self, diagram, **messages):
        """Each message is (src, dst, flits). Returns the engine, at the diagram's end."""
        expected = {name: cells for name, *cells in map(str.split, diagram.strip().splitlines())}
        n_cycles, releases = len(expected.pop("cycle")), expected.pop("release")
        assert list(messages) == list(ascii_uppercase[: len(messages)])
        cycles = [next(t for t, cell in enumerate(releases) if name in cell) for name in messages]
        src, dst, flits = zip(*messages.values(), strict=True)
        trace = Trace(Messages.of(src, dst, [32 * count for count in flits], cycles))
        engine = self.engine_class(trace, self.wafer)
        seen = self._watch(engine, n_cycles)
        actual = {row: [seen.get((row, t), ".") for t in range(n_cycles)] for row in expected}
        assert actual == expected
        return engine

    def _watch(self, engine, n_cycles):
        channels, seen, sent = channels_of(self.wafer), {}, Counter()
        for cycle in range(n_cycles):
            for channel, vc, message in engine.step():
                src, dst = channels.src_router[channel], channels.dst_router[channel]
                row = f"r{src}>r{dst}" if channel < channels.n_links else f"r{src}>t{src}"
                seen[row, cycle] = f"{ascii_uppercase[message]}{sent[row, message]}"
                seen[f"{row}.vc", cycle] = str(vc)
                sent[row, message] += 1
            if arrived := sorted(engine.take_deliveries().id):
                seen["arrive", cycle] = "".join(ascii_uppercase[message] for message in arrived)
        return seen
