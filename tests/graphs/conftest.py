import pytest

from nocsim.base.errors import InputError
from nocsim.graphs import GraphSpec, load_graph


@pytest.fixture(autouse=True)
def no_publishers(monkeypatch, tmp_path):
    """No test may reach a real address or the user's cache, whatever name it loads."""
    monkeypatch.setenv("NOCSIM_MIRROR", "no-mirror-was-started")
    monkeypatch.setenv("NOCSIM_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def read(tmp_path):
    """Load a file with this content and name, and these `[graph]` settings."""

    def read(content, name="graph.txt", **settings):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_graph(path, GraphSpec(**settings))

    return read


@pytest.fixture
def refuse(read):
    """Return the message with which such a file is refused, which must name the file."""

    def refuse(content, name="graph.txt", **settings):
        with pytest.raises(InputError) as error:
            read(content, name, **settings)
        assert name in str(error.value)
        return str(error.value)

    return refuse
