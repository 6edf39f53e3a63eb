"""Chakra traces. A microsecond is 1,000 cycles, a dependency takes 1, and a flit's one hop 12."""

import gzip

import pytest

from nocsim import InputError, NocsimWarning, build_wafer, simulate
from nocsim.collectives import time_collective
from nocsim.replay import load_trace
from nocsim.replay.chakra import nodes as chakra_nodes
from nocsim.replay.chakra import records
from tests.replay import writing
from tests.replay.writing import ALL_REDUCE, collective, node, receive, send, write_chakra

ROW = "mesh:4x1"


def replay(path, wafer=ROW, engine=None, **options):
    """Return the result, and each node's start and end by (rank, id)."""
    loaded = load_trace(path, wafer, **options)
    result = simulate(loaded.trace, wafer, engine)
    times = loaded.node_times(result).itertuples()
    return result, {(each.rank, each.node): (each.started, each.finished) for each in times}


def bytes_by_pair(result):
    sent = result.messages[result.messages.bytes > 0]
    return sent.groupby(["src", "dst"]).bytes.sum().to_dict()


@pytest.mark.parametrize("engine", ["compiled", "simpy"])
def test_compute_then_send_then_compute(tmp_path, engine):
    sender = [node(7, micros=2), send(8, to=1, after=[7]), node(9, micros=1, control=[8])]
    receiver = [node(1, micros=3, after=[0]), receive(0, source=0)]
    _, times = replay(write_chakra(tmp_path, sender, receiver), engine=engine)
    assert times == {
        (0, 7): (0, 2000),
        (0, 8): (2001, 2014),
        (0, 9): (2015, 3015),
        (1, 0): (2014, 2014),
        (1, 1): (2015, 5015),
    }


def test_time_follows_the_clock_or_else_the_work(tmp_path):
    wafer = build_wafer(ROW, {"tile.clock_ghz": 2.5, "tile.memory_bytes_per_cycle": 10})
    ranks = (
        [node(0, micros=4, num_ops=1)],
        [node(0, num_ops=8192 * 7)],
        [node(0, 2, tensor_size=90)],
    )
    _, times = replay(write_chakra(tmp_path, *ranks), wafer)
    assert [finished for _, finished in times.values()] == [10_000, 7, 9]


@pytest.mark.parametrize("engine", ["compiled", "simpy"])
def test_host_accelerator_and_communication_overlap(tmp_path, engine):
    rank = [node(0, micros=5), node(1, micros=5), node(2, micros=7, is_cpu_op=True)]
    path = write_chakra(tmp_path, *[[*rank, collective(3, ALL_REDUCE, 1024)]] * 4)
    result, times = replay(path, engine=engine, algorithm="ring")
    assert [times[0, id] for id in range(3)] == [(0, 5000), (5000, 10_000), (0, 7000)]
    alone = time_collective(ROW, 1024, algorithm="ring").cycles
    assert max(times[rank, 3][1] for rank in range(4)) == alone
    assert result.cycles == result.bound.cycles == 10_000


def test_tags_and_order_pair_sends_with_receives(tmp_path):
    sender = [send(0, 1, comm_tag=5), node(1, micros=1), send(2, 1, after=[1])]
    sender += [node(3, micros=1, after=[1]), send(4, 1, after=[3])]
    receiver = [receive(0, 0), receive(1, 0), receive(2, 0, comm_tag=5)]
    _, times = replay(write_chakra(tmp_path, sender, receiver))
    assert [times[1, id][1] for id in range(3)] == [1014, 2015, 13]


@pytest.mark.parametrize(
    ("comm_type", "kind", "buffer_bytes"),
    [
        (writing.ALL_REDUCE, "all-reduce", 4096),
        (writing.ALL_GATHER, "all-gather", 4 * 4096),
        (writing.REDUCE_SCATTER, "reduce-scatter", 4096),
        (writing.ALL_TO_ALL, "all-to-all", 4096),
        (writing.BROADCAST, "broadcast", 4096),
        (writing.BARRIER, "all-reduce", 2),
    ],
)
def test_a_collective_takes_what_it_takes_alone(tmp_path, comm_type, kind, buffer_bytes):
    result, _ = replay(write_chakra(tmp_path, *[[collective(1, comm_type, 4096)]] * 4))
    assert result.cycles == time_collective(ROW, buffer_bytes, kind).cycles


