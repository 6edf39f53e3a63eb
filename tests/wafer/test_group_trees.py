"""The links of multicast and sum trees, against the routes of plain messages."""

import numpy as np
import pytest

from nocsim.engine import simulate
from nocsim.trace import Messages, Trace
from nocsim.wafer import build_wafer

BOTH = {"router.multicast": True, "router.reduce": True}


def links_of(wafer, crossings):
    used = np.flatnonzero(crossings)
    return sorted(zip(wafer.network.link_src[used], wafer.network.link_dst[used], strict=True))


def test_the_trees_of_a_mesh_go_along_x_first():
    wafer = build_wafer("mesh:3x3")

    copies = wafer.multicast_links([0, 0, 0, 1], [0, 0, 0, 4], [4, 5, 7, 4]).toarray()
    sums = wafer.sum_links(0, [0, 2, 3], 7).toarray()

    assert links_of(wafer, copies[0]) == [(0, 1), (1, 2), (1, 4), (2, 5), (4, 7)]
    assert links_of(wafer, sums[0]) == [(0, 1), (1, 4), (2, 1), (3, 4), (4, 7)]
    assert copies.sum(axis=1).tolist() == [5, 0]
    assert sums.sum() == 5


@pytest.mark.parametrize("form", ["torus:4x4", "hex:3x3", "damaged"])
def test_a_multicast_to_one_tile_is_its_route(form):
    wafer = build_wafer(form)
    src, dst = np.random.default_rng(0).choice(wafer.live_tiles, (2, 40))

    copies = wafer.multicast_links(np.arange(40), src, dst)

    np.testing.assert_allclose(copies.sum(axis=0), wafer.link_loads_between(src, dst, 1.0))


@pytest.mark.parametrize("form", ["torus:5x3", "damaged"])
def test_the_engine_uses_exactly_these_links(form):
    wafer = build_wafer(form, BOTH)
    one, many = wafer.live_tiles[7], wafer.live_tiles[::2]

    copied = simulate(Trace(Messages.of(one, many, 32, multicast=0)), wafer)
    added = simulate(Trace(Messages.of(many, one, 32, sum=0)), wafer)

    np.testing.assert_array_equal(copied.links.flits, wafer.multicast_links(0, one, many).sum(0))
    np.testing.assert_array_equal(added.links.flits, wafer.sum_links(0, many, one).sum(0))
