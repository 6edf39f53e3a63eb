"""Published data sets by name: fetched once into a cache, or a stand-in of their size."""

import dataclasses
import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from nocsim.base.errors import InputError, suggest
from nocsim.base.interrupts import tidy_on_interrupt
from nocsim.base.progress import note, progress
from nocsim.graphs.formats import read_graph
from nocsim.graphs.generators import generate, parse_parameters
from nocsim.graphs.graph import Graph
from nocsim.graphs.spec import GraphSpec
from nocsim.io import cache_folder

MIRROR_VARIABLE = "NOCSIM_MIRROR"
STAND_IN = "synthetic"
RETRY_SECONDS = 1.0

_DOWNLOAD_TRIES = 3
_BENCHMARK = (
    "https://github.com/shchur/gnn-benchmark/raw/1e72912a0810cdf27ae54fd589a3b43358a2b161/data/npz"
)
_DGL = "https://data.dgl.ai/dataset"
_OGB = "https://snap.stanford.edu/ogb/data/nodeproppred"


@dataclass(frozen=True)
class DataSet:
    vertices: int
    edges: int
    """Pairs of vertices, as published."""
    features: int
    classes: int
    url: str | None = None
    """None if there is only the stand-in."""
    sha256: str | None = None
    """Only where it was computed from the file in the publisher's repository, at that commit."""
    undirected: bool = True
    """Whether GNN libraries hand out the graph with every edge in both directions."""
    other_numbering: str | None = None
    """Which libraries give its vertices other numbers than the publisher's file does."""


_PLANETOID = "PyG's Planetoid and DGL read other files, with other vertex numbers"
_REORDERED = "DGL reorders its vertices"

DATASETS = {
    "cora": DataSet(
        2_708, 5_278, 1_433, 7, f"{_BENCHMARK}/cora.npz",
        "068e22d90c3849b4057dfb05851741428992af058efcd4e7ebb4186f3d581de2",
        other_numbering=_PLANETOID,
    ),
    "citeseer": DataSet(
        3_312, 4_536, 3_703, 6, f"{_BENCHMARK}/citeseer.npz",
        "280278b21b434c047922e8389518861416fb3ad39389c27865ff0e6bbb0aaab7",
        other_numbering=_PLANETOID,
    ),
    "pubmed": DataSet(
        19_717, 44_324, 500, 3, f"{_BENCHMARK}/pubmed.npz", other_numbering=_PLANETOID,
    ),
    "flickr": DataSet(89_250, 449_878, 500, 7, f"{_DGL}/flickr.zip"),
    "reddit": DataSet(
        232_965, 57_307_946, 602, 41, f"{_DGL}/reddit.zip", other_numbering=_REORDERED,
    ),
    "reddit-sparse": DataSet(232_965, 11_606_919, 602, 41),
    "yelp": DataSet(716_847, 6_977_410, 300, 100, f"{_DGL}/yelp.zip"),
    "ogbn-arxiv": DataSet(169_343, 1_166_243, 128, 40, f"{_OGB}/arxiv.zip", undirected=False),
    "ogbn-products": DataSet(2_449_029, 61_859_140, 100, 47, f"{_OGB}/products.zip"),
}  # fmt: skip


def dataset_name(text: str) -> str | None:
    name = text.strip().lower().replace("_", "-")
    return name if name in DATASETS else None


def numbering_warning(name: str) -> str | None:
    """Say so if a library numbers the vertices of the data set with this name differently."""
    dataset = DATASETS.get(dataset_name(name.partition(",")[0]) or "")
    if dataset is None or dataset.other_numbering is None:
        return None
    return (
        f"the numbering may differ ({dataset.other_numbering}), so for a library's batches or "
        "placements give that library's own graph in place of the name"
    )


