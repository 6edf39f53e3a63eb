"""The built-in topologies, by kind."""

import math
from dataclasses import replace

import numpy as np

from nocsim.base.errors import InputError
from nocsim.wafer.limits import MAX_ROUTERS, check_counts
from nocsim.wafer.network import MAX_PORTS
from nocsim.wafer.spec import TopologySpec
from nocsim.wafer.topologies.lattices import lattice_topology
from nocsim.wafer.topology import Grid, Topology, grid_coordinates, ports_by_neighbour

DEFAULT_CONCENTRATION = 4
DEFAULT_SPAN = 2
DEFAULT_CHIPLET = (4, 4)

# Kinds with a fixed number of dimensions, and an example of each.
_EXAMPLE_SIZES = {"ring": "16", "hypercube": "6", "round": "9", "hex": "8x8"}


def built_in_topology(spec: TopologySpec, source: str) -> Topology:
    size = spec.size or ()
    example = _EXAMPLE_SIZES.get(spec.kind)
    if example and len(size) != len(example.split("x")):
        raise InputError(
            f"{source}: topology.size has {len(size)} numbers; write it like {spec.kind}:{example}"
        )
    concentration = spec.concentration or (DEFAULT_CONCENTRATION if spec.kind == "cmesh" else 1)
    if spec.kind not in ("hypercube", "round"):  # Their sizes are not counts of routers.
        check_counts(math.prod(size), math.prod(size) * concentration, source)
    match spec.kind:
        case "mesh" | "cmesh":
            return lattice_topology("line", size, concentration=concentration)
        case "torus":
            return lattice_topology("ring", size)
        case "oneway-torus":
            return lattice_topology("one-way", size)
        case "express":
            return lattice_topology("express", size, span=spec.span or DEFAULT_SPAN)
        case "ring":
            return _ring(size[0])
        case "flatfly":
            return _flattened_butterfly(size, concentration, source)
        case "hypercube":
            routers = 2 ** min(size[0], 64)
            check_counts(routers, routers, source)
            return _hypercube(size[0])
        case "hex":
            return _hexagonal(size)
        case "round":
            return _round(size[0], source)
        case _:
            return _chiplets(size, spec.chiplet or DEFAULT_CHIPLET, source)


def _ring(routers: int) -> Topology:
    angle = 2 * np.pi * np.arange(routers) / routers
    radius = 0.5 / np.sin(np.pi / max(routers, 2))  # Neighbours are one unit apart.
    router_xy = radius * np.column_stack([np.cos(angle), np.sin(angle)])
    return replace(lattice_topology("ring", (routers,)), router_xy=router_xy)


def _flattened_butterfly(size: tuple[int, ...], concentration: int, source: str) -> Topology:
    ports = sum(size) - len(size) + concentration
    if ports > MAX_PORTS:
        raise InputError(
            f"{source}: each router needs {ports} ports, and the limit is {MAX_PORTS}; "
            "use more dimensions of fewer routers"
        )
    return lattice_topology("complete", size, concentration=concentration)


def _hypercube(dimensions: int) -> Topology:
    return lattice_topology("line", (2,) * dimensions)


def _hexagonal(size: tuple[int, ...]) -> Topology:
    """Rows of routers with six neighbours each; odd rows are shifted half a step to the right."""
    columns, rows = size
    coordinates = grid_coordinates(size)
    x, y = coordinates.T
    pairs = []
    for to_x, to_y in ((x + 1, y), (x, y + 1), (x + 2 * (y % 2) - 1, y + 1)):
        inside = (to_x >= 0) & (to_x < columns) & (to_y < rows)
        pairs.append(np.stack([np.flatnonzero(inside), (to_x + columns * to_y)[inside]]))
    one_way = np.concatenate(pairs, axis=1)
    src, dst = np.unique(np.concatenate([one_way, one_way[::-1]], axis=1), axis=1)
    tile_router = np.arange(len(x))
    ports = ports_by_neighbour(len(x), src, dst, tile_router)
    slant = x - y // 2
    return Topology(
        router_xy=np.column_stack([x + 0.5 * (y % 2), y * np.sqrt(0.75)]),
        tile_router=tile_router,
        tile_port=ports["tile_port"],
        link_src=src,
        link_src_port=ports["link_src_port"],
        link_dst=dst,
        link_dst_port=ports["link_dst_port"],
        grid=Grid(size, coordinates, (False, False)),
        cube_coordinates=np.column_stack([slant, y, -slant - y]),
    )


def _round(diameter: int, source: str) -> Topology:
    """The routers of a square mesh whose centres lie in its inscribed circle, numbered by rows."""
    if diameter**2 > 2 * MAX_ROUTERS:
        estimate = int(np.pi / 4 * diameter**2)
        check_counts(estimate, estimate, source)
    square = lattice_topology("line", (diameter, diameter))
    assert square.lattice is not None
    inside = np.hypot(*(square.router_xy - (diameter - 1) / 2).T) <= diameter / 2
    check_counts(inside.sum(), inside.sum(), source)
    new_id = np.cumsum(inside) - 1
    kept = inside[square.link_src] & inside[square.link_dst]
    return Topology(
        router_xy=square.router_xy[inside],
        tile_router=new_id[inside],
        tile_port=square.tile_port[inside],
        link_src=new_id[square.link_src[kept]],
        link_src_port=square.link_src_port[kept],
        link_dst=new_id[square.link_dst[kept]],
        link_dst_port=square.link_dst_port[kept],
        link_classes={name: members[kept] for name, members in square.link_classes.items()},
        lattice=replace(
            square.lattice,
            coordinates=square.lattice.coordinates[inside],
            link_axis=square.lattice.link_axis[kept],
            link_step=square.lattice.link_step[kept],
        ),
    )


def _chiplets(size: tuple[int, ...], chiplet: tuple[int, ...], source: str) -> Topology:
    """One mesh, in which the links that leave a chiplet have the class `die`."""
    if len(chiplet) != len(size):
        raise InputError(
            f"{source}: topology.size and topology.chiplet need as many numbers as each other, "
            "such as chiplets:2x2,chiplet=4x4"
        )
    shape = tuple(dies * routers for dies, routers in zip(size, chiplet, strict=True))
    check_counts(math.prod(shape), math.prod(shape), source)
    mesh = lattice_topology("line", shape)
    die = grid_coordinates(shape) // chiplet
    crosses = (die[mesh.link_src] != die[mesh.link_dst]).any(axis=1)
    router_xy = mesh.router_xy.copy()
    if len(shape) <= 2:
        router_xy[:, : len(shape)] += 0.5 * die  # A gap between chiplets.
    return replace(mesh, router_xy=router_xy, link_classes={**mesh.link_classes, "die": crosses})
