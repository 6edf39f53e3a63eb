"""The four models as dense matrix formulas on one machine, with their gradients.

Each layer takes the block's count matrix `a[destination, source]`, the sources' rows, and the
sources' GCN normalisation. It returns its output and a function from the output's gradient to
those of the input and the weights.
"""

import numpy as np

EPSILON = 0.25
SLOPE = 0.2


def gcn(a, x, norm, w):
    mix = norm[: len(a), None] * (a + np.eye(*a.shape)) * norm
    return mix @ x @ w["w"], lambda d: (mix.T @ d @ w["w"].T, {"w": (mix @ x).T @ d})


def sage(a, x, norm, w):
    mean, own = a / np.maximum(a.sum(axis=1, keepdims=True), 1), np.eye(*a.shape)

    def backward(d):
        d_x = mean.T @ d @ w["w"].T + own.T @ d @ w["own"].T
        return d_x, {"w": (mean @ x).T @ d, "own": (own @ x).T @ d}

    return mean @ x @ w["w"] + own @ x @ w["own"], backward


def gin(a, x, norm, w):
    mix = a + (1 + EPSILON) * np.eye(*a.shape)
    inner = np.tanh(mix @ x @ w["w"])

    def backward(d):
        d_inner = d @ w["second"].T * (1 - inner**2)
        return mix.T @ d_inner @ w["w"].T, {"w": (mix @ x).T @ d_inner, "second": inner.T @ d}

    return inner @ w["second"], backward


def gat(a, x, norm, w):
    z = (x @ w["w"]).reshape(len(x), *w["source"].shape)  # [vertex, head, value]
    own = z[: len(a)]
    raw = (own * w["destination"]).sum(axis=2)[:, None] + (z * w["source"]).sum(axis=2)
    slope = np.where(raw > 0, 1, SLOPE)  # [destination, source, head]
    attention = (a + np.eye(*a.shape))[:, :, None] * np.exp(raw * slope)
    attention /= attention.sum(axis=1, keepdims=True)
    out = np.einsum("vuh,uhk->vhk", attention, z)

    def backward(d):
        d = d.reshape(out.shape)
        d_raw = slope * attention * (np.einsum("vhk,uhk->vuh", d, z) - (d * out).sum(2)[:, None])
        d_source, d_destination = d_raw.sum(axis=0)[..., None], d_raw.sum(axis=1)[..., None]
        d_z = np.einsum("vuh,vhk->uhk", attention, d) + d_source * w["source"]
        d_z[: len(a)] += d_destination * w["destination"]
        d_z = d_z.reshape(len(x), -1)
        return d_z @ w["w"].T, {
            "w": x.T @ d_z,
            "source": (d_source * z).sum(axis=0),
            "destination": (d_destination * own).sum(axis=0),
        }

    return out.reshape(len(a), -1), backward


def cross_entropy(logits, label):
    """Return one vertex's loss and its gradient."""
    chances = np.exp(logits) / np.exp(logits).sum()
    return -np.log(chances[label]), chances - np.eye(len(logits))[label]


def train(problem):
    """Return the loss, the last layer's rows and each layer's weight gradients."""
    layer = {"gcn": gcn, "sage": sage, "gin": gin, "gat": gat}[problem.kind]
    rows, tape = problem.features[problem.batch.inputs], []
    for block, weights in zip(problem.batch.blocks, problem.weights, strict=True):
        a = np.zeros((block.n_destinations, block.n_sources))
        np.add.at(a, (block.edge_dst, block.edge_src), 1)
        rows, backward = layer(a, rows, problem.norm[block.sources], weights)
        rows = np.tanh(rows)
        tape.append((rows, backward))
    loss, d = 0.0, np.zeros_like(rows)
    for position, vertex in enumerate(problem.batch.blocks[-1].destinations):
        if vertex in problem.batch.targets:
            own_loss, d[position] = cross_entropy(rows[position], problem.labels[vertex])
            loss += own_loss
    gradients = []
    for out, backward in reversed(tape):
        d, d_weights = backward(d * (1 - out**2))
        gradients.insert(0, d_weights)
    return loss, rows, gradients