def stand_in(text: str, parameters: str, seed: int) -> Graph:
    """Generate `synthetic:NAME[,key=value...]`, which shares only its sizes with the data set."""
    given, _, rest = parameters.partition(",")
    if (name := dataset_name(given)) is None:
        raise InputError(f"{text}: no data set '{given}'; {suggest(given, DATASETS)}")
    dataset, values = DATASETS[name], parse_parameters(text, rest)
    if fixed := {"vertices", "edges", "degree"} & set(values):
        raise InputError(f"{text}: a stand-in has the data set's {min(fixed)}; use community:")
    sizes = {"vertices": dataset.vertices, "edges": dataset.edges}
    graph = generate(text, "community", sizes | values, seed)
    notes = (f"synthetic stand-in: it has the sizes of {name}, and none of its data", *graph.notes)
    return dataclasses.replace(
        graph, features=dataset.features, classes=dataset.classes, notes=notes
    )


def load_dataset(name: str) -> Graph:
    """Return a data set from the cache, fetching it if it is missing or damaged there."""
    dataset = DATASETS[name]
    if dataset.url is None:
        raise InputError(f"{name} cannot be fetched; give its folder, or use {STAND_IN}:{name}")
    file_name = dataset.url.rpartition("/")[2]
    mirror = os.environ.get(MIRROR_VARIABLE)
    url = f"{mirror.rstrip('/')}/{file_name}" if mirror else dataset.url
    path = cache_folder() / file_name
    graph = None
    if path.exists():
        try:
            graph = _read_checked(path, dataset)
        except InputError as error:
            note(f"the cached copy is not usable ({error})")
    graph = graph or _fetch(name, url, path)
    notes = (f"data set {name}, kept in {path}", *(n for n in graph.notes if n[:5] != "read "))
    if warning := numbering_warning(name):
        notes += (warning,)
    if dataset.undirected and graph.is_directed:
        notes += ("reverse edges added, as GNN libraries do for this set",)
    return dataclasses.replace(
        graph,
        in_edges=graph.undirected if dataset.undirected else graph.in_edges,
        features=dataset.features,
        classes=dataset.classes,
        notes=notes,
    )


def _read_checked(path: Path, dataset: DataSet) -> Graph:
    import pooch

    if dataset.sha256 and not (path.is_file() and pooch.file_hash(str(path)) == dataset.sha256):
        raise InputError(f"{path.name} does not have the publisher's SHA-256")
    graph = read_graph(path, GraphSpec())
    if graph.n_vertices != dataset.vertices:
        raise InputError(f"{path.name} has {graph.n_vertices:,} vertices, not {dataset.vertices:,}")
    return graph


def _fetch(name: str, url: str, path: Path) -> Graph:
    """A download enters the cache only once it has been read as the right graph."""
    import tempfile

    note(f"fetching {name} from {url}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with (
            tidy_on_interrupt(),
            tempfile.TemporaryDirectory(dir=path.parent, suffix=".partial") as scratch,
        ):
            download = Path(scratch, path.name)
            _download(name, url, download)
            graph = _read_checked(download, DATASETS[name])
            download.replace(path)
    except (OSError, ValueError) as error:  # The errors of `requests` are among these.
        raise InputError(
            f"{name}: could not fetch {url} ({error!s:.300}); try again, put the file at {path}, "
            f"or use the stand-in {STAND_IN}:{name}"
        ) from None
    return graph


def _download(name: str, url: str, path: Path) -> None:
    """Try again when the connection or the server fails, but not when the request is refused."""
    import pooch

    for tries_left in reversed(range(_DOWNLOAD_TRIES)):
        try:
            with progress(f"Fetching {name}", 1) as advance:
                fetch = pooch.HTTPDownloader(progressbar=_Bar(advance), chunk_size=2**18)
                fetch(url, str(path), None)
            return
        except OSError as error:
            response = getattr(error, "response", None)
            if not tries_left or (response is not None and response.status_code < 500):
                raise
        note(f"the download of {name} failed; trying again")
        time.sleep(RETRY_SECONDS)


class _Bar:
    """What pooch needs of a progress bar."""

    def __init__(self, advance: Callable[[float], None]) -> None:
        self._advance = advance
        self.total = 0

    def update(self, n_bytes: int) -> None:
        self._advance(n_bytes / self.total if self.total else 0)

    def reset(self) -> None:
        self.total = 0

    close = reset
