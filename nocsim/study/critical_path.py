"""What limits a simulated step, read from its critical path.

The critical path is the chain of tasks and messages that ended last, each waiting for the one
before. Its cycles add up to the step's.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from nocsim.base.words import listed
from nocsim.study.detail import Detail

STEP_PARTS = ("forward", "loss", "backward", "all-reduce", "update", "other")
ACTIVITIES = ("compute", "tile wait", "source queue", "network")

_CAUSE_OF_ACTIVITY = {
    "compute": "compute",
    "tile wait": "compute",
    "source queue": "bandwidth",
    "network": "bandwidth",
    "not released": "release times",
}
_CAUSE_WORDS = {
    "compute": "computing",
    "bandwidth": "sending data or queueing to send it",
    "hop delay": "in the fixed delay of routers and links",
    "the network": "in the network",
    "release times": "waiting for the trace to release a message",
}


@dataclass(frozen=True, eq=False)
class CriticalPath:
    """A run's critical path, summed in several ways."""

    detail: Detail
    is_trace: bool = False

    @cached_property
    def parts(self) -> tuple[str, ...]:
        """The parts that figures split the step into. A user's trace has its own first phases."""
        if not self.is_trace:
            return STEP_PARTS
        phases = [name for name in self.detail.tasks["phase"].cat.categories if name]
        return tuple(dict.fromkeys([*phases[: len(STEP_PARTS) - 1], "other"]))

    def part_of(self, phase: str) -> str:
        """Return the part that a phase belongs to, such as "forward" for "forward 2"."""
        if self.is_trace:
            return phase if phase in self.parts else "other"
        return next((part for part in STEP_PARTS if part in phase), "other")

    @property
    def by_part(self) -> dict[str, float]:
        return self._sum_by(map(self.part_of, self.detail.critical_path["phase"]), self.parts)

    @property
    def by_activity(self) -> dict[str, float]:
        return self._sum_by(self.detail.critical_path["activity"], ACTIVITIES)

    @cached_property
    def by_cause(self) -> dict[str, float]:
        """Its cycles by what would shorten them: faster tiles, wider links or shorter delays."""
        cycles = self._sum_by(map(_CAUSE_OF_ACTIVITY.get, self.detail.critical_path["activity"]))
        in_network, hop_cycles = cycles.pop("bandwidth", 0), self.detail.critical_hop_cycles
        if hop_cycles is None:  # Results stored by nocsim 0.1.0 do not tell the two apart.
            return cycles | {"the network": in_network}
        return cycles | {"bandwidth": in_network - hop_cycles, "hop delay": hop_cycles}

    @property
    def limited_by(self) -> str:
        cycles = self.by_cause
        return max(cycles, key=cycles.__getitem__) if any(cycles.values()) else "nothing"

    def in_words(self) -> str:
        """Say what limits the step, and where its time goes. The text starts in lower case."""
        subject = "the trace" if self.is_trace else "the step"
        total = sum(self.by_cause.values())
        if not total:
            return f"{subject} takes no time."
        shares = [
            f"{cycles / total:.0%} {_CAUSE_WORDS[cause]}"
            for cause, cycles in Counter(self.by_cause).most_common()
            if cycles > total / 200  # Less would round to 0%.
        ]
        spent = f"its critical path spends {listed(shares)}"
        words = f"{subject} is limited by {self.limited_by}: {spent}."
        ((part, cycles),) = Counter(self.by_part).most_common(1)
        if part == "other":
            return words
        return f"{words} The largest part, {part}, takes {cycles / total:.0%}."

    def _sum_by(self, names: Iterable[object], first: Iterable[str] = ()) -> dict[str, float]:
        """Add up the path's rows by a name for each. The names in `first` lead, even at zero."""
        totals: dict[str, float] = dict.fromkeys(first, 0)
        for name, cycles in zip(names, self.detail.critical_path["cycles"].tolist(), strict=True):
            totals[str(name)] = totals.get(str(name), 0) + cycles
        return totals
