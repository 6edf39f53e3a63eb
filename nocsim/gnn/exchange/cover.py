"""A minimum vertex cover of a bipartite graph, by König's theorem."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph


def covered_by_source(source_keys: np.ndarray, destination_keys: np.ndarray) -> np.ndarray:
    """Return which edges have their source in the cover; the rest have their destination in it.

    Of all minimum covers this is the one with most sources, whichever matching is found. A row
    can leave at once, whereas a partial sum must first be computed.
    """
    if len(source_keys) == 0:
        return np.zeros(0, bool)
    source = np.unique(source_keys, return_inverse=True)[1].astype(np.int32)
    destination = np.unique(destination_keys, return_inverse=True)[1].astype(np.int32)
    edges = sparse.csr_array((np.ones(len(source), bool), (source, destination)))
    mate_of_destination = csgraph.maximum_bipartite_matching(edges, perm_type="row")
    return np.asarray(~_reached_from_unmatched(edges, mate_of_destination)[source])


def _reached_from_unmatched(edges: sparse.csr_array, mate_of_destination: np.ndarray) -> np.ndarray:
    """Return the sources on alternating paths from the unmatched ones: those not in the cover."""
    root = edges.shape[0]
    unmatched = np.ones(root + 1, bool)
    unmatched[mate_of_destination] = False
    starts = np.flatnonzero(unmatched[:root]).astype(np.int32)
    # One step crosses an edge and returns by the matching. A root leads to every start.
    mates = mate_of_destination[edges.indices]
    heads = np.concatenate([np.where(mates < 0, root, mates), starts])
    steps = sparse.csr_array(
        (np.ones(len(heads)), heads, np.append(edges.indptr, len(heads)).astype(np.int32)),
        shape=(root + 1, root + 1),
    )
    reached = np.zeros(root + 1, bool)
    reached[csgraph.breadth_first_order(steps, root, return_predecessors=False)] = True
    return reached
