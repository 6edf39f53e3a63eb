"""The citation keeps in step with the package."""

import re
import tomllib

import nocsim
from tests.docs.pages import ROOT


def test_citation_names_this_version_and_licence():
    text = (ROOT / "CITATION.cff").read_text(encoding="utf-8")
    fields = dict(re.findall(r"^([\w-]+): ?(.*)$", text, re.MULTILINE))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert {"cff-version", "message", "title", "authors"} <= fields.keys()
    assert (fields["version"], fields["license"]) == (nocsim.__version__, project["license"])
