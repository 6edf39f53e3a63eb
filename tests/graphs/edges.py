"""A graph's edges in the user's own ids, for comparing with what a test wrote."""


def edges_of(graph):
    ids, entries = graph.vertex_ids.tolist(), graph.in_edges.tocoo()
    return {(ids[u], ids[v]) for u, v in zip(entries.col, entries.row, strict=True)}


def both_ways(edges):
    return set(edges) | {(v, u) for u, v in edges}
