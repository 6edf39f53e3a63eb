"""Drawing a network's tiles, routers and damage with Matplotlib.

Sizes are in pitches, the distance between neighbouring routers, so they scale with the drawing.
"""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from nocsim.report.floor_plan import FloorPlan, Strokes
from nocsim.report.style import GREY
from nocsim.wafer.network import Network

DEAD_COLOUR = "#c81e1e"
TILE_COLOUR = "#f4f5f7"
ROLE_COLOURS = {"memory": "#a9cbe8", "idle": "#c4c7cc"}
KEY_STYLE: dict[str, Any] = {
    "ncols": 3, "frameon": False, "borderaxespad": 0.1, "columnspacing": 1.2, "handlelength": 1.5,
}  # fmt: skip

_SMALLEST_SPAN = 3.0  # Pitches, so that one tile does not fill the figure.
_CORNERS = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1], [-1, -1]]) / 2
_DIAGONALS = np.array([[[-1, -1], [1, 1]], [[-1, 1], [1, -1]]]) / 2
_ANGLES = np.linspace(0, 2 * np.pi, 17)
_CIRCLE = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)]) / 2


def points_per_pitch(ax: Axes) -> float:
    """Return the drawing's scale. Call it while drawing, since layout and zoom change the scale."""
    (left, _), (right, _) = ax.transData.transform([(0, 0), (1, 0)])
    return float(abs(right - left) * 72 / ax.figure.dpi)


class ScaledLines(LineCollection):
    """Lines whose widths are given in pitches, and so scale with the drawing."""

    def __init__(self, lines: Any, widths: Any, least_points: float = 0.1, **style: Any) -> None:
        super().__init__(lines, capstyle="butt", snap=False, **style)
        self._widths, self._least_points = np.atleast_1d(widths), least_points

    def draw(self, renderer: RendererBase) -> None:
        assert isinstance(self.axes, Axes)
        widths = np.maximum(self._widths * points_per_pitch(self.axes), self._least_points)
        self.set_linewidth(widths.tolist())
        super().draw(renderer)


class _ScaledShapes(PathPatch):
    """Closed shapes as one path, which is far quicker to draw than one artist each."""

    def __init__(self, outlines: np.ndarray, **style: Any) -> None:
        super().__init__(Path.make_compound_path_from_polys(outlines[:, :-1]), snap=False, **style)

    def draw(self, renderer: RendererBase) -> None:
        assert isinstance(self.axes, Axes)
        self.set_linewidth(min(0.025 * points_per_pitch(self.axes), 0.6))
        super().draw(renderer)


def frame(ax: Axes, floor_plan: FloorPlan, size: np.ndarray | None = None) -> None:
    """Show the whole wafer, undistorted and without axes."""
    centre = (floor_plan.low + floor_plan.high) / 2
    span = framed_size(floor_plan) if size is None else size
    ax.set_xlim(centre[0] - span[0] / 2, centre[0] + span[0] / 2)
    ax.set_ylim(centre[1] - span[1] / 2, centre[1] + span[1] / 2)
    ax.set_aspect("equal")
    ax.set_axis_off()


def framed_size(floor_plan: FloorPlan) -> np.ndarray:
    return np.maximum(floor_plan.size, [_SMALLEST_SPAN, 0])


def draw_nodes(
    ax: Axes, network: Network, floor_plan: FloorPlan, scale: float = 1, edge: str = GREY
) -> None:
    """Draw tiles as squares, shaded by their role, and routers without a tile as circles."""
    centres = floor_plan.router_xy[network.tile_router]
    squares = (
        _CORNERS * floor_plan.tile_side[:, None, None] + (floor_plan.tile_xy - centres)[:, None]
    )
    bare = np.setdiff1d(np.arange(network.n_routers), network.tile_router)
    circles = floor_plan.router_xy[bare, None] + 0.36 * scale * _CIRCLE
    squares = centres[:, None] + scale * squares
    shaded = [(squares[network.tile_role == role], shade) for role, shade in ROLE_COLOURS.items()]
    for outlines, colour in [(squares, TILE_COLOUR), (circles, TILE_COLOUR), *shaded]:
        if len(outlines):
            ax.add_artist(_ScaledShapes(outlines, facecolor=colour, edgecolor=edge, zorder=3))


def draw_arrows(ax: Axes, strokes: Strokes, wanted: np.ndarray, colour: Any) -> None:
    """Put an arrowhead half way along the strokes picked by a mask."""
    if not wanted.any():
        return
    lines = [strokes.points[index] for index in np.flatnonzero(wanted)]
    steps = np.array([line[len(line) // 2 - 1 : len(line) // 2 + 1] for line in lines])
    along = steps[:, 1] - steps[:, 0]
    along /= np.maximum(np.hypot(*along.T), 1e-12)[:, None]
    across = along[:, ::-1] * [1, -1]
    # Half way along a stub is under its tile.
    middle = steps.mean(axis=1) + 0.18 * along * strokes.outward[wanted, None]
    tip, base = middle + 0.1 * along, middle - 0.07 * along
    heads = np.stack([tip, base + 0.09 * across, base - 0.09 * across, tip], axis=1)
    ax.add_artist(_ScaledShapes(heads, facecolor=colour, edgecolor="none", zorder=2.5))


def draw_damage(
    ax: Axes, network: Network, floor_plan: FloorPlan, colour: str = DEAD_COLOUR
) -> None:
    """Cross out dead tiles and routers, ring the routers too, and dot dead links."""
    dead_tiles = ~network.tile_is_endpoint & network.router_alive[network.tile_router]
    dead_routers = floor_plan.router_xy[~network.router_alive]
    centres = np.concatenate([floor_plan.tile_xy[dead_tiles], dead_routers])
    sides = np.concatenate([floor_plan.tile_side[dead_tiles], np.full(len(dead_routers), 0.46)])
    boost = np.clip(floor_plan.size.max() / 16, 1, 2)  # On a large wafer, marks would be lost.
    crosses = centres[:, None, None] + boost * _DIAGONALS * sides[:, None, None, None]
    marks = [*crosses.reshape(-1, 2, 2), *(dead_routers[:, None] + 0.68 * boost * _CIRCLE)]
    if marks:
        ax.add_collection(ScaledLines(marks, 0.05, 0.5, colors=colour, zorder=4), autolim=False)
    if floor_plan.dead_links.points:
        dotted = ScaledLines(
            floor_plan.dead_links.points, 0.07, 0.7, colors=colour, linestyles=[(0, (0.8, 0.6))]
        )
        ax.add_collection(dotted, autolim=False)


def damage_key(network: Network, colour: str = DEAD_COLOUR) -> list[Line2D]:
    """Return legend entries for the network's kinds of damage, and tiles that do not compute."""
    marked: dict[str, Any] = {"color": colour, "linestyle": "none", "markersize": 5}
    key = [
        Line2D([], [], marker="s", label=f"{role} tile", color=shade, linestyle="none")
        for role, shade in ROLE_COLOURS.items()
        if role in network.tile_role
    ]
    if (~network.tile_is_endpoint & network.router_alive[network.tile_router]).any():
        key.append(Line2D([], [], marker="x", label="dead tile", **marked))
    if not network.router_alive.all():
        marked |= {"markersize": 7, "markeredgewidth": 0.3}
        key.append(Line2D([], [], marker=r"$\otimes$", label="dead router", **marked))
    if len(network.dead_links):
        key.append(Line2D([], [], color=colour, linestyle=(0, (0.8, 0.6)), label="dead link"))
    return key
