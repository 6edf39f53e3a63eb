"""The `traffic` settings."""

from typing import Self

from pydantic import Field, model_validator

from nocsim.base.settings import Real, Spec, Whole


class TrafficSpec(Spec):
    hotspots: tuple[Whole, ...] = ()
    """The tiles that `hotspot` favours; by default, the live tile nearest the middle."""
    hotspot_share: Real = Field(0.1, gt=0, le=1)
    """The share of packets aimed at them. The rest are uniform."""
    burst_cycles: Real | None = Field(None, ge=1, le=1e9)
    """The mean length of a tile's bursts. Without it, injection is steady."""
    burst_duty: Real = Field(0.25, gt=0, lt=1)
    """The share of its time that a tile spends in bursts."""

    @model_validator(mode="after")
    def _check_bursts(self) -> Self:
        if self.burst_cycles is None and "burst_duty" in self.model_fields_set:
            raise ValueError("burst_duty has no effect alone; set traffic.burst_cycles too")
        if self.burst_cycles is not None and self.pause_cycles < 1:
            raise ValueError(
                "pauses would last under a cycle; raise burst_cycles or lower burst_duty"
            )
        return self

    @property
    def pause_cycles(self) -> float:
        """The mean time between bursts."""
        return (self.burst_cycles or 0) * (1 - self.burst_duty) / self.burst_duty

    @property
    def duty(self) -> float:
        return 1.0 if self.burst_cycles is None else self.burst_duty


class TrafficSettings(Spec):
    traffic: TrafficSpec = TrafficSpec()
