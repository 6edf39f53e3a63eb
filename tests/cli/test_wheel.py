"""The built wheel, installed outside the checkout. It compiles its kernels afresh."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.study.small import GRAPH, SET_OPTIONS

CHECKOUT = Path(__file__).parents[2]


def python(*arguments, **options):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.slow
def test_the_installed_wheel_compares_mappers_on_a_preset_and_writes_its_report(tmp_path):
    site, work = tmp_path / "site", tmp_path / "work"
    work.mkdir()
    python("-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, CHECKOUT)
    (wheel,) = tmp_path.glob("nocsim-*.whl")
    python("-m", "pip", "install", "--no-deps", "--target", site, wheel)
    installed = {"cwd": work, "env": {**os.environ, "PYTHONPATH": str(site)}}
    assert python("-c", "import nocsim; print(nocsim.__file__)", **installed).startswith(str(site))

    (script,) = site.glob("*/nocsim")
    options = "--graph", GRAPH, "--wafer", "simba", "--mappers", "mini-cut,chunk-v", *SET_OPTIONS
    printed = json.loads(python(script, "compare", *options, "--json", **installed))
    assert [(run["wafer"], run["mapper"]) for run in printed["runs"]] == [
        ("simba", "mini-cut"),
        ("simba", "chunk-v"),
    ]
    assert "chunk-v" in (work / "nocsim-out" / "report.html").read_text("utf-8")
    assert (work / "nocsim-out" / "speedup.png").is_file()
