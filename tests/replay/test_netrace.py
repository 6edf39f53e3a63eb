"""Netrace files. In an empty network, a message of F flits takes 5 * hops + 6 + F cycles."""

import bz2
import struct

import numpy as np
import pandas as pd
import pytest

from nocsim import InputError, NocsimWarning, build_wafer, simulate
from nocsim.replay import load_trace
from nocsim.replay.netrace import file as netrace_file
from tests.replay.writing import REPLY, netrace_bytes, packet, write_netrace

ROW = "mesh:4x1"
CHAIN = [packet(5, 10, 0, 2, waiting=[11]), packet(6, 11, 2, 0, type=REPLY), packet(90, 12, 1, 1)]


def replay(path, wafer=ROW, engine=None, **options):
    messages = simulate(load_trace(path, wafer, **options).trace, wafer, engine).messages
    return messages[messages.bytes > 0]


def dependencies_in(path):
    """Return each packet's cycle, and the pairs of rows of which the second waits for the first."""
    data = bz2.decompress(path.read_bytes())
    notes_bytes, n_regions = struct.unpack_from("<II", data, 56)
    position, row_of, cycles, pairs = 72 + notes_bytes + 24 * n_regions, {}, [], []
    while position < len(data):
        cycle, id, count = struct.unpack_from("<QI8xB", data, position)
        pairs += [
            (len(cycles), each) for each in struct.unpack_from(f"<{count}I", data, position + 21)
        ]
        row_of[id] = len(cycles)
        cycles.append(cycle)
        position += 21 + 4 * count
    return np.array(cycles), np.array([(row, row_of[id]) for row, id in pairs])


def check_releases(path, messages):
    """A packet leaves when its cycle has come and all that it waits for has arrived."""
    earliest, pairs = dependencies_in(path)
    np.maximum.at(earliest, pairs[:, 1], messages.delivered.to_numpy()[pairs[:, 0]])
    assert set(messages.released - earliest) <= {0, 1}


@pytest.mark.parametrize("engine", ["compiled", "simpy"])
def test_a_reply_leaves_when_its_request_arrives(tmp_path, engine):
    messages = replay(write_netrace(tmp_path, CHAIN), engine=engine)
    assert messages.bytes.tolist() == [8, 72, 8]
    assert messages.released.tolist() == [5, 5 + 17, 90]
    assert messages.delivered.tolist() == [22, 22 + 19, 97]


def test_a_packet_does_not_leave_before_its_own_cycle(tmp_path):
    path = write_netrace(tmp_path, [packet(0, 0, 0, 1, waiting=[1]), packet(500, 1, 1, 0)])
    assert replay(path).released.tolist() == [0, 500]


def test_random_dependencies_are_kept_across_blocks_and_nodes(tmp_path, monkeypatch):
    monkeypatch.setattr(netrace_file, "_BLOCK_BYTES", 50)
    rng = np.random.default_rng(0)
    ids = rng.permutation(2**20)[:300]
    packets = [
        packet(
            row, ids[row], *rng.integers(4, size=2), ids[row + 1 :][rng.random(299 - row) < 0.01]
        )
        for row in range(300)
    ]
    path = write_netrace(tmp_path, packets)
    check_releases(path, replay(path))


def test_a_region_starts_in_cycle_zero(tmp_path):
    path = write_netrace(tmp_path, CHAIN, regions=[(80, 2), (20, 1)])
    assert replay(path, region=1).released.tolist() == [10]
    assert len(replay(path, region=0)) == 2
    assert len(replay(path, packets=1)) == 1
    with pytest.raises(InputError, match="no region 2; it has 2"):
        replay(path, region=2)


def test_an_unpacked_file_of_any_name_is_read(tmp_path):
    (tmp_path / "packets").write_bytes(netrace_bytes(CHAIN))
    assert len(replay(tmp_path / "packets")) == 3


def test_an_absent_packet_is_noted(tmp_path):
    with pytest.warns(NocsimWarning, match="1 dependencies name a waiting packet that is absent"):
        replay(write_netrace(tmp_path, [packet(0, 0, 0, 1, waiting=[7])]))


def test_a_file_cut_at_any_byte_is_refused(tmp_path):
    plain, path = netrace_bytes(CHAIN), tmp_path / "cut.tra.bz2"
    packed, wafer = bz2.compress(plain), build_wafer(ROW)
    for data in [bz2.compress(plain[:size]) for size in range(len(plain))] + [
        packed[:size] for size in range(10, len(packed))
    ]:
        path.write_bytes(data)
        with pytest.raises(InputError, match="truncated"):
            load_trace(path, wafer)


@pytest.mark.parametrize(
    ("packets", "header", "message"),
    [
        (CHAIN, {"nodes": 5}, "5 ranks do not fit the 4 live tiles"),
        (CHAIN, {"nodes": 2}, "packet 10 names a node past the 2"),
        (CHAIN, {"claimed": 4}, "truncated after 3 of 4 packets"),
        (CHAIN, {"claimed": 2}, "more data follows the 2 packets"),
        (CHAIN, {"claimed": 2**60}, "a replay takes 1 to 20,000,000"),
        ([packet(2**63, 0, 0, 1)], {}, "packet 0 has a cycle out of range"),
        ([packet(0, 3, 0, 1), packet(0, 3, 0, 1)], {}, "packet 3 is there twice"),
        ([packet(0, 0, 0, 1, [1]), packet(0, 1, 1, 0, [0])], {}, "waits for itself"),
    ],
)
def test_a_faulty_file_gets_one_message(cli, tmp_path, packets, header, message):
    error = cli.error("replay", write_netrace(tmp_path, packets, **header), "--wafer", ROW)
    assert message in error
    assert error.count("\n") == 1


def test_the_limit_on_dependencies(tmp_path, monkeypatch):
    monkeypatch.setattr(netrace_file, "MAX_DEPENDENCIES", 2)
    with pytest.raises(InputError, match="more than 2 dependencies"):
        load_trace(write_netrace(tmp_path, [packet(0, 0, 0, 1, [1, 2, 3])]), ROW)


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("shrtex", (12, 224, 9, 221)),
        ("example", (175, 4024, 136, 6820)),
        ("lngrex", (81_749, 2_920_040, 52_672, 2_325_306)),
    ],
)
def test_netraces_own_examples(cli, data_dir, name, counts):
    path = data_dir / "traces" / "netrace" / f"{name}.tra.bz2"
    printed = cli.json("replay", path, "--out", "packets.csv")
    keys = "messages", "bytes", "dependencies", "last_recorded_cycle"
    assert tuple(printed[key] for key in keys) == counts
    assert printed["ranks"] == 64
    check_releases(path, pd.read_csv("packets.csv"))
