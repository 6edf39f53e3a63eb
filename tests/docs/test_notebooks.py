"""Every notebook runs from top to bottom, and is stored without its outputs."""

import sys
import tempfile

import nbformat
import pytest
from jupyter_client import AsyncKernelManager
from jupyter_client.kernelspec import KernelSpecManager
from nbclient import NotebookClient

from tests.docs.pages import NOTEBOOKS

CELL_SECONDS = 900  # Room to compile every kernel on a busy machine.

each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def execute(notebook, folder):
    # With no folders to search, the only kernel is ipykernel's own, on this interpreter.
    kernels = KernelSpecManager(kernel_dirs=[])
    # A socket's path must be short, which those under pytest's folders are not.
    with tempfile.TemporaryDirectory() as sockets:
        manager = AsyncKernelManager(
            kernel_spec_manager=kernels, transport="ipc", ip=f"{sockets}/kernel"
        )
        NotebookClient(
            notebook,
            manager,
            timeout=CELL_SECONDS,
            startup_timeout=CELL_SECONDS,
            resources={"metadata": {"path": str(folder)}},
        ).execute(cleanup_kc=True)
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


@pytest.fixture(autouse=True)
def own_settings(tmp_path_factory, monkeypatch):
    """Keep the kernel away from the user's IPython profile and Matplotlib backend."""
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path_factory.mktemp("ipython")))
    monkeypatch.delenv("MPLBACKEND", raising=False)


@pytest.mark.slow
@each_notebook
def test_notebook_runs_and_draws(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    check = f"import sys; assert sys.prefix == {sys.prefix!r}"
    notebook.cells.append(nbformat.v4.new_code_cell(check))
    outputs = execute(notebook, tmp_path)
    assert any("image/png" in output.get("data", {}) for output in outputs)
    assert [o.text for o in outputs if o.get("name") == "stderr" and "Warning" in o.text] == []
    assert list(tmp_path.iterdir()) == []


@each_notebook
def test_notebook_is_valid_and_has_no_outputs(path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert code
    assert all(cell.outputs == [] and cell.execution_count is None for cell in code)


def test_the_notebooks_are_found():
    assert len(NOTEBOOKS) >= 6
