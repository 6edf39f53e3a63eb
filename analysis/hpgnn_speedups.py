"""Our modelled speed-ups of HP-GNN's platform, beside the published ones.

    python analysis/hpgnn_speedups.py

Prints the tables of hpgnn_speedups.md, and writes hpgnn_speedups.csv and the manual's figure of
the design space. The graphs are synthetic stand-ins. No model reads the published figures.
The framework's figures are those that benchmark_framework.py measured.
"""

from dataclasses import replace
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import Any

import pandas as pd

from nocsim.base.settings import parse_spec, split_settings
from nocsim.gnn import Workload, load_workload
from nocsim.graphs import load_graph
from nocsim.io import write_csv
from nocsim.platforms import Platform, explore, load_cpu, load_fpga, load_gpu
from nocsim.platforms.cpu import model_cpu
from nocsim.platforms.devices import CpuFile, FpgaFile
from nocsim.platforms.framework import model_framework
from nocsim.platforms.gpu import model_gpu
from nocsim.platforms.host import Host
from nocsim.platforms.hpgnn.platform import model_fpga
from nocsim.platforms.settings import SystemSpec
from nocsim.platforms.work import TrainingJob
from nocsim.report import plot_design_space, save_figure

FIGURES = Path(__file__).parents[1] / "docs" / "figures"
GRAPHS = ("flickr", "reddit-sparse", "yelp")
SAMPLERS = {
    "neighbour": {"sampler.kind": "neighbor", "sampler.batch": 1024, "sampler.fanouts": [10, 25]},
    "subgraph": {"sampler.kind": "saint-node", "sampler.batch": 2750},
}
MODELS = ("gcn", "sage")
COMMON = {"model.hidden": 256, "model.value_bytes": 4}
HOST = "threadripper-3990x"
KINDS = ("cpu", "gpu", "fpga")
MEASURED_CORE = load_cpu(Path(__file__).with_name("measured_core.toml"))
CPU_BASELINES = {"cpu": "Ideal CPU", "pyg": "PyG, all cores", "pyg_core": "PyG, one core"}

_PEAK_GB_PER_SECOND = load_cpu(HOST).memory_gb_per_second
AS_MODELLED = "none"
CHANGES: dict[str, dict[str, Any]] = {
    AS_MODELLED: {},
    "one design for all": {"design.m": 1024, "design.n": 16},
    "all aggregate first": {"model.order": "aggregate-first"},
    "the GPU keeps the features": {"offload.cache": "degree", "offload.cache_share": 1.0},
    "four sampling workers": {"host.sampling_workers": 4},
    # Quiver's introduction times a CPU that gathers Reddit's and ogbn-products' features.
    "rows at 2.98 GB/s": {"cpu.gather_efficiency": 2.98 / _PEAK_GB_PER_SECOND},
    "rows at 1.27 GB/s": {"cpu.gather_efficiency": 1.27 / _PEAK_GB_PER_SECOND},
}

PUBLISHED_OVER = {"cpu": 55.67, "gpu": 2.17}


def model_three(job: TrainingJob, changes: dict[str, Any]) -> list[Platform]:
    """Return the plain CPU, GPU and FPGA rows of `nocsim platforms`."""
    for_workload, for_system, for_cpu, for_board = split_settings(
        changes, Workload, SystemSpec, CpuFile, FpgaFile
    )
    if for_workload:
        job = replace(job, workload=load_workload(job.workload, for_workload))
    system, board = parse_spec(SystemSpec, {}, "changes", for_system), load_fpga("u250", for_board)
    host = Host(load_cpu(HOST, for_cpu), job, system)
    return [
        model_cpu("cpu", host),
        model_gpu("gpu", host, load_gpu("a100"), system.offload),
        model_fpga("fpga", host, board.fpga, board.design),
    ]


def model_frameworks(job: TrainingJob) -> dict[str, float]:
    """Return PyG's throughput on the paper's CPU, and on the one core where it was measured."""
    host, framework = load_cpu(HOST), MEASURED_CORE.framework
    core = load_cpu(MEASURED_CORE, {"cpu.memory_gb": host.memory_gb})
    platforms = [
        model_framework(name, Host(cpu, job, SystemSpec()), framework)
        for name, cpu in (("pyg", host), ("pyg_core", core))
    ]
    return {each.name: each.vertices_per_second / 1e6 for each in platforms}


