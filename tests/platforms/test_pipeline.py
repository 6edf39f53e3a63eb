import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nocsim.base.errors import InputError
from nocsim.platforms.pipeline import Stage, run_pipeline


@pytest.mark.parametrize(
    ("workers", "gather", "train", "step", "bottleneck"),
    [
        (1, 2, 3, 12, "sample"),
        (2, 2, 3, 6, "sample"),
        (3, 2, 3, 4, "sample"),
        (6, 2, 3, 3, "train"),
        (64, 5, 3, 5, "gather"),
    ],
)
def test_the_step_is_the_slowest_stages(workers, gather, train, step, bottleneck):
    pipeline = run_pipeline(
        [
            Stage("sample", [12], workers),
            Stage("gather", [gather]),
            Stage("transfer", [1]),
            Stage("train", [train]),
        ]
    )
    assert pipeline.step_seconds == pytest.approx(step)
    assert pipeline.bottleneck == bottleneck
    busy = {"sample": 12 / workers, "gather": gather, "transfer": 1, "train": train}
    assert pipeline.use == pytest.approx({name: time / step for name, time in busy.items()})


def test_stages_on_one_unit_add_up():
    pipeline = run_pipeline(
        [Stage("sample", [2], unit="gpu"), Stage("copy", [4]), Stage("train", [3], unit="gpu")]
    )
    assert pipeline.step_seconds == pytest.approx(5)
    assert pipeline.bottleneck == "train"


def test_a_short_queue_cannot_hide_uneven_batches():
    # Each stage is slow for 6 batches in 12, in turn. A long queue lets the two overlap fully.
    # With a queue of 1, a starts its slow batches when b has 2 left: 6 + 6 - 2 seconds a round.
    stages = [Stage("a", [1] * 6 + [0] * 6), Stage("b", [0] * 6 + [1] * 6)]
    assert run_pipeline(stages, queue_batches=12).step_seconds == pytest.approx(6 / 12)
    assert run_pipeline(stages, queue_batches=1).step_seconds == pytest.approx(10 / 12)


@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(0, 50), st.integers(1, 8)), min_size=1, max_size=4))
def test_steady_stages_run_at_the_pace_of_the_slowest(timings):
    stages = [Stage(str(i), [time], workers) for i, (time, workers) in enumerate(timings)]
    slowest = max(time / workers for time, workers in timings)
    assert run_pipeline(stages).step_seconds == pytest.approx(slowest)


@pytest.mark.parametrize(
    "stages",
    [[], [Stage("a", [])], [Stage("a", [-1])], [Stage("a", [1], 0)], [Stage("a", [1])] * 2],
)
def test_nonsense_is_refused(stages):
    with pytest.raises(InputError):
        run_pipeline(stages)
