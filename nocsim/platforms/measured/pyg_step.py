"""Real PyTorch Geometric (PyG) training steps, written as PyG's own examples write them.

This is the only module that imports PyTorch, and only `calibrate` with a framework loads it.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, repeat
from typing import Any

import numpy as np
import torch
import torch_geometric
from torch_geometric import nn
from torch_geometric.data import Data
from torch_geometric.loader import NeighborLoader, NodeLoader
from torch_geometric.sampler import BaseSampler, SamplerOutput
from torch_geometric.typing import WITH_PYG_LIB, WITH_TORCH_SPARSE
from torch_geometric.utils import trim_to_layer

from nocsim.base.seeds import rng_for
from nocsim.gnn.sampling import make_sampler
from nocsim.platforms.work import TrainingJob

VERSIONS = f"PyG {torch_geometric.__version__} on PyTorch {torch.__version__}"

_LEARNING_RATE = 0.003


@contextmanager
def on_one_thread(seed: int) -> Iterator[None]:
    """Run PyTorch on one thread from a seed, and then give the caller's own settings back."""
    threads = torch.get_num_threads()
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(int(rng_for(seed, "framework").integers(2**63)))
        torch.set_num_threads(1)
        try:
            yield
        finally:
            torch.set_num_threads(threads)


def sampler_name(job: TrainingJob) -> str:
    """Say whose code draws the batches. PyG's neighbour sampler is in a separate package."""
    if job.is_full_batch:
        return "none"
    if job.workload.sampler.kind != "neighbor" or not (WITH_PYG_LIB or WITH_TORCH_SPARSE):
        return "nocsim"
    return "pyg-lib" if WITH_PYG_LIB else "torch-sparse"


def endless_batches(job: TrainingJob, *, with_features: bool = True) -> Iterator[Data]:
    """Yield a PyG loader's batches without end. Features and labels are random."""
    edges, n_vertices = job.graph.in_edges.tocoo(), job.graph.n_vertices
    sampler = make_sampler(job.graph, job.workload)
    data = Data(edge_index=_longs(np.stack([edges.col, edges.row])), num_nodes=n_vertices)
    data.train_mask = torch.from_numpy(sampler.is_train)
    if with_features:
        data.x = torch.rand(n_vertices, job.features)
        data.y = torch.randint(job.layers[-1].out_width, (n_vertices,))
    if job.is_full_batch:
        return repeat(data)
    spec = job.workload.sampler
    options = {
        "input_nodes": data.train_mask,
        "batch_size": min(spec.batch, len(sampler.train_vertices)),
        "shuffle": True,
        "drop_last": True,  # The model prices whole batches.
    }
    if sampler_name(job) == "nocsim":
        loader: Iterable[Data] = NodeLoader(data, _OurSampler(job), **options)
    else:
        loader = NeighborLoader(data, list(spec.fanouts), **options)
    return chain.from_iterable(repeat(loader))


def fillers(n_bytes: int) -> tuple[Callable[[], object], Callable[[], object]]:
    """Return two functions that fill an array: a new one each time, and always the same one."""
    new = partial(torch.ones, n_bytes, dtype=torch.uint8)
    return new, partial(new().fill_, 1)


class PygStep:
    """One step: the loader's next batch, the forward pass, the loss, the backward pass and Adam."""

    def __init__(self, job: TrainingJob) -> None:
        self._job = job
        self._batches = endless_batches(job)
        self.layers = torch.nn.ModuleList(_layer(job, index) for index in range(len(job.layers)))
        self._optimiser = torch.optim.Adam(self.layers.parameters(), lr=_LEARNING_RATE)

    def __call__(self) -> float:
        """Take one step, and return the loss before it. Inference only computes the loss."""
        batch, trains = next(self._batches), self._job.trains
        has_seeds = self._job.workload.sampler.kind == "neighbor"
        targets = slice(batch.batch_size) if has_seeds else batch.train_mask
        self._optimiser.zero_grad()
        with torch.set_grad_enabled(trains):
            outputs = self._forward(batch, trims=has_seeds and self._job.workload.sampler.trim)
            loss = torch.nn.functional.cross_entropy(outputs[targets], batch.y[targets])
        if trains:
            loss.backward()
            self._optimiser.step()
        return float(loss.detach())

    def _forward(self, batch: Data, *, trims: bool) -> Any:
        rows, edges = batch.x, batch.edge_index
        for index, layer in enumerate(self.layers):
            if trims:
                counts = batch.num_sampled_nodes, batch.num_sampled_edges
                rows, edges, _ = trim_to_layer(index, *counts, rows, edges)
            rows = layer(rows, edges)
            if index < len(self.layers) - 1:
                rows = rows.relu()
        return rows


class _OurSampler(BaseSampler):
    """Gives nocsim's batches to PyG's loader. It picks its own targets."""

    def __init__(self, job: TrainingJob) -> None:
        self._sampler = make_sampler(job.graph, job.workload)
        self._rng = rng_for(job.seed, "framework batches")

    def sample_from_nodes(self, index: Any) -> SamplerOutput:
        batch = self._sampler.sample(self._rng)
        whole, outward = batch.blocks[0], batch.blocks[::-1]
        vertices = [0, len(batch.targets), *(block.n_sources for block in outward)]
        return SamplerOutput(
            node=_longs(whole.sources),
            row=_longs(whole.edge_src),
            col=_longs(whole.edge_dst),
            edge=None,
            num_sampled_nodes=np.diff(vertices).tolist(),
            num_sampled_edges=np.diff([0, *(block.n_edges for block in outward)]).tolist(),
            metadata=(index.input_id, None),
        )

    def sample_from_edges(self, index: Any, neg_sampling: Any = None) -> SamplerOutput:
        raise NotImplementedError("a loader of nodes never asks for links")


def _layer(job: TrainingJob, index: int) -> Any:
    model, cost = job.workload.model, job.layers[index]
    if model.kind == "gat":
        return nn.GATConv(cost.in_width, cost.out_width // cost.score_width, cost.score_width)
    if model.kind == "gin":
        widths = [cost.in_width, cost.input_products[0].out_width, cost.out_width]
        return nn.GINConv(nn.MLP(widths, norm=None))
    return {"sage": nn.SAGEConv, "gcn": nn.GCNConv}[model.kind](cost.in_width, cost.out_width)


def _longs(values: np.ndarray) -> Any:
    return torch.from_numpy(values.astype(np.int64))
