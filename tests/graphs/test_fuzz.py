"""Damaged files give a graph or an InputError that names the file, and nothing else."""

import gzip
import os

import numpy as np
import pytest
from scipy import sparse

from nocsim.base.errors import InputError
from nocsim.graphs import load_graph
from nocsim.graphs.spec import GraphSpec
from tests.graphs.test_binary_formats import CSR, EDGE_INDEX, MATRIX, saved
from tests.graphs.test_text_formats import FILES

ROUNDS = int(os.environ.get("NOCSIM_FUZZ_ROUNDS", "60"))
PIECES = [
    *(bytes([byte]) for byte in b"\n\r\t ,;|\"'#%-+.:e0129[]{}<>*\\\x00\x1f\x80\xff"),
    *(b"9" * length for length in (10, 19, 20, 5000)),
    *(
        text.encode()
        for text in ("1e999", "nan", "\xa0", "\u0663", "\xb2", "\n\n", '""', "sep=", "->")
    ),
]
SEEDS = {name: text.encode() for name, text in FILES.items()} | {
    "csv": b'Title,,\n,,\n,Source,Target\n0,"1,000",2.0\n1,2,3\n2,3,1e+01\n',
    "names": b'ann;bob;1,5\nbob;"c;y";2\ncy;Jos\xc3\xa9;3\n',
    "snap": b"# Nodes: 3 Edges: 3\n# FromNodeId\tToNodeId\n1\t2\n2\t3\n3\t1\n",
    "konect": b"% bip weighted\n% 3 2 2\n1 1 5\n1 2 5\n2 1 5\n",
    "networkx": b"(0, 0) (0, 1) {'w': 1, 'c': 2}\n(0, 1) (1, 1) {}\n",
    "counts": b"4 5\n0 1\n0 2\n0 3\n1 2\n1 3\n",
    "dense mtx": b"%%MatrixMarket matrix array real symmetric\n2 2\n0\n1.5\n0\n",
    "node-link": b'{"nodes": [{"id": 1}, {"id": "b"}], "links": [{"source": 0, "target": 1}]}',
    "pajek with labels": b'*Vertices 2\n1 "a b"\n2 c\n*Arcs\n1 2\n',
    "utf-16": "a,b\n1,2\n".encode("utf-16"),
    "gzip": gzip.compress(b"1 2\n2 3\n", mtime=0),
    "npy": saved(np.save, EDGE_INDEX),
    "npz": saved(sparse.save_npz, MATRIX),
}


def damage(content, rng):
    for _ in range(rng.integers(1, 4)):
        at = rng.integers(len(content) + 1)
        piece = PIECES[rng.integers(len(PIECES))]
        content = [
            content[:at],
            content[at:],
            content[:at] + piece + content[at:],
            content[:at] + piece + content[at + 1 :],
            content[:at] + rng.bytes(1) + content[at + 1 :],
            content[:at] + content[at + rng.integers(1, 9) :],
            content[:at] + content[rng.integers(at + 1) :],
        ][rng.integers(7)]
    return content


def survives(path, content, spec=None):
    """Return whether the file was accepted."""
    path.write_bytes(content)
    try:
        graph = load_graph(path, spec)
    except InputError as error:
        assert path.name in str(error), content
        return False
    except Exception as error:
        raise AssertionError(f"{content!r} with {spec!r}") from error
    graph.in_edges.check_format(full_check=True)
    assert len(set(graph.vertex_ids.tolist())) == graph.n_vertices, content
    return True


@pytest.mark.filterwarnings("ignore::nocsim.base.errors.NocsimWarning")
@pytest.mark.parametrize("kind", SEEDS)
def test_damaged_files(tmp_path, kind):
    rng = np.random.default_rng(list(kind.encode()))
    assert survives(tmp_path / "fuzzed", SEEDS[kind])
    accepted = [survives(tmp_path / "fuzzed", damage(SEEDS[kind], rng)) for _ in range(ROUNDS)]
    assert not all(accepted)


@pytest.mark.filterwarnings("ignore::nocsim.base.errors.NocsimWarning")
@pytest.mark.parametrize(
    "settings",
    [
        *({"format": name} for name in GraphSpec.model_fields["format"].annotation.__args__),
        *({"header": True}, {"header": False}, {"separator": "::"}, {"text_ids": True}),
        *({"columns": (3, 1)}, {"columns": ("Target", 1)}, {"encoding": "utf-16"}),
    ],
    ids=str,
)
def test_every_file_under_settings_meant_for_another(tmp_path, settings):
    rng = np.random.default_rng(0)
    for content in SEEDS.values():
        survives(tmp_path / "fuzzed", content, GraphSpec(**settings))
        for _ in range(ROUNDS // 60):
            survives(tmp_path / "fuzzed", damage(content, rng), GraphSpec(**settings))


def test_damaged_arrays_inside_an_intact_npz(tmp_path):
    rng = np.random.default_rng(0)
    odd = [[], 3, [-1], [[1, 2]], ["a"], [0.5], [2**62, 2**62], np.zeros((3, 0, 1)), [5, 5], b"coo"]
    keys = [*CSR, "format", "row", "col", "offsets", "labels", "attr_shape", "train_mask", "x"]
    for _ in range(2 * ROUNDS):
        changes = {key: odd[rng.integers(len(odd))] for key in rng.choice(keys, 2)}
        layout = {"format": rng.choice(["csr", "csc", "bsr", "dia", "coo"])}
        survives(tmp_path / "fuzzed", saved(np.savez, **CSR | layout | changes))
