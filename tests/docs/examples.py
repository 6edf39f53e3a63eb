"""Running a page's examples, in order, as a reader would in one folder."""

import contextlib
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from click.testing import CliRunner

from nocsim.cli.app import app
from tests.docs.pages import ROOT, code_blocks

RUN = ("python", "sh")
SHOWN = ("console", "text", "toml", "csv", "json", "bibtex", "latex", "mermaid")

_SHELL_SECONDS = 900
_NEEDS_A_SHELL = re.compile(r"[|&;<>$`*~]")


def run_page(text, name, folder):
    """Return how many blocks ran. The first that fails raises."""
    for shipped in "topologies", "workloads":
        shutil.copytree(ROOT / shipped, folder / shipped)
    blocks = list(code_blocks(text))
    variables = {"__name__": "__main__"}
    with contextlib.chdir(folder):
        for block in blocks:
            where = f"{name}, line {block.line}"
            assert block.language in RUN + SHOWN, f"{where}: mark the block as one of {RUN + SHOWN}"
            if block.file:
                Path(block.file).parent.mkdir(parents=True, exist_ok=True)
                Path(block.file).write_text(block.text, encoding="utf-8")
            if block.language == "python":
                # The blank lines make a traceback point into the page.
                exec(compile("\n" * block.line + block.text, name, "exec"), variables)
            elif block.language == "sh":
                _run_commands(block.text, where)
    return sum(block.language in RUN for block in blocks)


def _run_commands(script, where):
    """Plain `nocsim` lines run in this process, which saves seconds of start-up on each."""
    lines = [line.strip() for line in script.replace("\\\n", " ").splitlines()]
    commands = [line for line in lines if line and not line.startswith("#")]
    if _NEEDS_A_SHELL.search(script) or not all(line.startswith("nocsim ") for line in commands):
        _run_in_shell(script, where)
        return
    for command in commands:
        arguments = shlex.split(command, comments=True)[1:]
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert result.exit_code == 0, f"{where}: {command}\n{result.output}"


def _run_in_shell(script, where):
    search_path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    done = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script],
        env={**os.environ, "PATH": search_path},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=_SHELL_SECONDS,
    )
    assert done.returncode == 0, f"{where}:\n{script}\n{done.stdout}{done.stderr}"
