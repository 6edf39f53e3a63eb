"""Kernels compile once, and never run stale."""

import os
import subprocess
import sys

import pytest

NOTE = "compiling kernels; this happens once per install"
STAGE = "from nocsim.jit.kernels import stage\n@stage\ndef answer():\n    return {}\n"
KERNEL = """
from nocsim.jit.kernels import kernel
from inner import answer
@kernel
def ask():
    return answer()
print(ask())
"""


pytestmark = pytest.mark.slow  # Each test starts Python and Numba several times.


@pytest.fixture
def install(tmp_path):
    folder = tmp_path / "install"
    folder.mkdir()
    (folder / "inner.py").write_text(STAGE.format(1))
    (folder / "outer.py").write_text(KERNEL)
    return folder


def run(install, home):
    environment = os.environ | {"HOME": str(home), "XDG_CACHE_HOME": str(home / "cache")}
    environment.pop("NUMBA_CACHE_DIR", None)
    command = [sys.executable, "-B", "-c", "import outer"]
    done = subprocess.run(command, cwd=install, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return int(done.stdout), NOTE in done.stderr


def test_a_kernel_is_kept_until_a_stage_in_another_file_changes(install, tmp_path):
    assert run(install, tmp_path) == (1, True)
    assert run(install, tmp_path) == (1, False)
    (install / "inner.py").write_text(STAGE.format(2))
    assert run(install, tmp_path) == (2, True)


def test_a_kernel_follows_its_imports_into_other_folders_and_no_further(install, tmp_path):
    (install / "far").mkdir()
    (install / "far" / "deep.py").write_text(STAGE.format(3))
    (install / "inner.py").write_text("from far import deep\nanswer = deep.answer\n")
    assert run(install, tmp_path) == (3, True)
    (install / "unrelated.py").write_text(STAGE.format(4))
    assert run(install, tmp_path) == (3, False)
    (install / "far" / "deep.py").write_text(STAGE.format(5))
    assert run(install, tmp_path) == (5, True)


def test_the_class_of_a_kernels_argument_can_be_renamed(install, tmp_path):
    source = (
        "import collections\nfrom nocsim.jit.kernels import kernel\n"
        "{0} = collections.namedtuple('{0}', 'x')\n"
        "@kernel\ndef ask(pair):\n    return pair.x\nprint(ask({0}(7)))\n"
    )
    for name in ("Before", "After"):
        (install / "outer.py").write_text(source.format(name))
        assert run(install, tmp_path) == (7, True)


def test_a_read_only_install_keeps_its_kernels_in_the_users_cache(install, tmp_path):
    (install / "__pycache__").touch()  # Unlike permissions, this stops root too.

    assert run(install, tmp_path) == (1, True)
    assert run(install, tmp_path) == (1, False)


def test_kernels_still_run_with_nowhere_to_keep_them(install, tmp_path):
    (install / "__pycache__").touch()
    (tmp_path / "home").touch()

    assert run(install, tmp_path / "home")[0] == 1
