"""The HTML report, used in headless Chromium as a reader would use it."""

import csv
import os
import shutil
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

import nocsim
from nocsim.report.scenarios import scenarios_of
from nocsim.report.web import payload, render_page
from nocsim.report.web.advice import hardware_advice, plan_advice
from nocsim.study import Comparison, Explanation, Plan, Skipped
from nocsim.study.explanation import WhatIf
from nocsim.study.planning.planner import PlanStage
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

    def open_report(comparison, view="", advice=()):
        path.write_text(render_page(comparison, scenarios_of(comparison), advice), "utf-8")
        if view:  # Or the open page would only follow its new address.
            (blank := tmp_path / "blank.html").touch()
            browser.open(blank)
        browser.open(path, view)
        return browser

    yield open_report
    assert browser.problems() == []
    assert browser.requests() == [path.as_uri()]


def picture(page, canvas):
    return page.evaluate(f"document.getElementById('{canvas}').toDataURL()")


def on_heat_map(page, right, up):
    """Return the point that is so many pitches from the centre of a 2x2 wafer."""
    pitch = page.evaluate("{const h = document.getElementById('heat'); h.height / h.width / 2}")
    return "#heat", 0.5 + right * pitch, 0.5 - up / 2


def pixels_of(page, canvas, colour):
    """Count the CSS pixels of one colour in a canvas."""
    rgba = [*bytes.fromhex(colour[1:]), 255]
    return page.evaluate(f"""{{
        const canvas = document.getElementById("{canvas}");
        const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
        copy.drawImage(canvas, 0, 0);  // Chromium warns of a canvas that is read twice.
        const image = copy.getImageData(0, 0, canvas.width, canvas.height);
        const [wanted] = new Uint32Array(Uint8Array.from({rgba}).buffer);
        const found = new Uint32Array(image.data.buffer).filter((pixel) => pixel === wanted);
        found.length * (canvas.clientWidth / canvas.width) ** 2
    }}""")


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
    page.point_at(*on_heat_map(page, 0.6, 0))
    assert page.texts("#tip") == ["Link from router 1 to 3\nbusy for 250 cycles (50%)"]
    page.point_at(*on_heat_map(page, -0.5, -0.5))
    assert page.texts("#tip")[0].startswith("Tile 0,")
    assert "computes for 175 cycles (35%)" in page.texts("#tip")[0]
    page.point_at("#timeline", 0.62, 0.3)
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
    page.set_value("#slider", 1)
    assert page.texts("#phase") == ["<b>prepare"]
    assert "xchange" not in page.evaluate("document.body.innerText")


def test_the_tip_under_a_resting_pointer_follows_the_mapper_and_the_time(show):
    page = show(two_wafers())
    page.point_at(*on_heat_map(page, 0.6, 0))
    page.set_value("#slider", 1)
    assert page.texts("#tip") == ["Link from router 1 to 3\nbusy for 100% of this slice"]
    page.evaluate("document.querySelector('#mappers button').click()")
    assert page.texts("#tip") == ["Link from router 1 to 3\nbusy for 0% of this slice"]


def test_the_slider_names_the_phase_and_keeps_its_time_when_the_mapper_changes(show):
    page = show(two_wafers())
    page.set_value("#slider", 3)  # Forward takes the first 60% of every step.
    assert page.texts("#moment output") == ["cycles 250 to 375", "forward 1, then all-reduce"]
    page.click("#mappers button:nth-child(1)")
    assert page.texts("#moment output") == ["cycles 250 to 500", "forward 1"]
    page.set_value("#slider", 4)
    assert page.texts("#moment output") == ["cycles 750 to 1,000", "all-reduce"]
    page.click("#mappers button:nth-child(3)")
    assert page.texts("#span") == ["cycle 875, after this step ended at 500"]
    page.click("#mappers button:nth-child(1)")
    assert page.texts("#span") == ["cycles 750 to 1,000"]


