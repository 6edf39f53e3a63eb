"""Draw the diagrams of the concepts and strategies pages. They are sketches, not results.

python analysis/draw_concepts.py
"""

from itertools import accumulate, permutations, product
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Rectangle

FIGURES = Path(__file__).parents[1] / "docs" / "figures"
INK, GREY, PALE = "#222222", "#999999", "#f2f2f2"
BLUE, ORANGE, GREEN = "#0072b2", "#d55e00", "#009e73"
PALE_BLUE, PALE_ORANGE, PALE_GREEN = "#cfe5f3", "#f8d9c2", "#cdeee3"

Point = tuple[float, float]


def canvas(width: float, height: float) -> Axes:
    """Return blank axes, 10 inches wide, with these ranges of x and y."""
    ax = Figure(figsize=(10, 10 * height / width)).add_axes((0, 0, 1, 1))
    ax.set(xlim=(0, width), ylim=(0, height))
    ax.set_axis_off()
    return ax


def label(ax: Axes, x: float, y: float, text: str, color: str = INK, **style: Any) -> None:
    ax.text(x, y, text, color=color, **{"ha": "center", "va": "center", "size": 10, **style})


def box(ax: Axes, corner: Point, size: Point, text: str = "", fill: str = "white") -> None:
    ax.add_patch(Rectangle(corner, *size, facecolor=fill, edgecolor=INK, linewidth=0.8))
    label(ax, corner[0] + size[0] / 2, corner[1] + size[1] / 2, text)


def arrow(ax: Axes, start: Point, end: Point, color: str = INK, **style: Any) -> None:
    line = {"arrowstyle": "-|>", "color": color, "shrinkA": 0, "shrinkB": 0, **style}
    ax.annotate("", end, start, arrowprops=line)


def draw_port(ax: Axes, x: float, y: float, vcs: list[str], fill: str) -> None:
    """Draw an input port. Each string lists a VC's flits, with the oldest on the right."""
    for row, flits in enumerate(vcs):
        for place, flit in enumerate(flits.rjust(4)):
            corner = (x + 3 * place, y + 0.4 - 3.8 * row)
            box(ax, corner, (3, 3), flit, "white" if flit == " " else fill)


def draw_router() -> Axes:
    ax = canvas(100, 49)
    box(ax, (12, 5), (56, 40), fill=PALE)
    box(ax, (80, 19), (18, 17), fill=PALE)
    label(ax, 40, 47, "A router, with two of its ports", weight="bold")
    label(ax, 89, 38, "The next router", weight="bold")
    for x, text in (14, "1. Routing"), (32, "2. VC\nallocation"), (50, "3. Switch\nallocation"):
        box(ax, (x, 37), (15, 6), text, PALE_GREEN)
    arrow(ax, (29, 40), (32, 40))
    arrow(ax, (47, 40), (50, 40))
    arrow(ax, (57.5, 37), (57.5, 32), GREEN)
    ports = (
        (28, "from a link", ["TBBH", "TB"], PALE_BLUE),
        (13, "from the tile", ["BH", ""], PALE_ORANGE),
    )
    for y, source, vcs, fill in ports:
        label(ax, 6, y + 2, source)
        arrow(ax, (1, y), (16, y))
        draw_port(ax, 17, y, vcs, fill)
        label(ax, 23, y - 5.2, "input port with 2 VCs")
        arrow(ax, (30, y), (50, y))
    box(ax, (50, 9), (15, 23))
    for start, end in product((28, 13), repeat=2):
        ax.plot((50, 65), (start, end), color=GREY, linewidth=1)
    label(ax, 57.5, 10.8, "switch")
    arrow(ax, (65, 28), (82.5, 28), BLUE, linewidth=2)
    label(ax, 74, 31, "flits, over\na link", BLUE)
    arrow(ax, (80, 23), (68, 23), ORANGE, linestyle="--")
    label(ax, 74, 21, "credits", ORANGE)
    draw_port(ax, 83, 28, ["BH", ""], PALE_BLUE)
    label(ax, 89, 22, "one credit for\neach empty place", size=9)
    arrow(ax, (65, 13), (80, 13))
    label(ax, 74, 11, "to the tile")
    label(ax, 40, 2, "Each square holds one flit of a packet: its head (H), body (B) or tail (T).")
    return ax


