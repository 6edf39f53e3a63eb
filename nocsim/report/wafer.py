"""A picture of a wafer: its tiles, its links by speed, and its damage."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.lines import Line2D
from matplotlib.text import Text

from nocsim.base.errors import InputError
from nocsim.report import shapes
from nocsim.report.floor_plan import FloorPlan, floor_plan_of
from nocsim.report.style import COLOURS, COLUMN_INCHES, GREY, INK, PAGE_INCHES, drawing_on
from nocsim.wafer.network import Network

_MOST_NUMBERED_TILES = 400
_MOST_LINK_KINDS = 4
_KIND_COLOURS = (GREY, COLOURS[0], COLOURS[1], INK)
_KIND_WIDTHS = (0.04, 0.085, 0.12, 0.06)


def plot_wafer(network: Any, ax: Axes | None = None) -> Axes:
    """Draw a wafer, or its `Network`, with tile ids where there is room for them.

    Traffic keeps to the right. A link that wraps around leaves one edge and comes in at the other.
    """
    network = network_of(network)
    floor_plan = floor_plan_of(network)
    kind, names = _link_kinds(network)
    key = [
        Line2D([], [], color=_KIND_COLOURS[i], linewidth=20 * _KIND_WIDTHS[i], label=name)
        for i, name in enumerate(names if len(names) > 1 else [])
    ] + shapes.damage_key(network)
    columns = 2 if len(names) > 1 else 3
    width, height = _figure_inches(floor_plan)
    with drawing_on(ax, width, height + 0.17 * np.ceil(len(key) / columns)) as ax:
        shapes.frame(ax, floor_plan)
        _draw_links(ax, network, floor_plan, kind[floor_plan.links.link])
        shapes.draw_nodes(ax, network, floor_plan, edge=INK)
        shapes.draw_damage(ax, network, floor_plan)
        _number_tiles(ax, network, floor_plan)
        if key:
            style = shapes.KEY_STYLE | {"ncols": columns}
            ax.legend(handles=key, loc="upper center", bbox_to_anchor=(0.5, 0), **style)
        return ax


def network_of(wafer: Any) -> Network:
    network = getattr(wafer, "network", wafer)
    if not isinstance(network, Network):
        raise InputError(f"cannot draw a {type(wafer).__name__}; pass a wafer from build_wafer")
    return network


def _figure_inches(floor_plan: FloorPlan) -> tuple[float, float]:
    span = shapes.framed_size(floor_plan)
    width = COLUMN_INCHES if span[0] < 13 else PAGE_INCHES
    return width, float(np.clip(width * span[1] / span[0], 0.8, PAGE_INCHES))


def _link_kinds(network: Network) -> tuple[np.ndarray, list[str]]:
    """Group links by speed, fastest first. Return each link's group, and the groups' names."""
    speeds = np.column_stack([network.link_cycles_per_flit, network.link_latency_cycles])
    kinds, kind = np.unique(speeds, axis=0, return_inverse=True)
    names = [
        f"{latency}-cycle link" + (f", 1/{period} width" if period > 1 else "")
        for period, latency in kinds
    ]
    if len(names) > _MOST_LINK_KINDS:
        names[_MOST_LINK_KINDS - 1 :] = ["slower or narrower links"]
    return np.minimum(kind.ravel(), _MOST_LINK_KINDS - 1), names


def _draw_links(ax: Axes, network: Network, floor_plan: FloorPlan, kind: np.ndarray) -> None:
    strokes = floor_plan.links
    if not strokes.points:
        return
    widths = np.take(_KIND_WIDTHS, kind)
    widths = np.where(strokes.bent, np.minimum(widths, floor_plan.bent_width) / 2, widths)
    lines = shapes.ScaledLines(strokes.points, widths, colors=np.take(_KIND_COLOURS, kind))
    ax.add_collection(lines, autolim=False)
    src, dst = network.link_src.astype(np.int64), network.link_dst.astype(np.int64)
    one_way = ~np.isin(dst * network.n_routers + src, src * network.n_routers + dst)
    shapes.draw_arrows(ax, strokes, one_way[strokes.link], GREY)


class _TileNumber(Text):
    """A label that fits its tile, and is left out where it would be too small to read."""

    side = 0.0

    def draw(self, renderer: RendererBase) -> None:
        assert isinstance(self.axes, Axes)
        points = self.side * shapes.points_per_pitch(self.axes)
        if points >= 3.2:
            self.set_fontsize(min(points, 9))
            super().draw(renderer)


def _number_tiles(ax: Axes, network: Network, floor_plan: FloorPlan) -> None:
    if network.n_tiles > _MOST_NUMBERED_TILES:
        return
    digits = max(len(str(network.n_tiles - 1)), 2)
    for tile in network.endpoints:
        x, y = floor_plan.tile_xy[tile]
        label = _TileNumber(x, y, str(tile), ha="center", va="center_baseline", color=INK, zorder=5)
        label.side = 1.25 * floor_plan.tile_side[tile] / digits
        label.set_in_layout(False)
        ax.add_artist(label)
