import networkx as nx
import numpy as np
import pytest

from nocsim import InputError
from nocsim.wafer import EventCounts, build_wafer, compact_region, describe_wafer, price_energy


def extents(wafer, tiles):
    return sorted(np.ptp(wafer.tile_coordinates[tiles], axis=0) + 1)


def test_wormhole_s_controllers_are_endpoints_that_do_not_compute():
    wafer = build_wafer("wormhole")
    x, y = wafer.grid.coordinates.T
    computes = ~np.isin(x, [0, 5]) & ~np.isin(y, [0, 6])
    assert (wafer.network.tile_alive == computes).all()
    assert (wafer.network.tile_role == np.where(computes, "compute", "memory")).all()
    assert describe_wafer(wafer)["dead_tiles"] == []
    assert wafer.hops_between(11, 10) == (9 + 1) / 2  # Each network goes one way round a ring.


def test_a_defect_overrides_a_role():
    roles = {"tile.classes.a": {"tiles": [0, 1], "role": "memory"}}
    roles |= {"tile.classes.b": {"tiles": [2], "role": "idle"}, "faults.tiles": [1]}
    network = build_wafer("mesh:2x2", roles).network
    assert network.tile_role.tolist() == ["memory", "dead", "idle", "compute"]
    assert network.endpoints.tolist() == [0, 2, 3]


def test_a_wafer_on_which_nothing_computes_is_refused():
    with pytest.raises(InputError, match="no live tile"):
        build_wafer("mesh:2x1", {"tile.classes.a": {"tiles": [0, 1], "role": "idle"}})


def test_tiles_that_are_left_out_keep_the_routes_and_draw_power():
    whole = build_wafer("round:6", {"energy.idle_watts_per_tile": 1})
    part = whole.with_live_tiles([3, 20, 9])
    assert part.live_tiles.tolist() == [3, 9, 20] and part.routes is whole.routes
    assert len(whole.live_tiles) == 32
    rebuilt = build_wafer(part, {"router.buffer_flits": 16})
    assert rebuilt.live_tiles.tolist() == [3, 9, 20]
    assert np.array_equal(rebuilt.routes.rule_of, whole.routes.rule_of)
    one_second = EventCounts(0, np.zeros(part.network.n_links), cycles=1e9)
    assert price_energy(one_second, part)["idle"] == 32


@pytest.mark.parametrize("tiles", [[], [1, 1], [0], [4], [-1], [1.5], [[1]]])
def test_only_different_live_tiles_can_be_kept(tiles):
    with pytest.raises(InputError, match="tile"):
        build_wafer("mesh:2x2", {"faults.tiles": [0]}).with_live_tiles(tiles)


@pytest.mark.parametrize(
    ("name", "n_tiles", "sides"),
    [
        ("mesh:8x8", 16, [4, 4]),
        ("mesh:8x8", 12, [3, 4]),
        ("torus:8x8", 32, [4, 8]),
        ("mesh:16x2", 24, [2, 12]),
        ("mesh:4x4x4", 8, [2, 2, 2]),
        ("round:12", 36, [6, 6]),
        ("wormhole", 16, [4, 4]),
    ],
)
def test_a_region_is_the_squarest_rectangle(name, n_tiles, sides):
    wafer = build_wafer(name)
    assert extents(wafer, compact_region(wafer, n_tiles)) == sides


def test_a_rectangle_avoids_defects():
    wafer = build_wafer("mesh:4x2", {"faults.tiles": [0], "faults.links": [[1, 2]]})
    assert compact_region(wafer, 4).tolist() == [2, 3, 6, 7]


def test_a_prime_number_of_tiles_forms_a_cluster_and_not_a_line():
    wafer = build_wafer("mesh:16x16")
    assert max(extents(wafer, compact_region(wafer, 13))) <= 5


@pytest.mark.parametrize("source", ["damaged", "hex:4x4", "cmesh:3x2", nx.petersen_graph()])
def test_a_region_can_have_any_size(source):
    wafer = build_wafer(source)
    for n_tiles in (1, 2, 5, 9, len(wafer.live_tiles) - 1, len(wafer.live_tiles)):
        region = compact_region(wafer, n_tiles)
        assert len(np.intersect1d(region, wafer.live_tiles)) == n_tiles
    with pytest.raises(InputError, match="choose from 1 to"):
        compact_region(wafer, wafer.n_tiles + 1)


def test_a_copy_can_be_changed_without_touching_the_original():
    wafer = build_wafer("mesh:2x2")
    copy = wafer.copy()
    for array in (copy.live_tiles, copy.hops, copy.network.link_dst, copy.grid.coordinates):
        array[:] = 0
    assert wafer.live_tiles[3] == 3 and wafer.hops[0, 3] == 2 and wafer.grid.coordinates.any()