def draw_two_tiles(ax: Axes, x: float, title: str, rows: list[int], sums: list[int]) -> None:
    """Draw the same six edges, and colour the vertices for which a row or a sum is sent."""
    label(ax, x + 10, 35, title, weight="bold", size=12)
    for left, name, sent, fill in (x, "A", rows, BLUE), (x + 13, "B", sums, ORANGE):
        box(ax, (left, 12), (7, 18), fill=PALE)
        label(ax, left + 3.5, 31.5, f"tile {name}")
        for vertex in range(4):
            colour = fill if vertex in sent else "white"
            ax.add_patch(Circle((left + 3.5, 27 - 4 * vertex), 1.1, fc=colour, ec=INK))
    for u, v in (0, 0), (0, 1), (0, 2), (1, 3), (2, 3), (3, 3):
        colour = BLUE if u in rows else ORANGE
        arrow(ax, (x + 3.5, 27 - 4 * u), (x + 16.5, 27 - 4 * v), colour, shrinkA=8, shrinkB=8)
    counts = [(len(rows), "row"), (len(sums), "partial sum")]
    sent_text = "\nand ".join(f"{n} {noun}{'s' * (n > 1)}" for n, noun in counts if n)
    label(ax, x + 10, 10.5, f"A sends {sent_text}", va="top")


def draw_dataflows() -> Axes:
    ax = canvas(100, 38)
    draw_two_tiles(ax, 2, "pull", rows=[0, 1, 2, 3], sums=[])
    draw_two_tiles(ax, 27, "push", rows=[], sums=[0, 1, 2, 3])
    draw_two_tiles(ax, 52, "cover", rows=[0], sums=[3])
    label(ax, 88, 35, "row-column", weight="bold", size=12)
    label(ax, 88, 31.5, "3 x 3 tiles")
    for column, row in product(range(3), repeat=2):
        box(ax, (79 + 6.25 * column, 12 + 6.25 * row), (5.5, 5.5), fill=PALE)
    for centre, name, colour in ((81.75, 27.25), "u", BLUE), ((94.25, 14.75), "v", ORANGE):
        ax.add_patch(Circle(centre, 1.4, fc=colour, ec=INK))
        label(ax, *centre, name, "white")
    arrow(ax, (83.3, 27.25), (94, 27.25), BLUE, linewidth=2)
    arrow(ax, (94.25, 26.5), (94.25, 16.3), ORANGE, linewidth=2)
    label(ax, 88, 10.5, "u's row goes across,\nand v's sum goes down", va="top")
    label(ax, 27, 2.5, "Blue: the source's row is sent, once.", BLUE)
    label(ax, 69, 2.5, "Orange: one partial sum for the destination is sent.", ORANGE)
    return ax


def draw_step() -> Axes:
    ax = canvas(100, 35)
    phases = {
        "forward 1": 16, "forward 2": 16, "loss": 5, "backward 2": 16, "backward 1": 16,
        "all-reduce": 16, "update": 6,
    }  # fmt: skip
    levels = 25, 18, 11
    for tile, y in enumerate(levels):
        label(ax, 3.5, y, f"tile {tile}")
    for (phase, width), x in zip(phases.items(), accumulate([8, *phases.values()]), strict=False):
        label(ax, x + width / 2, 31, phase, weight="bold")
        ax.plot((x, x), (8, 32), color=GREY, linewidth=0.6, linestyle=":")
        if phase == "all-reduce":
            for turn, tile in product(range(4), range(3)):
                start = (x + 0.5 + 3.8 * turn, levels[tile])
                arrow(ax, start, (start[0] + 3.4, levels[(tile + 1) % 3]), ORANGE)
        elif phase in ("loss", "update"):
            for y in levels:
                box(ax, (x + 0.5, y - 1.5), (width - 1, 3), fill=PALE_GREEN)
        else:
            for left, y in product((x + 0.5, x + 11), levels):
                box(ax, (left, y - 1.5), (4.5, 3), fill=PALE_GREEN)
            for start_y, end_y in permutations(levels, 2):
                arrow(ax, (x + 5, start_y), (x + 11, end_y), BLUE)
    arrow(ax, (8, 6.5), (99, 6.5))
    label(ax, 3.5, 6.5, "time")
    label(ax, 18, 2.5, "Green: compute tasks.", GREEN)
    label(ax, 48, 2.5, "Blue: the messages of the exchange.", BLUE)
    label(ax, 82, 2.5, "Orange: slices of the gradient.", ORANGE)
    return ax


