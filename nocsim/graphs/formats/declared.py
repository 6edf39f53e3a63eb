"""What the formats share that list their vertices one by one and then their edges."""

from dataclasses import dataclass, field

import numpy as np

from nocsim.base.errors import InputError
from nocsim.graphs.build import from_named_edges
from nocsim.graphs.graph import Graph
from nocsim.io import order_ids


@dataclass
class Listing:
    """Vertices and edges as a parser meets them. `place` says where, for messages."""

    name: str
    unit: str = "line"
    _vertices: dict[str, int] = field(default_factory=dict)
    _labels: list[str | None] = field(default_factory=list)
    _ends: list[str] = field(default_factory=list)
    _places: list[int] = field(default_factory=list)
    _directed: list[bool | None] = field(default_factory=list)

    def error(self, place: int, message: str) -> InputError:
        return InputError(f"{self.name}, {self.unit} {place}: {message}")

    def add_vertex(self, place: int, key: str | None, label: str | None = None) -> None:
        if key is None:
            raise self.error(place, "a node has no id; give it one")
        if key in self._vertices:
            raise self.error(place, f"node {key!r:.80} is declared twice; give each its own id")
        self._vertices[key] = len(self._vertices)
        self._labels.append(label)

    def add_edge(
        self, place: int, source: str | None, target: str | None, directed: bool | None = None
    ) -> None:
        if source is None or target is None:
            raise self.error(place, "an edge lacks its source or target; give it both")
        self._ends += source, target
        self._places.append(place)
        self._directed.append(directed)

    def graph(self, notes: list[str], directed: bool) -> Graph:
        """Build the graph; `directed` holds for the edges that do not say."""
        try:
            ends = np.array([self._vertices[key] for key in self._ends], np.int32).reshape(-1, 2)
        except KeyError as error:
            place = self._places[self._ends.index(error.args[0]) // 2]
            raise self.error(
                place, f"an edge names {error.args[0]!r:.80}, which is not a node; declare it"
            ) from None
        number, ids, naming = name_vertices(list(self._vertices), self._labels)
        if len(ids) < len(number):
            raise InputError(
                f"{self.name}: two ids differ only in how an accent or space is stored; change one"
            )
        one_way = np.array([directed if own is None else own for own in self._directed], bool)
        notes = [*notes, *naming]
        ends = number[ends]
        if not one_way.any():
            return from_named_edges(self.name, ends, ids, notes, both_ways=True)
        return from_named_edges(self.name, np.concatenate([ends, ends[~one_way, ::-1]]), ids, notes)


def name_vertices(
    keys: list[str], labels: list[str | None]
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """Return each vertex's number, the ids and a note. Distinct labels serve as the ids.

    NetworkX and igraph number the vertices afresh, and keep the user's own ids as labels.
    """
    if labels and all(label and label.strip() for label in labels):
        number, ids = order_ids([label for label in labels if label])
        if len(ids) == len(keys):
            return number, ids, ["vertices go by their labels"]
    return *order_ids(keys), []
