"""A routing in Python, for a 2-D mesh: `--set router.routing=topologies/west_first.py:route`."""

from nocsim.wafer import RouteQuery


def route(query: RouteQuery) -> list[int]:
    """Go west first if at all, and then by any shortest way. No turn leads west, so no cycle."""
    xy = query.network.router_xy
    ahead = xy[query.destination] - xy[query.router]
    if ahead[0] < 0:
        ahead[1] = 0
    return [router for router in query.neighbours if (xy[router] - xy[query.router]) @ ahead > 0]
