"""The `[graph]` section."""

from typing import Annotated, Literal

from pydantic import Field

from nocsim.base.specs import Spec, Whole

DEFAULT_FEATURES = 128
DEFAULT_CLASSES = 16
MAX_WIDTH = 2**24

Width = Annotated[Whole, Field(ge=1, le=MAX_WIDTH)]
Format = Literal[
    "auto", "edgelist", "adjlist", "matrix", "mtx", "metis", "dimacs", "pajek", "gml", "graphml",
    "gexf", "json",
]  # fmt: skip


class GraphSpec(Spec):
    """The widths of a graph's data, and how to read a file that does not say so itself."""

    features: Width | None = None
    """Input values per vertex. None: the data set's own, else 128."""
    classes: Width | None = None
    """Output values per vertex. None: the data set's own, else 16."""
    undirected: bool = False
    """Add the reverse of every edge."""
    train_vertices: str | None = None
    """A file of the training vertices' ids, or "all". None: the data set's own, else all."""
    format: Format = "auto"
    header: bool | None = None
    """Whether an edge list starts with the names of its columns. None: tell from the text."""
    separator: Annotated[str, Field(min_length=1)] | None = None
    columns: tuple[int | str, int | str] | None = None
    """An edge list's source and target columns, by name or counted from 1."""
    encoding: str | None = None
