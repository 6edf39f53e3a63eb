"""The `[graph]` section."""

from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from nocsim.base.settings import Spec, Whole
from nocsim.graphs.build import MAX_VERTICES
from nocsim.io import TableOptions

DEFAULT_FEATURES = 128
DEFAULT_CLASSES = 16
MAX_WIDTH = 2**24

Width = Annotated[Whole, Field(ge=1, le=MAX_WIDTH)]
Format = Literal[
    "auto", "edgelist", "adjlist", "matrix", "mtx", "metis", "scotch", "dimacs", "pajek", "gml",
    "graphml", "gexf", "json",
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
    text_ids: bool = False
    """Take an edge list's ids as spelled, so that 1, 1.0 and 1.5 are three vertices."""
    vertices: Annotated[Whole, Field(ge=1, le=MAX_VERTICES)] | None = None
    """The ids are numbers below this, and those that no edge names are isolated vertices."""

    @field_validator("columns", mode="before")
    @classmethod
    def _check_columns(cls, columns: Any) -> Any:
        if isinstance(columns, str):  # A shell takes the quotes out of ["from","to"].
            names = [name.strip() for name in columns.strip("[]").split(",")]
            columns = [int(name) if name.isdecimal() else name for name in names]
        if columns is not None and not (
            isinstance(columns, list | tuple)
            and len(columns) == 2
            and columns[0] != columns[1]
            and all(isinstance(c, str) or (type(c) is int and 0 < c < 2**31) for c in columns)
        ):
            raise ValueError("should be two columns, by name or counted from 1, such as [2, 3]")
        return columns

    def table_options(self) -> TableOptions:
        return TableOptions(self.header, self.separator, self.columns, self.text_ids, "graph")
