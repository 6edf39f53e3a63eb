"""Networks, headers, issuing, slow ports, reads and writes.

In an empty network, a message of F flits takes 5 * hops + 6 + F cycles.
"""

import warnings
from dataclasses import replace

import numpy as np
import pytest

import nocsim
from nocsim import InputError, Kind, Messages, NocsimWarning, Tasks, Trace, build_wafer, simulate
from nocsim.collectives import time_collective
from nocsim.wafer.routing.proof import prove
from tests.engine.random_cases import (
    check_dependencies,
    random_trace_with_groups,
    random_wafer,
    simulate_on_both,
)

TWO_WAYS = {"networks.count": 2, "networks.opposite": True}
WHOLE_PACKETS = {"router.packet_flits": 1024}
SETTINGS = {
    "networks.count": [1, 2, 3],
    "networks.opposite": [False, True],
    "router.header_flits": [0, 1, 2],
    "router.reserve_multicast": [False, True],
    "router.packet_flits": [3, 4, 12],
    "tile.issue_cycles": [0, 1, 9],
    "tile.response_cycles": [0, 13],
    "tile.port_bytes_per_cycle": [32, 29.5, 3],
    "tile.reply_bytes_per_cycle": [32, 20],
}


def run(shape, settings, **columns):
    return simulate_on_both(Trace(Messages.of(**columns)), build_wafer(shape, settings))


def delivered(shape, settings, **columns):
    return run(shape, settings, **columns).messages.delivered.tolist()


def test_each_packet_has_a_header():
    result = run("mesh:3x1", {"router.header_flits": 1}, src=0, dst=2, bytes=7 * 32)
    assert result.tiles.injected_flits.tolist() == [7 + 3, 0, 0]  # Packets hold 3, 3 and 1.
    assert result.cycles == 10 + 6 + 10 and result.messages.bytes[0] == 7 * 32


def test_a_tile_issues_one_message_at_a_time():
    times = run("mesh:3x1", {"tile.issue_cycles": 20}, src=0, dst=2, bytes=32, cycle=[5, 5, 99])
    assert times.messages.released.tolist() == [5, 5, 99]
    assert times.messages.injected.tolist() == [25, 45, 119]
    assert times.bound.cycles == times.cycles == 119 + 17


@pytest.mark.parametrize(("slow_tile", "last_flit_cycles"), [(0, 17 - 3 * 2), (2, 17)])
def test_a_slow_port_limits_both_sending_and_receiving(slow_tile, last_flit_cycles):
    """Behind a slow source there is no queue, so the last flit skips two stages in each router."""
    slow = {"tile.classes.slow": {"tiles": [slow_tile], "port_bytes_per_cycle": 25.6}}
    result = run("mesh:3x1", slow | WHOLE_PACKETS, src=0, dst=2, bytes=401 * 32)
    assert result.cycles == 400 * 1.25 + last_flit_cycles
    assert result.bound.port_cycles == 501 and result.bound.where.endswith(f"tile {slow_tile}")


def test_a_read_is_a_request_and_a_reply_and_a_write_is_acknowledged():
    kinds, cycles = [Kind.READ, Kind.WRITE, Kind.SEND], [0, 1000, 2000]
    result = run(
        "mesh:3x1", {"tile.response_cycles": 30}, src=0, dst=2, bytes=128, cycle=cycles, kind=kinds
    )
    assert (result.messages.delivered - cycles).tolist() == [17 + 30 + 20, 20 + 30 + 17, 20]
    assert result.tiles.injected_flits.tolist() == [1 + 4 + 4, 0, 4 + 1]


def test_a_memory_node_has_a_rate_and_a_latency_that_requests_overlap():
    node = {"tiles": [2], "role": "memory", "reply_bytes_per_cycle": 8, "response_cycles": 100}
    times = delivered("mesh:3x1", {"tile.classes.dram": node}, src=[0] * 3, dst=2, bytes=32, kind=2)
    assert times == [17 + 100 + 17, 138, 142]


def test_a_read_feeds_a_task_on_the_tile_that_asked():
    read = Messages.of(src=0, dst=2, bytes=32, after=0, feeds=1, kind=Kind.READ)
    result = simulate(Trace(read, Tasks.of([0, 0], [3, 4])), "mesh:3x1")
    assert result.cycles == 3 + 17 + 17 + 4 and len(result.tasks) == 2
    with pytest.raises(InputError, match="runs on tile 2, but src is 0"):
        simulate(Trace(read, Tasks.of([0, 2], [3, 4])), "mesh:3x1")


def test_a_request_does_not_wait_behind_the_replies_of_its_tile():
    times = delivered(
        "mesh:3x1", {}, src=[0, 1], dst=[1, 2], bytes=[32_000, 32], cycle=[0, 100], kind=Kind.READ
    )
    assert times[1] == 100 + 12 + 12


def test_networks_share_nothing_and_are_taken_in_turn():
    two = {"networks.count": 2} | WHOLE_PACKETS
    assert delivered("mesh:3x1", two, src=0, dst=[2, 2], bytes=3200) == [116, 116]
    assert delivered("mesh:3x1", two, src=0, dst=[2, 2], bytes=3200, network=1)[1] >= 216


