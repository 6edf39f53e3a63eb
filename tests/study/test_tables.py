"""Speed-ups, means and spreads, on cycle counts that can be worked by hand."""

import dataclasses
import math

import pytest

import nocsim
from nocsim.study import Comparison, Skipped
from tests.study.small import GRAPH, SETTINGS, WAFER


@pytest.fixture(scope="module")
def run_of():
    template = nocsim.run(GRAPH, WAFER, "chunk-v", settings=SETTINGS)

    def make(mapper, step, exchange=(10, 10), **case):
        by_batch = {**template.by_batch, "step_cycles": step, "exchange_cycles": exchange}
        return dataclasses.replace(template, mapper=mapper, by_batch=by_batch, **case)

    return make


def test_a_speed_up_is_the_ratio_of_mean_cycles(run_of):
    runs = run_of("fast", [50, 50], [5, 15]), run_of("mini-cut", [100, 200], [30, 50])
    comparison = Comparison(runs)
    fast, baseline = comparison.summary.to_dict("records")
    assert (fast["step_speedup"], fast["exchange_speedup"], baseline["step_speedup"]) == (3, 4, 1)
    assert comparison.spread_over == "batches"
    assert fast["step_speedup_std"] == pytest.approx(math.sqrt(2))  # Of 2 and 4.
    assert baseline["step_cycles_std"] == pytest.approx(50 * math.sqrt(2))


def test_with_several_seeds_the_spread_is_over_seeds(run_of):
    cycles = {("a", 0): 100, ("a", 1): 300, ("b", 0): 50, ("b", 1): 50}
    comparison = Comparison(tuple(run_of(m, [c, c], seed=s) for (m, s), c in cycles.items()))
    _, second = comparison.summary.to_dict("records")
    assert (comparison.baseline, comparison.spread_over) == ("a", "seeds")
    assert (second["seeds"], second["run"], second["step_speedup"]) == (2, 2, 4)
    assert second["step_speedup_std"] == pytest.approx(2 * math.sqrt(2))  # Of 2 and 6.


def test_a_baseline_counts_only_under_the_same_conditions(run_of):
    runs = [
        run_of("mini-cut", [100, 100], varied={"sampler.fanouts": [5, 5]}),
        run_of("other", [50, 50], varied={"sampler.fanouts": [5, 5]}),
        run_of("other", [50, 50], varied={"sampler.fanouts": [9, 9]}),
        run_of("other", [50, 50], varied={"sampler.fanouts": [5, 5]}, wafer="torus:2x2"),
    ]
    table = Comparison(tuple(runs)).table
    assert table.step_speedup.fillna(0).tolist() == [1, 2, 0, 0]
    assert table["sampler.fanouts"].tolist()[1:3] == ["[5, 5]", "[9, 9]"]


def test_an_exchange_of_no_cycles_has_no_ratio(run_of):
    runs = run_of("mini-cut", [9, 9], [4, 4]), run_of("one tile", [9, 9], [0, 0])
    assert math.isnan(Comparison(runs).table.exchange_speedup[1])


def test_a_comparison_with_no_runs_has_empty_tables():
    case = Skipped(graph="g", wafer="w", mapper="m", reason="why")
    comparison = Comparison((), (case,))
    assert comparison.table.empty and comparison.summary.empty
    assert comparison.to_dict()["skipped"][0]["reason"] == "why"


def test_names_stay_text_in_a_notebook(run_of):
    assert "&lt;script&gt;" in Comparison((run_of("<script>", [1, 1]),))._repr_html_()


def test_equal_batches_have_no_spread_at_all(run_of):
    runs = run_of("slow", [10] * 3, [10] * 3), run_of("mini-cut", [1] * 3, [7] * 3)
    slow = Comparison(runs).summary.iloc[0]
    assert (slow["step_speedup_std"], slow["exchange_speedup_std"]) == (0, 0)
