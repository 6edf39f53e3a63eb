from pathlib import Path

import pytest


def test_it_prints_the_time_beside_its_bounds(cli):
    facts = cli.json("collective", "--wafer", "mesh:4x4", "--bytes", "64KiB")
    assert (facts["algorithm"], facts["bytes"], facts["tiles"]) == ("ring", 65_536, 16)
    assert facts["floor_cycles"] == 2 * 2048 * 15 // 16 <= facts["bound_cycles"] <= facts["cycles"]
    text = cli("collective", "--wafer", "mesh:4x4", "--bytes", "65536")
    assert f"{facts['cycles']:,} cycles" in text and "ring, chosen by auto" in text


@pytest.mark.slow
def test_it_plots_every_algorithm_against_size(cli):
    arguments = "--bytes", "2kB", "--tiles", "6", "--kind", "all-gather", "--out", "times.svg"
    facts = cli.json("collective", *arguments)
    largest = {row["algorithm"]: row for row in facts["curves"] if row["bytes"] == 2000}
    assert set(largest) == {"ring", "tree", "halving-doubling", "direct"}
    assert largest[facts["algorithm"]]["cycles"] == facts["cycles"] and facts["tiles"] == 6
    assert "<svg" in Path("times.svg").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--bytes", "0"], "whole number of bytes"),
        (["--bytes", "-4"], "whole number of bytes"),
        (["--bytes", "3 parsecs"], "whole number of bytes"),
        (["--bytes", "9GiB"], "from 1 to"),
        (["--tiles", "65"], "from 1 to 64"),
        (["--algorithm", "in-network"], "router.multicast=true"),
        (["--algorithm", "missing.py:f"], "no such file"),
        (["--out", "times.txt"], "not a figure's name"),
    ],
)
def test_it_refuses_bad_input(cli, arguments, message):
    assert message in cli.error("collective", *arguments)
