"""What the proof accepts delivers, and what it refuses hangs."""

import itertools
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

from nocsim.base.errors import DeadlockError, InputError
from nocsim.engine import simulate
from nocsim.trace import Messages, Trace
from nocsim.wafer import Move, build_wafer
from nocsim.wafer.routing.proof import prove
from tests.wafer.routes import all_to_all, routes, unproved

pytestmark = pytest.mark.filterwarnings("ignore:.*credit round trip")

ENGINES = ["compiled", "simpy"]
ROUTINGS = ["auto", "xy", "yx", "o1turn", "adaptive", "balanced"]
TIGHT = {"router.vcs": 1, "router.buffer_flits": 2}
TWO_AHEAD = Trace(Messages.of(src=range(5), dst=[2, 3, 4, 0, 1], bytes=16 * 32))


def test_ring_with_one_vc_is_refused_with_its_cycle_named():
    cycle = ", ".join(rf"{i}->{(i + 1) % 5} \(VC 0\)" for i in range(5))
    with pytest.raises(InputError, match=f"ring:5: .*{cycle}; raise router.vcs"):
        build_wafer("ring:5", {**TIGHT, "router.routing": "dimension-order"})


@pytest.mark.parametrize("engine", ENGINES)
def test_refused_ring_really_hangs(engine):
    with pytest.raises(DeadlockError):
        simulate(TWO_AHEAD, unproved(build_wafer("ring:5", TIGHT), "dimension-order"), engine)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("mend", [{"router.vcs": 2, "router.routing": "dimension-order"}, {}])
def test_mended_ring_delivers(engine, mend):
    result = simulate(TWO_AHEAD, build_wafer("ring:5", TIGHT | mend), engine)
    assert result.tiles.ejected_flits.sum() == 80


def shuffled_burst(wafer, seed):
    messages = all_to_all(wafer, flits=6).messages
    return Trace(messages.take(np.random.default_rng(seed).permutation(len(messages))))


def test_adaptive_routing_needs_its_vcs_to_be_atomic():
    wafer = build_wafer("mesh:8x8", {"router.routing": "adaptive", "router.vcs": 2})
    careless = replace(wafer, routes=replace(wafer.routes, atomic_vcs=0))
    burst = shuffled_burst(wafer, seed=0)
    assert simulate(burst, wafer).tiles.ejected_flits.sum() == 64 * 64 * 6
    with pytest.raises(InputError, match="can deadlock"):
        prove(careless.network, careless.routes, vcs=2)
    with pytest.raises(DeadlockError):
        simulate(burst, careless)


def test_cycle_that_only_adaptive_hops_close_is_found():
    def dateline(query):
        to = (query.router + 1) % 6
        escape = Move(to, vcs=[int(query.router > query.destination)])
        return [escape, Move(to, [2], adaptive=True)]

    def forgetful(query):
        # State 1 means "has wrapped". An adaptive hop forgets it, and so leads back to VC 0.
        to = (query.router + 1) % 6
        escape = Move(to, vcs=[query.state], state=1 if to == 0 else query.state)
        return [escape, Move(to, [2], state=0, adaptive=True)]

    assert build_wafer("oneway-torus:6", routing=dateline).routes.atomic_vcs == 0b100
    build_wafer("oneway-torus:6", routing=lambda query: forgetful(query)[0])
    with pytest.raises(InputError, match="can deadlock"):
        build_wafer("oneway-torus:6", routing=forgetful)


def has_cycle(wafer):
    """The dependency graph by its definition, from every route in full."""
    atomic = {vc for vc in range(32) if wafer.routes.atomic_vcs >> vc & 1}
    plain, escapes = nx.DiGraph(), nx.DiGraph()
    for pair in itertools.permutations(wafer.live_tiles, 2):
        for _, hops in routes(wafer, *pair):
            channels = [[(link, vc) for vc in vcs] for link, vcs in hops]
            on_escape = [hop for hop in channels if hop[0][1] not in atomic]
            for graph, sequence in (plain, channels), (escapes, on_escape):
                for held, wanted in itertools.pairwise(sequence):
                    graph.add_edges_from(itertools.product(held, wanted))
    return not any(map(nx.is_directed_acyclic_graph, (plain, escapes)))


