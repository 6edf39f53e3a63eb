"""A CPU that samples, gathers and trains by itself."""

from nocsim.platforms.host import TRAIN, Host
from nocsim.platforms.results import Platform


def model_cpu(name: str, host: Host) -> Platform:
    job, roofline = host.job, host.roofline
    value_bytes = roofline.value_bytes
    working_bytes = max(job.working_bytes(work, value_bytes) for work in job.works)
    in_place_bytes = job.feature_bytes(value_bytes) if job.is_full_batch else 0
    host.require_graph(value_bytes, working_bytes - in_place_bytes)

    activities = [host.on_cores(TRAIN, [roofline.train(job, work) for work in job.works])]
    if not job.is_full_batch:
        gathering = host.gathering((len(work.inputs) for work in job.works), value_bytes)
        activities = [host.sampling(), gathering, *activities]
    details = {
        "value_bytes": value_bytes,
        "working_bytes": working_bytes,
        "kernel_seconds": roofline.seconds_by_kind(job, job.works),
    }
    return host.assemble(name, "cpu", activities, host.cpu.idle_watts, details)
