"""The constants of the mappers that weigh traffic.

`aster` and `congestion` each have a `Tuning`, whose values are in the mapper's own file. `SHARED`
holds the constants that they have in common. Unless a line says otherwise, a value was found by
trial: by simulating the graphs of `analysis/mapper_study.py` and others like them on
`mesh:8x8`, and the web graph cnr-2000 on `mesh:32x32` with three seeds.

A *sweep* is one pass of the annealing over all nodes. *Effort* counts work and not time, so that a
run repeats: visiting one pin, or both ends of an edge, has an effort of 1.
"""

import math
from dataclasses import dataclass

Range = tuple[float, float]


@dataclass(frozen=True, kw_only=True)
class Tuning:
    """How long one mapper anneals, how hot, and what it sets prices on."""

    effort: float
    """For a wafer of up to 64 sites. Larger wafers get more."""
    least_sweeps: int
    """Over the single vertices, however large the graph is."""
    most_sweeps: int
    """On any one level of clusters."""
    coarsen_up_to_effort: float
    """On a graph whose sweep takes more effort, only single vertices move."""
    coarsest_temperatures: Range
    """At the start and the end of a level, as shares of the mean price of a node's traffic."""
    coarse_temperatures: Range
    finest_temperatures: Range

    traffic_powers: Range
    """The power of the smooth maximum over links and ports, at the start and the end of a level."""
    work_power: float
    port_weight: float
    """What a busy cycle of a port counts for, where one of a link counts for 1."""
    work_weight: float
    """The same for a cycle of arithmetic."""
    hop_weight: float
    """The same for the mean load of all links, which is traffic times distance over the links."""
    latency_weight: float
    """The same for the delay of the longest routes."""
    most_crowding: float = math.inf
    """A hop's price stops growing where the ports can overfill the links this many times."""


@dataclass(frozen=True)
class SharedTuning:
    """The constants that do not differ between mappers."""

    least_pins_served: float = 1.3
    """A row gets a net if, in a batch that holds its centre, more pins than this want it."""

    # The weighted graph that is partitioned first.
    pins_on_same_site: float = 0.02
    """The share of a net's other pins that are assumed to lie with a pin, before any is placed."""
    cut_share: float = 0.25
    """A guess at the share of the flits that will leave their site."""
    port_cycle_weight: float = 8.0
    """In a vertex's load, a cycle of its ports counts as so many cycles of its arithmetic."""
    most_traffic_weight: float = 0.8
    """The largest share of a vertex's load that is its traffic. The rest is its arithmetic."""
    comfortable_fill: float = 0.95
    """How full a site's memory may be planned to be."""
    scarce_memory_fill: float = 0.4
    """If the graph fills more than this share of the memory, size counts towards load too."""
    imbalance: float = 0.05
    """How far a part's load may exceed its share."""

    # The first placement.
    most_tries: int = 4
    edges_for_all_tries: int = 400_000
    """A graph gets as many tries as fit this many edges, which is about 0.2 s of METIS."""
    vertices_per_try: int = 500
    recursive_up_to_edges: int = 5_000_000
    """Recursive bisection goes over the graph once per level, which is too slow beyond this."""
    size_classes: int = 4
    """On a wafer of unequal sites, parts are swapped only within so many classes of size."""
    qap_steps_per_pair: int = 60
    most_qap_terms: int = 6 * 10**9
    """Steps of the QAP solver times sites. It keeps the solver to a few seconds."""

    # Coarsening.
    most_levels: int = 8
    clusters_per_site: int = 6
    """No cluster may outweigh a site's share of the graph divided by this."""
    worthwhile_shrink: float = 0.7
    """Coarsening stops when a level would keep more than this share of the nodes."""
    worthwhile_effort: float = 0.65
    """A level is left out if a sweep takes more than this share of the finer level's effort."""

    # Annealing.
    own_temperature: float = 0.2
    """At 0 all nodes have one temperature. At 1 each has its own, in proportion to its traffic."""
    coarse_effort_share: float = 0.6
    """The share of the effort that goes to clusters, and not to single vertices."""
    effort_growth: float = 0.7
    """The effort grows with this power of the number of sites."""
    node_effort: float = 7.0
    """Measured: what visiting a node costs beside its pins."""
    pricing_effort: float = 5000.0
    """Measured: what setting the prices costs, beside `pair_effort` for each pair of sites."""
    pair_effort: float = 0.5
    least_round_effort: float = 32_000.0
    """The visits of a round take this effort, and as much again as its pricing of pairs."""
    least_coarse_sweeps: int = 3
    small_graph_sweeps: int = 10
    nodes_per_sweep: int = 16
    """A small graph soon has nothing to gain. It gets a further sweep for every so many nodes."""
    rounds_per_sweep: tuple[int, int] = (2, 24)
    """The fewest and the most times that prices are set in a sweep."""
    quench_share: float = 0.08
    """The last part of the finest level, in which the temperature falls to zero."""

    # Which nodes are visited, and which sites they look at.
    rest_margin: float = 2.5
    """A node sits out a sweep for each so many temperatures by which its site beats the next."""
    longest_rest_share: float = 0.35
    """The most that a node sits out at a time, as a share of its level's sweeps."""
    window_sites: tuple[int, int] = (128, 1024)
    """How many sites a node looks at in one visit, in a narrow window and in a wide one."""
    wide_window_nodes: int = 150_000
    """On each level, so many of the nodes get wide windows."""
    nearby_sites: int = 9
    """The window is the one that holds one of the sites this near to a neighbour's site."""
    far_window_share: float = 0.02
    """The share of the visits that look at a random window instead."""
    full_row_share: float = 0.25
    """A net gets a slot for every site if it has pins for this share of them. This is for speed."""

    # Prices.
    sparse_flows_share: float = 0.1
    """Measured: below this share of all pairs of tiles, following each pair is the faster way."""
    price_step: float = 0.1
    """How far the prices of links and ports go towards their new values in a round."""
    least_port_slope: float = 0.15
    """Keeps nodes from rushing to an idle port. It is a share of a busy port's slope."""
    own_pass_from: float = 0.2
    """A backward pass with a smaller share of the flits is priced with the forward one."""
    crowding_power: float = 1.3
    """A hop's price grows with this power of how far the tiles' ports can overfill the links."""
    latency_softness: float = 0.12
    """A route that is longer by this share of the longest one costs e times as much."""

    sampled_slots: int = 50_000
    """The size of the sample from which the savings of multicasts and sums are judged."""

    # Memory.
    least_miss_share: float = 0.02
    """What even a cached row counts for, so that a tile needs no more copies than it must."""
    fitting_rounds: int = 8
    usable_spare_share: float = 0.5
    """The share of a tile's spare memory that one round of fitting may fill with vertices."""

    # Classes of virtual channels, fitted to simulated exchanges on rings and tori.
    other_class_weight: float = 0.1
    """What a flit counts for in the load of another class on the same link."""
    class_slowdown_power: float = 0.75
    """A class is slower than a whole link by the number of classes to this power."""
    longest_run_hops: int = 16
    """How many links ahead a class's load is averaged over, at most. It keeps a matrix sparse."""
    most_shifts: int = 16
    """How many shifts round a torus `aster` tries along each axis."""


SHARED = SharedTuning()
