"""Counts of hardware, and the choice of the smallest design that is fast enough."""

import pandas as pd
import pytest

import nocsim
from nocsim import report
from nocsim.report import write_report
from nocsim.study import Comparison
from nocsim.wafer import count_hardware
from tests.report.results import run
from tests.study.small import GRAPH, SETTINGS


def test_the_counts_of_a_small_mesh():
    # Four corner routers have 3 inputs and 3 outputs, and two on the edges 4. There are 14 links.
    assert count_hardware(nocsim.build_wafer("mesh:3x2")) == {
        "tiles": 6,
        "buffer_bits": 20 * 4 * 8 * 256,
        "link_wires": 14 * 256,
        "crossbar_points": (4 * 9 + 2 * 16) * 256,
        "peak_flops_per_cycle": 6 * (8192 + 512),
        "tile_memory_bytes": 6 * 64 * 2**20,
    }


def test_ports_cost_hardware_and_narrow_or_dead_parts_cost_less():
    settings = {"tile.ports": 3, "link.cycles_per_flit": 2, "faults.tiles": [1]}
    counts = count_hardware(nocsim.build_wafer("mesh:2x1", settings))
    assert (counts["tiles"], counts["link_wires"]) == (1, 2 * 128)
    assert counts["crossbar_points"] == (4 * 4 + 1 * 1) * 256
    assert counts["buffer_bits"] == 5 * 4 * 8 * 256


def test_idle_power_follows_the_counts():
    prices = {"tile": 1, "buffer_bit": 1e-3, "link_wire": 1e-2, "crossbar_point": 1e-4}
    settings = SETTINGS | {f"energy.idle_watts_per_{part}": p for part, p in prices.items()}
    done = nocsim.run(GRAPH, "mesh:2x1", "chunk-v", settings=settings)
    watts = 2 + 32768 * 1e-3 + 512 * 1e-2 + 2048 * 1e-4
    assert done.joules_by_part["idle"] == pytest.approx(watts * done.step_seconds)


def design(buffers, step, mapper="aster", batch=8, **fields):
    varied = {"router.buffer_flits": buffers, "sampler.batch": batch}
    return run(mapper, step, varied=varied, hardware={"tiles": 4, "buffer_bits": buffers}, **fields)


@pytest.fixture
def swept():
    runs = [design(1, 2000), design(2, 1051), design(4, 1050), design(8, 1100), design(16, 1000)]
    runs += [design(4, 3000, "mini-cut"), design(1, 100, batch=1), design(2, 100, batch=1)]
    runs += [design(1, 900, "scalagraph", idealised=True), design(2, 900, "big", memory_share=1.1)]
    return Comparison(tuple(runs))


def test_each_job_gets_its_front_and_its_smallest_design(swept):
    small, large = (rows for _, rows in swept.designs.groupby("sampler.batch"))
    assert large["mapper"].tolist() == ["aster"] * 5
    assert large.query("is_pareto")["router.buffer_flits"].tolist() == [1, 2, 4, 16]
    assert large.query("is_smallest")["router.buffer_flits"].tolist() == [4]
    assert small["is_smallest"].tolist() == small["is_pareto"].tolist() == [True, False]


def test_designs_are_compared_in_seconds():
    designs = Comparison((design(1, 1500, clock_ghz=2), design(2, 1000))).designs
    assert designs["slowdown"].tolist() == pytest.approx([1, 4 / 3])


def test_the_figure_and_the_report_show_the_choice(swept, tmp_path):
    _, front, star = report.plot_pareto(swept, varied={"sampler.batch": 8}).lines
    assert front.get_xdata().tolist() == [1, 2, 4, 16]
    assert star.get_xydata().tolist() == [[4, pytest.approx(1.05)]]
    write_report(swept, tmp_path, "")
    assert pd.read_csv(tmp_path / "pareto_web.csv")["is_smallest"].sum() == 1
    assert (
        "is mesh:2x2, router.buffer_flits = 4, at 1.05 µs with aster. It is 5.0% slower than the "
        "fastest, mesh:2x2, router.buffer_flits = 16, and has 25% of the buffer bits."
    ) in (tmp_path / "report.html").read_text("utf-8")


def test_one_design_has_no_front():
    with pytest.raises(nocsim.InputError, match="no two designs"):
        report.plot_pareto(design(1, 1000))
