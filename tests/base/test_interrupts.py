"""Ctrl-C, and what `--help` has to load."""

import select
import signal
import subprocess
import sys

import pytest

PATIENCE_SECONDS = 300  # Kernels may have to compile first.

ENDLESS_RUN = """
import os, sys
from nocsim.cli import main
from nocsim.engine.compiled import CompiledEngine
advance = CompiledEngine.advance
stdout = os.dup(1)  # A command diverts descriptor 1 while it works.
def announce(self, until):
    CompiledEngine.advance = advance
    advance(self, until)
    os.write(stdout, b"running\\n")
CompiledEngine.advance = announce
sys.argv[1:] = "traffic --load 0.1,0.2 --cycles 1000000000 --jobs 2 --out curve.csv".split()
main()
"""
SLOW_WRITE = """
import time
from nocsim.io import writing_folder
from nocsim.base.interrupts import die_on_interrupt
die_on_interrupt()
try:
    with writing_folder("out", "result", 1) as scratch:
        (scratch / "table").write_text("half")
        print("running", flush=True)
        time.sleep(600)
except KeyboardInterrupt:
    raise SystemExit(130)
"""


@pytest.mark.parametrize(
    ("program", "number"),
    [(ENDLESS_RUN, signal.SIGINT), (SLOW_WRITE, signal.SIGINT), (SLOW_WRITE, signal.SIGTERM)],
    ids=["running", "writing", "terminated"],
)
@pytest.mark.slow
def test_a_signal_ends_the_process_and_leaves_no_file(tmp_path, program, number):
    with subprocess.Popen(
        [sys.executable, "-c", program],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A test runner in the background ignores Ctrl-C, and its children would too.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            assert select.select([process.stdout], [], [], PATIENCE_SECONDS)[0]
            assert process.stdout.readline().startswith("running")
            process.send_signal(number)
            _, errors = process.communicate(timeout=60)
        finally:
            process.kill()

    assert process.returncode in (128 + number, -number)
    assert "Traceback" not in errors
    assert not list(tmp_path.iterdir())


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "nocsim", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)

    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "compare" in done.stdout
    assert "click" in loaded
    assert not loaded & {"numpy", "numba", "pandas", "pydantic", "matplotlib", "rich", "dask"}
