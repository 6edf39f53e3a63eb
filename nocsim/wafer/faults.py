"""Defects: which routers, tiles and links of a topology work."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from nocsim.base.errors import InputError
from nocsim.base.seeds import rng_for
from nocsim.wafer.spec import FaultSpec
from nocsim.wafer.topology import Topology

_ISLANDS_NAMED = 6
_IDS_NAMED = 8


class Alive(NamedTuple):
    routers: np.ndarray  # bool[router]
    tiles: np.ndarray  # bool[tile]
    links: np.ndarray  # bool[link of the topology]


def apply_faults(
    topology: Topology, faults: FaultSpec, computes: np.ndarray, seed: int, source: str
) -> Alive:
    """Return the parts that work after the listed defects and the randomly drawn ones.

    A wafer is refused if the tiles that compute, marked in `computes`, cannot all reach each other.
    """
    seed = seed if faults.seed is None else faults.seed
    routers = ~_drawn(topology.n_routers, faults.router_rate, seed, "routers")
    routers &= ~listed_ids(
        faults.routers, topology.n_routers, "router", f"{source}: faults.routers"
    )
    tiles = ~_drawn(topology.n_tiles, faults.tile_rate, seed, "tiles")
    tiles &= ~listed_ids(faults.tiles, topology.n_tiles, "tile", f"{source}: faults.tiles")
    pairs, pair_of_link = np.unique(_link_pairs(topology), return_inverse=True)
    links = ~_drawn(len(pairs), faults.link_rate, seed, "links")[pair_of_link]
    links &= ~listed_links(topology, faults.links, f"{source}: faults.links")

    alive = _attached(topology, Alive(routers, tiles, links))
    live = alive._replace(tiles=alive.tiles & computes)
    if not live.tiles.any():
        raise InputError(f"{source}: no live tile is left; set fewer faults, or let more compute")
    island = _largest_island(topology, live, faults.keep_largest, source)
    return _attached(topology, alive._replace(routers=island))


def listed_ids(ids: tuple[int, ...], count: int, noun: str, where: str) -> np.ndarray:
    """Return which of `count` routers or tiles are listed."""
    if ids and max(ids) >= count:
        raise InputError(f"{where}: there is no {noun} {max(ids)}; ids run from 0 to {count - 1}")
    return np.isin(np.arange(count), ids)


def listed_links(topology: Topology, pairs: tuple[tuple[int, int], ...], where: str) -> np.ndarray:
    """Return which links join a listed pair of routers, either way."""
    ends = np.array(pairs, np.int64).reshape(-1, 2)
    listed_ids(tuple(ends.ravel().tolist()), topology.n_routers, "router", where)
    wanted = ends.min(axis=1) * topology.n_routers + ends.max(axis=1)
    present = _link_pairs(topology)
    for a, b in ends[~np.isin(wanted, present)][:1]:
        neighbours = np.unique(topology.link_dst[topology.link_src == a])
        raise InputError(
            f"{where}: no link joins routers {a} and {b}; "
            f"the neighbours of router {a} are {_name_ids(neighbours)}"
        )
    return np.isin(present, wanted)


def _link_pairs(topology: Topology) -> np.ndarray:
    low, high = np.sort([topology.link_src, topology.link_dst], axis=0)
    return low * topology.n_routers + high


def _drawn(count: int, rate: float, seed: int, part: str) -> np.ndarray:
    """Mark that share of the parts at random. For one seed, a higher rate only adds defects."""
    return rng_for(seed, "faults", part).permutation(count) < int(rate * count + 0.5)


def _attached(topology: Topology, alive: Alive) -> Alive:
    """Mark the tiles and links of dead routers as dead too."""
    routers = alive.routers
    links = alive.links & routers[topology.link_src] & routers[topology.link_dst]
    return Alive(routers, alive.tiles & routers[topology.tile_router], links)


def _largest_island(
    topology: Topology, alive: Alive, keep_largest: bool, source: str
) -> np.ndarray:
    """Return which routers are in the connected part, or island, that has the most tiles."""
    ends = (topology.link_src[alive.links], topology.link_dst[alive.links])
    graph = coo_array((np.ones(len(ends[0])), ends), shape=(topology.n_routers,) * 2)
    _, island_of = connected_components(graph, connection="strong")
    live_tiles = np.flatnonzero(alive.tiles)
    tile_island = island_of[topology.tile_router[live_tiles]]
    islands, first, sizes = np.unique(tile_island, return_index=True, return_counts=True)
    islands = islands[np.lexsort((first, -sizes))]
    if len(islands) > 1 and not keep_largest:
        lines = [
            f"  {len(tiles)} {'tile' if len(tiles) == 1 else 'tiles'}: {_name_ids(tiles)}"
            for tiles in (live_tiles[tile_island == island] for island in islands[:_ISLANDS_NAMED])
        ]
        raise InputError(
            f"{source}: the wafer is split into {len(islands)} islands that cannot all reach each "
            "other; join them, or set faults.keep_largest=true to use only the first\n"
            + "\n".join(lines + ["  ..."] * (len(islands) > _ISLANDS_NAMED))
        )
    return island_of == islands[0]


def _name_ids(ids: np.ndarray) -> str:
    named = ", ".join(map(str, ids[:_IDS_NAMED])) or "none"
    return named + ", ..." * (len(ids) > _IDS_NAMED)
