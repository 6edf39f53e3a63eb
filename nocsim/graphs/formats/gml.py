"""GML. NetworkX's reader refuses accents and the repeated edges of well-known files."""

import html
import re
from collections.abc import Iterator

from nocsim.graphs.formats.declared import Listing
from nocsim.graphs.graph import Graph
from nocsim.io import Text

_TOKEN = re.compile(r'\n|#.*|"(?:\\"(?![ \t]*\n)|[^"])*+"|[\[\]"]|[^\s\[\]"]+')
_KEY = re.compile(r"[^\W\d]\S*")


def read_gml(text: Text) -> Graph:
    listing, graphs = Listing(text.name), []
    for path, line, values in _lists(text):
        if path == ["graph", "node"]:
            listing.add_vertex(line, values.get("id"), values.get("label", values.get("name")))
        elif path == ["graph", "edge"]:
            listing.add_edge(line, values.get("source"), values.get("target"))
        elif path == ["graph"]:
            graphs.append(values)
            if len(graphs) > 1:
                raise text.error(line, "a second graph starts here; keep one graph a file")
    if not graphs:
        raise text.error(1, "no 'graph [ ... ]' in this GML file; add it, or set graph.format")
    return listing.graph(["GML", *text.notes], directed=graphs[0].get("directed", "0") != "0")


def _lists(text: Text) -> Iterator[tuple[list[str], int, dict[str, str]]]:
    """Give each list `key [ ... ]` as it closes: the keys down to it, its line and its values."""
    path: list[str] = []
    opened: list[tuple[int, dict[str, str]]] = [(1, {})]
    key, line = None, 1
    for match in _TOKEN.finditer(text.data.decode()):
        token = match[0]
        if token == "\n":
            line += 1
        elif token[0] == "#" or (key is None and token.startswith("```")):
            continue
        elif key is None and token == "]" and path:
            yield path, *opened.pop()
            path.pop()
        elif key is None and _KEY.fullmatch(token):
            key = token.lower()
        elif key is None or token in ("]", '"'):
            expected = "a key" if key is None else f"a value for '{key:.40}'"
            raise text.error(line, f"{token!r:.40} where GML needs {expected}; correct it")
        elif token == "[":
            path.append(key)
            opened.append((line, {}))
            key = None
        else:
            opened[-1][1][key] = html.unescape(token[1:-1]) if token[0] == '"' else token
            key, line = None, line + token.count("\n")
    if path:
        raise text.error(
            opened[-1][0], f"'{path[-1]:.40} [' is never closed; the file may be truncated"
        )
