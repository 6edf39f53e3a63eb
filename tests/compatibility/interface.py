"""Lists nocsim's public interface as plain data, so that two versions can be compared.

To record a release, run this file with that release installed:

    python interface.py FOLDER_OF_ITS_MANUAL > interface.json
"""

import dataclasses
import importlib
import inspect
import json
import re
import shutil
import sys
import tempfile
from contextlib import chdir
from pathlib import Path
from typing import Literal, get_args, get_origin

import click
from click.testing import CliRunner
from pydantic import BaseModel

import nocsim
from nocsim.cli.app import app
from nocsim.gnn import Workload
from nocsim.graphs.generators import GENERATORS
from nocsim.platforms.devices import CpuFile, FpgaFile, GpuFile
from nocsim.platforms.settings import SystemSpec
from nocsim.study.sweeps.spec import SweepSpec
from nocsim.trace.synthetic import TrafficSettings
from nocsim.wafer.spec import WaferSpec

SUBPACKAGES = "graphs wafer trace engine gnn mapping platforms study report"
PACKAGES = ["nocsim", *(f"nocsim.{name}" for name in SUBPACKAGES.split())]
# Users only read the other classes, so their constructors are free to change.
MADE_BY_USERS = (
    "Trace", "Move", "EventCounts", "Placement", "Stage", "Router", "NetworkInterface",
    "ComputeTile", "Link",
)  # fmt: skip

SMALL = "--graph community:vertices=200,degree=4 --set sampler.batch=8 --set training.batches=1"
ON_WAFER = f"{SMALL} --wafer mesh:2x2"
COMMAND_LINES = [
    f"compare {SMALL} --wafer round:4 --mappers mini-cut,chunk-v,scalagraph --formats=",
    "report --formats=",
    f"run {ON_WAFER} --mapper chunk-v",
    f"map {ON_WAFER} --mapper chunk-v",
    f"trace {ON_WAFER} --mapper chunk-v --out step",
    "replay step --wafer mesh:2x2 --out times.csv",
    "traffic --wafer mesh:2x2 --load 0.1 --cycles 400 --out curve.csv",
    "graph graph.txt",
    "wafer torus:3x3",
    "qap two.dat --steps 10",
    "sweep sweep.toml --out sweep --formats=",
    f"platforms {ON_WAFER} --mapper chunk-v --out platforms.csv",
    f"explore {SMALL}",
    f"calibrate {SMALL} --repeats 1 --check community:vertices=200,degree=4",
]


def public_objects():
    for package in map(importlib.import_module, PACKAGES):
        for name in package.__all__:
            yield f"{package.__name__}.{name}", getattr(package, name)


def attributes_of(kind):
    """The public attributes that nocsim's own classes declare, or assign to `self`."""
    names = set()
    for base in kind.__mro__:
        if base.__module__.startswith("nocsim"):
            names |= {*vars(base), *inspect.get_annotations(base)}
            if not dataclasses.is_dataclass(base):
                for targets in re.findall(r"^ +(self\..*?) = ", inspect.getsource(base), re.M):
                    names |= set(re.findall(r"self\.(\w+)", targets))
    return {name for name in names if not name.startswith(("_", "model_config"))}


def members():
    """Every public name, and every public attribute of a public class, with its value if any."""
    for name, value in public_objects():
        yield name, value
        if inspect.isclass(value):
            for attribute in sorted(attributes_of(value)):
                yield f"{name}.{attribute}", getattr(value, attribute, None)


def signatures():
    """Each argument of each function, as `name`, `name=default`, or with `*` if keyword-only."""

    def describe(argument):
        default = "" if argument.default is argument.empty else f"={argument.default!r}"
        mark = "*" if argument.kind in (argument.KEYWORD_ONLY, argument.VAR_KEYWORD) else ""
        return f"{mark}{argument.name}{default}"

    return {
        name: [describe(argument) for argument in inspect.signature(value).parameters.values()]
        for name, value in members()
        if callable(value) and (not inspect.isclass(value) or value.__name__ in MADE_BY_USERS)
    }


def constants():
    for name, value in public_objects():
        if isinstance(value, tuple) and not name.endswith("DEFAULT_MAPPERS"):
            yield from (f"{item} in {name}" for item in value)
        elif isinstance(value, tuple | int):
            yield f"{name} = {value}"


def options():
    context = click.Context(app)
    for command in app.list_commands(context):
        for option in app.get_command(context, command).params:
            default = option.default if isinstance(option.default, int | str) else None
            traits = f"default={default!r}" + " repeatable" * option.multiple
            traits += " required" * option.required + " flag" * getattr(option, "is_flag", False)
            yield from (f"{command} {flag} {traits}" for flag in option.opts)


def settings():
    files = WaferSpec, Workload, TrafficSettings, SystemSpec, CpuFile, GpuFile, FpgaFile
    for spec in files:
        yield from _keys_within(spec, "")
    for name, spec in {"sweep": SweepSpec, **GENERATORS}.items():
        yield from _keys_within(spec, f"{name}:")


def _keys_within(annotation, prefix):
    if inspect.isclass(annotation) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            is_plain = isinstance(field.default, int | float | str | tuple | None)
            key = f"{prefix}{field.alias or name}"
            yield f"{key} = {field.default!r}" if is_plain else key
            yield from _keys_within(field.annotation, f"{key}.")
    elif get_origin(annotation) is not Literal:
        for argument in get_args(annotation):
            yield from _keys_within(argument, prefix)


def outputs():
    """The JSON keys of each command, and the columns of each CSV file that the commands write."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        shutil.copytree(Path(__file__).parents[1] / "fixtures/version-1", ".", dirs_exist_ok=True)
        Path("two.dat").write_text("2\n0 1\n1 0\n0 2\n2 0\n")
        for line in COMMAND_LINES:
            result = CliRunner().invoke(app, [*line.split(), "--json"], catch_exceptions=False)
            assert result.exit_code == 0, result.output
            yield from _json_keys(json.loads(result.stdout), f"{line.split()[0]} --json: ")
        for path in sorted(Path().rglob("*.csv")):
            header = path.read_text("utf-8").partition("\n")[0]
            yield from (f"{path.as_posix()}: {column}" for column in header.split(","))


def _json_keys(value, prefix):
    if isinstance(value, list):
        for item in value:
            yield from _json_keys(item, prefix)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield f"{prefix}{key}"
            if key != "settings":  # Those are listed on their own.
                yield from _json_keys(item, f"{prefix}{key}.")


LISTS = {
    "names": lambda: (name for name, _ in members()),
    "constants": constants,
    "options": options,
    "settings": settings,
    "outputs": outputs,
}


def record(manual):
    """Attributes are public only if the manual names them."""
    text = "".join(page.read_text("utf-8") for page in manual.glob("*.md"))
    words = {word for code in re.findall(r"`+[^`]+`+", text) for word in re.findall(r"\w+", code)}

    def is_documented(name):
        return name.rpartition(".")[2] in words

    found = {kind: list(dict.fromkeys(listed())) for kind, listed in LISTS.items()}
    return found | {
        "version": nocsim.__version__,
        "names": list(filter(is_documented, found["names"])),
        "signatures": {name: args for name, args in signatures().items() if is_documented(name)},
    }


if __name__ == "__main__":
    print(json.dumps(record(Path(sys.argv[1])), indent=1))
