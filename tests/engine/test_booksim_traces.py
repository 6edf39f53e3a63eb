"""Both engines against BookSim 2, packet by packet.

A case in `booksim/` is a BookSim configuration, which is also the wafer, and the packets that
`analysis/record_booksim.py` recorded from it.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from nocsim.engine import simulate
from nocsim.trace import Messages, Trace
from nocsim.wafer import build_wafer

RECORDED = Path(__file__).parent / "booksim"
RECORDED_CASES = sorted(path.stem for path in RECORDED.glob("*.cfg"))
LARGER_CASES = [
    "mesh4", "mesh4_overload", "mesh8", "mesh4_2vc", "mesh4_1flit", "mesh4_16flit", "mesh3x3x3",
    "torus5", "torus8_tornado", "torus5_slow_links", "mesh4_credit_delay", "mesh4_lookahead",
]  # fmt: skip
OTHER_ROUTERS = [
    "islip", "islip_2_iterations", "islip_defaults", "islip_torus", "tail_credit", "speculative",
    "input_speedup", "all_together",
]  # fmt: skip

pytestmark = pytest.mark.filterwarnings("ignore:.*(credit round trip|sampling or printing)")


def check_against_booksim(path, wafer, engine):
    """Replay the packets in a file, and return how many there were."""
    packets = pd.read_csv(path)
    trace = Trace(Messages.of(packets.src, packets.dst, packets.bytes, packets.cycle))

    messages = simulate(trace, wafer, engine).messages

    np.testing.assert_array_equal(messages.injected, packets.expected_injected)
    np.testing.assert_array_equal(messages.delivered, packets.expected_delivered)
    return len(messages)


@pytest.mark.parametrize("case", RECORDED_CASES)
def test_every_recorded_packet_has_booksims_cycles(case, engine):
    wafer = build_wafer(RECORDED / f"{case}.cfg")
    assert check_against_booksim(RECORDED / f"{case}.csv", wafer, engine) > 200


@pytest.mark.parametrize(
    "change", [{"router.vcs": 3}, {"router.buffer_flits": 7}, {"router.credit_cycles": 1}]
)
def test_a_slightly_different_router_does_not_match(change):
    wafer = build_wafer(RECORDED / "mesh_overloaded.cfg", change)
    with pytest.raises(AssertionError, match="Mismatched elements"):
        check_against_booksim(RECORDED / "mesh_overloaded.csv", wafer, "compiled")


@pytest.mark.parametrize("case", LARGER_CASES)
def test_every_packet_of_the_reference_data_has_booksims_cycles(data_dir, case, engine):
    folder = data_dir / "booksim" / "traces"
    settings = pd.read_csv(folder / "index.csv", index_col="file").loc[f"{case}.csv"].to_dict()
    source, n_packets = settings.pop("wafer"), settings.pop("packets")
    wafer = build_wafer(source, settings)
    assert check_against_booksim(folder / f"{case}.csv", wafer, engine) == n_packets


@pytest.mark.filterwarnings("ignore:.*alloc_iters")
@pytest.mark.parametrize("case", OTHER_ROUTERS)
def test_every_packet_of_other_routers_has_booksims_cycles(data_dir, case, engine):
    path = data_dir / "booksim" / "options" / f"{case}.cfg"
    assert check_against_booksim(path.with_suffix(".csv"), build_wafer(path), engine) > 600
