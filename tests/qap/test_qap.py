import csv
import itertools

import networkx as nx
import numpy as np
import pytest
from scipy import sparse

from nocsim.base.errors import InputError
from nocsim.mapping import read_qaplib, solve_qap


def cost_of(flow, distance, permutation):
    return (flow * distance[np.ix_(permutation, permutation)]).sum()


def least_cost(flow, distance, pinned=None):
    every = itertools.permutations(range(len(distance)), len(flow))
    allowed = (p for p in every if all(p[i] == at for i, at in (pinned or {}).items()))
    return min(cost_of(flow, distance, p) for p in allowed)


def shuffled_grid(side, seed):
    order = np.random.default_rng(seed).permutation(side * side)
    edges = nx.to_numpy_array(nx.grid_2d_graph(side, side), dtype=int)[np.ix_(order, order)]
    y, x = np.divmod(np.arange(side * side), side)
    return edges, abs(x[:, None] - x) + abs(y[:, None] - y)


@pytest.mark.parametrize("symmetric", [(0, 0), (0, 1), (1, 0), (1, 1)])
@pytest.mark.parametrize("pinned", [None, {1: 4}, {0: 2, 5: 0}])
def test_small_instances_reach_the_optimum_of_enumeration(symmetric, pinned):
    matrices = np.random.default_rng(3).integers(-9, 40, (2, 7, 7))
    flow, distance = (m + m.T * mirror for m, mirror in zip(matrices, symmetric, strict=True))
    found = solve_qap(flow, distance, steps=20_000, pinned=pinned)
    assert found.cost == cost_of(flow, distance, found.permutation)
    assert found.cost == least_cost(flow, distance, pinned)
    assert all(found.permutation[item] == at for item, at in (pinned or {}).items())


def test_fractions_and_spare_places():
    rng = np.random.default_rng(0)
    flow, distance = rng.random((4, 4)) * 1e-9, rng.random((7, 7)) * 1e12
    found = solve_qap(sparse.csr_array(flow), distance, steps=20_000)
    assert found.cost == pytest.approx(least_cost(flow, distance))


def test_a_cost_beyond_64_bits_is_exact():
    big = 10**12 + 1
    assert solve_qap([[0, big], [0, 0]], [[0, 2 * big], [big, 0]], steps=999).cost == big * big


@pytest.mark.parametrize("n", [1, 2, 3, 250])
def test_instances_with_nothing_to_gain(n):
    found = solve_qap(np.zeros((n, n)), np.ones((n, n)), steps=1000)
    assert sorted(found.permutation) == list(range(n))
    assert found.cost == 0


@pytest.mark.parametrize(("side", "seed"), [(8, 0), (8, 1), (8, 2), (16, 0), (32, 0)])
def test_a_shuffled_grid_lands_at_one_hop_per_edge(side, seed):
    edges, hops = shuffled_grid(side, seed)
    assert solve_qap(edges, hops, steps=200_000, seed=seed).cost == edges.sum()


def test_the_matrices_may_come_in_either_order():
    edges, hops = shuffled_grid(8, 4)
    assert solve_qap(hops, edges, steps=200_000).cost == edges.sum()


@pytest.mark.parametrize("density", [0.03, 1.0])
def test_a_large_asymmetric_instance_ends_with_no_swap_worth_making(density):
    rng, n = np.random.default_rng(1), 210
    flow = rng.integers(1, 50, (n, n)) * (rng.random((n, n)) < density)
    distance = rng.integers(1, 9, (n, n))
    found = solve_qap(flow, distance, steps=1_000_000, pinned={7: 9})
    assert found.permutation[7] == 9
    gains = 0
    for pair in rng.integers(8, n, (300, 2)):
        swapped = found.permutation.copy()
        swapped[pair] = swapped[pair[::-1]]
        gains += cost_of(flow, distance, swapped) < found.cost
    assert gains <= 6  # Half of all swaps improve a random placement.


