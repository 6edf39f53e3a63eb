"""A real training step in NumPy and SciPy, whose measured time checks the CPU model."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from nocsim.base.errors import InputError
from nocsim.base.seeds import rng_for
from nocsim.gnn import Block, LayerCost, Minibatch
from nocsim.platforms.work import TrainingJob

_LEARNING_RATE = 0.01


def mean_matrix(block: Block, dtype: type, *, self_loops: bool = False) -> sparse.csr_array:
    """Return the matrix that averages each destination's sources."""
    own = np.arange(block.n_destinations if self_loops else 0, dtype=block.edge_src.dtype)
    dst, src = np.concatenate([block.edge_dst, own]), np.concatenate([block.edge_src, own])
    weights = (1 / np.bincount(dst)[dst]).astype(dtype)
    return sparse.csr_array((weights, (dst, src)), shape=(block.n_destinations, block.n_sources))


@dataclass(eq=False)
class _Layer:
    mean: sparse.csr_array
    mean_transposed: sparse.csr_array
    transform_first: bool
    weights: list[np.ndarray]
    """For the neighbours' mean and, in GraphSAGE, for the vertex's own row."""

    def forward(self, rows: np.ndarray) -> np.ndarray:
        self._rows = rows
        if self.transform_first:
            outputs = self.mean @ (rows @ self.weights[0])
        else:
            self._means = self.mean @ rows
            outputs = self._means @ self.weights[0]
        for own in self.weights[1:]:
            outputs += rows[: len(outputs)] @ own
        return np.asarray(outputs)

    def backward(self, gradient: np.ndarray, *, to_rows: bool) -> np.ndarray:
        """Set `gradients`, and return the gradient of the rows if it is asked for."""
        own_rows, below = self._rows[: len(gradient)], gradient
        if self.transform_first:
            spread = self.mean_transposed @ gradient
            self.gradients = [self._rows.T @ spread]
            if to_rows:
                below = spread @ self.weights[0].T
        else:
            self.gradients = [self._means.T @ gradient]
            if to_rows:
                below = self.mean_transposed @ (gradient @ self.weights[0].T)
        for own in self.weights[1:]:
            self.gradients.append(own_rows.T @ gradient)
            if to_rows:
                below[: len(gradient)] += gradient @ own.T
        return below


class ExecutedStep:
    """Gather, forward, loss, backward and update, on one batch with random features and labels.

    The sparse matrices are built beforehand, as a sampler would deliver them.
    """

    def __init__(self, job: TrainingJob, batch: Minibatch, features: np.ndarray) -> None:
        check_executable(job.workload.model.kind, trains=job.trains)
        rng = rng_for(job.seed, "executed step")
        self._features = features
        self._inputs = None if job.is_full_batch else batch.inputs
        self._targets = np.flatnonzero(np.isin(batch.blocks[-1].destinations, batch.targets))
        self._labels = rng.integers(job.layers[-1].out_width, size=len(self._targets))
        self.layers = [
            _build_layer(job.workload.model.kind, block, cost, features.dtype.type, rng)
            for block, cost in zip(batch.blocks, job.layers, strict=True)
        ]

    def __call__(self, learning_rate: float = _LEARNING_RATE) -> float:
        """Take one step, and return the loss before it."""
        rows = self._features if self._inputs is None else self._features.take(self._inputs, 0)
        hidden = []
        for layer in self.layers[:-1]:
            rows = layer.forward(rows)
            hidden.append(np.maximum(rows, 0, out=rows))
        loss, gradient = self._cross_entropy(self.layers[-1].forward(rows))
        for layer in reversed(self.layers):
            gradient = layer.backward(gradient, to_rows=bool(hidden))
            if hidden:
                gradient *= hidden.pop() > 0
            for weights, weight_gradient in zip(layer.weights, layer.gradients, strict=True):
                weights -= learning_rate * weight_gradient
        return loss

    def _cross_entropy(self, outputs: np.ndarray) -> tuple[float, np.ndarray]:
        scores = outputs[self._targets]
        chances = np.exp(scores - scores.max(axis=1, keepdims=True))
        chances /= chances.sum(axis=1, keepdims=True)
        labelled = np.arange(len(chances)), self._labels
        loss = -np.log(chances[labelled]).sum() / max(1, len(chances))
        chances[labelled] -= 1
        gradient = np.zeros_like(outputs)
        gradient[self._targets] = chances / max(1, len(chances))
        return float(loss), gradient


def is_executable(model_kind: str, *, trains: bool) -> bool:
    return model_kind in ("sage", "gcn") and trains


def check_executable(model_kind: str, *, trains: bool) -> None:
    if not is_executable(model_kind, trains=trains):
        raise InputError(
            'the step that is really executed trains a "sage" or "gcn" model; '
            "set model.kind to one of them, without training.inference"
        )


def _build_layer(
    kind: str, block: Block, cost: LayerCost, dtype: type, rng: np.random.Generator
) -> _Layer:
    mean = mean_matrix(block, dtype, self_loops=kind == "gcn")
    shape = (2 if kind == "sage" else 1, cost.in_width, cost.out_width)
    weights = (rng.standard_normal(shape) / np.sqrt(cost.in_width)).astype(dtype)
    return _Layer(mean, sparse.csr_array(mean.T), cost.transform_first, list(weights))
