"""BookSim's configuration files as wafers, and as the traffic of `nocsim traffic`."""

import warnings

import numpy as np
import pytest

from nocsim import InputError, NocsimWarning, build_wafer, sweep_load
from nocsim.wafer import input_files, read_wafer_spec

MESH = "topology = mesh; k = 4; routing_function = dor;\n"
SEPARABLE = "vc_allocator = separable_input_first; sw_allocator = separable_input_first;\n"
ANYNET = "topology = anynet; routing_function = min; network_file = net;\n"


@pytest.fixture
def write(tmp_path):
    def write_file(text, name="config", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write_file


def test_a_key_that_is_left_out_has_booksims_default(write):
    spec = read_wafer_spec(write("routing_function = dim_order;"))
    assert (spec.topology.kind, spec.topology.size) == ("torus", (8, 8))
    assert (spec.router.vcs, spec.router.buffer_flits, spec.router.packet_flits) == (16, 8, 1)
    assert (spec.router.allocator, spec.router.allocator_iterations) == ("islip", 1)
    assert spec.link.latency_cycles == 2


@pytest.mark.parametrize(
    ("statements", "settings"),
    [
        ("k = 3; n = 3;", {"topology.size": [3, 3, 3]}),
        ("num_vcs = 2; num_vcs = 4; vc_buf_size = 5;", {"router.vcs": 4, "router.buffer_flits": 5}),
        ("num_vcs = 4; buf_size = 14;", {"router.vcs": 4, "router.buffer_flits": 3}),
        ("routing_delay = 0;", {"router.routing_cycles": 0}),
        ("credit_delay = 2;", {"router.credit_cycles": 2}),
        ("wait_for_tail_credit = 1;", {"router.wait_for_tail_credit": True}),
        ("speculative = 1;", {"router.speculative": True}),
        ("input_speedup = 2;", {"router.input_speedup": 2}),
        ("vc_allocator = islip(3); sw_allocator = islip(3);", {"router.allocator_iterations": 3}),
        (SEPARABLE, {"router.allocator": "separable"}),
        ("routing_function = xy_yx;", {"router.routing": "o1turn"}),
        ("packet_size = {6,2};", {"router.packet_flits": 6}),
        ("packet_size = {{1,5}};", {"router.packet_flits": 5}),
        ("topology = torus; use_noc_latency = 0;", {"topology.kind": "torus"}),
        ("internal_speedup = 1; c = 4; read_reply_size = 9; spec_check_cred = 0;", {}),
        ("st_prepare_delay = 1; st_final_delay = 0; sim_type = throughput;", {}),
    ],
)
def test_each_key_changes_its_setting_and_nothing_else(write, statements, settings):
    expected = read_wafer_spec(write(MESH, "plain"), settings)
    assert read_wafer_spec(write(MESH + statements)) == expected


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_layout_and_encoding_do_not_matter(write, encoding):
    text = (
        "// Größe: k = 9;\r\n\r\n\ttopology=mesh;k\r\n=\r\n4 ; // four\r\nrouting_function = dor;"
    )
    assert read_wafer_spec(write(text, "a.cfg", encoding)) == read_wafer_spec(write(MESH))


@pytest.mark.parametrize(
    "statement",
    [
        "topology = fattree", "routing_function = min_adapt", "router = event", "subnets = 2",
        "output_speedup = 2", "internal_speedup = 1.5", "hold_switch_for_packet = 1",
        "vc_allocator = wavefront", "vc_allocator = separable_input_first", "vc_alloc_delay = 2",
        "st_final_delay = 2", "st_prepare_delay = 1", "priority = age", "classes = 2",
        "use_read_write = 1", "sim_type = batch", "include_queuing = 0", "buffer_policy = shared",
        "link_failures = 3", "k = 4.0", "k = 0", "n = 999999999", "num_vcs = 64",
        "packet_size = 0", "output_speedup = many", "routing_delay = 2",
    ],
)  # fmt: skip
def test_what_is_not_modelled_is_refused_by_name(cli, write, statement):
    assert f"line 2: {statement}:" in cli.error("wafer", write(f"{MESH}{statement};"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("topology = mesh;", r"routing_function = none \(BookSim's default\)"),
        (MESH + "num_vc = 4;", "line 2: BookSim has no key 'num_vc'; did you mean 'num_vcs'"),
        (MESH + "\nnum_vcs = 4\nn = 2;", "line 3: 'num_vcs = 4' is not a BookSim statement"),
        (MESH + "num_vcs =", "line 2: 'num_vcs =' is not a BookSim statement"),
        (MESH + "speculative = 1; spec_check_cred = 0;", "spec_check_cred = 0: not modelled"),
        ("routing_function = dim_order; num_vcs = 3;", "num_vcs = 3: .* use an even number"),
        (ANYNET, "network_file = net: no such file"),
    ],
)
def test_a_faulty_file_is_refused(write, text, message):
    with pytest.raises(InputError, match=message):
        build_wafer(write(text))


def test_keys_without_an_effect_are_noted(write):
    with pytest.warns(NocsimWarning, match="sampling or printing: sample_period, watch_out$"):
        build_wafer(write(MESH + "sample_period = 9; watch_out = -;"))
    with pytest.warns(NocsimWarning, match="alloc_iters = 2: ignored"):
        assert build_wafer(write(MESH + "alloc_iters = 2;")).router.allocator_iterations == 1


def ring(n_routers):
    return "".join(f"router {r} node {r} router {(r + 1) % n_routers}\n" for r in range(n_routers))


def test_an_anynet_routes_by_latency_and_its_file_is_an_input(write):
    network = write(
        "router 0 node 0 router 1 router 2 3\nrouter 1 router 2\nrouter 2 node 1", "net"
    )
    assert build_wafer(write(ANYNET)).hops.tolist() == [[0, 2], [1, 0]]
    assert input_files(write(ANYNET)) == [write(ANYNET), network]


def test_an_anynet_that_could_deadlock_keeps_its_routes_on_split_vcs(write):
    write(ring(7), "net")
    with pytest.warns(NocsimWarning, match="splits the VCs"):
        wafer = build_wafer(write(ANYNET))
    assert wafer.hops.tolist() == [np.roll([0, 1, 2, 3, 3, 2, 1], r).tolist() for r in range(7)]
    with pytest.raises(InputError, match=r"num_vcs\) to 2 or more"):
        build_wafer(write(ANYNET + "num_vcs = 1;"))


def measure(wafer, *arguments, **more):
    curve = sweep_load(wafer, *arguments, cycles=2000, **more)
    return curve.pattern, [(point.offered, point.latency_cycles) for point in curve.points]


@pytest.mark.parametrize(
    ("statements", "load", "pattern", "settings"),
    [
        ("", 0.1, "uniform", {}),
        ("traffic = tornado; packet_size = 4; injection_rate = 0.05;", 0.2, "tornado", {}),
        ("packet_size = 4; injection_rate_uses_flits = 1;", 0.1, "uniform", {}),
        (
            "traffic = hotspot({{0,9},{6,2}}); injection_rate = .02;", 0.02, "hotspot",
            {"traffic.hotspots": [0, 0, 0, 9], "traffic.hotspot_share": 1},
        ),
        (
            "injection_process = on_off; burst_alpha = 0.125; burst_beta = 0.5;", 0.1, "uniform",
            {"traffic.burst_cycles": 2, "traffic.burst_duty": 0.2},
        ),
    ],
)  # fmt: skip
def test_traffic_comes_from_the_file(write, statements, load, pattern, settings):
    path = write(MESH + SEPARABLE + statements)
    assert measure(path) == measure(build_wafer(path), load, pattern, settings=settings)


def test_the_command_line_wins_over_the_file(cli, write):
    path = write(MESH + SEPARABLE + "traffic = transpose; packet_size = 2; injection_rate = 0.04;")

    def run(*more):
        printed = cli.json("traffic", "--wafer", path, "--cycles", 1000, *more)
        return printed["pattern"], [point["offered"] for point in printed["points"]]

    assert run() == ("transpose", [0.08])
    assert run("--pattern", "uniform") == ("uniform", [0.08])
    assert run("--load", "0.1,0.2") == ("transpose", [0.1, 0.2])
    assert run("--set", "router.packet_flits=4") == ("transpose", [0.16])


@pytest.mark.parametrize(
    "statement",
    [
        "traffic = diagonal", "traffic = hotspot", "traffic = hotspot({0,{0}})",
        "packet_size = {{1,4}}", "injection_process = poisson", "injection_rate = 0.0",
    ],
)  # fmt: skip
def test_traffic_that_is_not_modelled_is_refused_only_where_it_counts(write, statement):
    path = write(f"{MESH}{statement};")
    with warnings.catch_warnings(action="error"):
        build_wafer(path)
    with pytest.raises(InputError, match=f"line 2: {statement.split()[0]} = "):
        sweep_load(path)


def test_a_rate_that_no_tile_can_offer_shows_saturation(write):
    with pytest.warns(NocsimWarning, match="is 2 flits per tile per cycle"):
        assert measure(write(MESH + SEPARABLE + "packet_size = 20;")) == ("uniform", [(1.0, None)])


def test_hotspots_without_their_pattern_get_a_warning():
    with pytest.warns(NocsimWarning, match="traffic.hotspots has no effect"):
        measure("mesh:4x4", 0.1, settings={"traffic.hotspots": [5]})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "booksim_cycles", "booksim_error"),
    [
        ("routing_function = dim_order; num_vcs = 2; injection_rate = 0.15;", 33.63, 0.05),
        (
            "topology = mesh; routing_function = dor; num_vcs = 8; wait_for_tail_credit = 1;"
            "credit_delay = 2; routing_delay = 0; input_speedup = 2; traffic = transpose;"
            "packet_size = 20; injection_rate = 0.005;",
            64.91,
            1.31,
        ),
    ],
    ids=["torus88", "mesh88_lat"],
)
def test_the_networks_of_booksims_examples_have_its_latency(
    write, text, booksim_cycles, booksim_error
):
    """BookSim's figures are those that `analysis/validate_booksim_files.py` measured."""
    (point,) = sweep_load(write(text)).points
    assert abs(point.latency_cycles - booksim_cycles) <= point.latency_ci95_cycles + booksim_error
