import numpy as np
import pytest
from scipy.spatial.distance import pdist

from nocsim.report import plot_wafer, save_figure
from nocsim.report.floor_plan import floor_plan_of
from nocsim.wafer import build_wafer
from tests.report.networks import both_ways, grid, network_of

SHAPES = [
    "mesh:1x1", "mesh:5x3", "torus:2x2", "torus:1x4", "torus:3x3", "torus:4x4x4", "ring:2",
    "ring:16", "oneway-torus:4x4", "cmesh:3x3", "express:8x8", "flatfly:5x5", "hex:4x4",
    "hypercube:6", "round:7", "chiplets:2x2",
]  # fmt: skip


def strokes_of(layout, link):
    return [layout.links.points[i] for i in np.flatnonzero(layout.links.link == link)]


def main_segments(layout):
    """The middle piece of every stroke: for a bent link, its track."""
    return np.array([p[len(p) // 2 - 1 : len(p) // 2 + 1] for p in layout.links.points])


def distances(points, segments):
    """float[point, segment]"""
    start, span = segments[:, 0], segments[:, 1] - segments[:, 0]
    away = points[:, None] - start
    share = np.clip((away * span).sum(axis=2) / (span * span).sum(axis=1), 0, 1)
    return np.linalg.norm(away - share[..., None] * span, axis=2)


@pytest.mark.parametrize("shape", SHAPES)
def test_every_link_is_drawn_clear_of_other_links_and_routers(shape):
    network = build_wafer(shape).network
    layout = floor_plan_of(network)
    assert set(layout.links.link) == set(range(network.n_links))
    if not network.n_links:
        return
    segments = main_segments(layout)
    heading = segments[:, 1] - segments[:, 0]
    heading /= np.linalg.norm(heading, axis=1, keepdims=True)
    parallel = np.abs(heading @ heading.T) > 0.99
    np.fill_diagonal(parallel, False)
    assert (distances(segments.mean(axis=1), segments)[parallel] >= layout.bent_width).all()

    touched = distances(layout.router_xy, segments) < 0.25
    strokes = np.arange(len(segments))
    touched[network.link_src[layout.links.link], strokes] = False
    touched[network.link_dst[layout.links.link], strokes] = False
    assert not touched.any()
    assert (segments >= layout.low).all() and (segments <= layout.high).all()


def test_traffic_keeps_to_the_right():
    layout = floor_plan_of(network_of([(0, 0), (50, 0)], [(0, 1), (1, 0)]))
    np.testing.assert_allclose(strokes_of(layout, 0), [[[0, -0.1], [1, -0.1]]])
    np.testing.assert_allclose(strokes_of(layout, 1), [[[1, 0.1], [0, 0.1]]])


def test_a_wrapping_link_leaves_one_edge_and_enters_at_the_other():
    row = [(x, 0) for x in range(4)]
    layout = floor_plan_of(network_of(row, both_ways([(3, 0), (0, 1), (1, 2), (2, 3)])))
    leaves, enters = strokes_of(layout, 0)
    np.testing.assert_allclose(leaves, [[3, -0.1], [3.66, -0.1]])
    np.testing.assert_allclose(enters, [[-0.66, -0.1], [0, -0.1]])


def test_a_dead_link_is_drawn_once_and_moves_no_other():
    healthy, damaged = (floor_plan_of(grid(4, (1, 2), dead_links=dead)) for dead in ([], [(0, 2)]))
    assert len(damaged.dead_links.points) == 1
    before = {line.round(6).tobytes() for line in healthy.links.points}
    assert {line.round(6).tobytes() for line in damaged.links.points} < before


def test_routers_on_one_spot_and_tiles_on_one_router_are_parted():
    layout = floor_plan_of(network_of([(0, 0)] * 3, both_ways([(0, 1), (1, 2)]), [0] * 5 + [2]))
    assert pdist(layout.router_xy).min() > 0.99
    assert pdist(layout.tile_xy, "chebyshev").min() >= layout.tile_side.min() - 1e-9


def test_the_picture_names_the_damage_and_numbers_only_live_tiles():
    faults = {"faults.tiles": [5], "faults.routers": [15], "faults.links": [[0, 1]]}
    ax = plot_wafer(build_wafer("mesh:4x4", faults))
    assert [t.get_text() for t in ax.get_legend().texts] == [
        "dead tile",
        "dead router",
        "dead link",
    ]
    assert {int(text.get_text()) for text in ax.texts} == set(range(16)) - {5, 15}


def test_the_picture_names_each_kind_of_link(tmp_path):
    network = grid(2)
    network.link_latency_cycles[:2] = 4
    network.link_cycles_per_flit[:2] = 2
    ax = plot_wafer(network)
    assert [t.get_text() for t in ax.get_legend().texts] == [
        "1-cycle link",
        "4-cycle link, 1/2 width",
    ]
    save_figure(ax, tmp_path / "wafer.png")