def test_steps_repeat_and_a_start_is_never_made_worse():
    flow, distance = np.random.default_rng(2).integers(0, 99, (2, 40, 40))
    first, again, other = (solve_qap(flow, distance, steps=50_000, seed=s) for s in (1, 1, 2))
    assert (first.permutation == again.permutation).all()
    assert (first.permutation != other.permutation).any()
    assert solve_qap(flow, distance, steps=1, start=first.permutation).cost <= first.cost


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"flow": np.ones((2, 3))}, "square"),
        ({"flow": [[1, 2], [3]]}, "rows differ"),
        ({"flow": np.ones((4, 4))}, "4 items do not fit 3 places"),
        ({"distance": np.full((3, 3), np.nan)}, "finite"),
        ({"flow": sparse.csr_array((10**6, 10**6))}, "limit"),
        ({"steps": 0}, "steps"),
        ({"seconds": float("inf")}, "seconds"),
        ({"pinned": {0: 1, 2: 1}}, "both pinned to place 1"),
        ({"pinned": {3: 0}}, "pinned item 3"),
        ({"pinned": {0: -1}}, "pinned to -1"),
        ({"start": [0, 0, 1]}, "different places"),
        ({"start": [0, 1, 2], "pinned": {0: 1}}, "pinned item"),
        ({"coordinates": [1, 2, 3]}, "coordinates"),
        ({"coordinates": [[0], [1, 2], [3]]}, "coordinates: its rows differ"),
        ({"coordinates": np.eye(3) * 1e300}, "scale it down"),
        ({"distance": np.eye(3) * -1e300}, "scale it down"),
        ({"start": [[0], [1, 2]]}, "start"),
        ({"pinned": [(0, 1)]}, "must map items"),
        ({"pinned": np.arange(3)}, "must map items"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(InputError, match=message):
        solve_qap(**{"flow": np.ones((3, 3)), "distance": np.ones((3, 3)), **arguments})


BODY = "0 5 0\n1 0 2\n0 0 0\n\n0 1 7 1 0\n3 7\n3 0\n"


@pytest.mark.parametrize(
    "text",
    [f"3\n\n{BODY}", f" 3 12\r\n{BODY}\x1a", f"\ufeff3 1 12 12\n{BODY}", f"3 {BODY}",
     f"3 {BODY}".replace("\n", " ")],
)  # fmt: skip
def test_the_command_reads_files_as_they_are_published(cli, tmp_path, text):
    (tmp_path / "a.dat").write_text(text, "utf-8", newline="")
    found = cli.json("qap", "a.dat", "--seconds", 0.02)
    # 5 + 1 flow over distance 1, and 2 over distance 3.
    assert (found["cost"], found["permutation"]) == (12, [0, 1, 2])


def test_the_command_pins(cli, tmp_path):
    (tmp_path / "a.dat").write_text(f"3\n{BODY}")
    assert "2 1 0" in cli("qap", "a.dat", "--steps", 999, "--pin", "0=2")
    assert "ITEM=PLACE" in cli.error("qap", "a.dat", "--pin", "0")
    assert "already pinned" in cli.error("qap", "a.dat", "--pin", "0=1", "--pin", "0=2")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("3\n1 2 3\n", "needs 18 numbers"),
        (f"3\n{BODY}4\n", "there are 19"),
        (f"3 12\n{BODY[:-2]}", "needs 18 numbers"),
        (f"3\n{BODY.replace('5', 'five')}", "line 2: 'five'"),
        (f"3\n{BODY.replace('5', 'nan')}", "line 2: 'nan'"),
        ("-3\n", "the size is -3"),
        ("99999999999\n", "from 1 to 16,384"),
    ],
)
def test_bad_files(cli, tmp_path, text, message):
    (tmp_path / "a.dat").write_text(text)
    error = cli.error("qap", "a.dat")
    assert "a.dat" in error and message in error
    assert "b.dat" in cli.error("qap", "b.dat")


@pytest.mark.parametrize("name", ["nug20", "scr20", "bur26a", "els19", "esc32e", "tho30"])
def test_proven_optima_of_qaplib(data_dir, name):
    with (data_dir / "qaplib/best_known.csv").open() as file:
        best = {row["name"]: int(row["best_known"]) for row in csv.DictReader(file)}
    flow, distance = read_qaplib(data_dir / f"qaplib/{name}.dat")
    assert solve_qap(flow, distance, steps=3_000_000).cost == best[name]


def test_a_start_is_kept_where_huge_entries_hide_its_merit():
    rng = np.random.default_rng(0)
    for _ in range(20):
        flow, distance = rng.integers(9, size=(2, 5, 5))
        flow[0, 1] = distance[2, 3] = 10**9
        distance += 10**12
        exact = flow.astype(object), distance.astype(object)
        best = min(itertools.permutations(range(5)), key=lambda p, m=exact: cost_of(*m, p))
        assert solve_qap(flow, distance, steps=1000, start=best).cost == cost_of(*exact, best)


def test_a_fraction_in_the_header_leaves_the_integers_exact(tmp_path):
    (tmp_path / "a.dat").write_text(f"2 7.5\n0 {2**53 + 1}\n0 0\n0 1\n1 0\n")
    assert solve_qap(*read_qaplib(tmp_path / "a.dat"), steps=1).cost == 2**53 + 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("3 0 1\n" + "1 " * 16, "needs 18 numbers after its line, but there are 16"),
        ("1\n0 " + "9" * 400, "line 2: '9999"),
        ("1\n1e100 x", "line 2: 'x'"),
    ],
)
def test_a_files_refusal_points_at_the_fault(tmp_path, text, message):
    (tmp_path / "a.dat").write_text(text)
    with pytest.raises(InputError, match=message):
        read_qaplib(tmp_path / "a.dat")
