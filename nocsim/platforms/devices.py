"""The figures that describe a CPU, a GPU or an FPGA board, and the TOML files that hold them.

No figure has a default, so a file that leaves one out is refused.
"""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

import tomli_w
from pydantic import Field

from nocsim.base.errors import InputError, suggest
from nocsim.base.settings import Real, Settings, Spec, Whole, parse_spec
from nocsim.io import check_file_target, read_toml, writing_file

DEFAULT_CPU = "epyc-7763"
DEFAULT_GPU = "a100"
DEFAULT_FPGA = "u250"
MAX_CORES = 4096

_PRESETS = Path(__file__).parent / "presets"
_KINDS = ("cpu", "gpu", "fpga")
_HEADER = "# A nocsim device."

# The bounds keep every product and quotient of these figures finite.
Positive = Annotated[Real, Field(gt=0, ge=1e-9, le=1e12)]
NonNegative = Annotated[Real, Field(ge=0, le=1e12)]
Efficiency = Annotated[Real, Field(gt=0, ge=1e-9, le=1)]
Count = Annotated[Whole, Field(ge=1, le=10**12)]


class Device(Spec):
    """The figures that every device has. `pj` is picojoules."""

    name: str = Field(min_length=1, max_length=200)
    """The file's name, unless the file gives another."""
    memory_gb: Positive
    memory_gb_per_second: Positive
    idle_watts: NonNegative
    pj_per_flop: NonNegative
    memory_pj_per_byte: NonNegative


class Processor(Device):
    """A CPU or GPU. Each efficiency is the share of the peak that a kind of kernel reaches."""

    cores: Whole = Field(ge=1, le=MAX_CORES)
    tflops: Positive
    """The peak for 4-byte values."""
    cache_mb: NonNegative
    launch_us: NonNegative
    dense_efficiency: Efficiency
    sparse_efficiency: Efficiency
    stream_efficiency: Efficiency
    gather_efficiency: Efficiency
    sampled_edges_per_second: Positive
    """The rate of one core of a CPU, or of a whole GPU."""


class Attached(Spec):
    """A device's link to its host, in each direction."""

    link_gb_per_second: Positive
    link_efficiency: Efficiency
    link_latency_us: NonNegative
    link_pj_per_byte: NonNegative

    def transfer_seconds(self, n_bytes: float) -> float:
        bytes_per_second = 1e9 * self.link_gb_per_second * self.link_efficiency
        return 1e-6 * self.link_latency_us + n_bytes / bytes_per_second if n_bytes else 0.0


class Framework(Spec):
    """The `[cpu.framework]` section: how fast PyTorch Geometric is beside an ideal program."""

    name: str = Field(min_length=1, max_length=200)
    """The versions that were timed."""
    sampler: str = Field(max_length=200)
    """Whose sampler was timed."""
    batch_us: NonNegative
    """The time that every batch costs, however small."""
    efficiency: Positive
    """The speed of its kernels over the ideal program's, apart from matrix products."""
    dense_efficiency: Positive
    """The same for matrix products. A better library than NumPy's can put it above 1."""
    sampled_edges_per_second: Positive
    new_memory_gb_per_second: Positive
    """The rate at which one core gets memory for large arrays from the operating system."""


class Cpu(Processor):
    """The `[cpu]` section."""

    framework: Framework | None = None


class Gpu(Attached, Processor):
    """The `[gpu]` section."""

    half_tflops: NonNegative
    """The dense peak for 2-byte values; 0 if it has none."""
    half_pj_per_flop: NonNegative
    nvlink_gb_per_second: NonNegative
    """Its bandwidth to all other GPUs together, in each direction; 0 if it has no NVLink."""


class Design(Spec):
    """The `[design]` section: the sizes of the two kernels of HP-GNN, an FPGA accelerator."""

    m: Count
    """Multiply-accumulate units of the update kernel."""
    n: Count
    """Pairs of scatter and gather units of the aggregate kernel."""


class Fpga(Attached, Device):
    """The `[fpga]` section: a board, and the DSP blocks and look-up tables that HP-GNN uses."""

    clock_mhz: Positive
    dsps: Count
    luts: Count
    usable_lut_share: Efficiency
    on_chip_mb: Positive
    random_efficiency: Efficiency
    sequential_efficiency: Efficiency
    lanes: Count
    dsps_per_mac: Positive
    dsps_per_pair: Positive
    luts_per_mac: NonNegative
    luts_per_pair: NonNegative
    luts_per_switch: NonNegative
    """The network between n scatter and n gather units has n log2(n) switches."""


