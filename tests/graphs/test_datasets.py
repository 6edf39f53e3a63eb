"""Fetching, from a server that the test starts on this machine."""

import dataclasses
import hashlib
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest

from nocsim.base.errors import InputError
from nocsim.graphs import load_graph
from nocsim.graphs.datasets import DATASETS
from tests.graphs.edges import both_ways, edges_of
from tests.graphs.test_binary_formats import (
    CSR,
    EDGES,
    GRAPHSAINT,
    OGB,
    REDDIT,
    saved,
    write_files,
)

NPZ = saved(np.savez, **{f"adj_{key}": value for key, value in CSR.items()})


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        content = self.server.files.get(self.path)
        if content is None:
            self.send_error(404)
            return
        trouble = self.server.troubles.pop() if self.server.troubles else None
        if trouble == "no answer":
            return
        self.send_response(503 if trouble == "busy" else 200)
        self.send_header("Content-Length", len(content) + self.server.withheld_bytes)
        self.end_headers()
        self.wfile.write(content[:100] if trouble == "dropped" else content)

    def log_message(self, *_arguments):
        pass


@pytest.fixture
def server(monkeypatch, no_publishers):
    """A mirror of the data sets, which are all shrunk to five vertices."""
    for name, dataset in DATASETS.items():
        digest = dataset.sha256 and hashlib.sha256(NPZ).hexdigest()
        monkeypatch.setitem(DATASETS, name, dataclasses.replace(dataset, vertices=5, sha256=digest))
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.requests, server.withheld_bytes = {}, [], 0
        server.troubles = []  # What goes wrong with the next requests.
        monkeypatch.setattr("nocsim.graphs.datasets.RETRY_SECONDS", 0)
        monkeypatch.setenv("NOCSIM_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        yield server
        server.shutdown()
        thread.join()


def test_a_data_set_is_fetched_once(server):
    server.files["/cora.npz"] = NPZ
    for _ in range(2):
        graph = load_graph("Cora")
        assert (graph.name, graph.features, graph.classes) == ("Cora", 1433, 7)
        assert edges_of(graph) == both_ways(EDGES)
        assert not graph.synthetic
    assert server.requests == ["/cora.npz"]


@pytest.mark.parametrize(
    ("name", "archive", "files", "edges"),
    [
        ("ogbn-arxiv", "arxiv", {f"arxiv/{path}": text for path, text in OGB.items()}, EDGES),
        (
            "ogbn-products",
            "products",
            {f"products/{p}": t for p, t in OGB.items()},
            both_ways(EDGES),
        ),
        ("flickr", "flickr", GRAPHSAINT, both_ways(EDGES)),
        ("yelp", "yelp", GRAPHSAINT, both_ways(EDGES)),
        ("reddit", "reddit", REDDIT, both_ways(EDGES)),
    ],
)
def test_each_publisher_s_layout(server, tmp_path, name, archive, files, edges):
    shutil.make_archive(tmp_path / "packed", "zip", write_files(tmp_path / "set", files))
    server.files[f"/{archive}.zip"] = (tmp_path / "packed.zip").read_bytes()
    graph = load_graph(name)
    assert (edges_of(graph), graph.train_vertices.tolist()) == (edges, [0, 4])


@pytest.mark.parametrize(
    ("name", "content", "withheld_bytes", "message"),
    [
        ("pubmed", None, 0, "404"),
        ("pubmed", NPZ, 10, "could not fetch"),
        ("pubmed", NPZ[:-40], 0, "truncated"),
        ("pubmed", b"<html>Sign in</html>", 0, "web page"),
        ("pubmed", b"1 2\n", 0, "has 2 vertices, not 5"),
        ("cora", NPZ + b"\0", 0, "SHA-256"),
    ],
    ids=["missing", "dropped", "cut", "web page", "other graph", "other checksum"],
)
def test_a_broken_download_leaves_nothing(server, tmp_path, name, content, withheld_bytes, message):
    server.files[f"/{name}.npz"], server.withheld_bytes = content, withheld_bytes
    with pytest.raises(InputError, match=f"{message}.*synthetic:{name}"):
        load_graph(name)
    assert list((tmp_path / "cache").iterdir()) == []
    server.files[f"/{name}.npz"], server.withheld_bytes = NPZ, 0
    assert load_graph(name).n_vertices == 5


@pytest.mark.parametrize("trouble", ["dropped", "no answer", "busy"])
def test_a_download_that_fails_twice_is_tried_a_third_time(server, trouble):
    server.files["/cora.npz"], server.troubles = NPZ, [trouble] * 2
    assert edges_of(load_graph("cora")) == both_ways(EDGES)
    assert len(server.requests) == 3


def test_a_file_that_the_server_lacks_is_asked_for_once(server):
    with pytest.raises(InputError, match="404"):
        load_graph("cora")
    assert len(server.requests) == 1


def test_a_damaged_cache_is_fetched_again(server, tmp_path):
    server.files["/pubmed.npz"] = NPZ
    write_files(tmp_path / "cache", {"pubmed.npz": NPZ[:100]})
    assert edges_of(load_graph("pubmed")) == both_ways(EDGES)
    assert (tmp_path / "cache" / "pubmed.npz").read_bytes() == NPZ


def test_a_file_of_the_same_name_wins(server, tmp_path, monkeypatch):
    monkeypatch.chdir(write_files(tmp_path, {"cora": "7 8\n"}))
    assert edges_of(load_graph("cora")) == {(7, 8)}
    assert server.requests == []
