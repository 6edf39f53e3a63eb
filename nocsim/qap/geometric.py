"""First guesses for the QAP solver, from geometry.

Each item gets coordinates from the eigenvectors of the flows, so that items with much flow between
them lie close together. That cloud of points is rotated to fit the places. Both are then halved
again and again, until each item is matched with one place. The numbers that are written inline
here, such as counts of iterations, were found by trial on shuffled grids.
"""

import itertools

import numpy as np
from scipy import sparse

from nocsim.base.rounding import on_grid
from nocsim.qap.tuning import TUNING

_NEGLIGIBLE = 1e-7  # A share too small to matter, but far above the rounding of a double.


def embed_distances(distance: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return coordinates that match the places' distances, by multidimensional scaling."""
    squares = np.square(distance, dtype=np.float64)
    squares /= max(float(squares.max()), 1.0)
    basis = rng.standard_normal((len(distance), min(len(distance), 2 * TUNING.most_dimensions)))
    for _ in range(6):
        basis = np.linalg.qr(_centred(squares @ _centred(basis)))[0]
    values, vectors = _eigenpairs(-basis.T @ (squares @ basis))
    values, vectors = (
        values[::-1][: TUNING.most_dimensions],
        vectors[:, ::-1][:, : TUNING.most_dimensions],
    )
    kept = max(1, np.count_nonzero(values > 0.15 * abs(values[0])))
    axes = basis @ vectors[:, :kept]
    points = (axes * np.sqrt(np.abs(values[:kept]))) @ _aligning_rotation(axes)
    return _straightened(on_grid(points), distance)


def _straightened(points: np.ndarray, distance: np.ndarray) -> np.ndarray:
    """Return exact grid coordinates if the points are a grid, and otherwise the points.

    Scaling bends the rows of a grid. But the difference between a place's distances to two
    adjacent corners depends only on its column, so it serves as a straight coordinate.
    """
    standard = points / np.maximum(points.std(axis=0), 1e-30)
    along_diagonal = standard.sum(axis=1)
    far_corners = (2 * standard - along_diagonal[:, None]).argmax(axis=0)
    straight = _centred((distance[along_diagonal.argmin()] - distance[far_corners]).T.astype(float))
    agreement = (straight * standard).mean(axis=0)
    return straight if (agreement > 0.97 * straight.std(axis=0)).all() else points


def geometric_starts(
    flow: np.ndarray, coordinates: np.ndarray, count: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """Return assignments in which items with much flow between them lie close together."""
    coordinates = _centred(np.asarray(coordinates, float))
    widest_first = np.argsort(-coordinates.std(axis=0), kind="stable")
    coordinates = coordinates[:, widest_first[: len(coordinates)]]
    cloud = _spectral_coordinates(flow, coordinates.shape[1], rng)
    plan = _plan_halving(coordinates)
    starts = []
    for attempt in range(count):
        # The leading eigenvectors usually are the axes; later attempts mix in the next ones.
        used = cloud[:, : coordinates.shape[1] + attempt % 3]
        rotation = rng.standard_normal((used.shape[1], coordinates.shape[1]))
        if attempt < 3:
            rotation = _aligning_rotation(used)[:, : coordinates.shape[1]]
        place_of = np.zeros(0, np.uint32)
        for _ in range(TUNING.most_rotations):
            left, sizes, right = np.linalg.svd(rotation, full_matrices=False)
            left *= sizes > _NEGLIGIBLE * sizes[0]  # Hexagons have three coordinates, but lie flat.
            before, place_of = place_of, _match(on_grid(used @ (left @ right)), plan)
            if np.array_equal(before, place_of):
                break
            rotation = used.T @ coordinates[place_of]
        starts.append(place_of)
    return starts


def _aligning_rotation(points: np.ndarray) -> np.ndarray:
    """Return the rotation that lines a box-shaped cloud of points up with the axes.

    It is the one with the least sum of fourth powers. It is needed because the
    eigenvectors of equal eigenvalues, as a square grid has, come at an arbitrary angle.
    """
    rotation = np.eye(points.shape[1])
    for _ in range(4):
        for pair in map(list, itertools.combinations(range(len(rotation)), 2)):
            x, y = (points @ rotation[:, pair]).T
            angle = np.angle(-np.sum((x + 1j * y) ** 4)) / 4
            cos, sin = np.cos(angle), np.sin(angle)
            rotation[:, pair] = rotation[:, pair] @ np.array([[cos, -sin], [sin, cos]])
    return rotation


def _eigenpairs(symmetric: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return what `eigh` does, but settle ties and signs so that rounding cannot change them."""
    nudges = _NEGLIGIBLE * np.abs(symmetric).max() * np.arange(len(symmetric))
    values, vectors = np.linalg.eigh(symmetric + np.diag(nudges))
    largest = np.take_along_axis(vectors, on_grid(np.abs(vectors)).argmax(axis=0)[None], axis=0)
    return values, vectors * np.sign(largest)


def _centred(points: np.ndarray) -> np.ndarray:
    return points - points.mean(axis=0)


def _spectral_coordinates(
    flow: np.ndarray, dimensions: int, rng: np.random.Generator
) -> np.ndarray:
    """Return coordinates for the items: the leading eigenvectors of a random walk on the flows.

    They are found by subspace iteration with a Chebyshev filter.
    """
    n = len(flow)
    weights = np.maximum(flow, 0, dtype=np.float64)
    degrees = weights.sum(axis=1)
    # Lingering on items of low degree keeps the eigenvectors straight at a grid's edges.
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

    basis = rng.standard_normal((n, min(n, dimensions + TUNING.spare_eigenvectors)))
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
    cloud = _centred(basis * scale[:, None])
    cloud = on_grid(cloud / np.maximum(cloud.std(axis=0), 1e-30))
    # On a long, thin grid the next eigenvectors repeat the first one's axis. Put those last.
    along_first = cloud[np.argsort(cloud[:, 0], kind="stable")]
    roughness = np.square(np.diff(along_first, axis=0)).mean(axis=0)
    repeats_first = roughness < 0.02
    repeats_first[0] = False
    return cloud[:, np.argsort(repeats_first, kind="stable")]


def halving_order(coordinates: np.ndarray) -> np.ndarray:
    """Return an order of the points in which each half, quarter and so on is a compact region."""
    return _plan_halving(np.asarray(coordinates, float))[1]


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
    """Return where to cut each sorted group: near its middle, and at a gap if there is one."""
    off_centre = np.abs(np.arange(len(values)) - (starts + sizes / 2)[group]) / sizes[group]
    width = np.maximum(values[starts + sizes - 1] - values[starts], 1e-30)
    gap = np.diff(values, prepend=values[0]) / width[group]
    badness = off_centre - np.minimum(gap, 0.3)
    badness[starts] = np.inf
    return np.lexsort((badness, group))[starts]


def _match(points: np.ndarray, plan: _Plan) -> np.ndarray:
    """Return each point's place, by halving the points as the places were halved."""
    levels, places = plan
    order = np.arange(len(points))
    for group, axis in levels:
        order = order[np.lexsort((points[order, axis], group))]
    place_of = np.empty(len(points), np.uint32)
    place_of[order] = places
    return place_of
