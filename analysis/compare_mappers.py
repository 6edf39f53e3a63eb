"""The figures of docs/results.md: every default mapper on pubmed, on an 8x8 mesh and torus.

    NOCSIM_DATA=... python analysis/compare_mappers.py

The numbers are those of this command, and go to docs/figures/pubmed-*:

    nocsim compare --graph $NOCSIM_DATA/graphs/pubmed.npz --wafer mesh:8x8 --wafer torus:8x8 \\
        --set graph.features=500 --set graph.classes=16

With --large it writes nothing there, and measures the report of two 32x32 wafers instead.
"""

import argparse
import os
import shutil
import tempfile
import time
from pathlib import Path

from PIL import Image

import nocsim

DOCS_FIGURES = Path(__file__).parents[1] / "docs" / "figures"
FIGURES = ("speedup", "link_load", "latency", "step_time")
WIDTHS = {"graph.features": 500, "graph.classes": 16}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--large", action="store_true", help="measure a report of 32x32 wafers")
    large = parser.parse_args().large
    if "NOCSIM_DATA" not in os.environ:
        parser.error("set NOCSIM_DATA to the folder that holds graphs/pubmed.npz")
    graph = {"pubmed": Path(os.environ["NOCSIM_DATA"], "graphs", "pubmed.npz")}
    size = "32x32" if large else "8x8"
    wafers = [f"mesh:{size}", f"torus:{size}"]
    comparison = nocsim.compare(
        graph, wafers, settings=None if large else WIDTHS, keep_results=False
    )

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        started = time.process_time()
        nocsim.report.write_report(comparison, folder)  # Its time includes importing Matplotlib.
        seconds = time.process_time() - started
        megabytes = (folder / "report.html").stat().st_size / 1e6
        table = nocsim.report.format_table(comparison)
        if not large:
            publish(folder)
    print(table)
    print(f"The report took {seconds:.1f} s of CPU, and report.html is {megabytes:.1f} MB.")


def publish(report: Path) -> None:
    DOCS_FIGURES.mkdir(parents=True, exist_ok=True)
    for name in FIGURES:
        target = DOCS_FIGURES / f"pubmed-{name.replace('_', '-')}"
        shutil.copyfile(report / f"{name}.csv", target.with_suffix(".csv"))
        # A palette makes the file a third of the size.
        with Image.open(report / f"{name}.png") as picture:
            picture.convert("RGB").quantize(256).save(target.with_suffix(".png"), optimize=True)


if __name__ == "__main__":
    main()
