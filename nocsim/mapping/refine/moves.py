"""Moving nodes between tiles, at given prices for traffic and for each tile's resources.

A net is one row that may cross the network: from its centre's tile to each tile that holds a pin
(SENDS), or the other way (RECEIVES). For each tile that it touches, a net has a slot with the
chance `miss` that no pin there needs the row in a batch. Chances multiply, so a slot also sums
its pins' hazards, -log(1 - chance), which are rounded so that the sum stays exact.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from nocsim.base.kernels import lean_kernel, stage

SENDS, RECEIVES = 0, 1
WORK = 2  # With the two ports above, the resources of a tile.
HOME, KIND, FIRST_SLOT, SLOTS = range(4)  # The columns of `Slots.of_net`.
CERTAIN_HAZARD = 30.0  # Smaller chances would soon be denormal, and slow.
_REACH = 5.0  # A tile that costs this many temperatures more than the best is never drawn.


class Nodes(NamedTuple):
    pin_start: np.ndarray  # int64[node + 1]
    pin_net: np.ndarray  # int32[pin]
    pin_hazard: np.ndarray  # float32[pin]
    pin_flits: np.ndarray  # float32[pin], what it adds to a tile where it is the only pin
    pin_odds: np.ndarray  # float32[pin], times its slot's miss: what it adds where it now is
    net_start: np.ndarray  # int64[node + 1], of the nets whose centre it is
    net_flits: np.ndarray  # float32[net]
    needs: np.ndarray  # float64[node, 3]: dense FLOPs, sparse FLOPs and bytes


class Slots(NamedTuple):
    """A large net has a slot for every tile, in order. A small one lists the fewer that it uses."""

    of_net: np.ndarray  # int64[net, 4]
    tile: np.ndarray  # uint16[slot]
    hazard: np.ndarray  # float64[slot]
    miss: np.ndarray  # float32[slot]


class Tiles(NamedTuple):
    of_node: np.ndarray  # int32[node]
    nodes: np.ndarray  # int64[tile], a count
    traffic: np.ndarray  # float64[src, dst], flits
    work: np.ndarray  # float64[tile], cycles
    free_bytes: np.ndarray  # float64[tile]
    cycles_per_flop: np.ndarray  # float32[2, tile], dense and sparse


class MovePrices(NamedTuple):
    route: np.ndarray  # float32[kind, tile of the centre, tile of the pin], per flit
    resource: np.ndarray  # float32[resource, tile], per unit; follows the moves
    slope: np.ndarray  # float32[resource, tile], how fast that price rises with use


class Scratch(NamedTuple):
    cost: np.ndarray  # float32[tile]
    flits: np.ndarray  # float32[kind * tile], all zero between nodes
    listed: np.ndarray  # int64[kind * tile + 1]
    demand: np.ndarray  # float32[2], the flits that the node sends and receives


@lean_kernel
def fill_slots(nodes: Nodes, slots: Slots, tiles: Tiles) -> None:
    """Enter every pin in its net, which adds up the traffic."""
    for node in range(len(tiles.of_node)):
        for pin in range(nodes.pin_start[node], nodes.pin_start[node + 1]):
            net, hazard = nodes.pin_net[pin], nodes.pin_hazard[pin]
            _add_hazard(nodes, slots, tiles, net, tiles.of_node[node], hazard)


@lean_kernel
def move_nodes(
    nodes: Nodes,
    slots: Slots,
    tiles: Tiles,
    prices: MovePrices,
    scratch: Scratch,
    visits: np.ndarray,
    temperatures: np.ndarray,
    draws: np.ndarray,
) -> int:
    """Redraw each visited node's tile with odds exp(-cost / temperature). Returns the moves."""
    moved = 0
    for visit in range(len(visits)):
        node = visits[visit]
        here = tiles.of_node[node]
        if tiles.nodes[here] == 1:
            continue
        _price_traffic(nodes, slots, prices, scratch, node, here)
        _price_resources(nodes, tiles, prices, scratch, node, here)
        there = _draw_tile(
            tiles, scratch, here, nodes.needs[node, 2], temperatures[visit], draws[visit]
        )
        if there != here:
            _move(nodes, slots, tiles, prices, scratch, node, there)
            moved += 1
    return moved


