"""What a user may give as a wafer, and the settings that it stands for."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from nocsim.base.errors import InputError, suggest
from nocsim.base.plugins import split_reference
from nocsim.base.presets import preset_files
from nocsim.base.settings import parse_setting
from nocsim.io import read_toml
from nocsim.wafer.booksim import read_configuration, wafer_sections
from nocsim.wafer.spec import TOPOLOGY_KEYS

SHORT_FORMS = tuple(kind for kind, keys in TOPOLOGY_KEYS.items() if "size" in keys)

# The keys that may name a file, which a TOML file gives relative to itself.
_FILE_KEYS = (("topology", "file"), ("topology", "function"), ("router", "routing"))


def read_source(source: str | Path) -> dict[str, Any]:
    """Return the unchecked sections of a short form, a preset's name, a file or a function."""
    text = str(source)
    path = _source_file(source)
    if path is not None and path.suffix.lower() == ".toml":
        return _read_wafer_file(path)
    if configuration := read_configuration(path):
        return wafer_sections(configuration)
    if path is not None:
        return {"topology": {"file": text}}
    if split_reference(text):
        return {"topology": {"function": text}}
    return {"topology": _read_short_form(text)}


def input_files(source: Any, settings: Mapping[str, Any] | None = None) -> list[Path]:
    """Return every file that building this wafer reads."""
    if not isinstance(source, str | Path):
        return []
    sections = read_source(source)
    files = [_source_file(source)]
    for section, key in _FILE_KEYS:
        value = (settings or {}).get(f"{section}.{key}", _text_at(sections, section, key))
        if isinstance(value, str):
            reference = split_reference(value)
            files.append(Path(value) if key == "file" else reference and reference[0])
    return list(dict.fromkeys(filter(None, files)))


def is_short_form(source: Any) -> bool:
    return isinstance(source, str) and source.partition(":")[0].strip().lower() in SHORT_FORMS


def _source_file(source: str | Path) -> Path | None:
    try:
        if Path(source).is_file():
            return Path(source)
    except (OSError, ValueError):  # Too long for a file name, or not one at all.
        return None
    return preset_files("topologies").get(str(source).lower())


def _read_wafer_file(path: Path) -> dict[str, Any]:
    sections = read_toml(path)
    for section, key in _FILE_KEYS:
        value = _text_at(sections, section, key)
        if value and (key == "file" or split_reference(value)):
            sections[section][key] = str(path.parent / value)
    return sections


def _text_at(sections: Mapping[str, Any], section: str, key: str) -> str | None:
    keys = sections.get(section)
    value = keys.get(key) if isinstance(keys, Mapping) else None
    return value if isinstance(value, str) else None


def _read_short_form(text: str) -> dict[str, Any]:
    """Read `kind:size` or `kind:size,key=value`."""
    kind, colon, rest = (part.strip() for part in text.partition(":"))
    if kind.lower() not in SHORT_FORMS:
        raise _unknown(text, kind, bool(colon))
    size, *options = rest.split(",")
    if not size:
        raise InputError(f"wafer {text}: no size; write it like mesh:8x8 or ring:16")
    topology: dict[str, Any] = {"kind": kind.lower(), "size": size}
    for option in options:
        if "=" not in option:
            raise InputError(
                f"wafer {text}: '{option}' is not key=value; write it like mesh:8x8 or "
                "cmesh:4x4,concentration=2"
            )
        key, value = parse_setting(f"topology.{option.strip()}")
        topology[key.removeprefix("topology.")] = value
    return topology


def _unknown(text: str, kind: str, has_colon: bool) -> InputError:
    if has_colon and len(kind) > 1 and "/" not in kind:
        return InputError(f"wafer {text}: no topology '{kind}'; {suggest(kind, SHORT_FORMS)}")
    if os.path.isdir(text):  # noqa: PTH112 (Path raises for a name that is too long)
        return InputError(f"{text} is a folder; give the wafer's file")
    if any(mark in text for mark in "./\\"):
        return InputError(f"{text}: no such file; check the path")
    choices = [*preset_files("topologies"), "mesh:8x8", "torus:8x8"]
    return InputError(f"wafer '{text}': not a file, preset or short form; {suggest(text, choices)}")
