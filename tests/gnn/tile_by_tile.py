"""The four models run tile by tile, with only the rows that the exchange plan moves.

Every store is a dictionary by (tile, vertex). Code that runs for a tile reads only that tile's
entries, so a row that the plan fails to deliver is a KeyError or a wrong sum. The graph's
structure (degrees and edge lists) is known everywhere, as the host hands it out.
"""

from collections import defaultdict

import numpy as np

from tests.gnn.one_machine import EPSILON, SLOPE, cross_entropy


class Network:
    def __init__(self):
        self.log = defaultdict(list)  # by phase: (leg, values per row)
        self.phase = None

    def copy(self, legs, store):
        for leg in legs:
            arriving = {(dst, v): store[src, v] for v, src, dst in entries(leg)}
            self._record(leg, arriving.values())
            store.update(arriving)

    def add_up(self, legs, store, add=np.add):
        for leg in legs:
            arriving = [((dst, v), store.pop((src, v))) for v, src, dst in entries(leg)]
            self._record(leg, [row for _, row in arriving])
            for key, row in arriving:
                accumulate(store, key, row, add)

    def _record(self, leg, rows):
        if len(leg):
            (width,) = {row.size for row in rows}
            self.log[self.phase].append((leg, width))


def entries(leg):
    return zip(leg.vertex.tolist(), leg.src.tolist(), leg.dst.tolist(), strict=True)


def accumulate(store, key, row, add=np.add):
    store[key] = add(store[key], row) if key in store else row


class Layer:
    def __init__(self, problem, index, plan, network):
        self.block, self.cost = problem.batch.blocks[index], problem.costs[index]
        self.kind, self.w = problem.kind, problem.weights[index]
        self.norm = problem.norm[self.block.sources]
        self.plan, self.network = plan, network
        self.rows_back = [plan.rows.reversed()]
        self.sums_back = [leg.reversed() for leg in reversed(plan.sums)]
        self.sources = [(tile, v) for v, tile in enumerate(plan.home.tolist())]
        self.destinations = self.sources[: self.block.n_destinations]
        ends = plan.edge_tile.tolist(), self.block.edge_src.tolist(), self.block.edge_dst.tolist()
        self.edges = list(zip(*ends, strict=True))
        self.loops = [(tile, v, v) for tile, v in self.destinations]
        self.d_weights = {}  # by (tile, name)

    def learn(self, key, name, gradient):
        accumulate(self.d_weights, (key[0], name), gradient)


class WeightedSum(Layer):
    """GCN, GraphSAGE and GIN."""

    def terms(self):
        """Yield (tile, source, destination, factor)."""
        degree = np.bincount(self.block.edge_dst)
        for tile, u, v in self.edges:
            factor = {"gcn": self.norm[u] * self.norm[v], "sage": 1 / degree[v], "gin": 1}
            yield tile, u, v, factor[self.kind]
        for tile, v, _ in self.loops:
            yield tile, v, v, {"gcn": self.norm[v] ** 2, "sage": 0, "gin": 1 + EPSILON}[self.kind]

    def forward(self, x):
        first, w = self.cost.transform_first, self.w
        self.x, self.sums, self.inner, out = x, {}, {}, {}
        rows = {key: x[key] @ w["w"] if first else x[key] for key in self.sources}
        self.network.copy([self.plan.rows], rows)
        for tile, u, v, factor in self.terms():
            accumulate(self.sums, (tile, v), factor * rows[tile, u])
        self.network.add_up(self.plan.sums, self.sums)
        for key in self.destinations:
            out[key] = self.sums[key] if first else self.sums[key] @ w["w"]
            if self.kind == "sage":
                out[key] = out[key] + x[key] @ w["own"]
            if self.kind == "gin":
                self.inner[key] = np.tanh(out[key])
                out[key] = self.inner[key] @ w["second"]
        return out

    def backward(self, d_out):
        first, w = self.cost.transform_first, self.w
        d_sums, d_rows = {}, {}
        d_x = {key: np.zeros(self.cost.in_width) for key in self.sources}
        for key in self.destinations:
            d = d_out[key]
            if self.kind == "sage":
                self.learn(key, "own", np.outer(self.x[key], d))
                d_x[key] += w["own"] @ d
            if self.kind == "gin":
                self.learn(key, "second", np.outer(self.inner[key], d))
                d = w["second"] @ d * (1 - self.inner[key] ** 2)
            if not first:
                self.learn(key, "w", np.outer(self.sums[key], d))
            d_sums[key] = d if first else w["w"] @ d
        if not self.cost.sends_backward:
            return None
        self.network.copy(self.sums_back, d_sums)
        for tile, u, v, factor in self.terms():
            accumulate(d_rows, (tile, u), factor * d_sums[tile, v])
        self.network.add_up(self.rows_back, d_rows)
        for key in d_rows.keys() & self.sources:
            if first:
                self.learn(key, "w", np.outer(self.x[key], d_rows[key]))
            d_x[key] += w["w"] @ d_rows[key] if first else d_rows[key]
        return d_x


