"""A collective that is copied from an earlier trace equals one that is written afresh."""

import numpy as np
import pytest

from nocsim import build_wafer
from nocsim.collectives import in_traces, write_all_reduce
from nocsim.trace.builder import Role, TraceBuilder


@pytest.fixture
def wafer():
    return build_wafer("mesh:4x4", {"router.multicast": True, "router.reduce": True})


def three_all_reduces(wafer, algorithm):
    builder = TraceBuilder(wafer)
    stage = builder.add_stage(tiles=wafer.live_tiles[::-1].copy())
    sets = [np.array([5, 0, 1, 4]), np.array([7]), np.array([2, 3]), np.arange(8, 16)]
    for number, update_flops in enumerate([3, 3, 0]):
        builder.enter_phase(f"all-reduce {number}", Role.WEIGHTS)
        stage = write_all_reduce(builder, sets, [300, 9, 0, 70], 2, stage, algorithm, update_flops)
    trace = builder.finish().trace
    messages = trace.messages.columns()
    for name in "multicast", "sum":  # Only the order of these ids has a meaning.
        messages[name] = np.unique(messages[name], return_inverse=True)[1]
    return stage, trace.tasks.columns(), messages


@pytest.mark.parametrize("algorithm", ["ring", "tree", "in-network"])
def test_copies_equal_the_original(wafer, algorithm, monkeypatch):
    first = three_all_reduces(wafer, algorithm)
    with monkeypatch.context() as patch:
        patch.delattr(in_traces, "make_schedule")  # So nothing can be planned again.
        copied = three_all_reduces(wafer, algorithm)
    monkeypatch.setattr(in_traces, "_MOST_REMEMBERED_TILES", 0)
    afresh = three_all_reduces(wafer, algorithm)
    np.testing.assert_equal(first, afresh)
    np.testing.assert_equal(copied, afresh)


def test_what_is_remembered_stays_within_its_limit(wafer, monkeypatch):
    monkeypatch.setattr(in_traces, "_MOST_REMEMBERED_MESSAGES", 2000)
    builder = TraceBuilder(wafer)
    for n_values in range(1000, 1010):
        write_all_reduce(builder, [wafer.live_tiles], [n_values], 2, builder.add_stage())
    remembered = in_traces._written[wafer.routes].values()
    assert builder.n_messages > 4000
    assert 0 < sum(len(fragment.messages) for fragment, _ in remembered) <= 2000
