"""Both engines against BookSim 2, packet by packet."""

import numpy as np
import pandas as pd
import pytest

from nocsim.engine import simulate
from nocsim.trace import Messages, Trace
from nocsim.wafer import build_wafer

CASES = [
    "mesh4", "mesh4_overload", "mesh8", "mesh4_2vc", "mesh4_1flit", "mesh4_16flit", "mesh3x3x3",
    "torus5", "torus8_tornado", "torus5_slow_links", "mesh4_credit_delay", "mesh4_lookahead",
]  # fmt: skip


@pytest.mark.filterwarnings("ignore:.*credit round trip")
@pytest.mark.parametrize("case", CASES)
def test_every_packet_has_booksims_cycles(data_dir, case, engine):
    folder = data_dir / "booksim" / "traces"
    settings = pd.read_csv(folder / "index.csv", index_col="file").loc[f"{case}.csv"].to_dict()
    source, n_packets = settings.pop("wafer"), settings.pop("packets")
    packets = pd.read_csv(folder / f"{case}.csv")
    trace = Trace(Messages.of(packets.src, packets.dst, packets.bytes, packets.cycle))

    messages = simulate(trace, build_wafer(source, settings), engine).messages

    assert len(messages) == n_packets
    np.testing.assert_array_equal(messages.injected, packets.expected_injected)
    np.testing.assert_array_equal(messages.delivered, packets.expected_delivered)