def test_collectives_with_a_root(tmp_path):
    def sent(comm_type, **root):
        path = write_chakra(tmp_path, *[[collective(1, comm_type, 96, **root)]] * 3)
        return bytes_by_pair(replay(path, algorithm="direct")[0])

    assert sent(writing.GATHER) == {(1, 0): 96, (2, 0): 96}
    assert sent(writing.SCATTER, comm_src=2) == {(2, 0): 32, (2, 1): 32}
    each_to_each = {(src, dst): 32 for src in range(3) for dst in range(3) if src != dst}
    assert sent(writing.REDUCE, comm_dst=1) == each_to_each | {(0, 1): 64, (2, 1): 64}


def test_a_collective_waits_for_its_last_rank_and_only_for_its_group(tmp_path):
    def rank(group, micros):
        return [node(0, micros=micros), collective(1, ALL_REDUCE, 64, after=[0], pg_name=group)]

    path = write_chakra(tmp_path, rank(b"a", 1), rank(b"b", 1), rank(b"a", 9), rank(b"b", 1))
    result, times = replay(path)
    assert set(bytes_by_pair(result)) == {(0, 2), (2, 0), (1, 3), (3, 1)}
    assert times[0, 1][1] > 9000
    assert 1000 < times[1, 1][1] < 1100


def test_a_recorded_rank_loads_with_notes(tmp_path):
    launch = node(2, writing.COLLECTIVE, control=[2, 99], micros=3, is_cpu_op=True)
    path = write_chakra(tmp_path, [launch, collective(3, ALL_REDUCE, 64, after=[2])])
    with pytest.warns(NocsimWarning) as notes:
        result, _ = replay(path)
    assert result.cycles == 3001
    said = " ".join(str(note.message) for note in notes)
    assert all(part in said for part in ("1 dependencies name absent", "in a circle", "one rank"))


def test_a_circle_is_broken_at_a_control_dependency(tmp_path):
    first, second = node(0, control=[1], micros=1), node(1, control=[0], micros=1)
    third, fourth = node(0, after=[1], micros=1), node(1, control=[0], micros=1)
    with pytest.warns(NocsimWarning, match="2 control dependencies lead in a circle"):
        _, times = replay(write_chakra(tmp_path, [first, second], [third, fourth]))
    assert [started for started, _ in times.values()] == [0, 1001, 1001, 0]


def test_files_may_be_packed_and_one_names_its_trace(tmp_path):
    folder = write_chakra(tmp_path, *[[node(0, micros=rank)] for rank in range(12)])
    plain = folder / "job.10.et"
    (folder / "job.10.et.gz").write_bytes(gzip.compress(plain.read_bytes()))
    plain.unlink()
    (folder / "._job.0.et").write_text("left by a file manager")
    write_chakra(tmp_path, [node(0)], name="other")
    with pytest.raises(InputError, match="holds the files of 2 traces"):
        load_trace(folder)
    _, times = replay(folder / "job.3.et", "mesh:4x3")
    assert times == {(rank, 0): (0, 1000 * rank) for rank in range(12)}


def test_a_file_cut_inside_a_record_is_refused(tmp_path):
    file = write_chakra(tmp_path, [node(0, inputs=b"x" * 200)]) / "job.0.et"
    whole, wafer = file.read_bytes(), build_wafer(ROW)
    for size in range(len(whole)):
        file.write_bytes(whole[:size])
        with pytest.raises(InputError, match=r"truncated|has no nodes"):
            load_trace(file, wafer)


REDUCING = collective(0, ALL_REDUCE, 64)
GROUPS = b'["[{"pg_name": "0", "ranks": [], "group_size": 2}]"]'


