"""Models of the wafer's rivals: CPUs, GPUs and HP-GNN's FPGA design, behind a host pipeline."""

from nocsim.platforms.devices import device_presets, load_cpu, load_fpga, load_gpu
from nocsim.platforms.hpgnn.explore import Exploration, explore
from nocsim.platforms.hpgnn.layout import lay_out
from nocsim.platforms.hpgnn.script import script_search
from nocsim.platforms.measured.calibration import Calibration, calibrate
from nocsim.platforms.pipeline import Stage, run_pipeline
from nocsim.platforms.results import Platform, PlatformComparison

__all__ = [
    "Calibration",
    "Exploration",
    "Platform",
    "PlatformComparison",
    "Stage",
    "calibrate",
    "device_presets",
    "explore",
    "lay_out",
    "load_cpu",
    "load_fpga",
    "load_gpu",
    "run_pipeline",
    "script_search",
]
