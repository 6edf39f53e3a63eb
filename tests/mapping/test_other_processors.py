"""A seed gives the same placement whichever vector instructions NumPy and BLAS use."""

import os
import platform
import subprocess
import sys

import pytest
from numpy._core._multiarray_umath import __cpu_dispatch__

# A stray last bit seldom changes a small placement, so the expected traffic is compared as well.
PLACE = """
from nocsim.mapping import MappingProblem, place
from tests.mapping.cases import tile_model

graph = "community:vertices=3000,degree=4"
print(tile_model(MappingProblem.of(graph, "mesh:4x4")).hypergraph.pin_flits.tolist())
print(place("aster", graph, "hex:4x4").tile_of.tolist())
print(place("congestion", graph, "mesh:4x4").tile_of.tolist())
"""


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it names x86 processors")
@pytest.mark.slow
def test_placements_are_the_same_with_the_oldest_instructions():
    oldest = {
        "NPY_DISABLE_CPU_FEATURES": " ".join(__cpu_dispatch__),
        "OPENBLAS_CORETYPE": "Nehalem",
    }
    here, there = (
        subprocess.check_output([sys.executable, "-c", PLACE], env=os.environ | changes)
        for changes in ({}, oldest)
    )
    assert here.count(b"\n") == 3
    assert hash(here) == hash(there)  # A failure would otherwise print thousands of numbers.
