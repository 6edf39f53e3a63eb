"""A first placement from geometry: lay the items out in space, then match that to the places."""

import numpy as np
from scipy import sparse

_SPARE_DIRECTIONS = 6
_MAX_DIMENSIONS = 6


def embed_distances(distance: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return coordinates for the places by classical scaling, in as few dimensions as matter."""
    squares = np.square(distance, dtype=np.float32)
    squares /= max(float(squares.max()), 1.0)
    basis = rng.standard_normal((len(distance), min(len(distance), 2 * _MAX_DIMENSIONS)))
    for _ in range(6):
        basis = np.linalg.qr(_centred(squares @ _centred(basis).astype(np.float32)))[0]
    values, vectors = np.linalg.eigh(-basis.T @ (squares @ basis.astype(np.float32)))
    values, vectors = values[::-1][:_MAX_DIMENSIONS], vectors[:, ::-1][:, :_MAX_DIMENSIONS]
    kept = max(1, np.count_nonzero(values > 0.15 * abs(values[0])))
    return (basis @ vectors[:, :kept]) * np.sqrt(np.abs(values[:kept]))


def geometric_starts(
    flow: np.ndarray, coordinates: np.ndarray, count: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """Return placements in which items with much flow between them lie close together."""
    coordinates = _centred(np.asarray(coordinates, float))
    layout = _spectral_layout(flow, coordinates.shape[1], rng)
    plan = _plan_halving(coordinates)
    starts = []
    for attempt in range(count):
        # The leading eigenvectors usually are the axes; later attempts mix in the next ones.
        used = layout[:, : coordinates.shape[1] + attempt % 3]
        turn = rng.standard_normal((used.shape[1], coordinates.shape[1]))
        for _ in range(12):
            left, _, right = np.linalg.svd(turn, full_matrices=False)
            place_of = _match(used @ (left @ right), plan)
            turn = used.T @ coordinates[place_of]
        starts.append(place_of)
    return starts


def _centred(points: np.ndarray) -> np.ndarray:
    return points - points.mean(axis=0)


def _spectral_layout(flow: np.ndarray, dimensions: int, rng: np.random.Generator) -> np.ndarray:
    """The slowest modes of a random walk along the flows, by filtered subspace iteration."""
    n = len(flow)
    weights = np.maximum(flow, 0, dtype=np.float32)
    degrees = weights.sum(axis=1, dtype=np.float64)
    scale = 1 / np.sqrt(degrees + (degrees.mean() or 1.0) * 1e-4)
    weights *= scale[:, None]
    weights *= scale
    is_sparse = np.count_nonzero(weights) < 0.05 * weights.size
    walk = sparse.csr_array(weights) if is_sparse else weights
    steady = (1 / scale / np.linalg.norm(1 / scale)).astype(np.float32)[:, None]

    def step(vectors: np.ndarray) -> np.ndarray:
        return walk @ vectors - steady @ (steady.T @ vectors)

    basis = rng.standard_normal((n, min(n, dimensions + _SPARE_DIRECTIONS))).astype(np.float32)
    floor = 0.0
    for _ in range(12 if is_sparse else 4):
        # A Chebyshev polynomial that damps the eigenvalues from -1 to `floor`.
        centre, radius = (floor - 1) / 2, max((floor + 1) / 2, 0.1)
        before, now = basis, (step(basis) - centre * basis) / radius
        for _ in range(24 if is_sparse and floor > 0.9 else 4):
            before, now = now, 2 * (step(now) - centre * now) / radius - before
        basis = np.linalg.qr(now)[0]
        values, vectors = np.linalg.eigh(basis.T @ step(basis))
        basis, floor = basis @ vectors[:, ::-1], float(values[0])
    layout = _centred(basis * scale[:, None])
    return layout / np.maximum(layout.std(axis=0), 1e-30)


_Plan = tuple[list[tuple[np.ndarray, np.ndarray]], np.ndarray]


def _plan_halving(coordinates: np.ndarray) -> _Plan:
    """Halve the places again and again across their widest axis.

    Returns, for each level, the group and the axis at each rank, and the places in final order.
    """
    n = len(coordinates)
    order, ranks, starts = np.arange(n), np.arange(n), np.array([0])
    levels = []
    while len(starts) < n:
        points = coordinates[order]
        widths = np.maximum.reduceat(points, starts) - np.minimum.reduceat(points, starts)
        sizes = np.diff(starts, append=n)
        group = np.repeat(np.arange(len(starts)), sizes)
        axis = widths.argmax(axis=1)[group]
        order = order[np.lexsort((points[ranks, axis], group))]
        levels.append((group, axis))
        cuts = _cuts_between_rows(coordinates[order, axis], group, starts, sizes)
        starts = np.union1d(starts, cuts)
    return levels, order


def _cuts_between_rows(
    values: np.ndarray, group: np.ndarray, starts: np.ndarray, sizes: np.ndarray
) -> np.ndarray:
    """In each sorted group, a rank near the middle, where the values step up if they do."""
    off_centre = np.abs(np.arange(len(values)) - (starts + sizes / 2)[group]) / sizes[group]
    steps_up = np.diff(values, prepend=values[0]) > 1e-6 * np.ptp(values)
    badness = off_centre + 0.26 * ~steps_up
    badness[starts] = np.inf
    return np.lexsort((badness, group))[starts]


def _match(points: np.ndarray, plan: _Plan) -> np.ndarray:
    levels, places = plan
    order = np.arange(len(points))
    for group, axis in levels:
        order = order[np.lexsort((points[order, axis], group))]
    place_of = np.empty(len(points), np.uint32)
    place_of[order] = places
    return place_of