def test_an_all_reduce_shows_in_the_timeline_though_no_tile_computes_in_it(show):
    page = show(two_wafers())
    assert page.texts("#timeline-key span") == ["forward", "backward", "all-reduce"]
    assert pixels_of(page, "timeline", "#e69f00") > 500  # A strip along 40% of the step.
    page.point_at("#timeline", 0.9, 0.1)
    assert page.texts("#tip") == ["all-reduce: cycles 300 to 500"]
    page.point_at("#timeline", 0.9, 0.8)
    assert page.texts("#tip")[0].endswith("waiting during all-reduce")


def test_batches_that_take_turns_are_one_phase(show):
    page = show(Comparison((run(varied={"training.accumulate": 2}),)))
    page.set_value("#slider", 3)
    assert page.texts("#phase") == ["batches, then all-reduce"]


def test_the_busiest_links_are_outlined_and_ties_are_counted(show):
    one, tied = run("one", network=grid(8)), run("tied", network=grid(8))
    tied.detail.step.link_flits_by_bin[:2, :112] = 250
    page = show(Comparison((one, tied)))
    outline = pixels_of(page, "heat", "#00c853")
    page.click("#mappers button:nth-child(2)")
    assert page.texts("#busiest li")[0] == (
        "Busiest link: 112 tie at 500 cycles (50%): "
        "router 0 to 1, router 0 to 8, router 1 to 2 and 109 more"
    )
    assert pixels_of(page, "heat", "#00c853") > 5 * outline > 0


def test_dead_tiles_and_links_are_named_and_listed(show):
    page = show(Comparison((run(network=grid(2, dead_links=[(1, 3)], dead_tiles=[3])),)))
    page.click("#damage summary")
    assert page.texts("#damage summary") == ["1 dead tile, 1 dead link"]
    assert page.texts("#damage li") == ["Dead tiles: 3", "Dead links: 1-3"]
    page.point_at(*on_heat_map(page, 0.5, 0))
    assert page.texts("#tip") == ["The link between routers 1 and 3 is dead"]
    page.point_at("#timeline", 0.5, 0.85)
    assert page.texts("#tip") == ["Tile 3 is dead"]


def test_a_dead_link_of_a_32x32_wafer_is_no_hairline(show):
    page = show(Comparison((run(network=grid(32, dead_links=[(500, 501)])),)))
    assert pixels_of(page, "heat", "#0072b2") > 2 * 16  # Two pixels wide, over a pitch of 16.


def test_the_table_is_saved_as_it_is_sorted_with_names_as_text(show, tmp_path):
    page = show(Comparison((run('=1+"1"', 12000), run("b, c", 3000))))
    page.click("#results th:nth-child(3) button")
    with page.download("#save-table", tmp_path / "saved").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert [(row["Mapper"], row["Step cycles"]) for row in rows] == [
        ("b, c", "3000.0"), ("'=1+\"1\"", "12000.0"),
    ]  # fmt: skip
    assert float(rows[0]["Energy (J)"]) == pytest.approx(5e-6)


@pytest.mark.parametrize(
    ("figure", "shape", "words"),
    [
        ("figure:has(#heat)", "image", {"Link load", "busy cycles"}),
        ("figure:has(#energy)", "rect", {"aster", "memory", "2.50 µJ"}),
        ("#trends figure", "circle", {"The step against router.vcs, in cycles", "mini-cut"}),
    ],
)
def test_a_figure_is_saved_with_its_title_and_key(show, tmp_path, figure, shape, words):
    page = show(sweep())
    saved = ElementTree.parse(page.download(f"{figure} .save", tmp_path / "saved"))
    assert saved.findall(f".//{{*}}{shape}")
    text = "\n".join(line.text for line in saved.findall(".//{*}text"))
    assert all(word in text for word in words)
    assert "Save" not in text


def test_the_address_links_to_a_view(show):
    page = show(sweep(vcs=range(1, 7)))
    page.click("#results th:nth-child(5) button")
    page.set_value("#filter", "yx")
    page.set_value("#scenario", 3)
    page.click("#mappers button:nth-child(1)")
    page.click("#times [value=exchange]")
    page.set_value("#slider", 2)
    seen = "#results tbody tr, #shown, [aria-pressed=true], #span"
    before = page.texts(seen)
    assert before[-3:] == [
        "Exchange", "web on mesh:2x2, router.vcs = 2, router.routing = yx, with mini-cut",
        "cycles 100 to 200",
    ]  # fmt: skip
    assert show(sweep(vcs=range(1, 7)), page.evaluate("location.hash")).texts(seen) == before


