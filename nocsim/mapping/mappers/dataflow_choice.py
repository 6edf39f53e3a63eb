"""Falling back on the `row-column` dataflow, where no placement under `cover` can match it.

On a dense graph nearly every row is wanted all over the wafer, wherever its home is. Copying and
adding in the routers then saves more than placing can. That credits the routers with more than
they have, so it is used only where even hashed homes would win by it, not wherever it would help.
"""

import numpy as np

from nocsim.base.progress import note
from nocsim.gnn import Placement
from nocsim.mapping.estimates import Estimate, estimate
from nocsim.mapping.mappers.baselines import map_scalagraph
from nocsim.mapping.problem import MappingProblem
from nocsim.wafer import Wafer

# Of the bytes under `cover`. Hashed homes break even at about this share, because their routes are
# longer and the two legs of `row-column` go one after the other.
_BREAK_EVEN_SHARE = 0.7
_MOST_BATCH_EDGES = 10_000_000  # Planning a larger step several times takes too long.


def choose_dataflow(tile_of: np.ndarray, problem: MappingProblem) -> Placement:
    """Keep the problem's dataflow, unless the user left it open and `scalagraph` would win."""
    placed = Placement(tile_of, problem.dataflow)
    if problem.workload.training.dataflow or not _routes_pass_every_stop(problem.wafer):
        return placed
    edges = sum(layer.edge_probability.sum(dtype=float) for layer in problem.profile.layers)
    if edges > _MOST_BATCH_EDGES:
        return placed
    hashed = Placement(map_scalagraph(problem), "row-column")
    as_placed, as_hashed = estimate(placed, problem), estimate(hashed, problem)
    fewer_bytes = as_hashed.traffic_bytes.sum() < _BREAK_EVEN_SHARE * as_placed.traffic_bytes.sum()
    if not fewer_bytes or _busiest_cycles(as_hashed) >= _busiest_cycles(as_placed):
        return placed
    merging = Placement(tile_of, "row-column")
    as_merging = estimate(merging, problem)
    # Hashed homes and the corners of `row-column` give a slow tile as much work as a fast one.
    speeds_differ = _speeds_differ(problem.wafer)
    cycles = _busiest_and_compute_cycles if speeds_differ else _busiest_cycles
    is_hashing_better = cycles(as_hashed) < cycles(as_merging) and as_hashed.memory_share <= 1
    chosen, as_chosen = (hashed, as_hashed) if is_hashing_better else (merging, as_merging)
    if speeds_differ and cycles(as_chosen) >= cycles(as_placed):
        return placed
    note(
        f"{problem.graph.name} on {problem.wafer.name}: congestion uses the row-column dataflow, "
        "as if routers could copy and add rows; set training.dataflow=cover to forbid it"
    )
    return chosen


def _busiest_cycles(found: Estimate) -> float:
    return max(found.link_cycles, found.port_cycles)


def _busiest_and_compute_cycles(found: Estimate) -> float:
    return _busiest_cycles(found) + found.compute_cycles


def _speeds_differ(wafer: Wafer) -> bool:
    speeds = wafer.dense_flops_per_cycle, wafer.sparse_flops_per_cycle
    return any(np.ptp(speed[wafer.live_tiles]) > 0 for speed in speeds)


def _routes_pass_every_stop(wafer: Wafer) -> bool:
    """A route that skips tiles or leaves their line could not really serve them in passing."""
    if wafer.grid is None:
        return False
    grid, live = wafer.grid, wafer.live_tiles
    surplus_hops = wafer.hops[np.ix_(live, live)]
    for along, size, wraps in zip(grid.coordinates[live].T, grid.shape, grid.wraps, strict=True):
        apart = np.abs(np.subtract.outer(along, along, dtype=np.float32))
        surplus_hops -= np.minimum(apart, size - apart) if wraps else apart
    return bool(np.abs(surplus_hops).max() < 1e-3)
