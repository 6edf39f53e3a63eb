"""A CPU as a platform: it samples the batches, gathers their features and trains, all by itself."""

import math
from collections.abc import Callable
from functools import partial

from nocsim.platforms.host import TRAIN, Host
from nocsim.platforms.results import Platform

# Shares of the sampling workers that the other platforms have. More than those would be unfair.
_WORKER_SHARES_TRIED = (1, 3 / 4, 1 / 2, 3 / 8, 1 / 4, 1 / 8, 1 / 16, 1 / 32)


def model_cpu(name: str, host: Host) -> Platform:
    """Model the CPU running an ideal program, which has no framework's overheads."""
    return best_division(host, partial(_platform, name))


def best_division(host: Host, model: Callable[[Host], Platform]) -> Platform:
    """Return the result for the fastest division of the cores between sampling and training.

    If the user has set the number of sampling workers, only that number is tried.
    """
    if host.system.host.sampling_workers or host.job.is_full_batch:
        return model(host)
    counts = dict.fromkeys(math.ceil(share * host.workers) for share in _WORKER_SHARES_TRIED)
    candidates = [model(host.with_workers(count)) for count in counts]
    return min(candidates, key=lambda platform: platform.step_seconds or 0.0)


def _platform(name: str, host: Host) -> Platform:
    job, roofline = host.job, host.roofline
    value_bytes = roofline.value_bytes
    working_bytes = max(job.working_bytes(work, value_bytes) for work in job.works)
    in_place_bytes = job.feature_bytes(value_bytes) if job.is_full_batch else 0
    host.require_graph(value_bytes, working_bytes - in_place_bytes)

    stage_costs = [host.on_cores(TRAIN, [roofline.train(job, work) for work in job.works])]
    if not job.is_full_batch:
        gathering = host.gathering((len(work.inputs) for work in job.works), value_bytes)
        stage_costs = [host.sampling(), gathering, *stage_costs]
    details = {
        "value_bytes": value_bytes,
        "working_bytes": working_bytes,
        "kernel_seconds": roofline.seconds_by_kind(job, job.works),
    }
    return host.assemble(name, "cpu", stage_costs, host.cpu.idle_watts, details)