@stage
def _price_traffic(
    nodes: Nodes, slots: Slots, prices: MovePrices, scratch: Scratch, node: int, here: int
) -> None:
    cost, n_tiles = scratch.cost, len(scratch.cost)
    for tile in range(n_tiles):
        cost[tile] = 0
    scratch.demand[SENDS] = scratch.demand[RECEIVES] = 0
    listed = 0
    for pin in range(nodes.pin_start[node], nodes.pin_start[node + 1]):
        net = slots.of_net[nodes.pin_net[pin]]
        home, kind, flits = net[HOME], net[KIND], nodes.pin_flits[pin]
        first = np.uint64(net[FIRST_SLOT])  # Unsigned indices need no check for wrapping round.
        route, count, miss_here = prices.route[kind, home], net[SLOTS], np.float32(0)
        if count == n_tiles:
            for tile in range(np.uint64(n_tiles)):
                cost[tile] += flits * slots.miss[first + tile] * route[tile]
            miss_here = slots.miss[first + np.uint64(here)]
        else:
            # Pay for the whole row on every tile, less what the pins there pay already.
            listed = _gather_flits(scratch, listed, kind * n_tiles + home, flits)
            for slot in range(first, first + np.uint64(count)):
                touched, miss = slots.tile[slot], slots.miss[slot]
                cost[touched] -= flits * (np.float32(1) - miss) * route[touched]
                miss_here = miss if touched == here else miss_here
        cost[here] += miss_here * (nodes.pin_odds[pin] - flits) * route[here]
        scratch.demand[1 - kind] += miss_here * nodes.pin_odds[pin] * (home != here)
    for own in range(nodes.net_start[node], nodes.net_start[node + 1]):
        kind, first = slots.of_net[own, KIND], slots.of_net[own, FIRST_SLOT]
        for slot in range(first, first + slots.of_net[own, SLOTS]):
            flits = nodes.net_flits[own] * (np.float32(1) - slots.miss[slot])
            listed = _gather_flits(scratch, listed, (1 - kind) * n_tiles + slots.tile[slot], flits)
            scratch.demand[kind] += flits * (slots.tile[slot] != here)
    for entry in range(listed):
        index = scratch.listed[entry]
        kind = np.int64(index >= n_tiles)
        flits, route = scratch.flits[index], prices.route[kind, index - kind * n_tiles]
        scratch.flits[index] = 0
        for tile in range(n_tiles):
            cost[tile] += flits * route[tile]


@stage
def _gather_flits(scratch: Scratch, listed: int, index: int, flits: np.float32) -> int:
    """Gather flits by the tile at the other end, so that each row of prices is added once."""
    scratch.listed[listed] = index
    listed += (scratch.flits[index] == 0) & (flits > 0)
    scratch.flits[index] += flits
    return listed


@stage
def _price_resources(
    nodes: Nodes, tiles: Tiles, prices: MovePrices, scratch: Scratch, node: int, here: int
) -> None:
    cost, price, slope, half = scratch.cost, prices.resource, prices.slope, np.float32(0.5)
    dense, sparse = np.float32(nodes.needs[node, 0]), np.float32(nodes.needs[node, 1])
    sent, received = scratch.demand[SENDS], scratch.demand[RECEIVES]
    for tile in range(len(cost)):
        cycles = dense * tiles.cycles_per_flop[0, tile] + sparse * tiles.cycles_per_flop[1, tile]
        cost[tile] += (
            cycles * (price[WORK, tile] + half * cycles * slope[WORK, tile])
            + sent * (price[SENDS, tile] + half * sent * slope[SENDS, tile])
            + received * (price[RECEIVES, tile] + half * received * slope[RECEIVES, tile])
        )
    # The prices on its own tile have the node's use in them already.
    cost[here] -= (
        slope[WORK, here] * _cycles(nodes, tiles, node, here) ** 2
        + slope[SENDS, here] * sent**2
        + slope[RECEIVES, here] * received**2
    )


