"""The route table, in the form in which kernels read it."""

from typing import NamedTuple

import numpy as np

from nocsim.base.inlining import passed_whole
from nocsim.base.kernels import stage
from nocsim.engine.compiled.casts import u32, u64
from nocsim.engine.compiled.records import record_type

# A rule repeats its first option. It `is_simple` if that is its only one, and has no atomic VC.
RULE = record_type(
    first_option="u4", n_options="u4", vcs="u4", state="u2", port="u1", is_simple="u1"
)
OPTION = record_type(vcs="u4", state="u2", port="u2")


@passed_whole
class Routes(NamedTuple):
    # The table is passed as bytes, so that one compiled kernel serves both of its widths.
    rule_bytes: np.ndarray  # uint8[tile, state, router * bytes per entry], little-endian
    rules: np.ndarray  # RULE[rule]
    options: np.ndarray  # OPTION[option]
    is_wide: bool  # Whether an entry has two bytes.


@stage
def look_up_rule(routes: Routes, dst: int, state: int, router: int) -> int:
    entries = routes.rule_bytes[dst, state]
    if routes.is_wide:
        return u32(entries[u64(2 * router)] | entries[u64(2 * router + 1)] << 8)
    return u32(entries[u64(router)])
