"""Putting ranks on tiles, and the command around it."""

from pathlib import Path

import numpy as np
import pytest

from nocsim import InputError, NocsimWarning, build_wafer
from nocsim.replay import load_trace
from tests.replay.writing import (
    ALL_REDUCE,
    collective,
    packet,
    receive,
    send,
    write_chakra,
    write_netrace,
)

CIRCLE = [0, 5, 2, 7, 4, 1, 6, 3]  # Each of these ranks sends to the next.
PAIRS = list(zip(CIRCLE, CIRCLE[1:] + CIRCLE[:1], strict=True))


def write_circle(folder, format):
    if format == "netrace":
        packets = [packet(0, id, src, dst) for id, (src, dst) in enumerate(PAIRS)]
        return write_netrace(folder, packets, nodes=8)
    if format == "chakra":
        ahead, behind = dict(PAIRS), {dst: src for src, dst in PAIRS}
        return write_chakra(folder, *[[send(0, ahead[r]), receive(1, behind[r])] for r in range(8)])
    rows = "".join(f"0,{src},{dst},32\n" for src, dst in PAIRS)
    (folder / "trace.csv").write_text(f"cycle,src,dst,bytes\n{rows}")
    return folder / "trace.csv"


@pytest.mark.parametrize("format", ["netrace", "chakra", "csv"])
def test_the_qap_solver_makes_neighbours_of_ranks_that_talk(tmp_path, format):
    wafer = build_wafer("mesh:6x6")
    messages = load_trace(write_circle(tmp_path, format), wafer, "qap").trace.messages
    sent = messages.take(messages.bytes > 0)
    assert wafer.hops[sent.src, sent.dst].tolist() == [1] * 8


def test_the_qap_solver_keeps_a_process_group_together(tmp_path):
    ranks = [[collective(0, ALL_REDUCE, 64, pg_name=b"%d" % (rank % 2))] for rank in range(4)]
    tiles = load_trace(write_chakra(tmp_path, *ranks), "mesh:4x1", "qap").tiles
    assert np.abs(tiles[:2] - tiles[2:]).tolist() == [1, 1]


def test_ranks_in_order_skip_dead_tiles(tmp_path):
    wafer = build_wafer("mesh:3x3", {"faults.tiles": [1]})
    loaded = load_trace(write_circle(tmp_path, "netrace"), wafer)
    assert loaded.tiles.tolist() == [0, 2, 3, 4, 5, 6, 7, 8]


def test_a_placement_from_a_file_or_a_list(tmp_path):
    path = write_netrace(tmp_path, [packet(0, 0, 0, 1)], nodes=2)
    (tmp_path / "ranks.csv").write_text("tile,rank\n2,1\n9,0\n")
    for placement in tmp_path / "ranks.csv", [9, 2]:
        messages = load_trace(path, "mesh:4x4", placement).trace.messages
        assert (messages.src[0], messages.dst[0]) == (9, 2)
    with pytest.raises(InputError, match="one for each of 2 ranks"):
        load_trace(path, "mesh:4x4", [1])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("0,1\n", "no row for rank 1"),
        ("0,1\n1,1\n", "line 3.*earlier line"),
        ("0,1\n0,2\n", "line 3.*earlier line"),
        ("0,1\n2,2\n", "line 3.*its ranks are 0 to 1"),
        ("0,1\n1,16\n", "line 3"),
    ],
)
def test_a_faulty_placement_is_refused(tmp_path, rows, message):
    (tmp_path / "ranks.csv").write_text(f"rank,tile\n{rows}")
    path = write_netrace(tmp_path, [packet(0, 0, 0, 1)], nodes=2)
    with pytest.raises(InputError, match=message):
        load_trace(path, "mesh:4x4", tmp_path / "ranks.csv")


def test_an_option_of_another_format_gets_a_warning(tmp_path):
    with pytest.warns(NocsimWarning, match="algorithm has no effect"):
        load_trace(write_circle(tmp_path, "netrace"), algorithm="ring")


@pytest.mark.slow
@pytest.mark.parametrize("format", ["netrace", "chakra"])
def test_a_replay_gets_the_usual_figures(cli, tmp_path, format):
    path = write_circle(tmp_path, format)
    printed = cli.json(
        "replay", path, "--wafer", "mesh:4x2", "--placement", "qap", "--report", "out"
    )
    assert sorted(printed["tiles"]) == list(range(8))
    assert len(list(Path("out").rglob("*.png"))) >= 2
    assert list(Path("out").glob("*.html"))
