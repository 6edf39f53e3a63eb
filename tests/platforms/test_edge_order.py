import numpy as np
import pytest

from nocsim.gnn import Minibatch
from nocsim.platforms import lay_out
from nocsim.platforms.hpgnn.edge_order import EDGE_ORDERS, count_accesses
from tests.platforms.toys import block, small_job


def test_accesses_by_hand():
    # Vertex 7 reads 3 and 9, and vertex 3 reads 9; each also reads itself.
    edges = [(1, 0), (2, 0), (2, 1)]
    first, second = block([7, 3, 9, 4], 3, [(3, 2)]), block([7, 3, 9], 2, edges)
    batch = Minibatch((first, second), np.array([7, 3]), 4)
    addresses = {
        layout: [stream.address.tolist() for stream in lay_out(batch, layout)]
        for layout in EDGE_ORDERS
    }
    assert addresses == {
        "sampled": [[7, 3, 4, 9], [3, 9, 7, 9, 3]],
        "sorted": [[3, 4, 7, 9], [3, 3, 7, 9, 9]],
        "renumbered": [[3, 4, 7, 9], [0, 1, 1, 2, 2]],
    }
    assert count_accesses([batch]) == {"sampled": (9, 8), "sorted": (7, 6), "renumbered": (7, 4)}


@pytest.mark.parametrize("layout", EDGE_ORDERS)
@pytest.mark.parametrize("sampler", ["neighbor", "saint-walk"])
def test_a_layout_leaves_every_layers_output_unchanged(layout, sampler):
    batch = small_job(**{"sampler.kind": sampler}).batches[0]
    rng = np.random.default_rng(0)
    memory = rng.normal(size=(600, 5))
    rows, streams = memory[batch.inputs], lay_out(batch, layout)
    for layer, stream, after in zip(batch.blocks, streams, [*streams[1:], None], strict=True):
        n, weights = layer.n_destinations, rng.normal(size=(5, 5))
        values = rng.normal(size=layer.n_edges + n)
        matrix = np.zeros((n, layer.n_sources))
        matrix[layer.edge_dst, layer.edge_src] = values[: layer.n_edges]
        matrix[range(n), range(n)] = values[layer.n_edges :]
        rows = np.tanh(matrix @ rows @ weights)

        sums = np.zeros((n, 5))
        np.add.at(sums, stream.destination, values[stream.edge, None] * memory[stream.address])
        written = np.tanh(sums @ weights)
        np.testing.assert_allclose(written, rows, atol=1e-10)
        if after is not None:
            memory = np.full((600, 5), np.nan)
            memory[after.source_address] = written


def test_after_both_passes_each_row_is_loaded_once_and_hidden_rows_in_order():
    batch = small_job().batches[0]
    inputs, hidden = (stream.accesses for stream in lay_out(batch))
    assert (inputs.loads, hidden.loads) == tuple(layer.n_sources for layer in batch.blocks)
    assert hidden.random_accesses == 1 < inputs.random_accesses
