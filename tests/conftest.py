"""Fixtures for every test, the rule for slow tests, and the switch that makes skips fail."""

import json
import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from nocsim.cli.app import app

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# A test that needs the reference data, Chromium, Dask or PyG is slow without saying so.
SLOW_FIXTURES = {"data_dir", "browser", "client", "pyg"}


def pytest_addoption(parser):
    parser.addoption("--fail-on-skip", action="store_true", help="count a skip as a failure")


@pytest.hookimpl(tryfirst=True)  # Before `-m` reads the marks.
def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--fail-on-skip"):
        report.outcome = "failed"
    return report


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """No test, and no process that it starts, uses the user's cache folder."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NOCSIM_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def data_dir():
    """The folder of reference data, which is not part of the repository."""
    folder = Path(os.environ.get("NOCSIM_DATA", Path(__file__).parents[2] / "shared"))
    if not (folder / "booksim").is_dir():
        pytest.skip("no reference data; set NOCSIM_DATA to its folder")
    return folder


@pytest.fixture(scope="session")
def pyg():
    """PyTorch Geometric, which the extra `pyg` installs."""
    return pytest.importorskip("torch_geometric")


class CommandLine:
    """Runs `nocsim` in this process."""

    def __call__(self, *arguments):
        """Return the standard output of a command that must succeed."""
        return self._invoke(arguments, status=0).stdout

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json"))

    def error(self, *arguments):
        """Return the message of a command that must refuse its input."""
        result = self._invoke(arguments, status=2)
        assert result.stdout == ""
        return result.stderr

    def _invoke(self, arguments, status):
        result = CliRunner().invoke(app, [str(a) for a in arguments], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """The command line, working in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return CommandLine()
