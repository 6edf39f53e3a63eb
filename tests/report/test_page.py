"""The HTML report, used in headless Chromium as a reader would use it."""

import os
import shutil
from dataclasses import replace

import numpy as np
import pytest

import nocsim
from nocsim.report.scenarios import scenarios_of
from nocsim.report.web import payload, render_page
from nocsim.study import Comparison, Skipped
from nocsim.study.traces import as_comparison
from tests.report.browser import Browser
from tests.report.networks import grid
from tests.report.results import run, sweep, two_wafers, with_noise

MAPPERS = "#results tbody td:nth-child(2)"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    programs = filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"]))
    program = next(programs, None)
    if program is None or os.name != "posix":
        pytest.skip("needs Chromium on PATH, and a POSIX shell")
    started = Browser(program, tmp_path_factory.mktemp("profile"))
    yield started
    started.close()


@pytest.fixture
def show(browser, tmp_path):
    """Open a comparison's report. It must log nothing and ask for nothing but itself."""
    path = tmp_path / "report.html"

    def open_report(comparison):
        path.write_text(render_page(comparison, scenarios_of(comparison)), "utf-8")
        browser.open(path)
        return browser

    yield open_report
    assert browser.problems() == []
    assert browser.requests() == [path.as_uri()]


def picture(page, canvas):
    return page.evaluate(f"document.getElementById('{canvas}').toDataURL()")


def test_the_answer_comes_first_and_says_what_limits_the_step(show):
    page = show(two_wafers())
    assert page.evaluate("document.body.innerText").split("\n\n")[1] == (
        "The mapper aster gives the shortest step in both cases"
    )
    step, exchange, limit, bound = page.texts("#findings article:first-child dd")
    assert step == "500 cycles (500 ns) with aster, 2.00\xd7 as fast as mini-cut."
    assert exchange == "100 cycles (100 ns) with aster, 4.00\xd7 as fast as mini-cut."
    assert "500 cycles, 2.00\xd7 its bound of 250" in bound
    assert "set by the link from router 0 to router 1" in bound
    assert limit == (
        "With aster, the step is limited by bandwidth: its critical path spends 70% sending data "
        "or queueing to send it, 20% in the fixed delay of routers and links and 10% computing. "
        "The largest part, forward, takes 60%."
    )
    assert page.texts("#means li:last-child span") == ["step 1.58\xd7", "exchange 2.45\xd7"]


def test_a_heading_sorts_by_value_up_then_down_then_not_at_all(show):
    page = show(two_wafers())
    for expected in (
        ["500", "800", "1,000", "1,000", "10,000"],
        ["10,000", "1,000", "1,000", "800", "500"],
        ["1,000", "10,000", "500", "1,000", "800"],
    ):
        page.click("#results th:nth-child(3) button")
        assert page.texts("#results tbody td:nth-child(3)") == expected
    page.click("#results th:nth-child(2) button")
    assert page.texts(MAPPERS) == ["aster", "aster", "chunk-v", "mini-cut", "mini-cut"]


def test_choosing_a_mapper_redraws_the_heat_map_on_the_same_scale(show):
    page = show(two_wafers())
    assert page.texts("#mappers [aria-pressed=true]") == ["aster"]
    assert page.texts("#busiest li")[0] == "Busiest link: router 1 to 3, 250 cycles (50%)"
    before, scale = picture(page, "heat"), page.texts("#scale-top")
    page.click("#mappers button:nth-child(2)")
    assert page.texts("#busiest li")[0] == "Busiest link: router 0 to 2, 5,000 cycles (50%)"
    assert picture(page, "heat") != before
    assert page.texts("#scale-top") == scale == ["5,000 busy cycles"]
    page.click("#times [value=exchange]")
    assert "exchange takes 800 cycles" in page.texts("#limit")[0]
    assert "ejection port of tile 3" in page.texts("#limit")[0]


def test_the_slider_and_the_player_move_through_time(show):
    page = show(two_wafers())
    page.set_value("#slider", 2)
    assert page.texts("#span") == ["cycles 125 to 250"]
    assert page.texts("#busiest li")[0] == "Busiest link: router 1 to 3, 100% of this slice"
    before = [picture(page, canvas) for canvas in ("heat", "timeline")]
    page.set_value("#slider", 3)
    assert not any(text.startswith("Busiest link") for text in page.texts("#busiest li"))
    assert not {picture(page, canvas) for canvas in ("heat", "timeline")} & set(before)
    page.click("#play")
    page.evaluate("""new Promise((done) => setInterval(
        () => document.getElementById("play").textContent === "Play" && done(), 20))""")
    assert page.texts("#span") == ["the whole step"]