def draw_strategies() -> Axes:
    ax = canvas(100, 38)
    captions = {
        "data parallel": "B fetches the features,\nand computes both\nlayers for its target",
        "feature cache": "B keeps a copy of the row\nthat it needs most.\nOnly the other is sent",
        "feature split": "Each tile holds some\ncolumns. Partial outputs\ngo round to the home",
        "fewer tiles": "Four tiles work, and\nonly they all-reduce",
    }
    for x, (title, caption) in zip((12, 37, 62, 88), captions.items(), strict=True):
        label(ax, x, 35, title, weight="bold", size=12)
        label(ax, x, 10, caption, va="top")

    def vertex(centre: Point, fill: str = "white") -> Point:
        ax.add_patch(Circle(centre, 1.1, fc=fill, ec=INK))
        return centre

    def edge(start: Point, end: Point, colour: str = INK) -> None:
        arrow(ax, start, end, colour, shrinkA=8, shrinkB=8)

    for x in 2, 27:
        for left, width, name in (x, 5, "A"), (x + 8, 13, "B"):
            box(ax, (left, 12), (width, 18), fill=PALE)
            label(ax, left + width / 2, 31.5, f"tile {name}")
    hidden = vertex((17, 21))
    edge(hidden, vertex((21.3, 21)))
    for y in 26, 16:
        edge(vertex((4.5, y), BLUE), vertex((12.5, y), PALE_BLUE), BLUE)
        edge((12.5, y), hidden)
    vertex((29.5, 26), GREEN)
    label(ax, 38, 28.6, "copy", GREEN)
    for y in 27, 22, 17:
        edge(vertex((38, 26), PALE_GREEN), vertex((45.5, y)))
    edge(vertex((29.5, 15), BLUE), (45.5, 17), BLUE)

    for member, y in enumerate((25.5, 19, 12.5)):
        box(ax, (53, y), (13, 4.5), fill=PALE)
        for column in range(6):
            fill = BLUE if column // 2 == member else "white"
            box(ax, (54.1 + 1.8 * column, y + 1.3), (1.8, 1.8), fill=fill)
    for y in 27.5, 21:
        arrow(
            ax, (66, y - 0.5), (66, y - 5.5), ORANGE, linewidth=2, connectionstyle="arc3,rad=-0.9"
        )
    label(ax, 69.5, 13.3, "home")

    for column, row in product(range(4), repeat=2):
        fill = PALE_GREEN if column in (1, 2) and row in (1, 2) else PALE
        box(ax, (79 + 4.7 * column, 12 + 4.7 * row), (4, 4), fill=fill)
    corners = [(85.7, 18.7), (90.4, 18.7), (90.4, 23.4), (85.7, 23.4)]
    for start, end in zip(corners, [*corners[1:], corners[0]], strict=True):
        arrow(ax, start, end, ORANGE, shrinkA=4, shrinkB=4)
    return ax


def draw_schedules() -> Axes:
    """Draw a tile's compute above its traffic. Each bar is a start, a length and a name."""
    passes = [(8, 12, "forward"), (20, 16, "backward")]
    rows = (0, 8, "rows")
    schedules = {
        "default": ([*passes, (56, 8, "update")], [rows, (36, 20, "all-reduce")]),
        "overlap": ([*passes, (44, 8, "update")], [rows, (24, 20, "all-reduce, in chunks")]),
        "sharded update": ([*passes, (46, 1, "")], [rows, (36, 10, "reduce"), (47, 10, "gather")]),
        "several steps": (
            [*passes, (36, 5, "sum"), (56, 8, "update"), (64, 18, "forward ...")],
            [rows, (27, 9, "next rows"), (36, 20, "all-reduce")],
        ),
        "accumulation": (
            [*passes, (36, 12, "forward"), (48, 16, "backward")],
            [rows, (27, 9, "next rows"), (64, 18, "one all-reduce ...")],
        ),
    }  # fmt: skip
    ax = canvas(100, 46)
    for y, (name, (compute, traffic)) in zip(range(41, 0, -8), schedules.items(), strict=False):
        label(ax, 1, y, name, ha="left", weight="bold")
        for start, length, text in compute:
            box(ax, (17 + start, y), (length, 3), text, PALE_GREEN)
        for start, length, text in traffic:
            fill = PALE_BLUE if "rows" in text else PALE_ORANGE
            box(ax, (17 + start, y - 3), (length, 3), text, fill)
    arrow(ax, (17, 4), (99, 4))
    label(ax, 14, 4, "time")
    label(ax, 58, 1.5, "The upper bar is what a tile computes, and the lower one is what it sends.")
    return ax


if __name__ == "__main__":
    for name, draw in {
        "router": draw_router,
        "dataflows": draw_dataflows,
        "step": draw_step,
        "strategies": draw_strategies,
        "schedules": draw_schedules,
    }.items():
        draw().figure.savefig(FIGURES / f"{name}.png", dpi=110)
