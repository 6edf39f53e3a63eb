"""The built-in algorithms. To add one, write its module and list it in `ALGORITHMS`."""

from collections.abc import Callable

from nocsim.collectives.algorithms.direct import plan_direct
from nocsim.collectives.algorithms.halving_doubling import plan_halving_doubling
from nocsim.collectives.algorithms.in_network import plan_in_network
from nocsim.collectives.algorithms.multi_port import plan_multi_port
from nocsim.collectives.algorithms.ring import plan_ring
from nocsim.collectives.algorithms.tree import plan_tree
from nocsim.collectives.job import CollectiveJob
from nocsim.collectives.schedule import SumAndSpread

ALGORITHMS: dict[str, Callable[[CollectiveJob], SumAndSpread]] = {
    "ring": plan_ring,
    "tree": plan_tree,
    "halving-doubling": plan_halving_doubling,
    "multi-port": plan_multi_port,
    "in-network": plan_in_network,
    "direct": plan_direct,
}
