"""The command group, and how errors and warnings reach the user.

Command modules import the rest of nocsim inside their functions, which keeps `--help` quick.
"""

import importlib
import warnings
from typing import Any

import click

from nocsim.base.errors import InputError, NocsimError
from nocsim.base.process import take_over_process
from nocsim.base.version import __version__

# Each is `command` in the module of that name.
COMMANDS = (
    "compare", "run", "plan", "explain", "map", "trace", "replay", "traffic", "collective",
    "graph", "wafer", "qap", "sweep", "report", "platforms", "explore", "calibrate",
)  # fmt: skip

BAD_INPUT_STATUS = 2
FAILED_STATUS = 1
INTERRUPTED_STATUS = 130


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"nocsim.cli.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            try:
                return super().invoke(ctx)
            except NocsimError as error:
                click.echo(f"error: {error}", err=True)
                ctx.exit(BAD_INPUT_STATUS if isinstance(error, InputError) else FAILED_STATUS)
            except KeyboardInterrupt:
                ctx.exit(INTERRUPTED_STATUS)


def _show_warning(message: Warning | str, *_where: Any, **_more: Any) -> None:
    click.echo(f"warning: {message}", err=True)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="nocsim")
def app() -> None:
    """Simulate GNN training, or any traffic, on a wafer-scale network-on-chip.

    Start with `nocsim compare`, which needs no arguments.
    """


def main() -> None:
    take_over_process()
    app(prog_name="nocsim")
