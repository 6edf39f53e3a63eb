"""Waiting for the tail's credit: an output VC stays taken until the buffer beyond it is empty.

`draining` lists such VCs, each as its output's port id << 5 | VC. Without this option, kernels get
None in its place, and Numba leaves out these stages.
"""

import numpy as np

from nocsim.engine.compiled.casts import i64, u64
from nocsim.engine.compiled.containers import push_if
from nocsim.engine.compiled.records import Record
from nocsim.engine.compiled.vector.simd import WIDTH
from nocsim.engine.compiled.vector.state import Fabric, Sizes, Worklists
from nocsim.engine.compiled.vector.vc_allocation import free_vc, port_id_of
from nocsim.jit.kernels import stage


@stage
def start_draining(
    fabric: Fabric, work: Worklists, draining: np.ndarray, counts: Record, n_tails: int
) -> None:
    """Take back the output VCs that `work.tails` have just freed."""
    for position in range(n_tails):
        input_vc = fabric.input_vcs[work.tails[u64(position)]]
        output_id, vc = port_id_of(input_vc, input_vc.choice >> 8), input_vc.choice & 31
        fabric.outputs[output_id].free_vcs ^= 1 << vc
        counts.draining = push_if(True, draining, counts.draining, output_id << 5 | vc)


@stage
def free_drained_vcs(
    fabric: Fabric,
    sizes: Sizes,
    work: Worklists,
    draining: np.ndarray,
    counts: Record,
) -> None:
    """Free the output VCs that have all their credits back."""
    n_left = 0
    for position in range(counts.draining):
        item = i64(draining[u64(position)])
        output, vc = fabric.outputs[u64(item >> 5)], item & 31
        credits = fabric.output_vcs[u64(output.first_invc + vc * WIDTH)].credits
        if credits == sizes.buffer_flits:
            free_vc(fabric, work, counts, output, vc)
        else:
            n_left = push_if(True, draining, n_left, item)
    counts.draining = n_left
