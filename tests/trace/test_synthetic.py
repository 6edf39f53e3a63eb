"""Traffic patterns and injection processes, against their definitions."""

import math

import numpy as np
import pytest

from nocsim.base.errors import InputError, NocsimWarning
from nocsim.trace.synthetic import (
    PacketSource,
    TrafficSpec,
    matrix_pattern,
    named_pattern,
    read_matrix,
)

MATRIX = np.array([[0, 1.5, 0, 4.5], [0, 0, 0, 0], [0, 0, 0, 0], [2, 0, 0, 0]])


def pattern(name, shape, dead=(), **spec):
    alive = ~np.isin(np.arange(math.prod(shape)), dead)
    return named_pattern(name, shape, alive, TrafficSpec(**spec), np.random.default_rng(0))


def draw(flows, src):
    return flows.destinations(np.asarray(src), np.random.default_rng(1))


def packets(flows, rate, cycles, step, **spec):
    source = PacketSource(flows, rate, 128, TrafficSpec(**spec), np.random.default_rng(2))
    room = np.full(len(source.tiles), 10**9)
    parts = [source.take(until, room) for until in range(step, cycles + 1, step)]
    return type(parts[0]).join(parts)


@pytest.mark.parametrize(
    ("name", "shape", "partners"),
    [
        ("bitrev", (4, 2), [0, 4, 2, 6, 1, 5, 3, 7]),
        ("bitcomp", (4, 2), [7, 6, 5, 4, 3, 2, 1, 0]),
        ("shuffle", (4, 2), [0, 2, 4, 6, 1, 3, 5, 7]),
        ("transpose", (3, 3), [0, 3, 6, 1, 4, 7, 2, 5, 8]),
        ("neighbor", (3, 2), [4, 5, 3, 1, 2, 0]),
        ("tornado", (8,), [3, 4, 5, 6, 7, 0, 1, 2]),
        ("tornado", (5, 2), [2, 3, 4, 0, 1, 7, 8, 9, 5, 6]),
        *[(name, (1, 1), [0]) for name in ("bitrev", "shuffle", "transpose", "tornado", "hotspot")],
    ],
)
def test_fixed_patterns(name, shape, partners):
    assert draw(pattern(name, shape), range(len(partners))).tolist() == partners


@pytest.mark.parametrize(
    ("name", "shape"),
    [("bitrev", (3, 3)), ("shuffle", (3, 2)), ("transpose", (2, 3)), ("transpose", (8, 2))],
)
def test_a_pattern_that_does_not_fit_the_wafer_is_refused(name, shape):
    with pytest.raises(InputError, match=f"pattern {name} needs"):
        pattern(name, shape)


def test_dead_tiles_neither_send_nor_receive():
    uniform = draw(pattern("uniform", (2, 2), dead=[1]), [0] * 30_000)
    assert np.bincount(uniform) / 30_000 == pytest.approx([1 / 3, 0, 1 / 3, 1 / 3], abs=0.01)
    assert sorted(draw(pattern("randperm", (3, 2), dead=[1]), [0, 2, 3, 4, 5])) == [0, 2, 3, 4, 5]
    assert pattern("bitcomp", (2, 2), dead=[1]).weights.tolist() == [1, 0, 0, 1]


def test_a_hotspot_gets_its_share_on_top_of_uniform():
    shares = np.bincount(draw(pattern("hotspot", (3, 3), hotspot_share=0.1), [0] * 90_000)) / 90_000

    assert shares == pytest.approx([0.1] * 4 + [0.2] + [0.1] * 4, abs=0.005)


def test_a_matrix_sets_rates_and_destinations():
    made = packets(matrix_pattern("m", MATRIX, np.ones(4, bool)), 0.2, 100_000, 10_000)

    rates = np.bincount(4 * made.src + made.dst, minlength=16).reshape(4, 4) / 100_000
    assert rates == pytest.approx(MATRIX * 0.4 / 8, abs=0.004)


@pytest.mark.parametrize("step", [7, 70_000])
def test_steady_injection_is_bernoulli_however_it_is_sliced(step):
    gaps = np.diff(packets(pattern("uniform", (1,)), 0.3, 70_000, step).cycle)

    expected = [0, 0.3, 0.3 * 0.7, 0.3 * 0.7**2]
    assert np.bincount(gaps)[:4] / len(gaps) == pytest.approx(expected, abs=0.01)


def test_bursts_and_pauses_have_their_mean_lengths():
    # At this rate a tile sends in every cycle of a burst.
    made = packets(pattern("uniform", (1,)), 0.25, 800_000, 1000, burst_cycles=20)

    gaps = np.diff(made.cycle)
    pauses = gaps[gaps > 1] - 1
    assert len(gaps) / len(pauses) == pytest.approx(20, rel=0.03)
    assert pauses.mean() == pytest.approx(60, rel=0.03)


