"""Working out where a network's routers, tiles and links are drawn.

Lengths are in pitches. One pitch is the usual distance from a router to its nearest neighbour. A
link is drawn straight, or bent round the routers in its way, or as two short stubs if it wraps from
one edge of the wafer to the other.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from nocsim.wafer.network import Network

_SIDE_OFFSET = 0.1  # How far a link keeps to the right of the line between its routers.
_STUB = 0.66  # The length of each end of a wrap-around link.
_CLEARANCE = 0.2  # A link that would pass this near another router is bent.
_FIRST_TRACK = 0.36  # Bent links run beside their row on tracks, starting this far out.
_TRACK_SPACING = 0.11
_WIDEST_BAND = 0.9  # More tracks than fit this are squeezed together.
_PROBES = 24


@dataclass(frozen=True, eq=False)
class Strokes:
    """The lines that draw some links. A link that wraps around has two lines, one at each edge."""

    points: list[np.ndarray]  # float[point, 2] for each stroke, from source to destination
    link: np.ndarray  # int[stroke]
    bent: np.ndarray  # bool[stroke]
    outward: np.ndarray  # int[stroke]: 1 for a stub that leaves an edge, -1 for one that comes in


@dataclass(frozen=True, eq=False)
class FloorPlan:
    """The positions of everything in a drawing of one network."""

    router_xy: np.ndarray
    tile_xy: np.ndarray
    tile_side: np.ndarray  # float[tile], the side of its square
    links: Strokes
    dead_links: Strokes
    bent_width: float  # The most that leaves room between bent links.
    low: np.ndarray  # The corners of a box around everything.
    high: np.ndarray

    @property
    def size(self) -> np.ndarray:
        return self.high - self.low


def floor_plan_of(network: Network) -> FloorPlan:
    xy = _in_pitches(network.router_xy)
    dead = np.unique(np.sort(np.reshape(network.dead_links, (-1, 2)), axis=1), axis=0)
    # Dead links are laid out with the live ones, so that damage changes no link's shape.
    src = np.concatenate([network.link_src, dead[:, 0], dead[:, 1]]).astype(np.int64)
    dst = np.concatenate([network.link_dst, dead[:, 1], dead[:, 0]]).astype(np.int64)
    live = np.arange(len(src)) < network.n_links
    pair = np.where(live, src * len(xy) + dst, -1 - np.arange(len(src)))
    copy, _ = _rank_within(pair)
    blocked = _passes_a_router(xy, src, dst) | (copy > 0)
    wraps = _wraps_around(xy, src, dst, blocked) & (copy <= 1)
    heights, spacing = _track_heights(xy[src], xy[dst], copy, blocked & ~wraps)
    xy = xy * _room_for_tracks(xy[dst] - xy[src], heights)
    offsets = _SIDE_OFFSET * (live & np.isin(dst * len(xy) + src, pair))
    links, dead_links = (
        _strokes(xy[src[rows]], xy[dst[rows]], offsets[rows], heights[rows], wraps[rows])
        for rows in (live, ~live & (src < dst))
    )
    tile_xy, tile_side = _place_tiles(xy, network.tile_router)
    drawn = np.concatenate([*links.points, *dead_links.points, xy])
    low = np.minimum(drawn.min(axis=0) - 0.1, xy.min(axis=0) - 0.5)
    high = np.maximum(drawn.max(axis=0) + 0.1, xy.max(axis=0) + 0.5)
    return FloorPlan(xy, tile_xy, tile_side, links, dead_links, 0.7 * spacing, low, high)


def _in_pitches(router_xy: np.ndarray) -> np.ndarray:
    """Scale the routers' positions to pitches, and spread out routers that share a position."""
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
    """Return each tile's centre and side. The tiles of one router are set in rows around it."""
    rank, count = _rank_within(tile_router)
    columns = np.ceil(np.sqrt(count))
    cell = np.where(count > 1, 0.56, 0.46) / columns
    rows = np.ceil(count / columns)
    offset = np.column_stack([rank % columns - (columns - 1) / 2, rank // columns - (rows - 1) / 2])
    return xy[tile_router] + offset * cell[:, None], cell


def _passes_a_router(xy: np.ndarray, src: np.ndarray, dst: np.ndarray) -> np.ndarray:
    """Return bool[link]: whether a straight line between its ends would run over another router."""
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
    upright = _runs_along(inward).any(axis=1)
    clear = KDTree(xy).query(xy[ends] - 0.9 * heading)[0] > 0.55
    side = np.unique(np.column_stack([ends, heading.round(2)]), axis=0, return_inverse=True)[1]
    shortest = np.full(len(ends), np.inf)
    np.minimum.at(shortest, side.ravel(), length)
    wraps[long] = (upright & clear & (length <= shortest[side.ravel()])).reshape(2, -1).all(axis=0)
    return wraps


def _track_heights(
    start: np.ndarray, end: np.ndarray, copy: np.ndarray, bent: np.ndarray
) -> tuple[np.ndarray, float]:
    """Return how far to its right each link runs (0 if it is straight), and the tracks' spacing.

    A track is a line beside a row of routers, which bent links run along. Links share a track only
    if they are equally long and follow each other end to end. Longer links get tracks further out.
    """
    start, end = start[bent], end[bent]
    along, length = _unit(end - start), np.hypot(*(end - start).T).round(2)
    beside = start[:, 0] * along[:, 1] - start[:, 1] * along[:, 0]
    _, row = np.unique(np.column_stack([along, beside]).round(2), axis=0, return_inverse=True)
    offset = ((start * along).sum(axis=1).round(2) + 1e-6) % np.maximum(length, 0.01)
    keys = np.column_stack([row.ravel(), length, offset.round(2), copy[bent]])
    tracks, track_of = np.unique(keys, axis=0, return_inverse=True)
    rank, count = _rank_within(tracks[:, 0])
    spacing = min(_TRACK_SPACING, _WIDEST_BAND / count.max(initial=1))
    heights = np.zeros(len(bent))
    heights[bent] = _FIRST_TRACK + spacing * rank[track_of.ravel()]
    return heights, float(spacing)


def _room_for_tracks(spans: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """Return how much to stretch x and y, so that the tracks of two rows do not meet."""
    highest = (_runs_along(spans) * heights[:, None]).max(axis=0, initial=0)
    return np.maximum(2 * highest[::-1] + 2 * _TRACK_SPACING, 1)


def _runs_along(spans: np.ndarray) -> np.ndarray:
    """Return bool[link, axis]: whether the link is parallel to that axis."""
    return np.abs(_unit(spans)) > 0.999


def _strokes(
    start: np.ndarray, end: np.ndarray, offsets: np.ndarray, heights: np.ndarray, wraps: np.ndarray
) -> Strokes:
    """Return the links' lines, moved to their right by `offsets`, or by `heights` if bent."""
    along = _unit(end - start)
    right = along[:, ::-1] * [1, -1]
    bent = heights > 0
    straight = ~bent & ~wraps
    first, last = start + offsets[:, None] * right, end + offsets[:, None] * right
    rise = heights[:, None] * right
    ramp = np.minimum(0.2 + 0.3 * heights, np.hypot(*(end - start).T) / 3)[:, None] * along
    # A wrap-around link travels outward, so its right is the other side.
    leaves, enters = 2 * start - first, 2 * end - last
    points = [
        *np.stack([first, last], axis=1)[straight],
        *np.stack([leaves, leaves - _STUB * along], axis=1)[wraps],
        *np.stack([enters + _STUB * along, enters], axis=1)[wraps],
        *np.stack([start, start + ramp + rise, end - ramp + rise, end], axis=1)[bent],
    ]
    groups = straight, wraps, wraps, bent
    link = np.concatenate([np.flatnonzero(rows) for rows in groups])
    outward = np.repeat([0, 1, -1, 0], [rows.sum() for rows in groups])
    return Strokes(points, link, bent[link], outward)


def _rank_within(groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each item's place within its group, and the size of that group."""
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    rank = np.empty(len(groups), np.int64)
    order = np.argsort(group, kind="stable")
    rank[order] = np.arange(len(groups)) - (np.cumsum(sizes) - sizes)[group[order]]
    return rank, sizes[group]


def _around(rank: np.ndarray, count: np.ndarray) -> np.ndarray:
    """Return points spread evenly round the unit circle: the `rank`-th of `count` for each item."""
    angle = 2 * np.pi * rank / count
    return np.column_stack([np.cos(angle), np.sin(angle)])


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.hypot(*vectors.T), 1e-12)[:, None]
