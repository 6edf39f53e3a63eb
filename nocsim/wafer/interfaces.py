"""How fast each tile hands data to the network, takes it off, and answers requests."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nocsim.base.errors import InputError
from nocsim.wafer.limits import MAX_CYCLES_PER_FLIT


@dataclass(frozen=True, eq=False)
class TileInterfaces:
    """Arrays by tile. A rate counts headers too, and is infinite where nothing limits it."""

    send_bytes_per_cycle: np.ndarray
    receive_bytes_per_cycle: np.ndarray
    reply_bytes_per_cycle: np.ndarray
    """The rate at which it sends its answers to reads."""
    issue_cycles: np.ndarray
    """What it takes to start a message."""
    response_cycles: np.ndarray
    """From a request's arrival until its answer may leave."""

    @classmethod
    def of(cls, values: dict[str, np.ndarray], flit_bytes: int, source: str) -> Self:
        """Build from each tile's settings, by key."""
        for key in "port_bytes_per_cycle", "reply_bytes_per_cycle":
            if values[key].min() * MAX_CYCLES_PER_FLIT < flit_bytes:
                raise InputError(
                    f"{source}: tile.{key} is {values[key].min():g}, under a flit in "
                    f"{MAX_CYCLES_PER_FLIT} cycles; use {flit_bytes / MAX_CYCLES_PER_FLIT} or more"
                )
        port_rate = values["port_bytes_per_cycle"]
        return cls(
            send_bytes_per_cycle=port_rate,
            receive_bytes_per_cycle=port_rate,
            reply_bytes_per_cycle=np.minimum(port_rate, values["reply_bytes_per_cycle"]),
            issue_cycles=values["issue_cycles"].astype(np.int64),
            response_cycles=values["response_cycles"].astype(np.int64),
        )
