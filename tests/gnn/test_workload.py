import pytest

from nocsim.base.errors import InputError
from nocsim.base.presets import preset_files
from nocsim.engine import simulate
from nocsim.gnn import Workload, load_workload
from nocsim.trace.files import read_trace
from tests.gnn import cases


def test_defaults():
    workload = load_workload()
    sampler, model = workload.sampler, workload.model
    assert (sampler.kind, sampler.batch, sampler.fanouts) == ("neighbor", 1024, (25, 10))
    assert (model.kind, model.hidden, model.value_bytes) == ("sage", (128,), 2)
    assert (workload.training.batches, workload.n_layers) == (3, 2)
    assert load_workload("sage") == workload


def test_settings_lie_over_a_file_and_over_a_workload(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text('[model]\nkind = "gcn"\nhidden = 16\n')
    workload = load_workload(load_workload(path, {"model.hidden": 32}), {"sampler.fanouts": 5})
    assert (workload.model.kind, workload.model.hidden, workload.n_layers) == ("gcn", (32,), 1)


@pytest.mark.parametrize("name", preset_files("workloads"))
def test_every_recipe_runs_and_survives_being_stored(name):
    workload = load_workload(name)
    assert Workload.model_validate_json(workload.model_dump_json()) == workload
    graph, wafer = cases.random_graph(200, 600), cases.wafer("mesh:2x2")
    step = cases.first_step(graph, cases.scattered(graph, wafer), wafer, workload)
    assert simulate(step.trace, wafer).cycles > simulate(step.exchange_trace, wafer).cycles > 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"sampler.fanout": [5]}, "did you mean 'fanouts'"),
        ({"sampler.batch": 0}, "sampler.batch = 0"),
        ({"sampler.batch": True}, "should be a number"),
        ({"sampler.fanouts": []}, "sampler.fanouts"),
        ({"sampler.kind": "saint"}, "saint-walk"),
        ({"sampler.kind": "cluster", "sampler.clusters": 4}, r"clusters_per_batch \(10\)"),
        ({"model.hidden": -4}, "model.hidden"),
        ({"model.hidden": 10**12}, "model.hidden"),
        ({"model.layers": 3}, "one fanout per layer"),
        ({"model.layers": 2, "model.hidden": [8, 8]}, "hidden lists 3 layers"),
        ({"model.kind": "gat", "model.hidden": 12}, "8 heads"),
        ({"model.kind": "gat", "model.order": "aggregate-first"}, "cannot aggregate first"),
        ({"model.kind": "custom"}, r"\[\[model.custom\]\]"),
        ({"training.dataflow": "pul"}, "'pull'"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        load_workload(None, settings)


def test_a_merged_subgraph_takes_a_model_of_any_depth():
    assert load_workload(None, {"sampler.convention": "pyg", "model.layers": 5}).n_layers == 5


def test_a_file_s_training_vertices_lie_beside_it(tmp_path):
    path = tmp_path / "recipe.toml"
    for given, found in [("train.txt", str(tmp_path / "train.txt")), ("all", "all")]:
        path.write_text(f'[graph]\ntrain_vertices = "{given}"')
        assert load_workload(path).graph.train_vertices == found
    assert load_workload(path, {"graph.train_vertices": "a.txt"}).graph.train_vertices == "a.txt"


def test_an_unknown_source_is_named():
    with pytest.raises(InputError, match=r"gcn-ful: no such file or recipe.*'gcn-full'"):
        load_workload("gcn-ful")
    with pytest.raises(InputError, match="not int"):
        load_workload(3)


def test_the_hand_written_trace_runs():
    trace = read_trace(preset_files("workloads")["sage"].with_name("gather-scatter"))
    # Tile 3 is two links away: it waits for the split and for all 96 flits, works, and sends 8.
    assert simulate(trace, cases.wafer("mesh:2x2")).cycles == 10 + (96 + 16) + 200 + (8 + 16) + 20


def test_a_quoted_number_is_read_wherever_a_bare_one_is():
    workload = load_workload({"sampler": {"batch": "8", "fanouts": "5"}, "model": {"hidden": "32"}})

    assert (workload.sampler.batch, workload.sampler.fanouts) == (8, (5,))
    assert workload.model.hidden == (32,)


@pytest.mark.parametrize("mapper", ["homes.csv", "own.py:place"])
def test_a_files_mapper_lies_beside_it(tmp_path, mapper):
    (tmp_path / "homes.csv").touch()
    (tmp_path / "w.toml").write_text(f'[training]\nmapper = "{mapper}"\n')
    assert load_workload(tmp_path / "w.toml").training.mapper == str(tmp_path / mapper)
