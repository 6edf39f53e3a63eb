"""Every relative link and image leads somewhere."""

import re
from urllib.parse import unquote, urlsplit

import pytest

from tests.docs.pages import NOTEBOOKS, PAGES, ROOT, anchors, links, prose_of


def local_links(page):
    """Each link within the project, as (how it is written, its file, its heading)."""
    for target in links(prose_of(page)):
        parts = urlsplit(target)
        if not parts.scheme:
            path = (page.parent / unquote(parts.path)).resolve() if parts.path else page
            yield target, path, unquote(parts.fragment)


def broken_links(page):
    return [
        target
        for target, path, heading in local_links(page)
        if not path.exists() or (heading and heading not in anchors(prose_of(path)))
    ]


@pytest.mark.parametrize("page", PAGES + NOTEBOOKS, ids=lambda page: page.stem)
def test_links_resolve(page):
    assert broken_links(page) == []


def test_pages_that_the_code_names_exist():
    files = [*ROOT.glob("nocsim/**/*.py"), *ROOT.glob("analysis/*.py"), *ROOT.glob("*/*.toml")]
    text = "".join(path.read_text(encoding="utf-8") for path in files)
    named = set(re.findall(r"(docs/[\w-]+\.md)#?([\w-]*)", text))
    assert named
    for page, heading in named:
        assert not heading or heading in anchors(prose_of(ROOT / page)), (page, heading)
        assert (ROOT / page).exists(), page


def test_missing_files_images_and_headings_are_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# The `run` command, again\n\n"
        "[a](#the-run-command-again) [b](page.md) [c](https://example.org) `[d](code.md)`\n\n"
        '[e](gone.md) [f](page.md#gone) ![g](gone.png) <img src="gone.svg">\n'
    )
    assert broken_links(page) == ["gone.md", "page.md#gone", "gone.png", "gone.svg"]


def test_every_page_and_notebook_can_be_reached_from_the_readme():
    documents = {path.resolve() for path in PAGES + NOTEBOOKS}
    reached, waiting = set(), [(ROOT / "README.md").resolve()]
    while waiting:
        page = waiting.pop()
        reached.add(page)
        waiting += {path for _, path, _ in local_links(page)} & documents - reached
    assert sorted(path.name for path in documents - reached) == []
