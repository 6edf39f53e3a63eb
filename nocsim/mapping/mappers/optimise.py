"""The steps that `aster` and `congestion` have in common, under any strategy.

The two mappers differ only in how they improve a placement, which is by annealing at their own
prices. The strategy settles what the sites are, and which rows travel.
"""

from collections.abc import Callable

import numpy as np

from nocsim.base.arrays import ranges
from nocsim.gnn import Placement, layer_costs
from nocsim.gnn.dataflows import find_dataflow
from nocsim.gnn.strategy.groups import tile_groups
from nocsim.mapping.expected.model import StepModel, model_homes, model_step
from nocsim.mapping.expected.sites import Sites
from nocsim.mapping.mappers.first_placement import first_placement
from nocsim.mapping.memory import check_room, fit_vertices, fit_whole_account
from nocsim.mapping.problem import MappingProblem
from nocsim.mapping.refine.visits import Windows
from nocsim.mapping.tuning import SHARED

Improve = Callable[[StepModel, np.ndarray, Windows], np.ndarray]
"""Takes a model, each vertex's site, and the windows that it may move in. Returns better sites."""


def optimise(problem: MappingProblem, improve: Improve) -> np.ndarray:
    """Return each vertex's home tile."""
    check_room(problem)
    sites = _sites(problem)
    model, site_of = _start(problem, sites)
    site_of = improve(model, site_of, Windows.over(sites))
    tile_of = _deal_to_members(problem, sites, site_of)
    if sites.n_members > 1 and _homes_exchange_rows(problem):
        tile_of = _improve_within_groups(problem, sites, tile_of, improve)
    return fit_whole_account(problem, tile_of, model.hypergraph.node_flits)


def _sites(problem: MappingProblem) -> Sites:
    """Return the groups if the first layer's rows travel between groups, and else the tiles."""
    wafer, workload = problem.wafer, problem.workload
    if _moves_raw_features(problem) or _is_data_parallel(problem):
        tiles = tile_groups(wafer, workload).members
    else:
        tiles = wafer.live_tiles[:, None]
    return Sites.of(wafer, tiles, problem.profile.weight_bytes).in_compact_order()


def _start(problem: MappingProblem, sites: Sites) -> tuple[StepModel, np.ndarray]:
    """Return the model of the step, and a first site for each vertex."""
    # Whatever the dataflow, the parts are cut for `cover`, so that mappers can share them.
    dataflow = problem.dataflow if _is_data_parallel(problem) else "cover"
    model, miss_share = model_step(problem, sites, dataflow), None
    site_of = first_placement(problem, model)
    # A copy that its tile must transform, or build on, costs about as much as fetching a row.
    copies_are_free = _moves_raw_features(problem) and not _is_data_parallel(problem)
    if problem.workload.training.feature_cache_mib and copies_are_free:
        miss_share = _miss_share(problem, sites, site_of)
    if miss_share is not None:
        model = model_step(problem, sites, dataflow, miss_share)
        site_of = first_placement(problem, model)
    site_of = fit_vertices(problem, sites, site_of, model.hypergraph.node_flits)
    if dataflow != problem.dataflow:
        model = model_step(problem, sites, problem.dataflow, miss_share)
    return model, site_of


def _miss_share(problem: MappingProblem, sites: Sites, site_of: np.ndarray) -> np.ndarray | None:
    """Return the share of each vertex's input rows that the cache would not serve on these sites.

    Return None if it would serve nothing, so that a cache without room changes no placement.
    """
    graph, tile_of = problem.graph, _deal_to_members(problem, sites, site_of)
    cache = problem.with_cache(Placement(tile_of, problem.dataflow)).cache
    if cache is None or cache.nnz == 0:
        return None
    n, src, user = graph.n_vertices, graph.in_edges.indices, site_of.repeat(graph.in_degrees)
    is_cut = site_of[src] != user
    src, chance = src[is_cut], problem.profile.layers[0].edge_probability[is_cut]
    wanted = np.bincount(src, chance, n)
    missed = np.bincount(src, chance * ~cache[sites.tiles[user[is_cut], 0], src], n)
    # A vertex that no other site wants yet is taken to fare as the others do on average.
    share = np.full(n, missed.sum() / wanted.sum())
    np.divide(missed, wanted, out=share, where=wanted > 0)
    return share.clip(min=SHARED.least_miss_share).astype(np.float32)


def _deal_to_members(problem: MappingProblem, sites: Sites, site_of: np.ndarray) -> np.ndarray:
    """Return each vertex's tile. A group's vertices go to its members in turn, busiest first."""
    if sites.n_members == 1:
        return np.asarray(sites.tiles[site_of, 0])
    order = np.lexsort((-problem.profile.layers[0].destination_probability, site_of))
    turn = np.empty(len(order), np.int64)
    turn[order] = ranges(0, np.bincount(site_of))
    return np.asarray(sites.tiles[site_of, turn % sites.n_members])


def _improve_within_groups(
    problem: MappingProblem, groups: Sites, tile_of: np.ndarray, improve: Improve
) -> np.ndarray:
    """Return better home tiles, without moving any vertex to another group."""
    tiles = Sites.of(problem.wafer, groups.tiles.reshape(-1, 1), problem.profile.weight_bytes)
    windows = Windows.closed(groups.n_members)
    site_of = improve(model_homes(problem, tiles), tiles.site_of_tile[tile_of], windows)
    return np.asarray(tiles.tiles[site_of, 0])


def _moves_raw_features(problem: MappingProblem) -> bool:
    return not layer_costs(problem.graph, problem.workload)[0].transform_first


def _is_data_parallel(problem: MappingProblem) -> bool:
    return find_dataflow(problem.dataflow).is_data_parallel


def _homes_exchange_rows(problem: MappingProblem) -> bool:
    """Return whether any layer after the first sends rows."""
    return problem.workload.n_layers > 1 and not _is_data_parallel(problem)
