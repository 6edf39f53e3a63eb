"""The four models run tile by tile, with only the rows that the placed layers move.

Every store is a dictionary by (tile, vertex). Code that runs for a tile reads only that tile's
entries, so a row that the plan fails to deliver is a KeyError or a wrong sum. Under a feature split
a tile has only its own columns of the features, and learns only its own slice of the weights. The
graph's structure (degrees and edge lists) is known everywhere, as the host hands it out.
"""

from collections import Counter, defaultdict

import numpy as np

from tests.gnn.one_machine import EPSILON, SLOPE, cross_entropy


class Network:
    def __init__(self):
        self.log = defaultdict(list)  # by phase: (leg, each entry's values, how they are merged)
        self.reads = Counter()  # by (tile, memory node, bytes)
        self.phase = None

    def copy(self, legs, store):
        for leg in legs:
            arriving = [((dst, v), store[src, v]) for v, src, dst in entries(leg)]
            self.log[self.phase].append((leg, [row.size for _, row in arriving], None))
            store.update(arriving)

    def read(self, leg, store, problem, columns):
        """Have tiles read their columns of rows, from the memory nodes that hold them in turn."""
        for v, node, tile in entries(leg):
            assert node == problem.memory_nodes[v % len(problem.memory_nodes)]
            assert (tile, v) not in store
            store[tile, v] = problem.features[v, columns[tile]]
            self.reads[tile, node, 2 * store[tile, v].size] += 1

    def add_up(self, legs, store, add=np.add):
        for leg in legs:
            arriving = [((dst, v), store.pop((src, v))) for v, src, dst in entries(leg)]
            self.log[self.phase].append((leg, [row.size for _, row in arriving], add))
            for key, row in arriving:
                accumulate(store, key, row, add)


def entries(leg):
    return zip(leg.vertex.tolist(), leg.src.tolist(), leg.dst.tolist(), strict=True)


def accumulate(store, key, row, add=np.add):
    store[key] = add(store[key], row) if key in store else row


class Layer:
    def __init__(self, problem, index, placed, network):
        self.block, self.cost, self.plan = placed.block, placed.cost, placed.plan
        self.kind, self.w = problem.kind, problem.weights[index]
        self.norm = problem.norm[self.block.sources]
        self.groups, self.network = placed.groups, network
        self.group, self.columns = {}, {}
        for members in placed.groups.members.tolist():
            cuts = np.cumsum([0, *placed.columns[members]])
            for j, tile in enumerate(members):
                self.group[tile], self.columns[tile] = members, slice(cuts[j], cuts[j + 1])
        self.rows_back = [self.plan.rows.reversed()]
        self.sums_back = [leg.reversed() for leg in reversed(self.plan.sums)]
        self.sources = [(tile, v) for v, tile in enumerate(placed.home.tolist())]
        self.destinations = self.sources[: self.block.n_destinations]
        ends = self.plan.edge_tile, self.block.edge_src, self.block.edge_dst
        self.edges = list(zip(*(end.tolist() for end in ends), strict=True))
        self.loops = [(tile, v, v) for tile, v in self.destinations]
        self.d_weights = {}  # by (tile, name)

    def learn(self, key, name, gradient):
        accumulate(self.d_weights, (key[0], name), gradient)

    def ring(self, keys):
        return self.groups.ring_to_homes(np.array([tile for tile, _ in keys], int))

    def multiply(self, keys, **rows_by_matrix):
        """Return rows times matrices at their homes. Each member of a group adds its own term."""
        partial = {}
        for home, v in keys:
            for tile in self.group[home]:
                for name, rows in rows_by_matrix.items():
                    accumulate(partial, (tile, v), rows[tile, v] @ self.w[name][self.columns[tile]])
        self.network.add_up(self.ring(keys), partial)
        return {key: partial[key] for key in keys}

    def learn_product(self, keys, d_out, **rows_by_matrix):
        d_out = {key: d_out[key] for key in keys}
        self.network.copy([leg.reversed() for leg in reversed(self.ring(keys))], d_out)
        for home, v in keys:
            for tile in self.group[home]:
                for name, rows in rows_by_matrix.items():
                    gradient = np.zeros_like(self.w[name])
                    gradient[self.columns[tile]] = np.outer(rows[tile, v], d_out[tile, v])
                    self.learn((tile, v), name, gradient)


