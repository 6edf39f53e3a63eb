"""The placement from which `aster` and `congestion` start.

METIS cuts the graph into one part for each site. The QAP solver then chooses each part's site, so
that the sum of traffic times distance is small.
"""

import numpy as np

from nocsim.base.seeds import rng_for
from nocsim.graphs.partition import partition
from nocsim.mapping.expected.model import StepModel
from nocsim.mapping.mappers.weighted_graph import weigh_graph
from nocsim.mapping.problem import MappingProblem, draw_seed
from nocsim.mapping.refine.draft import Draft
from nocsim.mapping.tuning import SHARED
from nocsim.qap import solve_qap

_PORT_HOPS = 2  # A row that leaves its site also crosses an injection and an ejection port.


def first_placement(problem: MappingProblem, model: StepModel) -> np.ndarray:
    """Return a site for each vertex. Mappers that share their work and the model find it once."""
    hypergraph, sites = model.hypergraph, model.sites
    there = sites.between(sites.wafer.geometry.distances())
    # On one-way links, a gradient's way back is not as long as its row's way there.
    distances = there + np.float32(model.backward_share) * (there.T - there)
    inputs = (
        *(hypergraph.edges.data, hypergraph.edges.indices, hypergraph.edges.indptr),
        *(hypergraph.pins.data, hypergraph.pins.indices, hypergraph.pins.indptr),
        *(hypergraph.centre, hypergraph.kind, hypergraph.flits),
        *(hypergraph.work_cycles, hypergraph.size_bytes, model.slowness),
        *(sites.tiles, sites.room_bytes, sites.coordinates, distances),
    )
    rng = rng_for(problem.seed, "mapper", 1)
    return problem.shared.recall(
        (problem.seed, sites.n_ports, *inputs), lambda: _best_of_tries(model, distances, rng)
    )


def _best_of_tries(model: StepModel, distances: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Partition and assign a few times if the graph is small, and return the shortest result."""
    graph, n_sites = weigh_graph(model), len(model.sites)
    affordable = SHARED.edges_for_all_tries // (graph.edges.nnz + 4 * n_sites**2)
    useful = len(graph.vertices) // SHARED.vertices_per_try
    found = []
    for attempt in range(np.clip(min(affordable, useful), 1, SHARED.most_tries)):
        part_of = partition(
            graph.edges,
            n_sites,
            vertex_weights=graph.vertices,
            shares=graph.shares,
            imbalance=SHARED.imbalance,
            recursive=attempt % 2 == 0 and graph.edges.nnz < SHARED.recursive_up_to_edges,
            seed=draw_seed(rng),
        )
        traffic = Draft(model, part_of).traffic
        site_of_part = _assign_parts(traffic, distances, model.sites.coordinates, graph.shares, rng)
        lengths = distances[np.ix_(site_of_part, site_of_part)] + _PORT_HOPS
        found.append(((traffic * lengths).sum(), site_of_part[part_of]))
    return min(found, key=lambda outcome: outcome[0])[1]


def _assign_parts(
    traffic: np.ndarray,
    distances: np.ndarray,
    coordinates: np.ndarray,
    shares: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return each part's site. Part i was cut for site i, so it gets one with a similar share."""
    n_sites = len(shares)
    site_of_part = np.arange(n_sites)
    if not traffic.any():
        return site_of_part
    sizes = np.log(shares / shares.min())
    # Shares within 5% of each other are always in one class, or in two that are adjacent.
    size_class = (sizes / max(sizes.max() / SHARED.size_classes * 1.001, 0.05)).astype(int)
    classes = np.unique(size_class)
    steps = min(SHARED.qap_steps_per_pair * n_sites**2, SHARED.most_qap_terms // n_sites)
    # One class moves at a time. If there are several, each gets a second turn.
    for moving in np.tile(classes, min(len(classes), 2)):
        pinned = np.flatnonzero(size_class != moving)
        site_of_part = solve_qap(
            traffic,
            distances,
            steps=max(steps // len(classes), 1),
            seed=draw_seed(rng),
            pinned=dict(zip(pinned.tolist(), site_of_part[pinned].tolist(), strict=True)),
            start=site_of_part,
            coordinates=coordinates,
        ).permutation
    return site_of_part
