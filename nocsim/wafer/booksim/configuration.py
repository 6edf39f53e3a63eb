"""The syntax of a BookSim configuration: `key = value;` statements, and `//` comments."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

from nocsim.base.errors import InputError, suggest
from nocsim.io import Text, read_text
from nocsim.wafer.booksim.keys import DEFAULTS, KNOWN

MAX_CONFIGURATION_BYTES = 2**20

_FIRST_KEY = re.compile(rb"\s*[A-Za-z_]\w*\s*=")
_STATEMENT = re.compile(r"(\w+)\s*=\s*([^\s=;]+)\s*;\s*")


@dataclass(frozen=True)
class Configuration:
    """The values of a file, as text. A key that the file leaves out has BookSim's default."""

    path: Path
    given: dict[str, str]
    lines: dict[str, int]

    def text(self, key: str) -> str:
        """Return a value. Of a list with an entry for each traffic class, return the first."""
        return split_list(self.given[key] if key in self.given else DEFAULTS[key])[0]

    def whole(self, key: str) -> int:
        if not re.fullmatch(r"-?[0-9]{1,18}", self.text(key)):
            raise self.error(key, "should be a whole number")
        return int(self.text(key))

    def real(self, key: str) -> float:
        number = _to_number(self.text(key))
        if number is None:
            raise self.error(key, "should be a number, such as 0.1")
        return number

    def has_value(self, key: str, value: str) -> bool:
        """Whether a key has this value. 1 and 1.0 count as the same."""
        number = _to_number(value)
        return self.text(key) == value if number is None else self.real(key) == number

    def describe(self, key: str) -> str:
        """Return where a key is set and to what, as the start of a message."""
        if key in self.given:
            return f"{self.path}, line {self.lines[key]}: {key} = {self.given[key]:.80}"
        return f"{self.path}: {key} = {DEFAULTS[key]} (BookSim's default)"

    def error(self, key: str, message: str) -> InputError:
        return InputError(f"{self.describe(key)}: {message}")


def read_configuration(source: object) -> Configuration | None:
    """Read a BookSim configuration, or return None if `source` is not the path of one."""
    if not _may_be_configuration(source):
        return None
    text = read_text(str(source)).substitute(rb"(//|#).*", b"")
    return _parse(text) if _FIRST_KEY.match(text.data) else None


def split_list(value: str) -> list[str]:
    """Return the entries of `{a,{b,c}}`, which are `a` and `{b,c}`. A plain value is one entry."""
    if not (value.startswith("{") and value.endswith("}")):
        return [value]
    entries, depth, start = [], 0, 1
    for position, character in enumerate(value):
        depth += (character in "{(") - (character in "})")
        if character == "," and depth == 1:
            entries.append(value[start:position])
            start = position + 1
    return [*entries, value[start:-1]]


def _may_be_configuration(source: object) -> bool:
    if not isinstance(source, str | Path) or str(source).lower().endswith(".toml"):
        return False
    try:
        return Path(source).is_file() and Path(source).stat().st_size <= MAX_CONFIGURATION_BYTES
    except (OSError, ValueError):  # Too long for a file name, or not one at all.
        return False


def _parse(text: Text) -> Configuration:
    content = text.data.decode()
    configuration = Configuration(Path(text.name), {}, {})
    position = len(content) - len(content.lstrip())
    line = content.count("\n", 0, position) + 1
    while position < len(content):
        statement = _STATEMENT.match(content, position)
        if statement is None:
            found = content[position : content.find("\n", position)].strip()
            raise text.error(
                line,
                f"'{found:.60}' is not a BookSim statement; write key = value; with the semicolon "
                "and no space inside the value. A TOML file needs a name that ends in .toml",
            )
        key, value = statement.groups()
        if key not in KNOWN:
            raise text.error(line, f"BookSim has no key '{key:.60}'; {_advice_on(key)}")
        configuration.given[key], configuration.lines[key] = value, line
        line, position = line + statement[0].count("\n"), statement.end()
    return configuration


def _advice_on(unknown_key: str) -> str:
    advice = suggest(unknown_key, KNOWN)
    return advice if advice.endswith("?") else "remove it"


def _to_number(text: str) -> float | None:
    try:
        return float(text) if math.isfinite(float(text)) else None
    except ValueError:
        return None
