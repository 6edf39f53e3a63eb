"""A placement that is being improved, with running totals of its traffic and work."""

import numpy as np
from scipy import sparse

from nocsim.base.rounding import in_single
from nocsim.mapping.expected.hypergraph import Hypergraph
from nocsim.mapping.expected.model import StepModel
from nocsim.mapping.expected.sites import Flows
from nocsim.mapping.refine import state
from nocsim.mapping.refine.moves import move_nodes
from nocsim.mapping.refine.tally import count_traffic
from nocsim.mapping.tuning import SHARED


class Draft:
    """The site of each node of a model's hypergraph. `totals` is kept true through every move."""

    def __init__(self, model: StepModel, site_of: np.ndarray) -> None:
        hypergraph, n_sites = model.hypergraph, len(model.sites)
        self.nodes = _kernel_nodes(model)
        self.slots = _empty_slots(hypergraph, site_of, n_sites)
        work = [np.bincount(site_of, cycles, n_sites) for cycles in self.nodes.work_cycles.T]
        self.totals = state.Totals(
            site_of=site_of.astype(np.int32),
            n_nodes=np.bincount(site_of, minlength=n_sites).astype(np.int64),
            traffic=np.zeros((n_sites, n_sites)),
            work_cycles=np.array(work) * model.slowness,
            free_bytes=model.sites.free_bytes(hypergraph.size_bytes, site_of),
        )
        cost = np.zeros(n_sites, np.float32)
        self._scratch = state.Scratch(
            cost=cost,
            cost_bits=cost.view(np.int32),
            flits=np.zeros(2 * n_sites, np.float32),
            listed=np.zeros(2 * n_sites + 1, np.int64),
            use=np.zeros(state.FIRST_STAGE + len(work), np.float32),
        )
        count_traffic(self.nodes, self.slots, self.totals)

    @property
    def traffic(self) -> np.ndarray:
        """Expected flits by [src site, dst site], all counted in the direction of the edges.

        It is the running total itself, so the next move changes it.
        """
        np.fill_diagonal(self.totals.traffic, 0)  # What stays on a site is not traffic.
        return self.totals.traffic

    @property
    def flows(self) -> Flows:
        """The same traffic, as a list of the pairs of sites that have any."""
        traffic = self.traffic
        src, dst = np.divmod(np.flatnonzero(traffic > 0), len(traffic))
        return Flows(src, dst, traffic[src, dst])

    def visit(self, visits: state.Visits, prices: state.MovePrices) -> int:
        """Let each of the visited nodes draw its site afresh, and return how many moved."""
        return move_nodes(self.nodes, self.slots, self.totals, prices, self._scratch, visits)


def _kernel_nodes(model: StepModel) -> state.Nodes:
    hypergraph, pins = model.hypergraph, model.hypergraph.pins
    net_start = np.searchsorted(hypergraph.centre, np.arange(hypergraph.n_nodes + 1))
    # An edge has an end at each of its nodes. The far node of the first half SENDS.
    ends = sparse.hstack([hypergraph.edges, hypergraph.edges.T.tocsr()], format="csr")
    kind, far_node = np.divmod(ends.indices.astype(np.int32, copy=False), hypergraph.n_nodes)
    return state.Nodes(
        end_start=ends.indptr.astype(np.int64),
        far_end=2 * far_node + kind,
        end_flits=ends.data,
        pin_start=pins.indptr.astype(np.int64),
        pin_net=pins.indices.astype(np.int32, copy=False),
        pin_hazard=pins.data,
        pin_flits=hypergraph.pin_flits,
        pin_flits_held=hypergraph.pin_flits * in_single(np.exp, pins.data),
        net_start=net_start.astype(np.int64),
        net_flits=hypergraph.flits,
        work_cycles=np.ascontiguousarray(hypergraph.work_cycles, np.float32),
        size_bytes=np.ascontiguousarray(hypergraph.size_bytes, np.float64),
        slowness=model.slowness,
    )


def _empty_slots(hypergraph: Hypergraph, site_of: np.ndarray, n_sites: int) -> state.Slots:
    """Make room for a slot per pin, or per site if the net is large, since that needs no search."""
    n_pins = np.bincount(hypergraph.pins.indices, minlength=len(hypergraph.centre))
    is_large = n_pins >= SHARED.full_row_share * n_sites
    room = np.where(is_large, n_sites, n_pins)
    first = np.cumsum(room) - room
    columns = site_of[hypergraph.centre], hypergraph.kind, first, is_large * n_sites
    site = (np.arange(room.sum()) - np.repeat(first, room)).astype(np.uint16)
    of_net = np.column_stack(columns).astype(np.int64, order="C")
    return state.Slots(of_net, site, np.zeros(len(site)), np.ones(len(site), np.float32))
