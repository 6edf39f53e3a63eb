"""NumPy files. An array of Python objects is a pickle, and is never loaded."""

import dataclasses
import math
import re
import tokenize
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from scipy import sparse

from nocsim.base.errors import InputError, warn
from nocsim.graphs.build import check_size, from_matrix
from nocsim.graphs.graph import Graph
from nocsim.graphs.objects import count_classes, from_array, select_vertices
from nocsim.io import Source

NPY_MAGIC = npy.MAGIC_PREFIX
MAX_ARRAY_BYTES = 2**35

_MATRIX_PREFIXES = ("", "adj_", "adj_matrix.")  # SciPy's, and the two of gnn-benchmark.
_EDGE_KEYS = ("edge_index", "edges", "edge_list", "adj", "adjacency", "adj_matrix", "A")
_FEATURE_KEYS = ("x", "feat", "feats", "feature", "features", "node_feat", "node_features")
_LABEL_KEYS = ("y", "label", "labels", "node_label", "node_labels")
_TRAIN_KEY = re.compile(r"train(ing)?(_?(masks?|idx|ids?|index|indices|nodes))?|(idx|mask)_train")


def array_header(source: Source) -> tuple[tuple[int, ...], np.dtype]:
    with source.open() as stream:
        shape, _, dtype = _read_header(source.name, stream)
    return shape, dtype


def read_array(source: Source) -> np.ndarray:
    """Read a .npy array. Memory grows with the file's bytes, not with its header's promise."""
    with source.open() as stream:
        shape, is_fortran, dtype = _read_header(source.name, stream)
        if dtype.hasobject:
            raise InputError(
                f"{source.name}: holds pickled Python objects, which nocsim never loads, as that "
                "can run code; save plain numbers, or use scipy.sparse.save_npz"
            )
        n_bytes = math.prod(shape) * dtype.itemsize
        if dtype.kind not in "biufcSU" or min(shape, default=0) < 0 or not dtype.itemsize:
            raise InputError(f"{source.name}: an array of {dtype}; save plain numbers")
        content = bytearray()
        while len(content) < n_bytes <= MAX_ARRAY_BYTES:
            if not (piece := stream.read(min(2**24, n_bytes - len(content)))):
                break
            content += piece
        stream.read(1)  # Reaching the end makes a zip or gzip file verify its checksum.
    if len(content) < n_bytes or max(shape, default=0) > MAX_ARRAY_BYTES:
        raise InputError(
            f"{source.name}: the header promises {n_bytes:,} bytes (shape {shape}), which is more "
            f"than the file has or the limit of {MAX_ARRAY_BYTES >> 30} GiB; copy the file again"
        )
    return np.frombuffer(content, dtype).reshape(shape, order="F" if is_fortran else "C")


