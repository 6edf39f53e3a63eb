"""`nocsim graph`: describe a graph, and say how it was read."""

from typing import TYPE_CHECKING, Any

import click

from nocsim.cli.options import json_option, seed_option, settings_option, workload_option
from nocsim.cli.output import print_fields, print_json

if TYPE_CHECKING:
    from nocsim.graphs import Graph


@click.command("graph", short_help="Describe a graph, and say how it was read.")
@click.argument("source", metavar="GRAPH")
@workload_option
@settings_option
@seed_option
@json_option
def command(
    source: str, workload: str | None, settings: dict[str, Any], seed: int, as_json: bool
) -> None:
    """Describe a graph, and say how it was read.

    GRAPH is a file, folder or archive, a data set such as cora, a stand-in such as
    synthetic:flickr, or a generator such as community:vertices=20000,degree=10.
    """
    from nocsim.base.settings import split_settings
    from nocsim.gnn.workload import Workload, load_workload
    from nocsim.graphs import load_graph

    (settings,) = split_settings(settings, Workload)
    graph = load_graph(source, load_workload(workload, settings).graph, seed=seed)
    facts = _describe(graph)
    if as_json:
        print_json({**facts, "notes": graph.notes, "assumed_widths": graph.assumed_widths})
        return
    facts |= {name: f"{width} (assumed)" for name, width in graph.assumed_widths.items()}
    print_fields({name.replace("_", " "): value for name, value in facts.items()})
    click.echo("\nread as" + "".join(f"\n  {note}" for note in graph.notes))
    if graph.is_directed:
        click.echo("  directed, as given; --set graph.undirected=true adds the reverse edges")


def _describe(graph: "Graph") -> dict[str, Any]:
    import numpy as np
    from scipy.sparse.csgraph import connected_components

    degrees = np.diff(graph.undirected.indptr)
    train = graph.train_vertices
    return {
        "graph": graph.name,
        "vertices": graph.n_vertices,
        "undirected_edges": graph.undirected.nnz // 2,
        "directed_edges": graph.n_edges,
        "directed": graph.is_directed,
        "mean_degree": degrees.mean(),
        "max_degree": degrees.max(),
        "isolated_vertices": np.count_nonzero(degrees == 0),
        # Of a symmetric matrix the strong components are the weak ones, and need no transpose.
        "components": connected_components(graph.undirected, connection="strong")[0],
        "train_vertices": graph.n_vertices if train is None else len(train),
        "features": graph.features,
        "classes": graph.classes,
        "synthetic": graph.synthetic,
    }
