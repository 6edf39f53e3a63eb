"""Turns a flow matrix and a distance matrix into the `Costs` that the searches work on."""

import numpy as np

from nocsim.qap.anneal import Costs
from nocsim.qap.tuning import TUNING

_LARGEST_ENTRY = 2**29  # Sums and differences of entries must fit 32 bits.


def prepare_costs(
    flow: np.ndarray, distance: np.ndarray, items: np.ndarray, places: np.ndarray, fixed: np.ndarray
) -> Costs:
    """Return the instance on the free `items` and `places`. Rows of `fixed` are (item, place)."""
    flow, distance = _whole(flow), _whole(distance)
    linear = _linear_costs(flow, distance, items, places, fixed)
    flow, distance = flow[np.ix_(items, items)], distance[np.ix_(places, places)]
    np.fill_diagonal(flow, 0)
    np.fill_diagonal(distance, 0)
    if np.array_equal(distance, distance.T):
        flows, distances = (flow + flow.T)[None], distance[None]
    elif np.array_equal(flow, flow.T):
        flows, distances = flow[None], (distance + distance.T)[None]
    else:
        flows, distances = np.array([flow, flow.T]), np.array([distance, distance.T])
    linked = flows.any(axis=0)
    if linked.mean() >= TUNING.sparse_below:
        linked[:] = False
    rows, partners = np.nonzero(linked)
    return Costs(
        np.ascontiguousarray(flows),
        np.ascontiguousarray(distances),
        linear,
        np.searchsorted(rows, np.arange(len(items) + 1)).astype(np.int64),
        partners.astype(np.int32),
        np.ascontiguousarray(flows[:, rows, partners]),
        _nearest_places(distances.sum(axis=0, dtype=np.float32)),
    )


def total_cost(costs: Costs, place_of: np.ndarray) -> float:
    """Return the cost of an assignment, in the units of `costs` and without the fixed items."""
    if len(costs.partners):
        rows = np.repeat(place_of, np.diff(costs.partner_start))
        flows, distances = costs.partner_flow, costs.distance[:, rows, place_of[costs.partners]]
    else:
        flows, distances = costs.flow, costs.distance.take(place_of, 1).take(place_of, 2)
    cost = np.einsum("i,i->", flows.ravel(), distances.ravel(), dtype=np.float64) / 2
    if len(costs.linear):
        cost += costs.linear[np.arange(len(place_of)), place_of].sum()
    return float(cost)


def looks_like_flow(first: np.ndarray, second: np.ndarray) -> bool:
    """Return whether `first` is the flow matrix, judging by its more uneven entries.

    QAPLIB's files give the two matrices in either order.
    """

    def unevenness(matrix: np.ndarray) -> float:
        sizes = np.abs(matrix, dtype=np.float64)
        return float(sizes.std() / sizes.mean()) if sizes.any() else np.inf

    return unevenness(first) >= unevenness(second)


def _whole(matrix: np.ndarray) -> np.ndarray:
    """Return a matrix as int32, scaled so that the cost of a swap fits 63 bits.

    A matrix of whole numbers that are small enough keeps its values.
    """
    limit = min(_LARGEST_ENTRY - 1, (2.0**58 / len(matrix)) ** 0.5)
    largest = max(float(matrix.max()), -float(matrix.min()))
    if largest == 0 or (largest <= limit and np.array_equal(matrix, np.rint(matrix))):
        return matrix.astype(np.int32)
    return np.rint(matrix / np.float64(largest) * limit).astype(np.int32)


def _linear_costs(
    flow: np.ndarray, distance: np.ndarray, items: np.ndarray, places: np.ndarray, fixed: np.ndarray
) -> np.ndarray:
    """Return [item, place]: the cost of an item's flows to itself and to the fixed items."""
    own_flow, own_distance = flow.diagonal()[items], distance.diagonal()[places]
    if not len(fixed) and not (own_flow.any() and own_distance.any()):
        return np.zeros((0, 0))
    linear = np.outer(own_flow.astype(float), own_distance)
    for flows, distances in ((flow, distance), (flow.T, distance.T)):
        to_fixed = flows[np.ix_(items, fixed[:, 0])].astype(float)
        linear += to_fixed @ distances[np.ix_(places, fixed[:, 1])].T.astype(float)
    return linear


def _nearest_places(distance: np.ndarray) -> np.ndarray:
    np.fill_diagonal(distance, np.inf)
    count = max(1, min(TUNING.nearest_places, len(distance) - 1))
    # A full stable sort settles ties alike on every processor, which a selection does not.
    return np.argsort(distance, axis=1, kind="stable")[:, :count].astype(np.int32, order="C")