class Attention(Layer):
    """GAT. Arrays have a line per head.

    A row is [values, score]; a partial sum [values, maximum, normaliser]; its gradient
    [gradient of the values, log of the whole normaliser, gradient . output].
    """

    def forward(self, x):
        self.x, self.rows, self.scores, sums = x, {}, {}, {}
        for key in self.sources:
            z = (x[key] @ self.w["w"]).reshape(self.w["source"].shape)
            self.rows[key] = np.column_stack([z, (z * self.w["source"]).sum(axis=1)])
        for key in self.destinations:
            self.scores[key] = (self.rows[key][:, :-1] * self.w["destination"]).sum(axis=1)
        self.network.copy(self.sums_back, self.scores)
        self.network.copy([self.plan.rows], self.rows)
        for tile, u, v in self.edges + self.loops:
            z, logit, _ = self._edge(tile, u, v)
            accumulate(sums, (tile, v), np.column_stack([z, logit, np.ones(len(z))]), merge_softmax)
        self.network.add_up(self.plan.sums, sums, merge_softmax)
        self.sums = sums
        return {key: (sums[key][:, :-2] / sums[key][:, -1:]).ravel() for key in self.destinations}

    def _edge(self, tile, u, v):
        raw = self.rows[tile, u][:, -1] + self.scores[tile, v]
        slope = np.where(raw > 0, 1, SLOPE)
        return self.rows[tile, u][:, :-1], raw * slope, slope

    def backward(self, d_out):
        d_sums, d_rows, d_scores = {}, {}, {}
        for key in self.destinations:
            total, d = self.sums[key], d_out[key].reshape(self.w["source"].shape)
            along = (d * total[:, :-2]).sum(axis=1) / total[:, -1]
            d_sums[key] = np.column_stack([d, total[:, -2] + np.log(total[:, -1]), along])
        self.network.copy(self.sums_back, d_sums)
        for tile, u, v in self.edges + self.loops:
            z, logit, slope = self._edge(tile, u, v)
            d, log_total, along = d_sums[tile, v][:, :-2], *d_sums[tile, v][:, -2:].T
            attention = np.exp(logit - log_total)
            d_raw = slope * attention * ((d * z).sum(axis=1) - along)
            accumulate(d_rows, (tile, u), np.column_stack([attention[:, None] * d, d_raw]))
            accumulate(d_scores, (tile, v), d_raw)
        self.network.add_up(self.rows_back, d_rows)
        self.network.add_up(self.plan.sums, d_scores)
        return {key: self._to_input(key, d_rows[key], d_scores.get(key)) for key in self.sources}

    def _to_input(self, key, d_row, d_score):
        z = self.rows[key][:, :-1]
        d_z = d_row[:, :-1] + d_row[:, -1:] * self.w["source"]
        self.learn(key, "source", d_row[:, -1:] * z)
        if d_score is not None:
            d_z += d_score[:, None] * self.w["destination"]
            self.learn(key, "destination", d_score[:, None] * z)
        self.learn(key, "w", np.outer(self.x[key], d_z))
        return self.w["w"] @ d_z.ravel()


def merge_softmax(a, b):
    peak = np.maximum(a[:, -2], b[:, -2])
    merged = sum(part * np.exp(part[:, -2] - peak)[:, None] for part in (a, b))
    merged[:, -2] = peak
    return merged


def train(problem, plans):
    """Return the last layer's rows, each layer's weight gradients, and what was sent."""
    network, batch = Network(), problem.batch
    make = Attention if problem.kind == "gat" else WeightedSum
    layers = [make(problem, index, plan, network) for index, plan in enumerate(plans)]
    rows = {key: problem.features[batch.inputs[key[1]]] for key in layers[0].sources}
    outputs = []
    for number, layer in enumerate(layers, 1):
        network.phase = f"forward {number}"
        rows = {key: np.tanh(row) for key, row in layer.forward(rows).items()}
        outputs.append(rows)

    d = {}
    for key, vertex in zip(layers[-1].destinations, batch.blocks[-1].destinations, strict=True):
        d[key] = cross_entropy(rows[key], problem.labels[vertex])[1] * (vertex in batch.targets)
    gradients = []
    for number, layer in reversed(list(enumerate(layers, 1))):
        network.phase = f"backward {number}"
        d = layer.backward({key: d[key] * (1 - out**2) for key, out in outputs[number - 1].items()})
        gradients.insert(0, {})
        for (_tile, name), gradient in layer.d_weights.items():  # The all-reduce.
            accumulate(gradients[0], name, gradient)
    return np.array([rows[key] for key in layers[-1].destinations]), gradients, network.log
