"""The results of comparing platforms: one `Platform` for each, in a `PlatformComparison`."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, Literal, get_args

from nocsim.base.errors import InputError, suggest

if TYPE_CHECKING:
    import pandas as pd

Kind = Literal["cpu", "gpu", "fpga", "wafer"]
Method = Literal[
    "modelled", "simulated", "simulated, host modelled", "modelled, ideal", "modelled, framework"
]

KINDS: tuple[Kind, ...] = get_args(Kind)
FRAMEWORK: Method = "modelled, framework"
IDEAL: Method = "modelled, ideal"
"""What "modelled" becomes in a comparison that also has a framework."""


@dataclass(frozen=True)
class StageUse:
    """How long one stage of a platform's pipeline takes, and how busy it is."""

    seconds: float
    """The mean for one batch, on one worker."""
    workers: int
    use: float
    """The share of the time that its workers are busy."""


@dataclass(frozen=True, kw_only=True)
class Platform:
    """One platform on one workload. Where the workload does not fit, the figures are None."""

    name: str
    kind: Kind
    method: Method = "modelled"
    """How its times were found. Joules and carbon are always modelled."""
    fits: bool = True
    note: str = ""
    step_seconds: float | None = None
    """The time between steps, once the pipeline has settled."""
    device_seconds: float | None = None
    """The training stage alone, as if batches were always ready."""
    vertices_per_second: float | None = None
    joules: float | None = None
    """Per step, with the host's where there is one."""
    epoch_seconds: float | None = None
    carbon_grams_per_epoch: float | None = None
    bottleneck: str | None = None
    stages: Mapping[str, StageUse] = field(default_factory=dict, repr=False)
    details: Mapping[str, Any] = field(default_factory=dict, repr=False)

    @property
    def label(self) -> str:
        """Its name, marked if it is a wafer whose dataflow merges messages for free."""
        return self.name + " (idealised)" * self.details.get("idealised", False)


def why_no_figures(platform: Platform) -> str:
    """Say why a platform has no result: its memory is too small, or the mapper does not apply."""
    return "does not fit" if platform.note.startswith("does not fit") else "does not apply"


def marked_ideal(platforms: tuple[Platform, ...]) -> tuple[Platform, ...]:
    """If one platform runs a framework, mark the other modelled ones as ideal programs."""
    if all(each.method != FRAMEWORK for each in platforms):
        return platforms
    return tuple(replace(p, method=IDEAL) if p.method == "modelled" else p for p in platforms)


COLUMNS = [column.name for column in fields(Platform) if column.repr]


@dataclass(frozen=True, eq=False, repr=False)
class PlatformComparison:
    """Platforms side by side, on the same minibatches."""

    graph: str
    platforms: tuple[Platform, ...]
    vertices_per_step: float
    steps_per_epoch: int
    grams_per_kwh: float
    seed: int = 0
    synthetic: bool = False
    settings: Mapping[str, Any] = field(default_factory=dict)
    """The workload, the system and every device, defaults included."""
    assumed_widths: Mapping[str, int] = field(default_factory=dict)
    """The "features" and "classes" that nobody gave, with the defaults that were used."""

    def __getitem__(self, name: str) -> Platform:
        by_name = {platform.name: platform for platform in self.platforms}
        if name not in by_name:
            raise InputError(f"no platform '{name}'; {suggest(str(name), by_name)}")
        return by_name[name]

    @property
    def table(self) -> "pd.DataFrame":
        """One row for each platform."""
        import pandas as pd

        return pd.DataFrame(map(asdict, self.platforms), columns=COLUMNS)

    @property
    def stages(self) -> "pd.DataFrame":
        """One row for each stage of each platform."""
        import pandas as pd

        rows = [
            {"name": platform.name, "method": platform.method, "stage": stage, **asdict(use)}
            for platform in self.platforms
            for stage, use in platform.stages.items()
        ]
        return pd.DataFrame(rows, columns=["name", "method", "stage", "seconds", "workers", "use"])

    def to_dict(self) -> dict[str, Any]:
        """Return what `nocsim platforms --json` prints."""
        return {**asdict(self), "platforms": list(map(asdict, self.platforms))}

    def __repr__(self) -> str:
        return str(self._headline().to_string(index=False, float_format="{:.4g}".format))

    def _repr_html_(self) -> str:
        return str(self._headline().to_html(index=False, float_format="{:.4g}".format))

    def _headline(self) -> "pd.DataFrame":
        columns = ["name", "step_seconds", "device_seconds", "joules", "bottleneck", "method"]
        return self.table[columns + ["note"] * any(p.note for p in self.platforms)]
