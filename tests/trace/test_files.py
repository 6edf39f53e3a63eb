import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings

from nocsim.base.errors import InputError, NocsimWarning
from nocsim.trace import NO_TASK, Messages, Tasks, Trace
from nocsim.trace.files import read_trace, write_trace
from tests.graphs.saving import COMBINED, EACH_ALONE, save
from tests.graphs.test_fuzz import ROUNDS, damage

pytestmark = pytest.mark.filterwarnings("error", "ignore:.*column .* is ignored")

HEADER = ("cycle", "src", "dst", "bytes")
ROWS = [(0, 1, 2, 128), (1500, 2, 3, 4096), (2**31 + 5, 3, 1, 3 * 2**30), (7, 0, 1, 0)]
ALIVE = np.array([True] * 4 + [False])
TRACE = Trace(
    Messages.of([0, 1], [1, 0], [64, 0], [0, 2**53], [0, NO_TASK], [1, NO_TASK], [3, 0]),
    Tasks.of([0, 1], [5, 7], [2, 4]),
    ("NA", "unused", "=1+1", 'forward, "1" # a', "007"),
)
TASKS = "task,tile,cycles,phase\nload,0,5,in\nadd,1,7,\n"
MESSAGES = "src,dst,bytes,after,feeds\n0,1,64,load,add\n1,0,8,add,\n"


def rows_of(trace):
    return list(zip(*(getattr(trace.messages, name).tolist() for name in HEADER), strict=True))


def as_lists(trace):
    tables = trace.messages.columns(), trace.tasks.columns()
    return [{name: column.tolist() for name, column in t.items()} for t in tables], trace.phases


def by_hand(folder, tasks=TASKS, messages=MESSAGES):
    (folder / "tasks.csv").write_text(tasks)
    (folder / "messages.csv").write_text(messages)
    return folder


@pytest.mark.parametrize("way", EACH_ALONE, ids=lambda way: next(iter(way)))
def test_each_way_of_saving_gives_the_clean_trace(tmp_path, way):
    assert rows_of(read_trace(save(tmp_path / "t.csv", HEADER, ROWS, **way), ALIVE)) == ROWS


@settings(max_examples=80)
@given(way=COMBINED)
def test_combined_ways_of_saving_give_the_clean_trace(tmp_path_factory, way):
    path = save(tmp_path_factory.getbasetemp() / "t.csv", HEADER, ROWS, **way)
    assert rows_of(read_trace(path, ALIVE)) == ROWS


@pytest.mark.parametrize(
    "text",
    [
        "Bytes,after,DST,phase,Src,cycle\n4096,x,3,y,2,1500\n",
        "# cycle src dst bytes\n1.5e3 2 3 4.096e+03\n",
        "Cycle (#),Source,Destination,size_bytes\n1500,2,3,4096\n",
        "Zyklus;Quelle;Ziel;Bytes\n1.500;2;3;4.096\n",
        'cycle,src,dst,bytes\n"1,500",+2,03,"4,096"\n',
        "cycle,src,dst,bytes\n1500.000,2.000,3.000,4096.000\n",
    ],
)
def test_ways_to_write_one_message(tmp_path, text):
    (tmp_path / "t.csv").write_text(text)
    assert rows_of(read_trace(tmp_path / "t.csv")) == [(1500, 2, 3, 4096)]


