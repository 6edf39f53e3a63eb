"""Time and memory to load an edge list of 10 million lines, in the forms that people save.

    python analysis/benchmark_loading.py [--lines N] [--forms snap,names]

Each file is loaded by a new process, whose whole CPU time and peak memory are counted, imports
included. The target for whole-number ids is 10 s and 2 GiB. Needs Linux or macOS.
"""

import argparse
import gzip
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from nocsim.cli.output import print_table

TARGET_SECONDS, TARGET_GIB = 10, 2
EDGES_PER_VERTEX = 10
# The first line, the form of the others, and the factor that spreads the ids out.
FORMS = {
    "snap": ("# FromNodeId\tToNodeId\n", "%d\t%d\n", 1),
    "gzip": ("# FromNodeId\tToNodeId\n", "%d\t%d\n", 1),
    "spreadsheet": ("\ufeffSource;Target;Weight\r\n", "%d;%d;0,5\r\n", 1),
    "sparse-ids": ("", "%d %d\n", 999_999_937),
    "floats": ("src,dst\n", "%d.0,%d.0\n", 1),
    "names": ("src,dst\n", "user%d,user%d\n", 1),
}
LOAD = """
import json, resource, sys
from nocsim.graphs import load_graph
graph = load_graph(sys.argv[1])
usage = resource.getrusage(resource.RUSAGE_SELF)
seconds = usage.ru_utime + usage.ru_stime
print(json.dumps([graph.n_vertices, graph.n_edges, seconds, usage.ru_maxrss]))
"""


def write_list(path: Path, form: str, ends: np.ndarray) -> None:
    first_line, line, spread = FORMS[form]
    with gzip.open(path, "wb", compresslevel=1) if form == "gzip" else path.open("wb") as file:
        file.write(first_line.encode())
        for block in np.array_split(ends, 100):
            file.write((line * len(block) % tuple((block.ravel() * spread).tolist())).encode())


def load(path: Path) -> tuple[int, int, float, float]:
    """Return the vertices, edges, CPU seconds and peak GiB of loading a file."""
    output = subprocess.check_output([sys.executable, "-c", LOAD, str(path)])
    vertices, edges, seconds, peak = json.loads(output)
    return vertices, edges, seconds, peak / (2**30 if sys.platform == "darwin" else 2**20)


def count_graph(ends: np.ndarray) -> tuple[int, int]:
    keys = np.sort((ends @ [ends.max() + 1, 1])[ends[:, 0] != ends[:, 1]])
    return int(np.count_nonzero(np.bincount(ends.ravel()))), int(
        np.count_nonzero(np.diff(keys))
    ) + 1


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the loading of long edge lists.")
    parser.add_argument("--lines", type=int, default=10_000_000)
    parser.add_argument("--forms", default=",".join(FORMS))
    arguments = parser.parse_args()
    # Random order is the worst case for the caches; published lists are mostly sorted.
    size = arguments.lines, 2
    ends = np.random.default_rng(0).integers(arguments.lines // EDGES_PER_VERTEX, size=size)
    expected, rows = count_graph(ends), []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "edges.txt")
        for form in arguments.forms.split(","):
            write_list(path, form, ends)
            vertices, edges, seconds, gib = load(path)
            if (vertices, edges) != expected:
                raise SystemExit(f"{form}: read {vertices, edges}, but wrote {expected}")
            is_met = seconds < TARGET_SECONDS and gib < TARGET_GIB
            rows.append(
                [form, path.stat().st_size // 10**6, round(seconds, 1), round(gib, 2), is_met]
            )
    title = f"{arguments.lines:,} lines, {expected[0]:,} vertices"
    print_table(["form", "file MB", "CPU s", "peak GiB", "within target"], rows, title)


if __name__ == "__main__":
    main()
