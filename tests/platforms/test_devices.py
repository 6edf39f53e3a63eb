import re
import tomllib

import pytest
import tomli_w

from nocsim.base.errors import InputError
from nocsim.platforms import device_presets, load_cpu, load_fpga, load_gpu

LOADERS = {"cpu": load_cpu, "gpu": load_gpu, "fpga": lambda source: load_fpga(source).fpga}


@pytest.mark.parametrize("name", device_presets())
def test_a_preset_loads_and_says_where_each_figure_is_from(name):
    path = device_presets()[name]
    assert LOADERS[path.parent.name](name).name == name
    figures = [line for line in path.read_text().splitlines() if re.match(r"\w+ = ", line)]
    marks = r"# (data sheet|published|assumed|derived)"
    assert [line for line in figures if not re.search(marks, line)] == []


@pytest.mark.parametrize(
    ("kind", "name"), [("cpu", "xeon-8380"), ("gpu", "h100"), ("fpga", "u250")]
)
def test_every_missing_or_negative_figure_is_named(kind, name, tmp_path):
    figures = tomllib.loads(device_presets()[name].read_text())[kind]
    path = tmp_path / "mine.toml"
    for key in figures:
        path.write_text(tomli_w.dumps({kind: {k: v for k, v in figures.items() if k != key}}))
        with pytest.raises(InputError, match=rf"mine.toml: {kind}.{key}: missing"):
            LOADERS[kind](path)
        for wrong in (-1, float("nan"), float("inf"), True, "much"):
            path.write_text(tomli_w.dumps({kind: figures | {key: wrong}}))
            with pytest.raises(InputError, match=rf"mine.toml: {kind}.{key} = "):
                LOADERS[kind](path)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("a10", "did you mean 'a100'"),
        ("u250", "use --fpga"),
        ("x" * 5000, "x"),
        (3, "give a preset"),
    ],
)
def test_a_wrong_source_gets_its_mend(source, message):
    with pytest.raises(InputError, match=message):
        load_gpu(source)


def test_a_preset_is_copied_edited_and_never_overwritten(cli, tmp_path):
    text = cli("platforms", "--copy-preset", "a100")
    cli("platforms", "--copy-preset", "a100", "--out", "mine.toml")
    path = tmp_path / "mine.toml"
    assert path.read_text() == text
    for edited in (text + "# Mine.\n", text.replace("tflops = 19.5", "tflops = 10")):
        path.write_text(edited)
        assert "move it" in cli.error("platforms", "--copy-preset", "a100", "--out", "mine.toml")
    assert (load_gpu(path).name, load_gpu(path).tflops) == ("mine", 10)


def test_a_preset_saved_by_a_windows_editor(tmp_path):
    text = device_presets()["a100"].read_text().replace("\n", "\r\n")
    (tmp_path / "a100.toml").write_bytes(text.encode("utf-16"))
    assert load_gpu(tmp_path / "a100.toml") == load_gpu("a100")
