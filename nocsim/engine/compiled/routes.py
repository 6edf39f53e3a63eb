"""The route table, in the form in which kernels read it."""

from typing import NamedTuple

import numpy as np

from nocsim.engine.compiled.casts import i64, u32
from nocsim.engine.compiled.records import record_type
from nocsim.jit.inlining import passed_whole
from nocsim.jit.kernels import stage

# A rule repeats its first option. It `is_simple` if that is its only one, and has no atomic VC.
RULE = record_type(
    first_option="u4", n_options="u4", vcs="u4", state="u2", port="u1", is_simple="u1"
)
OPTION = record_type(vcs="u4", state="u2", port="u2")


@passed_whole
class Routes(NamedTuple):
    rule_of: np.ndarray  # The table's [tile, state, router], flattened.
    rules: np.ndarray  # RULE[rule]
    options: np.ndarray  # OPTION[option]
    n_states: int
    n_routers: int


@stage
def first_entry(routes: Routes, dst: int, state: int) -> int:
    """Return where the rules for a destination and a state start in `rule_of`."""
    return u32((i64(dst) * routes.n_states + i64(state)) * routes.n_routers)


@stage
def look_up_rule(routes: Routes, dst: int, state: int, router: int) -> int:
    return u32(routes.rule_of[u32(first_entry(routes, dst, state) + u32(router))])
