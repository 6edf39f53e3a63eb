"""Models of the platforms that a wafer is compared with: CPUs, GPUs and an FPGA accelerator."""

from nocsim.platforms.devices import device_presets as device_presets
from nocsim.platforms.devices import load_cpu as load_cpu
from nocsim.platforms.devices import load_fpga as load_fpga
from nocsim.platforms.devices import load_gpu as load_gpu
from nocsim.platforms.hpgnn.edge_order import lay_out
from nocsim.platforms.hpgnn.explore import Exploration, explore
from nocsim.platforms.hpgnn.script import script_search
from nocsim.platforms.measured.calibration import Calibration, calibrate
from nocsim.platforms.pipeline import Stage, run_pipeline
from nocsim.platforms.results import Platform, PlatformComparison

# Names imported as `X as X` are for nocsim's other packages. Only these are public.
__all__ = [
    "Calibration",
    "Exploration",
    "Platform",
    "PlatformComparison",
    "Stage",
    "calibrate",
    "explore",
    "lay_out",
    "run_pipeline",
    "script_search",
]
