"""Settings files and overrides."""

import pytest
from pydantic import Field

from nocsim.base.errors import InputError, NocsimWarning
from nocsim.base.settings import Spec, Whole, parse_setting, parse_spec, split_settings
from nocsim.io import read_toml


class Router(Spec):
    vcs: Whole = Field(4, ge=1)
    buffer_flits: Whole = 8


class Hardware(Spec):
    router: Router = Router()
    size: tuple[Whole, ...] = Field((8, 8), min_length=1, max_length=2)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("2", 2),
        ("[25, 10]", [25, 10]),
        ("xy", "xy"),
        ('"2"', "2"),
        ("a=b", "a=b"),
        ("True", True),
        ("False", False),
    ],
)
def test_a_setting_is_toml_or_else_a_bare_string(text, value):
    assert parse_setting(f"router.key={text}") == ("router.key", value)


def test_settings_lie_over_the_file():
    spec = parse_spec(Hardware, {"router": {"vcs": 2, "buffer_flits": 3}}, "f", {"router.vcs": 6})

    assert spec.router == Router(vcs=6, buffer_flits=3)


def test_every_fault_is_named_with_where_it_came_from():
    with pytest.raises(InputError) as refusal:
        parse_spec(Hardware, {"router": {"bufer_flits": 2}}, "w.toml", {"router.vcs": -1})

    assert str(refusal.value).splitlines() == [
        "setting router.vcs = -1: should be greater than or equal to 1",
        "w.toml: router.bufer_flits: unknown key; did you mean 'buffer_flits'?",
    ]


@pytest.mark.parametrize("value", [True, 2.5, [2], "many"])
def test_a_whole_number_is_not_guessed_from_anything_else(value):
    with pytest.raises(InputError, match=r"router\.vcs"):
        parse_spec(Hardware, {}, "f", {"router.vcs": value})


def test_an_unknown_section_is_refused():
    with pytest.raises(InputError, match="did you mean 'router'"):
        split_settings({"routr.vcs": 2}, Hardware)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_toml_as_windows_saves_it(tmp_path, encoding):
    (tmp_path / "w.toml").write_bytes("# Größe\r\n[router]\r\nvcs = 2\r\n".encode(encoding))

    assert read_toml(tmp_path / "w.toml") == {"router": {"vcs": 2}}


def test_broken_toml_is_refused_by_line(tmp_path):
    (tmp_path / "w.toml").write_text("[router]\nvcs = \n")

    with pytest.raises(InputError, match=r"w\.toml: not valid TOML.*line 2"):
        read_toml(tmp_path / "w.toml")


@pytest.mark.parametrize("text", ["[" + "a." * 3000 + "a]", "a = " + "[" * 100_000], ids=range(2))
def test_toml_that_nests_without_end_is_refused(tmp_path, text):
    (tmp_path / "w.toml").write_text(text)

    with pytest.raises(InputError, match=r"w\.toml: (nested|not valid)"):
        read_toml(tmp_path / "w.toml")


@pytest.mark.parametrize("text", ["", "# To do\n"])
def test_a_file_that_sets_nothing_does_not_pass_for_the_defaults(tmp_path, text):
    (tmp_path / "w.toml").write_text(text)

    with pytest.warns(NocsimWarning, match=r"w\.toml: the file sets nothing"):
        assert read_toml(tmp_path / "w.toml") == {}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"router": 2}, "f: router: should be a section, not 2; its keys are vcs, buffer_flits"),
        ({"size": []}, "f: size = []: should list 1 or more values"),
        ({"size": [True]}, "f: size[0] = True: should be a number"),
        ({"size": [1, 2, 3]}, "f: size = [1, 2, 3]: should list at most 2 values"),
    ],
)
def test_a_value_of_the_wrong_shape_is_told_the_right_one(data, message):
    with pytest.raises(InputError) as refusal:
        parse_spec(Hardware, data, "f")

    assert str(refusal.value) == message
