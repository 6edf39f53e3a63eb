"""Users' own processes and hardware on the SimPy engine."""

import pytest
import simpy

from nocsim.base.errors import DeadlockError, InputError
from nocsim.engine import ComputeTile, Link, Model, NetworkInterface, Router, simulate
from nocsim.trace import Messages, Tasks, Trace

ONE_PACKET = Trace(Messages.of(0, 1, 128))


def test_a_probe_sees_each_cycle_as_it_begins_and_does_not_keep_the_run_alive():
    sent = []

    def probe(model):
        while True:
            sent.append(model.channels[0].flits.sent + model.channels[1].flits.sent)
            yield model.env.timeout(1)

    result = simulate(ONE_PACKET, "mesh:2x1", processes=[probe])

    assert result.cycles == 15
    assert sent[:10] == [0, 0, 0, 0, 0, 1, 2, 3, 4, 4]


def test_a_process_can_send_and_wait_for_delivery():
    def ping_pong(model):
        with model.keep_running():
            yield model.env.timeout(99.5)
            yield model.send(0, 1, 32)
            yield model.send(1, 0, 32)

    result = simulate(ONE_PACKET, "mesh:2x1", processes=[ping_pong])

    assert result.messages.released.tolist() == [0, 100, 112]
    assert result.cycles == result.bound.cycles == 124


def test_a_subclassed_tile_changes_the_run():
    class SlowTile(ComputeTile):
        def run_task(self, task):
            task.cycles *= 3
            yield from super().run_task(task)

    class SlowModel(Model):
        tile_class = SlowTile

    trace = Trace(Messages.of(0, 1, 128, after=0), Tasks.of(0, 10))

    assert simulate(trace, "mesh:2x1", model=SlowModel).cycles == 30 + 15


def test_a_process_that_waits_for_ever_is_reported():
    def wait(model):
        with model.keep_running():
            yield model.env.event()

    with pytest.raises(DeadlockError, match="a process waits"):
        simulate(ONE_PACKET, "mesh:2x1", processes=[wait])


def test_a_process_cannot_send_to_a_missing_tile():
    def stray(model):
        yield model.send(0, 7, 32)

    with pytest.raises(InputError, match=r"dst .* is 7"):
        simulate(ONE_PACKET, "mesh:2x1", processes=[stray])


def test_the_compiled_engine_refuses_a_custom_model():
    with pytest.raises(InputError, match="needs the simpy engine"):
        simulate(ONE_PACKET, "mesh:2x1", "compiled", model=Model)


def test_parts_may_wait_on_ordinary_simpy_events():
    class SharedUnitTile(ComputeTile):
        def run_task(self, task):
            with self.clock.unit.request() as turn:
                yield turn
                yield self.clock.timeout(50)
            yield from super().run_task(task)

    class SlowInterface(NetworkInterface):
        def inject_packet(self, packet):
            yield self.clock.timeout(6.5)
            yield from super().inject_packet(packet)

    class Custom(Model):
        tile_class, interface_class = SharedUnitTile, SlowInterface

        def __init__(self, trace, wafer):
            super().__init__(trace, wafer)
            self.env.unit = simpy.Resource(self.env)

    trace = Trace(Messages.of(1, 0, 128, after=1), Tasks.of([0, 1], 10))
    result = simulate(trace, "mesh:2x1", model=Custom)

    assert result.tasks.started.tolist() == [50, 100]
    assert result.messages[["injected", "delivered"]].iloc[0].tolist() == [117, 117 + 15]


def test_a_link_may_start_processes_of_its_own():
    class LateLink(Link):
        def send(self, item):
            self.clock.process(self._send_late(item))

        def _send_late(self, item):
            yield self.clock.timeout(100)
            super().send(item)

    class Late(Model):
        link_class = LateLink

    # Injection, the link and ejection are each 100 cycles late.
    assert simulate(ONE_PACKET, "mesh:2x1", model=Late).cycles == 315


def test_a_probe_does_not_hide_a_deadlock():
    class Jammed(Router):
        def request_vcs(self, heads):
            return {}

    class JammedModel(Model):
        router_class = Jammed

    def probe(model):
        while model.env.now < 1000:
            yield model.env.timeout(1)

    with pytest.raises(DeadlockError, match=r"deadlock by cycle \d\d?; blocked: message 0"):
        simulate(ONE_PACKET, "mesh:2x1", model=JammedModel, processes=probe)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"model": ComputeTile}, "give a subclass of Model"),
        ({"processes": [lambda model: None]}, "takes the model and yields"),
        ({"processes": [lambda model: (yield model.send([0, 1], 0, 8))]}, "one message"),
    ],
)
def test_a_wrong_model_or_process_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        simulate(ONE_PACKET, "mesh:2x1", **arguments)
