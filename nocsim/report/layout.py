"""Where a network's routers, tiles and links are drawn, for figures and the HTML report alike.

Lengths are in pitches: one pitch is the usual distance from a router to the nearest other.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from nocsim.wafer.network import Network

_LANE = 0.1  # How far a link keeps to the right of the line between its routers.
_STUB = 0.62  # The length of each end of a wrap-around link.
_CLEARANCE = 0.2  # A link that would pass this near another router is bent.
_ARC_HEIGHTS = (0.3, 0.46)  # Below a half, so that the arcs of two rows do not meet.
_ARC_POINTS = 17
_PROBES = 24


@dataclass(frozen=True, eq=False)
class Strokes:
    """Lines that draw links. A wrap-around link has two: one leaves an edge and one comes in."""

    points: list[np.ndarray]  # float[point, 2] for each stroke, from source to destination
    link: np.ndarray  # int[stroke]
    bent: np.ndarray  # bool[stroke]
    wraps: np.ndarray  # bool[stroke]
    arc_width: float  # The most that leaves room between the bent ones.


@dataclass(frozen=True, eq=False)
class Layout:
    router_xy: np.ndarray
    tile_xy: np.ndarray
    tile_side: np.ndarray  # float[tile], the side of its square
    links: Strokes
    dead_links: Strokes
    low: np.ndarray  # The corners of a box around everything.
    high: np.ndarray

    @property
    def size(self) -> np.ndarray:
        return self.high - self.low


def lay_out(network: Network) -> Layout:
    xy = _in_pitches(network.router_xy)
    dead = np.unique(np.sort(np.reshape(network.dead_links, (-1, 2)), axis=1), axis=0)
    # Dead links are laid out with the live ones, so that damage changes no link's shape.
    src = np.concatenate([network.link_src, dead[:, 0]]).astype(np.int64)
    dst = np.concatenate([network.link_dst, dead[:, 1]]).astype(np.int64)
    blocked = _passes_a_router(xy, src, dst)
    wraps = _wraps_around(xy, src, dst, blocked)
    heights = _arc_heights(np.hypot(*(xy[dst] - xy[src]).T), blocked & ~wraps)
    lanes = np.zeros(len(src))
    live = np.arange(len(src)) < network.n_links
    lanes[live] = _lanes(src[live], dst[live], len(xy))
    links, dead_links = (
        _strokes(xy[src[rows]], xy[dst[rows]], lanes[rows], heights[rows], wraps[rows])
        for rows in (live, ~live)
    )
    tile_xy, tile_side = _place_tiles(xy, network.tile_router)
    drawn = np.concatenate([*links.points, *dead_links.points, xy])
    low = np.minimum(drawn.min(axis=0) - 0.1, xy.min(axis=0) - 0.5)
    high = np.maximum(drawn.max(axis=0) + 0.1, xy.max(axis=0) + 0.5)
    return Layout(xy, tile_xy, tile_side, links, dead_links, low, high)


def _in_pitches(router_xy: np.ndarray) -> np.ndarray:
    spots, spot_of = np.unique(np.asarray(router_xy, float), axis=0, return_inverse=True)
    if len(spots) > 1:
        spots = spots / np.median(KDTree(spots).query(spots, k=2)[0][:, 1])
    # Routers that share a spot go round it, far enough apart to be told from each other.
    rank, count = _rank_within(spot_of.ravel())
    crowd = count.max()
    radius = np.where(count > 1, 0.5 / np.sin(np.pi / np.maximum(count, 2)), 0)
    spread = 1.5 + 2 * radius.max() if crowd > 1 else 1
    return spots[spot_of.ravel()] * spread + radius[:, None] * _around(rank, count)


def _place_tiles(xy: np.ndarray, tile_router: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A router's tiles share its square, in rows."""
    rank, count = _rank_within(tile_router)
    columns = np.ceil(np.sqrt(count))
    cell = np.where(count > 1, 0.56, 0.46) / columns
    rows = np.ceil(count / columns)
    offset = np.column_stack([rank % columns - (columns - 1) / 2, rank // columns - (rows - 1) / 2])
    return xy[tile_router] + offset * cell[:, None], cell


def _passes_a_router(xy: np.ndarray, src: np.ndarray, dst: np.ndarray) -> np.ndarray:
    blocked = np.zeros(len(src), bool)
    length = np.hypot(*(xy[dst] - xy[src]).T)
    long = np.flatnonzero(length > 1.2)
    if not len(long):
        return blocked
    # Walk inward from the source, and test the router nearest each step against the line.
    start, along = xy[src[long], None], _unit(xy[dst[long]] - xy[src[long]])[:, None]
    reach = np.minimum(length[long] - 0.6, _PROBES / 2)
    steps = np.linspace(0.6, reach, _PROBES, axis=1)
    nearest = KDTree(xy).query(start + steps[..., None] * along)[1]
    away = xy[nearest] - start
    ahead = (away * along).sum(axis=2)
    aside = np.abs(away[..., 0] * along[..., 1] - away[..., 1] * along[..., 0])
    between = (ahead > 0.3) & (ahead < length[long, None] - 0.3)
    blocked[long] = (between & (aside < _CLEARANCE)).any(axis=1)
    return blocked


def _wraps_around(
    xy: np.ndarray, src: np.ndarray, dst: np.ndarray, blocked: np.ndarray
) -> np.ndarray:
    """Find the links that join the ends of a row or column which has no shorter long links."""
    wraps = np.zeros(len(src), bool)
    long = np.flatnonzero(blocked)
    if not len(long):
        return wraps
    ends = np.concatenate([src[long], dst[long]])
    inward = xy[np.concatenate([dst[long], src[long]])] - xy[ends]
    length = np.hypot(*inward.T)
    heading = _unit(inward)
    upright = np.abs(heading).max(axis=1) > 0.999
    clear = KDTree(xy).query(xy[ends] - 0.9 * heading)[0] > 0.55
    side = np.unique(np.column_stack([ends, heading.round(2)]), axis=0, return_inverse=True)[1]
    shortest = np.full(len(ends), np.inf)
    np.minimum.at(shortest, side.ravel(), length)
    wraps[long] = (upright & clear & (length <= shortest[side.ravel()])).reshape(2, -1).all(axis=0)
    return wraps


def _arc_heights(length: np.ndarray, bent: np.ndarray) -> np.ndarray:
    """Longer links arch higher, so that arcs nest. A straight link has height 0."""
    heights = np.zeros(len(length))
    kinds, kind = np.unique(length[bent].round(2), return_inverse=True)
    heights[bent] = np.linspace(*_ARC_HEIGHTS, max(len(kinds), 2))[kind]
    return heights


def _lanes(src: np.ndarray, dst: np.ndarray, n_routers: int) -> np.ndarray:
    """Each link's distance to the right of the centre line; 0 if it has the line to itself."""
    rank, count = _rank_within(src * n_routers + dst)
    shared = np.isin(dst * n_routers + src, src * n_routers + dst) | (count > 1)
    return shared * _LANE * (1 + 2 * rank)


def _strokes(
    start: np.ndarray, end: np.ndarray, lanes: np.ndarray, heights: np.ndarray, wraps: np.ndarray
) -> Strokes:
    along = _unit(end - start)
    right = along[:, ::-1] * [1, -1]
    bent = heights > 0
    straight = ~bent & ~wraps
    first, last = start + lanes[:, None] * right, end + lanes[:, None] * right
    # Half an ellipse leaves its routers steeply, which clears the ones next to them.
    angle = np.linspace(0, np.pi, _ARC_POINTS)[:, None]
    rise = (heights + np.maximum(lanes - _LANE, 0))[:, None] * right
    arcs = start[bent, None] + (end - start)[bent, None] * (1 - np.cos(angle)) / 2
    arcs = arcs + rise[bent, None] * np.sin(angle)
    # A wrap-around link travels outward, so its right is the other side.
    leaves, enters = 2 * start - first, 2 * end - last
    points = [
        *np.stack([first, last], axis=1)[straight],
        *np.stack([leaves, leaves - _STUB * along], axis=1)[wraps],
        *np.stack([enters + _STUB * along, enters], axis=1)[wraps],
        *arcs,
    ]
    link = np.concatenate([np.flatnonzero(rows) for rows in (straight, wraps, wraps, bent)])
    arc_width = np.clip(0.12 / max(len(np.unique(heights[bent])), 1), 0.025, 0.08)
    return Strokes(points, link, bent[link], wraps[link], float(arc_width))


def _rank_within(groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each item's place within its group, and the size of that group."""
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    rank = np.empty(len(groups), np.int64)
    order = np.argsort(group, kind="stable")
    rank[order] = np.arange(len(groups)) - (np.cumsum(sizes) - sizes)[group[order]]
    return rank, sizes[group]


def _around(rank: np.ndarray, count: np.ndarray) -> np.ndarray:
    angle = 2 * np.pi * rank / count
    return np.column_stack([np.cos(angle), np.sin(angle)])


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.hypot(*vectors.T), 1e-12)[:, None]
