"""Heat maps of link load, drawn on the wafer."""

from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator
from numpy.typing import ArrayLike

from nocsim.base.errors import InputError, suggest
from nocsim.report import shapes
from nocsim.report.floor_plan import FloorPlan, floor_plan_of
from nocsim.report.measures import busy_cycles
from nocsim.report.scenarios import Entry, Scenario, checked_time, choose, noun_for, times_of
from nocsim.report.style import COLUMN_INCHES, PAGE_INCHES, drawing_on
from nocsim.report.text import figure_lines, figure_text, line_count, shorten
from nocsim.report.wafer import network_of
from nocsim.study.traces import Results
from nocsim.wafer.network import Network

# This scale darkens evenly, so it reads in grey. Its palest end is cut off, to show on paper.
HEAT = ListedColormap(mpl.colormaps["magma_r"](np.linspace(0.04, 1, 256)), "nocsim heat")
DAMAGE_COLOUR = "#0072b2"  # No load has this hue.

_MOST_DRAWN_ROUTERS = 600  # More are specks that only break up the links.
_HEADING_INCHES = 0.13
_TITLE_INCHES = 0.3
_GAP_INCHES = 0.07
_BAR_INCHES = 0.5
_INCHES_PER_PITCH = 0.11  # The least at which both directions of a link can be seen.


def plot_link_load(
    comparison: Results,
    ax: Axes | None = None,
    *,
    mapper: str | None = None,
    time: str = "exchange",
    graph: str | None = None,
    wafer: str | None = None,
    varied: Mapping[str, Any] | None = None,
    colorbar: bool = True,
) -> Axes:
    """Colour each link by the cycles that it is busy for in the first batch. Traffic keeps right.

    It draws the first run that matches. The mappers of one graph and wafer share a scale.
    """
    scenario = choose(comparison, graph, wafer, varied)[0]
    time = checked_time(time, [scenario])
    entry = _entry_of(scenario, mapper)
    scale = _scale(scenario, time)
    network = entry.run.detail.network
    load = busy_cycles(network, entry.traffic(time))
    title = f"{entry.label}, {scenario.label}"
    return _plot(ax, network, load, scale, _label(time, scenario) if colorbar else None, title)


def plot_links(wafer: Any, values: ArrayLike, ax: Axes | None = None, *, label: str = "") -> Axes:
    """Colour a wafer's links by one number each, such as a column of a result's `links`."""
    network = network_of(wafer)
    try:
        load = np.asarray(values, float)
    except (TypeError, ValueError):
        load = np.array(np.nan)
    if load.shape != (network.n_links,) or not np.isfinite(load).all():
        raise InputError(
            f"values must be one finite number for each of the wafer's {network.n_links} links, "
            "such as result.links['utilisation']"
        )
    scale = Normalize(load.min(initial=0), load.max(initial=0) if load.any() else 1)
    return _plot(ax, network, load, scale, label or str(getattr(values, "name", "") or ""), "")


def _plot(
    ax: Axes | None,
    network: Network,
    load: np.ndarray,
    scale: Normalize,
    label: str | None,
    title: str,
) -> Axes:
    """Draw one heat map, with a colour bar named `label` unless that is None."""
    floor_plan = floor_plan_of(network)
    width, height = shapes.framed_size(floor_plan)
    # The colour bar is sized by the frame, so a long, thin wafer gets a roomier one.
    size = np.maximum((width, height), (0.4 * height, 0.7 * width))
    with drawing_on(ax, COLUMN_INCHES, 2.75 * size[1] / size[0] + 0.45) as ax:
        _draw(ax, network, floor_plan, load, scale)
        shapes.frame(ax, floor_plan, size)
        ax.set_title(figure_lines(title, 40), pad=3)
        if label is not None:
            _colour_bar(ax.inset_axes((1.03, 0.05, 0.035, 0.9)), scale, label, "vertical")
        if key := shapes.damage_key(network, DAMAGE_COLOUR):
            ax.legend(handles=key, loc="upper center", bbox_to_anchor=(0.5, 0), **shapes.KEY_STYLE)
        return ax


def _scale(scenario: Scenario, time: str) -> Normalize:
    return Normalize(0, max(1, *(_peak(entry, time) for entry in scenario.entries)))