@pytest.mark.parametrize(
    "text",
    [
        "0,1.5,0,4.5\n0,0,0,0\n0,0,0,0\n2,0,0,0\n",
        "\ufeff0;1,5;0;4,5\r\n0;0;0;0\r\n0;0;0;0\r\n2;0;0;0\r\n\r\n",
        "# flows\n0 1.5 0 4.5\n0 0 0 0\n0 0 0 0\n2e0 0 0 0",
        ",0,1,2,3\n0,0.0,1.5,0.0,4.5\n1,0,0,0,0\n2,0,0,0,0\n3,2,0,0,0\n",
        "0,1,2,3\n0,1.5,0,4.5\n0,0,0,0\n0,0,0,0\n2,0,0,0\n",
        "My flows\n\nfrom,t1,t2,t0,t3\nt3,,,2,\nt0,1.5,,,4.5\nt1,,,,\nt2,,,,\n",
        "# bytes; by source\n0,1.5,0,4.5\n0,0,0,0\n0,0,0,0\n2,0,0,0\n",
        "Weight,Source,Target\n1.5,0,1\n4,0,3\n2,3,0\n0.5,0,3\n",
    ],
)
def test_matrix_files(tmp_path, text):
    (tmp_path / "m.csv").write_bytes(text.encode())

    np.testing.assert_array_equal(read_matrix(tmp_path / "m.csv", 4), MATRIX)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("src,dst,weight\n0,1,1\n0,4,1\n", "line 3"),
        ('src,dst,weight\n0,1,7\n1,0,"1,500"\n', "line 3.* could mean 1.500 or 1500"),
        ("0,1,0,1\n1,0,0,1\n1,x,0,0\n1,0,0,0\n", "line 3.* not a number"),
        ("0,1,0,1\n1,0,0,1\n1,0,0,0\n1,0,0,0\n1,1,1,1\n", "4 rows of 4"),
        ("src,dst,weight\n0,1,-1\n", "0 or more"),
        ("0,1,0,1,1\n1,0,0,0,1\n1,0,0,0,1\n1,0,0,0,1\n1,0,0,0,1\n", "4 rows of 4"),
    ],
)
def test_bad_matrix_files_are_refused(tmp_path, text, message):
    (tmp_path / "m.csv").write_text(text)

    with pytest.raises(InputError, match=message):
        read_matrix(tmp_path / "m.csv", 4)


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("% src dst pir por t_on\n0 1 1.5 0.1 0\n0 3 4.5 0.1 0\n3 0 2\n", "ignored: por, t_on"),
        ("0 1 1.5 0.1 0 50 60\n0 3 4.5 0.1 0 50 60\n3 0 2 0.1 0 50 60\n", "ignored: 4, 5, 6, 7"),
        (
            ",0,1,2,3,All\n0,0,1.5,0,4.5,6\n1,,,,,0\n2,,,,,0\n3,2,,,,2\nAll,2,1.5,0,4.5,8\n",
            "totals",
        ),
        ("src,dst,weight,note\n0,1,1.5,a\n0,3,4.5,b\n3,0,2,c\n", "ignored: note"),
        (",0,1,2,3,Sum\n0,0,1.5,0,4.5,6\n1,,,,,0\n2,,,,,0\n3,2,,,,2\n", "totals"),
        (",0,1,2,3\n0,0,1.5,0,4.5\n1,,,,\n2,,,,\n3,2,,,\nSum,2,1.5,0,4.5\n", "totals"),
    ],
)
def test_what_is_left_out_of_a_matrix_file_is_named(tmp_path, text, warning):
    (tmp_path / "m.txt").write_text(text)

    with pytest.warns(NocsimWarning, match=warning):
        np.testing.assert_array_equal(read_matrix(tmp_path / "m.txt", 4), MATRIX)


@pytest.mark.parametrize("header", ["", "src dst\n"])
def test_flows_without_weights_weigh_the_same(tmp_path, header):
    (tmp_path / "m.txt").write_text(header + "0 2\n2 1\n")

    assert read_matrix(tmp_path / "m.txt", 3).tolist() == [[0, 0, 1], [0, 0, 0], [0, 1, 0]]


def test_a_numpy_matrix_loads_and_a_pickled_one_does_not(tmp_path):
    np.save(tmp_path / "m.npy", MATRIX)
    np.save(tmp_path / "pickled.npy", MATRIX.astype(object))

    np.testing.assert_array_equal(read_matrix(tmp_path / "m.npy", 4), MATRIX)
    with pytest.raises(InputError, match="not a NumPy array of numbers"):
        read_matrix(tmp_path / "pickled.npy", 4)


@pytest.mark.parametrize(
    "text",
    [
        "0\t1,500\n0.25\t0\n",
        "0;1.500\n0,25;0\n",
        'src,dst,bytes\n0,1,"1,500"\n1,0,0.25\n',
        "src;dst;bytes\n0;1;1\u00a0500\n1;0;0,250\n",
    ],
)
def test_a_thousands_separator_is_not_taken_for_a_decimal_mark(tmp_path, text):
    (tmp_path / "m.csv").write_bytes(text.encode())

    assert read_matrix(tmp_path / "m.csv", 2).tolist() == [[0, 1500], [0.25, 0]]
