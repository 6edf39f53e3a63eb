"""The arrays that the kernels of the annealing share.

A net has a *slot* for each site that holds some of its pins. The slot keeps the sum of their
hazards, and the chance `miss` that none of them needs the net's row in a batch. A site's
*resources* are its injection port, its ejection port, and its time in each stage of work.
Hot loops make their indices unsigned, which skips the test for counting from the end.
"""

from typing import Any, NamedTuple

import numpy as np

from nocsim.jit.inlining import passed_whole

# The kinds of net, as in `expected.hypergraph`. They also number the two ports among the resources.
SENDS, RECEIVES = 0, 1
FIRST_STAGE = 2  # The stages of work are the resources from here on.
CENTRE_SITE, KIND, FIRST_SLOT, N_SLOTS = range(4)  # The columns of `Slots.of_net`.
int64: Any = np.int64  # All ids get this one type, so that each stage is compiled only once.


@passed_whole
class Nodes(NamedTuple):
    """The hypergraph, as the kernel reads it. Nothing here changes."""

    end_start: np.ndarray  # int64[node + 1], of the ends of edges that lie on the node
    far_end: np.ndarray  # int32[end], 2 * the other node + (SENDS or RECEIVES, as that one does)
    end_flits: np.ndarray  # float32[end]
    pin_start: np.ndarray  # int64[node + 1]
    pin_net: np.ndarray  # int32[pin]
    pin_hazard: np.ndarray  # float32[pin]
    pin_flits: np.ndarray  # float32[pin]; times a slot's miss, the flits that joining it would add
    pin_flits_held: np.ndarray  # float32[pin]; times its own slot's miss, the flits that it adds
    net_start: np.ndarray  # int64[node + 1], of the nets whose centre the node is
    net_flits: np.ndarray  # float32[net]
    work_cycles: np.ndarray  # float32[node, stage]
    size_bytes: np.ndarray  # float64[node]
    slowness: np.ndarray  # float32[stage, site]


@passed_whole
class Slots(NamedTuple):
    """A large net has a slot for every site, in order. A small one lists the sites that it uses."""

    of_net: np.ndarray  # int64[net, 4]
    site: np.ndarray  # uint16[slot]
    hazard: np.ndarray  # float64[slot]
    miss: np.ndarray  # float32[slot]


@passed_whole
class Totals(NamedTuple):
    """Where the nodes are, and what that adds up to on each site."""

    site_of: np.ndarray  # int32[node]
    n_nodes: np.ndarray  # int64[site]
    traffic: np.ndarray  # float64[src site, dst site], flits
    work_cycles: np.ndarray  # float64[stage, site]
    free_bytes: np.ndarray  # float64[site]


@passed_whole
class MovePrices(NamedTuple):
    """What a flit costs on each route, and what each resource of a site costs."""

    route: np.ndarray  # float32[kind, site of the centre, site of the pin], per flit
    resource: np.ndarray  # float32[resource, site], per flit or cycle; moves update it
    slope: np.ndarray  # float32[resource, site], how fast that price rises with use


@passed_whole
class Visits(NamedTuple):
    """The nodes to visit, in order."""

    node: np.ndarray  # int64[visit]
    window_start: np.ndarray  # int64[visit]
    window_stop: np.ndarray  # int64[visit]
    temperature: np.ndarray  # float64[visit]
    noise_start: np.ndarray  # int64[visit], of the visit's window + 1 numbers in `noise`
    noise: np.ndarray  # float32, drawn from the standard Gumbel distribution
    margin: np.ndarray  # float64[visit], set to how much more any other site would cost, or to 0


@passed_whole
class Scratch(NamedTuple):
    """Working space for one visit."""

    cost: np.ndarray  # float32[site], valid inside the window
    cost_bits: np.ndarray  # int32[site], the same memory
    flits: np.ndarray  # float32[2 * far site + kind], all zero between visits
    listed: np.ndarray  # int64, the entries of `flits` that are in use
    use: np.ndarray  # float32[resource], what the node uses on a site of mean speed
