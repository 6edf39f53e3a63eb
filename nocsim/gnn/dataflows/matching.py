"""Maximum bipartite matching by Pothen and Fan's depth-first searches.

SciPy's `maximum_bipartite_matching` revisits dead ends, and ran for over a minute on the cut of
a shuffled 300 x 300 grid.
"""

from typing import NamedTuple

import numpy as np

from nocsim.jit.kernels import lean_kernel, stage

UNMATCHED = -1


class Search(NamedTuple):
    """All int64. Sources and destinations are numbered apart."""

    starts: np.ndarray  # [source + 1], into `heads`
    heads: np.ndarray  # [edge], a destination
    mate: np.ndarray  # [destination], a source or UNMATCHED
    next_free: np.ndarray  # [source], the first edge whose head may still be unmatched
    seen_in: np.ndarray  # [source], the last round that visited it
    tried: np.ndarray  # [source], edges followed in that round
    path: np.ndarray  # [depth], a source
    via: np.ndarray  # [depth], the destination taken from it


@stage
def _free_head(search: Search, source: int) -> int:
    """Return a destination of the source that has no mate, or UNMATCHED."""
    while search.next_free[source] < search.starts[source + 1]:
        head = search.heads[search.next_free[source]]
        search.next_free[source] += 1
        if search.mate[head] == UNMATCHED:
            return head
    return UNMATCHED


@stage
def _unseen_head(search: Search, source: int, this_round: int) -> int:
    """Return a destination of the source whose mate this round has not visited yet."""
    # Scanning the edges in alternate directions saves most rounds.
    start, end = search.starts[source], search.starts[source + 1]
    while search.tried[source] < end - start:
        edge = start + search.tried[source] if this_round % 2 else end - 1 - search.tried[source]
        search.tried[source] += 1
        if search.seen_in[search.mate[search.heads[edge]]] != this_round:
            return search.heads[edge]
    return UNMATCHED


@stage
def _augment(search: Search, root: int, this_round: int) -> bool:
    """Match one more source by flipping an alternating path, and say whether there was one."""
    depth = 0
    search.path[0] = root
    while depth >= 0:
        source = search.path[depth]
        if search.seen_in[source] != this_round:
            search.seen_in[source], search.tried[source] = this_round, 0
        search.via[depth] = _free_head(search, source)
        if search.via[depth] != UNMATCHED:
            for step in range(depth + 1):
                search.mate[search.via[step]] = search.path[step]
            return True
        search.via[depth] = _unseen_head(search, source, this_round)
        if search.via[depth] == UNMATCHED:
            depth -= 1
        else:
            search.path[depth + 1] = search.mate[search.via[depth]]
            depth += 1
    return False


@lean_kernel
def match_round(search: Search, unmatched: np.ndarray, this_round: int) -> int:
    """Try once from each unmatched source. Move those that fail to the front, and count them."""
    n_left = 0
    for index in range(len(unmatched)):
        if not _augment(search, unmatched[index], this_round):
            unmatched[n_left] = unmatched[index]
            n_left += 1
    return n_left
