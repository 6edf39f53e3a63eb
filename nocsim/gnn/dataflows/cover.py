"""The `cover` dataflow, which sends the fewest rows and partial sums between each pair of tiles.

An edge between two tiles is served if its source's row travels or its destination's sum does. The
smallest such choice is a minimum vertex cover, which König's theorem gets from a maximum matching.
"""

from itertools import count

import numpy as np

from nocsim.base.arrays import pair_keys, run_ends
from nocsim.gnn.dataflows.base import Dataflow, PlacedEdges
from nocsim.gnn.dataflows.matching import UNMATCHED, Search, match_round


def _edge_tiles(edges: PlacedEdges) -> np.ndarray:
    cut, n_tiles = np.flatnonzero(edges.src_home != edges.dst_home), edges.wafer.n_tiles
    # A vertex and another tile belong to one pair of tiles, so one cover serves all pairs.
    row_travels = covered_by_source(
        pair_keys(edges.src[cut], edges.dst_home[cut], n_tiles),
        pair_keys(edges.dst[cut], edges.src_home[cut], n_tiles),
    )
    edge_tile = edges.src_home.copy()
    edge_tile[cut[row_travels]] = edges.dst_home[cut[row_travels]]
    return edge_tile


COVER = Dataflow(_edge_tiles)


def covered_by_source(source_keys: np.ndarray, destination_keys: np.ndarray) -> np.ndarray:
    """Return which edges have their source in the cover; the rest have their destination in it.

    Of all minimum covers this is the one with most sources, whichever matching is found. A row
    can leave at once, whereas a partial sum must first be computed.
    """
    order = np.argsort(source_keys)
    starts = np.append(0, np.flatnonzero(run_ends(source_keys[order])) + 1).astype(np.int64)
    destinations, heads = np.unique(destination_keys[order], return_inverse=True)
    mate = np.full(len(destinations), UNMATCHED, np.int64)
    work_arrays = np.zeros((4, len(starts) - 1), np.int64)
    search = Search(starts, heads.astype(np.int64), mate, starts.copy(), *work_arrays)

    # Sources with few edges have the least choice, so they choose first.
    unmatched = np.argsort(np.diff(starts), kind="stable").astype(np.int64)
    for this_round in count(1):
        n_left = match_round(search, unmatched, this_round)
        if n_left == len(unmatched):
            break
        unmatched = unmatched[:n_left]

    # The last round found nothing, so it saw all that alternating paths reach from the unmatched
    # sources. The sources that it did not see are the cover's.
    covered = np.empty(len(order), bool)
    covered[order] = np.repeat(search.seen_in != this_round, np.diff(starts))
    return covered
