"""The device profiler's files. In an empty network, F flits take 5 * hops + 6 + F cycles."""

import gzip
import json

import numpy as np
import pytest

from nocsim import InputError, NocsimWarning, build_wafer, load_trace, simulate

START = 4_349_885_131_000
ROW = build_wafer("mesh:3x2", {"networks.count": 2})


def event(type, time, **more):
    is_transfer = "BARRIER" not in type
    ends = {"sx": 0, "sy": 0, "dx": 2 if is_transfer else -1, "dy": 0 if is_transfer else -1}
    known = {"proc": "BRISC", "noc": "NOC_0", "num_bytes": 128 * is_transfer, "type": type}
    return known | ends | {"timestamp": START + time} | more


def program(first_end=500, second_end=900):
    """A read, a barrier, 40 cycles of work, and the same again."""
    return [
        {"proc": "BRISC", "zone": "BRISC-KERNEL", "sx": 0, "sy": 0, "timestamp": START - 99},
        event("READ", 0),
        event("READ_BARRIER_START", 10),
        event("READ_BARRIER_END", first_end),
        event("READ", first_end + 40),
        event("READ_BARRIER_START", first_end + 50),
        event("READ_BARRIER_END", second_end),
    ]


def write(tmp_path, events):
    path = tmp_path / "noc.json"
    path.write_text(events if isinstance(events, str) else json.dumps(events))
    return path


def predict(path, wafer=ROW, engine=None):
    loaded = load_trace(path, wafer)
    return simulate(loaded.trace, wafer, engine).cycles, loaded.measured_cycles


@pytest.mark.parametrize("engine", ["compiled", "simpy"])
@pytest.mark.parametrize("ends", [(500, 900), (10, 61)])
def test_the_simulation_decides_when_barriers_end(tmp_path, engine, ends):
    assert predict(write(tmp_path, program(*ends)), ROW, engine) == (37 + 40 + 37, ends[1])


def test_a_barrier_waits_only_for_its_own_kind_network_and_processor(tmp_path):
    long = {"num_bytes": 3200, "dx": 0, "dy": 1}
    events = [
        event("WRITE_", 0, sx=1, **long),
        event("READ", 0, sx=1, noc="NOC_1", **long),
        event("READ", 0, proc="NCRISC", **long),
        event("READ_BARRIER_START", 5, sx=1),
        event("READ_BARRIER_START", 5),
    ]
    trace = load_trace(write(tmp_path, events), ROW).trace
    assert simulate(trace, ROW).tasks.finished.tolist()[-2:] == [6, 6]


def test_order_compression_and_numbers_with_a_point_change_nothing(tmp_path):
    events = [each | {"timestamp": float(each["timestamp"])} for each in reversed(program())]
    path = tmp_path / "profile"
    path.write_bytes(gzip.compress(json.dumps(events, indent=1).encode("utf-8-sig")))
    assert predict(path) == (114, 900)


def test_what_is_not_modelled_is_named(tmp_path):
    with pytest.warns(NocsimWarning, match="1 events are left out.*SEMAPHORE_WAIT"):
        predict(write(tmp_path, [*program(), event("SEMAPHORE_WAIT", 3)]))
    with pytest.warns(NocsimWarning, match="1 barriers have no end"):
        assert predict(write(tmp_path, program()[:3] + program()[4:6])) == (37 + 1 + 37, None)
    with pytest.warns(NocsimWarning, match="uses two networks"):
        predict(write(tmp_path, [event("READ", 0, noc="NOC_1")]), "mesh:3x2")


@pytest.mark.parametrize(
    ("events", "reason"),
    [
        (json.dumps(program())[:-40], "damaged or cut short"),
        ("[" * 100_000, "damaged or cut short"),
        ({"traceEvents": []}, "not a list of events"),
        ([1, 2], "not a list of events"),
        ([], "no event of type READ"),
        ([{"name": "x", "type": "other"}], "no event of type READ"),
        ([event("READ", 0, num_bytes=-4)], "event 0: num_bytes"),
        ([event("READ", 0, timestamp="soon")], "event 0: timestamp"),
        ([event("READ", 0), event("READ", 1, dx=None)], "event 1 has no dx"),
        ([event("READ", 0, noc="NOC_7")], "event 0 has a noc other than"),
        ([event("READ", 0, dx=3)], "event 0 names a place that is no tile"),
    ],
    ids=lambda value: "" if not isinstance(value, str) else value[:20],
)
def test_damaged_and_foreign_files_are_refused(tmp_path, events, reason):
    with pytest.raises(InputError, match=reason):
        load_trace(write(tmp_path, events), ROW)


def test_replay_uses_wormhole_and_shows_the_measurement(tmp_path, cli):
    where = {"sx": 1, "sy": 1}
    events = [event("READ", 0, dx=1, dy=2, num_bytes=32, **where)]
    events += [event("READ_BARRIER_START", 9, **where), event("READ_BARRIER_END", 230, **where)]
    shown = cli.json("replay", write(tmp_path, events))
    # Issuing, a request over 1 hop, the response time, and a reply of 2 flits over 11.
    assert shown["cycles"] == 22 + (9 + 7) + 62 + (99 + 8) == 207
    assert (shown["wafer"], shown["measured_cycles"], shown["error_percent"]) == (
        "wormhole",
        230,
        -10,
    )


def test_the_chip_s_traces_are_predicted_without_their_barriers_ends(tmp_path, data_dir):
    wafer, errors = build_wafer("wormhole"), []
    for path in sorted((data_dir / "tenstorrent" / "traces").glob("[0-9]*.json"))[::4]:
        cycles, measured = predict(path, wafer)
        errors.append(abs(cycles / measured - 1))
        events = json.loads(path.read_text())
        for each in events:
            each["timestamp"] *= each.get("type") != "READ_BARRIER_END"
        assert predict(write(tmp_path, events), wafer) == (cycles, None)
    assert np.mean(errors) < 0.05 and max(errors) < 0.15
