"""From the name of a routing to its table."""

from nocsim.wafer.network import Network
from nocsim.wafer.routing.dimension_order import dimension_order_table
from nocsim.wafer.routing.proof import prove
from nocsim.wafer.spec import RouterSpec
from nocsim.wafer.table import RouteTable
from nocsim.wafer.topology import Lattice


def proved_routes(
    network: Network, lattice: Lattice | None, router: RouterSpec
) -> tuple[str, RouteTable]:
    """Return the routing that `router.routing` stands for here, and its table."""
    assert lattice is not None
    table = dimension_order_table(network, lattice, router.vcs, [range(len(lattice.shape))])
    prove(network, table, router.vcs)
    return "dimension-order", table