class WeightedSum(Layer):
    """GCN, GraphSAGE and GIN."""

    def terms(self):
        """Yield (tile, source, destination, factor). Raw features are summed slice by slice."""
        degree = np.bincount(self.block.edge_dst)
        for number, (tile, u, v) in enumerate(self.edges + self.loops):
            if number < len(self.edges):
                factor = {"gcn": self.norm[u] * self.norm[v], "sage": 1 / degree[v], "gin": 1}
            else:
                factor = {"gcn": self.norm[v] ** 2, "sage": 0, "gin": 1 + EPSILON}
            for member in [tile] if self.cost.transform_first else self.group[tile]:
                yield member, u, v, factor[self.kind]

    def destination_inputs(self):
        own = {"own": self.x} if self.kind == "sage" else {}
        return own if self.cost.transform_first else own | {"w": self.sums}

    def forward(self, x):
        first = self.cost.transform_first
        self.x, self.sums, self.inner = x, {}, {}
        rows = self.multiply(self.sources, w=x) if first else dict(x)
        self.network.copy([self.plan.rows], rows)
        for tile, u, v, factor in self.terms():
            accumulate(self.sums, (tile, v), factor * rows[tile, u])
        self.network.add_up(self.plan.sums, self.sums)
        inputs = self.destination_inputs()
        out = self.multiply(self.destinations, **inputs) if inputs else {}
        for key in self.destinations:
            if first:
                accumulate(out, key, self.sums[key])
            if self.kind == "gin":
                self.inner[key] = np.tanh(out[key])
                out[key] = self.inner[key] @ self.w["second"]
        return out

    def backward(self, d_out):
        first, w = self.cost.transform_first, self.w
        d_out, d_sums, d_rows = dict(d_out), {}, {}
        d_x = {key: np.zeros(self.cost.in_width) for key in self.sources}
        for key in self.destinations:
            if self.kind == "sage":
                d_x[key] += w["own"] @ d_out[key]
            if self.kind == "gin":
                self.learn(key, "second", np.outer(self.inner[key], d_out[key]))
                d_out[key] = w["second"] @ d_out[key] * (1 - self.inner[key] ** 2)
            d_sums[key] = d_out[key] if first else w["w"] @ d_out[key]
        if inputs := self.destination_inputs():
            self.learn_product(self.destinations, d_out, **inputs)
        if not self.cost.sends_backward:
            return None
        self.network.copy(self.sums_back, d_sums)
        for tile, u, v, factor in self.terms():
            accumulate(d_rows, (tile, u), factor * d_sums[tile, v])
        self.network.add_up(self.rows_back, d_rows)
        if first:
            self.learn_product(self.sources, d_rows, w=self.x)
        for key in self.sources:
            d_x[key] += w["w"] @ d_rows[key] if first else d_rows[key]
        return d_x


class Attention(Layer):
    """GAT. Arrays have a line per head.

    A row is [values, score]; a partial sum [values, maximum, normaliser]; its gradient
    [gradient of the values, log of the whole normaliser, gradient . output].
    """

    def forward(self, x):
        self.x, self.rows, self.scores, sums = x, {}, {}, {}
        for key, z in self.multiply(self.sources, w=x).items():
            z = z.reshape(self.w["source"].shape)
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
        d_z = {
            key: self._through_scores(key, d_rows[key], d_scores.get(key)) for key in self.sources
        }
        self.learn_product(self.sources, d_z, w=self.x)
        return {key: self.w["w"] @ d for key, d in d_z.items()}

    def _through_scores(self, key, d_row, d_score):
        z = self.rows[key][:, :-1]
        d_z = d_row[:, :-1] + d_row[:, -1:] * self.w["source"]
        self.learn(key, "source", d_row[:, -1:] * z)
        if d_score is not None:
            d_z += d_score[:, None] * self.w["destination"]
            self.learn(key, "destination", d_score[:, None] * z)
        return d_z.ravel()


def merge_softmax(a, b):
    peak = np.maximum(a[:, -2], b[:, -2])
    merged = sum(part * np.exp(part[:, -2] - peak)[:, None] for part in (a, b))
    merged[:, -2] = peak
    return merged


def stored_features(problem, placement, layer):
    """Return what the tiles hold before a step: their groups' features, and the cached copies."""
    held = list(zip(placement.tile_of.tolist(), range(problem.graph.n_vertices), strict=True))
    if placement.features_off_wafer:
        held = []
    if placement.cache is not None:
        held += zip(*(ids.tolist() for ids in placement.cache.nonzero()), strict=True)
    return {
        (tile, vertex): problem.features[vertex, layer.columns[tile]]
        for holder, vertex in held
        for tile in layer.group[holder]
    }


def train(problem, placement, placed_layers, network):
    """Return the targets' rows by vertex, and each layer's weight gradients by (tile, name)."""
    make = Attention if problem.kind == "gat" else WeightedSum
    layers = [make(problem, index, placed, network) for index, placed in enumerate(placed_layers)]
    features, first = stored_features(problem, placement, layers[0]), layers[0]
    network.phase = "forward 1"
    if placement.features_off_wafer:
        network.read(placed_layers[0].fetch, features, problem, first.columns)
    else:
        network.copy([placed_layers[0].fetch], features)
    rows = {
        (tile, v): features[tile, first.block.sources[v]]
        for home, v in first.sources
        for tile in first.group[home]
    }
    outputs = []
    for number, layer in enumerate(layers, 1):
        network.phase = f"forward {number}"
        rows = {key: np.tanh(row) for key, row in layer.forward(rows).items()}
        outputs.append(rows)

    d, target_rows = {}, {}
    for key, vertex in zip(layers[-1].destinations, layers[-1].block.destinations, strict=True):
        is_target = vertex in problem.batch.targets
        d[key] = cross_entropy(rows[key], problem.labels[vertex])[1] * is_target
        if is_target:
            assert key[0] == placement.tile_of[vertex]
            target_rows[vertex] = rows[key]
    for number, layer in reversed(list(enumerate(layers, 1))):
        network.phase = f"backward {number}"
        d = layer.backward({key: d[key] * (1 - out**2) for key, out in outputs[number - 1].items()})
    return target_rows, [layer.d_weights for layer in layers]
