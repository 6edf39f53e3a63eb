"""Energy: counts of events, and their price."""

from dataclasses import dataclass

import numpy as np

from nocsim.base.errors import InputError
from nocsim.wafer.counts import count_hardware
from nocsim.wafer.wafer import Wafer

_JOULES_PER_PJ = 1e-12
_SUMMED_VALUE_BYTES = 2  # The default prices are those of 16-bit values.


@dataclass(frozen=True, eq=False)
class EventCounts:
    """The counts of a run's events that cost energy. They can be priced again at other prices."""

    router_flits: float  # flits times the routers that they crossed
    link_flits: np.ndarray  # [link], in the order of the wafer's network
    memory_bytes: float = 0  # read and written
    dense_flops: float = 0
    sparse_flops: float = 0
    cycles: float = 0  # for which the wafer draws its idle power
    summed_flits: float = 0  # added in the routers' accumulators

    def totals(self) -> dict[str, float]:
        """Return every count as one number. `summed_flits` is left out if routers added none."""
        totals = {**vars(self), "link_flits": np.sum(self.link_flits).item()}
        return {name: count for name, count in totals.items() if count or name != "summed_flits"}


def price_energy(counts: EventCounts, wafer: Wafer) -> dict[str, float]:
    """Return the joules spent in each part: router, link, memory, arithmetic and idle."""
    if np.shape(counts.link_flits) != wafer.link_pj_per_bit.shape:
        raise InputError(
            f"link_flits has shape {np.shape(counts.link_flits)}, but {wafer.name} has "
            f"{wafer.network.n_links} links; give one count for each"
        )
    prices, flit_bits = wafer.spec.energy, 8.0 * wafer.router.flit_bytes
    # An accumulator reads each value, adds to it, and writes it back.
    sum_pj_per_byte = (
        2 * prices.memory_pj_per_byte + prices.sparse_pj_per_flop / _SUMMED_VALUE_BYTES
    )
    picojoules = {
        "router": counts.router_flits * flit_bits * prices.router_pj_per_bit
        + counts.summed_flits * wafer.router.flit_bytes * sum_pj_per_byte,
        "link": wafer.link_pj_per_bit @ counts.link_flits * flit_bits,
        "memory": counts.memory_bytes * prices.memory_pj_per_byte,
        "arithmetic": counts.dense_flops * prices.dense_pj_per_flop
        + counts.sparse_flops * prices.sparse_pj_per_flop,
    }
    joules = {part: float(amount) * _JOULES_PER_PJ for part, amount in picojoules.items()}
    seconds = float(counts.cycles) / (wafer.clock_ghz * 1e9)
    return {**joules, "idle": idle_watts(wafer) * seconds}


def idle_watts(wafer: Wafer) -> float:
    """Return the power that the wafer draws whether or not it is working."""
    prices, counts = wafer.spec.energy, count_hardware(wafer)
    return (
        prices.idle_watts_per_tile * (len(wafer.live_tiles) + len(wafer.network.idle_tiles))
        + prices.idle_watts_per_buffer_bit * counts["buffer_bits"]
        + prices.idle_watts_per_link_wire * counts["link_wires"]
        + prices.idle_watts_per_crossbar_point * counts["crossbar_points"]
    )
