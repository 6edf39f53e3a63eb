"""A plan's choices in words: a short label for each, and why it helps."""

from typing import NamedTuple

from nocsim.base.plugins import plugin_name
from nocsim.study.planning.choices import Choice

_DATAFLOW_REASONS = {
    "pull": "sends each row once to each tile that needs it",
    "push": "sends partial sums in place of rows",
    "cover": "sends the fewest rows and partial sums between each pair of tiles",
    "row-column": "lets the routers copy rows along a line and add sums along another",
    "data-parallel": "computes hidden rows again in place of sending them",
}
_ALL_REDUCE_REASONS = {
    "auto": "takes the fastest algorithm for each size of gradient",
    "multi-port": "keeps several of each tile's ports busy",
    "in-network": "has the routers add and copy, so that a tile sends each gradient only once",
}
_MAPPER_REASONS = {
    "aster": "keeps the vertices that exchange most close together",
    "congestion": "evens out the load on links, ports and tiles",
}


class Change(NamedTuple):
    names: tuple[str, ...]
    """The fields of `Choice` that it sets."""
    label: str
    reason: str
    """It completes a sentence that starts with "This"."""


def changes_between(start: Choice, plan: Choice) -> list[Change]:
    """List what the plan changes. The mapper is last, so it is not credited with the strategy."""
    dataflow, all_reduce = plugin_name(plan.dataflow), plugin_name(plan.all_reduce)
    changes = [
        _layer_1(start, plan),
        Change(
            ("feature_split",),
            f"split features {plan.feature_split} ways",
            f"leaves each tile 1/{plan.feature_split} of layer 1's weights to hold and all-reduce",
        ),
        Change(("tiles",), f"use {plan.tiles} tiles", "shortens the routes and the all-reduce"),
        Change(("dataflow",), f"{dataflow} dataflow", _DATAFLOW_REASONS.get(dataflow, "")),
        Change(("overlap",), "overlap", "starts the all-reduce while gradients are being computed"),
        Change(
            ("shard_update",), "shard the update", "updates each weight on one tile, not on all"
        ),
        Change(
            ("all_reduce",),
            f"{all_reduce} all-reduce",
            _ALL_REDUCE_REASONS.get(all_reduce, "needs fewer rounds of messages than the ring"),
        ),
        Change(
            ("mapper",),
            f"place with {plan.mapper}",
            _MAPPER_REASONS.get(plan.mapper, "spreads the vertices differently over the tiles"),
        ),
    ]
    return [c for c in changes if any(getattr(start, n) != getattr(plan, n) for n in c.names)]


def _layer_1(start: Choice, plan: Choice) -> Change:
    """Describe the order and the cache as one change, since a cache pays only in one order."""
    order = plan.order if isinstance(plan.order, str) else ", ".join(plan.order)
    if plan.feature_cache_mib == start.feature_cache_mib:
        return Change(("order",), order, "trades arithmetic against the width of the rows sent")
    reason = "keeps copies of other tiles' features in spare memory, so layer 1 need not send them"
    if plan.order != start.order:
        reason += f", and orders the layers to suit ({order})"
    return Change(("order", "feature_cache_mib"), "cache features", reason)
