"""Specs, the frozen settings objects, and the overrides that fill them."""

import numbers
import tomllib
import typing
from collections.abc import Mapping
from copy import deepcopy
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from nocsim.base.errors import InputError, suggest

Settings = Mapping[str, Any]
"""Overrides by dotted key, such as `{"router.vcs": 2}`."""


def _refuse_non_number(value: Any) -> Any:
    # Pydantic would read true as 1.
    if isinstance(value, bool) or not isinstance(value, numbers.Real | str):
        raise ValueError("should be a number")
    return value


Whole = Annotated[int, BeforeValidator(_refuse_non_number)]
Real = Annotated[float, BeforeValidator(_refuse_non_number)]


class Spec(BaseModel):
    """A group of settings. It cannot be changed, and refuses unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


SpecType = TypeVar("SpecType", bound=Spec)


def parse_setting(text: str) -> tuple[str, Any]:
    """Split `section.key=value`. The value is TOML, Python's True or False, or a bare string."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals or "." not in key:
        raise InputError(f"--set {text}: write section.key=value, such as router.vcs=2")
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except (ValueError, RecursionError):
        return key, {"True": True, "False": False}.get(value, value)


def split_settings(settings: Settings | None, *specs: type[Spec]) -> list[dict[str, Any]]:
    """Give each spec the settings of its own sections, and refuse those that none takes."""
    if settings is not None and not isinstance(settings, Mapping):
        raise InputError(f"settings must be a dict such as {{'router.vcs': 2}}, not {settings!r}")
    shares: list[dict[str, Any]] = [{} for _ in specs]
    owners = {name: i for i, spec in enumerate(specs) for name in spec.model_fields}
    for key, value in (settings or {}).items():
        section = str(key).partition(".")[0]
        if section not in owners:
            raise InputError(
                f"setting {key}: no section '{section}' here; {suggest(section, owners)}"
            )
        shares[owners[section]][key] = value
    return shares


def parse_spec(
    spec: type[SpecType], data: Mapping[str, Any], source: str, settings: Settings | None = None
) -> SpecType:
    """Check `data` from `source`, with `settings` laid over it, and report every fault at once."""
    merged = deepcopy(dict(data))
    for key, value in (settings or {}).items():
        _assign(merged, key, value)
    try:
        return spec.model_validate(merged)
    except ValidationError as error:
        # Pydantic drops a list's bad values, and then calls the list too short as well.
        real = (each for each in error.errors() if each["type"] != "too_short" or not each["input"])
        faults = [_describe(spec, fault, source, settings or {}) for fault in real]
        raise InputError("\n".join(dict.fromkeys(faults))) from None


def _assign(data: dict[str, Any], dotted_key: str, value: Any) -> None:
    *sections, key = dotted_key.split(".")
    for section in sections:
        data = data.setdefault(section, {})
        if not isinstance(data, dict):
            raise InputError(f"setting {dotted_key}: '{section}' is a value, not a section")
    if isinstance(value, Mapping) and isinstance(data.get(key), dict):
        data[key].update(value)
    else:
        data[key] = deepcopy(value)


def _describe(spec: type[Spec], fault: ErrorDetails, source: str, settings: Settings) -> str:
    location = fault["loc"]
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in location)[1:]
    from_settings = any(f"{key}.".startswith((f"{name}.", f"{name}[")) for name in settings)
    where = f"setting {key}" if from_settings else f"{source}: {key}".removesuffix(": ")
    if fault["type"] == "extra_forbidden":
        return f"{where}: unknown key; {suggest(str(location[-1]), _keys_at(spec, location[:-1]))}"
    if fault["type"] == "missing":
        return f"{where}: missing; add it"
    if fault["type"] == "model_type":
        keys = ", ".join(_keys_at(spec, location))
        return f"{where}: should be a section, not {fault['input']!r}; its keys are {keys}"
    if fault["type"] in ("too_short", "too_long"):
        least, most = (fault["ctx"].get(limit) for limit in ("min_length", "max_length"))
        count = f"{least} or more" if fault["type"] == "too_short" else f"at most {most}"
        return f"{where} = {fault['input']!r:.80}: should list {count} values"
    reason = fault["msg"].removeprefix("Value error, ").removeprefix("Input ")
    reason = reason.replace("valid tuple", "list, such as [1, 2]")
    if isinstance(fault["input"], Mapping):
        return f"{where}: {reason}"
    return f"{where} = {fault['input']!r:.80}: {reason}"


def _keys_at(spec: type[Spec], location: tuple[int | str, ...]) -> list[str]:
    for part in location:
        if part in spec.model_fields:
            spec = _spec_within(spec.model_fields[str(part)].annotation) or spec
    return list(spec.model_fields)


def _spec_within(annotation: Any) -> type[Spec] | None:
    if isinstance(annotation, type) and issubclass(annotation, Spec):
        return annotation
    return next(filter(None, map(_spec_within, typing.get_args(annotation))), None)