def _read_header(name: str, stream: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    try:
        is_first_version = npy.read_magic(stream) == (1, 0)
        read = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
        return read(stream)
    except (ValueError, SyntaxError, TypeError, tokenize.TokenError):
        raise InputError(f"{name}: damaged or truncated NumPy header; save it again") from None


def read_npy(source: Source) -> Graph:
    return from_array(source.name, read_array(source), ["NumPy array"])


def read_npz(source: Source, members: dict[str, Source]) -> Graph:
    arrays = {name.removesuffix(".npy"): member for name, member in members.items()}
    prefix = next((p for p in _MATRIX_PREFIXES if {f"{p}shape", f"{p}data"} <= set(arrays)), None)
    key = next((key for key in _EDGE_KEYS if key in arrays), None)
    if prefix is not None:
        note = "gnn-benchmark .npz" if prefix else "SciPy sparse .npz"
        graph = from_matrix(source.name, _sparse_matrix(source.name, arrays, prefix), [note])
    elif key or len(arrays) == 1:
        key = key or next(iter(arrays))
        edges, notes = read_array(arrays[key]), [f"NumPy .npz, array '{key}'"]
        graph = from_array(source.name, edges, notes, _declared_vertices(arrays))
    elif {"src", "dst"} <= set(arrays) and len(
        {array_header(arrays[k]) for k in ("src", "dst")}
    ) < 2:
        edges = np.stack([read_array(arrays["src"]), read_array(arrays["dst"])])
        graph = from_array(source.name, edges, ["NumPy .npz"], _declared_vertices(arrays))
    else:
        raise InputError(
            f"{source.name}: no graph among the arrays {', '.join(arrays):.200}; "
            "use scipy.sparse.save_npz, or save an array called edge_index"
        )
    notes = list(graph.notes)
    if key := train_key(arrays):
        is_one_of_several = sum(size > 1 for size in array_header(arrays[key])[0]) > 1
        notes.append(f"training vertices from {'the first split of ' * is_one_of_several}'{key}'")
    elif unread := [name for name in arrays if "train" in name.lower()]:
        warn(f"{source.name}: '{unread[0]}' is ignored; call the training vertices train_mask")
    return dataclasses.replace(graph, notes=tuple(notes), **vertex_data(arrays, graph.n_vertices))


def npz_arrays(source: Source) -> dict[str, Source]:
    """Return the arrays of an .npz file, unread, by name."""
    if (members := source.members()) is None:
        raise InputError(f"{source.name}: not an .npz file; download it again")
    return {name.removesuffix(".npy"): member for name, member in members.items()}


def train_key(arrays: dict[str, Source]) -> str | None:
    """Return the name of the array that gives the training vertices. A mask wins over a list."""
    keys = [key for key in arrays if _TRAIN_KEY.fullmatch(key.lower())]
    return max(keys, key=lambda key: "mask" in key, default=None)


def vertex_data(arrays: dict[str, Source], n_vertices: int) -> dict[str, Any]:
    """Return the fields of a `Graph` that the other arrays of an .npz file give."""
    fields: dict[str, Any] = {}
    shapes = [array_header(arrays[k])[0] for k in (*_FEATURE_KEYS, "attr_matrix") if k in arrays]
    shapes += [_shape(arrays[k]) for k in ("attr_shape", "attr_matrix.shape") if k in arrays]
    for shape in shapes:
        if len(shape) == 2 and shape[0] == n_vertices and shape[1] > 0:
            fields["features"] = shape[1]
    for key in _LABEL_KEYS:
        if key in arrays and not array_header(arrays[key])[1].hasobject:
            fields["classes"] = count_classes(read_array(arrays[key]), n_vertices)
    if "labels_shape" in arrays:
        fields["classes"] = _shape(arrays["labels_shape"])[1] or None
    if split := train_key(arrays):
        chosen = read_array(arrays[split])
        fields["train_vertices"] = select_vertices(
            arrays[split].name, chosen, n_vertices, is_mask="mask" in split
        )
    return fields


def _declared_vertices(arrays: dict[str, Source]) -> int | None:
    for key in ("num_nodes", "n_vertices"):
        if key in arrays and (count := read_array(arrays[key])).size == 1:
            return int(count.item()) if count.dtype.kind in "iu" else None
    shapes = [array_header(arrays[key])[0] for key in _FEATURE_KEYS if key in arrays]
    return next((shape[0] for shape in shapes if shape), None)


def _shape(source: Source) -> tuple[int, int]:
    shape = read_array(source)
    if shape.shape != (2,) or shape.dtype.kind not in "iu" or shape.min() < 0:
        raise InputError(f"{source.name}: not a count of rows and of columns; save it again")
    return int(shape[0]), int(shape[1])


def _sparse_matrix(name: str, arrays: dict[str, Source], prefix: str) -> Any:
    """Build a sparse matrix, checking the indices. SciPy's own loader can crash on bad ones."""
    shape = _shape(arrays[f"{prefix}shape"])
    check_size(name, max(shape))

    def part(key: str) -> np.ndarray:
        array = read_array(arrays[prefix + key])
        if array.dtype.kind not in ("biufc" if key == "data" else "iu"):
            raise ValueError(f"{key} holds {array.dtype}")
        return (
            array != 0 if key == "data" else array.astype(array.dtype.newbyteorder("="), copy=False)
        )

    try:
        kind = read_array(arrays["format"]).astype(str).item() if "format" in arrays else "csr"
        if kind == "coo":
            ends = tuple(part("coords")) if "coords" in arrays else (part("row"), part("col"))
            return sparse.coo_array((part("data"), ends), shape)
        if kind == "dia":
            return sparse.dia_array((part("data"), part("offsets")), shape)
        build = {"csr": sparse.csr_array, "csc": sparse.csc_array, "bsr": sparse.bsr_array}[kind]
        data, indices, indptr = part("data"), part("indices"), part("indptr")
        if (indptr[1:] < indptr[:-1]).any():
            raise ValueError("indptr decreases")
        matrix = build((data, indices, indptr), shape)
        matrix.check_format(full_check=True)
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, IndexError, ArithmeticError) as error:
        fault = f"no {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{name}: not a valid sparse matrix ({fault}); save it again") from None
    return matrix
