"""Tiles with several processors, each of which runs one task at a time."""

import numpy as np
import pytest

from nocsim import InputError, Messages, Tasks, Trace, read_trace, simulate, write_trace
from tests.engine.random_cases import random_trace, random_wafer, simulate_on_both

TRACE = Trace(Messages.of(0, 1, 32), Tasks.of(1, [10, 30, 15, 5], processor=[0, 2, 0, 2]))


def test_only_tasks_on_one_processor_wait_for_each_other(engine):
    result = simulate(TRACE, "mesh:2x1", engine)
    assert result.tasks.started.tolist() == [0, 0, 10, 30]
    assert result.cycles == result.bound.tile_cycles == 35
    assert result.tiles.busy_cycles.tolist() == [0, 25]


@pytest.mark.parametrize("seed", range(3))
def test_the_engines_agree(seed):
    rng = np.random.default_rng(seed)
    wafer = random_wafer(rng)
    trace = random_trace(rng, wafer.live_tiles[:3], 30, 40)
    trace.tasks.processor[:] = rng.integers(3, size=30)
    result = simulate_on_both(trace, wafer)
    assert result.cycles >= result.bound.cycles


def test_processors_are_stored_with_a_trace(tmp_path):
    write_trace(TRACE, tmp_path / "trace")
    assert read_trace(tmp_path / "trace").tasks.processor.tolist() == [0, 2, 0, 2]


@pytest.mark.parametrize("processor", [-1, 16])
def test_a_processor_out_of_range_is_refused(processor):
    with pytest.raises(InputError, match="use 0 to 15"):
        simulate(Trace(Messages.of(), Tasks.of(0, processor=processor)))