@pytest.mark.parametrize(
    ("ranks", "message"),
    [
        ([[node(0)]] * 5, "5 ranks do not fit the 4 live tiles"),
        ([[send(4, 1)], [node(0)]], "job.0.et: node 4 sends to rank 1 with tag 0, and no receive"),
        ([[node(0)], [receive(4, 0)]], "job.1.et: node 4 receives from rank 0"),
        ([[send(4, 1, comm_tag=1)], [receive(0, 0)]], "node 4 sends to rank 1 with tag 1"),
        ([[send(4, 1, 64)], [receive(0, 0, 32)]], "receives fewer bytes"),
        ([[send(4, 1)]], "the file of rank 1 is missing"),
        ([[node(0, 1, inputs=GROUPS)]], "the file of rank 1 is missing"),
        ([[send(4, 0, comm_src=3)]], "another rank's number as its comm_src"),
        ([[node(4, writing.SEND, comm_dst=0)]], "node 4 needs a comm_size"),
        ([[node(4, writing.SEND, comm_size=b"large")]], "not a whole number"),
        ([[REDUCING], [node(0)]], "a collective that rank 1 does not join"),
        ([[REDUCING], [collective(0, writing.GATHER, 64)]], "is not the all-reduce"),
        ([[collective(0, 10, 64)]], "needs a comm_type from 0 to 9"),
        ([[collective(0, ALL_REDUCE, 2**39)]] * 2, "over the limit"),
        ([[node(3), node(3)]], "two nodes have the id 3"),
        ([[node(0, micros=2**62)]], "check its duration"),
        ([[node(0, after=[1]), node(1, after=[0])]], "node 0 can never start"),
        ([[receive(0, 1 - r), send(1, 1 - r, after=[0])] for r in (0, 1)], "can never start"),
        ([[b"\xff\xff\xff"]], "not in Chakra's protobuf format"),
    ],
)
def test_a_faulty_trace_gets_one_message(cli, tmp_path, ranks, message):
    error = cli.error("replay", write_chakra(tmp_path, *ranks), "--wafer", ROW)
    assert message in error
    assert error.count("\n") == 1


def test_a_gap_in_the_ranks_is_refused(cli, tmp_path):
    folder = write_chakra(tmp_path, *[[REDUCING]] * 3)
    (folder / "job.1.et").unlink()
    assert "the file of rank 1 is missing" in cli.error("replay", folder)


@pytest.mark.parametrize(
    ("module", "limit"),
    [(chakra_nodes, "MAX_NODES"), (chakra_nodes, "MAX_DEPENDENCIES"), (records, "MAX_FILE_BYTES")],
)
def test_limits(tmp_path, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 2)
    with pytest.raises(InputError, match="the limit of"):
        load_trace(write_chakra(tmp_path, [node(0), node(1, after=[0]), node(2, after=[0, 1])]))


def test_astra_sims_all_reduce_takes_what_the_command_gives(cli, data_dir):
    replayed = cli.json("replay", data_dir / "traces/chakra/all_reduce", "--wafer", "mesh:4x2")
    alone = cli.json("collective", "--bytes", 2**20, "--wafer", "mesh:4x2")
    assert replayed["cycles"] == alone["cycles"]


@pytest.mark.parametrize(
    ("name", "mib"), [("all_gather", 56), ("all_to_all", 7), ("reduce_scatter", 7)]
)
def test_astra_sims_other_collectives_move_the_least_bytes(data_dir, name, mib):
    loaded = load_trace(data_dir / "traces/chakra" / name, "mesh:4x2", algorithm="direct")
    assert loaded.trace.messages.bytes.sum() == mib * 2**20


def test_astra_sims_ring_of_sends(cli, data_dir):
    printed = cli.json("replay", data_dir / "traces/chakra/ring_as_sends", "--wafer", "ring:8")
    assert (printed["ranks"], printed["messages"], printed["bytes"]) == (8, 112, 14_680_064)


@pytest.mark.filterwarnings("ignore:.*(in a circle|one rank)")
def test_no_node_of_a_real_run_starts_before_what_it_waits_for(data_dir):
    folder = data_dir / "traces/chakra/recorded"
    with pytest.warns(NocsimWarning, match="1,277 dependencies name absent nodes"):
        loaded = load_trace(folder, ROW)
    assert (loaded.counts["compute_nodes"], loaded.counts["collective_nodes"]) == (3643, 21)
    times = loaded.node_times(simulate(loaded.trace, ROW)).set_index("node")
    started, finished = times.started.to_dict(), times.finished.to_dict()
    earlier = set()
    for each in records.read_records(folder / "chakra.0.et.gz"):
        awaited = {*each.data_dependencies, *earlier.intersection(each.control_dependencies)}
        assert started[each.id] >= max((finished[id] for id in awaited), default=0)
        earlier.add(each.id)
