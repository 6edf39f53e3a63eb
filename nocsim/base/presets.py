"""The ready-made wafers and workloads, which load by name."""

from pathlib import Path
from typing import Literal

_PACKAGE = Path(__file__).resolve().parent.parent


def preset_files(kind: Literal["topologies", "workloads"]) -> dict[str, Path]:
    """Return each preset's TOML file by name."""
    # A wheel carries the folder inside the package; a checkout has it at its top.
    folders = [_PACKAGE / "presets" / kind, _PACKAGE.parent / kind]
    folder = next((folder for folder in folders if folder.is_dir()), folders[0])
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}
