"""Running other simulators on uniform traffic, for `benchmark.py`.

Each function returns flit traversals per CPU second, with 4 VCs of 8 flits and 4-flit packets.
"""

import re
import resource
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

VCS, BUFFER_FLITS, PACKET_FLITS = 4, 8, 4
_BOOKSIM_PERIODS = 4


def booksim_rate(binary: str, side: int, load: float, cycles: int) -> float:
    settings = {
        "topology": "mesh", "k": side, "n": 2, "routing_function": "dor", "use_noc_latency": 0,
        "num_vcs": VCS, "vc_buf_size": BUFFER_FLITS, "packet_size": PACKET_FLITS,
        "vc_allocator": "separable_input_first", "sw_allocator": "separable_input_first",
        "traffic": "uniform", "injection_rate_uses_flits": 1, "injection_rate": load, "seed": 1,
        # With these it runs a fixed number of periods, the first being the warm-up.
        "sim_type": "throughput", "warmup_periods": 1, "max_samples": _BOOKSIM_PERIODS,
        "sample_period": cycles // _BOOKSIM_PERIODS,
        "stopping_thres": 0.0, "acc_stopping_thres": 0.0, "latency_thres": -1.0,
    }  # fmt: skip
    text = "".join(f"{key} = {value};\n" for key, value in settings.items())
    output, seconds = _run(binary, text, lambda _line: False)
    accepted = _last_number(output, "Accepted flit rate average =")
    routers_visited = _last_number(output, "Hops average =")
    return accepted * side**2 * cycles * routers_visited / seconds


def cnsim_rate(binary: str, side: int, load: float, cycles: int) -> float:
    """CNSim raises the load step by step until it saturates; it is stopped after the first."""
    text = f"""
        [Network]
        topology = SingleChipMesh
        scale = {side}
        routing_algorithm = XY
        vc_number = {VCS}
        buffer_size = {BUFFER_FLITS}
        [Workload]
        traffic = uniform
        packet_length = {PACKET_FLITS}
        [Simulation]
        injection_increment = {load}
        simulation_time = {cycles}
        threads = 1
        [Files]
        output_file = output.csv
        log_file = log.txt
    """
    output, seconds = _run(binary, text, lambda line: line.startswith("Internal Hops"))
    flits = _last_number(output, "Arrived:") * PACKET_FLITS
    with_warm_up = 1.5
    return with_warm_up * flits * (_last_number(output, "Internal Hops:") + 1) / seconds


def _run(binary: str, settings: str, is_last: Callable[[str], bool]) -> tuple[str, float]:
    """Return a peer's output up to its last wanted line, and its CPU seconds."""
    before, output = _children_seconds(), ""
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "settings").write_text(settings)
        command = [Path(binary).resolve(), "settings"]
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as peer:
            for line in peer.stdout or ():
                output += line
                if is_last(line):
                    peer.kill()
                    break
    return output, _children_seconds() - before


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _last_number(output: str, label: str) -> float:
    found = re.findall(re.escape(label) + r"\s*([\d.e+-]+)", output)
    if not found:
        raise SystemExit(f"the peer printed no '{label}':\n{output[-1000:]}")
    return float(found[-1])