@pytest.mark.parametrize("header", [None, ("aika", "lähde", "kohde", "koko")])
def test_four_columns_without_known_names_are_taken_in_order(tmp_path, header):
    with pytest.warns(NocsimWarning, match="taken to be cycle,src,dst,bytes"):
        assert rows_of(read_trace(save(tmp_path / "t.csv", header, ROWS))) == ROWS


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("0,1,2,8\n\n# note\n0,1,5,8\n", "line 5: dst 5 is not a tile of this wafer; use 0 to 4"),
        ("0,4,2,8\n", "line 2: src 4 is a dead tile"),
        ("0,-1,2,8\n", "line 2: src '-1' is not a tile"),
        ("0,1,2,-8\n", "line 2: bytes '-8' is out of range"),
        ("-3,1,2,8\n", "line 2: cycle '-3' is out of range"),
        ("0.5,1,2,8\n", "line 2: cycle '0.5' is not a whole number"),
        ("1.500,1,2,8\n", "line 2: cycle '1.500' is not a whole number"),
        ("0,1,2,8 KB\n", "line 2: bytes '8 KB' is not a whole number"),
        ("0,1,2,nan\n", "line 2: bytes 'nan' is not a whole number"),
        (f"0,1,2,{10**30}\n", "is past the limit"),
        ("0,1,2,8\n0,1,,8\n", "line 3: dst is missing"),
        ("0,1,2,8\n0,1", "line 3: dst is missing"),
        ("0,1,2,8\n0,1,2,4,096\n0,1,2,8\n", "line 3: 5 cells"),
        ("0,1,2,8\nTotal,,,8\n", "line 3: src is missing"),
        ("", "no messages"),
    ],
)
def test_a_faulty_row_is_refused_with_its_line(tmp_path, rows, message):
    (tmp_path / "t.csv").write_text("cycle,src,dst,bytes\n" + rows)
    with pytest.raises(InputError) as error:
        read_trace(tmp_path / "t.csv", ALIVE)
    assert str(error.value).startswith(str(tmp_path / "t.csv"))
    assert message in str(error.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cycle,src,dst\n0,1,2\n", "line 1: no column 'bytes'"),
        ("cycle,src,dst,flits\n0,1,2,4\n", "line 1: no column 'bytes'"),
        ("cycle,src,dst,bytes (KB)\n0,1,2,4\n", "no column 'bytes'"),
        ("cycle,scr,dst,bytes\n0,1,2,4\n", "did you mean 'scr'"),
        ("0,1,2,4,5\n", "line 1: the columns are not named"),
        ("source,target\n1,2\n", "no column 'cycle, bytes'"),
    ],
)
def test_missing_columns_are_named(tmp_path, text, message):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_trace(tmp_path / "t.csv")


@pytest.mark.parametrize("trace", [TRACE, Trace(TRACE.messages.take([1])), Trace(Messages.of())])
def test_a_folder_round_trips(tmp_path, trace):
    write_trace(trace, tmp_path / "trace")
    assert as_lists(read_trace(tmp_path / "trace", ALIVE)) == as_lists(trace)


def test_the_stored_format(tmp_path):
    write_trace(TRACE, tmp_path)
    assert (
        tmp_path / "tasks.csv"
    ).read_text() == "task,tile,cycles,phase\n0,0,5,'=1+1\n1,1,7,007\n"
    assert (
        (tmp_path / "messages.csv")
        .read_text()
        .startswith("cycle,src,dst,bytes,after,feeds,phase\n0,0,1,64,0,1,")
    )
    manifest = json.loads((tmp_path / "nocsim.json").read_text())
    assert (manifest["kind"], manifest["format_version"]) == ("trace", 1)


def test_tasks_sorted_again_in_pandas_keep_their_ids(tmp_path):
    write_trace(TRACE, tmp_path)
    tasks = pd.read_csv(tmp_path / "tasks.csv", dtype={"phase": str})
    tasks[::-1].to_csv(tmp_path / "tasks.csv")
    assert as_lists(read_trace(tmp_path)) == as_lists(TRACE)


def test_a_folder_written_by_hand(tmp_path):
    trace = read_trace(by_hand(tmp_path), ALIVE)
    assert (trace.messages.after.tolist(), trace.messages.feeds.tolist()) == ([0, 1], [1, NO_TASK])
    assert (trace.tasks.cycles.tolist(), trace.messages.cycle.tolist()) == ([5, 7], [0, 0])
    assert [trace.phases[phase] for phase in trace.tasks.phase] == ["in", "traffic"]