class CpuFile(Spec):
    cpu: Cpu


class GpuFile(Spec):
    gpu: Gpu


class FpgaFile(Spec):
    fpga: Fpga
    design: Design | None = None
    """None leaves the choice to the design search."""


DeviceSource = str | os.PathLike[str] | Device | FpgaFile
_File = TypeVar("_File", CpuFile, GpuFile, FpgaFile)


def device_presets() -> dict[str, Path]:
    """Return each ready-made device's TOML file by name."""
    return {path.stem: path for path in sorted(_PRESETS.glob("*/*.toml"))}


def load_cpu(source: DeviceSource = DEFAULT_CPU, settings: Settings | None = None) -> Cpu:
    """Load a CPU from a preset's name or a file, with settings such as `{"cpu.cores": 32}`."""
    return _load(CpuFile, "cpu", source, settings).cpu


def load_gpu(source: DeviceSource = DEFAULT_GPU, settings: Settings | None = None) -> Gpu:
    """Load a GPU from a preset's name or a file."""
    return _load(GpuFile, "gpu", source, settings).gpu


def load_fpga(source: DeviceSource = DEFAULT_FPGA, settings: Settings | None = None) -> FpgaFile:
    """Load a board, as `.fpga`, and the design that was saved with it, if any, as `.design`."""
    return _load(FpgaFile, "fpga", source, settings)


def device_toml(device: CpuFile | FpgaFile, comment: str) -> str:
    lines = "".join(f"# {line}\n" for line in comment.splitlines())
    return f"{_HEADER}\n{lines}\n{tomli_w.dumps(device.model_dump(exclude_none=True))}"


def check_device_target(path: str | Path, first_comment_line: str) -> None:
    check_file_target(path, _signature(first_comment_line))


def write_device(path: str | Path, device: CpuFile | FpgaFile, comment: str) -> None:
    """Write a device's file. It replaces only one whose comment began with the same line."""
    with writing_file(path, _signature(comment.splitlines()[0])) as scratch:
        scratch.write_bytes(device_toml(device, comment).encode())


def preset_toml(name: str) -> str:
    presets = device_presets()
    if name not in presets:
        raise InputError(f"no device preset '{name}'; {suggest(name, presets)}")
    return presets[name].read_text("utf-8")


def copy_preset(name: str, path: str | Path) -> None:
    """Copy a preset with its comments. A copy that has been edited is never replaced."""
    text = preset_toml(name).encode()
    if Path(path).is_file() and Path(path).stat().st_size > len(text):
        raise InputError(f"{path} exists and is not this preset; move it, or choose another path")
    with writing_file(path, text) as scratch:
        scratch.write_bytes(text)


def _signature(first_comment_line: str) -> bytes:
    return f"{_HEADER}\n# {first_comment_line}\n".encode()


def _load(spec: type[_File], kind: str, source: DeviceSource, settings: Settings | None) -> _File:
    if isinstance(source, Spec):
        data = source.model_dump(exclude_none=True)
        sections = data if isinstance(source, FpgaFile) else {kind: data}
        return parse_spec(spec, sections, f"the {kind.upper()} given", settings)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"{kind} = {source!r:.80}: give a preset's name or a TOML file")
    path = _find(kind, source)
    data = read_toml(path)
    _check_kind(kind, data, source)
    return parse_spec(
        spec, {**data, kind: {"name": path.stem, **data[kind]}}, str(source), settings
    )


def _find(kind: str, source: str | os.PathLike[str]) -> Path:
    path, presets = Path(source), device_presets()
    try:
        for file in (path, path / "design.toml"):  # The second is in `explore`'s folder.
            if file.is_file():
                return file
    except OSError as error:
        raise InputError(f"{source}: {error.strerror}; check the path") from None
    if str(source).lower() in presets:
        return presets[str(source).lower()]
    names = [name for name, preset in presets.items() if preset.parent.name == kind]
    raise InputError(
        f"{source}: no such file or {kind.upper()} preset; {suggest(str(source), names)}"
    )


def _check_kind(kind: str, data: Mapping[str, Any], source: object) -> None:
    if isinstance(data.get(kind), dict):
        return
    for other in _KINDS:
        if other != kind and other in data:
            raise InputError(f"{source}: has a [{other}] section, not [{kind}]; use --{other}")
    raise InputError(
        f"{source}: no [{kind}] section; start from a preset, which "
        "`nocsim platforms --copy-preset NAME` prints"
    )
