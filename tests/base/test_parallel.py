import os
import sys
import time
from functools import partial

import psutil
import pytest

from nocsim.base.parallel import write_side_by_side


def write_pid(path):
    path.write_text(str(os.getpid()))


@pytest.mark.parametrize(("jobs", "processes"), [(1, 1), (2, 2), (9, 5)])
def test_writers_are_shared_among_the_processes(tmp_path, jobs, processes):
    paths = [tmp_path / name for name in "abcde"]
    write_side_by_side([partial(write_pid, path) for path in paths], jobs, "writing")
    assert len({path.read_text() for path in paths}) == (
        processes if sys.platform == "linux" else 1
    )


def test_an_error_in_a_child_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        write_side_by_side([lambda: None, lambda: 1 / 0], 2, "writing")


def test_an_error_in_the_caller_leaves_no_child():
    before = psutil.Process().children()
    with pytest.raises(ZeroDivisionError):
        write_side_by_side([lambda: 1 / 0, lambda: time.sleep(600)], 2, "writing")
    assert set(psutil.Process().children()) <= set(before)