def test_an_opposite_network_retraces_the_route_back():
    def links(src, dst, network):
        used = run("oneway-torus:4x3", TWO_WAYS, src=src, dst=dst, bytes=32, network=network).links
        return set(map(tuple, used.loc[used.flits > 0, ["src", "dst"]].to_numpy().tolist()))

    assert links(0, 6, 0) == {(0, 1), (1, 2), (2, 6)}
    assert links(6, 0, 1) == {(6, 2), (2, 1), (1, 0)}
    assert build_wafer("oneway-torus:4x3", TWO_WAYS).hops_between(0, 1) == (1 + 3) / 2


def test_two_networks_are_twice_the_hardware():
    one, two = (
        nocsim.wafer.count_hardware(build_wafer("torus:3x3", {"networks.count": count}))
        for count in (1, 2)
    )
    assert all(two[key] == 2 * one[key] for key in ("buffer_bits", "link_wires", "crossbar_points"))


def test_a_collective_s_floor_counts_the_ports_on_every_network():
    one, two = (
        time_collective(build_wafer("ring:4", {"networks.count": count}), 2**16) for count in (1, 2)
    )
    assert one.floor_cycles == 2 * two.floor_cycles == 2 * 3 / 4 * 2**16 / 32
    assert two.floor_cycles <= two.cycles < one.floor_cycles


def test_a_multicast_first_reserves_its_tree():
    settings = {"router.multicast": True, "router.reserve_multicast": True}
    result = run("mesh:4x1", settings, src=0, dst=[1, 3, 1, 3], bytes=64, multicast=[0, 0, 1, 1])
    assert result.messages.injected.tolist() == [30, 30, 62, 62]  # Three hops, there and back.


@pytest.mark.parametrize(
    ("settings", "columns", "reason"),
    [
        ({}, {"network": 1}, "has 1, counted from 0"),
        ({}, {"kind": 3}, "kind is 3"),
        ({}, {"kind": Kind.READ, "multicast": 0}, "a read cannot be in a multicast"),
        ({}, {"kind": Kind.WRITE, "sum": 0}, "a write cannot be in a sum"),
        (TWO_WAYS, {"network": [0, 1], "multicast": 0}, "the same network, or"),
        ({"router.vcs": 17}, {"kind": Kind.WRITE}, "lower router.vcs to 16"),
        ({"router.header_flits": 4}, {}, "no room for data"),
        ({"tile.port_bytes_per_cycle": 0.01}, {}, "use 0.03125 or more"),
    ],
)
def test_what_cannot_work_is_refused(settings, columns, reason):
    with pytest.raises(InputError, match=reason):
        run("mesh:3x1", settings, src=0, dst=[1, 2], bytes=32, **columns)


def test_kinds_and_networks_are_written_and_read(tmp_path):
    rows = Messages.of(0, 2, 32, feeds=[1, 0, 0], kind=list(Kind), network=[-1, 0, 1])
    nocsim.write_trace(Trace(rows, Tasks.of([0, 2])), tmp_path / "trace")
    assert (tmp_path / "trace" / "messages.csv").read_text().endswith(",read,1\n")
    np.testing.assert_equal(
        nocsim.read_trace(tmp_path / "trace").messages.columns(), rows.columns()
    )
    (tmp_path / "own.csv").write_text("cycle,src,dst,bytes,kind\n0,0,1,8,read\n0,0,1,8,snoop\n")
    with pytest.warns(NocsimWarning, match="column kind is ignored"):
        assert not nocsim.read_trace(tmp_path / "own.csv").messages.kind.any()


def test_a_process_can_send_beside_expanded_rows():
    def process(model):
        yield model.send(src=2, dst=1, bytes=32)

    trace = Trace(Messages.of(src=0, dst=1, bytes=32, cycle=50, kind=Kind.READ))
    assert simulate(trace, "mesh:3x1", processes=process).messages.delivered.tolist() == [74, 12]


def wafer_with_interfaces(rng):
    while True:
        settings = {key: values[rng.integers(len(values))] for key, values in SETTINGS.items()}
        try:
            with warnings.catch_warnings(action="ignore", category=NocsimWarning):
                return build_wafer(random_wafer(rng), settings)
        except InputError:
            continue


@pytest.mark.parametrize("seed", range(30))
def test_engines_agree_and_respect_the_bound(seed):
    rng = np.random.default_rng(seed)
    wafer = wafer_with_interfaces(rng)
    prove(wafer.network, wafer.routes, wafer.router.vcs)
    trace = random_trace_with_groups(rng, wafer.live_tiles)
    rows = trace.messages
    is_alone = (rows.multicast < 0) & (rows.sum < 0)
    may_answer = ((rows.feeds < 0) | (rows.src == rows.dst)) & (rows.sum < 0)
    kind = may_answer * rng.integers(2 + is_alone)
    network = np.where(is_alone, rng.integers(-1, wafer.spec.networks.count, len(rows)), -1)
    trace = replace(trace, messages=replace(rows, kind=kind, network=network))

    result = simulate_on_both(trace, wafer)

    assert result.cycles >= result.bound.cycles == nocsim.bound(trace, wafer).cycles
    assert result.critical_path().cycles.sum() == result.cycles
    check_dependencies(trace, result)