def test_pointing_at_a_link_a_tile_or_a_task_gives_its_figures(show):
    page = show(two_wafers())
    # The wafer is two pitches high, and centred.
    pitch = page.evaluate("{const h = document.getElementById('heat'); h.height / h.width / 2}")
    page.point_at("#heat", 0.5 + 0.6 * pitch, 0.5)
    assert page.texts("#tip") == ["Link from router 1 to 3\nbusy for 250 cycles (50%)"]
    page.point_at("#heat", 0.5 - 0.5 * pitch, 0.75)
    assert page.texts("#tip")[0].startswith("Tile 0,")
    assert "computes for 175 cycles (35%)" in page.texts("#tip")[0]
    page.point_at("#timeline", 0.62, 0.15)
    assert page.texts("#tip")[0].startswith("Tile 0,")
    assert page.texts("#tip")[0].endswith("backward")


def test_a_row_opens_its_run_with_latency_energy_and_settings(show):
    page = show(two_wafers())
    page.click("#results tbody tr:nth-child(4)")
    assert page.texts("#mappers [aria-pressed=true]") == ["mini-cut"]
    assert page.texts("#latency .key span") == ["mini-cut", "aster"]
    assert page.texts("#energy .stacks span") == ["mini-cut", "3.00 µJ", "aster", "2.80 µJ"]
    assert page.texts("#settings li") == [
        "graph = web", "wafer = torus:3x3", "router.vcs = 4", "sampler.fanouts = [25, 10]",
    ]  # fmt: skip
    assert page.texts("#reproduce pre") == [two_wafers().command]


def test_a_sweep_can_be_filtered_and_shows_trends_and_failures(show):
    failure = Skipped(graph="web", wafer="mesh:2x2", mapper="aster", reason="boom", failed=True)
    page = show(replace(sweep(vcs=range(1, 51)), skipped=(failure,)))
    assert page.texts("#findings h3") == [
        "Fastest case: web on mesh:2x2, router.vcs = 50, router.routing = xy"
    ]
    assert "router.vcs = 50" in page.texts("#settings li")
    assert page.texts("header .warning")[0].startswith("1 point failed")
    assert page.texts("#skipped td")[1:] == ["failed", "boom"]
    page.set_value("#filter", "ASTER yx")
    assert len(page.texts("#results tbody tr")) == 50
    page.set_value("#scenario", 3)
    assert {"router.vcs = 2", 'router.routing = "yx"'} <= set(page.texts("#settings li"))
    assert [len(page.texts(f"#trends figure:nth-child({n}) circle")) for n in (1, 2)] == [100, 4]


def test_names_stay_text(show):
    names = ["<script>", "</script><b>x</b>", '"><img src=x>', "$x_$", "{{ 1 + 1 }}", "<!--"]
    runs = [run(name, graph=names[1], wafer=names[2], varied={"<i>": "<u>"}) for name in names]
    failure = Skipped(graph="<b>", wafer="<b>", mapper="<b>", reason="<img src=x>", failed=True)
    page = show(Comparison(tuple(runs), (failure,), command="nocsim '<script>'"))
    assert page.texts("#mappers button") == page.texts("#results tbody td:nth-child(3)") == names
    assert page.texts("#settings li")[:2] == [f"graph = {names[1]}", f"wafer = {names[2]}"]
    assert page.texts("#reproduce pre") == ["nocsim '<script>'"]
    assert page.evaluate("document.querySelectorAll('script, img, u, main b').length") == 2


def test_a_32x32_wafer_stays_under_10_mb_with_every_run_drawn(show, tmp_path):
    rng, network = np.random.default_rng(0), grid(32, spans=(1, 31))
    runs = [
        with_noise(run(f"mapper {index}", network=network, wafer=wafer), rng)
        for wafer in "ab"
        for index in range(6)
    ]
    page = show(Comparison(tuple(runs)))
    assert (tmp_path / "report.html").stat().st_size < 10_000_000
    page.click("#results tbody tr:last-child")
    assert len(page.texts("#latency .key span")) == 6
    assert "the busiest of 4 tiles" in page.texts("#timeline-caption")[0]


def test_runs_past_the_size_budget_keep_their_row_and_say_so(show, monkeypatch):
    monkeypatch.setattr(payload, "DETAIL_BYTES", 2000)
    page = show(two_wafers())
    page.click("#results tbody tr:first-child")
    assert page.texts("#heat")
    page.click("#results tbody tr:last-child")
    assert "left out to keep the report small" in page.texts("#limit")[0]
    assert not page.texts("#heat")


def test_a_users_trace_is_shown_under_its_own_phases_with_no_exchange(show):
    messages = nocsim.Messages.of(src=0, dst=3, bytes=640, after=0, phase=1)
    trace = nocsim.Trace(messages, nocsim.Tasks.of(tile=0, cycles=50), ("<b>prepare", "send"))
    page = show(as_comparison(nocsim.simulate(trace, "mesh:2x2")))
    assert page.texts("#by-part .key span") == ["<b>prepare", "send"]
    assert page.texts("#limit")[0].startswith("The trace is limited by compute")
    assert "xchange" not in page.evaluate("document.body.innerText")