def test_tasks_without_ids_are_counted_from_0(tmp_path):
    by_hand(
        tmp_path, "tile;cycles\n0;5\n1;7\n", "src,dst,bytes,feeds\n0,1,8,1.0\n0,1,8,\n0,1,8,-1\n"
    )
    assert read_trace(tmp_path).messages.feeds.tolist() == [1, NO_TASK, NO_TASK]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"tasks": TASKS + "load,2,1,\n"}, "tasks.csv, line 4: task 'load' is in an earlier row"),
        ({"messages": MESSAGES + "1,0,8,add,load\n"}, "cycle among tasks load -> add -> load"),
        ({"tasks": TASKS + "more,9,1,\n"}, "tasks.csv, line 4: tile 9 is not a tile"),
        ({"tasks": TASKS + "more,1,-1,\n"}, "tasks.csv, line 4: cycles '-1' is out of range"),
        ({"messages": MESSAGES + "0,1,8,lode,\n"}, "messages.csv, line 4: after 'lode' is not a"),
        (
            {"messages": MESSAGES + "0,2,8,,add\n"},
            "line 4: feeds 'add' runs on tile 1, but dst is 2",
        ),
    ],
)
def test_a_faulty_folder_is_refused_with_file_and_line(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        read_trace(by_hand(tmp_path, **files), ALIVE)


def test_a_stored_folder_that_lost_something(tmp_path):
    write_trace(TRACE, tmp_path)
    lines = (tmp_path / "messages.csv").read_text().splitlines(keepends=True)
    (tmp_path / "messages.csv").write_text("".join(lines[:-1]))
    with pytest.warns(NocsimWarning, match="written with 2 messages, and now has 1"):
        read_trace(tmp_path)
    (tmp_path / "tasks.csv").unlink()
    with pytest.raises(InputError, match=r"no tasks\.csv"):
        read_trace(tmp_path)


def test_a_newer_format_is_refused(tmp_path):
    (by_hand(tmp_path) / "nocsim.json").write_text('{"kind": "trace", "format_version": 2}')
    with pytest.raises(InputError, match="upgrade nocsim"):
        read_trace(tmp_path)


def test_files_written_by_hand_are_never_replaced(tmp_path):
    with pytest.raises(InputError, match="not an earlier output"):
        write_trace(TRACE, by_hand(tmp_path))
    assert (tmp_path / "tasks.csv").read_text() == TASKS


@pytest.mark.filterwarnings("ignore::nocsim.base.errors.NocsimWarning")
@pytest.mark.parametrize("name", ["tasks.csv", "messages.csv"])
def test_damaged_tables_give_a_trace_or_a_message(tmp_path, name):
    rng, refused = np.random.default_rng(0), 0
    for _ in range(ROUNDS):
        path = by_hand(tmp_path) / name
        path.write_bytes(damage(path.read_bytes(), rng))
        try:
            read_trace(tmp_path, ALIVE)
        except InputError as error:
            assert ".csv" in str(error)
            refused += 1
    assert 0 < refused < ROUNDS


@pytest.mark.parametrize("column", ["deps", "after", "depends on"])
def test_a_column_that_is_not_read_draws_a_warning(tmp_path, column):
    (tmp_path / "t.csv").write_text(f"cycle,src,dst,bytes,{column}\n0,1,2,8,\n0,2,3,8,0\n")
    with pytest.warns(NocsimWarning, match=f"column '{column}' is ignored; .*tasks.csv"):
        assert rows_of(read_trace(tmp_path / "t.csv")) == [(0, 1, 2, 8), (0, 2, 3, 8)]


def test_so_does_a_misspelt_column_of_a_folder(tmp_path):
    with pytest.warns(NocsimWarning, match="messages.csv: column 'feed' is ignored"):
        read_trace(by_hand(tmp_path, messages=MESSAGES.replace("feeds", "feed")))


def test_only_a_trace_is_written(tmp_path):
    with pytest.raises(InputError, match="a dict is not a trace"):
        write_trace({}, tmp_path / "trace")


def test_groups_are_stored_only_if_there_are_any_and_come_back(tmp_path):
    messages = Messages.of([0, 0, 1], [1, 2, 2], 8, multicast=[7, 7, -1])

    write_trace(Trace(messages), tmp_path / "t")

    header = (tmp_path / "t/messages.csv").read_text().splitlines()[0]
    assert header == "cycle,src,dst,bytes,after,feeds,phase,multicast"
    stored = read_trace(tmp_path / "t").messages
    assert (stored.multicast.tolist(), stored.sum.tolist()) == ([7, 7, -1], [-1, -1, -1])


def test_one_file_may_have_groups_as_pandas_saves_them(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("cycle,src,dst,bytes,Sum,multicast\n0,0,1,8,,3.0\n0,0,2,8,,3.0\n5,1,2,8,0,\n")

    messages = read_trace(path).messages

    assert (messages.multicast.tolist(), messages.sum.tolist()) == ([3, 3, -1], [-1, -1, 0])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cycle,src,dst,bytes,sum\n0,0,1,8,4\n0,2,1,9,4\n", "line 3: bytes is 9, but line 2"),
        ("cycle,src,dst,bytes,multicast\n0,0,1,8,-5\n", "line 2.*out of range"),
        ("0,0,1,8,4\n0,0,2,8,4\n", "the columns are not named"),
    ],
)
def test_a_faulty_group_is_refused_with_its_line(tmp_path, text, message):
    (tmp_path / "t.csv").write_text(text)

    with pytest.raises(InputError, match=message):
        read_trace(tmp_path / "t.csv")
