"""A minimum vertex cover of a bipartite graph, by König's theorem."""

from itertools import count

import numpy as np

from nocsim.base.arrays import run_ends
from nocsim.gnn.exchange.matching import UNMATCHED, Search, match_round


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