def describe(job: TrainingJob) -> dict[str, float]:
    """Return a mean batch's size, and the FLOPs of its step on a CPU or GPU."""
    flops = [
        sum(cost.flops(block)) + sum(cost.flops(block, backward=True))
        for batch in job.batches
        for block, cost in zip(batch.blocks, job.layers, strict=True)
    ]
    return {
        "vertices_per_step": job.vertices_per_step,
        "input_mb": fmean(len(batch.inputs) for batch in job.batches) * job.features * 4 / 1e6,
        "gflop": sum(flops) / len(job.batches) / 1e9,
    }


def model_all() -> pd.DataFrame:
    rows = []
    for name in GRAPHS:
        graph = load_graph(f"synthetic:{name}")
        for sampler, model in product(SAMPLERS, MODELS):
            settings = {**COMMON, **SAMPLERS[sampler], "model.kind": model}
            job = TrainingJob.load(graph, load_workload(None, settings))
            for change, changes in CHANGES.items():
                row = {"change": change, "graph": name, "sampler": sampler, "model": model}
                figures: dict[str, Any] = describe(job)
                platforms = model_three(job, changes)
                for each in platforms:
                    figures[each.kind] = (each.vertices_per_second or 0) / 1e6
                    figures[f"{each.kind}_limit"] = each.bottleneck
                if change == AS_MODELLED:
                    figures |= model_frameworks(job)
                rows.append(row | figures | {size: platforms[-1].details[size] for size in "mn"})
    return pd.DataFrame(rows)


def print_changes(table: pd.DataFrame) -> None:
    print("| Change | Over CPU | Over CPU-GPU | CPU | CPU-GPU | CPU-FPGA |")
    print("|---|---|---|---|---|---|")
    for change, mean in table.groupby("change", sort=False).mean(numeric_only=True).iterrows():
        cells = [f"{mean['fpga'] / mean[kind]:.2f}" for kind in PUBLISHED_OVER]
        print(f"| {change} | {' | '.join(cells + [f'{mean[kind]:.3g}' for kind in KINDS])} |")


def print_means(table: pd.DataFrame) -> None:
    """Print the mean throughputs, and their ratios as speed-ups."""
    print("| Sampler, model | Over CPU | Over CPU-GPU | CPU | CPU-GPU | CPU-FPGA |")
    print("|---|---|---|---|---|---|")
    groups = [(", ".join(names), rows) for names, rows in table.groupby(["sampler", "model"])]
    for label, rows in [*groups, ("all", table)]:
        mean = rows.mean(numeric_only=True)
        cells = [f"{mean['fpga'] / mean[k]:.2f}" for k in PUBLISHED_OVER]
        cells += [f"{mean[kind]:.3g}" for kind in KINDS]
        print(f"| {label} | {' | '.join(cells)} |")
    print(f"| published | {PUBLISHED_OVER['cpu']} | {PUBLISHED_OVER['gpu']} | | | |")
    print("\nAll but the published row are modelled. Throughput is in M vertices a second.")


def print_baselines(table: pd.DataFrame) -> None:
    """Print the FPGA's speed-up over each CPU baseline, with the baseline's throughput."""
    print(f"\n| Sampler, model | {' | '.join(CPU_BASELINES.values())} |\n|---|---|---|---|")
    groups = [(", ".join(names), rows) for names, rows in table.groupby(["sampler", "model"])]
    for label, rows in [*groups, ("all", table)]:
        mean = rows.mean(numeric_only=True)
        cells = [f"{mean['fpga'] / mean[key]:.3g} ({mean[key]:.3g})" for key in CPU_BASELINES]
        print(f"| {label} | {' | '.join(cells)} |")


def main() -> None:
    changed = model_all()
    table = changed[changed["change"] == AS_MODELLED]
    print(table.to_string(float_format="{:.3g}".format), end="\n\n")
    print_means(table)
    print_changes(changed)
    print_baselines(table)
    write_csv(changed.round(3), Path(__file__).with_suffix(".csv"))
    space = explore("synthetic:flickr", settings={"model.hidden": 256, **SAMPLERS["neighbour"]})
    print(space.best, dict(space.accesses), sep="\n")
    write_csv(space.table.round(), FIGURES / "design-space.csv")
    save_figure(plot_design_space(space), FIGURES / "design-space.png")


if __name__ == "__main__":
    main()
