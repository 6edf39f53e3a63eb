"""A seed gives the same placement whichever vector instructions NumPy and BLAS use."""

import os
import platform
import subprocess
import sys

import pytest
from numpy._core._multiarray_umath import __cpu_dispatch__

PLACE = """
import nocsim.mapping as mapping
for wafer in "mesh:6x6", "hex:4x4":
    for mapper in "aster", "congestion":
        print(mapping.place(mapper, "community:vertices=1500", wafer).tile_of.tolist())
"""


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it names x86 processors")
def test_placements_are_the_same_with_the_oldest_instructions():
    oldest = {
        "NPY_DISABLE_CPU_FEATURES": " ".join(__cpu_dispatch__),
        "OPENBLAS_CORETYPE": "Nehalem",
    }
    here, there = (
        subprocess.check_output([sys.executable, "-c", PLACE], env=os.environ | changes)
        for changes in ({}, oldest)
    )
    assert here.count(b"\n") == 4
    assert here == there
