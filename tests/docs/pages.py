"""The manual's pages, read as a Markdown renderer reads them."""

import re
from dataclasses import dataclass
from html.parser import HTMLParser
from itertools import pairwise
from pathlib import Path

import nbformat
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("analysis/*.md"))]
NOTEBOOKS = sorted((ROOT / "analysis" / "notebooks").glob("*.ipynb"))

_FILE_MARK = re.compile(r"<!-- file: (\S+) -->")


@dataclass(frozen=True)
class Block:
    language: str
    text: str
    line: int
    """Of the opening fence, counted from 1."""
    file: str | None
    """Where a comment just above says that it belongs."""


def parse(text):
    return MarkdownIt("commonmark").enable("table").parse(text)


def prose_of(path):
    """A page's Markdown, or that of all a notebook's text cells."""
    if path.suffix != ".ipynb":
        return path.read_text(encoding="utf-8")
    cells = nbformat.read(path, as_version=4).cells
    return "\n\n".join(cell.source for cell in cells if cell.cell_type == "markdown")


def code_blocks(text):
    tokens = parse(text)
    for before, token in pairwise([None, *tokens]):
        if token.type == "fence":
            mark = before and before.type == "html_block" and _FILE_MARK.search(before.content)
            file = mark[1] if mark else None
            yield Block(token.info.strip(), token.content, token.map[0] + 1, file)


def links(text):
    """The targets of all links and images, whether written in Markdown or in HTML."""
    targets = []

    class Collector(HTMLParser):
        def handle_starttag(self, tag, attrs):
            targets.extend(value for name, value in attrs if name in ("href", "src"))

    Collector().feed(MarkdownIt("commonmark").enable("table").render(text))
    return targets


def anchors(text):
    """The names that GitHub gives to the headings."""
    tokens, names = parse(text), []
    for opening, heading in pairwise(tokens):
        if opening.type == "heading_open":
            words = "".join(child.content for child in heading.children)
            names.append(re.sub(r"[^\w\- ]", "", words.lower()).replace(" ", "-"))
    return {
        f"{name}-{repeat}" if (repeat := names[:index].count(name)) else name
        for index, name in enumerate(names)
    }


def table_rows(text):
    """Each table's body rows, as (the heading above, the cells' Markdown)."""
    tokens, heading, in_body, cells = parse(text), "", False, []
    for before, token in pairwise(tokens):
        if before.type == "heading_open":
            heading = token.content
        elif token.type in ("tbody_open", "tbody_close"):
            in_body = token.type == "tbody_open"
        elif in_body and token.type == "inline":
            cells.append(token.content)
        elif in_body and token.type == "tr_close":
            yield heading, cells
            cells = []


def code_spans(markdown):
    return re.findall(r"`([^`]+)`", markdown)
