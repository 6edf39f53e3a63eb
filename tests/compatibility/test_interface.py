"""A program written against nocsim 0.1.0 keeps working. Anything may be added, nothing removed."""

import json
import re
from pathlib import Path

import pytest

from tests.compatibility.interface import LISTS, signatures

RECORD = Path(__file__).parents[1] / "fixtures" / "release-0.1.0" / "interface.json"
CHANGED_ON_PURPOSE = {
    "jobs=1": "jobs=None",  # It now uses the cores, and no result depends on that.
    "--jobs default=1": "--jobs default=None",
    # It is still mesh:8x8 for every trace that the release could read.
    "replay --wafer default='mesh:8x8'": "replay --wafer default=None",
    # A trace's default is still the empty table of tasks, which has gained a column.
    "phase=array([], dtype=int64))": "phase=array([], dtype=int64), "
    "processor=array([], dtype=int64))",
}
RELEASED = json.loads(
    re.sub(
        "|".join(map(re.escape, CHANGED_ON_PURPOSE)),
        lambda found: CHANGED_ON_PURPOSE[found[0]],
        RECORD.read_text(),
    )
)


@pytest.mark.parametrize("kind", LISTS)
def test_nothing_that_was_released_is_gone(kind):
    assert RELEASED[kind]
    assert sorted(set(RELEASED[kind]) - set(LISTS[kind]())) == []


def takes_the_same_calls(then, now):
    """Positional arguments keep their places, all keep their defaults, and new ones have one."""
    positional = [argument for argument in then if not argument.startswith("*")]
    old, new = ({argument.lstrip("*") for argument in listed} for listed in (then, now))
    return now[: len(positional)] == positional and old <= new and all("=" in a for a in new - old)


def test_every_released_call_still_binds_the_same_way():
    today = signatures()
    changed = {
        name: (then, today.get(name))
        for name, then in RELEASED["signatures"].items()
        if not takes_the_same_calls(then, today.get(name, []))
    }
    assert changed == {}


@pytest.mark.parametrize(
    ("now", "is_kept"),
    [
        (["a", "b=1", "d=0", "*c=2", "*e=0"], True),
        (["a", "b=1", "c=2"], True),
        (["a", "d=0", "b=1", "*c=2"], False),
        (["a", "*b=1", "*c=2"], False),
        (["a", "b=1", "*c=3"], False),
        (["a", "b=1"], False),
        (["a", "b=1", "*c=2", "*d"], False),
    ],
)
def test_which_changes_to_a_signature_are_allowed(now, is_kept):
    assert takes_the_same_calls(["a", "b=1", "*c=2"], now) == is_kept
