"""The script that runs Mt-KaHyPar for the `mt-kahypar` mapper.

It is a process of its own, because only then does the default preset give the same answer for the
same seed. The preset that always does so is several times slower at mapping.
"""

import sys

import numpy as np


def main(question_path: str, answer_path: str) -> None:
    import mtkahypar

    question = np.load(question_path)
    edges, links, limits = question["edges"], question["links"], question["limits"]
    weights = question["weights"]
    library = mtkahypar.initialize(1, False)
    mtkahypar.set_seed(int(question["seed"]))
    context = library.context_from_preset(mtkahypar.PresetType.DEFAULT)
    context.logging = False
    context.set_mapping_parameters(len(limits), float(question["imbalance"]))
    if limits.min() != limits.max():
        context.set_individual_target_block_weights(limits.tolist())
    target = library.create_target_graph(
        context, len(limits), len(links), links[:, :2].tolist(), links[:, 2].tolist()
    )
    graph = library.create_graph(
        context,
        len(weights),
        len(edges),
        edges[:, :2].tolist(),
        weights.tolist(),
        edges[:, 2].tolist(),
    )
    np.save(answer_path, np.array(graph.map_onto_graph(target, context).get_partition()))


if __name__ == "__main__":
    main(*sys.argv[1:])