@stage
def _draw_tile(
    tiles: Tiles, scratch: Scratch, here: int, size_bytes: float, temperature: float, draw: float
) -> int:
    cost, reach = scratch.cost, np.float32(_REACH * temperature)
    best, least, count = here, cost[here], 0
    limit = least + reach
    for tile in range(len(cost)):
        if cost[tile] <= limit and (tile == here or size_bytes <= tiles.free_bytes[tile]):
            scratch.listed[count] = tile
            count += 1
            if cost[tile] < least:
                best, least, limit = tile, cost[tile], cost[tile] + reach
    if count == 1 or reach <= 0:
        return best
    total, coldness = np.float32(0), np.float32(1 / temperature)
    for index in range(count):
        tile = scratch.listed[index]
        if cost[tile] <= limit:
            total += math.exp((least - cost[tile]) * coldness)
        cost[tile] = total
    for index in range(count):
        if cost[scratch.listed[index]] > draw * total:
            return scratch.listed[index]
    return best


@stage
def _move(
    nodes: Nodes,
    slots: Slots,
    tiles: Tiles,
    prices: MovePrices,
    scratch: Scratch,
    node: int,
    to: int,
) -> None:
    tile: Any
    for tile, sign in ((np.int64(tiles.of_node[node]), -1), (np.int64(to), 1)):
        for pin in range(nodes.pin_start[node], nodes.pin_start[node + 1]):
            _add_hazard(nodes, slots, tiles, nodes.pin_net[pin], tile, sign * nodes.pin_hazard[pin])
        for own in range(nodes.net_start[node], nodes.net_start[node + 1]):
            slots.of_net[own, HOME] = tile
            first = slots.of_net[own, FIRST_SLOT]
            for slot in range(first, first + slots.of_net[own, SLOTS]):
                flits = sign * np.float64(nodes.net_flits[own]) * (1.0 - slots.miss[slot])
                _add_traffic(slots, tiles, own, slots.tile[slot], flits)
        cycles, size = sign * _cycles(nodes, tiles, node, tile), sign * nodes.needs[node, 2]
        tiles.nodes[tile] += sign
        tiles.work[tile] += cycles
        tiles.free_bytes[tile] -= size
        prices.resource[WORK, tile] += prices.slope[WORK, tile] * cycles
        for port in range(2):
            prices.resource[port, tile] += prices.slope[port, tile] * sign * scratch.demand[port]
    tiles.of_node[node] = to


@stage
def _cycles(nodes: Nodes, tiles: Tiles, node: int, tile: int) -> float:
    dense, sparse = nodes.needs[node, 0], nodes.needs[node, 1]
    return dense * tiles.cycles_per_flop[0, tile] + sparse * tiles.cycles_per_flop[1, tile]


@stage
def _add_hazard(
    nodes: Nodes, slots: Slots, tiles: Tiles, net: int, tile: int, hazard: float
) -> None:
    first, count = slots.of_net[net, FIRST_SLOT], slots.of_net[net, SLOTS]
    listed = count < len(tiles.work)
    slot = first if listed else first + tile
    while listed and slot < first + count and slots.tile[slot] != tile:
        slot += 1
    if slot == first + count:
        slots.tile[slot], slots.hazard[slot], slots.miss[slot] = tile, 0, 1
        slots.of_net[net, SLOTS] += 1
    before, total = np.float64(slots.miss[slot]), slots.hazard[slot] + hazard
    slots.hazard[slot] = total
    slots.miss[slot] = math.exp(np.float32(-total)) if total < CERTAIN_HAZARD else 0
    _add_traffic(slots, tiles, net, tile, nodes.net_flits[net] * (before - slots.miss[slot]))
    if listed and total == 0:
        last = first + count - 1
        slots.tile[slot], slots.hazard[slot] = slots.tile[last], slots.hazard[last]
        slots.miss[slot] = slots.miss[last]
        slots.of_net[net, SLOTS] -= 1


@stage
def _add_traffic(slots: Slots, tiles: Tiles, net: int, tile: int, flits: float) -> None:
    home = slots.of_net[net, HOME]
    if slots.of_net[net, KIND] == SENDS:
        tiles.traffic[home, tile] += flits
    else:
        tiles.traffic[tile, home] += flits
