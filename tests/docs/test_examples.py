"""Every `python` and `sh` block of the manual runs."""

import pytest
from matplotlib import pyplot

from tests.docs.examples import run_page
from tests.docs.pages import PAGES, prose_of


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_examples_run(page, tmp_path):
    try:
        run_page(prose_of(page), str(page), tmp_path)
    finally:
        pyplot.close("all")


@pytest.mark.slow
def test_blocks_share_files_and_variables_in_order(tmp_path):
    page = """
<!-- file: ring.csv -->
```csv
0,1
1,2
```

```sh
nocsim graph ring.csv \\
    --json > ring.json
```

```console
$ false
```

```python
import json, pathlib
vertices = json.loads(pathlib.Path("ring.json").read_text())["vertices"]
```

```python
pathlib.Path("answer").write_text(str(vertices))
```
"""
    assert run_page(page, "page", tmp_path) == 3
    assert (tmp_path / "answer").read_text() == "3"


@pytest.mark.parametrize(
    "block",
    [
        "```sh\nnocsim wafer no-such:1\n```",
        "```sh\nfalse | cat\ntrue\n```",
        "```python\nassert 1 == 2\n```",
        "```bash\ntrue\n```",
    ],
)
def test_a_failing_or_mislabelled_block_fails(block, tmp_path):
    with pytest.raises(AssertionError):
        run_page(block, "page", tmp_path)