def test_an_address_that_fits_nothing_opens_the_usual_view(show):
    page = show(two_wafers(), "#case=gone&mapper=<b>&time=never&cycle=-1&sort=x&order=y")
    assert page.texts("#shown, #span") == ["web on mesh:2x2, with aster", "the whole step"]


def test_the_keyboard_reads_rows_links_tiles_and_bars(show):
    page = show(two_wafers())
    page.press("Enter", on="#results tbody tr")
    assert page.texts("#mappers [aria-pressed=true]") == ["mini-cut"]
    page.press("ArrowRight", on="#heat")  # It starts at the busiest link.
    assert page.texts("#tip") == ["Link from router 0 to 1\nbusy for 500 cycles (50%)"]
    page.press("ArrowRight")
    assert page.texts("#tip")[0].startswith("Tile 1,")
    visited = set()
    for _ in range(12):
        page.press("PageDown")
        visited.add(page.texts("#tip")[0])
    assert len(visited) == 8 + 4
    page.press("ArrowDown", "ArrowDown", on="#timeline")
    assert page.texts("#tip")[0].startswith("Tile 1, near cycle 10:")
    page.press("ArrowRight", "ArrowRight", on="#by-part")
    assert page.texts("#tip") == ["mini-cut\nall-reduce: 400 cycles (40%)"]
    page.press("Escape")
    assert page.texts("#tip") == []


def test_a_plan_and_the_hardware_to_change_have_their_own_sections(show):
    pushed = {"training.dataflow": "push"}
    stages = (
        PlanStage("mini-cut", "", "mini-cut", {}, run(step=2000)),
        PlanStage("push", "sends <b>sums", "mini-cut", pushed, run(step=1000)),
    )
    plan = Plan(stages, None, 300, None)
    wider = WhatIf("twice the link width", {"link.width_bits": 512}, {}, run(step=800), 1.25)
    explanation = Explanation(plan.run, (wider,), {"more ports": "it has 64"})
    page = show(plan.comparison, advice=[plan_advice(plan), hardware_advice(explanation)])
    assert page.texts(".advice td:not(.length)") == [
        "mini-cut", "2,000", "1.00\xd7",
        "+ push", "1,000", "2.00\xd7",
        "as it is", "1,000", "1.00\xd7", "",
        "twice the link width", "800", "1.25\xd7", "link.width_bits = 512",
    ]  # fmt: skip
    sentences = page.texts(".advice p")
    assert sentences[0] == "Push: this sends <b>sums. It saves 50.0%."
    assert sentences[-1] == "Not tried: more ports, as it has 64."


def long_names():
    varied = {"router.buffer_flits": 8, "link.width_bits": 256, "training.all_reduce": "ring"}
    graphs = ("ogbn-products-sampled-2024-" + name for name in "ab")
    return Comparison(
        tuple(
            run(mapper, step, graph=graph, wafer="wafer-with-defects", varied=varied)
            for graph in graphs
            for mapper, step in (("mini-cut", 12_345_678), ("congestion", 2_345_678))
        )
    )


def right_edges(page, selector):
    return page.evaluate(
        f"[...document.querySelectorAll('{selector}')].map((e) => e.getBoundingClientRect().right)"
    )


def test_a_phone_shows_the_wafers_name_and_reads_a_link_by_touch(show, browser):
    with browser.emulating(390):
        page = show(long_names())
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        assert "wafer-with-defects" in page.texts("#shown")[0]
        assert max(right_edges(page, "#shown, #results td:nth-child(2)")) < 390
        page.tap(*on_heat_map(page, 0, -0.6))
        assert page.texts("#tip")[0].startswith("Link from router 0 to 1\n")
        assert right_edges(page, "#tip")[0] < 390


def test_every_column_fits_on_paper(show, browser):
    with browser.emulating(700, "print"):  # A4, less its margins.
        page = show(long_names())
        assert len(page.texts("#results th")) >= 14
        assert max(right_edges(page, "#results th, #results td, canvas")) <= 700
