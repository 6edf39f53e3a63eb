"""Writing figures as PNG, PDF or SVG. A figure drawn again gives the same bytes."""

import io
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from nocsim.base.errors import InputError
from nocsim.io import check_file_target, writing_file
from nocsim.report.style import print_style

FIGURE_FORMATS = ("png", "pdf", "svg")

_CREATOR = "drawn by nocsim"
_SIGNATURE = _CREATOR.encode()
_METADATA: dict[str, dict[str, Any]] = {
    "png": {"Software": _CREATOR},
    "pdf": {"Creator": _CREATOR, "CreationDate": None},
    "svg": {"Creator": _CREATOR, "Date": None},
}
# This takes about half the time of the default level, for files that are a tenth larger.
_PNG_OPTIONS: dict[str, Any] = {"pil_kwargs": {"compress_level": 3}}


def is_figure_name(path: str | Path) -> bool:
    return Path(path).suffix.lower().removeprefix(".") in FIGURE_FORMATS


def check_figure_target(path: str | Path) -> None:
    """Refuse a path that `save_figure` would refuse. Call it before long work."""
    _format_of(path)
    check_file_target(path, _SIGNATURE)


def save_figure(figure: Figure | SubFigure | Axes, path: str | Path) -> None:
    """Write a figure, or the figure that holds an Axes, in the format of the path's suffix.

    Fonts are embedded. An earlier figure of nocsim's is replaced, and any other file is not.
    """
    check_figure_target(path)
    while not isinstance(figure, Figure):
        figure = figure.figure
    content = render(figure, _format_of(path))
    with writing_file(path, _SIGNATURE) as scratch:
        scratch.write_bytes(content)


def render(figure: Figure, file_format: str) -> bytes:
    buffer = io.BytesIO()
    options = _PNG_OPTIONS if file_format == "png" else {}
    with print_style():
        figure.savefig(buffer, format=file_format, metadata=_METADATA[file_format], **options)
    return buffer.getvalue()


def _format_of(path: str | Path) -> str:
    file_format = Path(path).suffix.lower().removeprefix(".")
    if file_format not in FIGURE_FORMATS:
        raise InputError(f"{path}: not a figure's name; end it in .png, .pdf or .svg")
    return file_format