def test_proof_agrees_with_the_definition_on_random_routings():
    wafer = build_wafer("torus:5x3", {"router.vcs": 3})
    graph = nx.Graph(np.column_stack([wafer.network.link_src, wafer.network.link_dst]).tolist())
    hops = dict(nx.all_pairs_shortest_path_length(graph))
    verdicts = set()
    for seed in range(40):
        rng = np.random.default_rng(seed)
        slip_rate, adapts = rng.choice([0.03, 0.1, 0.3]), seed % 2

        def mostly_xy(query, rng=rng, slip_rate=slip_rate, adapts=adapts):
            here, goal = query.router, query.destination
            nearer = [to for to in query.neighbours if hops[to][goal] < hops[here][goal]]
            to = min(nearer, key=lambda to: to // 5 != here // 5)
            wraps_later = abs(here % 5 - goal % 5) > 2
            escape = Move(to, [wraps_later])
            if rng.random() < slip_rate:
                escape = Move(rng.choice(nearer), [rng.integers(2)])
            return [escape] + [Move(to, [2], adaptive=True) for to in nearer] * adapts

        candidate = unproved(wafer, "function", mostly_xy)
        try:
            prove(candidate.network, candidate.routes, vcs=3)
            refused = False
        except InputError:
            refused = True
        assert refused == has_cycle(candidate), seed
        verdicts.add((adapts, refused))
    assert len(verdicts) == 4


def test_adaptive_routing_without_an_escape_everywhere_is_refused():
    def onward(query):
        to = (query.router + 1) % 4
        return Move(to, vcs=[0]) if query.router == 0 else Move(to, vcs=[1], adaptive=True)

    with pytest.raises(InputError, match="can deadlock"):
        build_wafer("oneway-torus:4", routing=onward)


def random_graph(rng):
    """A random tree, or a one-way ring, with further links and 0 to 2 tiles a router."""
    size = int(rng.integers(3, 13))
    if rng.random() < 0.3:
        graph = nx.cycle_graph(rng.permutation(size).tolist(), nx.MultiDiGraph)
    else:
        graph = nx.MultiGraph([(router, int(rng.integers(router))) for router in range(1, size)])
    graph.add_edges_from(rng.choice(size, 2, False).tolist() for _ in range(rng.integers(2 * size)))
    for *_, link in graph.edges(data=True):
        link.update(latency_cycles=rng.choice([1, 1, 2, 5]), cycles_per_flit=rng.choice([1, 1, 3]))
    for router in range(3, size):
        graph.nodes[router]["tiles"] = rng.choice([0, 1, 1, 2])
    return graph


def check_every_routing(source, settings, seed):
    accepted = []
    for routing in ROUTINGS:
        try:
            wafer = build_wafer(source, {**settings, "router.routing": routing}, seed=seed)
        except InputError:
            continue
        accepted.append(routing)
        burst = shuffled_burst(wafer, seed)
        compiled, simpy = (simulate(burst, wafer, engine) for engine in ENGINES)
        assert compiled.messages.equals(simpy.messages)
        assert compiled.links.equals(simpy.links)
        assert (compiled.tiles.ejected_flits[wafer.live_tiles] == 6 * len(wafer.live_tiles)).all()
        assert compiled.cycles >= compiled.bound.cycles
    return accepted


@pytest.mark.parametrize("seed", range(24))
def test_random_damaged_graph_delivers_a_burst_on_both_engines(seed):
    rng = np.random.default_rng(seed)
    faults = {part: rng.uniform(0, 0.15) for part in ("tile_rate", "router_rate", "link_rate")}
    settings = {"router.buffer_flits": 2, "faults": {**faults, "keep_largest": True}}
    assert check_every_routing(random_graph(rng), settings, seed) == [
        "auto",
        "adaptive",
        "balanced",
    ]


@pytest.mark.parametrize(
    "source",
    [
        "mesh:2x2x3", "torus:4x3", "ring:8", "oneway-torus:4x3", "cmesh:3x2,concentration=2",
        "express:7x2,span=3", "flatfly:3x3", "hex:3x4", "hypercube:3", "round:4",
        "chiplets:2x1,chiplet=2x3",
    ],
)  # fmt: skip
def test_every_shape_delivers_a_burst_on_both_engines(source):
    accepted = check_every_routing(source, {"router.buffer_flits": 2}, seed=0)
    on_rows = source.partition(":")[0] not in ("hex", "round")
    assert accepted == (ROUTINGS if on_rows else ["auto", "adaptive", "balanced"])


@pytest.mark.parametrize("vcs", [1, 2, 4])
@pytest.mark.parametrize("seed", range(3))
def test_auto_survives_a_burst_on_a_larger_graph(vcs, seed):
    graph = nx.connected_watts_strogatz_graph(60, 4, 0.3, seed=seed)
    wafer = build_wafer(graph, {"router.vcs": vcs, "router.buffer_flits": 2})
    assert simulate(shuffled_burst(wafer, seed), wafer).tiles.ejected_flits.sum() == 60 * 60 * 6
