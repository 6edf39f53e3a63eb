"""The reference names all that is public, and nothing else."""

import functools
import importlib
import inspect
import pkgutil
import re
from fnmatch import fnmatchcase
from typing import get_args

import click
import pytest
from pydantic import BaseModel

import nocsim
from nocsim.cli.app import app
from nocsim.engine import simulate
from nocsim.gnn import Workload
from nocsim.graphs.generators import GENERATORS
from nocsim.platforms.devices import CpuFile, FpgaFile, GpuFile
from nocsim.platforms.settings import SystemSpec
from nocsim.study.sweeps.spec import SweepSpec
from nocsim.trace.synthetic import TrafficSettings
from nocsim.wafer.spec import WaferSpec
from tests.docs.pages import ROOT, code_spans, links, prose_of, table_rows

DOCS = ROOT / "docs"
PRIVATE = ("nocsim.base", "nocsim.cli", "nocsim.io", "nocsim.jit", "nocsim.qap")
PACKAGES = ["nocsim"] + [
    module.name
    for module in pkgutil.iter_modules(nocsim.__path__, "nocsim.")
    if module.ispkg and module.name not in PRIVATE
]
SECTIONS = {
    name: field.annotation
    for spec in (WaferSpec, Workload, TrafficSettings, SystemSpec, CpuFile, GpuFile, FpgaFile)
    for name, field in spec.model_fields.items()
}


@functools.cache
def rows(heading):
    return [
        cells for above, cells in table_rows(prose_of(DOCS / "reference.md")) if above == heading
    ]


def entries(heading):
    """What the first column of a heading's table holds."""
    return [span for cells in rows(heading) for span in code_spans(cells[0])]


def first_word(entry):
    return re.match(r"[\w-]+", entry)[0]


def options_by_command():
    context = click.Context(app)
    return {
        name: {
            flag: parameter
            for parameter in app.get_command(context, name).params
            if isinstance(parameter, click.Option) and not parameter.hidden
            for flag in parameter.opts + parameter.secondary_opts
        }
        for name in app.list_commands(context)
    }


def keys_of(annotation):
    """The keys of the specs within a type, and of those within them."""
    if inspect.isclass(annotation) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            yield field.alias or name
            yield from keys_of(field.annotation)
    for argument in get_args(annotation):
        yield from keys_of(argument)


def undocumented(keys, page):
    """A key counts if it is in code type in the page's prose, in full or as `link_*`."""
    prose = re.sub(r"^```.*?^```", "", prose_of(DOCS / page), flags=re.DOTALL | re.MULTILINE)
    words = {word for span in code_spans(prose) for word in re.findall(r"\w+\*?", span)}
    return sorted({key for key in keys if not any(fnmatchcase(key, word) for word in words)})


def test_each_command_is_listed_with_its_options():
    listed = {
        first_word(code_spans(cells[0])[0]): sorted(code_spans(cells[2]))
        for cells in rows("Commands")
    }
    assert listed == {name: sorted(options) for name, options in options_by_command().items()}


def test_help_explains_each_option_and_shows_its_default():
    for command, options in options_by_command().items():
        for flag, option in options.items():
            assert option.help, (command, flag)
            assert option.show_default or type(option.default) not in (int, str), (command, flag)


def test_each_section_is_indexed_once():
    assert sorted(entries("Settings")) == sorted(SECTIONS)


@pytest.mark.parametrize("section", SECTIONS)
def test_each_key_is_on_the_page_that_the_index_names(section):
    (cells,) = (cells for cells in rows("Settings") if section in code_spans(cells[0]))
    keys = list(keys_of(SECTIONS[section]))
    assert keys
    for link in links(cells[-1]):
        keys = undocumented(keys, link.partition("#")[0])
    assert keys == []


def test_the_keys_of_sweeps_and_generators_are_documented():
    assert undocumented(keys_of(SweepSpec), "results.md") == []
    for generator in GENERATORS.values():
        assert undocumented(keys_of(generator), "graphs.md") == []


def test_a_missing_key_is_noticed():
    assert undocumented(["vcs", "no_such_key"], "wafers.md") == ["no_such_key"]


@pytest.mark.parametrize("package", PACKAGES)
def test_exactly_the_public_names_are_listed(package):
    module = importlib.import_module(package)
    assert set(map(first_word, entries(package))) == set(module.__all__)
    assert all(hasattr(module, name) for name in module.__all__)


@pytest.mark.parametrize("package", PACKAGES)
def test_signatures_are_the_real_ones(package):
    module = importlib.import_module(package)
    for entry in (entry for entry in entries(package) if "(" in entry):
        name, arguments = entry.removesuffix(")").split("(")
        function = functools.reduce(getattr, name.split("."), module)
        real = list(inspect.signature(function).parameters)
        positional, _, keywords = (re.findall(r"\w+", part) for part in arguments.partition("*"))
        assert positional == real[: len(positional)], entry
        assert set(keywords) <= set(real), entry


def test_a_results_tables_have_the_listed_columns():
    result = simulate(nocsim.Trace(nocsim.Messages.of(src=0, dst=1, bytes=1)), "mesh:2x1", "simpy")
    listed = rows("The tables of a result")
    assert listed
    for name, columns in listed:
        table = getattr(result, name.strip("`()"))
        assert list((table() if callable(table) else table).columns) == code_spans(columns)


def test_each_environment_variable_is_listed():
    source = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "nocsim").rglob("*.py"))
    used = set(re.findall(r'"(NOCSIM_[A-Z_]+)"', source))
    assert used
    assert used <= set(entries("Environment variables"))
