"""A first placement from geometry: lay the items out in space, then match that to the places."""

import itertools

import numpy as np
from scipy import sparse

from nocsim.base.rounding import on_grid

_SPARE_DIRECTIONS = 6
_MAX_DIMENSIONS = 6
_MOST_TURNS = 30
_NEGLIGIBLE = 1e-7  # As a share, yet far above the rounding of a double.


def embed_distances(distance: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return coordinates for the places by classical scaling, in as few dimensions as matter."""
    squares = np.square(distance, dtype=np.float64)
    squares /= max(float(squares.max()), 1.0)
    basis = rng.standard_normal((len(distance), min(len(distance), 2 * _MAX_DIMENSIONS)))
    for _ in range(6):
        basis = np.linalg.qr(_centred(squares @ _centred(basis)))[0]
    values, vectors = _eigenpairs(-basis.T @ (squares @ basis))
    values, vectors = values[::-1][:_MAX_DIMENSIONS], vectors[:, ::-1][:, :_MAX_DIMENSIONS]
    kept = max(1, np.count_nonzero(values > 0.15 * abs(values[0])))
    axes = basis @ vectors[:, :kept]
    points = (axes * np.sqrt(np.abs(values[:kept]))) @ _squaring_turn(axes)
    return _straightened(on_grid(points), distance)


def _straightened(points: np.ndarray, distance: np.ndarray) -> np.ndarray:
    """Scaling bends a grid's rows, but the distances to two adjacent corners differ by column."""
    standard = points / np.maximum(points.std(axis=0), 1e-30)
    along_diagonal = standard.sum(axis=1)
    far_corners = (2 * standard - along_diagonal[:, None]).argmax(axis=0)
    straight = _centred((distance[along_diagonal.argmin()] - distance[far_corners]).T.astype(float))
    agreement = (straight * standard).mean(axis=0)
    return straight if (agreement > 0.97 * straight.std(axis=0)).all() else points


def geometric_starts(
    flow: np.ndarray, coordinates: np.ndarray, count: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """Return placements in which items with much flow between them lie close together."""
    coordinates = _centred(np.asarray(coordinates, float))
    widest_first = np.argsort(-coordinates.std(axis=0), kind="stable")
    coordinates = coordinates[:, widest_first[: len(coordinates)]]
    layout = _spectral_layout(flow, coordinates.shape[1], rng)
    plan = _plan_halving(coordinates)
    starts = []
    for attempt in range(count):
        # The leading eigenvectors usually are the axes; later attempts mix in the next ones.
        used = layout[:, : coordinates.shape[1] + attempt % 3]
        turn = rng.standard_normal((used.shape[1], coordinates.shape[1]))
        if attempt < 3:
            turn = _squaring_turn(used)[:, : coordinates.shape[1]]
        place_of = np.zeros(0, np.uint32)
        for _ in range(_MOST_TURNS):
            left, sizes, right = np.linalg.svd(turn, full_matrices=False)
            left *= sizes > _NEGLIGIBLE * sizes[0]  # Hexagons have three coordinates, but lie flat.
            before, place_of = place_of, _match(on_grid(used @ (left @ right)), plan)
            if np.array_equal(before, place_of):
                break
            turn = used.T @ coordinates[place_of]
        starts.append(place_of)
    return starts


def _squaring_turn(points: np.ndarray) -> np.ndarray:
    """The rotation that lines a box-shaped cloud up with the axes: the least fourth moments.

    Eigenvectors of equal eigenvalues, as a square grid has, come at an arbitrary angle.
    """
    turn = np.eye(points.shape[1])
    for _ in range(4):
        for pair in map(list, itertools.combinations(range(len(turn)), 2)):
            x, y = (points @ turn[:, pair]).T
            angle = np.angle(-np.sum((x + 1j * y) ** 4)) / 4
            cos, sin = np.cos(angle), np.sin(angle)
            turn[:, pair] = turn[:, pair] @ np.array([[cos, -sin], [sin, cos]])
    return turn


def _eigenpairs(symmetric: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As `eigh`, but with equal eigenvalues set apart and signs fixed, not left to rounding."""
    nudges = _NEGLIGIBLE * np.abs(symmetric).max() * np.arange(len(symmetric))
    values, vectors = np.linalg.eigh(symmetric + np.diag(nudges))
    largest = np.take_along_axis(vectors, on_grid(np.abs(vectors)).argmax(axis=0)[None], axis=0)
    return values, vectors * np.sign(largest)


def _centred(points: np.ndarray) -> np.ndarray:
    return points - points.mean(axis=0)


def _spectral_layout(flow: np.ndarray, dimensions: int, rng: np.random.Generator) -> np.ndarray:
    """The slowest modes of a random walk along the flows, by filtered subspace iteration."""
    n = len(flow)
    weights = np.maximum(flow, 0, dtype=np.float64)
    degrees = weights.sum(axis=1)
    # A walk that lingers on items of low degree has modes that do not bend at a grid's edges.
    floored = np.maximum(degrees, max(np.median(degrees), (degrees.mean() or 1.0) * 1e-3))
    weights[np.diag_indices(n)] += floored - degrees
    scale = 1 / np.sqrt(floored)
    weights *= scale[:, None]
    weights *= scale
    is_sparse = np.count_nonzero(weights) < 0.05 * weights.size
    walk = sparse.csr_array(weights) if is_sparse else weights
    steady = (1 / scale / np.linalg.norm(1 / scale))[:, None]

    def step(vectors: np.ndarray) -> np.ndarray:
        return walk @ vectors - steady @ (steady.T @ vectors)

    basis = rng.standard_normal((n, min(n, dimensions + _SPARE_DIRECTIONS)))
    floor = 0.0
    for _ in range(12 if is_sparse else 4):
        # A Chebyshev polynomial that damps the eigenvalues from -1 to `floor`.
        centre, radius = (floor - 1) / 2, max((floor + 1) / 2, 0.1)
        before, now = basis, (step(basis) - centre * basis) / radius
        for _ in range(24 if is_sparse and floor > 0.9 else 4):
            before, now = now, 2 * (step(now) - centre * now) / radius - before
        basis = np.linalg.qr(now)[0]
        values, vectors = _eigenpairs(basis.T @ step(basis))
        basis, floor = basis @ vectors[:, ::-1], float(values[0])
    layout = _centred(basis * scale[:, None])
    layout = on_grid(layout / np.maximum(layout.std(axis=0), 1e-30))
    # The modes after the first may be overtones along the same long axis; those go last.
    along_first = layout[np.argsort(layout[:, 0], kind="stable")]
    roughness = np.square(np.diff(along_first, axis=0)).mean(axis=0)
    is_overtone = roughness < 0.02
    is_overtone[0] = False
    return layout[:, np.argsort(is_overtone, kind="stable")]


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
    width = np.maximum(values[starts + sizes - 1] - values[starts], 1e-30)
    gap = np.diff(values, prepend=values[0]) / width[group]
    badness = off_centre - np.minimum(gap, 0.3)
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
