"""GraphML and GEXF. Only the structure is read, so no attribute's type can make it fail."""

from xml.parsers import expat

from nocsim.graphs.formats.declared import Listing
from nocsim.graphs.graph import Graph
from nocsim.io import Text

_FORMATS = {"graphml": "GraphML", "gexf": "GEXF"}
_PAYLOADS = ("data", "default", "attvalues")  # These may hold any XML at all.


def read_xml(text: Text) -> Graph:
    reader = _Reader(text)
    try:
        reader.parser.Parse(text.data.lstrip(), True)
    except expat.ExpatError as error:
        fault = expat.ErrorString(error.code)
        raise text.error(
            reader.line, f"not well-formed XML ({fault}); the file may be truncated"
        ) from None
    return reader.listing.graph([reader.format, *text.notes], directed=False)


class _Reader:
    def __init__(self, text: Text) -> None:
        self.text = text
        self.listing = Listing(text.name)
        self.format = ""
        self.directed = [False]  # The default of each graph that is open, outermost first.
        self.depth = self.n_graphs = 0
        self.payload_depth: int | None = None
        self.blank_lines = text.data.count(b"\n", 0, len(text.data) - len(text.data.lstrip()))
        self.parser = expat.ParserCreate("utf-8")
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self.parser.EntityDeclHandler = self._refuse_entity

    @property
    def line(self) -> int:
        return self.parser.CurrentLineNumber + self.blank_lines

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2]
        self.depth += 1
        if self.depth == 1:
            if tag not in _FORMATS:
                raise self.text.error(self.line, f"XML of <{tag:.40}>; give GraphML or GEXF")
            self.format = _FORMATS[tag]
        elif self.payload_depth is not None:
            return
        elif tag in _PAYLOADS:
            self.payload_depth = self.depth
        elif tag == "node":
            self.listing.add_vertex(self.line, attributes.get("id"))
        elif tag == "edge":
            own = attributes.get("directed", attributes.get("type"))
            directed = self.directed[-1] if own is None else own in ("true", "1", "directed")
            self.listing.add_edge(
                self.line, attributes.get("source"), attributes.get("target"), directed
            )
        elif tag == "hyperedge":
            raise self.text.error(self.line, "a hyperedge; write it as plain edges")
        elif tag == "graph":
            self.n_graphs += self.depth == 2
            if self.n_graphs > 1:
                raise self.text.error(self.line, "a second graph starts; keep one graph a file")
            default = attributes.get("edgedefault", attributes.get("defaultedgetype"))
            self.directed.append(self.directed[-1] if default is None else default == "directed")

    def _end(self, tag: str) -> None:
        if self.payload_depth is None and tag.rpartition(":")[2] == "graph":
            self.directed.pop()
        if self.payload_depth == self.depth:
            self.payload_depth = None
        self.depth -= 1

    def _refuse_entity(self, *_declaration: object) -> None:
        # A few nested entities can expand to gigabytes.
        raise self.text.error(self.line, "declares an XML entity; write its text out instead")