def link_load_figure(scenarios: Sequence[Scenario]) -> Figure:
    """Draw a row of heat maps of the exchange for each scenario, with a colour bar of its own.

    Panels are placed by hand, in inches from the top: a layout engine would draw each twice.
    """
    most = max(len(scenario.entries) for scenario in scenarios)
    width = COLUMN_INCHES if most == 1 else PAGE_INCHES
    figure = Figure(figsize=(width, 1))
    boxes: dict[Axes, tuple[float, float, float, float]] = {}
    headings, top = {}, _GAP_INCHES
    time = times_of(scenarios)[-1]
    for scenario in scenarios:
        scale = _scale(scenario, time)
        # If a sweep lost some seeds, its mappers' first runs may differ in their defects.
        floor_plans = [floor_plan_of(entry.run.detail.network) for entry in scenario.entries]
        size = shapes.framed_size(floor_plans[0])
        columns = _columns(most, size, width)
        cell = (width - _GAP_INCHES) / columns
        panel = (cell - _GAP_INCHES, min((cell - _GAP_INCHES) * size[1] / size[0], 3.3))
        headings[top] = figure_lines(scenario.label, int(width / 0.085))
        top += _HEADING_INCHES * line_count([headings[top]])
        for index, entry in enumerate(scenario.entries):
            top += _TITLE_INCHES * (index % columns == 0)
            ax = figure.add_axes((0, 0, 1, 1))
            boxes[ax] = (_GAP_INCHES + index % columns * cell, top, *panel)
            network = entry.run.detail.network
            load = busy_cycles(network, entry.traffic(time))
            _draw(ax, network, floor_plans[index], load, scale)
            name = figure_text(shorten(entry.name, int(cell / 0.062)))
            title = f"{name}\n{'idealised, ' * entry.run.idealised}peak {load.max(initial=0):,}"
            ax.set_title(title, fontsize=6.5, pad=2.5, y=1)
            if (index + 1) % columns == 0 or entry is scenario.entries[-1]:
                top += panel[1] + 1.5 * _GAP_INCHES
        bar = figure.add_axes((0, 0, 1, 1))
        boxes[bar] = (width / 2 - 1.4, top, 2.8, 0.08)
        _colour_bar(bar, scale, _label(time, scenario), "horizontal")
        top += _BAR_INCHES
    key = _damage_key(scenarios)
    height = top + 0.17 * bool(key)
    figure.set_figheight(height)
    for ax, (x, y, across, down) in boxes.items():
        ax.set_position((x / width, 1 - (y + down) / height, across / width, down / height))
    for y, heading in headings.items():
        figure.text(_GAP_INCHES / width, 1 - y / height, heading, va="top", fontweight="bold")
    if key:
        figure.legend(handles=key, loc="lower center", **shapes.KEY_STYLE)
    return figure


def link_load_numbers(scenarios: Sequence[Scenario]) -> pd.DataFrame:
    frames = []
    for scenario in scenarios:
        for entry in scenario.entries:
            network = entry.run.detail.network
            columns: dict[str, Any] = {
                name: [value] * network.n_links for name, value in scenario.names(entry).items()
            }
            columns |= {"src": network.link_src, "dst": network.link_dst}
            for time in times_of(scenarios):
                columns[f"{time}_flits"] = entry.traffic(time).link_flits
                columns[f"{time}_busy_cycles"] = busy_cycles(network, entry.traffic(time))
            frames.append(pd.DataFrame(columns))
    return pd.concat(frames)


def _entry_of(scenario: Scenario, mapper: str | None) -> Entry:
    for entry in scenario.entries:
        if mapper in (None, entry.run.mapper, entry.name):
            return entry
    advice = suggest(str(mapper), [entry.run.mapper for entry in scenario.entries])
    raise InputError(f"mapper '{mapper}' has no run for {scenario.title}; {advice}")


def _peak(entry: Entry, time: str) -> int:
    return int(busy_cycles(entry.run.detail.network, entry.traffic(time)).max(initial=0))


def _columns(panels: int, size: np.ndarray, width_inches: float) -> int:
    """Return the panels in a row: as many as leave the links visible, with the rows even."""
    fewest = 2 if size[0] > 1.5 * size[1] else 3  # Fewer would make it taller than a page.
    fit = int(np.clip(width_inches / (size[0] * _INCHES_PER_PITCH), fewest, 7))
    return -(-panels // -(-panels // fit))


def _damage_key(scenarios: Sequence[Scenario]) -> list[Any]:
    networks = [e.run.detail.network for scenario in scenarios for e in scenario.entries]
    marks = [mark for network in networks for mark in shapes.damage_key(network, DAMAGE_COLOUR)]
    return list({mark.get_label(): mark for mark in marks}.values())


def _label(time: str, scenario: Scenario) -> str:
    return f"Link's busy cycles in the {noun_for(time, [scenario])}"


def _draw(
    ax: Axes, network: Network, floor_plan: FloorPlan, load: np.ndarray, scale: Normalize
) -> None:
    strokes = floor_plan.links
    shapes.frame(ax, floor_plan)
    load = load[strokes.link]
    order = np.argsort(load, kind="stable")  # Where links cross, the busier is on top.
    if len(order):
        widths = np.where(strokes.bent, floor_plan.bent_width, 0.17)[order]
        lines = [strokes.points[index] for index in order]
        drawn = shapes.ScaledLines(lines, widths, 0.3, array=load[order], cmap=HEAT, norm=scale)
        ax.add_collection(drawn, autolim=False)
    if network.n_routers <= _MOST_DRAWN_ROUTERS:
        shapes.draw_nodes(ax, network, floor_plan, scale=0.82)
    shapes.draw_damage(ax, network, floor_plan, DAMAGE_COLOUR)


def _colour_bar(ax: Axes, scale: Normalize, label: str, orientation: str) -> None:
    counts = max(abs(end or 0) for end in (scale.vmin, scale.vmax)) >= 10
    bar = ax.figure.colorbar(
        ScalarMappable(scale, HEAT),
        cax=ax,
        orientation=orientation,
        ticks=MaxNLocator(5, steps=[1, 2, 5, 10]),
        format=EngFormatter(sep="") if counts else "{x:g}",
    )
    bar.set_label(figure_text(label))
    ax.tick_params(labelsize=mpl.rcParams["xtick.labelsize"])
